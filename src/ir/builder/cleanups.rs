//! What must be done on the way out of a scope.
//!
//! Invariant: stack slots and accesses are ended in the reverse of the order in which they began.
//! Variables live in boxes, so they can outlast the temporaries that came before them.

use super::operands::{Kind, State};
use super::{Builder, Operand};
use crate::ir::{Opcode, Ty, ValueId};

/// An instruction that ends a value, a borrow, an access or a stack slot.
#[derive(Clone, Copy)]
pub(super) struct Cleanup {
    pub opcode: Opcode,
    pub value: ValueId,
    /// The operand that it ends. There is nothing to do once that has been consumed.
    pub operand: Option<Operand>,
    /// Whether it outlasts the current statement.
    pub is_of_variable: bool,
}

/// Temporaries.
impl Builder<'_> {
    /// Destroys the temporaries of the innermost scope, newest first. Without this call they last
    /// to the end of that scope.
    pub fn end_statement(&mut self) {
        let start = self.scope().statement;
        let (variables, temporaries): (Vec<_>, Vec<_>) =
            self.draft.cleanups.drain(start..).partition(|it| it.is_of_variable);
        self.draft.cleanups.extend(variables);
        let mark = self.draft.cleanups.len();
        self.keep_temporaries();
        self.draft.cleanups.extend(temporaries);
        self.pop_cleanups(mark);
    }

    /// Lets the present temporaries last to the end of the scope.
    pub(super) fn keep_temporaries(&mut self) {
        self.scope_mut().statement = self.draft.cleanups.len();
    }

    pub(super) fn defer(&mut self, opcode: Opcode, value: ValueId) {
        self.draft.cleanups.push(Cleanup { opcode, value, operand: None, is_of_variable: false });
    }

    /// Defers what ends an operand.
    pub(super) fn defer_for(&mut self, operand: Operand, opcode: Opcode, value: ValueId) {
        let operand = Some(operand);
        self.draft.cleanups.push(Cleanup { opcode, value, operand, is_of_variable: false });
    }

    /// Emits the cleanups from an index on, for a path that leaves while others go on.
    pub(super) fn emit_cleanups(&mut self, mark: usize) {
        for at in (mark..self.draft.cleanups.len()).rev() {
            let Cleanup { opcode, value, operand, .. } = self.draft.cleanups[at];
            if operand.and_then(|it| self.peek(it)).is_none_or(|it| it.state != State::Consumed) {
                self.effect(opcode, value);
            }
        }
    }

    /// Emits the cleanups from an index on, and forgets them.
    pub(super) fn pop_cleanups(&mut self, mark: usize) {
        self.emit_cleanups(mark);
        for cleanup in self.draft.cleanups.split_off(mark) {
            if let Some(operand) = cleanup.operand {
                self.node_mut(operand).state = State::Ended;
            }
        }
    }

    /// Empty memory that lasts like a temporary.
    pub(super) fn stack_slot(&mut self, ty: Ty) -> ValueId {
        let slot = self.value(&[], |cursor| cursor.alloc_stack(ty));
        self.defer(Opcode::DeallocStack, slot);
        slot
    }

    /// The operand for an owned object, or for what memory holds, with its cleanup.
    pub(super) fn temporary(&mut self, value: ValueId) -> Option<Operand> {
        let ty = self.ty(value);
        if !ty.is_address && self.types().is_trivial(ty.ty) == Some(true) {
            return self.add_node(Kind::Borrowed(value), ty.ty);
        }
        let operand =
            self.add_node(Kind::Temporary { value, scope: self.scope().number }, ty.ty)?;
        let destroy = if ty.is_address { Opcode::DestroyAddr } else { Opcode::DestroyValue };
        self.defer_for(operand, destroy, value);
        Some(operand)
    }
}
