//! The blocks from which the function cannot be left. Lifetimes need not end in them.

use fixedbitset::FixedBitSet;

use super::predecessors;
use crate::Db;
use crate::ir::{BlockId, Function, index};

/// The blocks whose every path ends in `unreachable` or goes on for ever.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DeadEnds {
    reaches_exit: FixedBitSet,
}

impl DeadEnds {
    /// Whether no path leads from the block to a return, a throw or an `unwind`.
    pub fn contains(&self, block: BlockId) -> bool {
        !self.reaches_exit.contains(index(block))
    }
}

/// Finds the dead-end blocks.
#[salsa::tracked]
pub fn dead_end_blocks<'db>(db: &'db dyn Db, function: Function<'db>) -> DeadEnds {
    let _timer = crate::Timer::start(db, "dead_end_blocks");
    let (body, predecessors) = (function.body(db), predecessors(db, function));
    let mut reaches_exit = FixedBitSet::with_capacity(body.blocks().len());
    let mut pending: Vec<BlockId> = body.exits().map(|exit| body.block_of(exit)).collect();
    while let Some(block) = pending.pop() {
        if !reaches_exit.put(index(block)) {
            pending.extend(predecessors.of(block));
        }
    }
    DeadEnds { reaches_exit }
}
