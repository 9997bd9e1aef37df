//! A view of `apply`, `try_apply`, `begin_apply` and `partial_apply`.

use smallvec::SmallVec;

use super::{Body, Convention, FunctionType, Inst, Opcode, Param, Ty, TypeEnv, ValueId};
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

impl<'a> Call<'a> {
    /// The function that is called.
    pub fn callee(self) -> ValueId {
        self.inst.operands[0]
    }

    /// The arguments, indirect results first.
    pub fn args(self) -> &'a [ValueId] {
        &self.inst.operands[1..]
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
        let function = body.ty(self.callee()).ty.as_function(db);
        let params = move || function.into_iter().flat_map(move |it| it.arguments(opaque_values));
        let skipped =
            if self.is_partial() { params().count().saturating_sub(self.args().len()) } else { 0 };
        let pairs = self.args().iter().zip(params().skip(skipped)).enumerate();
        pairs.map(move |(index, (&value, Param { convention, .. }))| Argument {
            value,
            operand: index + 1,
            position: index + skipped,
            convention,
        })
    }
}
