//! The owner of a borrowed trivial value, such as a pointer.
//!
//! Such a value is good after its variable has changed. So the variable need only exist, and no
//! access or borrow on the way to it is widened.

use super::{Owner, Walk};
use crate::analysis::Base;
use crate::check::closures::callee_symbol;
use crate::check::lifetime_dependence::flow::checked_mark;
use crate::check::lifetime_dependence::graph::NodeId;
use crate::ir::{Opcode, Ownership, Trait, ValueId};

/// The mangled name of `_convertPointerToPointerArgument`, which no program calls by itself.
const POINTER_CONVERSION: &str = "$ss017_convertPointerToB8Argumentyq_xs01_B0RzsABR_r0_lF";

impl Walk<'_, '_> {
    /// Makes a node depend on a trivial object, or on the trivial value at an address.
    pub(super) fn trivial(&mut self, value: ValueId, node: NodeId) {
        let origin = self.trivial_origin(value);
        let (ty, inst) = (self.body.ty(origin), self.body.defining_inst(origin));

        let base = self.paths.path(origin).filter(|_| ty.is_address);
        let is_temporary = !self.is_argument(origin) && !self.is_variable(origin);
        let owner = match base.and_then(|base| Some((base, self.paths.base_kind(base)?))) {
            Some((_, Base::Stack)) if is_temporary => {
                (self.types.is_trivial(ty.ty) != Some(false)).then_some(Owner::Trivial(origin))
            }
            Some((base, Base::Stack | Base::Argument | Base::Box)) => Some(Owner::Slot(base)),
            Some(_) => None,
            None => {
                let is_whole = inst.is_none_or(|it| !self.body[it].opcode().has(Trait::Aggregates));
                let is_trivial = self.values.of(origin) == Ownership::None;
                (is_temporary && is_whole && is_trivial).then_some(Owner::Trivial(origin))
            }
        };
        self.found.owners.extend(owner.map(|owner| (owner, node)));
        match self.body.defined_by(origin, Opcode::ProjectBox) {
            Some(projection) => self.above(projection.operand(), node),
            None if owner.is_none() => self.above(origin, node),
            None => {}
        }
    }

    /// The variable, argument or temporary that a trivial value was read from.
    fn trivial_origin(&mut self, mut value: ValueId) -> ValueId {
        let mut passed = Vec::new();
        while !self.origins.contains_key(&value) {
            // This also ends the walk if temporaries that a loop fills are copies of each other.
            self.origins.insert(value, value);
            let Some(outer) = self.read_from(value) else { break };
            passed.push(std::mem::replace(&mut value, outer));
        }
        let origin = self.origins[&value];
        self.origins.extend(passed.into_iter().map(|it| (it, origin)));
        origin
    }

    /// One step towards the [origin](Self::trivial_origin).
    fn read_from(&self, value: ValueId) -> Option<ValueId> {
        if self.is_variable(value) || self.body.defined_by(value, Opcode::ProjectBox).is_some() {
            return None;
        }
        let Some(inst) = self.body.defining_inst(value) else { return self.forwarded_from(value) };
        let data = &self.body[inst];
        if data.opcode() == Opcode::AllocStack {
            let fill = self.filled(value)?.by;
            let converts = callee_symbol(self.body, fill)
                .is_some_and(|it| it.as_str(self.db) == POINTER_CONVERSION);
            return match self.body[fill].as_call() {
                Some(call) => call.args().last().copied().filter(|_| converts),
                None => self.body[fill].as_transfer().map(|it| it.source),
            };
        }
        // What an addressor gives is a part of its base.
        let mark = checked_mark(self.body, inst).map(|it| it.base);
        let read = data.as_load().map(|it| it.address).or(data.as_transfer().map(|it| it.source));
        mark.or(read).or(self.projected_operand(value)).or(self.forwarded_from(value))
    }
}
