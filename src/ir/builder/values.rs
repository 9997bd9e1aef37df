//! Literals, builtins, aggregates, and values that depend on others.

use super::{Builder, Operand};
use crate::ir::view::{AccessKind, DependenceKind, MarkDependence};
use crate::ir::{
    BuiltinKind, Case, DeclKind, Flag, Immediate, Inst, Name, Opcode, Ty, TyKind, ValueId, quoted,
};

/// Values. Each is a temporary.
impl Builder<'_> {
    /// `()`.
    pub fn unit(&mut self) -> Operand {
        self.make(Ty::tuple(self.db(), []), &[])
    }

    /// A `Builtin.Int{bits}`. A condition has one bit.
    pub fn int(&mut self, bits: u32, value: i64) -> Operand {
        let value = self.integer(bits, value);
        self.manage(value)
    }

    /// A `Builtin.FPIEEE64`.
    pub fn float(&mut self, value: f64) -> Operand {
        let ty = Immediate::Type(Ty::builtin(self.db(), "FPIEEE64").object());
        let bits = Immediate::Literal(self.name(&format!("{:#X}", value.to_bits())));
        let value = self.emit(Inst::new(Opcode::FloatLiteral, []).with(ty).with(bits));
        self.manage(value)
    }

    /// A `Builtin.RawPointer` to constant UTF-8 text, for the host to wrap in its string type.
    pub fn string(&mut self, text: &str) -> Operand {
        let literal = Inst::new(Opcode::StringLiteral, [])
            .with(Immediate::Word(self.name("utf8")))
            .with(Immediate::Literal(self.name(&quoted(text))));
        let value = self.emit(literal);
        self.manage(value)
    }

    /// Arithmetic, logic or a comparison on integers or floats of one type. A comparison gives a
    /// `Builtin.Int1`. [`BuiltinKind::SAddWithOverflow`] and its like give the result with that flag.
    pub fn compute(&mut self, operation: BuiltinKind, operands: &[Operand]) -> Operand {
        self.operand(|this| {
            let (db, name, signature) = (this.db(), operation.name(), operation.signature());
            let Some(arity) = signature.arity().filter(|_| signature.is_overloaded()) else {
                return this.misuse(format!("`{name}` needs `primitive`, with its types"));
            };
            this.expect_count("operands", operands.len(), arity.min(2))?;
            let (ty, mut operands) = (this.node(operands[0])?.1.ty, operands.to_vec());
            // LLVM's names for the operations on floats all start so.
            let family = if name.starts_with('f') { "FPIEEE" } else { "Int" };
            let suffix = match ty.kind(db) {
                TyKind::Builtin(it, _) if it.as_str(db).starts_with(family) => it.as_str(db),
                _ => return this.misuse(format!("`{name}` cannot take `{}`", ty.display(db))),
            };
            operands.iter().try_for_each(|&operand| this.expect(operand, ty))?;
            if arity > operands.len() {
                operands.push(this.int(1, 0));
            }
            let result = signature.result(db, Some(ty))?;
            Some(this.primitive(&format!("{name}_{suffix}"), &operands, result))
        })
    }

    /// Calls any of SIL's builtins on trivial operands, such as a conversion: `sitofp_Int64_FPIEEE64`.
    pub fn primitive(&mut self, name: &str, operands: &[Operand], result: Ty) -> Operand {
        self.operand(|this| {
            let values = operands.iter().map(|&operand| {
                let ty = this.node(operand)?.1.ty;
                match this.is_trivial(ty) {
                    true => this.take(operand),
                    false => this.misuse(format!("an operand of `{name}` is not trivial")),
                }
            });
            let values: Vec<_> = values.collect::<Option<_>>()?;
            let value = this.builtin(name, &values, result);
            this.temporary(value)
        })
    }

    /// A struct, a tuple or an object of a class, which consumes a value for each stored field.
    /// Inherited fields come first.
    pub fn make(&mut self, ty: Ty, fields: &[Operand]) -> Operand {
        self.operand(|this| {
            let mut layout = Vec::new();
            for owner in this.lineage(ty).into_iter().rev() {
                let Some(parts) = this.types().parts(owner) else {
                    let name = owner.display(this.db());
                    return this.misuse(format!("`{name}` is not made of fields that are known"));
                };
                layout.extend(parts.iter().enumerate().map(|(index, it)| (owner, index, it.ty)));
            }
            this.expect_count("fields", fields.len(), layout.len())?;
            let values = fields.iter().zip(&layout).map(|(&field, &(.., part))| {
                this.expect(field, part)?;
                this.expect_to_hold(ty, part)?;
                this.take(field)
            });
            let values: Vec<_> = values.collect::<Option<_>>()?;
            let whole = match (this.is_class(ty), this.needs_memory(ty)) {
                (false, false) => {
                    let whole = this.aggregate(ty, &values);
                    return this.temporary(whole);
                }
                (false, true) => this.stack_slot(ty),
                (true, _) => this.allocate_object(ty),
            };
            let mark = this.draft.cleanups.len();
            let borrow = this.begin_borrow(whole);
            for (value, (owner, index, _)) in values.into_iter().zip(layout) {
                let base = this.as_class(borrow, owner);
                let address = this.project(base, index);
                this.move_into(value, address);
            }
            this.pop_cleanups(mark);
            this.temporary(whole)
        })
    }

    /// A case of an enum, which consumes its payload.
    pub fn make_case(&mut self, ty: Ty, case: &str, payload: Option<Operand>) -> Operand {
        self.operand(|this| {
            let (member, case) = this.find_case(ty, case)?;
            let needed = this.types().payload(ty, case);
            this.expect_count("payloads", payload.iter().len(), needed.iter().len())?;
            needed.into_iter().try_for_each(|it| this.expect_to_hold(ty, it))?;
            let payload = match payload.zip(needed) {
                Some((payload, needed)) if case.is_indirect => Some(this.boxed(payload, needed)?),
                Some((payload, needed)) => {
                    this.expect(payload, needed)?;
                    Some(this.take(payload)?)
                }
                None => None,
            };
            let member = Immediate::Member(member);
            if !this.needs_memory(ty) {
                let inst = Inst::new(Opcode::Enum, payload).with(Immediate::Type(ty.object()));
                let value = this.emit(inst.with(member));
                return this.temporary(value);
            }
            let slot = this.stack_slot(ty);
            if let Some(payload) = payload {
                let data = Inst::new(Opcode::InitEnumDataAddr, [slot]).with(member.clone());
                let data = this.emit(data);
                this.move_into(payload, data);
            }
            this.push(Inst::new(Opcode::InjectEnumAddr, [slot]).with(member));
            this.temporary(slot)
        })
    }

    /// An object as one of a superclass.
    pub fn upcast(&mut self, object: Operand, class: Ty) -> Operand {
        self.operand(|this| {
            if !this.lineage(this.type_of(object)).contains(&class) {
                this.expect(object, class)?;
            }
            let object = this.take(object)?;
            let object = this.as_class(object, class);
            this.temporary(object)
        })
    }

    /// A nonescapable value as one that borrows `source`, and so may be used only while that lives
    /// and is unchanged. This is for the code that makes a view from a pointer. The result of a
    /// call depends on what [its signature](super::Signature::borrows_from) says.
    pub fn depend(&mut self, value: Operand, source: Operand) -> Operand {
        self.operand(|this| {
            let (mut value, mark) = (this.take(value)?, this.draft.cleanups.len());
            let base = this.access(source, AccessKind::Read)?;
            if this.ty(value).is_address {
                let inst = Inst::new(Opcode::MarkDependenceAddr, [value, base]);
                this.push(inst.with_flags([Flag::Unresolved]));
            } else {
                let kind = DependenceKind::Unresolved;
                value = this.emit(MarkDependence { value, base, kind }.into());
            }
            this.pop_cleanups(mark);
            this.temporary(value)
        })
    }

    pub(super) fn allocate_object(&mut self, class: Ty) -> ValueId {
        self.emit(Inst::new(Opcode::AllocRef, []).with(Immediate::Type(class.object())))
    }

    /// A case, with the name by which instructions refer to it.
    pub(super) fn find_case(&mut self, ty: Ty, name: &str) -> Option<(Name, Case)> {
        let decl = self.types().decl(ty).filter(|decl| decl.kind == DeclKind::Enum);
        match decl.zip(self.types().case(ty, self.name(name))) {
            Some((decl, (_, case))) => Some((decl.member_ref(self.db(), case.name), case)),
            None => self.misuse(format!("`{}` has no case `{name}`", ty.display(self.db()))),
        }
    }

    /// The box of an indirect case.
    fn boxed(&mut self, payload: Operand, box_type: Ty) -> Option<ValueId> {
        self.expect(payload, self.types().box_field(box_type, 0)?.ty)?;
        let payload = self.take(payload)?;
        let owner = Inst::new(Opcode::AllocBox, []).with(Immediate::Type(box_type.object()));
        let owner = self.emit(owner);
        let address = self.project_box(owner);
        self.move_into(payload, address);
        Some(owner)
    }
}
