//! Compiling once, in rounds whose memos are freed.

use std::io;
use std::num::NonZeroUsize;

use ossein::{Cache, Dialect, Driver, Pipeline};

use super::samples::*;

/// A module in which each of these items has a round of its own.
fn in_rounds(items: &[String]) -> String {
    let padding = format!("// {}\n", "-".repeat(1 << 20));
    [PRELUDE, NONCOPYABLE, &items.join(&padding)].concat()
}

/// `inner` has errors unless all its users call a copy, and is compiled before some of them.
fn items(last_user: &str) -> Vec<String> {
    vec![
        owner("first", true, &capture("outer")),
        closure("inner", &refill()) + &constant("one", 1),
        closure("outer", &capture("inner")),
        owner("last", true, last_user) + &constant("two", 2),
    ]
}

fn with_text(mut driver: Driver, text: &str) -> Driver {
    driver.set_text("test.sil", text);
    driver
}

fn written_once(driver: &mut Driver) -> String {
    let mut bytes = Vec::new();
    assert_eq!(driver.write_once(Dialect::default(), &mut bytes).unwrap(), driver.check());
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_answers_are_those_of_a_driver_that_keeps_its_memos() {
    for (last_user, errors) in [(capture("inner"), 0), (call("inner") + &call("escape"), 1)] {
        let text = in_rounds(&items(&last_user));
        let keeper = with_text(Driver::default(), &text);
        assert_eq!(keeper.check().len(), errors);
        for threads in [1, 2].map(|it| NonZeroUsize::new(it).unwrap()) {
            let fresh = || with_text(Driver::default().with_threads(threads), &text);
            assert_eq!(fresh().check_once(), keeper.check());
            let mut driver = fresh();
            assert!(written_once(&mut driver) == keeper.print(Dialect::default()));
            assert_eq!(driver.check(), keeper.check());
        }
    }
}

#[test]
fn the_analyses_of_earlier_rounds_are_freed_and_not_computed_again() {
    let text = in_rounds(&Vec::from_iter((0..5).map(|at| constant(&format!("f{at}"), at))));
    let mut driver = with_text(Driver::default().with_profiling(), &text);
    written_once(&mut driver);
    assert_eq!(driver.check(), []);
    assert_eq!(driver.take_recomputed().profile.executed["verify"], 5);
    assert_eq!(driver.memory()["verify"].count, 2);
}

#[test]
fn closures_that_every_round_reads_are_not_parsed_in_every_round() {
    const COUNT: usize = 8;
    let link = |at: usize| closure(&format!("c{at}"), &call(&format!("c{}", (at + 1) % COUNT)));
    let round = |at: usize| owner(&format!("f{at}"), true, &call("c0")) + &link(at);
    let text = in_rounds(&Vec::from_iter((0..COUNT).map(round)));
    let [once, keeping] = [true, false].map(|is_once| {
        let mut driver = with_text(Driver::default().with_profiling(), &text);
        assert_eq!(if is_once { driver.check_once() } else { driver.check() }, []);
        driver.take_recomputed().profile.executed["parse_function"]
    });
    assert!(once <= 2 * keeping, "{once} against {keeping}");
}

#[test]
fn edits_may_still_come_before_and_after() {
    let mut driver = with_text(Driver::default(), &in_rounds(&items(&capture("inner"))));
    assert_eq!(driver.check(), []);
    driver.set_function(&owner("first", false, "")).unwrap();
    // No user of `outer` is left, so it is not superseded, and neither is `inner`.
    let faulty = Vec::from_iter(driver.check_once().into_iter().filter_map(|it| it.function));
    assert_eq!(faulty, ["first", "inner"]);
    driver.set_type(COPYABLE).unwrap();
    driver.set_function(&closure("inner", "")).unwrap();
    driver.remove_function("first");
    assert!(written_once(&mut driver) == driver.print(Dialect::default()));
    driver.set_function(&constant("one", 11)).unwrap();
    assert_equals_fresh(&driver);
}

#[test]
fn a_freed_callee_keeps_its_type_though_its_body_has_seen_a_later_edit() {
    let ty = "$@convention(thin) () -> ()";
    let caller = owner("caller", true, &format!("  %f = function_ref @callee : {ty}\n"));
    let text = in_rounds(&[owner("callee", true, ""), constant("one", 1), caller]);
    let mut driver = with_text(Driver::default(), &text);
    driver.set_type(COPYABLE).unwrap();
    assert_eq!(driver.check(), []);
    assert_eq!(driver.check_once(), []);
    assert_eq!(driver.check_function("caller"), Some(vec![]));
    assert_equals_fresh(&driver);
}

#[test]
fn nothing_is_printed_after_an_error() {
    let text = in_rounds(&[constant("one", 1), owner("faulty", false, ""), constant("two", 2)]);
    let written = written_once(&mut with_text(Driver::default(), &text));
    assert_eq!(["@one", "@faulty", "@two"].map(|it| written.contains(it)), [true, false, false]);
}

#[test]
fn a_cache_is_filled_and_then_spares_all_passes() {
    let (folder, text) = (tempfile::tempdir().unwrap(), in_rounds(&items(&capture("inner"))));
    let expected = with_text(Driver::default(), &text).print(Dialect::default());
    let has_compiled = [0, 1].map(|_| {
        let cache = Cache::open(folder.path()).unwrap();
        let driver = Driver::new(Pipeline::default()).with_profiling().with_cache(cache.clone());
        let mut driver = with_text(driver, &text);
        assert!(written_once(&mut driver) == expected);
        cache.save().unwrap();
        driver.take_recomputed().profile.executed.contains_key("move_only")
    });
    assert_eq!(has_compiled, [true, false]);
}

#[test]
fn a_writer_that_fails_still_leaves_the_module_checked() {
    let text = in_rounds(&[constant("one", 1), owner("faulty", false, "")]);
    let mut driver = with_text(Driver::default(), &text);
    let error = driver.write_once(Dialect::default(), &mut [0; 10][..]).unwrap_err();
    assert_eq!(error.kind(), io::ErrorKind::WriteZero);
    assert_eq!(driver.check()[0].function.as_deref(), Some("faulty"));
}
