//! Functions that a host builds in its own database.
//!
//! The programs in `test_data/builder/` are scripts whose forms stand for the builder's methods.
//! A comment such as `;! uninit_use` lists the errors of its line, and no other line may have one.
//! A function with the clause `(prints 1 2)` is run, and must log those numbers.

mod bodies;
mod calls;
mod instructions;
mod items;
#[cfg(feature = "native")]
pub mod native;
mod random;
mod syntax;

use std::collections::BTreeSet;

use ossein::interpret::{Interpreter, Stop};
use ossein::ir::Name;
use ossein::{Code, Db, Diagnostic, Dialect, Pipeline, Verification, print_function};

pub use self::items::Host;
use self::items::{ScriptDb, build};
use self::syntax::Form;

pub const PRELUDE: &str = include_str!("../../../test_data/builder/prelude.script");

fn pipeline() -> Pipeline {
    Pipeline::default().with_verification(Verification::EachPass)
}

/// The errors of the builder and of the pipeline, each with the function in which it was found.
fn diagnose(host: &Host) -> Vec<(Diagnostic, String)> {
    let (mut errors, mut names) = (Vec::new(), Vec::<Name>::new());
    for name in host.functions() {
        match build(host, name) {
            Ok(functions) => names.extend(functions.iter().map(|it| it.name(host))),
            Err(error) => errors.push((error.clone(), String::new())),
        }
    }
    for run in pipeline().run_module(host as &dyn Db, &names) {
        let text = || print_function(host, run.output(), Dialect::NoOperandTypes);
        errors.extend(run.diagnostics().iter().map(|error| (error.clone(), text())));
    }
    errors
}

/// The functions with a `prints` clause, and what that says.
fn runnable(host: &Host) -> impl Iterator<Item = (&Form, Vec<u8>)> {
    host.functions().filter_map(|name| {
        let item = host.item(name.as_str(host))?;
        let numbers = item.list[2].clause("prints")?.iter().map(|it| it.word.parse().unwrap());
        Some((item, numbers.collect()))
    })
}

/// What a function without parameters logs.
fn run(host: &Host, function: &str) -> Result<Vec<u8>, Box<Stop>> {
    let (pipeline, mut log) = (pipeline(), Vec::new());
    Interpreter::new(host, &pipeline)
        .with_output(&mut log)
        .with_leak_check(true)
        .call(function, &[])?;
    Ok(log)
}

#[track_caller]
fn check(topic: &str) {
    let path = format!("{}/test_data/builder/{topic}.script", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let expected: BTreeSet<_> = (text.lines().zip(1..))
        .filter_map(|(line, number)| Some((number, line.split_once(";! ")?.1)))
        .flat_map(|(number, codes)| codes.split(' ').map(move |code| (number, code)))
        .collect();
    let mut faults = String::new();
    for opaque_values in [false, true] {
        let host = Host::new(&format!("{text}\n{PRELUDE}"), opaque_values);
        let (errors, mut found) = (diagnose(&host), BTreeSet::new());
        for (error, function) in &errors {
            let (line, code) = (error.origin.number().unwrap_or(0), error.code.as_str());
            if found.insert((line, code)) && !expected.contains(&(line, code)) {
                let message = &error.message;
                faults +=
                    &format!("{topic}:{line} ({opaque_values}): {code}: {message}\n{function}");
            }
        }
        for (line, code) in expected.difference(&found) {
            faults += &format!("{topic}:{line} ({opaque_values}): missing {code}\n");
        }
        for (item, expected) in runnable(&host) {
            let found = run(&host, &item.list[1].word).map_err(|stop| stop.diagnostic.message);
            if found.as_ref() != Ok(&expected) {
                let line = item.line;
                faults +=
                    &format!("{topic}:{line} ({opaque_values}): {found:?}, not {expected:?}\n");
            }
        }
    }
    assert!(faults.is_empty(), "in parentheses: whether values are opaque\n{faults}");
    #[cfg(feature = "native")]
    for opaque_values in [false, true] {
        native::check(&text, opaque_values);
    }
}

/// What a random script logs, or the codes of its errors.
fn outcome(text: &str, opaque_values: bool) -> Result<Vec<u8>, BTreeSet<Code>> {
    use Code::{Internal, InvalidIr, LetMutation, OverlappingAccess, UninitUse, Unsupported};
    let host = Host::new(&format!("{text}\n{PRELUDE}"), opaque_values);
    let errors = diagnose(&host);
    for (error, function) in &errors {
        let is_fault =
            matches!(error.code, InvalidIr | Unsupported | Internal | UninitUse | LetMutation);
        assert!(!is_fault, "opaque values: {opaque_values}\n{error:?}\n{text}\n{function}");
    }
    match errors.is_empty().then(|| run(&host, "main")) {
        Some(Ok(log)) => Ok(log),
        Some(Err(stop)) if stop.diagnostic.message.starts_with("accesses overlap") => {
            Err([OverlappingAccess].into())
        }
        Some(Err(stop)) => panic!("opaque values: {opaque_values}\n{stop:?}\n{text}"),
        None => Err(errors.iter().map(|(error, _)| error.code).collect()),
    }
}

/// `OSSEIN_BUILDER_SEEDS=1000..2000` tries other scripts.
#[test]
fn a_well_typed_script_has_an_error_of_ownership_or_runs_without_a_leak() {
    let seeds = std::env::var("OSSEIN_BUILDER_SEEDS").unwrap_or("0..12".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut accepted = 0;
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let text = random::script(seed);
        let [in_memory, opaque] = [false, true].map(|it| outcome(&text, it));
        assert_eq!(in_memory.is_ok(), opaque.is_ok(), "{in_memory:?} {opaque:?}\n{text}");
        #[cfg(feature = "native")]
        if let Ok(log) = in_memory {
            assert_eq!(native::output(&text, seed % 2 == 1), log, "{text}");
        }
        accepted += usize::from(opaque.is_ok());
    }
    assert!(accepted > 0);
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(stringify!($topic));
        }
    )*};
}

topics!(variables control_flow enums generics errors closures classes protocols dependence safety misuse);
