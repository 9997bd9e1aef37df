//! Cuts a text into top-level items, on several threads if it is long.

use std::ops::Range;
use std::sync::Arc;

use memchr::memmem;

use super::database::Database;
use super::heading;
use crate::Db;
use crate::ir::Name;
use crate::pipeline::in_order;
use crate::text::{Claim, ItemKind, Splitter, SyntaxError};

/// A shorter text is not worth the threads.
const LONG_TEXT_BYTES: usize = 1 << 18;
/// The number of stretches into which a long text is cut. One that starts within a comment may be
/// read to the text's end, so their number must not grow with the text.
const STRETCHES: usize = 32;

/// One top-level item, with the comments that follow it.
pub(super) struct Piece {
    pub kind: ItemKind<Name>,
    pub text: Arc<str>,
    pub error: Option<Box<SyntaxError>>,
    pub claim: Claim,
    pub line_breaks: u32,
    /// Whether splitting it took no look far ahead, as that of broken text may.
    pub is_settled: bool,
}

impl Piece {
    pub fn new(db: &dyn Db, kind: ItemKind<Name>, text: &str) -> Self {
        let line_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32;
        let claim = Claim::of(db, kind, text);
        Piece { kind, text: text.into(), error: None, claim, line_breaks, is_settled: false }
    }

    pub fn line_break(db: &dyn Db) -> Self {
        Piece::new(db, ItemKind::Verbatim, "\n")
    }

    /// The pieces of a text from `start` on, each with the offset of its end.
    pub fn split(db: &dyn Db, text: &str, start: usize) -> impl Iterator<Item = (Piece, usize)> {
        let mut splitter = Splitter::new(text, start);
        std::iter::from_fn(move || {
            let item = splitter.next()?;
            let (kind, end) = (item.kind.map(|name| Name::new(db, name)), item.range.end);
            let is_settled = item.error.is_none() && splitter.is_at_rest();
            let piece = Piece::new(db, kind, &text[item.range]);
            Some((Piece { error: item.error, is_settled, ..piece }, end))
        })
    }

    /// The same pieces, from the start of a range on. Threads split that range ahead, each from a
    /// guess at the start of a function. A guess holds if the stretch before it ends just there.
    pub fn split_ahead(
        db: &Database,
        threads: usize,
        text: &str,
        range: Range<usize>,
    ) -> impl Iterator<Item = (Piece, usize)> {
        let stretches = if threads > 1 { stretches(text, range.clone()) } else { Vec::new() };
        let split = |db: &Database, stretches: &[Range<usize>]| {
            Vec::from_iter(stretches.iter().map(|it| (it.clone(), Piece::fill(db, text, it))))
        };
        let (mut pieces, mut next) = (Vec::new(), range.start);
        in_order(db, threads, &stretches, split, |results| {
            for (stretch, found) in results {
                if let Some(found) = found.filter(|_| stretch.start == next) {
                    pieces.extend(found);
                    next = stretch.end;
                }
            }
        });
        pieces.into_iter().chain(Piece::split(db, text, next))
    }

    /// The pieces of a stretch, if they are settled and the last ends where it does.
    fn fill(db: &dyn Db, text: &str, stretch: &Range<usize>) -> Option<Vec<(Piece, usize)>> {
        let mut pieces = Vec::new();
        let fits = |(piece, end): &(Piece, usize)| piece.is_settled && *end <= stretch.end;
        for (piece, end) in Piece::split(db, text, stretch.start).take_while(fits) {
            pieces.push((piece, end));
            if end == stretch.end {
                return Some(pieces);
            }
        }
        None
    }

    /// The same item, with other comment lines at its end.
    pub fn with_next_heading(&self, db: &dyn Db, heading: &str) -> Self {
        let piece = Piece::new(db, self.kind, &[heading::split(&self.text).0, heading].concat());
        Piece { error: self.error.clone(), is_settled: self.is_settled, ..piece }
    }

    pub fn is_symbol(&self) -> bool {
        matches!(self.kind, ItemKind::Function(_) | ItemKind::Global(_))
    }
}

/// Adjacent parts of a long range, from its start on, each of which ends before a line with `sil`.
fn stretches(text: &str, range: Range<usize>) -> Vec<Range<usize>> {
    if range.len() < LONG_TEXT_BYTES {
        return Vec::new();
    }
    let (length, mut start) = (range.len() / STRETCHES, range.start);
    let ends = (1..STRETCHES).filter_map(|number| {
        let from = range.start + number * length;
        Some(from + memmem::find(&text.as_bytes()[from..from + length], b"\nsil ")? + 1)
    });
    ends.map(|end| std::mem::replace(&mut start, end)..end).collect()
}
