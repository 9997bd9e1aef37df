//! An incremental compiler middle-end for ownership SSA.
//!
//! Every [analysis] is a memoized salsa query over a [`Function`](ir::Function), and every
//! [pass](transform) is a query that yields a new version of one. A [`Driver`] runs them on SIL
//! text. Outside [`testing`] and a [`Cache`], the library touches no files.

#[warn(clippy::disallowed_methods)]
pub mod analysis;
mod cache;
#[warn(clippy::disallowed_methods)]
pub mod check;
mod db;
mod diagnostic;
mod driver;
pub mod inspect;
pub mod interpret;
#[warn(clippy::disallowed_methods)]
pub mod ir;
pub mod limits;
pub mod lookup;
#[warn(clippy::disallowed_methods)]
pub mod lower;
#[cfg(feature = "native")]
pub mod native;
mod pipeline;
mod profile;
#[cfg(feature = "miette")]
mod rendering;
pub mod testing;
mod text;
#[warn(clippy::disallowed_methods)]
pub mod transform;
#[warn(clippy::disallowed_methods)]
pub mod verify;

pub use cache::{Cache, CacheStatistics};
pub use db::Db;
pub use diagnostic::{Code, Diagnostic, Label, LabelKind, Severity, Subject};
pub use driver::{
    Cancelled, Driver, EditError, Location, PrintOptions, Reader, Remark, Report, Snapshot,
};
/// The version of miette that [`Diagnostic::to_miette`] is for.
#[cfg(feature = "miette")]
pub use miette;
pub use pipeline::{Cause, Compilation, Pass, PassFn, Pipeline, Recomputed, Run, Verification};
pub use profile::{Memory, Profile, Profiler, Timer};
/// The version of salsa that [`Db`] extends.
pub use salsa;
pub use text::{Dialect, print_function};
pub use transform::rules::Rules;

/// The manual's examples run as doctests.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/embedding.md")]
#[doc = include_str!("../docs/builder.md")]
#[doc = include_str!("../docs/building.md")]
#[doc = include_str!("../docs/cache.md")]
#[doc = include_str!("../docs/compilation.md")]
#[doc = include_str!("../docs/diagnostics.md")]
#[doc = include_str!("../docs/running.md")]
#[doc = include_str!("../docs/testing.md")]
struct Manual;
