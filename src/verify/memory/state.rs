//! What may hold of each leaf of memory, on some path.

use super::events::{Action, Event};
use super::locations::Locations;
use crate::analysis::dataflow::{Lattice, LeafMap};
use crate::ir::InstId;
use crate::verify::replay::Problem;

/// The state of all leaves.
#[derive(Clone, PartialEq)]
pub(super) struct MemoryState {
    /// Whether each leaf that is not trivial may be uninitialized.
    pub empty_nontrivial: LeafMap<bool>,
    /// Whether each trivial leaf may be uninitialized.
    pub empty_trivial: LeafMap<bool>,
    /// Whether a value in each leaf that is not trivial may have to be destroyed. As in Swift, it
    /// need not be on a path that has stored a trivial case of an enum there, or has passed any
    /// switch that found one, since that may have been on a copy of the value.
    may_be_nontrivial_case: LeafMap<bool>,
    /// Whether each such leaf has a value on a path where that must be destroyed.
    pub needs_destroy: LeafMap<bool>,
}

impl Lattice for MemoryState {
    fn join(&mut self, other: &Self) -> bool {
        self.empty_nontrivial.join(&other.empty_nontrivial)
            | self.empty_trivial.join(&other.empty_trivial)
            | self.may_be_nontrivial_case.join(&other.may_be_nontrivial_case)
            | self.needs_destroy.join(&other.needs_destroy)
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
            empty_nontrivial: LeafMap::new(count, true),
            empty_trivial: LeafMap::new(self.locations.trivial.len() as u32, true),
            may_be_nontrivial_case: LeafMap::new(count, true),
            needs_destroy: LeafMap::new(count, false),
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
                state.empty_nontrivial.set(leaves.clone(), is_empty);
                state.empty_trivial.set(location.trivial.clone(), is_empty);
                match is_empty {
                    true => state.needs_destroy.set(leaves, false),
                    false => state.needs_destroy.copy_from(&state.may_be_nontrivial_case, leaves),
                }
            }
            Action::TrivialCase | Action::FoundTrivialCase => {
                let leaves = if event.action == Action::TrivialCase { leaves } else { 0..u32::MAX };
                state.may_be_nontrivial_case.set(leaves.clone(), false);
                state.needs_destroy.set(leaves, false);
            }
            Action::OtherCase => {
                state.may_be_nontrivial_case.set(leaves.clone(), true);
                state.needs_destroy.set(leaves, true);
            }
            _ => {}
        }
    }
}
