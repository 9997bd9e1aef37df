//! A root's events in the order in which they run, as the input of [dataflow] problems.
//!
//! [dataflow]: crate::analysis::dataflow

use std::ops::Range;

use super::{Action, Event, EventPoint, Root, RootKind};
use crate::Db;
use crate::analysis::dataflow::{FlowGraph, Lattice, LeafMap, Solution};
use crate::analysis::{Rpo, rpo};
use crate::ir::{BlockId, Body, Function};

/// One event, with what each problem asks about it.
pub(super) struct ScheduledEvent<'a> {
    /// Its index among the root's events.
    pub index: usize,
    /// Its place in the schedule. Only the back edge of a loop leads to a smaller one.
    pub position: usize,
    pub event: &'a Event,
    pub leaves: Range<u32>,
    pub block: BlockId,
}

pub(super) struct Schedule<'a> {
    pub db: &'a dyn Db,
    pub function: Function<'a>,
    pub body: &'a Body,
    pub root: &'a Root,
    pub graph: FlowGraph<'a>,
    /// Blocks are in reverse post-order.
    pub steps: Vec<ScheduledEvent<'a>>,
    order: &'a Rpo,
}

impl<'a> Schedule<'a> {
    pub fn new(db: &'a dyn Db, function: Function<'a>, root: &'a Root) -> Option<Self> {
        let (body, order, paths) = (function.body(db), rpo(db, function), &root.paths);
        let home = body.defining_block(root.value)?;
        let step = |(index, event): (usize, &'a Event)| {
            // The fields of an object that is not taken apart share its fate.
            let path =
                if root.storage == RootKind::Owned { paths.piece(event.path) } else { event.path };
            let block = body.block_of(event.point.inst());
            ScheduledEvent { index, position: 0, event, leaves: paths.leaves(path), block }
        };
        let mut steps: Vec<ScheduledEvent<'a>> = root.events.iter().enumerate().map(step).collect();
        steps.sort_by_key(|step| {
            let Event { point, action, .. } = *step.event;
            (
                order.number(step.block),
                point.inst(),
                matches!(point, EventPoint::At(_)),
                rank(action),
            )
        });
        steps.iter_mut().enumerate().for_each(|(position, step)| step.position = position);
        let graph = FlowGraph::new(db, function, home, steps.iter().map(|step| step.block));
        Some(Schedule { db, function, body, root, graph, steps, order })
    }

    /// A state for each of the root's leaves.
    pub fn leaf_map<T: Lattice>(&self, state: T) -> LeafMap<T> {
        LeafMap::new(self.root.paths.leaf_count(), state)
    }

    /// The steps, block by block.
    pub fn blocks(&self) -> impl Iterator<Item = &[ScheduledEvent<'a>]> {
        self.steps.chunk_by(|a, b| a.block == b.block)
    }

    fn steps_of(&self, block: BlockId) -> &[ScheduledEvent<'a>] {
        let is_earlier =
            |it: &ScheduledEvent<'_>| self.order.number(it.block) < self.order.number(block);
        let rest = &self.steps[self.steps.partition_point(is_earlier)..];
        &rest[..rest.partition_point(|step| step.block == block)]
    }

    /// Solves a forward problem, and shows `visit` each step with the state before it.
    pub fn forward<L: Lattice>(
        &self,
        initial: L,
        apply: impl Fn(&ScheduledEvent<'a>, &mut L),
        mut visit: impl FnMut(&ScheduledEvent<'a>, &L),
    ) -> Solution<'_, L> {
        let solution = self.graph.forward(initial, |block, state| {
            self.steps_of(block).iter().for_each(|step| apply(step, state));
        });
        for steps in self.blocks() {
            let Some(mut state) = solution.entry(steps[0].block).cloned() else { continue };
            for step in steps {
                visit(step, &state);
                apply(step, &mut state);
            }
        }
        solution
    }

    /// Solves a backward problem, and shows `visit` each step with the state after it.
    pub fn backward<L: Lattice>(
        &self,
        bottom: L,
        apply: impl Fn(&ScheduledEvent<'a>, &mut L),
        mut visit: impl FnMut(&ScheduledEvent<'a>, &L),
    ) {
        let solution = self.graph.backward(bottom, |block, state| {
            self.steps_of(block).iter().rev().for_each(|step| apply(step, state));
        });
        for steps in self.blocks() {
            let Some(mut state) = solution.exit(steps[0].block).cloned() else { continue };
            for step in steps.iter().rev() {
                visit(step, &state);
                apply(step, &mut state);
            }
        }
    }
}

/// The order among the events of one instruction. Taking comes first, so that an instruction which
/// also borrows the part is found out.
fn rank(action: Action) -> u8 {
    match action {
        Action::Take(_) => 0,
        _ if !action.is_change() => 1,
        _ => 2,
    }
}

/// The runs among some leaves whose state is the one wanted.
pub(super) fn runs_of<T: Lattice>(
    map: &LeafMap<T>,
    leaves: Range<u32>,
    wanted: T,
) -> impl Iterator<Item = Range<u32>> + use<T> {
    map.runs(leaves).into_iter().filter(move |(_, state)| *state == wanted).map(|(run, _)| run)
}
