//! Pairs each use of a part that is gone, or has changed under a borrow, with its cause.
//!
//! Each victim gets some cause and each cause some victim. Pairing all with all would be quadratic.

use std::cmp::Reverse;
use std::ops::Range;

use super::availability::{Contents, LeafContents};
use super::schedule::{Schedule, ScheduledEvent};
use super::{Action, RootKind};
use crate::analysis::dataflow::{LeafMap, Max};

/// For how many of its consumed fields one use of a whole value is named. The error of any further
/// field names another use, or this one alone.
const CAUSES_PER_VICTIM: usize = 8;

/// An event that needs a part, with an earlier one that has taken the part away or changed it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Fault {
    pub cause: usize,
    pub victim: usize,
}

/// The faults of a root, in ascending order.
pub(super) fn find(schedule: &Schedule<'_>, availability: &LeafContents<'_>) -> Vec<Fault> {
    let mut faults = Vec::new();
    let is_victim = |step: &ScheduledEvent<'_>| {
        schedule.root.needs_part(step.event)
            && availability.summary(step) == Some(Contents::Consumed)
    };
    if schedule.steps.iter().any(is_victim) {
        find_causes(schedule, availability, &mut faults);
        find_victims(schedule, availability, &mut faults);
    }
    find_broken_loans(schedule, availability, &mut faults);
    faults.sort_unstable();
    faults.dedup();
    faults
}

fn consumes(step: &ScheduledEvent<'_>) -> bool {
    matches!(step.event.action, Action::Take(_) | Action::Expire)
}

/// Carries forward, for each leaf, the position of the latest consume that reaches it.
fn find_causes(schedule: &Schedule<'_>, availability: &LeafContents<'_>, faults: &mut Vec<Fault>) {
    let apply = |step: &ScheduledEvent<'_>, causes: &mut LeafMap<Max<Option<usize>>>| {
        if step.event.action.is_change() {
            let cause = Max(consumes(step).then_some(step.position));
            availability.affected(step).iter().for_each(|it| causes.set(it.clone(), cause));
        }
    };
    schedule.forward(schedule.leaf_map(Max(None)), apply, |step, causes| {
        let mut rest = step.leaves.clone();
        for _ in (0..CAUSES_PER_VICTIM).filter(|_| schedule.root.needs_part(step.event)) {
            let found = causes.find(rest.clone(), |it| it.0.is_some());
            let Some((leaf, &Max(Some(cause)))) = found else { break };
            let cause = &schedule.steps[cause];
            faults.push(Fault { cause: cause.index, victim: step.index });
            rest.start = cause.leaves.end.max(leaf + 1);
        }
    });
}

/// Carries backward, for each leaf, the earliest event that needs it. A use goes before an exit.
fn find_victims(schedule: &Schedule<'_>, availability: &LeafContents<'_>, faults: &mut Vec<Fault>) {
    type Victim = Max<Option<Reverse<(bool, usize)>>>;
    let apply = |step: &ScheduledEvent<'_>, victims: &mut LeafMap<Victim>| {
        if step.event.action.is_change() {
            availability.affected(step).iter().for_each(|it| victims.set(it.clone(), Max(None)));
        }
        if schedule.root.needs_part(step.event) {
            let is_exit = step.event.action == Action::HandBack;
            victims.set(step.leaves.clone(), Max(Some(Reverse((is_exit, step.position)))));
        }
    };
    schedule.backward(schedule.leaf_map(Max(None)), apply, |step, victims| {
        if consumes(step)
            && let Some(Max(Some(Reverse((_, victim))))) = victims.summary(step.leaves.clone())
        {
            faults.push(Fault { cause: step.index, victim: schedule.steps[victim].index });
        }
    });
}

/// Finds the uses under a borrow whose part was changed since the borrow began. The state has an
/// entry for each borrow, with the latest change since it began.
fn find_broken_loans(
    schedule: &Schedule<'_>,
    availability: &LeafContents<'_>,
    faults: &mut Vec<Fault>,
) {
    let (events, paths) = (&schedule.root.events, &schedule.root.paths);
    // In this order the borrows of all that lies within a part come right after those of the part.
    let key = |leaves: Range<u32>| (leaves.start, Reverse(leaves.end));
    let entry = |start: usize| (key(paths.leaves(events[start].path)), start);
    let mut starts: Vec<_> = events.iter().filter_map(|it| it.since).map(entry).collect();
    if starts.is_empty() || schedule.root.storage == RootKind::Owned {
        return;
    }
    starts.sort_unstable();
    starts.dedup();
    let number = |start: usize| starts.binary_search(&entry(start)).ok().map(|it| it as u32);
    let first_from = |leaves| starts.partition_point(|it| it.0 < key(Range::clone(&leaves))) as u32;
    let apply = |step: &ScheduledEvent<'_>, changes: &mut LeafMap<Max<Option<usize>>>| {
        if step.event.action.is_change() {
            let (change, end) = (Max(Some(step.index)), step.leaves.end);
            changes.set(first_from(step.leaves.clone())..first_from(end..u32::MAX), change);
            for outer in paths.lineage(step.event.path).skip(1).map(|it| paths.leaves(it)) {
                changes
                    .set(first_from(outer.clone())..first_from(outer.start..outer.end - 1), change);
            }
        } else if let Some(loan) = number(step.index) {
            changes.set(loan..loan + 1, Max(None));
        }
    };
    schedule.forward(LeafMap::new(starts.len() as u32, Max(None)), apply, |step, changes| {
        if let Some(&Max(Some(cause))) = step.event.since.and_then(number).map(|it| changes.get(it))
            && availability.summary(step) != Some(Contents::Consumed)
        {
            faults.push(Fault { cause, victim: step.index });
        }
    });
}
