//! An enum that holds a case with nothing to destroy may be left behind like a trivial value.

use fixedbitset::FixedBitSet;

use super::locations::is_empty;
use crate::ir::{BlockId, Inst, Name, Opcode, Target, index};
use crate::verify::checker::Checker;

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

/// The blocks that a switch leads to when it has found such a case.
pub(super) fn targets(checker: &Checker<'_>) -> FixedBitSet {
    let mut targets = FixedBitSet::with_capacity(checker.body.blocks().len());
    for switch in checker.body.blocks().map(|block| &checker.body[checker.last(block)]) {
        match switch.opcode() {
            _ if switch.as_switch().is_some() => {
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
