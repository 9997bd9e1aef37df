//! A thin layer over Cranelift's builder that names symbols and compiles to plain [`Code`].

use std::cell::RefCell;
use std::sync::LazyLock;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::types::{F32, F64, I64};
use cranelift_codegen::ir::{
    self, AbiParam, Block, ExtFuncData, ExternalName, FuncRef, GlobalValueData, InstBuilder,
    MemFlagsData, Signature, TrapCode, Type, UserExternalName, Value,
};
use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use target_lexicon::{Endianness, Triple};

use super::code::{Code, Relocation, Symbol};

/// All traps are alike: an illegal instruction.
pub(super) const TRAP: TrapCode = TrapCode::unwrap_user(1);

/// An access that cannot fault. A raw pointer need not be aligned.
pub(super) const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// The back end for this machine.
pub(super) fn target() -> Result<&'static OwnedTargetIsa, String> {
    static TARGET: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "speed"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("is_pic", "true"),
            ("unwind_info", "false"),
            // Debuggers and profilers walk the stack along these.
            ("preserve_frame_pointers", "true"),
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
            ("enable_multi_ret_implicit_sret", "true"),
        ] {
            flags.set(name, value).map_err(|it| it.to_string())?;
        }
        let host = Triple::host();
        let is_suitable =
            cfg!(target_pointer_width = "64") && host.endianness() == Ok(Endianness::Little);
        let builder = isa::lookup(host.clone()).ok().filter(|_| is_suitable);
        let builder = builder.ok_or_else(|| format!("there is no back end for {host}"))?;
        builder.finish(settings::Flags::new(flags)).map_err(|it| it.to_string())
    });
    TARGET.as_ref().map_err(Clone::clone)
}

/// A function that is being written.
pub(super) struct Emitter<'a> {
    pub builder: FunctionBuilder<'a>,
    isa: &'static dyn TargetIsa,
    symbols: Vec<Symbol>,
    names: FxHashMap<Symbol, ExternalName>,
    callees: FxHashMap<(ExternalName, Signature), FuncRef>,
}

thread_local! {
    /// Cranelift's tables, whose memory one function after another uses.
    static SCRATCH: RefCell<Option<(Context, FunctionBuilderContext)>> = const { RefCell::new(None) };
}

/// Compiles what `write` emits. It starts in a block with no parameters yet.
pub(super) fn compile<E>(
    name: &str,
    fail: impl Fn(String) -> E,
    write: impl FnOnce(Emitter<'_>) -> Result<Emitter<'_>, E>,
) -> Result<Code, E> {
    let isa = &**target().map_err(&fail)?;
    let (mut context, mut tables) =
        SCRATCH.take().unwrap_or_else(|| (Context::new(), FunctionBuilderContext::new()));
    context.clear();
    let mut builder = FunctionBuilder::new(&mut context.func, &mut tables);
    let entry = builder.create_block();
    builder.switch_to_block(entry);
    let (symbols, names, callees) = Default::default();
    let Emitter { mut builder, symbols, .. } =
        write(Emitter { builder, isa, symbols, names, callees })?;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    let refused = |why: String| fail(format!("Cranelift cannot compile `@{name}`: {why}"));
    let names = context.func.params.user_named_funcs().clone();
    let compiled = context
        .compile(isa, &mut ControlPlane::default())
        .map_err(|it| refused(format!("{:?}", it.inner)))?;
    let relocations = compiled.buffer.relocs().iter().map(|it| {
        let target = match it.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                symbols[names[name].index as usize].clone()
            }
            FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                Symbol::Library(cranelift_module::default_libcall_names()(call).into())
            }
            _ => return Err(refused("a relocation has no name".to_owned())),
        };
        Ok(Relocation { offset: it.offset, kind: it.kind, target, addend: it.addend })
    });
    let code = Code {
        name: name.into(),
        bytes: compiled.code_buffer().into(),
        alignment: compiled.buffer.alignment,
        relocations: relocations.collect::<Result<_, _>>()?,
    };
    SCRATCH.set(Some((context, tables)));
    Ok(code)
}

impl<'a> Emitter<'a> {
    pub fn ins(&mut self) -> FuncInstBuilder<'_, 'a> {
        self.builder.ins()
    }

    /// A signature in the convention of C.
    pub fn signature(
        &self,
        params: impl IntoIterator<Item = Type>,
        results: impl IntoIterator<Item = Type>,
    ) -> Signature {
        let mut signature = Signature::new(self.isa.default_call_conv());
        signature.params.extend(params.into_iter().map(AbiParam::new));
        signature.returns.extend(results.into_iter().map(AbiParam::new));
        signature
    }

    /// Gives the function its signature, and returns its arguments.
    pub fn begin(&mut self, signature: Signature) -> Vec<Value> {
        self.builder.func.signature = signature;
        let entry = self.builder.current_block().expect("a function starts in a block");
        self.builder.append_block_params_for_function_params(entry);
        self.builder.block_params(entry).to_vec()
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.builder.func.dfg.value_type(value)
    }

    /// An integer with the low bits of a number.
    pub fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.ins().iconst(ty, value & (u64::MAX >> (64 - ty.bits())).cast_signed())
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        match ty {
            F32 => self.ins().f32const(0.0),
            F64 => self.ins().f64const(0.0),
            _ => self.integer(ty, 0),
        }
    }

    pub fn word(&mut self, value: impl Into<i64>) -> Value {
        self.integer(I64, value.into())
    }

    pub fn offset(&mut self, address: Value, bytes: impl Into<i64>) -> Value {
        match bytes.into() {
            0 => address,
            bytes => self.ins().iadd_imm_s(address, bytes),
        }
    }

    pub fn load_word(&mut self, address: Value, offset: i32) -> Value {
        self.ins().load(I64, MEMORY, address, offset)
    }

    pub fn store(&mut self, value: Value, address: Value, offset: i32) {
        self.ins().store(MEMORY, value, address, offset);
    }

    /// An integer with more or fewer bits.
    pub fn resize(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        match self.type_of(value).bits().cmp(&to.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.ins().ireduce(to, value),
            std::cmp::Ordering::Less if is_signed => self.ins().sextend(to, value),
            std::cmp::Ordering::Less => self.ins().uextend(to, value),
        }
    }

    /// The low bits of a scalar as another, with zeros above them.
    pub fn reinterpret(&mut self, mut value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        if from.is_float() && from != to {
            value = self.ins().bitcast(from.as_int(), MemFlagsData::new(), value);
        }
        if from != to {
            value = self.resize(value, to.as_int(), false);
        }
        if to.is_float() && from != to {
            self.ins().bitcast(to, MemFlagsData::new(), value)
        } else {
            value
        }
    }

    fn name(&mut self, symbol: Symbol) -> ExternalName {
        let (symbols, function) = (&mut self.symbols, &mut self.builder.func);
        let name =
            self.names.entry(symbol).or_insert_with_key(|symbol| {
                symbols.push(symbol.clone());
                ExternalName::User(function.declare_imported_user_function(UserExternalName::new(
                    0,
                    symbols.len() as u32 - 1,
                )))
            });
        name.clone()
    }

    /// The address of a symbol. That of a function is read from a table, as it may be in a library.
    pub fn address_of(&mut self, symbol: Symbol) -> Value {
        let colocated = matches!(symbol, Symbol::Data(_) | Symbol::Text(_));
        let data = GlobalValueData::Symbol {
            name: self.name(symbol),
            offset: 0.into(),
            colocated,
            tls: false,
        };
        let global = self.builder.create_global_value(data);
        self.ins().symbol_value(I64, global)
    }

    pub fn call(&mut self, symbol: Symbol, signature: Signature, args: &[Value]) -> Vec<Value> {
        let (name, builder) = (self.name(symbol), &mut self.builder);
        let callee =
            *self.callees.entry((name, signature)).or_insert_with_key(|(name, signature)| {
                let signature = builder.import_signature(signature.clone());
                builder.import_function(ExtFuncData {
                    name: name.clone(),
                    signature,
                    colocated: true,
                    patchable: false,
                })
            });
        let call = self.ins().call(callee, args);
        self.builder.inst_results(call).to_vec()
    }

    pub fn call_indirect(
        &mut self,
        callee: Value,
        signature: Signature,
        args: &[Value],
    ) -> Vec<Value> {
        let signature = self.builder.import_signature(signature);
        let call = self.ins().call_indirect(signature, callee, args);
        self.builder.inst_results(call).to_vec()
    }

    /// The signature of a call with these arguments.
    pub fn signature_for(&self, args: &[Value], results: &[Type]) -> Signature {
        self.signature(args.iter().map(|&it| self.type_of(it)), results.iter().copied())
    }

    /// Calls a function of the C library.
    pub fn library(&mut self, name: &str, args: &[Value], results: &[Type]) -> Vec<Value> {
        self.call(Symbol::Library(name.into()), self.signature_for(args, results), args)
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        let args: Vec<ir::BlockArg> = args.iter().map(|&it| it.into()).collect();
        self.ins().jump(to, &args);
    }

    /// Goes on in a new block if a value is not zero, and at `otherwise` if it is.
    pub fn continue_if(&mut self, condition: Value, otherwise: Block) {
        let next = self.builder.create_block();
        self.ins().brif(condition, next, &[], otherwise, &[]);
        self.builder.switch_to_block(next);
    }

    /// Emits code that only runs if a value is not zero.
    pub fn when(&mut self, condition: Value, is_rare: bool, then: impl FnOnce(&mut Self)) {
        let rest = self.builder.create_block();
        self.continue_if(condition, rest);
        if let Some(block) = self.builder.current_block().filter(|_| is_rare) {
            self.builder.set_cold_block(block);
        }
        then(self);
        self.jump(rest, &[]);
        self.builder.switch_to_block(rest);
    }
}
