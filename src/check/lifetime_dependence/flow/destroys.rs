//! The destroys that use a dependent value. Those are the ones that run a `deinit`.

use super::Walk;
use crate::analysis::Use;
use crate::check::lifetime_dependence::ends::is_consuming_copy;
use crate::ir::{InstId, Opcode, ValueId};

impl Walk<'_> {
    pub(super) fn visit_destroy(&mut self, inst: InstId) {
        let at = Use::new(inst, 0);
        let (value, boxed) = (at.value(self.body), self.variable_in_box(at.value(self.body)));
        let held = self.body.ty(boxed.map_or(value, |base| self.paths.value(base))).ty;
        if self.body[inst].opcode() != Opcode::EndLifetime && self.types.has_dependent_deinit(held)
        {
            let node = match boxed {
                Some(base) => Some(self.read(base, inst)),
                None if self.is_consumed_by_copy(value) => None,
                None => self.input(at).map(|it| it.node),
            };
            if let Some(node) = node {
                self.flow.graph.nodes[node].uses.push(inst);
            }
        }
        self.empty_taken(inst);
    }

    /// Whether raw SIL destroys an object that the move checker may find consumed by then.
    fn is_consumed_by_copy(&mut self, value: ValueId) -> bool {
        !self.body.ty(value).is_address
            && *self.consumed.entry(value).or_insert_with(|| {
                let mut uses = self.paths.derived_from(value).flat_map(|it| self.uses.of(it));
                uses.any(|&at| is_consuming_copy(&self.types, self.function, at))
            })
    }
}
