//! What the initializer of an actor needs beyond that of a class.

use super::Lowered;
use super::check::Plan;
use super::distributed::ActorReady;
use super::release::Holder;
use crate::analysis::{MemoryObject, ObjectKind, access_paths, uses};
use crate::ir::{
    Body, BuiltinKind, DeclKind, Editor, Flag, Function, Immediate, Inst, InstId, Name, Opcode,
    Param, ValueId,
};
use crate::{Code, Db, Diagnostic};

/// Whether a function sets up an actor's built-in state, which a teardown must then destroy.
pub(super) fn sets_up_actor(db: &dyn Db, body: &Body) -> bool {
    let mut builtins = body.insts_with(Opcode::Builtin).filter_map(|inst| body[inst].builtin(db));
    builtins.any(|builtin| builtin == BuiltinKind::InitializeDefaultActor)
}

/// Replaces each `#isolation` with the actor where that is whole, and else with `nil`.
pub(super) fn resolve_isolation<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
    plan: &Plan<'_>,
) -> Lowered<()> {
    let (db, body) = (editor.db(), function.body(editor.db()));
    for &(inst, is_whole) in &plan.isolations {
        let Some(result) = body.result(inst) else { continue };
        let ty = body.ty(result);
        let payload = is_whole.then(|| any_actor(editor, body, inst)).transpose()?;
        let case = if is_whole { "Optional.some!enumelt" } else { "Optional.none!enumelt" };
        let mut cursor = editor.before(inst);
        let optional = Inst::new(Opcode::Enum, payload).with(Immediate::Type(ty));
        let isolation = cursor.value(optional.with(Immediate::Member(Name::new(db, case))));
        editor.replace_uses(result, isolation);
        editor.remove(inst);
    }
    Ok(())
}

/// Emits the `any Actor` of the `self` that an `#isolation` has as its operand.
fn any_actor(editor: &mut Editor<'_>, body: &Body, isolation: InstId) -> Lowered<ValueId> {
    let (db, held) = (editor.db(), body[isolation].operand());
    let (ty, mut cursor) = (body.ty(held).ty, editor.before(isolation));
    let actor = if body.ty(held).is_address {
        cursor.load(Flag::Copy, held)
    } else {
        cursor.unary(Opcode::CopyValue, held)
    };
    let made = if body[isolation].builtin(db) == Some(BuiltinKind::FlowSensitiveSelfIsolation) {
        body.result(isolation).and_then(|it| body.ty(it).ty.optional_payload(db)).map(
            |existential| {
                let erased = Inst::new(Opcode::InitExistentialRef, [actor])
                    .with(Immediate::Type(ty.object()));
                cursor.value(erased.with(Immediate::Type(existential.object())))
            },
        )
    } else {
        // A distributed actor is no `Actor`. SILGen refers to its `asLocalActor` just before, for this call.
        let previous = body.insts_of(body.block_of(isolation)).rfind(|&inst| inst < isolation);
        let getter = previous.filter(|&it| body[it].opcode() == Opcode::FunctionRef);
        getter.and_then(|it| body.result(it)).map(|getter| {
            let local = cursor.apply(getter, &[ty], &[actor]);
            cursor.effect(Opcode::DestroyValue, actor);
            local
        })
    };
    let message = "cannot make an `any Actor` of `self` for this `#isolation`";
    made.ok_or_else(|| {
        Box::new(Diagnostic::new(Code::Unsupported, body.origin(isolation), message))
    })
}

/// Makes an actor's asynchronous initializer go on on the actor as soon as that is whole.
pub(super) fn hop_when_whole<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
    plan: &Plan<'_>,
) -> Lowered<()> {
    let (db, object) = (editor.db(), plan.object);
    let body = function.body(db);
    let Some(root) = body.result(object.mark) else { return Ok(()) };
    if !object.kind.is_self() || !is_async(db, function) {
        return Ok(());
    }
    // A local actor is declared as a class, and only its initializer tells the difference.
    let is_actor = object.decl.as_ref().is_some_and(|it| it.kind == DeclKind::Actor)
        || sets_up_actor(db, body);
    if !is_actor || !is_isolated_to_self(db, function, object) {
        return Ok(());
    }
    let is_distributed = object.kind == ObjectKind::RootSelf
        && object.decl.as_ref().is_some_and(|it| it.is_distributed);
    let actor_ready = is_distributed.then(|| ActorReady::new(db, body, object)).transpose()?;
    let holder = Holder::of(editor.types(), body.ty(root));
    // An actor without stored properties is whole from the start.
    let completions =
        if object.elements.is_empty() { &[object.mark][..] } else { &plan.completions };
    for &inst in completions {
        let mut cursor = editor.after(end_of_write(db, function, inst));
        if holder == Holder::Reference {
            cursor.effect(Opcode::HopToExecutor, root);
            if let Some(call) = &actor_ready {
                call.emit(&mut cursor, root);
            }
        } else {
            let address = holder.open(&mut cursor, root);
            let actor = cursor.unary(Opcode::LoadBorrow, address);
            cursor.effect(Opcode::HopToExecutor, actor);
            cursor.effect(Opcode::EndBorrow, actor);
        }
    }
    Ok(())
}

fn is_async(db: &dyn Db, function: Function<'_>) -> bool {
    function.header(db).signature(db).is_some_and(|it| it.is_async)
}

/// A designated initializer says so in its type. A delegating one has no `self` parameter, but if
/// it is isolated to something else, it hops there at its start.
fn is_isolated_to_self(db: &dyn Db, function: Function<'_>, object: &MemoryObject) -> bool {
    let body = function.body(db);
    let params = function.header(db).signature(db).map_or(&[][..], |it| &it.params);
    let is_isolated =
        |it: &Param| it.attributes.is_some_and(|it| it.as_str(db).contains("@sil_isolated"));
    if object.kind != ObjectKind::DelegatingSelf {
        return params.last().is_some_and(is_isolated);
    }
    let mut prologue = body.entry().into_iter().flat_map(|entry| body.insts_of(entry));
    !params.iter().any(is_isolated)
        && !prologue.any(|inst| body[inst].opcode() == Opcode::HopToExecutor && inst < object.mark)
}

/// The `end_access` that follows a write, or else the write. No access may span a hop.
fn end_of_write(db: &dyn Db, function: Function<'_>, write: InstId) -> InstId {
    let body = function.body(db);
    let paths = access_paths(db, function);
    let access = body[write].as_transfer().and_then(|it| paths.enclosing_access(it.destination));
    let Some(access) = access.and_then(|it| body.result(it)) else { return write };
    let mut users = uses(db, function).of(access).iter().map(|it| it.inst);
    let is_end = |&end: &InstId| {
        body[end].opcode() == Opcode::EndAccess && body.block_of(end) == body.block_of(write)
    };
    users.find(is_end).unwrap_or(write)
}
