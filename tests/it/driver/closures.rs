//! Specialized closures, and the originals that they supersede.

use expect_test::expect;
use ossein::ir::Name;
use ossein::testing::render;
use ossein::{Dialect, Driver, PrintOptions, print_function};

use super::samples::*;

fn heads(text: &str) -> String {
    let defined = text.lines().filter(|line| line.starts_with("sil ") && line.ends_with('{'));
    defined.flat_map(|line| [line.split(" : ").next().unwrap(), "\n"]).collect()
}

fn nested() -> Driver {
    let (outer, inner) = (closure("outer", &capture("inner")), closure("inner", &refill()));
    driver_of(&[NONCOPYABLE, &owner("f", true, &capture("outer")), &outer, &inner])
}

#[test]
fn an_original_that_only_another_original_refers_to_has_no_errors() {
    let driver = nested();
    assert_eq!(driver.check(), []);
    expect![[r#"
        sil [ossa] @f
        sil private [ossa] @outer
        sil private [ossa] [_semantics "sil.optimizer.moveonly.diagnostic.ignore"] @inner
        sil private [ossa] @outerTf0s_n
        sil private [ossa] @innerTf0s_n
    "#]]
    .assert_eq(&heads(&driver.print(Dialect::default())));
}

#[test]
fn an_original_has_its_errors_for_as_long_as_it_has_a_user() {
    let mut driver = nested();
    assert_eq!(driver.check_function("inner"), Some(vec![]));
    driver.set_function(&owner("g", true, &(call("inner") + &call("escape")))).unwrap();
    expect![[r#"
        46: consume_borrowed: `s` cannot be consumed, since an escaping closure shares it
          45: borrowed here
    "#]]
    .assert_eq(&render(&driver.check_function("inner").unwrap()));
    driver.remove_function("g");
    assert_eq!(driver.check(), []);
}

#[test]
fn a_superseded_original_is_still_verified() {
    let leaky = closure("inner", "  %leak = copy_value %box\n");
    let mut driver = nested();
    driver.set_function(&leaky).unwrap();
    expect![[r#"
        46: invalid_ir: the owned value `%leak` is not consumed before `return`
          44: `%leak` is defined here
    "#]]
    .assert_eq(&render(&driver.check()));
}

#[test]
fn a_copy_whose_name_the_input_has_taken_gets_another() {
    let mut driver = nested();
    driver.set_text("test.sil", &driver.print(Dialect::default()));
    driver.set_function(&owner("g", true, &capture("inner"))).unwrap();
    assert_eq!(driver.check(), []);
    expect![[r#"
        sil [ossa] @f
        sil private [ossa] @outer
        sil private [ossa] [_semantics "sil.optimizer.moveonly.diagnostic.ignore"] @inner
        sil private [ossa] @outerTf0s_n
        sil private [ossa] @innerTf0s_n
        sil [ossa] @g
        sil private [ossa] [_semantics "sil.optimizer.moveonly.diagnostic.ignore"] @innerTf0s_n_1
    "#]]
    .assert_eq(&heads(&driver.print(Dialect::default())));
}

#[test]
fn a_host_without_a_driver_gets_the_same_functions() {
    let driver = nested();
    let (db, names) = (driver.db(), ["f", "outer", "inner"]);
    let runs = driver.pipeline().run_module(db, &names.map(|name| Name::new(db, name)));
    assert!(runs.iter().all(|run| run.diagnostics().is_empty()));
    let texts: Vec<_> =
        runs.iter().map(|it| print_function(db, it.output(), Dialect::default())).collect();
    let expected = names.map(|name| driver.output(name, Dialect::default()).unwrap());
    assert_eq!(texts.join("\n"), expected.join("\n"));
}

#[test]
fn keeping_going_leaves_a_faulty_function_as_it_came_with_the_closure_that_it_needs() {
    let (faulty, inner) = (owner("f", false, &capture("inner")), closure("inner", &refill()));
    let driver = driver_of(&[NONCOPYABLE, &faulty, &owner("g", true, &capture("inner")), &inner]);
    let text = driver.print_with(PrintOptions::default().with_keep_going(true));
    assert!(text.contains(&faulty) && text.contains(&inner));
    assert_eq!(text.matches("mark_uninitialized").count(), 1);

    let mut again = Driver::default();
    again.set_text("test.sil", &text);
    assert_eq!(again.check(), driver.check());
}

#[test]
fn keeping_going_prints_a_faulty_copy_as_it_was_made() {
    let emptied = refill().replace("  store %new to [init] %marked\n", "  destroy_value %new\n");
    let inner = closure("inner", &emptied);
    let driver = driver_of(&[NONCOPYABLE, &owner("f", true, &capture("inner")), &inner]);
    assert_eq!(driver.check()[0].function.as_deref(), Some("inner"));
    let text = driver.print_with(PrintOptions::default().with_keep_going(true));
    assert!(text.contains(&inner) && heads(&text).ends_with("@innerTf0s_n\n"), "{text}");
    assert_eq!(text.matches("mark_unresolved_non_copyable_value").count(), 2);
}

#[test]
fn a_copy_changes_its_name_when_a_function_takes_it_and_when_that_goes() {
    let mut driver = nested();
    assert_eq!(driver.check(), []);
    driver.set_function(&constant("outerTf0s_n", 0)).unwrap();
    assert!(heads(&driver.print(Dialect::default())).contains("@outerTf0s_n_1\n"));
    assert_equals_fresh(&driver);
    driver.remove_function("outerTf0s_n");
    assert_equals_fresh(&driver);
}
