//! From an editor's linked lists to a [`Body`], with ids that are dense and in layout order again.

use std::sync::Arc;

use super::Editor;
use crate::ir::{BlockId, Body, Function, Inst, Opcode, Value, ValueDef, ValueId, id, index};

impl<'db> Editor<'db> {
    /// The new version, or the old one if nothing was changed. Must be called inside a query.
    pub fn finish(mut self) -> Function<'db> {
        if let Some(function) = self.unchanged {
            return function;
        }
        let mut body = self.empty_body();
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
                let node = &self.nodes[index(old)];
                let data =
                    std::mem::replace(&mut self.insts[old], Inst::new(Opcode::Unreachable, []));
                let first = body.values().len() as u32;
                for (old, new) in node.results.clone().zip(first..) {
                    values[old as usize] = Some(id(new));
                }
                body.push_inst(data, node.origin, node.results.clone().map(|it| self.ty(id(it))));
                next = node.next;
            }
        }
        self.renumber_uses(&mut body, &blocks, &mut values);
        Function::new(self.db(), self.name, self.header, Arc::new(body))
    }

    /// One with just the room for what has not been removed, since it lasts as long as the version.
    fn empty_body(&self) -> Body {
        let (mut blocks, mut insts) = (0, 0);
        let mut values = self.values.values().filter(|it| it.def() == ValueDef::Undef).count();
        for block in self.blocks() {
            (blocks, values) = (blocks + 1, values + self.params(block).len());
        }
        for node in self.nodes.iter().filter(|node| node.block.is_some()) {
            (insts, values) = (insts + 1, values + node.results.len());
        }
        Body::with_capacity(blocks, insts, values)
    }

    fn renumber_uses(
        &mut self,
        body: &mut Body,
        blocks: &[Option<BlockId>],
        values: &mut [Option<ValueId>],
    ) {
        // Then a value that has a number is not replaced, and takes no look-up.
        self.replacements.keys().for_each(|&old| values[index(old)] = None);
        let mut unplaced = Vec::new();
        let first_unplaced = body.values().len();
        // Edges to a removed block lead to an empty one, which the verifier rejects.
        let (nowhere, mut leads_nowhere) = (id(body.blocks().len() as u32), false);
        for inst in body.insts.values_mut() {
            for operand in inst.operands.iter_mut() {
                *operand = values[index(*operand)].unwrap_or_else(|| {
                    let old = self.resolve(*operand);
                    *values[index(old)].get_or_insert_with(|| {
                        unplaced.push(self.values[old]);
                        id((first_unplaced + unplaced.len() - 1) as u32)
                    })
                });
            }
            inst.map_targets(|old| {
                blocks[index(old)].unwrap_or_else(|| {
                    leads_nowhere = true;
                    nowhere
                })
            });
        }
        for old in unplaced {
            let def =
                if old.def() == ValueDef::Undef { ValueDef::Undef } else { ValueDef::Missing };
            body.push_value(Value::new(old.ty(), def));
        }
        if leads_nowhere {
            body.push_block();
        }
    }
}
