//! Calls. The callee's type says how each argument is passed, so no other function is read.

use rustc_hash::FxHashMap;

use super::variables::is_consumed;
use super::{Builder, Operand};
use crate::ir::dispatch::bind;
use crate::ir::view::AccessKind;
use crate::ir::{
    CalleeConvention, DeclKind, Flag, FunctionType, Immediate, Inst, Name, Opcode, Param, Ty,
    TyKind, TypeEnv, ValueId,
};

/// How a call finds its code.
#[derive(Clone, Copy)]
enum Callee {
    Value(Operand),
    /// By the class of the last argument.
    Class(Name),
    /// By the type that conforms to a protocol. An opened one is within the last argument.
    Witness {
        member: Name,
        conforming: Ty,
        is_opened: bool,
    },
}

/// Calls.
impl Builder<'_> {
    /// A function by its name, for [`apply`](Self::apply). Its type is given here and not looked
    /// up, so that building a function never waits for another, and recursion makes no cycle of
    /// queries.
    pub fn function(&mut self, name: Name, ty: Ty) -> Operand {
        let value = self.value(&[], |cursor| cursor.function_ref(name, ty));
        self.manage(value)
    }

    /// Calls a function or a closure. Each argument is borrowed, consumed or accessed `inout`, as
    /// the callee's type says. Without generic arguments, they are inferred from the others.
    ///
    /// If the callee throws, its error goes where one of [`throw`](Self::throw) would.
    pub fn apply(&mut self, callee: Operand, generic_args: &[Ty], args: &[Operand]) -> Operand {
        self.operand(|this| {
            let ty = this.node(callee)?.1.ty;
            this.invoke(Callee::Value(callee), ty, generic_args, args)
        })
    }

    /// Calls a method of a class or a protocol, whose code depends on the type of `self`: the last
    /// argument. That may be of a subclass, of a type that conforms, or an existential. `ty` is the
    /// [type of the method](super::Signature::method), and `generic_args` leaves out `Self`.
    ///
    /// A method that cannot be overridden is a [`function`](Self::function).
    pub fn apply_method(
        &mut self,
        owner: Ty,
        name: &str,
        ty: Ty,
        generic_args: &[Ty],
        args: &[Operand],
    ) -> Operand {
        self.operand(|this| {
            let (db, mut args) = (this.db(), args.to_vec());
            let is_dynamic = |kind| matches!(kind, DeclKind::Class | DeclKind::Protocol);
            let decl = this.types().decl(owner).filter(|decl| is_dynamic(decl.kind));
            let (Some(decl), Some(receiver)) = (decl, args.last_mut()) else {
                return this.misuse("a method needs a class or a protocol, and `self`");
            };
            let (member, own) = (decl.member_ref(db, this.name(name)), this.node(*receiver)?.1.ty);
            if decl.is_class() {
                let is_owner =
                    |&it: &Ty| this.types().decl(it).is_some_and(|it| it.name == decl.name);
                let class = this.lineage(own).into_iter().find(is_owner).unwrap_or(owner);
                if class != own {
                    *receiver = this.upcast(*receiver, class);
                }
                return this.invoke(Callee::Class(member), ty, generic_args, &args);
            }
            let is_opened = matches!(own.kind(db), TyKind::Existential(_));
            let conforming = match is_opened {
                true => Ty::new(db, TyKind::Opened(this.next_number(), own)),
                false => own,
            };
            let generic_args = [&[conforming], generic_args].concat();
            this.invoke(Callee::Witness { member, conforming, is_opened }, ty, &generic_args, &args)
        })
    }

    fn invoke(
        &mut self,
        callee: Callee,
        ty: Ty,
        given: &[Ty],
        args: &[Operand],
    ) -> Option<Operand> {
        let db = self.db();
        let Some(declared) = ty.as_function(db).filter(|_| !ty.is_oversized(db)) else {
            return self.misuse(format!("`{}` cannot be called", ty.display(db)));
        };
        self.expect_count("arguments", args.len(), declared.params.len())?;
        let generic_args = self.generic_arguments(declared, given, args)?;
        let Some(applied) = self.types().applied(ty, &generic_args) else {
            return self.misuse("the generic arguments do not suit the function");
        };
        let result = self.result_type(applied)?;
        let opened = match callee {
            Callee::Witness { conforming, is_opened: true, .. } => Some(conforming),
            _ => None,
        };
        if opened.is_some() && result.summary(db).has_opened {
            return self
                .misuse("a method whose result mentions `Self` is called on an existential");
        }
        let is_indirect = applied.indirect_outputs(self.has_opaque_values()).next().is_some();
        let slot = is_indirect.then(|| self.stack_slot(result));

        let mark = self.draft.cleanups.len();
        let callee = match callee {
            Callee::Value(callee) => Callee::Value(self.snapshot(callee)?),
            method => method,
        };
        let values = self.pass_all(applied, args, opened)?;
        let function = self.look_up(callee, ty, values.last().copied())?;
        let operands = [function].into_iter().chain(slot).chain(values);
        let mut call = Inst::new(Opcode::Apply, operands);
        call.edit_immediates(|all| all.extend(generic_args.into_iter().map(Immediate::GenericArg)));
        let value = match applied.error {
            Some(error) => self.try_apply(call, applied, error.ty)?,
            None => self.emit(call),
        };
        self.pop_cleanups(mark);
        match slot {
            Some(slot) => self.taken_from(slot),
            None => self.temporary(value),
        }
    }

    /// Copies and moves come first, so that `f(&x, x)` has no accesses that overlap.
    fn pass_all(
        &mut self,
        callee: &FunctionType,
        args: &[Operand],
        opened: Option<Ty>,
    ) -> Option<Vec<ValueId>> {
        // A result that depends on an argument must borrow the variable, and not a copy of it.
        let has_dependence = callee.result_lifetime(self.db()).is_some();
        let opened_at = |position| opened.filter(|_| position + 1 == args.len());
        let mut evaluated = Vec::with_capacity(args.len());
        for (position, (&arg, param)) in args.iter().zip(&callee.params).enumerate() {
            let is_converted = self.type_of(arg) == self.escaping(param.ty);
            if opened_at(position).is_none() && !is_converted {
                self.expect(arg, param.ty)?;
            }
            evaluated.push(match param.convention {
                it if is_consumed(it) => self.owned(arg)?,
                it if it.is_inout() || has_dependence => arg,
                _ => self.snapshot(arg)?,
            });
        }
        let passed = evaluated.into_iter().zip(&callee.params).enumerate();
        let values = passed.map(|(position, (arg, &param))| {
            self.at_operand(arg, |this| match opened_at(position) {
                Some(opened) => {
                    let contents = match is_consumed(param.convention) {
                        true => this.open_to_consume(arg, opened)?,
                        false => this.open_existential(arg, opened, param.convention.is_inout())?,
                    };
                    this.pass(contents, param)
                }
                None => this.pass(arg, param),
            })
        });
        values.collect()
    }

    /// The value for one parameter. The end of its borrow or its memory is deferred.
    pub(super) fn pass(&mut self, mut arg: Operand, param: Param) -> Option<ValueId> {
        if param.convention.is_inout() {
            return self.access(arg, AccessKind::Modify);
        }
        if self.is_noescape(param.ty) && !self.is_noescape(self.type_of(arg)) {
            let closure = self.access(arg, AccessKind::Read)?;
            let closure = self.borrowed_object(closure);
            arg = self.without_escape(closure, param.ty)?;
        }
        let needs_address = param.convention.is_address(self.has_opaque_values());
        if !is_consumed(param.convention) {
            let value = self.access(arg, AccessKind::Read)?;
            return Some(match needs_address {
                true => self.borrowed_address(value),
                false => self.borrowed_object(value),
            });
        }
        let value = self.take(arg)?;
        if self.ty(value).is_address || !needs_address {
            return Some(value);
        }
        let slot = self.stack_slot(param.ty);
        self.move_into(value, slot);
        Some(slot)
    }

    fn look_up(&mut self, callee: Callee, ty: Ty, receiver: Option<ValueId>) -> Option<ValueId> {
        let lookup = match callee {
            Callee::Value(callee) if self.callee_is_consumed(ty) => return self.take(callee),
            Callee::Value(callee) => {
                let function = self.access(callee, AccessKind::Read)?;
                return Some(self.borrowed_object(function));
            }
            Callee::Class(member) => Inst::new(Opcode::ClassMethod, receiver)
                .with(Immediate::Member(member))
                .with(Immediate::Text(self.formal_method_type(ty)?)),
            Callee::Witness { member, conforming, .. } => Inst::new(Opcode::WitnessMethod, [])
                .with(Immediate::Type(conforming.object()))
                .with(Immediate::Member(member)),
        };
        Some(self.emit(lookup.with(Immediate::Type(ty.object()))))
    }

    fn callee_is_consumed(&self, ty: Ty) -> bool {
        ty.as_function(self.db()).is_some_and(|it| it.callee == CalleeConvention::Owned)
    }

    /// `(Self) -> (parameters) -> result`, which SIL prints to tell overloads apart.
    fn formal_method_type(&mut self, ty: Ty) -> Option<Name> {
        let db = self.db();
        let method = ty.as_function(db)?;
        let result = self.result_type(method)?.display(db);
        let (receiver, params) = method.params.split_last()?;
        let params = Ty::tuple(db, params.iter().map(|it| it.ty)).display(db);
        Some(self.name(&format!("({}) -> {params} -> {result}", receiver.ty.display(db))))
    }

    fn try_apply(&mut self, call: Inst, callee: &FunctionType, error: Ty) -> Option<ValueId> {
        self.expect_direct_error(error)?;
        let result = callee.return_type(self.db(), self.has_opaque_values());
        let (normal, result) = self.block_with_param(result);
        let (failure, error) = self.block_with_param(error.object());
        let call = call.with_opcode(Opcode::TryApply).with(Immediate::Target(normal, 0));
        self.push(call.with(Immediate::Target(failure, 0)));
        self.switch_to(failure);
        self.unwind(error)?;
        self.switch_to(normal);
        Some(result)
    }

    /// The given generic arguments, followed by those that the types of the arguments imply.
    fn generic_arguments(
        &mut self,
        callee: &FunctionType,
        given: &[Ty],
        args: &[Operand],
    ) -> Option<Vec<Ty>> {
        let (db, mut all) = (self.db(), given.to_vec());
        let params: Vec<_> = callee.generics.iter().flat_map(|it| it.params(db)).collect();
        let mut implied = FxHashMap::default();
        for (param, &arg) in callee.params.iter().zip(args) {
            bind(db, param.ty, self.node(arg)?.1.ty, &mut implied);
        }
        for param in params.iter().skip(given.len()) {
            let Some(&ty) = implied.get(&param.name) else {
                return self.misuse(format!("`{}` cannot be inferred", param.name.as_str(db)));
            };
            all.push(ty);
        }
        self.expect_count("generic arguments", all.len(), params.len())?;
        let inside = TypeEnv::new(db, callee.generics);
        for (param, &arg) in params.iter().zip(&all) {
            self.expect_to_suit(arg, &inside, Ty::new(db, TyKind::Param(param.name)))?;
        }
        Some(all)
    }

    /// Checks that code which knows a type only as `abstraction` will neither copy nor keep a value
    /// that does not allow it.
    pub(super) fn expect_to_suit(
        &mut self,
        ty: Ty,
        env: &TypeEnv<'_>,
        abstraction: Ty,
    ) -> Option<()> {
        if self.is_noescape(ty) {
            return self.refuse_escape();
        }
        if env.is_noncopyable(abstraction) != Some(true) && self.is_noncopyable(ty) {
            let (ty, abstraction) = (ty.display(self.db()), abstraction.display(self.db()));
            return self.misuse(format!("`{ty}` cannot be copied, and `{abstraction}` needs that"));
        }
        self.expect_to_stay_within(ty, env, abstraction)
    }

    /// Checks that a view goes only into a type that is one too, since no other keeps its sources.
    pub(super) fn expect_to_stay_within(
        &mut self,
        ty: Ty,
        env: &TypeEnv<'_>,
        holder: Ty,
    ) -> Option<()> {
        if self.types().is_nonescapable(ty) == Some(true)
            && env.is_nonescapable(holder) != Some(true)
        {
            let (ty, holder) = (ty.display(self.db()), holder.display(self.db()));
            return self.misuse(format!("`{ty}` must not escape, and `{holder}` could"));
        }
        Some(())
    }

    /// The same for a field or a payload.
    pub(super) fn expect_to_hold(&mut self, holder: Ty, part: Ty) -> Option<()> {
        self.expect_to_stay_within(part, &TypeEnv::new(self.db(), self.types().generics()), holder)
    }

    /// Converts a closure, which must outlast the result, to one that does not escape.
    pub(super) fn without_escape(&mut self, closure: ValueId, ty: Ty) -> Option<Operand> {
        let conversion = Inst::new(Opcode::ConvertEscapeToNoEscape, [closure])
            .with_flags([Flag::NotGuaranteed])
            .with(Immediate::Type(ty.object()));
        let converted = self.emit(conversion);
        self.temporary(converted)
    }
}
