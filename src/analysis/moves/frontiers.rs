//! Dominance frontiers: the blocks where the paths from a block meet others.

use crate::Db;
use crate::analysis::table::Lists;
use crate::analysis::{dominators, predecessors, rpo};
use crate::ir::{BlockId, Function, index};

/// The dominance frontier of each block.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Frontiers(Lists<BlockId>);

impl Frontiers {
    /// The blocks that `block` does not strictly dominate, though it dominates a predecessor.
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        self.0.get(block)
    }
}

/// Finds the frontiers as Cooper, Harvey and Kennedy do, in time linear in their size.
#[salsa::tracked]
pub(crate) fn dominance_frontiers<'db>(db: &'db dyn Db, function: Function<'db>) -> Frontiers {
    let _timer = crate::Timer::start(db, "dominance_frontiers");
    let (tree, predecessors) = (dominators(db, function), predecessors(db, function));
    let count = function.body(db).blocks().len();
    let mut latest = vec![None; count];
    let mut pairs = Vec::new();
    for &join in rpo(db, function).blocks() {
        for &predecessor in predecessors.of(join) {
            let mut runner = Some(predecessor);
            while let Some(block) = runner.filter(|_| runner != tree.parent(join)) {
                if latest[index(block)].replace(join) == Some(join) {
                    break;
                }
                pairs.push((block, join));
                runner = tree.parent(block);
            }
        }
    }
    Frontiers(Lists::group(count, || pairs.iter().copied()))
}
