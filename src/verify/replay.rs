//! Runs a list of events on the [solver](crate::analysis::dataflow), and shows each its state.

use super::checker::Checker;
use crate::analysis::dataflow::{FlowGraph, Lattice, Solution};
use crate::ir::{BlockId, InstId};

/// A forward problem whose state is that of the whole function.
pub(super) trait Problem {
    type State: Lattice;
    type Event;

    /// The state at the entry, and at the top of each unreachable block.
    fn initial(&self) -> Self::State;

    /// The events in layout order, each with its instruction.
    fn events(&self) -> &[(InstId, Self::Event)];

    /// Whether an event can change the state at the end of its block.
    fn outlasts_block(&self, event: &Self::Event) -> bool;

    fn apply(&self, event: &Self::Event, state: &mut Self::State);
}

/// The states of a [`Problem`] at the ends of blocks.
pub(super) struct States<'a, P: Problem> {
    problem: &'a P,
    solution: Solution<'a, P::State>,
}

impl<P: Problem> States<'_, P> {
    /// The state at the end of a block, unless it is unreachable.
    pub fn exit(&self, block: BlockId) -> Option<&P::State> {
        self.solution.exit(block)
    }

    fn entry(&self, block: BlockId) -> P::State {
        self.solution.entry(block).cloned().unwrap_or_else(|| self.problem.initial())
    }
}

/// Solves a problem, and visits each event, by its index, with the state before it.
pub(super) fn replay<P: Problem>(
    checker: &Checker<'_>,
    problem: &P,
    mut visit: impl FnMut(usize, &P::State, &States<'_, P>),
) {
    let (body, events) = (checker.body, problem.events());
    let lasting = Vec::from_iter(events.iter().filter(|(_, event)| problem.outlasts_block(event)));
    let changed = lasting.iter().map(|(inst, _)| body.block_of(*inst));
    let graph = FlowGraph::new(checker.db, checker.function, checker.order.blocks()[0], changed);
    let solution = graph.forward(problem.initial(), |block, state| {
        let rest = &lasting[lasting.partition_point(|(inst, _)| body.block_of(*inst) < block)..];
        for (_, event) in rest.iter().take_while(|(inst, _)| body.block_of(*inst) == block) {
            problem.apply(event, state);
        }
    });
    let states = States { problem, solution };
    let mut position = 0;
    for own in events.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0)) {
        let mut state = states.entry(body.block_of(own[0].0));
        for (_, event) in own {
            if checker.is_full() {
                return;
            }
            visit(position, &state, &states);
            problem.apply(event, &mut state);
            position += 1;
        }
    }
}
