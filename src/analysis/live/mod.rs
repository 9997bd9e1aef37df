//! Liveness. A [`LiveRange`] tells where something is alive and where that ends, and the queries
//! differ in the uses that they give it. To test two lifetimes for overlap, a pass turns each into a
//! [`PointSet`] with [`Liveness::linear`].
//!
//! The queries here are keyed by a value, since a table of all live ranges would be quadratic.

mod blocks;
mod edge_index;
mod fields;
mod interior;
mod linear;
mod marked;
mod numbers;
mod point_set;
mod range;

pub use fields::FieldRanges;
pub use interior::{InteriorUses, Reach};
pub(crate) use linear::{ProgramPoints, program_points};
pub use marked::field_liveness;
pub(crate) use point_set::PointSet;
pub use range::{Boundary, Definition, LiveRange};

use super::{Borrows, Operands, uses};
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
    value: ValueId,
}

impl Liveness {
    fn of(db: &dyn Db, function: Function<'_>, value: ValueId, reach: Reach) -> Liveness {
        let InteriorUses { users, escape } = Borrows::of(db, function).interior_uses(value, reach);
        let definition = Definition::of(function.body(db), value);
        Liveness { range: LiveRange::new(db, function, definition, users), escape, value }
    }

    /// The [program points](program_points) from the value's definition to the uses that end its
    /// lifetime. A dead end in which none does belongs to them.
    pub(crate) fn linear(&self, db: &dyn Db, function: Function<'_>) -> PointSet {
        let (body, operands) = (function.body(db), Operands::of(db, function));
        let Some(definition) = Definition::of(body, self.value) else { return PointSet::default() };
        let all = uses(db, function).of(self.value).iter();
        let ends = all.filter(|&&it| operands.ownership(it).ends_lifetime());
        program_points(db, function).between(
            body,
            definition,
            ends.map(|it| Definition::After(it.inst)),
        )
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
