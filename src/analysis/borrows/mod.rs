//! Borrow scopes: where they begin and end, and how they nest.
//!
//! [`Borrows`] answers what can be read off one value's uses. [`borrow_scopes`] relates the values
//! of a whole function to one another.

mod nesting;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use nesting::{BorrowScopes, borrow_scopes};

use super::{OperandOwnership, Operands, Ownerships, Use, Uses, ownership, uses};
use crate::Db;
use crate::ir::opcode::Role;
use crate::ir::{
    Body, BuiltinKind, Flag, Function, InstId, Opcode, Ownership, Trait, ValueDef, ValueId,
};

/// Finds the two ends of the borrow scopes in one function. Cheap to make.
#[derive(Clone, Copy)]
pub struct Borrows<'db> {
    pub(super) db: &'db dyn Db,
    pub(super) function: Function<'db>,
    pub(super) body: &'db Body,
    pub(super) uses: &'db Uses,
    pub(super) values: &'db Ownerships,
    pub(super) operands: Operands<'db>,
}

impl<'db> Borrows<'db> {
    /// The finder for a function.
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        Borrows {
            db,
            function,
            body: function.body(db),
            uses: uses(db, function),
            values: ownership(db, function),
            operands: Operands::of(db, function),
        }
    }

    /// Whether a value is guaranteed by a scope of its own, and not by that of its operands: an
    /// argument, a reborrow, or a result of `begin_borrow`, `load_borrow`, `begin_apply` or
    /// `unchecked_ownership_conversion`.
    pub fn is_introducer(&self, value: ValueId) -> bool {
        self.values.of(value) == Ownership::Guaranteed
            && match self.body[value].def() {
                ValueDef::Param(block, _) => {
                    Some(block) == self.body.entry() || self.values.is_reborrow(value)
                }
                ValueDef::Result(inst, _) => self.body[inst].opcode().has(Trait::IntroducesBorrow),
                ValueDef::Undef | ValueDef::Missing => false,
            }
    }

    /// Whether a value has a lifetime of its own: it is owned, or introduces a scope.
    pub(crate) fn has_lifetime(&self, value: ValueId) -> bool {
        self.values.of(value) == Ownership::Owned || self.is_introducer(value)
    }

    /// Whether an instruction borrows its operands beyond the instant in which it runs.
    pub fn is_borrowing(&self, inst: InstId) -> bool {
        let data = &self.body[inst];
        match data.opcode() {
            Opcode::BeginBorrow | Opcode::StoreBorrow | Opcode::BeginApply => true,
            Opcode::PartialApply => data.has(Flag::OnStack),
            Opcode::MarkDependence => data.has(Flag::Nonescaping),
            _ => self.is_builtin(inst, BuiltinKind::StartAsyncLetWithLocalBuffer),
        }
    }

    /// The uses that end the scope of an introducer, or of a borrowing instruction's result. A
    /// reborrow is such a use. An argument has none, since its scope is the caller's.
    pub fn scope_ends(&self, value: ValueId) -> Vec<Use> {
        match self.body.defining_inst(value) {
            Some(inst) if self.is_borrowing(inst) => self.ends_of_borrow(inst),
            _ => self.ending_uses(value).collect(),
        }
    }

    /// The uses that end the scope which a [borrowing](Self::is_borrowing) instruction opens. For
    /// a closure on the stack or a dependent value, these are the last consumes of its result.
    pub(crate) fn ends_of_borrow(&self, inst: InstId) -> Vec<Use> {
        let results = self.body.results(inst);
        let all = results.clone().flat_map(|result| self.uses.of(result)).copied();
        match self.body[inst].opcode() {
            Opcode::PartialApply | Opcode::MarkDependence => self.last_consumes(results.collect()),
            Opcode::BeginApply => all
                .filter(|it| matches!(self.opcode(*it), Opcode::EndApply | Opcode::AbortApply))
                .collect(),
            Opcode::Builtin => all
                .filter(|it| self.is_builtin(it.inst, BuiltinKind::EndAsyncLetLifetime))
                .collect(),
            _ => results.flat_map(|result| self.ending_uses(result)).collect(),
        }
    }

    /// The values that a use hands its operand's ownership to: the user's results, a phi, or the
    /// parameters of a terminator's successors. Those without ownership are left out.
    pub(crate) fn forwarded_to(&self, operand: Use) -> SmallVec<[ValueId; 2]> {
        let (body, inst) = (self.body, operand.inst);
        let mut values: SmallVec<[ValueId; 2]> = match self.opcode(operand).role(operand.operand())
        {
            Role::Phi => operand.phi(body).into_iter().collect(),
            Role::Forward | Role::Extract => {
                let params = body[inst].targets().flat_map(|target| body.params(target.block));
                body.results(inst).chain(params.copied()).collect()
            }
            _ if self.opcode(operand) == Opcode::MoveValue => body.results(inst).collect(),
            _ => SmallVec::new(),
        };
        values.retain(|value| self.values.of(*value) != Ownership::None);
        values
    }

    /// The uses of a value, with those of a `borrowed ... from` that renames it.
    pub(crate) fn uses_through_renaming(&self, value: ValueId) -> impl Iterator<Item = Use> {
        let direct = self.uses.of(value).iter().copied();
        let renamed = (direct.clone())
            .filter(|it| it.is_first() && self.opcode(*it) == Opcode::BorrowedFrom)
            .filter_map(|it| self.body.result(it.inst));
        direct.chain(renamed.flat_map(|renamed| self.uses.of(renamed)).copied())
    }

    fn ending_uses(&self, value: ValueId) -> impl Iterator<Item = Use> {
        self.uses_through_renaming(value).filter(|&it| {
            let kind = self.operands.ownership(it);
            matches!(kind, OperandOwnership::EndBorrow | OperandOwnership::Reborrow)
        })
    }

    fn last_consumes(&self, mut pending: Vec<ValueId>) -> Vec<Use> {
        let mut seen = FxHashSet::default();
        let mut ends = Vec::new();
        while let Some(value) = pending.pop() {
            let all = self.uses.of(value).iter().copied();
            for consume in all.filter(|&it| self.operands.ownership(it).is_consuming()) {
                let next = self.forwarded_to(consume);
                if next.is_empty() {
                    ends.push(consume);
                }
                pending.extend(next.into_iter().filter(|&it| seen.insert(it)));
            }
        }
        ends.sort_unstable();
        ends
    }

    pub(super) fn opcode(&self, operand: Use) -> Opcode {
        self.body[operand.inst].opcode()
    }

    fn is_builtin(&self, inst: InstId, builtin: BuiltinKind) -> bool {
        self.body[inst].builtin(self.db) == Some(builtin)
    }
}
