//! Moves variables from heap boxes to the stack.
//!
//! A closure that captures such a variable and does not escape is specialized to take its address.
//! The caller names the specialization by a key, so it does not depend on the closure's body.

mod bound;
mod consumed;
mod escapes;
mod promote;

use escapes::{BoxUses, local_boxes};
use promote::Promoter;
pub(crate) use promote::may_name_a_copy;

use super::Outcome;
use super::stack_nesting::fix_stack_nesting;
use crate::{Code, Db, Diagnostic, limits, lookup};

use crate::ir::{Function, Name, Opcode, Specialization};

/// Replaces each `alloc_box` whose box does not escape with an `alloc_stack`.
#[salsa::tracked]
pub fn box_to_stack<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "box_to_stack");
    if !function.body(db).has(Opcode::AllocBox) {
        return Outcome::ok(function);
    }
    let boxes = local_boxes(db, function);
    if boxes.is_empty() {
        return Outcome::ok(function);
    }
    let mut promoter = Promoter::new(db, function);
    boxes.iter().for_each(|local| promoter.allocation(local));
    let promoted = promoter.finish();
    if boxes.iter().any(|local| local.uses.in_callees.is_handed_on)
        && let Some(error) = too_many_copies(db, promoted)
    {
        return Outcome::failed(function, [error]);
    }
    Outcome::ok(fix_stack_nesting(db, promoted))
}

/// The error for the first call that leads to more copies of one closure than are allowed.
fn too_many_copies(db: &dyn Db, promoted: Function<'_>) -> Option<Diagnostic> {
    let body = promoted.body(db);
    body.insts().find_map(|inst| {
        let closure = bound::copied_too_often(db, body[inst].specialization()?)?.as_str(db);
        let message = format!(
            "moving the boxes of this call to the stack needs more than {} copies of `@{closure}`",
            limits::SPECIALIZATIONS
        );
        Some(Diagnostic::new(Code::Limit, body.origin(inst), message))
    })
}

/// The copy of a closure that a [`Specialization`] names. It has been through no pass yet.
///
/// `None` if the closure is gone or lets one of those boxes escape, in which case no current
/// version of a function refers to the key.
#[salsa::tracked(returns(copy))]
pub fn specialized_closure<'db>(db: &'db dyn Db, key: Specialization) -> Option<Function<'db>> {
    let _timer = crate::Timer::start(db, "specialized_closure");
    let closure = lookup::function(db, key.closure(db))?;
    let header = closure.header(db);
    let mut promoter = Promoter::new(db, closure);
    for &position in key.promoted(db) {
        let argument = *closure.body(db).arguments().get(position as usize)?;
        promoter.argument(argument, &BoxUses::of(db, closure, argument, 1)?);
    }
    promoter.editor.clone_as(key.name(db));
    let specialized = promoter.editor.header_mut();
    specialized.ty =
        promote::specialized_type(db, header.ty, key.promoted(db), header.opaque_values)?;
    if header.linkage.is_none_or(|linkage| linkage.as_str(db) != "private") {
        specialized.linkage = Some(Name::new(db, "shared"));
    }
    Some(promoter.finish())
}
