//! A view of `apply`, `try_apply`, `begin_apply` and `partial_apply`.

use smallvec::SmallVec;

use super::{
    Body, Convention, FunctionType, Inst, Opcode, Param, Ty, TyKind, TypeEnv, ValueId, Wrapper,
};
use crate::Db;

/// A call, or the partial application that makes a closure.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    inst: &'a Inst,
}

/// An argument of a [`Call`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Argument {
    /// What is passed.
    pub value: ValueId,
    /// Its index among the instruction's operands.
    pub operand: usize,
    /// The index of the callee's entry-block parameter that receives it.
    pub position: usize,
    /// How it is passed.
    pub convention: Convention,
}

impl Inst {
    /// The view of this instruction as a call.
    pub fn as_call(&self) -> Option<Call<'_>> {
        let is_call = matches!(
            self.opcode,
            Opcode::Apply | Opcode::TryApply | Opcode::BeginApply | Opcode::PartialApply
        );
        (is_call && !self.operands.is_empty()).then_some(Call { inst: self })
    }
}

impl Inst {
    /// Makes a call apply another function.
    pub(crate) fn set_callee(&mut self, callee: ValueId) {
        self.operands[0] = callee;
    }

    /// Gives a call other arguments.
    pub(crate) fn set_args(&mut self, args: impl IntoIterator<Item = ValueId>) {
        self.operands.truncate(1);
        self.operands.extend(args);
    }
}

impl<'a> Call<'a> {
    /// The function that is called.
    pub fn callee(self) -> ValueId {
        self.inst.operands[0]
    }

    /// The arguments, indirect results first.
    pub fn args(self) -> &'a [ValueId] {
        &self.inst.operands[1..]
    }

    /// The last argument, which is `self` if the callee is a method.
    pub fn self_argument(self) -> Option<ValueId> {
        self.args().last().copied()
    }

    /// Whether it is a `partial_apply`, whose arguments are the callee's last ones.
    pub fn is_partial(self) -> bool {
        self.inst.opcode == Opcode::PartialApply
    }

    /// The callee's type with the call's generic arguments filled in.
    pub(crate) fn applied_type<'db>(
        self,
        types: &TypeEnv<'db>,
        callee: Ty,
    ) -> Option<&'db FunctionType> {
        types.applied(callee, &self.inst.generic_args().collect::<SmallVec<[Ty; 4]>>())
    }

    /// The arguments with their conventions. Empty if the callee's type is not a function's.
    pub fn arguments(
        self,
        db: &'a dyn Db,
        body: &Body,
        opaque_values: bool,
    ) -> impl Iterator<Item = Argument> + use<'a> {
        let params =
            self.signature(db, body).into_iter().flat_map(move |it| it.arguments(opaque_values));
        let skipped = self.skipped(db, body, opaque_values);
        let pairs = self.args().iter().zip(params.skip(skipped)).enumerate();
        pairs.map(move |(index, (&value, Param { convention, .. }))| Argument {
            value,
            operand: index + 1,
            position: index + skipped,
            convention,
        })
    }

    /// The argument that is the instruction's operand with this index, without a walk of the others.
    pub fn argument(
        self,
        db: &dyn Db,
        body: &Body,
        opaque_values: bool,
        operand: usize,
    ) -> Option<Argument> {
        let convention = self.convention(db, body, operand)?;
        let position = operand - 1 + self.skipped(db, body, opaque_values);
        Some(Argument { value: self.inst.operands[operand], operand, position, convention })
    }

    /// How the operand with this index is passed. The last arguments go to the parameters, and any
    /// before those are indirect results.
    pub(crate) fn convention(self, db: &dyn Db, body: &Body, operand: usize) -> Option<Convention> {
        let value = *self.args().get(operand.checked_sub(1)?)?;
        let mut params = self.signature(db, body)?.params.iter();
        Some(match params.nth_back(self.args().len() - operand) {
            Some(param) => param.convention,
            None => match body.ty(value).ty.kind(db) {
                TyKind::Pack(_) | TyKind::Wrapped(Wrapper::Direct, _) => Convention::PackOut,
                _ => Convention::Out,
            },
        })
    }

    fn signature<'db>(self, db: &'db dyn Db, body: &Body) -> Option<&'db FunctionType> {
        body.ty(self.callee()).ty.as_function(db)
    }

    /// How many of the callee's arguments a `partial_apply` leaves to the closure's caller.
    fn skipped(self, db: &dyn Db, body: &Body, opaque_values: bool) -> usize {
        let callee = self.signature(db, body).filter(|_| self.is_partial());
        let count =
            callee.map_or(0, |it| it.indirect_outputs(opaque_values).count() + it.params.len());
        count.saturating_sub(self.args().len())
    }
}
