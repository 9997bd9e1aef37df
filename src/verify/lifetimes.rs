//! The rules of lifetimes. Owned values and borrow scopes have one under `[ossa]`; accesses,
//! `store_borrow`s and runs of a coroutine have one in any function.
//!
//! 1. A lifetime ends once on every path that leaves the function, and at most once on any other.
//! 2. A value is used within its lifetime; a forwarded guaranteed value, or an address within one,
//!    within the lifetimes of its introducers.
//! 3. A borrow scope, also after a reborrow, ends within the lifetimes that enclose it.
//!
//! Each lifetime is the bit with its value's number. In a dead end, as in Swift, a use is only
//! wrong if its own block has ended the lifetime.

use std::cell::OnceCell;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::checker::Checker;
use super::control::is_exit;
use super::flow::{Action, Fault, Script, Step};
use super::kinds::{Kinds, is_local_scope};
use crate::Diagnostic;
use crate::analysis::{
    BorrowScopes, Borrows, MemoryEffect, OperandOwnership, Use, borrow_scopes, dominators, uses,
};
use crate::ir::opcode::Role;
use crate::ir::{BlockId, InstId, Opcode, Ownership, ValueId, id, index};

pub(super) fn check(checker: &Checker<'_>, kinds: &Kinds<'_>) {
    let mut lifetimes = Lifetimes::new(checker, kinds);
    if lifetimes.followed.is_clear() {
        return;
    }
    checker.insts_in_order().for_each(|inst| lifetimes.find_holder(inst));
    checker.body.blocks().for_each(|block| lifetimes.visit_block(block));
    lifetimes.visit_long_borrows();
    lifetimes.script.run(checker, |fault, bit| lifetimes.judge(&fault, id(bit)));
}

/// Why a step is in the script.
#[derive(Clone, Copy)]
enum Reason {
    /// The lifetime begins or ends, or must have ended.
    Boundary,
    /// This value is used, and needs the lifetime.
    Use(ValueId),
    /// The scope of this value ends, and needed the lifetime.
    InnerEnd(ValueId),
}

struct Lifetimes<'a, 'db> {
    checker: &'a Checker<'db>,
    kinds: &'a Kinds<'db>,
    borrows: Borrows<'db>,
    scopes: OnceCell<&'db BorrowScopes>,
    /// The values that have a lifetime to check.
    followed: FixedBitSet,
    /// For an address within a guaranteed value, that value; for one in a `store_borrow`, its result.
    holders: FxHashMap<ValueId, ValueId>,
    /// Where lifetimes first end in each block that is not on a way out of the function.
    stranded_ends: FxHashMap<(BlockId, ValueId), InstId>,
    script: Script<Reason>,
}

impl<'a, 'db> Lifetimes<'a, 'db> {
    fn new(checker: &'a Checker<'db>, kinds: &'a Kinds<'db>) -> Self {
        let (body, borrows) = (checker.body, kinds.borrows);
        let mut followed = FixedBitSet::with_capacity(body.values().len());
        for value in body.values() {
            let has_lifetime = match kinds.of(value) {
                Some(Ownership::Owned) => true,
                Some(Ownership::Guaranteed) if is_local_scope(checker, &borrows, value) => true,
                _ => body
                    .defining_inst(value)
                    .is_some_and(|it| operation(checker, it) == Some(value)),
            };
            followed.set(index(value), has_lifetime);
        }
        // Swift asks nothing of the ends of a lifetime that has been extended.
        for extension in body.insts_with(Opcode::ExtendLifetime) {
            followed.remove(index(checker.without_renaming(body[extension].operand())));
        }
        let steps = if followed.is_clear() { 0 } else { body.insts().len() * 2 };
        Lifetimes {
            checker,
            kinds,
            borrows,
            scopes: OnceCell::new(),
            followed,
            holders: FxHashMap::default(),
            stranded_ends: FxHashMap::default(),
            script: Script::with_capacity(steps),
        }
    }

    fn scopes(&self) -> &'db BorrowScopes {
        self.scopes.get_or_init(|| borrow_scopes(self.checker.db, self.checker.function))
    }

    fn find_holder(&mut self, id: InstId) {
        let (body, inst) = (self.checker.body, &self.checker.body[id]);
        let Some(address) = body.result(id).filter(|&it| body.ty(it).is_address) else { return };
        let Some(&whole) = inst.operands().first() else { return };
        let is_projection =
            || self.checker.operands.effect(Use::new(id, 0)) == MemoryEffect::Project;
        let holder = match inst.opcode() {
            Opcode::StoreBorrow => Some(address),
            _ if body.ty(whole).is_address => {
                self.holders.get(&whole).copied().filter(|_| is_projection())
            }
            opcode => {
                let is_guaranteed = self.kinds.of(whole) == Some(Ownership::Guaranteed);
                (is_guaranteed && (opcode == Opcode::ProjectBox || is_projection()))
                    .then_some(whole)
            }
        };
        self.holders.extend(holder.map(|holder| (address, holder)));
    }

    fn push(&mut self, inst: InstId, action: Action, lifetime: ValueId, reason: Reason) {
        if self.followed.contains(index(lifetime)) {
            let bit = index(lifetime) as u32;
            self.script.push(inst, action, bit..bit + 1, reason);
        }
    }

    fn visit_block(&mut self, block: BlockId) {
        let (checker, body) = (self.checker, self.checker.body);
        let (first, last) = (checker.first(block), checker.last(block));
        body.params(block)
            .iter()
            .for_each(|&it| self.push(first, Action::Set, it, Reason::Boundary));
        for inst in body.insts_of(block) {
            self.visit_operands(inst);
            body.results(inst).for_each(|it| self.push(inst, Action::Set, it, Reason::Boundary));
        }
        if is_exit(&body[last]) {
            self.script.push(
                last,
                Action::NeedClear,
                0..body.values().len() as u32,
                Reason::Boundary,
            );
        } else if !checker.order.is_reachable(block) && !checker.dead_ends.contains(block) {
            // No paths are followed through unreachable code, but a value that stays in its block
            // needs none.
            let uses = uses(checker.db, checker.function);
            for value in body.insts_of(block).flat_map(|inst| body.results(inst)) {
                if uses.of(value).iter().all(|it| body.block_of(it.inst) == block) {
                    self.push(last, Action::NeedClear, value, Reason::Boundary);
                }
            }
        }
    }

    /// The lifetime that a use ends.
    fn ended_by(&self, operand: Use) -> Option<ValueId> {
        use Opcode::{AbortApply, EndAccess, EndApply, EndBorrow};
        let checker = self.checker;
        let value = checker.without_renaming(operand.value(checker.body));
        let ends = self.followed.contains(index(value))
            && (matches!(
                checker.body[operand.inst].opcode(),
                EndAccess | EndApply | AbortApply | EndBorrow
            ) || checker.operands.ownership(operand).ends_lifetime());
        ends.then_some(value)
    }

    fn visit_operands(&mut self, inst: InstId) {
        let body = self.checker.body;
        let ended: SmallVec<[Option<ValueId>; 4]> =
            Use::all(body, inst).map(|it| self.ended_by(it)).collect();
        // What an instruction consumes is gone for its other operands. A branch, though, hands on a
        // value together with those that depend on it.
        let ends_first = body[inst].opcode() != Opcode::Branch;
        if ends_first {
            ended.iter().flatten().for_each(|&value| self.visit_end(inst, value));
        }
        for (operand, ended) in Use::all(body, inst).zip(&ended) {
            match *ended {
                Some(scope) => self.need_enclosing(inst, scope),
                None => self.visit_use(operand),
            }
        }
        if !ends_first {
            ended.iter().flatten().for_each(|&value| self.visit_end(inst, value));
        }
    }

    fn visit_end(&mut self, inst: InstId, value: ValueId) {
        let block = self.checker.body.block_of(inst);
        self.push(inst, Action::NeedSet, value, Reason::Boundary);
        self.push(inst, Action::Clear, value, Reason::Boundary);
        if !self.checker.is_on_a_way_out(block) {
            self.stranded_ends.entry((block, value)).or_insert(inst);
        }
    }

    fn visit_use(&mut self, operand: Use) {
        let body = self.checker.body;
        let value = operand.value(body);
        let is_watched = body.ty(value).is_address
            || self.kinds.of(value).is_some_and(|kind| kind != Ownership::None);
        if is_watched && body[operand.inst].opcode().role(operand.operand()) != Role::Ignore {
            self.need(operand.inst, value, Reason::Use(value));
        }
    }

    /// An instruction needs the lifetimes that a value is a part of.
    fn need(&mut self, inst: InstId, value: ValueId, reason: Reason) {
        let body = self.checker.body;
        let value = match body.ty(value).is_address {
            true => self.holders.get(&value).copied(),
            false => Some(value),
        };
        let Some(value) = value else { return };
        let is_derived = self.kinds.of(value) == Some(Ownership::Guaranteed)
            && !self.borrows.is_introducer(value);
        let own = [value];
        let lifetimes = if is_derived { self.scopes().introducers(value) } else { &own };
        lifetimes.iter().for_each(|&lifetime| self.need_lifetime(inst, lifetime, reason));
    }

    /// A guaranteed value that a coroutine yields lives as long as the coroutine runs.
    fn need_lifetime(&mut self, inst: InstId, lifetime: ValueId, reason: Reason) {
        let (checker, body) = (self.checker, self.checker.body);
        let is_lent = self.kinds.of(lifetime) == Some(Ownership::Guaranteed);
        let run =
            body.defining_inst(lifetime).filter(|_| is_lent).and_then(|it| operation(checker, it));
        self.push(inst, Action::NeedSet, run.unwrap_or(lifetime), reason);
    }

    /// The end of a scope needs what the scope borrows from.
    fn need_enclosing(&mut self, end: InstId, scope: ValueId) {
        let (body, reason) = (self.checker.body, Reason::InnerEnd(scope));
        match body.defining_inst(scope).map(|inst| &body[inst]) {
            Some(inst) => match inst.opcode() {
                Opcode::BeginBorrow | Opcode::LoadBorrow | Opcode::StoreBorrow => {
                    self.need(end, inst.operand(), reason)
                }
                Opcode::BeginAccess => self.need(end, scope, Reason::Use(scope)),
                _ => {}
            },
            None if self.kinds.of(scope) == Some(Ownership::Guaranteed) => {
                let enclosing = self.scopes().enclosing(scope);
                enclosing.iter().for_each(|&outer| self.need_lifetime(end, outer, reason));
            }
            None => {}
        }
    }

    /// Coroutines, closures on the stack and dependent values borrow their operands until they end.
    fn visit_long_borrows(&mut self) {
        let (checker, body, borrows) = (self.checker, self.checker.body, self.borrows);
        let is_long = |&inst: &InstId| {
            borrows.is_borrowing(inst)
                && !matches!(body[inst].opcode(), Opcode::BeginBorrow | Opcode::StoreBorrow)
        };
        for inst in body.insts().filter(is_long) {
            let Some(scope) = body.results(inst).next_back() else { continue };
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
                    self.need(end.inst, lent.value(body), Reason::InnerEnd(scope));
                }
            }
        }
        self.script.sort();
    }

    /// Reports a fault, unless it is in code that Swift lets be.
    fn judge(&self, fault: &Fault<'_, Reason>, lifetime: ValueId) {
        let checker = self.checker;
        if let Fault::Unmet(&Step { inst, action: Action::NeedSet, note, .. }) = *fault {
            let block = checker.body.block_of(inst);
            let is_end = matches!(note, Reason::Boundary);
            let ends_first = !is_end && checker.body[inst].opcode() != Opcode::Branch;
            let is_earlier = |&end: &InstId| end < inst || (end == inst && ends_first);
            let counts = checker.is_on_a_way_out(block)
                || (is_end && checker.order.is_reachable(block))
                || self.stranded_ends.get(&(block, lifetime)).is_some_and(is_earlier);
            if !counts {
                return;
            }
        }
        checker.report_once(lifetime, || self.explain(fault, lifetime).with_value(lifetime));
    }

    fn explain(&self, fault: &Fault<'_, Reason>, lifetime: ValueId) -> Diagnostic {
        let (checker, body) = (self.checker, self.checker.body);
        let (subject, ended) = self.words_for(lifetime);
        let (at, reason) = match *fault {
            Fault::Unbalanced { from, .. } => (checker.last(from), None),
            Fault::Unmet(&Step { inst, action: Action::NeedClear, .. }) => {
                let message = format!("{subject} is not {ended} before `{}`", checker.name(inst));
                return checker.value_error(inst, lifetime, message);
            }
            Fault::Unmet(step) => (step.inst, Some(step.note)),
        };
        let (when, dependent) = match reason {
            None => ("on another path, but not on this one", None),
            Some(Reason::Boundary) => ("a second time", None),
            Some(Reason::Use(value)) if value == lifetime => ("before this use", None),
            Some(Reason::Use(value)) => (
                "before this use of a value that depends on it",
                Some((value, "that value is defined")),
            ),
            Some(Reason::InnerEnd(scope)) => {
                ("before a borrow of it ends", Some((scope, "the borrow begins")))
            }
        };
        let error = checker.error(at, format!("{subject} is {ended} {when}"));
        let error = match self.script.cause(checker, fault, index(lifetime) as u32) {
            Some(end) => error.with_label(body.origin(end.inst), format!("it is {ended} here")),
            None => checker.with_definition(error, lifetime),
        };
        let Some((value, label)) = dependent else { return error };
        let place = if body.defining_inst(value).is_some() { "here" } else { "with this block" };
        error.with_label(body.origin_of_value(value), format!("{label} {place}"))
    }

    /// What to call a lifetime, and its end.
    fn words_for(&self, lifetime: ValueId) -> (&'static str, &'static str) {
        let body = self.checker.body;
        match body.defining_inst(lifetime).map(|inst| body[inst].opcode()) {
            _ if self.kinds.of(lifetime) == Some(Ownership::Owned) => {
                ("the owned value `{value}`", "consumed")
            }
            Some(Opcode::BeginAccess) => ("the access `{value}`", "ended"),
            Some(Opcode::BeginApply) => ("the coroutine of `{value}`", "ended"),
            _ => ("the borrow scope of `{value}`", "ended"),
        }
    }
}

/// The result that stands for the access, `store_borrow` or run of a coroutine that an instruction
/// begins.
fn operation(checker: &Checker<'_>, inst: InstId) -> Option<ValueId> {
    let body = checker.body;
    match body[inst].opcode() {
        Opcode::BeginAccess | Opcode::StoreBorrow => body.result(inst),
        Opcode::BeginApply => {
            let callee = body.ty(body[inst].operand()).ty.as_function(checker.db)?;
            body.results(inst).nth(callee.yields.len())
        }
        _ => None,
    }
}
