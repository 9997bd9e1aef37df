//! Building a function from nothing, for a host's front end.
//!
//! Invariant: no series of calls panics. The first misuse is kept and [`Builder::finish`] returns
//! it; the calls after it hand out placeholders. What is well formed but wrong is the verifier's.

use super::{
    BlockId, Cursor, Editor, Flag, Function, Header, Immediate, Inst, Name, Opcode, Origin,
    Ownership, SilType, Ty, TypeEnv, ValueId, Variable, index, result_types,
};
use crate::{Code, Db, Diagnostic};

/// Writes a function's blocks, each from its first instruction to its last.
///
/// Result types follow from the operands, and so do ownership qualifiers such as `[trivial]`. The
/// common instructions have methods, and [`push`](Self::push) adds any other.
///
/// Ids are indices. One from another builder is caught only if this builder has no such index.
pub struct Builder<'db> {
    editor: Editor<'db>,
    arguments: Vec<ValueId>,
    block: BlockId,
    origin: Origin,
    /// The ids below these counts are this builder's.
    blocks: usize,
    values: usize,
    misuse: Option<Diagnostic>,
}

/// A source variable on the stack, from [`Builder::local`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Local {
    slot: ValueId,
    address: ValueId,
}

impl Local {
    /// The address through which the variable is read and assigned.
    pub fn address(self) -> ValueId {
        self.address
    }
}

/// Blocks and places.
impl<'db> Builder<'db> {
    /// Starts in the entry block, which has the arguments that the header's type calls for.
    pub fn new(db: &'db dyn Db, name: Name, header: Header) -> Self {
        let (signature, opaque_values) = (header.signature(db), header.opaque_values);
        let mut editor = Editor::empty(db, name, header);
        let block = editor.add_block();
        let (arguments, origin) = (Vec::new(), Origin::FUNCTION);
        let mut builder =
            Builder { editor, arguments, block, origin, blocks: 1, values: 0, misuse: None };
        let Some(signature) = signature else {
            builder.fail("the type of a function must be a function type".to_owned());
            return builder;
        };
        for param in signature.arguments(opaque_values) {
            let ty = param.sil_type(opaque_values);
            let argument = builder.add_param(block, ty, param.convention.ownership());
            builder.arguments.push(argument);
        }
        builder
    }

    /// A function that is defined elsewhere. Like [`finish`](Self::finish), this needs a query.
    pub fn declaration(db: &'db dyn Db, name: Name, header: Header) -> Function<'db> {
        Editor::empty(db, name, header).finish()
    }

    /// The function.
    ///
    /// # Errors
    ///
    /// The first misuse of this builder, or the first fact about a type that it could not tell.
    ///
    /// # Panics
    ///
    /// Outside a `#[salsa::tracked]` function, since salsa makes tracked structs only there.
    pub fn finish(self) -> Result<Function<'db>, Diagnostic> {
        self.misuse.map_or_else(|| Ok(self.editor.finish()), Err)
    }

    /// The facts about the function's types.
    pub fn types(&self) -> &TypeEnv<'db> {
        self.editor.types()
    }

    /// The function's arguments: its indirect results, then its parameters.
    pub fn arguments(&self) -> &[ValueId] {
        &self.arguments
    }

    /// The type of a value. That of an id which this builder has not given out is unknown.
    pub fn ty(&self, value: ValueId) -> SilType {
        match index(value) < self.values {
            true => self.editor.ty(value),
            false => self.unknown(),
        }
    }

    /// Says where the next instructions come from. Diagnostics hand this back.
    pub fn at(&mut self, origin: Origin) -> &mut Self {
        self.origin = origin;
        self
    }

    /// A new, empty block. Instructions go there after [`switch_to`](Self::switch_to).
    pub fn add_block(&mut self) -> BlockId {
        self.blocks += 1;
        self.editor.add_block()
    }

    /// Adds a last parameter to a block. A trivial value or an address gets no ownership.
    pub fn add_param(&mut self, block: BlockId, ty: SilType, ownership: Ownership) -> ValueId {
        if !self.owns(&[], &[block]) {
            return self.placeholder();
        }
        let is_managed = self.editor.header().is_ossa
            && !ty.is_address
            && self.types().is_trivial(ty.ty) != Some(true);
        let ownership = if is_managed { ownership } else { Ownership::None };
        let param = self.editor.add_param(block, ty, ownership);
        self.adopt(param)
    }

    /// Makes the next instructions go to the end of a block.
    pub fn switch_to(&mut self, block: BlockId) {
        if self.owns(&[], &[block]) {
            self.block = block;
        }
    }

    /// Whether the current block has its terminator, and so takes no more instructions.
    pub fn is_terminated(&self) -> bool {
        self.editor.terminator(self.block).is_some()
    }

    fn fail(&mut self, message: String) {
        self.misuse.get_or_insert(Diagnostic::new(Code::InvalidIr, self.origin, message));
    }

    /// Whether these are all this builder's, and nothing has gone wrong so far.
    fn owns(&mut self, values: &[ValueId], blocks: &[BlockId]) -> bool {
        if values.iter().any(|&value| index(value) >= self.values) {
            self.fail("a value of another function is used".to_owned());
        }
        if blocks.iter().any(|&block| index(block) >= self.blocks) {
            self.fail("a block of another function is used".to_owned());
        }
        self.misuse.is_none()
    }

    fn adopt(&mut self, value: ValueId) -> ValueId {
        self.values = self.values.max(index(value) + 1);
        value
    }

    fn unknown(&self) -> SilType {
        Ty::unknown(self.types().db()).object()
    }

    fn placeholder(&mut self) -> ValueId {
        self.undef(self.unknown())
    }

    /// A cursor at the end of the current block, if an instruction with these parts may go there.
    fn cursor(&mut self, operands: &[ValueId], targets: &[BlockId]) -> Option<Cursor<'_, 'db>> {
        if self.is_terminated() {
            self.fail("an instruction follows the terminator of its block".to_owned());
        }
        let is_sound = self.owns(operands, targets);
        is_sound.then(|| self.editor.at_end(self.block).with_origin(self.origin))
    }

    fn value(
        &mut self,
        operands: &[ValueId],
        add: impl FnOnce(&mut Cursor<'_, 'db>) -> ValueId,
    ) -> ValueId {
        let Some(mut cursor) = self.cursor(operands, &[]) else { return self.placeholder() };
        let value = add(&mut cursor);
        if self.editor.ty(value).ty.has_unknown(self.types().db()) {
            self.fail("the operands do not suit the instruction, so its result has no type".into());
        }
        self.adopt(value)
    }

    /// A fact about a type, which must be known.
    fn fact(&mut self, ty: Ty, fact: Option<bool>, question: &str) -> bool {
        if fact.is_none() && self.misuse.is_none() {
            self.misuse = Some(self.types().unknown(ty, self.origin, question));
        }
        fact.unwrap_or(false)
    }

    fn is_trivial(&mut self, ty: Ty) -> bool {
        self.fact(ty, self.types().is_trivial(ty), "whether {} is trivial")
    }
}

/// Instructions.
impl Builder<'_> {
    /// Adds any instruction, and returns its results.
    pub fn push(&mut self, inst: Inst) -> Vec<ValueId> {
        let opaque_values = self.editor.header().opaque_values;
        let results = result_types(self.types(), opaque_values, &inst, |it| self.ty(it));
        if self.owns(inst.operands(), &[]) && results.is_none() {
            self.fail(format!("the type of this `{}` cannot be told", inst.opcode().name()));
        }
        self.push_typed(inst, &results.unwrap_or_else(|| [self.unknown()].into_iter().collect()))
    }

    /// Adds an instruction whose result types do not follow from its parts.
    pub fn push_typed(&mut self, inst: Inst, results: &[SilType]) -> Vec<ValueId> {
        let targets: Vec<BlockId> = inst.targets().map(|target| target.block).collect();
        let Some(mut cursor) = self.cursor(inst.operands(), &targets) else {
            return results.iter().map(|&ty| self.undef(ty)).collect();
        };
        let inst = cursor.push_typed(inst, results);
        self.editor.results(inst).map(|result| self.adopt(result)).collect()
    }

    /// `undef`.
    pub fn undef(&mut self, ty: SilType) -> ValueId {
        let value = self.editor.undef(ty);
        self.adopt(value)
    }

    /// `integer_literal $Builtin.Int{bits}, value`.
    pub fn integer(&mut self, bits: u32, value: i64) -> ValueId {
        self.value(&[], |cursor| cursor.integer(bits, value))
    }

    /// `builtin "name"(operands) : $result`.
    pub fn builtin(&mut self, name: &str, operands: &[ValueId], result: Ty) -> ValueId {
        let name = Immediate::Literal(Name::new(self.types().db(), &super::name::quoted(name)));
        let inst = Inst::new(Opcode::Builtin, operands.iter().copied()).with(name);
        self.value(operands, |cursor| cursor.value(inst.with(Immediate::Type(result.object()))))
    }

    /// A struct or tuple of these parts, which it consumes.
    pub fn aggregate(&mut self, ty: Ty, parts: &[ValueId]) -> ValueId {
        self.value(parts, |cursor| cursor.aggregate(ty, parts))
    }

    /// The part with this index of a tuple, struct or class. See [`Cursor::project`].
    pub fn project(&mut self, whole: ValueId, index: usize) -> ValueId {
        self.value(&[whole], |cursor| cursor.project(whole, index))
    }

    /// Calls a function that is not generic. Its type is given here and not looked up, so that
    /// building a function never waits for another, and recursion makes no cycle of queries.
    pub fn call(&mut self, callee: Name, ty: Ty, args: &[ValueId]) -> ValueId {
        self.value(args, |cursor| {
            let callee = cursor.function_ref(callee, ty);
            cursor.apply(callee, &[], args)
        })
    }

    /// An owned copy of what an address holds. If that cannot be copied, the move-only pass makes
    /// this a move or a borrow, or reports why it can be neither.
    pub fn load(&mut self, address: ValueId) -> ValueId {
        self.owns(&[address], &[]);
        let is_trivial = self.is_trivial(self.ty(address).ty);
        let qualifier = if is_trivial { Flag::Trivial } else { Flag::Copy };
        self.value(&[address], |cursor| cursor.load(qualifier, address))
    }

    /// Consumes a value into memory. Definite initialization decides whether that held one before.
    pub fn assign(&mut self, value: ValueId, address: ValueId) {
        self.push(Inst::new(Opcode::Assign, [value, address]));
    }

    /// Ends the life of an owned value. A trivial one needs no instruction.
    pub fn destroy(&mut self, value: ValueId) {
        if self.owns(&[value], &[]) && !self.is_trivial(self.ty(value).ty) {
            self.push(Inst::new(Opcode::DestroyValue, [value]));
        }
    }

    /// `br target(args)`.
    pub fn branch(&mut self, target: BlockId, args: &[ValueId]) {
        if let Some(mut cursor) = self.cursor(args, &[target]) {
            cursor.branch(target, args);
        }
    }

    /// `cond_br %condition, yes, no`. Neither block may have another predecessor.
    pub fn cond_branch(&mut self, condition: ValueId, yes: BlockId, no: BlockId) {
        if let Some(mut cursor) = self.cursor(&[condition], &[yes, no]) {
            cursor.cond_branch(condition, yes, no);
        }
    }

    /// `return %value`. A function has at most one, so several paths branch to a block for it.
    pub fn ret(&mut self, value: ValueId) {
        self.push(Inst::new(Opcode::Return, [value]));
    }

    /// `unreachable`.
    pub fn unreachable(&mut self) {
        self.push(Inst::new(Opcode::Unreachable, []));
    }
}

/// Source variables, with the markers that ask the checking passes to look at them.
impl Builder<'_> {
    /// Declares a variable without a value. Definite initialization checks that it is assigned
    /// before it is read, and just once if it is a `let`. If its type cannot be copied, the
    /// move-only pass checks that it is not used after a move.
    pub fn local(&mut self, variable: Variable, ty: Ty) -> Local {
        let lexical = (!self.is_trivial(ty)).then_some(Flag::Lexical);
        let slot = Inst::new(Opcode::AllocStack, [])
            .with_flags(lexical.into_iter().chain([Flag::VarDecl]))
            .with(Immediate::Type(ty.object()))
            .with(Immediate::Variable(Box::new(variable)));
        let slot = self.value(&[], |cursor| cursor.value(slot));
        let unset = self.mark(Opcode::MarkUninitialized, Flag::Var, slot);
        Local { slot, address: self.mark_if_noncopyable(Flag::ConsumableAndAssignable, unset) }
    }

    /// Ends a variable on the current path, and destroys whatever it still holds there. Variables
    /// end in the reverse of the order in which they were declared.
    pub fn end_local(&mut self, Local { slot, address }: Local) {
        if self.owns(&[address], &[]) && !self.is_trivial(self.ty(address).ty) {
            self.push(Inst::new(Opcode::DestroyAddr, [address]));
        }
        self.push(Inst::new(Opcode::DeallocStack, [slot]));
    }

    /// Names an `@in_guaranteed` argument, and returns the address to read it through. The
    /// move-only pass checks that nothing is moved out of it.
    pub fn borrowed(&mut self, variable: Variable, argument: ValueId) -> ValueId {
        let address = self.mark_if_noncopyable(Flag::NoConsumeOrAssign, argument);
        let mut variable = Box::new(variable);
        variable.expression = Some(Name::new(self.types().db(), "op_deref"));
        self.push(Inst::new(Opcode::DebugValue, [address]).with(Immediate::Variable(variable)));
        address
    }

    fn mark(&mut self, opcode: Opcode, kind: Flag, address: ValueId) -> ValueId {
        self.value(&[address], |it| it.value(Inst::new(opcode, [address]).with_flags([kind])))
    }

    fn mark_if_noncopyable(&mut self, kind: Flag, address: ValueId) -> ValueId {
        self.owns(&[address], &[]);
        let ty = self.ty(address).ty;
        match self.fact(ty, self.types().is_noncopyable(ty), "whether {} can be copied") {
            true => self.mark(Opcode::MarkUnresolvedNonCopyableValue, kind, address),
            false => address,
        }
    }
}
