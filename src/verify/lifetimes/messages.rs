//! The words for a lifetime that breaks a rule.

use super::linear::{Lifetimes, Need};
use crate::Diagnostic;
use crate::ir::{BlockId, InstId, Opcode, Ownership, ValueId};
use crate::verify::checker::Search;

/// What is wrong with a lifetime.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// A path leads from one of its ends to another.
    EndedTwice { first: InstId, second: InstId },
    /// No path ends it, and one reaches this instruction.
    NeverEnded { at: InstId },
    /// It is alive on the way into this block, from where no path ends it.
    Leaked { to: BlockId, end: Option<InstId> },
    /// This instruction needs it, and is outside it.
    Late { at: InstId, need: Need },
}

impl Lifetimes<'_, '_> {
    pub(super) fn report(&self, lifetime: ValueId, fault: Fault) {
        self.checker.report_once(lifetime, || self.explain(lifetime, fault).with_value(lifetime));
    }

    fn explain(&self, lifetime: ValueId, fault: Fault) -> Diagnostic {
        let (checker, body) = (self.checker, self.checker.body);
        let (subject, ended) = self.words_for(lifetime);
        let error = |at, when: &str, end: Option<InstId>| {
            let error = checker.error(at, format!("{subject} is {ended} {when}"));
            match end {
                Some(end) => error.with_label(body.origin(end), format!("it is {ended} here")),
                None => checker.with_definition(error, lifetime),
            }
        };
        let (at, when, dependent, label) = match fault {
            Fault::EndedTwice { first, second } => {
                return error(second, "a second time", Some(first));
            }
            Fault::NeverEnded { at } => {
                let message = format!("{subject} is not {ended} before `{}`", checker.name(at));
                return checker.value_error(at, lifetime, message);
            }
            Fault::Leaked { to, end } => {
                return error(checker.first(to), "on another path, but not on this one", end);
            }
            Fault::Late { at, need: Need::Use(value) } if value == lifetime => {
                return error(at, "before this use", self.end_before(lifetime, at));
            }
            Fault::Late { at, need: Need::Use(value) } => (
                at,
                "before this use of a value that depends on it",
                value,
                "that value is defined",
            ),
            Fault::Late { at, need: Need::InnerEnd(scope) } => {
                (at, "before a borrow of it ends", scope, "the borrow begins")
            }
        };
        let place =
            if body.defining_inst(dependent).is_some() { "here" } else { "with this block" };
        error(at, when, self.end_before(lifetime, at))
            .with_label(body.origin_of_value(dependent), format!("{label} {place}"))
    }

    /// The nearest end of a lifetime at or before an instruction.
    fn end_before(&self, lifetime: ValueId, at: InstId) -> Option<InstId> {
        let (ends, start) = (self.ends(lifetime)?, self.checker.body.defining_inst(lifetime));
        self.checker.search_back(at, |inst| {
            match ends.binary_search_by_key(&inst, |end| end.inst) {
                Ok(_) => Search::Found(inst),
                Err(_) if Some(inst) == start => Search::Stop,
                Err(_) => Search::Continue,
            }
        })
    }

    /// What to call a lifetime, and its end.
    fn words_for(&self, lifetime: ValueId) -> (&'static str, &'static str) {
        let body = self.checker.body;
        match body.defining_inst(lifetime).map(|inst| body[inst].opcode()) {
            _ if self.kinds.of(lifetime) == Some(Ownership::Owned) => {
                ("the owned value `{value}`", "consumed")
            }
            Some(Opcode::BeginAccess) => ("the access `{value}`", "ended"),
            Some(Opcode::BeginApply) => ("the coroutine of `{value}`", "ended"),
            _ => ("the borrow scope of `{value}`", "ended"),
        }
    }
}
