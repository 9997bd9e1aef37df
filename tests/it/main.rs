//! Tests that use the public API alone.
