//! From names, methods and generic arguments to the code that a call runs.
//!
//! Invariant: a function is compiled and prepared only once it is called.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::op::Routine;
use super::prepare::prepared;
use super::stop::{Fault, Result};
use crate::ir::{self, Function, Method, Name, Opcode, Ty, TyKind, dispatch};
use crate::lower::{Lowering, Step};
use crate::pipeline::Unit;
use crate::{Db, Diagnostic, Pass, Pipeline};

/// Generic arguments, interned as a pack.
pub(super) type GenericArgs = Option<Ty>;

pub(super) fn generic_args(db: &dyn Db, args: Box<[Ty]>) -> GenericArgs {
    (!args.is_empty()).then(|| Ty::new(db, TyKind::Pack(args)))
}

pub(super) fn unpacked(db: &dyn Db, args: GenericArgs) -> &[Ty] {
    match args.map(|it| it.kind(db)) {
        Some(TyKind::Pack(args)) => args,
        _ => &[],
    }
}

/// What a value of a function type stands for. A method is looked up when it is applied, since
/// only then are its generic arguments known.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Symbol {
    Function(Unit),
    ClassMethod(Ty, Method),
    Witness(Ty, Method),
    Lowered(ir::Instance),
}

/// A symbol with generic arguments.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Instance {
    pub symbol: Symbol,
    pub args: GenericArgs,
}

impl Instance {
    pub fn named(function: Name, args: GenericArgs) -> Self {
        Instance { symbol: Symbol::Function(Unit::Source(function)), args }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Callee<'db> {
    Routine(Function<'db>, &'db Routine),
    /// A function without a body, which is the host's to supply.
    External(Function<'db>, GenericArgs),
}

/// Gives things numbers, which is how values hold them. No number is zero.
pub(super) struct Handles<T> {
    things: Vec<T>,
    numbers: FxHashMap<T, u64>,
}

impl<T: Copy + Eq + Hash> Handles<T> {
    fn new() -> Self {
        Handles { things: Vec::new(), numbers: FxHashMap::default() }
    }

    pub fn number(&mut self, thing: T) -> u64 {
        *self.numbers.entry(thing).or_insert_with(|| {
            self.things.push(thing);
            self.things.len() as u64
        })
    }

    pub fn get(&self, number: u64) -> Result<T> {
        let thing = self.things.get(number.wrapping_sub(1) as usize).copied();
        thing.ok_or_else(|| Fault::undefined("these bits are neither a function nor a type"))
    }
}

pub(super) struct Linker<'db> {
    pub db: &'db dyn Db,
    pipeline: &'db Pipeline,
    pub lowering: Option<(Lowering, Step)>,
    pub symbols: Handles<Symbol>,
    pub types: Handles<Ty>,
    callees: FxHashMap<(u64, GenericArgs), Callee<'db>>,
    /// The bytes of all prepared code. Polymorphic recursion can make any amount of it.
    pub code_size: u64,
}

impl<'db> Linker<'db> {
    pub fn new(db: &'db dyn Db, pipeline: &'db Pipeline) -> Self {
        let (symbols, types, callees) = (Handles::new(), Handles::new(), FxHashMap::default());
        Linker { db, pipeline, lowering: None, symbols, types, callees, code_size: 0 }
    }

    pub fn instance(&mut self, instance: Instance) -> Result<Callee<'db>> {
        let symbol = self.symbols.number(instance.symbol);
        self.callee(symbol, instance.args)
    }

    /// What runs when the function value with this number is applied.
    pub fn callee(&mut self, symbol: u64, args: GenericArgs) -> Result<Callee<'db>> {
        if let Some(&known) = self.callees.get(&(symbol, args)) {
            return Ok(known);
        }
        let callee = self.link(self.symbols.get(symbol)?, args)?;
        self.callees.insert((symbol, args), callee);
        Ok(callee)
    }

    #[cold]
    fn link(&mut self, symbol: Symbol, args: GenericArgs) -> Result<Callee<'db>> {
        let (db, types) = (self.db, unpacked(self.db, args));
        let found = |it: dispatch::Callee| (Unit::Source(it.function), generic_args(db, it.args));
        let (unit, args) = match symbol {
            Symbol::Function(unit) => (unit, args),
            Symbol::ClassMethod(ty, slot) => found(dispatch::class_method(db, ty, slot, types)?),
            Symbol::Witness(ty, method) => found(dispatch::witness_method(db, ty, method, types)?),
            Symbol::Lowered(instance) => return self.lowered(instance),
        };
        if let (Unit::Source(name), Some(_)) = (unit, self.lowering) {
            return self.lowered(ir::Instance::new(db, name, unpacked(db, args)));
        }
        let name = unit.source_name(db);
        let source = unit.function(db).ok_or_else(|| {
            Fault::invalid(format!("there is no function `@{}`", name.as_str(db)))
        })?;
        if source.body(db).is_empty() {
            return Ok(Callee::External(source, args));
        }
        let function =
            self.compiled(unit, source).map_err(|error| Fault::rejected(name, &error))?;
        Ok(self.routine(function, args))
    }

    fn lowered(&mut self, instance: ir::Instance) -> Result<Callee<'db>> {
        let db = self.db;
        let (lowering, step) = self
            .lowering
            .ok_or_else(|| Fault::invalid("an instance is named outside a lowering"))?;
        let name = instance.source(db).unwrap_or(instance.symbol(db));
        let function =
            lowering.version(db, instance, step).map_err(|error| Fault::rejected(name, error))?;
        Ok(if function.body(db).is_empty() {
            Callee::External(function, None)
        } else {
            self.routine(function, None)
        })
    }

    fn routine(&mut self, function: Function<'db>, args: GenericArgs) -> Callee<'db> {
        let routine = prepared(self.db, function, args);
        self.code_size += (size_of::<Routine>() + size_of_val(&*routine.steps)) as u64;
        Callee::Routine(function, routine)
    }

    /// What the pipeline makes of a function. Until the move checker has run, noncopyable values
    /// are copied and no `deinit` has a place. So that pass is added where it is missing.
    fn compiled(
        &self,
        unit: Unit,
        source: Function<'db>,
    ) -> Result<Function<'db>, Box<Diagnostic>> {
        let db = self.db;
        let output = self.pipeline.accepted_output(db, unit, source)?;
        let body = output.body(db);
        let has = |opcode| body.has(opcode);
        let is_unchecked =
            has(Opcode::MarkUnresolvedNonCopyableValue) || has(Opcode::MarkUnresolvedMoveAddr);
        if !is_unchecked || has(Opcode::MarkUninitialized) {
            return Ok(output);
        }
        let checked = Pass::MOVE_ONLY.run(db, output);
        checked.diagnostics.first().map_or(Ok(checked.function), |it| Err(Box::new(it.clone())))
    }
}
