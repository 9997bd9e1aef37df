//! Finds the edges of a whole run of blocks that lead outside a set, without looking at the others.

use std::ops::Range;

/// How many chunks of one level make up a chunk of the next. A small function has one level.
const FAN_OUT: usize = 16;

/// Pairs of numbers below a bound, as a merge-sort tree.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct EdgeIndex {
    /// Where the pairs with each first number start. One more entry ends the last.
    starts: Box<[u32]>,
    /// The second numbers, in the order of the first. Level `n` has them sorted within each chunk
    /// of `FAN_OUT` to the power of `n`.
    levels: Vec<Box<[u32]>>,
}

impl EdgeIndex {
    pub fn new(bound: u32, pairs: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut pairs: Vec<(u32, u32)> = pairs.collect();
        pairs.sort_unstable();
        let starts =
            (0..=bound).map(|near| pairs.partition_point(|it| it.0 < near) as u32).collect();
        let mut levels: Vec<Box<[u32]>> = vec![pairs.iter().map(|it| it.1).collect()];
        let mut chunk = FAN_OUT;
        while chunk <= pairs.len() {
            let mut level = levels[levels.len() - 1].clone();
            level.chunks_mut(chunk).for_each(<[u32]>::sort_unstable);
            levels.push(level);
            chunk *= FAN_OUT;
        }
        EdgeIndex { starts, levels }
    }

    /// The greatest second number below `limit` among the pairs whose first is in `near`.
    pub fn greatest_below(&self, near: &Range<u32>, limit: u32) -> Option<u32> {
        let [mut at, end] = [near.start, near.end].map(|it| self.starts[it as usize] as usize);
        let mut greatest = None;
        while at < end {
            let (mut level, mut chunk) = (0, 1);
            while at % (chunk * FAN_OUT) == 0 && at + chunk * FAN_OUT <= end {
                (level, chunk) = (level + 1, chunk * FAN_OUT);
            }
            let sorted = &self.levels[level][at..at + chunk];
            greatest = greatest.max(sorted[..sorted.partition_point(|&it| it < limit)].last());
            at += chunk;
        }
        greatest.copied()
    }
}
