//! The events of one tracked path in SSA form.
//!
//! Each event that changes the part makes a version of it, and so does each block where two
//! versions meet. Blocks in which nothing happens to the part cost nothing, so a thousand variables
//! that are live across a thousand blocks are not a million steps.

use rustc_hash::FxHashSet;

use super::frontiers::{Frontiers, dominance_frontiers};
use super::{Event, Point};
use crate::Db;
use crate::analysis::{Dominators, Predecessors, dominators, predecessors};
use crate::ir::{BlockId, Body, Function, index};

/// The index of a [`Version`].
pub(super) type VersionId = usize;

/// Where a state of the part comes from.
pub(super) enum Version {
    /// The definition of the root.
    Initial,
    /// An event, and the version that it ends.
    Event(usize, VersionId),
    /// A block, and the version that each predecessor brings.
    Join(BlockId, Vec<(BlockId, VersionId)>),
}

/// The versions of one part.
pub(super) struct Versions {
    pub all: Vec<Version>,
    /// Each event with the version that it finds. An event comes after those that dominate it.
    pub found: Vec<(usize, VersionId)>,
}

/// What the sweep of the dominator tree stops for.
#[derive(Clone, Copy)]
enum Stop {
    Join(VersionId),
    Event(usize),
    /// The end of a predecessor of a join.
    Edge(VersionId),
}

/// What is known of the function's control flow.
pub(super) struct Graph<'db> {
    body: &'db Body,
    tree: &'db Dominators,
    predecessors: &'db Predecessors,
    frontiers: &'db Frontiers,
}

impl<'db> Graph<'db> {
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        Graph {
            body: function.body(db),
            tree: dominators(db, function),
            predecessors: predecessors(db, function),
            frontiers: dominance_frontiers(db, function),
        }
    }

    /// Links the `chosen` events of a root that is defined in `home`.
    pub fn versions(&self, home: BlockId, events: &[Event], chosen: &[usize]) -> Versions {
        let block_of = |event: usize| self.body.block_of(events[event].point.inst());
        let mut all = vec![Version::Initial];
        let mut stops = Vec::with_capacity(chosen.len());
        let changes = chosen.iter().filter(|&&it| events[it].action.is_change());
        for join in self.joins(home, changes.map(|&it| block_of(it)).collect()) {
            let predecessors = self.predecessors.of(join);
            stops.push((join, (0, 0), Stop::Join(all.len())));
            stops.extend(
                predecessors.iter().map(|&it| (it, (usize::MAX, 0), Stop::Edge(all.len()))),
            );
            all.push(Version::Join(join, Vec::with_capacity(predecessors.len())));
        }
        stops.extend(chosen.iter().map(|&it| (block_of(it), order(&events[it]), Stop::Event(it))));
        stops.sort_by_key(|&(block, order, _)| (self.tree.preorder(block), order));

        let mut found = Vec::with_capacity(chosen.len());
        let mut dominating: Vec<(BlockId, VersionId)> = Vec::new();
        for (block, _, stop) in stops {
            while dominating.pop_if(|(above, _)| !self.tree.dominates(*above, block)).is_some() {}
            let current = dominating.last().map_or(0, |&(_, version)| version);
            match stop {
                Stop::Join(version) => dominating.push((block, version)),
                Stop::Event(event) => {
                    found.push((event, current));
                    if events[event].action.is_change() {
                        dominating.push((block, all.len()));
                        all.push(Version::Event(event, current));
                    }
                }
                Stop::Edge(join) => {
                    if let Version::Join(_, incoming) = &mut all[join] {
                        incoming.push((block, current));
                    }
                }
            }
        }
        Versions { all, found }
    }

    /// The iterated dominance frontier of some blocks, as far as the root exists.
    fn joins(&self, home: BlockId, mut pending: Vec<BlockId>) -> Vec<BlockId> {
        pending.sort_unstable();
        pending.dedup();
        let mut seen = FxHashSet::default();
        let mut joins = Vec::new();
        while let Some(block) = pending.pop() {
            for &join in self.frontiers.of(block) {
                if join != home && self.tree.dominates(home, join) && seen.insert(join) {
                    joins.push(join);
                    pending.push(join);
                }
            }
        }
        joins
    }
}

/// The place of an event in its block.
fn order(event: &Event) -> (usize, u8) {
    match event.point {
        Point::Before(inst) => (index(inst), 1 + event.action.rank()),
        Point::At(inst) => (index(inst), 4 + event.action.rank()),
    }
}
