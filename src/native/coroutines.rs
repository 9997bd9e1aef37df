//! Coroutines that are not inlined. Each is two machine functions and a frame on the heap.
//!
//! The first function runs up to a `yield`, and returns the frame with what is yielded. The frame
//! holds the second function, the number of that `yield`, all stack slots, and the values that are
//! used after it. The second function runs from there to an exit, and frees the frame.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Switch;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::code::Symbol;
use super::emitter::TRAP;
use super::function::{Fallible, Scalars, Translator};
use super::memory::frame_bytes;
use crate::Db;
use crate::ir::layout::layout;
use crate::ir::{Function, Inst, InstId, Opcode, SilType, Ty, ValueId, index};

/// Where the frame has the number of the `yield`, after the function that resumes.
const STATE: i32 = 8;

pub(super) fn resume_symbol(coroutine: &str) -> String {
    format!("{coroutine}.resume")
}

/// The offsets within the frame of one coroutine.
pub(super) struct Frame {
    size: u32,
    memory: FxHashMap<InstId, u32>,
    saved: FxHashMap<ValueId, u32>,
}

/// The type that a value is kept as. A token is the frame of the coroutine that it stands for.
fn kept_as(db: &dyn Db, ty: SilType, is_token: bool) -> Ty {
    if ty.is_address || is_token { Ty::builtin(db, "RawPointer") } else { ty.ty }
}

fn is_token(body: &crate::ir::Body, value: ValueId) -> bool {
    body.defining_inst(value).is_some_and(|it| {
        body[it].opcode() == Opcode::BeginApply && body.results(it).next_back() == Some(value)
    })
}

impl Frame {
    pub fn plan(db: &dyn Db, function: Function<'_>) -> Fallible<Frame> {
        let body = function.body(db);
        let mut frame =
            Frame { size: 16, memory: FxHashMap::default(), saved: FxHashMap::default() };
        let mut take = |bytes: u32| {
            let offset = frame.size;
            frame.size = offset.saturating_add(bytes.next_multiple_of(8));
            offset
        };
        for inst in body.insts() {
            frame.memory.extend(frame_bytes(db, body, inst)?.map(|bytes| (inst, take(bytes))));
        }
        let mut resumed = FixedBitSet::with_capacity(body.blocks().len());
        let mut pending: Vec<_> = body
            .insts_with(Opcode::Yield)
            .flat_map(|it| body.successors(body.block_of(it)))
            .collect();
        while let Some(block) = pending.pop() {
            if !resumed.put(index(block)) {
                pending.extend(body.successors(block));
            }
        }
        let later = body.insts().filter(|&it| resumed[index(body.block_of(it))]);
        for &value in later.flat_map(|it| body[it].operands()) {
            let is_earlier = body.defining_block(value).is_some_and(|it| !resumed[index(it)]);
            let is_lookup = body.defining_inst(value).is_some_and(|it| {
                matches!(
                    body[it].opcode(),
                    Opcode::FunctionRef | Opcode::ClassMethod | Opcode::WitnessMethod
                )
            });
            // A method is looked up at its call, in the object of its `class_method`.
            let value = body
                .defined_by(value, Opcode::ClassMethod)
                .map(Inst::operand)
                .or((is_earlier && !is_lookup).then_some(value));
            if let Some(value) = value.filter(|it| !frame.saved.contains_key(it)) {
                let ty = kept_as(db, body.ty(value), is_token(body, value));
                let size = layout(db, ty)
                    .map_err(|it| it.diagnostic(db, ty, body.origin_of_value(value)))?
                    .size;
                frame.saved.insert(value, take(size));
            }
        }
        if i32::try_from(frame.size).is_err() {
            return Err(crate::Diagnostic::new(
                crate::Code::Limit,
                crate::ir::Origin::FUNCTION,
                "the frame of a coroutine needs more than 2 GB",
            ));
        }
        Ok(frame)
    }
}

impl Translator<'_, '_, '_> {
    pub fn allocate_frame(&mut self) -> Option<Value> {
        let bytes = self.out.word(self.frame?.size);
        let frame = self.out.allocate(bytes);
        let name = resume_symbol(self.function.name(self.db).as_str(self.db));
        let resume = self.out.address_of(Symbol::Function(name.into()));
        self.out.store(resume, frame, 0);
        Some(frame)
    }

    /// The memory of an instruction, if this is a coroutine and the instruction needs some.
    pub fn in_coroutine_frame(&mut self, inst: InstId) -> Option<Value> {
        Some(self.out.offset(self.hidden?, *self.frame?.memory.get(&inst)?))
    }

    fn home(&self, value: ValueId) -> Option<(Ty, Value, u32)> {
        let offset = *self.frame?.saved.get(&value)?;
        Some((
            kept_as(self.db, self.body.ty(value), is_token(self.body, value)),
            self.hidden?,
            offset,
        ))
    }

    /// Puts a value into the frame, if it is used after a `yield`.
    pub fn save(&mut self, value: ValueId, scalars: &[Value]) -> Fallible<()> {
        if let Some((ty, frame, offset)) = self.home(value) {
            self.store(self.layout(ty)?, scalars, frame, offset);
        }
        Ok(())
    }

    pub fn restore(&mut self, value: ValueId) -> Fallible<Option<Scalars>> {
        let Some((ty, frame, offset)) = self.home(value) else { return Ok(None) };
        Ok(Some(self.load(self.layout(ty)?, frame, offset)))
    }

    pub fn suspend(&mut self, id: InstId) -> Fallible<()> {
        let frame = self.hidden.filter(|_| self.frame.is_some()).ok_or_else(|| self.malformed())?;
        let (mut results, state) =
            (self.get_all(self.body[id].operands())?, self.out.word(index(id) as i64));
        self.out.store(state, frame, STATE);
        results.insert(0, frame);
        self.out.ins().return_(&results);
        Ok(())
    }

    /// Starts the second function, which takes the frame and whether to unwind.
    pub fn resume(&mut self) -> Fallible<()> {
        let args = self.out.begin(self.out.signature([I64; 2], []));
        self.hidden = Some(args[0]);
        let (state, mut switch) = (self.out.load_word(args[0], STATE), Switch::new());
        let yields: Vec<_> = self
            .body
            .insts_with(Opcode::Yield)
            .map(|it| (it, self.out.builder.create_block()))
            .collect();
        yields.iter().for_each(|&(inst, block)| switch.set_entry(index(inst) as u128, block));
        let nowhere = self.out.builder.create_block();
        switch.emit(&mut self.out.builder, state, nowhere);
        self.out.builder.switch_to_block(nowhere);
        self.out.ins().trap(TRAP);
        for (inst, block) in yields {
            let targets: Vec<_> = self.body[inst]
                .targets()
                .map(|it| self.block(it.block))
                .collect::<Fallible<_>>()?;
            let [resume, unwind] = targets[..] else { return Err(self.malformed()) };
            self.out.builder.switch_to_block(block);
            self.out.ins().brif(args[1], unwind, &[], resume, &[]);
        }
        Ok(())
    }

    /// Takes the results of a `begin_apply`: the frame, then what is yielded.
    pub fn open_coroutine(&mut self, id: InstId, results: &[Value]) -> Fallible<()> {
        let mut values = self.body.results(id);
        let (Some(token), Some((&frame, yielded))) = (values.next_back(), results.split_first())
        else {
            return Err(self.malformed());
        };
        self.save(token, &[frame])?;
        self.values[index(token)] = Some(smallvec![frame]);
        self.define_all(values, yielded)
    }

    pub fn finish_coroutine(&mut self, end: &Inst) -> Fallible<Scalars> {
        let (frame, unwinds) =
            (self.scalar(end.operand())?, self.out.word(end.opcode() == Opcode::AbortApply));
        let resume = self.out.load_word(frame, 0);
        self.out.call_indirect(resume, self.out.signature([I64; 2], []), &[frame, unwinds]);
        Ok(Scalars::new())
    }
}
