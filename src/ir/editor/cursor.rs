//! Inserting instructions.

use smallvec::smallvec;

use super::Editor;
use crate::ir::{
    BlockId, BuiltinKind, Flag, Immediate, Inst, InstId, Name, Opcode, Origin, SilType, Ty, TyKind,
    ValueId, result_types,
};

/// Where the next instruction goes.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Before(InstId),
    After(InstId),
    End(BlockId),
}

/// A place in an [`Editor`]'s function. Instructions appear there in the order in which they are
/// added, each with the cursor's origin and with result types that follow from its operands.
pub struct Cursor<'a, 'db> {
    editor: &'a mut Editor<'db>,
    anchor: Anchor,
    origin: Origin,
}

impl<'a, 'db> Cursor<'a, 'db> {
    pub(super) fn new(editor: &'a mut Editor<'db>, anchor: Anchor, origin: Origin) -> Self {
        Cursor { editor, anchor, origin }
    }

    /// Gives the next instructions another origin.
    #[must_use]
    pub fn with_origin(self, origin: Origin) -> Self {
        Cursor { origin, ..self }
    }

    /// The origin that the next instruction gets.
    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// The editor.
    pub fn editor(&mut self) -> &mut Editor<'db> {
        self.editor
    }

    /// The type of a value.
    pub fn ty(&self, value: ValueId) -> SilType {
        self.editor.ty(value)
    }

    /// Adds an instruction. If its result type cannot be told, it gets one result of unknown type.
    pub fn push(&mut self, inst: Inst) -> InstId {
        let editor = &*self.editor;
        let results =
            result_types(editor.types(), editor.header().opaque_values, &inst, |it| editor.ty(it));
        let results = results.unwrap_or_else(|| smallvec![Ty::unknown(editor.db()).object()]);
        self.push_typed(inst, &results)
    }

    /// Adds an instruction whose result types the caller knows.
    pub fn push_typed(&mut self, inst: Inst, results: &[SilType]) -> InstId {
        let inst = self.editor.create(inst, self.origin, results);
        self.place(inst);
        inst
    }

    /// Moves an instruction here. It keeps its origin and its results.
    pub fn place(&mut self, inst: InstId) {
        if let Anchor::Before(at) | Anchor::After(at) = self.anchor
            && at == inst
        {
            return;
        }
        self.editor.remove(inst);
        self.editor.link(inst, self.anchor);
        if let Anchor::After(_) = self.anchor {
            self.anchor = Anchor::After(inst);
        }
    }

    /// Adds an instruction and returns its first result, or `undef` if it has none.
    pub fn value(&mut self, inst: Inst) -> ValueId {
        let inst = self.push(inst);
        let first = self.editor.results(inst).next();
        first.unwrap_or_else(|| self.editor.undef(Ty::tuple(self.editor.db(), []).object()))
    }

    /// Adds an instruction that has one operand and nothing else, and returns its result.
    pub fn unary(&mut self, opcode: Opcode, operand: ValueId) -> ValueId {
        self.value(Inst::new(opcode, [operand]))
    }

    /// Adds an instruction that has one operand and no result, such as `destroy_value` or `return`.
    pub fn effect(&mut self, opcode: Opcode, operand: ValueId) -> InstId {
        self.push(Inst::new(opcode, [operand]))
    }

    /// Adds a conversion such as `upcast`.
    pub fn cast(&mut self, opcode: Opcode, operand: ValueId, to: SilType) -> ValueId {
        self.value(Inst::new(opcode, [operand]).with(Immediate::Type(to)))
    }

    /// `alloc_stack $ty`.
    pub fn alloc_stack(&mut self, ty: Ty) -> ValueId {
        self.value(Inst::new(Opcode::AllocStack, []).with(Immediate::Type(ty.object())))
    }

    /// `load [qualifier] %address`. A function without ownership gets no qualifier.
    pub fn load(&mut self, qualifier: Flag, address: ValueId) -> ValueId {
        let qualifier = self.editor.header().is_ossa.then_some(qualifier);
        self.value(Inst::new(Opcode::Load, [address]).with_flags(qualifier))
    }

    /// `store %value to [qualifier] %address`. A function without ownership gets no qualifier.
    pub fn store(&mut self, value: ValueId, qualifier: Flag, address: ValueId) -> InstId {
        let qualifier = self.editor.header().is_ossa.then_some(qualifier);
        self.push(Inst::new(Opcode::Store, [value, address]).with_flags(qualifier))
    }

    /// `copy_addr %source to %destination`, with [`Flag::Take`] and [`Flag::Init`] as given.
    pub fn copy_addr(
        &mut self,
        source: ValueId,
        destination: ValueId,
        flags: impl IntoIterator<Item = Flag>,
    ) -> InstId {
        self.push(Inst::new(Opcode::CopyAddr, [source, destination]).with_flags(flags))
    }

    /// `integer_literal $Builtin.Int{bits}, value`.
    pub fn integer(&mut self, bits: u32, value: i64) -> ValueId {
        let db = self.editor.db();
        let ty = Immediate::Type(Ty::builtin(db, &format!("Int{bits}")).object());
        let literal = Immediate::Literal(Name::new(db, &value.to_string()));
        self.value(Inst::new(Opcode::IntegerLiteral, []).with(ty).with(literal))
    }

    /// Calls a builtin that is not generic. The type that ends its name is that of its first
    /// operand. Its result has an unknown type unless the operands suit its signature, and
    /// that tells the type.
    pub fn builtin(&mut self, builtin: BuiltinKind, operands: &[ValueId]) -> ValueId {
        let (db, signature) = (self.editor.db(), builtin.signature());
        let first = operands.first().map(|&operand| self.ty(operand).ty);
        let name = match first.map(|ty| ty.kind(db)) {
            Some(TyKind::Builtin(ty, _)) if signature.is_overloaded() => {
                format!("\"{}_{}\"", builtin.name(), ty.as_str(db))
            }
            _ => format!("\"{}\"", builtin.name()),
        };
        let suits = signature.arity() == Some(operands.len());
        let result =
            signature.result(db, first).filter(|_| suits).unwrap_or_else(|| Ty::unknown(db));
        self.value(
            Inst::new(Opcode::Builtin, operands.iter().copied())
                .with(Immediate::Literal(Name::new(db, &name)))
                .with(Immediate::Type(result.object())),
        )
    }

    /// `function_ref @name : $ty`.
    pub fn function_ref(&mut self, name: Name, ty: Ty) -> ValueId {
        self.value(
            Inst::new(Opcode::FunctionRef, [])
                .with(Immediate::Symbol(name))
                .with(Immediate::Type(ty.object())),
        )
    }

    /// `apply %callee<generic_args>(args)`.
    pub fn apply(&mut self, callee: ValueId, generic_args: &[Ty], args: &[ValueId]) -> ValueId {
        let call = Inst::new(Opcode::Apply, [callee].into_iter().chain(args.iter().copied()));
        self.value(generic_args.iter().fold(call, |call, &ty| call.with(Immediate::GenericArg(ty))))
    }

    /// `struct` or `tuple`, whichever makes a value of this type from its parts.
    pub fn aggregate(&mut self, ty: Ty, parts: &[ValueId]) -> ValueId {
        let written = Immediate::Type(ty.object());
        let inst = match ty.as_tuple(self.editor.db()) {
            Some(elements) if elements.iter().all(|it| it.label.is_none()) => {
                Inst::new(Opcode::Tuple, parts.iter().copied())
            }
            Some(_) => Inst::new(Opcode::Tuple, parts.iter().copied()).with(written),
            None => Inst::new(Opcode::Struct, parts.iter().copied()).with(written),
        };
        self.value(inst)
    }

    /// `destructure_struct` or `destructure_tuple`, whichever suits the value.
    pub fn destructure(&mut self, value: ValueId) -> Vec<ValueId> {
        let db = self.editor.db();
        let is_tuple = self.ty(value).ty.without_move_only(db).as_tuple(db).is_some();
        let opcode = if is_tuple { Opcode::DestructureTuple } else { Opcode::DestructureStruct };
        let inst = self.push(Inst::new(opcode, [value]));
        self.editor.results(inst).collect()
    }

    /// Projects the part with this index out of a tuple, struct or class: an address out of an
    /// address or a class, and an object out of any other object.
    pub fn project(&mut self, whole: ValueId, index: usize) -> ValueId {
        let (db, ty) = (self.editor.db(), self.ty(whole));
        let decl = self.editor.types().decl(ty.ty);
        let Some((decl, field)) =
            decl.as_ref().and_then(|decl| Some((decl, decl.fields.get(index)?)))
        else {
            let opcode =
                if ty.is_address { Opcode::TupleElementAddr } else { Opcode::TupleExtract };
            return self.value(Inst::new(opcode, [whole]).with(Immediate::Index(index as u32)));
        };
        let opcode = match (decl.is_class(), ty.is_address) {
            (true, _) => Opcode::RefElementAddr,
            (false, true) => Opcode::StructElementAddr,
            (false, false) => Opcode::StructExtract,
        };
        self.value(
            Inst::new(opcode, [whole]).with(Immediate::Member(decl.member_ref(db, field.name))),
        )
    }

    /// `br target(args)`.
    pub fn branch(&mut self, target: BlockId, args: &[ValueId]) -> InstId {
        self.push(
            Inst::new(Opcode::Branch, args.iter().copied())
                .with(Immediate::Target(target, args.len() as u32)),
        )
    }

    /// `cond_br %condition, yes, no`.
    pub fn cond_branch(&mut self, condition: ValueId, yes: BlockId, no: BlockId) -> InstId {
        let inst = Inst::new(Opcode::CondBranch, [condition]);
        self.push(inst.with(Immediate::Target(yes, 0)).with(Immediate::Target(no, 0)))
    }
}
