//! Which copies of a value, or values made from those, are alive at each of its destroys.
//!
//! Outside dead ends, a lifetime is a few intervals of the [`Timeline`], one for each consume. What
//! keeps a value alive is a union of such intervals.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::Db;
use crate::analysis::{
    Borrows, DeadEnds, LexicalValues, Operands, Regions, Timeline, Times, Use, Uses,
    dead_end_blocks, lexical_values, single_entry_regions, uses,
};
use crate::ir::{Body, Function, InstId, Opcode, ValueId, index};

/// How many intervals and stores of an aggregate each further operand learns of. Telling all to
/// each would be quadratic.
const SHARED: usize = 64;

/// How many of the stores before a destroy are tried.
const STORES: usize = 8;

/// What is known to keep the objects of each destroy alive.
pub(super) struct Keepers {
    /// The destroys that a value in SSA form outlasts.
    pub outlasted: FixedBitSet,
    /// Other destroys, each with a store of a copy that may come before it. In order.
    pub stores: Vec<(InstId, InstId)>,
    /// The values with a keeper that may let go on a path into a dead end.
    fragile: FixedBitSet,
}

impl Keepers {
    /// Finds the keepers for the destroys of some values.
    pub fn find(db: &dyn Db, function: Function<'_>, values: &[ValueId]) -> Keepers {
        let family = Family::of(db, function, values);
        let body = family.body;
        let mut keepers = Keepers {
            outlasted: FixedBitSet::with_capacity(body.insts().len()),
            stores: Vec::new(),
            fragile: family.with_heirs_that_may_fail(),
        };
        let (lexical, plain): (Vec<_>, Vec<_>) =
            values.iter().partition(|&&value| family.lexical.contains(value));
        if !plain.is_empty() {
            family.gather(&plain, None, &mut keepers);
        }
        if !lexical.is_empty() {
            family.gather(&lexical, Some(&family.bound_to_variables()), &mut keepers);
        }
        keepers.stores.sort_unstable();
        keepers
    }

    /// Whether a keeper of the value may let go on a path into a dead end, where the value itself
    /// may be left alive.
    pub fn may_fail_in_dead_end(&self, value: ValueId) -> bool {
        self.fragile.contains(index(value))
    }
}

/// Some values and their heirs: copies, and values that take over all of one's ownership.
struct Family<'db> {
    body: &'db Body,
    uses: &'db Uses,
    operands: Operands<'db>,
    borrows: Borrows<'db>,
    dead_ends: &'db DeadEnds,
    regions: &'db Regions,
    lexical: &'db LexicalValues,
    timeline: Timeline<'db>,
    /// Heirs first.
    members: Vec<ValueId>,
    /// For each value, of how many members it is an heir.
    parents: Vec<u32>,
}

impl<'db> Family<'db> {
    fn of(db: &'db dyn Db, function: Function<'db>, values: &[ValueId]) -> Self {
        let (body, dead_ends) = (function.body(db), dead_end_blocks(db, function));
        let mut family = Family {
            body,
            uses: uses(db, function),
            operands: Operands::of(db, function),
            borrows: Borrows::of(db, function),
            dead_ends,
            regions: single_entry_regions(db, function),
            lexical: lexical_values(db, function),
            timeline: Timeline::of(db, function),
            members: Vec::new(),
            parents: vec![0; body.values().len()],
        };
        let mut seen = FixedBitSet::with_capacity(body.values().len());
        let mut pending = values.to_vec();
        let mut members = Vec::new();
        while let Some(value) = pending.pop() {
            let is_doomed = body.defining_block(value).is_some_and(|it| dead_ends.contains(it));
            let time = family.timeline.of_definition(value);
            let Some(time) = time.filter(|_| !is_doomed) else { continue };
            if !seen.put(index(value)) {
                members.push((time, value));
                for heir in family.heirs(value) {
                    family.parents[index(heir)] += 1;
                    pending.push(heir);
                }
            }
        }
        members.sort_unstable();
        family.members = members.into_iter().rev().map(|(_, value)| value).collect();
        family
    }

    fn heirs_through(&self, operand: Use) -> SmallVec<[ValueId; 2]> {
        let opcode = self.body[operand.inst].opcode();
        match opcode {
            Opcode::CopyValue => self.body.results(operand.inst).collect(),
            // A phi may hold another object.
            Opcode::Branch | Opcode::CondBranch => SmallVec::new(),
            _ if !self.operands.ownership(operand).is_consuming() => SmallVec::new(),
            _ => Some(self.borrows.forwarded_to(operand))
                .filter(|heirs| heirs.len() == 1 || opcode.is_terminator())
                .unwrap_or_default(),
        }
    }

    fn heirs(&self, value: ValueId) -> SmallVec<[ValueId; 2]> {
        self.uses.of(value).iter().flat_map(|&operand| self.heirs_through(operand)).collect()
    }

    fn consumes(&self, value: ValueId) -> impl Iterator<Item = Use> {
        self.uses.of(value).iter().copied().filter(|&it| self.operands.ownership(it).is_consuming())
    }

    fn is_in_dead_end(&self, operand: Use) -> bool {
        self.dead_ends.contains(self.body.block_of(operand.inst))
    }

    /// The members with an heir, near or far, that is stored or that is consumed in a dead end.
    fn with_heirs_that_may_fail(&self) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.parents.len());
        let mut failing = found.clone();
        let may_fail =
            |it: Use| self.is_in_dead_end(it) || self.body[it.inst].opcode() == Opcode::Store;
        for &value in &self.members {
            let inherits = self.heirs(value).iter().any(|&heir| failing.contains(index(heir)));
            found.set(index(value), inherits);
            failing.set(index(value), inherits || self.consumes(value).any(may_fail));
        }
        found
    }

    /// The members that are lexical, or become so on every path. No later pass shortens those.
    fn bound_to_variables(&self) -> FixedBitSet {
        let mut bound = FixedBitSet::with_capacity(self.parents.len());
        for &value in &self.members {
            let stays_bound = |consume| {
                let heirs = self.heirs_through(consume);
                !heirs.is_empty() && heirs.iter().all(|&heir| bound.contains(index(heir)))
            };
            let is_bound = self.lexical.contains(value)
                || self.consumes(value).filter(|&it| !self.is_in_dead_end(it)).all(stays_bound);
            bound.set(index(value), is_bound);
        }
        bound
    }

    /// Records the keepers of some members. With `bound`, only those members count as keepers, and
    /// only memory that is lexical or global.
    fn gather(&self, askers: &[ValueId], bound: Option<&FixedBitSet>, keepers: &mut Keepers) {
        let askers: FixedBitSet = askers.iter().copied().map(index).collect();
        let mut waiting = self.parents.clone();
        let mut covers: Vec<Option<Box<Cover>>> = vec![None; waiting.len()];
        for &value in &self.members {
            let mut cover = Box::<Cover>::default();
            for heir in self.heirs(value) {
                waiting[index(heir)] -= 1;
                let theirs = &mut covers[index(heir)];
                let is_last = waiting[index(heir)] == 0;
                let share =
                    if is_last { theirs.take() } else { theirs.as_deref().map(Cover::part) };
                share.into_iter().for_each(|share| cover.merge(*share));
            }
            if askers.contains(index(value)) {
                self.judge_destroys(value, &cover, keepers);
            }
            if self.parents[index(value)] > 0 {
                if bound.is_none_or(|bound| bound.contains(index(value))) {
                    let ends = self.consumes(value).map(|it| it.inst);
                    cover.alive.absorb(self.timeline.lifetime(value, ends));
                }
                self.add_stores(value, bound.is_some(), &mut cover);
                covers[index(value)] = Some(cover);
            }
        }
    }

    fn judge_destroys(&self, value: ValueId, cover: &Cover, keepers: &mut Keepers) {
        for &operand in self.uses.of(value).iter().filter(|&&it| !self.is_in_dead_end(it)) {
            let (inst, data) = (operand.inst, &self.body[operand.inst]);
            let is_plain = data.opcode() == Opcode::DestroyValue && data.flags() == <_>::default();
            let position = self.regions.position(self.body, inst);
            let Some(position) = position.filter(|_| is_plain) else { continue };
            if cover.alive.contains(self.timeline.at(inst)) {
                keepers.outlasted.insert(index(inst));
            } else {
                let before = cover.stores.range(..(position, inst)).rev().take(STORES);
                keepers.stores.extend(before.map(|&(_, store)| (inst, store)));
            }
        }
    }

    fn add_stores(&self, value: ValueId, only_lexical: bool, cover: &mut Cover) {
        let body = self.body;
        for consume in self.consumes(value).filter(|it| body[it.inst].opcode() == Opcode::Store) {
            let counts = |address| !only_lexical || self.lexical.contains(address);
            if body[consume.inst].as_transfer().is_some_and(|it| counts(it.destination)) {
                let position = self.regions.position(body, consume.inst);
                cover.stores.extend(position.map(|position| (position, consume.inst)));
            }
        }
    }
}

/// Where some heir of a value is alive, and where one is stored.
#[derive(Clone, Default)]
struct Cover {
    alive: Times,
    /// Stores, by their position among the [`Regions`].
    stores: BTreeSet<(u32, InstId)>,
}

impl Cover {
    /// Moves the smaller sets into the larger, so that no entry moves often.
    fn merge(&mut self, mut other: Cover) {
        self.alive.absorb(other.alive);
        if other.stores.len() > self.stores.len() {
            std::mem::swap(&mut self.stores, &mut other.stores);
        }
        self.stores.extend(other.stores);
    }

    /// What a further operand of an aggregate learns of it.
    fn part(&self) -> Box<Cover> {
        let stores = self.stores.iter().take(SHARED).copied().collect();
        Box::new(Cover { alive: self.alive.first_intervals(SHARED), stores })
    }
}
