//! Each function's last result, so that an edit does not cost a question to salsa per function.
//!
//! Invariant: a summary is kept only while salsa would give the same. Every summary is asked of
//! salsa again in a new revision, with one exception: if nothing but the texts of functions has
//! been set, and all passes are the library's, only the functions that lead to those by name are.
//! The library's queries reach a function only through a name in a body, or to see whether the name
//! for a closure's copy is free; a host's may read anything. A refresh that is cancelled half way
//! leaves its edits on record.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Revision;
use salsa::plumbing::{AsId, current_revision};

use super::database::Database;

use super::module::Module;
use super::parallel::{contained, in_order};
use super::report::Finding;
use super::snapshot::Shared;
use crate::ir::Name;
use crate::pipeline::{Links, Runs, Unit};
use crate::text::{ItemKind, SourceDb, parse_function};
use crate::transform::may_name_a_copy;
use crate::{Code, Pipeline};

/// What the pipeline made of one unit, without the database's lifetime.
#[derive(Default)]
pub(super) struct Summary {
    pub has_body: bool,
    /// Whether it has braces, with a body or only with effects in them.
    pub is_checked: bool,
    findings: Box<[Finding]>,
    /// What stands in for the findings if the unit is superseded.
    lenient_findings: Option<Box<[Finding]>>,
    /// The functions and globals that its input names.
    pub symbols: Box<[Name]>,
    closures: Arc<[Unit]>,
    /// Its versions, which are the keys of the queries about it.
    pub versions: Box<[salsa::Id]>,
}

impl Summary {
    pub fn new(db: &Database, pipeline: &Pipeline, unit: Unit) -> Self {
        contained(|| Summary::of_runs(db, pipeline, unit)).unwrap_or_else(|message| {
            let message = format!("internal error while compiling this function: {message}");
            let symbols = contained(|| symbols_of(db, unit)).unwrap_or_default();
            let findings = [Finding::new(Code::Internal, 0, message)].into();
            Summary { has_body: true, is_checked: true, findings, symbols, ..Summary::default() }
        })
    }

    fn of_runs(db: &Database, pipeline: &Pipeline, unit: Unit) -> Self {
        let Some(runs) = Runs::new(db, pipeline, unit) else { return Summary::default() };
        let syntax_error = match unit {
            Unit::Source(name) => {
                parse_function(db, db.function_source(name)).and_then(|it| it.error.as_deref())
            }
            Unit::Made(_) => None,
        };
        let mut findings = runs.both().map(|run| {
            let found = Finding::of_diagnostics(db, run.output(), run.diagnostics());
            syntax_error.map(Finding::of_syntax).into_iter().chain(found).collect()
        });
        let input = runs.plain.versions()[0];
        let has_body = !input.body(db).is_empty();
        // What is asked about a bare declaration is part of the work on its users.
        let is_checked = has_body || !input.header(db).effects.is_empty();
        let counted = runs.both().filter(|_| is_checked);
        let mut versions = Vec::from_iter(counted.flat_map(|run| run.versions()).map(AsId::as_id));
        versions.dedup();
        Summary {
            has_body,
            is_checked,
            findings: findings.next().unwrap_or_default(),
            lenient_findings: findings.next(),
            symbols: symbols_of(db, unit),
            closures: runs.closures(db),
            versions: versions.into(),
        }
    }

    pub fn findings(&self, is_superseded: bool) -> &[Finding] {
        self.lenient_findings.as_ref().filter(|_| is_superseded).unwrap_or(&self.findings)
    }
}

/// A copy names what its original does, so only the original is on record.
fn symbols_of(db: &Database, unit: Unit) -> Box<[Name]> {
    let source = Some(unit).filter(|unit| matches!(unit, Unit::Source(_)));
    let body = source.and_then(|unit| unit.function(db)).map(|function| function.body(db));
    body.into_iter().flat_map(|body| body.insts().filter_map(|inst| body[inst].symbol())).collect()
}

#[derive(Default)]
pub(super) struct Results {
    pub summaries: FxHashMap<Unit, Summary>,
    /// The functions that name each symbol.
    users: FxHashMap<Name, FxHashSet<Name>>,
    pub links: Arc<Links>,
    are_links_stale: bool,
    /// The functions whose text has changed since the last refresh.
    edited: FxHashSet<Name>,
    /// The revision that differs from that of the last refresh only by `edited`. Any other write to
    /// the database leaves it behind, so no input needs to be known here.
    revision: Option<Revision>,
}

impl Results {
    /// Records that setting the texts of these functions led from one revision to another.
    pub fn note_edits(&mut self, functions: &[Name], before: Revision, after: Revision) {
        self.edited.extend(functions);
        if self.revision == Some(before) {
            self.revision = Some(after);
        }
    }

    pub fn users_of(&self, symbol: Name) -> impl Iterator<Item = Name> {
        self.users.get(&symbol).into_iter().flatten().copied()
    }

    /// The number of functions of the input whose summary is of a kind.
    pub fn count(&self, is_counted: impl Fn(&Summary) -> bool) -> usize {
        self.summaries
            .iter()
            .filter(|(unit, it)| matches!(unit, Unit::Source(_)) && is_counted(it))
            .count()
    }

    /// The units that have errors, and the closures that they name if those pass only because
    /// copies have superseded them. Left as it came, a unit calls the original again.
    pub fn faulty_units(&self, db: &Database) -> FxHashSet<Unit> {
        let has_errors = |&(&unit, it): &(&Unit, &Summary)| {
            !it.findings(self.links.is_superseded(unit)).is_empty()
        };
        let mut pending =
            Vec::from_iter(self.summaries.iter().filter(has_errors).map(|(&unit, _)| unit));
        let mut faulty = FxHashSet::default();
        while let Some(unit) = pending.pop() {
            if faulty.insert(unit) {
                let original = Unit::Source(unit.source_name(db));
                let named = self.summaries.get(&original).into_iter().flat_map(|it| &it.symbols);
                let named = named.map(|&name| Unit::Source(name));
                let is_lenient = |unit: &Unit| {
                    self.summaries.get(unit).is_some_and(|it| it.lenient_findings.is_some())
                };
                pending.extend(named.filter(is_lenient).chain([original]));
            }
        }
        faulty
    }

    /// A function's findings, and then those of its copies.
    pub fn findings_of(&self, name: Name) -> impl Iterator<Item = &Finding> {
        let units =
            [Unit::Source(name)].into_iter().chain(self.links.copies_of(name).map(Unit::Made));
        units.flat_map(|unit| {
            let summary = self.summaries.get(&unit);
            summary.map_or(&[][..], |it| it.findings(self.links.is_superseded(unit)))
        })
    }

    pub fn refresh(&mut self, db: &Database, state: &Shared) {
        let revision = Some(current_revision(db));
        if self.edited.is_empty() && self.revision == revision {
            return;
        }
        let are_readers_known = state.pipeline.is_built_in()
            && !self.edited.iter().any(|name| may_name_a_copy(name.as_str(db)));
        let stale = if self.revision == revision && are_readers_known {
            self.functions_that_lead_to_edits(&state.module)
        } else {
            self.all_functions(&state.module)
        };
        let _span = tracing::info_span!("refresh", functions = stale.len()).entered();
        self.summarize(db, state, &Vec::from_iter(stale.iter().copied().map(Unit::Source)));
        if !self.are_links_stale {
            let copies = stale.iter().flat_map(|&name| self.links.copies_of(name));
            self.summarize(db, state, &Vec::from_iter(copies.map(Unit::Made)));
        }
        if self.are_links_stale {
            self.relink(db, state, &stale.into_iter().collect());
        }
        (self.edited, self.revision) = (FxHashSet::default(), revision);
    }

    /// In module order, those that are gone first.
    fn all_functions(&self, module: &Module) -> Vec<Name> {
        let is_gone = |&name: &Name| module.position(ItemKind::Function(name)).is_none();
        self.edited.iter().copied().filter(is_gone).chain(module.functions()).collect()
    }

    /// In the same order.
    fn functions_that_lead_to_edits(&self, module: &Module) -> Vec<Name> {
        let mut seen = self.edited.clone();
        let mut pending = Vec::from_iter(seen.iter().copied());
        while let Some(name) = pending.pop() {
            pending.extend(self.users_of(name).filter(|&user| seen.insert(user)));
        }
        let mut stale = Vec::from_iter(seen);
        stale.sort_by_cached_key(|&name| module.position(ItemKind::Function(name)));
        stale
    }

    fn summarize(&mut self, db: &Database, state: &Shared, units: &[Unit]) {
        let work = |db: &Database, units: &[Unit]| -> Vec<_> {
            units.iter().map(|&unit| (unit, Summary::new(db, &state.pipeline, unit))).collect()
        };
        let mut done = 0;
        in_order(db, state.threads, units, work, |summaries| {
            done += summaries.len();
            summaries.into_iter().for_each(|(unit, summary)| self.store(unit, summary));
            state.progress.iter().for_each(|report| report(done, units.len()));
        });
    }

    fn store(&mut self, unit: Unit, new: Summary) {
        let old = self.summaries.remove(&unit).unwrap_or_default();
        self.are_links_stale |= old.closures != new.closures;
        if let Unit::Source(name) = unit
            && old.symbols != new.symbols
        {
            for &symbol in &old.symbols {
                self.users.entry(symbol).or_default().remove(&name);
            }
            for &symbol in &new.symbols {
                self.users.entry(symbol).or_default().insert(name);
            }
        }
        self.summaries.insert(unit, new);
    }

    fn relink(&mut self, db: &Database, state: &Shared, stale: &FxHashSet<Name>) {
        let is_source = |unit: &Unit| matches!(unit, Unit::Source(_));
        self.summaries.retain(|unit, _| is_source(unit) || !stale.contains(&unit.source_name(db)));
        let links = Links::find(db, state.module.functions(), |units| {
            let missing = units.iter().copied().filter(|unit| !self.summaries.contains_key(unit));
            self.summarize(db, state, &Vec::from_iter(missing));
            units.iter().map(|unit| Arc::clone(&self.summaries[unit].closures)).collect()
        });
        self.summaries.retain(|&unit, _| match unit {
            Unit::Source(_) => true,
            Unit::Made(key) => links.copies_of(key.closure(db)).any(|it| it == key),
        });
        (self.links, self.are_links_stale) = (Arc::new(links), false);
    }
}
