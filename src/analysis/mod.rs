//! Analyses: memoized queries that take any version of a function and leave it alone.
//!
//! Most are one memo per function, with a dense table as the result. They expect a function that
//! [`verify_structure`](crate::verify::verify_structure) accepts.

mod access;
mod borrows;
mod callees;
mod cfg;
pub mod dataflow;
mod dead_ends;
mod dominator_tree;
mod lent;
mod live;
mod operands;
mod table;
mod type_tree;
mod use_lists;
mod value_ownership;
mod variables;

pub use access::{AccessPaths, Base, Path, PathId, Step, access_paths};
pub use borrows::{BorrowScopes, Borrows, borrow_scopes};
pub(crate) use callees::{argument_position, direct_callee};
pub use cfg::{Predecessors, Rpo, predecessors, rpo};
pub use dead_ends::{DeadEnds, dead_end_blocks};
pub use dominator_tree::{Dominators, dominators};
pub(crate) use lent::lent_values;
pub use live::{
    Boundary, Definition, FieldRanges, InteriorUses, LiveRange, Liveness, Reach, field_liveness,
    interior_liveness, liveness,
};
pub(crate) use live::{PointSet, ProgramPoints, program_points};
pub use operands::{MemoryEffect, OperandOwnership, Operands};
pub(crate) use type_tree::PartCounts;
pub use type_tree::{Leaves, Split, Subelements, subelements};
pub use use_lists::{Use, Uses, uses};
pub use value_ownership::{Ownerships, ownership};
pub(crate) use variables::{StorageKind, Variable, source_variable};

// What only one pass asks lives with that pass, and a host finds it here among the analyses.
pub use crate::transform::address_lowering::storage_map::{
    Point, Slot, Storage, StorageMap, storage,
};
pub use crate::transform::initialization::elements::{
    Element, ElementUse, ElementUseKind, MemoryObject, ObjectKind, element_uses,
};
