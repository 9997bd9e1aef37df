//! Whether marked memory may lose a noncopyable part, told without following the control flow.

use rustc_hash::FxHashSet;

use crate::Db;
use crate::analysis::{MemoryEffect, OperandOwnership, Operands, Use, uses};
use crate::ir::{Body, Flag, Function, Inst, Opcode, TypeEnv, ValueId};

/// Whether a marked access to one of these addresses may consume the value, or a noncopyable part.
/// Raw SIL marks every access to a noncopyable value in a box.
pub(super) fn may_be_consumed(
    db: &dyn Db,
    function: Function<'_>,
    addresses: impl Iterator<Item = ValueId>,
) -> bool {
    let (body, uses) = (function.body(db), uses(db, function));
    let results = |value, is_wanted: fn(&Inst) -> bool| {
        let users = uses.of(value).iter().filter(move |it| is_wanted(&body[it.inst]));
        users.filter_map(|it| body.result(it.inst))
    };
    let is_access = |inst: &Inst| inst.opcode() == Opcode::BeginAccess;
    let accesses = addresses.flat_map(|it| results(it, is_access).chain([it]));
    let mut pending: Vec<ValueId> =
        accesses.flat_map(|it| results(it, |inst| inst.as_noncopyable_mark().is_some())).collect();
    if pending.is_empty() {
        return false;
    }
    let (types, operands) = (TypeEnv::of(db, function), Operands::of(db, function));
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        for &at in uses.of(value) {
            let fate = match body.ty(value).is_address {
                true => fate_in_memory(body, operands, at),
                false => fate_of_object(body, operands, at),
            };
            let made = || {
                let payloads = body[at.inst].targets().flat_map(|it| body.params(it.block));
                body.results(at.inst).chain(payloads.copied())
            };
            let is_noncopyable =
                |it: &ValueId| types.is_noncopyable(body.ty(*it).ty) != Some(false);
            match fate {
                Fate::Kept => {}
                Fate::Consumed => return true,
                Fate::Same => pending.extend(made().filter(|&it| seen.insert(it))),
                Fate::Parts => {
                    pending.extend(made().filter(is_noncopyable).filter(|&it| seen.insert(it)))
                }
                Fate::CopiedTo(slot) => pending.extend(seen.insert(slot).then_some(slot)),
            }
        }
    }
    false
}

/// What one use does with a value.
enum Fate {
    Kept,
    Consumed,
    /// The user's result stands for it.
    Same,
    /// What the user makes stands for it, or for its parts.
    Parts,
    /// This temporary stands for it.
    CopiedTo(ValueId),
}

fn fate_in_memory(body: &Body, operands: Operands<'_>, at: Use) -> Fate {
    let inst = &body[at.inst];
    match (inst.opcode(), operands.effect(at)) {
        (Opcode::DestroyAddr, _) if is_temporary(body, at.value(body)) => Fate::Kept,
        (_, MemoryEffect::Take) => Fate::Consumed,
        (Opcode::Load, _) if inst.has(Flag::Copy) => Fate::Same,
        (Opcode::LoadBorrow | Opcode::MoveOnlyWrapperToCopyableAddr, _) => Fate::Same,
        (Opcode::CopyAddr | Opcode::MarkUnresolvedMoveAddr, _) if at.operand() == 0 => {
            let destination = inst.operands().get(1).filter(|&&it| is_temporary(body, it));
            destination.map_or(Fate::Consumed, |&it| Fate::CopiedTo(it))
        }
        (_, MemoryEffect::Project) => Fate::Parts,
        _ => Fate::Kept,
    }
}

fn fate_of_object(body: &Body, operands: Operands<'_>, at: Use) -> Fate {
    let inst = &body[at.inst];
    match (inst.opcode(), operands.ownership(at)) {
        (Opcode::DestroyValue, _) => Fate::Kept,
        (Opcode::CopyValue | Opcode::BeginBorrow, _) => Fate::Same,
        _ if inst.as_noncopyable_mark().is_some_and(|mark| !mark.is_consumable) => Fate::Same,
        (_, OperandOwnership::GuaranteedForwarding) => Fate::Parts,
        (_, kind) if kind.is_consuming() => Fate::Consumed,
        _ => Fate::Kept,
    }
}

fn is_temporary(body: &Body, address: ValueId) -> bool {
    body.defined_by(address, Opcode::AllocStack).is_some_and(|it| it.variable().is_none())
}
