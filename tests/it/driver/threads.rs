//! Readers on other threads, cancellation and panics.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use expect_test::expect;
use ossein::ir::Function;
use ossein::testing::render;
use ossein::transform::Outcome;
use ossein::{Db, Dialect, Driver, Pass, Pipeline};

use super::samples::*;

const FUNCTIONS: usize = 60;

/// Every function returns the number of the version.
fn version(number: usize) -> String {
    (0..FUNCTIONS).map(|at| constant(&format!("f{at}"), number)).collect()
}

fn versions_in(text: &str) -> Vec<usize> {
    text.lines().filter_map(|line| line.split_once("Int64, ")?.1.parse().ok()).collect()
}

fn on_threads(pipeline: Pipeline, threads: usize) -> Driver {
    Driver::new(pipeline).with_threads(NonZeroUsize::new(threads).unwrap())
}

#[test]
fn readers_see_whole_versions_and_never_one_that_was_replaced_before_they_asked() {
    const LAST: usize = 60;
    let mut driver = on_threads(Pipeline::default(), 2);
    driver.set_text("test.sil", &version(0));
    let finished = AtomicUsize::new(0);
    thread::scope(|scope| {
        for reader in [driver.reader(), driver.reader(), driver.reader()] {
            let finished = &finished;
            scope.spawn(move || {
                let mut seen = 0;
                while seen < LAST {
                    let at_least = finished.load(Ordering::SeqCst);
                    let Ok(text) = reader.read(|it| it.print(Dialect::default())) else { continue };
                    seen = versions_in(&text)[0];
                    assert_eq!(versions_in(&text), [seen; FUNCTIONS]);
                    assert!(seen >= at_least, "version {seen} was read after {at_least} was set");
                }
            });
        }
        for number in 1..=LAST {
            driver.set_text("test.sil", &version(number));
            finished.store(number, Ordering::SeqCst);
            thread::sleep(std::time::Duration::from_micros(300 * (number as u64 % 20)));
        }
    });
    assert_equals_fresh(&driver);
}

static IS_STALLING: AtomicBool = AtomicBool::new(true);
static HAS_STALLED: AtomicBool = AtomicBool::new(false);

#[salsa::tracked]
fn stalls<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    while function.name(db).as_str(db) == "f30" && IS_STALLING.load(Ordering::SeqCst) {
        HAS_STALLED.store(true, Ordering::SeqCst);
        db.unwind_if_revision_cancelled();
        thread::yield_now();
    }
    Outcome::ok(function)
}

#[test]
fn an_edit_cancels_a_reader_in_the_middle_of_a_pass_and_it_can_ask_again() {
    let mut driver = on_threads(Pipeline::new([Pass::new("stalls", stalls)]), 2);
    driver.set_text("test.sil", &version(0).replace("@f59 :", "@f59 : ?"));
    let reader = driver.reader();
    let asking = thread::spawn(move || (reader.read(|module| module.check()), reader));
    while !HAS_STALLED.load(Ordering::SeqCst) {
        thread::yield_now();
    }
    driver.set_function(&constant("f0", 1)).unwrap();
    IS_STALLING.store(false, Ordering::SeqCst);
    let (first, reader) = asking.join().unwrap();
    assert!(first.is_err());
    assert_eq!(reader.read(|module| module.check().len()), Ok(1));
    assert_equals_fresh(&driver);
}

#[salsa::tracked]
fn dislikes_13<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let body = function.body(db);
    let mut literals = body.insts().filter_map(|inst| body[inst].literal());
    assert!(literals.all(|it| it.as_str(db) != "13"), "unlucky");
    Outcome::ok(function)
}

#[test]
fn a_panic_is_an_error_of_its_function_alone_until_that_is_mended() {
    for threads in [1, 3] {
        let mut driver = on_threads(Pipeline::new([Pass::new("fussy", dislikes_13)]), threads);
        driver.set_text("test.sil", &version(0));
        driver.set_function(&constant("f1", 13)).unwrap();
        expect!["6: internal: internal error while compiling this function: unlucky\n"]
            .assert_eq(&render(&driver.check()));
        assert_eq!(driver.check_function("f1"), Some(driver.check()));
        assert_eq!(versions_in(&driver.print(Dialect::default())).len(), FUNCTIONS);
        driver.set_function(&constant("f1", 14)).unwrap();
        assert_eq!(driver.check(), []);
    }
}

#[test]
fn progress_rises_to_the_number_of_functions() {
    let (sender, steps) = mpsc::channel();
    let report = move |done, total| sender.send((done, total)).unwrap();
    let mut driver = on_threads(Pipeline::default(), 2).with_progress(report);
    driver.set_text("test.sil", &version(0));
    driver.check();
    let steps: Vec<_> = steps.try_iter().collect();
    assert!(steps.len() > 1 && steps.is_sorted());
    assert_eq!(steps.last(), Some(&(FUNCTIONS, FUNCTIONS)));
}

#[test]
fn a_module_of_many_batches_is_printed_once_and_in_order() {
    let text: String =
        (0..1000).map(|at| format!("sil @f{at} : $@convention(thin) () -> ()\n")).collect();
    let driver =
        ossein::testing::Fixture::new(&text).driver(&[]).with_threads(std::num::NonZeroUsize::MIN);
    assert_eq!(driver.print(ossein::Dialect::default()), text);
}

#[test]
fn a_long_text_is_split_alike_on_any_number_of_threads() {
    let padded = |at| format!("{}// {}\n", constant(&format!("f{at}"), at), "-".repeat(3000));
    let functions = |range: std::ops::Range<usize>| range.map(padded).collect::<String>();
    // Within each of these, a thread's guess at the start of a function is wrong.
    for (open, close, count) in
        [("", "", 100), ("/*\n", "*/\n", 70), ("/*\n", "", 30), ("struct S {\n", "}\n", 100)]
    {
        let text =
            [&functions(0..30), open, &functions(30..60), close, &functions(60..100)].concat();
        let [alone, together] = [1, 3].map(|threads| {
            let mut driver = on_threads(Pipeline::new([]), threads);
            driver.set_text("test.sil", &text);
            assert!(driver.text() == text);
            (driver.check(), driver.function_count())
        });
        assert_eq!(alone, together);
        assert!((count - 1..=count).contains(&alone.1), "{open}: {}", alone.1);
    }
}
