//! Cuts off the paths that Swift knows no run to take, before it checks paths.
//!
//! In raw SIL a call that never returns falls through, and `while true` has an exit.

use fixedbitset::FixedBitSet;

use crate::Db;
use crate::ir::{
    BlockId, Body, Editor, Function, Inst, InstId, Opcode, Target, Trait, TypeEnv, index,
};

/// The mangled name of `Bool.init(_builtinBooleanLiteral:)`.
const BOOL_LITERAL: &str = "$sSb22_builtinBooleanLiteralSbBi1__tcfC";

/// The function with `unreachable` after each call that returns an uninhabited type, with `br` for
/// each branch on a literal `true` or `false`, and without the blocks that cannot be reached.
#[salsa::tracked(returns(copy))]
pub(crate) fn cut_unreachable<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let _timer = crate::Timer::start(db, "cut_unreachable");
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let mut reached = FixedBitSet::with_capacity(body.blocks().len());
    let (mut cuts, mut folds) = (Vec::new(), Vec::new());
    let mut pending = Vec::from_iter(body.entry().map(|entry| (entry, false)));
    while let Some((block, is_dead)) = pending.pop() {
        if reached.put(index(block)) {
            continue;
        }
        let mut insts = body.insts_of(block);
        if is_dead
            || insts.any(|inst| {
                body[inst].opcode() != Opcode::TryApply && never_returns(&types, body, inst)
            })
        {
            cuts.extend(insts.next().filter(|&first| body[first].opcode() != Opcode::Unreachable));
            continue;
        }
        if let Some((branch, taken)) =
            body.terminator(block).and_then(|last| Some((last, taken_edge(db, body, last)?)))
        {
            folds.push((branch, taken));
            pending.push((taken.block, false));
            continue;
        }
        let dead =
            body.terminator(block).and_then(|last| dead_successor(db, function, &types, last));
        pending.extend(body.successors(block).map(|next| (next, Some(next) == dead)));
    }
    if cuts.is_empty() && folds.is_empty() && reached.is_full() {
        return function;
    }
    let mut editor = Editor::new(db, function);
    for (branch, taken) in folds {
        editor.before(branch).branch(taken.block, taken.args);
        editor.remove(branch);
    }
    for first in cuts {
        editor.before(first).push(Inst::new(Opcode::Unreachable, []));
        body.insts_of(body.block_of(first))
            .filter(|&inst| inst >= first)
            .for_each(|inst| editor.remove(inst));
    }
    body.blocks()
        .filter(|&block| !reached[index(block)])
        .for_each(|block| editor.remove_block(block));
    editor.finish()
}

/// The edge that a `cond_br` on a Boolean literal takes.
fn taken_edge<'a>(db: &dyn Db, body: &'a Body, terminator: InstId) -> Option<Target<'a>> {
    let branch = body[terminator].as_cond_branch()?;
    let boolean = body.defined_by(branch.condition, Opcode::StructExtract)?.operand();
    let call = body.defined_by(boolean, Opcode::Apply)?.as_call()?;
    let callee = body.defined_by(call.callee(), Opcode::FunctionRef)?.symbol()?;
    let literal = body.defined_by(*call.args().first()?, Opcode::IntegerLiteral)?.literal()?;
    let taken = if literal.as_str(db) == "0" { branch.no } else { branch.yes };
    (callee.as_str(db) == BOOL_LITERAL).then_some(taken)
}

/// The `normal` block of a `try_apply` that can only throw.
fn dead_successor(
    db: &dyn Db,
    function: Function<'_>,
    types: &TypeEnv<'_>,
    terminator: InstId,
) -> Option<BlockId> {
    let body = function.body(db);
    let normal =
        body[terminator].success_block().filter(|_| never_returns(types, body, terminator))?;
    (crate::analysis::predecessors(db, function).of(normal).len() == 1).then_some(normal)
}

pub(crate) fn never_returns(types: &TypeEnv<'_>, body: &Body, inst: InstId) -> bool {
    let data = &body[inst];
    match data.opcode() {
        Opcode::Apply | Opcode::TryApply => {
            let applied =
                data.as_call().and_then(|call| call.applied_type(types, body.ty(call.callee()).ty));
            applied.is_some_and(|callee| {
                callee.results.iter().any(|result| types.is_uninhabited(result.ty))
            })
        }
        _ => data.is(types.db(), Trait::NeverReturns),
    }
}
