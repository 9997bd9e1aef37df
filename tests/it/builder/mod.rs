//! Functions that a host builds in its own database.
//!
//! The programs in `test_data/builder/` are scripts whose forms stand for the builder's methods.
//! A comment such as `;! uninit_use` lists the errors of its line, and no other line may have one.

mod bodies;
mod calls;
mod instructions;
mod items;
mod random;
mod syntax;

use std::collections::BTreeSet;

use ossein::ir::Name;
use ossein::{Code, Db, Diagnostic, Dialect, Pipeline, Verification, print_function};

use self::items::{Host, build};

const PRELUDE: &str = include_str!("../../../test_data/builder/prelude.script");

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
    }
    assert!(faults.is_empty(), "in parentheses: whether values are opaque\n{faults}");
}

/// `OSSEIN_BUILDER_SEEDS=1000..2000` tries other scripts.
#[test]
fn a_well_typed_script_gets_no_error_but_about_ownership() {
    let seeds = std::env::var("OSSEIN_BUILDER_SEEDS").unwrap_or("0..24".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut faults = String::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let text = random::script(seed..seed + 1);
        let host = Host::new(&format!("{text}\n{PRELUDE}"), seed % 2 == 1);
        for (error, function) in diagnose(&host) {
            use Code::*;
            if matches!(error.code, InvalidIr | Unsupported | Internal | UninitUse | LetMutation) {
                let (line, code) = (error.origin.number().unwrap_or(0), error.code);
                faults += &format!("seed:{seed} (line {line}): {code}: {}\n", error.message);
                faults += &format!("{text}{function}");
                break;
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

macro_rules! topics {
    ($($topic:ident)*) => {$(
        #[test]
        fn $topic() {
            check(stringify!($topic));
        }
    )*};
}

topics!(variables control_flow enums generics errors closures classes protocols dependence misuse);
