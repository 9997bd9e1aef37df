//! Which leaves of a root hold a value at each of its events.
//!
//! Invariant: after the [`Cleanup`]s, a leaf holds a value on all paths into a block or on none. Where
//! only some paths have consumed it, the others destroy it before they join, as in Swift.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::cleanups::{self, Cleanup, CleanupSite};
use super::faults::{self, Fault};
use super::schedule::{Schedule, ScheduledEvent, runs_of};
use super::{Action, Event, Root, RootKind, last_uses};
use crate::Db;
use crate::analysis::dataflow::{Lattice, LeafMap, Solution};
use crate::ir::Function;

/// What follows from the order of a root's events.
#[derive(Default)]
pub(crate) struct Flow {
    pub faults: Vec<Fault>,
    /// What is destroyed where. A destroy in memory that finds all of its part is not listed.
    pub cleanups: Vec<Cleanup>,
    /// The [`Action::Describe`] events that find some of their part gone, in ascending order.
    pub stale: Vec<usize>,
}

/// What a leaf holds. Where paths meet, the later variant holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Contents {
    Value,
    /// It has not been initialized, or has been destroyed.
    Nothing,
    /// Its value has been moved out on some path.
    Consumed,
}

impl Lattice for Contents {
    fn join(&mut self, other: &Self) -> bool {
        std::mem::replace(self, (*self).max(*other)) < *other
    }
}

/// The contents of a root's leaves throughout the function.
pub(super) struct LeafContents<'a> {
    pub blocks: Solution<'a, LeafMap<Contents>>,
    /// The state before each step, by its position. There is none where the root does not exist.
    before: Vec<Option<LeafMap<Contents>>>,
    /// For each destroy of an object, by its position, the leaves that no event follows.
    final_destroys: FxHashMap<usize, Vec<Range<u32>>>,
}

/// Follows the leaves of a root through its events.
pub(super) fn solve(db: &dyn Db, function: Function<'_>, root: &Root) -> Flow {
    let needs_cleanups = needs_cleanups(root);
    let schedule =
        (needs_cleanups || may_break_a_loan(root)).then(|| Schedule::new(db, function, root));
    let Some(schedule) = schedule.flatten() else { return Flow::default() };
    let availability = LeafContents::new(&schedule);
    let faults = faults::find(&schedule, &availability);
    if !faults.is_empty() || !needs_cleanups {
        return Flow { faults, ..Flow::default() };
    }
    let is_stale = |step: &&ScheduledEvent<'_>| {
        step.event.action == Action::Describe && availability.summary(step) != Some(Contents::Value)
    };
    let mut stale: Vec<usize> = schedule.steps.iter().filter(is_stale).map(|it| it.index).collect();
    stale.sort_unstable();
    let mut sites = availability.latest_sites(&schedule);
    // A borrow may be left open on one way into a dead end, and is not destroyed for that.
    if root.events.iter().any(|it| it.action == Action::Expire) {
        sites.retain(|(site, _)| !matches!(site, CleanupSite::Edge { .. }));
    }
    let sites = last_uses::shorten(&schedule, &availability, sites);
    Flow { faults, stale, cleanups: cleanups::plan(db, function, root, sites) }
}

/// Whether some event may find less than it expects. Otherwise the destroys stay where they are.
fn needs_cleanups(root: &Root) -> bool {
    let ends_a_value =
        |it: &Event| matches!(it.action, Action::Take(_) | Action::Assign(_) | Action::Expire);
    root.storage == RootKind::Owned || root.events.iter().any(ends_a_value)
}

/// Whether the root is both lent out and changed, in whatever order.
fn may_break_a_loan(root: &Root) -> bool {
    root.events.iter().any(|it| it.since.is_some())
        && root.events.iter().any(|it| it.action.is_change())
}

/// A copy of an object may outlive its original. Once the two are one value, only the last destroy
/// on each path counts.
fn find_final_destroys(schedule: &Schedule<'_>) -> FxHashMap<usize, Vec<Range<u32>>> {
    let mut destroys = FxHashMap::default();
    if schedule.root.storage == RootKind::Owned {
        let apply = |step: &ScheduledEvent<'_>, is_needed: &mut LeafMap<bool>| {
            if step.event.action != Action::Describe {
                is_needed.set(step.leaves.clone(), true);
            }
        };
        schedule.backward(schedule.leaf_map(false), apply, |step, is_needed| {
            if let Action::Destroy(_) = step.event.action {
                destroys.insert(
                    step.position,
                    runs_of(is_needed, step.leaves.clone(), false).collect(),
                );
            }
        });
    }
    destroys
}

/// The leaves that a step has an effect on.
fn affected<'a>(
    final_destroys: &'a FxHashMap<usize, Vec<Range<u32>>>,
    step: &'a ScheduledEvent<'_>,
) -> &'a [Range<u32>] {
    final_destroys.get(&step.position).map_or(std::slice::from_ref(&step.leaves), Vec::as_slice)
}

impl<'a> LeafContents<'a> {
    fn new(schedule: &'a Schedule<'a>) -> Self {
        let final_destroys = find_final_destroys(schedule);
        let starts_empty = schedule.root.storage == RootKind::Memory { starts_empty: true };
        let initial = if starts_empty { Contents::Nothing } else { Contents::Value };
        let apply = |step: &ScheduledEvent<'_>, state: &mut LeafMap<Contents>| {
            let contents = match step.event.action {
                Action::Read | Action::Describe | Action::HandBack => return,
                Action::Take(_) | Action::Expire => Contents::Consumed,
                Action::Destroy(_) | Action::Deallocate => Contents::Nothing,
                Action::Modify | Action::Init | Action::Assign(_) => Contents::Value,
            };
            affected(&final_destroys, step).iter().for_each(|it| state.set(it.clone(), contents));
        };
        let mut before = vec![None; schedule.steps.len()];
        let blocks = schedule.forward(schedule.leaf_map(initial), apply, |step, state| {
            before[step.position] = Some(state.clone());
        });
        LeafContents { blocks, before, final_destroys }
    }

    /// The worst that a step finds among its leaves.
    pub fn summary(&self, step: &ScheduledEvent<'_>) -> Option<Contents> {
        self.before[step.position].as_ref()?.summary(step.leaves.clone())
    }

    /// What a step finds in its leaves.
    pub fn runs(&self, step: &ScheduledEvent<'_>) -> Vec<(Range<u32>, Contents)> {
        self.before[step.position].as_ref().map_or_else(Vec::new, |it| it.runs(step.leaves.clone()))
    }

    /// The leaves that a step has an effect on.
    pub fn affected<'s>(&'s self, step: &'s ScheduledEvent<'_>) -> &'s [Range<u32>] {
        affected(&self.final_destroys, step)
    }

    /// The last places at which each leaf can be destroyed.
    fn latest_sites(&self, schedule: &Schedule<'_>) -> Vec<(CleanupSite, Range<u32>)> {
        let mut sites = Vec::new();
        for (step, before) in schedule.steps.iter().zip(&self.before) {
            if let (Action::Destroy(_) | Action::Assign(_), Some(before)) =
                (step.event.action, before)
            {
                let runs = self.affected(step).iter();
                let full = runs.flat_map(|it| runs_of(before, it.clone(), Contents::Value));
                sites.extend(full.map(|leaves| (CleanupSite::Event(step.index), leaves)));
            }
        }
        for to in schedule.graph.joins() {
            for group in schedule.graph.incoming(to) {
                let states = self.blocks.exit(group[0]).zip(self.blocks.entry(to));
                let Some((brought, joined)) = states else { continue };
                for (leaves, contents, _) in brought.differences(joined) {
                    if contents == Contents::Value {
                        let edges = group.iter().map(|&from| CleanupSite::Edge { from, to });
                        sites.extend(edges.map(|edge| (edge, leaves.clone())));
                    }
                }
            }
        }
        sites
    }
}
