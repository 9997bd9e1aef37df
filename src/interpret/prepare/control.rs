//! Calls and terminators.

use super::{Site, register};
use crate::Code;
use crate::interpret::op::{Call, Continuation, ControlOp, Edge, Landing, Op, Operand};
use crate::interpret::stop::{Fault, Result};
use crate::ir::{BlockId, CalleeConvention, Flag, Opcode, Position, Target, index};

impl Site<'_> {
    pub(super) fn control_op(self) -> Result<Option<Op>> {
        use Opcode::*;
        let inst = self.inst;
        Ok(Some(Op::Control(match inst.opcode() {
            Unreachable => return Err(Fault::undefined("`unreachable` is reached")),
            CondFail => {
                ControlOp::FailIf(self.operand(0)?, Ok(self.text().unwrap_or_default().into()))
            }
            Branch => {
                let [edge] = self.targets(|target| self.edge(target))?;
                ControlOp::Jump(edge)
            }
            CondBranch => {
                ControlOp::Branch(self.operand(0)?, self.targets(|it| self.edge(it))?.into())
            }
            SwitchEnum | SwitchEnumAddr => {
                let subject = self.subject()?;
                let arms = inst.targets().map(|target| (target.case, self.landing(target.block)));
                let arms = self.arms(&subject, arms)?;
                ControlOp::Switch(subject, arms)
            }
            SwitchValue => {
                let mut landings = inst.targets().map(|target| self.landing(target.block));
                let values = self.operands_from(1)?;
                let cases = values.into_iter().zip(landings.by_ref()).collect();
                ControlOp::SwitchValue(self.operand(0)?, cases, landings.next())
            }
            CheckedCastBranch => self.cast(Some(self.landings()?.into()))?,
            UnconditionalCheckedCast => self.cast(None)?,
            Apply | TryApply | BeginApply => ControlOp::Call(Box::new(self.call()?)),
            EndApply | AbortApply => ControlOp::Resume {
                token: self.operand(0)?,
                is_abort: inst.opcode() == AbortApply,
                has_result: self.of.body.result(self.id).is_some(),
            },
            Return => ControlOp::Return(Some(self.operand(0)?)),
            Unwind => ControlOp::Return(None),
            Throw => ControlOp::Throw(Some(self.operand(0)?)),
            ThrowAddr => ControlOp::Throw(None),
            Yield => ControlOp::Yield(self.operands_from(0)?, self.landings()?.map(|it| it.step)),
            _ => return Ok(None),
        })))
    }

    fn operands_from(self, first: usize) -> Result<Box<[Operand]>> {
        (first..self.inst.operands().len()).map(|position| self.operand(position)).collect()
    }

    fn targets<T, const N: usize>(self, each: impl Fn(Target<'_>) -> Result<T>) -> Result<[T; N]> {
        let all = self.inst.targets().map(each).collect::<Result<Vec<_>>>()?;
        all.try_into().map_err(|_| self.malformed())
    }

    fn landings(self) -> Result<[Landing; 2]> {
        self.targets(|target| Ok(self.landing(target.block)))
    }

    fn landing(self, block: BlockId) -> Landing {
        let body = self.of.body;
        let step = body.insts_of(block).next().map_or(u32::MAX, |first| index(first) as u32);
        Landing { step, param: body.params(block).first().map(|&param| register(param)) }
    }

    fn edge(self, target: Target<'_>) -> Result<Edge> {
        let params = self.of.body.params(target.block);
        if params.len() != target.args.len() {
            return Err(self.malformed());
        }
        let pairs = (target.first_operand..).zip(params);
        let args = pairs.map(|(position, &param)| Ok((self.operand(position)?, register(param))));
        Ok(Edge { step: self.landing(target.block).step, args: args.collect::<Result<_>>()? })
    }

    /// Only casts of an object to a class can be run.
    fn cast(self, landings: Option<Box<[Landing; 2]>>) -> Result<ControlOp> {
        let target = self.inst.formal_types().next_back().ok_or_else(|| self.malformed())?;
        let class = self.of.concrete(target, Position::Formal)?;
        let source = self.of.concrete(self.operand_type(0)?, Position::Lowered)?;
        let is_class = |ty| self.of.types.decl(ty).is_some_and(|decl| decl.is_class());
        if !is_class(class) || !is_class(source) {
            return Err(self.unsupported());
        }
        let is_exact = self.inst.has(Flag::Exact);
        Ok(ControlOp::Cast { object: self.operand(0)?, class, is_exact, landings })
    }

    fn call(self) -> Result<Call> {
        let (db, body) = (self.of.db, self.of.body);
        let callee = self.operand_type(0)?.as_function(db).ok_or_else(|| self.malformed())?;
        if callee.is_async {
            return Err(Fault::new(Code::Unsupported, "an `async` function cannot be run"));
        }
        let result = body.results(self.id).next().map(register);
        let continuation = match (self.inst.opcode(), result) {
            (Opcode::TryApply, _) => {
                let [normal, error] = self.landings()?;
                Continuation::Try { normal, error }
            }
            (Opcode::BeginApply, Some(first))
                if body.results(self.id).len() > callee.yields.len() =>
            {
                Continuation::Yields(first, callee.yields.len() as u32)
            }
            (Opcode::Apply, Some(result)) => Continuation::Result(result),
            _ => return Err(self.malformed()),
        };
        Ok(Call {
            callee: self.operand(0)?,
            generic_args: self.generic_args()?,
            args: self.operands_from(1)?,
            consumes_callee: callee.callee == CalleeConvention::Owned,
            continuation,
        })
    }
}
