//! Missing returns: an `unreachable` that a run can reach.
//!
//! Swift ends a path that lacks a `return`, or that falls out of the body of a `guard`, with a bare
//! `unreachable`. [`paths`] finds the blocks that can run, and [`excuses`] the `unreachable`s that
//! stand for something else.

mod constants;
mod excuses;
mod paths;
mod standard;
mod variables;

use paths::Paths;

use crate::ir::{Body, Function, InstId, Opcode, Ty, TypeEnv, mangling};
use crate::transform::Outcome;
use crate::{Code, Db, Diagnostic};

/// Checks that no path from the entry falls into an `unreachable`. It changes nothing.
#[salsa::tracked]
pub fn check_missing_returns<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "check_missing_returns");
    if !has_work(db, function) || !must_not_fall(db, function) {
        return Outcome::ok(function);
    }
    let mut ends = Vec::from_iter(unreachables(function.body(db)));
    ends.retain(|&end| !excuses::is_deliberate(db, function, end));
    if ends.is_empty() || excuses::cannot_be_called(db, function) {
        return Outcome::ok(function);
    }
    let paths = Paths::new(db, function);
    ends.retain(|&end| paths.reach(end));
    Outcome::checked(function, ends.into_iter().map(|end| diagnose(db, function, &paths, end)))
}

/// Whether a function has a block that its author may have left without a `return`.
pub(crate) fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    unreachables(function.body(db)).next().is_some() && super::is_as_written(db, function)
}

fn unreachables(body: &Body) -> impl Iterator<Item = InstId> {
    let ends = body.blocks().filter_map(|block| body.terminator(block));
    ends.filter(|&it| body[it].opcode() == Opcode::Unreachable)
}

/// A function without a result can lack no `return`. There only Swift's `guard` gives the
/// instruction a meaning other than its own, so the function must have come from Swift.
fn must_not_fall(db: &dyn Db, function: Function<'_>) -> bool {
    let body = function.body(db);
    let symbols = body.insts().filter_map(|inst| body[inst].symbol());
    let mut symbols = std::iter::once(function.name(db)).chain(symbols);
    let has_result = function.header(db).signature(db).is_some_and(|it| !it.results.is_empty());
    !super::is_thunk(db, function)
        && (has_result || symbols.any(|it| mangling::tokens(it.as_str(db)).next().is_some()))
}

/// The last call of a block, if it drops a value that the function could have returned.
fn dropped_result(db: &dyn Db, function: Function<'_>, end: InstId, ty: Ty) -> Option<InstId> {
    let body = function.body(db);
    let call = body.insts_before(end).rev().find(|&it| body[it].as_call().is_some())?;
    let value = body.result(call).filter(|&it| body.ty(it).ty == ty)?;
    excuses::is_dropped(db, function, value, None).then_some(call)
}

fn diagnose(db: &dyn Db, function: Function<'_>, paths: &Paths<'_>, end: InstId) -> Diagnostic {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let results = function.header(db).signature(db).map_or(&[][..], |it| &it.results);
    let (message, help) = if results.is_empty() {
        (
            "the body of a `guard` falls through",
            "leave it with `return`, `throw`, `break` or `continue`, or call a function that never returns",
        )
    } else if results.iter().any(|result| types.is_uninhabited(result.ty)) {
        (
            "a function that must never return comes to an end",
            "end this path with a call of a function that never returns, such as `fatalError()`",
        )
    } else {
        (
            "a path ends without returning a value",
            "end it with `return` or `throw`, or with a call of a function that never returns",
        )
    };
    let mut error = Diagnostic::new(Code::MissingReturn, body.origin(end), message).with_help(help);
    if let Some(branch) = paths.last_choice(body.block_of(end)) {
        error = error.with_label(body.origin(branch), "the path parts from the others here");
    }
    if let [result] = results
        && let Some(call) = dropped_result(db, function, end, result.ty)
    {
        error = error.with_label(body.origin(call), "this value is not returned");
    }
    error
}
