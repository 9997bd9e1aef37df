//! Lowers `assign_by_wrapper` and `assign_or_init` to a call of one of their two functions.

use rustc_hash::FxHashSet;

use super::Lowered;
use super::call::{Memory, call};
use super::elements::self_declaration;
use super::emit::Emitter;
use super::writes::TrackedWrite;
use crate::analysis::{MemoryObject, Operands, Use, ownership, uses};
use crate::ir::view::{AssignByWrapper, AssignOrInit, LoadKind};
use crate::ir::{
    Editor, Flag, Function, Immediate, Inst, Name, Opcode, Ownership, Projection, Trait, TypeDecl,
    ValueId,
};

/// Lowers these instructions, and afterwards removes the closures that they did not call.
#[derive(Default)]
pub(super) struct Accessors {
    unused: Vec<ValueId>,
    /// The values that new instructions use, which the old use lists do not show.
    needed: FxHashSet<ValueId>,
}

/// Whether a setter may run: it sees all of `self`, so all must be initialized.
fn calls_setter(inst: &Inst, writes: &[TrackedWrite<'_>]) -> bool {
    match writes {
        [] => !inst.has(Flag::Init) && !inst.has(Flag::Assign),
        _ => writes.iter().all(|it| it.write.is_complete),
    }
}

/// The addresses of the stored properties that an `init` accessor names.
fn project_fields(
    emitter: &mut Emitter<'_, '_>,
    decl: &TypeDecl,
    object: Option<&MemoryObject>,
    owner: ValueId,
    names: &[Name],
) -> Lowered<Vec<ValueId>> {
    let (db, ty) = (emitter.editor.db(), emitter.editor.ty(owner).ty);
    let project = |&name: &Name| {
        let member = decl.member_ref(db, name);
        let declared = emitter.editor.types().field(ty, member).map(|(_, part)| (member, part.ty));
        let of_self = || {
            let found =
                object?.fields.iter().find(|it| it.member.member_name(db) == name.as_str(db))?;
            Some((found.member, found.ty))
        };
        match declared.or_else(of_self) {
            Some((member, ty)) => Ok(emitter.property(owner, member, ty)),
            None => Err(emitter.invalid("an `init` accessor names a property that is not stored")),
        }
    };
    names.iter().map(project).collect()
}

impl Accessors {
    /// Lowers an `assign_by_wrapper`.
    pub fn wrapper(
        &mut self,
        emitter: &mut Emitter<'_, '_>,
        inst: &Inst,
        write: Option<TrackedWrite<'_>>,
    ) -> Lowered<()> {
        let Some(AssignByWrapper { source: value, destination: storage, initializer, setter }) =
            inst.as_assign_by_wrapper()
        else {
            return Ok(());
        };
        if calls_setter(inst, write.as_slice()) {
            // The setter makes its own access, which would conflict with one that is open here.
            self.unused.extend([initializer, storage]);
            self.needed.extend([setter, value]);
            return call(emitter, setter, value, Memory::default());
        }
        let is_full = write.map_or(inst.has(Flag::Assign), TrackedWrite::replaces);
        let signature = emitter.editor.ty(initializer).ty.as_function(emitter.editor.db());
        let opaque_values = emitter.editor.header().opaque_values;
        // As in any assignment, a new wrapper that is returned directly is made before the old one goes.
        let replaces = is_full
            && signature.is_some_and(|it| it.direct_results(opaque_values).next().is_some());
        match write {
            _ if replaces => {}
            Some(write) => write.destroy_old(emitter, storage),
            None if is_full => emitter.destroy_whole(storage),
            None => {}
        }
        self.unused.push(setter);
        self.needed.extend([initializer, value, storage]);
        call(emitter, initializer, value, Memory { outputs: &[storage], replaces, accessed: &[] })
    }

    /// Lowers an `assign_or_init`. `writes` has one entry for each property that it initializes.
    pub fn init_accessor<'db>(
        &mut self,
        emitter: &mut Emitter<'_, 'db>,
        function: Function<'db>,
        inst: &Inst,
        writes: &[TrackedWrite<'_>],
    ) -> Lowered<()> {
        let Some(AssignOrInit { property, instance: owner, source: value, initializer, setter }) =
            inst.as_assign_or_init()
        else {
            return Ok(());
        };
        if calls_setter(inst, writes) {
            self.unused.push(initializer);
            self.needed.extend([setter, value]);
            return call(emitter, setter, value, Memory::default());
        }
        let (db, ty) = (emitter.editor.db(), emitter.editor.ty(owner));
        let decl = self_declaration(emitter.editor.types(), function, ty.ty);
        let accessor = decl.as_ref().and_then(|decl| decl.init_accessor(db, property));
        let (Some(decl), Some(accessor)) = (&decl, accessor) else {
            return Err(emitter.unknown(ty.ty, "what this `init` accessor of {} initializes"));
        };
        let is_borrowed = !ty.is_address && emitter.editor.header().is_ossa;
        let base =
            if is_borrowed { emitter.cursor().unary(Opcode::BeginBorrow, owner) } else { owner };
        let object = writes.first().map(|write| write.object);
        let outputs = project_fields(emitter, decl, object, base, &accessor.initializes)?;
        let accessed = project_fields(emitter, decl, object, base, &accessor.accesses)?;
        for (index, &output) in outputs.iter().enumerate() {
            let assigns = || Immediate::Attribute(Name::new(db, &format!("assign={index}")));
            match writes.get(index) {
                Some(write) => write.destroy_old(emitter, output),
                None if inst.immediates().contains(&assigns()) => emitter.destroy_whole(output),
                None => {}
            }
        }
        let memory = Memory { outputs: &outputs, accessed: &accessed, replaces: false };
        call(emitter, initializer, value, memory)?;
        if is_borrowed {
            emitter.cursor().effect(Opcode::EndBorrow, base);
        }
        self.unused.push(setter);
        self.needed.extend([initializer, value, owner]);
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
                    && ownership(db, function).of(operand) == Ownership::Owned;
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
    [Trait::Destroys, Trait::ClosesScope, Trait::FreesStack].into_iter().any(|it| opcode.has(it))
}

/// Whether an instruction is one that helps to make a closure, and has no other effect.
fn is_removable(inst: &Inst) -> bool {
    let opcode = inst.opcode();
    matches!(
        opcode,
        Opcode::PartialApply | Opcode::FunctionRef | Opcode::Metatype | Opcode::MarkDependence
    ) || opcode.has(Trait::ConvertsFunction)
        || matches!(
            opcode.projection(),
            Some(Projection::Copy | Projection::Borrow | Projection::Access)
        )
        || inst.as_load().is_some_and(|load| load.kind != LoadKind::Take)
}
