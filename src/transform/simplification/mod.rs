//! `simplify`: folds what is known, joins blocks, and drops what nothing needs.
//!
//! It cleans up after inlining, in a function without ownership. All its steps work on one editor,
//! so they make no version in between.

mod dead_code;
mod fold;
mod threading;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::Outcome;
use crate::Db;
use crate::ir::{BlockId, Editor, Function, InstId, Opcode, ValueId, index};
use crate::limits::effort;

/// Folds constants, projections of aggregates, known branches and calls of known closures. Then it
/// removes unused values, and each retain that a release undoes at once.
///
/// A function with ownership stays as it is.
#[salsa::tracked]
pub fn simplify<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "simplify");
    if function.header(db).is_ossa || function.body(db).is_empty() {
        return Outcome::ok(function);
    }
    let mut editor = Editor::new(db, function);
    simplify_in(&mut editor);
    Outcome::ok(editor.finish())
}

/// The pass, on a function that is being rewritten.
pub(crate) fn simplify_in(editor: &mut Editor<'_>) {
    for round in 1..=effort::FOLDING_ROUNDS {
        let is_last = round == effort::FOLDING_ROUNDS;
        fold_reachable(editor);
        if join_blocks(editor) && !is_last {
            continue;
        }
        dead_code::remove(editor);
        if is_last || !threading::thread_jumps(editor) {
            break;
        }
    }
    for block in editor.blocks().collect::<Vec<_>>() {
        cancel_counts(editor, block);
    }
}

/// Folds each block after those that dominate it, and removes the blocks that are then not reached.
fn fold_reachable(editor: &mut Editor<'_>) {
    let mut reached = FixedBitSet::new();
    let mut pending = Vec::from_iter(editor.blocks().next());
    while let Some(block) = pending.pop() {
        if reached.contains(index(block)) {
            continue;
        }
        reached.grow_and_insert(index(block));
        let mut next = editor.insts_of(block).next();
        while let Some(inst) = next {
            next = editor.next_inst(inst);
            editor.resolve_operands(inst);
            fold::fold(editor, inst);
        }
        pending.extend(editor.successors(block));
    }
    let unreached: Vec<BlockId> =
        editor.blocks().filter(|&it| !reached.contains(index(it))).collect();
    unreached.into_iter().for_each(|block| editor.remove_block(block));
}

/// Appends each block to its only predecessor, if that just branches to it. Returns whether a
/// parameter has thereby become known.
fn join_blocks(editor: &mut Editor<'_>) -> bool {
    let mut edges: FxHashMap<BlockId, (u32, InstId)> = FxHashMap::default();
    for last in editor.blocks().filter_map(|block| editor.terminator(block)) {
        for target in editor[last].targets() {
            edges.entry(target.block).or_insert((0, last)).0 += 1;
        }
    }
    edges.retain(|_, &mut (count, last)| count == 1 && editor[last].opcode() == Opcode::Branch);
    let heads: Vec<BlockId> = editor.blocks().filter(|it| !edges.contains_key(it)).collect();
    let mut has_learnt = false;
    for head in heads {
        while let Some(branch) = editor.terminator(head)
            && let Some(next) = { editor.successors(head).find(|it| edges.contains_key(it)) }
        {
            for (param, arg) in
                editor.params(next).to_vec().into_iter().zip(editor[branch].operands().to_vec())
            {
                editor.replace_uses(param, arg);
                has_learnt = true;
            }
            editor.remove(branch);
            for inst in editor.insts_of(next).collect::<Vec<_>>() {
                editor.at_end(head).place(inst);
            }
            editor.remove_block(next);
        }
    }
    has_learnt
}

/// Removes a retain and a later release of the same value, if nothing between them can free or count.
fn cancel_counts(editor: &mut Editor<'_>, block: BlockId) {
    let db = editor.db();
    let mut retains: FxHashMap<ValueId, InstId> = FxHashMap::default();
    for id in editor.insts_of(block).collect::<Vec<_>>() {
        let inst = &editor[id];
        match inst.opcode() {
            Opcode::StrongRetain | Opcode::RetainValue => _ = retains.insert(inst.operand(), id),
            _ if retains.is_empty() => {}
            Opcode::StrongRelease | Opcode::ReleaseValue
                if retains.contains_key(&inst.operand()) =>
            {
                retains
                    .remove(&inst.operand())
                    .into_iter()
                    .chain([id])
                    .for_each(|it| editor.remove(it));
            }
            opcode if inst.may_write_memory(db) || opcode == Opcode::OpenExistentialAddr => {
                retains = FxHashMap::default();
            }
            _ => {}
        }
    }
}
