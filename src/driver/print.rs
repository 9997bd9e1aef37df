//! The module, or one function, as SIL after the pipeline.
//!
//! Items keep their order, and what no pass reads keeps its text. The copies of closures come last.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::backlog::{Backlog, writer};
use super::cached;
use super::database::Database;
use super::report::source_of;
use super::snapshot::{Shared, Snapshot};
use crate::cache::Fingerprint;
use crate::ir::Function;
use crate::pipeline::{Links, Results, Unit, contained, in_order};
use crate::text::{Dialect, FunctionPrinter, ItemKind, PrintedTypes, SourceDb, print_global};
use crate::{Db, Timer};

/// How many items a thread may print before all are handed on.
const PIECES_PER_THREAD: usize = 256;

/// How a module is printed.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct PrintOptions {
    dialect: Dialect,
    keep_going: bool,
}

impl PrintOptions {
    /// In this dialect, with each function that has an error as far as it got.
    pub fn new(dialect: Dialect) -> Self {
        PrintOptions { dialect, keep_going: false }
    }

    /// Says whether a function that has an error keeps the text that it came with. A closure then
    /// does too, if such a function refers to it and only its specialized copies are free of errors.
    #[must_use]
    pub fn with_keep_going(self, keep_going: bool) -> Self {
        PrintOptions { keep_going, ..self }
    }
}

/// Printing.
impl Snapshot {
    /// One function after the pipeline as SIL, followed by its specialized copies.
    pub fn output(&self, name: &str, dialect: Dialect) -> Option<String> {
        let runs = self.runs(name);
        let texts = runs.iter().map(|run| self.print_function(run.output(), dialect));
        texts.reduce(|all, next| all + "\n" + &next)
    }

    /// The module after the pipeline, as SIL. A function with errors appears as far as it got.
    pub fn print(&self, dialect: Dialect) -> String {
        self.print_with(PrintOptions::new(dialect))
    }

    /// As [`print`](Self::print), with more choices than the dialect.
    pub fn print_with(&self, options: PrintOptions) -> String {
        let mut text = String::new();
        self.print_in_parts(options, |part| text.push_str(part));
        text
    }

    /// Writes what [`print`](Self::print) returns, without holding all of it in memory.
    ///
    /// # Errors
    ///
    /// The first that `out` gives.
    pub fn write(&self, dialect: Dialect, out: impl io::Write) -> io::Result<()> {
        self.write_with(PrintOptions::new(dialect), out)
    }

    /// Writes what [`print_with`](Self::print_with) returns, without holding all of it in memory.
    ///
    /// # Errors
    ///
    /// The first that `out` gives.
    pub fn write_with(&self, options: PrintOptions, out: impl io::Write) -> io::Result<()> {
        let mut result = Ok(());
        self.print_in_parts(options, writer(out, &mut result));
        result
    }

    /// One version of a function as SIL, with the locations of its text.
    pub fn print_function(&self, function: Function<'_>, dialect: Dialect) -> String {
        let (db, mut text) = (&self.db, String::new());
        FunctionPrinter::new(db, function, source_of(db, function), dialect, &mut text).function();
        text + "\n"
    }

    fn print_in_parts(&self, options: PrintOptions, sink: impl FnMut(&str)) {
        let mut backlog = Backlog::new(options, sink);
        backlog.defer(0..self.state.module.pieces().len());
        backlog.finish(self);
    }
}

pub(super) struct ModulePrinter<'a> {
    state: &'a Shared,
    links: Arc<Links>,
    dialect: Dialect,
    /// The units that are printed as they came.
    kept: FxHashSet<Unit>,
    /// What the printed text of a unit is cached under.
    texts: FxHashMap<Unit, Fingerprint>,
}

impl<'a> ModulePrinter<'a> {
    /// One for some units.
    pub fn new(
        db: &Database,
        state: &'a Shared,
        results: &Results,
        PrintOptions { dialect, keep_going }: PrintOptions,
        units: impl Iterator<Item = Unit>,
    ) -> Self {
        let kept = if keep_going { results.faulty_units(db) } else { FxHashSet::default() };
        let cached = units.take_while(|_| db.cache().is_some());
        let texts = cached.filter_map(|it| Some((it, results.summaries[&it].texts?))).collect();
        ModulePrinter { state, links: Arc::clone(&results.links), dialect, kept, texts }
    }

    pub fn print(&self, db: &Database, pieces: Range<usize>, mut sink: impl FnMut(String)) {
        let (threads, positions) = (self.state.threads, Vec::from_iter(pieces));
        // In batches, so that little printed text waits for a slow thread or a slow sink.
        for batch in positions.chunks(threads.saturating_mul(PIECES_PER_THREAD)) {
            in_order(db, threads, batch, |db, positions| self.pieces(db, positions), &mut sink);
        }
    }

    pub fn print_copies(&self, db: &Database, sink: impl FnMut(String)) {
        let copies = self.state.module.functions().flat_map(|name| self.links.made_units_of(name));
        let print = |db: &Database, units: &[Unit]| self.copies(db, units);
        in_order(db, self.state.threads, &Vec::from_iter(copies), print, sink);
    }

    fn pieces(&self, db: &Database, positions: &[usize]) -> String {
        let _timer = Timer::start(db, "print");
        let module = &self.state.module;
        let pieces = positions.iter().map(|&at| (at, &module.pieces()[at]));
        let mut out = String::with_capacity(pieces.clone().map(|(_, it)| it.text.len()).sum());
        let types = &mut PrintedTypes::default();
        for (at, piece) in pieces {
            let is_first_of_its_name = !module.is_repeat(at);
            match piece.kind {
                ItemKind::Function(name)
                    if is_first_of_its_name
                        && !self.kept.contains(&Unit::Source(name))
                        && self.unit(db, Unit::Source(name), &mut out, types).is_some() => {}
                ItemKind::Global(name) if is_first_of_its_name => {
                    print_global(db, db.global_source(name), self.dialect, &mut out);
                }
                _ => out.push_str(&piece.text),
            }
        }
        out
    }

    fn copies(&self, db: &Database, units: &[Unit]) -> String {
        let _timer = Timer::start(db, "print");
        let (mut out, mut types) = Default::default();
        units.iter().for_each(|&unit| _ = self.unit(db, unit, &mut out, &mut types));
        out
    }

    /// Appends a function with the comments that follow it, or a copy after an empty line. It
    /// appends nothing of a unit that has no output.
    fn unit(
        &self,
        db: &Database,
        unit: Unit,
        out: &mut String,
        types: &mut PrintedTypes,
    ) -> Option<()> {
        let mut print = |out: &mut String| {
            let output = self.output(db, unit)?;
            let (source, is_copy) = (source_of(db, output), matches!(unit, Unit::Made(_)));
            out.push_str(if is_copy { "\n" } else { "" });
            FunctionPrinter::new(db, output, source, self.dialect, out).function_after(types);
            out.push_str(source.filter(|_| !is_copy).map_or("\n", |source| source.trailer()));
            Some(())
        };
        match db.cache().zip(self.texts.get(&unit)).filter(|_| !self.kept.contains(&unit)) {
            Some((cache, &texts)) => cached::printed(
                cache,
                texts,
                (self.dialect, self.links.is_superseded(unit)),
                out,
                print,
            ),
            None => print(out),
        }
    }

    fn output<'db>(&self, db: &'db Database, unit: Unit) -> Option<Function<'db>> {
        if self.kept.contains(&unit) {
            return contained(|| unit.function(db)).ok()?;
        }
        self.state.pipeline.output(db, unit, self.links.is_superseded(unit))
    }
}
