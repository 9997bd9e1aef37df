//! The terminators that a run can reach, given the conditions that are constant and the calls that
//! never return. It is conditional constant propagation in one pass: no constant goes round a loop.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::constants::{Constant, Constants};
use super::excuses::{EmptyTypes, ends_the_run};
use crate::analysis::{predecessors, rpo};
use crate::check::closures::callee_symbol;
use crate::ir::{
    BlockId, BlockMap, Function, InstId, Name, NameId, Opcode, Target, TypeEnv, ValueId,
};
use crate::{Db, lookup};

/// What comes of a call that Swift inlines before it looks for missing returns.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Inlined {
    NeverReturns,
    Returns(Constant),
}

/// What a transparent function is known to do, without a look at those that it calls in turn.
#[salsa::tracked(returns(copy))]
pub(super) fn inlined(db: &dyn Db, name: NameId) -> Option<Inlined> {
    lookup::header(db, Name(name)).filter(|it| it.has_attribute(db, "transparent"))?;
    let function = lookup::function(db, Name(name))?;
    let body = function.body(db);
    // It may not have been verified yet.
    if body.is_empty() || !crate::verify::verify_structure(db, function).is_empty() {
        return None;
    }
    let paths = Paths::walk(db, function, false);
    let mut returns = body.insts_with(Opcode::Return).filter(|&it| paths.reach(it));
    match (returns.next(), returns.next()) {
        (None, _) => Some(Inlined::NeverReturns),
        (Some(only), None) => paths.constants.get(body[only].operand()).map(Inlined::Returns),
        _ => None,
    }
}

pub(super) struct Paths<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    constants: Constants<'db>,
    empty_types: EmptyTypes,
    /// For each block that is reached, the last branch on one path to it that could go two ways.
    choices: BlockMap<Option<InstId>>,
    /// The terminators that are reached.
    reached: FxHashSet<InstId>,
    pending: BinaryHeap<Reverse<(usize, BlockId)>>,
    /// Whether a phi may be constant. Without that, the order of the blocks does not matter.
    merges_constants: bool,
}

impl<'db> Paths<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        Paths::walk(db, function, true)
    }

    pub fn reach(&self, terminator: InstId) -> bool {
        self.reached.contains(&terminator)
    }

    pub fn last_choice(&self, block: BlockId) -> Option<InstId> {
        *self.choices.get(block)?
    }

    fn walk(db: &'db dyn Db, function: Function<'db>, reads_callees: bool) -> Self {
        let start = |merges_constants| Paths {
            db,
            function,
            constants: Constants::new(db, function, reads_callees),
            empty_types: EmptyTypes::default(),
            choices: BlockMap::default(),
            reached: FxHashSet::default(),
            pending: BinaryHeap::new(),
            merges_constants,
        };
        let mut paths = start(true);
        if !paths.visit_in_order() {
            paths = start(false);
            paths.visit_in_order();
        }
        paths
    }

    /// Visits each block that is reached, and says whether that was in reverse post-order, as it
    /// is unless a loop has two entries.
    fn visit_in_order(&mut self) -> bool {
        let types = TypeEnv::of(self.db, self.function);
        if let Some(entry) = self.function.body(self.db).entry() {
            self.enter(entry, None);
        }
        let (mut previous, mut is_ordered) = (0, true);
        while let Some(Reverse((number, block))) = self.pending.pop() {
            is_ordered &= std::mem::replace(&mut previous, number) <= number;
            self.visit(&types, block);
        }
        is_ordered
    }

    fn enter(&mut self, block: BlockId, choice: Option<InstId>) {
        self.choices.insert(block, choice);
        let number = rpo(self.db, self.function).number(block).unwrap_or(0);
        self.pending.push(Reverse((number, block)));
    }

    fn visit(&mut self, types: &TypeEnv<'_>, block: BlockId) {
        let (db, function) = (self.db, self.function);
        let (body, order) = (function.body(db), rpo(db, function));
        let mut sources = predecessors(db, function).of(block).iter();
        if !self.merges_constants || sources.any(|&it| order.number(it) >= order.number(block)) {
            body.params(block).iter().for_each(|&param| self.constants.set(param, None));
        }
        let Some(last) = body.terminator(block) else { return };
        if self.is_any_impossible(types, body.params(block).iter().copied()) {
            return;
        }
        for inst in body.insts_before(last) {
            if self.stops(types, inst) || self.is_any_impossible(types, body.results(inst)) {
                return;
            }
            if let Some(result) = body.result(inst) {
                let constant = self.constants.evaluate(inst);
                self.constants.set(result, constant);
            }
        }
        self.reached.insert(last);
        let mut targets = Vec::from_iter(body[last].targets());
        if let Some(taken) = self.constants.taken_edge(last) {
            targets = vec![targets[taken]];
        } else if self.stops(types, last) {
            targets.retain(|it| Some(it.block) == body[last].failure_block());
        }
        let choice = if targets.len() > 1 { Some(last) } else { self.last_choice(block) };
        targets.into_iter().for_each(|target| self.follow(last, target, choice));
    }

    fn follow(&mut self, branch: InstId, target: Target<'_>, choice: Option<InstId>) {
        let body = self.function.body(self.db);
        let is_first = !self.choices.contains_idx(target.block);
        for (position, &param) in body.params(target.block).iter().enumerate() {
            let passed = match target.args.get(position) {
                Some(&argument) => self.constants.get(argument),
                None if body[branch].success_block() == Some(target.block) => {
                    self.constants.evaluate(branch)
                }
                None => None,
            };
            let agrees = is_first || self.constants.get(param) == passed;
            self.constants.set(param, passed.filter(|_| agrees));
        }
        if is_first {
            self.enter(target.block, choice);
        }
    }

    /// Whether one of some values is an object of a type that has none. No run gets to have it.
    fn is_any_impossible(
        &mut self,
        types: &TypeEnv<'_>,
        values: impl Iterator<Item = ValueId>,
    ) -> bool {
        let body = self.function.body(self.db);
        values
            .map(|it| body.ty(it))
            .any(|it| !it.is_address && self.empty_types.contains(types, it.ty))
    }

    fn stops(&self, types: &TypeEnv<'_>, inst: InstId) -> bool {
        let body = self.function.body(self.db);
        let is_call = matches!(body[inst].opcode(), Opcode::Apply | Opcode::TryApply);
        let callee = callee_symbol(body, inst).filter(|_| is_call);
        ends_the_run(types, self.function, inst)
            || self.constants.fails(inst)
            || callee.and_then(|it| self.constants.inlined(it)) == Some(Inlined::NeverReturns)
    }
}
