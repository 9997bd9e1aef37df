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

    /// The set with its earliest intervals alone.
    pub fn first_intervals(&self, count: usize) -> PointSet {
        PointSet(self.intervals().take(count).map(|it| (it.start, it.end)).collect())
    }

    /// Adds another set, at the cost of the smaller of the two.
    pub fn absorb(&mut self, mut other: PointSet) {
        if other.0.len() > self.0.len() {
            std::mem::swap(self, &mut other);
        }
        other.intervals().for_each(|interval| self.insert(interval));
    }

    fn meets(&self, points: Range<u32>) -> bool {
        !points.is_empty() && self.before(points.end).is_some_and(|it| it.end > points.start)
    }

    pub fn covers(&self, other: &PointSet) -> bool {
        other
            .intervals()
            .all(|inner| self.before(inner.start + 1).is_some_and(|it| it.end >= inner.end))
    }

    /// Whether the two have a point in common, apart from `except`.
    pub fn overlaps(&self, other: &PointSet, except: Option<u32>) -> bool {
        let (small, large) =
            if self.0.len() < other.0.len() { (self, other) } else { (other, self) };
        small.intervals().any(|points| match except.filter(|point| points.contains(point)) {
            Some(point) => large.meets(points.start..point) || large.meets(point + 1..points.end),
            None => large.meets(points),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn intervals_agree_with_plain_sets() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut any = || {
            let (mut set, mut points) = (PointSet::default(), BTreeSet::new());
            for _ in 0..random.usize(..5) {
                let start = random.u32(..30);
                let interval = start..start + random.u32(..8);
                points.extend(interval.clone());
                set.insert(interval);
            }
            (set, points)
        };
        for except in (0..40).cycle().take(2000) {
            let ((mut a, in_a), (b, in_b)) = (any(), any());
            assert_eq!(a.covers(&b), in_a.is_superset(&in_b));
            assert_eq!(a.overlaps(&b, None), !in_a.is_disjoint(&in_b));
            assert_eq!(
                a.overlaps(&b, Some(except)),
                in_a.intersection(&in_b).any(|&it| it != except)
            );
            a.absorb(b);
            assert!((0..40).filter(|&point| a.contains(point)).eq(in_a.union(&in_b).copied()));
        }
    }
}
