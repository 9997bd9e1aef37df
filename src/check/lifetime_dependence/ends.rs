//! What ends or changes an owner, and whether that can happen before a dependent value is used.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::regions::{Places, Site};
use super::sources::Owner;
use crate::Db;
use crate::analysis::dataflow::{FlowGraph, Max};
use crate::analysis::{
    Definition, MemoryEffect, Operands, PathId, Use, access_paths, ownership, predecessors,
    program_points, uses,
};
use crate::ir::view::AccessKind;
use crate::ir::{
    BlockId, Convention, Flag, Function, InstId, Opcode, Ownership, Projection, Trait, TypeEnv,
    ValueId,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EndKind {
    /// Its scope is over, or `consume` has ended that of a copyable variable.
    Expires,
    Consumed,
    Changed,
    /// It is read or changed, where that conflicts with an access.
    Accessed,
}

/// An instruction after which what depends on an owner must not be used.
pub(super) type End = (InstId, EndKind);

/// Whether a use copies a noncopyable value in order to consume it, as raw SIL does.
pub(super) fn is_consuming_copy(types: &TypeEnv<'_>, function: Function<'_>, at: Use) -> bool {
    let (db, body) = (types.db(), function.body(types.db()));
    let (inst, value) = (&body[at.inst], at.value(body));
    if !at.is_first()
        || inst.copied().is_none()
        || types.is_noncopyable(body.ty(value).ty) != Some(true)
    {
        return false;
    }
    let (uses, operands, paths) =
        (uses(db, function), Operands::of(db, function), access_paths(db, function));
    let is_kept = |it: Use| !body[it.inst].opcode().has(Trait::Destroys);
    if let Some(copy) = inst.as_copy_addr() {
        // A temporary that is only destroyed again stands for a borrow.
        let slot = body.defined_by(copy.destination, Opcode::AllocStack);
        let mut users = paths.uses_within(body, uses, copy.destination);
        return slot.is_none_or(|it| it.variable().is_some())
            || users.any(|it| operands.effect(it) == MemoryEffect::Take && is_kept(it));
    }
    let mut users = body.results(at.inst).flat_map(|copy| uses.of(copy));
    users.any(|&it| {
        let user = &body[it.inst];
        let only_borrows = user.as_noncopyable_mark().is_some_and(|it| !it.is_consumable)
            || user.opcode() == Opcode::PartialApply;
        operands.ownership(it).is_consuming() && is_kept(it) && !only_borrows
    })
}

/// The ends of an owner. What happens within an access is left to the check of exclusivity.
pub(super) fn ends_of(types: &TypeEnv<'_>, function: Function<'_>, owner: Owner) -> Vec<End> {
    let (body, paths) = (function.body(types.db()), access_paths(types.db(), function));
    match owner {
        Owner::Lent(_) | Owner::Inherited(_) | Owner::Trivial(_) | Owner::Unexplained(_) => {
            Vec::new()
        }
        Owner::Object(value) => object_ends(types, function, value),
        Owner::Memory(base) => {
            let is_unguarded = |at: Use| paths.enclosing_access(at.value(body)).is_none();
            memory_ends(types, function, base, is_unguarded)
        }
        Owner::Slot(base) => {
            // A `deinit` may free what a trivial field points to. The caller's variable is refilled.
            let storage = paths.value(base);
            let may_free = types.is_noncopyable(body.ty(storage).ty) == Some(true)
                && !function.convention_of(types.db(), storage).is_some_and(|it| it.is_inout());
            let mut ends = memory_ends(types, function, base, |_| true);
            ends.retain(|&(inst, kind)| match kind {
                EndKind::Consumed => may_free,
                _ => body[inst].opcode().has(Trait::Deallocates),
            });
            ends
        }
    }
}

fn object_ends(types: &TypeEnv<'_>, function: Function<'_>, object: ValueId) -> Vec<End> {
    let (db, body) = (types.db(), function.body(types.db()));
    let operands = Operands::of(db, function);
    let is_trivial = ownership(db, function).of(object) == Ownership::None;
    let kind = |at: Use| {
        let opcode = body[at.inst].opcode();
        let expires = [Trait::Destroys, Trait::Deallocates, Trait::ClosesScope];
        match opcode {
            Opcode::ExtendLifetime if is_trivial => Some(EndKind::Expires),
            _ if expires.into_iter().any(|it| opcode.has(it)) => Some(EndKind::Expires),
            _ if is_trivial || !operands.ownership(at).ends_lifetime() => None,
            _ => Some(EndKind::Consumed),
        }
    };
    let direct = uses(db, function).of(object).iter().filter_map(|&at| Some((at.inst, kind(at)?)));
    direct.chain(consuming_copies(types, function, object)).collect()
}

/// In raw SIL, a consume of a variable is still a copy of it, or of one of its borrows or fields.
fn consuming_copies(types: &TypeEnv<'_>, function: Function<'_>, object: ValueId) -> Vec<End> {
    let (db, body) = (types.db(), function.body(types.db()));
    let (uses, operands) = (uses(db, function), Operands::of(db, function));
    let (mut parts, mut found) = (vec![object], Vec::new());
    while let Some(part) = parts.pop() {
        for &at in uses.of(part) {
            // Another variable answers for itself.
            let stays = !operands.ownership(at).is_consuming() && !body[at.inst].has(Flag::VarDecl);
            match at.projected(body) {
                _ if is_consuming_copy(types, function, at) => {
                    found.push((at.inst, EndKind::Consumed))
                }
                Some((copy, Projection::Copy)) => {
                    let users = uses.of(copy).iter().map(|it| it.inst);
                    let operators = users.filter(|&it| body[it].has(Flag::AllowsDiagnostics));
                    found.extend(operators.map(|it| (it, EndKind::Expires)));
                }
                Some((inner, _)) if stays && !body.ty(inner).is_address => parts.push(inner),
                _ => {}
            }
        }
    }
    found
}

/// The ends of a piece of storage, among the uses that count.
fn memory_ends(
    types: &TypeEnv<'_>,
    function: Function<'_>,
    base: PathId,
    counts: impl Fn(Use) -> bool,
) -> Vec<End> {
    let (db, body) = (types.db(), function.body(types.db()));
    let (paths, operands) = (access_paths(db, function), Operands::of(db, function));
    let kind = |at: Use| {
        let opcode = body[at.inst].opcode();
        match operands.effect(at) {
            // What a closure does to a variable is in accesses of its own.
            _ if operands.convention(at) == Some(Convention::InoutAliasable) => None,
            _ if opcode.has(Trait::Destroys) || opcode.has(Trait::Deallocates) => {
                Some(EndKind::Expires)
            }
            MemoryEffect::Take => Some(EndKind::Consumed),
            MemoryEffect::Assign | MemoryEffect::Modify => Some(EndKind::Changed),
            _ if opcode == Opcode::MarkUnresolvedMoveAddr && at.is_source(body) => {
                Some(EndKind::Expires)
            }
            _ => is_consuming_copy(types, function, at).then_some(EndKind::Consumed),
        }
    };
    let mut ends = Vec::new();
    for at in paths.uses_under(body, uses(db, function), base).filter(|&at| counts(at)) {
        ends.extend(kind(at).map(|kind| (at.inst, kind)));
        if body[at.inst].opcode() == Opcode::LoadBorrow {
            ends.extend(body.results(at.inst).flat_map(|it| consuming_copies(types, function, it)));
        }
    }
    ends
}

/// For each block that leads to one, something that conflicts with an access to a piece of storage:
/// another access, or a closure that may make one.
pub(super) fn rivals_ahead(
    db: &dyn Db,
    function: Function<'_>,
    base: PathId,
    only_reads: bool,
) -> FxHashMap<BlockId, InstId> {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let conflicts = |&&at: &&Use| match body[at.inst].as_begin_access() {
        Some(access) => !only_reads || access.kind != AccessKind::Read,
        None => Operands::of(db, function).convention(at) == Some(Convention::InoutAliasable),
    };
    let all = paths.values_under(base).flat_map(|address| uses(db, function).of(address));
    let mut pending =
        Vec::from_iter(all.filter(conflicts).map(|at| (body.block_of(at.inst), at.inst)));
    let mut ahead = FxHashMap::default();
    while let Some((block, rival)) = pending.pop() {
        if let Entry::Vacant(entry) = ahead.entry(block) {
            entry.insert(rival);
            pending.extend(predecessors(db, function).of(block).iter().map(|&it| (it, rival)));
        }
    }
    ahead
}

/// Some uses, with the place from which on their source must hold.
pub(super) struct Demand {
    pub start: Definition,
    pub sites: Vec<Site>,
}

/// A place that matters to [`spoiled_uses`]. Those of one instruction happen in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    /// A use, with the index of its demand.
    Use(usize, Site),
    End(EndKind),
    Start,
}

/// The latest end on any path, with its program point. The point is lowered to that of each start
/// that the path has passed since, so an end in an earlier turn of a loop does not seem to follow it.
type Latest = Max<Option<(u32, End)>>;

/// The uses that an end can come before, on a path from the start of their demand. One solution
/// serves all demands.
pub(super) fn spoiled_uses(
    db: &dyn Db,
    function: Function<'_>,
    ends: &[End],
    demands: &[Demand],
) -> Vec<(Site, End)> {
    let (body, points) = (function.body(db), program_points(db, function));
    let places = Places::of(db, function);
    let Some(home) = demands.iter().map(|it| it.start).reduce(|a, b| places.common(a, b)) else {
        return Vec::new();
    };
    let point = |place| points.from(body, place).map_or(0, |it| it.start);
    let at = |place: Definition, mark| (place.block(body), point(place), mark, place);
    let mut marks = Vec::from_iter(
        ends.iter().map(|&(inst, kind)| at(Definition::After(inst), Mark::End(kind))),
    );
    for (index, demand) in demands.iter().enumerate() {
        marks.push(at(demand.start, Mark::Start));
        marks.extend(
            demand.sites.iter().map(|&it| at(Definition::After(it.inst), Mark::Use(index, it))),
        );
    }
    marks.sort_unstable_by_key(|&(block, point, mark, _)| (block, point, mark));

    let run = |block: BlockId, latest: &mut Latest, found: &mut Vec<(Site, End)>| {
        let rest = &marks[marks.partition_point(|it| it.0 < block)..];
        for &(_, here, mark, place) in rest.iter().take_while(|it| it.0 == block) {
            match (mark, place, latest.0) {
                (Mark::End(kind), Definition::After(inst), _) => {
                    latest.0 = Some((here, (inst, kind)))
                }
                (Mark::Start, _, Some((since, end))) => latest.0 = Some((since.min(here), end)),
                (Mark::Use(index, site), _, Some((since, end)))
                    if since > point(demands[index].start) =>
                {
                    found.push((site, end));
                }
                _ => {}
            }
        }
    };
    let mut blocks = Vec::from_iter(marks.iter().map(|it| it.0));
    blocks.dedup();
    let graph = FlowGraph::new(db, function, home.block(body), blocks.iter().copied());
    let solution = graph.forward(Max(None), |block, latest| run(block, latest, &mut Vec::new()));
    let mut found = Vec::new();
    for block in blocks {
        if let Some(mut latest) = solution.entry(block).copied() {
            run(block, &mut latest, &mut found);
        }
    }
    found
}
