//! The ready driver: edits, questions, threads and measurements.

mod edits;
mod random;
pub mod samples;
mod threads;
