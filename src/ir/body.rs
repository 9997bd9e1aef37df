//! The blocks, instructions and values of one function version.
//!
//! Invariant: ids are dense and in layout order. So a block's instructions are a range of ids, and
//! of two instructions in a block the one with the smaller id runs first.

use std::ops::{Index, Range};

use la_arena::{Arena, ArenaMap, Idx, RawIdx};
use serde::{Deserialize, Serialize};

use super::opcode::OpcodeSet;
use super::{Immediate, Inst, Opcode, OperandList, SilType, Trait, Value, ValueDef};

/// A block of a [`Body`].
pub type BlockId = Idx<Block>;
/// An instruction of a [`Body`].
pub type InstId = Idx<Inst>;
/// A value of a [`Body`].
pub type ValueId = Idx<Value>;
/// A dense table with an entry per block.
pub type BlockMap<T> = ArenaMap<BlockId, T>;
/// A dense table with an entry per instruction.
pub type InstMap<T> = ArenaMap<InstId, T>;
/// A dense table with an entry per value.
pub type ValueMap<T> = ArenaMap<ValueId, T>;

/// Which instruction of the function's source an instruction came from.
///
/// In a function that was read from text it is the instruction's index. A host chooses its own
/// numbers, and maps them to its own spans.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Origin(u32);

impl Origin {
    /// The function as a whole.
    pub const FUNCTION: Origin = Origin(u32::MAX);

    /// The origin with this number.
    pub fn new(number: u32) -> Self {
        Origin(number)
    }

    /// Its number, unless it is [`Origin::FUNCTION`].
    pub fn number(self) -> Option<u32> {
        (self != Origin::FUNCTION).then_some(self.0)
    }
}

/// A basic block.
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub struct Block {
    pub(super) params: OperandList,
    pub(super) insts: Range<u32>,
    /// Where the results of its last instruction end.
    results_end: u32,
}

/// Where an instruction sits, and what it defines.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub(super) struct Placement {
    #[serde(with = "super::stored::as_index")]
    pub block: BlockId,
    pub origin: Origin,
    /// Its results end where those of the next instruction in the block start.
    pub first_result: u32,
}

/// The code of a function. A declaration has no blocks.
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
pub struct Body {
    #[serde(with = "super::stored::as_list")]
    pub(super) blocks: Arena<Block>,
    #[serde(with = "super::stored::as_list")]
    pub(super) insts: Arena<Inst>,
    pub(super) placements: Vec<Placement>,
    #[serde(with = "super::stored::as_list")]
    pub(super) values: Arena<Value>,
    /// Those of its instructions, so that a pass sees at once whether it has work.
    opcodes: OpcodeSet,
}

/// The id with an index.
pub(crate) fn id<T>(index: u32) -> Idx<T> {
    Idx::from_raw(RawIdx::from_u32(index))
}

/// The index of an id, for tables that are plain vectors or bit sets.
pub fn index<T>(id: Idx<T>) -> usize {
    id.into_raw().into_u32() as usize
}

/// A run of consecutive ids.
pub trait Ids<T>: DoubleEndedIterator<Item = Idx<T>> + ExactSizeIterator + Clone {}

impl<T, I: DoubleEndedIterator<Item = Idx<T>> + ExactSizeIterator + Clone> Ids<T> for I {}

impl Body {
    /// Whether the function is only declared.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// The entry block, whose parameters are the function's arguments.
    pub fn entry(&self) -> Option<BlockId> {
        self.blocks().next()
    }

    /// The function's arguments.
    pub fn arguments(&self) -> &[ValueId] {
        self.entry().map_or(&[], |entry| self.params(entry))
    }

    /// All blocks, in layout order.
    pub fn blocks(&self) -> impl Ids<Block> + use<> {
        (0..self.blocks.len() as u32).map(id)
    }

    /// All instructions, in layout order.
    pub fn insts(&self) -> impl Ids<Inst> + use<> {
        (0..self.insts.len() as u32).map(id)
    }

    /// All values.
    pub fn values(&self) -> impl Ids<Value> + use<> {
        (0..self.values.len() as u32).map(id)
    }

    /// The instructions with one opcode, in layout order.
    pub fn insts_with(&self, opcode: Opcode) -> impl Iterator<Item = InstId> {
        let searched = if self.has(opcode) { self.insts.len() } else { 0 };
        let insts = self.insts.iter().take(searched);
        insts.filter(move |(_, inst)| inst.opcode == opcode).map(|(id, _)| id)
    }

    /// Whether any instruction has an opcode.
    pub(crate) fn has(&self, opcode: Opcode) -> bool {
        self.opcodes.contains(opcode)
    }

    /// Whether the opcode of any instruction passes a test.
    pub(crate) fn has_any(&self, test: impl FnMut(Opcode) -> bool) -> bool {
        self.opcodes.iter().any(test)
    }

    /// The parameters of a block.
    pub fn params(&self, block: BlockId) -> &[ValueId] {
        &self.blocks[block].params
    }

    /// The instructions of a block, in order.
    pub fn insts_of(&self, block: BlockId) -> impl Ids<Inst> + use<> {
        self.blocks[block].insts.clone().map(id)
    }

    /// The instructions of its block that come before an instruction, in order.
    pub(crate) fn insts_before(&self, inst: InstId) -> impl Ids<Inst> + use<> {
        (self.blocks[self.block_of(inst)].insts.start..index(inst) as u32).map(id)
    }

    /// The last instruction of a block, if it is a terminator, as it is in verified code.
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.insts_of(block).next_back().filter(|&last| self[last].opcode.is_terminator())
    }

    /// The terminators that leave the function, in layout order.
    pub(crate) fn exits(&self) -> impl Iterator<Item = InstId> {
        let terminators = self.blocks().filter_map(|block| self.terminator(block));
        terminators.filter(|&it| self[it].opcode.has(Trait::Exits))
    }

    /// The blocks that a block's terminator leads to, once per edge.
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> {
        let immediates = self.terminator(block).map_or(&[][..], |last| self[last].immediates());
        immediates.iter().filter_map(|immediate| match immediate {
            Immediate::Target(block, _) => Some(*block),
            _ => None,
        })
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.placements[index(inst)].block
    }

    /// The source instruction that an instruction came from.
    pub fn origin(&self, inst: InstId) -> Origin {
        self.placements[index(inst)].origin
    }

    /// The values that an instruction defines.
    pub fn results(&self, inst: InstId) -> impl Ids<Value> + use<> {
        self.result_range(inst).map(id)
    }

    pub(super) fn result_range(&self, inst: InstId) -> Range<u32> {
        let Placement { block, first_result, .. } = self.placements[index(inst)];
        let next = self.placements.get(index(inst) + 1).filter(|next| next.block == block);
        first_result..next.map_or_else(|| self.blocks[block].results_end, |next| next.first_result)
    }

    /// The first value that an instruction defines.
    pub fn result(&self, inst: InstId) -> Option<ValueId> {
        self.results(inst).next()
    }

    /// The type of a value.
    pub fn ty(&self, value: ValueId) -> SilType {
        self.values[value].ty()
    }

    /// The instruction that defines a value, unless it is a parameter or `undef`.
    pub fn defining_inst(&self, value: ValueId) -> Option<InstId> {
        match self.values[value].def() {
            ValueDef::Result(inst, _) => Some(inst),
            _ => None,
        }
    }

    /// The instruction that defines a value, if it has this opcode.
    pub fn defined_by(&self, value: ValueId, opcode: Opcode) -> Option<&Inst> {
        self.defining_inst(value).map(|inst| &self[inst]).filter(|inst| inst.opcode == opcode)
    }

    /// The block in which a value is defined, unless it is `undef`.
    pub fn defining_block(&self, value: ValueId) -> Option<BlockId> {
        match self.values[value].def() {
            ValueDef::Param(block, _) => Some(block),
            ValueDef::Result(inst, _) => Some(self.block_of(inst)),
            ValueDef::Undef | ValueDef::Missing => None,
        }
    }

    /// Where to point for a value: at its instruction, or at the first one of its block.
    pub fn origin_of_value(&self, value: ValueId) -> Origin {
        let first = || self.insts_of(self.defining_block(value)?).next();
        self.defining_inst(value).or_else(first).map_or(Origin::FUNCTION, |inst| self.origin(inst))
    }

    /// The number that printing gives each value. As in Swift's output, an instruction without
    /// results takes a number too.
    pub fn printed_numbers(&self) -> ValueMap<u32> {
        self.values().zip(self.numbers_in_print()).filter_map(|(id, it)| Some((id, it?))).collect()
    }

    /// The same by a value's index. An `undef` has none.
    pub(crate) fn numbers_in_print(&self) -> Vec<Option<u32>> {
        let (mut numbers, mut next) = (vec![None; self.values.len()], 0);
        for block in self.blocks() {
            for &param in self.params(block) {
                (numbers[index(param)], next) = (Some(next), next + 1);
            }
            for inst in self.insts_of(block) {
                let results = self.result_range(inst);
                let first = next;
                next += results.len().max(1) as u32;
                results.zip(first..).for_each(|(at, number)| numbers[at as usize] = Some(number));
            }
        }
        numbers
    }

    /// Gives the name that printing gives a value, such as `%4`.
    pub(crate) fn printed_names(&self) -> impl Fn(ValueId) -> String {
        let numbers = self.printed_numbers();
        move |value| numbers.get(value).map_or("undef".to_owned(), |it| format!("%{it}"))
    }

    pub(crate) fn with_capacity(blocks: usize, insts: usize, values: usize) -> Self {
        Body {
            blocks: Arena::with_capacity(blocks),
            insts: Arena::with_capacity(insts),
            placements: Vec::with_capacity(insts),
            values: Arena::with_capacity(values),
            opcodes: OpcodeSet::default(),
        }
    }

    /// Starts the next block.
    pub(crate) fn push_block(&mut self) -> BlockId {
        let end = self.insts.len() as u32;
        self.blocks.alloc(Block { params: Default::default(), insts: end..end, results_end: 0 })
    }

    /// Adds a value, and lists it in its block if it is a parameter.
    pub(crate) fn push_value(&mut self, value: Value) -> ValueId {
        let id = self.values.alloc(value);
        if let ValueDef::Param(block, _) = value.def() {
            self.blocks[block].params.push(id);
        }
        id
    }

    /// Adds an instruction to the last block, with results of these types.
    pub(crate) fn push_inst(
        &mut self,
        inst: Inst,
        origin: Origin,
        results: impl IntoIterator<Item = SilType>,
    ) -> InstId {
        let block = id(self.blocks.len() as u32 - 1);
        self.opcodes.insert(inst.opcode);
        let inst = self.insts.alloc(inst);
        let first = self.values.len() as u32;
        for (position, ty) in (0..).zip(results) {
            self.values.alloc(Value::new(ty, ValueDef::Result(inst, position)));
        }
        self.placements.push(Placement { block, origin, first_result: first });
        self.blocks[block].results_end = self.values.len() as u32;
        self.blocks[block].insts.end += 1;
        inst
    }

    /// Its opcode must stay.
    pub(crate) fn inst_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.insts[inst]
    }

    pub(crate) fn set_ty(&mut self, value: ValueId, ty: SilType) {
        self.values[value].set_ty(ty);
    }

    /// Its bytes, short of the rare long list of operands and of debug variables.
    pub(super) fn heap_size(&self) -> usize {
        let immediates: usize = self.insts.values().map(|it| it.immediates.heap_size()).sum();
        self.blocks.len() * size_of::<Block>()
            + self.insts.len() * (size_of::<Inst>() + size_of::<Placement>())
            + self.values.len() * size_of::<Value>()
            + immediates
    }

    /// Moves each table to memory of its own size. An allocator need not give back the tail of a
    /// block that shrinks, and a body outlives many edits.
    pub(crate) fn shrink_to_fit(&mut self) {
        fn trim<T>(arena: &mut Arena<T>) {
            let mut exact = Arena::with_capacity(arena.len());
            exact.alloc_many(std::mem::take(arena).into_iter().map(|(_, item)| item));
            *arena = exact;
        }
        trim(&mut self.blocks);
        trim(&mut self.insts);
        trim(&mut self.values);
        self.placements = self.placements.to_vec();
    }
}

impl Index<InstId> for Body {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl Index<ValueId> for Body {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_exists_once_per_instruction_or_value_stays_small() {
        let sizes =
            [size_of::<Inst>(), size_of::<Placement>(), size_of::<Value>(), size_of::<Immediate>()];
        assert_eq!(sizes, [32, 12, 16, 16]);
    }
}
