//! Translates a low function, block by block. Each value is the list of its layout's scalars, and
//! each address one word.

use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{Block, InstBuilder, StackSlotData, StackSlotKind, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::code::{Code, Symbol};
use super::coroutines::Frame;
use super::emitter::{Emitter, TRAP, compile as compile_piece};
use crate::analysis::rpo;
use crate::ir::layout::{Layout, Scalar, layout};
use crate::ir::{
    BlockId, Body, Function, FunctionType, InstId, Opcode, Origin, SilType, Ty, TypeEnv, ValueId,
    index,
};
use crate::{Db, Diagnostic};

/// The machine values of one value.
pub(super) type Scalars = SmallVec<[Value; 2]>;

pub(super) type Fallible<T> = Result<T, Diagnostic>;

pub(super) fn compile<'db>(db: &'db dyn Db, function: Function<'db>) -> Fallible<Vec<Code>> {
    let (name, body) = (function.name(db).as_str(db), function.body(db));
    let fail = |message| Diagnostic::new(crate::Code::Unsupported, Origin::FUNCTION, message);
    let types = TypeEnv::new(db, None);
    let (Some(signature), Some(entry)) = (types.applied(function.header(db).ty, &[]), body.entry())
    else {
        return Ok(Vec::new());
    };
    let frame = signature.coroutine.map(|_| Frame::plan(db, function)).transpose()?;
    let piece = |name: &str, resumes: bool| {
        compile_piece(name, fail, |out| {
            let mut translator = Translator {
                db,
                function,
                body,
                signature,
                types: &types,
                out,
                values: vec![None; body.values().len()],
                blocks: FxHashMap::default(),
                frame: frame.as_ref(),
                hidden: None,
                records: FxHashMap::default(),
                origin: Origin::FUNCTION,
            };
            if resumes {
                translator.resume()?
            } else {
                translator.enter(entry)?
            }
            translator.translate_blocks()?;
            Ok(translator.out)
        })
    };
    let mut pieces = vec![piece(name, false)?];
    if frame.is_some() {
        pieces.push(piece(&super::coroutines::resume_symbol(name), true)?);
    }
    Ok(pieces)
}

pub(super) struct Translator<'t, 'a, 'db> {
    pub db: &'db dyn Db,
    pub function: Function<'db>,
    pub body: &'db Body,
    pub signature: &'db FunctionType,
    pub types: &'t TypeEnv<'db>,
    pub out: Emitter<'a>,
    pub values: Vec<Option<Scalars>>,
    /// The blocks that some edge leads to so far.
    blocks: FxHashMap<BlockId, Block>,
    pub frame: Option<&'t Frame>,
    /// The frame of a coroutine, or where a function that throws puts its error.
    pub hidden: Option<Value>,
    /// The record of each access that may be open during another.
    pub records: FxHashMap<ValueId, Value>,
    /// That of the instruction at hand.
    pub origin: Origin,
}

pub(super) fn scalar_type(scalar: &Scalar) -> Type {
    match (scalar.is_float, scalar.size) {
        (true, 4) => F32,
        (true, _) => F64,
        (false, size) => Type::int_with_byte_size(size as u16).unwrap_or(I64),
    }
}

impl<'db> Translator<'_, '_, 'db> {
    pub fn unsupported(&self, what: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(crate::Code::Unsupported, self.origin, format!("cannot compile {what}"))
    }

    /// The error for an instruction that the verifier would reject, if it knew all types.
    pub fn malformed(&self) -> Diagnostic {
        self.unsupported("an instruction whose operands do not suit it")
    }

    pub fn layout(&self, ty: Ty) -> Fallible<&'db Layout> {
        layout(self.db, ty).map_err(|it| it.diagnostic(self.db, ty, self.origin))
    }

    pub fn machine_types(&self, ty: SilType) -> Fallible<SmallVec<[Type; 4]>> {
        Ok(if ty.is_address {
            smallvec![I64]
        } else {
            self.layout(ty.ty)?.scalars.iter().map(scalar_type).collect()
        })
    }

    pub fn zeros(&mut self, ty: SilType) -> Fallible<Scalars> {
        Ok(self.machine_types(ty)?.into_iter().map(|ty| self.out.zero(ty)).collect())
    }

    pub fn get(&mut self, value: ValueId) -> Fallible<Scalars> {
        if let Some(scalars) = &self.values[index(value)] {
            return Ok(scalars.clone());
        }
        // Most functions are only called, and then their address is never needed.
        if let Some(name) =
            self.body.defined_by(value, Opcode::FunctionRef).and_then(|it| it.symbol())
        {
            return Ok(smallvec![
                self.out.address_of(Symbol::Function(name.as_str(self.db).into()))
            ]);
        }
        match self.restore(value)? {
            Some(scalars) => Ok(scalars),
            None => self.zeros(self.body.ty(value)),
        }
    }

    pub fn get_all(&mut self, values: &[ValueId]) -> Fallible<Scalars> {
        let mut all = Scalars::new();
        for &value in values {
            all.extend(self.get(value)?);
        }
        Ok(all)
    }

    /// The first scalar of a value: all of an address, a number or a reference.
    pub fn scalar(&mut self, value: ValueId) -> Fallible<Value> {
        self.get(value)?.first().copied().ok_or_else(|| self.malformed())
    }

    pub fn define(&mut self, value: ValueId, scalars: Scalars) -> Fallible<()> {
        if !scalars
            .iter()
            .map(|&it| self.out.type_of(it))
            .eq(self.machine_types(self.body.ty(value))?)
        {
            return Err(self.unsupported("a conversion between types with different layouts"));
        }
        self.save(value, &scalars)?;
        self.values[index(value)] = Some(scalars);
        Ok(())
    }

    /// Gives each of some values its share of a list of scalars.
    pub fn define_all(
        &mut self,
        values: impl IntoIterator<Item = ValueId>,
        mut scalars: &[Value],
    ) -> Fallible<()> {
        for value in values {
            let count = self.machine_types(self.body.ty(value))?.len();
            let own = scalars.split_off(..count).ok_or_else(|| self.malformed())?;
            self.define(value, own.into())?;
        }
        Ok(())
    }

    /// New memory in this function's machine frame.
    pub fn stack_memory(&mut self, bytes: u32) -> Value {
        let slot = self.out.builder.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            bytes.max(1),
            3,
        ));
        self.out.ins().stack_addr(I64, slot, 0)
    }

    /// The machine block for a block. Asking for it makes it reachable.
    pub fn block(&mut self, block: BlockId) -> Fallible<Block> {
        if let Some(&known) = self.blocks.get(&block) {
            return Ok(known);
        }
        let new = self.out.builder.create_block();
        for &param in self.body.params(block) {
            for ty in self.machine_types(self.body.ty(param))? {
                self.out.builder.append_block_param(new, ty);
            }
        }
        if self
            .body
            .terminator(block)
            .is_some_and(|it| self.body[it].opcode() == Opcode::Unreachable)
        {
            self.out.builder.set_cold_block(new);
        }
        self.blocks.insert(block, new);
        Ok(new)
    }

    /// Ends the current block with a jump. A target need not take what it is given.
    pub fn jump(&mut self, to: BlockId, args: &[Value]) -> Fallible<()> {
        let block = self.block(to)?;
        self.out.jump(block, if self.body.params(to).is_empty() { &[] } else { args });
        Ok(())
    }

    fn translate_blocks(&mut self) -> Fallible<()> {
        let body = self.body;
        let mut waiting: Vec<BlockId> = rpo(self.db, self.function).blocks().to_vec();
        // Only a jump into the middle of a loop leads to a block that has been passed over.
        loop {
            let (count, mut passed) = (waiting.len(), Vec::new());
            for old in waiting {
                let Some(&block) = self.blocks.get(&old) else {
                    passed.push(old);
                    continue;
                };
                self.out.builder.switch_to_block(block);
                let params = self.out.builder.block_params(block).to_vec();
                self.define_all(body.params(old).iter().copied(), &params)?;
                body.insts_of(old).try_for_each(|inst| self.translate(inst))?;
            }
            if passed.len() == count {
                return Ok(());
            }
            waiting = passed;
        }
    }

    fn translate(&mut self, id: InstId) -> Fallible<()> {
        use Opcode::*;
        let (body, inst) = (self.body, &self.body[id]);
        self.origin = body.origin(id);
        let scalars = match inst.opcode() {
            FunctionRef | ClassMethod | WitnessMethod | DeallocStack | AllocGlobal => return Ok(()),
            Apply | TryApply | BeginApply => return self.call(id),
            Return | Throw | ThrowAddr | Unwind => return self.leave(inst),
            Yield => return self.suspend(id),
            SwitchEnum => return self.switch(inst),
            Branch | CondBranch | SwitchValue => return self.branch(inst),
            Unreachable => return Ok(_ = self.out.ins().trap(TRAP)),
            EndApply | AbortApply => self.finish_coroutine(inst)?,
            Builtin => self.builtin(id)?,
            _ => match self.value(id)? {
                Some(scalars) => scalars,
                None => self.memory(id)?,
            },
        };
        body.result(id).map_or(Ok(()), |result| self.define(result, scalars))
    }

    fn branch(&mut self, inst: &crate::ir::Inst) -> Fallible<()> {
        let mut tests = match inst.opcode() {
            Opcode::SwitchValue => inst.operands()[1..].iter(),
            _ => [].iter(),
        };
        let mut targets = inst.targets().peekable();
        while let Some(target) = targets.next() {
            let (args, block) = (self.get_all(target.args)?, self.block(target.block)?);
            if targets.peek().is_none() {
                self.out.jump(block, &args);
                return Ok(());
            }
            let mut condition = self.scalar(inst.operand())?;
            if let Some(&case) = tests.next() {
                let case = self.scalar(case)?;
                condition = self.out.ins().icmp(
                    cranelift_codegen::ir::condcodes::IntCC::Equal,
                    condition,
                    case,
                );
            }
            let (args, otherwise): (Vec<_>, _) =
                (args.into_iter().map(Into::into).collect(), self.out.builder.create_block());
            self.out.ins().brif(condition, block, &args, otherwise, &[]);
            self.out.builder.switch_to_block(otherwise);
        }
        Err(self.malformed())
    }
}
