//! From checked functions to low ones, which a back end turns into machine code.
//!
//! ```text
//! checked ─▶ remove-copies ─▶ lower-ownership ─▶ specialize ─▶ expand ─▶ optimize ─▶ low
//! ```
//!
//! Each step is a query per [`Instance`], and makes an ordinary [`Function`]. A [`Program`] is the
//! walk above those queries that finds all instances which some roots reach.
//!
//! Invariant: an instance reads another one only to inline it.

mod closures;
mod counts;
mod expand;
mod glue;
mod inline;
mod opened;
mod optimize;
mod program;
mod references;
mod specialize;
mod tables;

#[cfg(feature = "native")]
pub(crate) use self::glue::TAKES_CONTEXT;
pub(crate) use self::program::KnownReferences;
pub use self::program::{Failure, Program, Table};
pub use self::references::{Metadata, Slot};
use crate::ir::{
    Cursor, Editor, Function, Immediate, Inst, Instance, Opcode, Origin, Stage, Ty, ValueId,
};
use crate::{Code, Db, Diagnostic, Pipeline};

/// A version of an instance, or why there is none.
type Made<'db> = Result<Function<'db>, Diagnostic>;

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
struct LoweringId {
    pipeline: Pipeline,
    #[returns(copy)]
    optimizes: bool,
}

/// The way from the functions of a module to low ones. It holds no results.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Lowering(LoweringId);

/// How far an instance has come.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Step {
    /// It has no ownership, its types are concrete, and it names instances.
    Specialized,
    /// It has only low instructions, but for counts of aggregates and closures with any captures.
    Expanded,
    /// Small callees are inlined, and its slots are promoted.
    Optimized,
    /// It has only low instructions.
    Low,
}

impl Lowering {
    /// Lowers and optimizes what a pipeline makes, which must include the default passes that check.
    pub fn new(db: &dyn Db, pipeline: &Pipeline) -> Self {
        Lowering(LoweringId::new(db, pipeline.clone(), true))
    }

    /// The same without any optimization, so that each call stays one.
    #[must_use]
    pub fn without_optimization(self, db: &dyn Db) -> Self {
        Lowering(LoweringId::new(db, self.0.pipeline(db).clone(), false))
    }

    pub(crate) fn pipeline(self, db: &dyn Db) -> &Pipeline {
        self.0.pipeline(db)
    }

    /// An instance after a step. One that the module only declares has no body.
    ///
    /// # Errors
    ///
    /// If the pipeline finds an error in it, or it needs what is not supported. The origin is one of
    /// its [source](Instance::source).
    pub fn version<'db>(
        self,
        db: &'db dyn Db,
        instance: Instance,
        step: Step,
    ) -> Result<Function<'db>, &'db Diagnostic> {
        let made = match step {
            Step::Specialized => specialize::specialized(db, self, instance),
            Step::Expanded => expand::expanded(db, self, instance),
            Step::Optimized => optimize::optimized(db, self, instance),
            Step::Low => low(db, self, instance),
        };
        made.as_ref().copied()
    }
}

#[salsa::tracked]
fn low<'db>(db: &'db dyn Db, lowering: Lowering, instance: Instance) -> Made<'db> {
    let _timer = crate::Timer::start(db, "low");
    let function = lowering.version(db, instance, Step::Optimized).map_err(Clone::clone)?;
    let mut editor = Editor::new(db, function);
    editor.header_mut().stage = Stage::Low;
    closures::lower(&mut editor, function)?;
    counts::lower(&mut editor, function.body(db))?;
    Ok(editor.finish())
}

fn unsupported(origin: Origin, message: impl ToString) -> Diagnostic {
    Diagnostic::new(Code::Unsupported, origin, message.to_string())
}

/// `function_ref` of an instance that has this type.
fn reference(cursor: &mut Cursor<'_, '_>, instance: Instance, ty: Ty) -> ValueId {
    let symbol = Immediate::Symbol(instance.symbol(cursor.editor().db()));
    let inst = Inst::new(Opcode::FunctionRef, []).with(symbol).with(Immediate::Type(ty.object()));
    cursor.value(inst.with(Immediate::Instance(instance)))
}
