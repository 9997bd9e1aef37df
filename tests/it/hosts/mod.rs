//! A module in a host's own database: its diagnostics, its edits and its snapshots.

#[path = "../../../benches/host/compiler.rs"]
pub mod compiler;
mod diagnostics;
pub mod edits;
mod misuse;

use compiler::{Code, Compiler, Statement};
use ossein::Profiler;

pub fn body(statements: &[Statement]) -> Option<Code> {
    Some(Code::Body("Pair".to_owned(), statements.to_vec()))
}

/// A database with these functions, which counts its queries.
pub fn host(functions: &[(&str, &[Statement])]) -> Compiler {
    let mut db = Compiler::new(Some(Profiler::default()));
    functions.iter().for_each(|(name, statements)| db.set_code(name, body(statements)));
    db
}
