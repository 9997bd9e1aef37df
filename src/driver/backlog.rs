//! Keeps a module's printed text in order, when parts of it are printed before all is compiled.

use std::io;
use std::ops::Range;

use super::database::Database;
use super::print::{ModulePrinter, PrintOptions};
use super::snapshot::{Shared, Snapshot};
use crate::pipeline::{Results, Unit};

/// A sink that writes until that fails.
pub(super) fn writer(mut out: impl io::Write, result: &mut io::Result<()>) -> impl FnMut(&str) {
    move |part| {
        if result.is_ok() {
            *result = out.write_all(part.as_bytes());
        }
    }
}

/// Hands a module's text to a sink in order, though some pieces can be printed before others.
pub(super) struct Backlog<S> {
    options: PrintOptions,
    sink: S,
    /// Whether what the sink has got ends with a line break.
    ends_line: bool,
    /// What the sink has yet to get. The first waits for the whole module to be compiled.
    parts: Vec<Part>,
}

enum Part {
    Text(String),
    Pieces(Range<usize>),
}

impl<S: FnMut(&str)> Backlog<S> {
    pub fn new(options: PrintOptions, sink: S) -> Self {
        Backlog { options, sink, ends_line: true, parts: Vec::new() }
    }

    /// Has some pieces printed at the [end](Self::finish).
    pub fn defer(&mut self, pieces: Range<usize>) {
        self.parts.push(Part::Pieces(pieces));
    }

    /// Prints the next pieces, which have just been compiled. A closure waits if its output
    /// depends on its users.
    pub fn print(
        &mut self,
        db: &Database,
        state: &Shared,
        results: &Results,
        pieces: Range<usize>,
    ) {
        let unit_at = |at| state.module.function_at(at).map(Unit::Source);
        let units = pieces.clone().filter_map(unit_at);
        let printer = ModulePrinter::new(db, state, results, self.options, units);
        let waits =
            |&at: &usize| unit_at(at).is_some_and(|it| results.summaries[&it].has_two_outputs());
        let mut start = pieces.start;
        for closure in pieces.clone().filter(waits) {
            printer.print(db, start..closure, |text| self.push(text));
            self.defer(closure..closure + 1);
            start = closure + 1;
        }
        printer.print(db, start..pieces.end, |text| self.push(text));
    }

    fn push(&mut self, text: String) {
        if self.parts.is_empty() {
            self.ends_line = text.ends_with('\n');
            (self.sink)(&text);
        } else {
            self.parts.push(Part::Text(text));
        }
    }

    /// Prints what has waited, and then the copies of closures.
    pub fn finish(mut self, snapshot: &Snapshot) {
        let (db, state, results) = (&snapshot.db, &*snapshot.state, snapshot.results());
        let units = results.summaries.keys().copied();
        let printer = ModulePrinter::new(db, state, &results, self.options, units);
        drop(results);
        let _span = tracing::info_span!("print").entered();
        for part in std::mem::take(&mut self.parts) {
            match part {
                Part::Text(text) => self.push(text),
                Part::Pieces(pieces) => printer.print(db, pieces, |text| self.push(text)),
            }
        }
        if !self.ends_line {
            self.push("\n".to_owned());
        }
        printer.print_copies(db, |text| self.push(text));
    }
}
