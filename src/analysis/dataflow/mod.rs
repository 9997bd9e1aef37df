//! The sparse dataflow solver: what holds of one variable at each place.
//!
//! A [`FlowGraph`] is the control-flow graph cut down to the blocks that touch the variable and
//! those where their effects meet. A problem is a [`Lattice`] and a function that applies a block's
//! events to a state, and it is solved [forward](FlowGraph::forward) or
//! [backward](FlowGraph::backward) on the same graph. A variable with many fields has a [`LeafMap`]
//! as its state.
//!
//! Invariant: the cost follows those blocks and not the size of the function. So a thousand
//! variables that are alive across a thousand blocks are not a million steps.
//!
//! ```
//! use ossein::Db;
//! use ossein::analysis::dataflow::{Availability, FlowGraph};
//! use ossein::ir::{BlockId, Function};
//!
//! /// Whether a variable has been stored to when `block` starts.
//! fn is_stored<'db>(
//!     db: &'db dyn Db,
//!     function: Function<'db>,
//!     home: BlockId,
//!     stores: &[BlockId],
//!     block: BlockId,
//! ) -> Option<Availability> {
//!     let graph = FlowGraph::new(db, function, home, stores.iter().copied());
//!     let solution = graph.forward(Availability::No, |block, state| {
//!         if stores.contains(&block) {
//!             *state = Availability::Yes;
//!         }
//!     });
//!     solution.entry(block).copied()
//! }
//! ```

mod frontiers;
mod graph;
mod lattice;
mod leaf_map;
mod solve;
mod spans;

pub(crate) use frontiers::dominance_frontiers;
pub use graph::FlowGraph;
pub use lattice::{Availability, Lattice, Max};
pub use leaf_map::LeafMap;
pub use solve::Solution;
