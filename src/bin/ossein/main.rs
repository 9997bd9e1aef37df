//! The `ossein` command: a thin shell over the library that reads and writes the files.

mod args;
mod files;
mod render;

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use args::{Cli, Command, Format, Options};
use clap::Parser;
use files::{Failure, Input, Result};
use ossein::inspect::Analysis;
use ossein::{Driver, Pipeline, Report};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Whether the input is free of errors.
type Verdict = Result<bool>;

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(failure) if failure.is_closed_pipe => ExitCode::SUCCESS,
        Err(failure) => {
            _ = writeln!(io::stderr(), "ossein: {}", failure.message);
            ExitCode::from(2)
        }
    }
}

fn run(Cli { command, options }: &Cli) -> Verdict {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(options.threads.map_or(0, usize::from));
    pool.build_global().map_err(|error| Failure::new(format!("cannot start threads: {error}")))?;
    if let Some(dir) = options.import_dirs.iter().find(|dir| !dir.is_dir()) {
        return Err(Failure::new(format!("-I {}: no such folder", dir.display())));
    }
    match command {
        Command::Check { file } => {
            let (driver, input) = load(file, Pipeline::checking(), options)?;
            Ok(report(&driver.check(), &input, options))
        }
        Command::Opt { file, passes, output } => {
            opt(file, passes.pipeline(), output.as_deref(), options)
        }
        Command::Query { analysis, file, function } => {
            query(*analysis, file, function.as_deref(), options)
        }
        Command::Replay { files, passes, out_dir } => {
            replay(files, passes.pipeline(), out_dir.as_deref(), options)
        }
    }
}

/// The process ends with the command, so the database is not freed piece by piece.
fn load(
    file: &Path,
    pipeline: Pipeline,
    options: &Options,
) -> Result<(ManuallyDrop<Driver>, Input)> {
    let input = files::read(file)?;
    let mut driver = ManuallyDrop::new(options.driver(pipeline));
    driver.set_text(&input.name, &input.text);
    Ok((driver, input))
}

/// Prints diagnostics, and says whether there were none.
fn report(reports: &[Report], input: &Input, options: &Options) -> bool {
    // The exit status still tells, if nobody reads standard error.
    _ = io::stderr().write_all(render::diagnostics(reports, input, options.format).as_bytes());
    reports.is_empty()
}

fn opt(file: &Path, pipeline: Pipeline, output: Option<&Path>, options: &Options) -> Verdict {
    let (driver, input) = load(file, pipeline, options)?;
    if !report(&driver.check(), &input, options) {
        return Ok(false);
    }
    drop(input);
    let text = driver.print(options.dialect());
    match output.filter(|&path| path != Path::new("-")) {
        Some(path) => files::write(path, &text)?,
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(true)
}

fn query(analysis: Analysis, file: &Path, only: Option<&str>, options: &Options) -> Verdict {
    let (driver, input) = load(file, Pipeline::new([]), options)?;
    let (db, mut reports) = (driver.db(), driver.check());
    let only = only.map(|name| name.trim_start_matches('@'));
    let mut functions = driver
        .functions()
        .filter(|it| only.is_none_or(|name| it.name(db).as_str(db) == name))
        .peekable();
    if let Some(name) = only.filter(|_| functions.peek().is_none() && reports.is_empty()) {
        return Err(Failure::new(format!("{} has no function `@{name}` with a body", input.name)));
    }
    let broken: std::collections::HashSet<String> =
        reports.iter().filter_map(|it| it.function.clone()).collect();
    let mut out = io::BufWriter::new(io::stdout().lock());
    for function in functions.filter(|it| !broken.contains(it.name(db).as_str(db))) {
        match driver.inspect(function, analysis) {
            Ok(inspection) => {
                out.write_all(render::inspection(&inspection, options.format).as_bytes())?
            }
            Err(error) => reports.push(*error),
        }
    }
    out.flush()?;
    Ok(report(&reports, &input, options))
}

fn replay(
    files: &[PathBuf],
    pipeline: Pipeline,
    out_dir: Option<&Path>,
    options: &Options,
) -> Verdict {
    if let Some(dir) = out_dir {
        std::fs::create_dir_all(dir).map_err(|error| Failure::of_file("create", dir, &error))?;
    }
    let mut driver = ManuallyDrop::new(options.driver(pipeline));
    let mut is_clean = true;
    for (version, file) in files.iter().enumerate() {
        let input = files::read(file)?;
        let start = Instant::now();
        driver.set_text(&input.name, &input.text);
        let reports = driver.check();
        let seconds = start.elapsed().as_secs_f64();
        let recomputed = driver.take_recomputed();
        is_clean &= report(&reports, &input, options);
        if let Some(dir) = out_dir {
            files::write(
                &dir.join(format!("{version}.jsonl")),
                &render::diagnostics(&reports, &input, Format::Json),
            )?;
            if reports.is_empty() {
                files::write(
                    &dir.join(format!("{version}.sil")),
                    &driver.print(options.dialect()),
                )?;
            }
        }
        let (functions, errors, count) =
            (driver.functions().count(), reports.len(), recomputed.functions.len());
        let line = match options.format {
            Format::Json => serde_json::json!({
                "file": input.name, "seconds": seconds, "functions": functions, "errors": errors,
                "recomputed": recomputed.functions, "executed": recomputed.queries,
            })
            .to_string(),
            _ => format!(
                "{}: {count} of {functions} functions recomputed in {:.1} ms, {errors} errors",
                input.name,
                seconds * 1e3
            ),
        };
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(is_clean)
}
