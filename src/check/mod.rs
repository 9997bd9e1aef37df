//! The safety checks: passes whose errors do not stop a pipeline.
//!
//! They read a function as its author wrote it, so they come before the other passes.
//!
//! Invariant: a check hands on a valid version even where it finds an error, and its diagnostics
//! name no value by its id, since later passes go on to number the values afresh.
