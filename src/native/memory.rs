//! The instructions that allocate, address, load, store and count.
//!
//! An existential that is not class-bound is a pointer to a box. Copies share the box until one of
//! them is opened for a change.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::code::Symbol;
use super::emitter::{MEMORY, TRAP};
use super::function::{Fallible, Scalars, Translator, scalar_type};
use super::runtime::ACCESS_BYTES;
use crate::ir::layout::{HEADER_BYTES, Layout, Tag, instance_layout, layout};
use crate::ir::view::AccessKind;
use crate::ir::{Body, Flag, InstId, Opcode, Trait, Ty, TypeEnv};
use crate::lower::{Metadata, Slot};
use crate::{Db, Diagnostic};

/// How many instructions after a `begin_access` are searched for its end.
const SHORT_ACCESS: usize = 32;

/// The bytes that an instruction needs in the frame of its function, if it needs any.
pub(super) fn frame_bytes(db: &dyn Db, body: &Body, id: InstId) -> Result<Option<u32>, Diagnostic> {
    let (inst, Some(result)) = (&body[id], body.result(id)) else { return Ok(None) };
    let size = |ty: Ty| {
        layout(db, ty).map(|it| it.size).map_err(|it| it.diagnostic(db, ty, body.origin(id)))
    };
    Ok(match inst.opcode() {
        Opcode::AllocStack => Some(size(body.ty(result).ty)?),
        Opcode::AllocBox if inst.has(Flag::Stack) => {
            let field = TypeEnv::new(db, None).box_field(body.ty(result).ty, 0);
            field.map(|it| size(it.ty)).transpose()?.map(|size| HEADER_BYTES + size)
        }
        Opcode::BeginAccess => {
            // Fields that take no room share their address with others.
            let is_seen = size(body.ty(result).ty)? > 0 && !is_brief(db, body, id);
            is_seen.then_some(ACCESS_BYTES)
        }
        _ => None,
    })
}

/// Whether an access ends before any other can begin, so that it needs no record.
fn is_brief(db: &dyn Db, body: &Body, access: InstId) -> bool {
    let later = body.insts_of(body.block_of(access)).skip(body.insts_before(access).len() + 1);
    let mut events = later.take(SHORT_ACCESS).map(|it| &body[it]).filter(|inst| {
        matches!(inst.opcode(), Opcode::BeginAccess | Opcode::EndAccess | Opcode::DeallocPartialRef)
            || inst.is(db, Trait::Calls)
            || inst.is(db, Trait::Destroys)
    });
    events.next().is_some_and(|it| {
        it.opcode() == Opcode::EndAccess && Some(it.operand()) == body.result(access)
    })
}

impl<'db> Translator<'_, '_, 'db> {
    /// Emits an instruction that allocates, or works on an address or a reference.
    pub fn memory(&mut self, id: InstId) -> Fallible<Scalars> {
        use Opcode::*;
        let (body, inst) = (self.body, &self.body[id]);
        let operand = || body.ty(inst.operand()).ty;
        let first = match inst.operands().first() {
            Some(&first)
                if !matches!(
                    inst.opcode(),
                    Store | StrongRetain | StrongRelease | ValueMetatype | GlobalAddr
                ) =>
            {
                self.scalar(first)?
            }
            _ => return self.memory_without_address(id),
        };
        let word = match inst.opcode() {
            Load => return Ok(self.load(self.layout(operand())?, first, 0)),
            StructElementAddr | TupleElementAddr => {
                let field = self.field(self.layout(operand())?, operand(), inst)?;
                self.out.offset(first, field.offset)
            }
            RefElementAddr => {
                let field = self.field(self.instance_layout(operand())?, operand(), inst)?;
                self.out.offset(first, field.offset)
            }
            ProjectBox | ProjectExistentialBox | OpenExistentialBox => {
                self.out.offset(first, HEADER_BYTES)
            }
            IndexAddr | IndexRawPointer => {
                let stride =
                    if inst.opcode() == IndexAddr { self.layout(operand())?.stride() } else { 1 };
                let index = self.scalar(inst.operands()[1])?;
                let index = self.out.resize(index, I64, true);
                let distance = self.out.ins().imul_imm_u(index, i64::from(stride));
                self.out.ins().iadd(first, distance)
            }
            ExistentialMetatype => self.out.load_word(first, 0),
            IsUnique => {
                let object = self.out.load_word(first, 0);
                self.out.is_unique(object)
            }
            InitExistentialAddr => {
                let boxed = self.allocate(id)?;
                self.out.store(boxed, first, 0);
                self.out.offset(boxed, HEADER_BYTES)
            }
            OpenExistentialAddr => self.open(id, first)?,
            BeginAccess => {
                let record = self.frame_memory(id)?;
                self.records.extend(body.result(id).zip(record));
                if self.layout(operand())?.size > 0 {
                    let reads =
                        inst.as_begin_access().is_some_and(|it| it.kind == AccessKind::Read);
                    self.out.begin_access(first, !reads, record);
                }
                first
            }
            _ => return self.effect(id, first).map(|()| Scalars::new()),
        };

        Ok([word].into_iter().collect())
    }

    /// The instructions whose first operand, if they have one, is no address or reference.
    fn memory_without_address(&mut self, id: InstId) -> Fallible<Scalars> {
        use Opcode::*;
        let (db, body, inst) = (self.db, self.body, &self.body[id]);
        let word = match inst.opcode() {
            AllocStack => self.frame_memory(id)?,
            AllocRef | AllocBox | AllocExistentialBox => Some(self.allocate(id)?),
            GlobalAddr => {
                inst.symbol().map(|it| self.out.address_of(Symbol::Data(it.as_str(db).into())))
            }
            Metatype | ValueMetatype => match Metadata::of(db, body, id)? {
                Some(metadata) => {
                    Some(self.out.address_of(Symbol::Data(metadata.symbol(db).into())))
                }
                None if body
                    .results(id)
                    .all(|it| self.layout(body.ty(it).ty).is_ok_and(|it| it.size == 0)) =>
                {
                    None
                }
                None => {
                    let object = self.scalar(inst.operand())?;
                    Some(self.out.load_word(object, 0))
                }
            },
            Store => {
                let store = inst.as_store().ok_or_else(|| self.malformed())?;
                let (scalars, address) = (self.get(store.source)?, self.scalar(store.destination)?);
                self.store(self.layout(body.ty(store.source).ty)?, &scalars, address, 0);
                None
            }
            StrongRetain | StrongRelease => {
                let (ty, scalars) = (body.ty(inst.operand()).ty, self.get(inst.operand())?);
                let object = *scalars.last().ok_or_else(|| self.malformed())?;
                match inst.opcode() {
                    StrongRetain => self
                        .out
                        .retain(object, scalars.len() > 1 || ty.optional_payload(db).is_some()),
                    _ => self.out.release(object),
                }
                None
            }
            opcode => return Err(self.unsupported(format_args!("`{}`", opcode.name()))),
        };
        Ok(word.into_iter().collect())
    }

    /// The instructions without a result.
    fn effect(&mut self, id: InstId, first: Value) -> Fallible<()> {
        use Opcode::*;
        let (body, inst) = (self.body, &self.body[id]);
        match inst.opcode() {
            CondFail => _ = self.out.ins().trapnz(first, TRAP),
            InjectEnumAddr => {
                let ty = body.ty(inst.operand()).ty;
                let (whole, (index, payload)) = (self.layout(ty)?, self.case(ty, inst.member())?);
                if let (Some(Tag::Index), Some(tag)) = (whole.tag, whole.scalars.last()) {
                    let index = self.out.integer(scalar_type(tag), index as i64);
                    self.out.store(index, first, tag.offset.cast_signed());
                } else if payload.is_none() {
                    let zeros = self.zeros(ty.object())?;
                    self.store(whole, &zeros, first, 0);
                }
            }
            EndAccess => {
                let known = self.records.get(&inst.operand()).copied();
                let begin = body.defining_inst(inst.operand());
                if let Some(record) = begin.and_then(|it| self.in_coroutine_frame(it)).or(known) {
                    self.out.end_access(record);
                }
            }
            DeinitExistentialAddr => {
                let boxed = self.out.load_word(first, 0);
                self.out.free(boxed);
            }
            DeallocRef | DeallocBox | DeallocExistentialBox | DeallocPartialRef => {
                if let Some(slot) = Slot::of(self.db, body, id)? {
                    let metadata = self.out.load_word(first, 0);
                    let destructor = self.entry(metadata, &slot);
                    self.out.call_indirect(destructor, self.out.signature([I64], []), &[first]);
                }
                self.out.free(first);
            }
            opcode => return Err(self.unsupported(format_args!("`{}`", opcode.name()))),
        }
        Ok(())
    }

    pub fn load(&mut self, layout: &Layout, address: Value, offset: u32) -> Scalars {
        let scalars = layout.scalars.iter();
        scalars
            .map(|it| {
                self.out.ins().load(
                    scalar_type(it),
                    MEMORY,
                    address,
                    (offset + it.offset).cast_signed(),
                )
            })
            .collect()
    }

    pub fn store(&mut self, layout: &Layout, scalars: &[Value], address: Value, offset: u32) {
        for (scalar, &value) in layout.scalars.iter().zip(scalars) {
            self.out.store(value, address, (offset + scalar.offset).cast_signed());
        }
    }

    fn instance_layout(&self, class: Ty) -> Fallible<&'db Layout> {
        instance_layout(self.db, class).map_err(|it| it.diagnostic(self.db, class, self.origin))
    }

    /// The memory that an instruction needs in the frame, if any.
    fn frame_memory(&mut self, id: InstId) -> Fallible<Option<Value>> {
        if self.frame.is_some() {
            return Ok(self.in_coroutine_frame(id));
        }
        Ok(frame_bytes(self.db, self.body, id)?.map(|bytes| self.stack_memory(bytes)))
    }

    /// A new object or box, with its header.
    fn allocate(&mut self, id: InstId) -> Fallible<Value> {
        let metadata = Metadata::of(self.db, self.body, id)?.ok_or_else(|| self.malformed())?;
        let bytes = match metadata {
            Metadata::Type(class) => self.instance_layout(class)?.size,
            Metadata::Box { payload, .. } => HEADER_BYTES + self.layout(payload)?.size,
        };
        let object = match self.frame_memory(id)? {
            Some(memory) => memory,
            None => {
                let bytes = self.out.word(bytes);
                self.out.allocate(bytes)
            }
        };
        let metadata = self.out.address_of(Symbol::Data(metadata.symbol(self.db).into()));
        self.out.start_object(object, metadata);
        Ok(object)
    }

    /// The function in a slot of some metadata.
    pub fn entry(&mut self, metadata: Value, slot: &Slot) -> Value {
        let constant = MEMORY.with_readonly();
        let offset = self.out.address_of(Symbol::Data(slot.symbol(self.db).into()));
        let offset = self.out.ins().load(I64, constant.with_can_move(), offset, 0);
        let entry = self.out.ins().iadd(metadata, offset);
        self.out.ins().load(I64, constant, entry, 0)
    }

    /// The address of the value in an existential.
    fn open(&mut self, id: InstId, existential: Value) -> Fallible<Value> {
        if let Some(slot) = Slot::of(self.db, self.body, id)? {
            let shared = self.out.load_word(existential, 0);
            let is_unique = self.out.is_unique(shared);
            let is_shared = self.out.ins().icmp_imm_u(IntCC::Equal, is_unique, 0);
            let rest = self.out.builder.create_block();
            self.out.continue_if(is_shared, rest);
            let metadata = self.out.load_word(shared, 0);
            let copier = self.entry(metadata, &slot);
            let copy =
                self.out.call_indirect(copier, self.out.signature([I64], [I64]), &[shared])[0];
            self.out.store(copy, existential, 0);
            self.out.release(shared);
            self.out.jump(rest, &[]);
            self.out.builder.switch_to_block(rest);
        }
        let boxed = self.out.load_word(existential, 0);
        Ok(self.out.offset(boxed, HEADER_BYTES))
    }
}
