//! Turns a raw write into one that initializes, or into one that assigns.

use super::Lowered;
use super::check::Write;
use super::emit::Emitter;
use super::flags::ControlFlags;
use super::flow::Paths;
use super::release::free_partial;
use crate::ir::{Body, Flag, Inst, InstId, ValueId};

/// A write to a marked object, with that object's flags.
#[derive(Clone, Copy)]
pub(super) struct TrackedWrite<'a> {
    pub write: &'a Write,
    pub flags: &'a ControlFlags,
}

impl TrackedWrite<'_> {
    /// Whether all of the destination is initialized on every path.
    pub fn replaces(self) -> bool {
        self.write.old.are(Paths::All)
    }

    /// Destroys whatever the destination holds.
    pub fn destroy_old(self, emitter: &mut Emitter<'_, '_>, destination: ValueId) {
        emitter.destroy(self.flags, destination, &self.write.old);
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
        let access = body
            .defining_inst(address)
            .filter(|&it| body[it].has(Flag::Dynamic) && body[it].has(Flag::Modify));
        if let Some(access) = access.filter(|_| self.write.old.are(Paths::None)) {
            *emitter.editor.inst_mut(access).flags_mut() =
                [Flag::Init, Flag::Static].into_iter().collect();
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
pub(super) fn assign(
    emitter: &mut Emitter<'_, '_>,
    body: &Body,
    inst: InstId,
    write: Option<TrackedWrite<'_>>,
) -> Lowered<()> {
    let Some(transfer) = body[inst].as_transfer() else { return Ok(()) };
    let qualifier = match write {
        Some(write) if !write.replaces() => {
            write.clear(emitter, body, transfer.destination);
            Flag::Init
        }
        None if body[inst].has(Flag::Init) => Flag::Init,
        _ => Flag::Assign,
    };
    emitter.store(transfer.source, qualifier, transfer.destination)
}

/// A factory initializer has made a new object, and the allocated one will never be initialized.
pub(super) fn replace_self(emitter: &mut Emitter<'_, '_>, inst: &Inst) {
    let Some(transfer) = inst.as_transfer() else { return };
    let unused = emitter.cursor().load(Flag::Take, transfer.destination);
    emitter.cursor().store(transfer.source, Flag::Init, transfer.destination);
    free_partial(emitter, unused, true);
}
