//! The ownership of each value, from its type and its opcode's row.

use super::{Use, rpo};
use crate::Db;
use crate::ir::opcode::{Gives, Role};
use crate::ir::{
    Body, Flag, Function, Immediate, Inst, InstId, Opcode, Ownership, TypeEnv, ValueId, index,
};

/// The ownership of each value of a function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Ownerships(Box<[Ownership]>);

impl Ownerships {
    /// The ownership of a value.
    pub fn of(&self, value: ValueId) -> Ownership {
        self.0[index(value)]
    }

    /// The ownership that a forwarding instruction hands from its operands to its results.
    pub fn forwarded(&self, body: &Body, inst: InstId) -> Ownership {
        let data = &body[inst];
        let stated = match data.opcode() {
            _ if data.opcode().row().gives != Gives::Stated => None,
            _ if data.has(Flag::Owned) => Some(Ownership::Owned),
            _ => data.has(Flag::Guaranteed).then_some(Ownership::Guaranteed),
        };
        data.forwarding().or(stated).unwrap_or_else(|| {
            let forwarded =
                Use::all(body, inst).filter(|it| data.opcode().role(it.operand()) == Role::Forward);
            forwarded
                .map(|it| self.of(it.value(body)))
                .find(|&it| it != Ownership::None)
                .unwrap_or_default()
        })
    }
}

/// Finds the ownership of each value. Without `[ossa]`, no value has any.
///
/// A value of a type that is not known to be trivial has the ownership that its instruction gives.
#[salsa::tracked]
pub fn ownership<'db>(db: &'db dyn Db, function: Function<'db>) -> Ownerships {
    let body = function.body(db);
    let mut table = Ownerships(vec![Ownership::None; body.values().len()].into());
    if !function.header(db).is_ossa {
        return table;
    }
    body.values().for_each(|value| table.0[index(value)] = body[value].declared_ownership());
    let types = TypeEnv::of(db, function);
    let order = rpo(db, function);
    let unreachable = body.blocks().filter(|&block| !order.is_reachable(block));
    for inst in
        order.blocks().iter().copied().chain(unreachable).flat_map(|block| body.insts_of(block))
    {
        let shared = match body[inst].opcode().row().gives {
            Gives::Plain => continue,
            Gives::Owned => Some(Ownership::Owned),
            Gives::Guaranteed => Some(Ownership::Guaranteed),
            Gives::Unowned => Some(Ownership::Unowned),
            Gives::Forwarded => Some(table.forwarded(body, inst)),
            Gives::Stated => None,
        };
        for (position, result) in body.results(inst).enumerate() {
            let ty = body.ty(result);
            let given = shared.unwrap_or_else(|| stated(db, function, &body[inst], position));
            if given != Ownership::None && !ty.is_address && types.is_trivial(ty.ty) != Some(true) {
                table.0[index(result)] = given;
            }
        }
    }
    table
}

/// The ownership that an instruction's flags or callee give to one of its results.
fn stated(db: &dyn Db, function: Function<'_>, inst: &Inst, position: usize) -> Ownership {
    let callee = || function.body(db).ty(inst.operand()).ty.as_function(db);
    match inst.opcode() {
        Opcode::Load if inst.has(Flag::Take) || inst.has(Flag::Copy) => Ownership::Owned,
        Opcode::Load if inst.has(Flag::Trivial) => Ownership::None,
        Opcode::Load => Ownership::Unowned,
        Opcode::Apply => {
            let results = callee()
                .into_iter()
                .flat_map(|it| it.direct_results(function.header(db).opaque_values));
            let kinds = results.map(|result| result.convention.ownership());
            kinds.max_by_key(|&kind| kind as u8).unwrap_or_default()
        }
        Opcode::BeginApply => callee()
            .and_then(|it| it.yields.get(position))
            .map_or(Ownership::None, |it| it.convention.ownership()),
        _ => match inst.immediates().last() {
            Some(&Immediate::Ownership(ownership)) => ownership,
            _ if inst.has(Flag::Guaranteed) => Ownership::Guaranteed,
            _ => Ownership::Owned,
        },
    }
}
