//! A value as a register holds it: its bytes, laid out as in memory.
//!
//! Invariant: no operation here fails or panics. Bytes that a value lacks, as it may in a function
//! whose types were not verified, read as zero.

use std::rc::Rc;

/// The bytes that fit a register without an allocation.
const SMALL: usize = 16;

/// Where a part lies within a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Span {
    pub offset: u32,
    pub size: u32,
}

impl Span {
    /// The bytes of the part, as far as the value has them.
    pub fn of(self, bytes: &[u8]) -> &[u8] {
        let rest = bytes.get(self.offset as usize..).unwrap_or_default();
        rest.get(..self.size as usize).unwrap_or(rest)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Bits {
    Small([u8; SMALL]),
    Large(Rc<[u8]>),
    /// `undef`. It may be handed on, and not looked at.
    Undefined,
    /// The lifetime or the borrow scope has ended, at the step with this index.
    Ended(u32),
}

/// The number with the lowest `bits` bits set.
pub(super) fn mask(bits: u32) -> u128 {
    1_u128.checked_shl(bits).unwrap_or(0).wrapping_sub(1)
}

/// The first bytes as a little-endian number.
pub(super) fn number(bytes: &[u8]) -> u128 {
    if let Ok(word) = bytes.try_into() {
        return u64::from_le_bytes(word).into();
    }
    let mut small = [0; SMALL];
    copy(&mut small, bytes);
    u128::from_le_bytes(small)
}

/// Copies as many bytes as both have.
pub(super) fn copy(to: &mut [u8], from: &[u8]) {
    let length = to.len().min(from.len());
    to[..length].copy_from_slice(&from[..length]);
}

impl Bits {
    pub const ZERO: Bits = Bits::Small([0; SMALL]);

    pub fn new(number: impl Into<u128>) -> Self {
        Bits::Small(number.into().to_le_bytes())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        if bytes.len() <= SMALL { Bits::new(number(bytes)) } else { Bits::Large(bytes.into()) }
    }

    pub fn zeros(size: u32) -> Self {
        match size as usize {
            ..=SMALL => Bits::ZERO,
            size => Bits::Large(std::iter::repeat_n(0, size).collect()),
        }
    }

    /// Its bytes. A small value has zeros after its own.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Bits::Small(bytes) => bytes,
            Bits::Large(bytes) => bytes,
            Bits::Undefined | Bits::Ended(_) => &[],
        }
    }

    pub fn number(&self) -> u128 {
        match self {
            Bits::Small(bytes) => u128::from_le_bytes(*bytes),
            _ => number(self.bytes()),
        }
    }

    pub fn part(&self, span: Span) -> Bits {
        match self {
            Bits::Small(_) => {
                Bits::new(self.number().unbounded_shr(span.offset * 8) & mask(span.size * 8))
            }
            _ => Bits::from_bytes(span.of(self.bytes())),
        }
    }

    /// Fills in a part of a value that came from [`zeros`](Self::zeros).
    pub fn set_part(&mut self, span: Span, part: &Bits) {
        match self {
            Bits::Large(bytes) => {
                let rest = Rc::make_mut(bytes).get_mut(span.offset as usize..).unwrap_or_default();
                copy(rest, Span { offset: 0, ..span }.of(part.bytes()));
            }
            _ => {
                let part = (part.number() & mask(span.size * 8)).unbounded_shl(span.offset * 8);
                *self = Bits::new(self.number() | part);
            }
        }
    }
}
