//! The builtins. An integer of any width up to 64 is held in the next machine type, with zeros above
//! it, and a `Builtin.IntLiteral` in two words.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use smallvec::smallvec;

use super::emitter::TRAP;
use super::function::{Fallible, Scalars, Translator};
use crate::ir::BuiltinKind::{self, *};
use crate::ir::{InstId, Ty};

/// What `malloc` aligns its memory to.
const MALLOC_ALIGNMENT: i64 = 16;

/// An integer type: its bits, and the machine type that holds them.
#[derive(Clone, Copy)]
struct Width {
    bits: u32,
    machine: Type,
}

impl Width {
    /// The bits of the machine type that it leaves unused.
    fn spare(self) -> i64 {
        i64::from(self.machine.bits() - self.bits)
    }
}

impl Translator<'_, '_, '_> {
    pub fn builtin(&mut self, id: InstId) -> Fallible<Scalars> {
        let (db, body, inst) = (self.db, self.body, &self.body[id]);
        let (kind, result) =
            inst.builtin(db).zip(body.result(id)).ok_or_else(|| self.malformed())?;
        let (args, result) = (self.get_all(inst.operands())?, body.ty(result));
        if let Some(ty) = inst.generic_args().next().map(|it| it.lowered_abstractly(db)) {
            let layout = self.layout(ty)?;
            return Ok(smallvec![match kind {
                Sizeof => self.out.word(layout.size),
                Strideof => self.out.word(layout.stride()),
                Alignof => self.out.word(layout.alignment),
                IsPod => self.out.integer(I8, (self.types.is_trivial(ty) == Some(true)).into()),
                _ => return Err(self.malformed()),
            }]);
        }
        let from = inst.operands().first().map(|&it| body.ty(it).ty);
        let to = result.ty.as_tuple(db).and_then(|it| it.first()).map_or(result.ty, |it| it.ty);
        let is_float = args.first().is_some_and(|&it| self.out.type_of(it).is_float());
        let scalars = match from {
            Some(from) if kind.is_conversion() => self.convert(kind, from, to, &args)?,
            Some(_) if kind.signature().is_overloaded() && is_float => {
                self.float_operation(kind, &args).map(|it| smallvec![it])
            }
            Some(from) if kind.signature().is_overloaded() => {
                self.width(from).and_then(|it| self.integer_operation(kind, it, &args))
            }
            _ => match self.procedure(kind, &args) {
                Some(None) => Some(self.zeros(result)?),
                found => found.map(|it| it.into_iter().collect()),
            },
        };
        scalars.ok_or_else(|| {
            self.unsupported(format_args!(
                "the builtin {}",
                inst.literal().map_or("", |it| it.as_str(db))
            ))
        })
    }

    /// Emits a builtin that is no arithmetic, and returns its result if it has one.
    fn procedure(&mut self, kind: BuiltinKind, args: &[Value]) -> Option<Option<Value>> {
        let out = &mut self.out;
        match (kind, args) {
            (AllocRaw, &[bytes, alignment]) => {
                // `aligned_alloc` wants a multiple of the alignment, and neither call need give memory for no bytes.
                let (done, plain) = (out.builder.create_block(), out.builder.create_block());
                let (memory, one) = (out.builder.append_block_param(done, I64), out.word(1));
                let bytes = out.ins().umax(bytes, one);
                let is_strict =
                    out.ins().icmp_imm_s(IntCC::SignedGreaterThan, alignment, MALLOC_ALIGNMENT);
                out.continue_if(is_strict, plain);
                let mask = out.offset(alignment, -1);
                let last = out.ins().bor(bytes, mask);
                let rounded = out.ins().uadd_overflow_trap(last, one, TRAP);
                let aligned = out.library("aligned_alloc", &[alignment, rounded], &[I64]);
                out.ins().trapz(aligned[0], TRAP);
                out.jump(done, &aligned);
                out.builder.switch_to_block(plain);
                let allocated = out.allocate(bytes);
                out.jump(done, &[allocated]);
                out.builder.switch_to_block(done);
                return Some(Some(memory));
            }
            (DeallocRaw, &[memory, ..]) => out.free(memory),
            (Memcpy | Memmove | Memset, &[to, from, bytes, ..]) => {
                let from = if kind == Memset { out.resize(from, I32, false) } else { from };
                let bytes = out.resize(bytes, I64, false);
                out.library(
                    if kind == Memset { "memset" } else { "memmove" },
                    &[to, from, bytes],
                    &[I64],
                );
            }
            (Once, &[token, function]) => out.once(token, function, token),
            (OnceWithContext, &[token, function, context]) => out.once(token, function, context),
            (Trap | Unreachable, _) => {
                let always = out.word(1);
                out.ins().trapnz(always, TRAP);
            }
            _ => return None,
        }
        Some(None)
    }

    fn width(&self, ty: Ty) -> Option<Width> {
        let machine = *self.machine_types(ty.object()).ok()?.first()?;
        let is_pointer = || (ty == Ty::builtin(self.db, "RawPointer")).then_some(64);
        Some(Width { bits: ty.integer_bits(self.db).or_else(is_pointer)?, machine })
    }

    /// Moves an integer to the top of its machine type, where that overflows when the integer does.
    fn raised(&mut self, value: Value, width: Width) -> Value {
        if width.spare() == 0 { value } else { self.out.ins().ishl_imm_u(value, width.spare()) }
    }

    /// Fills the unused bits with the sign, or leaves them zero.
    fn extended(&mut self, value: Value, width: Width, is_signed: bool) -> Value {
        if width.spare() == 0 || !is_signed {
            return value;
        }
        let raised = self.raised(value, width);
        self.out.ins().sshr_imm_u(raised, width.spare())
    }

    /// Clears the unused bits.
    fn wrapped(&mut self, value: Value, width: Width) -> Value {
        if width.spare() == 0 {
            value
        } else {
            self.out.ins().band_imm_u(value, (u64::MAX >> (64 - width.bits)).cast_signed())
        }
    }

    fn integer_operation(
        &mut self,
        kind: BuiltinKind,
        width: Width,
        args: &[Value],
    ) -> Option<Scalars> {
        let is_signed = matches!(
            kind,
            SDiv | SDivExact | SRem | AShr | SMulWithOverflow | CmpSlt | CmpSle | CmpSgt | CmpSge
        );
        let &[a, b] =
            args.first_chunk().filter(|[a, b]| self.out.type_of(*a) == self.out.type_of(*b))?;
        let (x, y) = (self.extended(a, width, is_signed), self.extended(b, width, is_signed));
        if let [_, _, _] = args {
            let is_product = matches!(kind, SMulWithOverflow | UMulWithOverflow);
            let (x, y) =
                (self.raised(a, width), if is_product { y } else { self.raised(b, width) });
            let (value, overflow) = match kind {
                SAddWithOverflow => self.out.ins().sadd_overflow(x, y),
                UAddWithOverflow => self.out.ins().uadd_overflow(x, y),
                SSubWithOverflow => self.out.ins().ssub_overflow(x, y),
                USubWithOverflow => self.out.ins().usub_overflow(x, y),
                SMulWithOverflow => self.out.ins().smul_overflow(x, y),
                UMulWithOverflow => self.out.ins().umul_overflow(x, y),
                _ => return None,
            };
            let value = if width.spare() == 0 {
                value
            } else {
                self.out.ins().ushr_imm_u(value, width.spare())
            };
            return Some(smallvec![value, overflow]);
        }
        let ins = self.out.ins();
        let value = match kind {
            Add => ins.iadd(x, y),
            Sub => ins.isub(x, y),
            Mul => ins.imul(x, y),
            SDiv | SDivExact => ins.sdiv(x, y),
            UDiv | UDivExact => ins.udiv(x, y),
            SRem => ins.srem(x, y),
            URem => ins.urem(x, y),
            And => ins.band(x, y),
            Or => ins.bor(x, y),
            Xor => ins.bxor(x, y),
            Shl => ins.ishl(x, b),
            AShr => ins.sshr(x, b),
            LShr => ins.ushr(x, b),
            _ => return Some(smallvec![ins.icmp(integer_condition(kind)?, x, y)]),
        };
        Some(smallvec![self.wrapped(value, width)])
    }

    fn float_operation(&mut self, kind: BuiltinKind, args: &[Value]) -> Option<Value> {
        let (ty, ins) = (self.out.type_of(args[0]), self.out.ins());
        Some(match (kind, args) {
            (FNeg, &[a]) => ins.fneg(a),
            (FAdd, &[a, b]) => ins.fadd(a, b),
            (FSub, &[a, b]) => ins.fsub(a, b),
            (FMul, &[a, b]) => ins.fmul(a, b),
            (FDiv, &[a, b]) => ins.fdiv(a, b),
            (FRem, &[_, _]) => {
                self.out.library(if ty == F32 { "fmodf" } else { "fmod" }, args, &[ty])[0]
            }
            (_, &[a, b]) => ins.fcmp(float_condition(kind)?, a, b),
            _ => return None,
        })
    }

    fn convert(
        &mut self,
        kind: BuiltinKind,
        from: Ty,
        to: Ty,
        args: &[Value],
    ) -> Fallible<Option<Scalars>> {
        let (Some(&target), Some(&value)) =
            (self.machine_types(to.object())?.first(), args.first())
        else {
            return Ok(None);
        };
        let is_signed =
            matches!(kind, SExt | SExtOrBitCast | SiToFp | SToSCheckedTrunc | SToUCheckedTrunc);
        // Any integer is first made two words, of which the upper one is mostly left unused.
        let wide = match (self.width(from), args) {
            (Some(width), _) => {
                let low = self.extended(value, width, is_signed);
                let low = self.out.resize(low, I64, is_signed);
                Some((
                    low,
                    if is_signed { self.out.ins().sshr_imm_u(low, 63) } else { self.out.word(0) },
                ))
            }
            (None, &[low, high]) => Some((low, high)),
            _ => None,
        };
        let is_float = self.out.type_of(value).is_float();
        let converted = match (kind, wide, self.width(to)) {
            (BitCast, ..) => self.out.reinterpret(value, target),
            (FpExt, ..) if is_float && target.is_float() => self.out.ins().fpromote(target, value),
            (FpTrunc, ..) if is_float && target.is_float() => self.out.ins().fdemote(target, value),
            (SiToFp, Some((low, _)), None) => self.out.ins().fcvt_from_sint(target, low),
            (UiToFp, Some((low, _)), None) => self.out.ins().fcvt_from_uint(target, low),
            (IToFpWithOverflow, Some((low, high)), None) => {
                let sign = self.out.ins().sshr_imm_u(low, 63);
                let is_too_large = self.out.ins().bxor(sign, high);
                self.out.ins().trapnz(is_too_large, TRAP);
                self.out.ins().fcvt_from_sint(target, low)
            }
            (FpToSi | FpToUi, _, Some(width)) if is_float => {
                let ins = self.out.ins();
                let word = if kind == FpToSi {
                    ins.fcvt_to_sint_sat(I64, value)
                } else {
                    ins.fcvt_to_uint_sat(I64, value)
                };
                self.narrowed(word, width)
            }
            (
                SToSCheckedTrunc | SToUCheckedTrunc | UToSCheckedTrunc | UToUCheckedTrunc,
                Some((low, high)),
                Some(width),
            ) => {
                let (kept, to_signed) = (
                    self.narrowed(low, width),
                    matches!(kind, SToSCheckedTrunc | UToSCheckedTrunc),
                );
                let back = self.extended(kept, width, to_signed);
                let back = self.out.resize(back, I64, to_signed);
                let above =
                    if to_signed { self.out.ins().sshr_imm_u(back, 63) } else { self.out.word(0) };
                let lost = [(back, low), (above, high)]
                    .map(|(a, b)| self.out.ins().icmp(IntCC::NotEqual, a, b));
                return Ok(Some(smallvec![kept, self.out.ins().bor(lost[0], lost[1])]));
            }
            (_, Some((low, _)), Some(width)) => self.narrowed(low, width),
            _ => return Ok(None),
        };
        Ok(Some(smallvec![converted]))
    }

    fn narrowed(&mut self, word: Value, to: Width) -> Value {
        let value = self.out.resize(word, to.machine, false);
        self.wrapped(value, to)
    }
}

fn integer_condition(kind: BuiltinKind) -> Option<IntCC> {
    Some(match kind {
        CmpEq => IntCC::Equal,
        CmpNe => IntCC::NotEqual,
        CmpSlt => IntCC::SignedLessThan,
        CmpSle => IntCC::SignedLessThanOrEqual,
        CmpSgt => IntCC::SignedGreaterThan,
        CmpSge => IntCC::SignedGreaterThanOrEqual,
        CmpUlt => IntCC::UnsignedLessThan,
        CmpUle => IntCC::UnsignedLessThanOrEqual,
        CmpUgt => IntCC::UnsignedGreaterThan,
        CmpUge => IntCC::UnsignedGreaterThanOrEqual,
        _ => return None,
    })
}

fn float_condition(kind: BuiltinKind) -> Option<FloatCC> {
    Some(match kind {
        FCmpOeq => FloatCC::Equal,
        FCmpOne => FloatCC::OrderedNotEqual,
        FCmpOlt => FloatCC::LessThan,
        FCmpOle => FloatCC::LessThanOrEqual,
        FCmpOgt => FloatCC::GreaterThan,
        FCmpOge => FloatCC::GreaterThanOrEqual,
        FCmpOrd => FloatCC::Ordered,
        FCmpUeq => FloatCC::UnorderedOrEqual,
        FCmpUne => FloatCC::NotEqual,
        FCmpUlt => FloatCC::UnorderedOrLessThan,
        FCmpUle => FloatCC::UnorderedOrLessThanOrEqual,
        FCmpUgt => FloatCC::UnorderedOrGreaterThan,
        FCmpUge => FloatCC::UnorderedOrGreaterThanOrEqual,
        FCmpUno => FloatCC::Unordered,
        _ => return None,
    })
}
