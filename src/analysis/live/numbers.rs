//! A numbering of a function in which a live range is a few intervals, however many blocks it crosses.
//!
//! Each block picks one successor as its parent, and the blocks are numbered in postorder of that
//! forest. So the blocks that lead to a block along the forest have the numbers right before its
//! own, and what is alive there is alive in all of them, up to a definition.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::edge_index::EdgeIndex;
use crate::Db;
use crate::analysis::{dead_end_blocks, predecessors, rpo};
use crate::ir::{BlockId, Function, index};

/// The numbers of a function's blocks, reachable or not.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct BlockNumbers {
    numbers: Box<[u32]>,
    /// The blocks by number, each with the least number in its subtree.
    blocks: Box<[(BlockId, u32)]>,
    /// The dead-end blocks have the numbers from this one up.
    pub first_dead_end: u32,
    /// The edges, as the numbers of their targets and their sources.
    pub by_target: EdgeIndex,
    /// The same, the other way round.
    pub by_source: EdgeIndex,
}

impl BlockNumbers {
    pub fn of(&self, block: BlockId) -> u32 {
        self.numbers[index(block)]
    }

    pub fn block(&self, number: u32) -> BlockId {
        self.blocks[number as usize].0
    }

    /// The numbers of the other blocks that lead to a block along the forest.
    pub fn descendants(&self, number: u32) -> Range<u32> {
        self.blocks[number as usize].1..number
    }
}

/// Numbers the blocks by a depth-first search against the edges. The search prefers the blocks that
/// are furthest from the entry, so that it follows the function's main line and not an early exit.
///
/// Each live range that crosses blocks shares the result. No edit within a block changes it.
#[salsa::tracked]
pub(super) fn block_numbers<'db>(db: &'db dyn Db, function: Function<'db>) -> Arc<BlockNumbers> {
    let _timer = crate::Timer::start(db, "block_numbers");
    let (body, predecessors) = (function.body(db), predecessors(db, function));
    let depths = longest_paths(db, function);
    let count = depths.len();
    let dead_ends = dead_end_blocks(db, function);
    let mut steps: Vec<Step> =
        body.blocks().filter(|&it| dead_ends.contains(it)).map(Step::Enter).collect();
    let dead_count = steps.len();
    steps.extend(body.exits().map(|exit| Step::Enter(body.block_of(exit))));
    let furthest_last = |steps: &mut [Step]| {
        steps.sort_unstable_by_key(|step| (depths[index(step.block())], Reverse(step.block())));
    };
    furthest_last(&mut steps[..dead_count]);
    furthest_last(&mut steps[dead_count..]);
    let mut is_seen = vec![false; count];
    let mut numbers: Box<[u32]> = vec![0; count].into();
    let mut blocks = Vec::with_capacity(count);
    while let Some(step) = steps.pop() {
        match step {
            Step::Enter(block) if is_seen[index(block)] => {}
            Step::Enter(block) => {
                is_seen[index(block)] = true;
                steps.push(Step::Leave(block, blocks.len() as u32));
                let first = steps.len();
                steps.extend(predecessors.of(block).iter().copied().map(Step::Enter));
                furthest_last(&mut steps[first..]);
            }
            Step::Leave(block, least) => {
                numbers[index(block)] = blocks.len() as u32;
                blocks.push((block, least));
            }
        }
    }
    let edges = || {
        let edges = body.blocks().flat_map(|from| body.successors(from).map(move |to| (from, to)));
        edges.map(|(from, to)| (numbers[index(from)], numbers[index(to)]))
    };
    let by_source = EdgeIndex::new(count as u32, edges());
    let by_target = EdgeIndex::new(count as u32, edges().map(|(from, to)| (to, from)));
    let first_dead_end = (count - dead_count) as u32;
    Arc::new(BlockNumbers { numbers, blocks: blocks.into(), first_dead_end, by_target, by_source })
}

#[derive(Clone, Copy)]
enum Step {
    Enter(BlockId),
    /// With the number that was next when the block was entered.
    Leave(BlockId, u32),
}

impl Step {
    fn block(self) -> BlockId {
        let (Step::Enter(block) | Step::Leave(block, _)) = self;
        block
    }
}

/// The length of the longest path from the entry to each block that closes no loop.
fn longest_paths(db: &dyn Db, function: Function<'_>) -> Vec<u32> {
    let (body, order) = (function.body(db), rpo(db, function));
    let mut depths = vec![0; body.blocks().len()];
    for &from in order.blocks() {
        for to in body.successors(from).filter(|&to| order.number(to) > order.number(from)) {
            depths[index(to)] = depths[index(to)].max(depths[index(from)] + 1);
        }
    }
    depths
}
