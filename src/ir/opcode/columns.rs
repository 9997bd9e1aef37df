//! The words of the table's columns. The comment on each is also what the documentation of an
//! [`Opcode`](super::Opcode) says of it.

/// Defines an enum, and a macro that gives the comment of a variant as a literal.
macro_rules! define_column {
    ($(#[$doc:meta])* $name:ident, $text:ident {$(
        #[doc = $comment:literal]
        $variant:ident $(($($field:ty),*))? $({ $($named:ident: $named_type:ty),* })?,
    )*}) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum $name {
            $(#[doc = $comment] $variant $(($($field),*))? $({ $($named: $named_type),* })?,)*
        }

        macro_rules! $text {
            $(($variant) => { $comment };)*
        }
    };
}

define_column! {
    /// How the types of an instruction's results follow from the instruction.
    Results, results_text {
        /// None.
        Nothing,
        /// None: it ends its block.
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
}

define_column! {
    /// The ownership of an instruction's non-trivial object results.
    Gives, gives_text {
        /// None, whatever the type.
        Plain,
        /// Owned.
        Owned,
        /// Guaranteed.
        Guaranteed,
        /// Unowned.
        Unowned,
        /// That of the operands.
        Forwarded,
        /// What the flags, the callee or the written ownership say.
        Stated,
    }
}

define_column! {
    /// What an instruction does with an operand.
    Role, role_text {
        /// Takes a value without ownership; of an address, it touches no memory.
        Trivial,
        /// Does not need the value to be alive.
        Ignore,
        /// Uses an object, or reads memory, for the instant.
        Use,
        /// Uses an object for the instant, and accepts an unowned one.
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
}
