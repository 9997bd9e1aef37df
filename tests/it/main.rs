//! Tests that use the public API alone.

mod address_lowering;
mod builder;
#[cfg(feature = "cli")]
mod cli;
mod driver;
mod testing;
