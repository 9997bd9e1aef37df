//! The one way to make a function version.
//!
//! Invariant: while an editor lives, every id of the version that it started from keeps its
//! meaning, so analyses of that version can guide the rewrite. [`Editor::finish`] numbers afresh.

use std::ops::{Index, Range};
use std::sync::Arc;

use la_arena::Arena;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::{Cursor, Position};
use super::{
    BlockId, Body, Function, Header, Ids, Inst, InstId, Name, Opcode, Origin, Ownership,
    ParamAttributes, SilType, TypeEnv, Value, ValueDef, ValueId, id, index,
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
        Editor {
            types: TypeEnv::of(db, function),
            unchanged: Some(function),
            blocks: blocks.collect(),
            last_block: body.blocks().next_back(),
            insts: body.insts.clone(),
            nodes: nodes.collect(),
            values: body.values.clone(),
            ..Editor::empty(db, function.name(db), function.header(db).clone())
        }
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
    pub fn clone_as(&mut self, name: Name) {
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
        Cursor::new(self, Position::Before(inst), origin)
    }

    /// A cursor that inserts after an instruction, with that instruction's origin.
    pub fn after(&mut self, inst: InstId) -> Cursor<'_, 'db> {
        let origin = self.origin(inst);
        Cursor::new(self, Position::After(inst), origin)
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
        Cursor::new(self, Position::End(block), origin)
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

    pub(super) fn create(&mut self, inst: Inst, origin: Origin, results: &[SilType]) -> InstId {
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
    pub(super) fn link(&mut self, inst: InstId, position: Position) {
        let (block, previous, next) = match position {
            Position::Before(next) => {
                (self.block_of(next), self.nodes[index(next)].previous, Some(next))
            }
            Position::After(previous) => {
                (self.block_of(previous), Some(previous), self.next_inst(previous))
            }
            Position::End(block) => (Some(block), self.blocks[index(block)].last, None),
        };
        debug_assert!(block.is_some(), "a cursor stands at a removed instruction");
        let Some(block) = block else { return };
        self.nodes[index(inst)].block = Some(block);
        self.join(block, previous, Some(inst));
        self.join(block, Some(inst), next);
    }

    /// A new, empty block at the end of the function.
    pub fn add_block(&mut self) -> BlockId {
        self.insert_block(self.last_block)
    }

    /// A new, empty block that is laid out after another.
    pub fn add_block_after(&mut self, block: BlockId) -> BlockId {
        self.insert_block(Some(block))
    }

    fn insert_block(&mut self, after: Option<BlockId>) -> BlockId {
        self.unchanged = None;
        let block = id(self.blocks.len() as u32);
        let next = after.and_then(|after| self.blocks[index(after)].next.replace(block));
        self.blocks.push(BlockNode { next, ..BlockNode::default() });
        if next.is_none() {
            self.last_block = Some(block);
        }
        block
    }

    /// Removes a block with its instructions. No edge may still lead to it.
    pub fn remove_block(&mut self, block: BlockId) {
        while let Some(first) = self.blocks[index(block)].first {
            self.remove(first);
        }
        self.unchanged = None;
        self.blocks[index(block)].is_removed = true;
    }

    /// Adds a last parameter to a block. Each branch to it needs a further argument.
    pub fn add_param(&mut self, block: BlockId, ty: SilType, ownership: Ownership) -> ValueId {
        self.insert_param(block, self.params(block).len(), ty, ownership)
    }

    /// Adds a parameter to a block, before the one that has this index.
    pub fn insert_param(
        &mut self,
        block: BlockId,
        at: usize,
        ty: SilType,
        ownership: Ownership,
    ) -> ValueId {
        self.unchanged = None;
        let param = self.values.alloc(
            Value::new(ty, ValueDef::Param(block, at as u32))
                .declared(ownership, ParamAttributes::empty()),
        );
        self.blocks[index(block)].params.insert(at, param);
        param
    }

    /// Keeps only some parameters of a block. Each branch to it must drop the others' arguments.
    pub fn retain_params(&mut self, block: BlockId, mut keep: impl FnMut(ValueId) -> bool) {
        self.unchanged = None;
        self.blocks[index(block)].params.retain(|param| keep(*param));
    }

    /// Moves an instruction and all that follow it to a new block, which is returned. The old block
    /// is left without a terminator. This costs the number of moved instructions, so split a block
    /// from its end towards its start.
    pub fn split_before(&mut self, inst: InstId) -> BlockId {
        let Some(old) = self.block_of(inst) else { return self.add_block() };
        let new = self.add_block_after(old);
        let (previous, last) = (self.nodes[index(inst)].previous, self.blocks[index(old)].last);
        self.join(old, previous, None);
        self.join(new, None, Some(inst));
        self.blocks[index(new)].last = last;
        let mut moved = Some(inst);
        while let Some(inst) = moved {
            self.nodes[index(inst)].block = Some(new);
            moved = self.next_inst(inst);
        }
        new
    }

    /// Puts a new block on the `edge`th edge out of a terminator, and returns it.
    pub fn split_edge(&mut self, terminator: InstId, edge: usize) -> Option<BlockId> {
        let target = self.insts[terminator].targets().nth(edge)?;
        let (successor, mut args) = (target.block, target.args.to_vec());
        let middle = self.add_block_after(self.block_of(terminator)?);
        if !matches!(self.insts[terminator].opcode, Opcode::Branch | Opcode::CondBranch) {
            for param in self.params(successor).to_vec() {
                args.push(self.add_param(
                    middle,
                    self.ty(param),
                    self.values[param].declared_ownership(),
                ));
            }
        }
        self.inst_mut(terminator).retarget(edge, middle, &[]);
        let origin = self.origin(terminator);
        self.at_end(middle).with_origin(origin).branch(successor, &args);
        Some(middle)
    }

    /// The new version, or the old one if nothing was changed. Must be called inside a query.
    pub fn finish(mut self) -> Function<'db> {
        if let Some(function) = self.unchanged {
            return function;
        }
        let mut body = Body::with_capacity(self.blocks.len(), self.insts.len(), self.values.len());
        let mut blocks = vec![None; self.blocks.len()];
        let mut values = vec![None; self.values.len()];
        for old in self.blocks().collect::<Vec<_>>() {
            let block = body.push_block();
            blocks[index(old)] = Some(block);
            for (position, &param) in (0..).zip(self.params(old)) {
                let was = self.values[param];
                let value = Value::new(was.ty(), ValueDef::Param(block, position))
                    .declared(was.declared_ownership(), was.attributes());
                values[index(param)] = Some(body.push_value(value));
            }
            let mut next = self.blocks[index(old)].first;
            while let Some(old) = next {
                let data =
                    std::mem::replace(&mut self.insts[old], Inst::new(Opcode::Unreachable, []));
                let inst =
                    body.push_inst(data, self.origin(old), self.results(old).map(|it| self.ty(it)));
                self.results(old)
                    .zip(body.results(inst))
                    .for_each(|(old, new)| values[index(old)] = Some(new));
                next = self.next_inst(old);
            }
        }
        self.renumber_uses(&mut body, &blocks, &mut values);
        body.shrink_to_fit();
        Function::new(self.db(), self.name, self.header, Arc::new(body))
    }

    fn renumber_uses(
        &mut self,
        body: &mut Body,
        blocks: &[Option<BlockId>],
        values: &mut [Option<ValueId>],
    ) {
        // Edges to a removed block lead to an empty one, which the verifier rejects.
        let (nowhere, mut leads_nowhere) = (id(body.blocks().len() as u32), false);
        for inst in body.insts() {
            for at in 0..body[inst].operands.len() {
                let old = self.resolve(body[inst].operands[at]);
                let new = *values[index(old)].get_or_insert_with(|| {
                    let is_undef = self.values[old].def() == ValueDef::Undef;
                    body.push_value(Value::new(
                        self.ty(old),
                        if is_undef { ValueDef::Undef } else { ValueDef::Missing },
                    ))
                });
                body.inst_mut(inst).operands[at] = new;
            }
            body.inst_mut(inst).map_targets(|old| {
                blocks[index(old)].unwrap_or_else(|| {
                    leads_nowhere = true;
                    nowhere
                })
            });
        }
        if leads_nowhere {
            body.push_block();
        }
    }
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
