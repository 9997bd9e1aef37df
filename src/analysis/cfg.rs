//! The order and the predecessors of blocks.

use super::table::Lists;
use crate::Db;
use crate::ir::{BlockId, Function, index};

/// The reachable blocks, entry first, each before its successors unless the edge closes a loop.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Rpo {
    blocks: Box<[BlockId]>,
    /// `u32::MAX` for a block that cannot be reached.
    numbers: Box<[u32]>,
}

impl Rpo {
    /// The blocks in reverse post-order.
    pub fn blocks(&self) -> &[BlockId] {
        &self.blocks
    }

    /// A block's place in the order, unless it cannot be reached.
    pub fn number(&self, block: BlockId) -> Option<usize> {
        Some(self.numbers[index(block)])
            .filter(|&number| number != u32::MAX)
            .map(|number| number as usize)
    }

    /// Whether a path leads from the entry to the block.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.number(block).is_some()
    }
}

/// Numbers the blocks in reverse post-order. Of two successors, the first tends to come first.
#[salsa::tracked]
pub fn rpo<'db>(db: &'db dyn Db, function: Function<'db>) -> Rpo {
    let _timer = crate::Timer::start(db, "rpo");
    let body = function.body(db);
    let mut numbers = vec![u32::MAX; body.blocks().len()];
    let mut blocks = Vec::with_capacity(numbers.len());
    let mut stack = smallvec::SmallVec::<[_; 8]>::new();
    let mut next = body.entry();
    loop {
        if let Some(block) =
            next.filter(|&block| std::mem::replace(&mut numbers[index(block)], 0) != 0)
        {
            stack.push((block, body.successors(block)));
        }
        let Some((block, successors)) = stack.last_mut() else { break };
        next = successors.next_back();
        if next.is_none() {
            blocks.push(*block);
            stack.pop();
        }
    }
    blocks.reverse();
    (0..).zip(&blocks).for_each(|(number, &block)| numbers[index(block)] = number);
    Rpo { blocks: blocks.into(), numbers: numbers.into() }
}

/// The blocks that branch to each block.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Predecessors(Lists<BlockId>);

impl Predecessors {
    /// One entry per edge, in layout order, from reachable and unreachable blocks alike.
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        self.0.get(block)
    }
}

/// Finds the predecessors of each block.
#[salsa::tracked]
pub fn predecessors<'db>(db: &'db dyn Db, function: Function<'db>) -> Predecessors {
    let _timer = crate::Timer::start(db, "predecessors");
    let body = function.body(db);
    let edges = || body.blocks().flat_map(|from| body.successors(from).map(move |to| (to, from)));
    Predecessors(Lists::group(body.blocks().len(), edges))
}
