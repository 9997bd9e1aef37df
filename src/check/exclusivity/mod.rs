//! Exclusivity: while memory is being changed, no other access to it may begin.
//!
//! [`places`] says which accesses reach the same memory, [`scan`] which are open together, and
//! [`summaries`] what a closure does to its captures. [`enforcement`] leaves the rest to run time.

mod enforcement;
mod errors;
mod index;
mod places;
mod scan;
mod summaries;

pub(super) use enforcement::select_enforcement;

use super::names::Names;
use crate::ir::{Function, Opcode};
use crate::transform::Outcome;
use crate::{Db, Diagnostic};

/// Checks that no two accesses conflict, and makes each `[unknown]` one `[static]` or `[dynamic]`.
#[salsa::tracked]
pub fn check_exclusivity<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "check_exclusivity");
    if !has_work(db, function) {
        return Outcome::ok(function);
    }
    let errors = if super::is_as_written(db, function) { conflicts(db, function) } else { vec![] };
    Outcome::checked(select_enforcement(db, function), errors)
}

/// Whether a function has a formal access.
pub(crate) fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    function.body(db).has(Opcode::BeginAccess)
}

/// The errors for the accesses that conflict, in the order of their places.
pub(super) fn conflicts(db: &dyn Db, function: Function<'_>) -> Vec<Diagnostic> {
    let conflicts = scan::find_conflicts(db, function);
    let mut names = Names::new(db, function);
    let diagnose = |conflict| errors::diagnose(db, function, &mut names, conflict);
    let mut errors = Vec::from_iter(conflicts.iter().map(diagnose));
    errors.sort_by_key(|error| error.origin);
    errors.dedup_by_key(|error| error.origin);
    errors
}
