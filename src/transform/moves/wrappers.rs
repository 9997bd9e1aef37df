//! Removes `@moveOnly` from the types of a checked function.
//!
//! A wrapped value has ownership even if its type is trivial, so the copies, borrows and destroys
//! of such a value go with the wrapper.

use crate::Db;
use crate::ir::opcode::Trait;
use crate::ir::view::{Load, LoadKind, Store, StoreKind};
use crate::ir::{
    Editor, Flag, Function, InstId, Opcode, Ownership, Projection, Ty, TyKind, TypeEnv, ValueDef,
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
    let is_wrapped = |part: Ty| part.is_move_only_wrapped(db);
    match ty.without_move_only(db).kind(db) {
        TyKind::Box(layout)
            if layout.fields.iter().any(|field| is_wrapped(field.ty))
                || layout.generics.iter().flat_map(|(_, args)| args).any(|&it| is_wrapped(it)) =>
        {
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
    let data = editor[inst].clone();
    let opcode = data.opcode();
    if let Some(Load { address, .. }) = data.as_load() {
        *editor.inst_mut(inst) = Load { address, kind: LoadKind::Trivial }.into();
    } else if let (Opcode::Store | Opcode::StoreBorrow, Some(stored)) = (opcode, data.as_transfer())
    {
        let (source, destination) = (stored.source, stored.destination);
        editor.before(inst).push(Store { source, destination, kind: StoreKind::Trivial }.into());
        editor.results(inst).for_each(|result| editor.replace_uses(result, destination));
        editor.remove(inst);
    } else if matches!(
        opcode.projection(),
        Some(Projection::Copy | Projection::Move | Projection::Borrow)
    ) {
        editor.bypass(inst);
    } else if opcode.has(Trait::Destroys) || opcode == Opcode::EndBorrow {
        editor.remove(inst);
    } else {
        editor.inst_mut(inst).clear_forwarding();
    }
}
