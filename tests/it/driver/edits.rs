//! Edits to single items, and what they recompute.

use expect_test::{Expect, expect};
use ossein::ir::Name;
use ossein::testing::render;
use ossein::{Dialect, Driver, EditError};

use super::samples::*;

fn compiled() -> Driver {
    let (f, inner) = (owner("f", true, &call("inner")), closure("inner", ""));
    let mut driver = driver_of(&[COPYABLE, &f, &inner, &constant("one", 1)]);
    assert_eq!(driver.check(), []);
    driver.take_recomputed();
    driver
}

#[track_caller]
fn check_causes(edit: impl FnOnce(&mut Driver), expect: Expect) {
    let mut driver = compiled();
    edit(&mut driver);
    driver.check();
    expect.assert_eq(&format!("{:?}", driver.take_recomputed().causes));
    assert_equals_fresh(&driver);
}

#[test]
fn an_edit_to_a_body_recomputes_that_function() {
    check_causes(
        |it| it.set_function(&constant("one", 2)).unwrap(),
        expect![[r#"{"one": [OwnCode]}"#]],
    );
    check_causes(
        |it| it.set_function(&constant("two", 2)).unwrap(),
        expect![[r#"{"two": [OwnCode]}"#]],
    );
}

#[test]
fn a_closure_reaches_its_user_only_when_it_starts_to_let_the_box_escape() {
    let harmless = closure("inner", "  %unused = tuple ()\n");
    check_causes(|it| it.set_function(&harmless).unwrap(), expect![[r#"{"inner": [OwnCode]}"#]]);
    check_causes(
        |it| it.set_function(&closure("inner", &call("escape"))).unwrap(),
        expect![[r#"{"f": [Function("inner")], "inner": [OwnCode]}"#]],
    );
    check_causes(
        |it| assert!(it.remove_function("inner")),
        expect![[r#"{"f": [Function("inner")]}"#]],
    );
}

#[test]
fn a_type_is_the_cause_and_not_the_text_that_moved_with_it() {
    let edit = |driver: &mut Driver| {
        let text = driver.text().replace("bb0", "entry").replace("class C {}", "struct C {}");
        driver.set_text("test.sil", &text);
    };
    check_causes(edit, expect![[r#"{"f": [Type("C")]}"#]]);
}

#[test]
fn the_same_text_with_other_line_breaks_executes_nothing() {
    let mut driver = compiled();
    driver
        .set_text("test.sil", &format!("\u{feff}// New.\n{}", driver.text()).replace('\n', "\r\n"));
    assert_eq!(driver.check(), []);
    assert_eq!(driver.take_recomputed().to_string(), "[] ");
}

#[test]
fn a_question_about_one_function_compiles_no_other() {
    let mut driver = driver_of(&[COPYABLE, &owner("f", false, ""), &constant("one", 1)]);
    assert_eq!(driver.check_function("one"), Some(vec![]));
    assert_eq!(driver.check_function("two"), None);
    expect![[r#"
        sil [ossa] @one : $@convention(thin) () -> Builtin.Int64 {
        bb0:
          %0 = integer_literal $Builtin.Int64, 1
          return %0
        }
    "#]]
    .assert_eq(&driver.output("one", Dialect::NoOperandTypes).unwrap());
    let recomputed = driver.take_recomputed();
    assert_eq!(Vec::from_iter(recomputed.functions), ["one"]);
    assert_eq!(recomputed.profile.executed["parse_function"], 1);
}

#[test]
fn an_error_follows_its_function_down_the_file_without_being_recomputed() {
    let mut driver = driver_of(&[COPYABLE, &constant("one", 1), &owner("f", false, "")]);
    let line = driver.check()[0].primary.location.line;
    driver.take_recomputed();
    driver.set_function(&constant("one", 1).replace("bb0:", "\n\nbb0:")).unwrap();
    assert_eq!(driver.check()[0].primary.location.line, line + 2);
    assert_eq!(driver.take_recomputed().functions.len(), 0);
}

#[test]
fn items_on_one_line_have_their_columns() {
    let driver = driver_of(&["struct A {}; struct B {}; sil_stage odd; sil_stage odder"]);
    let places = driver.check().into_iter().map(|it| it.primary.location);
    assert_eq!(Vec::from_iter(places.map(|it| (it.line, it.column))), [(7, 27), (7, 42)]);
}

#[test]
fn a_text_that_is_not_one_item_is_refused_and_changes_nothing() {
    let mut driver = compiled();
    let before = driver.text();
    for text in ["", "// nothing", "sil @", COPYABLE, &(constant("a", 1) + &constant("b", 2))] {
        assert_eq!(driver.set_function(text), Err(EditError::NotOneFunction), "{text}");
    }
    for text in ["", "struct A {}\nstruct B {}", &constant("a", 1)] {
        assert_eq!(driver.set_type(text), Err(EditError::NotOneType), "{text}");
    }
    assert!(!driver.remove_function("absent") && !driver.remove_type("Absent"));
    assert_eq!(driver.text(), before);
}

#[test]
fn a_function_without_its_closing_brace_spoils_no_other_item() {
    let mut driver = driver_of(&[&constant("one", 1), COPYABLE, &owner("f", true, "")]);
    driver.set_function(&constant("one", 1).replace('}', "")).unwrap();
    expect![[r#"
        7: syntax: this `{` is not closed
    "#]]
    .assert_eq(&render(&driver.check()));
    driver.set_text("test.sil", &driver.text());
    assert_equals_fresh(&driver);
}

#[test]
fn the_second_of_two_functions_with_one_name_takes_over_when_the_first_goes() {
    let mut driver = driver_of(&[&constant("one", 1), &constant("one", 2)]);
    expect![[r#"
        12: syntax: `@one` is declared twice
    "#]]
    .assert_eq(&render(&driver.check()));
    driver.set_text("test.sil", &driver.text().replace(&constant("one", 1), ""));
    assert!(driver.output("one", Dialect::default()).unwrap().contains("Int64, 2"));
}

#[test]
fn options_may_follow_the_text() {
    let mut driver = Driver::default();
    driver.set_text("test.sil", "import M\nsil @f : $@convention(thin) (Pair) -> ()\n");
    let interface = |module: &str| (module == "M").then(|| "public struct Pair {}".to_owned());
    let driver = driver.with_importer(interface).with_profiling();
    assert!(driver.function("f").is_some());
    assert!(driver.db().type_decl(Name::new(driver.db(), "Pair")).is_some());
}

#[test]
fn what_the_database_keeps_levels_off() {
    let mut driver = compiled();
    let mut memos_after = |edits| {
        for edit in 0..edits {
            let statements = if edit % 2 == 0 { call("escape") } else { String::new() };
            driver.set_function(&closure("inner", &statements)).unwrap();
            driver.check();
        }
        driver.memory().values().map(|memory| memory.count).sum::<usize>()
    };
    assert_eq!(memos_after(10), memos_after(100));
}

#[test]
fn a_function_that_was_left_alone_for_many_edits_is_not_parsed_again() {
    let function = |name: &str, bits: u32| {
        format!("sil @{name} : $@convention(thin) (Builtin.Int{bits}) -> ()\n")
    };
    let old: String = (1..200).map(|bits| function(&format!("old{bits}"), bits)).collect();
    let mut driver = driver_of(&[COPYABLE, &old]);
    driver.take_recomputed();
    // Each of these brings a type that is new, which salsa could put in the place of an old one.
    for bits in 200..400 {
        assert_eq!(driver.check(), []);
        driver.set_function(&function("edited", bits)).unwrap();
    }
    driver.check();
    driver.take_recomputed();
    driver.set_type("class Unused {}").unwrap();
    driver.check();
    assert_eq!(driver.take_recomputed().profile.executed.get("parse_function"), None);
}

#[test]
fn each_function_keeps_its_swift_name_through_edits_to_its_neighbours() {
    let named =
        |name: &str| format!("\n// {name}(), scope 1\n{}", constant(&format!("$s{name}"), 1));
    let mut driver = driver_of(&[&named("a"), &named("b"), &named("c"), "// The end.\n"]);
    driver.set_function(&constant("$sa", 2)).unwrap();
    driver.remove_function("$sb");
    driver.set_function(&constant("$sd", 2)).unwrap();
    let names = ["$sa", "$sb", "$sc", "$sd"].map(|name| driver.swift_name(name));
    assert_eq!(names, [Some("a()"), None, Some("c()"), None]);
    assert_equals_fresh(&driver);
}

#[test]
fn a_persons_comment_is_no_swift_name() {
    let items = ["// Returns one.\n", &constant("one", 1), "// CHECK: @$s2\n", &constant("$s2", 2)];
    let driver = driver_of(&items);
    assert_eq!(["one", "$s2"].map(|name| driver.swift_name(name)), [None, None]);
}

#[test]
fn no_more_functions_are_recomputed_than_there_are() {
    let declaration = "sil @pure : $@convention(thin) () -> () {\n[global: ]\n}\n";
    let mut driver = driver_of(&[COPYABLE, declaration, &constant("one", 1)]);
    driver.check();
    let recomputed = driver.take_recomputed();
    assert_eq!((recomputed.functions.len(), recomputed.total), (2, 2));
}

#[test]
fn a_function_that_was_left_alone_for_many_edits_keeps_the_facts_about_its_types() {
    let function = |name: &str, bits: u32| {
        let ty = format!("(T, Builtin.Int{bits})");
        format!(
            "sil [ossa] @{name} : $@convention(thin) <T> (@in {ty}) -> () {{
             bb0(%0 : $*{ty}):\n  destroy_addr %0\n  unreachable\n}}\n"
        )
    };
    let old: String = (1..100).map(|bits| function(&format!("old{bits}"), bits)).collect();
    let mut driver = driver_of(&[COPYABLE, &old]);
    for bits in 100..200 {
        driver.set_function(&function("edited", bits)).unwrap();
        assert_eq!(driver.check(), []);
    }
    driver.take_recomputed();
    driver.set_type("class Unused {}").unwrap();
    driver.check();
    assert_eq!(driver.take_recomputed().functions, [].into());
}

#[test]
fn a_function_is_not_recomputed_for_getting_its_first_caller() {
    let ty = "$@convention(thin) () -> Builtin.Int64";
    let caller =
        constant("two", 2).replace("bb0:", &format!("bb0:\n  %f = function_ref @one : {ty}"));
    check_causes(|it| it.set_function(&caller).unwrap(), expect![[r#"{"two": [OwnCode]}"#]]);
}
