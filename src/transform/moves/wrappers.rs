//! Removes `@moveOnly` from the types of a checked function.
//!
//! A wrapped value has ownership even if its type is trivial, so what kept the books on such a
//! value goes with the wrapper.

use crate::Db;
use crate::ir::{
    Editor, Flag, Function, Inst, InstId, Opcode, Ownership, Ty, TyKind, TypeEnv, ValueDef,
};

/// Whether an instruction puts the wrapper on or takes it off.
pub(super) fn is_conversion(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        CopyableToMoveOnlyWrapper
            | MoveOnlyWrapperToCopyable
            | CopyableToMoveOnlyWrapperAddr
            | MoveOnlyWrapperToCopyableAddr
            | MoveOnlyWrapperToCopyableBox
    )
}

/// Also drops `[unchecked]` from the borrows, which the checker has now seen.
pub(super) fn remove<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let is_wrapped = |ty: Ty| unwrapped(db, ty) != ty;
    // Callers rely on the signature, which a pass cannot change.
    if body.arguments().iter().any(|&it| is_wrapped(body.ty(it).ty))
        || !(body.values().any(|it| is_wrapped(body.ty(it).ty))
            || body.insts().any(|it| body[it].has(Flag::Unchecked)))
    {
        return function;
    }
    let becomes_trivial =
        |ty: Ty| is_wrapped(ty) && types.is_trivial(unwrapped(db, ty)) == Some(true);
    let mut editor = Editor::new(db, function);
    for value in body.values() {
        let ty = body.ty(value);
        editor.set_ty(value, ty.with(unwrapped(db, ty.ty)));
        if matches!(body[value].def(), ValueDef::Param(..)) && becomes_trivial(ty.ty) {
            editor.redeclare_param(value, Ownership::None, Default::default());
        }
    }
    for inst in body.insts() {
        let data = editor.inst_mut(inst);
        data.map_types(|ty| unwrapped(db, ty));
        data.flags_mut().remove(Flag::Unchecked);
        if is_conversion(data.opcode()) {
            editor.bypass(inst);
        } else if data.operands().first().is_some_and(|&it| becomes_trivial(body.ty(it).ty)) {
            drop_ownership(&mut editor, inst);
        }
    }
    editor.finish()
}

fn unwrapped(db: &dyn Db, ty: Ty) -> Ty {
    match ty.without_move_only(db).kind(db) {
        TyKind::Box(layout) => {
            let mut layout = layout.clone();
            layout.fields.iter_mut().for_each(|field| field.ty = field.ty.without_move_only(db));
            let args = layout.generics.iter_mut().flat_map(|(_, args)| args.iter_mut());
            args.for_each(|arg| *arg = arg.without_move_only(db));
            Ty::new(db, TyKind::Box(layout))
        }
        _ => ty.without_move_only(db),
    }
}

/// Rewrites an instruction whose first operand has become trivial.
fn drop_ownership(editor: &mut Editor<'_>, inst: InstId) {
    use Opcode::*;
    let operands = editor[inst].operands().to_vec();
    let trivial = |opcode| Inst::new(opcode, operands.iter().copied()).with_flags([Flag::Trivial]);
    match editor[inst].opcode() {
        CopyValue | ExplicitCopyValue | MoveValue | BeginBorrow => editor.bypass(inst),
        DestroyValue | DestroyAddr | EndBorrow | EndLifetime => editor.remove(inst),
        Load | LoadBorrow => *editor.inst_mut(inst) = trivial(Load),
        Store => *editor.inst_mut(inst) = trivial(Store),
        StoreBorrow => {
            editor.before(inst).push(trivial(Store));
            editor.results(inst).for_each(|result| editor.replace_uses(result, operands[1]));
            editor.remove(inst);
        }
        _ => editor.inst_mut(inst).clear_forwarding(),
    }
}
