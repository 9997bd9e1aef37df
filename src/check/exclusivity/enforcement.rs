//! Decides who checks each access: the compiler if it has seen all rivals, else the running program.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::dataflow::FlowGraph;
use crate::analysis::{Base, PathId, Use, access_paths, dead_end_blocks, uses};
use crate::check::is_bookkeeping;
use crate::ir::view::Enforcement;
use crate::ir::{
    BlockId, Body, Flag, Function, InstId, Name, NameId, Opcode, Projection, Stage, Trait, TyKind,
    ValueDef,
};
use crate::{Db, lookup};

/// The function with each `[unknown]` access made `[static]` or `[dynamic]`.
pub(in crate::check) fn select_enforcement<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
) -> Function<'db> {
    let body = function.body(db);
    let mut dynamic = Vec::new();
    let mut undecided = Vec::new();
    let mut by_box: FxHashMap<PathId, Vec<InstId>> = FxHashMap::default();
    for inst in body.insts_with(Opcode::BeginAccess) {
        let Some(access) = body[inst].as_begin_access() else { continue };
        let is_undecided = access.enforcement == Enforcement::Unknown;
        if is_undecided {
            undecided.push(inst);
        } else if access.enforcement != Enforcement::Static {
            continue;
        }
        let paths = access_paths(db, function);
        let Some(path) = paths.path(access.address) else { continue };
        if paths.enclosing_access(access.address).is_some() {
            continue;
        }
        let base = paths.base(path);
        match (paths.base_kind(path), local_box(db, function, base)) {
            // A static access to a box is looked at again, since a pass may have made it longer.
            (_, Some(owner)) if function.header(db).stage == Stage::Raw => {
                by_box.entry(owner).or_default().push(inst)
            }
            _ if !is_undecided => {}
            (Some(Base::Stack | Base::Yield), _) => {}
            (Some(Base::Argument), _) if !was_box(db, function, base) => {}
            _ => dynamic.push(inst),
        }
    }
    for (owner, accesses) in by_box {
        dynamic.extend(after_escape(db, function, owner, accesses));
    }
    if undecided.is_empty() && dynamic.is_empty() {
        return function;
    }
    // Only flags change, so a copy of the body does, at a fraction of the cost of an `Editor`.
    let mut body = body.clone();
    for (accesses, decided) in [(undecided, Flag::Static), (dynamic, Flag::Dynamic)] {
        for access in accesses {
            let flags = body.inst_mut(access).flags_mut();
            let kept = flags.iter().filter(|it| !matches!(it, Flag::Unknown | Flag::Static));
            *flags = kept.chain([decided]).collect();
        }
    }
    Function::new(db, function.name(db), function.header(db).clone(), Arc::new(body))
}

/// The box that a base is the field of, if the function allocates it.
fn local_box(db: &dyn Db, function: Function<'_>, base: PathId) -> Option<PathId> {
    let paths = access_paths(db, function);
    let owner = paths.parent(base)?;
    function.body(db).defined_by(paths.value(owner), Opcode::AllocBox).map(|_| owner)
}

/// Whether an argument of a closure's copy is a box in the original. No caller has compared its
/// own accesses with those in the closure.
fn was_box(db: &dyn Db, function: Function<'_>, base: PathId) -> bool {
    let argument = access_paths(db, function).value(base);
    match (function.header(db).cloned_from, function.body(db)[argument].def()) {
        (Some(original), ValueDef::Param(_, position)) => {
            box_arguments(db, original.0).get(position as usize) == Some(&true)
        }
        _ => false,
    }
}

#[salsa::tracked(returns(deref))]
fn box_arguments(db: &dyn Db, name: NameId) -> Box<[bool]> {
    let Some(original) = lookup::function(db, Name(name)) else { return Box::default() };
    let body = original.body(db);
    let is_box = |&it| matches!(body.ty(it).ty.without_move_only(db).kind(db), TyKind::Box(_));
    body.arguments().iter().map(is_box).collect()
}

/// Those accesses to a box that may still be open once other code can reach it.
fn after_escape(
    db: &dyn Db,
    function: Function<'_>,
    owner: PathId,
    mut accesses: Vec<InstId>,
) -> Vec<InstId> {
    let (body, paths, uses) = (function.body(db), access_paths(db, function), uses(db, function));
    let mut first_escapes: FxHashMap<BlockId, InstId> = FxHashMap::default();
    for &at in paths.values_at(owner).iter().flat_map(|&name| uses.of(name)) {
        if shares_box(body, at) {
            let first = first_escapes.entry(body.block_of(at.inst)).or_insert(at.inst);
            *first = at.inst.min(*first);
        }
    }
    let home = body.defining_block(paths.value(owner)).filter(|_| !first_escapes.is_empty());
    let Some(home) = home else { return Vec::new() };
    let graph = FlowGraph::new(db, function, home, first_escapes.keys().copied());
    let escaped = graph.forward(false, |block, state| *state |= first_escapes.contains_key(&block));
    let has_escaped_at = |inst: InstId| {
        let block = body.block_of(inst);
        escaped.entry(block) == Some(&true)
            || first_escapes.get(&block).is_some_and(|&it| it < inst)
    };
    // An access need not end on a path that ends the program, and is then open all along it.
    let escapes_in_dead_end =
        first_escapes.keys().any(|&it| dead_end_blocks(db, function).contains(it));
    accesses.retain(|&access| {
        let users = body.results(access).flat_map(|it| uses.of(it)).map(|it| it.inst);
        let mut ends = users.filter(|&it| body[it].opcode() == Opcode::EndAccess);
        let is_local = ends.clone().any(|end| body.block_of(end) == body.block_of(access));
        has_escaped_at(access) || ends.any(has_escaped_at) || (escapes_in_dead_end && !is_local)
    });
    accesses
}

/// Whether a use lets other code reach a box.
fn shares_box(body: &Body, at: Use) -> bool {
    let opcode = body[at.inst].opcode();
    match at.projected(body) {
        Some((_, projection)) => !projection.is_identity() && projection != Projection::BoxField,
        None => {
            !(at.is_dependence_base(body) || opcode.has(Trait::Copies) || is_bookkeeping(opcode))
        }
    }
}
