//! Calls and exits. Scalars are passed as C passes arguments, and two more words may follow them:
//!
//! 1. the context, for a closure or a function that can throw;
//! 2. for the latter, the address of a flag and of room for the error. The caller clears the flag.
//!
//! A callee ignores what it does not take. So a function can be called as a closure, and either as
//! one that throws, as `thin_to_thick_function` and `convert_function` need it.

use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value};

use super::code::Symbol;
use super::function::{Fallible, Translator};
use crate::ir::layout::HEADER_BYTES;
use crate::ir::{
    BlockId, Coroutine, FunctionType, Inst, InstId, Opcode, Param, SilType, TyKind, ValueId,
};
use crate::lower::{Slot, TAKES_CONTEXT};

/// Where the error follows its flag.
const ERROR: u32 = 8;

impl Translator<'_, '_, '_> {
    /// The parameters that hold a value. C widens a small integer, by its sign if it has one.
    fn abi_params(
        &self,
        ty: SilType,
        is_c: bool,
    ) -> Fallible<impl Iterator<Item = AbiParam> + use<>> {
        let types = self.machine_types(ty)?;
        let name = || ty.ty.display(self.db);
        if is_c && types.len() > 1 {
            return Err(
                self.unsupported(format_args!("a function of C that passes `{}` by value", name()))
            );
        }
        let is_narrow = is_c && types.iter().any(|it| it.bits() < 32);
        let is_signed = is_narrow && !name().starts_with("UInt");
        Ok(types.into_iter().map(AbiParam::new).map(move |it| match (is_narrow, is_signed) {
            (false, _) => it,
            (true, true) => it.sext(),
            (true, false) => it.uext(),
        }))
    }

    /// The machine signature of a function. That of a coroutine returns its frame and what it yields.
    fn machine_signature(&self, function: &FunctionType, is_c: bool) -> Fallible<Signature> {
        let mut signature = self.out.signature([], []);
        for param in function.arguments(false) {
            signature.params.extend(self.abi_params(param.sil_type(false), is_c)?);
        }
        let takes_context =
            function.representation.is_some_and(|it| it.as_str(self.db) == TAKES_CONTEXT);
        let throws = function.error.is_some();
        let words = usize::from((function.has_context(self.db) || throws) && !takes_context)
            + usize::from(throws);
        signature.params.extend(vec![AbiParam::new(I64); words]);
        let results: Vec<Param> = match function.coroutine {
            None => function.direct_results(false).collect(),
            Some(Coroutine::YieldOnce) if !throws && function.results.is_empty() => {
                signature.returns.push(AbiParam::new(I64));
                function.yields.clone()
            }
            Some(_) => {
                return Err(
                    self.unsupported("a coroutine that throws, returns or is not `@yield_once`")
                );
            }
        };
        for result in results {
            signature.returns.extend(self.abi_params(result.sil_type(false), is_c)?);
        }
        Ok(signature)
    }

    fn is_c(&self, function: &FunctionType) -> bool {
        function.representation.is_some_and(|it| it.as_str(self.db).split(',').next() == Some("c"))
    }

    /// Takes the function's arguments, and goes to its first block.
    pub fn enter(&mut self, entry: BlockId) -> Fallible<()> {
        let mut signature = self.machine_signature(self.signature, self.is_c(self.signature))?;
        // The result of `main` is the status of the process.
        if self.function.name(self.db).as_str(self.db) == "main" && signature.returns.is_empty() {
            signature.returns.push(AbiParam::new(I32));
        }
        let (args, block) = (self.out.begin(signature), self.block(entry)?);
        self.hidden =
            if self.frame.is_some() { self.allocate_frame() } else { args.last().copied() };
        let count = self.out.builder.block_params(block).len();
        self.out.jump(block, args.get(..count).ok_or_else(|| self.malformed())?);
        Ok(())
    }

    pub fn leave(&mut self, exit: &Inst) -> Fallible<()> {
        let mut results = self.get_all(exit.operands())?;
        match (exit.opcode(), self.hidden) {
            (_, Some(frame)) if self.frame.is_some() => self.out.free(frame),
            (Opcode::Throw | Opcode::ThrowAddr, Some(flag)) => {
                if let Some(&error) = exit.operands().first() {
                    self.store(self.layout(self.body.ty(error).ty)?, &results, flag, ERROR);
                }
                let one = self.out.word(1);
                self.out.store(one, flag, 0);
                results.clear();
            }
            _ => {}
        }
        for missing in self.out.builder.func.signature.returns.clone().iter().skip(results.len()) {
            results.push(self.out.zero(missing.value_type));
        }
        self.out.ins().return_(&results);
        Ok(())
    }

    pub fn call(&mut self, id: InstId) -> Fallible<()> {
        let (db, body, inst) = (self.db, self.body, &self.body[id]);
        let call = inst.as_call().ok_or_else(|| self.malformed())?;
        let callee = call
            .applied_type(self.types, body.ty(call.callee()).ty)
            .ok_or_else(|| self.malformed())?;
        let signature = self.machine_signature(callee, self.is_c(callee))?;
        let mut args = self.get_all(call.args())?;
        let symbol = body.defined_by(call.callee(), Opcode::FunctionRef).and_then(Inst::symbol);
        let code = match (symbol, Slot::of(db, body, id)?) {
            (Some(_), _) => None,
            (_, Some(slot)) => {
                let lookup = body.defined_by(call.callee(), Opcode::ClassMethod).map(Inst::operand);
                let metadata = self.metadata_of(
                    lookup.or(call.self_argument()).ok_or_else(|| self.malformed())?,
                )?;
                Some(self.entry(metadata, &slot))
            }
            _ => {
                let scalars = self.get(call.callee())?;
                args.extend(scalars.get(1).copied());
                scalars.first().copied()
            }
        };
        let thrown = callee.error.map(|it| it.sil_type(false));
        let thrown = thrown
            .map(|it| if it.is_address { Ok(None) } else { self.layout(it.ty).map(Some) })
            .transpose()?;
        let flag = thrown.map(|error| {
            let (flag, zero) =
                (self.stack_memory(ERROR + error.map_or(0, |it| it.size)), self.out.word(0));
            self.out.store(zero, flag, 0);
            args.extend(
                (args.len() + 2 == signature.params.len())
                    .then_some(zero)
                    .into_iter()
                    .chain([flag]),
            );
            flag
        });
        if !args
            .iter()
            .map(|&it| self.out.type_of(it))
            .eq(signature.params.iter().map(|it| it.value_type))
        {
            return Err(self.malformed());
        }
        let results = match (symbol, code) {
            (Some(name), _) => {
                self.out.call(Symbol::Function(name.as_str(db).into()), signature, &args)
            }
            (_, Some(code)) => self.out.call_indirect(code, signature, &args),
            _ => return Err(self.malformed()),
        };
        if inst.opcode() == Opcode::BeginApply {
            return self.open_coroutine(id, &results);
        }
        let (Some(flag), Some(normal), Some(failed)) =
            (flag, inst.success_block(), inst.failure_block())
        else {
            return self.define_all(body.results(id), &results);
        };
        let (has_thrown, returned) = (self.out.load_word(flag, 0), self.out.builder.create_block());
        self.out.continue_if(has_thrown, returned);
        let error = thrown.flatten().map(|it| self.load(it, flag, ERROR)).unwrap_or_default();
        self.jump(failed, &error)?;
        self.out.builder.switch_to_block(returned);
        self.jump(normal, &results)
    }

    /// The metadata that has the methods of `self`, which may be a metatype or be in memory.
    fn metadata_of(&mut self, receiver: ValueId) -> Fallible<Value> {
        let (ty, word) = (self.body.ty(receiver), self.scalar(receiver)?);
        Ok(match (ty.ty.kind(self.db), ty.is_address) {
            (TyKind::Metatype(..), false) => word,
            (_, false) => self.out.load_word(word, 0),
            // A value without a layout is never anywhere but in the box of its existential.
            _ if self.layout(ty.ty).is_err() => {
                self.out.load_word(word, -HEADER_BYTES.cast_signed())
            }
            _ => {
                let object = self.out.load_word(word, 0);
                self.out.load_word(object, 0)
            }
        })
    }
}
