//! A small compiler with a salsa front end of its own and Ossein behind it, with no SIL text between.
//!
//! `cargo run --example toy` edits `files.toy` step by step, and shows the errors and the work of
//! each step. `cargo run --example toy FILE` compiles a file and prints its SIL.

#![allow(missing_docs, reason = "salsa generates constructors without any")]

mod database;
mod lower;
mod syntax;

use std::fmt::Write;
use std::process::ExitCode;

use database::{Compiler, ToyDb, parse};
use ossein::{Dialect, Pipeline, Verification, print_function};
use syntax::Offset;

/// What each step is called, and what it replaces in the original program.
const EDITS: &[[&str; 3]] = &[
    ["add a comment at the top", "move struct", "// Files.\nmove struct"],
    ["change a number", "var sum = 0", "var sum = 7"],
    ["drop an initialization", " else { source = open(3); }", ""],
    ["assign a constant twice", "    var pipe", "    source = open(4);\n    var pipe"],
    ["use a field after its move", "read(pipe.sink)", "read(pipe.source)"],
    ["move out of a borrow", "    return sum;", "    close(file);\n    return sum;"],
    ["add a field", "sink: File }", "sink: File, size: Int }"],
];

/// The program's SIL, or its errors as they are shown.
fn compile(db: &Compiler) -> Result<String, String> {
    let (text, program) = (db.source().text(db), parse(db, db.source()));
    if let Some((offset, message)) = &program.error {
        return Err(excerpt(text, *offset, "error", message));
    }
    let pipeline = Pipeline::default().with_verification(Verification::EachPass);
    let (mut sil, mut errors) = (String::new(), String::new());
    for &item in &program.items {
        let mut show = |offset: Option<Offset>, kind: &str, message: &str| {
            errors += &excerpt(text, item.start(db) + offset.unwrap_or(0), kind, message);
        };
        let lowered = lower::lower(db, item);
        lowered.error.iter().for_each(|(offset, message)| show(Some(*offset), "error", message));
        let Some(function) = lowered.function else { continue };
        let run = pipeline.run(db, function);
        for error in run.diagnostics() {
            show(error.origin.number(), &format!("error[{}]", error.code), &error.message);
            error.labels.iter().for_each(|it| show(it.origin.number(), "note", &it.message));
        }
        sil += &print_function(db, run.output(), Dialect::NoOperandTypes);
    }
    if errors.is_empty() { Ok(sil) } else { Err(errors) }
}

fn excerpt(text: &str, offset: Offset, kind: &str, message: &str) -> String {
    let before = &text[..offset as usize];
    let start = before.rfind('\n').map_or(0, |at| at + 1);
    let (number, line) = (before.matches('\n').count() + 1, text[start..].lines().next());
    let indent = " ".repeat(before[start..].chars().count());
    format!("{kind}: {message}\n{number:4} | {}\n     | {indent}^\n", line.unwrap_or(""))
}

/// Makes each edit to the compiled program, and tells what came of it.
fn tour() -> String {
    let (program, mut db, mut log) = (include_str!("files.toy"), Compiler::new(), String::new());
    for [title, old, new] in [&["compile", "", ""]].into_iter().chain(EDITS) {
        db.set_text(&program.replacen(old, new, 1));
        let errors = compile(&db).err().unwrap_or_default();
        let executed = db.profiler.take(&db).executed;
        let count = |query| executed.get(query).copied().unwrap_or(0);
        let (lowered, checked) = (count("lower"), count("definite_init"));
        _ = writeln!(log, "== {title} (lowered: {lowered}, checked: {checked})\n{errors}");
        db.set_text(program);
        _ = compile(&db);
        db.profiler.take(&db);
    }
    log
}

fn main() -> std::io::Result<ExitCode> {
    let Some(path) = std::env::args_os().nth(1) else {
        print!("{}", tour());
        return Ok(ExitCode::SUCCESS);
    };
    let mut db = Compiler::new();
    db.set_text(&std::fs::read_to_string(path)?);
    let outcome = compile(&db).map(|sil| print!("{sil}")).map_err(|errors| eprint!("{errors}"));
    Ok(if outcome.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[test]
fn errors_point_into_the_source_and_edits_recompute_little() {
    expect_test::expect_file!["tour.expected"].assert_eq(&tour());
}
