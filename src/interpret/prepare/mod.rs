//! Turns a function into a [`Routine`], for one choice of its generic arguments.
//!
//! Invariant: preparing never fails. What cannot be run becomes a step that says so when it is reached.

mod builtins;
mod control;
mod memory;
mod objects;
mod values;

use std::cell::Cell;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::layout::{Layout, layout_of};
use super::link::{GenericArgs, generic_args, unpacked};
use super::op::{Deinit, Op, Operand, Register, Routine, Step};
use super::stop::{Fault, Result};
use crate::analysis::{Operands, Ownerships, Use, ownership, uses};
use crate::ir::{
    Body, Function, Header, Inst, InstId, Opcode, Ownership, Position, Projection, Substitution,
    Trait, Ty, TyKind, TypeEnv, ValueId, Wrapper, id, index,
};
use crate::{Code, Db, Timer};

#[salsa::tracked]
pub(super) fn prepared<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    args: GenericArgs,
) -> Routine {
    let _timer = Timer::start(db, "prepared");
    let (preparer, body) = (Preparer::new(db, function, args, &[]), function.body(db));
    let steps: Box<[Step]> = body.insts().map(|inst| preparer.step(inst)).collect();
    let params = body.entry().map_or(&[][..], |entry| body.params(entry));
    let dynamic_self = params.last().filter(|_| preparer.uses_self.get()).map(|&this| {
        (preparer.self_register(), matches!(body.ty(this).ty.kind(db), TyKind::Metatype(..)))
    });
    Routine {
        source: function.header(db).cloned_from.unwrap_or(function.name(db)),
        args,
        steps,
        params: params.iter().map(|&param| register(param)).collect(),
        registers: preparer.self_register() + 1 + preparer.marks.opened.len() as u32,
        dynamic_self,
    }
}

/// A [deferred](Op::Deferred) step, given the types in some registers. It may ask for one more.
#[salsa::tracked]
pub(super) fn prepared_step<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    args: GenericArgs,
    step: u32,
    known: Vec<(Register, Ty)>,
) -> Step {
    Preparer::new(db, function, args, &known).step(id(step))
}

/// What a step cannot tell from its own instruction.
#[derive(PartialEq, Eq, Debug)]
struct Marks {
    /// The results of `drop_deinit`, and their other names.
    dropped: FixedBitSet,
    /// The position of each opened type among those of the function.
    opened: FxHashMap<u32, u32>,
}

#[salsa::tracked]
fn step_marks<'db>(db: &'db dyn Db, function: Function<'db>) -> Marks {
    let body = function.body(db);
    let (mut dropped, mut opened) = (FixedBitSet::new(), FxHashMap::default());
    let mut pending: Vec<InstId> = body.insts_with(Opcode::DropDeinit).collect();
    while let Some(value) = pending.pop().and_then(|inst| body.result(inst)) {
        dropped.grow_and_insert(index(value));
        let renames = |it: &&Use| {
            use Projection::{Access, Marker, Move};
            matches!(it.projected(body), Some((name, Access | Marker | Move)) if !dropped.contains(index(name)))
        };
        pending.extend(uses(db, function).of(value).iter().filter(renames).map(|it| it.inst));
    }
    for value in body.values() {
        body.ty(value).ty.for_each_opened(db, &mut |number| {
            let next = opened.len() as u32;
            opened.entry(number).or_insert(next);
        });
    }
    Marks { dropped, opened }
}

fn register(value: ValueId) -> Register {
    index(value) as Register
}

struct Preparer<'a> {
    db: &'a dyn Db,
    header: &'a Header,
    body: &'a Body,
    types: TypeEnv<'a>,
    operands: Operands<'a>,
    ownerships: &'a Ownerships,
    marks: &'a Marks,
    substitution: Substitution,
    known: &'a [(Register, Ty)],
    /// The register of a type that the present step has asked for in vain.
    missing: Cell<Option<Register>>,
    uses_self: Cell<bool>,
}

/// The instruction that is being prepared.
#[derive(Clone, Copy)]
struct Site<'a> {
    of: &'a Preparer<'a>,
    id: InstId,
    inst: &'a Inst,
}

impl<'a> Preparer<'a> {
    fn new(
        db: &'a dyn Db,
        function: Function<'a>,
        args: GenericArgs,
        known: &'a [(Register, Ty)],
    ) -> Self {
        let header = function.header(db);
        Preparer {
            db,
            header,
            body: function.body(db),
            types: TypeEnv::new(db, None),
            operands: Operands::of(db, function),
            ownerships: ownership(db, function),
            marks: step_marks(db, function),
            substitution: Substitution::new(db, header.generics(db), unpacked(db, args)),
            known,
            missing: Cell::new(None),
            uses_self: Cell::new(false),
        }
    }

    fn self_register(&self) -> Register {
        self.body.values().len() as Register
    }

    fn opened_register(&self, number: u32) -> Option<Register> {
        Some(self.self_register() + 1 + self.marks.opened.get(&number)?)
    }

    fn step(&'a self, id: InstId) -> Step {
        let op = Site { of: self, id, inst: &self.body[id] }.op();
        let op = self.missing.take().map_or(op, |register| Ok(Op::Deferred(register)));
        let result = self.body.results(id).next().map_or(0, register);
        Step { op: op.unwrap_or_else(Op::Fail), result, origin: self.body.origin(id) }
    }

    /// A type of the function as it is in this run of it.
    fn concrete(&self, ty: Ty, position: Position) -> Result<Ty> {
        let db = self.db;
        let ty = self.with_dynamic_types(ty, position);
        let ty = match position {
            Position::Lowered => self.types.reduce(self.substitution.apply(db, ty)),
            Position::Formal => self.types.reduce_formal(self.substitution.apply_formal(db, ty)),
        };
        if ty.is_oversized(db) {
            return Err(Fault::new(
                Code::Limit,
                "generic arguments have grown past the limits of a type",
            ));
        }
        Ok(ty)
    }

    /// Fills in opened types, and `Self` where it is a formal type.
    fn with_dynamic_types(&self, ty: Ty, position: Position) -> Ty {
        let db = self.db;
        let register = match *ty.kind(db) {
            _ if !ty.summary(db).has_opened && !ty.summary(db).has_formal => return ty,
            TyKind::Opened(number, _) => self.opened_register(number),
            TyKind::Wrapped(Wrapper::DynamicSelf, _) if position == Position::Formal => {
                self.uses_self.set(true);
                Some(self.self_register())
            }
            _ => return ty.map_parts(db, position, |part, at| self.with_dynamic_types(part, at)),
        };
        match self.known.iter().find(|it| Some(it.0) == register) {
            Some(&(_, known)) if position == Position::Lowered => known.lowered_abstractly(db),
            Some(&(_, known)) => known,
            None => {
                self.missing.set(register.or(self.missing.get()));
                ty
            }
        }
    }

    fn layout(&self, ty: Ty) -> Result<Arc<Layout>> {
        layout_of(self.db, self.concrete(ty, Position::Lowered)?).cloned()
    }
}

impl Site<'_> {
    fn op(self) -> Result<Op> {
        let opcode = self.inst.opcode();
        if opcode.has(Trait::AwaitsInitialization) {
            let message = format!("`{}` cannot be run before `definite-init`", opcode.name());
            return Err(Fault::unsupported(message));
        }
        if opcode == Opcode::Builtin {
            return self.builtin();
        }
        let families = [Site::value_op, Site::memory_op, Site::object_op, Site::control_op];
        let op = families.into_iter().find_map(|family| family(self).transpose());
        op.unwrap_or_else(|| Err(self.unsupported()))
    }

    fn unsupported(self) -> Box<Fault> {
        Fault::unsupported(format!("`{}` cannot be run", self.inst.opcode().name()))
    }

    fn malformed(self) -> Box<Fault> {
        Fault::invalid(format!("this `{}` does not fit its operands", self.inst.opcode().name()))
    }

    fn value(self, position: usize) -> Result<ValueId> {
        self.inst.operands().get(position).copied().ok_or_else(|| self.malformed())
    }

    fn operand(self, position: usize) -> Result<Operand> {
        let value = self.value(position)?;
        let is_managed = self.of.ownerships.of(value) != Ownership::None;
        let ends = || self.of.operands.ownership(Use::new(self.id, position)).ends_lifetime();
        Ok(Operand { register: register(value), is_last: is_managed && ends() })
    }

    /// The operands from a position on.
    fn operands<const N: usize>(self, first: usize) -> Result<[Operand; N]> {
        let all = (first..first + N).map(|it| self.operand(it)).collect::<Result<Vec<_>>>()?;
        all.try_into().map_err(|_| self.malformed())
    }

    fn is_address(self, position: usize) -> Result<bool> {
        Ok(self.of.body.ty(self.value(position)?).is_address)
    }

    /// The type of an operand, or of what it points to, in the function's own generic parameters.
    fn operand_type(self, position: usize) -> Result<Ty> {
        Ok(self.of.body.ty(self.value(position)?).ty)
    }

    fn operand_layout(self, position: usize) -> Result<Arc<Layout>> {
        self.of.layout(self.operand_type(position)?)
    }

    fn result_type(self) -> Result<Ty> {
        Ok(self.of.body.ty(self.of.body.result(self.id).ok_or_else(|| self.malformed())?).ty)
    }

    fn result_layout(self) -> Result<Arc<Layout>> {
        self.of.layout(self.result_type()?)
    }

    fn generic_args(self) -> Result<GenericArgs> {
        let args = self.inst.generic_args().map(|it| self.of.concrete(it, Position::Formal));
        Ok(generic_args(self.of.db, args.collect::<Result<_>>()?))
    }

    /// Whether a destroy of the first operand calls its `deinit`.
    fn deinit(self) -> Result<Deinit> {
        let is_dropped = self.of.marks.dropped.contains(index(self.value(0)?));
        Ok(if is_dropped { Deinit::Dropped } else { Deinit::Runs })
    }
}
