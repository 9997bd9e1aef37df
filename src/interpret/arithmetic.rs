//! The builtins that compute one number of others.
//!
//! Invariant: an integer's bits above its width are zero. What LLVM leaves undefined or poison,
//! such as a division by zero, is undefined behavior here.

use std::cmp::Ordering;

use super::bits::{Bits, Span, mask};
use super::stop::{Fault, Result};
use crate::ir::BuiltinKind;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Arithmetic {
    pub operation: Operation,
    /// The width of the first operand, in bits.
    pub from: u8,
    /// That of the result, or of its first element.
    pub to: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Operation {
    Builtin(BuiltinKind),
    /// The index of one of the [`INTEGER_INTRINSICS`].
    OfInteger(u8),
    /// The index of one of the [`FLOAT_INTRINSICS`].
    OfFloats(u8),
}

type IntegerIntrinsic = fn(u128, u32) -> u128;
type FloatIntrinsic = fn(f64, f64) -> f64;

/// LLVM's functions of an integer and its width.
const INTEGER_INTRINSICS: [(&str, IntegerIntrinsic); 5] = [
    ("ctpop", |it, _| it.count_ones().into()),
    ("ctlz", |it, width| (it.leading_zeros() + width).saturating_sub(128).into()),
    ("cttz", |it, width| it.trailing_zeros().min(width).into()),
    ("bswap", |it, width| it.swap_bytes() >> (128 - width)),
    ("bitreverse", |it, width| it.reverse_bits() >> (128 - width)),
];

/// Those of its functions of floats whose results are exactly specified.
const FLOAT_INTRINSICS: [(&str, FloatIntrinsic); 11] = [
    ("sqrt", |it, _| it.sqrt()),
    ("fabs", |it, _| it.abs()),
    ("floor", |it, _| it.floor()),
    ("ceil", |it, _| it.ceil()),
    ("trunc", |it, _| it.trunc()),
    ("round", |it, _| it.round()),
    ("rint", |it, _| it.round_ties_even()),
    ("nearbyint", |it, _| it.round_ties_even()),
    ("copysign", f64::copysign),
    ("minnum", f64::min),
    ("maxnum", f64::max),
];

impl Operation {
    /// The intrinsic that a builtin such as `int_ctpop_Int64` calls.
    pub fn intrinsic(builtin: &str) -> Option<Self> {
        let (name, _) = builtin.strip_prefix("int_")?.split_once('_')?;
        let integer = INTEGER_INTRINSICS.iter().position(|it| it.0 == name);
        let float = FLOAT_INTRINSICS.iter().position(|it| it.0 == name);
        let integer = integer.map(|it| Operation::OfInteger(it as u8));
        integer.or(float.map(|it| Operation::OfFloats(it as u8)))
    }
}

pub(super) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

/// A narrow float is computed as a wide one and then rounded. That is exact for these operations.
pub(super) fn float(bits: u128, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

pub(super) fn float_bits(value: f64, width: u32) -> u128 {
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits().into() }
}

impl Arithmetic {
    pub fn apply(self, a: u128, b: u128) -> Result<Bits> {
        let (from, to) = (u32::from(self.from), u32::from(self.to));
        let result = match self.operation {
            Operation::Builtin(builtin) => match self.overflowing(builtin, a, b) {
                Some((value, has_overflow)) => {
                    let offset = to.div_ceil(8).next_power_of_two();
                    let mut pair = Bits::zeros(offset + 1);
                    pair.set_part(Span { offset: 0, size: offset }, &Bits::new(value & mask(to)));
                    pair.set_part(Span { offset, size: 1 }, &Bits::new(has_overflow));
                    return Ok(pair);
                }
                None => self.integer(builtin, a, b)?,
            },
            Operation::OfInteger(index) => INTEGER_INTRINSICS[usize::from(index)].1(a, from),
            Operation::OfFloats(index) => {
                let function = FLOAT_INTRINSICS[usize::from(index)].1;
                float_bits(function(float(a, from), float(b, from)), to)
            }
        };
        Ok(Bits::new(result & mask(to)))
    }

    /// The builtins that give a value, and whether it has overflowed.
    fn overflowing(self, builtin: BuiltinKind, a: u128, b: u128) -> Option<(u128, bool)> {
        use BuiltinKind::*;
        let (from, to) = (u32::from(self.from), u32::from(self.to));
        let (x, y) = (signed(a, from), signed(b, from));
        let as_signed = |(value, is_lost): (i128, bool)| {
            (value as u128, is_lost || signed(value as u128, to) != value)
        };
        let as_unsigned = |(value, is_lost): (u128, bool)| (value, is_lost || value > mask(to));
        Some(match builtin {
            SAddWithOverflow => as_signed(x.overflowing_add(y)),
            SSubWithOverflow => as_signed(x.overflowing_sub(y)),
            SMulWithOverflow => as_signed(x.overflowing_mul(y)),
            UAddWithOverflow => as_unsigned(a.overflowing_add(b)),
            USubWithOverflow => as_unsigned(a.overflowing_sub(b)),
            UMulWithOverflow => as_unsigned(a.overflowing_mul(b)),
            SToSCheckedTrunc => as_signed((x, false)),
            SToUCheckedTrunc => as_unsigned((x as u128, x < 0)),
            UToSCheckedTrunc => as_signed((a as i128, (a as i128) < 0)),
            UToUCheckedTrunc => as_unsigned((a, false)),
            _ => return None,
        })
    }

    fn integer(self, builtin: BuiltinKind, a: u128, b: u128) -> Result<u128> {
        use BuiltinKind::*;
        let from = u32::from(self.from);
        let (x, y) = (signed(a, from), signed(b, from));
        let undefined = |why| Err(Fault::undefined(format!("`{}` {why}", builtin.name())));
        Ok(match builtin {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            SDiv | SDivExact | SRem | UDiv | UDivExact | URem if b == 0 => {
                return undefined("divides by zero");
            }
            SDiv | SDivExact | SRem if y == -1 && a == 1 << (from - 1) => {
                return undefined("overflows");
            }
            SDivExact if x.wrapping_rem(y) != 0 => return undefined("leaves a remainder"),
            UDivExact if !a.is_multiple_of(b) => return undefined("leaves a remainder"),
            SDiv | SDivExact => x.checked_div(y).unwrap_or(0) as u128,
            SRem => x.checked_rem(y).unwrap_or(0) as u128,
            UDiv | UDivExact => a / b,
            URem => a % b,
            Shl | AShr | LShr if b >= from.into() => {
                return undefined("shifts by the width or more");
            }
            Shl => a << b,
            AShr => (x >> b) as u128,
            LShr => a >> b,
            CmpEq | IsSameMetatype => (a == b).into(),
            CmpNe => (a != b).into(),
            CmpSlt => (x < y).into(),
            CmpSle => (x <= y).into(),
            CmpSgt => (x > y).into(),
            CmpSge => (x >= y).into(),
            CmpUlt => (a < b).into(),
            CmpUle => (a <= b).into(),
            CmpUgt => (a > b).into(),
            CmpUge => (a >= b).into(),
            IsNegative => (x < 0).into(),
            BitWidth => (129 - (x ^ (x >> 127)).leading_zeros()).into(),
            WordAtIndex => (x >> b.saturating_mul(64).min(127)) as u128,
            SExt | SExtOrBitCast => x as u128,
            Trunc | TruncOrBitCast | ZExt | ZExtOrBitCast | BitCast | PtrToInt | IntToPtr
            | Expect | Freeze | AssumeNonNegative | AssumeAlignment => a,
            _ => return self.of_floats(builtin, a, b),
        })
    }

    fn of_floats(self, builtin: BuiltinKind, a: u128, b: u128) -> Result<u128> {
        use BuiltinKind::*;
        use Ordering::{Equal, Greater, Less};
        let (from, to) = (u32::from(self.from), u32::from(self.to));
        let (x, y) = (float(a, from), float(b, from));
        let is = |orders: &[Option<Ordering>]| Ok(orders.contains(&x.partial_cmp(&y)).into());
        let [less, equal, greater] = [Less, Equal, Greater].map(Some);
        let (whole, bound) = (x.trunc(), 2_f64.powi(to as i32));
        let value = match builtin {
            FAdd => x + y,
            FSub => x - y,
            FMul => x * y,
            FDiv => x / y,
            FRem => x % y,
            FNeg => -x,
            FpExt | FpTrunc => x,
            // By way of a wide float, a large integer would be rounded twice.
            SiToFp | IToFpWithOverflow if to == 32 => (signed(a, from) as f32).into(),
            UiToFp if to == 32 => (a as f32).into(),
            SiToFp | IToFpWithOverflow => signed(a, from) as f64,
            UiToFp => a as f64,
            FpToSi if (-bound / 2.0..bound / 2.0).contains(&whole) => return Ok(x as i128 as u128),
            FpToUi if (0.0..bound).contains(&whole) => return Ok(x as u128),
            FpToSi | FpToUi => {
                return Err(Fault::undefined(format!(
                    "{x:?} does not fit an integer of {to} bits"
                )));
            }
            FCmpOeq => return is(&[equal]),
            FCmpOne => return is(&[less, greater]),
            FCmpOlt => return is(&[less]),
            FCmpOle => return is(&[less, equal]),
            FCmpOgt => return is(&[greater]),
            FCmpOge => return is(&[greater, equal]),
            FCmpOrd => return is(&[less, equal, greater]),
            FCmpUeq => return is(&[None, equal]),
            FCmpUne => return is(&[None, less, greater]),
            FCmpUlt => return is(&[None, less]),
            FCmpUle => return is(&[None, less, equal]),
            FCmpUgt => return is(&[None, greater]),
            FCmpUge => return is(&[None, greater, equal]),
            FCmpUno => return is(&[None]),
            _ => return Err(unknown_builtin(builtin.name())),
        };
        Ok(float_bits(value, to))
    }
}

pub(super) fn unknown_builtin(name: &str) -> Box<Fault> {
    Fault::unsupported(format!("the builtin `{name}` cannot be run"))
}
