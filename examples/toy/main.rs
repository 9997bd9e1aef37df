//! A small compiler with a salsa front end of its own and Ossein behind it, with no SIL text between.
//!
//! `cargo run --example toy run examples/toy/files.toy` runs a program. With no arguments it lists
//! its other commands.

#![allow(missing_docs, reason = "salsa generates constructors without any")]

mod compiler;
mod database;
mod lower;
mod parser;
mod syntax;
#[cfg(test)]
mod tests;
mod types;

use std::process::ExitCode;
use std::time::Duration;
use std::{fs, io, thread};

use compiler::Compiler;
use ossein::ir::Name;
use ossein::miette::GraphicalReportHandler;
use ossein::{Diagnostic, Pipeline};

const USAGE: &str = "\
usage: toy check FILE           show the errors
       toy sil FILE             print the checked SIL
       toy run FILE             interpret `main`
       toy build FILE OBJECT    write an object file for `cc` (with the feature `native`)
       toy watch FILE           check after each change, and say what was recomputed";

/// Shows diagnostics, and says whether there are none.
fn show(compiler: &Compiler, path: &str, diagnostics: &[(Name, Diagnostic)]) -> bool {
    eprint!("{}", compiler.render(&GraphicalReportHandler::new(), path, diagnostics));
    diagnostics.is_empty()
}

fn check(compiler: &mut Compiler, path: &str, text: &str) -> bool {
    let diagnostics = compiler.compile(text);
    show(compiler, path, &diagnostics)
}

fn watch(compiler: &mut Compiler, path: &str) -> io::Result<bool> {
    let mut text = fs::read_to_string(path)?;
    loop {
        check(compiler, path, &text);
        eprintln!("recomputed: {}", compiler.take_recomputed());
        // An editor may remove the file for a moment while it saves.
        text = loop {
            thread::sleep(Duration::from_millis(100));
            match fs::read_to_string(path) {
                Ok(new) if new != text => break new,
                _ => {}
            }
        };
    }
}

fn execute(args: &[&str]) -> io::Result<bool> {
    let compiler = &mut Compiler::new(Pipeline::default());
    match *args {
        ["watch", path] => return watch(compiler, path),
        [_, path, ..] if !check(compiler, path, &fs::read_to_string(path)?) => return Ok(false),
        ["check", _] => {}
        ["sil", _] => print!("{}", compiler.sil()),
        ["run", path] => {
            let stop = compiler.run("main", &[], io::stdout()).err();
            return Ok(show(
                compiler,
                path,
                stop.map(|it| (it.function, it.diagnostic)).as_slice(),
            ));
        }
        #[cfg(feature = "native")]
        ["build", path, object] => match compiler.object() {
            Ok(bytes) => fs::write(object, bytes)?,
            Err(errors) => return Ok(show(compiler, path, &errors)),
        },
        _ => return Err(io::Error::other(USAGE)),
    }
    Ok(true)
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match execute(&Vec::from_iter(args.iter().map(String::as_str))) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("{error}"),
    }
    ExitCode::FAILURE
}
