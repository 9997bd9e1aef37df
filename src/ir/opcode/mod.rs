//! One table describes each opcode: its spelling, syntax, results, operands and traits.
//!
//! The parser, the printer, type inference, the verifier and the analyses all read that table. A
//! new instruction is a new row of `table.rs`.

#[macro_use]
mod columns;
mod flags;
mod set;
pub(crate) mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod traits;

use std::sync::LazyLock;

pub(crate) use columns::{Gives, Results, Role};
pub use flags::{Flag, Flags};
use rustc_hash::FxHashMap;
pub(crate) use set::OpcodeSet;
pub use table::Opcode;
pub(crate) use traits::Traits;
pub use traits::{Projection, Trait};

/// A row of the table.
pub(crate) struct Row {
    pub name: &'static str,
    /// What follows the name, in the notation of [`syntax`].
    pub syntax: &'static str,
    pub results: Results,
    pub gives: Gives,
    /// The role of each operand. The last one repeats.
    pub roles: &'static [Role],
    pub projection: Option<Projection>,
    pub traits: Traits,
}

impl Opcode {
    /// The name that SIL gives the instruction.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The opcode that SIL spells so.
    pub fn from_name(name: &str) -> Option<Opcode> {
        static BY_NAME: LazyLock<FxHashMap<&str, Opcode>> =
            LazyLock::new(|| Opcode::ALL.iter().map(|&opcode| (opcode.name(), opcode)).collect());
        BY_NAME.get(name).copied()
    }

    /// Whether the instruction ends its block.
    pub fn is_terminator(self) -> bool {
        self.row().results == Results::Terminator
    }

    pub(crate) fn row(self) -> &'static Row {
        &table::ROWS[self as usize]
    }

    pub(crate) fn role(self, operand: usize) -> Role {
        let roles = self.row().roles;
        roles.get(operand).or(roles.last()).copied().unwrap_or(Role::Trivial)
    }
}
