//! The verifier: the rules that every function version must keep.
//!
//! Invariant: it reports only what it can prove. Where a fact about a type is unknown, the rule
//! that needs it is skipped.

mod structure;

pub use structure::verify_structure;

use crate::ir::Function;
use crate::{Db, Diagnostic};

/// Checks all rules.
#[salsa::tracked(returns(deref))]
pub fn verify<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[Diagnostic]> {
    verify_structure(db, function).into()
}
