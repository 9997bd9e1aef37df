//! A builtin has the operands and the result that its row in the table of builtins gives it.
//!
//! Swift has no such rule, and takes optimized SIL that breaks it. So it holds only for what a
//! front end makes: raw SIL with ownership.

use crate::ir::builtin::Signature;
use crate::ir::{InstId, Stage, Ty, TyKind};
use crate::verify::checker::Checker;

pub(super) fn check(checker: &Checker<'_>, id: InstId) -> Option<()> {
    let (db, body, inst) = (checker.db, checker.body, &checker.body[id]);
    let (kind, operands) = (inst.builtin(db)?, inst.operands());
    if checker.header.stage != Stage::Raw || !checker.header.is_ossa {
        return None;
    }
    let (signature, name) = (kind.signature(), inst.literal()?.as_str(db).trim_matches('"'));
    // A generic builtin may leave out the metatypes of its generic arguments.
    let arity = signature.arity().filter(|_| inst.generic_args().next().is_none())?;
    if operands.len() != arity {
        let message =
            format!("the number of operands of `{name}` must be {arity}, not {}", operands.len());
        checker.report(checker.error(id, message));
        return Some(());
    }
    if !signature.is_overloaded() {
        return Some(());
    }
    let suffix = name[kind.name().len()..].strip_prefix('_');
    let ty = suffix.map_or(body.ty(operands[0]).ty, |suffix| Ty::builtin(db, suffix));
    let flag = Ty::builtin(db, "Int1");
    for (&operand, ty) in operands.iter().zip([ty, ty, flag]) {
        checker.expect(id, operand, ty.object());
    }
    let is_vector =
        matches!(ty.kind(db), TyKind::Builtin(it, _) if it.as_str(db).starts_with("Vec"));
    if is_vector && signature != Signature::Unary && signature != Signature::Binary {
        return Some(());
    }
    let (given, written) = (signature.result(db, Some(ty))?.object(), inst.types().next_back()?);
    if checker.types.differ(written, given) {
        let (given, written) = (given.display(db), written.display(db));
        let message = format!("the builtin `{name}` gives `{given}`, not `{written}`");
        checker.report(checker.error(id, message));
    }
    Some(())
}
