//! A type whose values a function makes, takes or copies is not declared copyable while it stores
//! something that is not. Each copy of it would duplicate that.

use crate::ir::{InstId, Opcode, Ty, TypeEnv};
use crate::verify::checker::Checker;

pub(super) fn check(checker: &Checker<'_>) {
    let (body, types) = (checker.body, &checker.types);
    let entry = checker.first(checker.order.blocks()[0]);
    let arguments = body.arguments().iter().map(|&argument| (entry, argument));
    let made = |inst: InstId| {
        let opcode = body[inst].opcode();
        let is_new = matches!(opcode, Opcode::Struct | Opcode::Enum | Opcode::AllocStack);
        let value = if is_new { body.result(inst) } else { body[inst].copied() };
        Some((inst, value?))
    };
    let mut values = arguments.chain(body.insts().filter_map(made));
    let found = values.find(|&(_, value)| types.facts(body.ty(value).ty).copies_noncopyable);
    if let Some((inst, value)) = found {
        let (outer, inner) = culprit(types, body.ty(value).ty);
        let (outer, inner) = (outer.display(checker.db), inner.display(checker.db));
        let message =
            format!("`{outer}` is declared copyable, but stores a `{inner}`, which is not");
        let help = format!("declare `{outer}` noncopyable, or copyable only when `{inner}` is");
        checker.report(checker.error(inst, message).with_help(help));
    }
}

/// The innermost type within one that is wrongly copyable, and the noncopyable type in it.
fn culprit(types: &TypeEnv<'_>, mut ty: Ty) -> (Ty, Ty) {
    loop {
        let fields = types.parts(ty).into_iter().flatten().map(|part| part.ty);
        let cases = types.decl(ty).map_or_else(Vec::new, |decl| decl.cases.clone());
        let parts =
            Vec::from_iter(fields.chain(cases.iter().filter_map(|&it| types.payload(ty, it))));
        match parts.iter().find(|&&part| types.facts(part).copies_noncopyable) {
            Some(&inner) => ty = inner,
            None => {
                let inner = parts.iter().find(|&&part| types.is_noncopyable(part) == Some(true));
                return (ty, inner.copied().unwrap_or(ty));
            }
        }
    }
}
