//! Emits code before an instruction: stores, destroys, and branches on the control flags.

use std::ops::Range;

use super::elements::StoredProperty;
use super::flags::ControlFlags;
use super::flow::Contents;
use crate::analysis::dataflow::Availability;
use crate::analysis::{Split, Subelements};
use crate::ir::{
    BlockId, BuiltinKind, Cursor, Editor, Flag, Immediate, Inst, InstId, Name, Opcode, Ty, ValueId,
};
use crate::{Code, Diagnostic};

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
        availability: Availability,
        mut arm: impl FnMut(&mut Self, bool),
    ) {
        match availability {
            Availability::Partial => self.if_all(flags, element..element + 1, arm),
            _ => arm(self, availability == Availability::Yes),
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
                let masked = self.cursor().builtin(BuiltinKind::And, &[test, mask]);
                test = self.cursor().builtin(BuiltinKind::CmpEq, &[masked, mask]);
            }
            condition =
                Some(condition.map_or(test, |so_far| {
                    self.cursor().builtin(BuiltinKind::And, &[so_far, test])
                }));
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
                value = self.cursor().builtin(BuiltinKind::Or, &[old, value]);
            }
            self.cursor().store(value, Flag::Trivial, word);
        }
    }

    /// The address of a stored property of a struct in memory, or of an instance of a class. Its type
    /// is given, since the owner may have no declaration.
    pub fn property(&mut self, owner: ValueId, member: Name, ty: Ty) -> ValueId {
        let opcode = if self.editor.ty(owner).is_address {
            Opcode::StructElementAddr
        } else {
            Opcode::RefElementAddr
        };
        let address =
            self.cursor().value(Inst::new(opcode, [owner]).with(Immediate::Member(member)));
        self.editor.set_ty(address, ty.address());
        address
    }

    /// Destroys the value at an address, unless it is trivial.
    pub fn destroy_whole(&mut self, address: ValueId) {
        self.destroy(&ControlFlags::default(), address, &Contents::full());
    }

    /// Destroys what is initialized of one element, or of a tuple of them.
    pub fn destroy(&mut self, flags: &ControlFlags, address: ValueId, contents: &Contents) {
        let (db, ty, first) =
            (self.editor.db(), self.editor.ty(address).ty, contents.elements.start);
        if !self.needs_destroy(ty, contents) {
            return;
        }
        let tree = Subelements::of(db, self.editor.types().generics(), ty, Split::Tuples).ok();
        let parts = tree.filter(|_| contents.elements.len() > 1 && !contents.is_full());
        let Some(parts) = parts.map(Subelements::parts).filter(|it| !it.is_empty()) else {
            return self.choose(flags, first, contents.get(first), |this, has_value| {
                if has_value {
                    this.cursor().effect(Opcode::DestroyAddr, address);
                }
            });
        };
        for (index, (part, leaves)) in parts.iter().enumerate() {
            let own = contents.of(first + leaves.start..first + leaves.end);
            if self.needs_destroy(part.ty, &own) {
                let part = self.cursor().project(address, index);
                self.destroy(flags, part, &own);
            }
        }
    }

    /// Destroys what is initialized of some stored properties. It halves the list, so that the many
    /// which have no value yet cost nothing.
    pub fn destroy_properties(
        &mut self,
        flags: &ControlFlags,
        owner: ValueId,
        properties: &[StoredProperty],
        contents: &Contents,
    ) {
        let (Some(first), Some(last)) = (properties.first(), properties.last()) else { return };
        let contents = contents.of(first.elements.start..last.elements.end);
        if properties.len() > 1 && !contents.is_empty() {
            let (earlier, later) = properties.split_at(properties.len() / 2);
            self.destroy_properties(flags, owner, earlier, &contents);
            self.destroy_properties(flags, owner, later, &contents);
        } else if self.needs_destroy(first.ty, &contents) {
            let address = self.property(owner, first.member, first.ty);
            self.destroy(flags, address, &contents);
        }
    }

    fn needs_destroy(&self, ty: Ty, contents: &Contents) -> bool {
        !contents.is_empty() && self.editor.types().is_trivial(ty) != Some(true)
    }
}
