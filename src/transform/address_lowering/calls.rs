//! The arguments, results, errors and yields of callees.

use smallvec::SmallVec;

use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::Storage;
use super::transfers::Source;
use super::{changes, moves_to_memory};
use crate::ir::{
    BlockId, Call, Convention, Flag, FunctionType, Inst, InstId, Opcode, Ownership, Param, SilType,
    Ty, ValueId,
};

/// One of the results that a call's value carries.
#[derive(Clone, Copy)]
struct Output {
    param: Param,
    /// The old value that stands for this result alone.
    value: Option<ValueId>,
    /// Where it stays, if it is or is part of an opaque value.
    home: Option<ValueId>,
    /// What the callee initializes, if the result is indirect.
    address: Option<ValueId>,
}

impl<'db> Rewriter<'db> {
    /// The callee's type, unless the call stays as it is.
    fn callee(&self, inst: InstId) -> Rewritten<Option<&'db FunctionType>> {
        let call = self.body[inst].as_call().ok_or_else(|| self.malformed(inst))?;
        let ty = self.body.ty(call.callee()).ty;
        let mut values = call.args().iter().copied().chain(self.body.results(inst));
        if !ty.as_function(self.db).is_some_and(changes) && !values.any(|it| self.is_opaque(it)) {
            return Ok(None);
        }
        let applied = call.applied_type(self.editor.types(), ty).filter(|it| {
            let expected = it.arguments(true).count();
            expected == call.args().len()
                || (call.is_partial() && it.params.len() >= call.args().len())
        });
        applied.map(Some).ok_or_else(|| self.malformed(inst))
    }

    /// The operand by which an instruction passes an old value.
    pub(super) fn pass(
        &mut self,
        value: ValueId,
        convention: Convention,
        user: InstId,
    ) -> Rewritten<ValueId> {
        let inst = &self.body[user];
        let is_consumed = match inst.opcode() {
            Opcode::PartialApply => !inst.has(Flag::OnStack),
            _ => convention != Convention::InGuaranteed,
        };
        if !moves_to_memory(convention) || self.body.ty(value).is_address {
            return if self.is_opaque(value) { Err(self.malformed(user)) } else { Ok(value) };
        }
        if !is_consumed {
            return self.lend(value, user);
        }
        let address = self.give(value, user)?;
        if convention == Convention::InCxx && inst.opcode() != Opcode::PartialApply {
            self.close_at(&self.ends_of(user), &[(Opcode::DestroyAddr, address)]);
        }
        Ok(address)
    }

    /// The call with its arguments in memory, and with these addresses for its results and error.
    fn with_operands(
        &mut self,
        inst: InstId,
        callee: &FunctionType,
        mut outputs: impl Iterator<Item = ValueId>,
    ) -> Rewritten<Inst> {
        let mut call = self.body[inst].clone();
        let mut old = self.body[inst].as_call().map_or(&[][..], Call::args).iter().copied();
        let mut args: SmallVec<[ValueId; 8]> = SmallVec::new();
        if call.opcode() != Opcode::PartialApply {
            for result in callee.results.iter().chain(&callee.error) {
                args.extend(match result.convention {
                    Convention::Out => Some(outputs.next().ok_or_else(|| {
                        self.unsupported("a coroutine cannot have an indirect result or error")
                    })?),
                    Convention::PackOut => old.next(),
                    _ => None,
                });
            }
        }
        let params = &callee.params[callee.params.len().saturating_sub(old.len())..];
        for (value, param) in old.zip(params) {
            args.push(self.pass(value, param.convention, inst)?);
        }
        call.set_args(args);
        Ok(call)
    }

    pub(super) fn lower_closure(&mut self, inst: InstId) -> Rewritten {
        if let Some(callee) = self.callee(inst)? {
            *self.editor.inst_mut(inst) = self.with_operands(inst, callee, std::iter::empty())?;
        }
        Ok(())
    }

    pub(super) fn lower_coroutine_call(&mut self, inst: InstId) -> Rewritten {
        let Some(callee) = self.callee(inst)? else { return Ok(()) };
        let call = self.with_operands(inst, callee, std::iter::empty())?;
        let conventions = callee
            .yields
            .iter()
            .map(|it| it.convention)
            .chain(std::iter::repeat(Convention::Unowned));
        let old: Vec<(ValueId, Convention)> = self.body.results(inst).zip(conventions).collect();
        let lowered = |&(value, convention): &(ValueId, Convention)| {
            let ty = self.body.ty(value);
            if moves_to_memory(convention) { ty.ty.address() } else { ty }
        };
        let types: Vec<SilType> = old.iter().map(lowered).collect();
        let call = self.cursor().push_typed(call, &types);
        self.discard(inst);
        for ((old, convention), new) in old.into_iter().zip(self.editor.results(call)) {
            match convention {
                Convention::InGuaranteed => self.define(old, new, Source::Kept)?,
                _ if moves_to_memory(convention) => self.define(old, new, Source::Taken)?,
                _ => self.editor.replace_uses(old, new),
            }
        }
        Ok(())
    }

    /// Lowers `apply` and `try_apply`.
    pub(super) fn lower_call(&mut self, inst: InstId) -> Rewritten {
        let Some(callee) = self.callee(inst)? else { return Ok(()) };
        let (normal, failure) = (self.body[inst].success_block(), self.body[inst].failure_block());
        let param = |block: BlockId| self.body.params(block).first().copied();
        let (whole, thrown) =
            (self.body.result(inst).or(normal.and_then(param)), failure.and_then(param));
        let outputs = self.outputs_of(inst, callee, whole)?;
        let error = callee.error.filter(|it| it.convention == Convention::Out);
        let error = error.map(|param| self.output(inst, param, thrown, None)).transpose()?;
        let call = self.with_operands(
            inst,
            callee,
            outputs.iter().chain(&error).filter_map(|it| it.address),
        )?;
        if outputs.iter().all(|it| it.address.is_none()) {
            *self.editor.inst_mut(inst) = call;
        } else {
            let direct = self.replace_call(inst, call, normal, &outputs)?;
            self.receive(whole, &outputs, direct)?;
        }
        if let (Some(block), Some(error)) = (failure, error) {
            self.editor.retain_params(block, |_| false);
            self.continue_in(block);
            self.receive(thrown, &[error], Vec::new())?;
        }
        Ok(())
    }

    /// Finds a place for each result of a call whose old value is `whole`.
    fn outputs_of(
        &mut self,
        inst: InstId,
        callee: &FunctionType,
        whole: Option<ValueId>,
    ) -> Rewritten<SmallVec<[Output; 2]>> {
        let count = callee.direct_results(true).count();
        let parts: Vec<ValueId> = match whole {
            Some(whole) if count == 1 => vec![whole],
            Some(whole) if self.map.of(whole) == Some(Storage::Scattered) => self
                .uses
                .only(whole)
                .into_iter()
                .flat_map(|it| self.body.results(it.inst))
                .collect(),
            _ => Vec::new(),
        };
        let tuple = whole.filter(|&it| parts.is_empty() && self.is_opaque(it));
        let mut outputs = SmallVec::new();
        for (position, param) in callee.direct_results(true).enumerate() {
            let home =
                tuple.map(|it| self.address(it).and_then(|it| self.field_address(it, position)));
            outputs.push(self.output(
                inst,
                param,
                parts.get(position).copied(),
                home.transpose()?,
            )?);
        }
        Ok(outputs)
    }

    fn output(
        &mut self,
        inst: InstId,
        mut param: Param,
        value: Option<ValueId>,
        mut home: Option<ValueId>,
    ) -> Rewritten<Output> {
        if let Some(value) = value {
            param.ty = self.body.ty(value).ty;
            home = self.is_opaque(value).then(|| self.address(value)).transpose()?;
        }
        let address = match home {
            _ if param.convention != Convention::Out => None,
            Some(home) => Some(home),
            None => Some(self.temporary(param.ty, &self.ends_of(inst))),
        };
        Ok(Output { param, value, home, address })
    }

    /// Puts in a call that returns only the direct results, and returns those. Code is added where
    /// they are available from then on.
    fn replace_call(
        &mut self,
        inst: InstId,
        call: Inst,
        normal: Option<BlockId>,
        outputs: &[Output],
    ) -> Rewritten<Vec<ValueId>> {
        let direct: Vec<Param> =
            outputs.iter().filter(|it| it.address.is_none()).map(|it| it.param).collect();
        let ty = match direct[..] {
            [only] => only.ty,
            _ => Ty::tuple(self.db, direct.iter().map(|it| it.ty)),
        };
        let value = if let Some(block) = normal {
            let strongest =
                direct.iter().map(|it| it.convention.ownership()).max_by_key(|&it| it as u8);
            let is_trivial = self.editor.types().is_trivial(ty) == Some(true);
            let ownership =
                if is_trivial { Ownership::None } else { strongest.unwrap_or_default() };
            *self.editor.inst_mut(inst) = call;
            self.editor.retain_params(block, |_| false);
            self.continue_in(block);
            self.editor.add_param(block, ty.object(), ownership)
        } else {
            let call = self.cursor().push_typed(call, &[ty.object()]);
            self.discard(inst);
            let first = self.editor.results(call).next();
            first.ok_or_else(|| self.malformed(inst))?
        };
        Ok(match direct.len() {
            0 => Vec::new(),
            1 => vec![value],
            _ => self.cursor().destructure(value),
        })
    }

    /// Makes the old values of a call out of its direct results and the memory of the others.
    fn receive(
        &mut self,
        whole: Option<ValueId>,
        outputs: &[Output],
        direct: Vec<ValueId>,
    ) -> Rewritten {
        let (mut direct, mut loose) = (direct.into_iter(), Vec::new());
        for output in outputs {
            let part = match (output.address, output.home) {
                (Some(_), Some(_)) => None,
                (Some(_), None) if whole.is_none() => None,
                (Some(temporary), None) => Some(self.load(temporary, Source::Taken)?),
                (None, _) => direct.next(),
            };
            match (part, output.home, output.value) {
                (Some(part), Some(home), _) => self.store(part, home)?,
                (Some(part), None, Some(old)) => self.editor.replace_uses(old, part),
                (part, ..) => loose.extend(part),
            }
        }
        if let Some(whole) = whole.filter(|_| !loose.is_empty()) {
            let tuple = self.cursor().value(Inst::new(Opcode::Tuple, loose));
            self.editor.replace_uses(whole, tuple);
        }
        Ok(())
    }
}
