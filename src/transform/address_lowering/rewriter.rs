//! The walk over the function, where code is added, and the address of each value.
//!
//! Invariant: old instructions stay in place until the end, and new code goes before one of them.
//! So what the analyses say of the old version holds throughout.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::forms::Form;
use super::storage_map::{Extents, Point, Storage, StorageMap};
use crate::analysis::{Dominators, Ownerships, Use, Uses, dominators, ownership, rpo, uses};
use crate::ir::{
    BlockId, Body, Cursor, Editor, Flag, Function, FunctionType, Immediate, Inst, InstId, Opcode,
    Origin, Ownership, Ty, ValueId, ValueMap, id,
};
use crate::{Code, Db, Diagnostic};

pub(super) type Rewritten<T = ()> = Result<T, Diagnostic>;

/// An instruction that ends something: `end_borrow`, `dealloc_stack` and their like.
pub(super) type Closing = (Opcode, ValueId);

pub(super) struct Rewriter<'db> {
    pub db: &'db dyn Db,
    pub function: Function<'db>,
    pub body: &'db Body,
    pub map: &'db StorageMap,
    pub ownership: &'db Ownerships,
    pub uses: &'db Uses,
    pub extents: Extents<'db>,
    pub editor: Editor<'db>,
    pub signature: FunctionType,
    /// The argument for each indirect result, by the result's index.
    pub results: FxHashMap<u32, ValueId>,
    pub error: Option<ValueId>,
    tree: &'db Dominators,
    /// The old instruction before which code is now added.
    anchor: InstId,
    origin: Origin,
    /// What [`ends_of`](Self::ends_of) has found, which all operands of an instruction share.
    current_ends: OnceCell<Rc<[Point]>>,
    /// The address of each value, with the block in which it was computed.
    addresses: ValueMap<(ValueId, BlockId)>,
    /// What ends at each point, in the order in which it began.
    closings: FxHashMap<Point, Vec<Closing>>,
    obsolete: Vec<InstId>,
}

impl<'db> Rewriter<'db> {
    pub fn run(
        db: &'db dyn Db,
        function: Function<'db>,
        map: &'db StorageMap,
    ) -> Rewritten<Function<'db>> {
        let body = function.body(db);
        let signature = function.header(db).signature(db).cloned().unwrap_or_default();
        let mut rewriter = Rewriter {
            db,
            function,
            body,
            map,
            ownership: ownership(db, function),
            uses: uses(db, function),
            extents: Extents::of(db, function, map),
            editor: Editor::new(db, function),
            signature: signature.without_pattern(db),
            results: FxHashMap::default(),
            error: None,
            tree: dominators(db, function),
            anchor: id(0),
            origin: Origin::FUNCTION,
            current_ends: OnceCell::new(),
            addresses: ValueMap::default(),
            closings: FxHashMap::default(),
            obsolete: Vec::new(),
        };
        rewriter.editor.header_mut().opaque_values = false;
        rewriter.lower_arguments()?;
        for &block in rpo(db, function).blocks() {
            body.insts_of(block).try_for_each(|inst| rewriter.step(inst))?;
        }
        let Rewriter { mut editor, obsolete, .. } = rewriter;
        obsolete.into_iter().for_each(|inst| editor.remove(inst));
        Ok(editor.finish())
    }

    fn step(&mut self, inst: InstId) -> Rewritten {
        (self.anchor, self.origin) = (inst, self.body.origin(inst));
        self.current_ends.take();
        self.close(Point::Before(inst));
        self.allocate_slots(inst);
        self.map.projected_before(inst).iter().try_for_each(|&it| self.address(it).map(drop))?;
        match Form::of(self.body[inst].opcode()) {
            Some(Form::Call) => self.lower_call(inst),
            Some(Form::CoroutineCall) => self.lower_coroutine_call(inst),
            Some(Form::Closure) => self.lower_closure(inst),
            Some(Form::Yield) => self.lower_yield(inst),
            Some(Form::Return) => self.lower_return(inst),
            Some(Form::Throw) => self.lower_throw(inst),
            Some(Form::Branch) => self.lower_branch(inst),
            Some(Form::CastBranch) => self.lower_cast_branch(inst),
            Some(Form::ForcedCast) => self.lower_forced_cast(inst),
            form => self.lower_value_inst(inst, form),
        }?;
        self.anchor = inst;
        self.close(Point::Leaving(inst));
        Ok(())
    }

    fn allocate_slots(&mut self, inst: InstId) {
        let slots = self.map.slots();
        let first = slots.partition_point(|slot| slot.start < inst);
        for slot in slots[first..].iter().take_while(|slot| slot.start == inst) {
            let ty = Immediate::Type(self.body.ty(slot.value));
            let allocation = Inst::new(Opcode::AllocStack, []).with(ty);
            let address = self
                .cursor()
                .value(allocation.with_flags(slot.is_lexical.then_some(Flag::Lexical)));
            self.set_address(slot.value, address);
            self.close_at(&slot.ends, &[(Opcode::DeallocStack, address)]);
        }
    }

    /// Arranges for instructions to be added at some points, the last of them first.
    pub fn close_at(&mut self, points: &[Point], closings: &[Closing]) {
        for &point in points {
            self.closings.entry(point).or_default().extend(closings);
        }
    }

    /// Arranges for instructions to be added once nothing depends on a value that is defined here.
    pub fn close_after_uses(&mut self, value: ValueId, closings: &[Closing]) -> Rewritten {
        let uses = self.extents.dependent_uses(value);
        let is_borrowed = |phi| self.ownership.of(phi) == Ownership::Guaranteed;
        if uses.iter().any(|it| it.phi(self.body).is_some_and(is_borrowed)) {
            return Err(self.unsupported(
                "a value that is borrowed from memory cannot be passed to a guaranteed phi",
            ));
        }
        let users = uses.iter().map(|it| it.inst).chain(self.body.defining_inst(value));
        let ends = self.extents.ends(self.anchor, users);
        self.close_at(&ends, closings);
        Ok(())
    }

    fn close(&mut self, point: Point) {
        for (opcode, operand) in self.closings.remove(&point).into_iter().flatten().rev() {
            self.cursor().effect(opcode, operand);
        }
    }

    pub fn cursor(&mut self) -> Cursor<'_, 'db> {
        self.editor.before(self.anchor).with_origin(self.origin)
    }

    /// Adds code at the start of a block from now on.
    pub fn continue_in(&mut self, block: BlockId) {
        self.anchor = self.body.insts_of(block).next().unwrap_or(self.anchor);
    }

    pub fn discard(&mut self, inst: InstId) {
        self.obsolete.push(inst);
    }

    pub fn unsupported(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Code::Unsupported, self.origin, message)
    }

    /// The error for an instruction that breaks a rule which was not verified.
    pub fn malformed(&self, inst: InstId) -> Diagnostic {
        let message = format!(
            "this `{}` does not fit the types of its values",
            self.body[inst].opcode().name()
        );
        Diagnostic::new(Code::InvalidIr, self.origin, message)
    }

    /// Whether an old value is an object that moves to memory.
    pub fn is_opaque(&self, value: ValueId) -> bool {
        self.map.is_opaque(self.editor.ty(value))
    }

    pub fn is_trivial(&self, ty: Ty) -> Rewritten<bool> {
        let types = self.editor.types();
        types.is_trivial(ty).ok_or_else(|| types.unknown(ty, self.origin, "whether {} is trivial"))
    }

    pub fn set_address(&mut self, value: ValueId, address: ValueId) {
        self.addresses.insert(value, (address, self.body.block_of(self.anchor)));
    }

    /// The address of an opaque value. Projections into aggregates are made when first needed.
    pub fn address(&mut self, value: ValueId) -> Rewritten<ValueId> {
        let here = self.body.block_of(self.anchor);
        if let Some(&(address, _)) =
            self.addresses.get(value).filter(|(_, block)| self.tree.dominates(*block, here))
        {
            return Ok(address);
        }
        let known = match self.map.of(value) {
            Some(Storage::Coalesced(leader)) => Some(self.address(leader)?),
            Some(Storage::Into(operand)) => Some(self.part_address(operand)?),
            Some(Storage::Result(index)) => self.results.get(&index).copied(),
            Some(Storage::Error) => self.error,
            Some(Storage::Stored(store)) => self.body[store].as_transfer().map(|it| it.destination),
            _ => None,
        };
        let Some(address) = known else {
            return Ok(self.editor.undef(self.editor.ty(value).ty.address()));
        };
        self.set_address(value, address);
        Ok(address)
    }

    /// Where an operand of an aggregate, existential or mark belongs within the result.
    pub fn part_address(&mut self, operand: Use) -> Rewritten<ValueId> {
        let inst = &self.body[operand.inst];
        let whole = self.body.result(operand.inst).ok_or_else(|| self.malformed(operand.inst))?;
        let whole = self.address(whole)?;
        let part = self.body.ty(operand.value(self.body)).ty;
        let projection = match (inst.opcode(), inst.member(), inst.types().next()) {
            (Opcode::Enum, Some(case), _) => {
                Inst::new(Opcode::InitEnumDataAddr, [whole]).with(Immediate::Member(case))
            }
            (Opcode::InitExistentialValue, _, Some(concrete)) => {
                Inst::new(Opcode::InitExistentialAddr, [whole]).with(Immediate::Type(concrete))
            }
            (Opcode::MarkUnresolvedNonCopyableValue, ..) => {
                Inst::new(inst.opcode(), [whole]).with_flags(inst.flags().iter())
            }
            _ => return self.field_address(whole, operand.operand()),
        };
        Ok(self.project(projection, part))
    }

    /// The address of a tuple's element or a struct's field.
    pub fn field_address(&mut self, whole: ValueId, index: usize) -> Rewritten<ValueId> {
        let (ty, types) = (self.editor.ty(whole).ty, self.editor.types());
        if types.element(ty, index).is_none()
            && types.decl(ty).is_none_or(|it| it.fields.len() <= index)
        {
            return Err(types.unknown(ty, self.origin, "the fields of {}"));
        }
        Ok(self.cursor().project(whole, index))
    }

    /// Adds an instruction whose one result is the address of a value of this type.
    pub fn project(&mut self, projection: Inst, ty: Ty) -> ValueId {
        let inst = self.cursor().push_typed(projection, &[ty.address()]);
        let first = self.editor.results(inst).next();
        first.unwrap_or_else(|| self.editor.undef(ty.address()))
    }

    /// The points right after the instruction that is being lowered; for a coroutine or a closure on
    /// the stack, after its end.
    pub fn ends_of(&self, inst: InstId) -> Rc<[Point]> {
        let find = || {
            let later = self.extents.continuation(inst);
            self.extents.ends(inst, later.iter().map(|it| it.inst).chain([inst])).into()
        };
        self.current_ends.get_or_init(find).clone()
    }
}
