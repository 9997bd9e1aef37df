//! Takes slots away from values that can be made where they will end up: in an aggregate, in a
//! phi, or in a result.
//!
//! A value that no phi joins with others can always be made in the memory of its user. The value
//! dominates that user, so the user's result from an earlier turn of a loop is dead by then.
//! Wherever a phi takes part, live ranges are compared, as in the coalescing of registers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Storage, StorageMap};
use crate::analysis::{PointSet, Use};
use crate::ir::view::{Store, StoreKind};
use crate::ir::{Convention, Flag, Immediate, InstId, Opcode, ValueId, index};
use crate::limits::effort::BUILT_IN_PLACE;
use crate::transform::address_lowering::forms::Form;

/// Returns, for each outermost value, when any part of its storage is in use.
pub(super) fn share(context: &Context<'_>, map: &mut StorageMap) -> FxHashMap<ValueId, PointSet> {
    let mut sharing = Sharing {
        context,
        map,
        own: FxHashMap::default(),
        total: FxHashMap::default(),
        starts: FxHashMap::default(),
        classes: FxHashMap::default(),
    };
    let parts = sharing.parts();
    sharing.nest_values(&parts);
    sharing.fill_destinations();
    sharing.measure();
    sharing.coalesce_phis();
    sharing.claim_results();
    parts.iter().for_each(|&part| sharing.nest_phi(part));
    sharing.total
}

struct Sharing<'a, 'db> {
    context: &'a Context<'db>,
    map: &'a mut StorageMap,
    /// The lifetime of each value with those of the projections out of it.
    own: FxHashMap<ValueId, PointSet>,
    /// For each outermost value, the lifetimes of all that lives in its storage.
    total: FxHashMap<ValueId, PointSet>,
    /// For each outermost value, the instruction that dominates all writes to its storage.
    starts: FxHashMap<ValueId, InstId>,
    /// For each leader of coalesced values, how many they are.
    classes: FxHashMap<ValueId, usize>,
}

impl Sharing<'_, '_> {
    /// The address-only operands of aggregates, existentials and marks, with what they go into.
    /// Outer ones come first.
    fn parts(&self) -> Vec<(Use, ValueId)> {
        let body = self.context.body;
        let mut parts = Vec::new();
        for inst in self.context.insts().rev() {
            let takes_parts = match Form::of(body[inst].opcode()) {
                Some(Form::Aggregate) => true,
                Some(Form::Project(Opcode::MarkUnresolvedNonCopyableValue)) => {
                    self.context.uses.only(body[inst].operand()).is_some()
                }
                _ => false,
            };
            let has_slot =
                |&it: &ValueId| self.map.of(it) == Some(Storage::Slot) && self.map.owns(it);
            if takes_parts && let Some(whole) = body.result(inst).filter(has_slot) {
                let operands = Use::all(body, inst).filter(|it| self.map.owns(it.value(body)));
                parts.extend(operands.map(|operand| (operand, whole)));
            }
        }
        parts
    }

    /// The leader of a value, if it has a slot that it could give up.
    fn movable(&self, value: ValueId) -> Option<ValueId> {
        let leader = self.map.leader(value);
        let is_marked = self.is_made_by(leader, Opcode::MarkUnresolvedNonCopyableValue);
        (self.map.of(leader) == Some(Storage::Slot) && self.map.owns(leader) && !is_marked)
            .then_some(leader)
    }

    fn nest_values(&mut self, parts: &[(Use, ValueId)]) {
        let Context { db, body, tree, .. } = *self.context;
        let openers = openers(self.context);
        for &(operand, whole) in parts {
            let Some(part) =
                self.movable(operand.value(body)).filter(|&it| !self.context.is_phi(it))
            else {
                continue;
            };
            let Some(maker) = self.context.makers(self.context.filled_with(self.map, part)).next()
            else {
                continue;
            };
            let exists_in_time = |(depth, outer): (usize, ValueId)| {
                let mut is_open = true;
                body.ty(outer).ty.for_each_opened(db, &mut |opened| {
                    is_open &=
                        openers.get(&opened).is_some_and(|&it| tree.precedes(body, it, maker));
                });
                // Preparing an existential may allocate, so no path may leave it half made.
                let is_finished = !self.is_made_by(outer, Opcode::InitExistentialValue)
                    || body.defining_block(outer) == Some(body.block_of(maker));
                depth < BUILT_IN_PLACE && is_open && is_finished
            };
            if self.map.containers(body, whole).enumerate().all(exists_in_time) {
                self.map.entries[part].storage = Storage::Into(operand);
            }
        }
    }

    fn is_made_by(&self, value: ValueId, opcode: Opcode) -> bool {
        self.context.body.defined_by(value, opcode).is_some()
    }

    /// Makes a value in the memory that the very next instruction initializes with it.
    fn fill_destinations(&mut self) {
        let Context { body, uses, .. } = *self.context;
        for store in self.context.insts() {
            let initializing = body[store].as_store().filter(|it| it.kind == StoreKind::Init);
            let Some(Store { source: value, .. }) = initializing else { continue };
            let Some(maker) = body.defining_inst(value).filter(|&it| index(it) + 1 == index(store))
            else {
                continue;
            };
            // A `load [take]` may read the very memory that is stored to. And a part that is built in
            // place is written before this instruction, when the destination may still hold a value.
            let is_whole = Use::all(body, maker)
                .all(|it| self.map.of(self.map.leader(it.value(body))) != Some(Storage::Into(it)));
            let is_plain = body.results(maker).len() == 1 && !body[maker].has(Flag::Take);
            if is_whole
                && is_plain
                && uses.only(value).is_some()
                && self.movable(value) == Some(value)
            {
                self.map.entries[value].storage = Storage::Stored(store);
            }
        }
    }

    fn measure(&mut self) {
        let context = self.context;
        for value in context.body.values() {
            let Some(entry) = self.map.entries.get(value).copied().filter(|it| it.owns) else {
                continue;
            };
            if matches!(self.map.of(entry.base), Some(Storage::Slot | Storage::Into(_))) {
                let (root, filler) =
                    (self.map.root(context.body, value), context.filled_with(self.map, value));
                let lifetime = context.lifetime(self.map, value);
                self.total.entry(root).or_default().absorb(lifetime.clone());
                self.own.entry(entry.base).or_default().absorb(lifetime);
                context.makers(filler).for_each(|maker| self.note_write(root, maker));
            }
        }
    }

    fn note_write(&mut self, root: ValueId, write: InstId) {
        let start = self.starts.entry(root).or_insert(write);
        *start = self.context.common_dominator(*start, write);
    }

    fn coalesce_phis(&mut self) {
        let Context { body, order, .. } = *self.context;
        let mut branches: Vec<InstId> =
            self.context.insts().filter(|&it| body[it].opcode() == Opcode::Branch).collect();
        // A move on a loop's back edge runs most often, so those edges choose first.
        branches.sort_by_key(|&branch| {
            body[branch]
                .targets()
                .all(|it| order.number(it.block) > order.number(body.block_of(branch)))
        });
        let mut conflicts = FxHashSet::default();
        for target in branches.iter().flat_map(|&branch| body[branch].targets()) {
            for (&arg, &phi) in target.args.iter().zip(body.params(target.block)) {
                let (Some(arg), Some(phi)) = (self.movable(arg), self.movable(phi)) else {
                    continue;
                };
                if arg != phi
                    && conflicts.insert((arg, phi))
                    && !self.total[&arg].overlaps(&self.total[&phi], None)
                {
                    self.coalesce(arg, phi);
                }
            }
        }
    }

    fn coalesce(&mut self, a: ValueId, b: ValueId) {
        let [in_a, in_b] = [a, b].map(|it| self.classes.remove(&it).unwrap_or(1));
        let (follower, leader) = if in_a > in_b { (b, a) } else { (a, b) };
        self.classes.insert(leader, in_a + in_b);
        self.place(follower, Storage::Coalesced(leader), leader);
    }

    fn place(&mut self, value: ValueId, storage: Storage, root: ValueId) {
        self.map.entries[value].storage = storage;
        let points = self.total.remove(&value).unwrap_or_default();
        self.total.entry(root).or_default().absorb(points);
        self.starts.remove(&value).into_iter().for_each(|start| self.note_write(root, start));
    }

    /// Gives each indirect result, and an indirect error, to the first value that leaves in it.
    fn claim_results(&mut self) {
        let Context { db, body, function, .. } = *self.context;
        let Some(signature) = function.header(db).signature(db) else { return };
        let exit = |opcode| {
            self.context
                .insts()
                .find(|&it| body[it].opcode() == opcode)
                .map(|it| body[it].operand())
        };
        let (returned, thrown) = (exit(Opcode::Return), exit(Opcode::Throw));
        let parts = match returned
            .and_then(|it| body.defined_by(it, Opcode::Tuple).map(|tuple| (it, tuple)))
        {
            Some((value, tuple)) if self.map.of(value) == Some(Storage::Scattered) => {
                tuple.operands()
            }
            _ if signature.direct_results(true).count() == 1 => returned.as_slice(),
            _ => &[],
        };
        let results =
            (0..).zip(&signature.results).filter(|(_, it)| it.convention != Convention::PackOut);
        let results = results.map(|(index, result)| (Storage::Result(index), result)).zip(parts);
        let error = signature.error.iter().map(|error| (Storage::Error, error)).zip(&thrown);
        for ((storage, output), &value) in results.chain(error) {
            if let Some(leader) =
                self.movable(value).filter(|_| output.convention == Convention::Out)
            {
                self.map.entries[leader].storage = storage;
            }
        }
    }

    /// Builds a phi, with all that is coalesced with it, in the aggregate that takes one of them.
    fn nest_phi(&mut self, (operand, whole): (Use, ValueId)) {
        let Context { db, body, .. } = *self.context;
        let is_joined = |it: &ValueId| self.classes.contains_key(it) || self.context.is_phi(*it);
        let Some(part) = self.movable(operand.value(body)).filter(is_joined) else { return };
        let (root, start) = (self.map.root(body, whole), self.starts[&part]);
        let aggregates = Vec::from_iter(std::iter::successors(Some(whole), |&inner| {
            let Some(Storage::Into(next)) = self.map.of(self.map.leader(inner)) else {
                return None;
            };
            body.result(next.inst)
        }));
        let is_fixed = |&it: &ValueId| {
            matches!(self.map.of(it), Some(Storage::Stored(_)))
                || self.is_made_by(it, Opcode::InitExistentialValue)
                || self.is_made_by(it, Opcode::MarkUnresolvedNonCopyableValue)
                || body.ty(it).ty.summary(db).has_opened
        };
        if root == part || aggregates.len() > BUILT_IN_PLACE || aggregates.iter().any(is_fixed) {
            return;
        }
        let is_payload = aggregates.iter().any(|&it| self.is_made_by(it, Opcode::Enum));
        let is_free = |points: &PointSet| {
            !(points.overlaps(&self.total[&part], Some(self.context.point(operand.inst)))
                || (is_payload && points.contains(self.context.point(start))))
        };
        // Unless a phi joins the aggregate with other values, its other fields have memory apart from
        // this one, and only the aggregate itself must not be alive.
        let is_coalesced =
            aggregates.iter().any(|&it| self.classes.contains_key(&self.map.leader(it)));
        let fits = if is_coalesced {
            is_free(&self.total[&root])
        } else {
            aggregates.iter().all(|it| is_free(&self.own[it]))
        };
        if fits {
            self.place(part, Storage::Into(operand), root);
        }
        if fits && is_payload {
            self.map.payloads.entry(start).or_default().push(part);
        }
    }
}

/// The instruction that opens each opened type.
fn openers(context: &Context<'_>) -> FxHashMap<u32, InstId> {
    let Context { db, body, .. } = *context;
    let mut openers = FxHashMap::default();
    // The instruction that opens a type dominates all others that mention it, so it comes first.
    for inst in context.insts() {
        let mut note = |opened| _ = openers.entry(opened).or_insert(inst);
        for immediate in body[inst].immediates() {
            match *immediate {
                Immediate::Opened(opened) => note(opened),
                Immediate::Type(ty) => ty.ty.for_each_opened(db, &mut note),
                _ => {}
            }
        }
    }
    openers
}
