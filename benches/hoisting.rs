//! Destroy hoisting on one huge function, in which all live ranges overlap.
//!
//! ```text
//! cargo bench --bench hoisting -- [INSTRUCTIONS...]
//! ```
//!
//! The time is that of the pass and of all analyses that it asks for, without reading the text.

use std::fmt::Write;
use std::time::Instant;

use ossein::transform::hoist_destroys;
use ossein::{Driver, Pipeline};

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A name, how many instructions it has for each value, and the code that follows value `N`.
const SHAPES: &[(&str, usize, &str)] = &[
    ("one block", 5, ""),
    ("diamonds", 8, "cond_br undef, yesN, noN\nyesN:\nbr nextN\nnoN:\nbr nextN\nnextN:\n"),
    ("loops", 8, "br headN\nheadN:\ncond_br undef, latchN, nextN\nlatchN:\nbr headN\nnextN:\n"),
    ("traps", 7, "cond_br undef, trapN, nextN\ntrapN:\nunreachable\nnextN:\n"),
];

/// Each value is copied and used at once, and destroyed at the very end, before all the copies.
fn module(values: usize, between: &str) -> String {
    let mut text =
        "class C {}\nsil [ossa] @huge : $@convention(thin) () -> () {\nbb0:\n".to_owned();
    for n in 0..values {
        _ = writeln!(text, "%v{n} = alloc_ref $C\n%w{n} = copy_value %v{n}\nfix_lifetime %v{n}");
        text.push_str(&between.replace('N', &n.to_string()));
    }
    for name in ["v", "w"] {
        (0..values).for_each(|n| _ = writeln!(text, "destroy_value %{name}{n}"));
    }
    text + "%unit = tuple ()\nreturn %unit\n}\n"
}

fn main() {
    let given: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    let sizes = if given.is_empty() { &[100_000, 1_000_000] } else { &given[..] };
    for &(name, each, between) in SHAPES {
        for &size in sizes {
            let mut driver = Driver::new(Pipeline::new([]));
            driver.set_text("huge.sil", &module(size / each, between));
            let function = driver.function("huge").expect("the function is well formed");
            let start = Instant::now();
            let hoisted = hoist_destroys(driver.db(), function).function;
            let seconds = start.elapsed().as_secs_f64();
            assert!(hoisted != function, "nothing was hoisted");
            println!("{name:10} {size:>9} instructions {seconds:8.3} s");
        }
    }
}
