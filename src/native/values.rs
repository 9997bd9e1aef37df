//! The instructions that make objects and take them apart: literals, aggregates, enums and casts.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Switch;
use smallvec::smallvec;

use super::code::Symbol;
use super::emitter::TRAP;
use super::function::{Fallible, Scalars, Translator, scalar_type};
use crate::ir::layout::{FieldLayout, Layout, Tag};
use crate::ir::{Inst, InstId, Name, Opcode, SilType, Trait, Ty};
use crate::text::unescaped;

impl<'db> Translator<'_, '_, 'db> {
    /// The result of an instruction that touches no memory, or `None` for any other.
    pub fn value(&mut self, id: InstId) -> Fallible<Option<Scalars>> {
        use Opcode::*;
        let (db, body, inst) = (self.db, self.body, &self.body[id]);
        let Some(result) = body.result(id).map(|it| body.ty(it)) else { return Ok(None) };
        let whole = || body.ty(inst.operand()).ty;
        Ok(Some(match inst.opcode() {
            IntegerLiteral | FloatLiteral => self.number(inst, result)?,
            StringLiteral => {
                let quoted = inst.literal().ok_or_else(|| self.malformed())?.as_str(db);
                let text = unescaped(quoted.get(1..quoted.len() - 1).unwrap_or_default());
                smallvec![self.out.address_of(Symbol::Text(text.into_bytes().into()))]
            }
            Struct => {
                let count = self.layout(result.ty)?.fields.len().min(inst.operands().len());
                self.get_all(&inst.operands()[..count])?
            }
            Tuple | PartialApply => self.get_all(inst.operands())?,
            StructExtract | TupleExtract => {
                let range = self.field(self.layout(whole())?, whole(), inst)?.scalars.clone();
                match &self.values[crate::ir::index(inst.operand())] {
                    Some(all) => all[range].into(),
                    None => self.get(inst.operand())?[range].into(),
                }
            }
            Enum => {
                let payload = self.get_all(inst.operands())?;
                self.make_case(result.ty, inst.member(), &payload)?
            }
            UncheckedEnumData => {
                let all = self.get(inst.operand())?;
                self.payload(whole(), inst.member(), &all)?
            }
            SelectEnum => self.select(inst)?,
            ThinToThickFunction => smallvec![self.scalar(inst.operand())?, self.out.word(0)],
            UncheckedTrivialBitCast | UncheckedBitwiseCast
                if self.layout(whole())?.scalars == self.layout(result.ty)?.scalars =>
            {
                self.get(inst.operand())?
            }
            UncheckedTrivialBitCast | UncheckedBitwiseCast => {
                let (from, to) = (self.layout(whole())?, self.layout(result.ty)?);
                let (scalars, memory) =
                    (self.get(inst.operand())?, self.stack_memory(from.size.max(to.size)));
                self.store(from, &scalars, memory, 0);
                self.load(to, memory, 0)
            }
            opcode if opcode.has(Trait::KeepsBits) => self.get(inst.operand())?,
            ConvertEscapeToNoEscape
            | InitExistentialRef
            | OpenExistentialRef
            | InitExistentialMetatype
            | OpenExistentialMetatype
            | InitEnumDataAddr
            | UncheckedTakeEnumDataAddr => self.get(inst.operand())?,
            _ => return Ok(None),
        }))
    }

    fn number(&mut self, inst: &Inst, ty: SilType) -> Fallible<Scalars> {
        let too_wide = || self.unsupported("a literal of more than 128 bits");
        let value = inst.integer(self.db).ok_or_else(too_wide)?;
        let is_float = inst.opcode() == Opcode::FloatLiteral;
        Ok(match (&self.machine_types(ty)?[..], ty.ty.integer_bits(self.db)) {
            ([F32], _) if is_float => {
                smallvec![self.out.ins().f32const(Ieee32::with_bits(value as u32))]
            }
            ([F64], _) if is_float => {
                smallvec![self.out.ins().f64const(Ieee64::with_bits(value as u64))]
            }
            (&[machine], Some(bits)) => {
                smallvec![self.out.integer(machine, (value & ((1 << bits) - 1)) as i64)]
            }
            ([_, _], _) => {
                smallvec![self.out.word(value as i64), self.out.word((value >> 64) as i64)]
            }
            _ => return Err(self.malformed()),
        })
    }

    /// The field or element that an instruction projects.
    pub fn field(&self, layout: &'db Layout, ty: Ty, inst: &Inst) -> Fallible<&'db FieldLayout> {
        let index = inst.index().or_else(|| Some(self.types.field(ty, inst.member()?)?.0));
        index.and_then(|it| layout.fields.get(it)).ok_or_else(|| self.malformed())
    }

    /// The index of a case, and the layout of its payload.
    pub fn case(&self, ty: Ty, member: Option<Name>) -> Fallible<(usize, Option<&'db Layout>)> {
        let (index, case) =
            member.and_then(|it| self.types.case(ty, it)).ok_or_else(|| self.malformed())?;
        Ok((index, self.types.payload(ty, case).map(|it| self.layout(it)).transpose()?))
    }

    /// The scalar of an enum that holds the one of a payload at this offset, and the bits below it.
    fn place_in(whole: &Layout, offset: u32) -> (usize, i64) {
        let at = whole.scalars.partition_point(|it| it.offset <= offset) - 1;
        (at, 8 * i64::from(offset - whole.scalars[at].offset))
    }

    fn make_case(&mut self, ty: Ty, member: Option<Name>, payload: &[Value]) -> Fallible<Scalars> {
        let (whole, (index, part)) = (self.layout(ty)?, self.case(ty, member)?);
        let mut scalars = self.zeros(ty.object())?;
        for (scalar, &value) in part.iter().flat_map(|it| &it.scalars).zip(payload) {
            let (at, shift) = Self::place_in(whole, scalar.offset);
            let bits = self.out.reinterpret(value, scalar_type(&whole.scalars[at]));
            scalars[at] = match shift {
                0 => bits,
                _ => {
                    let shifted = self.out.ins().ishl_imm_u(bits, shift);
                    self.out.ins().bor(scalars[at], shifted)
                }
            };
        }
        if let (Some(Tag::Index), Some(tag)) = (whole.tag, scalars.last_mut()) {
            *tag = self.out.integer(self.out.type_of(*tag), index as i64);
        }
        Ok(scalars)
    }

    fn payload(&mut self, ty: Ty, member: Option<Name>, scalars: &[Value]) -> Fallible<Scalars> {
        let (whole, (_, part)) = (self.layout(ty)?, self.case(ty, member)?);
        let take = |scalar: &crate::ir::layout::Scalar| {
            let (at, shift) = Self::place_in(whole, scalar.offset);
            let bits = if shift == 0 {
                scalars[at]
            } else {
                self.out.ins().ushr_imm_u(scalars[at], shift)
            };
            self.out.reinterpret(bits, scalar_type(scalar))
        };
        Ok(part.iter().flat_map(|it| &it.scalars).map(take).collect())
    }

    /// The index of the case that an enum holds.
    fn tag(&mut self, ty: Ty, scalars: &[Value]) -> Fallible<Value> {
        Ok(match (self.layout(ty)?.tag, scalars.last()) {
            (Some(Tag::Index), Some(&tag)) => tag,
            (Some(Tag::Null { scalar, empty_case }), _) => {
                let test = if empty_case == 0 { IntCC::NotEqual } else { IntCC::Equal };
                self.out.ins().icmp_imm_u(test, scalars[scalar], 0)
            }
            _ => self.out.integer(I8, 0),
        })
    }

    fn select(&mut self, inst: &Inst) -> Fallible<Scalars> {
        let (ty, subject) = (self.body.ty(inst.operand()).ty, self.get(inst.operand())?);
        let (tag, choices) = (self.tag(ty, &subject)?, &inst.operands()[1..]);
        let mut chosen = self.get(*choices.last().ok_or_else(|| self.malformed())?)?;
        for (member, &choice) in inst.members().zip(choices) {
            let index = self.case(ty, Some(member))?.0;
            let holds = self.out.ins().icmp_imm_u(IntCC::Equal, tag, index as i64);
            for (old, new) in chosen.iter_mut().zip(self.get(choice)?) {
                *old = self.out.ins().select(holds, new, *old);
            }
        }
        Ok(chosen)
    }

    pub fn switch(&mut self, inst: &Inst) -> Fallible<()> {
        let (ty, subject) = (self.body.ty(inst.operand()).ty, self.get(inst.operand())?);
        let (tag, mut switch) = (self.tag(ty, &subject)?, Switch::new());
        let mut edges: Vec<_> =
            inst.targets().map(|it| (it, self.out.builder.create_block())).collect();
        // The last edge is the default, or else stands for the only case that is left.
        let Some((&(_, otherwise), listed)) = edges.split_last() else {
            return Ok(_ = self.out.ins().trap(TRAP));
        };
        for (target, block) in listed {
            switch.set_entry(self.case(ty, target.case)?.0 as u128, *block);
        }
        switch.emit(&mut self.out.builder, tag, otherwise);
        for (target, block) in edges.drain(..) {
            self.out.builder.switch_to_block(block);
            let given = match target.case {
                Some(_) if !self.body.params(target.block).is_empty() => {
                    self.payload(ty, target.case, &subject)?
                }
                _ => subject.clone(),
            };
            self.jump(target.block, &given)?;
        }
        Ok(())
    }
}
