//! How many instructions a second the interpreter runs, with all its checks.
//!
//! ```text
//! cargo bench --bench interpret
//! ```

use std::time::Instant;

use ossein::Driver;
use ossein::interpret::{Interpreter, Value};

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: i128 = 2_000_000;

/// The functions of `loops.sil` that `@repeat` calls in each round.
const LOOPS: [&str; 4] = ["calls", "memory", "objects", "generic_closures"];

fn main() {
    for name in LOOPS {
        let text = include_str!("loops.sil").replace("@ROUND", &format!("@{name}"));
        let mut driver = Driver::default();
        driver.set_text("loops.sil", &text);
        assert_eq!(driver.check(), []);
        let runs = (0..5).map(|_| {
            let mut interpreter = Interpreter::new(driver.db(), driver.pipeline());
            let start = Instant::now();
            assert_eq!(interpreter.call("repeat", &[Value::Int(ROUNDS)]), Ok(Value::Int(ROUNDS)));
            (start.elapsed(), interpreter.steps())
        });
        let (time, steps) = runs.min().unwrap_or_default();
        let rate = steps as f64 / time.as_secs_f64() / 1e6;
        println!("{name:<18}{steps:>10} instructions {time:>10.0?} {rate:>6.0} million a second");
    }
}
