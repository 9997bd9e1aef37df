//! Liveness leaf by leaf: one [`LiveRange`] for each run of leaves that nothing tells apart.

use std::ops::Range;

use super::range::{Definition, Event, LiveRange};
use crate::Db;

use crate::ir::{Function, InstId};

/// The live ranges of the [subelements](crate::analysis::subelements) of a value or of memory.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct FieldRanges {
    /// In order, and without gaps.
    runs: Vec<(Range<u32>, LiveRange)>,
}

impl FieldRanges {
    /// The ranges of `count` leaves, from definitions and users that each touch some of them.
    pub fn new(
        db: &dyn Db,
        function: Function<'_>,
        count: u32,
        defs: impl IntoIterator<Item = (Definition, Range<u32>)>,
        users: impl IntoIterator<Item = (InstId, Range<u32>)>,
    ) -> FieldRanges {
        let defs = defs.into_iter().map(|(def, leaves)| (Event::Def(def), leaves));
        let users = users.into_iter().map(|(user, leaves)| (Event::Use(user), leaves));
        let events: Vec<_> = defs.chain(users).collect();
        let ends = events.iter().flat_map(|(_, leaves)| [leaves.start, leaves.end]);
        let mut cuts: Vec<u32> = ends.filter(|&cut| cut < count).chain([0, count]).collect();
        cuts.sort_unstable();
        cuts.dedup();

        let mut by_run = vec![Vec::new(); cuts.len() - 1];
        let run_from = |leaf: u32| cuts.partition_point(|&cut| cut < leaf.min(count));
        for (event, leaves) in events {
            (run_from(leaves.start)..run_from(leaves.end)).for_each(|run| by_run[run].push(event));
        }

        let ranges = by_run.into_iter().map(|it| LiveRange::of_events(db, function, it));
        FieldRanges { runs: cuts.windows(2).map(|cut| cut[0]..cut[1]).zip(ranges).collect() }
    }

    /// All runs of leaves, in order, each with the range that its leaves share.
    pub fn runs(&self) -> &[(Range<u32>, LiveRange)] {
        &self.runs
    }

    /// The runs that hold some of these leaves.
    pub fn overlapping(&self, leaves: Range<u32>) -> &[(Range<u32>, LiveRange)] {
        let rest = &self.runs[self.runs.partition_point(|(run, _)| run.end <= leaves.start)..];
        &rest[..rest.partition_point(|(run, _)| run.start < leaves.end && !leaves.is_empty())]
    }
}
