//! Restores the rule that stack memory is freed in the reverse order of its allocation.
//!
//! A deallocation that comes too early is put off until all that lies above it has been freed.
//! Memory then lives longer, and what it holds does not.

use fixedbitset::FixedBitSet;

use crate::Db;
use crate::ir::{BlockId, Body, Editor, Function, InstId, ValueId, index};

/// Moves deallocations later until they nest, in time linear in the function.
///
/// Each allocation must be freed once on each path to an exit. It returns the version that it got
/// if they nest already, and must be called inside a query.
pub fn fix_stack_nesting<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let body = function.body(db);
    let mut walk = Walk {
        db,
        body,
        is_ossa: function.header(db).is_ossa,
        stack: Vec::new(),
        states: vec![Allocation::Free; body.values().len()],
        trail: Vec::new(),
        early: Vec::new(),
        late: Vec::new(),
    };
    walk.run();
    if walk.early.is_empty() {
        return function;
    }
    let mut editor = Editor::new(db, function);
    for (after, delayed) in walk.late {
        let mut cursor = editor.after(after);
        delayed.into_iter().for_each(|dealloc| _ = cursor.push(body[dealloc].clone()));
    }
    walk.early.into_iter().for_each(|dealloc| editor.remove(dealloc));
    editor.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Allocation {
    Free,
    Live,
    /// This instruction would have freed it, but something lay above it.
    Delayed(InstId),
}

/// A depth-first walk that carries one stack, and undoes its changes on the way back. Paths that
/// meet have the same stack, so each block is visited once.
struct Walk<'a> {
    db: &'a dyn Db,
    body: &'a Body,
    is_ossa: bool,
    stack: Vec<ValueId>,
    states: Vec<Allocation>,
    /// Each change of a state, with the state before it.
    trail: Vec<(ValueId, Allocation)>,
    early: Vec<InstId>,
    /// The deallocations to repeat after another.
    late: Vec<(InstId, Vec<InstId>)>,
}

impl Walk<'_> {
    fn run(&mut self) {
        let mut seen = FixedBitSet::with_capacity(self.body.blocks().len());
        let mut pending: Vec<(BlockId, usize)> =
            Vec::from_iter(self.body.entry().map(|entry| (entry, 0)));
        while let Some((block, trail_length)) = pending.pop() {
            if !seen.put(index(block)) {
                self.undo_to(trail_length);
                self.body.insts_of(block).for_each(|inst| self.step(inst));
                pending.extend(self.body.successors(block).map(|next| (next, self.trail.len())));
            }
        }
    }

    fn set(&mut self, slot: ValueId, state: Allocation) -> Allocation {
        let old = std::mem::replace(&mut self.states[index(slot)], state);
        match (old, state) {
            (Allocation::Free, _) => self.stack.push(slot),
            (_, Allocation::Free) => _ = self.stack.pop(),
            _ => {}
        }
        old
    }

    fn change(&mut self, slot: ValueId, state: Allocation) {
        let old = self.set(slot, state);
        self.trail.push((slot, old));
    }

    fn undo_to(&mut self, length: usize) {
        while self.trail.len() > length
            && let Some((slot, old)) = self.trail.pop()
        {
            self.set(slot, old);
        }
    }

    fn step(&mut self, inst: InstId) {
        let data = &self.body[inst];
        if data.allocates_stack(self.db, self.is_ossa)
            && let Some(slot) = self.body.result(inst)
        {
            return self.change(slot, Allocation::Live);
        }
        let Some(slot) = self
            .body
            .freed_from_stack(self.db, data)
            .filter(|&slot| self.states[index(slot)] == Allocation::Live)
        else {
            return;
        };
        if self.stack.last() != Some(&slot) {
            self.early.push(inst);
            return self.change(slot, Allocation::Delayed(inst));
        }
        self.change(slot, Allocation::Free);
        let mut delayed = Vec::new();
        while let Some(&below) = self.stack.last()
            && let Allocation::Delayed(dealloc) = self.states[index(below)]
        {
            delayed.push(dealloc);
            self.change(below, Allocation::Free);
        }
        if !delayed.is_empty() {
            self.late.push((inst, delayed));
        }
    }
}
