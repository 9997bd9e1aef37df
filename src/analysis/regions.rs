//! The parts of a function that control enters at one block and leaves at one other.
//!
//! A walk along the control-flow graph can step over any row of such regions that holds nothing of
//! interest, in logarithmic time. Edges into dead ends do not count as leaving.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::timeline::preorder_spans;
use super::{dead_end_blocks, dominators, rpo};
use crate::Db;
use crate::ir::{BlockId, Body, Function, InstId, index};

/// A numbering of the reachable instructions, and the rows of regions among them.
///
/// What a block dominates has consecutive positions, and only an edge that closes a loop leads to
/// a smaller position.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Regions {
    /// The positions that each block dominates. Empty if it cannot be reached.
    spans: Box<[Range<u32>]>,
    /// The reachable blocks, by position.
    blocks: Box<[BlockId]>,
    /// In a row, all paths from a block lead through the next, and none leads back alone.
    rows: Vec<Vec<BlockId>>,
    /// The row of each block outside the dead ends, and its place there.
    places: Box<[Option<(u32, u32)>]>,
    /// The highest dead-end block that dominates each dead-end block.
    dead_end_tops: Box<[Option<BlockId>]>,
}

impl Regions {
    /// The reachable blocks, by position.
    pub fn blocks(&self) -> &[BlockId] {
        &self.blocks
    }

    /// The positions of all instructions in a block and in those that it dominates.
    pub fn span(&self, block: BlockId) -> Range<u32> {
        self.spans[index(block)].clone()
    }

    /// The position of an instruction, unless it cannot be reached.
    pub fn position(&self, body: &Body, inst: InstId) -> Option<u32> {
        let block = body.block_of(inst);
        let offset = index(inst) - index(body.insts_of(block).next()?);
        Some(self.span(block).next()? + offset as u32)
    }

    /// The block through which control comes to a dead-end block from the rest of the function.
    pub fn dead_end_top(&self, block: BlockId) -> Option<BlockId> {
        self.dead_end_tops[index(block)]
    }

    /// The earliest block in a block's row from which all that runs before that block has its
    /// position within `clear`.
    pub fn step_back(&self, block: BlockId, clear: Range<u32>) -> Option<BlockId> {
        let (row, place) = self.places[index(block)]?;
        let earlier = &self.rows[row as usize][..place as usize];
        let first = earlier.partition_point(|&it| {
            let span = self.span(it);
            span.start < clear.start || span.end > clear.end
        });
        earlier.get(first).copied()
    }
}

/// Numbers the instructions and finds the regions.
#[salsa::tracked]
pub(crate) fn single_entry_regions<'db>(db: &'db dyn Db, function: Function<'db>) -> Regions {
    let _timer = crate::Timer::start(db, "single_entry_regions");
    let (body, tree) = (function.body(db), dominators(db, function));
    let dead_ends = dead_end_blocks(db, function);
    let count = body.blocks().len();
    let length = |block| body.insts_of(block).len() as u32;
    let spans = preorder_spans(body, rpo(db, function), |block| tree.parent(block), length);
    let mut blocks: Box<[BlockId]> = rpo(db, function).blocks().into();
    blocks.sort_unstable_by_key(|&block| spans[index(block)].start);
    let leaving = leaving_edges(db, function, &spans);

    let mut rows: Vec<Vec<BlockId>> = Vec::new();
    let mut places: Box<[Option<(u32, u32)>]> = vec![None; count].into();
    let mut dead_end_tops: Box<[Option<BlockId>]> = vec![None; count].into();
    let mut latest = FxHashMap::default();
    for &block in &blocks {
        if dead_ends.contains(block) {
            let above = tree.parent(block).and_then(|parent| dead_end_tops[index(parent)]);
            dead_end_tops[index(block)] = above.or(Some(block));
            continue;
        }
        let previous = latest.insert(leaving[index(block)], block);
        let previous = previous.filter(|&previous| tree.dominates(previous, block));
        let row = previous.and_then(|it| places[index(it)]).map_or(rows.len(), |it| it.0 as usize);
        rows.resize_with(rows.len().max(row + 1), Vec::new);
        places[index(block)] = Some((row as u32, rows[row].len() as u32));
        rows[row].push(block);
    }
    Regions { spans, blocks, rows, places, dead_end_tops }
}

/// Sums up the edges and exits that leave what each block dominates: their number, and the total
/// position of the dominators at which they stop leaving.
///
/// A block and one that it dominates bound a region just if the same edges leave both. Equal sums
/// prove that: an edge that leaves only the lower one stops at a greater position than any edge
/// that leaves only the upper one.
fn leaving_edges(db: &dyn Db, function: Function<'_>, spans: &[Range<u32>]) -> Vec<(i64, i64)> {
    let (body, tree) = (function.body(db), dominators(db, function));
    let dead_ends = dead_end_blocks(db, function);
    let mut sums = vec![(0, 0); spans.len()];
    let add = |sum: &mut (i64, i64), (count, total)| *sum = (sum.0 + count, sum.1 + total);
    for &block in rpo(db, function).blocks().iter().rev().filter(|&&it| !dead_ends.contains(it)) {
        if body.successors(block).next().is_none() {
            add(&mut sums[index(block)], (1, -1));
        }
        for to in body.successors(block).filter(|&to| !dead_ends.contains(to)) {
            let stop = tree.parent(to).filter(|_| !tree.dominates(to, block)).unwrap_or(to);
            let position = i64::from(spans[index(stop)].start);
            add(&mut sums[index(block)], (1, position));
            add(&mut sums[index(stop)], (-1, -position));
        }
        if let Some(parent) = tree.parent(block) {
            let below = sums[index(block)];
            add(&mut sums[index(parent)], below);
        }
    }
    sums
}
