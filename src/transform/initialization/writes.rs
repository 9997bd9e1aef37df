//! Turns a raw write into one that initializes, or into one that assigns.

use super::Lowered;
use super::check::Write;
use super::emit::Emitter;
use super::flags::ControlFlags;

use super::release::free_partial;
use crate::analysis::MemoryObject;
use crate::ir::view::{AccessKind, AssignKind, BeginAccess, Enforcement, Store, StoreKind};
use crate::ir::{Body, Flag, Function, Inst, ValueId};

/// A write to a marked object, with that object's flags.
#[derive(Clone, Copy)]
pub(super) struct TrackedWrite<'a> {
    pub write: &'a Write,
    pub object: &'a MemoryObject,
    pub flags: &'a ControlFlags,
}

impl TrackedWrite<'_> {
    /// Whether all of the destination is initialized on every path.
    pub fn replaces(self) -> bool {
        self.write.old.is_full()
    }

    /// Destroys whatever the destination holds.
    pub fn destroy_old(self, emitter: &mut Emitter<'_, '_>, destination: ValueId) {
        let (old, properties) = (&self.write.old, &self.object.fields);
        let is_self = !properties.is_empty() && emitter.editor.ty(destination).ty == self.object.ty;
        if is_self && old.elements == self.object.all() && old.elements.len() > 1 && !old.is_full()
        {
            emitter.destroy_properties(self.flags, destination, properties, old);
        } else {
            emitter.destroy(self.flags, destination, old);
        }
    }

    /// Empties the destination, and makes the marks and accesses on the way there allow an initialization.
    fn clear(self, emitter: &mut Emitter<'_, '_>, body: &Body, destination: ValueId) {
        let mut address = destination;
        let mark = body
            .defining_inst(destination)
            .filter(|&it| body[it].has(Flag::AssignableButNotConsumable));
        if let Some(mark) = mark {
            *emitter.editor.inst_mut(mark).flags_mut() =
                [Flag::InitableButNotConsumable].into_iter().collect();
            address = body[mark].operand();
        }
        // Nothing else can reach memory that is not initialized, so there is no conflict to look for.
        if let Some(inst) = body.defining_inst(address)
            && let Some(access) = body[inst].as_begin_access()
            && (access.kind, access.enforcement) == (AccessKind::Modify, Enforcement::Dynamic)
            && self.write.old.is_empty()
        {
            let access = BeginAccess {
                kind: AccessKind::Init,
                enforcement: Enforcement::Static,
                has_no_nested_conflict: false,
                ..access
            };
            *emitter.editor.inst_mut(inst).flags_mut() = Inst::from(access).flags();
        }
        self.destroy_old(emitter, address);
    }

    /// Sets `[init]` on a `copy_addr`, a `store_weak` or their like, unless it replaces a value.
    pub fn requalify(self, emitter: &mut Emitter<'_, '_>, body: &Body) {
        let inst = self.write.inst;
        if !self.replaces() {
            let transfer = body[inst].as_transfer();
            self.clear(emitter, body, transfer.map_or(body[inst].operand(), |it| it.destination));
            let flags = emitter.editor.inst_mut(inst).flags_mut();
            flags.remove(Flag::Assign);
            flags.insert(Flag::Init);
        }
    }
}

/// Emits the store for an `assign`. One to memory that is not tracked, or into an element, replaces a value.
pub(super) fn assign<'db>(
    emitter: &mut Emitter<'_, 'db>,
    function: Function<'db>,
    inst: &Inst,
    write: Option<TrackedWrite<'_>>,
) -> Lowered<()> {
    let Some(assign) = inst.as_assign() else { return Ok(()) };
    let kind = match write {
        Some(write) if !write.replaces() => {
            write.clear(emitter, function.body(emitter.editor.db()), assign.destination);
            StoreKind::Init
        }
        None if assign.kind == AssignKind::Init => StoreKind::Init,
        _ => StoreKind::Assign,
    };
    emitter.store_input(
        function,
        Store { source: assign.source, destination: assign.destination, kind },
    )
}

/// A factory initializer has made a new object, and the allocated one will never be initialized.
pub(super) fn replace_self(emitter: &mut Emitter<'_, '_>, inst: &Inst) {
    let Some(transfer) = inst.as_transfer() else { return };
    let unused = emitter.cursor().load(Flag::Take, transfer.destination);
    emitter.cursor().store(transfer.source, Flag::Init, transfer.destination);
    free_partial(emitter, unused, true);
}
