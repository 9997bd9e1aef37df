//! The instructions that make, take apart, copy, borrow, store or read opaque values.

use super::forms::Form;
use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::Storage;
use super::transfers::Source;
use crate::Db;
use crate::analysis::Use;
use crate::ir::view::LoadKind;
use crate::ir::{BuiltinKind, Flag, Immediate, Inst, InstId, Name, Opcode, Ty, ValueId};

/// Whether [`Rewriter::lower_builtin`] knows a form of a builtin for values in memory.
pub(super) fn takes_addresses(db: &dyn Db, builtin: &Inst) -> bool {
    use BuiltinKind::*;
    matches!(
        builtin.builtin(db),
        Some(
            ResumeNonThrowingContinuationReturning
                | ResumeThrowingContinuationReturning
                | AddressOfBorrowOpaque
                | UnprotectedAddressOfBorrowOpaque
                | Copy
                | ZeroInitializer
        )
    )
}

impl Rewriter<'_> {
    pub(super) fn lower_value_inst(&mut self, inst: InstId, form: Option<Form>) -> Rewritten {
        let (body, data) = (self.body, &self.body[inst]);
        if data.opcode() == Opcode::EndBorrow && self.is_opaque_store_borrow(data.operand()) {
            self.discard(inst);
            return Ok(());
        }
        let makes_opaque = body.results(inst).any(|it| self.is_opaque(it));
        if !makes_opaque && !data.operands().iter().any(|&it| self.is_opaque(it)) {
            return Ok(());
        }
        let Some(form) = form else { return self.cannot_lower(inst) };
        match (form, body.result(inst)) {
            (Form::Switch, _) => self.lower_switch(inst),
            (Form::DebugValue, _) => self.lower_debug_value(inst),
            (Form::Builtin, Some(result)) => self.lower_builtin(inst, result),
            (Form::ReferenceCast, Some(result)) => self.lower_reference_cast(inst, result),
            (Form::Reinterpret, Some(result)) => self.lower_unchecked_cast(inst, result),
            (Form::Read(opcode) | Form::Project(opcode @ Opcode::MarkDependence), _)
                if !makes_opaque =>
            {
                self.change_in_place(inst, opcode)
            }
            (Form::Take, _) if !makes_opaque => self.change_in_place(inst, data.opcode()),
            (_, result) => {
                self.discard(inst);
                match result {
                    Some(result) => self.lower_definition(inst, form, result),
                    None => self.lower_effect(inst, form),
                }
            }
        }
    }

    /// Gives an instruction another opcode, and addresses for its opaque operands.
    pub(super) fn change_in_place(&mut self, inst: InstId, opcode: Opcode) -> Rewritten {
        *self.editor.inst_mut(inst) = self.on_addresses(inst, opcode)?;
        Ok(())
    }

    fn is_opaque_store_borrow(&self, value: ValueId) -> bool {
        self.body
            .defined_by(value, Opcode::StoreBorrow)
            .is_some_and(|it| self.is_opaque(it.operand()))
    }

    fn cannot_lower(&self, inst: InstId) -> Rewritten {
        let name = self.body[inst].opcode().name();
        Err(self.unsupported(format!(
            "`{name}` has no form that works on an address-only value in memory"
        )))
    }

    /// An instruction under another opcode, with addresses for its opaque operands.
    fn on_addresses(&mut self, inst: InstId, opcode: Opcode) -> Rewritten<Inst> {
        let mut lowered = self.body[inst].clone().with_opcode(opcode);
        let is_taken = matches!(Form::of(opcode), Some(Form::Take | Form::Builtin));
        for operand in lowered.operands_mut() {
            if self.is_opaque(*operand) {
                *operand =
                    if is_taken { self.give(*operand, inst)? } else { self.address(*operand)? };
            }
        }
        lowered.clear_forwarding();
        [Flag::Owned, Flag::Guaranteed]
            .into_iter()
            .for_each(|flag| lowered.flags_mut().remove(flag));
        Ok(lowered)
    }

    fn lower_debug_value(&mut self, inst: InstId) -> Rewritten {
        let (db, mut lowered) = (self.db, self.on_addresses(inst, Opcode::DebugValue)?);
        lowered.edit_immediates(|immediates| {
            for immediate in immediates {
                if let Immediate::Variable(variable) = immediate {
                    let rest = variable
                        .expression
                        .map_or(String::new(), |it| format!(":{}", it.as_str(db)));
                    variable.expression = Some(Name::new(db, &format!("op_deref{rest}")));
                }
            }
        });
        *self.editor.inst_mut(inst) = lowered;
        Ok(())
    }

    /// Adds what stands for an instruction without results.
    fn lower_effect(&mut self, inst: InstId, form: Form) -> Rewritten {
        let value = self.body[inst].operand();
        match form {
            Form::End(Some(opcode)) if self.map.owns(value) => {
                let address = self.address(value)?;
                self.cursor().effect(opcode, address);
            }
            Form::End(_) | Form::Destructure => {}
            Form::Store => self.lower_store(inst)?,
            _ => return self.cannot_lower(inst),
        }
        Ok(())
    }

    fn lower_store(&mut self, inst: InstId) -> Rewritten {
        let data = &self.body[inst];
        let transfer = data.as_transfer().ok_or_else(|| self.malformed(inst))?;
        let value = transfer.source;
        let (from, source) =
            match (self.map.of(value), self.body.defined_by(value, Opcode::CopyValue)) {
                (Some(Storage::Stored(_)), Some(copy)) => (copy.operand(), Source::Kept),
                (Some(Storage::Stored(_)), None) => return Ok(()),
                _ => (value, self.source(value)),
            };
        let from = self.address(from)?;
        let initializes = data.has(Flag::Init) || data.has(Flag::Trivial);
        self.copy_addr(from, source, transfer.destination, initializes);
        Ok(())
    }

    /// Adds what stands for an instruction whose first result is `result`.
    fn lower_definition(&mut self, inst: InstId, form: Form, result: ValueId) -> Rewritten {
        let data = &self.body[inst];
        match (form, self.map.of(result)) {
            (Form::Aggregate, Some(Storage::Scattered)) => self.scatter_results(data.operands()),
            (Form::Aggregate, _) => self.lower_aggregate(inst, result),
            (Form::Destructure, _) => self.lower_destructure(inst),
            (Form::Load, _) => {
                let load = data.as_load().ok_or_else(|| self.malformed(inst))?;
                let source = if load.kind == LoadKind::Take { Source::Taken } else { Source::Kept };
                self.define(result, load.address, source)
            }
            // The store that is the copy's only use will make it.
            (Form::Alias, Some(Storage::Stored(_))) if data.opcode() == Opcode::CopyValue => Ok(()),
            (Form::Alias, _) => {
                let is_move = data.opcode() == Opcode::MoveValue;
                let source = if is_move { self.source(data.operand()) } else { Source::Kept };
                let from = self.address(data.operand())?;
                self.define(result, from, source)
            }
            (Form::StoreBorrow, _) => {
                let address = self.address(data.operand())?;
                self.editor.replace_uses(result, address);
                Ok(())
            }
            (Form::Initialize(opcode), _) => self.initialize_with(inst, opcode, result),
            (Form::Project(Opcode::MarkUnresolvedNonCopyableValue), Some(Storage::Slot)) => {
                let marked = self.fill_part(
                    Use::all(self.body, inst).next().ok_or_else(|| self.malformed(inst))?,
                )?;
                self.set_address(result, marked);
                Ok(())
            }
            (Form::Project(opcode), _) => self.lower_projection(inst, opcode, result),
            _ => self.cannot_lower(inst),
        }
    }

    /// Adds an instruction that copies the operand into the result's storage.
    fn initialize_with(&mut self, inst: InstId, opcode: Opcode, result: ValueId) -> Rewritten {
        let mut copy = self.on_addresses(inst, opcode)?.with_flags([Flag::Init]);
        copy.operands.push(self.address(result)?);
        self.cursor().push(copy);
        self.filled(result)
    }

    fn lower_builtin(&mut self, inst: InstId, result: ValueId) -> Rewritten {
        let data = &self.body[inst];
        use BuiltinKind::*;
        let Some(builtin) = data.builtin(self.db) else { return self.cannot_lower(inst) };
        match (builtin, data.operands()) {
            (ResumeNonThrowingContinuationReturning | ResumeThrowingContinuationReturning, _) => {
                return self.change_in_place(inst, Opcode::Builtin);
            }
            (AddressOfBorrowOpaque | UnprotectedAddressOfBorrowOpaque, &[value]) => {
                let protection =
                    (builtin == AddressOfBorrowOpaque).then_some(Flag::StackProtection);
                let cast = Inst::new(Opcode::AddressToPointer, [self.address(value)?])
                    .with_flags(protection);
                *self.editor.inst_mut(inst) = cast.with(Immediate::Type(self.body.ty(result)));
                return Ok(());
            }
            (Copy, &[value]) => {
                let to = self.address(result)?;
                self.put(value, to)?;
            }
            (ZeroInitializer, []) => {
                let (mut zero, nothing) = (data.clone(), Ty::tuple(self.db, []).object());
                zero.operands.push(self.address(result)?);
                zero.edit_immediates(|all| all.retain(|it| !matches!(it, Immediate::Type(_))));
                self.cursor().push(zero.with(Immediate::Type(nothing)));
            }
            _ => return self.cannot_lower(inst),
        }
        self.discard(inst);
        self.filled(result)
    }

    /// Moves an operand into its user's result, unless it was made there. Returns its address.
    fn fill_part(&mut self, operand: Use) -> Rewritten<ValueId> {
        let part = operand.value(self.body);
        if self.map.of(self.map.leader(part)) == Some(Storage::Into(operand)) {
            return self.address(part);
        }
        let to = self.part_address(operand)?;
        self.put(part, to).map(|()| to)
    }

    fn lower_aggregate(&mut self, inst: InstId, result: ValueId) -> Rewritten {
        let body = self.body;
        Use::all(body, inst).try_for_each(|operand| self.fill_part(operand).map(drop))?;
        if let Some(case) = body[inst].member() {
            let whole = self.address(result)?;
            self.cursor()
                .push(Inst::new(Opcode::InjectEnumAddr, [whole]).with(Immediate::Member(case)));
        }
        self.filled(result)
    }

    fn lower_destructure(&mut self, inst: InstId) -> Rewritten {
        let value = self.body[inst].operand();
        if self.map.of(value) == Some(Storage::Scattered) {
            return Ok(());
        }
        let whole = self.address(value)?;
        for (position, part) in self.body.results(inst).enumerate() {
            let from = self.field_address(whole, position)?;
            self.define(part, from, self.source(value))?;
        }
        Ok(())
    }

    fn lower_projection(&mut self, inst: InstId, opcode: Opcode, result: ValueId) -> Rewritten {
        let (data, ty) = (&self.body[inst], self.body.ty(result).ty);
        let mut projection = self.on_addresses(inst, opcode)?;
        projection.edit_immediates(|immediates| {
            if let Some(Immediate::Type(written)) = immediates.last_mut() {
                *written = written.ty.address();
            }
            if opcode == Opcode::OpenExistentialAddr {
                immediates.insert(0, Immediate::Word(Name::new(self.db, "immutable_access")));
            }
        });
        let from = self.project(projection, ty);
        let only_reads = data.has(Flag::Guaranteed)
            || matches!(
                opcode,
                Opcode::StructElementAddr | Opcode::TupleElementAddr | Opcode::OpenExistentialAddr
            );
        self.define(
            result,
            from,
            if only_reads { Source::Kept } else { self.source(data.operand()) },
        )
    }
}
