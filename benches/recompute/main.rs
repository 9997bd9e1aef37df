//! The benchmarks. Each figure is printed beside the one that it is a ratio of.
//!
//! ```text
//! cargo bench --bench recompute -- [edits|threads|queries]... [FUNCTIONS]...
//! cargo bench -q --bench recompute -- module FUNCTIONS    prints a module, for the command line
//! ```

mod module;

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use module::{EDITS, LITERAL, declaration, function_in_middle, generate};
use ossein::ir::Function;
use ossein::{Db, Dialect, Driver, Pipeline, analysis, verify};

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A name, the sizes that it runs at by default, and what it does at one.
type Section = (&'static str, &'static [usize], fn(&str));

const SECTIONS: &[Section] = &[
    ("edits", &[1_000, 10_000, 100_000], edits),
    ("threads", &[10_000], threads),
    ("queries", &[10_000], queries),
];

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let sizes: Vec<usize> = words.iter().filter_map(|word| word.parse().ok()).collect();
    let is_named = |name: &str| words.iter().any(|word| word == name);
    if is_named("module") {
        return print!("{}", generate(sizes.first().copied().unwrap_or(10_000)));
    }
    let wanted = SECTIONS.iter().filter(|it| words.len() == sizes.len() || is_named(it.0));
    for &(name, usual, section) in wanted {
        for &size in if sizes.is_empty() { usual } else { &sizes } {
            let text = generate(size);
            println!("\n{name}: {size} functions, {:.1} MB", text.len() as f64 / 1e6);
            section(&text);
        }
    }
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed()
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<Duration> = times.collect();
    times.sort();
    times[times.len() / 2]
}

fn compile(driver: &mut Driver, text: &str) {
    driver.set_text("module.sil", text);
    assert_eq!(driver.check().first(), None, "the generated module is valid");
}

/// Replaces one function, and asks for its diagnostics and its output.
fn replace(driver: &mut Driver, name: &str, function: &str) {
    driver.set_function(function).expect("it is one function");
    assert_eq!(driver.check_function(name), Some(Vec::new()));
    black_box(driver.output(name, Dialect::default()));
}

/// Replaces the type that ten functions use, and asks for the diagnostics of the whole module.
fn replace_type(driver: &mut Driver, fields: usize) {
    driver.set_type(&declaration("Rare", fields)).expect("it is one type");
    assert_eq!(driver.check(), []);
}

fn with_number(function: &str, number: usize) -> String {
    function.replacen(LITERAL, &format!("{LITERAL}{number}"), 1)
}

/// The median time of each edit, and then, from a second database that counts, what it executes.
fn edits(text: &str) {
    let (name, function) = function_in_middle(text);
    let cold = median((0..3).map(|_| {
        let mut driver = Driver::default();
        time(|| compile(&mut driver, text))
    }));
    let mut times = vec![cold];
    let mut driver = Driver::default();
    compile(&mut driver, text);
    for (_, edit) in EDITS {
        let edited = edit(text);
        let versions = [&*edited, text].into_iter().cycle().take(10);
        times.push(median(versions.map(|text| time(|| compile(&mut driver, text)))));
    }
    let versions = (0..201).map(|number| with_number(function, number));
    times.push(median(versions.map(|new| time(|| replace(&mut driver, name, &new)))));
    driver.check();
    times.push(time(|| replace_type(&mut driver, 2)));
    times.push(median((3..24).map(|fields| time(|| replace_type(&mut driver, fields)))));

    driver = Driver::default().with_profiling();
    let mut times = times.into_iter();
    let mut row = |title: &str, driver: &mut Driver| {
        let (time, recomputed) = (times.next().expect("a time per row"), driver.take_recomputed());
        let (ratio, functions) = (cold.div_duration_f64(time), recomputed.functions.len());
        println!("  {title:26}{time:>10.2?}   1/{ratio:<7.0}{functions:>7} recomputed");
        println!("      executed: {}", recomputed.profile);
    };
    compile(&mut driver, text);
    row("cold", &mut driver);
    for (title, edit) in EDITS {
        compile(&mut driver, &edit(text));
        row(title, &mut driver);
        compile(&mut driver, text);
        driver.take_recomputed();
    }
    replace(&mut driver, name, &with_number(function, 0));
    row("one function replaced", &mut driver);
    for (title, fields) in [("one type replaced", 2), ("the same type again", 3)] {
        replace_type(&mut driver, fields);
        row(title, &mut driver);
    }
}

/// Cold, from text to text.
fn threads(text: &str) {
    let cold = |threads| {
        let mut driver = Driver::default().with_threads(threads);
        time(|| {
            compile(&mut driver, text);
            driver.write(Dialect::default(), std::io::sink())
        })
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let counts = std::iter::successors(Some(1), |it| Some(it * 2).filter(|&it| it <= cores.max(2)));
    let mut alone = None;
    for threads in counts.filter_map(NonZeroUsize::new) {
        let time = median((0..5).map(|_| cold(threads)));
        let speedup = alone.get_or_insert(time).div_duration_f64(time);
        print!("  {threads:3} threads{time:>10.2?}   {speedup:.2} times as fast");
        if threads.get() > 1 {
            // Karp and Flatt's measure, which counts what threads cost each other, too.
            let count = threads.get() as f64;
            print!(", as if {:.0}% were serial", 100.0 * (count / speedup - 1.0) / (count - 1.0));
        }
        println!();
    }
}

type Query = (&'static str, for<'db> fn(&'db dyn Db, Function<'db>));

macro_rules! queries {
    ($($module:ident :: $name:ident),*) => {
        &[$((stringify!($name), |db, function| _ = black_box($module::$name(db, function)))),*]
    };
}

const PER_FUNCTION: &[Query] = queries![
    analysis::rpo,
    analysis::predecessors,
    analysis::dominators,
    analysis::dead_end_blocks,
    analysis::uses,
    analysis::ownership,
    analysis::borrow_scopes,
    analysis::element_uses,
    analysis::storage,
    verify::verify_structure,
    verify::verify
];

const PER_VALUE: &[Query] = &[
    ("liveness, of each value", |db, function| {
        function.body(db).values().for_each(|it| _ = analysis::liveness(db, function, it));
    }),
    ("interior_liveness, of each", |db, function| {
        function.body(db).values().for_each(|it| _ = analysis::interior_liveness(db, function, it));
    }),
];

/// On one thread. Each query has a database of its own, and so pays for the analyses that it needs.
fn queries(text: &str) {
    let parsed = || {
        let mut driver = Driver::default();
        let time = time(|| {
            driver.set_text("module.sil", text);
            driver.functions().count()
        });
        (driver, time)
    };
    let time_to_parse = median((0..3).map(|_| parsed().1));
    let rate = text.len() as f64 / 1e6 / time_to_parse.as_secs_f64();
    println!("  {:28}{time_to_parse:>10.2?}   {rate:.0} MB/s", "parsing");
    for (name, query) in PER_FUNCTION.iter().chain(PER_VALUE) {
        let driver = parsed().0;
        let (db, functions) = (driver.db(), Vec::from_iter(driver.functions()));
        println!("  {name:28}{:>10.2?}", time(|| functions.iter().for_each(|&it| query(db, it))));
    }
    let pipeline = Pipeline::default();
    for (position, pass) in pipeline.passes().iter().enumerate() {
        let driver = parsed().0;
        let (db, earlier) = (driver.db(), &pipeline.passes()[..position]);
        let prepared = |source| earlier.iter().fold(source, |it, pass| pass.run(db, it).function);
        let inputs = Vec::from_iter(driver.functions().map(prepared));
        let time = time(|| inputs.iter().for_each(|&it| _ = pass.run(db, it)));
        println!("  {:28}{time:>10.2?}", pass.name());
    }
}
