//! What the initializer of an actor needs beyond that of a class.

use super::Lowered;
use super::check::Plan;
use super::flow::Paths;
use super::release::Holder;
use crate::analysis::{MemoryObject, ObjectKind, uses};
use crate::ir::{Body, DeclKind, Editor, Function, InstId, Opcode, Param, TypeEnv};
use crate::{Code, Db, Diagnostic};

/// Whether a function sets up an actor's built-in state, which a teardown must then destroy.
pub(super) fn sets_up_actor(db: &dyn Db, body: &Body) -> bool {
    let mut names = body.insts_with(Opcode::Builtin).filter_map(|inst| body[inst].literal());
    names.any(|name| name.as_str(db) == "\"initializeDefaultActor\"")
}

/// Refuses the initializers of a distributed actor in which this pass would have to call the actor
/// system. Such a call needs conformances that SIL text does not hold.
pub(super) fn check_distributed(
    types: &TypeEnv<'_>,
    function: Function<'_>,
    plan: &Plan<'_>,
) -> Lowered<()> {
    let (db, object) = (types.db(), plan.object);
    if object.kind != ObjectKind::RootSelf
        || !types.decl(object.ty).is_some_and(|decl| decl.is_distributed)
    {
        return Ok(());
    }
    let call = if plan.releases.iter().any(|it| !it.contents.are(Paths::None)) {
        "`resignID` where the initializer of a distributed actor fails"
    } else if is_async(db, function) {
        "`actorReady` in the `async` initializer of a distributed actor"
    } else {
        return Ok(());
    };
    let origin = function.body(db).origin(object.mark);
    Err(Box::new(Diagnostic::new(Code::Unsupported, origin, format!("cannot call {call}"))))
}

/// Makes an actor's asynchronous initializer go on on the actor as soon as that is whole.
pub(super) fn hop_when_whole<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
    plan: &Plan<'_>,
) {
    let (db, object) = (editor.db(), plan.object);
    let body = function.body(db);
    let Some(root) = body.result(object.mark) else { return };
    if !object.kind.is_self()
        || !is_async(db, function)
        || !is_isolated_to_self(db, function, object)
        || editor.types().decl(object.ty).is_none_or(|decl| decl.kind != DeclKind::Actor)
    {
        return;
    }
    let holder = Holder::of(editor.types(), body.ty(root));
    for &inst in plan.completions.iter().chain(object.elements.is_empty().then_some(&object.mark)) {
        let mut cursor = editor.after(end_of_write(db, function, inst));
        if holder == Holder::Reference {
            cursor.effect(Opcode::HopToExecutor, root);
        } else {
            let address = holder.open(&mut cursor, root);
            let actor = cursor.unary(Opcode::LoadBorrow, address);
            cursor.effect(Opcode::HopToExecutor, actor);
            cursor.effect(Opcode::EndBorrow, actor);
        }
    }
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
    let Some(transfer) = body[write].as_transfer() else { return write };
    let mut users = uses(db, function).of(transfer.destination).iter().map(|it| it.inst);
    let is_end = |&end: &InstId| {
        body[end].opcode() == Opcode::EndAccess && body.block_of(end) == body.block_of(write)
    };
    users.find(is_end).unwrap_or(write)
}
