//! Emits code before an instruction: stores, destroys, and branches on the control flags.

use std::ops::Range;

use super::Lowered;
use super::check::Contents;
use super::flags::ControlFlags;
use super::flow::Paths;
use crate::analysis::split_tuple;
use crate::ir::{
    BlockId, Cursor, Editor, Flag, Immediate, Inst, InstId, Name, Opcode, Ty, ValueId,
};
use crate::{Code, Db, Diagnostic};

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

    /// The error for raw SIL that cannot be lowered here.
    pub fn invalid(&self, message: &str) -> Box<Diagnostic> {
        Box::new(Diagnostic::new(Code::InvalidIr, self.editor.origin(self.at), message))
    }

    /// The error for a missing fact, as [`TypeEnv::unknown`](crate::ir::TypeEnv::unknown) words it.
    pub fn unknown(&self, ty: Ty, question: &str) -> Box<Diagnostic> {
        Box::new(self.editor.types().unknown(ty, self.editor.origin(self.at), question))
    }

    pub fn is_trivial(&self, value: ValueId) -> Lowered<bool> {
        let ty = self.editor.ty(value).ty;
        self.editor.types().is_trivial(ty).ok_or_else(|| self.unknown(ty, "whether {} is trivial"))
    }

    /// Stores a value as its type calls for. `qualifier` is [`Flag::Init`] or [`Flag::Assign`].
    pub fn store(&mut self, value: ValueId, qualifier: Flag, address: ValueId) -> Lowered<()> {
        let qualifier = if self.is_trivial(address)? { Flag::Trivial } else { qualifier };
        let is_ossa = self.editor.header().is_ossa;
        let mut cursor = self.cursor();
        if qualifier == Flag::Assign && !is_ossa {
            let old = cursor.load(Flag::Take, address);
            cursor.store(value, Flag::Init, address);
            cursor.effect(Opcode::ReleaseValue, old);
        } else {
            cursor.store(value, qualifier, address);
        }
        Ok(())
    }

    /// Emits `if condition { arm(true) } else { arm(false) }`.
    fn branch(&mut self, condition: ValueId, mut arm: impl FnMut(&mut Self, bool)) {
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

    /// Destroys the value at an address, unless it is trivial.
    pub fn destroy_whole(&mut self, address: ValueId) {
        self.destroy_run(&ControlFlags::default(), address, 0, &[Paths::All]);
    }

    /// Destroys what is initialized at an address: of one element, of a tuple, or of all of `self`.
    pub fn destroy(&mut self, flags: &ControlFlags, address: ValueId, contents: &Contents) {
        self.destroy_run(flags, address, contents.first, &contents.paths);
    }

    /// The same, for the elements from `first` on.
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

fn element_count(db: &dyn Db, ty: Ty) -> usize {
    split_tuple(db, ty).map_or(1, |parts| parts.iter().map(|part| element_count(db, part.ty)).sum())
}
