//! Lowers `assign_by_wrapper` and `assign_or_init` to a call of one of their two functions.

use rustc_hash::FxHashSet;

use super::Lowered;
use super::check::Write;
use super::emit::{ControlFlags, Emitter};
use super::flow::Paths;
use crate::analysis::{Operands, Use, uses};
use crate::ir::{
    Editor, Flag, Function, FunctionType, Immediate, Inst, Name, Opcode, Ownership, Param, ValueId,
};
use crate::{Code, Diagnostic};

/// `store`, with the qualifier that the type calls for.
pub(super) fn store(
    emitter: &mut Emitter<'_, '_>,
    value: ValueId,
    address: ValueId,
    is_init: bool,
) -> Lowered<()> {
    let is_trivial = is_trivial(emitter, address)?;
    let mut cursor = emitter.cursor();
    if is_init || is_trivial || cursor.editor().header().is_ossa {
        cursor.store(
            value,
            if is_trivial {
                Flag::Trivial
            } else if is_init {
                Flag::Init
            } else {
                Flag::Assign
            },
            address,
        );
    } else {
        let old = cursor.load(Flag::Take, address);
        cursor.store(value, Flag::Init, address);
        cursor.effect(Opcode::ReleaseValue, old);
    }
    Ok(())
}

fn is_trivial(emitter: &mut Emitter<'_, '_>, value: ValueId) -> Lowered<bool> {
    let (origin, ty) = (emitter.cursor().origin(), emitter.editor.ty(value).ty);
    let types = emitter.editor.types();
    types.is_trivial(ty).ok_or_else(|| Box::new(types.unknown(ty, origin, "whether {} is trivial")))
}

fn invalid(emitter: &mut Emitter<'_, '_>, message: &str) -> Box<Diagnostic> {
    Box::new(Diagnostic::new(Code::InvalidIr, emitter.cursor().origin(), message))
}

/// Lowers these instructions, and afterwards removes the closures that they did not call.
#[derive(Default)]
pub(super) struct Accessors {
    unused: Vec<ValueId>,
    /// The values that new instructions use, which the old use lists do not show.
    needed: FxHashSet<ValueId>,
}

/// The memory that a call works on.
#[derive(Default)]
struct Memory<'a> {
    /// What receives its results.
    outputs: &'a [ValueId],
    /// The outputs are initialized, and results that come back directly replace what they hold.
    replaces: bool,
    /// Its last arguments.
    accessed: &'a [ValueId],
}

/// Whether a setter may run: it sees all of `self`, so all must be initialized.
fn calls_setter(inst: &Inst, writes: &[(&ControlFlags, &Write)]) -> bool {
    match writes {
        [] => !inst.has(Flag::Init) && !inst.has(Flag::Assign),
        _ => writes.iter().all(|(_, write)| write.is_complete),
    }
}

impl Accessors {
    pub fn wrapper(
        &mut self,
        emitter: &mut Emitter<'_, '_>,
        inst: &Inst,
        write: Option<(&ControlFlags, &Write)>,
    ) -> Lowered<()> {
        let &[value, storage, initializer, setter] = inst.operands() else { return Ok(()) };
        if calls_setter(inst, write.as_slice()) {
            // The setter makes its own access, which would conflict with one that is open here.
            self.unused.extend([initializer, storage]);
            return self.call(emitter, setter, value, Memory::default());
        }
        let is_full = write.map_or(inst.has(Flag::Assign), |(_, write)| write.old.are(Paths::All));
        let signature = emitter.editor.ty(initializer).ty.as_function(emitter.editor.db());
        let opaque_values = emitter.editor.header().opaque_values;
        // As in any assignment, a new wrapper that is returned directly is made before the old one goes.
        let replaces = is_full
            && signature.is_some_and(|it| it.direct_results(opaque_values).next().is_some());
        match write {
            _ if replaces => {}
            Some((flags, write)) => emitter.destroy(flags, storage, &write.old),
            None if is_full => {
                emitter.destroy_run(&ControlFlags::default(), storage, 0, &[Paths::All])
            }
            None => {}
        }
        self.unused.push(setter);
        self.needed.insert(storage);
        self.call(
            emitter,
            initializer,
            value,
            Memory { outputs: &[storage], replaces, ..Memory::default() },
        )
    }

    pub fn init_accessor(
        &mut self,
        emitter: &mut Emitter<'_, '_>,
        inst: &Inst,
        writes: &[(&ControlFlags, &Write)],
    ) -> Lowered<()> {
        let &[owner, value, initializer, setter] = inst.operands() else { return Ok(()) };
        if calls_setter(inst, writes) {
            self.unused.push(initializer);
            return self.call(emitter, setter, value, Memory::default());
        }
        let (db, ty, origin) =
            (emitter.editor.db(), emitter.editor.ty(owner), emitter.cursor().origin());
        let decl = emitter.editor.types().decl(ty.ty);
        let Some((decl, accessor)) =
            decl.as_ref().and_then(|decl| Some((decl, decl.init_accessor(db, inst.member()?)?)))
        else {
            return Err(Box::new(emitter.editor.types().unknown(
                ty.ty,
                origin,
                "what this `init` accessor of {} initializes",
            )));
        };
        let is_borrowed = !ty.is_address && emitter.editor.header().is_ossa;
        let base =
            if is_borrowed { emitter.cursor().unary(Opcode::BeginBorrow, owner) } else { owner };
        let mut fields = |names: &[Name]| -> Option<Vec<ValueId>> {
            let index = |emitter: &Emitter<'_, '_>, name| {
                Some(emitter.editor.types().field(ty.ty, decl.member_ref(db, name))?.0)
            };
            names
                .iter()
                .map(|&name| {
                    index(emitter, name).map(|index| emitter.cursor().project(base, index))
                })
                .collect()
        };
        let Some((outputs, accessed)) =
            fields(&accessor.initializes).zip(fields(&accessor.accesses))
        else {
            return Err(invalid(emitter, "an `init` accessor names a property that is not stored"));
        };
        for (index, &output) in outputs.iter().enumerate() {
            let is_marked = inst
                .immediates()
                .contains(&Immediate::Attribute(Name::new(db, &format!("assign={index}"))));
            match writes.get(index) {
                Some((flags, write)) => emitter.destroy(flags, output, &write.old),
                None if is_marked => {
                    emitter.destroy_run(&ControlFlags::default(), output, 0, &[Paths::All])
                }
                None => {}
            }
        }
        self.call(
            emitter,
            initializer,
            value,
            Memory { outputs: &outputs, accessed: &accessed, replaces: false },
        )?;
        if is_borrowed {
            emitter.cursor().effect(Opcode::EndBorrow, base);
        }
        self.unused.push(setter);
        self.needed.insert(owner);
        Ok(())
    }

    /// Calls a function that consumes `value`.
    fn call(
        &mut self,
        emitter: &mut Emitter<'_, '_>,
        callee: ValueId,
        value: ValueId,
        Memory { outputs, accessed, replaces }: Memory<'_>,
    ) -> Lowered<()> {
        let opaque_values = emitter.editor.header().opaque_values;
        let signature: Option<&FunctionType> =
            emitter.editor.types().applied(emitter.editor.ty(callee).ty, &[]);
        let params =
            signature.and_then(|it| it.params.get(..it.params.len().checked_sub(accessed.len())?));
        let (Some(signature), Some(params)) = (signature, params) else {
            return Err(invalid(emitter, "this assignment lacks the function that it must call"));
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
            return Err(invalid(
                emitter,
                "the value of this assignment does not suit the function that it must call",
            ));
        }
        let result = emitter.cursor().apply(callee, &[], &arguments.values);
        if returns_directly {
            let results =
                if outputs.len() > 1 { emitter.cursor().destructure(result) } else { vec![result] };
            results
                .into_iter()
                .zip(outputs)
                .try_for_each(|(result, &output)| store(emitter, result, output, !replaces))?;
        }
        arguments
            .cleanups
            .into_iter()
            .rev()
            .for_each(|(opcode, value)| _ = emitter.cursor().effect(opcode, value));
        self.needed.extend([callee, value]);
        Ok(())
    }

    /// A closure that is not called may capture memory that is not initialized, so it cannot be
    /// left for a later pass to clean up.
    pub fn remove_unused_closures(self, editor: &mut Editor<'_>, function: Function<'_>) {
        let db = editor.db();
        let body = function.body(db);
        // Each value with the removed instruction that consumed it, if one did.
        let mut pending: Vec<_> = self.unused.into_iter().map(|value| (value, None)).collect();
        while let Some((value, destroy)) = pending.pop() {
            let is_left = |at: &&Use| editor.block_of(at.inst).is_some();
            let users: Vec<_> =
                uses(db, function).of(value).iter().filter(is_left).map(|at| at.inst).collect();
            let is_unused = !self.needed.contains(&value)
                && users.iter().all(|&user| only_ends(body[user].opcode()));
            let inst = body.defining_inst(value).filter(|&it| {
                is_unused && is_removable(&body[it]) && editor.block_of(it).is_some()
            });
            let Some(inst) = inst else { continue };
            for at in Use::all(body, inst) {
                let operand = at.value(body);
                let is_consumed = Operands::of(db, function).ownership(at).is_consuming()
                    && crate::analysis::ownership(db, function).of(operand) == Ownership::Owned;
                pending.push((
                    operand,
                    is_consumed.then(|| editor.before(inst).effect(Opcode::DestroyValue, operand)),
                ));
            }
            users.into_iter().chain(destroy).chain([inst]).for_each(|inst| editor.remove(inst));
        }
    }
}

fn only_ends(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, DestroyValue | StrongRelease | EndBorrow | EndAccess | DeallocStack)
}

fn is_removable(inst: &Inst) -> bool {
    use Opcode::*;
    match inst.opcode() {
        Load => !inst.has(Flag::Take),
        opcode => matches!(
            opcode,
            PartialApply
                | FunctionRef
                | ThinToThickFunction
                | ConvertFunction
                | MarkDependence
                | Metatype
                | CopyValue
                | BeginBorrow
                | LoadBorrow
                | BeginAccess
        ),
    }
}

/// The arguments of a call, and what must follow the call.
struct Arguments<'a> {
    /// The parameters that are still to be given.
    params: &'a [Param],
    values: Vec<ValueId>,
    cleanups: Vec<(Opcode, ValueId)>,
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
            return Err(invalid(emitter, "this assignment has too many values"));
        };
        let needs_address = param.convention.is_address(emitter.editor.header().opaque_values);
        if needs_address && !ty.is_address {
            let temporary = emitter.cursor().alloc_stack(ty.ty);
            store(emitter, value, temporary, true)?;
            self.cleanups.push((Opcode::DeallocStack, temporary));
            value = temporary;
        } else if ty.is_address && !needs_address {
            let qualifier = if is_trivial(emitter, value)? { Flag::Trivial } else { Flag::Take };
            value = emitter.cursor().load(qualifier, value);
        }
        if param.convention.ownership() == Ownership::Guaranteed && !is_trivial(emitter, value)? {
            self.cleanups.push((
                if needs_address { Opcode::DestroyAddr } else { Opcode::DestroyValue },
                value,
            ));
        }
        self.values.push(value);
        Ok(())
    }
}
