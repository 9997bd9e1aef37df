//! Tests that use the public API alone.

#[cfg(feature = "cli")]
mod cli;
mod driver;
mod testing;
