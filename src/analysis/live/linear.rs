//! Linear liveness: the points from a definition to the uses that end its lifetime.
//!
//! Unlike a [`LiveRange`](super::LiveRange), this goes on through a dead end that leaks the value,
//! and the sets of several values can be united and compared.
//!
//! A lifetime ends once on every path, so any one path from the entry tells whether it has ended at
//! an instruction. We take the paths of a spanning tree and number the points in its preorder. A
//! lifetime is then the subtree of its definition less the subtrees of its ends.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Definition, PointSet};
use crate::Db;
use crate::analysis::{predecessors, rpo};
use crate::ir::{BlockId, Body, Function, InstId, index};

/// A number for the start of each reachable block and for each of its instructions. A point has a
/// greater number than those that dominate it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct ProgramPoints {
    /// The points of each block and of all below it. Empty if it cannot be reached.
    subtrees: Box<[Range<u32>]>,
}

/// Numbers the points of a function.
#[salsa::tracked]
pub(crate) fn program_points<'db>(db: &'db dyn Db, function: Function<'db>) -> ProgramPoints {
    let _timer = crate::Timer::start(db, "program_points");
    let (body, order) = (function.body(db), rpo(db, function));
    let predecessors = predecessors(db, function);
    let parent = |block| {
        let earliest = predecessors.of(block).iter().filter_map(|&it| order.number(it)).min();
        earliest.map(|number| order.blocks()[number])
    };
    let length = |block| body.insts_of(block).len() as u32 + 1;

    let mut sizes: Vec<u32> = body.blocks().map(length).collect();
    for &block in order.blocks().iter().rev() {
        if let Some(parent) = parent(block) {
            sizes[index(parent)] += sizes[index(block)];
        }
    }
    let mut subtrees: Box<[Range<u32>]> = vec![0..0; sizes.len()].into();
    let mut next_child = vec![0; sizes.len()];
    for &block in order.blocks() {
        let size = sizes[index(block)];
        let start = parent(block).map_or(0, |parent| {
            next_child[index(parent)] += size;
            next_child[index(parent)] - size
        });
        next_child[index(block)] = start + length(block);
        subtrees[index(block)] = start..start + size;
    }
    ProgramPoints { subtrees }
}

impl ProgramPoints {
    /// The point at the top of a reachable block.
    pub fn start(&self, block: BlockId) -> u32 {
        self.subtrees[index(block)].start
    }

    /// The point of a reachable instruction.
    pub fn at(&self, body: &Body, inst: InstId) -> u32 {
        self.start(body.block_of(inst)) + 1 + body.insts_before(inst).len() as u32
    }

    /// The points from a definition on, unless it cannot be reached.
    pub fn from(&self, body: &Body, definition: Definition) -> Option<Range<u32>> {
        let subtree = &self.subtrees[index(definition.block(body))];
        let start = match definition {
            Definition::Entry(_) => subtree.start,
            Definition::After(inst) => self.at(body, inst),
        };
        (!subtree.is_empty()).then_some(start..subtree.end)
    }

    /// The points from a definition to some ends. An instruction needs its operands and its results
    /// at once, so those that define and end the lifetime both belong to it.
    pub fn between(
        &self,
        body: &Body,
        definition: Definition,
        ends: impl IntoIterator<Item = Definition>,
    ) -> PointSet {
        let mut points = PointSet::default();
        let Some(mut rest) = self.from(body, definition) else { return points };
        let after = |end| {
            let subtree = self.from(body, end)?;
            Some(subtree.start + u32::from(matches!(end, Definition::After(_)))..subtree.end)
        };
        let mut gaps: SmallVec<[Range<u32>; 2]> = ends.into_iter().filter_map(after).collect();
        gaps.sort_unstable_by_key(|gap| gap.start);
        for gap in gaps {
            points.insert(rest.start..gap.start);
            rest.start = rest.start.max(gap.end);
        }
        points.insert(rest);
        points
    }
}
