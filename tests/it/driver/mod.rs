//! The ready driver: edits, questions, threads and measurements.

mod closures;
mod edits;
mod host_passes;
mod random;
pub mod samples;
mod threads;
