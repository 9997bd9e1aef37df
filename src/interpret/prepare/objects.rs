//! What is counted: objects, boxes, existentials and closures.

use std::sync::Arc;

use super::Site;
use crate::interpret::layout::{Layout, class_of, layout_of};
use crate::interpret::op::{Capture, Closure, ObjectOp, Op, Opening};
use crate::interpret::stop::Result;
use crate::ir::{Convention, Flag, Opcode, Position, Ty, TyKind, dispatch};

impl Site<'_> {
    pub(super) fn object_op(self) -> Result<Option<Op>> {
        use Opcode::*;
        let (db, inst) = (self.of.db, self.inst);
        Ok(Some(Op::Object(match inst.opcode() {
            // Further operands count the elements of a tail.
            AllocRef if inst.operands().is_empty() => {
                let class = self.of.concrete(self.result_type()?, Position::Lowered)?;
                ObjectOp::AllocRef(Arc::clone(class_of(db, class)?))
            }
            AllocRefDynamic if inst.operands().len() == 1 => {
                ObjectOp::AllocRefDynamic(self.operand(0)?)
            }
            AllocBox => ObjectOp::AllocBox(self.box_layout(self.result_type()?)?.into()),
            DeallocRef | DeallocBox | DeallocExistentialBox => ObjectOp::Dealloc(self.operand(0)?),
            DeallocPartialRef => ObjectOp::DeallocPartial(self.operands(0)?),
            RefElementAddr => ObjectOp::Project(self.operand(0)?, self.class_field()?),
            ProjectBox => {
                let layout = self.box_layout(self.operand_type(0)?)?;
                let field = inst.index().and_then(|index| layout.fields().get(index));
                ObjectOp::Project(self.operand(0)?, field.ok_or_else(|| self.malformed())?.offset)
            }
            IsUnique => ObjectOp::IsUnique(self.operand(0)?),
            BeginCowMutation => ObjectOp::BeginMutation(self.operand(0)?),
            ValueMetatype => ObjectOp::DynamicType(self.operand(0)?, self.is_address(0)?),
            ExistentialMetatype if !self.is_metatype(0)? => {
                ObjectOp::DynamicType(self.operand(0)?, self.is_address(0)?)
            }
            ClassMethod => {
                let method = inst.method().ok_or_else(|| self.malformed())?;
                let slot = dispatch::slot(db, method, self.result_type()?)?;
                ObjectOp::Method(self.operand(0)?, self.is_metatype(0)?, slot)
            }
            InitExistentialAddr => {
                let (ty, layout) = self.erased()?;
                ObjectOp::AllocContainer(ty, layout, Some(self.operand(0)?))
            }
            AllocExistentialBox => {
                let (ty, layout) = self.erased()?;
                ObjectOp::AllocContainer(ty, layout, None)
            }
            InitExistentialValue => {
                let (ty, layout) = self.erased()?;
                ObjectOp::Erase(ty, layout, self.operand(0)?)
            }
            DeinitExistentialAddr => ObjectOp::DeallocContainer(self.operand(0)?),
            DeinitExistentialValue => ObjectOp::Dealloc(self.operand(0)?),
            OpenExistentialAddr => {
                let open = inst.as_open_existential_addr(db).ok_or_else(|| self.malformed())?;
                self.open(Opening::Address { is_mutable: open.is_mutable })?
            }
            OpenExistentialValue | OpenExistentialBoxValue => self.open(Opening::Value)?,
            OpenExistentialRef => self.open(Opening::Reference)?,
            OpenExistentialMetatype => self.open(Opening::Metatype)?,
            OpenExistentialBox => self.open(Opening::Box)?,
            PartialApply => ObjectOp::Closure(Box::new(self.closure()?)),
            ConvertEscapeToNoEscape => {
                ObjectOp::NoEscape { closure: self.operand(0)?, is_counted: self.of.header.is_ossa }
            }
            _ => return Ok(None),
        })))
    }

    fn is_metatype(self, position: usize) -> Result<bool> {
        let kind = self.operand_type(position)?.kind(self.of.db);
        Ok(matches!(kind, TyKind::Metatype(..) | TyKind::ExistentialMetatype(..)))
    }

    fn box_layout(self, ty: Ty) -> Result<Layout> {
        let (db, ty) = (self.of.db, self.of.concrete(ty, Position::Lowered)?);
        let fields = (0..).map_while(|index| self.of.types.box_field(ty, index));
        let fields = fields.map(|field| layout_of(db, field.ty).cloned());
        Layout::of_fields(db, ty, fields.collect::<Result<_>>()?)
    }

    /// The offset of the field that the instruction names.
    fn class_field(self) -> Result<u32> {
        let db = self.of.db;
        let ty = self.of.concrete(self.operand_type(0)?, Position::Lowered)?;
        let member = self.inst.member().ok_or_else(|| self.malformed())?;
        let field = class_of(db, ty)?
            .levels()
            .find_map(|(class, fields)| fields.get(self.of.types.field(class, member)?.0));
        Ok(field.ok_or_else(|| self.malformed())?.offset)
    }

    /// The formal type that goes into an existential.
    fn erased(self) -> Result<(Ty, Arc<Layout>)> {
        let position = usize::from(self.inst.opcode() == Opcode::AllocExistentialBox);
        let written = self.inst.types().nth(position).ok_or_else(|| self.malformed())?;
        let ty = self.of.concrete(written.ty, Position::Formal)?;
        Ok((ty, Arc::clone(layout_of(self.of.db, ty)?)))
    }

    fn open(self, opening: Opening) -> Result<ObjectOp> {
        let mut opened = None;
        self.result_type()?.for_each_opened(self.of.db, &mut |it| opened = opened.or(Some(it)));
        let register = opened.and_then(|number| self.of.opened_register(number));
        Ok(ObjectOp::Open(opening, self.operand(0)?, register.ok_or_else(|| self.malformed())?))
    }

    fn closure(self) -> Result<Closure> {
        let (db, header) = (self.of.db, self.of.header);
        let call = self.inst.as_call().ok_or_else(|| self.malformed())?;
        let is_owning = !self.inst.has(Flag::OnStack);
        let mut captures =
            vec![(self.operand(0)?, Capture { is_indirect: false, is_consumed: false })];
        let mut fields = vec![self.operand_layout(0)?];
        for argument in call.arguments(db, self.of.body, header.opaque_values) {
            let (convention, is_address) =
                (argument.convention, self.is_address(argument.operand)?);
            let is_indirect = is_address && is_owning && !convention.is_inout();
            let is_consumed = matches!(convention, Convention::Owned | Convention::In);
            if is_address && is_consumed && !is_owning {
                return Err(self.unsupported());
            }
            captures.push((self.operand(argument.operand)?, Capture { is_indirect, is_consumed }));
            fields.push(match is_address && !is_indirect {
                true => self.of.layout(Ty::builtin(db, "RawPointer"))?,
                false => self.operand_layout(argument.operand)?,
            });
        }
        Ok(Closure {
            args: self.generic_args()?,
            captures: captures.into(),
            context: Layout::of_fields(db, self.result_type()?, fields)?,
            is_owning,
            is_counted: is_owning || header.is_ossa,
        })
    }
}
