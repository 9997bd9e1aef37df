//! Versions of one module in one database, and what each recomputed.

use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use ossein::{Cause, Recomputed, Report, Snapshot};
use serde_json::{Value, json};

use crate::args::Format;
use crate::failure::{Failure, Result};
use crate::files::{self, Input};
use crate::render;
use crate::session::{Session, Verdict};
use crate::stdout::Out;

/// Without `--explain`, up to this many recomputed functions are named.
const NAMED: usize = 5;

pub fn replay(
    mut session: Session<'_>,
    files: &[PathBuf],
    out_dir: Option<&Path>,
    explain: bool,
) -> Result<Verdict> {
    if let Some(dir) = out_dir {
        let names = (0..files.len()).flat_map(|it| [format!("{it}.sil"), format!("{it}.jsonl")]);
        files::require_distinct(names.map(|name| dir.join(name)), files)?;
        std::fs::create_dir_all(dir).map_err(|error| Failure::of_file("create", dir, &error))?;
    }
    let mut worst = Verdict::Clean;
    for (number, file) in files.iter().enumerate() {
        let version = Version::compile(&mut session, &files::read(file)?)?;
        worst = worst.max(version.verdict);
        if let Some(dir) = out_dir {
            let lines = render::diagnostics(&version.reports, &session.driver, Format::Json);
            files::write_text(&dir.join(format!("{number}.jsonl")), &lines)?;
            let output = dir.join(format!("{number}.sil"));
            match version.verdict {
                Verdict::Clean => session.write(&output, false)?,
                // What an earlier replay left there would pass for this version's output.
                _ => _ = std::fs::remove_file(output),
            }
        }
        version.print(&mut session, explain)?;
    }
    Ok(worst)
}

/// What came of one version of the text.
pub struct Version {
    pub verdict: Verdict,
    reports: Vec<Report>,
    seconds: f64,
    recomputed: Recomputed,
}

impl Version {
    /// Compiles a text, and prints its diagnostics.
    pub fn compile(session: &mut Session<'_>, input: &Input) -> Result<Self> {
        let start = Instant::now();
        session.set_text(input)?;
        let reports = session.check();
        let seconds = start.elapsed().as_secs_f64();
        let recomputed = session.driver.take_recomputed();
        Ok(Version { verdict: session.report(&reports), reports, seconds, recomputed })
    }

    /// Prints what was recomputed.
    pub fn print(&self, session: &mut Session<'_>, explain: bool) -> Result<()> {
        let (format, profile) = (session.options.format, &self.recomputed.profile);
        session.save_cache();
        let stats = session.options.stats.then(|| session.stats(profile));
        let (file, functions) = (session.driver.file(), self.recomputed.total);
        let text = if format == Format::Json {
            let mut line = json!({
                "file": file, "seconds": self.seconds, "functions": functions,
                "errors": self.reports.len(), "recomputed": self.recomputed.functions,
                "executed": profile.executed,
            });
            if explain {
                let causes = self.recomputed.causes.iter();
                let list = |causes: &[Cause]| causes.iter().map(cause_json).collect::<Value>();
                line["causes"] =
                    causes.map(|(name, causes)| (name.as_str(), list(causes))).collect();
            }
            stats.into_iter().for_each(|table| table.add_to(&mut line));
            format!("{line}\n")
        } else {
            self.summary(&session.driver, functions, explain)
                + &stats.map_or_else(String::new, |it| it.render(format))
        };
        Ok(Out.write_all(text.as_bytes())?)
    }

    fn summary(&self, input: &Snapshot, functions: usize, explain: bool) -> String {
        let file = input.file();
        let (count, milliseconds) = (self.recomputed.functions.len(), self.seconds * 1e3);
        let errors = match self.reports.len() {
            0 => "no errors".to_owned(),
            1 => "1 error".to_owned(),
            errors => format!("{errors} errors"),
        };
        let mut text = format!(
            "{file}: {errors}; {count} of {functions} functions recomputed in {milliseconds:.1} ms\n"
        );
        for (name, causes) in self.recomputed.causes.iter().filter(|_| explain || count <= NAMED) {
            let name = render::function_name(name, input);
            let causes: Vec<String> = causes.iter().map(|it| cause_text(it, input)).collect();
            _ = match causes.join(", ") {
                _ if !explain => writeln!(text, "  {name}"),
                causes if causes.is_empty() => writeln!(text, "  {name}: asked for anew"),
                causes => writeln!(text, "  {name}: because of {causes}"),
            };
        }
        text
    }
}

fn cause_text(cause: &Cause, input: &Snapshot) -> String {
    match cause {
        Cause::Function(name) => format!("the function {}", render::function_name(name, input)),
        _ => cause.to_string(),
    }
}

fn cause_json(cause: &Cause) -> Value {
    let (kind, name) = match cause {
        Cause::OwnCode => ("own_code", None),
        Cause::Function(name) => ("function", Some(name)),
        Cause::Global(name) => ("global", Some(name)),
        Cause::Type(name) => ("type", Some(name)),
        _ => ("settings", None),
    };
    json!({ "kind": kind, "name": name })
}
