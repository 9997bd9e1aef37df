//! Each function's last result, so that an edit does not cost a question to salsa per function.
//!
//! Invariant: a summary is kept only while salsa would give the same. The built-in passes reach
//! other functions only by the names in a body, so after an edit to functions alone those that lead
//! to them are asked for again; after any other edit, all are. A refresh that is cancelled half way
//! leaves its edits on record.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;

use super::database::Database;
use super::inputs::Input;
use super::parallel::{contained, in_order};
use super::report::Finding;
use super::snapshot::State;
use crate::ir::Name;
use crate::pipeline::{Links, Runs, Unit};
use crate::text::{ItemKind, SourceDb, parse_function};
use crate::{Code, Pipeline};

/// What the pipeline made of one unit, without the database's lifetime.
#[derive(Default)]
pub(super) struct Summary {
    pub has_body: bool,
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
            Summary { has_body: true, findings, symbols, ..Summary::default() }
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
        let counted = runs.both().filter(|_| has_body || !input.header(db).effects.is_empty());
        let mut versions = Vec::from_iter(counted.flat_map(|run| run.versions()).map(AsId::as_id));
        versions.dedup();
        Summary {
            has_body,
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
    is_all_stale: bool,
}

impl Results {
    pub fn invalidate(&mut self, pipeline: &Pipeline, input: Input) {
        if let Input::Function(name) = input {
            self.edited.insert(name);
        }
        self.is_all_stale |= !matches!(input, Input::Function(_)) || !pipeline.reads_only_callees();
    }

    pub fn users_of(&self, symbol: Name) -> impl Iterator<Item = Name> {
        self.users.get(&symbol).into_iter().flatten().copied()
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

    pub fn refresh(&mut self, db: &Database, state: &State) {
        if self.edited.is_empty() && !self.is_all_stale {
            return;
        }
        let stale = self.stale_functions(state);
        let _span = tracing::info_span!("refresh", functions = stale.len()).entered();
        self.summarize(db, state, &Vec::from_iter(stale.iter().copied().map(Unit::Source)));
        if !self.are_links_stale {
            let copies = stale.iter().flat_map(|&name| self.links.copies_of(name));
            self.summarize(db, state, &Vec::from_iter(copies.map(Unit::Made)));
        }
        if self.are_links_stale {
            self.relink(db, state, &stale.into_iter().collect());
        }
        (self.edited, self.is_all_stale) = (FxHashSet::default(), false);
    }

    /// In module order, those that are gone first.
    fn stale_functions(&self, state: &State) -> Vec<Name> {
        let position = |&name: &Name| state.module.position(ItemKind::Function(name));
        if self.is_all_stale {
            let gone = self.edited.iter().copied().filter(|name| position(name).is_none());
            return gone.chain(state.module.functions()).collect();
        }
        let mut seen = self.edited.clone();
        let mut pending = Vec::from_iter(seen.iter().copied());
        while let Some(name) = pending.pop() {
            pending.extend(self.users_of(name).filter(|&user| seen.insert(user)));
        }
        let mut stale = Vec::from_iter(seen);
        stale.sort_by_cached_key(position);
        stale
    }

    fn summarize(&mut self, db: &Database, state: &State, units: &[Unit]) {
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

    fn relink(&mut self, db: &Database, state: &State, stale: &FxHashSet<Name>) {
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
