//! `builtin` instructions.

use std::sync::Arc;

use super::Site;
use crate::Code;
use crate::interpret::arithmetic::{Arithmetic, Operation, unknown_builtin};
use crate::interpret::layout::{Layout, Shape, layout_of};
use crate::interpret::link::unpacked;
use crate::interpret::op::{ControlOp, MemoryOp, Op, Read, ValueOp, Write};
use crate::interpret::stop::{Fault, Result};
use crate::ir::BuiltinKind;

fn constant(number: impl Into<u128>) -> Op {
    Op::Value(ValueOp::Constant(number.into().to_le_bytes()))
}

impl Site<'_> {
    pub(super) fn builtin(self) -> Result<Op> {
        use BuiltinKind::*;
        let name = self.literal()?.trim_matches('"');
        if name == "condfail_message" {
            let [condition, message] = self.operands(0)?;
            return Ok(Op::Control(ControlOp::FailIf(condition, Err(message))));
        }
        let Some(builtin) = self.inst.builtin(self.of.db) else {
            return self
                .arithmetic(Operation::intrinsic(name).ok_or_else(|| unknown_builtin(name))?);
        };
        Ok(Op::Memory(match builtin {
            Trap => return Err(Fault::new(Code::Trap, "the program has trapped")),
            UnexpectedError | ErrorInMain => {
                return Err(Fault::new(Code::Trap, "an error was thrown that nothing catches"));
            }
            Unreachable => return Err(Fault::undefined("`unreachable` is reached")),
            Once | OnceWithContext => {
                let ([token, initializer], context) = (self.operands(0)?, self.operand(2).ok());
                return Ok(Op::Control(ControlOp::Once { token, initializer, context }));
            }
            WillThrow
            | OnFastPath
            | Assume
            | PoundAssert
            | TsanInoutAccess
            | Fence
            | AssertConfiguration
            | PrepareInitialization => return Ok(constant(0_u8)),
            Sizeof => return Ok(constant(self.argument_layout()?.size)),
            Strideof => return Ok(constant(self.argument_layout()?.stride())),
            Alignof => return Ok(constant(self.argument_layout()?.align)),
            IsPod => return Ok(constant(self.argument_layout()?.is_trivial)),
            IsBitwiseTakable => return Ok(constant(true)),
            ZeroInitializer if self.inst.operands().is_empty() => {
                let size = self.result_layout()?.size;
                return Ok(Op::Value(ValueOp::Aggregate {
                    size,
                    parts: Box::default(),
                    tag: None,
                }));
            }
            AllocRaw => MemoryOp::AllocRaw(self.operand(0)?),
            DeallocRaw => MemoryOp::DeallocRaw(self.operand(0)?),
            Memcpy | Memmove => MemoryOp::CopyBytes(self.operands(0)?),
            Memset => MemoryOp::SetBytes(self.operands(0)?),
            DestroyArray => MemoryOp::DestroyArray(self.operands(1)?, self.argument_layout()?),
            CopyArray => self.transfer_array(Read::Copy, Write::Init)?,
            TakeArrayNoAlias | TakeArrayFrontToBack | TakeArrayBackToFront => {
                self.transfer_array(Read::Take, Write::Init)?
            }
            AssignCopyArrayNoAlias | AssignCopyArrayFrontToBack | AssignCopyArrayBackToFront => {
                self.transfer_array(Read::Copy, Write::Assign)?
            }
            AssignTakeArray => self.transfer_array(Read::Take, Write::Assign)?,
            _ => return self.arithmetic(Operation::Builtin(builtin)),
        }))
    }

    /// The layout of the builtin's generic argument.
    fn argument_layout(self) -> Result<Arc<Layout>> {
        let &ty =
            unpacked(self.of.db, self.generic_args()?).first().ok_or_else(|| self.malformed())?;
        layout_of(self.of.db, ty).cloned()
    }

    fn transfer_array(self, read: Read, write: Write) -> Result<MemoryOp> {
        let (operands, layout) = (self.operands(1)?, self.argument_layout()?);
        Ok(MemoryOp::TransferArray { operands, layout, read, write })
    }

    fn arithmetic(self, operation: Operation) -> Result<Op> {
        let width = |layout: Result<Arc<Layout>>| {
            let layout = layout.ok()?;
            match layout.fields().first().map_or(&layout, |first| &first.layout).shape {
                Shape::Int(width) | Shape::Float(width) => Some(width as u8),
                Shape::Pointer | Shape::Handle => Some(64),
                _ => None,
            }
        };
        let widths = width(self.operand_layout(0)).zip(width(self.result_layout()));
        let name = self.literal()?.trim_matches('"');
        let (from, to) = widths.ok_or_else(|| unknown_builtin(name))?;
        let arithmetic = Arithmetic { operation, from, to };
        Ok(Op::Value(match self.inst.operands().len() {
            1 => ValueOp::Unary(arithmetic, self.operand(0)?),
            _ => ValueOp::Binary(arithmetic, self.operands(0)?),
        }))
    }
}
