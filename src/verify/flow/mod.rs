//! One forward dataflow for all rules of the form "this holds on every path to here".
//!
//! A group of rules gives each fact a bit, such as "this value is alive" or "this field is
//! initialized", and writes a [`Script`] of what each instruction does to the bits and needs of them.
//!
//! Invariant: the cost follows the script and the edges, and not their product, because the sets of
//! neighbouring blocks share what they have in common.

mod bits;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::ops::Range;

use bits::Bits;
use rustc_hash::FxHashSet;

use super::checker::Checker;
use crate::ir::{BlockId, InstId, index};

/// What a step does with its bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Action {
    Set,
    Clear,
    /// They must be set on every path.
    NeedSet,
    /// None may be set on every path. One that is set on some makes a [`Fault::Unbalanced`].
    NeedClear,
    /// Nothing happens to them. The step is there for its note.
    Mark,
}

/// One action of one instruction.
pub(super) struct Step<Note> {
    pub inst: InstId,
    pub action: Action,
    pub bits: Range<u32>,
    /// What the script's author needs to explain a fault.
    pub note: Note,
}

/// Something wrong with one bit.
pub(super) enum Fault<'a, Note> {
    /// A step's need is not met.
    Unmet(&'a Step<Note>),
    /// The bit is set on this edge and not on another into the same block, which is no dead end.
    Unbalanced { from: BlockId, to: BlockId },
}

/// The steps of a function, in the layout order of their instructions.
pub(super) struct Script<Note> {
    steps: Vec<Step<Note>>,
}

impl<Note> Script<Note> {
    pub fn with_capacity(steps: usize) -> Self {
        Script { steps: Vec::with_capacity(steps) }
    }

    /// Adds a step after the others.
    pub fn push(&mut self, inst: InstId, action: Action, bits: Range<u32>, note: Note) {
        self.steps.push(Step { inst, action, bits, note });
    }

    /// Puts steps in order that were not added so. Those of one instruction stay as they are.
    pub fn sort(&mut self) {
        if !self.steps.is_sorted_by_key(|step| step.inst) {
            self.steps.sort_by_key(|step| step.inst);
        }
    }

    /// The steps of a block.
    pub fn steps_of(&self, checker: &Checker<'_>, block: BlockId) -> &[Step<Note>] {
        let (first, last) = (checker.first(block), checker.last(block));
        let rest = &self.steps[self.steps.partition_point(|step| step.inst < first)..];
        &rest[..rest.partition_point(|step| step.inst <= last)]
    }

    /// Visits each fault with its bit. The entry, and each unreachable block, starts with no bit set.
    pub fn run(&self, checker: &Checker<'_>, mut visit: impl FnMut(Fault<'_, Note>, u32)) {
        if self.steps.is_empty() {
            return;
        }
        let mut entries = self.solve(checker);
        for &from in checker.order.blocks() {
            let entry = enter(checker, &mut entries, from).unwrap_or_default();
            let exit = self.check(checker, from, entry, &mut visit);
            for to in checker.body.successors(from).filter(|_| !checker.is_full()) {
                match &mut entries[index(to)] {
                    entry if !is_join(checker, to) => *entry = Some(exit.clone()),
                    Some(entry) if !checker.dead_ends.contains(to) => exit
                        .for_each_beyond(entry, &mut |bit| {
                            visit(Fault::Unbalanced { from, to }, bit)
                        }),
                    _ => {}
                }
            }
        }
        for block in checker.body.blocks().filter(|&block| !checker.order.is_reachable(block)) {
            self.check(checker, block, Bits::Empty, &mut visit);
        }
    }

    /// For each block where paths meet, the bits that all of them set.
    fn solve(&self, checker: &Checker<'_>) -> Vec<Option<Bits>> {
        let blocks = checker.order.blocks();
        let mut entries = vec![None; checker.body.blocks().len()];
        if !blocks.iter().any(|&block| is_join(checker, block)) {
            return entries;
        }
        entries[index(blocks[0])] = Some(Bits::Empty);
        let mut pending = BinaryHeap::from([Reverse(0)]);
        while let Some(next @ Reverse(number)) = pending.pop() {
            if pending.peek() == Some(&next) {
                continue;
            }
            let Some(mut bits) = enter(checker, &mut entries, blocks[number]) else { continue };
            self.steps_of(checker, blocks[number]).iter().for_each(|step| step.apply(&mut bits));
            for to in checker.body.successors(blocks[number]) {
                let has_changed = match &mut entries[index(to)] {
                    Some(entry) => entry.intersect(&bits),
                    entry => entry.replace(bits.clone()).is_none(),
                };
                pending.extend(checker.order.number(to).filter(|_| has_changed).map(Reverse));
            }
        }
        entries
    }

    fn check(
        &self,
        checker: &Checker<'_>,
        block: BlockId,
        mut bits: Bits,
        visit: &mut impl FnMut(Fault<'_, Note>, u32),
    ) -> Bits {
        for step in self.steps_of(checker, block).iter().take_while(|_| !checker.is_full()) {
            let unmet = &mut |bit| visit(Fault::Unmet(step), bit);
            match step.action {
                Action::NeedSet => bits.for_each_missing(step.bits.clone(), unmet),
                Action::NeedClear => bits.for_each_present(&step.bits, unmet),
                Action::Set | Action::Clear | Action::Mark => step.apply(&mut bits),
            }
        }
        bits
    }

    /// The nearest step before a fault that made its bit so: where it was cleared if it should be
    /// set or is unbalanced, and where it was set if it should be clear. This may walk the function.
    pub fn cause(
        &self,
        checker: &Checker<'_>,
        fault: &Fault<'_, Note>,
        bit: u32,
    ) -> Option<&Step<Note>> {
        let (start, before, wanted) = match *fault {
            Fault::Unmet(step) => {
                let block = checker.body.block_of(step.inst);
                let steps = self.steps_of(checker, block);
                let before = steps.iter().take_while(|it| !std::ptr::eq(*it, step)).count();
                let is_set = step.action == Action::NeedClear;
                (block, &steps[..before], if is_set { Action::Set } else { Action::Clear })
            }
            Fault::Unbalanced { to, .. } => (to, &[][..], Action::Clear),
        };
        let mut seen = FxHashSet::default();
        let mut pending = VecDeque::from([(start, before)]);
        while let Some((block, steps)) = pending.pop_front() {
            let mut changes =
                steps.iter().filter(|it| matches!(it.action, Action::Set | Action::Clear));
            match changes.rfind(|step| step.bits.contains(&bit)) {
                Some(step) if step.action == wanted => return Some(step),
                Some(_) => {}
                None => {
                    let earlier =
                        checker.predecessors.of(block).iter().filter(|&&it| seen.insert(it));
                    pending.extend(earlier.map(|&block| (block, self.steps_of(checker, block))));
                }
            }
        }
        None
    }
}

impl<Note> Step<Note> {
    fn apply(&self, bits: &mut Bits) {
        match self.action {
            Action::Set => bits.insert(self.bits.clone()),
            Action::Clear => bits.remove(self.bits.clone()),
            Action::NeedSet | Action::NeedClear | Action::Mark => {}
        }
    }
}

fn is_join(checker: &Checker<'_>, block: BlockId) -> bool {
    checker.predecessors.of(block).len() > 1
}

/// The bits at a block's entry. Only a join keeps them, so that a row of blocks changes one set in
/// place.
fn enter(checker: &Checker<'_>, entries: &mut [Option<Bits>], block: BlockId) -> Option<Bits> {
    let entry = &mut entries[index(block)];
    if is_join(checker, block) { entry.clone() } else { entry.take() }
}
