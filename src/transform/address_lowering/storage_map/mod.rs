//! Where each address-only value lives once it is in memory.
//!
//! Invariant: two values share memory only if one is part of the other, or if no path has both
//! alive at once. [`origins`] finds the values whose definition gives them memory, [`sharing`]
//! places the others, and [`extent`] finds where the stack slots that remain begin and end.

mod extent;
mod origins;
mod sharing;

pub(crate) use extent::Extents;
pub use extent::{Point, Slot};

use rustc_hash::{FxHashMap, FxHashSet};

use super::opaque_types::opaque_types;

use crate::analysis::{
    self, Definition, Dominators, Operands, Ownerships, PointSet, Predecessors, ProgramPoints, Rpo,
    Use, Uses,
};
use crate::ir::{
    Body, Function, InstId, Opcode, Ownership, SilType, Ty, TypeEnv, ValueDef, ValueId, ValueMap,
};
use crate::{Db, Diagnostic};

/// The memory that holds an address-only value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Storage {
    /// A stack slot of its own.
    Slot,
    /// The indirect argument that it arrives in.
    Argument,
    /// The function's result with this index.
    Result(u32),
    /// The function's indirect error.
    Error,
    /// What it is borrowed from: an address, an error's box, or a coroutine's yield.
    Borrowed,
    /// The storage of this operand of its definition, or a part of it.
    OutOf(ValueId),
    /// A part of the storage of the aggregate or existential that this use builds.
    Into(Use),
    /// The storage of another value, with which a phi has joined it.
    Coalesced(ValueId),
    /// The destination of this store, which is its only use.
    Stored(InstId),
    /// None: it is the tuple of several results, each of which has its own.
    Scattered,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Entry {
    storage: Storage,
    /// Whether consuming the value takes it out of its storage.
    owns: bool,
    /// The outermost value that it is projected out of, or itself if it is no projection.
    base: ValueId,
    /// The value before all `move_value`s that lead to it, or itself if there are none.
    unmoved: ValueId,
}

/// The storage of a function's address-only values.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct StorageMap {
    opaque_types: FxHashSet<Ty>,
    entries: ValueMap<Entry>,
    slots: Vec<Slot>,
    /// Coalesced values in an enum's payload, by the instruction that dominates all writes to them.
    payloads: FxHashMap<InstId, Vec<ValueId>>,
}

impl StorageMap {
    /// The storage of a value, if it is an address-only object that reachable code defines.
    pub fn of(&self, value: ValueId) -> Option<Storage> {
        self.entries.get(value).map(|entry| entry.storage)
    }

    /// Whether the function's values of this type are objects that move to memory.
    pub(crate) fn is_opaque(&self, ty: SilType) -> bool {
        !ty.is_address && self.opaque_types.contains(&ty.ty)
    }

    /// Whether consuming the value takes it out of its storage. If not, that makes a copy.
    pub(crate) fn owns(&self, value: ValueId) -> bool {
        self.entries.get(value).is_some_and(|entry| entry.owns)
    }

    /// The stack slots, in the order of the instructions that they are allocated before.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    /// The payloads whose address must be computed before an instruction. Only an enum that holds
    /// no value may be projected so, and therefore all paths have to share one projection.
    pub(crate) fn projected_before(&self, inst: InstId) -> &[ValueId] {
        self.payloads.get(&inst).map_or(&[], Vec::as_slice)
    }

    /// The representative of the coalesced values that have exactly the memory of this one.
    pub(crate) fn leader(&self, value: ValueId) -> ValueId {
        let mut leader = self.entries.get(value).map_or(value, |entry| entry.unmoved);
        while let Some(Storage::Coalesced(next)) = self.of(leader) {
            leader = next;
        }
        leader
    }

    /// The outermost value whose storage holds this one.
    pub(crate) fn root(&self, body: &Body, value: ValueId) -> ValueId {
        let base = self.entries.get(value).map_or(value, |entry| entry.base);
        self.containers(body, base).last().unwrap_or(base)
    }

    /// The leaders whose storage a value is built in, from its own outwards.
    fn containers(&self, body: &Body, value: ValueId) -> impl Iterator<Item = ValueId> {
        std::iter::successors(Some(self.leader(value)), |&inner| match self.of(inner) {
            Some(Storage::Into(operand)) => body.result(operand.inst).map(|it| self.leader(it)),
            _ => None,
        })
    }
}

/// Gives storage to each address-only value of a function in ownership SSA. The map is empty for a
/// function without opaque values. A type that is not known to be loadable counts as address-only.
///
/// Slots are placed for a function without critical edges.
#[salsa::tracked]
pub fn storage<'db>(db: &'db dyn Db, function: Function<'db>) -> Result<StorageMap, Diagnostic> {
    let _timer = crate::Timer::start(db, "storage");
    if !function.header(db).opaque_values {
        return Ok(StorageMap::default());
    }
    let mut map = StorageMap { opaque_types: opaque_types(db, function)?, ..StorageMap::default() };
    if map.opaque_types.is_empty() {
        return Ok(map);
    }
    let context = Context::of(db, function);

    origins::classify(&context, &mut map)?;
    let occupied = sharing::share(&context, &mut map);
    map.slots = extent::slots(&context, &map, &occupied);
    Ok(map)
}

/// A function with the analyses that storage rests on.
struct Context<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    types: TypeEnv<'db>,
    order: &'db Rpo,
    predecessors: &'db Predecessors,
    tree: &'db Dominators,
    points: &'db ProgramPoints,
    uses: &'db Uses,
    ownership: &'db Ownerships,
    operands: Operands<'db>,
}

impl<'db> Context<'db> {
    fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        Context {
            db,
            function,
            body: function.body(db),
            types: TypeEnv::of(db, function),
            order: analysis::rpo(db, function),
            predecessors: analysis::predecessors(db, function),
            tree: analysis::dominators(db, function),
            points: analysis::program_points(db, function),
            uses: analysis::uses(db, function),
            ownership: analysis::ownership(db, function),
            operands: Operands::of(db, function),
        }
    }

    /// The reachable instructions, each after those that dominate it.
    fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> {
        self.order.blocks().iter().flat_map(|&block| self.body.insts_of(block))
    }

    fn is_reachable(&self, inst: InstId) -> bool {
        self.order.is_reachable(self.body.block_of(inst))
    }

    /// The instructions that make a value: its definition, or the terminators that lead to it.
    fn makers(&self, value: ValueId) -> impl Iterator<Item = InstId> {
        let blocks = match self.body[value].def() {
            ValueDef::Param(block, _) => self.predecessors.of(block),
            _ => &[],
        };
        let terminators = blocks.iter().filter_map(|&block| self.body.terminator(block));
        self.body
            .defining_inst(value)
            .into_iter()
            .chain(terminators.filter(|&it| self.is_reachable(it)))
    }

    /// The latest instruction that is, or dominates, each of two.
    fn common_dominator(&self, a: InstId, b: InstId) -> InstId {
        let block = self.tree.common(self.body.block_of(a), self.body.block_of(b));
        let inside = [a, b].into_iter().filter(|&it| self.body.block_of(it) == block).min();
        inside.or(self.body.terminator(block)).unwrap_or(a)
    }

    fn is_phi(&self, value: ValueId) -> bool {
        self.makers(value)
            .next()
            .is_some_and(|it| matches!(self.body[it].opcode(), Opcode::Branch | Opcode::CondBranch))
    }

    /// The value whose making fills this one's memory: the tuple of a call's results, or itself.
    fn filled_with(&self, map: &StorageMap, value: ValueId) -> ValueId {
        let whole = self.body.defined_by(value, Opcode::DestructureTuple).map(|it| it.operand());
        whole.filter(|&it| map.of(it) == Some(Storage::Scattered)).unwrap_or(value)
    }

    fn point(&self, inst: InstId) -> u32 {
        self.points.at(self.body, inst)
    }

    /// When an owning value, or a scope, needs its memory: from the instruction that writes it to
    /// its [ends](Self::ends).
    fn lifetime(&self, map: &StorageMap, value: ValueId) -> PointSet {
        let Context { db, function, body, .. } = *self;
        // Linear liveness finds no end for a value without ownership. And it ends an argument of a
        // coroutine at the call, although the coroutine may read the memory until it has finished.
        let is_coroutine = |it: &Use| body[it.inst].opcode() == Opcode::BeginApply;
        let is_irregular = self.ownership.of(value) == Ownership::None
            || self.uses.of(value).iter().any(is_coroutine);
        let mut points = match Definition::of(body, value).filter(|_| is_irregular) {
            Some(definition) => {
                let ends = self.ends(value).into_iter().map(Definition::After);
                self.points.between(body, definition, ends)
            }
            None => analysis::liveness(db, function, value).linear(db, function),
        };
        let filler = self.filled_with(map, value);
        if let Some(destructure) = body.defining_inst(value).filter(|_| filler != value) {
            let filled = Definition::of(body, filler).and_then(|it| self.points.from(body, it));
            points.insert(filled.map_or(0..0, |it| it.start..self.point(destructure)));
        }
        if !self.is_phi(filler) {
            self.makers(filler).for_each(|it| points.insert(self.point(it)..self.point(it) + 1));
        }
        points
    }

    /// The token of a `begin_apply`, whose uses end the coroutine.
    fn token(&self, call: InstId) -> Option<ValueId> {
        self.body.results(call).rev().find(|&it| !self.body.ty(it).is_address)
    }

    /// The instructions after which an owning value, or a scope, needs its memory no more.
    fn ends(&self, value: ValueId) -> Vec<InstId> {
        let is_unmanaged = self.ownership.of(value) == Ownership::None;
        let mut ends = Vec::new();
        for &operand in self.uses.of(value) {
            if !is_unmanaged && !self.operands.ownership(operand).ends_lifetime() {
                continue;
            }
            // A coroutine may leave an argument in the caller's memory for as long as it runs.
            if self.body[operand.inst].opcode() == Opcode::BeginApply {
                let token = self.token(operand.inst);
                ends.extend(token.iter().flat_map(|&it| self.uses.of(it)).map(|it| it.inst));
            } else {
                ends.push(operand.inst);
            }
        }
        ends.retain(|&end| self.is_reachable(end));
        ends
    }
}
