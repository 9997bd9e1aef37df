//! Jump threading: a branch skips a block that only tests or passes on what it is given.

use rustc_hash::FxHashMap;

use super::fold::{definition_at, taken_edge};
use crate::ir::{BlockId, Editor, InstId, Opcode, ValueId};

/// Lets each `br` go straight to where its target would lead it. Returns whether any has changed.
/// All operands must be resolved.
pub(super) fn thread_jumps(editor: &mut Editor<'_>) -> bool {
    let branches = editor.blocks().filter_map(|block| editor.terminator(block));
    let passes_one =
        |&it: &InstId| editor[it].opcode() == Opcode::Branch && editor[it].operands().len() == 1;
    let threads: Vec<_> =
        branches.filter(passes_one).filter_map(|it| Some((it, shortcut(editor, it)?))).collect();
    let mut counts: FxHashMap<ValueId, u32> =
        threads.iter().flat_map(|(_, it)| it.locals.iter().map(|&value| (value, 0))).collect();
    if counts.is_empty() {
        return false;
    }
    for inst in editor.blocks().flat_map(|block| editor.insts_of(block)) {
        for operand in editor[inst].operands() {
            counts.entry(*operand).and_modify(|count| *count += 1);
        }
    }
    let mut has_changed = false;
    for (branch, Shortcut { to, args, locals }) in threads {
        // A value that later blocks use would no longer be defined on all paths to them.
        if locals.iter().all(|value| counts[value] == 1) {
            editor.inst_mut(branch).retarget(0, to, &args);
            has_changed = true;
        }
    }
    has_changed
}

struct Shortcut {
    to: BlockId,
    args: Vec<ValueId>,
    /// The values that the skipped block defines. It uses each once.
    locals: Vec<ValueId>,
}

fn shortcut(editor: &Editor<'_>, branch: InstId) -> Option<Shortcut> {
    let skipped = editor[branch].targets().next()?.block;
    let (mut known, mut locals) =
        (editor[branch].operand(), vec![*editor.params(skipped).first()?]);
    // The condition of a `cond_br` is mostly the one field of a `Bool`.
    for id in editor.insts_of(skipped).take(2) {
        let inst = &editor[id];
        if inst.operands() != &locals[locals.len() - 1..] {
            return None;
        }
        let (to, args) = match inst.opcode() {
            Opcode::StructExtract => {
                let &[only] = definition_at(editor, known, Opcode::Struct)?.operands() else {
                    return None;
                };
                known = only;
                locals.extend(editor.results(id));
                continue;
            }
            Opcode::Branch => (inst.targets().next()?.block, vec![known]),
            _ => taken_edge(editor, inst, known)?,
        };
        return (to != skipped).then_some(Shortcut { to, args, locals });
    }
    None
}
