//! Damaged text never makes the readers panic, and what they accept prints back stably.
//!
//! By default this tries a few hundred mutants of the files in `test_data/`. With
//! `OSSEIN_FUZZ_SECONDS` set it goes on for that long, from the seed `OSSEIN_FUZZ_SEED`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, panic};

use fastrand::Rng;
use ossein::inspect::Analysis;
use ossein::testing::render;
use ossein::{Code, Dialect, Driver};

use super::imports::{NAMES, SHAPES, with_shapes};
use super::read;
use super::types::{describe, facts, fields, module};

const QUICK_ROUNDS: u64 = 150;
const LARGEST_SAMPLE: usize = 30_000;
const FRAGMENTS: [&str; 32] = [
    "(",
    ")",
    "<",
    ">",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    ".",
    "?",
    "\"",
    "`",
    "\n",
    "/*",
    "//",
    "é",
    "%0",
    "undef",
    "$",
    "$*",
    "@",
    "#",
    " -> ",
    "repeat each ",
    "any ",
    ".Type",
    "4294967295",
    "\nsil ",
    " where ",
    "typealias ",
];

fn collect_samples(folder: &Path, samples: &mut Vec<String>) {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            collect_samples(&path, samples);
        } else if path.extension().is_some_and(|it| it == "sil") {
            samples.extend(fs::read_to_string(path).ok().filter(|it| it.len() <= LARGEST_SAMPLE));
        }
    }
}

/// A random word, line or short run of characters.
fn random_range(rng: &mut Rng, text: &str) -> std::ops::Range<usize> {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let is_edge: fn(char) -> bool = match rng.u8(..4) {
        0 => return at..text.floor_char_boundary(at + rng.usize(..8)),
        1 => |it| it == '\n',
        2 => char::is_whitespace,
        _ => |it| it.is_ascii() && !it.is_ascii_alphanumeric() && it != '_',
    };
    let end = text[at..].find(is_edge).map_or(text.len(), |length| at + length);
    text[..at].trim_end_matches(|it| !is_edge(it)).len()..end
}

fn mutant(rng: &mut Rng, sample: &str) -> String {
    let mut text = sample.to_owned();
    for _ in 0..rng.usize(1..4) {
        let range = random_range(rng, &text);
        let fragment = FRAGMENTS[rng.usize(..FRAGMENTS.len())];
        let new = match rng.u8(..12) {
            0 | 1 => String::new(),
            2 | 3 => fragment.to_owned(),
            4 => text[range.clone()].to_owned() + fragment,
            5 => text[range.clone()].repeat(if range.len() < 20 { 200 } else { 2 }),
            _ => sample[random_range(rng, sample)].to_owned(),
        };
        text.replace_range(range, &new);
    }
    text
}

/// The errors, once every function has been through the queries that read types.
fn errors_of(driver: &Driver) -> String {
    let reports = driver.check();
    assert!(reports.iter().all(|it| it.code != Code::Internal), "{}", render(&reports));
    for function in driver.functions().filter(|_| reports.is_empty()) {
        for analysis in ["types", "subelements"] {
            _ = driver.inspect(function, Analysis::named(analysis).unwrap());
        }
    }
    render(&reports)
}

fn try_module(sample: &str, text: &str) {
    let fresh = read(text);
    let (errors, typed) = (errors_of(&fresh), fresh.print(Dialect::OperandTypes));

    // An edit splits only a part of the text again, and must agree with reading all of it.
    let mut edited = read(sample);
    edited.set_text("test.sil", text);
    assert_eq!(render(&edited.check()), errors);
    assert_eq!(edited.print(Dialect::OperandTypes), typed);

    if errors.is_empty() {
        edited.set_text("test.sil", &typed);
        assert_eq!(errors_of(&edited), "", "its output is not read back");
        assert_eq!(edited.print(Dialect::OperandTypes), typed, "a second print differs");
    }
}

fn try_interface(interface: &str) {
    let driver = with_shapes(interface, &module("import Shapes", "", &NAMES));
    errors_of(&driver);
    describe(&driver, facts);
    describe(&driver, fields);
}

#[test]
fn mutants_of_modules_and_interfaces_are_handled() {
    let number = |name| env::var(name).ok().map(|it| it.parse::<u64>().expect("a number"));
    let (first, start) = (number("OSSEIN_FUZZ_SEED").unwrap_or(0), Instant::now());
    let goes_on = |seed: &u64| match number("OSSEIN_FUZZ_SECONDS") {
        Some(seconds) => start.elapsed() < Duration::from_secs(seconds),
        None => seed - first < QUICK_ROUNDS,
    };
    let mut samples = Vec::new();
    collect_samples(Path::new("test_data"), &mut samples);
    let (mut rounds, mut failures) = (0, Vec::new());
    for seed in (first..).take_while(goes_on) {
        let mut rng = Rng::with_seed(seed);
        let sample = &samples[rng.usize(..samples.len())];
        let (text, interface) = (mutant(&mut rng, sample), mutant(&mut rng, SHAPES));
        let module_fails = panic::catch_unwind(|| try_module(sample, &text)).is_err();
        let interface_fails = panic::catch_unwind(|| try_interface(&interface)).is_err();
        if module_fails || interface_fails {
            let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("mutant-{seed}.txt"));
            fs::write(&file, if module_fails { text } else { interface }).unwrap();
            failures.push(file);
        }
        rounds += 1;
    }
    println!("tried {rounds} modules and as many interfaces");
    assert!(failures.is_empty(), "these inputs fail: {failures:#?}");
}
