//! A driver with the command line's options, files and terminal around it.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ossein::ir::Function;
use ossein::{Cache, Code, Driver, Pipeline, PrintOptions, Profile, Report, limits};

use crate::args::{Format, Options};
use crate::failure::{Failure, Result};
use crate::files::{self, Input};
use crate::interfaces::Interfaces;
use crate::stdout::Out;
use crate::{depfile, render, stats};

/// A run that is over sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);

/// What became of the input, as an exit status.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Clean = 0,
    Errors = 1,
    /// The program of `run` has trapped or broken a rule.
    Stopped = 3,
    /// A pass has panicked: `EX_SOFTWARE`.
    Bug = 70,
}

impl Verdict {
    pub fn of(reports: &[Report]) -> Self {
        let of =
            |it: &Report| if it.code == Code::Internal { Verdict::Bug } else { Verdict::Errors };
        reports.iter().map(of).max().unwrap_or(Verdict::Clean)
    }
}

pub struct Session<'a> {
    /// The process ends with the command, so the database is not freed piece by piece.
    pub driver: ManuallyDrop<Driver>,
    pub options: &'a Options,
    /// Whether the driver has taken the text. It drops one that is too long.
    pub holds_input: bool,
    interfaces: Arc<Mutex<Interfaces>>,
    bar: Option<ProgressBar>,
}

fn locked(interfaces: &Mutex<Interfaces>) -> MutexGuard<'_, Interfaces> {
    interfaces.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Session<'a> {
    pub fn new(pipeline: Pipeline, options: &'a Options, is_profiled: bool) -> Result<Self> {
        let interfaces = Interfaces::new(options.import_dirs.clone(), options.target.as_deref());
        let interfaces = Arc::new(Mutex::new(interfaces));
        let importer = Arc::clone(&interfaces);
        let mut driver =
            options.driver(pipeline).with_importer(move |module| locked(&importer).load(module));
        if is_profiled {
            driver = driver.with_profiling();
        }
        if let Some(cache) = options.open_cache()? {
            driver = driver.with_cache(cache);
        }
        let bar = (io::stderr().is_terminal() && options.format != Format::Json).then(progress_bar);
        if let Some(bar) = bar.clone() {
            driver = driver.with_progress(move |done, total| advance(&bar, done, total));
        }
        Ok(Session {
            driver: ManuallyDrop::new(driver),
            options,
            holds_input: true,
            interfaces,
            bar,
        })
    }

    /// A session for one file.
    pub fn open(file: &Path, pipeline: Pipeline, options: &'a Options) -> Result<Self> {
        let mut session = Session::new(pipeline, options, options.stats)?;
        session.set_text(&files::read(file)?)?;
        Ok(session)
    }

    pub fn set_text(&mut self, input: &Input) -> Result<()> {
        self.driver.set_text(&input.name, &input.text);
        self.holds_input = input.text.len() <= limits::TEXT_BYTES;
        locked(&self.interfaces).failure.take().map_or(Ok(()), Err)
    }

    /// As [`check`](Self::check), for a command that asks nothing else. The table of `--stats` is
    /// about the memos, so those are then kept.
    pub fn check_once(&mut self) -> Vec<Report> {
        if self.options.stats {
            return self.check();
        }
        with_bar(self.bar.as_ref(), || self.driver.check_once())
    }

    /// Prints the diagnostics, and writes the module if there are none. That goes to standard output
    /// unless there is a path.
    pub fn compile_once(&mut self, output: Option<&Path>) -> Result<Verdict> {
        let (dialect, mut text, mut reports) = (self.options.dialect(), Vec::new(), None);
        // To fail is how `fill` has its text dropped. The diagnostics then count, and not the failure.
        let mut fill = |out: &mut dyn Write| {
            let found = with_bar(self.bar.as_ref(), || self.driver.write_once(dialect, out))?;
            let is_clean = reports.insert(found).is_empty();
            is_clean.then_some(()).ok_or_else(|| io::Error::other("the module has errors"))
        };
        let written = match output {
            Some(path) => files::write(path, fill),
            None => fill(&mut text).map_err(Failure::from),
        };
        let verdict = self.report(&reports.unwrap_or_else(|| self.check()));
        if verdict == Verdict::Clean {
            written?;
            Out.write_all(&text)?;
        }
        Ok(verdict)
    }

    pub fn check(&self) -> Vec<Report> {
        with_bar(self.bar.as_ref(), || self.driver.check())
    }

    /// Prints diagnostics.
    pub fn report(&self, reports: &[Report]) -> Verdict {
        let text = render::diagnostics(reports, &self.driver, self.options.format);
        // The exit status still tells, if nobody reads standard error.
        _ = io::stderr().write_all(text.as_bytes());
        Verdict::of(reports)
    }

    /// The functions with a body, or the one that `--function` names. That one may be missing only
    /// because of an error in the input.
    pub fn select(
        &self,
        only: Option<&str>,
        verdict: Verdict,
    ) -> Result<Vec<(&str, Function<'_>)>> {
        let (db, only) = (self.driver.db(), only.map(|name| name.trim_start_matches('@')));
        let all = self.driver.functions().map(|it| (it.name(db).as_str(db), it));
        let selected: Vec<_> = all.filter(|&(name, _)| only.is_none_or(|it| it == name)).collect();
        match only {
            Some(name) if selected.is_empty() && verdict == Verdict::Clean => {
                let file = self.driver.file();
                Err(Failure::new(format!("{file} has no function `@{name}` with a body")))
            }
            _ => Ok(selected),
        }
    }

    /// Writes the module after the pipeline.
    pub fn write(&self, path: &Path, keep_going: bool) -> Result<()> {
        files::write(path, |file| self.write_to(file, keep_going))
    }

    pub fn write_to(&self, out: impl Write, keep_going: bool) -> io::Result<()> {
        let options = PrintOptions::new(self.options.dialect()).with_keep_going(keep_going);
        self.driver.write_with(options, out)
    }

    /// The rule that makes `output` of `input` and the interfaces that were read.
    pub fn make_rule(&self, output: &Path, input: &Path) -> Result<String> {
        let interfaces = locked(&self.interfaces);
        let input = Some(input).filter(|&it| it != Path::new("-"));
        depfile::rule(output, input.into_iter().chain(interfaces.read.iter().map(PathBuf::as_path)))
    }

    /// Prints the table of `--stats`, if it is wanted, with `prefix` before each line.
    pub fn print_stats(&mut self, prefix: &str) -> Result<()> {
        if self.options.stats {
            let profile = self.driver.take_recomputed().profile;
            let text = self.stats(&profile).render(self.options.format);
            text.lines().try_for_each(|line| writeln!(Out, "{prefix}{line}"))?;
        }
        Ok(())
    }

    pub fn stats(&mut self, profile: &Profile) -> stats::Table {
        self.save_cache();
        let cache = self.driver.db().cache().map(Cache::statistics);
        stats::Table::new(profile, self.driver.memory(), cache)
    }

    /// A cache that cannot be written costs later runs their time, and this one a warning.
    pub fn save_cache(&self) {
        if let Some((cache, folder)) = self.driver.db().cache().zip(self.options.cache.as_ref())
            && let Err(error) = cache.save()
        {
            let message = format!("cannot add to the cache in {}: {error}", folder.display());
            _ = io::stderr()
                .write_all(render::cache_warning(&message, self.options.format).as_bytes());
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.save_cache();
    }
}

fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} functions, {eta} left");
    ProgressBar::hidden().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

/// Lets a bar show while something is compiled.
fn with_bar<T>(bar: Option<&ProgressBar>, compile: impl FnOnce() -> T) -> T {
    bar.into_iter().for_each(ProgressBar::reset);
    let result = compile();
    if let Some(bar) = bar {
        bar.finish_and_clear();
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    result
}

fn advance(bar: &ProgressBar, done: usize, total: usize) {
    if bar.is_hidden() && bar.elapsed() > PATIENCE {
        bar.set_draw_target(ProgressDrawTarget::stderr());
    }
    bar.set_length(total as u64);
    bar.set_position(done as u64);
}
