//! Guaranteed values that are forwarded from several lifetimes: phis, and aggregates of borrows.
//!
//! Each use of such a *merge* needs all of its introducers. A chain of phis, or a wide struct of
//! borrows, would cost their product. But what is alive at a use is alive at each use that
//! dominates it. So only the last uses of a merge are checked, and none that forwards it into a
//! later merge.

use rustc_hash::FxHashSet;

use super::linear::Need;
use crate::analysis::{OperandOwnership, Use, dominators};
use crate::ir::{InstId, Opcode, Ownership, ValueId, index};
use crate::verify::checker::Checker;
use crate::verify::kinds::Kinds;

/// For each value, the nearest introducer or merge that it is forwarded from, or else itself.
pub(super) fn sources(checker: &Checker<'_>, kinds: &Kinds<'_>) -> Vec<ValueId> {
    let body = checker.body;
    let mut sources = Vec::from_iter(body.values());
    for inst in checker.insts_in_order().filter(|&inst| body[inst].opcode().forwards()) {
        let mut forwarded =
            Use::all(body, inst).filter(|&it| forwards_a_borrow(checker, kinds, it));
        let Some(first) = forwarded.next() else { continue };
        let source = sources[index(first.value(body))];
        if forwarded.all(|it| sources[index(it.value(body))] == source) {
            kinds
                .borrows
                .forwarded_to(first)
                .into_iter()
                .for_each(|it| sources[index(it)] = source);
        }
    }
    sources
}

fn forwards_a_borrow(checker: &Checker<'_>, kinds: &Kinds<'_>, operand: Use) -> bool {
    kinds.values.of(operand.value(checker.body)) == Ownership::Guaranteed
        && checker.operands.ownership(operand) == OperandOwnership::GuaranteedForwarding
}

/// An instruction on a path to an exit that needs the introducers of a merge.
#[derive(Clone, Copy)]
pub(super) struct MergeUse {
    pub merge: ValueId,
    pub inst: InstId,
    pub need: Need,
    /// The merge that the instruction forwards this one into, if any.
    pub into: Option<ValueId>,
}

/// The uses that stand for all the others.
pub(super) fn last_uses(checker: &Checker<'_>, mut uses: Vec<MergeUse>) -> Vec<MergeUse> {
    let body = checker.body;
    let used: FxHashSet<ValueId> = uses.iter().map(|it| it.merge).collect();
    // Only an edge that closes a loop leads to an earlier block, so no circle of merges goes unchecked.
    let is_carried_on = |at: &MergeUse| {
        let number = |block| checker.order.number(block);
        at.into.is_some_and(|into| {
            let is_later =
                body.defining_block(into).and_then(number) > number(body.block_of(at.inst));
            into != at.merge
                && used.contains(&into)
                && (is_later || body[at.inst].opcode() != Opcode::Branch)
        })
    };
    let tree = dominators(checker.db, checker.function);
    uses.sort_by_key(|at| (at.merge, tree.preorder(body.block_of(at.inst)), at.inst));
    let mut last = Vec::new();
    for group in uses.chunk_by(|a, b| a.merge == b.merge) {
        for (position, at) in group.iter().enumerate() {
            let next = group.get(position + 1);
            if !is_carried_on(at)
                && !next.is_some_and(|next| tree.precedes(body, at.inst, next.inst))
            {
                last.push(*at);
            }
        }
    }
    last
}
