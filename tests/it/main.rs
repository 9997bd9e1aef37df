//! Tests that use the public API alone.

mod address_lowering;
#[cfg(feature = "cli")]
mod cli;
mod driver;
mod testing;
