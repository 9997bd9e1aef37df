//! Passes: memoized queries from one version of a function to the next.
//!
//! Invariant: a pass with nothing to do returns the version that it got, and so shares that
//! version's analyses. A pass that reports an error returns the version that it got, too.

pub(crate) mod address_lowering;
mod boxes;
mod copies;
mod destroy_hoisting;
pub(crate) mod initialization;
mod moves;
pub(crate) mod no_return;
pub(crate) mod ownership;
pub(crate) mod rules;
pub(crate) mod simplification;
pub(crate) mod slots;
pub(crate) mod stack_nesting;

pub use address_lowering::lower_addresses;
pub(crate) use boxes::may_name_a_copy;
pub use boxes::{box_to_stack, specialized_closure};
pub use copies::remove_copies;
pub use destroy_hoisting::hoist_destroys;
pub use initialization::definite_init;
pub(crate) use moves::move_only_under;
pub use moves::{borrow_to_destructure, move_only};
pub use ownership::lower_ownership;
pub use simplification::simplify;
pub use slots::promote_slots;

use crate::Diagnostic;
use crate::ir::Function;

/// What a pass makes of a function.
#[derive(Clone, PartialEq, Eq, Debug, salsa::SalsaValue)]
#[non_exhaustive]
pub struct Outcome<'db> {
    /// The next version.
    pub function: Function<'db>,
    /// What the pass has to say. Only an error ends a pipeline.
    pub diagnostics: Box<[Diagnostic]>,
}

impl<'db> Outcome<'db> {
    /// A version without errors.
    pub fn ok(function: Function<'db>) -> Self {
        Outcome { function, diagnostics: Box::default() }
    }

    /// The next version, with warnings and notes, or with the errors of a
    /// [check](crate::Pass::as_check).
    pub fn checked(
        function: Function<'db>,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Self {
        Outcome { function, diagnostics: diagnostics.into_iter().collect() }
    }

    /// The version that the pass got, with errors.
    pub fn failed(
        function: Function<'db>,
        diagnostics: impl IntoIterator<Item = Diagnostic>,
    ) -> Self {
        Outcome::checked(function, diagnostics)
    }
}
