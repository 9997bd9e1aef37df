//! Which instructions and qualifiers suit a function's stage, its ownership, and a value's type.

use crate::ir::{Flag, Inst, InstId, Opcode, Stage, Trait, ValueDef};
use crate::verify::checker::Checker;

pub(super) fn check(checker: &Checker<'_>, id: InstId) {
    let inst = &checker.body[id];
    if let Some(flag) = inst.flags().iter().find(|&flag| !inst.opcode().takes_flag(flag)) {
        let message = format!("`{}` takes no `[{}]`", checker.name(id), flag.name());
        checker.report(checker.error(id, message));
    } else if let Some(fault) =
        placement_fault(checker, id).or_else(|| qualifier_fault(checker, inst))
    {
        checker.report(checker.error(id, format!("`{}` {fault}", checker.name(id))));
    } else if let Some(needed) = operand_fault(checker, inst) {
        checker.report_type(id, inst.operand(), needed);
    } else if let Some(needed) = origin_fault(checker, inst) {
        let message = format!("`{}` needs {needed}, which `{{value}}` is not", checker.name(id));
        checker.report(checker.value_error(id, inst.operand(), message));
    }
}

fn placement_fault(checker: &Checker<'_>, id: InstId) -> Option<&'static str> {
    use Opcode::*;
    let (header, inst) = (checker.header, &checker.body[id]);
    Some(match inst.opcode() {
        opcode if opcode.has(Trait::OssaOnly) && !header.is_ossa && !header.opaque_values => {
            "needs a function with `[ossa]`"
        }
        opcode if header.is_ossa && opcode.has(Trait::NonOssaOnly) => {
            "is not allowed in a function with `[ossa]`"
        }
        opcode if header.stage != Stage::Raw && opcode.has(Trait::RawOnly) => {
            "is only allowed in raw SIL"
        }
        BeginAccess if inst.has(Flag::Unknown) && header.stage != Stage::Raw => {
            "may only have `[unknown]` in raw SIL"
        }
        DestroyValue | DeallocBox
            if inst.has(Flag::DeadEnd)
                && !checker.dead_ends.contains(checker.body.block_of(id)) =>
        {
            "has `[dead_end]`, but a path leads from it out of the function"
        }
        _ => return None,
    })
}

fn qualifier_fault(checker: &Checker<'_>, inst: &Inst) -> Option<&'static str> {
    if !matches!(inst.opcode(), Opcode::Load | Opcode::Store) {
        return None;
    }
    match (checker.header.is_ossa, inst.flags().iter().count()) {
        (true, 1) | (false, 0) => None,
        (true, _) => Some("needs one ownership qualifier in a function with `[ossa]`"),
        (false, _) => Some("takes no ownership qualifier in a function without `[ossa]`"),
    }
}

/// What the type of the first operand should have been.
fn operand_fault(checker: &Checker<'_>, inst: &Inst) -> Option<&'static str> {
    use Opcode::*;
    let header = checker.header;
    let must_not_copy = header.stage != Stage::Raw && inst.copied().is_some();
    if !must_not_copy
        && !matches!(
            inst.opcode(),
            Load | Store | LoadBorrow | CopyValue | DestroyValue | DropDeinit
        )
    {
        return None;
    }
    let ty = checker.body.ty(inst.operand()).ty;
    let facts = checker.types.facts(ty);
    Some(match inst.opcode() {
        _ if must_not_copy && facts.noncopyable == Some(true) => {
            "a copyable type, since this SIL is no longer raw"
        }
        CopyAddr => return None,
        Load | Store if matches!(header.stage, Stage::Concrete | Stage::Low) => return None,
        DropDeinit => {
            let lacks_deinit = checker.types.decl(ty).is_some_and(|it| !it.has_deinit);
            return (lacks_deinit || facts.noncopyable == Some(false))
                .then_some("a noncopyable type with a `deinit`");
        }
        Load | Store | LoadBorrow if !header.opaque_values && facts.address_only == Some(true) => {
            "a type that is not address-only"
        }
        _ if !header.is_ossa => return None,
        // An enum case without a payload is stored like a trivial value.
        Store if inst.has(Flag::Trivial) => return None,
        Load if inst.has(Flag::Trivial) => {
            return (facts.trivial == Some(false)).then_some("a trivial type");
        }
        _ if facts.trivial == Some(true) => "a type that is not trivial",
        _ => return None,
    })
}

/// What the first operand should have been made by.
fn origin_fault(checker: &Checker<'_>, inst: &Inst) -> Option<&'static str> {
    use Opcode::*;
    let (body, operand) = (checker.body, *inst.operands().first()?);
    let (maker, needed) = match inst.opcode() {
        EndAccess => (BeginAccess, "the result of a `begin_access`"),
        EndApply | AbortApply => (BeginApply, "the token of a `begin_apply`"),
        EndBorrow if body.ty(operand).is_address => {
            (StoreBorrow, "an object or the result of a `store_borrow`")
        }
        _ => return None,
    };
    let is_made = body.defined_by(operand, maker).is_some();
    (!is_made && body[operand].def() != ValueDef::Undef).then_some(needed)
}
