//! Liveness. [`LiveRange`] is the one mechanism; the rest differ in the uses that they give it.
//!
//! The queries here are keyed by a value, since a table of all live ranges would be quadratic.

mod blocks;
mod edge_index;
mod fields;
mod interior;
mod marked;
mod numbers;
mod point_set;
mod range;

pub use fields::FieldRanges;
pub use interior::{InteriorUses, Reach};
pub use marked::field_liveness;
pub(crate) use point_set::PointSet;
pub use range::{Boundary, Definition, LiveRange};

use super::Borrows;
use crate::Db;
use crate::ir::{Function, InstId, ValueId};

/// The live range of one value.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Liveness {
    /// Where it is alive.
    pub range: LiveRange,
    /// An instruction that lets a pointer into the value escape. With one, the value may be needed
    /// outside the range.
    pub escape: Option<InstId>,
}

impl Liveness {
    fn of(db: &dyn Db, function: Function<'_>, value: ValueId, reach: Reach) -> Liveness {
        let InteriorUses { users, escape } = Borrows::of(db, function).interior_uses(value, reach);
        let definition = Definition::of(function.body(db), value);
        Liveness { range: LiveRange::new(db, function, definition, users), escape }
    }
}

/// The live range of an owned or guaranteed value, as far as [`Reach::Simple`].
#[salsa::tracked]
pub fn liveness<'db>(db: &'db dyn Db, function: Function<'db>, value: ValueId) -> Liveness {
    let _timer = crate::Timer::start(db, "liveness");
    Liveness::of(db, function, value, Reach::Simple)
}

/// The live range of an owned value or a borrow introducer, as far as [`Reach::Interior`].
#[salsa::tracked]
pub fn interior_liveness<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    value: ValueId,
) -> Liveness {
    let _timer = crate::Timer::start(db, "interior_liveness");
    Liveness::of(db, function, value, Reach::Interior)
}
