//! Stores an object with the qualifier that its type needs, also where that type is not known.

use super::Lowered;
use super::emit::Emitter;
use crate::analysis::ownership;
use crate::ir::view::{CopyAddr, Store, StoreKind};
use crate::ir::{Flag, Function, Inst, Opcode, Ownership, Trait, ValueId};

impl<'db> Emitter<'_, 'db> {
    /// Whether the type of a value, or of what it points to, is trivial.
    pub fn is_trivial(&self, value: ValueId) -> Lowered<bool> {
        let ty = self.editor.ty(value).ty;
        self.editor.types().is_trivial(ty).ok_or_else(|| self.unknown(ty, "whether {} is trivial"))
    }

    /// Emits a store that initializes or assigns, as the type calls for.
    pub fn store(&mut self, store: Store) -> Lowered<()> {
        let is_trivial =
            self.is_trivial(store.destination).or_else(|_| self.is_trivial(store.source))?;
        self.qualified_store(store, is_trivial);
        Ok(())
    }

    /// The same for a value of the input. If its type is not known, the value itself must tell:
    /// an assignment consumes it, so it is either owned or has no ownership.
    pub fn store_input(&mut self, function: Function<'db>, store: Store) -> Lowered<()> {
        let db = self.editor.db();
        let unknown = match self.store(store) {
            Err(error) if function.header(db).is_ossa => error,
            done => return done,
        };
        let body = function.body(db);
        // SILGen moves a value into a variable whether or not it is trivial.
        let moved = |&value: &ValueId| body.defined_by(value, Opcode::MoveValue).map(Inst::operand);
        let chain = std::iter::successors(Some(store.source), moved).take(body.values().len());
        let value = chain.last().unwrap_or(store.source);
        let definition = body.defining_inst(value);
        let is_aggregate = definition.is_some_and(|it| body[it].opcode().has(Trait::Aggregates));
        match ownership(db, function).of(value) {
            // One part of an owned whole may be trivial.
            Ownership::Owned if definition.is_some_and(|it| body.results(it).len() > 1) => {
                return Err(unknown);
            }
            Ownership::Owned => self.qualified_store(store, false),
            Ownership::Guaranteed | Ownership::Unowned if !is_aggregate => {
                self.qualified_store(store, true)
            }
            _ => self.store_by_copy(store),
        }
        Ok(())
    }

    fn qualified_store(&mut self, Store { source, destination, kind }: Store, is_trivial: bool) {
        let is_ossa = self.editor.header().is_ossa;
        let mut cursor = self.cursor();
        if is_trivial {
            cursor.store(source, Flag::Trivial, destination);
        } else if is_ossa {
            cursor.push(Store { source, destination, kind }.into());
        } else {
            let old = (kind == StoreKind::Assign).then(|| cursor.load(Flag::Take, destination));
            cursor.store(source, Flag::Init, destination);
            if let Some(old) = old {
                cursor.effect(Opcode::ReleaseValue, old);
            }
        }
    }

    /// Stores a value without ownership, such as `nil`, by instructions that take a type of any kind.
    fn store_by_copy(&mut self, Store { source, destination, kind }: Store) {
        let mut cursor = self.cursor();
        let temporary = cursor.alloc_stack(cursor.ty(source).ty);
        let source = cursor.value(Inst::new(Opcode::StoreBorrow, [source, temporary]));
        let initializes = kind == StoreKind::Init;
        cursor.push(
            CopyAddr { source, destination, takes: false, initializes, is_explicit: false }.into(),
        );
        cursor.effect(Opcode::EndBorrow, source);
        cursor.effect(Opcode::DeallocStack, temporary);
    }
}
