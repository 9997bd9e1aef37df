//! An incremental compiler middle-end for ownership SSA.
//!
//! Every [analysis] is a memoized salsa query over a [`Function`](ir::Function), and every
//! [pass](transform) is a query that yields a new version of one. A [`Driver`] runs them on SIL
//! text. Outside [`testing`], the library reads no files.

pub mod analysis;
pub mod check;
mod db;
mod diagnostic;
mod driver;
pub mod inspect;
pub mod ir;
pub mod limits;
mod pipeline;
mod profile;
pub mod testing;
mod text;
pub mod transform;
pub mod verify;

pub use db::Db;
pub use diagnostic::{Code, Diagnostic, Label, Subject};
pub use driver::{
    Cancelled, Cause, Driver, EditError, Location, PrintOptions, Reader, Recomputed, Remark,
    Report, Snapshot,
};
pub use pipeline::{Pass, PassFn, Pipeline, Run, Verification};
pub use profile::{Memory, Profile, Profiler, Timer};
/// The version of salsa that [`Db`] extends.
pub use salsa;
pub use text::{Dialect, print_function};

/// The manual's examples run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/testing.md")]
struct Manual;
