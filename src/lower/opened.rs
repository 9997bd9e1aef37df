//! Does without the size and the metadata of a type that only a run tells: one that is opened from
//! an existential, or the `Self` of a class.

use rustc_hash::FxHashMap;

use super::references::{instance_type, is_class};
use crate::Db;
use crate::analysis::{Use, uses};
use crate::ir::layout::layout;
use crate::ir::{
    Editor, Flag, Function, InstId, Instance, Opcode, Ty, TyKind, TypeEnv, ValueId, Wrapper,
};

/// Rewrites the stack slots and metatypes of such types. Those that are left cannot be compiled.
pub(super) fn avoid<'db>(editor: &mut Editor<'db>, instance: Instance, function: Function<'db>) {
    let (db, body) = (editor.db(), function.body(editor.db()));
    for slot in body.insts_with(Opcode::AllocStack) {
        pass_in_place(editor, function, slot);
    }
    let sources = values_of_opened_types(db, instance, function);
    for inst in body.insts_with(Opcode::Metatype) {
        ask_a_value(editor, function, inst, &sources);
    }
}

/// Removes a slot of an opened type, whose size only a run tells, if a value is only moved there to
/// be passed to the next call.
fn pass_in_place<'db>(editor: &mut Editor<'db>, function: Function<'db>, id: InstId) -> Option<()> {
    let (db, body) = (editor.db(), function.body(editor.db()));
    let slot = body.result(id).filter(|&it| layout(db, body.ty(it).ty).is_err())?;
    let users = uses(db, function).of(slot).iter().map(|it| it.inst);
    let (ends, mut others): (Vec<_>, Vec<_>) =
        users.partition(|&it| body[it].opcode() == Opcode::DeallocStack);
    others.sort();
    let [moving, call] = others[..] else { return None };
    let copy = body[moving].as_copy_addr().filter(|it| it.takes && it.destination == slot)?;
    let later = body.insts_of(body.block_of(moving)).skip(body.insts_before(moving).len() + 1);
    let next = later.into_iter().find(|&it| body[it].may_write_memory(db))?;
    (next == call && matches!(body[call].opcode(), Opcode::Apply | Opcode::TryApply))
        .then_some(())?;
    editor.replace_uses(slot, copy.source);
    ends.into_iter().chain([moving, id]).for_each(|it| editor.remove(it));
    Some(())
}

/// For each opened class, a value that tells which it is: its opening, or else an argument.
fn values_of_opened_types(
    db: &dyn Db,
    instance: Instance,
    function: Function<'_>,
) -> FxHashMap<Ty, ValueId> {
    let (body, types) = (function.body(db), TypeEnv::new(db, None));
    let signature = function.header(db).signature(db);
    let outputs = signature.map_or(0, |it| it.indirect_outputs(false).count());
    let openings = [Opcode::OpenExistentialRef, Opcode::OpenExistentialMetatype]
        .into_iter()
        .flat_map(|opcode| body.insts_with(opcode).filter_map(|it| body.result(it)));
    // Generic arguments that are opened from one existential look alike, and may differ.
    let is_told = |ty: Ty| {
        let mut others = instance.args(db).iter().filter(|it| it.summary(db).has_opened);
        others.next().is_none_or(|&only| only == ty && others.next().is_none())
    };
    let typed = |value: ValueId| (instance_type(db, body.ty(value).ty), value);
    let arguments = body.arguments().iter().skip(outputs).map(|&it| typed(it));
    let all = arguments.filter(|it| is_told(it.0)).chain(openings.map(typed));
    all.filter(|it| matches!(it.0.kind(db), TyKind::Opened(..)) && is_class(&types, it.0)).collect()
}

/// Replaces the `metatype` of a class that only a run tells by the metatype of a value.
fn ask_a_value<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
    id: InstId,
    sources: &FxHashMap<Ty, ValueId>,
) -> Option<()> {
    let (db, body) = (editor.db(), function.body(editor.db()));
    let (result, ty) = body.result(id).map(|it| (it, body.ty(it)))?;
    // A builtin such as `sizeof` reads only its generic argument.
    let is_unread = |at: &Use| body[at.inst].opcode() == Opcode::Builtin;
    if ty.ty.summary(db).has_opened && uses(db, function).of(result).iter().all(is_unread) {
        let nothing = editor.undef(ty);
        editor.replace_uses(result, nothing);
        editor.remove(id);
        return Some(());
    }
    let TyKind::Metatype(_, class) = *ty.ty.kind(db) else { return None };
    let source = match class.kind(db) {
        TyKind::Wrapped(Wrapper::DynamicSelf, _) => *body.arguments().last()?,
        _ => *sources.get(&class)?,
    };
    // The value may have been consumed by the time of the instruction.
    let mut cursor = match body.defining_inst(source) {
        Some(opening) => editor.after(opening),
        None => editor.at_start(body.entry()?),
    };
    let source = if body.ty(source).is_address { cursor.load(Flag::Take, source) } else { source };
    let is_metatype = matches!(cursor.ty(source).ty.kind(db), TyKind::Metatype(..));
    let opcode = if is_metatype { Opcode::UncheckedTrivialBitCast } else { Opcode::ValueMetatype };
    let metatype = cursor.cast(opcode, source, ty);
    editor.replace_uses(result, metatype);
    editor.remove(id);
    Some(())
}
