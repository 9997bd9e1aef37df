//! The rules that are a language's choice.

use serde::Serialize;

/// Which of Swift's rules to relax, among those that safety does not need. The default is Swift's.
///
/// ```
/// use ossein::{Pipeline, Rules};
///
/// let like_rust = Pipeline::default().with_rules(Rules::default().with_refill_by_field(true));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize)]
pub struct Rules {
    pub(super) refill_by_field: bool,
    pub(super) destroy_beside_discard: bool,
}

impl Rules {
    /// Says whether a field that has been consumed, alone or with its whole value, may be assigned
    /// again. The value can be used once all its fields are back. Swift reports `use_after_consume`.
    ///
    /// A value with a `deinit` can still only be assigned as a whole.
    #[must_use]
    pub fn with_refill_by_field(self, is_allowed: bool) -> Self {
        Rules { refill_by_field: is_allowed, ..self }
    }

    /// Says whether a method that discards `self` on one path may let its `deinit` run on another
    /// without saying so. Swift reports `missing_consume`.
    #[must_use]
    pub fn with_destroy_beside_discard(self, is_allowed: bool) -> Self {
        Rules { destroy_beside_discard: is_allowed, ..self }
    }
}
