//! The uses of each value.

use super::table::Lists;
use crate::Db;
use crate::ir::opcode::Role;
use crate::ir::{Body, Function, InstId, Opcode, Projection, Trait, ValueId};

/// One operand of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Use {
    /// The user.
    pub inst: InstId,
    index: u32,
}

impl Use {
    /// The operand of an instruction that has this index.
    pub fn new(inst: InstId, operand: usize) -> Self {
        Use { inst, index: operand as u32 }
    }

    /// All operands of an instruction.
    pub fn all(body: &Body, inst: InstId) -> impl Iterator<Item = Use> + use<> {
        (0..body[inst].operands().len()).map(move |operand| Use::new(inst, operand))
    }

    /// Its index among the user's operands.
    pub fn operand(self) -> usize {
        self.index as usize
    }

    /// The value that is used.
    pub fn value(self, body: &Body) -> ValueId {
        body[self.inst].operands()[self.operand()]
    }

    /// Whether it is the user's first operand, which is the only one of most instructions.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// The user's result, if that is the value under another name or a part of it.
    pub fn projected(self, body: &Body) -> Option<(ValueId, Projection)> {
        let opcode = body[self.inst].opcode();
        let projection =
            opcode.projection().filter(|_| self.operand() == opcode.projected_operand());
        Some((projection.and_then(|_| body.result(self.inst))?, projection?))
    }

    /// Whether the value, or what it points to, is put into memory by a store, a copy or a cast.
    pub fn is_source(self, body: &Body) -> bool {
        self.is_first() && body[self.inst].opcode().has(Trait::Transfers)
    }

    /// Whether the value is the address that a store, a copy, a cast or a constructor writes to.
    pub fn is_destination(self, body: &Body) -> bool {
        let opcode = body[self.inst].opcode();
        match opcode.has(Trait::Transfers) {
            true => self.operand() == 1,
            false => opcode.role(self.operand()) == Role::Destination,
        }
    }

    /// Whether the value is the function that a call or a `partial_apply` applies.
    pub fn is_callee(self, body: &Body) -> bool {
        self.is_first() && body[self.inst].as_call().is_some()
    }

    /// Whether the value is the last argument of a call, or the `self` of an `assign_or_init`.
    pub fn is_self_argument(self, body: &Body) -> bool {
        let inst = &body[self.inst];
        match inst.as_call() {
            Some(call) => !self.is_first() && self.operand() == call.args().len(),
            None => self.is_first() && inst.opcode() == Opcode::AssignOrInit,
        }
    }

    /// Whether the user makes another value depend on this one.
    pub fn is_dependence_base(self, body: &Body) -> bool {
        let opcode = body[self.inst].opcode();
        !self.is_first() && matches!(opcode, Opcode::MarkDependence | Opcode::MarkDependenceAddr)
    }

    /// The parameter that receives the value, if this is an argument of a branch.
    pub fn phi(self, body: &Body) -> Option<ValueId> {
        body[self.inst].targets().find_map(|target| {
            let position = self
                .operand()
                .checked_sub(target.first_operand)
                .filter(|&it| it < target.args.len())?;
            body.params(target.block).get(position).copied()
        })
    }
}

/// The use lists of a function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Uses(Lists<Use>);

impl Uses {
    /// The uses of a value, in layout order.
    pub fn of(&self, value: ValueId) -> &[Use] {
        self.0.get(value)
    }

    /// The use of a value that has just one.
    pub fn only(&self, value: ValueId) -> Option<Use> {
        if let [only] = *self.of(value) { Some(only) } else { None }
    }
}

/// Lists the uses of each value.
#[salsa::tracked]
pub fn uses<'db>(db: &'db dyn Db, function: Function<'db>) -> Uses {
    let _timer = crate::Timer::start(db, "uses");
    let body = function.body(db);
    let of_inst = |inst: InstId| {
        (0..).zip(body[inst].operands()).map(move |(index, &value)| (value, Use { inst, index }))
    };
    let pairs = || body.insts().flat_map(of_inst);
    Uses(Lists::group(body.values().len(), pairs))
}
