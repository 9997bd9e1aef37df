//! The safety checks: passes whose errors do not stop a pipeline.
//!
//! Invariant: a check hands on a valid version even where it finds an error, and its diagnostics
//! name no value by its id, since later passes go on to number the values afresh.

mod closures;
pub(crate) mod escaping_captures;
pub(crate) mod exclusivity;
pub(crate) mod let_mutation;
mod lifetime_dependence;
pub(crate) mod missing_return;
mod names;

pub use escaping_captures::check_escaping_captures;
pub use exclusivity::check_exclusivity;
pub use let_mutation::check_let_mutations;
pub use lifetime_dependence::check_lifetime_dependence;
pub use missing_return::check_missing_returns;

use crate::Db;
use crate::ir::{Function, Opcode, Stage};

/// Whether a function is still as its author wrote it. The rules do not hold of optimized code, nor
/// of the copy of a closure whose boxes have become addresses.
fn is_as_written(db: &dyn Db, function: Function<'_>) -> bool {
    let header = function.header(db);
    header.stage == Stage::Raw && header.cloned_from.is_none()
}

/// Whether the compiler has made a function to pass a call on. The rules for source code are not for it.
fn is_thunk(db: &dyn Db, function: Function<'_>) -> bool {
    function.header(db).attributes.iter().any(|it| it.as_str(db).ends_with("thunk"))
}

/// Whether an instruction only describes its operand, or ends its scope or its life.
fn is_bookkeeping(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::IgnoredUse | Opcode::FixLifetime) || opcode.is_incidental_use()
}
