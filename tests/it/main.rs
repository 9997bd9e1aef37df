//! Tests that use the public API alone.

mod address_lowering;
mod box_to_stack;
mod builder;
#[cfg(feature = "cli")]
mod cli;
mod definite_init;
mod analyses;
#[cfg(feature = "cli")]
mod cli;
mod destroy_hoisting;
mod driver;
mod moves;
mod shapes;
mod testing;
mod text;
mod verifier;
