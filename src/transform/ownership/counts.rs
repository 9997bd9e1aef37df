//! Copying and destroying values in a function without ownership.

use crate::ir::dispatch::{self, Callee};
use crate::ir::{
    Cursor, DeclKind, Editor, Flag, Immediate, Inst, InstId, Opcode, Ty, TyKind, TypeEnv, ValueId,
};
use crate::{Db, lookup};

/// Whether a copy or a destroy of the type is known to do nothing. A closure that may not escape
/// owns nothing.
pub(crate) fn is_uncounted(types: &TypeEnv<'_>, ty: Ty) -> bool {
    let function = ty.optional_payload(types.db()).unwrap_or(ty).as_function(types.db());
    types.is_trivial(ty) == Some(true) || function.is_some_and(|it| it.is_noescape)
}

/// Whether a value of the type is one counted reference, or a closure with one.
fn is_reference(types: &TypeEnv<'_>, ty: Ty) -> bool {
    match ty.kind(types.db()) {
        TyKind::Box(_) | TyKind::Function(_) | TyKind::Existential(_) | TyKind::Builtin(..) => true,
        _ => types.decl(ty).is_some_and(|decl| decl.is_class()),
    }
}

/// Adds one to each count that an object holds.
pub(crate) fn retain(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    count(cursor, value, [Opcode::StrongRetain, Opcode::RetainValue]);
}

fn count(cursor: &mut Cursor<'_, '_>, value: ValueId, [of_reference, of_value]: [Opcode; 2]) {
    let (ty, types) = (cursor.ty(value).ty, cursor.editor().types());
    if !is_uncounted(types, ty) {
        let opcode = if is_reference(types, ty) { of_reference } else { of_value };
        cursor.effect(opcode, value);
    }
}

/// Destroys an object, or the value at an address. A `deinit` that the tables name is called.
pub(crate) fn destroy(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    let ty = cursor.ty(value);
    let deinit = value_deinit(cursor.editor().types(), ty.ty);
    let db = cursor.editor().db();
    match deinit.and_then(|callee| Some((declared_type(db, &callee)?, callee))) {
        Some((declared, callee)) => {
            let function = cursor.function_ref(callee.function, declared);
            pass_self(cursor, function, &callee.args, value);
        }
        None if ty.is_address => _ = cursor.effect(Opcode::DestroyAddr, value),
        None => release(cursor, value),
    }
}

/// Takes one from each count that an object holds. Any `deinit` is left to the release.
pub(crate) fn release(cursor: &mut Cursor<'_, '_>, value: ValueId) {
    count(cursor, value, [Opcode::StrongRelease, Opcode::ReleaseValue]);
}

/// Whether a type is a struct or an enum with a `deinit`.
pub(crate) fn has_deinit(types: &TypeEnv<'_>, ty: Ty) -> bool {
    types.decl(ty).is_some_and(|decl| decl.has_deinit && !decl.is_class())
}

fn value_deinit(types: &TypeEnv<'_>, ty: Ty) -> Option<Callee> {
    has_deinit(types, ty).then(|| dispatch::deinit(types.db(), ty).ok().flatten())?
}

/// The type that a function is declared with.
pub(crate) fn declared_type(db: &dyn Db, callee: &Callee) -> Option<Ty> {
    Some(lookup::header(db, callee.function)?.ty)
}

/// Calls a function whose one argument is a value that may have to move into or out of memory.
pub(crate) fn pass_self(
    cursor: &mut Cursor<'_, '_>,
    function: ValueId,
    args: &[Ty],
    value: ValueId,
) {
    let (db, ty) = (cursor.editor().db(), cursor.ty(value));
    let param = cursor.ty(function).ty.as_function(db).and_then(|it| it.params.last());
    match (param.is_some_and(|it| it.convention.is_indirect()), ty.is_address) {
        (true, false) => {
            let slot = cursor.alloc_stack(ty.ty);
            cursor.store(value, Flag::Init, slot);
            cursor.apply(function, args, &[slot]);
            cursor.effect(Opcode::DeallocStack, slot);
        }
        (false, true) => {
            let object = cursor.load(Flag::Take, value);
            cursor.apply(function, args, &[object]);
        }
        _ => _ = cursor.apply(function, args, &[value]),
    }
}

/// Inserts code before an instruction for each counted field of a struct or tuple, in order, or for
/// the payload that an enum holds. The parts of an address are addresses.
pub(crate) fn for_each_part<'db>(
    editor: &mut Editor<'db>,
    before: InstId,
    whole: ValueId,
    mut visit: impl FnMut(&mut Cursor<'_, 'db>, ValueId),
) -> Option<()> {
    let (db, ty) = (editor.db(), editor.ty(whole));
    let Some(decl) = editor.types().decl(ty.ty).filter(|it| it.kind == DeclKind::Enum) else {
        for (index, part) in editor.types().parts(ty.ty)?.into_iter().enumerate() {
            if !is_uncounted(editor.types(), part.ty) {
                let mut cursor = editor.before(before);
                let part = cursor.project(whole, index);
                visit(&mut cursor, part);
            }
        }
        return Some(());
    };
    let (switch, project) = match ty.is_address {
        true => (Opcode::SwitchEnumAddr, Opcode::UncheckedTakeEnumDataAddr),
        false => (Opcode::SwitchEnum, Opcode::UncheckedEnumData),
    };
    let (head, origin) = (editor.block_of(before)?, editor.origin(before));
    let (rest, mut last, mut targets) = (editor.split_before(before), head, Vec::new());
    for &case in &decl.cases {
        let payload = editor.types().payload(ty.ty, case);
        let is_counted = payload.is_some_and(|it| !is_uncounted(editor.types(), it));
        let member = Immediate::Member(decl.member_ref(db, case.name));
        last = editor.add_block_after(last);
        let mut cursor = editor.at_end(last).with_origin(origin);
        if is_counted {
            let payload = cursor.value(Inst::new(project, [whole]).with(member.clone()));
            visit(&mut cursor, payload);
        }
        cursor.branch(rest, &[]);
        targets.extend([member, Immediate::Target(last, 0)]);
    }
    let mut switch = Inst::new(switch, [whole]);
    switch.edit_immediates(|all| *all = targets);
    editor.at_end(head).with_origin(origin).push(switch);
    Some(())
}
