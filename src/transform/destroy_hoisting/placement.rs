//! Where a value's lifetime can end if some of its destroys may move.
//!
//! That is the boundary of its pruned liveness without those destroys. It is found from the
//! destroys backwards, stepping over regions that hold no use, so that the cost is neither the
//! length of the live range nor the distance that a destroy moves.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Db;
use crate::analysis::{
    Borrows, DeadEnds, Definition, Predecessors, Reach, Regions, dead_end_blocks, predecessors,
    single_entry_regions,
};
use crate::ir::{BlockId, Body, Function, InstId, ValueId, id, index};

pub(super) struct Placer<'db> {
    body: &'db Body,
    borrows: Borrows<'db>,
    predecessors: &'db Predecessors,
    dead_ends: &'db DeadEnds,
    regions: &'db Regions,
    /// The positions, in order, of the terminators that may lead into a dead end.
    dead_end_branches: Vec<u32>,
}

impl<'db> Placer<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (body, dead_ends) = (function.body(db), dead_end_blocks(db, function));
        let regions = single_entry_regions(db, function);
        let dead_end_branches = (regions.blocks().iter())
            .filter(|&&block| body.successors(block).any(|to| dead_ends.contains(to)))
            .filter_map(|&block| regions.position(body, body.terminator(block)?))
            .collect();
        let (borrows, predecessors) = (Borrows::of(db, function), predecessors(db, function));
        Placer { body, borrows, predecessors, dead_ends, regions, dead_end_branches }
    }

    /// The places for the destroys that replace some of a value's, unless a pointer escapes or an
    /// edge would have to be split. With `enters_dead_ends`, the value stays alive into each dead
    /// end that it reached before.
    pub fn earliest(
        &self,
        value: ValueId,
        destroys: &[InstId],
        enters_dead_ends: bool,
    ) -> Option<Vec<Definition>> {
        let definition = Definition::of(self.body, value)?;
        let stops = self.stops(value, definition)?;
        let mut walk = Walk {
            placer: self,
            definition,
            stops: [&stops, if enters_dead_ends { &self.dead_end_branches } else { &[] }],
            unused: FxHashMap::default(),
            ends: FxHashMap::default(),
            pending: Vec::new(),
        };
        let mut places = Vec::new();
        for &destroy in destroys {
            let position = self.regions.position(self.body, destroy)?;
            places.extend(walk.back_from(self.body.block_of(destroy), position));
        }
        walk.explore();
        places.extend(walk.boundary()?);
        Some(places)
    }

    /// The positions, in order, of the value's definition and users. A user in a dead end counts
    /// as the branches that lead there.
    fn stops(&self, value: ValueId, definition: Definition) -> Option<Vec<u32>> {
        let body = self.body;
        let found = self.borrows.interior_uses(value, Reach::InnerScopes);
        if found.escape.is_some() {
            return None;
        }
        let (mut doomed, mut insts): (Vec<_>, Vec<_>) =
            found.users.iter().partition(|&&user| self.dead_ends.contains(body.block_of(user)));
        let mut seen = FxHashSet::default();
        while let Some(user) = doomed.pop() {
            let top = self.regions.dead_end_top(body.block_of(user))?;
            if seen.insert(top) {
                for from in self.reachable_predecessors(top) {
                    let list = if self.dead_ends.contains(from) { &mut doomed } else { &mut insts };
                    list.extend(body.terminator(from));
                }
            }
        }
        if let Definition::After(inst) = definition {
            insts.push(inst);
        }
        let positions = insts.into_iter().map(|inst| self.regions.position(body, inst));
        let mut stops = positions.collect::<Option<Vec<u32>>>()?;
        stops.sort_unstable();
        Some(stops)
    }

    fn reachable_predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let all = self.predecessors.of(block).iter().copied();
        all.filter(|&from| !self.regions.span(from).is_empty())
    }
}

/// The part of the function from which a destroy that moves is reached without a use.
struct Walk<'a> {
    placer: &'a Placer<'a>,
    definition: Definition,
    /// Positions that no destroy may pass, each list in order.
    stops: [&'a [u32]; 2],
    /// The blocks whose top it holds, each with the block that the walk stepped back to from there.
    unused: FxHashMap<BlockId, Option<BlockId>>,
    /// The blocks whose end it holds, each with the place after its last stop.
    ends: FxHashMap<BlockId, Option<Definition>>,
    /// Blocks whose top is reached, and whether by a step over regions.
    pending: Vec<(BlockId, bool)>,
}

impl Walk<'_> {
    /// The widest range around a span in which there are no stops but those in the span.
    fn clear_around(&self, span: Range<u32>) -> Range<u32> {
        self.stops.iter().fold(0..u32::MAX, |clear, stops| {
            let before = stops[..stops.partition_point(|&stop| stop < span.start)].last();
            let after = stops.get(stops.partition_point(|&stop| stop < span.end));
            before.map_or(clear.start, |&stop| clear.start.max(stop + 1))
                ..after.map_or(clear.end, |&stop| clear.end.min(stop))
        })
    }

    /// Goes up within a block to the place after a stop, or else notes that its top is reached.
    fn back_from(&mut self, block: BlockId, position: u32) -> Option<Definition> {
        let start = self.placer.regions.span(block).start;
        let last_stop = self.clear_around(position..position).start.checked_sub(start + 1);
        let place = last_stop
            .zip(self.placer.body.insts_of(block).next())
            .map(|(offset, first)| id(index(first) as u32 + offset))
            .map(Definition::After)
            .or(Some(self.definition).filter(|&it| it == Definition::Entry(block)));
        if place.is_none() {
            self.pending.push((block, false));
        }
        place
    }

    fn explore(&mut self) {
        let Placer { body, regions, .. } = *self.placer;
        let defined = regions.span(self.definition.block(body)).start;
        while let Some((block, has_stepped)) = self.pending.pop() {
            let span = regions.span(block);
            let clear = self.clear_around(span.clone());
            let step = regions.step_back(block, clear.start.max(defined + 1)..clear.end);
            if self.unused.insert(block, step).is_some() {
                continue;
            }
            self.pending.extend(step.map(|earlier| (earlier, true)));
            for from in self.placer.reachable_predecessors(block) {
                let start = regions.span(from).start;
                let is_stepped_over =
                    if span.contains(&start) { has_stepped } else { step.is_some() };
                if !is_stepped_over && !self.ends.contains_key(&from) {
                    let place = self.back_from(from, start + body.insts_of(from).len() as u32);
                    self.ends.insert(from, place);
                }
            }
        }
    }

    /// Takes out the blocks from which another path leads to a use, and returns where the rest
    /// begins.
    fn boundary(mut self) -> Option<Vec<Definition>> {
        let Placer { body, dead_ends, .. } = *self.placer;
        let is_needed = |to| !self.unused.contains_key(&to) && !dead_ends.contains(to);
        let is_held = |(&block, &place): (&BlockId, &Option<Definition>)| {
            let is_used_last = place == body.terminator(block).map(Definition::After);
            (is_used_last || body.successors(block).any(is_needed)).then_some(block)
        };
        let mut pending: Vec<BlockId> = self.ends.iter().filter_map(is_held).collect();
        let mut held = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if held.insert(block)
                && let Some(step) = self.unused.remove(&block)
            {
                pending.extend(step.into_iter().chain(self.placer.reachable_predecessors(block)));
            }
        }

        let not_held = self.ends.iter().filter(|(block, _)| !held.contains(block));
        let mut places: Vec<Definition> = not_held.filter_map(|(_, &place)| place).collect();
        for &block in self.unused.keys() {
            let mut edges = self.placer.reachable_predecessors(block).map(|it| held.contains(&it));
            let first = edges.next()?;
            if edges.any(|other| other != first) {
                return None;
            }
            places.extend(first.then_some(Definition::Entry(block)));
        }
        Some(places)
    }
}
