//! The rules of lifetimes. Owned values and borrow scopes have one under `[ossa]`; accesses,
//! `store_borrow`s and runs of a coroutine have one in any function.
//!
//! 1. A lifetime ends once on every path that leaves the function, and at most once on any other.
//! 2. A value is used within its lifetime; a forwarded guaranteed value, or an address within one,
//!    within the lifetimes of its introducers.
//! 3. A borrow scope, also after a reborrow, ends within the lifetimes that enclose it.
//!
//! [`linear`] checks the first rule, and answers whether an instruction is within a lifetime. This
//! file finds out which lifetimes each instruction needs.

mod linear;
mod merges;
mod messages;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use self::linear::{Lifetimes, Need};
use self::merges::MergeUse;
use super::checker::Checker;
use super::kinds::Kinds;
use crate::analysis::{
    BorrowScopes, MemoryEffect, OperandOwnership, Use, borrow_scopes, dominators,
};
use crate::ir::opcode::Role;
use crate::ir::{InstId, Opcode, Ownership, Projection, ValueId, index};

pub(super) fn check<'db>(checker: &Checker<'db>, kinds: &Kinds<'db>) {
    let Some(lifetimes) = Lifetimes::check(checker, kinds) else { return };
    let mut needs = Needs {
        checker,
        kinds,
        lifetimes,
        holders: holders(checker, kinds),
        sources: merges::sources(checker, kinds),
        merge_uses: Vec::new(),
        scopes: OnceCell::new(),
    };
    for inst in checker.body.insts().take_while(|_| !checker.is_full()) {
        Use::all(checker.body, inst).for_each(|operand| needs.visit(operand));
        needs.visit_long_borrow(inst);
    }
    if !needs.merge_uses.is_empty() {
        for at in merges::last_uses(checker, std::mem::take(&mut needs.merge_uses)) {
            needs.need_introducers(at.inst, at.merge, at.need);
        }
    }
}

/// For an address within a guaranteed value, that value; for one in a `store_borrow`, its result.
fn holders(checker: &Checker<'_>, kinds: &Kinds<'_>) -> FxHashMap<ValueId, ValueId> {
    let (body, mut holders) = (checker.body, FxHashMap::default());
    for inst in body.insts() {
        let Some(address) = body.result(inst).filter(|&it| body.ty(it).is_address) else {
            continue;
        };
        let Some(&whole) = body[inst].operands().first() else { continue };
        let is_interior = || {
            body[inst].opcode().projection() == Some(Projection::BoxField)
                || checker.operands.effect(Use::new(inst, 0)) == MemoryEffect::Project
        };
        let holder = match body[inst].opcode() {
            Opcode::StoreBorrow => address,
            _ if kinds.of(whole) == Some(Ownership::Guaranteed) && is_interior() => whole,
            _ => continue,
        };
        if !holders.contains_key(&address) {
            holders.extend(checker.paths().derived_from(address).map(|within| (within, holder)));
        }
    }
    holders
}

struct Needs<'a, 'db> {
    checker: &'a Checker<'db>,
    kinds: &'a Kinds<'db>,
    lifetimes: Lifetimes<'a, 'db>,
    holders: FxHashMap<ValueId, ValueId>,
    sources: Vec<ValueId>,
    merge_uses: Vec<MergeUse>,
    scopes: OnceCell<&'db BorrowScopes>,
}

impl<'db> Needs<'_, 'db> {
    fn scopes(&self) -> &'db BorrowScopes {
        self.scopes.get_or_init(|| borrow_scopes(self.checker.db, self.checker.function))
    }

    fn visit(&mut self, operand: Use) {
        let body = self.checker.body;
        let value = operand.value(body);
        if let Some(scope) = self.lifetimes.ended_by(operand) {
            return self.need_enclosing(operand.inst, scope);
        }
        let is_watched = body.ty(value).is_address
            || self.kinds.of(value).is_some_and(|kind| kind != Ownership::None);
        if is_watched && body[operand.inst].opcode().role(operand.operand()) != Role::Ignore {
            let known = self.merge_uses.len();
            self.need(operand.inst, value, Need::Use(value));
            if let Some(added) =
                self.merge_uses.get_mut(known).filter(|_| !body.ty(value).is_address)
            {
                let into = self.kinds.borrows.forwarded_to(operand).first().copied();
                added.into = into
                    .filter(|&it| !self.kinds.borrows.is_introducer(it))
                    .map(|it| self.sources[index(it)]);
            }
        }
    }

    /// An instruction needs the lifetimes that a value is a part of.
    fn need(&mut self, inst: InstId, value: ValueId, need: Need) {
        let value = match self.checker.body.ty(value).is_address {
            true => self.holders.get(&value).copied(),
            false => Some(value),
        };
        let Some(value) = value else { return };
        let source = self.sources[index(value)];
        let is_merge = self.kinds.values.of(source) == Ownership::Guaranteed
            && !self.kinds.borrows.is_introducer(source);
        if !is_merge {
            self.need_lifetime(inst, source, need);
        } else if self.checker.is_on_a_path_to_an_exit(self.checker.body.block_of(inst)) {
            self.merge_uses.push(MergeUse { merge: source, inst, need, into: None });
        } else {
            self.need_introducers(inst, source, need);
        }
    }

    fn need_introducers(&self, inst: InstId, merge: ValueId, need: Need) {
        let introducers = self.scopes().introducers(merge);
        introducers.iter().for_each(|&lifetime| self.need_lifetime(inst, lifetime, need));
    }

    /// A guaranteed value that a coroutine yields lives as long as the coroutine runs.
    fn need_lifetime(&self, inst: InstId, lifetime: ValueId, need: Need) {
        let is_lent = self.kinds.of(lifetime) == Some(Ownership::Guaranteed);
        let borrowing = self.checker.body.defining_inst(lifetime).filter(|_| is_lent);
        let run = borrowing.and_then(|it| linear::operation(self.checker, it));
        self.lifetimes.require(run.unwrap_or(lifetime), inst, need);
    }

    /// The end of a scope needs what the scope borrows from.
    fn need_enclosing(&mut self, end: InstId, scope: ValueId) {
        let (body, need) = (self.checker.body, Need::InnerEnd(scope));
        match body.defining_inst(scope).map(|inst| &body[inst]) {
            Some(inst) => match inst.opcode() {
                Opcode::BeginBorrow | Opcode::LoadBorrow | Opcode::StoreBorrow => {
                    self.need(end, inst.operand(), need)
                }
                Opcode::BeginAccess => self.need(end, scope, Need::Use(scope)),
                _ => {}
            },
            None if self.kinds.of(scope) == Some(Ownership::Guaranteed) => {
                let enclosing = self.scopes().enclosing(scope);
                enclosing.iter().for_each(|&outer| self.need_lifetime(end, outer, need));
            }
            None => {}
        }
    }

    /// Coroutines, closures on the stack and dependent values borrow their operands until they end.
    fn visit_long_borrow(&mut self, inst: InstId) {
        let (checker, body, borrows) = (self.checker, self.checker.body, self.kinds.borrows);
        if !borrows.is_borrowing(inst)
            || body[inst].opcode().projection() == Some(Projection::Borrow)
        {
            return;
        }
        let Some(scope) = body.results(inst).next_back() else { return };
        let is_lent = |operand: &Use| match body.ty(operand.value(body)).is_address {
            true => body[inst].opcode() == Opcode::BeginApply,
            false => checker.operands.ownership(*operand) == OperandOwnership::Borrow,
        };
        // Past a phi, nothing says which value stands for the borrowed one.
        let follows = |end: &Use| {
            body.block_of(end.inst) == body.block_of(inst)
                || dominators(checker.db, checker.function).precedes(body, inst, end.inst)
        };
        for end in borrows.ends_of_borrow(inst).into_iter().filter(follows) {
            for lent in Use::all(body, inst).filter(is_lent) {
                self.need(end.inst, lent.value(body), Need::InnerEnd(scope));
            }
        }
    }
}
