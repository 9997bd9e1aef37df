//! What a random function means, found by following every path through it.

use std::collections::{BTreeMap, BTreeSet};

use super::random::{Kind, Place, Statement, Value};

/// A later one hides an earlier one, since its pass comes first or stops the pipeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Verdict {
    #[default]
    Accepted,
    Overlap,
    BadMove,
    BadInitialization,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Unset,
    Holds(i64),
    Moved,
}

/// What each field of each variable holds on one path.
type State = BTreeMap<(usize, usize), Slot>;

#[derive(Default)]
struct Model {
    /// With an argument there is only one path.
    input: Option<i64>,
    verdict: Verdict,
    events: Vec<i64>,
    /// The paths that have left the innermost loop.
    broken: BTreeSet<State>,
}

pub fn verdict(body: &[Statement]) -> Verdict {
    let mut model = Model::default();
    model.block(body, [State::new()].into());
    model.verdict
}

/// What an accepted function prints, apart from the numbers of the files that it destroys.
pub fn events(body: &[Statement], input: i64) -> Vec<i64> {
    let mut model = Model { input: Some(input), ..Model::default() };
    model.block(body, [State::new()].into());
    model.events
}

fn slots(Place(variable, field): Place) -> impl Iterator<Item = (usize, usize)> {
    let count = if variable.kind == Kind::Pipe { 2 } else { 1 };
    field.map_or(0..count, |it| it..it + 1).map(move |it| (variable.number, it))
}

impl Model {
    fn block(&mut self, block: &[Statement], states: BTreeSet<State>) -> BTreeSet<State> {
        block.iter().fold(states, |states, statement| self.statement(statement, states))
    }

    fn statement(&mut self, statement: &Statement, states: BTreeSet<State>) -> BTreeSet<State> {
        match (statement, self.input) {
            (Statement::If(limit, then, otherwise), Some(input)) => {
                self.block(if input < *limit { then } else { otherwise }, states)
            }
            (Statement::If(_, then, otherwise), None) => {
                &self.block(then, states.clone()) | &self.block(otherwise, states)
            }
            (Statement::Twice(body), _) => {
                let outer = std::mem::take(&mut self.broken);
                let states = self.repeat(body, states);
                &states | &std::mem::replace(&mut self.broken, outer)
            }
            (Statement::Break, _) => {
                self.broken.extend(states);
                BTreeSet::new()
            }
            (Statement::Return, _) => BTreeSet::new(),
            _ => states.into_iter().map(|state| self.step(statement, state)).collect(),
        }
    }

    /// The checker does not know how often a loop runs.
    fn repeat(&mut self, body: &[Statement], mut states: BTreeSet<State>) -> BTreeSet<State> {
        if self.input.is_some() {
            return (0..2).fold(states, |states, _| self.block(body, states));
        }
        loop {
            let next = self.block(body, states.clone());
            if next.is_subset(&states) {
                return states;
            }
            states.extend(next);
        }
    }

    fn step(&mut self, statement: &Statement, mut state: State) -> State {
        match *statement {
            Statement::Declare(variable, ref value) => {
                state.extend(slots(Place(variable, None)).map(|it| (it, Slot::Unset)));
                value.iter().for_each(|it| self.assign(&mut state, Place(variable, None), it));
            }
            Statement::Assign(variable, ref value) => {
                self.assign(&mut state, Place(variable, None), value);
            }
            Statement::Peek(place) | Statement::PeekInClosure(place) => {
                if let Statement::PeekInClosure(_) = statement {
                    self.read(&state, Place(place.0, None));
                }
                let fd = self.read(&state, place)[0];
                self.events.push(2000 + fd);
            }
            Statement::Close(place) => {
                let fd = self.take(&mut state, place)[0];
                self.events.push(3000 + fd);
            }
            Statement::Copy(to, from) => {
                self.require(to != from, Verdict::Overlap);
                self.require(!to.0.is_let, Verdict::BadInitialization);
                self.read(&state, to);
                let fd = self.read(&state, from)[0];
                self.assign(&mut state, to, &Value::Fresh(fd));
            }
            _ => unreachable!("control flow is not a step"),
        }
        state
    }

    fn require(&mut self, holds: bool, otherwise: Verdict) {
        if !holds {
            self.verdict = self.verdict.max(otherwise);
        }
    }

    fn read(&mut self, state: &State, place: Place) -> Vec<i64> {
        let read = |slot| {
            self.require(state[&slot] != Slot::Unset, Verdict::BadInitialization);
            self.require(state[&slot] != Slot::Moved, Verdict::BadMove);
            if let Slot::Holds(fd) = state[&slot] { fd } else { 0 }
        };
        slots(place).map(read).collect()
    }

    fn take(&mut self, state: &mut State, place: Place) -> Vec<i64> {
        let files = self.read(state, place);
        state.extend(slots(place).map(|it| (it, Slot::Moved)));
        files
    }

    fn assign(&mut self, state: &mut State, place: Place, value: &Value) {
        let files = match *value {
            Value::Move(source) => self.take(state, source),
            Value::Fresh(first) => {
                let files = Vec::from_iter((first..).take(slots(place).count()));
                self.events.extend(files.iter().map(|fd| 1000 + fd));
                files
            }
        };
        for (slot, fd) in slots(place).zip(files) {
            let old = state.insert(slot, Slot::Holds(fd));
            self.require(!place.0.is_let || old == Some(Slot::Unset), Verdict::BadInitialization);
        }
    }
}
