//! Lifetimes as a few intervals, however many blocks they cross.
//!
//! An owned value is consumed once on every path, so any one path from the entry tells whether it
//! is alive at an instruction. We take the paths of a spanning tree and number the instructions in
//! its preorder. A lifetime is then the subtree of its definition less the subtrees of its ends.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Definition, Rpo, predecessors, rpo};
use crate::Db;
use crate::ir::{BlockId, Body, Function, InstId, ValueId, index};

/// A time for the start of each reachable block and for each of its instructions.
pub(crate) struct Timeline<'db> {
    body: &'db Body,
    /// The times of each block and of all below it. Empty if it cannot be reached.
    subtrees: Box<[Range<u32>]>,
}

impl<'db> Timeline<'db> {
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (body, order) = (function.body(db), rpo(db, function));
        let predecessors = predecessors(db, function);
        let parent = |block| {
            let earliest = predecessors.of(block).iter().filter_map(|&it| order.number(it)).min();
            earliest.map(|number| order.blocks()[number])
        };
        let length = |block| body.insts_of(block).len() as u32 + 1;
        Timeline { body, subtrees: preorder_spans(body, order, parent, length) }
    }

    pub fn start(&self, block: BlockId) -> u32 {
        self.subtrees[index(block)].start
    }

    pub fn at(&self, inst: InstId) -> u32 {
        let block = self.body.block_of(inst);
        let first = self.body.insts_of(block).next().unwrap_or(inst);
        self.start(block) + 1 + (index(inst) - index(first)) as u32
    }

    /// The time of a value's definition, if it has one that can be reached.
    pub fn of_definition(&self, value: ValueId) -> Option<u32> {
        let definition = Definition::of(self.body, value)?;
        let start = self.subtrees[index(definition.block(self.body))].clone().next()?;
        Some(match definition {
            Definition::Entry(_) => start,
            Definition::After(inst) => self.at(inst),
        })
    }

    /// The times from a value's definition to its ends, both included: an instruction needs its
    /// operands and its results at once.
    pub fn lifetime(&self, value: ValueId, ends: impl IntoIterator<Item = InstId>) -> Times {
        let mut times = Times::default();
        let (Some(mut from), Some(block)) =
            (self.of_definition(value), self.body.defining_block(value))
        else {
            return times;
        };
        let after = |end| self.at(end) + 1..self.subtrees[index(self.body.block_of(end))].end;
        let mut gaps: SmallVec<[Range<u32>; 2]> = ends.into_iter().map(after).collect();
        gaps.retain(|gap| gap.start <= gap.end);
        gaps.sort_unstable_by_key(|gap| gap.start);
        for gap in gaps {
            times.insert(from..gap.start);
            from = from.max(gap.end);
        }
        times.insert(from..self.subtrees[index(block)].end);
        times
    }
}

/// Numbers a tree of the reachable blocks in preorder, with `length` numbers for each block, and
/// returns the numbers of each block's subtree. A parent comes before its children in `order`.
pub(super) fn preorder_spans(
    body: &Body,
    order: &Rpo,
    parent: impl Fn(BlockId) -> Option<BlockId>,
    length: impl Fn(BlockId) -> u32,
) -> Box<[Range<u32>]> {
    let mut sizes: Vec<u32> = body.blocks().map(&length).collect();
    for &block in order.blocks().iter().rev() {
        if let Some(parent) = parent(block) {
            sizes[index(parent)] += sizes[index(block)];
        }
    }
    let mut spans: Box<[Range<u32>]> = vec![0..0; sizes.len()].into();
    let mut next_child = vec![0; sizes.len()];
    for &block in order.blocks() {
        let size = sizes[index(block)];
        let start = parent(block).map_or(0, |parent| {
            next_child[index(parent)] += size;
            next_child[index(parent)] - size
        });
        next_child[index(block)] = start + length(block);
        spans[index(block)] = start..start + size;
    }
    spans
}

/// A set of times: the end of each interval by its start. No two intervals touch.
#[derive(Clone, Default)]
pub(crate) struct Times(BTreeMap<u32, u32>);

impl Times {
    fn intervals(&self) -> impl Iterator<Item = Range<u32>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    /// The set with its earliest intervals alone.
    pub fn first_intervals(&self, count: usize) -> Times {
        Times(self.intervals().take(count).map(|it| (it.start, it.end)).collect())
    }

    /// The last interval that starts before a time.
    fn before(&self, time: u32) -> Option<Range<u32>> {
        self.0.range(..time).next_back().map(|(&start, &end)| start..end)
    }

    pub fn insert(&mut self, mut new: Range<u32>) {
        if new.is_empty() {
            return;
        }
        while let Some(old) = self.before(new.end + 1).filter(|old| old.end >= new.start) {
            self.0.remove(&old.start);
            new = old.start.min(new.start)..old.end.max(new.end);
        }
        self.0.insert(new.start, new.end);
    }

    /// Adds another set, at the cost of the smaller of the two.
    pub fn absorb(&mut self, mut other: Times) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        other.intervals().for_each(|interval| self.insert(interval));
    }

    fn meets(&self, times: Range<u32>) -> bool {
        !times.is_empty() && self.before(times.end).is_some_and(|it| it.end > times.start)
    }

    pub fn contains(&self, time: u32) -> bool {
        self.meets(time..time + 1)
    }

    pub fn covers(&self, other: &Times) -> bool {
        other
            .intervals()
            .all(|inner| self.before(inner.start + 1).is_some_and(|it| it.end >= inner.end))
    }

    /// Whether the two have a time in common, apart from `except`.
    pub fn overlaps(&self, other: &Times, except: Option<u32>) -> bool {
        let (small, large) =
            if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.intervals().any(|times| match except.filter(|time| times.contains(time)) {
            Some(time) => large.meets(times.start..time) || large.meets(time + 1..times.end),
            None => large.meets(times),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn intervals_agree_with_plain_sets() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any = || {
            let (mut set, mut times) = (Times::default(), BTreeSet::new());
            for _ in 0..random.usize(..5) {
                let start = random.u32(..30);
                let interval = start..start + random.u32(..8);
                times.extend(interval.clone());
                set.insert(interval);
            }
            (set, times)
        };
        for except in (0..40).cycle().take(2000) {
            let ((mut a, in_a), (b, in_b)) = (any(), any());
            assert_eq!(a.covers(&b), in_a.is_superset(&in_b));
            assert_eq!(a.overlaps(&b, None), !in_a.is_disjoint(&in_b));
            assert_eq!(
                a.overlaps(&b, Some(except)),
                in_a.intersection(&in_b).any(|&it| it != except)
            );
            a.absorb(b);
            assert!((0..40).filter(|&time| a.contains(time)).eq(in_a.union(&in_b).copied()));
        }
    }
}
