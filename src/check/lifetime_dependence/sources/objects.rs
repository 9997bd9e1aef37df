//! The scopes and the owner of a borrowed object.

use super::{Owner, ScopeKind, Walk};
use crate::analysis::{Borrows, Definition, predecessors};
use crate::check::lifetime_dependence::graph::NodeId;
use crate::ir::{Flag, Opcode, Ownership, Projection, Trait, ValueDef, ValueId};
use crate::limits::NESTING;

impl Walk<'_, '_> {
    pub(super) fn object(&mut self, value: ValueId, start: Definition, node: NodeId) {
        let inst = self.body.defining_inst(value);
        let data = inst.map(|inst| &self.body[inst]);
        let ownership = self.values.of(value);
        if ownership == Ownership::Owned {
            self.owned(value, start, node);
        } else if self.is_argument(value) {
            self.found.owners.push((Owner::Lent(value), node));
        } else if self.is_variable(value) {
            self.found.owners.push((Owner::Object(value), node));
        } else if ownership == Ownership::None
            && let ends =
                self.users(value, |at| self.body[at.inst].opcode() == Opcode::DestroyValue)
            && !ends.is_empty()
        {
            // An aggregate of trivial parts has no ownership, and may still have a `deinit`.
            self.add_scope(ScopeKind::Temporary, start, ends, value, node);
        } else if let Some(aggregate) = data.filter(|it| it.opcode().has(Trait::Aggregates)) {
            // So to borrow `()` is to be immortal.
            aggregate.operands().iter().for_each(|&part| self.above(part, node));
        } else if ownership == Ownership::None {
            self.trivial(value, node);
        } else if let Some(inst) = inst.filter(|&it| self.body[it].opcode() == Opcode::BeginApply) {
            self.coroutine(inst, node);
        } else if let Some(borrow) = data.filter(|it| it.opcode().has(Trait::IntroducesBorrow)) {
            let ends = self.closing_users(value);
            if ends.len() == Borrows::of(self.db, self.function).scope_ends(value).len() {
                self.add_scope(ScopeKind::Alias, start, ends, value, node);
            } else {
                self.found.owners.push((Owner::Object(value), node));
            }
            self.above(borrow.operand(), node);
        } else if let Some(outer) = self.forwarded_from(value) {
            self.above(outer, node);
        } else {
            self.found.owners.push((Owner::Object(value), node));
        }
    }

    fn owned(&mut self, value: ValueId, start: Definition, node: NodeId) {
        let ends = self.users(value, |at| self.operands.ownership(at).is_consuming());
        let is_only_destroyed =
            ends.iter().all(|&it| self.body[it].opcode() == Opcode::DestroyValue);
        let is_escapable = self.types.is_nonescapable(self.body.ty(value).ty) != Some(true);
        match self.copied_from(value).filter(|_| is_only_destroyed) {
            Some(original) => {
                self.add_scope(ScopeKind::Alias, start, ends, value, node);
                self.above(original, node);
            }
            None if is_only_destroyed && is_escapable && !self.is_named(value) => {
                self.add_scope(ScopeKind::Temporary, start, ends, value, node);
            }
            None => self.found.owners.push((Owner::Object(value), node)),
        }
    }

    /// Whether an object or an address is where a variable of the program begins.
    pub(super) fn is_variable(&self, value: ValueId) -> bool {
        let Some(inst) = self.body.defining_inst(value).map(|inst| &self.body[inst]) else {
            return false;
        };
        // A trivial `borrowing` parameter is wrapped and moved on entry, and is still the caller's.
        let is_wrapped =
            |&it| self.body.defined_by(it, Opcode::CopyableToMoveOnlyWrapper).is_some();
        inst.has(Flag::VarDecl)
            || inst.variable().is_some()
            || (inst.has(Flag::Lexical) && !inst.operands().iter().any(is_wrapped))
    }

    pub(super) fn is_argument(&self, value: ValueId) -> bool {
        matches!(self.body[value].def(), ValueDef::Param(block, _) if Some(block) == self.body.entry())
    }

    /// The object that another one is, or is a part of, with no scope or lifetime of its own.
    pub(super) fn forwarded_from(&self, value: ValueId) -> Option<ValueId> {
        let inst = match self.body[value].def() {
            ValueDef::Result(inst, _) => inst,
            ValueDef::Param(block, _) => match *predecessors(self.db, self.function).of(block) {
                [only] => self.body.terminator(only)?,
                _ => return None,
            },
            _ => return None,
        };
        let (data, opcode) = (&self.body[inst], self.body[inst].opcode());
        let is_move = opcode.projection() == Some(Projection::Move);
        let has_one_source = !opcode.has(Trait::Aggregates) || data.operands().len() == 1;
        data.operands()
            .first()
            .copied()
            .filter(|_| (opcode.forwards() || is_move) && has_one_source)
    }

    /// What an object is a temporary copy of: an object or an address. A trivial one needs no copy.
    pub(super) fn copied_from(&self, mut value: ValueId) -> Option<ValueId> {
        for _ in 0..NESTING {
            if self.values.of(value) == Ownership::None {
                return Some(value);
            }
            if self.is_variable(value) {
                return None;
            }
            match self.body.defining_inst(value).and_then(|inst| self.body[inst].copied()) {
                Some(original) => return Some(original),
                None => value = self.forwarded_from(value)?,
            }
        }
        None
    }

    /// Whether an owned object is a variable or a parameter, perhaps under a mark.
    fn is_named(&self, value: ValueId) -> bool {
        let unmarked = |&it: &ValueId| match self.body[self.body.defining_inst(it)?].projection()? {
            (outer, Projection::Marker) => Some(outer),
            _ => None,
        };
        let mut names = std::iter::successors(Some(value), unmarked).take(NESTING as usize);
        names.any(|it| self.is_variable(it) || self.is_argument(it))
    }
}
