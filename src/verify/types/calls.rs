//! A call passes what its callee takes, in the way that suits the callee's kind.

use crate::ir::{Call, Flag, FunctionType, InstId, Name, NameId, Opcode, Param, Ty, TyKind};
use crate::verify::checker::Checker;
use crate::{Db, lookup};

pub(super) fn check(checker: &Checker<'_>, id: InstId) {
    let inst = &checker.body[id];
    if let Some(call) = inst.as_call() {
        check_call(checker, id, call);
    } else if inst.opcode() == Opcode::FunctionRef && !inst.names_made_function() {
        check_reference(checker, id);
    }
}

/// The type of a function, so that its callers do not depend on the rest of its header. It is
/// keyed by the name, since asking it is work on the caller and not on that function.
#[salsa::tracked(returns(copy))]
fn declared_type(db: &dyn Db, name: NameId) -> Option<Ty> {
    Some(lookup::header(db, Name(name))?.ty)
}

fn check_reference(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (db, inst) = (checker.db, &checker.body[id]);
    let (name, written) = (inst.symbol()?, inst.types().next()?.ty);
    let declared = declared_type(db, name.0)?;
    // A declaration may leave out `@convention(thin)`.
    let is_comparable = || declared.as_function(db).is_some_and(|it| it.representation.is_some());
    if checker.types.differ(declared.object(), written.object()) && is_comparable() {
        let (name, declared, written) =
            (name.as_str(db), declared.display(db), written.display(db));
        checker.report(
            checker.error(id, format!("`@{name}` has the type `{declared}`, not `{written}`")),
        );
    }
    Some(())
}

fn check_call(checker: &Checker<'_>, id: InstId, call: Call<'_>) {
    let (db, opaque_values) = (checker.db, checker.header.opaque_values);
    let ty = checker.body.ty(call.callee());
    let Some(callee) = ty.ty.as_function(db).filter(|_| !ty.is_address) else {
        if matches!(ty.ty.kind(db), TyKind::Builtin(..) | TyKind::Tuple(_)) || ty.is_address {
            checker.report_type(id, call.callee(), "a function");
        }
        return;
    };
    if let Some(message) = kind_fault(checker, id, callee) {
        return checker.report(checker.error(id, message));
    }
    let Some(applied) = call.applied_type(&checker.types, ty.ty) else { return };
    let passed = |param: Param| param.sil_type(opaque_values);
    if call.is_partial() {
        let skipped = applied.params.len().saturating_sub(call.args().len());
        let captured = applied.params[skipped..].iter().copied().map(passed);
        checker.expect_all(id, "arguments", call.args(), captured);
    } else {
        checker.expect_all(
            id,
            "arguments",
            call.args(),
            applied.arguments(opaque_values).map(passed),
        );
    }
}

fn kind_fault(checker: &Checker<'_>, id: InstId, callee: &FunctionType) -> Option<&'static str> {
    let inst = &checker.body[id];
    let (throws, is_coroutine) = (callee.error.is_some(), callee.coroutine.is_some());
    Some(match inst.opcode() {
        _ if callee.generics.is_none() && inst.generic_args().next().is_some() => {
            "generic arguments are given to a function that is not generic"
        }
        Opcode::PartialApply => return None,
        _ if callee.generics.is_some() && inst.generic_args().next().is_none() => {
            "a generic function is called without generic arguments"
        }
        _ if callee.is_async && !checker.signature.is_async && !inst.has(Flag::NoAsync) => {
            "an `@async` function is called from one that is not, without `[noasync]`"
        }
        Opcode::BeginApply if !is_coroutine => "`begin_apply` needs a coroutine",
        Opcode::Apply | Opcode::TryApply if is_coroutine => {
            "a coroutine must be called with `begin_apply`"
        }
        Opcode::TryApply if !throws => "`try_apply` needs a function that can throw",
        Opcode::Apply if throws && !inst.has(Flag::NoThrow) => {
            "a function that can throw must be called with `try_apply` or `[nothrow]`"
        }
        _ => return None,
    })
}
