//! Rewrites a concrete function in few instructions. Any value can be loaded now, so what copies,
//! destroys or tests memory becomes loads and stores, and what only marks a value goes.

use super::references::is_class;
use super::{Lowering, Made, Step, opened, unsupported};
use crate::Db;
use crate::ir::{
    Body, BuiltinKind, Cursor, Editor, Flag, Immediate, Inst, InstId, Instance, Opcode, Ty, ValueId,
};
use crate::transform::ownership::counts::{is_uncounted, release, retain};
use crate::verify::low::{missing_layout, outside_the_set};

#[salsa::tracked]
pub(super) fn expanded<'db>(db: &'db dyn Db, lowering: Lowering, instance: Instance) -> Made<'db> {
    let _timer = crate::Timer::start(db, "expand");
    let function = lowering.version(db, instance, Step::Specialized).map_err(Clone::clone)?;
    let (body, mut editor) = (function.body(db), Editor::new(db, function));
    opened::avoid(&mut editor, instance, function);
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
        ValueMetatype if body.ty(inst.operand()).is_address => {
            is_class(cursor.editor().types(), body.ty(inst.operand()).ty).then_some(())?;
            let object = cursor.load(Flag::Take, inst.operand());
            cursor.cast(ValueMetatype, object, body.ty(body.result(id)?))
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
