//! Literals, aggregates, enums, copies and casts that change no bits.

use super::Site;
use crate::interpret::bits::{Span, mask};
use crate::interpret::layout::{Field, Layout, Shape};
use crate::interpret::link::Symbol;
use crate::interpret::op::{Arms, Op, Subject, ValueOp};
use crate::interpret::stop::{Fault, Result};
use crate::ir::{Immediate, MetatypeRepr, Name, Opcode, Position, Trait, Ty, TyKind};
use crate::pipeline::Unit;
use crate::text::unescaped;

impl<'a> Site<'a> {
    pub(super) fn value_op(self) -> Result<Option<Op>> {
        use Opcode::*;
        let (db, inst) = (self.of.db, self.inst);
        Ok(Some(Op::Value(match inst.opcode() {
            DebugValue
            | DebugStep
            | SpecifyTest
            | IncrementProfilerCounter
            | EndFormalScope
            | MergeIsolationRegion
            | ExtendLifetime
            | MarkDependenceAddr
            | EndCowMutationAddr
            | AllocGlobal
            | DeallocStackRef => return Ok(Some(Op::Nothing)),
            IntegerLiteral | FloatLiteral => self.number()?,
            StringLiteral => self.string()?,
            BindMemory | RebindMemory => ValueOp::Constant([0; 16]),
            FunctionRef if let Some(instance) = inst.instance() => {
                ValueOp::Function(Symbol::Lowered(instance))
            }
            FunctionRef => {
                let source = inst.symbol().map(Unit::Source);
                let unit = inst.specialization().map(Unit::Made).or(source);
                ValueOp::Function(Symbol::Function(unit.ok_or_else(|| self.malformed())?))
            }
            WitnessMethod => {
                let found = inst.types().next().zip(inst.method());
                let (ty, method) = found.ok_or_else(|| self.malformed())?;
                ValueOp::Function(Symbol::Witness(
                    self.of.concrete(ty.ty, Position::Formal)?,
                    method,
                ))
            }
            Metatype => self.metatype()?,
            opcode if opcode.has(Trait::KeepsBits) => ValueOp::Forward(self.operand(0)?),
            MoveValue
            | BeginBorrow
            | BorrowedFrom
            | DropDeinit
            | MarkDependence
            | UncheckedOwnership
            | UncheckedOwnershipConversion
            | ThinToThickFunction
            | BeginDeallocRef
            | EndInitLetRef
            | EndCowMutation
            | InitExistentialRef
            | InitExistentialMetatype
            | ProjectExistentialBox
            | InitEnumDataAddr
            | CopyableToMoveOnlyWrapper
            | MoveOnlyWrapperToCopyable
            | CopyableToMoveOnlyWrapperAddr
            | MoveOnlyWrapperToCopyableAddr
            | MoveOnlyWrapperToCopyableBox => ValueOp::Forward(self.operand(0)?),
            UncheckedTrivialBitCast | UncheckedBitwiseCast | UncheckedValueCast => {
                let size = self.result_layout()?.size;
                ValueOp::Extract(self.operand(0)?, Span { offset: 0, size })
            }
            FixLifetime | IgnoredUse => ValueOp::Use(self.operand(0)?),
            EndBorrow | EndLifetime if !self.is_address(0)? => ValueOp::Use(self.operand(0)?),
            Struct | Tuple => self.aggregate()?,
            StructExtract | TupleExtract => {
                ValueOp::Extract(self.operand(0)?, self.field()?.span())
            }
            DestructureStruct | DestructureTuple => {
                let layout = self.operand_layout(0)?;
                if layout.fields().len() != self.of.body.results(self.id).len() {
                    return Err(self.malformed());
                }
                ValueOp::Destructure(self.operand(0)?, layout)
            }
            Enum => self.enum_value()?,
            UncheckedEnumData
            | UncheckedTakeEnumDataAddr
            | UncheckedInPlaceEnumDataAddr
            | UncheckedBorrowEnumDataAddr => {
                let subject = self.subject()?;
                let case = self.case(&subject.layout, inst.member())?;
                ValueOp::Payload(subject, case)
            }
            SelectEnum | SelectEnumAddr => self.select()?,
            CopyValue | ExplicitCopyValue | StrongRetain | RetainValue | UnmanagedRetainValue => {
                let has_result = self.of.body.result(self.id).is_some();
                ValueOp::Copy {
                    value: self.operand(0)?,
                    layout: self.operand_layout(0)?,
                    has_result,
                }
            }
            StrongCopyUnmanagedValue => ValueOp::Copy {
                value: self.operand(0)?,
                layout: self.result_layout()?,
                has_result: true,
            },
            DestroyValue | StrongRelease | ReleaseValue | UnmanagedReleaseValue => {
                ValueOp::Destroy(self.operand(0)?, self.operand_layout(0)?, self.deinit()?)
            }
            ValueMetatype if !self.has_dynamic_class()? => {
                let ty = self.of.concrete(self.operand_type(0)?, Position::Lowered)?;
                if matches!(ty.kind(db), TyKind::Metatype(..)) {
                    return Err(self.unsupported());
                }
                self.metatype()?
            }
            _ => return Ok(None),
        })))
    }

    fn has_dynamic_class(self) -> Result<bool> {
        let ty = self.of.concrete(self.operand_type(0)?, Position::Lowered)?;
        Ok(self.of.types.decl(ty).is_some_and(|decl| decl.is_class()))
    }

    pub(super) fn literal(self) -> Result<&'a str> {
        Ok(self.inst.literal().ok_or_else(|| self.malformed())?.as_str(self.of.db))
    }

    /// An integer, or the bits of a float.
    fn number(self) -> Result<ValueOp> {
        let (text, layout) = (self.literal()?, self.result_layout()?);
        let (Shape::Int(width) | Shape::Float(width)) = layout.shape else {
            return Err(self.malformed());
        };
        let digits = text.trim_start_matches('-');
        let magnitude = match digits.strip_prefix("0x") {
            Some(digits) => u128::from_str_radix(digits, 16),
            None => digits.parse(),
        };
        let is_negative = digits != text;
        let is_unbounded = layout.ty == Ty::builtin(self.of.db, "IntLiteral");
        let fits = |it: &u128| !is_unbounded || *it <= mask(127) + u128::from(is_negative);
        let magnitude = magnitude.ok().filter(fits).ok_or_else(|| {
            Fault::unsupported(format!("`{text}` is not an integer of at most 128 bits"))
        })?;
        let bits = if is_negative { magnitude.wrapping_neg() } else { magnitude };
        Ok(ValueOp::Constant((bits & mask(width)).to_le_bytes()))
    }

    fn string(self) -> Result<ValueOp> {
        let is_text = self.inst.word().is_some_and(|word| word.as_str(self.of.db) == "utf8");
        let text = self.text().filter(|_| is_text).ok_or_else(|| self.unsupported())?;
        Ok(ValueOp::String(text.into_bytes().into()))
    }

    /// The string that the instruction has in quotes.
    pub(super) fn text(self) -> Option<String> {
        Some(unescaped(self.literal().ok()?.strip_prefix('"')?.strip_suffix('"')?))
    }

    fn metatype(self) -> Result<ValueOp> {
        Ok(match *self.result_type()?.without_move_only(self.of.db).kind(self.of.db) {
            TyKind::Metatype(Some(MetatypeRepr::Thin), _) => ValueOp::Constant([0; 16]),
            TyKind::Metatype(_, instance) => {
                ValueOp::Metatype(self.of.concrete(instance, Position::Formal)?)
            }
            _ => return Err(self.malformed()),
        })
    }

    fn aggregate(self) -> Result<ValueOp> {
        let layout = self.result_layout()?;
        let fields = layout.fields().iter().enumerate();
        let parts = fields.map(|(position, field)| Ok((self.operand(position)?, field.span())));
        Ok(ValueOp::Aggregate {
            size: layout.size,
            parts: parts.collect::<Result<_>>()?,
            tag: None,
        })
    }

    fn enum_value(self) -> Result<ValueOp> {
        let layout = self.result_layout()?;
        let Shape::Cases(cases, tag) = &layout.shape else { return Err(self.malformed()) };
        let case = self.case(&layout, self.inst.member())?;
        let payloads = cases[case as usize].iter().filter(|_| !self.inst.operands().is_empty());
        let parts = payloads.map(|it| Ok((self.operand(0)?, Span { offset: 0, size: it.size })));
        let parts = parts.collect::<Result<_>>()?;
        Ok(ValueOp::Aggregate { size: layout.size, parts, tag: tag.of_case(case) })
    }

    fn select(self) -> Result<ValueOp> {
        let subject = self.subject()?;
        let members = self.inst.immediates().iter().filter_map(|immediate| match immediate {
            Immediate::Member(member) => Some(*member),
            _ => None,
        });
        let cases = members.map(Some).chain([None]);
        let results = (1..self.inst.operands().len()).map(|position| self.operand(position));
        let arms = self.arms(&subject, cases.zip(results.collect::<Result<Vec<_>>>()?))?;
        Ok(ValueOp::Select(subject, arms))
    }

    /// The field or element of the first operand that the instruction names.
    pub(super) fn field(self) -> Result<Field> {
        let layout = self.operand_layout(0)?;
        let named = || Some(self.of.types.field(layout.ty, self.inst.member()?)?.0);
        let field = self.inst.index().or_else(named).and_then(|it| layout.fields().get(it));
        field.cloned().ok_or_else(|| self.malformed())
    }

    /// The first operand, as an enum.
    pub(super) fn subject(self) -> Result<Subject> {
        let layout = self.operand_layout(0)?;
        let Shape::Cases(_, tag) = layout.shape else { return Err(self.malformed()) };
        Ok(Subject { operand: self.operand(0)?, is_address: self.is_address(0)?, tag, layout })
    }

    pub(super) fn case(self, layout: &Layout, member: Option<Name>) -> Result<u32> {
        let found = member.and_then(|member| self.of.types.case(layout.ty, member));
        Ok(found.ok_or_else(|| self.malformed())?.0 as u32)
    }

    /// An arm without a case is the default.
    pub(super) fn arms<T>(
        self,
        subject: &Subject,
        arms: impl Iterator<Item = (Option<Name>, T)>,
    ) -> Result<Box<Arms<T>>> {
        let (mut cases, mut default) = (Vec::new(), None);
        for (case, arm) in arms {
            match case {
                Some(_) => cases.push((self.case(&subject.layout, case)?, arm)),
                None => default = Some(arm),
            }
        }
        cases.sort_by_key(|it| it.0);
        Ok(Box::new(Arms { cases: cases.into(), default }))
    }
}
