//! The ready driver: edits, questions, threads and measurements.

mod closures;
mod edits;
mod host_passes;
mod once;
pub mod random;
pub mod samples;
mod threads;
mod type_edits;
