//! What the text of a function says beyond its body: places, names and spellings.
//!
//! Offsets count from the start of the function's own text, so moving it changes nothing here.

use rustc_hash::FxHashMap;

use super::scanner::Scanner;
use crate::ir::{BlockId, Origin, Ty, ValueId, index};

/// A range of bytes in a function's text.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Span { start: start as u32, end: end as u32 }
    }

    pub fn of(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) struct InstSource {
    pub offset: u32,
    /// `loc "file":1:2`.
    pub loc: Span,
    /// The number after `scope`.
    pub scope: Span,
}

/// An [`InstSource`] per instruction. Text without debug information pays for offsets alone.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct InstSources {
    offsets: Vec<u32>,
    /// Up to the last instruction that has more than an offset.
    full: Vec<InstSource>,
}

impl InstSources {
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn reserve(&mut self, insts: usize) {
        self.offsets.reserve(insts);
    }

    pub fn push(&mut self, source: InstSource) {
        if source != InstSource::bare(source.offset) {
            self.full.extend(self.offsets[self.full.len()..].iter().copied().map(InstSource::bare));
            self.full.push(source);
        }
        self.offsets.push(source.offset);
    }

    fn get(&self, at: usize) -> Option<InstSource> {
        self.full.get(at).copied().or_else(|| self.offsets.get(at).copied().map(InstSource::bare))
    }

    /// By copying, since an allocator need not give back the tail of a block that shrinks.
    pub fn shrink_to_fit(&mut self) {
        *self = self.clone();
    }
}

impl InstSource {
    fn bare(offset: u32) -> Self {
        InstSource { offset, ..InstSource::default() }
    }
}

/// A type that is written with sugar, an alias or a module's name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Spelling {
    pub origin: Origin,
    /// Its index among the instruction's immediates.
    pub immediate: usize,
    pub ty: Ty,
    pub text: Span,
}

/// The side tables of one parsed function, indexed by the ids of its source version.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct SourceMap {
    pub(super) insts: InstSources,
    /// The offset of each value's `%`, or 0 if it has no name.
    pub(super) values: Vec<u32>,
    /// Each block's label; empty if it has none.
    pub(super) blocks: Vec<Span>,
    /// The UUID of each opened type.
    pub(super) uuids: Vec<Span>,
    /// In order of origin and immediate.
    pub(super) spellings: Vec<Spelling>,
    /// How the function spells the types of values, where it never uses the canonical form.
    pub(super) habits: FxHashMap<Ty, Span>,
    /// What is kept as text before the brace: a function's entry count, or all of a global's head.
    pub(super) prologue: Span,
    /// The `loc` and `scope` that a debug variable has of its own, in order of origin.
    pub(super) variables: Vec<(Origin, InstSource)>,
    /// Where the comments after the function start.
    pub(super) end: usize,
}

/// Where a diagnostic points.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Place<'a> {
    /// Bytes from the start of the function's text.
    pub offset: usize,
    /// The instruction's `loc`: the file as it stands between the quotes, the line and the column.
    pub loc: Option<(&'a str, u32, u32)>,
}

/// A function's text with its source map.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub text: &'a str,
    pub map: &'a SourceMap,
}

impl<'a> Source<'a> {
    fn inst(self, origin: Origin) -> Option<InstSource> {
        self.map.insts.get(origin.number()? as usize)
    }

    /// The same, unless the instruction is known to have no more than an offset.
    pub(super) fn debug_info(self, origin: Origin) -> Option<InstSource> {
        self.map.insts.full.get(origin.number()? as usize).copied()
    }

    pub fn place(self, origin: Origin) -> Place<'a> {
        let Some(inst) = self.inst(origin) else { return Place { offset: 0, loc: None } };
        Place { offset: inst.offset as usize, loc: read_loc(inst.loc.of(self.text)) }
    }

    /// The name of a value of the source version, with its `%`.
    pub fn value_name(self, value: ValueId) -> Option<&'a str> {
        let start = *self.map.values.get(index(value)).filter(|&&offset| offset > 0)? as usize;
        Scanner::starting_at(self.text, start).value_name()
    }

    /// The label of a block of the source version.
    pub fn block_name(self, block: BlockId) -> Option<&'a str> {
        self.map
            .blocks
            .get(index(block))
            .map(|span| span.of(self.text))
            .filter(|label| !label.is_empty())
    }

    /// The comments and blank lines between the function and the next item.
    pub fn trailer(self) -> &'a str {
        &self.text[self.map.end..]
    }
}

/// A `loc` with line 0 counts as none.
fn read_loc(text: &str) -> Option<(&str, u32, u32)> {
    let mut scanner = Scanner::new(text);
    scanner.word()?;
    scanner.eat("*");
    let file = scanner.string().ok()?;
    let mut number = || scanner.eat(":").then(|| scanner.number().ok()).flatten();
    let (line, column) = (number()?, number()?);
    (line > 0).then_some((&file[1..file.len() - 1], line, column))
}
