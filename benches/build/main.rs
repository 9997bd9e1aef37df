//! From SIL text to an object file: cold, after an edit to one function's body, and the memory over
//! many edits.
//!
//! ```text
//! cargo bench --bench build -- [FUNCTIONS]
//! ```

use std::time::{Duration, Instant};

use ossein::Driver;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EDITS: usize = 9;

/// A loop that builds a list through small callees, and then calls two other such functions.
fn function(number: usize, size: usize, step: usize) -> String {
    let callee =
        |number: usize| if number < size { format!("f{number}") } else { "leaf".to_owned() };
    (include_str!("unit.sil").replace("{number}", &number.to_string()))
        .replace("{step}", &step.to_string())
        .replace("{left}", &callee(2 * number + 1))
        .replace("{right}", &callee(2 * number + 2))
}

fn module(size: usize) -> String {
    let functions = (0..size).map(|number| function(number, size, 1));
    [include_str!("prelude.sil").to_owned()].into_iter().chain(functions).collect()
}

/// The time of an edit and the build after it.
fn build(driver: &mut Driver, edit: impl FnOnce(&mut Driver)) -> Duration {
    let start = Instant::now();
    edit(driver);
    std::hint::black_box(driver.build().expect("the module is valid"));
    start.elapsed()
}

/// Builds the module, and then edits one function after another. `each` is called after each build.
fn session(
    mut driver: Driver,
    size: usize,
    edits: usize,
    mut each: impl FnMut(&mut Driver, Duration),
) {
    let text = module(size);
    let time = build(&mut driver, |it| it.set_text("bench.sil", &text));
    each(&mut driver, time);
    for edit in 0..edits {
        let text = function(edit * size / edits, size, edit + 2);
        let time = build(&mut driver, |it| it.set_function(&text).expect("it is one function"));
        each(&mut driver, time);
    }
}

/// The resident memory of the process in MB, where Linux's `/proc` tells it.
fn resident() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// Each edit brings a literal or a field's name that no earlier one had, and is followed by a build.
/// One in ten is to a type.
fn memory(size: usize, edits: usize) {
    const USER: &str = "sil [ossa] @pass : $@convention(thin) (Edited) -> Edited {
bb0(%0 : $Edited):
  return %0
}\n";
    let declaration = |edit: usize| {
        format!("struct Edited {{ var field{edit}: Builtin.Int{} }}\n", 32 << (edit / 10 % 2))
    };
    let (mut driver, mut early) = (Driver::default(), None);
    build(&mut driver, |it| it.set_text("bench.sil", &(module(size) + &declaration(0) + USER)));
    for stretch in [0..edits / 100, edits / 100..edits / 10, edits / 10..edits] {
        for edit in stretch.clone() {
            let make = |driver: &mut Driver| match edit % 10 {
                0 => driver.set_type(&declaration(edit)),
                _ => driver.set_function(&function(edit * 37 % size, size, edit + 2)),
            };
            build(&mut driver, |it| make(it).expect("it is one item"));
        }
        let Some(now) = resident() else { return println!("this system has no /proc") };
        let ratio = now / *early.get_or_insert(now);
        println!(
            "{size} functions after {:5} edits{now:8.1} MB   {ratio:.3} times the first",
            stretch.end
        );
    }
}

fn main() {
    let size: usize = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(10_000).max(1);
    // It comes first, while the process has freed nothing that it could use again.
    memory(size.div_ceil(10), size);
    let (mut times, mut counts) = (Vec::new(), Vec::new());
    session(Driver::default(), size, EDITS, |_, time| times.push(time));
    // Counting takes time, so it has a session of its own.
    session(Driver::default().with_profiling(), size, 1, |driver, _| {
        counts.push(
            driver.take_recomputed().profile.executed.get("machine_code").copied().unwrap_or(0),
        );
    });
    times[1..].sort();
    let (cold, edit) = (times[0], times[1 + EDITS / 2]);
    println!("cold build of {size} functions {cold:>10.1?} {:>8} compiled", counts[0]);
    let share = cold.as_secs_f64() / edit.as_secs_f64();
    println!(
        "after an edit to one body     {edit:>10.1?} {:>8} compiled   1/{share:.0} of cold",
        counts[1]
    );
}
