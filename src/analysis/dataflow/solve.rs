//! The fixed point of a problem on a [`FlowGraph`].

use std::collections::BinaryHeap;

use smallvec::{SmallVec, smallvec};

use super::graph::NodeId;
use super::{FlowGraph, Lattice};
use crate::analysis::rpo;
use crate::ir::BlockId;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Forward,
    Backward,
}

/// The states at the two ends of each block.
pub struct Solution<'a, L> {
    graph: &'a FlowGraph<'a>,
    direction: Direction,
    states: States<L>,
}

/// For each node, the state that its transfer starts from and the one that it makes.
type States<L> = SmallVec<[(Option<L>, Option<L>); 1]>;

impl<'db> FlowGraph<'db> {
    /// Solves a problem in the order of execution, from the `initial` state at the top of the home.
    ///
    /// `transfer` takes a state from the top of a block to its end. It must be monotone, and may be
    /// called for a block that has no events. What a terminator does on just one of its edges
    /// belongs at the top of that successor.
    pub fn forward<L: Lattice>(
        &self,
        initial: L,
        transfer: impl FnMut(BlockId, &mut L),
    ) -> Solution<'_, L> {
        let mut states: States<L> = smallvec![(None, None); self.nodes.len()];
        states[0].0 = Some(initial);
        Solution { graph: self, direction: Direction::Forward, states }.solve(transfer)
    }

    /// Solves a problem against the order of execution. `transfer` takes a state from the end of a
    /// block to its top, and must be monotone.
    ///
    /// A path that passes no further block of the graph adds nothing, so `bottom` is the state that
    /// a join leaves no trace of. If the function's exits matter, make them blocks of the graph. The
    /// solution knows only those blocks, so the graph must also have each that is asked about.
    pub fn backward<L: Lattice>(
        &self,
        bottom: L,
        transfer: impl FnMut(BlockId, &mut L),
    ) -> Solution<'_, L> {
        let states = smallvec![(Some(bottom), None); self.nodes.len()];
        Solution { graph: self, direction: Direction::Backward, states }.solve(transfer)
    }
}

impl<'a, L: Lattice> Solution<'a, L> {
    /// The state at the top of a block. There is none where the variable does not exist, and in a
    /// backward solution none for a block outside the graph.
    pub fn entry(&self, block: BlockId) -> Option<&L> {
        self.at(block, self.direction == Direction::Forward)
    }

    /// The state at the end of a block, for the same blocks as [`entry`](Self::entry).
    pub fn exit(&self, block: BlockId) -> Option<&L> {
        self.at(block, self.direction == Direction::Backward)
    }

    fn at(&self, block: BlockId, is_input: bool) -> Option<&L> {
        let node = self.graph.node_above(block)?;
        let (input, output) = &self.states[node];
        match self.graph.nodes[node].block == block {
            true if is_input => input.as_ref(),
            false if self.direction == Direction::Backward => None,
            _ => output.as_ref(),
        }
    }

    /// The nodes that a node gets its state from, and those that it gives its own to.
    fn neighbours(&self, node: NodeId) -> (&'a [NodeId], &'a [NodeId]) {
        let node = &self.graph.nodes[node];
        match self.direction {
            Direction::Forward => (&node.predecessors, &node.successors),
            Direction::Backward => (&node.successors, &node.predecessors),
        }
    }

    /// Works in sweeps that each visit a node at most once, and that take turns in preferring early
    /// and late nodes. One sweep then carries a fact out of a whole nest of loops and the next
    /// carries it back in, where sweeps in one order would need one for each level.
    fn solve(mut self, mut transfer: impl FnMut(BlockId, &mut L)) -> Self {
        let graph = self.graph;
        if graph.nodes.len() == 1 {
            self.visit(0, &mut transfer, |_| {});
            return self;
        }
        let order = rpo(graph.db, graph.function);
        let mut deferred: Vec<NodeId> =
            (0..graph.nodes.len()).filter(|&node| self.states[node].0.is_some()).collect();
        let mut is_pending: Vec<bool> = self.states.iter().map(|it| it.0.is_some()).collect();
        let mut last_sweep = vec![0_usize; graph.nodes.len()];
        let mut queue = BinaryHeap::new();
        let mut sweep = 0;
        while !deferred.is_empty() {
            sweep += 1;
            let prefers_early = (sweep % 2 == 1) == (self.direction == Direction::Forward);
            let ranked = |node: NodeId| {
                let number = order.number(graph.nodes[node].block).unwrap_or(0);
                (if prefers_early { !number } else { number }, node)
            };
            queue.extend(deferred.drain(..).map(ranked));
            while let Some((_, node)) = queue.pop() {
                is_pending[node] = false;
                last_sweep[node] = sweep;
                self.visit(node, &mut transfer, |changed| {
                    match std::mem::replace(&mut is_pending[changed], true) {
                        true => {}
                        false if last_sweep[changed] == sweep => deferred.push(changed),
                        false => queue.push(ranked(changed)),
                    }
                });
            }
        }
        self
    }

    /// Applies a node's transfer, passes the result on, and names the nodes that need a visit for it.
    fn visit(
        &mut self,
        node: NodeId,
        transfer: &mut impl FnMut(BlockId, &mut L),
        mut on_change: impl FnMut(NodeId),
    ) {
        let Some(mut state) = self.states[node].0.clone() else { return };
        transfer(self.graph.nodes[node].block, &mut state);
        if self.states[node].1.as_ref() == Some(&state) {
            return;
        }
        for &next in self.neighbours(node).1 {
            let has_other_sources = self.neighbours(next).0.len() > 1;
            let has_changed = match &mut self.states[next].0 {
                Some(known) if has_other_sources => known.join(&state),
                input => {
                    *input = Some(state.clone());
                    true
                }
            };
            if has_changed {
                on_change(next);
            }
        }
        self.states[node].1 = Some(state);
    }
}
