//! Compiles a module in rounds, and frees the memos of each round before the next.
//!
//! salsa frees a function version, with its analyses and later versions, once the query that made it
//! runs again and no longer makes it. So for one revision the parser yields nothing. Whoever asks for
//! such a function later has it computed again.

use std::io;
use std::ops::Range;

use super::database::Database;
use super::module::Module;
use super::print::{Backlog, PrintOptions, writer};
use super::snapshot::Shared;
use super::{Driver, Report};
use crate::pipeline::{Results, contained, in_order};
use crate::profile::locked;
use crate::text::{Dialect, ItemKind, SourceDb, parse_function};

/// A closure is parsed again in each round that uses it, so their number must not grow with the text.
const ROUNDS: usize = 32;
/// The memos of less text than this are not worth freeing.
const LEAST_ROUND_BYTES: usize = 1 << 20;

/// Compiling once.
///
/// For a large module these take half the memory and a seventh more time, since they free what an
/// edit would reuse. No later answer depends on that.
impl Driver {
    /// As [`check`](super::Snapshot::check), for a process that will make no edit.
    pub fn check_once(&mut self) -> Vec<Report> {
        self.edit(|db, shared, _| in_rounds(db, shared, |_, _, _| {}));
        self.check()
    }

    /// As [`write`](super::Snapshot::write), for a process that will make no edit. It writes while it
    /// compiles; a [`check`](super::Snapshot::check) afterwards finds its answer ready.
    ///
    /// # Errors
    ///
    /// The first that `out` gives.
    pub fn write_once(&mut self, dialect: Dialect, out: impl io::Write) -> io::Result<()> {
        let mut result = Ok(());
        let mut backlog = Backlog::new(PrintOptions::new(dialect), writer(out, &mut result));
        self.edit(|db, shared, _| {
            in_rounds(db, shared, |db, results, pieces| backlog.print(db, shared, results, pieces));
        });
        backlog.finish(self);
        result
    }
}

/// Brings the results up to date. `visit` gets the pieces of each round while their memos last.
fn in_rounds(
    db: &mut Database,
    shared: &Shared,
    mut visit: impl FnMut(&Database, &Results, Range<usize>),
) {
    let (module, mut results) = (&shared.module, locked(&shared.results));
    let stale = results.stale_functions(db, shared).unwrap_or_default();
    let _span = tracing::info_span!("refresh", functions = stale.len()).entered();
    db.parses_headers_alone = true;
    let mut done = 0;
    for (pieces, is_worth_freeing) in rounds(module) {
        let end =
            stale.partition_point(|&it| module.position(ItemKind::Function(it)) < Some(pieces.end));
        results.summarize_functions(db, shared, &stale, done..end);
        done = end;
        visit(db, &results, pieces.clone());
        if is_worth_freeing {
            forget(db, shared, pieces);
        }
    }
    results.finish_refresh(db, shared, stale);
}

/// Runs of pieces with about the same length, each with whether enough is left to reuse its memory.
/// There is at least one.
fn rounds(module: &Module) -> Vec<(Range<usize>, bool)> {
    let lengths = module.pieces().iter().map(|piece| piece.text.len());
    let mut rest: usize = lengths.clone().sum();
    let share = rest.div_ceil(ROUNDS).max(LEAST_ROUND_BYTES);
    let (mut rounds, mut start, mut bytes) = (Vec::new(), 0, 0);
    for (length, end) in lengths.zip(1..) {
        (bytes, rest) = (bytes + length, rest - length);
        if bytes >= share && rest > 0 {
            rounds.push((start..end, 2 * rest >= share));
            (start, bytes) = (end, 0);
        }
    }
    rounds.push((start..module.pieces().len(), false));
    rounds
}

fn forget(db: &mut Database, shared: &Shared, pieces: Range<usize>) {
    let functions = Vec::from_iter(pieces.filter_map(|at| shared.module.function_at(at)));
    db.set_is_forgetting(true);
    let parse =
        |db: &Database, name| contained(|| _ = parse_function(db, db.function_source(name)));
    let parse_all = |db: &Database, names: &[_]| names.iter().for_each(|&it| _ = parse(db, it));
    in_order(&*db, shared.threads, &functions, parse_all, drop);
    db.set_is_forgetting(false);
}
