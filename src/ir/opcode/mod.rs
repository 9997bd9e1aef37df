//! One table describes each opcode: its spelling, syntax, results, operands and traits.
//!
//! The parser, the printer, type inference, the verifier and the analyses all read that table. A
//! new instruction is a new row of `table.rs`.

mod flags;
pub(crate) mod syntax;
mod table;
#[cfg(test)]
mod tests;
mod traits;

use std::sync::LazyLock;

pub use flags::{Flag, Flags};
use rustc_hash::FxHashMap;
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

/// How the types of an instruction's results follow from the instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Results {
    /// It has none.
    Nothing,
    /// It has none, and ends its block.
    Terminator,
    /// The type of the first operand.
    Same,
    /// The type of the last operand.
    SameAsLast,
    /// The first type that is written.
    First,
    /// The last type that is written.
    Written,
    /// The address of the last type that is written.
    WrittenAddress,
    /// The last formal type that is written, lowered as generic code holds it.
    Lowered,
    /// The address of the last formal or SIL type that is written, lowered.
    LoweredAddress,
    /// The object that the first operand points to.
    Loaded,
    /// The reference that a weak, unowned or unmanaged first operand holds.
    Referent,
    /// The first operand's type under an attribute.
    Wrap(crate::ir::Wrapper),
    /// The first operand's type without its attribute.
    Unwrap,
    /// A box like the first operand, without `@moveOnly` on its field.
    UnwrapBox,
    /// A type of the `Builtin` module.
    BuiltinType(&'static str),
    /// The named field of the first operand, object or address like it.
    Field,
    /// The address of the named field of a class.
    FieldAddress,
    /// The numbered element of the first operand.
    Element,
    /// The payload of the named case.
    Payload,
    /// The address of the numbered field of a box.
    BoxField,
    /// The written type, or a tuple of the operands.
    Tuple,
    /// Each field or element of the first operand.
    Parts,
    /// The direct results of the callee.
    Returned,
    /// What the callee yields, and a token.
    Yielded,
    /// The callee without the parameters that are given.
    Closure,
    /// A uniqueness flag, and the first operand.
    FlagAndSame,
    /// A pair of flags.
    TwoFlags,
    /// The address of a `Builtin.FixedArray`'s element.
    ArrayElement,
    /// `Optional<any Actor>`.
    Isolation,
    /// A `Builtin.FixedArray` of the operands.
    Vector,
    /// The first operand's function type under `@differentiable(…)`.
    Differentiable(&'static str),
    /// The written type, or else the original of a differentiable function.
    Extracted,
    /// A `Builtin.Borrow` of the first operand's type.
    BorrowOf,
    /// What a `Builtin.Borrow` refers to.
    Borrowed { is_address: bool },
    /// One result, whose type only its uses tell.
    Untold,
}

/// The ownership of an instruction's non-trivial object results.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Gives {
    /// None, whatever the type.
    Plain,
    Owned,
    Guaranteed,
    Unowned,
    /// That of the operands.
    Forwarded,
    /// What the flags, the callee or the written ownership say.
    Stated,
}

/// What an instruction does with an operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Role {
    /// Takes a value without ownership; of an address, it touches no memory.
    Trivial,
    /// Does not need the value to be alive.
    Ignore,
    /// Uses an object, or reads memory, for the instant.
    Use,
    /// As [`Role::Use`], and accepts an unowned object.
    UseUnowned,
    /// Takes an object's bits, which keep nothing alive.
    Bits,
    /// Lets a pointer into an object, or an address, escape.
    Escape,
    /// Opens a borrow scope.
    Borrow,
    /// Closes a borrow scope.
    EndScope,
    /// Ends an object's lifetime.
    Destroy,
    /// Hands an object's lifetime on.
    Give,
    /// Hands on whatever ownership the operand has; of an address, projects it.
    Forward,
    /// Projects a guaranteed object.
    Extract,
    /// Makes an address within a guaranteed object.
    Interior,
    /// Is passed by the convention of a callee, or of the function itself.
    Passed,
    /// Becomes a block's parameter.
    Phi,
    /// Leaves memory uninitialized.
    Take,
    /// Initializes memory.
    Init,
    /// Replaces what memory holds.
    Assign,
    /// Reads and writes initialized memory.
    Modify,
    /// Reads memory, and takes from it under `[take]`.
    Source,
    /// Initializes memory under `[init]` or `[trivial]`, else assigns.
    Destination,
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
