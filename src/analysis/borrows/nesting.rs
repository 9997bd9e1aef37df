//! Which lifetimes enclose each guaranteed value.
//!
//! The answer is the least set of pairs "`outer` encloses `inner`" that is closed under the uses of
//! `inner`. A worklist finds each pair once, so neither cycles of phis nor the order of questions
//! can change it.
//!
//! A chain of phis that each merge one more borrow has quadratically many pairs. So the worklist
//! stops at [`LISTED`] pairs for a value, and the rest of that value's answer is found on request.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Borrows;
use crate::Db;
use crate::analysis::table::Lists;
use crate::analysis::value_ownership::without_renaming;
use crate::analysis::{OperandOwnership, Use};
use crate::ir::{Function, InstId, Opcode, Ownership, ValueDef, ValueId, index};

/// How many enclosing lifetimes of a value are listed ahead of time. No answer depends on it.
const LISTED: u32 = 8;

/// How the lifetimes of a function nest. Each list is in the order of the values' ids.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct BorrowScopes {
    /// The value itself, for each that has a lifetime of its own.
    own: Box<[Option<ValueId>]>,
    /// The enclosing lifetimes. For a value in `unlisted`, these are only some of them.
    listed: Lists<ValueId>,
    unlisted: FxHashMap<ValueId, Unlisted>,
    adjacent: Lists<ValueId>,
    /// The lifetimes that begin or end at a phi. A branch replaces one of these with another, so
    /// they cannot be found by a search against the flow of values, and are always listed.
    at_phis: FxHashSet<ValueId>,
}

/// Where a value gets enclosing lifetimes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Source {
    /// It is forwarded or borrowed from this value, whose introducers enclose it.
    Operand(ValueId),
    /// It continues the scope of this value, and is enclosed by what encloses that.
    Reborrowed(ValueId),
}

/// A value with too many enclosing lifetimes to list ahead of time.
#[derive(Clone, Debug, Default)]
struct Unlisted {
    sources: Vec<Source>,
    answer: OnceLock<Box<[ValueId]>>,
}

/// Whether an answer has been asked for is no part of the result.
impl PartialEq for Unlisted {
    fn eq(&self, other: &Self) -> bool {
        self.sources == other.sources
    }
}

impl Eq for Unlisted {}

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
        match self.unlisted.get(&value) {
            Some(unlisted) => unlisted.answer.get_or_init(|| self.search(value, unlisted)),
            None => self.listed.get(value),
        }
    }

    /// The phis in the same block that a phi encloses.
    pub fn inner_adjacent_phis(&self, phi: ValueId) -> &[ValueId] {
        self.adjacent.get(phi)
    }

    /// Finds all enclosing lifetimes of a value, back to the values whose answers are known.
    fn search(&self, value: ValueId, unlisted: &Unlisted) -> Box<[ValueId]> {
        let mut found = Vec::new();
        let mut seen = FxHashSet::default();
        let mut pending = unlisted.sources.clone();
        while let Some(source) = pending.pop() {
            let (Source::Operand(from) | Source::Reborrowed(from)) = source;
            if source == Source::Operand(from) && self.own[index(from)].is_some() {
                found.push(from);
            } else if seen.insert(from) {
                match self.unlisted.get(&from).map(|it| (it, it.answer.get())) {
                    Some((_, Some(answer))) => found.extend(answer),
                    Some((further, None)) => pending.extend(&further.sources),
                    None => found.extend(self.listed.get(from)),
                }
            }
        }
        found.retain(|outer| !self.at_phis.contains(outer));
        found.extend(self.listed.get(value));
        found.sort_unstable();
        found.dedup();
        found.into()
    }
}

/// Finds the borrow introducers, enclosing values and inner adjacent phis of all values.
#[salsa::tracked]
pub fn borrow_scopes<'db>(db: &'db dyn Db, function: Function<'db>) -> BorrowScopes {
    let _timer = crate::Timer::start(db, "borrow_scopes");
    let borrows = Borrows::of(db, function);
    let body = borrows.body;
    let own: Box<[_]> = body.values().map(|it| borrows.has_lifetime(it).then_some(it)).collect();
    let mut worklist = Worklist::new(borrows);
    for &value in own.iter().flatten() {
        worklist.spread(Source::Operand(value), value);
    }
    while let Some((inner, outer)) = worklist.pending.pop() {
        worklist.spread(Source::Reborrowed(inner), outer);
        if own[index(inner)].is_none() {
            worklist.spread(Source::Operand(inner), outer);
        }
    }

    let unlisted = worklist.unlisted();
    let mut pairs = Vec::from_iter(worklist.pairs);
    pairs.sort_unstable();
    let are_adjacent = |&&(inner, outer): &&(ValueId, ValueId)| {
        matches!((body[inner].def(), body[outer].def()),
            (ValueDef::Param(first, _), ValueDef::Param(second, _)) if first == second)
    };
    let adjacent = || pairs.iter().filter(are_adjacent).map(|&(inner, outer)| (outer, inner));
    BorrowScopes {
        listed: Lists::group(own.len(), || pairs.iter().copied()),
        adjacent: Lists::group(own.len(), adjacent),
        at_phis: worklist.at_phis,
        unlisted,
        own,
    }
}

struct Worklist<'db> {
    borrows: Borrows<'db>,
    /// The phi in which a lifetime goes on after a branch.
    successors: FxHashMap<(InstId, ValueId), ValueId>,
    at_phis: FxHashSet<ValueId>,
    /// Inner, then outer.
    pairs: FxHashSet<(ValueId, ValueId)>,
    /// How many pairs each inner value has, apart from those with a lifetime in `at_phis`.
    counts: Vec<u32>,
    pending: Vec<(ValueId, ValueId)>,
}

impl<'db> Worklist<'db> {
    fn new(borrows: Borrows<'db>) -> Self {
        let body = borrows.body;
        let mut successors = FxHashMap::default();
        let mut at_phis = FxHashSet::default();
        for operand in body.insts_with(Opcode::Branch).flat_map(|branch| Use::all(body, branch)) {
            if let Some(phi) = operand.phi(body).filter(|&phi| borrows.has_lifetime(phi)) {
                let passed = without_renaming(body, operand.value(body));
                successors.insert((operand.inst, passed), phi);
                at_phis.extend([passed, phi]);
            }
        }
        let (pairs, pending) = Default::default();
        let counts = vec![0; body.values().len()];
        Worklist { borrows, successors, at_phis, pairs, counts, pending }
    }

    /// Records that `outer` encloses each value that has this source.
    fn spread(&mut self, source: Source, outer: ValueId) {
        for_each_inner(self.borrows, source, |inner, user| {
            let outer = self.successors.get(&(user, outer)).copied().unwrap_or(outer);
            let is_counted = !self.at_phis.contains(&outer);
            let count = &mut self.counts[index(inner)];
            if (!is_counted || *count < LISTED) && self.pairs.insert((inner, outer)) {
                *count += u32::from(is_counted);
                self.pending.push((inner, outer));
            }
        });
    }

    /// The values whose lists are full, and so may lack something, with their sources.
    fn unlisted(&self) -> FxHashMap<ValueId, Unlisted> {
        let mut unlisted: FxHashMap<ValueId, Unlisted> = FxHashMap::default();
        if !self.counts.contains(&LISTED) {
            return unlisted;
        }
        let values = self.borrows.body.values();
        for source in values.flat_map(|it| [Source::Operand(it), Source::Reborrowed(it)]) {
            for_each_inner(self.borrows, source, |inner, _| {
                if self.counts[index(inner)] == LISTED {
                    unlisted.entry(inner).or_default().sources.push(source);
                }
            });
        }
        unlisted
    }
}

/// Visits each guaranteed value that has this source, with the instruction that leads to it.
fn for_each_inner(borrows: Borrows<'_>, source: Source, mut visit: impl FnMut(ValueId, InstId)) {
    let body = borrows.body;
    let mut visit = |inner: ValueId, operand: Use| {
        if borrows.values.of(inner) == Ownership::Guaranteed {
            visit(inner, operand.inst);
        }
    };
    match source {
        Source::Operand(value) => {
            for &operand in borrows.uses.of(value) {
                if borrows.operands.ownership(operand) == OperandOwnership::GuaranteedForwarding {
                    borrows.forwarded_to(operand).into_iter().for_each(|it| visit(it, operand));
                } else if borrows.opcode(operand) == Opcode::BeginBorrow {
                    body.results(operand.inst).for_each(|scope| visit(scope, operand));
                }
            }
        }
        // The phi that a `borrowed ... from` renames answers for the uses of both.
        Source::Reborrowed(value) if without_renaming(body, value) != value => {}
        Source::Reborrowed(value) => {
            for operand in borrows.uses_through_renaming(value) {
                if let Some(phi) = operand.phi(body).filter(|&it| borrows.values.is_reborrow(it)) {
                    visit(phi, operand);
                }
            }
        }
    }
}
