//! Lifetime dependence: a `~Escapable` value is used only while its sources live and are unchanged.
//!
//! [`flow`] follows dependent values through the function, [`sources`] finds what they borrow, and
//! [`reach`] gives each source the uses that need it. [`widen`] then makes scopes cover those uses,
//! and [`judge`] finds the uses that no scope can cover.
//!
//! Invariant: only function types tell of a dependence. No other body is read.

mod ends;
mod errors;
mod flow;
mod graph;
mod judge;
mod reach;
mod regions;
mod sources;
mod versions;
mod widen;

use rustc_hash::FxHashSet;

use self::flow::checked_mark;
use self::reach::Reaches;
use self::widen::Widening;
use crate::ir::{Function, FunctionType, InstId, Origin, TypeEnv};
use crate::transform::Outcome;
use crate::transform::no_return::cut_unreachable;
use crate::{Code, Db, Diagnostic};

/// The check `lifetime-dependence`. It widens accesses, borrows, coroutines and temporaries until
/// they cover the values that depend on them. With an error, it hands on the version that it got.
#[salsa::tracked]
pub fn check_lifetime_dependence<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "check_lifetime_dependence");
    let header = function.header(db);
    let is_unchecked = header.is_ossa && super::is_as_written(db, function);
    let Some(signature) =
        header.signature(db).filter(|_| is_unchecked && has_dependents(db, function))
    else {
        return Outcome::ok(function);
    };
    if !signature.has_valid_lifetimes(db) {
        let message = "a `@lifetime` of the function names no parameter, or cannot be understood";
        let error = Diagnostic::new(Code::Unsupported, Origin::FUNCTION, message);
        return Outcome::checked(function, [error]);
    }
    let (widened, mut errors) = check(db, cut_unreachable(db, function), signature);
    let mut seen = FxHashSet::default();
    errors.retain(|error| seen.insert((error.code, error.origin)));
    errors.sort_by_key(|error| error.origin);
    Outcome::checked(widened.filter(|_| errors.is_empty()).unwrap_or(function), errors)
}

/// Whether a function may get a dependent value, from its caller or from a call. This asks no
/// analysis, since most functions do not.
fn has_dependents(db: &dyn Db, function: Function<'_>) -> bool {
    let (header, body) = (function.header(db), function.body(db));
    let types = TypeEnv::new(db, header.generics(db));

    let makes_one = |inst: InstId| match body[inst].as_call() {
        Some(call) => body.ty(call.callee()).ty.as_function(db).is_some_and(|callee| {
            // The result of a closure has no `@lifetime`, whatever its type is.
            let is_closure = callee.representation.is_none();
            let mut results = callee.results.iter();
            // With `copy` it only passes on what it gets, as the methods of `Optional` do.
            callee.lent_params(db).next().is_some()
                || !callee.has_valid_lifetimes(db)
                || (is_closure && results.any(|it| types.is_nonescapable(it.ty) == Some(true)))
        }),
        None => checked_mark(body, inst)
            .is_some_and(|it| types.is_nonescapable(body.ty(it.value).ty) == Some(true)),
    };
    header.signature(db).is_some_and(|it| it.lifetimes(db).next().is_some())
        || body.arguments().iter().any(|&it| types.is_nonescapable(body.ty(it).ty) == Some(true))
        || body.insts().any(makes_one)
}

/// The widened version, unless no scope had to grow, and the errors.
fn check<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    signature: &'db FunctionType,
) -> (Option<Function<'db>>, Vec<Diagnostic>) {
    let mut flow = flow::follow(db, function, signature);
    let sources = sources::trace(db, function, &mut flow);
    let owners = sources.owners.iter().map(|&(_, node)| node);
    let roots = owners.chain(sources.scopes.iter().map(|scope| scope.node));
    let reaches = Reaches::find(db, function, &flow.graph, roots);

    let mut errors = flow.errors;
    let faults = judge::faults(db, function, signature, &sources, &reaches);
    errors.extend(faults.iter().map(|fault| errors::describe(db, function, fault)));
    let widening = Widening::plan(db, function, &sources.scopes, &reaches);
    let widened = widening.apply(db, function);
    if let Some(widened) = widened.filter(|_| !widening.accesses.is_empty()) {
        errors.extend(errors::new_conflicts(db, function, widened, &widening.accesses));
    }
    errors.extend(widening.errors);
    (widened, errors)
}
