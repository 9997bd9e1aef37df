//! The function and the parameter on the other side of a call.

use super::Use;
use crate::Db;
use crate::ir::{Body, Function, InstId, Name, Opcode};

/// The source function that a call names directly.
pub(crate) fn direct_callee(db: &dyn Db, body: &Body, call: InstId) -> Option<Name> {
    let reference = body.defined_by(body[call].as_call()?.callee(), Opcode::FunctionRef)?;
    reference.specialization().map(|key| key.closure(db)).or(reference.symbol())
}

/// The callee's argument that a use is passed to.
pub(crate) fn argument_position(db: &dyn Db, function: Function<'_>, at: Use) -> Option<u32> {
    let body = function.body(db);
    let (call, opaque_values) = (body[at.inst].as_call()?, function.header(db).opaque_values);
    Some(call.argument(db, body, opaque_values, at.operand())?.position as u32)
}
