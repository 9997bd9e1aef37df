//! The terminators that choose among their successors.

use crate::ir::{BlockId, Inst, Name, Opcode, Target, ValueId};

/// `cond_br`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct CondBranch<'a> {
    /// The `Builtin.Int1` that is tested.
    pub condition: ValueId,
    /// The edge that is taken if it is 1.
    pub yes: Target<'a>,
    /// The edge that is taken if it is 0.
    pub no: Target<'a>,
}

/// `switch_enum` or `switch_enum_addr`.
#[derive(Clone, Copy, Debug)]
pub struct Switch<'a> {
    /// The enum, or its address.
    pub subject: ValueId,
    inst: &'a Inst,
}

impl<'a> Switch<'a> {
    /// The cases that it lists, each with its block.
    pub fn cases(self) -> impl Iterator<Item = (Name, BlockId)> + use<'a> {
        self.inst.targets().filter_map(|target| Some((target.case?, target.block)))
    }

    /// The block for all other cases.
    pub fn default(self) -> Option<BlockId> {
        self.inst.targets().find(|target| target.case.is_none()).map(|target| target.block)
    }
}

/// The views of terminators.
impl Inst {
    /// The view of a `cond_br`.
    pub fn as_cond_branch(&self) -> Option<CondBranch<'_>> {
        let [condition] = self.operands_of(Opcode::CondBranch)?;
        let mut targets = self.targets();
        Some(CondBranch { condition, yes: targets.next()?, no: targets.next()? })
    }

    /// The view of a `switch_enum` or a `switch_enum_addr`.
    pub fn as_switch(&self) -> Option<Switch<'_>> {
        let in_memory = self.operands_of(Opcode::SwitchEnumAddr);
        let [subject] = in_memory.or(self.operands_of(Opcode::SwitchEnum))?;
        Some(Switch { subject, inst: self })
    }

    /// The successor in which a `try_apply` or a checked cast has succeeded, and so has initialized
    /// its indirect results.
    pub fn success_block(&self) -> Option<BlockId> {
        self.outcomes().map(|[success, _]| success)
    }

    /// The successor in which a `try_apply` has thrown, or a checked cast has failed.
    pub fn failure_block(&self) -> Option<BlockId> {
        self.outcomes().map(|[_, failure]| failure)
    }

    fn outcomes(&self) -> Option<[BlockId; 2]> {
        use Opcode::{CheckedCastAddrBranch, CheckedCastBranch, TryApply};
        let may_fail = matches!(self.opcode, TryApply | CheckedCastBranch | CheckedCastAddrBranch);
        let mut targets = self.targets().filter(|_| may_fail);
        Some([targets.next()?.block, targets.next()?.block])
    }
}
