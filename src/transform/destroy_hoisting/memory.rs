//! Whether a stored copy is still in memory at a destroy.
//!
//! It is if the store dominates the destroy and nothing between them can write there. Any call or
//! `deinit` can, unless the memory is the function's own and its address does not escape.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::copies::Copies;
use crate::Db;
use crate::analysis::dataflow::{FlowGraph, Max};
use crate::analysis::{
    Base, MemoryEffect, Operands, PathId, access_paths, dominators, program_points, uses,
};
use crate::ir::{BlockId, Convention, Function, InstId, Opcode, index};

/// The destroys that free nothing, since a value or a place in memory holds the same objects.
pub(super) fn hoistable_destroys(
    db: &dyn Db,
    function: Function<'_>,
    copies: &Copies,
) -> FixedBitSet {
    let mut hoistable = copies.outlived.clone();
    if copies.stores.is_empty() {
        return hoistable;
    }
    let (body, paths) = (function.body(db), access_paths(db, function));
    let mut by_base: BTreeMap<PathId, Vec<(InstId, InstId)>> = BTreeMap::new();
    let mut all = copies.stores.clone();
    all.retain(|&(destroy, store)| dominators(db, function).precedes(body, store, destroy));
    for &(destroy, store) in &all {
        if let Some(path) = body[store].as_store().and_then(|it| paths.path(it.destination)) {
            by_base.entry(paths.base(path)).or_default().push((destroy, store));
        }
    }
    for (base, stores) in by_base {
        if let Some(writes) = writes_to_local_memory(db, function, base) {
            hoistable.extend(destroys_before_writes(db, function, &stores, writes));
        }
    }

    // Every write may reach the other memory. A destroy that is already known to free nothing runs
    // no `deinit`, and so does not count as a write.
    all.retain(|&(destroy, _)| !hoistable.contains(index(destroy)));
    if !all.is_empty() {
        let is_write =
            |&it: &InstId| !hoistable.contains(index(it)) && body[it].may_write_memory(db);
        let writes = body.insts().filter(is_write).collect();
        hoistable.extend(destroys_before_writes(db, function, &all, writes));
    }
    hoistable
}

/// All that may take from or replace some storage, unless a callee or a `deinit` could know it.
fn writes_to_local_memory(
    db: &dyn Db,
    function: Function<'_>,
    base: PathId,
) -> Option<Vec<InstId>> {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let (uses, operands) = (uses(db, function), Operands::of(db, function));
    match (paths.base_kind(base)?, function.convention_of(db, paths.value(base))) {
        (Base::Stack, _) | (_, Some(Convention::Inout | Convention::In | Convention::Out)) => {}
        _ => return None,
    }
    let mut writes = Vec::new();
    for &operand in paths.values_under(base).flat_map(|address| uses.of(address)) {
        let user = &body[operand.inst];
        // A closure or a coroutine may write at any time until it ends.
        if matches!(
            user.opcode(),
            Opcode::PartialApply | Opcode::BeginApply | Opcode::MarkFunctionEscape
        ) {
            return None;
        }
        match operands.effect(operand) {
            MemoryEffect::Escape => return None,
            MemoryEffect::Project if operand.projected(body).is_none() => return None,
            MemoryEffect::Read if operands.convention(operand).is_some() => {}
            _ if user.may_write_memory(db) => writes.push(operand.inst),
            _ => {}
        }
    }
    Some(writes)
}

/// The earliest point from which on no path has written to some memory.
type UnwrittenSince = Max<u32>;

/// Of some destroys, each with a store that dominates it, the indices of those that follow their
/// store with none of `writes` between. The pairs are in order.
fn destroys_before_writes(
    db: &dyn Db,
    function: Function<'_>,
    pairs: &[(InstId, InstId)],
    mut writes: Vec<InstId>,
) -> Vec<usize> {
    let (body, points) = (function.body(db), program_points(db, function));
    // Nothing matters before the first store, nor where paths from elsewhere join in.
    let tree = dominators(db, function);
    let homes = pairs.iter().map(|&(_, store)| body.block_of(store));
    let Some(home) = homes.reduce(|a, b| tree.common(a, b)) else { return Vec::new() };
    writes.sort_unstable();
    let mut events = writes.clone();
    events.extend(pairs.iter().flat_map(|&(destroy, store)| [destroy, store]));
    events.sort_unstable();
    events.dedup();

    // What runs between a store and a destroy that it dominates is dominated by the store too, and
    // so has a later point.
    let run = |block: BlockId, since: &mut UnwrittenSince, found: &mut dyn FnMut(InstId)| {
        let rest = &events[events.partition_point(|&it| body.block_of(it) < block)..];
        for &inst in rest.iter().take_while(|&&it| body.block_of(it) == block) {
            let rest = &pairs[pairs.partition_point(|&(destroy, _)| destroy < inst)..];
            let mut stores = rest.iter().take_while(|&&(destroy, _)| destroy == inst);
            if stores.any(|&(_, store)| since.0 <= points.at(body, store)) {
                found(inst);
            } else if writes.binary_search(&inst).is_ok() {
                since.0 = points.at(body, inst);
            }
            // In a loop, a write of the turn before has a later point than this one.
            since.0 = since.0.min(points.at(body, inst));
        }
    };
    let mut blocks = Vec::from_iter(events.iter().map(|&inst| body.block_of(inst)));
    blocks.dedup();
    let graph = FlowGraph::new(db, function, home, blocks.iter().copied());
    let solution = graph.forward(Max(0), |block, since| run(block, since, &mut |_| {}));
    let mut found = Vec::new();
    for block in blocks {
        if let Some(mut since) = solution.entry(block).copied() {
            run(block, &mut since, &mut |destroy| found.push(index(destroy)));
        }
    }
    found
}
