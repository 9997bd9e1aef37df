//! Emits code with branches before an instruction, and keeps the flags that those branches test.

use std::ops::Range;

use super::check::Contents;
use super::flow::Paths;
use crate::analysis::split_tuple;
use crate::ir::{
    BlockId, Cursor, Editor, Flag, Immediate, Inst, InstId, Name, Opcode, Ty, ValueId,
};

/// Flags per control variable. The sign bit stays clear, so that a mask is a plain literal.
const WORD: usize = 63;

/// The run-time record of which elements are initialized, where paths differ.
#[derive(Default)]
pub(super) struct ControlFlags {
    /// The elements that have a flag, in ascending order.
    pub elements: Vec<u32>,
    /// The address of each word of flags.
    pub words: Vec<ValueId>,
}

impl ControlFlags {
    /// The width of each word. A lone flag needs no mask.
    pub fn bits(&self) -> u32 {
        if self.elements.len() == 1 { 1 } else { 64 }
    }

    pub fn word_count(&self) -> usize {
        self.elements.len().div_ceil(WORD)
    }

    /// The words that hold the flags of some elements, each with the mask of those flags.
    fn masks(&self, elements: &Range<u32>) -> impl Iterator<Item = (ValueId, i64)> {
        let [start, end] = [elements.start, elements.end]
            .map(|it| self.elements.partition_point(|&flagged| flagged < it));
        let words = (start / WORD..end.div_ceil(WORD)).filter(move |_| start < end);
        words.map(move |word| {
            let flags = start.max(word * WORD)..end.min((word + 1) * WORD);
            (self.words[word], flags.fold(0, |mask, flag| mask | 1 << (flag % WORD)))
        })
    }
}

/// A place before an instruction. The first branch splits its block, so a function is best
/// rewritten from its end to its start: each split then moves few instructions.
pub(super) struct Emitter<'a, 'db> {
    pub editor: &'a mut Editor<'db>,
    at: InstId,
    /// Once there is a branch: the block that is being filled, and the one that starts with `at`.
    split: Option<(BlockId, BlockId)>,
}

impl<'a, 'db> Emitter<'a, 'db> {
    /// Runs `emit` on the place before an instruction.
    pub fn before<T>(
        editor: &'a mut Editor<'db>,
        at: InstId,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mut emitter = Emitter { editor, at, split: None };
        let result = emit(&mut emitter);
        if let Some((_, rest)) = emitter.split {
            emitter.cursor().branch(rest, &[]);
        }
        result
    }

    pub fn cursor(&mut self) -> Cursor<'_, 'db> {
        let origin = self.editor.origin(self.at);
        match self.split {
            Some((open, _)) => self.editor.at_end(open).with_origin(origin),
            None => self.editor.before(self.at),
        }
    }

    /// Emits `if condition { arm(true) } else { arm(false) }`.
    pub fn branch(&mut self, condition: ValueId, mut arm: impl FnMut(&mut Self, bool)) {
        let Some(block) = self.editor.block_of(self.at) else { return };
        let (open, rest) = self.split.unwrap_or_else(|| (block, self.editor.split_before(self.at)));
        let [join, no, yes] = [(); 3].map(|()| self.editor.add_block_after(open));
        self.split = Some((open, rest));
        self.cursor().cond_branch(condition, yes, no);
        for (block, holds) in [(yes, true), (no, false)] {
            self.split = Some((block, rest));
            arm(self, holds);
            self.cursor().branch(join, &[]);
        }
        self.split = Some((join, rest));
    }

    /// Emits one arm if all paths agree about an element, and else both under a test of its flag.
    pub fn choose(
        &mut self,
        flags: &ControlFlags,
        element: u32,
        paths: Paths,
        mut arm: impl FnMut(&mut Self, bool),
    ) {
        match paths {
            Paths::Some => self.if_all(flags, element..element + 1, arm),
            _ => arm(self, paths == Paths::All),
        }
    }

    /// Branches on whether all the flags of some elements are set.
    pub fn if_all(
        &mut self,
        flags: &ControlFlags,
        elements: Range<u32>,
        mut arm: impl FnMut(&mut Self, bool),
    ) {
        let mut condition = None;
        for (word, mask) in flags.masks(&elements) {
            let mut test = self.cursor().load(Flag::Trivial, word);
            if flags.bits() > 1 {
                let mask = self.cursor().integer(64, mask);
                let masked = self.builtin("and_Int64", &[test, mask], "Int64");
                test = self.builtin("cmp_eq_Int64", &[masked, mask], "Int1");
            }
            condition = Some(
                condition.map_or(test, |so_far| self.builtin("and_Int1", &[so_far, test], "Int1")),
            );
        }
        match condition {
            Some(condition) => self.branch(condition, arm),
            None => arm(self, true),
        }
    }

    /// Records that some elements are initialized from here on.
    pub fn set_flags(&mut self, flags: &ControlFlags, elements: &Range<u32>) {
        for (word, mask) in flags.masks(elements) {
            let mut value =
                self.cursor().integer(flags.bits(), if flags.bits() == 1 { -1 } else { mask });
            if flags.bits() > 1 {
                let old = self.cursor().load(Flag::Trivial, word);
                value = self.builtin("or_Int64", &[old, value], "Int64");
            }
            self.cursor().store(value, Flag::Trivial, word);
        }
    }

    fn builtin(&mut self, name: &str, operands: &[ValueId], result: &str) -> ValueId {
        let result = Ty::builtin(self.editor.db(), result);
        self.call_builtin(name, operands, result)
    }

    pub fn call_builtin(&mut self, name: &str, operands: &[ValueId], result: Ty) -> ValueId {
        let name = Immediate::Literal(Name::new(self.editor.db(), &format!("\"{name}\"")));
        self.cursor().value(
            Inst::new(Opcode::Builtin, operands.iter().copied())
                .with(name)
                .with(Immediate::Type(result.object())),
        )
    }

    /// Destroys what is initialized at an address: of one element, of a tuple, or of all of `self`.
    pub fn destroy(&mut self, flags: &ControlFlags, address: ValueId, contents: &Contents) {
        self.destroy_run(flags, address, contents.first, &contents.paths);
    }

    pub fn destroy_run(
        &mut self,
        flags: &ControlFlags,
        address: ValueId,
        first: u32,
        paths: &[Paths],
    ) {
        let (db, ty) = (self.editor.db(), self.editor.ty(address).ty);
        if !self.needs_destroy(ty, paths) {
            return;
        }
        let is_whole = paths.len() == 1 || paths.iter().all(|&it| it == Paths::All);
        let parts = (!is_whole).then(|| self.editor.types().parts(ty)).flatten();
        let Some(parts) = parts else {
            return self.choose(flags, first, paths[0], |this, holds| {
                _ = holds.then(|| this.cursor().effect(Opcode::DestroyAddr, address))
            });
        };
        let mut start = 0;
        for (index, part) in parts.iter().enumerate() {
            let own = paths.get(start..start + element_count(db, part.ty)).unwrap_or_default();
            if self.needs_destroy(part.ty, own) {
                let part = self.cursor().project(address, index);
                self.destroy_run(flags, part, first + start as u32, own);
            }
            start += own.len();
        }
    }

    pub fn needs_destroy(&self, ty: Ty, paths: &[Paths]) -> bool {
        paths.iter().any(|&it| it != Paths::None)
            && self.editor.types().is_trivial(ty) != Some(true)
    }
}

fn element_count(db: &dyn crate::Db, ty: Ty) -> usize {
    split_tuple(db, ty).map_or(1, |parts| parts.iter().map(|part| element_count(db, part.ty)).sum())
}
