//! Checks that each lifetime is linear: that it ends once on each path out of the function.
//!
//! A lifetime is the [`LiveRange`] from its definition to its ends. It is linear if it is dead after
//! each end, and its boundary has no edge but into a dead end. In a dead end, as in Swift, a use is
//! only wrong if its own block has ended the lifetime.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::messages::Fault;
use crate::analysis::{Definition, LiveRange, Use};
use crate::ir::{BlockId, InstId, Opcode, Ownership, Trait, ValueId, index};
use crate::verify::checker::Checker;
use crate::verify::kinds::{Kinds, is_local_scope};

/// Why an instruction needs a lifetime.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// It uses this value.
    Use(ValueId),
    /// It ends the scope of this value.
    InnerEnd(ValueId),
}

/// The lifetimes of a function.
pub(super) struct Lifetimes<'a, 'db> {
    pub checker: &'a Checker<'db>,
    pub kinds: &'a Kinds<'db>,
    /// The ends of all lifetimes. Those of one are together, and in layout order.
    ends: Vec<Use>,
    /// For each value that has a lifetime to check, where its ends are in `ends`.
    spans: Vec<Option<Range<u32>>>,
    /// The number of reachable blocks that leave the function.
    exits: usize,
    /// The range of each reachable lifetime, unless it lies within one block or spans the function.
    /// Most do one or the other, and a range would be most of what it costs to check them.
    ranges: FxHashMap<ValueId, LiveRange>,
}

impl<'a, 'db> Lifetimes<'a, 'db> {
    /// Checks each lifetime by itself. Returns `None` if the function has none.
    pub fn check(checker: &'a Checker<'db>, kinds: &'a Kinds<'db>) -> Option<Self> {
        let (ends, spans, ranges) = Default::default();
        let exits = checker.order.blocks().iter().filter(|&&block| is_exit(checker, block)).count();
        let mut lifetimes = Lifetimes { checker, kinds, ends, spans, exits, ranges };
        for value in checker.body.values().take_while(|_| !checker.is_full()) {
            if lifetimes.has_lifetime(value) && lifetimes.find_ends(value) {
                lifetimes.check_ends(value);
            }
        }
        (!lifetimes.spans.is_empty()).then_some(lifetimes)
    }

    /// The uses that end a value's lifetime, if it has one to check.
    pub fn ends(&self, value: ValueId) -> Option<&[Use]> {
        let span = self.spans.get(index(value))?.as_ref()?;
        Some(&self.ends[span.start as usize..span.end as usize])
    }

    /// The lifetime that a use ends.
    pub fn ended_by(&self, operand: Use) -> Option<ValueId> {
        let value = self.checker.without_renaming(operand.value(self.checker.body));
        self.ends(value)?.binary_search(&operand).is_ok().then_some(value)
    }

    /// Reports an instruction that needs a lifetime and is outside it.
    pub fn require(&self, lifetime: ValueId, inst: InstId, need: Need) {
        let (checker, body) = (self.checker, self.checker.body);
        let Some(ends) = self.ends(lifetime) else { return };
        let block = body.block_of(inst);
        // What an instruction consumes is gone for its other operands. A branch, though, hands on a
        // value together with those that depend on it, and `return_borrow` hands them to the caller.
        let hands_on = matches!(body[inst].opcode(), Opcode::Branch | Opcode::ReturnBorrow);
        let earlier =
            &ends[..ends.partition_point(|end| end.inst < inst || (end.inst == inst && !hands_on))];
        let has_ended = earlier.last().is_some_and(|end| body.block_of(end.inst) == block);
        let is_within = || match self.ranges.get(&lifetime) {
            Some(range) => range.is_live_before(body, inst),
            None if body.defining_block(lifetime) == Some(block) => {
                body.defining_inst(lifetime).is_none_or(|start| start < inst)
            }
            None => self.spans_the_function(lifetime, ends),
        };
        if has_ended || (checker.is_on_a_path_to_an_exit(block) && !is_within()) {
            self.report(lifetime, Fault::Late { at: inst, need });
        }
    }

    /// Whether a lifetime begins in the entry block, and has one end in each exit block and no other.
    /// No two of the ends may be in one block.
    fn spans_the_function(&self, value: ValueId, ends: &[Use]) -> bool {
        let (checker, body) = (self.checker, self.checker.body);
        let mut blocks = ends.iter().map(|end| body.block_of(end.inst));
        body.defining_block(value) == body.entry()
            && ends.len() == self.exits
            && blocks.all(|block| is_exit(checker, block) && checker.order.is_reachable(block))
    }

    fn has_lifetime(&self, value: ValueId) -> bool {
        let checker = self.checker;
        match self.kinds.of(value) {
            Some(Ownership::Owned) => true,
            Some(Ownership::Guaranteed) if is_local_scope(checker, &self.kinds.borrows, value) => {
                true
            }
            _ => {
                checker.body.defining_inst(value).and_then(|it| operation(checker, it))
                    == Some(value)
            }
        }
    }

    /// Lists the ends of a lifetime, and says whether it is one to check.
    fn find_ends(&mut self, value: ValueId) -> bool {
        let (checker, start) = (self.checker, self.ends.len());
        for operand in self.kinds.borrows.uses_through_renaming(value) {
            let opcode = checker.body[operand.inst].opcode();
            // Swift asks nothing of the ends of a lifetime that has been extended.
            if opcode == Opcode::ExtendLifetime {
                self.ends.truncate(start);
                return false;
            }
            if opcode.has(Trait::ClosesScope) || checker.operands.ownership(operand).ends_lifetime()
            {
                self.ends.push(operand);
            }
        }
        self.ends[start..].sort_unstable();
        self.spans.resize(checker.body.values().len(), None);
        self.spans[index(value)] = Some(start as u32..self.ends.len() as u32);
        true
    }

    fn check_ends(&mut self, value: ValueId) -> Option<()> {
        let (checker, body) = (self.checker, self.checker.body);
        let (ends, home) = (self.ends(value)?, body.defining_block(value)?);
        let block_of = |end: &Use| body.block_of(end.inst);
        if let Some(pair) = ends.windows(2).find(|pair| block_of(&pair[0]) == block_of(&pair[1])) {
            self.report(value, Fault::EndedTwice { first: pair[0].inst, second: pair[1].inst });
        } else if !checker.order.is_reachable(home) {
            self.check_unreachable(value, home, ends);
        } else if !matches!(ends, [only] if block_of(only) == home)
            && !self.spans_the_function(value, ends)
        {
            let reachable = ends.iter().filter(|end| checker.order.is_reachable(block_of(end)));
            let (start, users) = (Definition::of(body, value), reachable.map(|end| end.inst));
            let range = LiveRange::new(checker.db, checker.function, start, users);
            if let Some(fault) = self.fault_in(&range, home) {
                self.report(value, fault);
            }
            self.ranges.insert(value, range);
        }
        Some(())
    }

    /// No paths are followed through unreachable code, but a result that stays in its block needs none.
    fn check_unreachable(&self, value: ValueId, home: BlockId, ends: &[Use]) {
        let (checker, body) = (self.checker, self.checker.body);
        let leaves = is_exit(checker, home);
        let mut users = checker.uses.of(value).iter().map(|it| body.block_of(it.inst));
        let stays = body.defining_inst(value).is_some() && users.all(|block| block == home);
        if ends.is_empty() && (leaves || stays) && !checker.dead_ends.contains(home) {
            self.report(value, Fault::NeverEnded { at: checker.last(home) });
        }
    }

    fn fault_in(&self, range: &LiveRange, home: BlockId) -> Option<Fault> {
        let (checker, body) = (self.checker, self.checker.body);
        if let Some(first) = range.users().find(|&end| range.is_live_after(body, end)) {
            return Some(Fault::EndedTwice { first, second: range.next_user(body, first)? });
        }
        let boundary = range.boundary_before_dead_ends(body);
        if !boundary.dead_defs.is_empty() && !checker.dead_ends.contains(home) {
            return Some(Fault::NeverEnded { at: checker.exit_after(home)? });
        }
        boundary.edges.into_iter().find_map(|to| {
            let is_alive =
                |&&from: &&_| checker.order.is_reachable(from) && range.is_live_out(from);
            let &from = checker.predecessors.of(to).iter().find(is_alive)?;
            Some(Fault::Leaked { to, end: range.next_user(body, checker.last(from)) })
        })
    }
}

fn is_exit(checker: &Checker<'_>, block: BlockId) -> bool {
    checker.body[checker.last(block)].opcode().has(Trait::Exits)
}

/// The result that stands for the access, `store_borrow` or run of a coroutine that an instruction
/// begins.
pub(super) fn operation(checker: &Checker<'_>, inst: InstId) -> Option<ValueId> {
    let body = checker.body;
    match body[inst].opcode() {
        Opcode::BeginAccess | Opcode::StoreBorrow => body.result(inst),
        Opcode::BeginApply => {
            let callee = body.ty(body[inst].as_call()?.callee()).ty.as_function(checker.db)?;
            body.results(inst).nth(callee.yields.len())
        }
        _ => None,
    }
}
