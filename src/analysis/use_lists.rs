//! The uses of each value.

use super::table::Lists;
use crate::Db;
use crate::ir::{Body, Function, InstId, ValueId};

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
    let pairs =
        || body.insts().flat_map(|inst| Use::all(body, inst)).map(|it| (it.value(body), it));
    Uses(Lists::group(body.values().len(), pairs))
}
