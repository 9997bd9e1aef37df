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
