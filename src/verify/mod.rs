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
use crate::analysis::{dead_end_blocks, ownership, uses};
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
    let Some(checker) = goes_on(db, function, errors).then(|| Checker::new(db, function)).flatten()
    else {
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

fn goes_on(db: &dyn Db, function: Function<'_>, structural_errors: &[Diagnostic]) -> bool {
    structural_errors.is_empty() && !function.header(db).has_attribute(db, VERIFY_NONE)
}

/// Asks what [`verify`] will ask first of functions with bodies, each query of all before the next.
pub(crate) fn prepare_to_verify<'db>(db: &'db dyn Db, mut functions: Vec<Function<'db>>) {
    functions.retain(|&function| goes_on(db, function, verify_structure(db, function)));
    functions.iter().for_each(|&function| _ = ownership(db, function));
    functions.iter().for_each(|&function| _ = (uses(db, function), dead_end_blocks(db, function)));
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
