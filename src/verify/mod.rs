//! The verifier: the rules that every function version must keep. Each module lists its own.
//!
//! Invariant: it reports only what it can prove. Where a fact about a type is unknown, the rule
//! that needs it is skipped.

mod checker;
mod control;

mod kinds;
mod lifetimes;
pub(crate) mod low;
mod memory;
mod replay;
mod shape;
mod structure;
mod types;

pub use structure::verify_structure;

use self::checker::Checker;
use crate::ir::{Function, Stage};
use crate::{Db, Diagnostic};

/// The attribute with which a function asks to have only its structure checked.
const VERIFY_NONE: &str = "_semantics \"sil.verify_none\"";
/// The attribute with which a function asks not to have its ownership and memory checked.
const VERIFY_NO_OWNERSHIP: &str = "_semantics \"verify.ownership.sil.never\"";

/// Checks all rules: those of structure, then of types, then of control flow, ownership and memory.
/// A stage only runs if those before it have found nothing.
#[salsa::tracked(returns(deref))]
pub fn verify<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[Diagnostic]> {
    let _timer = crate::Timer::start(db, "verify");
    let errors = verify_structure(db, function);
    let goes_on = errors.is_empty() && !function.header(db).has_attribute(db, VERIFY_NONE);
    let Some(checker) = goes_on.then(|| Checker::new(db, function)).flatten() else {
        return errors.into();
    };
    types::check(&checker);
    if checker.header.stage == Stage::Low {
        low::check(&checker);
    }
    if checker.is_clean() {
        control::check(&checker);
    }
    if checker.is_clean() && !checker.header.has_attribute(db, VERIFY_NO_OWNERSHIP) {
        check_ownership(&checker);
    }
    checker.finish()
}

fn check_ownership(checker: &Checker<'_>) {
    let kinds = kinds::Kinds::new(checker);
    if checker.header.is_ossa {
        kinds::check(checker, &kinds);
    }
    if checker.is_clean() {
        lifetimes::check(checker, &kinds);
    }
    if checker.is_clean() {
        memory::borrowed::check(checker);
    }
    if checker.is_clean() && checker.header.is_ossa {
        memory::check(checker);
    }
}
