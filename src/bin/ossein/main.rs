//! The `ossein` command: a thin shell over the library that reads and writes the files.

mod args;
mod build;
mod depfile;
mod excerpts;
mod failure;
mod files;
mod interfaces;
mod query;
mod render;
mod replay;
mod run;
mod session;
mod stats;
mod stdout;
mod trace;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use args::{Cli, Command, Format, Opt, Options};
use clap::{CommandFactory, Parser};
use failure::{Failure, Result};
use ossein::Pipeline;
use session::{Session, Verdict};
use stdout::Out;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    ExitCode::from(run(&cli).map(|verdict| verdict as u8).unwrap_or_else(|failure| {
        _ = io::stderr().write_all(render::failure(&failure, cli.options.format).as_bytes());
        2
    }))
}

fn run(Cli { command, options }: &Cli) -> Result<Verdict> {
    if let Some(dir) = options.import_dirs.iter().find(|dir| !dir.is_dir()) {
        return Err(Failure::new(format!("-I {}: no such folder", dir.display())));
    }
    if options.format == Format::Dot && !matches!(command, Command::Query { .. }) {
        return Err(Failure::new("only `query` has the format `dot`".to_owned()));
    }
    match command {
        Command::Check { file } => {
            let mut session = Session::open(file, Pipeline::checking(), options)?;
            let reports = session.check_once();
            let verdict = session.report(&reports);
            session.print_stats("")?;
            Ok(verdict)
        }
        Command::Opt(command) => opt(command, options),
        Command::Build(command) => build::build(command, options),
        Command::Query { analysis, file, function, value } => {
            query::query(*analysis, file, function.as_deref(), value.as_deref(), options)
        }
        Command::Replay { files, passes, out_dir, explain } => {
            let session = Session::new(passes.pipeline().unwrap_or_default(), options, true)?;
            replay::replay(session, files, out_dir.as_deref(), *explain)
        }
        Command::Watch { file, passes, output, build, explain } => {
            let usual = if output.is_some() { Pipeline::default } else { Pipeline::checking };
            let session = Session::new(passes.pipeline().unwrap_or_else(usual), options, true)?;
            watch::watch(session, file, output.as_deref(), *build, *explain)
        }
        Command::Run(command) => run::run(command, options),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "ossein", &mut script);
            Out.write_all(&script)?;
            Ok(Verdict::Clean)
        }
    }
}

fn opt(command: &Opt, options: &Options) -> Result<Verdict> {
    let pipeline = command.passes.pipeline().unwrap_or_default();
    if let Some(pass) = command.print_after.iter().find(|it| pipeline.position(it).is_none()) {
        return Err(Failure::new(format!("--print-after {pass}: that pass is not in `--passes`")));
    }
    let output = command.output.as_deref().filter(|&path| !Out::is_named(path));
    if command.depfile.is_some() && output.is_none() {
        return Err(Failure::new("--depfile needs a file after -o".to_owned()));
    }
    files::require_distinct(command.depfile.clone(), &[&command.file])?;
    let mut session = Session::open(&command.file, pipeline, options)?;
    let is_tracing = command.diff || !command.print_after.is_empty();
    let has_output = |it: &Session<'_>, verdict| {
        verdict == Verdict::Clean || (command.keep_going && it.holds_input)
    };
    // These options ask about functions once all are compiled, and so want the memos kept.
    let verdict = if is_tracing || command.keep_going || options.stats {
        let verdict = session.report(&session.check());
        if is_tracing {
            trace::trace(&session, command, verdict)?;
        }
        match output {
            _ if !has_output(&session, verdict) => {}
            Some(path) => session.write(path, command.keep_going)?,
            None if is_tracing => {}
            None => session.write_to(Out, command.keep_going)?,
        }
        verdict
    } else {
        session.compile_once(output)?
    };
    if let Some((path, depfile)) = output.zip(command.depfile.as_ref())
        && has_output(&session, verdict)
    {
        files::write_text(depfile, &session.make_rule(path, &command.file)?)?;
    }
    session.print_stats(if output.is_none() { "// " } else { "" })?;
    Ok(verdict)
}
