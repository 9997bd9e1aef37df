//! Random valid programs, run after each pass and compared with a model.
//!
//! `OSSEIN_RUN_SEEDS=1000..2000` tries other programs, and `OSSEIN_RUN_SECONDS` ends the run early.

mod generator;
mod model;
mod scopes;
mod syntax;

use std::collections::HashSet;
use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use fastrand::Rng;
use ossein::interpret::{Interpreter, Limits};
use ossein::{Pass, Pipeline, Verification};

use self::generator::Generator;
use self::model::{Event, Model};
use self::syntax::{GENERIC, MAKERS, Script};
use crate::builder::Host;

/// A program that starts at `@main`, and prints with `@putchar`.
pub struct Program {
    /// For a [`Host`].
    pub script: String,
    events: Vec<Event>,
    /// What may end at any time after its last use.
    loose: Vec<u64>,
}

impl Program {
    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (coin, body, mut script) = (rng.i64(..), Generator::program(rng), Script::default());
        let (text, model) = (script.block(&body), Model::run(&body, coin));
        let script = format!(
            "{}(fn start ({GENERIC} (throws Int))\n  {MAKERS}{text})
(fn main () (initialize count 0) (initialize coin {coin})
  (try Int (start (lambda (closure (-> File)) (return (make File (number))))
    (lambda (closure (-> Token)) (return (make Token (number))))) (catch)))\n",
            script.functions
        );
        let script = script + include_str!("prelude.script");
        Program { script, events: model.events(), loose: model.loose.clone() }
    }

    /// Says what is wrong with an output.
    pub fn judge(&self, output: &str) -> Result<(), String> {
        let (mut ended, mut events) = (HashSet::new(), Vec::new());
        for word in output.split_whitespace() {
            let (letter, number) = (word.chars().next().unwrap(), word[1..].parse().unwrap());
            match letter {
                _ if ended.contains(&number) => {
                    return Err(format!("{word} after the end: {output}"));
                }
                'l' => drop(ended.insert(number)),
                _ => events.push((letter, number)),
            }
        }
        if events != self.events {
            let expected: String =
                self.events.iter().map(|it| format!("{}{} ", it.0, it.1)).collect();
            return Err(format!("it prints {output}\nand should {expected}"));
        }
        match self.loose.iter().find(|it| !ended.contains(it)) {
            Some(number) => Err(format!("{number} never ends: {output}")),
            None => Ok(()),
        }
    }
}

fn output(host: &Host, passes: &[Pass]) -> Result<String, String> {
    let pipeline = Pipeline::new(passes.iter().copied()).with_verification(Verification::EachPass);
    let mut output = Vec::new();
    let result = Interpreter::new(host, &pipeline)
        .with_output(&mut output)
        .with_limits(Limits::default().with_steps(100_000_000))
        .with_leak_check(true)
        .call("main", &[]);
    result.map(|_| String::from_utf8(output).unwrap()).map_err(|stop| {
        let lines: Vec<_> = stop.stack.iter().filter_map(|it| it.origin.number()).collect();
        let (error, name) = (stop.diagnostic, stop.function.as_str(host));
        format!(
            "{}: {} in @{name} at {:?}, from {lines:?}",
            error.code, error.message, error.origin
        )
    })
}

/// Each pass from definite initialization on must leave the output as it was, and so must building.
fn check(program: &Program, opaque_values: bool) -> Result<(), String> {
    let host = Host::new(&program.script, opaque_values);
    let passes =
        [Pipeline::default().passes(), &[Pass::REMOVE_COPIES, Pass::LOWER_OWNERSHIP]].concat();
    let first = passes.iter().position(|it| it.name() == Pass::DEFINITE_INIT.name()).unwrap();
    let mut previous = None;
    for last in (first..passes.len()).filter(|&it| !passes[it].is_check()) {
        let after = |why| format!("after {}: {why}", passes[last].name());
        let output = output(&host, &passes[..=last]).map_err(after)?;
        program.judge(&output).map_err(after)?;
        // As in Swift, a temporary in memory can change the order in which the fields of a partly
        // consumed variable end. Address lowering must then agree with a host that made it itself.
        let is_as_in_memory = || {
            opaque_values
                && passes[last].name() == Pass::ADDRESS_LOWERING.name()
                && self::output(&Host::new(&program.script, false), &passes[..=last]).as_ref()
                    == Ok(&output)
        };
        match previous.replace(output.clone()) {
            Some(previous) if previous != output && !is_as_in_memory() => {
                return Err(after(format!("it prints {output}\nand before  {previous}")));
            }
            _ => {}
        }
    }
    #[cfg(feature = "native")]
    {
        let output = String::from_utf8(crate::builder::native::run(&host)?).unwrap();
        if previous.as_ref() != Some(&output) {
            return Err(format!("native, it prints {output}\nand interpreted {previous:?}"));
        }
    }
    Ok(())
}

#[test]
fn each_pass_keeps_what_a_program_prints_and_when_its_values_end() {
    let seeds = std::env::var("OSSEIN_RUN_SEEDS").unwrap_or("0..8".to_owned());
    let seeds =
        seeds.split_once("..").map(|(a, b)| a.parse().unwrap()..b.parse().unwrap()).unwrap();
    let seconds = std::env::var("OSSEIN_RUN_SECONDS").map_or(u64::MAX, |it| it.parse().unwrap());
    let (start, mut count, mut failed) = (Instant::now(), 0, Vec::new());
    for seed in seeds.take_while(|_| start.elapsed().as_secs() < seconds) {
        let program = Program::random(seed);
        let verdict = panic::catch_unwind(AssertUnwindSafe(|| check(&program, seed % 2 == 1)));
        if let Err(why) = verdict.unwrap_or(Err("a panic".to_owned())) {
            let file = format!("{}/program-{seed}.script", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&file, &program.script).unwrap();
            println!("{file}: {why}");
            failed.push(seed);
        }
        count += 1;
    }
    println!("{count} programs");
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}
