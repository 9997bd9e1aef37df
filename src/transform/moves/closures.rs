//! Lets a closure that does not escape borrow its noncopyable captures.
//!
//! Raw SIL makes every closure on the heap, from copies, and converts it to `@noescape` afterwards.
//! On the stack the closure only borrows those copies, so the checker can remove them.

use crate::Db;
use crate::analysis::{MemoryEffect, Operands, Use, Uses, ownership, uses};
use crate::ir::{
    Body, Editor, Flag, Function, Immediate, Inst, InstId, Opcode, Ownership, TypeEnv, ValueId,
};
use crate::transform::stack_nesting::fix_stack_nesting;

/// A closure whose only purpose is to be converted to one that does not escape.
struct Conversion {
    closure: InstId,
    /// A `convert_function` in between.
    cast: Option<InstId>,
    conversion: InstId,
    /// The destroys of the escaping closure.
    releases: Vec<InstId>,
}

/// Moves to the stack the closures that do not escape and that capture something noncopyable.
pub(super) fn borrow_captures<'db>(db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let mut editor = None;
    for conversion in body.insts_with(Opcode::ConvertEscapeToNoEscape) {
        let Some(found) = find(body, uses(db, function), conversion) else { continue };
        let is_noncopyable = |&capture: &ValueId| {
            unwrapping(body, capture).is_some()
                || types.is_noncopyable(body.ty(capture).ty) == Some(true)
        };
        let held = held_captures(db, function, found.closure);
        if held.iter().any(is_noncopyable) {
            let editor = editor.get_or_insert_with(|| Editor::new(db, function));
            move_to_stack(editor, body, &found);
            keep_captures(editor, function, &found, &held);
        }
    }
    editor.map_or(function, |editor| fix_stack_nesting(db, editor.finish()))
}

fn find(body: &Body, uses: &Uses, conversion: InstId) -> Option<Conversion> {
    let escaping = body[conversion].operand();
    let maker = body.defining_inst(escaping)?;
    let cast = Some(maker).filter(|&it| body[it].opcode() == Opcode::ConvertFunction);
    let closure = match cast {
        Some(cast) => {
            uses.only(body[cast].operand()).and(body.defining_inst(body[cast].operand()))?
        }
        None => maker,
    };
    let others = uses.of(escaping).iter().map(|it| it.inst).filter(|&it| it != conversion);
    let releases: Vec<InstId> = others.collect();
    let is_simple = body[closure].opcode() == Opcode::PartialApply
        && !body[closure].has(Flag::OnStack)
        && body.block_of(closure) == body.block_of(conversion)
        && releases.iter().all(|&it| body[it].opcode() == Opcode::DestroyValue);
    is_simple.then_some(Conversion { closure, cast, conversion, releases })
}

/// The captures that a closure on the heap takes over.
fn held_captures(db: &dyn Db, function: Function<'_>, closure: InstId) -> Vec<ValueId> {
    let (body, operands) = (function.body(db), Operands::of(db, function));
    let is_held = |&capture: &Use| match capture.value(body) {
        address if body.ty(address).is_address => operands.effect(capture) == MemoryEffect::Take,
        object => ownership(db, function).of(object) == Ownership::Owned,
    };
    Use::all(body, closure).filter(is_held).map(|capture| capture.value(body)).collect()
}

/// The instruction that takes the `@moveOnly` wrapper off an owned object.
fn unwrapping(body: &Body, value: ValueId) -> Option<InstId> {
    let is_unwrapping = |&inst: &InstId| {
        body[inst].opcode() == Opcode::MoveOnlyWrapperToCopyable && body[inst].has(Flag::Owned)
    };
    body.defining_inst(value).filter(is_unwrapping)
}

fn move_to_stack(editor: &mut Editor<'_>, body: &Body, found: &Conversion) {
    let db = editor.db();
    editor.inst_mut(found.closure).flags_mut().insert(Flag::OnStack);
    for inst in [found.closure].into_iter().chain(found.cast) {
        let Some(value) = body.result(inst) else { continue };
        let Some(mut ty) = body.ty(value).ty.as_function(db).cloned() else { continue };
        ty.is_noescape = true;
        let ty = ty.intern(db).object();
        editor.set_ty(value, ty);
        if Some(inst) == found.cast {
            editor.inst_mut(inst).edit_immediates(|all| *all = vec![Immediate::Type(ty)]);
        }
    }
    editor.bypass(found.conversion);
}

/// Destroys the captures where the closure on the heap did.
fn keep_captures<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
    found: &Conversion,
    held: &[ValueId],
) {
    let body = function.body(editor.db());
    for &capture in held {
        let mut ends = vec![(Opcode::DestroyValue, capture)];
        let ty = body.ty(capture);
        if ty.is_address && editor.types().is_noncopyable(ty.ty) == Some(false) {
            let slot = move_to_own_slot(editor, found.closure, capture);
            ends = vec![(Opcode::DestroyAddr, slot), (Opcode::DeallocStack, slot)];
        } else if ty.is_address {
            ends = vec![(Opcode::DestroyAddr, capture)];
        } else if let Some(unwrap) = unwrapping(body, capture) {
            let wrapped = body[unwrap].operand();
            let borrow = editor.before(unwrap).unary(Opcode::BeginBorrow, wrapped);
            *editor.inst_mut(unwrap) = Inst::new(Opcode::MoveOnlyWrapperToCopyable, [borrow])
                .with_flags([Flag::Guaranteed]);
            ends = vec![(Opcode::EndBorrow, borrow), (Opcode::DestroyValue, wrapped)];
        }
        for &release in &found.releases {
            ends.iter()
                .for_each(|&(opcode, value)| _ = editor.before(release).effect(opcode, value));
        }
    }
    found.releases.iter().for_each(|&release| editor.remove(release));
}

/// The memory that a closure on the heap takes a capture from may be freed or reused at once.
fn move_to_own_slot(editor: &mut Editor<'_>, closure: InstId, capture: ValueId) -> ValueId {
    let ty = editor.ty(capture).ty;
    let mut cursor = editor.before(closure);
    let slot = cursor.alloc_stack(ty);
    cursor.copy_addr(capture, slot, [Flag::Take, Flag::Init]);
    let operands = editor.inst_mut(closure).operands_mut().iter_mut();
    operands.filter(|it| **it == capture).for_each(|it| *it = slot);
    slot
}
