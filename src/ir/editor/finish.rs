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
        Function::new(self.db(), self.name, self.header, Arc::new(body))
    }

    /// One with just the room for what has not been removed, since it lasts as long as the version.
    fn empty_body(&self) -> Body {
        let (mut blocks, mut insts) = (0, 0);
        let mut values = self.values.values().filter(|it| it.def() == ValueDef::Undef).count();
        for block in self.blocks() {
            (blocks, values) = (blocks + 1, values + self.params(block).len());
            let first = self.blocks[index(block)].first;
            for inst in std::iter::successors(first, |&it| self.next_inst(it)) {
                (insts, values) = (insts + 1, values + self.results(inst).len());
            }
        }
        Body::with_capacity(blocks, insts, values)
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
