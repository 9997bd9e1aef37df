//! Inputs in one size parameter. The text, and the output that it needs, grow linearly with it.

mod boxes;
mod checks;
mod dependences;
mod moves;
mod types;
mod values;
mod variables;

use std::io;

use crate::writer::Writer;

/// What `opt` must answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Clean,
    /// As many `uninit_use` errors as the size says.
    Errors,
    /// The input is small but huge when written out, so it is run at one size and may be refused.
    CleanOrLimit,
}

pub struct Shape {
    pub name: &'static str,
    generate: fn(&mut Writer<'_>, usize),
    pub size: usize,
    pub expected: Expected,
    pub flags: &'static [&'static str],
}

impl Shape {
    pub fn write(&self, size: usize, out: &mut dyn io::Write) -> io::Result<()> {
        let mut writer = Writer::new(out);
        (self.generate)(&mut writer, size);
        writer.finish()
    }
}

macro_rules! shapes {
    ($($module:ident :: $name:ident, $size:literal, $expected:ident $(, $flag:literal)*;)*) => {
        &[$(Shape {
            name: stringify!($name),
            generate: $module::$name,
            size: $size,
            expected: Expected::$expected,
            flags: &[$($flag),*],
        }),*]
    };
}

pub const SHAPES: &[Shape] = shapes! {
    variables::short_variables, 3000, Clean;
    variables::live_variables, 1000, Clean;
    variables::nested_whiles, 1000, Clean;
    variables::conditional_fields, 2500, Clean;
    variables::wide_switch, 3000, Clean;
    variables::empty_optionals, 1500, Clean;
    variables::errors_drawn, 500, Errors;
    variables::errors_as_json, 2000, Errors, "--format=json";
    moves::partial_moves, 4000, Clean;
    moves::live_keys, 1500, Clean;
    moves::key_fields_and_reads, 2500, Clean;
    moves::refilled_wide_key, 2500, Clean;
    moves::guards_in_a_borrow, 2500, Clean;
    moves::consumed_lets, 1500, Clean;
    moves::nested_loops, 2000, Clean;
    boxes::boxes_over_throws, 1500, Clean;
    boxes::captured_boxes, 1000, Clean;
    boxes::box_subsets, 32, CleanOrLimit;
    checks::open_accesses, 2000, Clean;
    checks::open_fields, 2000, Clean;
    checks::wide_closure, 2000, Clean;
    checks::accesses_over_throws, 1000, Clean;
    checks::closure_ring, 2000, Clean;
    checks::wrapped_closures, 2000, Clean;
    checks::merged_closures, 1500, Clean;
    checks::constant_conditions, 1500, Clean;
    values::reborrows, 25000, Clean;
    values::forwarding_phis, 1000, Clean;
    values::copies_in_a_block, 10000, Clean;
    values::copies_over_diamonds, 5000, Clean;
    values::copies_over_loops, 5000, Clean;
    values::copies_over_traps, 5000, Clean;
    values::copies_over_throws, 1000, Clean;
    values::opaque_phis, 10000, Clean, "--opaque-values";
    values::opaque_over_throws, 1500, Clean, "--opaque-values";
    values::opaque_parts, 1500, Clean, "--opaque-values";
    dependences::inherited_views, 3000, Clean;
    dependences::returned_views, 3000, Clean;
    dependences::borrowed_views, 3000, Clean;
    dependences::live_views, 3000, Clean;
    dependences::views_of_one_scope, 3000, Clean;
    types::many_types, 1000, Clean;
    types::deep_classes, 1000, Clean;
    types::deep_protocols, 500, Clean;
    types::protocol_dag, 40, CleanOrLimit;
    types::struct_dag, 40, CleanOrLimit;
    types::generic_fanout, 40, CleanOrLimit;
};
