//! Stack slots, globals, addresses, loads, stores and accesses.

use super::Site;
use crate::interpret::layout::{Field, Layout, Shape};
use crate::interpret::op::{MemoryOp, ObjectOp, Op, Operand, Read, ValueOp, Write};
use crate::interpret::stop::{Fault, Result};
use crate::ir::view::{AccessKind, BeginAccess, Enforcement, LoadKind, StoreKind};
use crate::ir::{Inst, Opcode, Ty};

impl Site<'_> {
    pub(super) fn memory_op(self) -> Result<Option<Op>> {
        use Opcode::*;
        let (body, inst) = (self.of.body, self.inst);
        let opener = || Ok::<_, Box<Fault>>(body.defining_inst(self.value(0)?).map(|it| &body[it]));
        Ok(Some(Op::Memory(match inst.opcode() {
            AllocStack => MemoryOp::AllocStack(self.result_layout()?.size),
            DeallocStack => match opener()?.map(Inst::opcode) {
                // The frame of a coroutine is not the program's here.
                Some(BeginApply) => return Ok(Some(Op::Nothing)),
                _ if self.is_address(0)? => MemoryOp::DeallocStack(self.operand(0)?),
                _ => return Ok(Some(Op::Object(ObjectOp::DeallocClosure(self.operand(0)?)))),
            },
            GlobalAddr => self.global()?,
            StructElementAddr | TupleElementAddr => {
                MemoryOp::Offset(self.operand(0)?, self.field()?.offset)
            }
            IndexAddr => self.index(self.operand_layout(0)?.stride())?,
            IndexRawPointer => self.index(1)?,
            Load | LoadBorrow => {
                let read = match inst.as_load().map(|load| load.kind) {
                    Some(LoadKind::Take) => Read::Take,
                    Some(LoadKind::Copy) => Read::Copy,
                    _ => Read::Borrow,
                };
                MemoryOp::Load(self.operand(0)?, self.operand_layout(0)?, read)
            }
            Store => {
                let assigns = inst.as_store().is_some_and(|it| it.kind == StoreKind::Assign);
                let ([value, address], layout) = (self.operands(0)?, self.operand_layout(1)?);
                MemoryOp::Store { value, address, layout, write: Write::unless(!assigns) }
            }
            StoreBorrow => {
                let [value, address] = self.operands(0)?;
                MemoryOp::StoreBorrow { value, address, size: self.operand_layout(1)?.size }
            }
            TupleAddrConstructor => self.store_elements()?,
            CopyAddr | ExplicitCopyAddr => {
                let copy = inst.as_copy_addr().ok_or_else(|| self.malformed())?;
                let read = if copy.takes { Read::Take } else { Read::Copy };
                self.transfer(read, Write::unless(copy.initializes))?
            }
            UncheckedRefCastAddr => self.transfer(Read::Take, Write::Init)?,
            DestroyAddr => {
                MemoryOp::Destroy(self.operand(0)?, self.operand_layout(0)?, self.deinit()?)
            }
            EndBorrow if opener()?.is_none_or(|it| it.opcode() != StoreBorrow) => {
                return Ok(Some(Op::Nothing));
            }
            EndBorrow | EndLifetime => MemoryOp::Forget(self.operand(0)?, self.operand_layout(0)?),
            InjectEnumAddr => {
                let subject = self.subject()?;
                match subject.tag.of_case(self.case(&subject.layout, inst.member())?) {
                    Some((span, tag)) => MemoryOp::InjectTag(subject.operand, span, tag),
                    None => return Ok(Some(Op::Nothing)),
                }
            }
            BeginAccess => match self.checked_access(inst)? {
                Some(access) => MemoryOp::BeginAccess {
                    address: self.operand(0)?,
                    is_read: access.kind == AccessKind::Read,
                    is_instant: access.has_no_nested_conflict,
                },
                None => return Ok(Some(Op::Value(ValueOp::Forward(self.operand(0)?)))),
            },
            EndAccess => match opener()?.map(|it| self.checked_access(it)).transpose()?.flatten() {
                Some(access) if !access.has_no_nested_conflict => {
                    MemoryOp::EndAccess(self.operand(0)?)
                }
                _ => return Ok(Some(Op::Nothing)),
            },
            _ => return Ok(None),
        })))
    }

    /// An access that the running program checks. An empty field has the address of its neighbour,
    /// and so is left out.
    fn checked_access(self, inst: &Inst) -> Result<Option<BeginAccess>> {
        match inst.as_begin_access().filter(|it| it.enforcement == Enforcement::Dynamic) {
            Some(access) if self.operand_layout(0)?.size > 0 => Ok(Some(access)),
            _ => Ok(None),
        }
    }

    fn global(self) -> Result<MemoryOp> {
        let (db, name) = (self.of.db, self.inst.symbol().ok_or_else(|| self.malformed())?);
        if db.global(name).is_some_and(|global| global.has_static_initializer) {
            let name = name.as_str(db);
            return Err(Fault::unsupported(format!(
                "the static initializer of `@{name}` cannot be run"
            )));
        }
        Ok(MemoryOp::Global(name, self.result_layout()?.size))
    }

    fn index(self, stride: u32) -> Result<MemoryOp> {
        let Shape::Int(width) = self.operand_layout(1)?.shape else { return Err(self.malformed()) };
        let [base, index] = self.operands(0)?;
        Ok(MemoryOp::Index { base, index, width, stride })
    }

    fn transfer(self, read: Read, write: Write) -> Result<MemoryOp> {
        let ([from, to], layout) = (self.operands(0)?, self.operand_layout(0)?);
        Ok(MemoryOp::Transfer { from, to, layout, read, write })
    }

    fn store_elements(self) -> Result<MemoryOp> {
        let view = self.inst.as_tuple_addr_constructor().ok_or_else(|| self.malformed())?;
        let (layout, mut elements) = (self.operand_layout(0)?, Vec::new());
        self.add_elements(self.operand_type(0)?, &layout, 0, &mut elements)?;
        let write = Write::unless(view.initializes);
        Ok(MemoryOp::StoreElements { address: self.operand(0)?, elements: elements.into(), write })
    }

    /// A tuple within the tuple may be given whole, or element by element.
    fn add_elements(
        self,
        tuple: Ty,
        layout: &Layout,
        start: u32,
        elements: &mut Vec<(Operand, bool, Field)>,
    ) -> Result<()> {
        let db = self.of.db;
        let types = tuple.without_move_only(db).as_tuple(db).ok_or_else(|| self.malformed())?;
        for (element, field) in types.iter().zip(layout.fields()) {
            let (next, offset) = (elements.len() + 1, start + field.offset);
            if element.ty.as_tuple(db).is_some() && self.operand_type(next) != Ok(element.ty) {
                self.add_elements(element.ty, &field.layout, offset, elements)?;
            } else {
                let field = Field { offset, ..field.clone() };
                elements.push((self.operand(next)?, self.is_address(next)?, field));
            }
        }
        Ok(())
    }
}

impl Write {
    fn unless(initializes: bool) -> Write {
        if initializes { Write::Init } else { Write::Assign }
    }
}
