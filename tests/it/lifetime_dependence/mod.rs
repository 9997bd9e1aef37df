//! `lifetime-dependence`. Functions from the builder are in `test_data/builder/dependence.script`.

mod errors;
mod random;
mod widening;

use expect_test::expect;
use ossein::testing::{Fixture, check_folder};
use ossein::{Pass, Pipeline};

const PASS: &[Pass] = &[Pass::LIFETIME_DEPENDENCE];

const PRELUDE: &str = "sil_stage raw
import Builtin
class C {}
struct View: ~Escapable { var size: Builtin.Int64 }
struct Guard: ~Copyable, ~Escapable { var size: Builtin.Int64; deinit }
struct Key: ~Copyable { var pointer: Builtin.RawPointer; deinit }
";

/// The functions that a body calls by name, each with its type.
const CALLEES: [(&str, &str); 14] = [
    ("make", "() -> @owned C"),
    ("key", "() -> @owned Key"),
    ("eat", "(@owned Key) -> ()"),
    ("change", "(@inout C) -> ()"),
    ("none", "() -> @lifetime(immortal) @owned View"),
    ("view", "(@guaranteed C) -> @lifetime(borrow 0) @owned View"),
    ("guard", "(@guaranteed C) -> @lifetime(borrow 0) @owned Guard"),
    ("at", "(Builtin.RawPointer) -> @lifetime(borrow 0) @owned View"),
    ("peek", "(@in_guaranteed C) -> @lifetime(borrow address_for_deps 0) @owned View"),
    ("rest", "(@guaranteed View) -> @lifetime(copy 0) @owned View"),
    ("point", "(@lifetime(borrow 1) @inout View, @guaranteed C) -> ()"),
    ("use", "(@guaranteed View) -> ()"),
    ("keep", "(@guaranteed C) -> ()"),
    ("other", "() -> ()"),
];

/// The function `f`, whose first line is line 8. In its body `use(%0)` stands for a call of one of
/// the [`CALLEES`], and `done` for a `return` of `()`.
fn fixture(ty: &str, body: &str) -> Fixture {
    let line = |line: &str| {
        let (result, call) = line.split_at(line.find("= ").map_or(0, |at| at + 2));
        let name = call.split('(').next().unwrap_or(call);
        match CALLEES.iter().find(|it| it.0 == name) {
            Some((_, ty)) => {
                format!("{result}apply undef{} : $@convention(thin) {ty}\n", &call[name.len()..])
            }
            None if line == "done" => "%unit = tuple ()\nreturn %unit\n".to_owned(),
            None => format!("{line}\n"),
        }
    };
    let body = String::from_iter(body.trim().lines().map(str::trim).map(line));
    Fixture::new(format!("{PRELUDE}sil [ossa] @f : $@convention(thin) {ty} {{\n{body}}}\n"))
}

/// The errors, or else the body after some passes, with calls written as [`fixture`] reads them.
fn after(passes: &[Pass], ty: &str, body: &str) -> String {
    let line = |line: &str| {
        let callee = CALLEES.iter().find(|it| line.ends_with(&format!("(thin) {}", it.1)));
        match (callee, line.split_once(" : $")) {
            (Some((name, _)), Some((call, _))) => call.replace("apply undef", name) + "\n",
            _ => format!("{line}\n"),
        }
    };
    let text = fixture(ty, body).after(passes);
    text.lines()
        .filter(|it| !it.starts_with("sil ") && !matches!(*it, "" | "}"))
        .map(line)
        .collect()
}

#[test]
fn swift_programs_get_their_verdicts() {
    check_folder("test_data/lifetime_dependence", |fixture| {
        ossein::testing::render(&fixture.driver(Pipeline::default().passes()).check())
    });
}

#[test]
fn a_function_without_dependents_asks_no_analysis() {
    let fixture = fixture("(@guaranteed C) -> ()", "bb0(%0 : @guaranteed $C):\nother()\ndone");
    let edit = ["%unit = tuple ()", "%copy = copy_value %0\ndestroy_value %copy\n%unit = tuple ()"];
    expect!["[f] check_lifetime_dependence, parse_function, source_version, verify_structure"]
        .assert_eq(&fixture.recomputed_after(PASS, edit, |driver| _ = driver.check()));
}

#[test]
fn the_body_of_a_callee_is_not_read() {
    let text = format!(
        "{PRELUDE}
        sil [ossa] @rest : $@convention(thin) (@owned View) -> @lifetime(copy 0) @owned View {{
        bb0(%0 : @owned $View):
          return %0
        }}
        sil [ossa] @caller : $@convention(thin) (@owned View) -> @lifetime(copy 0) @owned View {{
        bb0(%0 : @owned $View):
          %1 = function_ref @rest : $@convention(thin) (@owned View) -> @lifetime(copy 0) @owned View
          %2 = apply %1(%0) : $@convention(thin) (@owned View) -> @lifetime(copy 0) @owned View
          return %2
        }}"
    );
    let edit = ["return %0", "%1 = move_value %0\nreturn %1"];
    let recomputed = Fixture::new(text).recomputed_after(PASS, edit, |driver| _ = driver.check());
    assert!(recomputed.contains("rest") && !recomputed.contains("caller"), "{recomputed}");
}
