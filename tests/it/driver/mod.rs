//! The ready driver: edits, questions, threads and measurements.

mod closures;
mod edits;
mod host_passes;
pub mod random;
pub mod samples;
mod threads;
mod type_edits;
