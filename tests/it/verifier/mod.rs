//! The verifier: one module for each group of rules.

mod control;
mod lifetimes;
mod memory;
mod paths;
mod types;

use expect_test::{Expect, expect};
use ossein::testing::{Fixture, render};
use ossein::{Driver, Pipeline};

const DECLARATIONS: &str = "
class C {
  @_hasStorage var next: C { get set }
}
struct Pair {
  var a: C
  var b: C
}
struct Tagged {
  var object: C
  var tag: Builtin.Int1
}
enum Three {
  case one(C)
  case two(Pair)
  case none
}
sil @read : $@convention(thin) (@in_guaranteed C) -> ()
";

/// A module with one function. `;` separates instructions within a line of `body`.
fn module(head: &str, body: &str) -> String {
    format!("sil {head} {{{}\n}}\n{DECLARATIONS}", body.replace(';', "\n"))
}

/// Each error and label beside the instruction that it points at.
fn errors(text: &str) -> String {
    let mut shown = String::new();
    for line in render(&Fixture::new(text).driver(&[]).check()).lines() {
        let (place, message) = line.split_once(": ").unwrap();
        let Ok(number) = place.trim().parse::<usize>() else {
            shown += &format!("{line}\n");
            continue;
        };
        let inst = text.lines().nth(number - 1).unwrap().split(" : ").next().unwrap().trim();
        shown += &match message.strip_prefix("invalid_ir: ") {
            Some(message) => format!("[{inst}] {message}\n"),
            None => format!("  [{inst}] {message}\n"),
        };
    }
    shown
}

fn ossa(signature: &str, body: &str) -> String {
    module(&format!("[ossa] @f : $@convention(thin) {signature}"), body)
}

#[track_caller]
fn rejects(signature: &str, body: &str, expect: Expect) {
    let errors = errors(&ossa(signature, body));
    assert!(!errors.is_empty(), "the function is accepted");
    expect.assert_eq(&errors);
}

#[track_caller]
fn accepts(signature: &str, body: &str) {
    assert_eq!(errors(&ossa(signature, body)), "");
}

#[test]
fn a_function_can_ask_not_to_be_verified() {
    let leak = "\nbb0(%0 : @owned $C):; return undef : $()";
    for attribute in ["sil.verify_none", "verify.ownership.sil.never"] {
        let head =
            format!("[ossa] [_semantics \"{attribute}\"] @f : $@convention(thin) (@owned C) -> ()");
        assert_eq!(errors(&module(&head, leak)), "");
    }
}

#[test]
fn errors_stop_at_twenty_for_a_function() {
    let leaks: String = (0..100).map(|n| format!("; %{n} = alloc_ref $C")).collect();
    let text = ossa("() -> ()", &format!("\nbb0:{leaks}; return undef : $()"));
    assert_eq!(Fixture::new(text).driver(&[]).check().len(), 20);
}

#[test]
fn an_edit_verifies_only_the_functions_that_it_can_break() {
    let text = ossa(
        "(@in Pair) -> ()",
        "
        bb0(%0 : $*Pair):
          %g = function_ref @g : $@convention(thin) () -> ()
          destroy_addr %0 // gone
          return undef : $()",
    ) + "sil @g : $@convention(thin) () -> () {\nbb0:\n  unreachable\n}\n";
    let verified_after = |old: &str, new: &str| {
        let mut driver = Driver::new(Pipeline::new([])).with_profiling();
        for text in [text.clone(), text.replacen(old, new, 1)] {
            driver.take_recomputed();
            driver.set_text("test.sil", &text);
            assert_eq!(render(&driver.check()), "");
        }
        format!("{}: {}\n", old.trim(), driver.take_recomputed())
    };
    let edits = [
        ("// gone", "// destroyed"),
        ("  destroy_addr", "  debug_step\n  destroy_addr"),
        ("  unreachable", "  debug_step\n  unreachable"),
        ("sil @g", "sil hidden @g"),
        ("var b: C", "var b: Tagged"),
    ];
    expect![[r#"
        // gone: [] parse_function, source_version
        destroy_addr: [f] access_paths, dead_end_blocks, ownership, parse_function, predecessors, rpo, source_version, uses, verify, verify_structure
        unreachable: [g] dead_end_blocks, ownership, parse_function, predecessors, rpo, source_version, uses, verify, verify_structure
        sil @g: [g] declared_type, ownership, parse_function, source_version, verify, verify_structure
        var b: C: [f] decl_head x5, nonescapable, outlines_under x2, type_decl x2, type_facts, verify
    "#]].assert_eq(&edits.map(|(old, new)| verified_after(old, new)).concat());
}
