//! A ready database and pipeline, for hosts that have SIL text and no salsa of their own.

mod database;
mod module;
mod report;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use database::Database;
use module::{Importer, Module};
use rayon::prelude::*;
pub use report::{Location, Remark, Report};
use report::{Locator, source_name, source_of};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::plumbing::AsId;
use salsa::{Database as _, Durability, Setter};

use crate::inspect::{Analysis, Inspection};
use crate::ir::{Function, Name, Specialization};
use crate::text::{Dialect, FunctionPrinter, ItemKind, SourceDb, parse_function, parse_global};
use crate::transform::specialized_closure;
use crate::{Db, Pipeline, Run, limits};

/// Functions that one thread takes at a time.
const CHUNK: usize = 32;

/// A function that a pipeline runs on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Unit {
    Source(Name),
    Made(Specialization),
}

impl Unit {
    fn function(self, db: &Database) -> Option<Function<'_>> {
        match self {
            Unit::Source(name) => db.function(name),
            Unit::Made(key) => specialized_closure(db, key),
        }
    }
}

/// What has executed between two calls of [`Driver::take_recomputed`].
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Recomputed {
    /// The functions of the input for which an analysis, the verifier or a pass ran.
    pub functions: BTreeSet<String>,
    /// How often each query executed.
    pub queries: BTreeMap<String, usize>,
}

/// One module, kept up to date across edits.
pub struct Driver {
    db: Database,
    module: Module,
    file: Arc<str>,
    pipeline: Pipeline,
    importer: Importer,
}

impl Default for Driver {
    fn default() -> Self {
        Driver::new(Pipeline::default())
    }
}

impl Driver {
    /// An empty module.
    pub fn new(pipeline: Pipeline) -> Self {
        Driver {
            db: Database::new(),
            module: Module::default(),
            file: "".into(),
            pipeline,
            importer: Box::new(|_| None),
        }
    }

    /// Says whether the text holds address-only types as SSA values.
    #[must_use]
    pub fn with_opaque_values(mut self, opaque_values: bool) -> Self {
        self.db
            .settings()
            .set_opaque_values(&mut self.db)
            .with_durability(Durability::HIGH)
            .to(opaque_values);
        self
    }

    /// Says how to get the text of an imported module's `.swiftinterface`. It is asked once per module.
    #[must_use]
    pub fn with_importer(
        self,
        importer: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        Driver { importer: Box::new(importer), ..self }
    }

    /// The database, to run queries on.
    pub fn db(&self) -> &dyn Db {
        &self.db
    }

    /// Replaces the module's text. `file` is its name in diagnostics.
    pub fn set_text(&mut self, file: &str, text: &str) {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let text = if text.contains('\r') {
            Cow::Owned(text.replace("\r\n", "\n"))
        } else {
            Cow::Borrowed(text)
        };
        self.file = file.into();
        if text.len() <= limits::TEXT_BYTES {
            return self.module.set_text(&mut self.db, &text, &self.importer);
        }
        self.module.set_text(&mut self.db, "\n", &self.importer);
        let message = format!("the text is longer than {} bytes", limits::TEXT_BYTES);
        self.module.pieces[0].error =
            Some(crate::text::SyntaxError::new(crate::Code::Limit, 0, message));
    }

    fn names(&self) -> impl Iterator<Item = Name> {
        self.module.pieces.iter().filter_map(|piece| {
            if let ItemKind::Function(name) = piece.kind { Some(name) } else { None }
        })
    }

    /// The source versions of the functions that have a body, in module order.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.names()
            .filter_map(|name| self.db.function(name))
            .filter(|function| !function.body(&self.db).is_empty())
    }

    /// Maps items on all threads, each with a handle of its own on the database, and keeps their order.
    fn in_parallel<T: Sync, U: Send>(
        &self,
        items: &[T],
        work: impl Fn(&Database, &[T]) -> U + Sync,
    ) -> Vec<U> {
        items.par_chunks(CHUNK).map_with(self.db.clone(), |db, chunk| work(db, chunk)).collect()
    }

    /// Runs the pipeline on all functions, and returns those that it made on the way.
    fn run_all(&self) -> Vec<Unit> {
        let mut seen = FxHashSet::default();
        let (pipeline, mut made) = (&self.pipeline, Vec::new());
        let mut wave: Vec<Unit> = self.names().map(Unit::Source).collect();
        while !wave.is_empty() {
            let found = self.in_parallel(&wave, |db, units| {
                let runs =
                    units.iter().filter_map(|unit| Some(pipeline.run(db, unit.function(db)?)));
                runs.flat_map(|run| run.specializations(db).collect::<Vec<_>>()).collect::<Vec<_>>()
            });
            wave = found
                .into_iter()
                .flatten()
                .filter(|&key| seen.insert(key))
                .map(Unit::Made)
                .collect();
            made.extend(&wave);
        }
        made
    }

    fn run(&self, unit: Unit) -> Option<Run<'_>> {
        Some(self.pipeline.run(&self.db, unit.function(&self.db)?))
    }

    /// Runs the pipeline on every function, and returns all errors in module order.
    pub fn check(&self) -> Vec<Report> {
        let db = &self.db;
        let made = self.run_all();
        let mut locator = Locator::new(db, &self.module, &self.file);
        let mut copies: FxHashMap<Name, Vec<Run<'_>>> = FxHashMap::default();
        for run in made.into_iter().filter_map(|unit| self.run(unit)) {
            copies.entry(source_name(db, run.output())).or_default().push(run);
        }
        let mut reports = Vec::new();
        for (at, piece) in self.module.pieces.iter().enumerate() {
            let (function, error) = match piece.kind {
                ItemKind::Function(name) => (
                    Some(name),
                    parse_function(db, db.function_source(name)).and_then(|it| it.error.as_ref()),
                ),
                ItemKind::Global(name) => (
                    None,
                    parse_global(db, db.global_source(name)).and_then(|it| it.as_ref().err()),
                ),
                _ => (None, None),
            };
            reports.extend(
                piece
                    .error
                    .as_ref()
                    .or(error)
                    .map(|error| locator.syntax_error(at, function, error)),
            );
            let Some(name) = function else { continue };
            for run in self
                .run(Unit::Source(name))
                .into_iter()
                .chain(copies.remove(&name).unwrap_or_default())
            {
                reports.extend(
                    run.diagnostics()
                        .iter()
                        .map(|diagnostic| locator.diagnostic(run.output(), diagnostic)),
                );
            }
        }
        // A closure and its specialization may have the same fault.
        let mut seen = FxHashSet::default();
        reports.retain(|report| seen.insert(report.clone()));
        reports
    }

    /// The module after the pipeline, as SIL. A function with errors appears as far as it got.
    pub fn print(&self, dialect: Dialect) -> String {
        let made = self.run_all();
        let pipeline = &self.pipeline;
        let print = |db: &Database, unit: Unit, out: &mut String| {
            let Some(function) = unit.function(db) else { return };
            let source = source_of(db, function);
            out.push_str(if let Unit::Made(_) = unit { "\n" } else { "" });
            FunctionPrinter::new(db, pipeline.run(db, function).output(), source, dialect, out)
                .function();
            out.push_str(
                source
                    .filter(|_| matches!(unit, Unit::Source(_)))
                    .map_or("\n", |source| source.trailer()),
            );
        };
        let mut text = String::new();
        text.extend(self.in_parallel(&self.module.pieces, |db, pieces| {
            let mut out = String::new();
            for piece in pieces {
                match piece.kind {
                    ItemKind::Function(name) => print(db, Unit::Source(name), &mut out),
                    _ => out.push_str(&piece.text),
                }
            }
            out
        }));
        text.push_str(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
        made.into_iter().for_each(|unit| print(&self.db, unit, &mut text));
        text
    }

    /// One version of a function as SIL.
    pub fn print_function(&self, function: Function<'_>, dialect: Dialect) -> String {
        let mut text = String::new();
        FunctionPrinter::new(&self.db, function, source_of(&self.db, function), dialect, &mut text)
            .function();
        text + "\n"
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
        let db = &self.db;
        let source =
            source_of(db, function).filter(|_| db.function(function.name(db)) == Some(function));
        let locate = |error| {
            Box::new(Locator::new(db, &self.module, &self.file).diagnostic(function, &error))
        };
        analysis.inspect(db, function, source).map_err(locate)
    }

    /// What has executed since the last call. Call it after [`check`](Self::check) or [`print`](Self::print).
    pub fn take_recomputed(&mut self) -> Recomputed {
        let db = &self.db;
        let executed = db.take_executed();
        let units = self.names().map(Unit::Source).chain(self.run_all());
        let versions =
            units.filter_map(|unit| self.run(unit)).flat_map(|run| run.versions().to_vec());
        let owners: FxHashMap<_, _> =
            versions.map(|version| (version.as_id(), source_name(db, version))).collect();
        db.take_executed();
        let mut recomputed = Recomputed::default();
        let (mut counts, mut functions) = (FxHashMap::default(), FxHashSet::default());
        for key in executed {
            *counts.entry(key.ingredient_index()).or_default() += 1;
            functions.extend(owners.get(&key.key_index()));
        }
        recomputed
            .functions
            .extend(functions.into_iter().map(|name: Name| name.as_str(db).to_owned()));
        recomputed.queries.extend(
            counts
                .into_iter()
                .map(|(query, count)| (db.ingredient_debug_name(query).into_owned(), count)),
        );
        recomputed
    }
}
