//! Rewrites that keep the meaning of a function with opaque values, and make it simpler to lower.

use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::{Use, ownership, predecessors, rpo, uses};
use crate::ir::{
    BlockId, Editor, Function, InstId, Opcode, Ownership, Projection, TypeEnv, ValueId,
};

/// The function without unreachable blocks, and with only `br` leading to a block that merges
/// paths or has phis. Code for an edge then goes before its `br`, or at the start of its target.
pub(super) fn with_simple_edges<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let (body, order, predecessors) =
        (function.body(db), rpo(db, function), predecessors(db, function));
    let mut editor = None;
    for block in body.blocks() {
        if !order.is_reachable(block) {
            editor.get_or_insert_with(|| Editor::new(db, function)).remove_block(block);
            continue;
        }
        let Some(fork) = body.terminator(block).filter(|&it| body[it].opcode() != Opcode::Branch)
        else {
            continue;
        };
        for (edge, target) in body[fork].targets().enumerate() {
            if predecessors.of(target.block).len() > 1 || !target.args.is_empty() {
                editor.get_or_insert_with(|| Editor::new(db, function)).split_edge(fork, edge);
            }
        }
    }
    editor.map_or(function, Editor::finish)
}

/// The function in which each block extracts for itself the loadable parts of opaque values that
/// it borrows.
///
/// Such a part becomes a `load_borrow`, which must end on every edge that leaves its live range.
/// For many parts that are used after many throwing calls, the output would be quadratic.
pub(super) fn with_local_extracts<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let (body, uses) = (function.body(db), uses(db, function));
    let extracts = borrowed_extracts(db, function);
    let mut distant = Vec::new();
    for (&part, extract) in &extracts {
        let is_distant = |at: &&Use| {
            body.block_of(at.inst) != extract.borrowed_in
                && body.result(at.inst).is_none_or(|result| !extracts.contains_key(&result))
        };
        distant.extend(uses.of(part).iter().filter(is_distant).copied());
    }
    if distant.is_empty() {
        return function;
    }

    distant.sort_unstable();
    let mut editor = Editor::new(db, function);
    let mut clones: FxHashMap<(ValueId, BlockId), ValueId> = FxHashMap::default();
    for &at in &distant {
        let (block, mut value) = (body.block_of(at.inst), at.value(body));
        let mut missing = Vec::new();
        while let Some(extract) =
            extracts.get(&value).filter(|_| !clones.contains_key(&(value, block)))
        {
            missing.push((value, extract.inst));
            value = body[extract.inst].operand();
        }
        value = clones.get(&(value, block)).copied().unwrap_or(value);
        for (part, inst) in missing.into_iter().rev() {
            let mut clone = body[inst].clone();
            clone.operands_mut().fill(value);
            let clone = editor.before(at.inst).push_typed(clone, &[body.ty(part)]);
            value = editor.results(clone).next().unwrap_or(value);
            clones.insert((part, block), value);
        }
        editor.inst_mut(at.inst).operands_mut()[at.operand()] = value;
    }
    for inst in rpo(db, function).blocks().iter().flat_map(|&it| body.insts_of(it)).rev() {
        let is_gone =
            |at: &Use| distant.binary_search(at).is_ok() || editor.block_of(at.inst).is_none();
        let part = body.result(inst).filter(|part| extracts.contains_key(part));
        if part.is_some_and(|part| uses.of(part).iter().all(is_gone)) {
            editor.remove(inst);
        }
    }
    editor.finish()
}

/// A `struct_extract` or `tuple_extract` of a guaranteed, loadable part of an opaque value.
struct Extract {
    inst: InstId,
    /// The block in which the outermost loadable part is extracted.
    borrowed_in: BlockId,
}

fn borrowed_extracts(db: &dyn Db, function: Function<'_>) -> FxHashMap<ValueId, Extract> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let is_loadable = |value| types.is_address_only(body.ty(value).ty) == Some(false);
    let mut extracts: FxHashMap<ValueId, Extract> = FxHashMap::default();
    for inst in rpo(db, function).blocks().iter().flat_map(|&block| body.insts_of(block)) {
        if let Some((whole, Projection::Field | Projection::Element)) = body[inst].projection()
            && let Some(part) = body.result(inst)
            && ownership(db, function).of(part) == Ownership::Guaranteed
            && is_loadable(part)
        {
            let outer = extracts.get(&whole).map(|outer| outer.borrowed_in);
            if outer.is_some() || !is_loadable(whole) {
                let borrowed_in = outer.unwrap_or(body.block_of(inst));
                extracts.insert(part, Extract { inst, borrowed_in });
            }
        }
    }
    extracts
}
