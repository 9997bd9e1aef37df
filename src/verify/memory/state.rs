//! What may hold of each leaf of memory, on some path.

use super::events::{Action, Event};
use super::locations::Locations;
use crate::analysis::dataflow::{Lattice, LeafMap};
use crate::ir::InstId;
use crate::verify::replay::Problem;

/// Whether a leaf that is not trivial has something to destroy.
///
/// As in Swift, a leaf need not be destroyed on a path that has stored a trivial case of an enum
/// in it, or has passed any switch that found one: that may have been on a copy of its value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum Cleanup {
    /// Each path is such a one.
    Excused,
    /// On each other path it has no value.
    NotNeeded,
    /// On some other path it has one.
    Needed,
}

impl Lattice for Cleanup {
    fn join(&mut self, other: &Self) -> bool {
        let is_greater = other > self;
        *self = (*self).max(*other);
        is_greater
    }
}

/// The state of all leaves.
#[derive(Clone, PartialEq)]
pub(super) struct MemoryState {
    /// Whether each leaf that is not trivial may be uninitialized.
    pub nontrivial: LeafMap<bool>,
    /// Whether each trivial leaf may be uninitialized.
    pub trivial: LeafMap<bool>,
    pub cleanups: LeafMap<Cleanup>,
}

impl Lattice for MemoryState {
    fn join(&mut self, other: &Self) -> bool {
        self.nontrivial.join(&other.nontrivial)
            | self.trivial.join(&other.trivial)
            | self.cleanups.join(&other.cleanups)
    }
}

/// The dataflow problem of one function's memory.
pub(super) struct Memory {
    pub locations: Locations,
    pub events: Vec<(InstId, Event)>,
}

impl Problem for Memory {
    type State = MemoryState;
    type Event = Event;

    fn initial(&self) -> MemoryState {
        let count = self.locations.nontrivial.len() as u32;
        MemoryState {
            nontrivial: LeafMap::new(count, true),
            trivial: LeafMap::new(self.locations.trivial.len() as u32, true),
            cleanups: LeafMap::new(count, Cleanup::NotNeeded),
        }
    }

    fn events(&self) -> &[(InstId, Event)] {
        &self.events
    }

    fn outlasts_block(&self, event: &Event) -> bool {
        use Action::{Deinitialize, FoundTrivialCase, Initialize, OtherCase, Receive, TrivialCase};
        match event.action {
            FoundTrivialCase => true,
            Initialize | Receive | Deinitialize | TrivialCase | OtherCase => {
                !self.locations.get(event.location).is_local_to_a_block
            }
            _ => false,
        }
    }

    fn apply(&self, event: &Event, state: &mut MemoryState) {
        let location = self.locations.get(event.location);
        let leaves = location.nontrivial.clone();
        match event.action {
            Action::Initialize | Action::Receive | Action::Deinitialize => {
                let is_empty = event.action == Action::Deinitialize;
                state.nontrivial.set(leaves.clone(), is_empty);
                state.trivial.set(location.trivial.clone(), is_empty);
                let cleanup = if is_empty { Cleanup::NotNeeded } else { Cleanup::Needed };
                for (run, _) in state.cleanups.runs_where(leaves, |&it| it != Cleanup::Excused) {
                    state.cleanups.set(run, cleanup);
                }
            }
            Action::TrivialCase => state.cleanups.set(leaves, Cleanup::Excused),
            Action::OtherCase => state.cleanups.set(leaves, Cleanup::Needed),
            Action::FoundTrivialCase => state.cleanups.set(0..u32::MAX, Cleanup::Excused),
            _ => {}
        }
    }
}
