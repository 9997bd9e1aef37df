//! The one way to make a function version.
//!
//! Invariant: while an editor lives, every id of the version that it started from keeps its
//! meaning, so analyses of that version can guide the rewrite. [`Editor::finish`] numbers afresh.

mod blocks;
mod cursor;
mod finish;

use std::ops::{Index, Range};

use la_arena::Arena;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::cursor::Anchor;
pub use self::cursor::Cursor;
use super::{
    BlockId, Function, Header, Ids, Inst, InstId, Name, Origin, Ownership, ParamAttributes,
    SilType, TypeEnv, Value, ValueDef, ValueId, id, index,
};
use crate::Db;

/// An instruction's place in its block's linked list. A removed one has no block.
#[derive(Clone)]
struct Node {
    block: Option<BlockId>,
    previous: Option<InstId>,
    next: Option<InstId>,
    origin: Origin,
    results: Range<u32>,
}

#[derive(Clone, Default)]
struct BlockNode {
    params: SmallVec<[ValueId; 4]>,
    first: Option<InstId>,
    last: Option<InstId>,
    /// The block that is laid out after it.
    next: Option<BlockId>,
    is_removed: bool,
}

/// A function that is being rewritten, or built from nothing. Each change costs constant time.
pub struct Editor<'db> {
    types: TypeEnv<'db>,
    /// The version to hand back, for as long as nothing has changed.
    unchanged: Option<Function<'db>>,
    name: Name,
    header: Header,
    blocks: Vec<BlockNode>,
    last_block: Option<BlockId>,
    insts: Arena<Inst>,
    nodes: Vec<Node>,
    values: Arena<Value>,
    replacements: FxHashMap<ValueId, ValueId>,
}

impl<'db> Editor<'db> {
    /// Starts from a version. This copies its body, so a pass first looks whether it has work to do.
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        let body = function.body(db);
        let blocks = body.blocks().map(|block| BlockNode {
            params: body.params(block).into(),
            first: body.insts_of(block).next(),
            last: body.insts_of(block).next_back(),
            next: Some(index(block) + 1)
                .filter(|&at| at < body.blocks.len())
                .map(|at| id(at as u32)),
            is_removed: false,
        });
        let nodes = (0..).zip(&body.placements).map(|(at, placement): (u32, _)| {
            let siblings = &body.blocks[placement.block].insts;
            Node {
                block: Some(placement.block),
                previous: (at > siblings.start).then(|| id(at - 1)),
                next: (at + 1 < siblings.end).then(|| id(at + 1)),
                origin: placement.origin,
                results: body.result_range(id(at)),
            }
        });
        let mut editor = Editor {
            types: TypeEnv::of(db, function),
            unchanged: Some(function),
            blocks: blocks.collect(),
            last_block: body.blocks().next_back(),
            insts: Arena::with_capacity(with_room(body.insts.len())),
            nodes: Vec::with_capacity(with_room(body.insts.len())),
            values: Arena::with_capacity(with_room(body.values.len())),
            ..Editor::empty(db, function.name(db), function.header(db).clone())
        };
        editor.insts.alloc_many(body.insts.values().cloned());
        editor.nodes.extend(nodes);
        editor.values.alloc_many(body.values.values().copied());
        editor
    }

    /// Starts a function that has no blocks.
    pub fn empty(db: &'db dyn Db, name: Name, header: Header) -> Self {
        Editor {
            types: TypeEnv::new(db, header.generics(db)),
            unchanged: None,
            name,
            header,
            blocks: Vec::new(),
            last_block: None,
            insts: Arena::new(),
            nodes: Vec::new(),
            values: Arena::new(),
            replacements: FxHashMap::default(),
        }
    }

    /// The database.
    pub fn db(&self) -> &'db dyn Db {
        self.types.db()
    }

    /// The facts about the function's types.
    pub fn types(&self) -> &TypeEnv<'db> {
        &self.types
    }

    /// The function's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The function's header, to change.
    pub fn header_mut(&mut self) -> &mut Header {
        self.unchanged = None;
        &mut self.header
    }

    /// Makes the result a function of its own, whose origins refer to the source of this one.
    pub(crate) fn clone_as(&mut self, name: Name) {
        let source = std::mem::replace(&mut self.name, name);
        self.header_mut().cloned_from.get_or_insert(source);
    }

    /// The type of a value.
    pub fn ty(&self, value: ValueId) -> SilType {
        self.values[value].ty()
    }

    /// The values that an instruction defines.
    pub fn results(&self, inst: InstId) -> impl Ids<Value> + use<> {
        self.nodes[index(inst)].results.clone().map(id)
    }

    /// The instruction whose result a value is.
    pub(crate) fn definition(&self, value: ValueId) -> Option<&Inst> {
        match self[value].def() {
            ValueDef::Result(inst, _) => Some(&self[inst]),
            _ => None,
        }
    }

    /// The source instruction that an instruction came from.
    pub fn origin(&self, inst: InstId) -> Origin {
        self.nodes[index(inst)].origin
    }

    /// The block that now holds an instruction, unless it was removed.
    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        self.nodes[index(inst)].block
    }

    /// The instruction that now follows another in its block.
    pub fn next_inst(&self, inst: InstId) -> Option<InstId> {
        self.nodes[index(inst)].next
    }

    /// The instructions that a block now holds.
    pub fn insts_of(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        std::iter::successors(self.blocks[index(block)].first, |&inst| self.next_inst(inst))
    }

    /// The last instruction of a block, if it is a terminator.
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self.blocks[index(block)].last.filter(|&last| self.insts[last].opcode.is_terminator())
    }

    /// The parameters that a block now has.
    pub fn params(&self, block: BlockId) -> &[ValueId] {
        &self.blocks[index(block)].params
    }

    /// The blocks that are left, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        let entry = self.last_block.map(|_| id(0));
        let all = std::iter::successors(entry, |&block| self.blocks[index(block)].next);
        all.filter(|&block| !self.blocks[index(block)].is_removed)
    }

    /// A cursor that inserts before an instruction, with that instruction's origin.
    pub fn before(&mut self, inst: InstId) -> Cursor<'_, 'db> {
        let origin = self.origin(inst);
        Cursor::new(self, Anchor::Before(inst), origin)
    }

    /// A cursor that inserts after an instruction, with that instruction's origin.
    pub fn after(&mut self, inst: InstId) -> Cursor<'_, 'db> {
        let origin = self.origin(inst);
        Cursor::new(self, Anchor::After(inst), origin)
    }

    /// A cursor that inserts at the start of a block, with the origin of what is there.
    pub fn at_start(&mut self, block: BlockId) -> Cursor<'_, 'db> {
        match self.blocks[index(block)].first {
            Some(first) => self.before(first),
            None => self.at_end(block),
        }
    }

    /// A cursor that inserts at the end of a block, but before its terminator if it has one.
    pub fn at_end(&mut self, block: BlockId) -> Cursor<'_, 'db> {
        if let Some(terminator) = self.terminator(block) {
            return self.before(terminator);
        }
        let origin =
            self.blocks[index(block)].last.map_or(Origin::FUNCTION, |last| self.origin(last));
        Cursor::new(self, Anchor::End(block), origin)
    }

    /// An instruction, to change in place. The types of its results stay as they are.
    pub fn inst_mut(&mut self, inst: InstId) -> &mut Inst {
        self.unchanged = None;
        &mut self.insts[inst]
    }

    /// Gives a value another type.
    pub fn set_ty(&mut self, value: ValueId, ty: SilType) {
        self.value_mut(value).set_ty(ty);
    }

    /// Gives a block's parameter another ownership and other attributes.
    pub fn redeclare_param(
        &mut self,
        param: ValueId,
        ownership: Ownership,
        attributes: ParamAttributes,
    ) {
        let value = self.value_mut(param);
        *value = value.declared(ownership, attributes);
    }

    fn value_mut(&mut self, value: ValueId) -> &mut Value {
        self.unchanged = None;
        &mut self.values[value]
    }

    /// A new `undef`.
    pub fn undef(&mut self, ty: SilType) -> ValueId {
        self.values.alloc(Value::new(ty, ValueDef::Undef))
    }

    /// Makes every use of `old` a use of `new`, also the uses that are added later. It takes effect
    /// in [`finish`](Self::finish); until then [`resolve`](Self::resolve) tells what a value will be.
    pub fn replace_uses(&mut self, old: ValueId, new: ValueId) {
        let (old, new) = (self.resolve(old), self.resolve(new));
        if old != new {
            self.unchanged = None;
            self.replacements.insert(old, new);
        }
    }

    /// The value that stands for another after all replacements so far.
    pub fn resolve(&mut self, value: ValueId) -> ValueId {
        let mut end = value;
        while let Some(&next) = self.replacements.get(&end) {
            end = next;
        }
        let mut link = value;
        while link != end {
            link = self.replacements.insert(link, end).unwrap_or(end);
        }
        end
    }

    /// Lets the operands of an instruction be what they [resolve](Self::resolve) to.
    pub(crate) fn resolve_operands(&mut self, inst: InstId) {
        for at in 0..self.insts[inst].operands.len() {
            self.insts[inst].operands[at] = self.resolve(self.insts[inst].operands[at]);
        }
    }

    /// The blocks that a block's terminator now leads to, once per edge.
    pub(crate) fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.terminator(block)
            .into_iter()
            .flat_map(|last| self.insts[last].targets())
            .map(|it| it.block)
    }

    /// Removes an instruction. Its data stays readable. Uses of its results must go too.
    pub fn remove(&mut self, inst: InstId) {
        let node = &mut self.nodes[index(inst)];
        let Some(block) = node.block.take() else { return };
        let (previous, next) = (node.previous.take(), node.next.take());
        self.join(block, previous, next);
    }

    /// Removes an instruction with one result and lets its first operand stand for that result.
    pub fn bypass(&mut self, inst: InstId) {
        if let (Some(result), Some(&operand)) =
            (self.results(inst).next(), self.insts[inst].operands.first())
        {
            self.replace_uses(result, operand);
        }
        self.remove(inst);
    }

    /// Makes two instructions neighbours, or one of them an end of its block.
    fn join(&mut self, block: BlockId, previous: Option<InstId>, next: Option<InstId>) {
        self.unchanged = None;
        match previous {
            Some(previous) => self.nodes[index(previous)].next = next,
            None => self.blocks[index(block)].first = next,
        }
        match next {
            Some(next) => self.nodes[index(next)].previous = previous,
            None => self.blocks[index(block)].last = previous,
        }
    }

    fn create(&mut self, inst: Inst, origin: Origin, results: &[SilType]) -> InstId {
        let inst = self.insts.alloc(inst);
        let first = self.values.len() as u32;
        for (position, &ty) in (0..).zip(results) {
            self.values.alloc(Value::new(ty, ValueDef::Result(inst, position)));
        }
        let results = first..self.values.len() as u32;
        self.nodes.push(Node { block: None, previous: None, next: None, origin, results });
        inst
    }

    /// Links an instruction in. Beside a removed instruction it stays unlinked, and the verifier
    /// reports the uses of its results.
    fn link(&mut self, inst: InstId, anchor: Anchor) {
        let (block, previous, next) = match anchor {
            Anchor::Before(next) => {
                (self.block_of(next), self.nodes[index(next)].previous, Some(next))
            }
            Anchor::After(previous) => {
                (self.block_of(previous), Some(previous), self.next_inst(previous))
            }
            Anchor::End(block) => (Some(block), self.blocks[index(block)].last, None),
        };
        debug_assert!(block.is_some(), "a cursor stands at a removed instruction");
        let Some(block) = block else { return };
        self.nodes[index(inst)].block = Some(block);
        self.join(block, previous, Some(inst));
        self.join(block, Some(inst), next);
    }
}

/// A capacity to which most passes need not add.
fn with_room(length: usize) -> usize {
    length + length / 4 + 4
}

impl Index<InstId> for Editor<'_> {
    type Output = Inst;

    fn index(&self, inst: InstId) -> &Inst {
        &self.insts[inst]
    }
}

impl Index<ValueId> for Editor<'_> {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value]
    }
}
