//! The values that `~Escapable` values borrow.

use crate::Db;
use crate::ir::{Function, TypeEnv, ValueId};

/// The arguments that a callee's `@lifetime` names with `borrow`, and the bases that a `~Escapable`
/// value is marked to depend on. A pass must not end the lifetime of what these stand for early,
/// since the uses of a dependent value are no uses of its source.
#[salsa::tracked(returns(deref))]
pub(crate) fn lent_values<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[ValueId]> {
    let body = function.body(db);
    let mut lent = Vec::new();
    for inst in body.insts().map(|inst| &body[inst]) {
        if let Some(mark) = inst.as_mark_dependence().or(inst.as_mark_dependence_addr()) {
            if TypeEnv::of(db, function).is_nonescapable(body.ty(mark.value).ty) == Some(true) {
                lent.push(mark.base);
            }
        } else if let Some(call) = inst.as_call().filter(|it| !it.is_partial())
            && let Some(callee) = body.ty(call.callee()).ty.as_function(db)
        {
            let params = &call.args()[call.args().len().saturating_sub(callee.params.len())..];
            lent.extend(callee.lent_params(db).filter_map(|index| params.get(index)));
        }
    }
    lent.into()
}
