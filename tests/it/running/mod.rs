//! The interpreter.
//!
//! Each file in `test_data/running/` is what Swift makes of the program beside it, and its snapshot
//! is what Swift's own build of that program prints.

mod builtins;
mod faults;
mod hosts;
pub mod random;

use ossein::testing::{Fixture, check_folder};
use ossein::{Pass, Pipeline};

/// A module whose `@main` has this body, after a few declarations. `show %x` hands a
/// `Builtin.Int64` to `putchar`, and `done` returns.
fn program(items: &str, body: &str) -> Fixture {
    let call = "apply %putchar($1) : $@convention(thin) (Builtin.Int64) -> ()";
    let lines = body.lines().map(str::trim).map(|line| match line.split_once(' ') {
        Some(("show", value)) => call.replace("$1", value),
        _ if line == "done" => "%unit = tuple () return %unit".to_owned(),
        _ => line.to_owned(),
    });
    let body = lines.collect::<Vec<_>>().join("\n");
    let reference = "%putchar = function_ref @putchar : $@convention(thin) (Builtin.Int64) -> ()";
    Fixture::new(format!(
        "sil [ossa] @main : $@convention(thin) () -> () {{ bb0: {reference}{body}\n}}
        sil @putchar : $@convention(thin) (Builtin.Int64) -> ()\n{items}"
    ))
}

#[test]
fn programs_print_what_swift_prints_at_each_stage() {
    let (early, usual) = ([Pass::BOX_TO_STACK, Pass::DEFINITE_INIT], Pipeline::default());
    let lowered = [usual.passes(), &[Pass::LOWER_OWNERSHIP]].concat();
    check_folder("test_data/running", |program| {
        let output = program.output(usual.passes());
        assert_eq!(program.output(&early), output);
        assert_eq!(program.output(&lowered), output);
        output
    });
}
