//! Compiles a module in rounds, and frees the memos of each round before the next.
//!
//! salsa frees a function version, with its analyses and later versions, once the query that made it
//! runs again and no longer makes it. So for one revision the parser yields nothing. Whoever asks for
//! such a function later has it computed again.

use std::io;
use std::ops::Range;

use super::backlog::{Backlog, writer};
use super::database::Database;
use super::module::Module;
use super::print::PrintOptions;
use super::snapshot::Shared;
use super::{Driver, Report};
use crate::pipeline::{Results, Unit, contained, in_order};
use crate::profile::locked;
use crate::text::{Dialect, ItemKind, SourceDb, parse_function};

/// salsa revalidates what stays in each round, so their number must not grow with the text.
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
    let (rounds, parsed_before, mut done) = (rounds(module), db.parsed_bytes(), 0);
    if rounds.len() > 1 {
        db.parse_headers_alone();
    }
    for Round { pieces, end: bytes_done, is_worth_freeing } in rounds {
        let end =
            stale.partition_point(|&it| module.position(ItemKind::Function(it)) < Some(pieces.end));
        results.summarize_functions(db, shared, &stale, done..end);
        done = end;
        visit(db, &results, pieces.clone());
        // After each freeing, a closure of another round is parsed again. That must stay a small part.
        let parses_little_else = 2 * (db.parsed_bytes() - parsed_before) <= 3 * bytes_done;
        if is_worth_freeing && parses_little_else {
            forget(db, shared, pieces);
        }
    }
    results.finish_refresh(db, shared, stale);
}

struct Round {
    pieces: Range<usize>,
    /// The offset of its end in the text.
    end: usize,
    /// Whether enough text is left to reuse its memory.
    is_worth_freeing: bool,
}

/// At least one. All have about the same length.
fn rounds(module: &Module) -> Vec<Round> {
    let lengths = module.pieces().iter().map(|piece| piece.text.len());
    let total: usize = lengths.clone().sum();
    let share = total.div_ceil(ROUNDS).max(LEAST_ROUND_BYTES);
    let (mut rounds, mut first, mut start, mut end) = (Vec::new(), 0, 0, 0);
    for (length, next) in lengths.zip(1..) {
        end += length;
        if end - start >= share && end < total {
            let is_worth_freeing = 2 * (total - end) >= share;
            rounds.push(Round { pieces: first..next, end, is_worth_freeing });
            (first, start) = (next, end);
        }
    }
    rounds.push(Round { pieces: first..module.pieces().len(), end, is_worth_freeing: false });
    rounds
}

fn forget(db: &mut Database, shared: &Shared, pieces: Range<usize>) {
    let functions = Vec::from_iter(pieces.filter_map(|at| shared.module.function_at(at)));
    let parse =
        |db: &Database, name| contained(|| _ = parse_function(db, db.function_source(name)));
    let parse_all = |db: &Database, names: &[_]| names.iter().for_each(|&it| _ = parse(db, it));
    db.forget(|db| in_order(db, shared.threads, &functions, parse_all, drop));
}
