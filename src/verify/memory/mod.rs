//! The rules of initialized memory, for the [`locations`] that can be followed:
//!
//! 1. what is read, taken or replaced is initialized on every path;
//! 2. what must be destroyed is not overwritten, freed or left behind on any path;
//! 3. at an exit, arguments are initialized as their conventions say;
//! 4. memory that holds a borrowed value is only read.
//!
//! It follows that paths which meet agree on what must be destroyed. Where they do not, the error
//! is shown at their meeting. In a dead end, only a stack slot that one block allocates and frees is
//! checked.

pub(super) mod borrowed;
mod events;
mod locations;
mod state;
mod trivial_cases;

use std::ops::Range;

use self::events::{Action, Event};
use self::locations::Locations;
use self::state::{Memory, MemoryState};
use super::checker::{Checker, Search};
use super::replay::{States, replay};
use crate::analysis::dataflow::LeafMap;
use crate::ir::{BlockId, Inst, InstId, Opcode, ValueId};
use crate::{Diagnostic, lookup};

pub(super) fn check(checker: &Checker<'_>) {
    let locations = Locations::find(checker);
    if locations.is_empty() {
        return;
    }
    let memory = Memory { events: events::events(checker, &locations), locations };
    replay(checker, &memory, |position, state, states| {
        let judge = Judge { checker, memory: &memory, position, state, states };
        judge.check();
    });
}

/// The first of some leaves that is set.
fn first(map: &LeafMap<bool>, leaves: Range<u32>) -> Option<u32> {
    map.find(leaves, |&is_set| is_set).map(|(leaf, _)| leaf)
}

/// A leaf, by its index among those of its kind.
#[derive(Clone, Copy)]
enum Leaf {
    Nontrivial(u32),
    Trivial(u32),
}

/// Compares what one event needs with the state before it.
struct Judge<'a, 'db> {
    checker: &'a Checker<'db>,
    memory: &'a Memory,
    position: usize,
    state: &'a MemoryState,
    states: &'a States<'a, Memory>,
}

impl Judge<'_, '_> {
    fn check(&self) {
        let Some(leaf) = self.faulty_leaf() else { return };
        let address = self.address(leaf);
        self.checker.report_once(address, || self.explain(leaf).with_value(address));
    }

    /// The first leaf of which the event's need is not met.
    fn faulty_leaf(&self) -> Option<Leaf> {
        let (inst, Event { action, location }) = self.memory.events[self.position];
        let (location, state) = (self.memory.locations.get(location), self.state);
        let leaves = || location.nontrivial.clone();
        let lacks_value = || first(&state.empty_nontrivial, leaves()).map(Leaf::Nontrivial);

        match action {
            Action::NeedValue => lacks_value()
                .or_else(|| {
                    first(&state.empty_trivial, location.trivial.clone()).map(Leaf::Trivial)
                })
                .filter(|_| !self.may_not_read(&self.checker.body[inst])),
            Action::NeedValueToDestroy => lacks_value(),
            Action::NeedVacant | Action::NeedReleased => {
                first(&state.needs_destroy, leaves()).map(Leaf::Nontrivial)
            }
            Action::NeedAgreement => {
                let mut needed = state.needs_destroy.runs_where(leaves(), |&it| it).into_iter();
                needed
                    .find_map(|(run, _)| first(&state.empty_nontrivial, run))
                    .map(Leaf::Nontrivial)
            }
            _ => None,
        }
    }

    /// A callee that states its effects may leave an argument, or a part of it, unread.
    fn may_not_read(&self, inst: &Inst) -> bool {
        let (db, body) = (self.checker.db, self.checker.body);
        let call = inst.as_call().filter(|call| !call.is_partial());
        let reference = call.and_then(|call| body.defined_by(call.callee(), Opcode::FunctionRef));
        let callee = reference.and_then(|it| lookup::header(db, it.symbol()?));
        let next = self.memory.events.get(self.position + 1).map(|(_, event)| event.action);
        next != Some(Action::Deinitialize)
            && callee.is_some_and(|it| !it.effects.is_empty() || it.has_attribute(db, "readnone"))
    }

    fn address(&self, leaf: Leaf) -> ValueId {
        match leaf {
            Leaf::Nontrivial(leaf) => self.memory.locations.nontrivial[leaf as usize],
            Leaf::Trivial(leaf) => self.memory.locations.trivial[leaf as usize],
        }
    }

    fn explain(&self, leaf: Leaf) -> Diagnostic {
        let (checker, body) = (self.checker, self.checker.body);
        let (inst, Event { action, .. }) = self.memory.events[self.position];
        if let Some((from, to)) = self.disagreement(leaf) {
            let message = "`{value}` is initialized on only some of the paths that meet here";
            let error = checker.error(checker.first(to), message);
            let error =
                error.with_label(body.origin(checker.last(from)), "it is initialized on this one");
            let before = self.memory.events.partition_point(|(at, _)| *at < checker.first(to));
            return self.with_cause(error, leaf, (checker.first(to), before), false);
        }
        let name = checker.name(inst);
        let message = match action {
            Action::NeedReleased | Action::NeedAgreement => {
                format!("`{{value}}` is still initialized at `{name}`, so its value leaks")
            }
            Action::NeedVacant => {
                format!("`{name}` initializes `{{value}}`, which is already initialized")
            }
            _ => format!("`{name}` needs `{{value}}` to be initialized, and it may not be"),
        };
        let has_value = !matches!(action, Action::NeedValue | Action::NeedValueToDestroy);
        self.with_cause(checker.error(inst, message), leaf, (inst, self.position), has_value)
    }

    /// The nearest edge on which a leaf must be destroyed, though on another into that block it has
    /// no value.
    fn disagreement(&self, leaf: Leaf) -> Option<(BlockId, BlockId)> {
        let (checker, Leaf::Nontrivial(leaf)) = (self.checker, leaf) else { return None };
        let is_needed = |state: &MemoryState| *state.needs_destroy.get(leaf);
        let is_mixed = |state: &MemoryState| is_needed(state) && *state.empty_nontrivial.get(leaf);
        if !is_mixed(self.state) {
            return None;
        }
        checker.search_back(self.memory.events[self.position].0, |inst| {
            let to = checker.body.block_of(inst);
            let from = checker.predecessors.of(to);
            let exits = || from.iter().filter_map(|&from| Some((from, self.states.exit(from)?)));
            if inst != checker.first(to) || !exits().any(|(_, it)| *it.empty_nontrivial.get(leaf)) {
                return Search::Continue;
            }
            let full = exits().find(|(_, state)| is_needed(state) && !is_mixed(state));
            full.map_or(Search::Continue, |(from, _)| Search::Found((from, to)))
        })
    }

    /// Adds a label at the nearest event that gave a leaf its value, or took it. The search starts
    /// at an instruction, of whose events only those before a position count.
    fn with_cause(
        &self,
        error: Diagnostic,
        leaf: Leaf,
        (start, position): (InstId, usize),
        has_value: bool,
    ) -> Diagnostic {
        let (checker, events) = (self.checker, &self.memory.events);
        let changes = |event: &&Event| {
            let location = self.memory.locations.get(event.location);
            matches!(event.action, Action::Initialize | Action::Receive | Action::Deinitialize)
                && match leaf {
                    Leaf::Nontrivial(leaf) => location.nontrivial.contains(&leaf),
                    Leaf::Trivial(leaf) => location.trivial.contains(&leaf),
                }
        };
        let cause = checker.search_back(start, |inst| {
            let end =
                if inst == start { position } else { events.partition_point(|it| it.0 <= inst) };
            let own = events[..end].iter().rev().take_while(|it| it.0 == inst);
            match own.map(|(_, event)| event).find(changes).map(|event| event.action) {
                Some(action) if (action != Action::Deinitialize) == has_value => {
                    Search::Found((inst, action))
                }
                Some(_) => Search::Stop,
                None => Search::Continue,
            }
        });
        let Some((inst, action)) = cause else {
            return checker.with_definition(error, self.address(leaf));
        };
        let label = match action {
            Action::Receive => "the caller has initialized it before the function starts here",
            Action::Initialize => "it is initialized from here on",
            _ => "it is uninitialized from here on",
        };
        error.with_label(checker.body.origin(inst), label)
    }
}
