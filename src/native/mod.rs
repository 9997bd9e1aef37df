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
    let code = program
        .map_functions(db, |db, instance| machine_code(db, program.lowering(), instance).clone())?;
    let _timer = crate::Timer::start(db, "object");
    object_file::write(db, program, &code).map_err(|message| vec![program.failure(db, message)])
}
