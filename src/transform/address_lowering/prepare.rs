//! Rewrites that keep the meaning of a function with opaque values, and make it simpler to lower.

use rustc_hash::FxHashMap;

use super::forms::Form;
use crate::Db;
use crate::analysis::{Use, ownership, predecessors, rpo, uses};
use crate::ir::{BlockId, Editor, Function, Opcode, Ownership, Projection, TypeEnv, ValueId};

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
    let parts = borrowed_parts(db, function);
    // An extract whose results are all such parts is made anew with them.
    let is_part = |value| parts.contains_key(&value);
    let is_extract = |inst| body.result(inst).is_some() && body.results(inst).all(is_part);
    let mut distant = Vec::new();
    for (&value, part) in &parts {
        let is_distant =
            |at: &&Use| body.block_of(at.inst) != part.borrowed_in && !is_extract(at.inst);
        distant.extend(uses.of(value).iter().filter(is_distant).copied());
    }
    if distant.is_empty() {
        return function;
    }

    // In layout order, the first use in a block makes the extracts that the later ones share.
    distant.sort_unstable();
    let mut editor = Editor::new(db, function);
    let mut local: FxHashMap<(ValueId, BlockId), ValueId> = FxHashMap::default();
    for &at in &distant {
        let (block, mut value) = (body.block_of(at.inst), at.value(body));
        let mut missing = Vec::new();
        while let Some(part) = parts.get(&value).filter(|_| !local.contains_key(&(value, block))) {
            missing.push((value, part.position));
            value = part.whole;
        }
        value = local.get(&(value, block)).copied().unwrap_or(value);
        for (old, position) in missing.into_iter().rev() {
            value = editor.before(at.inst).project(value, position);
            local.insert((old, block), value);
        }
        editor.inst_mut(at.inst).operands_mut()[at.operand()] = value;
    }
    for inst in rpo(db, function).blocks().iter().flat_map(|&it| body.insts_of(it)).rev() {
        let is_gone =
            |at: &Use| distant.binary_search(at).is_ok() || editor.block_of(at.inst).is_none();
        let has_parts = body.results(inst).any(is_part);
        if has_parts && body.results(inst).flat_map(|result| uses.of(result)).all(is_gone) {
            editor.remove(inst);
        }
    }
    editor.finish()
}

/// A guaranteed, loadable field or element of an opaque value, or of another such part.
struct BorrowedPart {
    whole: ValueId,
    position: usize,
    /// The block in which the outermost loadable part is extracted.
    borrowed_in: BlockId,
}

fn borrowed_parts(db: &dyn Db, function: Function<'_>) -> FxHashMap<ValueId, BorrowedPart> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let ownership = ownership(db, function);
    let is_loadable = |value| types.is_address_only(body.ty(value).ty) == Some(false);
    let mut parts: FxHashMap<ValueId, BorrowedPart> = FxHashMap::default();
    for inst in rpo(db, function).blocks().iter().flat_map(|&block| body.insts_of(block)) {
        let data = &body[inst];
        let is_extract =
            matches!(data.projection(), Some((_, Projection::Field | Projection::Element)));
        if !is_extract && Form::of(data.opcode()) != Some(Form::Destructure) {
            continue;
        }
        let whole = data.operand();
        let (ty, outer) = (body.ty(whole).ty, parts.get(&whole).map(|it| it.borrowed_in));
        if ownership.of(whole) != Ownership::Guaranteed || (outer.is_none() && is_loadable(whole)) {
            continue;
        }
        let borrowed_in = outer.unwrap_or(body.block_of(inst));
        for (result, value) in body.results(inst).enumerate() {
            let position = match data.member() {
                Some(member) => types.field(ty, member).map(|(position, _)| position),
                None => Some(data.index().unwrap_or(result)),
            };
            let has_name = |&position: &usize| {
                types.element(ty, position).is_some()
                    || types.decl(ty).is_some_and(|it| position < it.fields.len())
            };
            if let Some(position) = position.filter(has_name)
                && ownership.of(value) == Ownership::Guaranteed
                && is_loadable(value)
            {
                parts.insert(value, BorrowedPart { whole, position, borrowed_in });
            }
        }
    }
    parts
}
