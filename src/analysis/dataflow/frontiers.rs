//! Dominance frontiers: the blocks where the paths from a block meet others.
//!
//! Written out, the frontiers of nested loops or of a ladder of cleanups are quadratic. But a
//! block's frontier is nearly the union of its children's, so each is kept as a binary trie that
//! shares its unchanged branches with theirs. The keys are preorder numbers in the dominator tree,
//! which makes the blocks that one block dominates a range of keys.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::spans::{are_disjoint, halve};
use crate::Db;
use crate::analysis::dominators;
use crate::analysis::table::Lists;
use crate::ir::{BlockId, Function};

/// A set of keys within a span, which each level of the trie halves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
enum Set {
    Empty,
    One(u32),
    /// The index of its two halves.
    Fork(u32),
}

/// The dominance frontier of each block.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Frontiers {
    /// The reachable blocks, by key.
    blocks: Box<[BlockId]>,
    /// The frontiers, by key.
    sets: Box<[Set]>,
    forks: Vec<[Set; 2]>,
    predecessors: Lists<BlockId>,
}

impl Frontiers {
    /// The reachable predecessors of a block, each once, in the order of their keys.
    pub(super) fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block)
    }

    /// The iterated frontier of the blocks with some keys, as far as it lies `within` a range.
    pub(crate) fn iterated(&self, mut pending: Vec<u32>, within: &Range<u32>) -> Vec<BlockId> {
        let mut seen = FxHashSet::default();
        let mut joins = Vec::new();
        let mut branches = Vec::new();
        while let Some(key) = pending.pop() {
            branches.push((self.sets[key as usize], self.span()));
            while let Some((set, span)) = branches.pop() {
                match set {
                    Set::One(join) if within.contains(&join) && seen.insert(set) => {
                        joins.push(self.blocks[join as usize]);
                        pending.push(join);
                    }
                    Set::Fork(fork) if !are_disjoint(&span, within) && seen.insert(set) => {
                        branches.extend(self.forks[fork as usize].into_iter().zip(halve(&span)));
                    }
                    _ => {}
                }
            }
        }
        joins
    }

    /// Whether the frontier of the block with a key has a block `within` a range.
    pub(crate) fn meets(&self, key: u32, within: &Range<u32>) -> bool {
        self.has_any(self.sets[key as usize], self.span(), within)
    }

    fn has_any(&self, set: Set, span: Range<u32>, within: &Range<u32>) -> bool {
        match set {
            Set::One(key) => within.contains(&key),
            Set::Fork(fork) if !are_disjoint(&span, within) => {
                let mut halves = self.forks[fork as usize].into_iter().zip(halve(&span));
                halves.any(|(half, span)| self.has_any(half, span, within))
            }
            _ => false,
        }
    }

    fn span(&self) -> Range<u32> {
        0..self.blocks.len() as u32
    }

    fn halves(&self, set: Set, span: &Range<u32>) -> [Set; 2] {
        match set {
            Set::Empty => [Set::Empty; 2],
            Set::One(key) => halve(span).map(|it| if it.contains(&key) { set } else { Set::Empty }),
            Set::Fork(fork) => self.forks[fork as usize],
        }
    }

    /// The set with these halves, which is `old` if they are the halves of that.
    fn fork(&mut self, halves: [Set; 2], old: Set) -> Set {
        match (halves, old) {
            ([Set::Empty, only] | [only, Set::Empty], _) if !matches!(only, Set::Fork(_)) => only,
            (_, Set::Fork(fork)) if self.forks[fork as usize] == halves => old,
            _ => {
                self.forks.push(halves);
                Set::Fork(self.forks.len() as u32 - 1)
            }
        }
    }

    fn union(&mut self, a: Set, b: Set, span: Range<u32>) -> Set {
        match (a, b) {
            (Set::Empty, only) | (only, Set::Empty) => only,
            _ if a == b => a,
            _ => {
                let (of_a, of_b) = (self.halves(a, &span), self.halves(b, &span));
                let [low, high] = halve(&span);
                let halves =
                    [self.union(of_a[0], of_b[0], low), self.union(of_a[1], of_b[1], high)];
                self.fork(halves, if matches!(a, Set::Fork(_)) { a } else { b })
            }
        }
    }

    fn without(&mut self, set: Set, span: Range<u32>, keys: &Range<u32>) -> Set {
        match set {
            Set::One(key) if keys.contains(&key) => Set::Empty,
            Set::Fork(fork) if !are_disjoint(&span, keys) => {
                let ([lower, upper], [low, high]) = (self.forks[fork as usize], halve(&span));
                let halves = [self.without(lower, low, keys), self.without(upper, high, keys)];
                self.fork(halves, set)
            }
            _ => set,
        }
    }
}

/// Finds the frontiers from the leaves of the dominator tree upwards, as Cytron and others do.
#[salsa::tracked]
pub(crate) fn dominance_frontiers<'db>(db: &'db dyn Db, function: Function<'db>) -> Frontiers {
    let _timer = crate::Timer::start(db, "dominance_frontiers");
    let (body, tree) = (function.body(db), dominators(db, function));
    let mut blocks: Vec<BlockId> =
        body.blocks().filter(|&it| tree.preorder(it).is_some()).collect();
    blocks.sort_unstable_by_key(|&block| tree.preorder(block));
    let mut edges: Vec<(BlockId, BlockId)> =
        blocks.iter().flat_map(|&from| body.successors(from).map(move |to| (to, from))).collect();
    edges.sort_by_key(|&(to, _)| to);
    edges.dedup();
    let mut frontiers = Frontiers {
        sets: vec![Set::Empty; blocks.len()].into(),
        forks: Vec::new(),
        predecessors: Lists::group(body.blocks().len(), || edges.iter().copied()),
        blocks: blocks.into(),
    };
    let span = frontiers.span();
    for key in span.clone().rev() {
        let block = frontiers.blocks[key as usize];
        let below = tree.strictly_dominated(block);
        let mut set = frontiers.without(frontiers.sets[key as usize], span.clone(), &below);
        for successor in body.successors(block).filter_map(|it| tree.preorder(it)) {
            if !below.contains(&successor) {
                set = frontiers.union(set, Set::One(successor), span.clone());
            }
        }
        frontiers.sets[key as usize] = set;
        if let Some(parent) = tree.parent(block).and_then(|it| tree.preorder(it)) {
            let siblings = frontiers.sets[parent as usize];
            frontiers.sets[parent as usize] = frontiers.union(siblings, set, span.clone());
        }
    }
    frontiers
}
