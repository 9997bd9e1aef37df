//! The driver's answers follow edits, whatever a host's pass reads and whatever it declares.

use std::sync::atomic::{AtomicBool, Ordering};

use expect_test::expect;
use ossein::ir::{Editor, Function, Name, Origin};
use ossein::testing::render_with_primary_labels;
use ossein::transform::Outcome;
use ossein::{Code, Db, Diagnostic, Driver, Pass, PassFn, Pipeline};

use super::samples::*;

fn requiring(function: Function<'_>, holds: bool) -> Outcome<'_> {
    let error = Diagnostic::new(Code::Unsupported, Origin::FUNCTION, "something is missing");
    if holds { Outcome::ok(function) } else { Outcome::failed(function, [error]) }
}

/// The pass refuses `@one` until the edit, which does not touch that function.
#[track_caller]
fn check_edit_is_seen(pass: PassFn, edit: impl FnOnce(&mut Driver)) {
    #[expect(deprecated, reason = "a false promise must do no harm")]
    let pass = Pass::new("host", pass).reading_only_callees();
    let mut driver = Driver::new(Pipeline::default().with_pass_at(1, pass));
    driver.set_function(&constant("one", 1)).unwrap();
    assert_eq!(driver.check().len(), 1);
    edit(&mut driver);
    assert_eq!(driver.check(), []);
    assert_equals_fresh(&driver);
}

#[salsa::tracked]
fn needs_main<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    requiring(function, db.function(Name::new(db, "main")).is_some())
}

#[test]
fn a_pass_may_read_a_function_that_no_body_names() {
    check_edit_is_seen(needs_main, |it| it.set_function(&constant("main", 0)).unwrap());
}

#[salsa::tracked]
fn needs_type<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    requiring(function, db.type_decl(Name::new(db, "Marker")).is_some())
}

#[salsa::tracked]
fn needs_global<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    requiring(function, db.global(Name::new(db, "marker")).is_some())
}

#[test]
fn a_pass_may_read_any_type_or_global() {
    check_edit_is_seen(needs_type, |it| it.set_type("class Marker {}").unwrap());
    check_edit_is_seen(needs_global, |it| {
        it.set_text("", &(it.text() + "sil_global @marker : $Builtin.Int1\n"));
    });
}

static IS_ALLOWED: AtomicBool = AtomicBool::new(false);

#[salsa::tracked]
fn needs_permission<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    db.report_untracked_read();
    requiring(function, IS_ALLOWED.load(Ordering::SeqCst))
}

#[test]
fn a_pass_with_an_untracked_read_runs_again_after_any_edit() {
    check_edit_is_seen(needs_permission, |driver| {
        IS_ALLOWED.store(true, Ordering::SeqCst);
        driver.set_function(&constant("other", 0)).unwrap();
    });
}

/// Only changes a function while `@marker` exists.
#[salsa::tracked]
fn marks<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let mut editor = Editor::new(db, function);
    if db.function(Name::new(db, "marker")).is_some() {
        editor.header_mut().attributes.push(Name::new(db, "marked"));
    }
    Outcome::ok(editor.finish())
}

#[test]
fn what_a_pass_reads_reaches_the_copies_of_closures_and_is_named_as_the_cause() {
    let pipeline = Pipeline::default().with_pass_at(1, Pass::new("marks", marks));
    let mut driver = Driver::new(pipeline).with_profiling();
    let items = [PRELUDE, COPYABLE, &owner("f", true, &call("inner")), &closure("inner", "")];
    driver.set_text("test.sil", &items.concat());
    driver.take_recomputed();

    driver.set_function("sil @marker : $@convention(thin) () -> ()").unwrap();
    driver.check();
    let causes = format!("{:?}", driver.take_recomputed().causes);
    assert_eq!(causes, r#"{"f": [Function("marker")], "inner": [Function("marker")]}"#);
    assert_eq!(driver.print(Default::default()).matches("[marked]").count(), 3);
    assert_equals_fresh(&driver);
}

#[salsa::tracked]
fn dislikes_values<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let value = function.body(db).values().next().unwrap();
    let plain = Diagnostic::new(Code::Unsupported, Origin::FUNCTION, "there is a value");
    let worded = plain.clone().with_value(value).with_primary_label("`{value}` is made in here");
    Outcome::failed(function, [plain, worded])
}

#[test]
fn a_pass_may_word_the_label_of_its_errors_place() {
    let mut driver = Driver::new(Pipeline::new([Pass::new("fussy", dislikes_values)]));
    driver.set_function(&constant("one", 1)).unwrap();
    let expect = expect![[r#"
        1: unsupported: there is a value
          1: cannot be handled
        1: unsupported: there is a value
          1: `%value` is made in here
    "#]];
    expect.assert_eq(&render_with_primary_labels(&driver.check()));
}
