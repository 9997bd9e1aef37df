//! Calls between a host and a program, and what a run recomputes.

use expect_test::expect;
use ossein::interpret::{Interpreter, Value};
use ossein::testing::{Built, Fixture};
use ossein::{Code, Driver, Pipeline};

use crate::builder::{Host, PRELUDE};

const MODULE: &str = "
struct Entry { var name: Builtin.RawPointer; var size: Optional<Builtin.FPIEEE32> }
sil @change : $@convention(thin) (Entry) -> Entry
sil @f : $@convention(thin) (Entry) -> Entry {
bb0(%0 : $Entry):
  %1 = function_ref @change : $@convention(thin) (Entry) -> Entry
  %2 = apply %1(%0) : $@convention(thin) (Entry) -> Entry
  return %2
}
sil @main : $@convention(thin) () -> Builtin.Int64 {
bb0:
  %0 = function_ref @g : $@convention(thin) () -> Builtin.Int64
  %1 = apply %0() : $@convention(thin) () -> Builtin.Int64
  return %1
}
sil @g : $@convention(thin) () -> Builtin.Int64 {
bb0:
  %0 = integer_literal $Builtin.Int64, 1
  return %0
}";

fn entry(name: &str, size: Option<f64>) -> Value {
    let size = Value::Case(size.iter().len(), size.map(|it| Value::Float(it).into()));
    Value::Aggregate(vec![Value::Bytes(name.into()), size])
}

fn through_host(answer: Result<Value, String>) -> Result<Value, (Code, String)> {
    let driver = Fixture::new(MODULE).driver(&[]);
    let mut interpreter =
        Interpreter::new(driver.db(), driver.pipeline()).with_function("change", |args| {
            assert_eq!(args, [entry("old", Some(1.5))]);
            answer.clone()
        });
    let result = interpreter.call("f", &[entry("old", Some(1.5))]);
    result.map_err(|stop| (stop.diagnostic.code, stop.diagnostic.message))
}

#[test]
fn values_pass_both_ways() {
    assert_eq!(through_host(Ok(entry("new", None))), Ok(entry("new", None)));
}

#[test]
fn a_host_may_fail_and_must_answer_with_the_right_type() {
    assert_eq!(through_host(Err("no disk".into())), Err((Code::Trap, "no disk".into())));
    let message = "the host's `3` is not of the type `Entry`";
    assert_eq!(through_host(Ok(Value::Int(3))), Err((Code::InvalidIr, message.into())));
}

#[test]
fn a_function_that_nobody_supplies_is_refused() {
    let driver = Fixture::new(MODULE).driver(&[]);
    let mut interpreter = Interpreter::new(driver.db(), driver.pipeline());
    let mut refusal =
        |name| interpreter.call(name, &[entry("", None)]).unwrap_err().diagnostic.message;
    expect![[r#"
        `@change` has no body, and the host does not supply it
        `@change` has no body
        there is no function `@h`
        `@g` takes 0 arguments, not 1"#]]
    .assert_eq(&["f", "change", "h", "g"].map(&mut refusal).join("\n"));
}

#[test]
fn after_an_edit_only_the_edited_function_is_prepared_again() {
    let run = |driver: &Driver| {
        drop(Interpreter::new(driver.db(), driver.pipeline()).call("main", &[]).unwrap())
    };
    let after = |edit| Fixture::new(MODULE).recomputed_after(&[], edit, run);
    expect!["[g] ownership, parse_function, prepared, step_marks, verify_structure"]
        .assert_eq(&after(["Int64, 1", "Int64, 2"]));
    expect!["[] parse_function, source_version"].assert_eq(&after(["Int64, 1", "Int64, 1 // why"]));
}

#[test]
fn built_functions_have_a_snapshot_of_their_run() {
    let script =
        "(fn main () (let file (open 98)) (log 97) (close file)\n(fail))\n(fn fail ()\n(trap))";
    let host = Host::new(&format!("{script}\n{PRELUDE}"), false);
    Built::new(&host, &["main"]).check_output(
        Pipeline::default().passes(),
        expect![[r#"
        ab
        @fail:4: trap: the program has trapped
          @main:2: called from `main`
    "#]],
    );
}
