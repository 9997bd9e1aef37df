//! Snapshot and recomputation helpers, for this library's tests and for a host's.

mod built;
mod sandbox;

use std::fmt::Write;
use std::fs;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};

use expect_test::{Expect, expect_file};

pub use self::built::{Built, recomputed_after};
pub use self::sandbox::Sandbox;
use crate::inspect::Analysis;
use crate::interpret::{Interpreter, Limits, Stop};
use crate::ir::Function;
use crate::{Db, Dialect, Driver, Pass, Pipeline, Report, Severity, Verification};

/// SIL text with the options that it is read under.
#[derive(Clone, Debug)]
pub struct Fixture {
    text: String,
    opaque_values: bool,
    verification: Verification,
}

impl Fixture {
    /// A module that is verified, as is each pass's output.
    pub fn new(text: impl Into<String>) -> Self {
        Fixture { text: text.into(), opaque_values: false, verification: Verification::EachPass }
    }

    /// The same module, holding address-only types as SSA values.
    #[must_use]
    pub fn with_opaque_values(self) -> Self {
        Fixture { opaque_values: true, ..self }
    }

    /// The same module with only its structure verified, for a test that cuts corners on purpose.
    #[must_use]
    pub fn unverified(self) -> Self {
        Fixture { verification: Verification::Structure, ..self }
    }

    /// A driver that holds the module, under the name `test.sil`.
    pub fn driver(&self, passes: &[Pass]) -> Driver {
        let pipeline = Pipeline::new(passes.iter().copied()).with_verification(self.verification);
        let mut driver =
            Driver::new(pipeline).with_profiling().with_opaque_values(self.opaque_values);
        driver.set_text("test.sil", &self.text);
        driver
    }

    /// The diagnostics of the passes and, unless one is an error, the functions with bodies that they
    /// make, without operand types.
    pub fn after(&self, passes: &[Pass]) -> String {
        let driver = self.driver(passes);
        let reports = driver.check();
        if reports.iter().any(|it| it.severity == Severity::Error) {
            return render(&reports);
        }
        let mut output = Driver::new(Pipeline::new([])).with_opaque_values(self.opaque_values);
        output.set_text("output.sil", &driver.print(Dialect::OperandTypes));
        let functions = output
            .functions()
            .map(|function| output.print_function(function, Dialect::NoOperandTypes));
        render(&reports) + &functions.collect::<Vec<_>>().join("\n")
    }

    /// Compares [`after`](Self::after) with a snapshot.
    #[track_caller]
    pub fn check_passes(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.after(passes));
    }

    /// The errors that the passes find, or else what `@main` prints when it is run after them. If it
    /// traps, breaks a rule or leaks, the report of that follows.
    pub fn output(&self, passes: &[Pass]) -> String {
        let driver = self.driver(passes);
        let reports = driver.check();
        if reports.iter().any(|it| it.severity == Severity::Error) {
            return render(&reports);
        }
        run_main(driver.db(), driver.pipeline(), |stop| render(&[driver.report_stop(stop)]))
    }

    /// Compares [`output`](Self::output) with a snapshot.
    #[track_caller]
    pub fn check_output(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.output(passes));
    }

    /// The errors in the module, or else the listing of an analysis for each function with a body.
    pub fn listing(&self, analysis: Analysis) -> String {
        self.for_each_function(|driver, function| match driver.inspect(function, analysis) {
            Ok(inspection) => inspection.to_string(),
            Err(report) => render(&[*report]),
        })
    }

    /// Compares the [`listing`](Self::listing) of a built-in analysis with a snapshot.
    ///
    /// # Panics
    ///
    /// Also if there is no analysis of that name.
    #[track_caller]
    pub fn check_analysis(&self, name: &str, expect: Expect) {
        expect.assert_eq(&self.listing(analysis_named(name)));
    }

    /// Compares what `describe` says of each function with a body with a snapshot. This is for an
    /// analysis that is not built in.
    #[track_caller]
    pub fn check_query(
        &self,
        describe: impl for<'db> Fn(&'db dyn Db, Function<'db>) -> String,
        expect: Expect,
    ) {
        let lines = self.for_each_function(|driver, function| {
            let db = driver.db();
            format!("@{}: {}", function.name(db).as_str(db), describe(db, function))
        });
        expect.assert_eq(&lines);
    }

    fn for_each_function(
        &self,
        show: impl for<'db> Fn(&'db Driver, Function<'db>) -> String,
    ) -> String {
        let driver = self.driver(&[]);
        let reports = driver.check();
        if !reports.is_empty() {
            return render(&reports);
        }
        driver.functions().map(|function| show(&driver, function)).collect::<Vec<_>>().join("\n")
    }

    /// Does `work`, replaces `old` with `new` in the text, and does it again. Returns the functions
    /// that were recomputed and all queries that executed the second time.
    ///
    /// # Panics
    ///
    /// If the text does not hold `old`.
    #[track_caller]
    pub fn recomputed_after(
        &self,
        passes: &[Pass],
        [old, new]: [&str; 2],
        work: impl Fn(&Driver),
    ) -> String {
        assert!(self.text.contains(old), "the text does not hold `{old}`");
        let mut driver =
            Fixture { verification: Verification::Structure, ..self.clone() }.driver(passes);
        work(&driver);
        driver.take_recomputed();
        driver.set_text("test.sil", &self.text.replacen(old, new, 1));
        work(&driver);
        driver.take_recomputed().to_string()
    }
}

#[track_caller]
fn analysis_named(name: &str) -> Analysis {
    let Some(analysis) = Analysis::named(name) else { panic!("there is no analysis `{name}`") };
    analysis
}

/// `warning: ` and its like. An error goes without saying.
fn severity_prefix(severity: Severity) -> String {
    if severity == Severity::Error { String::new() } else { format!("{severity}: ") }
}

/// What `@main` prints, and then what `show` makes of its stop, on a line of its own.
fn run_main(db: &dyn Db, pipeline: &Pipeline, show: impl FnOnce(&Stop) -> String) -> String {
    /// Makes a test of a program that never ends fail.
    const STEPS: u64 = 100_000_000;
    let mut output = Vec::new();
    let result = Interpreter::new(db, pipeline)
        .with_output(&mut output)
        .with_limits(Limits::default().with_steps(STEPS))
        .with_leak_check(true)
        .call("main", &[]);
    let output = String::from_utf8_lossy(&output).into_owned();
    match result {
        Ok(_) => output,
        Err(stop) if output.is_empty() || output.ends_with('\n') => output + &show(&stop),
        Err(stop) => output + "\n" + &show(&stop),
    }
}

/// Compares what `show` makes of each `NAME.sil` in a folder with the snapshot `NAME.expected`
/// beside it. With `UPDATE_EXPECT=1` in the environment it writes the snapshots.
///
/// A relative path starts at the package's root, where `cargo test` runs.
///
/// # Panics
///
/// After all files are tried, if any differs. Also if the folder holds no `.sil` file.
#[track_caller]
pub fn check_folder(folder: impl AsRef<Path>, show: impl Fn(Fixture) -> String) {
    let folder = folder.as_ref();
    let entries = fs::canonicalize(folder).and_then(fs::read_dir);
    let entries = entries.unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "sil"));
    files.sort();
    assert!(!files.is_empty(), "{} holds no `.sil` file", folder.display());
    let check = |file: &Path| {
        let text = fs::read_to_string(file).unwrap_or_else(|it| panic!("{}: {it}", file.display()));
        expect_file![file.with_extension("expected")].assert_eq(&show(Fixture::new(text)));
    };
    files.retain(|file| panic::catch_unwind(AssertUnwindSafe(|| check(file))).is_err());
    assert!(files.is_empty(), "these differ from their snapshots: {files:#?}");
}

/// Errors as a snapshot shows them: line, code and message, then the other places and the help.
pub fn render(reports: &[Report]) -> String {
    render_reports(reports, false)
}

/// As [`render`], with the label of each error's own place too.
pub fn render_with_primary_labels(reports: &[Report]) -> String {
    render_reports(reports, true)
}

fn render_reports(reports: &[Report], has_primary_labels: bool) -> String {
    let mut text = String::new();
    for report in reports {
        let line = report.primary.location.line;
        let (severity, code) = (severity_prefix(report.severity), &report.code_name);
        _ = writeln!(text, "{line}: {severity}{code}: {}", report.primary.message);
        if has_primary_labels {
            _ = writeln!(text, "  {line}: {}", report.primary_label);
        }
        for label in &report.labels {
            _ = writeln!(text, "  {}: {}", label.location.line, label.message);
        }
        if let Some(help) = &report.help {
            _ = writeln!(text, "  help: {help}");
        }
    }
    text
}
