//! Puts the body of a callee in the place of a call, in functions without ownership.
//!
//! The part of a coroutine before its `yield` goes to the `begin_apply`, and a copy of what follows
//! to each `end_apply` and `abort_apply`. All that is inlined gets the origin of the call.

use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::uses;
use crate::ir::{
    BlockId, Body, Editor, Function, Inst, InstId, Instance, Opcode, Origin, Ownership, Trait,
    TypeEnv, ValueId, index,
};
use crate::transform::stack_nesting::fix_stack_nesting;

/// Inlines each direct call for which `body_of` has a function. `None` if there is no such call.
pub(super) fn inline_calls<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    body_of: impl Fn(Instance) -> Option<Function<'db>>,
) -> Option<Function<'db>> {
    let (body, types) = (function.body(db), TypeEnv::new(db, None));
    let (mut editor, mut has_coroutine) = (None, false);
    // Splitting a block is cheap from its end towards its start.
    for id in body.insts().rev() {
        let Some(call) = body[id].as_call().filter(|it| !it.is_partial()) else { continue };
        let instance = body.defined_by(call.callee(), Opcode::FunctionRef).and_then(Inst::instance);
        let fits = |callee: &Function<'_>| {
            types.calls_alike(body.ty(call.callee()).ty, callee.header(db).ty)
        };
        let Some(callee) = instance.and_then(&body_of).filter(fits).map(|it| it.body(db)) else {
            continue;
        };
        let editor = editor.get_or_insert_with(|| Editor::new(db, function));
        let mut site = Site {
            editor,
            callee,
            values: vec![None; callee.values().len()],
            origin: body.origin(id),
        };
        for (&param, &arg) in callee.arguments().iter().zip(call.args()) {
            site.values[index(param)] = Some(arg);
        }
        let entry = callee.entry()?;
        let Some(yielding) = callee.insts_with(Opcode::Yield).next() else {
            site.replace(id, entry, Opcode::Return);
            continue;
        };
        has_coroutine = true;
        site.replace(id, entry, Opcode::Yield);
        let token = body.results(id).next_back()?;
        let mut continuations = callee[yielding].targets().map(|it| it.block);
        let (resume, unwind) = (continuations.next()?, continuations.next()?);
        for end in uses(db, function).of(token).iter().rev().map(|it| it.inst) {
            match body[end].opcode() {
                Opcode::EndApply => site.replace(end, resume, Opcode::Return),
                _ => site.replace(end, unwind, Opcode::Unwind),
            }
        }
    }
    let inlined = editor?.finish();
    Some(if has_coroutine { fix_stack_nesting(db, inlined) } else { inlined })
}

/// One call that is being inlined.
struct Site<'a, 'db> {
    editor: &'a mut Editor<'db>,
    callee: &'db Body,
    /// What stands for each of the callee's values.
    values: Vec<Option<ValueId>>,
    origin: Origin,
}

impl Site<'_, '_> {
    /// Replaces an instruction by the callee's code from `start` on. An `exit` goes on after it.
    fn replace(&mut self, at: InstId, start: BlockId, exit: Opcode) {
        let (callee, call) = (self.callee, self.editor[at].clone());
        let mut blocks: FxHashMap<BlockId, BlockId> = FxHashMap::default();
        let (mut pending, mut rest) = (vec![start], None);
        let Some(head) = self.editor.block_of(at) else { return };
        let mut newest = head;
        if callee.terminator(start).is_some_and(|it| callee[it].opcode() != exit) {
            rest = Some(self.editor.split_before(at));
        }
        // A block is reached after those that dominate it, so each value is copied before its uses.
        while let Some(old) = pending.pop() {
            let block = blocks.get(&old).copied().unwrap_or(head);
            for id in callee.insts_of(old) {
                let mut inst = callee[id].clone();
                inst.operands_mut().iter_mut().for_each(|operand| *operand = self.value(*operand));
                if inst.opcode() == exit || inst.opcode().has(Trait::Exits) {
                    self.leave(at, &call, &inst, exit, rest.map(|rest| (block, rest)));
                    break;
                }
                inst.map_targets(|target| {
                    *blocks.entry(target).or_insert_with(|| {
                        pending.push(target);
                        newest = self.editor.add_block_after(newest);
                        for &param in callee.params(target) {
                            let copy =
                                self.editor.add_param(newest, callee.ty(param), Ownership::None);
                            self.values[index(param)] = Some(copy);
                        }
                        newest
                    })
                });
                let types: smallvec::SmallVec<[_; 2]> =
                    callee.results(id).map(|it| callee.ty(it)).collect();
                let cursor =
                    if rest.is_some() { self.editor.at_end(block) } else { self.editor.before(at) };
                let copy = cursor.with_origin(self.origin).push_typed(inst, &types);
                for (old, new) in callee.results(id).zip(self.editor.results(copy)) {
                    self.values[index(old)] = Some(new);
                }
            }
        }
        match rest.filter(|_| call.opcode() == Opcode::TryApply) {
            Some(rest) => self.editor.remove_block(rest),
            None => self.editor.remove(at),
        }
        // Where the callee never gets to its exit, nothing reaches the uses of the results.
        for result in self.editor.results(at) {
            if self.editor.resolve(result) == result {
                let undef = self.editor.undef(self.editor.ty(result));
                self.editor.replace_uses(result, undef);
            }
        }
    }

    fn value(&mut self, old: ValueId) -> ValueId {
        *self.values[index(old)].get_or_insert_with(|| self.editor.undef(self.callee.ty(old)))
    }

    /// Copies a terminator that leaves the callee. `edge` has its block and the one that follows the
    /// call, unless the callee's code is all in the block of the call.
    fn leave(
        &mut self,
        at: InstId,
        call: &Inst,
        terminator: &Inst,
        exit: Opcode,
        edge: Option<(BlockId, BlockId)>,
    ) {
        let is_expected = terminator.opcode() == exit;
        let outcome = if is_expected { call.success_block() } else { call.failure_block() };
        if is_expected && outcome.is_none() {
            // A function has one exit of each kind, which thus dominates what follows the call.
            for (result, &given) in self.editor.results(at).zip(terminator.operands()) {
                self.editor.replace_uses(result, given);
            }
        }
        let cursor = match edge {
            Some((block, _)) => self.editor.at_end(block),
            None => self.editor.before(at),
        };
        let mut cursor = cursor.with_origin(self.origin);
        match (outcome, edge) {
            (Some(block), _) => _ = cursor.branch(block, terminator.operands()),
            (None, Some((_, rest))) if is_expected => _ = cursor.branch(rest, &[]),
            (None, Some(_)) => _ = cursor.push(Inst::new(Opcode::Unreachable, [])),
            (None, None) => {}
        }
    }
}
