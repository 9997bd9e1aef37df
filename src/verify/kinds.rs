//! The rules of ownership kinds:
//!
//! 1. each operand has an ownership that its use accepts;
//! 2. only a value that opens a borrow scope has that scope ended;
//! 3. a block's parameter has the ownership that the function's type, or its edge, gives it.

use fixedbitset::FixedBitSet;

use super::checker::Checker;
use crate::analysis::{Borrows, OperandOwnership, Ownerships, Use, ownership};
use crate::ir::opcode::Role;
use crate::ir::{Flag, Inst, InstId, Opcode, Ownership, Trait, ValueId, index};

/// The ownership of each value, where it is certain.
pub(super) struct Kinds<'db> {
    pub values: &'db Ownerships,
    pub borrows: Borrows<'db>,
    /// The values whose ownership is not certain, and those forwarded from or along with one.
    doubtful: FixedBitSet,
}

impl<'db> Kinds<'db> {
    pub fn new(checker: &Checker<'db>) -> Self {
        let (body, values) = (checker.body, ownership(checker.db, checker.function));
        let is_doubtful = |&value: &ValueId| is_doubtful(checker, values, value);
        let doubtful = body.values().filter(is_doubtful).map(index).collect();
        let mut kinds =
            Kinds { values, borrows: Borrows::of(checker.db, checker.function), doubtful };
        if !kinds.doubtful.is_clear() {
            kinds.doubtful.grow(body.values().len());
            checker.insts_in_order().for_each(|inst| kinds.spread_doubt(checker, inst));
        }
        kinds
    }

    fn spread_doubt(&mut self, checker: &Checker<'_>, inst: InstId) {
        let body = checker.body;
        let is_forwarded = |it: &Use| body[inst].opcode().role(it.operand()) == Role::Forward;
        let forwarded = || Use::all(body, inst).filter(is_forwarded).map(|it| it.value(body));
        if forwarded().any(|value| self.of(value).is_none()) {
            self.doubtful.extend(forwarded().chain(body.results(inst)).map(index));
        }
    }

    pub fn of(&self, value: ValueId) -> Option<Ownership> {
        (!self.doubtful.contains(index(value))).then(|| self.values.of(value))
    }
}

/// Whether a value that seems to have ownership may have none, or another.
fn is_doubtful(checker: &Checker<'_>, values: &Ownerships, value: ValueId) -> bool {
    if values.of(value) == Ownership::None {
        return false;
    }
    let (body, ty) = (checker.body, checker.body.ty(value).ty);
    if let Some(inst) = body.defining_inst(value).map(|inst| &body[inst]) {
        match inst.opcode() {
            Opcode::BeginBorrow | Opcode::LoadBorrow => return false,
            Opcode::Builtin if inst.builtin(checker.db).is_none() => return true,
            // A part of a value without ownership is guaranteed in Swift 6.0, and has none in 6.2.
            Opcode::StructExtract | Opcode::TupleExtract
                if values.of(inst.operand()) == Ownership::None =>
            {
                return true;
            }
            _ => {}
        }
    }
    checker.types.is_trivial(ty) != Some(false) || ty.has_unknown(checker.db)
}

pub(super) fn check(checker: &Checker<'_>, kinds: &Kinds<'_>) {
    let body = checker.body;
    let first = checker.first(checker.order.blocks()[0]);
    for (argument, convention) in checker.arguments() {
        check_param(checker, first, argument, convention.ownership(), "the function's type");
    }
    for inst in body.insts() {
        Use::all(body, inst).for_each(|operand| _ = check_use(checker, kinds, operand));
        check_targets(checker, kinds, inst);
    }
}

fn check_use(checker: &Checker<'_>, kinds: &Kinds<'_>, operand: Use) -> Option<()> {
    use OperandOwnership::*;
    use Ownership::{Guaranteed, Owned, Unowned};
    let (inst, value) = (&checker.body[operand.inst], operand.value(checker.body));
    let kind = kinds.of(value).filter(|&kind| kind != Ownership::None)?;
    let needed = match checker.operands.ownership(operand) {
        TrivialUse => "a value without ownership",
        DestroyingConsume if inst.has(Flag::Trivial) => "a value without ownership",
        GuaranteedForwarding | Reborrow
            if kind == Guaranteed && builds_in_memory(checker, inst, value) =>
        {
            "an owned value"
        }
        DestroyingConsume | ForwardingConsume if kind != Owned => "an owned value",
        InteriorPointer | GuaranteedForwarding | EndBorrow | Reborrow if kind != Guaranteed => {
            "a guaranteed value"
        }
        InstantaneousUse | Borrow if kind == Unowned => "an owned or guaranteed value",
        EndBorrow | Reborrow if !opens_a_scope(checker, kinds, value) => {
            let message = format!(
                "`{}` ends a borrow scope, but `{{value}}` has none of its own",
                checker.name(operand.inst)
            );
            checker.report_once(value, || checker.value_error(operand.inst, value, message));
            return None;
        }
        _ => return None,
    };
    let (name, kind) = (checker.name(operand.inst), kind.name());
    let message = format!("`{name}` needs {needed}, but `{{value}}` is {kind}");
    checker.report_once(value, || checker.value_error(operand.inst, value, message));
    Some(())
}

/// Whether an instruction puts an address-only value in other memory, which a borrow cannot do.
fn builds_in_memory(checker: &Checker<'_>, inst: &Inst, value: ValueId) -> bool {
    checker.header.opaque_values
        && (inst.opcode().has(Trait::Aggregates) || inst.opcode() == Opcode::Branch)
        && checker.types.is_address_only(checker.body.ty(value).ty) == Some(true)
}

/// Whether a guaranteed value has a scope that this function must end.
fn opens_a_scope(checker: &Checker<'_>, kinds: &Kinds<'_>, value: ValueId) -> bool {
    let (body, value) = (checker.body, checker.without_renaming(value));
    let block = body.defining_block(value);
    // Nothing tells what a parameter of a block without predecessors is.
    let is_orphan = block.is_some_and(|block| !checker.order.is_reachable(block));
    is_orphan || is_local_scope(checker, &kinds.borrows, value)
}

/// Whether a value introduces a borrow scope that is neither the caller's nor a coroutine's.
pub(super) fn is_local_scope(checker: &Checker<'_>, borrows: &Borrows<'_>, value: ValueId) -> bool {
    let body = checker.body;
    let is_argument =
        body.defining_inst(value).is_none() && body.defining_block(value) == body.entry();
    borrows.is_introducer(value)
        && !is_argument
        && body.defined_by(value, Opcode::BeginApply).is_none()
}

fn check_targets(checker: &Checker<'_>, kinds: &Kinds<'_>, id: InstId) {
    let (body, inst) = (checker.body, &checker.body[id]);
    let given = kinds.values.forwarded(id);
    let forwards = match inst.opcode() {
        Opcode::SwitchEnum => true,
        Opcode::CheckedCastBranch => given != Ownership::None,
        _ => false,
    };
    if forwards && kinds.of(inst.operand()).is_some() {
        for &param in inst.targets().flat_map(|target| body.params(target.block)) {
            check_param(checker, id, param, given, "this terminator");
        }
    }
}

fn check_param(checker: &Checker<'_>, at: InstId, param: ValueId, given: Ownership, giver: &str) {
    let (ty, declared) = (checker.body.ty(param), checker.body[param].declared_ownership());
    if declared != given && !ty.is_address && checker.types.is_trivial(ty.ty) == Some(false) {
        let (declared, given) = (declared.name(), given.name());
        let message =
            format!("`{{value}}` is declared `@{declared}`, but {giver} makes it `@{given}`");
        checker.report(checker.value_error(at, param, message));
    }
}
