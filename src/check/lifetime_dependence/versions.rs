//! Puts a variable into SSA form, so that a dependence flows through memory as it does through values.

use rustc_hash::FxHashMap;

use super::graph::{Graph, NodeId, Role};
use crate::Db;
use crate::analysis::Definition;
use crate::analysis::dataflow::{FlowGraph, Max};
use crate::ir::{BlockId, Function, InstId};

/// Memory that may hold a dependent value. Its fields are not told apart.
pub(super) struct Variable {
    /// What it holds at first.
    pub initial: NodeId,
    /// In layout order.
    pub events: Vec<(InstId, Event)>,
}

#[derive(Clone, Copy)]
pub(super) enum Event {
    /// The node gets what the variable holds.
    Read(NodeId),
    /// The node is all that the variable holds from now on.
    Replace(NodeId),
    /// The same, and it takes in what was there before.
    Change(NodeId),
}

impl Event {
    pub fn written(self) -> Option<NodeId> {
        match self {
            Event::Read(_) => None,
            Event::Replace(version) | Event::Change(version) => Some(version),
        }
    }
}

impl Variable {
    /// Links each version to those that read it, with a new node wherever versions meet.
    pub fn link(&self, db: &dyn Db, function: Function<'_>, graph: &mut Graph) {
        let body = function.body(db);
        let home = graph.nodes[self.initial].definition.block(body);
        let writes =
            self.events.iter().filter_map(|&(at, it)| Some((body.block_of(at), it.written()?)));
        let last_writes: FxHashMap<BlockId, NodeId> = writes.collect();
        let flow = FlowGraph::new(db, function, home, last_writes.keys().copied());
        let phis: FxHashMap<BlockId, NodeId> =
            flow.joins().map(|it| (it, graph.add(Definition::Entry(it), Role::Silent))).collect();
        let solution = flow.forward(Max(self.initial), |block, state| {
            if let Some(&version) = last_writes.get(&block).or(phis.get(&block)) {
                *state = Max(version);
            }
        });

        for join in flow.joins() {
            for &from in flow.incoming(join).flatten() {
                if let (Some(version), Some(branch)) = (solution.exit(from), body.terminator(from))
                {
                    graph.link_at(version.0, phis[&join], branch);
                }
            }
        }
        for events in self.events.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0)) {
            let block = body.block_of(events[0].0);
            let entering = phis.get(&block).or(solution.entry(block).map(|it| &it.0));
            let Some(mut version) = entering.copied() else { continue };
            for &(_, event) in events {
                if let Event::Read(next) | Event::Change(next) = event {
                    graph.link(version, next);
                }
                version = event.written().unwrap_or(version);
            }
        }
    }
}
