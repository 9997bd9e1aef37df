//! Tests that use the public API alone.

mod address_lowering;
mod analyses;
mod box_to_stack;
mod builder;
mod building;
mod cache;
mod checks;
#[cfg(feature = "cli")]
mod cli;
mod definite_init;
mod destroy_hoisting;
mod dispatch;
mod driver;
mod hosts;
mod lifetime_dependence;
mod lower_ownership;
mod moves;
mod real_swift;
mod running;
mod shapes;
mod tables;
mod testing;
mod text;
mod verifier;
