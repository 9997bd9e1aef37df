//! Reading, borrowing, changing and consuming an operand.
//!
//! A noncopyable value is copied like any other, under the marks with which the move-only pass
//! turns that copy into a move or reports it.

use super::operands::{Kind, Part, State, Storage, Writes};
use super::{Builder, Operand};
use crate::ir::view::{AccessKind, BeginAccess, Enforcement};
use crate::ir::{Flag, Inst, Opcode, Ty, ValueId};
use crate::{Code, Diagnostic};

/// Using operands.
impl Builder<'_> {
    /// An operand as the value of an expression at the current origin. Call this for each variable
    /// or field that is neither assigned nor passed `inout`.
    ///
    /// A copyable one is read at once, so `x + f(&x)` adds the old `x`. A noncopyable one stays in
    /// its place until the method that gets it borrows or moves it.
    pub fn evaluate(&mut self, operand: Operand) -> Operand {
        let operand = self.mention(operand);
        self.operand(|this| this.snapshot(operand))
    }

    /// The value that an operand has now, as a temporary: a copy, or for a noncopyable type a move.
    pub fn read(&mut self, operand: Operand) -> Operand {
        self.operand(|this| this.owned(operand))
    }

    /// Consumes a value into a variable, a field or a global. Definite initialization decides
    /// whether that held one before.
    pub fn set(&mut self, place: Operand, value: Operand) {
        self.attempt(|this| {
            let ty = this.node(place)?.1.ty;
            this.expect(value, ty)?;
            let value = this.take(value)?;
            let mark = this.draft.cleanups.len();
            let address = this.at_operand(place, |this| {
                this.expect_mutable(place, true)?;
                this.reach(place, AccessKind::Modify)
            })?;
            if this.ty(value).is_address {
                this.push(Inst::new(Opcode::CopyAddr, [value, address]).with_flags([Flag::Take]));
            } else {
                this.assign(value, address);
            }
            this.pop_cleanups(mark);
            Some(())
        });
    }

    /// An operand as a value for single instructions: a borrowed object, or an address to read.
    /// The borrow ends with the statement.
    pub fn lend(&mut self, operand: Operand) -> ValueId {
        let value = self.attempt(|this| this.access(operand, AccessKind::Read));
        value.unwrap_or_else(|| self.placeholder())
    }

    /// Makes a temporary of the owned or trivial result of a single instruction.
    pub fn manage(&mut self, value: ValueId) -> Operand {
        self.owns(&[value], &[]);
        self.operand(|this| match this.ty(value).is_address {
            true => this.misuse("an address cannot be managed"),
            false => this.temporary(value),
        })
    }

    /// An operand's value as a temporary of the innermost scope. That of an outer scope is copied,
    /// since other paths must still destroy it.
    pub(super) fn owned(&mut self, operand: Operand) -> Option<Operand> {
        self.at_operand(operand, |this| {
            let (resolved, node) = this.resolve(operand)?;
            match node.kind {
                Kind::Temporary { scope, .. } if scope == this.scope().number => Some(resolved),
                _ => this.copy(operand, node.ty),
            }
        })
    }

    fn copy(&mut self, operand: Operand, ty: Ty) -> Option<Operand> {
        let is_move = self.is_noncopyable(ty);
        let slot = self.needs_memory(ty).then(|| self.stack_slot(ty));
        // The mark and the `move_value` make this a move even if the copy is then only read.
        let slot = slot.map(|it| self.mark_if_noncopyable(Flag::ConsumableAndAssignable, it));
        let mark = self.draft.cleanups.len();
        let kind = if is_move { AccessKind::Deinit } else { AccessKind::Read };
        let source = self.access(operand, kind)?;
        let value = match slot {
            Some(slot) => {
                self.push(Inst::new(Opcode::CopyAddr, [source, slot]).with_flags([Flag::Init]));
                slot
            }
            None if is_move => {
                let copy = self.load(source);
                self.unary(Opcode::MoveValue, copy)
            }
            None => self.load(source),
        };
        self.pop_cleanups(mark);
        self.temporary(value)
    }

    /// An owned object, or memory with a value in it, which the caller must consume.
    pub(super) fn take(&mut self, operand: Operand) -> Option<ValueId> {
        if self.is_noescape(self.type_of(operand)) {
            return self.at_operand(operand, Self::refuse_escape);
        }
        let owned = self.owned(operand)?;
        let node = self.node_mut(owned);
        match node.kind {
            Kind::Temporary { value, .. } => {
                node.state = State::Consumed;
                Some(value)
            }
            _ => self.access(owned, AccessKind::Read),
        }
    }

    /// Moves an object, or what memory holds, into empty memory.
    pub(super) fn move_into(&mut self, value: ValueId, destination: ValueId) {
        let ty = self.ty(value);
        let inst = Inst::new(Opcode::Store, [value, destination]);
        let inst = match (ty.is_address, self.is_trivial(ty.ty)) {
            (true, _) => inst.with_opcode(Opcode::CopyAddr).with_flags([Flag::Take, Flag::Init]),
            (false, true) => inst.with_flags([Flag::Trivial]),
            (false, false) => inst.with_flags([Flag::Init]),
        };
        self.push(inst);
    }

    /// The temporary for a value that was put in memory, which is an object if it can be.
    pub(super) fn taken_from(&mut self, address: ValueId) -> Option<Operand> {
        let ty = self.ty(address).ty;
        if self.needs_memory(ty) {
            return self.temporary(address);
        }
        let qualifier = if self.is_trivial(ty) { Flag::Trivial } else { Flag::Take };
        let value = self.value(&[address], |cursor| cursor.load(qualifier, address));
        self.temporary(value)
    }

    /// An operand whose value stays the same while it is borrowed. A copyable variable is read
    /// first, so that only noncopyable values make accesses overlap.
    pub(super) fn snapshot(&mut self, operand: Operand) -> Option<Operand> {
        let ty = self.node(operand)?.1.ty;
        match self.may_change(operand)? && !self.is_noncopyable(ty) {
            true => self.owned(operand),
            false => Some(operand),
        }
    }

    fn may_change(&mut self, operand: Operand) -> Option<bool> {
        Some(match self.node(operand)?.1.kind {
            Kind::Variable(storage) => self.has_accesses(storage),
            Kind::Global { is_let, .. } | Kind::Part(Part { class: Some(_), is_let, .. }) => {
                !is_let
            }
            Kind::Part(part) => self.may_change(part.base)?,
            _ => false,
        })
    }

    /// Whether a variable can change once it has a value. `self` of a class cannot.
    pub(super) fn has_accesses(&self, storage: Storage) -> bool {
        match storage.writes {
            Writes::Any => true,
            Writes::Initializer => !self.is_class(self.ty(storage.address).ty),
            Writes::First | Writes::None => false,
        }
    }

    /// A write that `may_initialize` is left for definite initialization to judge.
    fn may_be_written(&mut self, operand: Operand, may_initialize: bool) -> Option<bool> {
        let node = self.resolve(operand)?.1;
        Some(match node.kind {
            Kind::Variable(storage) => {
                (may_initialize && storage.writes == Writes::First) || self.has_accesses(storage)
            }
            Kind::Global { is_let, .. } => !is_let,
            Kind::Part(part) if part.is_let => {
                let base = self.resolve(part.base)?.1;
                may_initialize
                    && matches!(base.kind, Kind::Variable(it) if it.writes == Writes::Initializer)
                    && part.class.is_none_or(|class| class == base.ty)
            }
            Kind::Part(part) => {
                part.class.is_some() || self.may_be_written(part.base, may_initialize)?
            }
            _ => false,
        })
    }

    /// Begins to use an operand, and defers the end of that. The result is an address or a borrowed
    /// object; for [`AccessKind::Modify`] it is an address.
    pub(super) fn access(&mut self, operand: Operand, kind: AccessKind) -> Option<ValueId> {
        self.at_operand(operand, |this| {
            if kind == AccessKind::Modify {
                this.expect_mutable(operand, false)?;
            }
            this.reach(operand, kind)
        })
    }

    fn expect_mutable(&mut self, operand: Operand, may_initialize: bool) -> Option<()> {
        if self.may_be_written(operand, may_initialize)? {
            return Some(());
        }
        let path = self.path(operand);
        let message = match self.node(operand)?.1.name {
            Some(_) => format!("`{path}` is immutable, and cannot be changed"),
            None => "a temporary value cannot be changed".to_owned(),
        };
        self.report(Diagnostic::new(Code::LetMutation, self.origin, message).with_path(path));
        None
    }

    fn reach(&mut self, operand: Operand, kind: AccessKind) -> Option<ValueId> {
        let node = self.resolve(operand)?.1;
        Some(match node.kind {
            Kind::Temporary { value, .. } | Kind::Borrowed(value) => self.begin_borrow(value),
            Kind::Variable(storage) => {
                let mut address = self.begin_borrow(storage.address);
                // A mark between the access and a field would make it an access to all fields.
                if storage.is_boxed {
                    address = self.mark_shared(address, kind);
                }
                match self.has_accesses(storage) {
                    true => self.begin_access(address, kind, Enforcement::Unknown),
                    false => address,
                }
            }
            Kind::Global { name, is_let } => {
                let address = self.global_address(name, node.ty);
                self.reach_shared(address, is_let, kind)
            }
            Kind::Part(Part { base, index, is_let, class: Some(class) }) => {
                let base = self.snapshot(base)?;
                let reference = self.reach(base, AccessKind::Read)?;
                let object = self.borrowed_object(reference);
                let object = self.as_class(object, class);
                let address = self.project(object, index);
                self.reach_shared(address, is_let, kind)
            }
            Kind::Part(part) => {
                let whole = self.reach(part.base, kind)?;
                self.project(whole, part.index)
            }
            Kind::Mention(mentioned) => self.reach(mentioned, kind)?,
        })
    }

    /// Begins to use a global or a field of a class, which other code can reach too.
    fn reach_shared(&mut self, mut address: ValueId, is_let: bool, kind: AccessKind) -> ValueId {
        if !is_let {
            address = self.begin_access(address, kind, Enforcement::Dynamic);
        }
        self.mark_shared(address, kind)
    }

    fn mark_shared(&mut self, address: ValueId, kind: AccessKind) -> ValueId {
        let check = match kind {
            AccessKind::Read => Flag::NoConsumeOrAssign,
            _ => Flag::AssignableButNotConsumable,
        };
        self.mark_if_noncopyable(check, address)
    }

    fn begin_access(&mut self, address: ValueId, kind: AccessKind, by: Enforcement) -> ValueId {
        let access = BeginAccess { address, kind, enforcement: by, has_no_nested_conflict: false };
        let access = self.emit(access.into());
        self.defer(Opcode::EndAccess, access);
        access
    }

    /// Borrows an object. An address or a trivial object needs no borrow.
    pub(super) fn begin_borrow(&mut self, value: ValueId) -> ValueId {
        let ty = self.ty(value);
        if ty.is_address || self.is_trivial(ty.ty) {
            return value;
        }
        let borrow = self.unary(Opcode::BeginBorrow, value);
        self.defer(Opcode::EndBorrow, borrow);
        borrow
    }

    /// The object that a borrowed value is, or that an address holds.
    pub(super) fn borrowed_object(&mut self, value: ValueId) -> ValueId {
        let ty = self.ty(value);
        if !ty.is_address {
            return value;
        }
        if self.is_trivial(ty.ty) {
            return self.load(value);
        }
        // A change of the memory during the borrow is the user's error, which the passes report.
        let borrow = self.mark(Opcode::LoadBorrow, Flag::Unchecked, value);
        self.defer(Opcode::EndBorrow, borrow);
        borrow
    }

    /// An address at which a borrowed value can be read.
    pub(super) fn borrowed_address(&mut self, value: ValueId) -> ValueId {
        let ty = self.ty(value);
        if ty.is_address {
            return value;
        }
        let slot = self.stack_slot(ty.ty);
        if self.is_trivial(ty.ty) {
            self.move_into(value, slot);
            return slot;
        }
        let slot = self.mark_if_noncopyable(Flag::NoConsumeOrAssign, slot);
        let borrow = self.emit(Inst::new(Opcode::StoreBorrow, [value, slot]));
        self.defer(Opcode::EndBorrow, borrow);
        borrow
    }

    /// Borrows an operand for longer than one instruction: it may not change until the cleanups
    /// run, whether or not the result is used.
    pub(super) fn hold(&mut self, operand: Operand) -> Option<ValueId> {
        let value = self.access(operand, AccessKind::Read)?;
        let ty = self.ty(value);
        if !ty.is_address || !self.needs_memory(ty.ty) {
            return Some(self.at_operand(operand, |this| this.borrowed_object(value)));
        }
        let (kind, enforcement) = (AccessKind::Read, Enforcement::Static);
        let access =
            BeginAccess { address: value, kind, enforcement, has_no_nested_conflict: true };
        let access = self.at_operand(operand, |this| this.emit(access.into()));
        self.defer(Opcode::EndAccess, access);
        Some(access)
    }

    /// An object as one of its own class or of a superclass.
    pub(super) fn as_class(&mut self, object: ValueId, class: Ty) -> ValueId {
        match self.ty(object).ty == class {
            true => object,
            false => self.cast(Opcode::Upcast, object, class.object()),
        }
    }
}
