//! Each function's last result, so that an edit does not cost a question to salsa per function.
//!
//! Invariant: a summary is kept only while salsa would give the same. Every summary is asked of
//! salsa again in a new revision, with one exception: if nothing but functions has changed, and the
//! passes [follow only names](Pipeline::follows_only_names), only the functions that lead to those by
//! name are. Such passes also look whether the name for a closure's copy is free. An edit to a type
//! counts as one to the functions that use it, if those are known. A refresh that is cancelled half way leaves
//! its edits on record.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Revision;
use salsa::plumbing::current_revision;

use super::parallel::in_order;
use super::{Links, Pipeline, Summary, Unit};
use crate::ir::Name;
use crate::transform::may_name_a_copy;
use crate::{Db, Diagnostic};

/// A module that [`Results`] are kept for: the driver's text, or a host's list of functions.
pub(crate) trait Workload<D>: Sync {
    fn pipeline(&self) -> &Pipeline;

    fn threads(&self) -> usize;

    /// The functions, in order.
    fn functions(&self) -> impl Iterator<Item = Name>;

    /// A number that grows in that order. A function that is not in the module has none.
    fn position(&self, function: Name) -> Option<usize>;

    /// The summary of each unit.
    fn summarize(&self, db: &D, units: &[Unit]) -> Vec<Summary>;

    /// Is told how many units of a batch are done, and how many it has.
    fn report_progress(&self, _done: usize, _total: usize) {}
}

#[derive(Default)]
pub(crate) struct Results {
    pub summaries: FxHashMap<Unit, Summary>,
    /// The functions that name each symbol.
    users: FxHashMap<Name, FxHashSet<Name>>,
    /// Each function that has had a finding, or whose copy has, since it was last asked for.
    suspects: FxHashSet<Name>,
    pub links: Arc<Links>,
    are_links_stale: bool,
    /// The functions that have changed since the last refresh.
    edited: FxHashSet<Name>,
    /// The revision that differs from that of the last refresh only by `edited`. Any other write to
    /// the database leaves it behind, so no input needs to be known here.
    revision: Option<Revision>,
    /// The functions that were asked for again since this was taken. `None` stands for all.
    reached: Option<FxHashSet<Name>>,
}

impl Results {
    /// Records that changing these functions led from one revision to another.
    pub fn note_edits(&mut self, functions: &[Name], before: Revision, after: Revision) {
        self.edited.extend(functions);
        if self.revision == Some(before) {
            self.revision = Some(after);
        }
    }

    /// The same of edits to types that only these functions mention. An instance of any other may
    /// have them as generic arguments.
    pub fn note_type_edits(&mut self, users: &[Name], before: Revision, after: Revision) {
        self.note_edits(users, before, after);
        self.reached = None;
    }

    /// Whether all edits since the last refresh, up to a revision, are on record.
    pub fn knows_edits_up_to(&self, revision: Revision) -> bool {
        self.revision == Some(revision)
    }

    /// Records that these functions have changed, and perhaps anything else.
    pub fn note_unknown_edits(&mut self, functions: &[Name]) {
        self.edited.extend(functions);
        self.revision = None;
    }

    /// The functions that lead to those which were edited since the last call, unless more has
    /// changed than functions, or a pass may read any.
    pub fn take_reached(&mut self) -> Option<FxHashSet<Name>> {
        self.reached.replace(FxHashSet::default())
    }

    /// Some functions of the input, among which are all that have a syntax error or
    /// [diagnostics](Self::diagnostics_of).
    pub fn suspects(&self) -> &FxHashSet<Name> {
        &self.suspects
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
    pub fn faulty_units(&self, db: &dyn Db) -> FxHashSet<Unit> {
        let has_errors =
            |&(&unit, it): &(&Unit, &Summary)| it.has_errors(self.links.is_superseded(unit));
        let mut pending =
            Vec::from_iter(self.summaries.iter().filter(has_errors).map(|(&unit, _)| unit));
        let mut faulty = FxHashSet::default();
        while let Some(unit) = pending.pop() {
            if faulty.insert(unit) {
                let original = Unit::Source(unit.source_name(db));
                let named = self.summaries.get(&original).into_iter().flat_map(|it| &it.symbols);
                let named = named.map(|&name| Unit::Source(name));
                let is_lenient =
                    |unit: &Unit| self.summaries.get(unit).is_some_and(Summary::has_two_outputs);
                pending.extend(named.filter(is_lenient).chain([original]));
            }
        }
        faulty
    }

    /// A function's diagnostics, and then those of its copies.
    pub fn diagnostics_of(&self, name: Name) -> impl Iterator<Item = &Diagnostic> {
        self.links.units_of(name).flat_map(|unit| {
            let summary = self.summaries.get(&unit);
            summary.map_or(&[][..], |it| it.diagnostics(self.links.is_superseded(unit)))
        })
    }

    pub fn refresh<D: Db + Clone>(&mut self, db: &D, module: &impl Workload<D>) {
        if let Some(stale) = self.stale_functions(db, module) {
            let _span = tracing::info_span!("refresh", functions = stale.len()).entered();
            self.summarize_functions(db, module, &stale, 0..stale.len());
            self.finish_refresh(db, module, stale);
        }
    }

    /// Starts a refresh, with the functions that it must summarize. `None` if none is due.
    pub fn stale_functions<D: Db>(
        &mut self,
        db: &D,
        module: &impl Workload<D>,
    ) -> Option<Vec<Name>> {
        let are_edits_known = self.knows_edits_up_to(current_revision(db));
        if self.edited.is_empty() && are_edits_known {
            return None;
        }
        let are_readers_known = module.pipeline().follows_only_names()
            && !self.edited.iter().any(|name| may_name_a_copy(name.as_str(db)));
        Some(if are_edits_known && are_readers_known {
            let stale = self.functions_that_lead_to_edits(module);
            self.reached.iter_mut().for_each(|reached| reached.extend(&stale));
            stale
        } else {
            self.reached = None;
            self.all_functions(module)
        })
    }

    /// Summarizes a part of the stale functions, after those before it.
    pub fn summarize_functions<D: Db + Clone>(
        &mut self,
        db: &D,
        module: &impl Workload<D>,
        stale: &[Name],
        part: Range<usize>,
    ) {
        let units = Vec::from_iter(stale[part.clone()].iter().copied().map(Unit::Source));
        let progress = |done| module.report_progress(part.start + done, stale.len());
        self.summarize_with(db, module, &units, progress);
    }

    /// Summarizes the copies of the stale functions, once those are done.
    pub fn finish_refresh<D: Db + Clone>(
        &mut self,
        db: &D,
        module: &impl Workload<D>,
        stale: Vec<Name>,
    ) {
        if !self.are_links_stale {
            let copies = stale.iter().flat_map(|&name| self.links.copies_of(name));
            self.summarize(db, module, &Vec::from_iter(copies.map(Unit::Made)));
        }
        if self.are_links_stale {
            self.relink(db, module, &stale.into_iter().collect());
        }
        (self.edited, self.revision) = (FxHashSet::default(), Some(current_revision(db)));
    }

    /// In module order, those that are gone first.
    fn all_functions<D>(&self, module: &impl Workload<D>) -> Vec<Name> {
        let is_gone = |&name: &Name| module.position(name).is_none();
        self.edited.iter().copied().filter(is_gone).chain(module.functions()).collect()
    }

    /// In the same order.
    fn functions_that_lead_to_edits<D>(&self, module: &impl Workload<D>) -> Vec<Name> {
        let mut seen = self.edited.clone();
        let mut pending = Vec::from_iter(seen.iter().copied());
        while let Some(name) = pending.pop() {
            pending.extend(self.users_of(name).filter(|&user| seen.insert(user)));
        }
        let mut stale = Vec::from_iter(seen);
        stale.sort_by_cached_key(|&name| module.position(name));
        stale
    }

    fn summarize<D: Db + Clone>(&mut self, db: &D, module: &impl Workload<D>, units: &[Unit]) {
        self.summarize_with(db, module, units, |done| module.report_progress(done, units.len()));
    }

    fn summarize_with<D: Db + Clone>(
        &mut self,
        db: &D,
        module: &impl Workload<D>,
        units: &[Unit],
        report_progress: impl Fn(usize),
    ) {
        let work = |db: &D, units: &[Unit]| -> Vec<_> {
            units.iter().copied().zip(module.summarize(db, units)).collect()
        };
        let mut done = 0;
        in_order(db, module.threads(), units, work, |summaries| {
            done += summaries.len();
            summaries.into_iter().for_each(|(unit, summary)| self.store(db, unit, summary));
            report_progress(done);
        });
    }

    /// A function's copies are stored after it.
    fn store(&mut self, db: &dyn Db, unit: Unit, new: Summary) {
        if new.has_findings() {
            self.suspects.insert(unit.source_name(db));
        } else if let Unit::Source(name) = unit {
            self.suspects.remove(&name);
        }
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

    fn relink<D: Db + Clone>(
        &mut self,
        db: &D,
        module: &impl Workload<D>,
        stale: &FxHashSet<Name>,
    ) {
        let is_source = |unit: &Unit| matches!(unit, Unit::Source(_));
        self.summaries.retain(|unit, _| is_source(unit) || !stale.contains(&unit.source_name(db)));
        let links = Links::find(db, module.functions(), |units| {
            let missing = units.iter().copied().filter(|unit| !self.summaries.contains_key(unit));
            self.summarize(db, module, &Vec::from_iter(missing));
            units.iter().map(|unit| Arc::clone(&self.summaries[unit].closures)).collect()
        });
        self.summaries.retain(|&unit, _| match unit {
            Unit::Source(_) => true,
            Unit::Made(key) => links.copies_of(key.closure(db)).any(|it| it == key),
        });
        (self.links, self.are_links_stale) = (Arc::new(links), false);
    }
}
