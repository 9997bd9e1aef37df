//! Pruned liveness: the points from which a path reaches a use without passing a definition.
//!
//! Invariant: a range holds its definitions, its uses, and a few intervals of the blocks that it
//! enters or leaves. So its cost follows its uses, and not the blocks that it crosses.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::blocks::LiveBlocks;
use super::numbers::block_numbers;
use crate::Db;
use crate::ir::{BlockId, Body, Function, InstId, ValueDef, ValueId, index};

/// Where something starts to be alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Definition {
    /// At the top of a block: a parameter, or what a terminator defines on one of its edges.
    Entry(BlockId),
    /// After an instruction, and so after that instruction's own uses.
    After(InstId),
}

impl Definition {
    /// Where a value is defined, unless it is `undef`.
    pub fn of(body: &Body, value: ValueId) -> Option<Definition> {
        match body[value].def() {
            ValueDef::Param(block, _) => Some(Definition::Entry(block)),
            ValueDef::Result(inst, _) => Some(Definition::After(inst)),
            ValueDef::Undef | ValueDef::Missing => None,
        }
    }

    /// The block that it is in.
    pub fn block(self, body: &Body) -> BlockId {
        match self {
            Definition::Entry(block) => block,
            Definition::After(inst) => body.block_of(inst),
        }
    }
}

/// A definition or a use.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Event {
    Def(Definition),
    Use(InstId),
}

/// A place in layout order. Each instruction has three: before it, at it and after it.
type Point = usize;

fn point_at(inst: InstId) -> Point {
    3 * index(inst) + 1
}

fn points_of(body: &Body, block: BlockId) -> Range<Point> {
    let mut insts = body.insts_of(block);
    let count = insts.len();
    let start = insts.next().map_or(0, |first| point_at(first) - 1);
    start..start + 3 * count
}

impl Event {
    fn point(self, body: &Body) -> Point {
        match self {
            Event::Def(Definition::Entry(block)) => points_of(body, block).start,
            Event::Use(inst) => point_at(inst),
            Event::Def(Definition::After(inst)) => point_at(inst) + 1,
        }
    }

    fn block(self, body: &Body) -> BlockId {
        match self {
            Event::Def(definition) => definition.block(body),
            Event::Use(inst) => body.block_of(inst),
        }
    }
}

/// Where a live range ends. Each list is in layout order.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Boundary {
    /// The uses after which it is dead.
    pub last_users: Vec<InstId>,
    /// The blocks in which it is dead on entry, though it is alive at the end of a predecessor.
    pub edges: Vec<BlockId>,
    /// The definitions that reach no use.
    pub dead_defs: Vec<Definition>,
}

/// The live range of a value, or of a piece of memory, with one definition or several.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct LiveRange {
    /// In order, one for each point.
    events: Vec<(Point, Event)>,
    /// `None` if it crosses no edge.
    blocks: Option<Box<LiveBlocks>>,
}

impl LiveRange {
    /// The range that some definitions and users span. They may come in any order, and repeat.
    pub fn new(
        db: &dyn Db,
        function: Function<'_>,
        defs: impl IntoIterator<Item = Definition>,
        users: impl IntoIterator<Item = InstId>,
    ) -> LiveRange {
        let events = defs.into_iter().map(Event::Def).chain(users.into_iter().map(Event::Use));
        LiveRange::of_events(db, function, events)
    }

    pub(super) fn of_events(
        db: &dyn Db,
        function: Function<'_>,
        events: impl IntoIterator<Item = Event>,
    ) -> LiveRange {
        let body = function.body(db);
        let mut events: Vec<_> = events.into_iter().map(|it| (it.point(body), it)).collect();
        events.sort_unstable_by_key(|&(point, _)| point);
        events.dedup_by_key(|&mut (point, _)| point);
        let mut range = LiveRange { events, blocks: None };
        let blocks = || {
            let blocks = range.events_by_block(body);
            blocks.map(|(block, events)| (block, matches!(events[0].1, Event::Use(_))))
        };
        if blocks().any(|(_, starts_with_use)| starts_with_use) {
            range.blocks = Some(Box::new(LiveBlocks::new(block_numbers(db, function), blocks())));
        }
        range
    }

    fn events_by_block(&self, body: &Body) -> impl Iterator<Item = (BlockId, &[(Point, Event)])> {
        let blocks = self.events.chunk_by(|a, b| a.1.block(body) == b.1.block(body));
        blocks.map(|events| (events[0].1.block(body), events))
    }

    fn first_event(&self, points: Range<Point>) -> Option<Event> {
        let next = self.events.partition_point(|&(point, _)| point < points.start);
        self.events.get(next).filter(|(point, _)| *point < points.end).map(|&(_, event)| event)
    }

    fn is_live_from(&self, body: &Body, block: BlockId, point: Point) -> bool {
        match self.first_event(point..points_of(body, block).end) {
            Some(event) => matches!(event, Event::Use(_)),
            None => self.is_live_out(block),
        }
    }

    /// Whether it is alive on the way into a block. For the entry block that means that some use
    /// is reached without a definition.
    pub fn is_live_in(&self, block: BlockId) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.is_live_in(block))
    }

    /// Whether it is alive on the way into some successor of a block.
    pub fn is_live_out(&self, block: BlockId) -> bool {
        self.blocks.as_ref().is_some_and(|blocks| blocks.is_live_out(block))
    }

    /// Whether an instruction, or a later one, uses what is there when that instruction starts.
    pub fn is_live_before(&self, body: &Body, inst: InstId) -> bool {
        self.is_live_from(body, body.block_of(inst), point_at(inst))
    }

    /// Whether a use follows an instruction with no definition between them, not even one by the
    /// instruction itself. A consume for which this holds comes too early.
    pub fn is_live_after(&self, body: &Body, inst: InstId) -> bool {
        self.is_live_from(body, body.block_of(inst), point_at(inst) + 1)
    }

    /// The users, in layout order.
    pub fn users(&self) -> impl Iterator<Item = InstId> {
        self.events.iter().filter_map(|&(_, event)| match event {
            Event::Use(inst) => Some(inst),
            Event::Def(_) => None,
        })
    }

    /// A nearest use among those that make [`is_live_after`](Self::is_live_after) true.
    pub fn next_user(&self, body: &Body, inst: InstId) -> Option<InstId> {
        let start = body.block_of(inst);
        let mut queue = VecDeque::from([(start, point_at(inst) + 1..points_of(body, start).end)]);
        let mut seen = FxHashSet::default();
        while let Some((block, points)) = queue.pop_front() {
            match self.first_event(points) {
                Some(Event::Use(user)) => return Some(user),
                Some(Event::Def(_)) => {}
                None => queue.extend(
                    body.successors(block)
                        .filter(|&to| self.is_live_in(to) && seen.insert(to))
                        .map(|to| (to, points_of(body, to))),
                ),
            }
        }
        None
    }

    /// Finds where the range ends.
    pub fn boundary(&self, body: &Body) -> Boundary {
        self.find_boundary(body, true)
    }

    /// The [`boundary`](Self::boundary) without its edges into
    /// [dead ends](crate::analysis::DeadEnds), and at no cost for those.
    pub fn boundary_before_dead_ends(&self, body: &Body) -> Boundary {
        self.find_boundary(body, false)
    }

    fn find_boundary(&self, body: &Body, with_dead_ends: bool) -> Boundary {
        let mut boundary = Boundary::default();
        for (block, events) in self.events_by_block(body) {
            for (at, &(_, event)) in events.iter().enumerate() {
                let next_is_use = events.get(at + 1).map(|next| matches!(next.1, Event::Use(_)));
                match event {
                    _ if next_is_use.unwrap_or_else(|| self.is_live_out(block)) => {}
                    Event::Use(inst) => boundary.last_users.push(inst),
                    Event::Def(definition) => boundary.dead_defs.push(definition),
                }
            }
        }
        if let Some(blocks) = &self.blocks {
            boundary.edges = blocks.dying_edges(with_dead_ends);
        }
        boundary
    }
}
