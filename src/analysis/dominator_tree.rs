//! The dominator tree, by the algorithm of Lengauer and Tarjan with path compression.

use std::ops::Range;

use smallvec::SmallVec;

use super::predecessors;
use crate::Db;
use crate::ir::{BlockId, Body, Function, InstId, ValueDef, ValueId, index};

/// Which blocks lie on every path from the entry to which. Each question takes constant time.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Dominators {
    parents: Box<[Option<BlockId>]>,
    /// The preorder numbers of each block's subtree. Empty for a block that cannot be reached.
    subtrees: Box<[Range<u32>]>,
}

impl Dominators {
    /// The immediate dominator. The entry and unreachable blocks have none.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[index(block)]
    }

    /// Whether every path from the entry to `b` passes `a`, as it does if there is no such path.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        let inner = &self.subtrees[index(b)];
        inner.is_empty() || self.subtrees[index(a)].contains(&inner.start)
    }

    /// Whether instruction `a` has run whenever `b` is about to.
    pub fn precedes(&self, body: &Body, a: InstId, b: InstId) -> bool {
        let (first, second) = (body.block_of(a), body.block_of(b));
        if first == second { a < b } else { self.dominates(first, second) }
    }

    /// Whether a value is defined whenever an instruction is about to run.
    pub fn is_available(&self, body: &Body, value: ValueId, at: InstId) -> bool {
        match body[value].def() {
            ValueDef::Param(block, _) => self.dominates(block, body.block_of(at)),
            ValueDef::Result(inst, _) => self.precedes(body, inst, at),
            ValueDef::Undef => true,
            ValueDef::Missing => false,
        }
    }

    /// The nearest block that dominates both. This costs its distance from `a`.
    pub fn common(&self, a: BlockId, b: BlockId) -> BlockId {
        let mut ancestors = std::iter::successors(Some(a), |&block| self.parent(block));
        ancestors.find(|&block| self.dominates(block, b)).unwrap_or(b)
    }

    /// A block's number in a preorder of the tree, unless it cannot be reached.
    pub(crate) fn preorder(&self, block: BlockId) -> Option<u32> {
        self.subtrees[index(block)].clone().next()
    }

    /// The preorder numbers of the other blocks that a block dominates.
    pub(crate) fn strictly_dominated(&self, block: BlockId) -> Range<u32> {
        let subtree = &self.subtrees[index(block)];
        subtree.end.min(subtree.start + 1)..subtree.end
    }
}

/// Builds the dominator tree.
#[salsa::tracked]
pub fn dominators<'db>(db: &'db dyn Db, function: Function<'db>) -> Dominators {
    let _timer = crate::Timer::start(db, "dominators");
    let body = function.body(db);
    let predecessors = predecessors(db, function);
    let Search { blocks, numbers, parents } = Search::of(body);

    // All that follows names a block by its number in the search.
    let mut forest = Forest::new(blocks.len());
    let mut dominator = vec![0; blocks.len()];
    let mut waiting = vec![SmallVec::<[usize; 2]>::new(); blocks.len()];
    for node in (1..blocks.len()).rev() {
        for from in predecessors.of(blocks[node]).iter().filter_map(|&from| numbers[index(from)]) {
            let best = forest.least_on_path(from);
            forest.semi[node] = forest.semi[node].min(forest.semi[best]);
        }
        waiting[forest.semi[node]].push(node);
        forest.ancestor[node] = Some(parents[node]);
        for below in std::mem::take(&mut waiting[parents[node]]) {
            let best = forest.least_on_path(below);
            dominator[below] =
                if forest.semi[best] < forest.semi[below] { best } else { parents[node] };
        }
    }
    for node in 1..blocks.len() {
        if dominator[node] != forest.semi[node] {
            dominator[node] = dominator[dominator[node]];
        }
    }

    let mut sizes = vec![1_u32; blocks.len()];
    (1..blocks.len()).rev().for_each(|node| sizes[dominator[node]] += sizes[node]);
    let mut tree = Dominators {
        parents: vec![None; numbers.len()].into(),
        subtrees: vec![0..0; numbers.len()].into(),
    };
    let mut next_child = vec![0_u32; blocks.len()];
    for (node, &block) in blocks.iter().enumerate() {
        let start = next_child[dominator[node]];
        next_child[dominator[node]] += sizes[node];
        next_child[node] = start + 1;
        tree.subtrees[index(block)] = start..start + sizes[node];
        tree.parents[index(block)] = (node > 0).then(|| blocks[dominator[node]]);
    }
    tree
}

/// A depth-first search from the entry.
struct Search {
    /// In preorder.
    blocks: Vec<BlockId>,
    numbers: Vec<Option<usize>>,
    parents: Vec<usize>,
}

impl Search {
    fn of(body: &Body) -> Search {
        let count = body.blocks().len();
        let mut search = Search {
            blocks: Vec::with_capacity(count),
            numbers: vec![None; count],
            parents: Vec::with_capacity(count),
        };
        let mut stack = SmallVec::<[_; 8]>::from_iter(body.entry().map(|entry| (entry, 0)));
        while let Some((block, parent)) = stack.pop() {
            if search.numbers[index(block)].is_none() {
                let number = search.blocks.len();
                search.numbers[index(block)] = Some(number);
                search.blocks.push(block);
                search.parents.push(parent);
                stack.extend(body.successors(block).map(|successor| (successor, number)));
            }
        }
        search
    }
}

/// The part of the search tree that has been processed, with compressed paths.
struct Forest {
    semi: Vec<usize>,
    ancestor: Vec<Option<usize>>,
    least: Vec<usize>,
    path: Vec<(usize, usize)>,
}

impl Forest {
    fn new(size: usize) -> Forest {
        Forest {
            semi: (0..size).collect(),
            ancestor: vec![None; size],
            least: (0..size).collect(),
            path: Vec::new(),
        }
    }

    /// The node with the least semidominator between a node and its root, the root left out.
    fn least_on_path(&mut self, node: usize) -> usize {
        let mut at = node;
        while let Some(above) = self.ancestor[at].filter(|&above| self.ancestor[above].is_some()) {
            self.path.push((at, above));
            at = above;
        }
        while let Some((below, above)) = self.path.pop() {
            if self.semi[self.least[above]] < self.semi[self.least[below]] {
                self.least[below] = self.least[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.least[node]
    }
}
