//! `remove-copies`: drops a copy and its destroys where the original outlives them.
//!
//! Invariant: no object dies earlier, since the original holds it until the copy would have ended.

use rustc_hash::FxHashMap;

use super::Outcome;
use crate::Db;
use crate::analysis::{
    Borrows, Definition, LiveRange, OperandOwnership, Operands, Use, dead_end_blocks, ownership,
    rpo, uses,
};
use crate::ir::{Editor, Function, InstId, Opcode, Ownership, ValueDef, ValueId};
use crate::limits::effort;

/// Removes each `copy_value` whose result is only borrowed, taken apart and destroyed while its
/// operand is alive.
#[salsa::tracked]
pub fn remove_copies<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "remove_copies");
    let (header, body) = (function.header(db), function.body(db));
    if header.opaque_values || !body.has(Opcode::CopyValue) {
        return Outcome::ok(function);
    }
    let mut finder = Finder { db, function, holders: FxHashMap::default() };
    let mut editor = None;
    for inst in rpo(db, function).blocks().iter().flat_map(|&block| body.insts_of(block)) {
        finder.note_holders(inst);
        let Some(copy) = finder.needless_copy(inst) else { continue };
        let editor = editor.get_or_insert_with(|| Editor::new(db, function));
        editor.bypass(inst);
        for consume in copy.consumes {
            match body[consume].opcode() {
                Opcode::DestroyValue | Opcode::MoveValue => editor.bypass(consume),
                _ => editor.inst_mut(consume).clear_forwarding(),
            }
        }
        for payload in copy.payloads {
            editor.redeclare_param(payload, Ownership::Guaranteed, body[payload].attributes());
        }
    }
    Outcome::ok(editor.map_or(function, Editor::finish))
}

/// What becomes of a copy.
#[derive(Default)]
struct Fate {
    /// The instructions that destroy it or hand it on.
    consumes: Vec<InstId>,
    /// The parameters of blocks that receive parts of it.
    payloads: Vec<ValueId>,
}

struct Finder<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    /// The value whose scope a forwarded guaranteed value lies in.
    holders: FxHashMap<ValueId, ValueId>,
}

impl Finder<'_> {
    fn holder(&self, value: ValueId) -> ValueId {
        self.holders.get(&value).copied().unwrap_or(value)
    }

    fn note_holders(&mut self, inst: InstId) {
        let (db, function) = (self.db, self.function);
        let data = &function.body(db)[inst];
        if let [operand] = *data.operands()
            && data.opcode().forwards()
            && ownership(db, function).of(operand) == Ownership::Guaranteed
        {
            let (holder, borrows) = (self.holder(operand), Borrows::of(db, function));
            let parts = borrows.forwarded_to(Use::new(inst, 0));
            self.holders.extend(parts.into_iter().map(|part| (part, holder)));
        }
    }

    fn needless_copy(&self, inst: InstId) -> Option<Fate> {
        let (db, function, body) = (self.db, self.function, self.function.body(self.db));
        let copy = body.result(inst).filter(|_| body[inst].opcode() == Opcode::CopyValue)?;
        let (original, borrows) = (body[inst].operand(), Borrows::of(db, function));
        let holder = Some(self.holder(original)).filter(|&it| borrows.has_lifetime(it))?;
        let is_borrowed = ownership(db, function).of(original) == Ownership::Guaranteed;
        let fate = self.fate(copy, is_borrowed)?;
        if is_borrowed
            && body.defining_inst(holder).is_none()
            && body.defining_block(holder) == body.entry()
        {
            return Some(fate);
        }
        let (all, operands) = (uses(db, function).of(holder), Operands::of(db, function));
        if all.len() > effort::USES_OF_AN_ORIGINAL {
            return None;
        }
        let ends = match is_borrowed {
            true => borrows.scope_ends(holder),
            false => {
                all.iter().copied().filter(|&it| operands.ownership(it).is_consuming()).collect()
            }
        };
        // On the way into a dead end the copy needs no destroy, so its range does not tell there.
        let dead_ends = dead_end_blocks(db, function);
        let range = LiveRange::new(db, function, [Definition::After(inst)], fate.consumes.clone());
        let is_early = |end: &Use| {
            dead_ends.contains(body.block_of(end.inst)) || range.is_live_after(body, end.inst)
        };
        (!ends.iter().any(is_early)).then_some(fate)
    }

    /// `None` if the copy ends in anything but destroys. Only a borrowed original can stand in for a
    /// copy that is taken apart.
    fn fate(&self, copy: ValueId, may_forward: bool) -> Option<Fate> {
        let (db, function, body) = (self.db, self.function, self.function.body(self.db));
        let (operands, borrows) = (Operands::of(db, function), Borrows::of(db, function));
        let (mut fate, mut pending) = (Fate::default(), vec![copy]);
        while let Some(value) = pending.pop() {
            if matches!(body[value].def(), ValueDef::Param(..)) {
                fate.payloads.push(value);
            }
            for &at in uses(db, function).of(value) {
                let (user, kind) = (&body[at.inst], operands.ownership(at));
                let is_view = || {
                    use Opcode::{DropDeinit, MarkUninitialized, MarkUnresolvedNonCopyableValue};
                    let opcode = user.opcode();
                    let is_marker = matches!(
                        opcode,
                        DropDeinit | MarkUninitialized | MarkUnresolvedNonCopyableValue
                    );
                    may_forward
                        && opcode.forwards()
                        && user.operands().len() == 1
                        && user.flags().iter().count() == 0
                        && !is_marker
                };
                match user.opcode() {
                    _ if !kind.is_consuming() => continue,
                    Opcode::DestroyValue => {}
                    Opcode::MoveValue => pending.extend(body.results(at.inst)),
                    _ if kind == OperandOwnership::ForwardingConsume && is_view() => {
                        pending.extend(borrows.forwarded_to(at));
                    }
                    _ => return None,
                }
                fate.consumes.push(at.inst);
            }
        }
        Some(fate)
    }
}
