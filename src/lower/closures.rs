//! Makes each closure a function and one box: the box holds the captures, and the function passes
//! them on. The box of a closure that does not escape is on the stack.

use super::glue::{self, Context};
use super::unsupported;
use crate::analysis::uses;
use crate::ir::{
    Body, Closure, Editor, Flag, Function, Glue, Immediate, Inst, InstId, Opcode, Ty, ValueId,
};
use crate::{Db, Diagnostic};

pub(super) fn lower<'db>(
    editor: &mut Editor<'db>,
    function: Function<'db>,
) -> Result<(), Diagnostic> {
    let (db, body) = (editor.db(), function.body(editor.db()));
    for id in body.insts_with(Opcode::PartialApply) {
        let error = || {
            unsupported(
                body.origin(id),
                "cannot compile a closure of a generic function or a coroutine",
            )
        };
        let is_on_stack = body[id].has(Flag::OnStack) || !escapes(db, function, id);
        lower_closure(editor, body, id, is_on_stack).ok_or_else(error)?;
    }
    Ok(())
}

fn lower_closure(
    editor: &mut Editor<'_>,
    body: &Body,
    id: InstId,
    is_on_stack: bool,
) -> Option<()> {
    let (db, call) = (editor.db(), body[id].as_call()?);
    let callee = body.defined_by(call.callee(), Opcode::FunctionRef).and_then(Inst::instance);
    let (ty, captured) = (body.ty(call.callee()).ty, call.args().len());
    let bound = Closure { callee, ty, captured, borrows: body[id].has(Flag::OnStack) };
    let context = Context::new(db, bound)?;
    let mut cursor = editor.before(id);
    let mut fields: Vec<ValueId> = Vec::new();
    for (&capture, param) in call.args().iter().zip(context.captures) {
        fields.push(match param.convention {
            _ if glue::stays_in_place(bound, param) => cursor.cast(
                Opcode::AddressToPointer,
                capture,
                Ty::builtin(db, "RawPointer").object(),
            ),
            it if it.is_indirect() => cursor.load(Flag::Take, capture),
            _ => capture,
        });
    }
    if callee.is_none() {
        fields.push(call.callee());
    }
    let payload = cursor.aggregate(context.payload, &fields);
    let allocation = Inst::new(Opcode::AllocBox, []).with_flags(is_on_stack.then_some(Flag::Stack));
    let boxed =
        cursor.value(allocation.with(Immediate::Type(glue::box_of(db, context.payload).object())));
    let address = glue::project_box(&mut cursor, boxed);
    cursor.store(payload, Flag::Init, address);
    let forwarder = glue::refer_to(&mut cursor, Glue::Forward(bound));
    let closure = editor.inst_mut(id);
    closure.set_callee(forwarder);
    closure.set_args([boxed]);
    Some(())
}

/// Whether anything is done to a closure but to call it, count it, and lend it as one that may not
/// escape.
fn escapes(db: &dyn Db, function: Function<'_>, closure: InstId) -> bool {
    use Opcode::*;
    let (body, uses) = (function.body(db), uses(db, function));
    let mut pending: Vec<ValueId> = body.results(closure).collect();
    while let Some(value) = pending.pop() {
        for at in uses.of(value) {
            match body[at.inst].opcode() {
                StrongRetain | StrongRelease | ConvertEscapeToNoEscape => {}
                Apply | TryApply if at.is_callee(body) => {}
                ConvertFunction => pending.extend(body.results(at.inst)),
                _ => return true,
            }
        }
    }
    false
}
