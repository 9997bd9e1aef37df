//! The ownership of each value, from its type and its opcode's row.

use fixedbitset::FixedBitSet;

use super::{Use, rpo};
use crate::Db;
use crate::ir::opcode::{Gives, Role};
use crate::ir::{
    Body, BuiltinKind, Flag, Function, Header, Immediate, Inst, InstId, Opcode, Ownership,
    ParamAttributes, TypeEnv, ValueId, index,
};

/// The ownership of each value of a function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Ownerships {
    values: Box<[Ownership]>,
    forwarded: Box<[Ownership]>,
    reborrows: FixedBitSet,
}

impl Ownerships {
    /// The ownership of a value.
    pub fn of(&self, value: ValueId) -> Ownership {
        self.values[index(value)]
    }

    /// The ownership that a forwarding instruction hands from its operands to its results.
    pub fn forwarded(&self, inst: InstId) -> Ownership {
        self.forwarded[index(inst)]
    }

    /// Whether a value is a guaranteed phi that takes over the scopes of its incoming values. That
    /// is so if it says `@reborrow`, and also if nothing that is forwarded reaches it.
    pub fn is_reborrow(&self, value: ValueId) -> bool {
        self.reborrows.contains(index(value))
    }

    fn find_forwarded(&self, body: &Body, types: &TypeEnv<'_>, inst: InstId) -> Ownership {
        let data = &body[inst];
        let stated = match data.opcode().row().gives {
            Gives::Owned => Some(Ownership::Owned),
            Gives::Stated if data.has(Flag::Owned) => Some(Ownership::Owned),
            Gives::Stated if data.has(Flag::Guaranteed) => Some(Ownership::Guaranteed),
            _ => None,
        };
        data.forwarding().or(stated).unwrap_or_else(|| {
            let forwarded =
                Use::all(body, inst).filter(|it| data.opcode().role(it.operand()) == Role::Forward);
            let managed =
                forwarded.map(|it| it.value(body)).filter(|&it| self.of(it) != Ownership::None);
            // An operand of an unknown type may be trivial, so any other has the say.
            let is_doubtful = |&value: &ValueId| {
                data.operands().len() > 1 && types.is_trivial(body.ty(value).ty).is_none()
            };
            managed.min_by_key(is_doubtful).map(|it| self.of(it)).unwrap_or_default()
        })
    }
}

/// Finds the ownership of each value. Without `[ossa]`, no value has any.
///
/// A value of a type that is not known to be trivial has the ownership that its instruction gives.
#[salsa::tracked]
pub fn ownership<'db>(db: &'db dyn Db, function: Function<'db>) -> Ownerships {
    let _timer = crate::Timer::start(db, "ownership");
    let (header, body) = (function.header(db), function.body(db));
    let mut table = Ownerships {
        values: vec![Ownership::None; body.values().len()].into(),
        forwarded: vec![Ownership::None; body.insts().len()].into(),
        reborrows: FixedBitSet::new(),
    };
    if !header.is_ossa {
        return table;
    }
    body.values().for_each(|value| table.values[index(value)] = body[value].declared_ownership());
    table.reborrows = reborrows(body);
    let types = TypeEnv::of(db, function);
    let order = rpo(db, function);
    let unreachable = body.blocks().filter(|&block| !order.is_reachable(block));
    for inst in
        order.blocks().iter().copied().chain(unreachable).flat_map(|block| body.insts_of(block))
    {
        let (data, opcode) = (&body[inst], body[inst].opcode());
        if opcode.role(0) == Role::Forward {
            table.forwarded[index(inst)] = table.find_forwarded(body, &types, inst);
        }
        for (position, result) in body.results(inst).enumerate() {
            let ty = body.ty(result);
            let given = match opcode.row().gives {
                _ if ty.is_address => continue,
                Gives::Plain => continue,
                // It will be memory, which has to be destroyed whatever the case is.
                Gives::Forwarded
                    if opcode == Opcode::Enum
                        && header.opaque_values
                        && types.is_address_only(ty.ty) == Some(true) =>
                {
                    Ownership::Owned
                }
                Gives::Owned => Ownership::Owned,
                Gives::Guaranteed => Ownership::Guaranteed,
                Gives::Unowned => Ownership::Unowned,
                Gives::Forwarded => table.forwarded(inst),
                Gives::Stated => stated(db, header, body, data, position),
            };
            // A scope must be ended even if its value is trivial.
            let is_scope = matches!(opcode, Opcode::BeginBorrow | Opcode::LoadBorrow)
                || is_token(db, body, data, position);
            if given != Ownership::None && (is_scope || types.is_trivial(ty.ty) != Some(true)) {
                table.values[index(result)] = given;
            }
        }
    }
    table
}

/// The phi that a `borrowed ... from` renames, or else the value itself.
pub(super) fn without_renaming(body: &Body, value: ValueId) -> ValueId {
    body.defined_by(value, Opcode::BorrowedFrom).map_or(value, Inst::operand)
}

fn reborrows(body: &Body) -> FixedBitSet {
    let branches = body.blocks().filter_map(|block| body.terminator(block));
    let mut edges: Vec<(ValueId, ValueId)> = branches
        .filter(|&last| body[last].opcode() == Opcode::Branch)
        .flat_map(|branch| Use::all(body, branch))
        .filter_map(|it| Some((without_renaming(body, it.value(body)), it.phi(body)?)))
        .filter(|&(_, phi)| body[phi].declared_ownership() == Ownership::Guaranteed)
        .collect();
    edges.sort_unstable();
    let is_marked = |value: ValueId| body[value].attributes().contains(ParamAttributes::REBORROW);
    let marked = body.values().filter(|&value| is_marked(value));
    let mut reborrows: FixedBitSet =
        edges.iter().map(|&(_, phi)| phi).chain(marked).map(index).collect();
    let is_forwarded = |value: ValueId| match body.defining_inst(value) {
        Some(inst) => {
            let opcode = body[inst].opcode();
            opcode == Opcode::BeginApply || opcode.forwards()
        }
        None => body.defining_block(value).is_some() && !reborrows.contains(index(value)),
    };
    let mut pending: Vec<ValueId> =
        edges.iter().filter(|&&(from, _)| is_forwarded(from)).map(|&(_, phi)| phi).collect();
    while let Some(phi) = pending.pop() {
        if !is_marked(phi) && reborrows.contains(index(phi)) {
            reborrows.remove(index(phi));
            let out = &edges[edges.partition_point(|&(from, _)| from < phi)..];
            pending.extend(out.iter().take_while(|&&(from, _)| from == phi).map(|&(_, to)| to));
        }
    }
    reborrows
}

/// Whether a result stands for the run of a coroutine.
fn is_token(db: &dyn Db, body: &Body, inst: &Inst, position: usize) -> bool {
    inst.opcode() == Opcode::BeginApply
        && body.ty(inst.operand()).ty.as_function(db).is_some_and(|it| it.yields.len() == position)
}

/// The ownership that an instruction's flags or callee give to one of its results.
fn stated(db: &dyn Db, header: &Header, body: &Body, inst: &Inst, position: usize) -> Ownership {
    let callee = || body.ty(inst.operand()).ty.as_function(db);
    match inst.opcode() {
        Opcode::Load if inst.has(Flag::Take) || inst.has(Flag::Copy) => Ownership::Owned,
        Opcode::Load if inst.has(Flag::Trivial) => Ownership::None,
        Opcode::Load => Ownership::Unowned,
        Opcode::Apply => {
            callee().map(|it| it.returned_ownership(header.opaque_values)).unwrap_or_default()
        }
        Opcode::BeginApply => callee()
            .and_then(|it| it.yields.get(position))
            .map_or(Ownership::Guaranteed, |it| it.convention.ownership()),
        Opcode::Builtin => inst.builtin(db).map_or(Ownership::Owned, BuiltinKind::gives),
        _ => match inst.immediates().last() {
            Some(&Immediate::Ownership(ownership)) => ownership,
            _ if inst.has(Flag::Guaranteed) => Ownership::Guaranteed,
            _ => Ownership::Owned,
        },
    }
}
