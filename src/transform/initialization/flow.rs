//! Which elements of an object are initialized on entry to each block.
//!
//! Only the blocks between the object's mark and its uses are looked at, with one bit per element
//! in each.

use std::collections::BTreeSet;
use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::{ElementUse, ElementUseKind, MemoryObject, predecessors, rpo};
use crate::ir::{BlockId, Body, Function};

/// Whether something has happened on the paths to a point.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Paths {
    None,
    Some,
    All,
}

/// What has been initialized at a point. One more bit than the object has elements says whether
/// the result of `super.init` or `self.init` has been stored.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct State {
    surely: FixedBitSet,
    maybe: FixedBitSet,
}

fn bits(elements: &Range<u32>) -> Range<usize> {
    elements.start as usize..elements.end as usize
}

impl State {
    fn empty(object: &MemoryObject) -> State {
        let none = FixedBitSet::with_capacity(object.elements.len() + 1);
        State { surely: none.clone(), maybe: none }
    }

    /// The bit that says whether `self` has been replaced.
    pub fn replaced_bit(object: &MemoryObject) -> u32 {
        object.all().end
    }

    pub fn get(&self, element: u32) -> Paths {
        match (self.surely[element as usize], self.maybe[element as usize]) {
            (true, _) => Paths::All,
            (_, true) => Paths::Some,
            _ => Paths::None,
        }
    }

    pub fn has_all(&self, elements: &Range<u32>) -> bool {
        self.surely.contains_all_in_range(bits(elements))
    }

    pub fn has_any(&self, elements: &Range<u32>) -> bool {
        self.maybe.contains_any_in_range(bits(elements))
    }

    pub fn set(&mut self, elements: &Range<u32>) {
        self.surely.insert_range(bits(elements));
        self.maybe.insert_range(bits(elements));
    }

    /// Goes on with the changes of a block, which has no choice within it.
    fn then(&mut self, changes: &State) {
        self.surely.union_with(&changes.surely);
        self.maybe.union_with(&changes.surely);
    }

    fn merge(&mut self, other: &State) {
        self.surely.intersect_with(&other.surely);
        self.maybe.union_with(&other.maybe);
    }
}

/// Whether the elements count as initialized after a use. A use that needs them to be counts too,
/// so that one fault gives one error.
pub(super) fn defines(body: &Body, element_use: &ElementUse) -> bool {
    use ElementUseKind::*;
    !matches!(element_use.kind, Load | Escape | TypeOfSelf | Return)
        && defines_in(body, element_use).is_none()
}

/// The block at whose start a terminator has initialized the elements. A `try_apply` or a cast
/// does that only if it succeeds.
pub(super) fn defines_in(body: &Body, element_use: &ElementUse) -> Option<BlockId> {
    let success = body[element_use.inst].targets().next()?;
    (element_use.kind == ElementUseKind::Initialization).then_some(success.block)
}

struct Node {
    changes: State,
    /// What its terminator initializes on the way to one successor.
    on_success: Vec<(BlockId, Range<u32>)>,
    /// `None` until a path has reached the block.
    entry: Option<State>,
}

/// The solution for one object.
pub(super) struct Flow(FxHashMap<BlockId, Node>);

impl Flow {
    pub fn solve(db: &dyn Db, function: Function<'_>, object: &MemoryObject) -> Flow {
        let body = function.body(db);
        let start = body.block_of(object.mark);
        let fresh = || Node { changes: State::empty(object), on_success: Vec::new(), entry: None };
        let mut nodes =
            FxHashMap::from_iter([(start, Node { entry: Some(State::empty(object)), ..fresh() })]);
        let replaced = State::replaced_bit(object);
        let uses = object
            .uses
            .iter()
            .map(|it| (it.inst, if defines(body, it) { it.elements.clone() } else { 0..0 }));
        let stores = object.stores_to_self.iter().map(|&inst| (inst, replaced..replaced + 1));
        for (inst, elements) in
            uses.chain(stores).chain(object.releases.iter().map(|&inst| (inst, 0..0)))
        {
            nodes.entry(body.block_of(inst)).or_insert_with(fresh).changes.set(&elements);
        }
        for element_use in &object.uses {
            let node = nodes.entry(body.block_of(element_use.inst)).or_insert_with(fresh);
            node.on_success.extend(
                defines_in(body, element_use).map(|next| (next, element_use.elements.clone())),
            );
        }
        if nodes.len() == 1 {
            return Flow(nodes);
        }
        let mut pending: Vec<BlockId> =
            nodes.keys().copied().filter(|&block| block != start).collect();
        let predecessors = predecessors(db, function);
        while let Some(block) = pending.pop() {
            for &from in predecessors.of(block) {
                nodes.entry(from).or_insert_with(|| {
                    pending.push(from);
                    fresh()
                });
            }
        }
        let mut flow = Flow(nodes);
        flow.propagate(db, function, start);
        flow
    }

    fn propagate(&mut self, db: &dyn Db, function: Function<'_>, start: BlockId) {
        let order = rpo(db, function);
        let mut pending = BTreeSet::from([(order.number(start), start)]);
        while let Some((_, block)) = pending.pop_first() {
            let Some(exit) = self.exit(block) else { continue };
            // In a loop, the mark makes the object uninitialized again.
            for next in function.body(db).successors(block).filter(|&next| next != start) {
                let mut entry = exit.clone();
                let on_edge =
                    self.0[&block].on_success.iter().filter(|(target, _)| *target == next);
                on_edge.for_each(|(_, elements)| entry.set(elements));
                let Some(node) = self.0.get_mut(&next) else { continue };
                node.entry.iter().for_each(|known| entry.merge(known));
                if node.entry.as_ref() != Some(&entry) {
                    node.entry = Some(entry);
                    pending.insert((order.number(next), next));
                }
            }
        }
    }

    /// The state at the start of a block, or at the mark. `None` if no path from the mark leads there.
    pub fn entry(&self, block: BlockId) -> Option<&State> {
        self.0.get(&block)?.entry.as_ref()
    }

    pub fn exit(&self, block: BlockId) -> Option<State> {
        let mut state = self.entry(block)?.clone();
        state.then(&self.0[&block].changes);
        Some(state)
    }
}
