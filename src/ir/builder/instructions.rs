//! The lower level: one instruction at a time, with ownership in the host's hands.

use smallvec::SmallVec;

use super::Builder;
use crate::ir::{
    BlockId, Convention, Flag, Immediate, Inst, Name, Opcode, SilType, Ty, ValueId, Variable,
    quoted, result_types,
};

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

/// Single instructions. The host consumes or destroys each owned result itself.
impl Builder<'_> {
    /// Adds any instruction, and returns its results.
    pub fn push(&mut self, inst: Inst) -> Vec<ValueId> {
        let opaque_values = self.draft.editor.header().opaque_values;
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
        self.draft.editor.results(inst).map(|result| self.adopt(result)).collect()
    }

    /// `undef`.
    pub fn undef(&mut self, ty: SilType) -> ValueId {
        let value = self.draft.editor.undef(ty);
        self.adopt(value)
    }

    /// `integer_literal $Builtin.Int{bits}, value`.
    pub fn integer(&mut self, bits: u32, value: i64) -> ValueId {
        self.value(&[], |cursor| cursor.integer(bits, value))
    }

    /// `builtin "name"(operands) : $result`.
    pub fn builtin(&mut self, name: &str, operands: &[ValueId], result: Ty) -> ValueId {
        let name = Immediate::Literal(Name::new(self.types().db(), &quoted(name)));
        let inst = Inst::new(Opcode::Builtin, operands.iter().copied()).with(name);
        self.value(operands, |cursor| cursor.value(inst.with(Immediate::Type(result.object()))))
    }

    /// A struct or tuple of these parts, which it consumes.
    pub fn aggregate(&mut self, ty: Ty, parts: &[ValueId]) -> ValueId {
        self.value(parts, |cursor| cursor.aggregate(ty, parts))
    }

    /// The part with this index of a tuple, struct or class. See [`Cursor::project`](crate::ir::Cursor::project).
    pub fn project(&mut self, whole: ValueId, index: usize) -> ValueId {
        self.value(&[whole], |cursor| cursor.project(whole, index))
    }

    /// Calls a function that is not generic. Its type is given here and not looked up, so that
    /// building a function never waits for another, and recursion makes no cycle of queries.
    ///
    /// An address serves for an `@in_guaranteed` parameter, with opaque values too.
    pub fn call(&mut self, callee: Name, ty: Ty, args: &[ValueId]) -> ValueId {
        let (db, opaque_values) = (self.db(), self.has_opaque_values());
        let params = ty.as_function(db).into_iter().flat_map(|it| it.arguments(opaque_values));
        let (mut args, mark) = (args.to_vec(), self.draft.cleanups.len());
        for (arg, param) in args.iter_mut().zip(params) {
            if opaque_values && param.convention == Convention::InGuaranteed {
                *arg = self.borrowed_object(*arg);
            }
        }
        let result = self.value(&args, |cursor| {
            let callee = cursor.function_ref(callee, ty);
            cursor.apply(callee, &[], &args)
        });
        self.pop_cleanups(mark);
        result
    }

    /// An owned copy of what an address holds. If that cannot be copied, the move-only pass makes
    /// this a move or a borrow, or reports why it can be neither. The object that
    /// [`borrowed`](Self::borrowed) gives with opaque values is read in the same way.
    pub fn load(&mut self, address: ValueId) -> ValueId {
        self.owns(&[address], &[]);
        let is_trivial = self.is_trivial(self.ty(address).ty);
        let qualifier = if is_trivial { Flag::Trivial } else { Flag::Copy };
        match (self.ty(address).is_address, is_trivial) {
            (true, _) => self.value(&[address], |cursor| cursor.load(qualifier, address)),
            (false, true) => address,
            (false, false) => self.unary(Opcode::CopyValue, address),
        }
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

/// Variables whose ends the host places itself, with the markers that the checking passes need.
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

    /// Names an `@in_guaranteed` argument, and returns what to [`load`](Self::load) it through: an
    /// address, or with opaque values the object. The move-only pass checks that nothing is moved
    /// out of it.
    pub fn borrowed(&mut self, variable: Variable, argument: ValueId) -> ValueId {
        let value = match self.ty(argument).is_address {
            true => self.mark_if_noncopyable(Flag::NoConsumeOrAssign, argument),
            false => argument,
        };
        self.describe(variable, value);
        value
    }
}

/// Shorthands for the rest of the builder.
impl Builder<'_> {
    /// Adds an instruction that has one result.
    pub(super) fn emit(&mut self, inst: Inst) -> ValueId {
        let operands: SmallVec<[ValueId; 4]> = inst.operands().into();
        self.value(&operands, |cursor| cursor.value(inst))
    }

    pub(super) fn unary(&mut self, opcode: Opcode, operand: ValueId) -> ValueId {
        self.emit(Inst::new(opcode, [operand]))
    }

    pub(super) fn effect(&mut self, opcode: Opcode, operand: ValueId) {
        self.push(Inst::new(opcode, [operand]));
    }

    pub(super) fn cast(&mut self, opcode: Opcode, operand: ValueId, to: SilType) -> ValueId {
        self.value(&[operand], |cursor| cursor.cast(opcode, operand, to))
    }

    pub(super) fn describe(&mut self, mut variable: Variable, value: ValueId) {
        if self.ty(value).is_address {
            variable.expression = Some(self.name("op_deref"));
        }
        let variable = Immediate::Variable(Box::new(variable));
        self.push(Inst::new(Opcode::DebugValue, [value]).with(variable));
    }

    pub(super) fn mark(&mut self, opcode: Opcode, kind: Flag, value: ValueId) -> ValueId {
        self.emit(Inst::new(opcode, [value]).with_flags([kind]))
    }

    pub(super) fn mark_if_noncopyable(&mut self, kind: Flag, value: ValueId) -> ValueId {
        self.owns(&[value], &[]);
        match self.is_noncopyable(self.ty(value).ty) {
            true => self.mark(Opcode::MarkUnresolvedNonCopyableValue, kind, value),
            false => value,
        }
    }
}
