//! Which lifetimes enclose each guaranteed value.
//!
//! The answer is the least set of pairs "`outer` encloses `inner`" that is closed under the uses of
//! `inner`. A worklist finds each pair once, so the cost is the size of the answer, and neither
//! cycles of phis nor the order of questions can change it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Borrows;
use crate::Db;
use crate::analysis::table::Lists;
use crate::analysis::value_ownership::without_renaming;
use crate::analysis::{OperandOwnership, Use};
use crate::ir::{Function, InstId, Opcode, Ownership, ValueDef, ValueId, index};

/// How the lifetimes of a function nest. Each list is in the order of the values' ids.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct BorrowScopes {
    /// The value itself, for each that has a lifetime of its own.
    own: Box<[Option<ValueId>]>,
    enclosing: Lists<ValueId>,
    adjacent: Lists<ValueId>,
}

impl BorrowScopes {
    /// The values whose lifetimes a value is part of: itself if it is owned or introduces a
    /// scope, and otherwise the introducers that it is forwarded from.
    pub fn introducers(&self, value: ValueId) -> &[ValueId] {
        match &self.own[index(value)] {
            Some(own) => std::slice::from_ref(own),
            None => self.enclosing(value),
        }
    }

    /// The lifetimes that a guaranteed value keeps alive directly: the introducers of a forwarded
    /// value, and those of what a scope borrows. Where a branch passes such a lifetime on to a
    /// phi, that phi takes its place. An argument, a `load_borrow` and a yielded value have none.
    pub fn enclosing(&self, value: ValueId) -> &[ValueId] {
        self.enclosing.get(value)
    }

    /// The phis in the same block that a phi encloses.
    pub fn inner_adjacent_phis(&self, phi: ValueId) -> &[ValueId] {
        self.adjacent.get(phi)
    }
}

/// Finds the borrow introducers, enclosing values and inner adjacent phis of all values.
#[salsa::tracked]
pub fn borrow_scopes<'db>(db: &'db dyn Db, function: Function<'db>) -> BorrowScopes {
    let _timer = crate::Timer::start(db, "borrow_scopes");
    let borrows = Borrows::of(db, function);
    let body = borrows.body;
    let own: Box<[_]> = body.values().map(|it| borrows.has_lifetime(it).then_some(it)).collect();
    let mut closure = Closure::new(borrows);
    for &value in own.iter().flatten() {
        closure.spread_introducer(value, value);
    }
    while let Some((inner, outer)) = closure.pending.pop() {
        closure.spread_to_reborrows(inner, outer);
        if own[index(inner)].is_none() {
            closure.spread_introducer(inner, outer);
        }
    }

    let mut pairs = Vec::from_iter(closure.pairs);
    pairs.sort_unstable();
    let are_adjacent = |&&(inner, outer): &&(ValueId, ValueId)| {
        matches!((body[inner].def(), body[outer].def()),
            (ValueDef::Param(first, _), ValueDef::Param(second, _)) if first == second)
    };
    let adjacent = || pairs.iter().filter(are_adjacent).map(|&(inner, outer)| (outer, inner));
    BorrowScopes {
        enclosing: Lists::group(own.len(), || pairs.iter().copied()),
        adjacent: Lists::group(own.len(), adjacent),
        own,
    }
}

struct Closure<'db> {
    borrows: Borrows<'db>,
    /// The phi in which a lifetime goes on after a branch.
    successors: FxHashMap<(InstId, ValueId), ValueId>,
    /// Inner, then outer.
    pairs: FxHashSet<(ValueId, ValueId)>,
    pending: Vec<(ValueId, ValueId)>,
}

impl<'db> Closure<'db> {
    fn new(borrows: Borrows<'db>) -> Self {
        let body = borrows.body;
        let passed = body.insts_with(Opcode::Branch).flat_map(|branch| Use::all(body, branch));
        let successors = passed
            .filter_map(|it| {
                Some(((it.inst, without_renaming(body, it.value(body))), it.phi(body)?))
            })
            .filter(|&(_, phi)| borrows.has_lifetime(phi))
            .collect();
        Closure { borrows, successors, pairs: FxHashSet::default(), pending: Vec::new() }
    }

    /// Records that `outer` encloses a value that `user` defines or passes.
    fn add(&mut self, inner: ValueId, outer: ValueId, user: InstId) {
        let outer = self.successors.get(&(user, outer)).copied().unwrap_or(outer);
        if self.borrows.values.of(inner) == Ownership::Guaranteed
            && self.pairs.insert((inner, outer))
        {
            self.pending.push((inner, outer));
        }
    }

    /// What is forwarded or borrowed from a value is enclosed by that value's introducer.
    fn spread_introducer(&mut self, value: ValueId, introducer: ValueId) {
        let borrows = self.borrows;
        for &operand in borrows.uses.of(value) {
            let inner = match borrows.operands.ownership(operand) {
                OperandOwnership::GuaranteedForwarding => borrows.forwarded_to(operand),
                _ if borrows.opcode(operand) == Opcode::BeginBorrow => {
                    borrows.body.results(operand.inst).collect()
                }
                _ => continue,
            };
            inner.into_iter().for_each(|inner| self.add(inner, introducer, operand.inst));
        }
    }

    /// A reborrow is enclosed by what enclosed the scope that it continues.
    fn spread_to_reborrows(&mut self, value: ValueId, outer: ValueId) {
        let borrows = self.borrows;
        if without_renaming(borrows.body, value) != value {
            return;
        }
        for operand in borrows.uses_through_renaming(value) {
            if let Some(phi) = operand.phi(borrows.body)
                && borrows.values.is_reborrow(phi)
            {
                self.add(phi, outer, operand.inst);
            }
        }
    }
}
