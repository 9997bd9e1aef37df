//! Machine code through Cranelift, for the machine that the compiler runs on.
//!
//! The [code](machine_code) of each low function is a memoized query, and is plain data. Writing an
//! [object] file only joins those, with the program's tables and a few runtime routines.
//!
//! Invariant: the code of a function knows the rest of the program by names alone. It needs no
//! feature of the processor beyond the target's baseline, so the same input gives the same bytes.

mod arithmetic;
mod cached;
mod calls;
mod code;
mod coroutines;
mod emitter;
mod function;
mod memory;
mod object_file;
mod runtime;
mod values;

use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::code::{Code, Relocation, Symbol};
use crate::ir::Instance;
use crate::lower::{Failure, Lowering, Program, Step};
use crate::{Db, Diagnostic};

/// The machine code of an instance. A coroutine has a second piece, which resumes it.
///
/// # Errors
///
/// If it cannot be lowered, or Cranelift has no back end for this machine.
#[salsa::tracked]
pub fn machine_code(
    db: &dyn Db,
    lowering: Lowering,
    instance: Instance,
) -> Result<Arc<[Code]>, Diagnostic> {
    let _timer = crate::Timer::start(db, "machine_code");
    let function = lowering.version(db, instance, Step::Low).map_err(Clone::clone)?;
    cached::compile(db, function)
}

/// An object file that needs only the C library. Functions are compiled on the program's threads.
///
/// # Errors
///
/// If a function cannot be compiled.
pub fn object<D: Db + Clone>(db: &D, program: &Program) -> Result<Vec<u8>, Vec<Failure>> {
    object_with(db, program, &mut KnownCode::default())
}

/// The code of earlier builds, which its keeper vouches for.
pub(crate) type KnownCode = FxHashMap<(Lowering, Instance), Arc<[Code]>>;

/// Asks only for the code that is not `known`, and adds that.
pub(crate) fn object_with<D: Db + Clone>(
    db: &D,
    program: &Program,
    known: &mut KnownCode,
) -> Result<Vec<u8>, Vec<Failure>> {
    let (lowering, mut new) = (program.lowering(), program.functions().to_vec());
    new.retain(|&it| !known.contains_key(&(lowering, it)));
    let compiled = program.map_some(db, &new, |db, it| machine_code(db, lowering, it).clone())?;
    known.extend(new.into_iter().map(|it| (lowering, it)).zip(compiled));
    let code = Vec::from_iter(program.functions().iter().map(|&it| &*known[&(lowering, it)]));
    let _timer = crate::Timer::start(db, "object");
    object_file::write(db, program, &code).map_err(|message| vec![program.failure(db, message)])
}
