//! Initializers and `deinit`: the functions in which `self` is not whole.

use super::operands::{Kind, Storage, Writes};
use super::variables::is_consumed;
use super::{Builder, Operand};
use crate::ir::view::{AccessKind, BeginAccess, Enforcement};
use crate::ir::{BoxField, Flag, Immediate, Inst, Opcode, Ty, ValueId, Variable};

/// What the function does with `self` when it returns.
#[derive(Clone, Copy)]
pub(super) enum Lifecycle {
    /// It returns it.
    Init(Storage),
    /// It destroys the fields that are left.
    Deinit(ValueId),
}

/// Initializers and `deinit`.
impl Builder<'_> {
    /// Makes the function an initializer of its result type, and gives `self`. The passes check that
    /// each field is [`set`](Self::set) before it is used and before the function returns. A
    /// [`throw`](Self::throw) destroys the fields that have a value.
    ///
    /// For a class, `self` is the next parameter, which is consumed: see [`construct`](Self::construct).
    pub fn init_self(&mut self) -> Operand {
        self.operand(|this| {
            let mark = this.begin_lifecycle()?;
            let ty = this.result_type(&this.draft.signature.clone())?;
            let object = match this.is_class(ty) {
                true => Some(this.consumed_self(Some(ty))?),
                false => None,
            };
            let variable = Variable::new(this.name("self"), object.is_some());
            let (field, is_derived) = (BoxField { is_let: false, ty }, this.lineage(ty).len() > 1);
            let address = match object {
                Some(object) if is_derived => {
                    let (_, address) = this.allocate_box(variable, field, Flag::DerivedSelf);
                    this.move_into(object, address);
                    address
                }
                Some(object) => {
                    let object = this.mark(Opcode::MarkUninitialized, Flag::RootSelf, object);
                    this.defer(Opcode::DestroyValue, object);
                    object
                }
                None => this.allocate_box(variable, field, Flag::RootSelf).1,
            };
            this.move_to_epilogue(mark);
            let storage =
                Storage { address, owner: None, writes: Writes::Initializer, is_boxed: true };
            this.draft.exits.lifecycle = Some(Lifecycle::Init(storage));
            this.add_named(this.name("self"), Kind::Variable(storage), ty)
        })
    }

    /// Calls an initializer of the superclass, with `self` after these arguments. The passes check
    /// that this happens once, after the class's own fields are set.
    pub fn super_init(&mut self, initializer: Operand, generic_args: &[Ty], args: &[Operand]) {
        self.attempt(|this| {
            let Some(Lifecycle::Init(Storage { address, .. })) = this.draft.exits.lifecycle else {
                return this.misuse("`super_init` is not within an initializer");
            };
            let class = this.ty(address).ty;
            let Some(&superclass) = this.lineage(class).get(1) else {
                return this.misuse(format!("`{}` has no superclass", class.display(this.db())));
            };
            // An argument may be a field of `self`, which is about to be given up.
            let args = args.iter().map(|&arg| match this.is_noncopyable(this.type_of(arg)) {
                false if this.is_within(arg, address) => this.owned(arg),
                _ => Some(arg),
            });
            let mut args: Vec<_> = args.collect::<Option<_>>()?;
            let object = this.value(&[address], |cursor| cursor.load(Flag::Take, address));
            let object = this.as_class(object, superclass);
            args.push(this.temporary(object)?);
            let object = this.apply(initializer, generic_args, &args);
            this.expect(object, superclass)?;
            let object = this.take(object)?;
            let object = this.cast(Opcode::UncheckedRefCast, object, class.object());
            this.move_into(object, address);
            Some(())
        });
    }

    /// Allocates an object, and calls an initializer of its class with that after these arguments.
    /// The initializer of a struct is an ordinary function.
    pub fn construct(&mut self, class: Ty, initializer: Operand, args: &[Operand]) -> Operand {
        self.operand(|this| {
            if !this.is_class(class) {
                return this.misuse(format!("`{}` is not a class", class.display(this.db())));
            }
            let object = this.allocate_object(class);
            let args = [args, &[this.temporary(object)?]].concat();
            let object = this.apply(initializer, &[], &args);
            this.expect(object, class)?;
            Some(object)
        })
    }

    /// Makes the function the `deinit` of its next parameter, and gives that as `self`.
    ///
    /// A struct or an enum is a consumed parameter. The fields of a struct can be moved out, and
    /// the rest are destroyed when the function returns.
    ///
    /// A class is a borrowed parameter, and the function is its [`deinit`](crate::ir::VTable::deinit).
    pub fn deinit_self(&mut self) -> Operand {
        self.operand(|this| {
            let mark = this.begin_lifecycle()?;
            if this.draft.signature.error.is_some() {
                return this.misuse("a `deinit` cannot throw");
            }
            let ty = this.draft.parameters.last().map(|&it| this.type_of(it));
            let operand = match ty.filter(|&ty| !this.is_class(ty)) {
                Some(ty) => this.without_deinit(ty)?,
                None if this.draft.signature.params.iter().any(|it| is_consumed(it.convention)) => {
                    return this.misuse("the `deinit` of a class borrows `self`");
                }
                None => this.parameter("self"),
            };
            this.move_to_epilogue(mark);
            Some(operand)
        })
    }

    /// `self` in memory, as a value that no longer runs its `deinit`.
    fn without_deinit(&mut self, ty: Ty) -> Option<Operand> {
        if !self.types().decl(ty).is_some_and(|decl| decl.has_deinit) || !self.is_noncopyable(ty) {
            let name = ty.display(self.db());
            return self
                .misuse(format!("`{name}` is not declared noncopyable and with a `deinit`"));
        }
        let (name, value) = (self.name("self"), self.consumed_self(None)?);
        let slot = Inst::new(Opcode::AllocStack, [])
            .with(Immediate::Type(ty.object()))
            .with(Immediate::Variable(Box::new(Variable::new(name, true))));
        let slot = self.emit(slot);
        self.defer(Opcode::DeallocStack, slot);
        let marked = self.mark_if_noncopyable(Flag::ConsumableAndAssignable, slot);
        self.move_into(value, marked);
        let address = self.unary(Opcode::DropDeinit, marked);
        self.draft.exits.lifecycle = Some(Lifecycle::Deinit(address));
        let storage = Storage { address, owner: None, writes: Writes::None, is_boxed: false };
        self.add_named(name, Kind::Variable(storage), ty)
    }

    pub(super) fn consumed_self(&mut self, ty: Option<Ty>) -> Option<ValueId> {
        let (argument, convention) = self.next_parameter()?;
        if !is_consumed(convention) {
            return self.misuse("`self` must be a consumed parameter");
        }
        self.expect(argument, ty.unwrap_or(self.type_of(argument)))?;
        self.take(argument)
    }

    /// `self` ends in the exit blocks, so it must begin before anything that ends earlier.
    fn begin_lifecycle(&mut self) -> Option<usize> {
        let draft = &self.draft;
        let is_at_start = draft.scopes.is_empty()
            && draft.exits.lifecycle.is_none()
            && !draft.exits.is_any_taken()
            && draft.cleanups.iter().all(|it| it.opcode != Opcode::DeallocStack);
        if !is_at_start {
            return self.misuse("`self` must be named once, and before the function's statements");
        }
        Some(self.draft.cleanups.len())
    }

    /// Whether an operand is the variable at an address, or a part of it.
    fn is_within(&self, operand: Operand, address: ValueId) -> bool {
        match self.peek(operand).map(|node| node.kind) {
            Some(Kind::Mention(base)) => self.is_within(base, address),
            Some(Kind::Part(part)) => self.is_within(part.base, address),
            Some(Kind::Variable(storage)) => storage.address == address,
            _ => false,
        }
    }

    pub(super) fn is_initializer(&self) -> bool {
        matches!(self.draft.exits.lifecycle, Some(Lifecycle::Init(_)))
    }

    /// Writes what the block with the `return` does to `self`, and gives a value to return.
    pub(super) fn end_lifecycle(&mut self) -> Option<ValueId> {
        match self.draft.exits.lifecycle? {
            Lifecycle::Init(Storage { address, .. }) => {
                let source = self.mark_if_noncopyable(Flag::AssignableButNotConsumable, address);
                let Some(result) = self.result_address() else { return Some(self.load(source)) };
                self.push(Inst::new(Opcode::CopyAddr, [source, result]).with_flags([Flag::Init]));
            }
            Lifecycle::Deinit(address) => self.destroy_fields(address),
        }
        None
    }

    pub(super) fn destroy_fields(&mut self, whole: ValueId) {
        let Some(parts) = self.types().parts(self.ty(whole).ty) else {
            return self.effect(Opcode::DestroyAddr, whole);
        };
        for (index, part) in parts.into_iter().enumerate() {
            if !self.is_trivial(part.ty) {
                let address = self.project(whole, index);
                let (kind, enforcement) = (AccessKind::Deinit, Enforcement::Static);
                let access =
                    BeginAccess { address, kind, enforcement, has_no_nested_conflict: false };
                let access = self.emit(access.into());
                self.effect(Opcode::DestroyAddr, access);
                self.effect(Opcode::EndAccess, access);
            }
        }
    }
}
