//! Makes a function valid without checking it, by asking for each of its copies.

use super::roots::{copied_type, is_mark};
use crate::Db;
use crate::ir::{Editor, Flag, Function, Inst, Opcode, TypeEnv};

/// Removes the marks, and turns the copies of noncopyable values into explicit ones.
pub(super) fn make_copies_explicit<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let mut editor = Editor::new(db, function);
    for inst in body.insts() {
        let data = &body[inst];
        if is_mark(data) {
            editor.bypass(inst);
        }
        if copied_type(body, inst).is_none_or(|ty| types.is_noncopyable(ty) == Some(false)) {
            continue;
        }
        *editor.inst_mut(inst) = match data.opcode() {
            Opcode::Load => {
                let borrow = editor.before(inst).unary(Opcode::LoadBorrow, data.operand());
                editor.after(inst).effect(Opcode::EndBorrow, borrow);
                Inst::new(Opcode::ExplicitCopyValue, [borrow])
            }
            Opcode::CopyValue => data.clone().with_opcode(Opcode::ExplicitCopyValue),
            Opcode::CopyAddr => data.clone().with_opcode(Opcode::ExplicitCopyAddr),
            // What is left is a `mark_unresolved_move_addr`, which always initializes.
            _ => data.clone().with_opcode(Opcode::ExplicitCopyAddr).with_flags([Flag::Init]),
        };
    }
    editor.finish()
}
