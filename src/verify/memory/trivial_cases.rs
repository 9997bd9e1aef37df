//! An enum that holds a case with nothing to destroy may be left behind like a trivial value.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::Reason;
use super::locations::is_empty;
use crate::ir::{BlockId, Inst, InstId, Name, Opcode, Target, index};
use crate::verify::checker::Checker;
use crate::verify::flow::Script;
use crate::verify::types::only_unlisted_case;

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

/// Tells where memory holds such a case.
#[derive(Default)]
pub(super) struct TrivialCases {
    /// The blocks that a switch leads to when it has found one.
    targets: OnceCell<FixedBitSet>,
}

impl TrivialCases {
    /// Whether every path to an instruction stores such a case in a leaf, or passes a switch that
    /// found one. As in Swift, any switch counts, since it may be on a copy of the leaf's value.
    pub fn holds_one(
        &self,
        checker: &Checker<'_>,
        script: &Script<Reason>,
        bit: u32,
        at: InstId,
    ) -> bool {
        let targets = self.targets.get_or_init(|| trivial_targets(checker));
        let start = checker.body.block_of(at);
        let mut seen = FxHashSet::from_iter([start]);
        let mut pending = vec![start];
        while let Some(block) = pending.pop() {
            let steps = script.steps_of(checker, block);
            let before = steps.partition_point(|step| block != start || step.inst <= at);
            let latest = steps[..before].iter().rfind(|step| {
                matches!(step.note, Reason::TrivialCase | Reason::OtherCase)
                    && step.bits.contains(&bit)
            });
            if targets.contains(index(block))
                || latest.is_some_and(|it| it.note == Reason::TrivialCase)
            {
                continue;
            }
            if checker.body.entry() == Some(block) {
                return false;
            }
            pending
                .extend(checker.predecessors.of(block).iter().filter(|&&from| seen.insert(from)));
        }
        true
    }
}

fn trivial_targets(checker: &Checker<'_>) -> FixedBitSet {
    let mut targets = FixedBitSet::with_capacity(checker.body.blocks().len());
    for switch in checker.body.blocks().map(|block| &checker.body[checker.last(block)]) {
        match switch.opcode() {
            Opcode::SwitchEnum | Opcode::SwitchEnumAddr => {
                let is_trivial = |target: &Target<'_>| {
                    let case = target.case.or_else(|| only_unlisted_case(checker, switch));
                    payload(checker, switch, case) != Payload::Other
                };
                targets.extend(switch.targets().filter(is_trivial).map(|it| index(it.block)));
            }
            Opcode::SwitchValue => targets.extend(never_taken(checker, switch).map(index)),
            _ => {}
        }
    }
    targets
}

/// The cases of a `switch_value` on a literal that do not match it. The optimizer leaves such a
/// switch where it has found out an enum's case.
fn never_taken(checker: &Checker<'_>, switch: &Inst) -> impl Iterator<Item = BlockId> {
    let literal = |value| checker.body.defined_by(value, Opcode::IntegerLiteral)?.literal();
    let tested = literal(switch.operand());
    let cases = switch.operands()[1..].iter().zip(switch.targets());
    cases
        .filter(move |&(&case, _)| tested.is_some() && literal(case) != tested)
        .map(|(_, it)| it.block)
}
