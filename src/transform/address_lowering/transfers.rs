//! Moving, copying and lending values into memory and out of it: the steps that all rewrites share.

use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::{Point, Storage};
use crate::ir::view::CopyAddr;
use crate::ir::{Flag, Immediate, Inst, InstId, Opcode, Ownership, Ty, ValueId};

/// Whether the memory that a value comes out of is left without it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Taken,
    Kept,
}

impl Rewriter<'_> {
    /// What consuming an opaque value does to its memory.
    pub fn source(&self, value: ValueId) -> Source {
        if self.map.owns(value) { Source::Taken } else { Source::Kept }
    }

    /// Initializes memory from other memory.
    pub fn transfer(&mut self, from: ValueId, source: Source, to: ValueId) {
        self.copy_addr(from, source, to, true);
    }

    pub fn copy_addr(&mut self, from: ValueId, source: Source, to: ValueId, initializes: bool) {
        let takes = source == Source::Taken;
        let copy =
            CopyAddr { source: from, destination: to, takes, initializes, is_explicit: false };
        self.cursor().push(copy.into());
    }

    /// Initializes memory with an old value, which is consumed if it is owned.
    pub fn put(&mut self, value: ValueId, to: ValueId) -> Rewritten {
        if self.is_opaque(value) {
            let from = self.address(value)?;
            self.transfer(from, self.source(value), to);
            return Ok(());
        }
        let is_borrowed =
            matches!(self.ownership.of(value), Ownership::Guaranteed | Ownership::Unowned);
        let owned = if is_borrowed { self.cursor().unary(Opcode::CopyValue, value) } else { value };
        self.store(owned, to)
    }

    pub fn store(&mut self, value: ValueId, to: ValueId) -> Rewritten {
        let qualifier =
            if self.is_trivial(self.editor.ty(value).ty)? { Flag::Trivial } else { Flag::Init };
        self.cursor().store(value, qualifier, to);
        Ok(())
    }

    /// Loads an owned or trivial value.
    pub fn load(&mut self, from: ValueId, source: Source) -> Rewritten<ValueId> {
        let qualifier = match source {
            _ if self.is_trivial(self.editor.ty(from).ty)? => Flag::Trivial,
            Source::Taken => Flag::Take,
            Source::Kept => Flag::Copy,
        };
        Ok(self.cursor().load(qualifier, from))
    }

    /// Defines an old value, opaque or loadable, as what is in memory.
    pub fn define(&mut self, value: ValueId, from: ValueId, source: Source) -> Rewritten {
        match self.map.of(value) {
            Some(Storage::OutOf(_) | Storage::Borrowed | Storage::Argument) => {
                self.set_address(value, from)
            }
            Some(_) => {
                let to = self.address(value)?;
                self.transfer(from, source, to);
                self.filled(value)?;
            }
            None => {
                let loaded = self.load_like(value, from, source)?;
                self.editor.replace_uses(value, loaded);
            }
        }
        Ok(())
    }

    /// Loads a value with the ownership of an old one.
    fn load_like(&mut self, old: ValueId, from: ValueId, source: Source) -> Rewritten<ValueId> {
        let ownership = self.ownership.of(old);
        if ownership == Ownership::Owned || self.is_trivial(self.body.ty(old).ty)? {
            return self.load(from, source);
        }
        let borrow = self.cursor().unary(Opcode::LoadBorrow, from);
        let closings = [(Opcode::DestroyAddr, from), (Opcode::EndBorrow, borrow)];
        self.close_after_uses(
            old,
            if source == Source::Taken { &closings } else { &closings[1..] },
        )?;
        if ownership == Ownership::Guaranteed {
            return Ok(borrow);
        }
        let conversion = Inst::new(Opcode::UncheckedOwnershipConversion, [borrow]);
        let ownerships = [Ownership::Guaranteed, ownership].map(Immediate::Ownership);
        Ok(self.cursor().value(ownerships.into_iter().fold(conversion, Inst::with)))
    }

    /// Notes that a value's own storage has been initialized. If no use will take the value out of
    /// it, it is destroyed after the last one.
    pub fn filled(&mut self, value: ValueId) -> Rewritten {
        if self.map.of(value) != Some(Storage::Slot)
            || self.map.owns(value)
            || self.editor.types().is_trivial(self.body.ty(value).ty) == Some(true)
        {
            return Ok(());
        }
        let address = self.address(value)?;
        self.close_after_uses(value, &[(Opcode::DestroyAddr, address)])
    }

    /// Stack memory that is freed at these points.
    pub fn temporary(&mut self, ty: Ty, ends: &[Point]) -> ValueId {
        let address = self.cursor().alloc_stack(ty);
        self.close_at(ends, &[(Opcode::DeallocStack, address)]);
        address
    }

    /// Memory with an old value in it, for an instruction that takes it from there.
    pub fn give(&mut self, value: ValueId, user: InstId) -> Rewritten<ValueId> {
        if self.map.owns(value) {
            return self.address(value);
        }
        let temporary = self.temporary(self.body.ty(value).ty, &self.ends_of(user));
        self.put(value, temporary)?;
        Ok(temporary)
    }

    /// Memory with an old value in it, for an instruction that only reads it.
    pub fn lend(&mut self, value: ValueId, user: InstId) -> Rewritten<ValueId> {
        let ty = self.body.ty(value).ty;
        if self.is_opaque(value) {
            return self.address(value);
        }
        let ends = self.ends_of(user);
        let temporary = self.temporary(ty, &ends);
        if self.is_trivial(ty)? {
            self.store(value, temporary)?;
            return Ok(temporary);
        }
        let scope = match self.ownership.of(value) {
            Ownership::Guaranteed => value,
            Ownership::Owned => {
                let scope = self.cursor().unary(Opcode::BeginBorrow, value);
                self.close_at(&ends, &[(Opcode::EndBorrow, scope)]);
                scope
            }
            Ownership::Unowned | Ownership::None => {
                self.put(value, temporary)?;
                self.close_at(&ends, &[(Opcode::DestroyAddr, temporary)]);
                return Ok(temporary);
            }
        };
        let lent = self.cursor().value(Inst::new(Opcode::StoreBorrow, [scope, temporary]));
        self.close_at(&ends, &[(Opcode::EndBorrow, lent)]);
        Ok(lent)
    }
}
