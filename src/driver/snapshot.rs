//! The questions that can be asked of a module between two edits.

use std::sync::{Arc, Mutex, MutexGuard};

use rustc_hash::FxHashSet;
use salsa::Revision;
use salsa::plumbing::current_revision;

use super::built::Built;
use super::database::Database;
use super::heading;
use super::module::Module;
use super::report::{Finding, Locator, Report, source_name, source_of};
use super::type_users::TypeUsers;
use crate::inspect::{Analysis, Inspection};
use crate::ir::{Function, Name};
use crate::pipeline::{Input, Results, Runs, Summary, Unit, Workload, contained};
use crate::profile::locked;
use crate::text::{
    DeclaredTypes, ItemKind, Source, SourceDb, foreign_text, parse_function, parse_initializer,
};
use crate::{Db, Diagnostic, Pipeline, Run};

/// Is told how many functions of a batch are done, and how many it has.
pub(super) type Progress = Box<dyn Fn(usize, usize) + Send + Sync>;

/// What the snapshots of one module share, beside the database.
pub(super) struct Shared {
    pub module: Module,
    pub pipeline: Pipeline,
    pub threads: usize,
    pub progress: Option<Progress>,
    pub results: Mutex<Results>,
    /// It is locked before the results.
    pub built: Mutex<Built>,
}

impl Shared {
    /// If the inputs that were set since a revision are all types, tells the results which functions
    /// those can reach.
    pub fn note_type_edits(
        &self,
        db: &Database,
        users: &mut TypeUsers,
        changed: &[Input],
        before: Revision,
    ) {
        let mut results = locked(&self.results);
        if !changed.is_empty()
            && self.pipeline.follows_only_names()
            && results.knows_edits_up_to(before)
            && let Some(types) = changed.iter().map(|input| input.as_type()).collect()
            && let Some(items) = users.find(db, &self.module, self.threads, types)
        {
            let mut functions = Vec::new();
            for item in items {
                match item {
                    ItemKind::Function(name) => functions.push(name),
                    ItemKind::Global(name) => functions.extend(results.users_of(name)),
                    _ => {}
                }
            }
            results.note_type_edits(&functions, before, current_revision(db));
        }
    }
}

impl Workload<Database> for Shared {
    fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn functions(&self) -> impl Iterator<Item = Name> {
        self.module.functions()
    }

    fn position(&self, function: Name) -> Option<usize> {
        self.module.position(ItemKind::Function(function))
    }

    fn summarize(&self, db: &Database, units: &[Unit]) -> Vec<Summary> {
        super::cached::summaries(db, &self.pipeline, units, |units| {
            let mut summaries = Summary::of_all(db, &self.pipeline, units);
            for (summary, &unit) in summaries.iter_mut().zip(units) {
                if let Unit::Source(name) = unit {
                    let error = || parse_function(db, db.function_source(name))?.error.clone();
                    summary.syntax_error = contained(error).unwrap_or_default();
                }
            }
            summaries
        })
    }

    fn report_progress(&self, done: usize, total: usize) {
        if let Some(report) = &self.progress {
            report(done, total);
        }
    }
}

/// A module as it stands between two edits.
///
/// A [`Driver`](super::Driver) dereferences to one, and a [`Reader`](super::Reader) lends one to
/// another thread. Functions are named without their `@`.
pub struct Snapshot {
    // An edit waits for the other database handles and then needs the state for itself, so the
    // state must be dropped first.
    pub(super) state: Arc<Shared>,
    pub(super) db: Database,
}

impl Snapshot {
    pub(super) fn fork(&self) -> Snapshot {
        Snapshot { state: Arc::clone(&self.state), db: self.db.clone() }
    }

    pub(super) fn results(&self) -> MutexGuard<'_, Results> {
        let mut results = locked(&self.state.results);
        results.refresh(&self.db, &*self.state);
        results
    }

    /// The database, to run queries on.
    pub fn db(&self) -> &dyn Db {
        &self.db
    }

    /// The passes that it runs.
    pub fn pipeline(&self) -> &Pipeline {
        &self.state.pipeline
    }

    /// The module's name in diagnostics.
    pub fn file(&self) -> &str {
        &self.state.module.file
    }

    /// The module's text after all edits, which the lines and columns of a [`Report`] refer to.
    pub fn text(&self) -> String {
        self.state.module.pieces().iter().map(|piece| &*piece.text).collect()
    }

    /// The source version of a function.
    pub fn function(&self, name: &str) -> Option<Function<'_>> {
        self.db.function(self.find(name)?.0)
    }

    fn find(&self, name: &str) -> Option<(Name, usize)> {
        let name = Name::new(&self.db, name);
        Some((name, self.state.module.position(ItemKind::Function(name))?))
    }

    /// What Swift calls a function with a mangled name, such as `Account.init(owner:)`, if the
    /// compiler's comment above it is in the text.
    pub fn swift_name(&self, name: &str) -> Option<&str> {
        let before = &self.state.module.pieces()[self.find(name)?.1.checked_sub(1)?];
        heading::swift_name(name, heading::split(&before.text).1)
    }

    /// The source versions of the functions that have a body, in module order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        let all = self.state.module.functions().filter_map(|name| self.db.function(name));
        all.filter(|function| !function.body(&self.db).is_empty())
    }

    /// The number of functions that have a body. After a [`check`](Self::check) it asks no query.
    pub fn function_count(&self) -> usize {
        self.results().count(|summary| summary.has_body)
    }

    /// Runs the pipeline on every function, and returns all errors in module order.
    pub fn check(&self) -> Vec<Report> {
        let (db, module) = (&self.db, &self.state.module);
        let mut locator = Locator::new(db, module);
        let items = module.pieces().iter().map(|piece| (piece.kind, &*piece.text));
        if let Some((at, error)) = foreign_text(&module.file, items) {
            return vec![locator.report(at, &Finding::of_syntax(&error))];
        }
        let (results, mut reports) = (self.results(), Vec::new());
        let (suspects, mut types) = (results.suspects(), DeclaredTypes::default());
        for (at, piece) in module.pieces().iter().enumerate() {
            let repeat = types.add(piece.claim, &piece.text);
            match (module.error_at(db, at).or(repeat), piece.kind) {
                (Some(error), _) => reports.push(locator.report(at, &Finding::of_syntax(&error))),
                (None, ItemKind::Function(name)) if suspects.contains(&name) => {
                    let findings = self.findings_in(&results, name);
                    reports.extend(findings.iter().map(|it| locator.report(at, it)));
                }
                (None, ItemKind::Global(name)) => {
                    let parsed = parse_initializer(db, db.global_source(name));
                    let error = parsed.and_then(|it| it.error.as_deref()).map(Finding::of_syntax);
                    reports.extend(error.map(|it| locator.report(at, &it)));
                }
                (None, _) => {}
            }
        }
        without_repeats(reports)
    }

    /// The errors that [`check`](Self::check) gives for one function, or `None` if there is no
    /// such function.
    ///
    /// No other function is compiled, unless this one is a closure that captures a box: its verdict
    /// depends on its users.
    pub fn check_function(&self, name: &str) -> Option<Vec<Report>> {
        let (db, (name, at)) = (&self.db, self.find(name)?);
        let mut locator = Locator::new(db, &self.state.module);
        let report = |finding: &Finding| locator.report(at, finding);
        Some(without_repeats(if let Some(error) = self.state.module.error_at(db, at) {
            [Finding::of_syntax(&error)].iter().map(report).collect()
        } else if self.depends_on_users(name) {
            self.findings_in(&self.results(), name).iter().map(report).collect()
        } else {
            let summary = &self.state.summarize(db, &[Unit::Source(name)])[0];
            self.findings(name, summary, summary.diagnostics(false)).iter().map(report).collect()
        }))
    }

    /// Those of a function and its copies.
    fn findings_in(&self, results: &Results, name: Name) -> Vec<Finding> {
        let diagnostics = Vec::from_iter(results.diagnostics_of(name).cloned());
        self.findings(name, &results.summaries[&Unit::Source(name)], &diagnostics)
    }

    /// A function's syntax error, and its diagnostics with their places in its text.
    fn findings(&self, name: Name, summary: &Summary, diagnostics: &[Diagnostic]) -> Vec<Finding> {
        let mut findings = Vec::from_iter(summary.syntax_error.as_deref().map(Finding::of_syntax));
        if !diagnostics.is_empty() {
            let db = &self.db;
            let place = || Some(Finding::of_diagnostics(db, db.function(name)?, diagnostics));
            // Without a text that parses, the diagnostics are those of that panic.
            let unplaced = |it: &Diagnostic| Finding::new(it.code, 0, it.message.clone());
            match contained(place) {
                Ok(Some(placed)) => findings.extend(placed),
                _ => findings.extend(diagnostics.iter().map(unplaced)),
            }
        }
        findings
    }

    fn depends_on_users(&self, name: Name) -> bool {
        contained(|| Unit::Source(name).may_be_superseded(&self.db)).unwrap_or(false)
    }

    /// What the pipeline makes of a function, and then of each specialized copy of it, with the
    /// version after each pass. A run that panics is left out; [`check`](Self::check) reports it.
    pub fn runs(&self, name: &str) -> Vec<Run<'_>> {
        let Some((name, _)) = self.find(name) else { return Vec::new() };
        let links = self.depends_on_users(name).then(|| Arc::clone(&self.results().links));
        let links = links.unwrap_or_default();
        let run = |unit| {
            let runs = contained(|| Runs::new(&self.db, &self.state.pipeline, unit)).ok()??;
            Some(runs.choose(links.is_superseded(unit)))
        };
        links.units_of(name).filter_map(run).collect()
    }

    /// Runs an analysis on a version of a function. The source version keeps the names of its text.
    ///
    /// # Errors
    ///
    /// If the analysis needs what cannot be had, such as the layout of a recursive type.
    pub fn inspect(
        &self,
        function: Function<'_>,
        analysis: Analysis,
    ) -> Result<Inspection, Box<Report>> {
        let (db, module) = (&self.db, &self.state.module);
        analysis.inspect(db, function, self.names_of(function)).map_err(|error| {
            let at = module.position(ItemKind::Function(source_name(db, function))).unwrap_or(0);
            let findings = Finding::of_diagnostics(db, function, &[error]);
            Box::new(Locator::new(db, module).report(at, &findings[0]))
        })
    }

    /// Draws a function with an analysis's results, as a Graphviz `digraph`: those for one value,
    /// such as `%4`. Without a value the graph is plain. `None` if the function has no such value.
    pub fn draw(
        &self,
        function: Function<'_>,
        analysis: Analysis,
        value: Option<&str>,
    ) -> Option<String> {
        analysis.draw(&self.db, function, self.names_of(function), value)
    }

    /// The text that names a version's values and blocks, which only the source version has.
    fn names_of<'db>(&'db self, function: Function<'db>) -> Option<Source<'db>> {
        let is_source = self.db.function(function.name(&self.db)) == Some(function);
        source_of(&self.db, function).filter(|_| is_source)
    }
}

/// A closure and its copies may have the same fault.
fn without_repeats(mut reports: Vec<Report>) -> Vec<Report> {
    let mut seen = FxHashSet::default();
    reports.retain(|report| seen.insert(report.clone()));
    reports
}
