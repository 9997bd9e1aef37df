//! Rewrites a concrete function in few instructions. Any value can be loaded now, so what copies,
//! destroys or tests memory becomes loads and stores, and what only marks a value goes.

use super::{Lowering, Made, Step, unsupported};
use crate::Db;
use crate::analysis::uses;
use crate::ir::layout::layout;
use crate::ir::{
    Body, BuiltinKind, Cursor, Editor, Flag, Function, Immediate, Inst, InstId, Instance, Opcode,
    Ty, TyKind, ValueId, Wrapper,
};
use crate::transform::ownership::counts::{is_uncounted, release, retain};
use crate::verify::low::{missing_layout, outside_the_set};

#[salsa::tracked]
pub(super) fn expanded<'db>(db: &'db dyn Db, lowering: Lowering, instance: Instance) -> Made<'db> {
    let _timer = crate::Timer::start(db, "expand");
    let function = lowering.version(db, instance, Step::Specialized).map_err(Clone::clone)?;
    let (body, mut editor) = (function.body(db), Editor::new(db, function));
    for slot in body.insts_with(Opcode::AllocStack) {
        pass_in_place(&mut editor, function, slot);
    }
    for inst in body.insts() {
        if editor.block_of(inst).is_some() && expand(&mut editor, body, inst).is_some() {
            editor.remove(inst);
        }
    }
    let function = editor.finish();
    let body = function.body(db);
    let is_for_later =
        |inst: InstId| matches!(body[inst].opcode(), Opcode::RetainValue | Opcode::ReleaseValue);
    for inst in body.insts().filter(|&it| !is_for_later(it)) {
        if let Some(what) = outside_the_set(db, body, inst) {
            return Err(unsupported(body.origin(inst), format!("cannot compile {what}")));
        }
    }
    missing_layout(db, body).map_or(Ok(function), Err)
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

/// Inserts what takes the place of an instruction, unless that stays.
fn expand(editor: &mut Editor<'_>, body: &Body, id: InstId) -> Option<()> {
    use Opcode::*;
    let (db, inst) = (editor.db(), &body[id]);
    let is_checked = |access: &Inst| access.has(Flag::Dynamic);
    let mut cursor = editor.before(id);
    let value = match inst.opcode() {
        DebugValue
        | DebugStep
        | FixLifetime
        | IgnoredUse
        | EndFormalScope
        | MarkDependenceAddr
        | EndLifetime
        | ExtendLifetime
        | IncrementProfilerCounter => return Some(()),
        BeginAccess if !is_checked(inst) => inst.operand(),
        EndAccess if !body.defined_by(inst.operand(), BeginAccess).is_some_and(is_checked) => {
            return Some(());
        }
        MarkDependence | MoveValue | EndInitLetRef | BeginDeallocRef | EndCowMutation => {
            inst.operand()
        }
        Metatype if is_of_dynamic_self(db, body.ty(body.result(id)?).ty) => {
            // The last argument tells the class, and may have been consumed by now.
            let (&this, ty) = (body.arguments().last()?, body.ty(body.result(id)?));
            let is_metatype = matches!(body.ty(this).ty.kind(db), TyKind::Metatype(..));
            let opcode = if is_metatype { UncheckedTrivialBitCast } else { ValueMetatype };
            editor.at_start(body.entry()?).cast(opcode, this, ty)
        }
        BindMemory | RebindMemory => cursor.editor().undef(body.ty(body.result(id)?)),
        RetainValue | StrongRetain | UnmanagedRetainValue => {
            retain(&mut cursor, inst.operand());
            return Some(());
        }
        ReleaseValue | StrongRelease | UnmanagedReleaseValue => {
            release(&mut cursor, inst.operand());
            return Some(());
        }
        StrongCopyUnmanagedValue => {
            let object = cursor.cast(UnmanagedToRef, inst.operand(), body.ty(body.result(id)?));
            retain(&mut cursor, object);
            object
        }
        DestroyAddr | ReleaseValueAddr => {
            if let Some(old) = counted_value(&mut cursor, inst.operand()) {
                release(&mut cursor, old);
            }
            return Some(());
        }
        CopyAddr | ExplicitCopyAddr => {
            let copy = inst.as_copy_addr()?;
            let value = cursor.load(Flag::Take, copy.source);
            if !copy.takes {
                retain(&mut cursor, value);
            }
            store(&mut cursor, value, copy.destination, copy.initializes);
            return Some(());
        }
        TupleAddrConstructor => {
            let view = inst.as_tuple_addr_constructor()?;
            let value =
                assemble(&mut cursor, body.ty(view.destination).ty, &mut view.elements.iter())?;
            store(&mut cursor, value, view.destination, view.initializes);
            return Some(());
        }
        DestructureStruct | DestructureTuple => {
            for (index, result) in body.results(id).enumerate() {
                let part = cursor.project(inst.operand(), index);
                cursor.editor().replace_uses(result, part);
            }
            return Some(());
        }
        InjectEnumAddr => {
            let (ty, case) = (body.ty(inst.operand()).ty, inst.member()?);
            cursor.editor().types().case(ty, case).filter(|it| it.1.payload.is_none())?;
            let empty = Inst::new(Enum, [])
                .with(Immediate::Type(ty.object()))
                .with(Immediate::Member(case));
            let empty = cursor.value(empty);
            store(&mut cursor, empty, inst.operand(), true);
            return Some(());
        }
        SelectEnumAddr | SwitchEnumAddr => {
            let mut loaded = inst.clone().with_opcode(if inst.opcode() == SelectEnumAddr {
                SelectEnum
            } else {
                SwitchEnum
            });
            loaded.set_operand(cursor.load(Flag::Take, inst.operand()));
            *editor.inst_mut(id) = loaded;
            return None;
        }
        Builtin if inst.literal()?.as_str(db) == "\"condfail_message\"" => {
            cursor.effect(CondFail, *inst.operands().first()?);
            cursor.aggregate(Ty::tuple(db, []), &[])
        }
        Builtin => match inst.builtin(db)? {
            BuiltinKind::WillThrow | BuiltinKind::OnFastPath | BuiltinKind::Assume => {
                cursor.aggregate(Ty::tuple(db, []), &[])
            }
            BuiltinKind::Expect
            | BuiltinKind::AssumeNonNegative
            | BuiltinKind::Freeze
            | BuiltinKind::AssumeAlignment => *inst.operands().first()?,
            _ => return None,
        },
        _ => return None,
    };
    editor.replace_uses(body.result(id)?, value);
    Some(())
}

fn is_of_dynamic_self(db: &dyn Db, metatype: Ty) -> bool {
    matches!(*metatype.kind(db), TyKind::Metatype(_, of) if matches!(of.kind(db), TyKind::Wrapped(Wrapper::DynamicSelf, _)))
}

/// Loads the value at an address, if destroying it does anything.
fn counted_value(cursor: &mut Cursor<'_, '_>, address: ValueId) -> Option<ValueId> {
    let ty = cursor.ty(address).ty;
    (!is_uncounted(cursor.editor().types(), ty)).then(|| cursor.load(Flag::Take, address))
}

/// Stores a value, and then destroys any that was there.
fn store(cursor: &mut Cursor<'_, '_>, value: ValueId, address: ValueId, initializes: bool) {
    let old = if initializes { None } else { counted_value(cursor, address) };
    cursor.store(value, Flag::Init, address);
    if let Some(old) = old {
        release(cursor, old);
    }
}

/// A value of a type from the next elements, which are the leaves of nested tuples.
fn assemble(
    cursor: &mut Cursor<'_, '_>,
    ty: Ty,
    elements: &mut std::slice::Iter<'_, ValueId>,
) -> Option<ValueId> {
    let next = elements.clone().next().map(|&it| cursor.ty(it).ty);
    let Some(parts) = ty.as_tuple(cursor.editor().db()).filter(|_| next != Some(ty)) else {
        let element = *elements.next()?;
        return Some(if cursor.ty(element).is_address {
            cursor.load(Flag::Take, element)
        } else {
            element
        });
    };
    let parts: Option<Vec<ValueId>> =
        parts.iter().map(|it| assemble(cursor, it.ty, elements)).collect();
    Some(cursor.aggregate(ty, &parts?))
}
