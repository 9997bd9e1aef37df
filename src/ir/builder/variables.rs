//! Parameters, variables, named borrows and globals.

use super::cleanups::Cleanup;
use super::operands::{Kind, Storage, Writes};
use super::{Builder, Operand};
use crate::ir::view::AccessKind;
use crate::ir::{
    BoxField, BoxType, Convention, Flag, Immediate, Inst, Name, Opcode, Ownership, Ty, TyKind,
    ValueId, Variable,
};

/// Whether a variable may change once it has a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Mutability {
    /// It may not. Its value can still be consumed.
    Let,
    /// It may.
    Var,
}

/// Variables. Each lasts to the end of the innermost scope.
impl Builder<'_> {
    /// Names the next parameter of the function or closure. Only an `inout` one can be changed.
    pub fn parameter(&mut self, name: &str) -> Operand {
        self.operand(|this| {
            let (argument, convention) = this.next_parameter()?;
            let name = this.name(name);
            if is_consumed(convention) {
                return this.define_named(name, Mutability::Let, argument);
            }
            let Kind::Borrowed(value) = this.node(argument)?.1.kind else {
                return this.misuse("the parameter is not borrowed");
            };
            let operand = match convention.is_inout() {
                true => this.bind_inout(name, value),
                false => this.bind_borrowed(name, value, None),
            };
            this.keep_temporaries();
            operand
        })
    }

    /// Declares a variable without a value. The passes check that it is [`set`](Self::set) before
    /// it is used, just once if it is a `let`, and that it is not used after a move.
    pub fn declare(&mut self, name: &str, mutability: Mutability, ty: Ty) -> Operand {
        self.operand(|this| this.declare_named(this.name(name), mutability, ty))
    }

    /// Declares a variable, and consumes a value into it.
    pub fn define(&mut self, name: &str, mutability: Mutability, value: Operand) -> Operand {
        self.operand(|this| this.define_named(this.name(name), mutability, value))
    }

    /// Names a borrow of an operand, which can be neither changed nor consumed until the scope
    /// ends. The temporaries that exist now last as long.
    pub fn borrow(&mut self, name: &str, operand: Operand) -> Operand {
        self.operand(|this| {
            let value = this.hold(operand)?;
            let borrow = this.bind_borrowed(this.name(name), value, None);
            this.keep_temporaries();
            borrow
        })
    }

    /// Names an exclusive access to a place, which can be used through that name alone until the
    /// scope ends. The temporaries that exist now last as long.
    pub fn borrow_mut(&mut self, name: &str, place: Operand) -> Operand {
        self.operand(|this| {
            let address = this.access(place, AccessKind::Modify)?;
            this.keep_temporaries();
            let storage = Storage { address, owner: None, writes: Writes::Any, is_boxed: false };
            this.add_named(this.name(name), Kind::Variable(storage), this.ty(address).ty)
        })
    }

    /// A global that [`Db::global`](crate::Db::global) knows. It is taken to have a value.
    pub fn global(&mut self, name: Name) -> Operand {
        self.operand(|this| {
            let Some(global) = crate::lookup::global(this.db(), name) else {
                return this.misuse(format!("there is no global `{}`", name.as_str(this.db())));
            };
            this.add_named(name, Kind::Global { name, is_let: global.is_let }, global.ty)
        })
    }

    /// Gives a global its first value. The host sees to it that this runs once, before any use.
    pub fn initialize_global(&mut self, name: Name, value: Operand) {
        let global = self.global(name);
        self.attempt(|this| {
            let ty = this.type_of(global);
            this.expect(value, ty)?;
            let value = this.take(value)?;
            this.push(Inst::new(Opcode::AllocGlobal, []).with(Immediate::Symbol(name)));
            let address = this.global_address(name, ty);
            this.move_into(value, address);
            Some(())
        });
    }

    pub(super) fn global_address(&mut self, name: Name, ty: Ty) -> ValueId {
        let inst = Inst::new(Opcode::GlobalAddr, []).with(Immediate::Symbol(name));
        self.emit(inst.with(Immediate::Type(ty.address())))
    }

    /// Gives the entry block its arguments. One that is owned is destroyed even without a name.
    pub(super) fn receive_arguments(&mut self) {
        let (signature, opaque_values) = (self.draft.signature.clone(), self.has_opaque_values());
        let outputs = signature.indirect_outputs(opaque_values).count();
        for (position, param) in signature.arguments(opaque_values).enumerate() {
            let ty = param.sil_type(opaque_values);
            let argument = self.add_param(self.draft.block, ty, param.convention.ownership());
            self.draft.arguments.push(argument);
            if position >= outputs {
                let operand = match is_consumed(param.convention) {
                    true => self.temporary(argument),
                    false => self.add_node(Kind::Borrowed(argument), ty.ty),
                };
                self.draft.parameters.extend(operand);
            }
        }
        self.draft.parameters.reverse();
        self.keep_temporaries();
    }

    pub(super) fn next_parameter(&mut self) -> Option<(Operand, Convention)> {
        if !self.draft.scopes.is_empty() {
            return self.misuse("a parameter is named in an inner scope");
        }
        let Some(argument) = self.draft.parameters.pop() else {
            return self.misuse("the function has no further parameter");
        };
        self.node_mut(argument).origin = None;
        let param = self.draft.signature.params.iter().nth_back(self.draft.parameters.len())?;
        Some((argument, param.convention))
    }

    pub(super) fn define_named(
        &mut self,
        name: Name,
        mutability: Mutability,
        value: Operand,
    ) -> Option<Operand> {
        let ty = self.node(value)?.1.ty;
        let (value, variable) = (self.owned(value)?, self.declare_named(name, mutability, ty)?);
        self.set(variable, value);
        Some(variable)
    }

    fn declare_named(&mut self, name: Name, mutability: Mutability, ty: Ty) -> Option<Operand> {
        let (ty, is_let) = (self.types().lower(ty), mutability == Mutability::Let);
        if self.is_noescape(ty) {
            return self.refuse_escape();
        }
        let layout = BoxField { is_let, ty };
        let (owner, address) = self.allocate_box(Variable::new(name, is_let), layout, Flag::Var);
        let writes = if is_let { Writes::First } else { Writes::Any };
        let storage = Storage { address, owner: Some(owner), writes, is_boxed: true };
        self.add_named(name, Kind::Variable(storage), ty)
    }

    /// An empty box for a variable, which lasts to the end of the scope, and the address in it.
    pub(super) fn allocate_box(
        &mut self,
        variable: Variable,
        field: BoxField,
        kind: Flag,
    ) -> (ValueId, ValueId) {
        let lexical = (!self.is_trivial(field.ty)).then_some(Flag::Lexical);
        let allocation = Inst::new(Opcode::AllocBox, [])
            .with(Immediate::Type(self.box_type(field).object()))
            .with(Immediate::Variable(Box::new(variable)));
        let allocation = self.emit(allocation);
        let owner = self.mark(Opcode::MarkUninitialized, kind, allocation);
        let flags = lexical.into_iter().chain([Flag::VarDecl]);
        let borrow = self.emit(Inst::new(Opcode::BeginBorrow, [owner]).with_flags(flags));
        for (opcode, value) in [(Opcode::DestroyValue, owner), (Opcode::EndBorrow, borrow)] {
            self.draft.cleanups.push(Cleanup {
                opcode,
                value,
                operand: None,
                is_of_variable: true,
            });
        }
        (borrow, self.project_box(borrow))
    }

    pub(super) fn box_type(&self, field: BoxField) -> Ty {
        Ty::new(
            self.db(),
            TyKind::Box(Box::new(BoxType { generics: None, fields: [field].into() })),
        )
    }

    pub(super) fn project_box(&mut self, owner: ValueId) -> ValueId {
        self.emit(Inst::new(Opcode::ProjectBox, [owner]).with(Immediate::Index(0)))
    }

    /// Names memory that must have a value again when the function ends.
    pub(super) fn bind_inout(&mut self, name: Name, address: ValueId) -> Option<Operand> {
        let address = self.mark_if_noncopyable(Flag::ConsumableAndAssignable, address);
        self.describe(Variable::new(name, false), address);
        let storage = Storage { address, owner: None, writes: Writes::Any, is_boxed: false };
        self.add_named(name, Kind::Variable(storage), self.ty(address).ty)
    }

    /// Names a borrowed object or address. The move-only pass wants an object marked on a copy.
    pub(super) fn bind_borrowed(
        &mut self,
        name: Name,
        mut value: ValueId,
        flag: Option<Flag>,
    ) -> Option<Operand> {
        let ty = self.ty(value);
        if self.is_noncopyable(ty.ty) {
            if !ty.is_address {
                value = self.unary(Opcode::CopyValue, value);
            }
            let flags = flag.into_iter().chain([Flag::NoConsumeOrAssign]);
            let mark = Inst::new(Opcode::MarkUnresolvedNonCopyableValue, [value]).with_flags(flags);
            value = self.emit(mark);
            if !ty.is_address {
                self.defer(Opcode::DestroyValue, value);
            }
        }
        self.describe(Variable::new(name, true), value);
        self.add_named(name, Kind::Borrowed(value), ty.ty)
    }
}

/// Whether the callee takes over what is passed.
pub(super) fn is_consumed(convention: Convention) -> bool {
    convention.ownership() == Ownership::Owned
}
