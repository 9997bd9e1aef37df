//! The loads of a local variable that can only see one store, as in `var done = false; while !done`.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Db;
use crate::analysis::dataflow::{FlowGraph, Lattice};
use crate::analysis::{Base, PathId, access_paths, uses};
use crate::check::is_bookkeeping;
use crate::ir::{BlockId, Function, InstId, Opcode, ValueId};

/// The value that a variable holds on all paths, if there is one.
#[derive(Clone, Copy, PartialEq)]
struct Held(Option<ValueId>);

impl Lattice for Held {
    fn join(&mut self, other: &Self) -> bool {
        self != other && self.0.take().is_some()
    }
}

/// The variables of one function, each solved when it is first read.
#[derive(Default)]
pub(super) struct Variables {
    solved: FxHashSet<PathId>,
    loaded: FxHashMap<InstId, ValueId>,
}

impl Variables {
    /// The stored value that a `load` gives in every run.
    pub fn loaded_by(
        &mut self,
        db: &dyn Db,
        function: Function<'_>,
        load: InstId,
    ) -> Option<ValueId> {
        let variable =
            access_paths(db, function).path(function.body(db)[load].as_load()?.address)?;
        if self.solved.insert(variable) {
            self.solve(db, function, variable);
        }
        self.loaded.get(&load).copied()
    }

    fn solve(&mut self, db: &dyn Db, function: Function<'_>, variable: PathId) {
        let body = function.body(db);
        let Some((home, events)) = loads_and_stores(db, function, variable) else { return };
        let stored = |inst: InstId| body[inst].as_transfer().map(|it| it.source);
        let last_stores: FxHashMap<BlockId, ValueId> =
            events.iter().filter_map(|&it| Some((body.block_of(it), stored(it)?))).collect();
        let graph = FlowGraph::new(db, function, home, last_stores.keys().copied());
        let solution = graph.forward(Held(None), |block, held| {
            held.0 = last_stores.get(&block).copied().or(held.0);
        });
        for block in events.chunk_by(|&a, &b| body.block_of(a) == body.block_of(b)) {
            let mut held = solution.entry(body.block_of(block[0])).and_then(|it| it.0);
            for &inst in block {
                match stored(inst) {
                    Some(value) => held = Some(value),
                    None => self.loaded.extend(held.map(|value| (inst, value))),
                }
            }
        }
    }
}

/// The block that allocates a variable and its uses in order, if all of them load or store it whole.
fn loads_and_stores(
    db: &dyn Db,
    function: Function<'_>,
    variable: PathId,
) -> Option<(BlockId, Vec<InstId>)> {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let root = paths.root(variable);
    let is_local = paths.base_kind(variable) == Some(Base::Stack)
        || body.defined_by(paths.value(root), Opcode::AllocBox).is_some();
    if !is_local || paths.base(variable) != variable {
        return None;
    }
    let mut events = Vec::new();
    for at in paths.uses_under(body, uses(db, function), root) {
        let opcode = body[at.inst].opcode();
        let is_whole = paths.path(at.value(body)) == Some(variable);
        if is_whole && (opcode == Opcode::Load || at.is_destination(body)) {
            events.push(at.inst);
        } else if !is_bookkeeping(opcode) {
            return None;
        }
    }
    events.sort_unstable();
    Some((body.defining_block(paths.value(root))?, events))
}
