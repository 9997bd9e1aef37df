//! Which copies of a value are alive at each of its destroys.
//!
//! A *derived* value is a copy, or a value that takes over all of a derived value's ownership. The
//! *extended range* of a value is the union of their linear live ranges.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::lexical::{LexicalValues, lexical_values};
use crate::Db;
use crate::analysis::{
    Borrows, DeadEnds, Definition, Operands, PointSet, ProgramPoints, Use, Uses, dead_end_blocks,
    liveness, program_points, uses,
};
use crate::ir::{Body, Function, InstId, Opcode, ValueId, index};
use crate::limits::effort;

/// What the copies of some values say about the destroys of those values.
pub(super) struct Copies {
    /// The destroys at which a derived value is alive.
    pub outlived: FixedBitSet,
    /// Other destroys, each with a store of a derived value that may come before it. In order.
    pub stores: Vec<(InstId, InstId)>,
    /// The values with a copy that may be given up on a path into a dead end.
    lost_in_dead_ends: FixedBitSet,
}

impl Copies {
    pub fn find(db: &dyn Db, function: Function<'_>, values: &[ValueId]) -> Copies {
        let graph = CopyGraph::of(db, function, values);
        let mut copies = Copies {
            outlived: FixedBitSet::with_capacity(graph.body.insts().len()),
            stores: Vec::new(),
            lost_in_dead_ends: graph.lost_in_dead_ends(),
        };
        let (lexical, plain): (Vec<_>, Vec<_>) =
            values.iter().partition(|&&value| graph.lexical.contains(value));
        if !plain.is_empty() {
            graph.extend_ranges(&plain, None, &mut copies);
        }
        if !lexical.is_empty() {
            graph.extend_ranges(&lexical, Some(&graph.lexical_on_all_paths()), &mut copies);
        }
        copies.stores.sort_unstable();
        copies
    }

    /// Whether a copy of the value may be given up on a path into a dead end. The value need not be
    /// destroyed on such a path, and may then be all that keeps its object alive.
    pub fn may_be_lost_in_dead_end(&self, value: ValueId) -> bool {
        self.lost_in_dead_ends.contains(index(value))
    }
}

/// Some values and all that is derived from them, outside dead ends.
struct CopyGraph<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    uses: &'db Uses,
    operands: Operands<'db>,
    borrows: Borrows<'db>,
    dead_ends: &'db DeadEnds,
    points: &'db ProgramPoints,
    lexical: &'db LexicalValues,
    /// Each value comes after those that are derived from it.
    values: Vec<ValueId>,
    /// For each value, from how many others it is directly derived.
    source_counts: Vec<u32>,
}

impl<'db> CopyGraph<'db> {
    fn of(db: &'db dyn Db, function: Function<'db>, roots: &[ValueId]) -> Self {
        let (body, dead_ends) = (function.body(db), dead_end_blocks(db, function));
        let mut graph = CopyGraph {
            db,
            function,
            body,
            uses: uses(db, function),
            operands: Operands::of(db, function),
            borrows: Borrows::of(db, function),
            dead_ends,
            points: program_points(db, function),
            lexical: lexical_values(db, function),
            values: Vec::new(),
            source_counts: vec![0; body.values().len()],
        };
        let mut seen = FixedBitSet::with_capacity(body.values().len());
        let mut pending = roots.to_vec();
        let mut values = Vec::new();
        while let Some(value) = pending.pop() {
            if let Some(definition) = Definition::of(body, value)
                && !dead_ends.contains(definition.block(body))
                && let Some(points) = graph.points.from(body, definition)
                && !seen.put(index(value))
            {
                values.push((points.start, value));
                for derived in graph.derived(value) {
                    graph.source_counts[index(derived)] += 1;
                    pending.push(derived);
                }
            }
        }
        values.sort_unstable();
        graph.values = values.into_iter().rev().map(|(_, value)| value).collect();
        graph
    }

    fn derived_through(&self, operand: Use) -> SmallVec<[ValueId; 2]> {
        let opcode = self.body[operand.inst].opcode();
        if opcode == Opcode::CopyValue {
            return self.body.results(operand.inst).collect();
        }
        // A phi may hold another object.
        if !self.operands.ownership(operand).is_consuming() || operand.phi(self.body).is_some() {
            return SmallVec::new();
        }
        // One of several parts does not keep the others alive, but each successor gets the whole.
        let results = self.borrows.forwarded_to(operand);
        if results.len() == 1 || opcode.is_terminator() { results } else { SmallVec::new() }
    }

    fn derived(&self, value: ValueId) -> SmallVec<[ValueId; 2]> {
        self.uses.of(value).iter().flat_map(|&operand| self.derived_through(operand)).collect()
    }

    fn consumes(&self, value: ValueId) -> impl Iterator<Item = Use> {
        self.uses.of(value).iter().copied().filter(|&it| self.operands.ownership(it).is_consuming())
    }

    fn is_in_dead_end(&self, operand: Use) -> bool {
        self.dead_ends.contains(self.body.block_of(operand.inst))
    }

    /// The values from which one is derived, directly or not, that is stored or is consumed in a
    /// dead end.
    fn lost_in_dead_ends(&self) -> FixedBitSet {
        let mut sources = FixedBitSet::with_capacity(self.source_counts.len());
        let mut lost = sources.clone();
        let may_lose = |it: Use| self.is_in_dead_end(it) || self.body[it.inst].as_store().is_some();
        for &value in &self.values {
            let is_source = self.derived(value).iter().any(|&it| lost.contains(index(it)));
            sources.set(index(value), is_source);
            lost.set(index(value), is_source || self.consumes(value).any(may_lose));
        }
        sources
    }

    /// The values that are lexical, or become so on every path. No later pass shortens those.
    fn lexical_on_all_paths(&self) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.source_counts.len());
        for &value in &self.values {
            let becomes_lexical = |consume| {
                let derived = self.derived_through(consume);
                !derived.is_empty() && derived.iter().all(|&it| found.contains(index(it)))
            };
            let is_lexical = self.lexical.contains(value)
                || self.consumes(value).filter(|&it| !self.is_in_dead_end(it)).all(becomes_lexical);
            found.set(index(value), is_lexical);
        }
        found
    }

    /// Compares the destroys of `roots` with their extended ranges. With `lexical`, only those
    /// values extend a range, and only memory that is lexical or global.
    fn extend_ranges(&self, roots: &[ValueId], lexical: Option<&FixedBitSet>, copies: &mut Copies) {
        let roots: FixedBitSet = roots.iter().copied().map(index).collect();
        let mut sources_left = self.source_counts.clone();
        let mut ranges: Vec<Option<Box<ExtendedRange>>> = vec![None; sources_left.len()];
        for &value in &self.values {
            let mut range = Box::<ExtendedRange>::default();
            for derived in self.derived(value).into_iter().map(index) {
                sources_left[derived] -= 1;
                let share = match sources_left[derived] {
                    0 => ranges[derived].take().map(|whole| *whole),
                    _ => ranges[derived].as_deref().map(ExtendedRange::beginning),
                };
                if let Some(share) = share {
                    range.merge(share);
                }
            }
            if roots.contains(index(value)) {
                self.judge_destroys(value, &range, copies);
            }
            if self.source_counts[index(value)] > 0 {
                if lexical.is_none_or(|lexical| lexical.contains(index(value))) {
                    let live = liveness(self.db, self.function, value);
                    range.alive.absorb(live.linear(self.db, self.function));
                }
                self.add_stores(value, lexical.is_some(), &mut range);
                ranges[index(value)] = Some(range);
            }
        }
    }

    fn judge_destroys(&self, value: ValueId, range: &ExtendedRange, copies: &mut Copies) {
        for &operand in self.uses.of(value).iter().filter(|&&it| !self.is_in_dead_end(it)) {
            let (inst, data) = (operand.inst, &self.body[operand.inst]);
            let is_plain = data.opcode() == Opcode::DestroyValue && data.flags() == <_>::default();
            let Some(point) = self.point(inst).filter(|_| is_plain) else { continue };
            if range.alive.contains(point) {
                copies.outlived.insert(index(inst));
            } else {
                let before = range.stores.range(..(point, inst)).rev().take(effort::STORED_COPIES);
                copies.stores.extend(before.map(|&(_, store)| (inst, store)));
            }
        }
    }

    fn add_stores(&self, value: ValueId, only_lexical: bool, range: &mut ExtendedRange) {
        for consume in self.consumes(value) {
            if let Some(store) = self.body[consume.inst].as_store()
                && (!only_lexical || self.lexical.contains(store.destination))
                && let Some(point) = self.point(consume.inst)
            {
                range.stores.insert((point, consume.inst));
            }
        }
    }

    /// The point of an instruction, unless it cannot be reached.
    fn point(&self, inst: InstId) -> Option<u32> {
        Some(self.points.from(self.body, Definition::After(inst))?.start)
    }
}

/// Where a value that is derived from another is alive, and where one is stored.
#[derive(Clone, Default)]
struct ExtendedRange {
    alive: PointSet,
    /// The stores, by their points.
    stores: BTreeSet<(u32, InstId)>,
}

impl ExtendedRange {
    /// Moves the smaller sets into the larger, so that no entry moves often.
    fn merge(&mut self, mut other: ExtendedRange) {
        self.alive.absorb(other.alive);
        if other.stores.len() > self.stores.len() {
            std::mem::swap(&mut self.stores, &mut other.stores);
        }
        self.stores.extend(other.stores);
    }

    /// The part of an aggregate's range that is copied for an operand. To copy all of it for each
    /// would be quadratic.
    fn beginning(&self) -> ExtendedRange {
        ExtendedRange {
            alive: self.alive.first_intervals(effort::SHARED_COPIES),
            stores: self.stores.iter().take(effort::SHARED_COPIES).copied().collect(),
        }
    }
}
