//! The function's own arguments, results, error and yields.

use super::moves_to_memory;
use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::Storage;
use super::transfers::Source;
use crate::ir::{BlockId, Convention, Inst, InstId, Opcode, Ownership, Param, Ty, TyKind, ValueId};

impl Rewriter<'_> {
    /// Gives the entry block its parameters anew: indirect results, an indirect error, the rest.
    pub(super) fn lower_arguments(&mut self) -> Rewritten {
        let Some(entry) = self.body.entry() else { return Ok(()) };
        let mut old = self.body.arguments().iter().copied();
        if old.len() != self.signature.arguments(true).count() {
            return Err(
                self.unsupported("the entry block's parameters do not match the function's type")
            );
        }
        self.editor.retain_params(entry, |_| false);
        let signature = self.signature.clone();
        for (index, &result) in (0..).zip(&signature.results) {
            if result.convention == Convention::Out {
                let address = self.editor.add_param(
                    entry,
                    self.result_type(result, index).address(),
                    Ownership::None,
                );
                self.results.insert(index, address);
            } else if result.convention == Convention::PackOut
                && let Some(pack) = old.next()
            {
                self.lower_argument(entry, pack, result)?;
            }
        }
        if let Some(error) = signature.error.filter(|it| it.convention == Convention::Out) {
            let ty = self.editor.types().reduce(error.ty).address();
            self.error = Some(self.editor.add_param(entry, ty, Ownership::None));
        }
        old.zip(signature.params)
            .try_for_each(|(old, param)| self.lower_argument(entry, old, param))
    }

    /// The type of a result as the body sees it, which knows what `some P` stands for.
    fn result_type(&self, result: Param, index: u32) -> Ty {
        let declared = self.editor.types().reduce(result.ty);
        let returned = || {
            let returned =
                self.body.ty(self.body[self.body.insts_with(Opcode::Return).next()?].operand()).ty;
            match self.signature.results.len() {
                1 => Some(returned),
                _ => self.editor.types().element(returned, index as usize),
            }
        };
        self.hides_type(declared).then(returned).flatten().unwrap_or(declared)
    }

    fn hides_type(&self, ty: Ty) -> bool {
        let mut hides = matches!(ty.kind(self.db), TyKind::Opaque(..));
        ty.kind(self.db).for_each_part(|part, _| hides = hides || self.hides_type(part));
        hides
    }

    fn lower_argument(&mut self, entry: BlockId, old: ValueId, param: Param) -> Rewritten {
        let (ty, declared) = (self.body.ty(old), self.body[old]);
        let is_moved = moves_to_memory(param.convention) && !ty.is_address;
        let (ty, ownership) = if is_moved {
            (ty.ty.address(), Ownership::None)
        } else {
            (ty, declared.declared_ownership())
        };
        let new = self.editor.add_param(entry, ty, ownership);
        self.editor.redeclare_param(new, ownership, declared.attributes());
        if is_moved {
            return self.define(
                old,
                new,
                if param.convention == Convention::In { Source::Taken } else { Source::Kept },
            );
        }
        if self.is_opaque(old) {
            return Err(self.unsupported(format!(
                "the address-only `{}` is passed directly",
                ty.ty.display(self.db)
            )));
        }
        self.editor.replace_uses(old, new);
        Ok(())
    }

    /// For each value that `return` carries, the index of its result if that is indirect.
    fn outputs(&self) -> Vec<Option<u32>> {
        let results = (0..)
            .zip(&self.signature.results)
            .filter(|(_, it)| it.convention != Convention::PackOut);
        results.map(|(index, it)| (it.convention == Convention::Out).then_some(index)).collect()
    }

    /// Moves the indirect ones of several results into place, where their tuple was made.
    pub(super) fn scatter_results(&mut self, parts: &[ValueId]) -> Rewritten {
        for (indirect, &part) in self.outputs().into_iter().zip(parts) {
            indirect.map_or(Ok(()), |index| self.put_result(part, index))?;
        }
        Ok(())
    }

    fn put_result(&mut self, value: ValueId, index: u32) -> Rewritten {
        if self.map.of(self.map.leader(value)) == Some(Storage::Result(index)) {
            return Ok(());
        }
        self.put(value, self.results[&index])
    }

    pub(super) fn lower_return(&mut self, inst: InstId) -> Rewritten {
        let (value, outputs) = (self.body[inst].operand(), self.outputs());
        let direct = match (&outputs[..], self.body.defined_by(value, Opcode::Tuple)) {
            _ if self.results.is_empty() && self.is_opaque(value) => {
                return Err(self.malformed(inst));
            }
            _ if self.results.is_empty() => return Ok(()),
            (&[Some(index)], _) => self.put_result(value, index).map(|()| Vec::new())?,
            (_, Some(tuple)) if self.map.of(value) == Some(Storage::Scattered) => {
                let direct =
                    outputs.iter().zip(tuple.operands()).filter(|(indirect, _)| indirect.is_none());
                direct.map(|(_, &part)| part).collect()
            }
            _ if self.is_opaque(value) => self.unpack_opaque_results(value, &outputs)?,
            _ => self.unpack_loadable_results(value, &outputs)?,
        };
        let returned = match direct[..] {
            [only] => only,
            _ => self.cursor().value(Inst::new(Opcode::Tuple, direct)),
        };
        self.editor.inst_mut(inst).set_operand(returned);
        Ok(())
    }

    fn unpack_opaque_results(
        &mut self,
        tuple: ValueId,
        outputs: &[Option<u32>],
    ) -> Rewritten<Vec<ValueId>> {
        let (whole, source, mut direct) = (self.address(tuple)?, self.source(tuple), Vec::new());
        for (position, indirect) in outputs.iter().enumerate() {
            let part = self.field_address(whole, position)?;
            match indirect {
                Some(index) => self.transfer(part, source, self.results[index]),
                None => direct.push(self.load(part, source)?),
            }
        }
        Ok(direct)
    }

    fn unpack_loadable_results(
        &mut self,
        tuple: ValueId,
        outputs: &[Option<u32>],
    ) -> Rewritten<Vec<ValueId>> {
        let mut direct = Vec::new();
        for (part, indirect) in self.cursor().destructure(tuple).into_iter().zip(outputs) {
            match indirect {
                Some(index) => self.store(part, self.results[index])?,
                None => direct.push(part),
            }
        }
        Ok(direct)
    }

    pub(super) fn lower_throw(&mut self, inst: InstId) -> Rewritten {
        let value = self.body[inst].operand();
        let Some(error) = self.error else {
            return if self.is_opaque(value) { Err(self.malformed(inst)) } else { Ok(()) };
        };
        if self.map.of(self.map.leader(value)) != Some(Storage::Error) {
            self.put(value, error)?;
        }
        *self.editor.inst_mut(inst) = Inst::new(Opcode::ThrowAddr, []);
        Ok(())
    }

    pub(super) fn lower_yield(&mut self, inst: InstId) -> Rewritten {
        for (position, &value) in self.body[inst].operands().iter().enumerate() {
            let yielded =
                self.signature.yields.get(position).ok_or_else(|| self.malformed(inst))?;
            self.editor.inst_mut(inst).operands_mut()[position] =
                self.pass(value, yielded.convention, inst)?;
        }
        Ok(())
    }
}
