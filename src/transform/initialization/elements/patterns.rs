//! Recognizes the runs of instructions in which a use of `self` is not what it seems.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::ObjectKind;
use super::collector::Collector;
use crate::analysis::Use;
use crate::ir::{BuiltinKind, Convention, InstId, Opcode, Projection, Trait, ValueId};

/// Where the chains of sole uses that have been followed end, since many may run into one.
#[derive(Default)]
pub(super) struct Chains {
    to_assignment: Verdicts,
    to_return: Verdicts,
}

#[derive(Default)]
struct Verdicts(RefCell<FxHashMap<Use, bool>>);

impl Verdicts {
    /// Whether the chain from a use reaches a goal. One that runs in a circle does not.
    fn reaches(
        &self,
        first: Use,
        next: impl Fn(&Use) -> Option<Use>,
        is_goal: impl Fn(Use) -> bool,
    ) -> bool {
        let (mut known, mut passed) = (self.0.borrow_mut(), Vec::new());
        let verdict = std::iter::successors(Some(first), next).find_map(|at| {
            let verdict = if is_goal(at) { Some(true) } else { known.get(&at).copied() };
            if verdict.is_none() {
                known.insert(at, false);
                passed.push(at);
            }
            verdict
        });
        let verdict = verdict.unwrap_or(false);
        known.extend(passed.into_iter().map(|at| (at, verdict)));
        verdict
    }
}

impl Collector<'_, '_> {
    /// The one user of a value, apart from those that end its lifetime.
    fn sole_use(&self, value: ValueId) -> Option<Use> {
        let mut real = self
            .uses
            .of(value)
            .iter()
            .filter(|at| !self.body[at.inst].opcode().is_incidental_use());
        real.next().copied().filter(|_| real.next().is_none())
    }

    /// Whether an instruction only helps to make the setter that a raw assignment may call. That
    /// happens only once all is initialized.
    pub fn is_only_for_assignment(&self, inst: InstId) -> bool {
        let body = self.body;
        let next = |at: &Use| {
            let opcode = body[at.inst].opcode();
            let passes_on = opcode == Opcode::PartialApply
                || opcode.has(Trait::ConvertsFunction)
                || opcode.projection().is_some_and(Projection::is_identity);
            self.sole_use(body.result(at.inst).filter(|_| passes_on)?)
        };
        let is_function_of_assignment = |at: Use| {
            let user = &body[at.inst];
            let of_wrapper = user.as_assign_by_wrapper().map(|it| [it.initializer, it.setter]);
            let of_accessor = user.as_assign_or_init().map(|it| [it.initializer, it.setter]);
            of_wrapper.or(of_accessor).is_some_and(|it| it.contains(&at.value(body)))
        };
        let first = body.result(inst).and_then(|result| self.sole_use(result));
        first.is_some_and(|at| {
            self.chains.to_assignment.reaches(at, next, is_function_of_assignment)
        })
    }

    /// Whether an instruction is `type(of: self)` in a delegating initializer, or a load only for that.
    pub fn is_type_of_self(&self, inst: InstId) -> bool {
        let is_metatype = |inst: InstId| self.body[inst].opcode() == Opcode::ValueMetatype;
        let user =
            || self.body[inst].as_load().and_then(|_| self.sole_use(self.body.result(inst)?));
        self.kind == ObjectKind::DelegatingSelf
            && (is_metatype(inst) || user().is_some_and(|at| is_metatype(at.inst)))
    }

    /// Whether an instruction is `#isolation` in an actor's initializer.
    pub fn asks_for_isolation(&self, inst: InstId) -> bool {
        use BuiltinKind::{FlowSensitiveDistributedSelfIsolation, FlowSensitiveSelfIsolation};
        let builtin = self.body[inst].builtin(self.types.db());
        matches!(builtin, Some(FlowSensitiveSelfIsolation | FlowSensitiveDistributedSelfIsolation))
    }

    /// Whether a use of `self` is the start of handing it to the caller.
    pub fn is_returned(&self, first: Use) -> bool {
        let body = self.body;
        let next = |at: &Use| {
            let user = &body[at.inst];
            let passes_on = user.as_load().is_some()
                || user.opcode() == Opcode::Enum
                || at.projected(body).is_some_and(|(_, projection)| projection.is_identity());
            self.sole_use(if passes_on { body.result(at.inst) } else { at.phi(body) }?)
        };
        let is_exit = |at: Use| match body[at.inst].as_transfer() {
            Some(transfer) if at.is_source(body) => {
                let payload = body.defined_by(transfer.destination, Opcode::InitEnumDataAddr);
                let result = payload.map_or(transfer.destination, |it| it.operand());
                self.function.convention_of(self.types.db(), result) == Some(Convention::Out)
            }
            _ => body[at.inst].opcode() == Opcode::Return,
        };
        self.kind.is_self() && self.chains.to_return.reaches(first, next, is_exit)
    }
}
