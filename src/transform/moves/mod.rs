//! Move-only checking: proves that no noncopyable value needs a copy, and removes the copies.
//!
//! Invariant: a function that passes has no mark, no `@moveOnly` wrapper and no implicit copy of a
//! noncopyable value, and destroys each part of such a value exactly once.

mod bindings;
mod closures;
mod copyable;
mod discard;
mod errors;
mod explicit;
mod names;
mod pieces;
mod rewrite;
mod roots;
mod wrappers;

use roots::{Reason, Root, Selection, copied_type, is_mark};

use super::Outcome;
use super::no_return::cut_unreachable;

use crate::ir::{Editor, Function, Opcode, Stage, TypeEnv};
use crate::{Code, Db, Diagnostic, Rules};

/// The attribute of a function whose errors nobody wants, since nothing calls it.
const IGNORE_ERRORS: &str = "_semantics \"sil.optimizer.moveonly.diagnostic.ignore\"";

/// Checks the uses of noncopyable values, and rewrites their copies into moves and borrows.
#[salsa::tracked]
pub fn move_only<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    check_and_rewrite(db, function, Rules::default())
}

/// [`move_only`] for a language whose rules are not all Swift's.
#[salsa::tracked]
pub(crate) fn move_only_under<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    rules: Rules,
) -> Outcome<'db> {
    check_and_rewrite(db, function, rules)
}

fn check_and_rewrite<'db>(db: &'db dyn Db, function: Function<'db>, rules: Rules) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "move_only");
    let ignores_errors = || function.header(db).has_attribute(db, IGNORE_ERRORS);
    let mut errors = Vec::new();
    if copyable::has_consumes(db, function) && !ignores_errors() {
        errors = copyable::check(db, cut_unreachable(db, function));
    }
    let mut resolved = function;
    if has_work(db, function) {
        match without_copies(db, function, rules, ignores_errors()) {
            Ok(plain) => resolved = wrappers::remove(db, plain),
            Err(more) => errors.extend(more),
        }
    }
    errors.sort_by_key(|error| error.origin);
    if errors.is_empty() { Outcome::ok(resolved) } else { Outcome::failed(function, errors) }
}

fn without_copies<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    rules: Rules,
    ignores_errors: bool,
) -> Result<Function<'db>, Vec<Diagnostic>> {
    if ignores_errors {
        return Ok(explicit::make_copies_explicit(db, function));
    }
    let folded = cut_unreachable(db, function);
    resolve(db, closures::borrow_captures(db, folded), Selection::All, rules)
}

/// Turns the copies of a marked object's borrowed fields into moves out of an owned destructure.
///
/// This is one step of [`move_only`]. It keeps the marks, and leaves memory alone.
#[salsa::tracked]
pub fn borrow_to_destructure<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "borrow_to_destructure");
    let body = function.body(db);
    if !function.header(db).is_ossa || !body.insts().any(|inst| is_mark(&body[inst])) {
        return Outcome::ok(function);
    }
    match resolve(db, cut_unreachable(db, function), Selection::Destructured, Rules::default()) {
        Ok(resolved) => Outcome::ok(resolved),
        Err(errors) => Outcome::failed(function, errors),
    }
}

fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    let (header, body, types) = (function.header(db), function.body(db), TypeEnv::of(db, function));
    let copies_noncopyable =
        |inst| copied_type(body, inst).is_some_and(|it| types.is_noncopyable(it) == Some(true));
    header.is_ossa
        && (body.has(Opcode::MarkUnresolvedNonCopyableValue)
            || body.has_any(wrappers::is_conversion)
            || (header.stage == Stage::Raw && body.insts().any(copies_noncopyable)))
}

/// The roots of a function that has no errors.
fn check(
    db: &dyn Db,
    function: Function<'_>,
    selection: Selection,
    rules: Rules,
) -> Result<Vec<Root>, Vec<Diagnostic>> {
    let roots = roots::find(db, function, selection, rules);
    let mut errors = errors::diagnose(db, function, &roots);
    if rules.destroy_beside_discard {
        errors.retain(|error| error.code != Code::MissingConsume);
    }
    if errors.is_empty() {
        return Ok(roots);
    }
    // A function that can do without copying a field is right whether or not that could be copied.
    let mut refusals = roots.iter().flat_map(|root| &root.refusals);
    if selection == Selection::All && refusals.any(|it| it.reason == Reason::UnknownCopyability) {
        return check(db, function, Selection::AllUnlessCopyable, rules).map_err(|_| errors);
    }
    Err(errors)
}

fn resolve<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    selection: Selection,
    rules: Rules,
) -> Result<Function<'db>, Vec<Diagnostic>> {
    let roots = check(db, function, selection, rules)?;
    let mut editor = Editor::new(db, function);
    rewrite::rewrite(&mut editor, function, &roots);
    if selection != Selection::Destructured {
        let marks = function.body(db).insts_with(Opcode::MarkUnresolvedNonCopyableValue);
        for mark in marks {
            if editor.block_of(mark).is_some() {
                editor.bypass(mark);
            }
        }
    }
    Ok(editor.finish())
}
