//! Casts. With opaque values all of them are written on objects; afterwards only those between
//! class references and metatypes are.

use super::cast_types::{formal_type, is_scalar_cast};
use super::rewriter::{Rewriter, Rewritten};
use super::transfers::Source;
use crate::ir::{Immediate, Inst, InstId, Name, Opcode, Ownership, Ty, ValueId};

impl Rewriter<'_> {
    fn formal(&self, lowered: Ty) -> Rewritten<Ty> {
        formal_type(self.db, lowered).ok_or_else(|| {
            let lowered = lowered.display(self.db);
            self.unsupported(format!(
                "cannot tell which Swift type `{lowered}` stands for in this cast"
            ))
        })
    }

    /// Where a cast puts its result: in the value's storage, or in a temporary to load it from.
    fn cast_destination(&mut self, result: ValueId, cast: InstId) -> Rewritten<ValueId> {
        if self.is_opaque(result) {
            return self.address(result);
        }
        let is_borrowed = self.ownership.of(result) == Ownership::Guaranteed;
        let uses = if is_borrowed { self.extents.dependent_uses(result) } else { Vec::new() };
        let ends = self.extents.ends(cast, uses.iter().map(|it| it.inst).chain([cast]));
        Ok(self.temporary(self.body.ty(result).ty, &ends))
    }

    fn finish_cast(&mut self, result: ValueId, destination: ValueId) -> Rewritten {
        if self.is_opaque(result) {
            self.filled(result)
        } else {
            self.define(result, destination, Source::Taken)
        }
    }

    pub(super) fn lower_forced_cast(&mut self, inst: InstId) -> Rewritten {
        let data = &self.body[inst];
        let to = data.formal_types().next_back().ok_or_else(|| self.malformed(inst))?;
        if is_scalar_cast(self.db, self.function, data) {
            return Ok(());
        }
        self.cast_in_memory(inst, Opcode::UnconditionalCheckedCastAddr, to)
    }

    /// Replaces a cast that cannot fail with one that takes its source from memory.
    fn cast_in_memory(&mut self, inst: InstId, opcode: Opcode, to: Ty) -> Rewritten {
        let value = self.body[inst].operand();
        let result = self.body.result(inst).ok_or_else(|| self.malformed(inst))?;
        let types = [self.formal(self.body.ty(value).ty)?, to].map(Immediate::FormalType);
        let destination = self.cast_destination(result, inst)?;
        let cast = Inst::new(opcode, [self.give(value, inst)?, destination]);
        self.cursor().push(types.into_iter().fold(cast, Inst::with));
        self.discard(inst);
        self.finish_cast(result, destination)
    }

    pub(super) fn lower_cast_branch(&mut self, inst: InstId) -> Rewritten {
        let (body, data) = (self.body, &self.body[inst]);
        let Some((success, failure)) = data.success_block().zip(data.failure_block()) else {
            return Err(self.malformed(inst));
        };
        if is_scalar_cast(self.db, self.function, data) {
            return Ok(());
        }
        let (value, result) =
            (data.operand(), *body.params(success).first().ok_or_else(|| self.malformed(inst))?);
        let is_owned = self.map.owns(value)
            || (!self.is_opaque(value) && self.ownership.of(value) == Ownership::Owned);
        let destination = self.cast_destination(result, inst)?;
        let (address, mode, source) = if is_owned {
            (self.give(value, inst)?, "take_on_success", Source::Taken)
        } else {
            (self.lend(value, inst)?, "copy_on_success", Source::Kept)
        };
        let mut cast = Inst::new(Opcode::CheckedCastAddrBranch, [address, destination])
            .with(Immediate::Word(Name::new(self.db, mode)));
        let kept = data
            .immediates()
            .iter()
            .filter(|it| matches!(it, Immediate::FormalType(_) | Immediate::Target(..)));
        cast.edit_immediates(|immediates| immediates.extend(kept.cloned()));
        *self.editor.inst_mut(inst) = cast;
        [success, failure]
            .into_iter()
            .for_each(|block| self.editor.retain_params(block, |_| false));
        self.continue_in(success);
        self.finish_cast(result, destination)?;
        self.continue_in(failure);
        match body.params(failure).first() {
            Some(&original) if is_owned || self.is_opaque(value) => {
                self.define(original, address, source)?
            }
            Some(&original) => self.editor.replace_uses(original, value),
            None => {}
        }
        Ok(())
    }

    pub(super) fn lower_reference_cast(&mut self, inst: InstId, result: ValueId) -> Rewritten {
        let to = self.formal(self.body.ty(result).ty)?;
        self.cast_in_memory(inst, Opcode::UncheckedRefCastAddr, to)
    }

    /// Lowers a cast that only reinterprets its operand.
    pub(super) fn lower_unchecked_cast(&mut self, inst: InstId, result: ValueId) -> Rewritten {
        let (value, to) = (self.body[inst].operand(), self.body.ty(result).ty);

        self.discard(inst);
        if self.is_opaque(value) {
            let forwards = self.body[inst].opcode() == Opcode::UncheckedValueCast;
            let (from, source) =
                (self.address(value)?, if forwards { self.source(value) } else { Source::Kept });
            let from = self.cursor().cast(Opcode::UncheckedAddrCast, from, to.address());
            return self.define(result, from, source);
        }
        let (home, ty) = (self.address(result)?, self.body.ty(value).ty);
        let home = self.cursor().cast(Opcode::UncheckedAddrCast, home, ty.address());
        if self.ownership.of(value) == Ownership::Owned && !self.map.owns(result) {
            let copy = self.cursor().unary(Opcode::CopyValue, value);
            self.store(copy, home)?;
        } else {
            self.put(value, home)?;
        }
        self.filled(result)
    }
}
