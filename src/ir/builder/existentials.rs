//! Values whose type is known only by its protocols.

use super::operands::{Kind, Storage, Writes};
use super::{Builder, Operand};
use crate::ir::view::AccessKind;
use crate::ir::{Immediate, Inst, Opcode, Ty, TyKind, TypeEnv, ValueId, is_error};

/// How an existential holds its value.
#[derive(PartialEq)]
enum Container {
    /// In memory of a size that is not known.
    Opaque,
    /// As a reference to an object.
    Class,
    /// In the box that `any Error` is.
    Error,
}

/// Existentials.
impl Builder<'_> {
    /// Consumes a value into an [existential](Ty::any). That its type conforms is the host's to check.
    pub fn erase(&mut self, value: Operand, existential: Ty) -> Operand {
        self.operand(|this| {
            let (db, ty) = (this.db(), this.node(value)?.1.ty);
            let container = this.container(existential)?;
            this.expect_to_suit(ty, &TypeEnv::new(db, this.types().generics()), existential)?;
            let value = this.take(value)?;
            let [concrete, whole] = [ty, existential].map(|it| Immediate::Type(it.object()));
            let (erased, payload) = match container {
                Container::Error => {
                    let allocation = Inst::new(Opcode::AllocExistentialBox, []).with(whole);
                    let owner = this.emit(allocation.with(concrete.clone()));
                    (owner, Inst::new(Opcode::ProjectExistentialBox, [owner]))
                }
                Container::Opaque if !this.has_opaque_values() => {
                    let slot = this.stack_slot(existential);
                    (slot, Inst::new(Opcode::InitExistentialAddr, [slot]))
                }
                Container::Class if this.is_address_only(ty) || this.is_trivial(ty) => {
                    return this.misuse(format!("`{}` is not a class", ty.display(db)));
                }
                Container::Opaque | Container::Class => {
                    let opcode = match container {
                        Container::Class => Opcode::InitExistentialRef,
                        _ => Opcode::InitExistentialValue,
                    };
                    let erased = this.emit(Inst::new(opcode, [value]).with(concrete).with(whole));
                    return this.temporary(erased);
                }
            };
            let address = this.emit(payload.with(concrete));
            this.move_into(value, address);
            this.temporary(erased)
        })
    }

    /// The value in an existential, under its opened type. The end of that is deferred.
    pub(super) fn open_existential(
        &mut self,
        existential: Operand,
        opened: Ty,
        is_changed: bool,
    ) -> Option<Operand> {
        let container = self.container(self.type_of(existential))?;
        if is_changed && container != Container::Opaque {
            return self.misuse("the value in a reference cannot be passed `inout`");
        }
        let kind = if is_changed { AccessKind::Modify } else { AccessKind::Read };
        let mut whole = self.access(existential, kind)?;
        if !is_changed && (container != Container::Opaque || self.has_opaque_values()) {
            whole = self.borrowed_object(whole);
        }
        let contents = match container {
            Container::Class => self.cast(Opcode::OpenExistentialRef, whole, opened.object()),
            Container::Error if self.has_opaque_values() => {
                self.cast(Opcode::OpenExistentialBoxValue, whole, opened.object())
            }
            Container::Error => self.cast(Opcode::OpenExistentialBox, whole, opened.address()),
            Container::Opaque if self.ty(whole).is_address => {
                self.open_memory(whole, opened, is_changed)
            }
            Container::Opaque => self.cast(Opcode::OpenExistentialValue, whole, opened.object()),
        };
        let storage =
            Storage { address: contents, owner: None, writes: Writes::Any, is_boxed: false };
        let kind = if is_changed { Kind::Variable(storage) } else { Kind::Borrowed(contents) };
        self.add_node(kind, opened)
    }

    /// Consumes an existential, and gives its value as a temporary that stays in the container. So
    /// no memory is needed of a size that only a run tells.
    pub(super) fn open_to_consume(&mut self, existential: Operand, opened: Ty) -> Option<Operand> {
        let ty = self.type_of(existential);
        if self.container(ty)? != Container::Opaque {
            return self.open_existential(existential, opened, false);
        }
        let mut whole = self.take(existential)?;
        if !self.ty(whole).is_address {
            let slot = self.stack_slot(ty);
            self.move_into(whole, slot);
            whole = slot;
        }
        let contents = self.open_memory(whole, opened, true);
        self.defer(Opcode::DeinitExistentialAddr, whole);
        self.taken_from(contents)
    }

    fn open_memory(&mut self, whole: ValueId, opened: Ty, is_changed: bool) -> ValueId {
        let access = if is_changed { "mutable_access" } else { "immutable_access" };
        let opening = Inst::new(Opcode::OpenExistentialAddr, [whole])
            .with(Immediate::Word(self.name(access)))
            .with(Immediate::Type(opened.address()));
        self.emit(opening)
    }

    fn container(&mut self, existential: Ty) -> Option<Container> {
        let db = self.db();
        let TyKind::Existential(members) = existential.kind(db) else {
            return self.misuse(format!("`{}` is not an existential", existential.display(db)));
        };
        Some(match self.is_address_only(existential) {
            true => Container::Opaque,
            false if is_error(db, members) => Container::Error,
            false => Container::Class,
        })
    }
}
