//! Stores an object with the qualifier that its type needs, also where that type is not known.

use super::Lowered;
use super::emit::Emitter;
use crate::analysis::ownership;
use crate::ir::view::{CopyAddr, Store, StoreKind, TupleAddrConstructor};
use crate::ir::{Flag, Function, Inst, Opcode, Ownership, Trait, Ty, ValueId};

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
        let stored = self.store(store);
        if stored.is_ok() || !function.header(db).is_ossa {
            return stored;
        }
        let body = function.body(db);
        // SILGen moves a value into a variable whether or not it is trivial.
        let moved = |&value: &ValueId| body.defined_by(value, Opcode::MoveValue).map(Inst::operand);
        let chain = std::iter::successors(Some(store.source), moved).take(body.values().len());
        let value = chain.last().unwrap_or(store.source);
        let definition = body.defining_inst(value);
        let is_aggregate = definition.is_some_and(|it| body[it].opcode().has(Trait::Aggregates));
        // A part of an owned whole counts as owned, and may yet be trivial.
        let is_part = definition
            .is_some_and(|it| body.results(it).len() > 1 || body[it].projection().is_some());
        match ownership(db, function).of(value) {
            Ownership::Owned if !is_part => self.qualified_store(store, false),
            Ownership::Guaranteed | Ownership::Unowned if !is_aggregate => {
                self.qualified_store(store, true)
            }
            _ => self.store_through_tuple(store),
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

    /// Stores a value of any type. `tuple_addr_constructor` is the one instruction that moves an
    /// object into memory without saying whether it is trivial.
    fn store_through_tuple(&mut self, Store { source, destination, kind }: Store) {
        let db = self.editor.db();
        let mut cursor = self.cursor();
        let ty = cursor.ty(source).ty;
        let (mut elements, mut pending) = (Vec::new(), vec![source]);
        while let Some(value) = pending.pop() {
            if cursor.ty(value).ty.as_tuple(db).is_some() {
                pending.extend(cursor.destructure(value).into_iter().rev());
            } else {
                elements.push(value);
            }
        }
        let temporary = cursor.alloc_stack(Ty::tuple(db, [ty, Ty::tuple(db, [])]));
        cursor.push(
            TupleAddrConstructor { destination: temporary, elements: &elements, initializes: true }
                .into(),
        );
        let (source, initializes) = (cursor.project(temporary, 0), kind == StoreKind::Init);
        cursor.push(
            CopyAddr { source, destination, takes: true, initializes, is_explicit: false }.into(),
        );
        cursor.effect(Opcode::DeallocStack, temporary);
    }
}
