//! Liveness. [`LiveRange`] is the one mechanism; the rest differ in the uses that they give it.

mod fields;
mod range;

pub use fields::FieldRanges;
pub use range::{Boundary, Definition, LiveRange};
