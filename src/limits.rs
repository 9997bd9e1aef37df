//! The sizes past which input is refused with a `limit` diagnostic. Each is far above real use.

/// The bytes of one module's text.
pub const TEXT_BYTES: usize = 1 << 31;

/// How deeply types, declarations and stored fields may nest.
pub const NESTING: u32 = 128;

/// The parts of one type, written out with its aliases expanded.
pub const TYPE_PARTS: u32 = 100_000;

/// The generic parameters in scope, and the requirements of one signature.
pub const SIGNATURE: u32 = 1_000;

/// The leaves of one type's tree of stored fields.
pub const LEAVES: u32 = 100_000;

/// The copies of one closure that one call leads to, each for another set of promoted boxes.
pub const SPECIALIZATIONS: usize = 256;

/// How deeply calls may nest in the interpreter, unless its user sets another limit.
pub const CALL_DEPTH: usize = 5_000_000;

/// The bytes that the interpreter may take for a run, unless its user sets another limit.
pub const RUN_MEMORY: u64 = 2 << 30;

/// The bytes of one allocation in the interpreter.
pub const ALLOCATION: u64 = 1_000_000_000;

/// The ends of scopes that `lifetime-dependence` adds to one function. A widened scope needs one on
/// each way out, so their number is a product.
pub const WIDENED_ENDS: usize = 500_000;

/// The instances of one generic function in a program that is built.
pub const INSTANCES: usize = 10_000;

/// Bounds on how hard an optimization tries, without which its time would be quadratic.
///
/// None of them refuses input or changes a verdict. Past one the output is still right, and only
/// keeps a destroy or a stack slot that it might have done without.
pub(crate) mod effort {
    /// How many intervals and stores of an aggregate destroy hoisting credits to each operand but
    /// the first.
    pub const SHARED_COPIES: usize = 64;

    /// How many of the stores before a destroy are tried as what keeps its object alive.
    pub const STORED_COPIES: usize = 8;

    /// How many aggregates deep address lowering builds a value in place.
    pub const BUILT_IN_PLACE: usize = 16;

    /// How many slots that cross blocks address lowering allocates where each is first needed.
    pub const CROSSING_SLOTS: usize = 64;

    /// How many uses a local value may have for its copies to be removed.
    pub const USES_OF_AN_ORIGINAL: usize = 64;

    /// How many fields, at all depths, a stack slot may have to be promoted.
    pub const PROMOTED_PARTS: usize = 64;

    /// How often folding starts again after blocks have been joined or skipped.
    pub const FOLDING_ROUNDS: usize = 6;

    /// How many conversions of a closure are looked through.
    pub const CONVERSIONS: usize = 8;

    /// How often calls are inlined into one function.
    pub const INLINING_ROUNDS: usize = 4;

    /// How long a chain of small functions a callee may start.
    pub const INLINING_DEPTH: u32 = 16;

    /// How many parts each generic argument of a callee may have.
    pub const INLINED_TYPE_PARTS: u32 = 64;

    /// How many instructions a callee may have before it is optimized.
    pub const INLINED_SIZE: usize = 300;

    /// About how many machine instructions it may have after that.
    pub const INLINED_COST: usize = 48;

    /// The same for one that is transparent, is a coroutine or takes a closure.
    pub const INLINED_COST_WITH_GAIN: usize = 160;
}
