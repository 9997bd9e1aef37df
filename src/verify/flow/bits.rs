//! A set of numbers whose copies share what they have in common.
//!
//! It is a Patricia tree of 64-bit words. A copy takes constant time, a change logarithmic time,
//! and a comparison only visits what has changed since the two sets parted. That is what lets
//! dataflow keep a set per block without a bit per block and value.

use std::ops::Range;
use std::rc::Rc;

const WORD: u32 = u64::BITS;

#[derive(Clone, Default, Debug)]
pub(super) enum Bits {
    #[default]
    Empty,
    /// The number of a word, and its bits, which are not all clear.
    Word(u32, u64),
    Fork(Rc<Fork>),
}

/// Two sets, neither empty, whose word numbers first differ in one binary digit.
#[derive(Clone, Debug)]
pub(super) struct Fork {
    /// The least word number that belongs in the upper half. Its lowest set digit is that one.
    middle: u32,
    halves: [Bits; 2],
}

impl Fork {
    fn half_for(&self, word: u32) -> usize {
        usize::from(word >= self.middle)
    }
}

/// The words that a range touches, each with its bits that lie in the range.
fn words(range: Range<u32>) -> impl Iterator<Item = (u32, u64)> {
    (range.start / WORD..range.end.div_ceil(WORD)).map(move |word| (word, mask(word, &range)))
}

fn mask(word: u32, range: &Range<u32>) -> u64 {
    let from = |bit: u32| u64::MAX.checked_shl(bit.saturating_sub(word * WORD)).unwrap_or(0);
    from(range.start) & !from(range.end)
}

fn for_each_bit(word: u32, mut bits: u64, visit: &mut impl FnMut(u32)) {
    while bits != 0 {
        visit(word * WORD + bits.trailing_zeros());
        bits &= bits - 1;
    }
}

impl Bits {
    pub fn insert(&mut self, range: Range<u32>) {
        words(range).for_each(|(word, mask)| self.change(word, |bits| bits | mask));
    }

    pub fn remove(&mut self, range: Range<u32>) {
        words(range).for_each(|(word, mask)| self.change(word, |bits| bits & !mask));
    }

    /// Visits the numbers of a range that are not in the set.
    pub fn for_each_missing(&self, range: Range<u32>, visit: &mut impl FnMut(u32)) {
        words(range).for_each(|(word, mask)| for_each_bit(word, mask & !self.word(word), visit));
    }

    /// Visits the numbers of a range that are in the set, at no cost for the others.
    pub fn for_each_present(&self, range: &Range<u32>, visit: &mut impl FnMut(u32)) {
        let span = self.span();
        if span.end * WORD <= range.start || range.end <= span.start * WORD {
            return;
        }
        match self {
            Bits::Empty => {}
            Bits::Word(word, bits) => for_each_bit(*word, bits & mask(*word, range), visit),
            Bits::Fork(fork) => fork.halves.iter().for_each(|it| it.for_each_present(range, visit)),
        }
    }

    /// Visits the numbers that are in this set and not in the other.
    pub fn for_each_beyond(&self, mut other: &Bits, visit: &mut impl FnMut(u32)) {
        match self {
            Bits::Empty => {}
            Bits::Word(word, bits) => for_each_bit(*word, bits & !other.word(*word), visit),
            Bits::Fork(fork) => {
                while let Bits::Fork(wider) = other
                    && other.span().len() > self.span().len()
                {
                    other = &wider.halves[wider.half_for(fork.middle)];
                }
                if !matches!(other, Bits::Fork(same) if Rc::ptr_eq(fork, same)) {
                    fork.halves.iter().for_each(|half| half.for_each_beyond(other, visit));
                }
            }
        }
    }

    /// Removes what the other set lacks, and says whether there was any.
    pub fn intersect(&mut self, other: &Bits) -> bool {
        let mut has_changed = false;
        self.clone().for_each_beyond(other, &mut |bit| {
            self.remove(bit..bit + 1);
            has_changed = true;
        });
        has_changed
    }

    /// The word numbers that belong in this node.
    fn span(&self) -> Range<u32> {
        match self {
            Bits::Empty => 0..0,
            Bits::Word(word, _) => *word..word + 1,
            Bits::Fork(fork) => {
                let half = 1 << fork.middle.trailing_zeros();
                fork.middle - half..fork.middle + half
            }
        }
    }

    fn word(&self, word: u32) -> u64 {
        let mut node = self;
        loop {
            match node {
                Bits::Fork(fork) => node = &fork.halves[fork.half_for(word)],
                Bits::Word(found, bits) if *found == word => return *bits,
                _ => return 0,
            }
        }
    }

    /// Leaves the tree shared if the word stays as it is.
    fn change(&mut self, word: u32, change: impl FnOnce(u64) -> u64) {
        let old = self.word(word);
        let new = change(old);
        if new != old {
            self.store(word, new);
        }
    }

    fn store(&mut self, word: u32, bits: u64) {
        let span = self.span();
        let leaf = if bits == 0 { Bits::Empty } else { Bits::Word(word, bits) };
        match self {
            Bits::Fork(fork) if span.contains(&word) => {
                let (half, fork) = (fork.half_for(word), Rc::make_mut(fork));
                fork.halves[half].store(word, bits);
                if matches!(fork.halves[half], Bits::Empty) {
                    *self = std::mem::take(&mut fork.halves[1 - half]);
                }
            }
            _ if span.is_empty() || span.contains(&word) => *self = leaf,
            _ => {
                let digit = (word ^ span.start).ilog2();
                let middle = (word >> digit | 1) << digit;
                let old = std::mem::take(self);
                let halves = if word < middle { [leaf, old] } else { [old, leaf] };
                *self = Bits::Fork(Rc::new(Fork { middle, halves }));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn visited(walk: impl FnOnce(&mut dyn FnMut(u32))) -> Vec<u32> {
        let mut bits = Vec::new();
        walk(&mut |bit| bits.push(bit));
        bits
    }

    #[test]
    fn copies_of_a_set_behave_like_plain_sets() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sets = vec![(Bits::Empty, BTreeSet::new())];
        for _ in 0..2000 {
            let (mut set, mut model) = random.choice(&sets).unwrap().clone();
            let (other, other_model) = random.choice(&sets).unwrap();
            let start = random.u32(..1500);
            let range = start..start + random.u32(..200);

            let (present, missing): (Vec<u32>, _) =
                range.clone().partition(|it| model.contains(it));
            let beyond: Vec<u32> = model.difference(other_model).copied().collect();
            assert_eq!(visited(|mut it| set.for_each_present(&range, &mut it)), present);
            assert_eq!(visited(|mut it| set.for_each_missing(range.clone(), &mut it)), missing);
            assert_eq!(visited(|mut it| set.for_each_beyond(other, &mut it)), beyond);

            match random.u32(..8) {
                0 => {
                    assert_eq!(set.intersect(other), !beyond.is_empty());
                    model.retain(|it| other_model.contains(it));
                }
                1..4 => {
                    model.retain(|it| !range.contains(it));
                    set.remove(range);
                }
                _ => {
                    model.extend(range.clone());
                    set.insert(range);
                }
            }
            sets.push((set, model));
        }
    }
}
