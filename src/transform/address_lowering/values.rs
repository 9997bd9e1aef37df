//! The instructions that make, take apart, copy, borrow, store or read opaque values.

use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::Storage;
use super::transfers::Source;
use crate::analysis::Use;
use crate::ir::{Flag, Immediate, Inst, InstId, Name, Opcode, Ty, ValueId};

/// The instruction that projects an address as another projects an object.
fn address_projection(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        StructExtract => StructElementAddr,
        TupleExtract => TupleElementAddr,
        TuplePackExtract => TuplePackElementAddr,
        UncheckedEnumData => UncheckedTakeEnumDataAddr,
        OpenExistentialValue => OpenExistentialAddr,
        OpenExistentialBoxValue => OpenExistentialBox,
        CopyableToMoveOnlyWrapper => CopyableToMoveOnlyWrapperAddr,
        MoveOnlyWrapperToCopyable => MoveOnlyWrapperToCopyableAddr,
        DropDeinit | MarkDependence | MarkUnresolvedNonCopyableValue => opcode,
        _ => return None,
    })
}

/// The instruction that does to an address what another does to an object, with the same results.
fn address_form(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        SelectEnum => SelectEnumAddr,
        StrongCopyWeakValue => LoadWeak,
        StrongCopyUnownedValue => LoadUnowned,
        DeinitExistentialValue => DeinitExistentialAddr,
        FixLifetime | ValueMetatype | ExistentialMetatype | WitnessMethod | MarkDependence
        | MarkDependenceAddr | IgnoredUse | MergeIsolationRegion | Keypath | AssignByWrapper
        | AssignOrInit | TupleAddrConstructor => opcode,
        _ => return None,
    })
}

impl Rewriter<'_> {
    pub(super) fn lower_value_inst(&mut self, inst: InstId) -> Rewritten {
        use Opcode::*;
        let (body, data) = (self.body, &self.body[inst]);
        if data.opcode() == EndBorrow && self.is_opaque_store_borrow(data.operand()) {
            self.discard(inst);
            return Ok(());
        }
        let makes_opaque = body.results(inst).any(|it| self.map.of(it).is_some());
        if !makes_opaque && !data.operands().iter().any(|&it| self.is_opaque(it)) {
            return Ok(());
        }
        match (data.opcode(), body.result(inst), address_form(data.opcode())) {
            (SwitchEnum, ..) => self.lower_switch(inst),
            (DebugValue, ..) => self.lower_debug_value(inst),
            (Builtin, Some(result), _) => self.lower_builtin(inst, result),
            (
                UncheckedBitwiseCast
                | UncheckedTrivialBitCast
                | UncheckedValueCast
                | UncheckedRefCast,
                Some(result),
                _,
            ) => self.lower_unchecked_cast(inst, result),
            (_, _, Some(opcode)) if !makes_opaque => {
                *self.editor.inst_mut(inst) = self.on_addresses(inst, opcode)?;
                Ok(())
            }
            (_, result, _) => {
                self.discard(inst);
                match result {
                    Some(result) => self.lower_definition(inst, result),
                    None => self.lower_effect(inst),
                }
            }
        }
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
    pub(super) fn on_addresses(&mut self, inst: InstId, opcode: Opcode) -> Rewritten<Inst> {
        let mut lowered = self.body[inst].clone().with_opcode(opcode);
        for (position, &value) in self.body[inst].operands().iter().enumerate() {
            if self.is_opaque(value) {
                let is_taken = matches!(
                    opcode,
                    Opcode::AssignByWrapper
                        | Opcode::AssignOrInit
                        | Opcode::TupleAddrConstructor
                        | Opcode::Keypath
                        | Opcode::Builtin
                );
                lowered.operands_mut()[position] =
                    if is_taken { self.give(value, inst)? } else { self.address(value)? };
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
    fn lower_effect(&mut self, inst: InstId) -> Rewritten {
        let data = &self.body[inst];
        let value = data.operand();
        match data.opcode() {
            Opcode::DestroyValue | Opcode::EndLifetime if self.map.owns(value) => {
                let opcode = if data.opcode() == Opcode::DestroyValue {
                    Opcode::DestroyAddr
                } else {
                    Opcode::EndLifetime
                };
                let address = self.address(value)?;
                self.cursor().effect(opcode, address);
            }
            Opcode::DestroyValue
            | Opcode::EndLifetime
            | Opcode::EndBorrow
            | Opcode::ExtendLifetime => {}
            Opcode::Store | Opcode::Assign => self.lower_store(inst)?,
            Opcode::DestructureStruct | Opcode::DestructureTuple => {}
            _ => return self.cannot_lower(inst),
        }
        Ok(())
    }

    fn lower_store(&mut self, inst: InstId) -> Rewritten {
        let data = &self.body[inst];
        let value = data.operand();
        let (from, source) =
            match (self.map.of(value), self.body.defined_by(value, Opcode::CopyValue)) {
                (Some(Storage::Stored(_)), Some(copy)) => (copy.operand(), Source::Kept),
                (Some(Storage::Stored(_)), None) => return Ok(()),
                _ => (value, self.source(value)),
            };
        let from = self.address(from)?;
        let take = (source == Source::Taken).then_some(Flag::Take);
        let init = (data.has(Flag::Init) || data.has(Flag::Trivial)).then_some(Flag::Init);
        self.cursor().copy_addr(from, data.operands()[1], take.into_iter().chain(init));
        Ok(())
    }

    /// Adds what stands for an instruction whose first result is `result`.
    fn lower_definition(&mut self, inst: InstId, result: ValueId) -> Rewritten {
        use Opcode::*;
        let data = &self.body[inst];
        match data.opcode() {
            Tuple if self.map.of(result) == Some(Storage::Scattered) => {
                self.scatter_results(data.operands())
            }
            Struct | Tuple | Enum | InitExistentialValue => self.lower_aggregate(inst, result),
            DestructureStruct | DestructureTuple => self.lower_destructure(inst),
            Load if data.has(Flag::Take) => self.define(result, data.operand(), Source::Taken),
            Load | LoadBorrow => self.define(result, data.operand(), Source::Kept),
            CopyValue if matches!(self.map.of(result), Some(Storage::Stored(_))) => Ok(()),
            CopyValue | BeginBorrow | BorrowedFrom | MoveValue => {
                let source = if data.opcode() == MoveValue {
                    self.source(data.operand())
                } else {
                    Source::Kept
                };
                let from = self.address(data.operand())?;
                self.define(result, from, source)
            }
            StoreBorrow => {
                let address = self.address(data.operand())?;
                self.editor.replace_uses(result, address);
                Ok(())
            }
            ExplicitCopyValue => self.initialize_with(inst, ExplicitCopyAddr, result),
            WeakCopyValue => self.initialize_with(inst, StoreWeak, result),
            UnownedCopyValue => self.initialize_with(inst, StoreUnowned, result),
            MarkUnresolvedNonCopyableValue if self.map.of(result) == Some(Storage::Slot) => {
                let marked = self.fill_part(Use::new(inst, 0))?;
                self.set_address(result, marked);
                Ok(())
            }
            opcode => match address_projection(opcode) {
                Some(opcode) => self.lower_projection(inst, opcode, result),
                None => self.cannot_lower(inst),
            },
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
        let name = data.literal().map_or("", |name| name.as_str(self.db).trim_matches('"'));
        match (name, data.operands()) {
            (
                "resumeNonThrowingContinuationReturning" | "resumeThrowingContinuationReturning",
                _,
            ) => {
                *self.editor.inst_mut(inst) = self.on_addresses(inst, Opcode::Builtin)?;
                return Ok(());
            }
            ("addressOfBorrowOpaque" | "unprotectedAddressOfBorrowOpaque", &[value]) => {
                let protection = (name == "addressOfBorrowOpaque").then_some(Flag::StackProtection);
                let cast = Inst::new(Opcode::AddressToPointer, [self.address(value)?])
                    .with_flags(protection);
                *self.editor.inst_mut(inst) = cast.with(Immediate::Type(self.body.ty(result)));
                return Ok(());
            }
            ("copy", &[value]) => {
                let to = self.address(result)?;
                self.put(value, to)?;
            }
            ("zeroInitializer", []) => {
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
