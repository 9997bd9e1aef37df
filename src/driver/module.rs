//! A module's text as a row of top-level items.
//!
//! Invariant: an edit splits, copies and indexes only the part of the text that it changes, unless
//! it adds, removes or moves an item; then it indexes the items after it, too.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::database::Database;
use super::heading;
use super::piece::Piece;
use crate::ir::{Name, Stage};
use crate::text::{ItemKind, SyntaxError};
use crate::{Code, Db};

/// New pieces for a range of old ones.
pub(super) struct Splice {
    pub old: Range<usize>,
    pub new: Vec<Piece>,
}

#[derive(Default)]
pub(super) struct Module {
    /// Its name in diagnostics.
    pub file: Arc<str>,
    /// Whether the pieces are those that splitting their whole text would give. An item that was
    /// handed in alone ends where its text does, even if it lacks a closing brace.
    pub is_split_whole: bool,
    pieces: Vec<Piece>,
    /// The number of line breaks in each piece, kept apart so that they add up quickly.
    line_breaks: Vec<u32>,
    /// The first piece of each function and global.
    symbols: FxHashMap<ItemKind<Name>, usize>,
    /// How many pieces are functions or globals.
    symbol_pieces: usize,
}

impl Module {
    pub fn pieces(&self) -> &[Piece] {
        &self.pieces
    }

    pub fn line_breaks(&self, pieces: Range<usize>) -> usize {
        self.line_breaks[pieces].iter().fold(0_u32, |sum, &count| sum.wrapping_add(count)) as usize
    }

    /// The piece that declares a function or a global.
    pub fn position(&self, symbol: ItemKind<Name>) -> Option<usize> {
        self.symbols.get(&symbol).copied()
    }

    /// The pieces of one kind.
    pub fn positions(&self, kind: ItemKind<Name>) -> impl Iterator<Item = usize> {
        (0..self.pieces.len()).filter(move |&at| self.pieces[at].kind == kind)
    }

    /// Whether an earlier piece declares the function or global of this one.
    pub fn is_repeat(&self, at: usize) -> bool {
        self.symbols.len() < self.symbol_pieces
            && self.position(self.pieces[at].kind).is_some_and(|first| first != at)
    }

    /// The function that a piece declares, unless an earlier piece does.
    pub fn function_at(&self, piece: usize) -> Option<Name> {
        match self.pieces[piece].kind {
            ItemKind::Function(name) if !self.is_repeat(piece) => Some(name),
            _ => None,
        }
    }

    /// The functions, in order.
    pub fn functions(&self) -> impl Iterator<Item = Name> {
        (0..self.pieces.len()).filter_map(|piece| self.function_at(piece))
    }

    /// What is wrong with a piece, as far as that shows without parsing it.
    pub fn error_at(&self, db: &dyn Db, at: usize) -> Option<Box<SyntaxError>> {
        let piece = &self.pieces[at];
        let message = match piece.kind {
            ItemKind::Function(name) | ItemKind::Global(name) if self.is_repeat(at) => {
                format!("`@{}` is declared twice", name.as_str(db))
            }
            ItemKind::Stage(name) if Stage::from_name(name.as_str(db)).is_none() => {
                "expected the stage `raw`, `canonical` or `lowered`".to_owned()
            }
            _ => return piece.error.clone(),
        };
        Some(SyntaxError::new(Code::Syntax, 0, message))
    }

    /// How to get from the present text to another. Only what lies between the pieces that agree
    /// at the start and those that agree at the end is split.
    pub fn difference(&self, db: &Database, threads: usize, text: &str) -> Splice {
        let is_reusable = self.is_split_whole && self.pieces.iter().all(|it| it.is_settled);
        let (first, start) = if is_reusable { self.common_start(text) } else { (0, 0) };
        let (mut kept, mut kept_start) = (self.pieces.len(), text.len());
        while is_reusable
            && kept > first
            && text[start..kept_start].ends_with(&*self.pieces[kept - 1].text)
        {
            kept -= 1;
            kept_start -= self.pieces[kept].text.len();
        }
        let mut new = Vec::new();
        for (mut piece, end) in Piece::split_ahead(db, threads, text, start..kept_start) {
            if !piece.is_settled {
                (kept, kept_start) = (self.pieces.len(), text.len());
            }
            while kept_start < end - piece.text.len() {
                kept_start += self.pieces[kept].text.len();
                kept += 1;
            }
            // Once the splitter yields an old piece of the common end, it would yield the rest too.
            let is_same =
                |old: &Piece| old.kind == piece.kind && old.text.len() == piece.text.len();
            if kept_start + piece.text.len() == end && self.pieces.get(kept).is_some_and(is_same) {
                return Splice { old: first..kept, new };
            }
            let old = self.position(piece.kind).map(|at| &self.pieces[at].text);
            if let Some(same) = old.filter(|&old| *old == piece.text) {
                piece.text = Arc::clone(same);
            }
            new.push(piece);
        }
        Splice { old: first..self.pieces.len(), new }
    }

    /// The piece at which splitting must resume, and its offset.
    fn common_start(&self, text: &str) -> (usize, usize) {
        let mut rest = text;
        let mut strip =
            |piece: &&Piece| rest.strip_prefix(&*piece.text).map(|it| rest = it).is_some();
        let agreeing = self.pieces.iter().take_while(&mut strip).count();
        // Where a piece ends depends on the head of the next, which may reach into the one after.
        let first = agreeing.saturating_sub(2);
        let redone: usize = self.pieces[first..agreeing].iter().map(|piece| piece.text.len()).sum();
        (first, text.len() - rest.len() - redone)
    }

    /// Puts new items, or none, in the place of one. Each item that stays keeps the comment above
    /// it, and one that is removed takes its own along.
    pub fn replace(&mut self, db: &dyn Db, at: usize, mut new: Vec<Piece>) -> Vec<ItemKind<Name>> {
        let (mut first, next_heading) = (at, heading::split(&self.pieces[at].text).1);
        match new.last_mut() {
            Some(last) if heading::split(&last.text).1.is_empty() => {
                *last = last.with_next_heading(db, next_heading);
            }
            None if at > 0 => {
                first = at - 1;
                new.push(self.pieces[first].with_next_heading(db, next_heading));
            }
            _ => {}
        }
        new.retain(|piece| !piece.text.is_empty());
        self.apply(Splice { old: first..at + 1, new })
    }

    /// Adds items at the end, on a line of their own.
    pub fn append(&mut self, db: &dyn Db, mut new: Vec<Piece>) -> Vec<ItemKind<Name>> {
        let is_open =
            |it: &Piece| !it.text.ends_with('\n') || !heading::split(&it.text).1.is_empty();
        if self.pieces.last().is_some_and(is_open) {
            new.insert(0, Piece::line_break(db));
        }
        self.apply(Splice { old: self.pieces.len()..self.pieces.len(), new })
    }

    /// Makes the change, and returns the kinds of the items that came, went or differ.
    pub fn apply(&mut self, Splice { old, new }: Splice) -> Vec<ItemKind<Name>> {
        let replaced = &self.pieces[old.clone()];
        let has_same_items = replaced.iter().map(|it| it.kind).eq(new.iter().map(|it| it.kind));
        let touched = if has_same_items {
            let pairs = replaced.iter().zip(&new);
            pairs.filter(|(old, new)| old.text != new.text).map(|(old, _)| old.kind).collect()
        } else {
            replaced.iter().chain(&new).map(|piece| piece.kind).collect()
        };
        if !has_same_items && old.start < self.pieces.len() {
            self.symbols.retain(|_, at| *at < old.start);
        }
        let symbols_in = |pieces: &[Piece]| pieces.iter().filter(|it| it.is_symbol()).count();
        self.symbol_pieces = self.symbol_pieces + symbols_in(&new) - symbols_in(replaced);
        self.line_breaks.splice(old.clone(), new.iter().map(|it| it.line_breaks));
        self.pieces.splice(old.clone(), new);
        if !has_same_items {
            let moved = self.pieces.iter().enumerate().skip(old.start);
            for (at, piece) in moved.filter(|(_, piece)| piece.is_symbol()) {
                self.symbols.entry(piece.kind).or_insert(at);
            }
        }
        touched
    }
}
