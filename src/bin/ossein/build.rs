//! `ossein build`.

use std::io::Write;
use std::path::Path;

use ossein::lower::{Lowering, Step};
use ossein::{Pipeline, Report, print_function};

use crate::args::{Build, Emit, Options};
use crate::failure::{Failure, Result};
use crate::files;
use crate::session::{Session, Verdict};
use crate::stdout::Out;

pub fn build(command: &Build, options: &Options) -> Result<Verdict> {
    files::require_distinct([command.output.clone()], &[&command.file])?;
    let mut session = Session::open(&command.file, Pipeline::default(), options)?;
    let verdict = match session.report(&session.check()) {
        Verdict::Clean => write(&session, &command.output, command.emit, !command.no_optimize)?,
        verdict => verdict,
    };
    session.print_stats("")?;
    Ok(verdict)
}

/// Writes what a module without errors is built into, or else reports why it cannot be built.
pub fn write(session: &Session<'_>, path: &Path, emit: Emit, optimizes: bool) -> Result<Verdict> {
    if emit == Emit::Object && !cfg!(feature = "native") {
        return Err(Failure::new("this ossein was built without the feature `native`".to_owned()));
    }
    match output(session, emit, optimizes) {
        Ok(bytes) if Out::is_named(path) => Out.write_all(&bytes)?,
        Ok(bytes) => files::write(path, |file| file.write_all(&bytes))?,
        Err(reports) => return Ok(session.report(&reports)),
    }
    Ok(Verdict::Clean)
}

fn output(
    session: &Session<'_>,
    emit: Emit,
    optimizes: bool,
) -> std::result::Result<Vec<u8>, Vec<Report>> {
    let (driver, db) = (&session.driver, session.driver.db());
    let lowering = Lowering::new(db, driver.pipeline());
    let lowering = if optimizes { lowering } else { lowering.without_optimization(db) };
    let program = driver.program(lowering)?;
    let step = match emit {
        #[cfg(feature = "native")]
        Emit::Object => return driver.object(&program),
        Emit::Specialized => Step::Specialized,
        Emit::Optimized => Step::Optimized,
        _ => Step::Low,
    };
    let functions = program.functions().iter().flat_map(|&it| lowering.version(db, it, step));
    let texts = functions.map(|it| print_function(db, it, session.options.dialect()));
    Ok(texts.collect::<Vec<_>>().join("\n").into_bytes())
}
