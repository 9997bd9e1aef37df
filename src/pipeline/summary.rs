//! What a pipeline made of one function, in a form that outlasts an edit.

use std::sync::Arc;

use salsa::plumbing::AsId;
use serde::{Deserialize, Serialize};

use super::cached::{Job, OpenJob};
use super::parallel::contained;
use super::{Pipeline, Run, Runs, Unit};
use crate::cache::Fingerprint;
use crate::ir::{Function, Name, Origin};
use crate::text::SyntaxError;
use crate::{Code, Db, Diagnostic};

/// What the pipeline made of one unit, without the database's lifetime.
#[derive(Default, Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub has_body: bool,
    /// Whether it has braces, with a body or only with effects in them.
    pub is_checked: bool,
    /// Whether an object file exports it.
    pub is_root: bool,
    /// Why its text cannot be read, if it has one.
    pub syntax_error: Option<Box<SyntaxError>>,
    /// A value that these name is one of the source version, whose names belong to the text.
    pub(super) diagnostics: Box<[Diagnostic]>,
    /// What stands in for the diagnostics if the unit is superseded.
    pub(super) lenient_diagnostics: Option<Box<[Diagnostic]>>,
    /// The functions and globals that its input names.
    pub(super) symbols: Box<[Name]>,
    pub(super) closures: Arc<[Unit]>,
    /// Its versions, which are the keys of the queries about it.
    #[serde(skip)]
    pub(super) versions: Box<[salsa::Id]>,
    /// The other functions that it rests on, if that is known. Only a cache has them traced.
    #[serde(skip)]
    pub functions_read: Option<Box<[Name]>>,
    /// The fingerprint of all the text that it rests on, if the driver has cached it.
    #[serde(skip)]
    pub texts: Option<Fingerprint>,
}

impl Summary {
    /// That of each unit. A panic becomes an `internal` error of the unit that it is about.
    pub fn of_all(db: &dyn Db, pipeline: &Pipeline, units: &[Unit]) -> Vec<Self> {
        let after_panic = |message: String| match *units {
            [unit] => vec![Summary::of_panic(db, unit, &message)],
            _ => units.chunks(1).flat_map(|unit| Summary::of_all(db, pipeline, unit)).collect(),
        };
        contained(|| Summary::find_or_compute(db, pipeline, units)).unwrap_or_else(after_panic)
    }

    fn find_or_compute(db: &dyn Db, pipeline: &Pipeline, units: &[Unit]) -> Vec<Self> {
        let jobs = Vec::from_iter(units.iter().map(|&it| Job::of(db, pipeline, it)?.opened(db)));
        let found = jobs.iter().map(|job| job.as_ref()?.summary(db).cloned()).collect();
        let summaries = completed(units, found, |units, places| {
            let runs = Runs::of_all(db, pipeline, units);
            let summary = |(&unit, runs): (&Unit, &Option<Runs<'_>>)| {
                runs.as_ref().map_or_else(Summary::default, |it| Summary::of_runs(db, unit, it))
            };
            let mut summaries = Vec::from_iter(units.iter().zip(&runs).map(summary));
            let all = places.iter().zip(&runs).zip(&mut summaries);
            let misses = all.filter_map(|((&at, runs), it)| Some((jobs[at]?, runs.as_ref()?, it)));
            OpenJob::store_all(db, misses);
            summaries
        });
        jobs.iter().flatten().for_each(|job| job.count(db));
        summaries
    }

    fn of_panic(db: &dyn Db, unit: Unit, message: &str) -> Self {
        let message = format!("internal error while compiling this function: {message}");
        let symbols = contained(|| symbols_of(db, unit)).unwrap_or_default();
        let diagnostics = [Diagnostic::new(Code::Internal, Origin::FUNCTION, message)].into();
        Summary { has_body: true, is_checked: true, diagnostics, symbols, ..Summary::default() }
    }

    /// What is asked about a bare declaration is part of the work on its users.
    pub(super) fn is_checked(db: &dyn Db, function: Function<'_>) -> bool {
        !function.body(db).is_empty() || !function.header(db).effects.is_empty()
    }

    pub(super) fn of_runs(db: &dyn Db, unit: Unit, runs: &Runs<'_>) -> Self {
        let input = runs.plain.versions()[0];
        let source = Some(input).filter(|_| matches!(unit, Unit::Source(_)));
        let named = |run: &Run<'_>| with_values_named(db, run, source);
        let has_body = !input.body(db).is_empty();
        let is_checked = Summary::is_checked(db, input);
        let counted = runs.both().filter(|_| is_checked);
        let mut versions = Vec::from_iter(counted.flat_map(|run| run.versions()).map(AsId::as_id));
        versions.dedup();
        Summary {
            has_body,
            is_checked,
            is_root: has_body && is_exported(db, input),
            syntax_error: None,
            diagnostics: named(&runs.plain),
            lenient_diagnostics: runs.lenient.as_ref().map(named),
            symbols: symbols_of(db, unit),
            closures: runs.closures(db),
            versions: versions.into(),
            functions_read: (!is_checked).then(Box::default),
            texts: None,
        }
    }

    /// Whether its output depends on whether it is superseded.
    pub fn has_two_outputs(&self) -> bool {
        self.lenient_diagnostics.is_some()
    }

    /// Whether it has an error, whatever becomes of its users.
    pub fn must_fail(&self) -> bool {
        self.has_errors(true) && self.has_errors(false)
    }

    pub(super) fn has_errors(&self, is_superseded: bool) -> bool {
        self.syntax_error.is_some()
            || self.diagnostics(is_superseded).iter().any(Diagnostic::is_error)
    }

    pub(super) fn has_findings(&self) -> bool {
        self.syntax_error.is_some()
            || [false, true].iter().any(|&it| !self.diagnostics(it).is_empty())
    }

    pub fn diagnostics(&self, is_superseded: bool) -> &[Diagnostic] {
        self.lenient_diagnostics.as_ref().filter(|_| is_superseded).unwrap_or(&self.diagnostics)
    }

    /// Names the values of the source version too, for a function that has no text.
    pub(super) fn name_source_values(&mut self, db: &dyn Db, unit: Unit) {
        let all = self.diagnostics.iter_mut().chain(self.lenient_diagnostics.iter_mut().flatten());
        let mut unnamed = all.filter(|it| it.subject_value().is_some()).peekable();
        if unnamed.peek().is_some()
            && let Some(source) = unit.function(db)
        {
            let name = source.body(db).printed_names();
            unnamed.for_each(|it| *it = it.clone().with_value_named(&name));
        }
    }
}

/// The summaries that were found for some units, with those that `compute` gives for the others.
/// It gets these units, and their places among all.
pub(crate) fn completed(
    units: &[Unit],
    found: Vec<Option<Summary>>,
    compute: impl FnOnce(&[Unit], &[usize]) -> Vec<Summary>,
) -> Vec<Summary> {
    let places = Vec::from_iter((0..units.len()).filter(|&at| found[at].is_none()));
    let missing = Vec::from_iter(places.iter().map(|&at| units[at]));
    let mut computed = compute(&missing, &places).into_iter();
    found.into_iter().filter_map(|it| it.or_else(|| computed.next())).collect()
}

/// A public function that is generic has no code of its own.
fn is_exported(db: &dyn Db, function: Function<'_>) -> bool {
    let header = function.header(db);
    let is_public = header.linkage.is_none_or(|it| matches!(it.as_str(db), "public" | "package"));
    (is_public || function.name(db).as_str(db) == "main") && header.generics(db).is_none()
}

/// A run's diagnostics, with each value named as printing would, unless it is one of `source`.
fn with_values_named(
    db: &dyn Db,
    run: &Run<'_>,
    source: Option<Function<'_>>,
) -> Box<[Diagnostic]> {
    let mut named = Vec::new();
    for (version, diagnostics) in run.diagnostics_by_version() {
        if source.is_some_and(|it| it.as_id() == version.as_id()) {
            named.extend_from_slice(diagnostics);
        } else {
            let name = version.body(db).printed_names();
            named.extend(diagnostics.iter().map(|it| it.clone().with_value_named(&name)));
        }
    }
    named.into()
}

/// A copy names what its original does, so only the original is on record.
fn symbols_of(db: &dyn Db, unit: Unit) -> Box<[Name]> {
    let source = Some(unit).filter(|unit| matches!(unit, Unit::Source(_)));
    let body = source.and_then(|unit| unit.function(db)).map(|function| function.body(db));
    body.into_iter().flat_map(|body| body.insts().filter_map(|inst| body[inst].symbol())).collect()
}
