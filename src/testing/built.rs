//! Snapshots of the functions that a host has built in its own database.

use std::fmt::Write;

use expect_test::Expect;

use super::{analysis_named, run_main, severity_prefix};
use crate::inspect::Analysis;
use crate::ir::{Function, Name, Origin};
use crate::{
    Compilation, Db, Diagnostic, Dialect, Pass, Pipeline, Rules, Verification, print_function,
};

/// Some functions of a host's database. It offers what a [`Fixture`](super::Fixture) does for text.
///
/// The functions are verified, and so is the output of each pass. A diagnostic shows as
/// `@function:origin: code: message`.
#[derive(Clone)]
pub struct Built<'db, D> {
    db: &'db D,
    functions: Vec<Name>,
    verification: Verification,
    rules: Rules,
}

impl<'db, D: Db + Clone> Built<'db, D> {
    /// The functions with these names, which include the closures.
    ///
    /// # Panics
    ///
    /// If the database lacks one of them.
    #[track_caller]
    pub fn new(db: &'db D, functions: &[&str]) -> Self {
        let functions = names(db, functions);
        Built { db, functions, verification: Verification::EachPass, rules: Rules::default() }
    }

    /// The same functions with only their structure verified.
    #[must_use]
    pub fn unverified(self) -> Self {
        Built { verification: Verification::Structure, ..self }
    }

    /// The same functions, in a language with these rules.
    #[must_use]
    pub fn with_rules(self, rules: Rules) -> Self {
        Built { rules, ..self }
    }

    /// What the passes make of the functions.
    pub fn compilation(&self, passes: &[Pass]) -> Compilation {
        let mut compilation = Compilation::new(self.pipeline(passes));
        compilation.update(self.db, &self.functions);
        compilation
    }

    fn pipeline(&self, passes: &[Pass]) -> Pipeline {
        let pipeline = Pipeline::new(passes.iter().copied());
        pipeline.with_verification(self.verification).with_rules(self.rules)
    }

    /// The errors, warnings and notes of the passes.
    pub fn diagnostics(&self, passes: &[Pass]) -> String {
        render(self.db, self.compilation(passes).diagnostics())
    }

    /// Compares [`diagnostics`](Self::diagnostics) with a snapshot.
    #[track_caller]
    pub fn check_diagnostics(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.diagnostics(passes));
    }

    /// The diagnostics of the passes and, unless one is an error, the functions with bodies that they
    /// make, without operand types.
    pub fn after(&self, passes: &[Pass]) -> String {
        self.show(passes, |db, function| print_function(db, function, Dialect::NoOperandTypes))
    }

    /// Compares [`after`](Self::after) with a snapshot.
    #[track_caller]
    pub fn check_passes(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.after(passes));
    }

    /// The errors that the passes find, or else what `@main` prints when it is run after them. If it
    /// traps, breaks a rule or leaks, the report of that follows.
    pub fn output(&self, passes: &[Pass]) -> String {
        let (db, compilation) = (self.db, self.compilation(passes));
        if compilation.has_errors() {
            return render(db, compilation.diagnostics());
        }
        run_main(db, &self.pipeline(passes), |stop| {
            let diagnostic = stop.with_calls(|function| function.as_str(db));
            render(db, std::iter::once((stop.function, &diagnostic)))
        })
    }

    /// Compares [`output`](Self::output) with a snapshot.
    #[track_caller]
    pub fn check_output(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.output(passes));
    }

    /// The verifier's errors, or else the listing of an analysis for each function with a body.
    pub fn listing(&self, analysis: Analysis) -> String {
        self.show(&[], |db, function| match analysis.run(db, function) {
            Ok(inspection) => inspection.to_string(),
            Err(error) => render(db, [(function.name(db), &error)].into_iter()),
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
    pub fn check_query(&self, describe: impl Fn(&'db D, Function<'db>) -> String, expect: Expect) {
        expect.assert_eq(&self.show(&[], |db, function| {
            format!("@{}: {}", function.name(db).as_str(db), describe(db, function))
        }));
    }

    fn show(&self, passes: &[Pass], show: impl Fn(&'db D, Function<'db>) -> String) -> String {
        let (db, compilation) = (self.db, self.compilation(passes));
        let diagnostics = render(db, compilation.diagnostics());
        if compilation.has_errors() {
            return diagnostics;
        }
        let defined = compilation.outputs(db).into_iter().filter(|it| !it.body(db).is_empty());
        diagnostics + &defined.map(|it| show(db, it)).collect::<Vec<_>>().join("\n")
    }
}

/// Runs a pipeline on some functions of a host's database, makes an edit, and runs it again.
///
/// It returns a line for each function that was recomputed, with the reasons, and then one with all
/// queries that executed, the host's among them.
///
/// # Panics
///
/// If the database lacks one of the functions before the edit, or has no [`profiler`](Db::profiler).
#[track_caller]
pub fn recomputed_after<D: Db + Clone>(
    db: &mut D,
    pipeline: &Pipeline,
    functions: &[&str],
    edit: impl FnOnce(&mut D),
) -> String {
    let (functions, mut compilation) = (names(db, functions), Compilation::new(pipeline.clone()));
    compilation.update(db, &functions);
    compilation.take_recomputed(db);
    edit(db);
    compilation.update(db, &functions);
    let (recomputed, mut text) = (compilation.take_recomputed(db), String::new());
    for (function, causes) in &recomputed.causes {
        let causes: Vec<String> = causes.iter().map(ToString::to_string).collect();
        _ = writeln!(text, "@{function}: {}", causes.join(", "));
    }
    format!("{text}executed: {}\n", recomputed.profile)
}

#[track_caller]
fn names(db: &dyn Db, functions: &[&str]) -> Vec<Name> {
    let names = Vec::from_iter(functions.iter().map(|it| Name::new(db, it)));
    if let Some(missing) = names.iter().find(|&&name| db.function(name).is_none()) {
        panic!("the database has no function `{}`", missing.as_str(db));
    }
    names
}

fn render<'a>(db: &dyn Db, diagnostics: impl Iterator<Item = (Name, &'a Diagnostic)>) -> String {
    let place = |function: Name, origin: Origin| match origin.number() {
        Some(number) => format!("@{}:{number}", function.as_str(db)),
        None => format!("@{}", function.as_str(db)),
    };
    let mut text = String::new();
    for (function, diagnostic) in diagnostics {
        let Diagnostic { message, origin, labels, help, .. } = diagnostic;
        let (severity, code) = (severity_prefix(diagnostic.severity()), diagnostic.code_name());
        _ = writeln!(text, "{}: {severity}{code}: {message}", place(function, *origin));
        for label in labels {
            let place = place(label.function.unwrap_or(function), label.origin);
            _ = writeln!(text, "  {place}: {}", label.message);
        }
        if let Some(help) = help {
            _ = writeln!(text, "  help: {help}");
        }
    }
    text
}
