//! A module in a host's own database: edits beside the cold run, and two threads beside one.
//!
//! ```text
//! cargo bench --bench host -- [FUNCTIONS]
//! ```

#[expect(dead_code, reason = "the tests use the rest of it")]
mod compiler;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use compiler::Statement::{Assign, Call, Consume, ConsumeField, If};
use compiler::{Code, Compiler, Statement, Struct};
use ossein::ir::Name;
use ossein::{Compilation, Pipeline};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// One function in this many has each type.
const TYPES: usize = 100;

/// The function with a number calls the one with half that number.
fn code(number: usize, last: Statement) -> Option<Code> {
    let mut statements = vec![Assign, If(vec![ConsumeField(0), Assign])];
    if number > 0 {
        statements.push(Call(format!("f{}", number / 2)));
    }
    statements.extend([If(vec![Consume, Assign]), If(vec![ConsumeField(1)]), last]);
    Some(Code::Body(format!("Pair{}", number % TYPES), statements))
}

fn module(size: usize) -> (Compiler, Vec<Name>) {
    let mut db = Compiler::new(None);
    (0..TYPES).for_each(|number| db.add_pair(&format!("Pair{number}")));
    (0..size).for_each(|number| db.set_code(&format!("f{number}"), code(number, Assign)));
    let names = (0..size).map(|number| Name::new(&db, &format!("f{number}"))).collect();
    (db, names)
}

/// The time from an edit to all diagnostics, of which there must be `expected`.
fn time(
    module: &mut Compilation,
    expected: usize,
    update: impl FnOnce(&mut Compilation),
) -> Duration {
    let start = Instant::now();
    update(module);
    assert_eq!(module.diagnostics().count(), expected);
    start.elapsed()
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<Duration> = times.collect();
    times.sort();
    times[times.len() / 2]
}

/// On one thread and on two. They take turns, so that a busy machine slows both.
fn cold(size: usize) -> [Duration; 2] {
    let run = |threads| {
        let (db, names) = module(size);
        let threads = NonZeroUsize::new(threads).expect("there is a thread");
        time(&mut Compilation::default().with_threads(threads), 0, |it| it.update(&db, &names))
    };
    let rounds = Vec::from_iter((0..7).map(|_| [1, 2].map(run)));
    [0, 1].map(|at| median(rounds.iter().map(|round| round[at])))
}

fn main() {
    let size = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000).max(2);
    let [alone, cold] = cold(size);
    println!("{size} functions in a host's database");
    println!("  {:34}{alone:>10.2?}", "cold, one thread");
    let speedup = alone.div_duration_f64(cold);
    println!("  {:34}{cold:>10.2?}   {speedup:.2} times as fast", "cold, two threads");
    let row = |title: &str, time: Duration| {
        println!("  {title:34}{time:>10.2?}   1/{:.0} of that", cold.div_duration_f64(time));
    };

    let (mut db, names) = module(size);
    let two = NonZeroUsize::new(2).expect("it is not zero");
    let mut module = Compilation::default().with_threads(two);
    module.update(&db, &names);
    row("no edit", median((0..21).map(|_| time(&mut module, 0, |it| it.update(&db, &names)))));
    // Every other edit brings an error, and the next takes it away.
    let last = size - 1;
    let edit = |db: &mut Compiler, step: usize| {
        let errors = 1 - step % 2;
        db.set_code(&format!("f{last}"), code(last, if errors > 0 { Consume } else { Assign }));
        errors
    };
    let times = (0..20).map(|step| {
        let errors = edit(&mut db, step);
        time(&mut module, errors, |it| it.update(&db, &names))
    });
    row("one body, `update`", median(times));
    let times = (0..20).map(|step| {
        let errors = edit(&mut db, step);
        time(&mut module, errors, |it| it.update_edited(&db, &names[last..]))
    });
    row("one body, `update_edited`", median(times));
    let times = (0..20).map(|step| {
        let errors = edit(&mut db, step);
        let start = Instant::now();
        let runs = Pipeline::default().run_module(&db, &names);
        assert_eq!(runs.iter().flat_map(|run| run.diagnostics()).count(), errors);
        start.elapsed()
    });
    row("one body, `Pipeline::run_module`", median(times));
    let times = (0..10).map(|step| {
        let mut pair = Struct::pair();
        pair.fields[0].0 = ["first", "a"][step % 2];
        db.set_struct("Pair0", Some(pair));
        time(&mut module, 0, |it| it.update(&db, &names))
    });
    row("a type that 1% of them use", median(times));
}
