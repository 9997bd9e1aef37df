//! Sets of numbers that are mostly long runs.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set of numbered places: the end of each interval by its start. No two intervals touch.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct PointSet(BTreeMap<u32, u32>);

impl PointSet {
    /// The intervals, in ascending order.
    pub fn intervals(&self) -> impl Iterator<Item = Range<u32>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    /// The last interval that starts before a point.
    fn before(&self, point: u32) -> Option<Range<u32>> {
        self.0.range(..point).next_back().map(|(&start, &end)| start..end)
    }

    /// The interval that holds a point.
    pub fn interval_at(&self, point: u32) -> Option<Range<u32>> {
        self.before(point + 1).filter(|interval| interval.end > point)
    }

    pub fn insert(&mut self, mut new: Range<u32>) {
        if new.is_empty() {
            return;
        }
        while let Some(old) = self.before(new.end + 1).filter(|old| old.end >= new.start) {
            self.0.remove(&old.start);
            new = old.start.min(new.start)..old.end.max(new.end);
        }
        self.0.insert(new.start, new.end);
    }

    pub fn contains(&self, point: u32) -> bool {
        self.interval_at(point).is_some()
    }
}
