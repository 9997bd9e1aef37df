//! An enum that holds a case with nothing to destroy may be left behind like a trivial value.

use rustc_hash::FxHashSet;

use super::Reason;
use super::locations::is_empty;
use crate::ir::{BlockId, Inst, InstId, Name, Opcode};
use crate::verify::checker::Checker;
use crate::verify::flow::Script;

/// What an enum case holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Payload {
    /// Nothing that needs initializing.
    Empty,
    /// Nothing that needs destroying.
    Trivial,
    Other,
}

/// What a case of an instruction's first operand holds. What is not known counts as empty, which
/// breaks no rule.
pub(super) fn payload(checker: &Checker<'_>, inst: &Inst, case: Option<Name>) -> Payload {
    let (types, ty) = (&checker.types, checker.body.ty(inst.operand()).ty);
    let payload = case.and_then(|case| types.payload(ty, types.case(ty, case)?.1));
    match payload.filter(|&payload| is_empty(checker, payload) == Some(false)) {
        None => Payload::Empty,
        Some(payload) if types.is_trivial(payload) == Some(false) => Payload::Other,
        Some(_) => Payload::Trivial,
    }
}

/// Whether every path to an instruction stores such a case in a leaf, or passes a switch that
/// found one. As in Swift, any switch counts, since it may be on a copy of the leaf's value.
pub(super) fn holds_one(
    checker: &Checker<'_>,
    script: &Script<Reason>,
    bit: u32,
    at: InstId,
) -> bool {
    let start = checker.body.block_of(at);
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        let steps = script.steps_of(checker, block);
        let before = steps.partition_point(|step| block != start || step.inst <= at);
        let stores = steps[..before]
            .iter()
            .filter(|it| matches!(it.note, Reason::TrivialCase | Reason::OtherCase));
        if stores
            .rev()
            .find(|it| it.bits.contains(&bit))
            .is_some_and(|it| it.note == Reason::TrivialCase)
        {
            continue;
        }
        if checker.body.entry() == Some(block) {
            return false;
        }
        let earlier = checker.predecessors.of(block).iter().copied();
        pending
            .extend(earlier.filter(|&from| !finds_one(checker, from, block) && seen.insert(from)));
    }
    true
}

fn finds_one(checker: &Checker<'_>, from: BlockId, to: BlockId) -> bool {
    let switch = &checker.body[checker.last(from)];
    if !matches!(switch.opcode(), Opcode::SwitchEnum | Opcode::SwitchEnumAddr) {
        return switch.opcode() == Opcode::SwitchValue;
    }
    let case = switch.targets().find(|target| target.block == to).and_then(|target| target.case);
    let case = case.or_else(|| crate::verify::types::only_unlisted_case(checker, switch));
    payload(checker, switch, case) != Payload::Other
}
