//! The blocks into and out of which something is alive.
//!
//! This is the textbook walk from the uses back to the definitions, but over whole intervals of
//! [block numbers](super::numbers) at a time.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::PointSet;
use super::numbers::BlockNumbers;
use crate::ir::BlockId;

/// The part of a live range that crosses the edges between blocks.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct LiveBlocks {
    numbers: Arc<BlockNumbers>,
    live_in: PointSet,
    live_out: PointSet,
}

impl LiveBlocks {
    /// Takes the blocks that have a definition or a use, each with whether a use comes first.
    pub fn new(numbers: &Arc<BlockNumbers>, blocks: impl Iterator<Item = (BlockId, bool)>) -> Self {
        let blocks: Vec<(u32, bool)> =
            blocks.map(|(it, is_use)| (numbers.of(it), is_use)).collect();
        let (live_in, live_out) = Default::default();
        let mut walk = Walk {
            found: LiveBlocks { numbers: numbers.clone(), live_in, live_out },
            stops: blocks.iter().map(|it| it.0).collect(),
            pending: Vec::new(),
        };
        blocks.iter().filter(|it| it.1).for_each(|it| walk.enter(it.0));
        while let Some(targets) = walk.pending.pop() {
            walk.follow_edges_into(&targets);
        }
        walk.found
    }

    pub fn is_live_in(&self, block: BlockId) -> bool {
        self.live_in.contains(self.numbers.of(block))
    }

    pub fn is_live_out(&self, block: BlockId) -> bool {
        self.live_out.contains(self.numbers.of(block))
    }

    /// The blocks that are dead on entry though a predecessor is alive at its end, in layout order.
    pub fn dying_edges(&self, with_dead_ends: bool) -> Vec<BlockId> {
        let mut blocks = Vec::new();
        for sources in self.live_out.intervals() {
            let mut limit = if with_dead_ends { u32::MAX } else { self.numbers.first_dead_end };
            while let Some(target) = self.numbers.by_source.greatest_below(&sources, limit) {
                let alive = self.live_in.interval_at(target);
                if alive.is_none() {
                    blocks.push(self.numbers.block(target));
                }
                limit = alive.map_or(target, |alive| alive.start);
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }
}

struct Walk {
    found: LiveBlocks,
    /// The blocks whose subtrees the walk passes over. Such a block has events, which alone decide
    /// whether it is alive on entry, or has been entered already.
    stops: BTreeSet<u32>,
    /// Runs of blocks that are alive on entry, and whose edges from outside the forest are still to do.
    pending: Vec<Range<u32>>,
}

impl Walk {
    /// Notes that a block is alive on entry, and with it those that lead to it along the forest.
    fn enter(&mut self, block: u32) {
        self.add_live_in(block..block + 1);
        let mut rest = self.found.numbers.descendants(block);
        while !rest.is_empty() {
            let stop = self.stops.range(rest.clone()).next_back().copied();
            self.add_live_in(stop.map_or(rest.start, |stop| stop + 1)..rest.end);
            self.found.live_out.insert(stop.unwrap_or(rest.start)..rest.end);
            rest.end = stop.map_or(rest.start, |stop| self.found.numbers.descendants(stop).start);
        }
    }

    fn add_live_in(&mut self, blocks: Range<u32>) {
        if !blocks.is_empty() {
            self.found.live_in.insert(blocks.clone());
            self.pending.push(blocks);
        }
    }

    /// The greatest source comes first, since its subtree may hold many of the others.
    fn follow_edges_into(&mut self, targets: &Range<u32>) {
        let mut limit = u32::MAX;
        while let Some(source) = self.found.numbers.by_target.greatest_below(targets, limit) {
            if !self.found.live_out.contains(source) {
                self.found.live_out.insert(source..source + 1);
                if self.stops.insert(source) {
                    self.enter(source);
                }
            }
            limit = self.found.live_out.interval_at(source).map_or(source, |alive| alive.start);
        }
    }
}
