//! Adding, removing and splitting blocks, and changing their parameters.

use super::{BlockNode, Editor};
use crate::ir::{
    BlockId, InstId, Opcode, Ownership, ParamAttributes, SilType, Value, ValueDef, ValueId, id,
    index,
};

/// Blocks and their parameters.
impl Editor<'_> {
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
}
