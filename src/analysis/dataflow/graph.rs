//! The control-flow graph as one variable sees it: a sparse evaluation graph, after Choi, Cytron
//! and Ferrante.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::dominance_frontiers;
use crate::Db;
use crate::analysis::{Dominators, dominators};
use crate::ir::{BlockId, Function};

/// The index of a node. The variable's home is the first.
pub(super) type NodeId = usize;

/// A block that is kept in the graph.
pub(super) struct Node {
    pub block: BlockId,
    /// Whether the effects of several nodes may meet here.
    is_join: bool,
    /// The nodes from which a path leads here without passing another.
    pub predecessors: SmallVec<[NodeId; 2]>,
    pub successors: SmallVec<[NodeId; 2]>,
}

impl Node {
    fn new(block: BlockId, is_join: bool) -> Node {
        Node { block, is_join, predecessors: SmallVec::new(), successors: SmallVec::new() }
    }
}

/// The blocks that matter to one variable, and the paths between them.
pub struct FlowGraph<'db> {
    pub(super) db: &'db dyn Db,
    pub(super) function: Function<'db>,
    /// Most variables never leave their block, and then the tree is not asked for.
    tree: Option<&'db Dominators>,
    /// In preorder of the dominator tree.
    pub(super) nodes: SmallVec<[Node; 1]>,
    /// From each of these preorder numbers up to the next, the nearest node that dominates a block.
    nearest: Vec<(u32, NodeId)>,
}

impl<'db> FlowGraph<'db> {
    /// The graph of a variable that is defined in `home`, and that these `blocks` change.
    ///
    /// The variable exists in the blocks that `home` dominates, and is new each time `home` runs.
    /// Blocks may come in any order and repeat. Those where it does not exist are left out.
    pub fn new(
        db: &'db dyn Db,
        function: Function<'db>,
        home: BlockId,
        blocks: impl IntoIterator<Item = BlockId>,
    ) -> Self {
        let nodes = smallvec![Node::new(home, false)];
        let mut graph = FlowGraph { db, function, tree: None, nodes, nearest: Vec::new() };
        let mut others: Vec<BlockId> = blocks.into_iter().filter(|&it| it != home).collect();
        if !others.is_empty() {
            graph.tree = Some(dominators(db, function));
        }
        others.retain(|&block| graph.key_below_home(block).is_some());
        if !others.is_empty() {
            others.dedup();
            graph.add_nodes(others);
            graph.link_dominators();
            graph.link_joins();
        }
        graph
    }

    /// The blocks where different states may meet, each after those that dominate it.
    pub fn joins(&self) -> impl Iterator<Item = BlockId> {
        self.nodes.iter().filter(|node| node.is_join).map(|node| node.block)
    }

    /// The reachable predecessors of a join, in groups that are not empty and whose blocks all end
    /// in one forward state. This costs the number of groups, however many edges there are.
    pub fn incoming(&self, join: BlockId) -> impl Iterator<Item = &'db [BlockId]> {
        let tree = self.tree();
        let mut rest = dominance_frontiers(self.db, self.function).predecessors(join);
        std::iter::from_fn(move || {
            let first = tree.preorder(*rest.first()?)?;
            let next = self.nearest.get(self.nearest.partition_point(|it| it.0 <= first));
            let end = next.map_or(u32::MAX, |it| it.0);
            rest.split_off(..rest.partition_point(|&it| tree.preorder(it) < Some(end)))
        })
    }

    /// The nearest node that dominates a block, if the variable exists there.
    pub(super) fn node_above(&self, block: BlockId) -> Option<NodeId> {
        if block == self.nodes[0].block {
            return Some(0);
        }
        let key = self.key_below_home(block)?;
        let earlier = &self.nearest[..self.nearest.partition_point(|it| it.0 <= key)];
        Some(earlier.last().map_or(0, |it| it.1))
    }

    fn tree(&self) -> &'db Dominators {
        self.tree.unwrap_or_else(|| dominators(self.db, self.function))
    }

    fn below_home(&self) -> Range<u32> {
        self.tree().strictly_dominated(self.nodes[0].block)
    }

    fn key_below_home(&self, block: BlockId) -> Option<u32> {
        self.tree().preorder(block).filter(|key| self.below_home().contains(key))
    }

    fn add_nodes(&mut self, blocks: Vec<BlockId>) {
        let tree = self.tree();
        let keys = blocks.iter().filter_map(|&it| tree.preorder(it)).collect();
        let joins = dominance_frontiers(self.db, self.function).iterated(keys, &self.below_home());
        self.nodes.extend(joins.into_iter().map(|block| Node::new(block, true)));
        self.nodes.extend(blocks.into_iter().map(|block| Node::new(block, false)));
        self.nodes.sort_unstable_by_key(|node| (tree.preorder(node.block), !node.is_join));
        self.nodes.dedup_by_key(|node| node.block);
    }

    /// Fills `nearest`, and links each node that is no join to the one that dominates it.
    fn link_dominators(&mut self) {
        let tree = self.tree();
        // The nodes that dominate the current one, each with the end of its subtree.
        let mut open: Vec<(NodeId, u32)> = Vec::new();
        for node in 1..self.nodes.len() {
            let below = tree.strictly_dominated(self.nodes[node].block);
            let key = below.start - 1;
            self.close_subtrees(&mut open, key);
            if !self.nodes[node].is_join {
                self.link(open.last().map_or(0, |it| it.0), node);
            }
            self.nearest.push((key, node));
            open.push((node, below.end));
        }
        self.close_subtrees(&mut open, u32::MAX);
    }

    fn close_subtrees(&mut self, open: &mut Vec<(NodeId, u32)>, key: u32) {
        while let Some((_, end)) = open.pop_if(|&mut (_, end)| end <= key) {
            self.nearest.push((end, open.last().map_or(0, |it| it.0)));
        }
    }

    fn link_joins(&mut self) {
        for node in 1..self.nodes.len() {
            if !self.nodes[node].is_join {
                continue;
            }
            let groups = self.incoming(self.nodes[node].block);
            let mut sources: SmallVec<[NodeId; 4]> =
                groups.filter_map(|group| self.node_above(group[0])).collect();
            sources.sort_unstable();
            sources.dedup();
            sources.into_iter().for_each(|source| self.link(source, node));
        }
    }

    fn link(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from].successors.push(to);
        self.nodes[to].predecessors.push(from);
    }
}
