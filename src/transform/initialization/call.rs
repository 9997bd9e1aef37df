//! Calls a setter or an initializer with the value of an assignment, by the callee's conventions.

use super::Lowered;
use super::emit::Emitter;
use crate::ir::view::{Store, StoreKind};
use crate::ir::{Flag, Inst, Opcode, Ownership, Param, ValueId};

/// The memory that a call works on.
#[derive(Default)]
pub(super) struct Memory<'a> {
    /// What receives its results.
    pub outputs: &'a [ValueId],
    /// The outputs are initialized, and results that come back directly replace what they hold.
    pub replaces: bool,
    /// Its last arguments.
    pub accessed: &'a [ValueId],
}

/// Emits a call that consumes `value`.
pub(super) fn call(
    emitter: &mut Emitter<'_, '_>,
    callee: ValueId,
    value: ValueId,
    Memory { outputs, accessed, replaces }: Memory<'_>,
) -> Lowered<()> {
    let opaque_values = emitter.editor.header().opaque_values;
    let signature = emitter.editor.types().applied(emitter.editor.ty(callee).ty, &[]);
    let params =
        signature.and_then(|it| it.params.get(..it.params.len().checked_sub(accessed.len())?));
    let (Some(signature), Some(params)) = (signature, params) else {
        return Err(emitter.invalid("this assignment lacks the function that it must call"));
    };
    let mut arguments = Arguments { params, values: Vec::new(), cleanups: Vec::new() };
    let returns_directly = signature.direct_results(opaque_values).next().is_some();
    if !returns_directly {
        for &output in outputs {
            arguments.add_output(emitter, output, signature.results.len() > outputs.len());
        }
    }
    arguments.add(emitter, value)?;
    arguments.values.extend(accessed);
    if arguments.values.len() != signature.arguments(opaque_values).count() {
        let message = "the value of this assignment does not suit the function that it must call";
        return Err(emitter.invalid(message));
    }
    let result = emitter.cursor().apply(callee, &[], &arguments.values);
    if returns_directly {
        let results =
            if outputs.len() > 1 { emitter.cursor().destructure(result) } else { vec![result] };
        let kind = if replaces { StoreKind::Assign } else { StoreKind::Init };
        for (source, &destination) in results.into_iter().zip(outputs) {
            emitter.store(Store { source, destination, kind })?;
        }
    }
    for cleanup in arguments.cleanups.into_iter().rev() {
        emitter.cursor().push(cleanup);
    }
    Ok(())
}

/// The arguments of a call, and what must follow the call.
struct Arguments<'a> {
    /// The parameters that are still to be given.
    params: &'a [Param],
    values: Vec<ValueId>,
    /// Instructions for after the call, the last first.
    cleanups: Vec<Inst>,
}

impl Arguments<'_> {
    /// A tuple may be returned element by element.
    fn add_output(&mut self, emitter: &mut Emitter<'_, '_>, address: ValueId, is_flattened: bool) {
        match emitter.editor.ty(address).ty.as_tuple(emitter.editor.db()).filter(|_| is_flattened) {
            Some(parts) => (0..parts.len()).for_each(|index| {
                let part = emitter.cursor().project(address, index);
                self.add_output(emitter, part, true);
            }),
            None => self.values.push(address),
        }
    }

    /// Passes a value that the assignment owns, element by element if it is a tuple.
    fn add(&mut self, emitter: &mut Emitter<'_, '_>, mut value: ValueId) -> Lowered<()> {
        let (db, ty) = (emitter.editor.db(), emitter.editor.ty(value));
        if let Some(parts) =
            ty.ty.as_tuple(db).filter(|_| self.params.first().is_none_or(|param| param.ty != ty.ty))
        {
            let parts = match ty.is_address {
                true => {
                    (0..parts.len()).map(|index| emitter.cursor().project(value, index)).collect()
                }
                false if parts.is_empty() => Vec::new(),
                false => emitter.cursor().destructure(value),
            };
            return parts.into_iter().try_for_each(|part| self.add(emitter, part));
        }
        let Some(param) = self.params.split_off_first() else {
            return Err(emitter.invalid("this assignment has too many values"));
        };
        let needs_address = param.convention.is_address(emitter.editor.header().opaque_values);
        if needs_address && !ty.is_address {
            let temporary = emitter.cursor().alloc_stack(ty.ty);
            let store = Store { source: value, destination: temporary, kind: StoreKind::Init };
            emitter.store(store)?;
            self.cleanups.push(Inst::new(Opcode::DeallocStack, [temporary]));
            value = temporary;
        } else if ty.is_address && !needs_address {
            let qualifier = if emitter.is_trivial(value)? { Flag::Trivial } else { Flag::Take };
            value = emitter.cursor().load(qualifier, value);
        }
        // To destroy memory is right whatever its type is.
        let needs_destroy = || {
            emitter
                .is_trivial(value)
                .map(|it| !it)
                .or_else(|error| needs_address.then_some(true).ok_or(error))
        };
        if param.convention.ownership() == Ownership::Guaranteed && needs_destroy()? {
            let destroy = if needs_address { Opcode::DestroyAddr } else { Opcode::DestroyValue };
            self.cleanups.push(Inst::new(destroy, [value]));
        }
        self.values.push(value);
        Ok(())
    }
}
