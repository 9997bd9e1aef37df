//! A module in a host's own database, compiled in parallel and kept up to date across edits.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Revision;
use salsa::plumbing::current_revision;

use super::changes::Answers;
use super::parallel::{contained, cores};
use super::{Edits, Input, Pipeline, Recomputed, Results, Summary, Unit, Workload, completed};
use crate::ir::{Function, Name};
use crate::{Db, Diagnostic, Dialect, print_function};

/// The results of a pipeline for the functions of one database.
///
/// Keep it beside the database, and [`update`](Self::update) it after each edit. It is to a host's
/// database what a [`Driver`](crate::Driver) is to SIL text, and shares its machinery.
///
/// ```
/// # use ossein::{Compilation, Db, Pipeline, ir::Name};
/// fn report(db: &(impl Db + Clone), module: &mut Compilation, functions: &[Name]) {
///     module.update(db, functions);
///     for (function, diagnostic) in module.diagnostics() {
///         println!("{}: {}", function.as_str(db), diagnostic.message);
///     }
/// }
/// ```
pub struct Compilation {
    listing: Listing,
    results: Results,
    answers: Answers,
    /// The functions that are not listed, and whose bodies a pass has looked up.
    unlisted: Vec<Name>,
    /// The revision of the last update, unless a later one was cancelled.
    revision: Option<Revision>,
    /// What has changed since the last report of what was recomputed.
    changed: FxHashSet<Input>,
}

/// What is to be compiled, and how.
struct Listing {
    pipeline: Pipeline,
    threads: usize,
    /// As the host gave them.
    given: Vec<Name>,
    /// Where each first stands.
    positions: FxHashMap<Name, usize>,
    /// Each once.
    functions: Vec<Name>,
}

impl<D: Db> Workload<D> for Listing {
    fn pipeline(&self) -> &Pipeline {
        &self.pipeline
    }

    fn threads(&self) -> usize {
        self.threads
    }

    fn functions(&self) -> impl Iterator<Item = Name> {
        self.functions.iter().copied()
    }

    fn position(&self, function: Name) -> Option<usize> {
        self.positions.get(&function).copied()
    }

    fn summarize(&self, db: &D, units: &[Unit]) -> Vec<Summary> {
        let is_gone =
            |unit| matches!(unit, Unit::Source(name) if !self.positions.contains_key(&name));
        let empty = units.iter().map(|&unit| is_gone(unit).then(Summary::default)).collect();
        completed(units, empty, |units, _| {
            let mut summaries = Summary::of_all(db, &self.pipeline, units);
            summaries.iter_mut().zip(units).for_each(|(it, &unit)| it.name_source_values(db, unit));
            summaries
        })
    }
}

impl Listing {
    /// Takes a new list of functions, and returns those that came or went.
    fn set(&mut self, given: &[Name]) -> Vec<Name> {
        if self.given == given {
            return Vec::new();
        }
        let mut old = std::mem::take(&mut self.positions);
        let mut differing = Vec::new();
        self.functions.clear();
        for &name in given {
            self.positions.entry(name).or_insert_with(|| {
                if old.remove(&name).is_none() {
                    differing.push(name);
                }
                self.functions.push(name);
                self.functions.len()
            });
        }
        self.given = given.to_vec();
        differing.extend(old.into_keys());
        differing
    }
}

impl Default for Compilation {
    fn default() -> Self {
        Compilation::new(Pipeline::default())
    }
}

/// Setting up and updating.
impl Compilation {
    /// One of no functions yet.
    pub fn new(pipeline: Pipeline) -> Self {
        let (given, positions, functions) = Default::default();
        let listing = Listing { pipeline, threads: cores(), given, positions, functions };
        let (results, answers, unlisted, changed) = Default::default();
        Compilation { listing, results, answers, unlisted, revision: None, changed }
    }

    /// Says on how many threads to compile. The default is one per core. No answer depends on it.
    #[must_use]
    pub fn with_threads(mut self, threads: NonZeroUsize) -> Self {
        self.listing.threads = threads.get();
        self
    }

    /// The passes that it runs.
    pub fn pipeline(&self) -> &Pipeline {
        &self.listing.pipeline
    }

    /// Compiles what has changed among these functions, which include the closures.
    ///
    /// It finds the changes by asking `db` again for each function, type and global that the passes
    /// have looked up. Always pass the same database or a clone of it, and call this outside any
    /// query: each thread gets a clone.
    ///
    /// A panic in a pass, or in the host's lowering, becomes an `internal` error of that function.
    /// A cancellation unwinds as usual, and the next update makes up for it.
    pub fn update<D: Db + Clone>(&mut self, db: &D, functions: &[Name]) {
        let differing = self.listing.set(functions);
        self.refresh(db, &differing, None);
    }

    /// As [`update`](Self::update) with the same functions, for a host that knows that the header
    /// and body of no other function have changed since, and no type or global. Only these and the
    /// functions that lead to them are asked for.
    pub fn update_edited<D: Db + Clone>(&mut self, db: &D, edited: &[Name]) {
        self.refresh(db, &[], Some(edited));
    }

    fn refresh<D: Db + Clone>(&mut self, db: &D, differing: &[Name], edited: Option<&[Name]>) {
        let (now, threads) = (current_revision(db), self.listing.threads);
        self.results.note_edits(differing, now, now);
        if self.revision == Some(now) && differing.is_empty() {
            return;
        }
        let (last, bodies_read) = (self.revision.take(), self.answers.bodies_read().len());
        let changes = self.answers.compare(db, threads, edited);
        let function = |input: &Input| match *input {
            Input::Function(name) => Some(name),
            _ => None,
        };
        let functions = Vec::from_iter(changes.iter().filter_map(function));
        match last {
            Some(last) if functions.len() == changes.len() && !self.has_unlisted_body(db) => {
                self.results.note_edits(&functions, last, now);
            }
            _ => self.results.note_unknown_edits(&functions),
        }
        if db.profiler().is_some() {
            self.changed.extend(changes);
            self.changed.extend(differing.iter().copied().map(Input::Function));
        }
        self.results.refresh(db, &self.listing);
        // After a cancellation, functions that came before it may not have been asked about yet.
        let listed = if last.is_some() { differing } else { &self.listing.functions };
        self.answers.extend(db, threads, listed);
        if !listed.is_empty() || self.answers.bodies_read().len() != bodies_read {
            let is_unlisted = |name: &Name| !self.listing.positions.contains_key(name);
            self.unlisted = self.answers.bodies_read().filter(is_unlisted).collect();
        }
        self.revision = Some(now);
    }

    /// Whether a pass has read the body of a function that is not listed. What that one names is
    /// not on record, so an edit could reach further than the record shows.
    fn has_unlisted_body(&self, db: &dyn Db) -> bool {
        let has_body = |name| db.function(name).is_some_and(|it| !it.body(db).is_empty());
        self.unlisted.iter().any(|&name| contained(|| has_body(name)).unwrap_or(true))
    }
}

/// The results of the last update.
impl Compilation {
    /// All diagnostics in the order of the functions, each with the function that its origins
    /// belong to. A value that one is about is named as [`print_function`] would name it.
    pub fn diagnostics(&self) -> impl Iterator<Item = (Name, &Diagnostic)> {
        let mut faulty = Vec::from_iter(self.results.suspects().iter().copied());
        faulty.retain(|name| self.listing.positions.contains_key(name));
        faulty.sort_by_key(|name| self.listing.positions[name]);
        faulty.into_iter().flat_map(|name| self.diagnostics_of(name).map(move |it| (name, it)))
    }

    /// The diagnostics of one function, with those of its specialized copies.
    pub fn diagnostics_of(&self, function: Name) -> impl Iterator<Item = &Diagnostic> {
        // A closure and its copies may have the same fault.
        let mut seen = FxHashSet::default();
        self.results.diagnostics_of(function).filter(move |&it| seen.insert(it))
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics().any(|(_, it)| it.is_error())
    }

    /// The last version of each function, followed by the copies of it that the passes have
    /// specialized. A closure that only those copies are left of is not among them. A function
    /// with an error is there as far as it got.
    pub fn outputs<'db>(&self, db: &'db dyn Db) -> Vec<Function<'db>> {
        let links = &self.results.links;
        let units = self.listing.functions.iter().flat_map(|&name| links.units_of(name));
        let needed = units.filter(|&unit| !links.is_superseded(unit));
        needed.filter_map(|unit| self.listing.pipeline.output(db, unit, false)).collect()
    }

    /// What has executed since the last call, and why.
    ///
    /// # Panics
    ///
    /// Unless the database has a [`profiler`](Db::profiler).
    pub fn take_recomputed(&mut self, db: &dyn Db) -> Recomputed {
        let profiler = db.profiler().expect("the database has no profiler");
        let (mut profile, keys) = profiler.take_with_keys(db);
        profile.executed.retain(|query, _| !BOOKKEEPING.contains(&query.as_str()));
        let (changed, texts) = (std::mem::take(&mut self.changed), self.answers.declarations(db));
        let declarations = texts.iter().map(|(name, text)| (*name, text.as_str())).collect();
        let print = |name| Some(print_function(db, db.function(name)?, Dialect::OperandTypes));
        let code = &|name| Cow::Owned(contained(|| print(name)).ok().flatten().unwrap_or_default());
        let edits = Edits { changed: &changed, declarations, code };
        Recomputed::new(db, &self.results, (profile, keys), edits)
    }
}

/// The queries that only keep track of a host's answers.
const BOOKKEEPING: [&str; 3] = ["code_version", "log_question", "question_log"];
