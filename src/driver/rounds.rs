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
use crate::pipeline::{Results, Unit, contained, in_order};
use crate::profile::locked;
use crate::text::{Dialect, ItemKind, SourceDb, parse_function};

/// A closure is parsed again in each round that uses it, so their number must not grow with the text.
const ROUNDS: usize = 32;
/// The memos of less text than this are not worth freeing.
const LEAST_ROUND_BYTES: usize = 1 << 20;

/// Compiling once.
///
/// For a large module these take half the memory and a little more time, since they free what an
/// edit would reuse. No later answer depends on that. Like an edit, they cancel
/// [readers](super::Reader) and keep them waiting.
impl Driver {
    /// As [`check`](super::Snapshot::check), for a process that will make no edit.
    pub fn check_once(&mut self) -> Vec<Report> {
        self.edit(|db, shared, _| in_rounds(db, shared, |_, _, _| {}));
        self.check()
    }

    /// The same, and it [writes](super::Snapshot::write) the module while it compiles. If a report
    /// is an error, what it has written may be only a part, and must be discarded.
    ///
    /// # Errors
    ///
    /// The first that `out` gives. A `check` then finds its answer ready.
    pub fn write_once(&mut self, dialect: Dialect, out: impl io::Write) -> io::Result<Vec<Report>> {
        let (mut result, mut has_failed) = (Ok(()), false);
        let mut backlog = Backlog::new(PrintOptions::new(dialect), writer(out, &mut result));
        self.edit(|db, shared, _| {
            in_rounds(db, shared, |db, results, pieces| {
                let mut functions = pieces.clone().filter_map(|at| shared.module.function_at(at));
                has_failed |= functions.any(|it| results.summaries[&Unit::Source(it)].must_fail());
                if !has_failed {
                    backlog.print(db, shared, results, pieces);
                }
            });
        });
        if has_failed {
            drop(backlog)
        } else {
            backlog.finish(self)
        }
        result.map(|()| self.check())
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
    let (rounds, mut done) = (rounds(module), 0);
    if rounds.len() > 1 {
        db.parse_headers_alone();
    }
    for (pieces, is_worth_freeing) in rounds {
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
    let parse =
        |db: &Database, name| contained(|| _ = parse_function(db, db.function_source(name)));
    let parse_all = |db: &Database, names: &[_]| names.iter().for_each(|&it| _ = parse(db, it));
    db.forget(|db| in_order(db, shared.threads, &functions, parse_all, drop));
}
