//! Definite initialization: proves that nothing is used before it is initialized, and lowers the
//! instructions of raw SIL that could not know whether they initialize.
//!
//! [`elements`] lists what each instruction does to an object, [`flow`] finds what is initialized where, [`check`] judges each use and draws up a [`Plan`],
//! and [`rewrite`] carries it out with the other modules.

mod accessors;
mod actors;
mod call;
mod check;
mod distributed;
pub(crate) mod elements;
mod emit;
mod flags;
mod flow;
mod messages;
mod release;
mod rewrite;
mod stores;
mod writes;

use check::Plan;
use elements::element_uses;

use super::Outcome;
use super::no_return::cut_unreachable;

use crate::ir::{Function, Opcode, Trait};
use crate::{Db, Diagnostic};

/// The result of a step of the rewrite, which fails if it lacks a fact.
type Lowered<T> = Result<T, Box<Diagnostic>>;

/// Checks initialization, and leaves no `mark_uninitialized`, `mark_function_escape`, `assign`,
/// `assign_by_wrapper` or `assign_or_init`.
#[salsa::tracked]
pub fn definite_init<'db>(db: &'db dyn Db, input: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "definite_init");
    let body = input.body(db);
    if !body.has_any(is_raw) {
        return Outcome::ok(input);
    }
    let has_objects = body.has(Opcode::MarkUninitialized);
    let function = if has_objects { cut_unreachable(db, input) } else { input };
    let objects = match has_objects.then(|| element_uses(db, function)).transpose() {
        Ok(objects) => objects.unwrap_or_default(),
        Err(error) => return Outcome::failed(input, [error.clone()]),
    };
    let mut errors = Vec::new();
    let plans: Vec<Plan<'_>> =
        objects.iter().map(|object| check::check(db, function, object, &mut errors)).collect();
    if !errors.is_empty() {
        errors.sort_by_key(|error| error.origin);
        return Outcome::failed(input, errors);
    }
    match rewrite::rewrite(db, function, &plans) {
        Ok(output) => Outcome::ok(output),
        Err(error) => Outcome::failed(input, [*error]),
    }
}

fn is_raw(opcode: Opcode) -> bool {
    opcode.has(Trait::AwaitsInitialization)
}
