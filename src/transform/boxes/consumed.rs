//! Whether marked memory may lose a noncopyable part, told without following the control flow.

use rustc_hash::FxHashSet;

use crate::Db;
use crate::analysis::{MemoryEffect, OperandOwnership, Operands, PathId, Use, access_paths, uses};
use crate::ir::view::LoadKind;
use crate::ir::{Body, Function, Opcode, Projection, Trait, TypeEnv, ValueId};

/// Whether a marked access to the field of a box may consume its value, or a noncopyable part. Raw
/// SIL marks every access to a noncopyable value in a box.
pub(super) fn may_be_consumed(db: &dyn Db, function: Function<'_>, field: PathId) -> bool {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let is_mark =
        |&it: &ValueId| body.defined_by(it, Opcode::MarkUnresolvedNonCopyableValue).is_some();
    let mut pending = Vec::from_iter(paths.values_at(field).iter().copied().filter(is_mark));
    if pending.is_empty() {
        return false;
    }
    let (types, operands) = (TypeEnv::of(db, function), Operands::of(db, function));
    let uses = uses(db, function);
    let may_be_noncopyable = |value| types.is_noncopyable(body.ty(value).ty) != Some(false);
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        if !body.ty(value).is_address {
            for &at in uses.of(value) {
                let user = &body[at.inst];
                let payloads = user.targets().flat_map(|it| body.params(it.block));
                let results = body.results(at.inst).chain(payloads.copied());
                match operands.ownership(at) {
                    _ if user.opcode() == Opcode::DestroyValue => {}
                    _ if only_lends(body, at) => pending.extend(results),
                    OperandOwnership::GuaranteedForwarding => {
                        pending.extend(results.filter(|&it| may_be_noncopyable(it)));
                    }
                    ownership if ownership.is_consuming() => return true,
                    _ => {}
                }
            }
            continue;
        }
        for at in paths.uses_within(body, uses, value) {
            let part = paths.path(at.value(body));
            if part != paths.path(value)
                && part.is_some_and(|it| !may_be_noncopyable(paths.value(it)))
            {
                continue;
            }
            match read_from_memory(body, operands, at) {
                Read::Nothing => {}
                Read::Consumes => return true,
                Read::Into(copy) => pending.push(copy),
            }
        }
    }
    false
}

/// Whether a use makes a copy or a borrow that the move checker will take for the object itself.
fn only_lends(body: &Body, at: Use) -> bool {
    let user = &body[at.inst];
    user.copied().is_some()
        || matches!(at.projected(body), Some((_, Projection::Borrow)))
        || user.as_noncopyable_mark().is_some_and(|mark| !mark.is_consumable)
}

/// What one use of an address does with the value there.
enum Read {
    Nothing,
    Consumes,
    /// It loads the value or copies it to a temporary, whose uses decide.
    Into(ValueId),
}

fn read_from_memory(body: &Body, operands: Operands<'_>, at: Use) -> Read {
    let user = &body[at.inst];
    if operands.effect(at) == MemoryEffect::Take {
        let is_cleanup = user.opcode().has(Trait::Destroys) && is_temporary(body, at.value(body));
        return if is_cleanup { Read::Nothing } else { Read::Consumes };
    }
    if user.as_load().is_some_and(|it| matches!(it.kind, LoadKind::Copy | LoadKind::Borrow)) {
        return body.result(at.inst).map_or(Read::Nothing, Read::Into);
    }
    let may_become_move =
        user.copied().is_some() || user.opcode() == Opcode::MarkUnresolvedMoveAddr;
    match user.as_transfer().filter(|_| may_become_move && at.is_source(body)) {
        Some(copy) if is_temporary(body, copy.destination) => Read::Into(copy.destination),
        Some(_) => Read::Consumes,
        None => Read::Nothing,
    }
}

fn is_temporary(body: &Body, address: ValueId) -> bool {
    body.defined_by(address, Opcode::AllocStack).is_some_and(|it| it.variable().is_none())
}
