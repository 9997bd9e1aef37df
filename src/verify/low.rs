//! The rules of the stage [`Stage::Low`](crate::ir::Stage::Low), which a back end relies on:
//!
//! 1. only the instructions and builtins of this file occur, and no ownership;
//! 2. each object, and what each address points to, has a [`layout`];
//! 3. a count is of one reference, and a closure captures one box;
//! 4. each function that is named is an instance, and a method that is looked up is only called.

use super::checker::Checker;
use crate::Db;
use crate::analysis::Use;
use crate::ir::layout::layout;
use crate::ir::{Body, BuiltinKind, Flag, Inst, InstId, Opcode, Trait, Ty, TyKind, TypeEnv};

pub(super) fn check(checker: &Checker<'_>) {
    let (db, body) = (checker.db, checker.body);
    for id in body.insts() {
        let (inst, name) = (&body[id], checker.name(id));
        let first = || body.ty(inst.operand()).ty;
        let fault = match inst.opcode() {
            _ if checker.header.is_ossa => Some("a low function has no ownership".to_owned()),
            Opcode::StrongRetain | Opcode::StrongRelease
                if !is_one_reference(&checker.types, first()) =>
            {
                Some(format!("`{name}` of an aggregate is not a low instruction"))
            }
            Opcode::PartialApply if !matches!(*inst.operands(), [_, only] if matches!(body.ty(only).ty.kind(db), TyKind::Box(_))) => {
                Some("a low closure captures one box".to_owned())
            }
            _ => {
                outside_the_set(db, body, id).map(|what| format!("{what} is not a low instruction"))
            }
        };
        if let Some(message) = fault {
            checker.report(checker.error(id, message));
        }
    }
    if let Some(error) = missing_layout(db, body) {
        checker.report(error);
    }
}

/// Whether a value of the type holds one counted reference at most, as its last scalar.
pub(crate) fn is_one_reference(types: &TypeEnv<'_>, ty: Ty) -> bool {
    let ty = ty.optional_payload(types.db()).unwrap_or(ty);
    match ty.kind(types.db()) {
        TyKind::Tuple(_) => false,
        _ => types.decl(ty).is_none_or(|decl| decl.is_class()),
    }
}

/// The error for the first value whose type has no layout. What is in an opened existential may
/// have any, as long as it is only passed by its address.
pub(crate) fn missing_layout(db: &dyn Db, body: &Body) -> Option<crate::Diagnostic> {
    let mut seen = rustc_hash::FxHashSet::default();
    body.values().find_map(|value| {
        let ty = Some(body.ty(value)).filter(|&it| seen.insert(it))?;
        let is_in_place = ty.is_address && matches!(ty.ty.kind(db), TyKind::Opened(..));
        let error = layout(db, ty.ty).err().filter(|_| !is_in_place)?;
        Some(error.diagnostic(db, ty.ty, body.origin_of_value(value)))
    })
}

/// Names an instruction if no back end need know it.
pub(crate) fn outside_the_set(db: &dyn Db, body: &Body, id: InstId) -> Option<String> {
    use Opcode::*;
    let inst = &body[id];
    let is_lookup = |opcode| matches!(opcode, ClassMethod | WitnessMethod);
    let is_method = |at: &Use| {
        body.defining_inst(at.value(body)).is_some_and(|it| is_lookup(body[it].opcode()))
    };
    if Use::all(body, id)
        .filter(is_method)
        .any(|at| !at.is_callee(body) || inst.opcode() == PartialApply)
    {
        return Some(format!("`{}` of a method from a table", inst.opcode().name()));
    }
    let is_low = match inst.opcode() {
        IntegerLiteral | FloatLiteral | Metatype | ValueMetatype | Struct | StructExtract
        | Tuple | TupleExtract | Enum | UncheckedEnumData | SelectEnum => true,
        AllocStack
        | DeallocStack
        | AllocGlobal
        | GlobalAddr
        | Load
        | Store
        | EndAccess
        | StructElementAddr
        | TupleElementAddr
        | InitEnumDataAddr
        | InjectEnumAddr
        | UncheckedTakeEnumDataAddr
        | IndexAddr
        | IndexRawPointer => true,
        AllocBox | ProjectBox | DeallocBox | DeallocRef | DeallocPartialRef | RefElementAddr
        | StrongRetain | StrongRelease | IsUnique => true,
        InitExistentialRef
        | OpenExistentialRef
        | InitExistentialAddr
        | OpenExistentialAddr
        | DeinitExistentialAddr
        | AllocExistentialBox
        | ProjectExistentialBox
        | OpenExistentialBox
        | DeallocExistentialBox
        | InitExistentialMetatype
        | OpenExistentialMetatype => true,
        opcode if opcode.has(Trait::KeepsBits) => true,
        ConvertEscapeToNoEscape
        | ThinToThickFunction
        | UncheckedTrivialBitCast
        | UncheckedBitwiseCast => true,
        ClassMethod | WitnessMethod | Apply | TryApply | BeginApply | EndApply | AbortApply
        | CondFail => true,
        Branch | CondBranch | SwitchEnum | SwitchValue | Return | Throw | ThrowAddr | Yield
        | Unwind | Unreachable => true,
        StringLiteral => inst.word().is_some_and(|it| it.as_str(db) == "utf8"),
        AllocRef => inst.operands().is_empty() && !inst.has(Flag::Stack) && !inst.has(Flag::ObjC),
        BeginAccess => inst.has(Flag::Dynamic),
        PartialApply => inst.has(Flag::CalleeGuaranteed),
        ExistentialMetatype => !body.ty(inst.operand()).is_address,
        FunctionRef if inst.instance().is_none() => {
            return Some("a generic function as a value".to_owned());
        }
        FunctionRef => true,
        Builtin if is_low_builtin(db, inst) => true,
        Builtin => return Some(format!("the builtin {}", inst.literal()?.as_str(db))),
        _ => false,
    };
    (!is_low).then(|| format!("`{}`", inst.opcode().name()))
}

fn is_low_builtin(db: &dyn Db, inst: &Inst) -> bool {
    use BuiltinKind::*;
    inst.builtin(db).is_some_and(|kind| match kind {
        StringObjectOr => false,
        Sizeof | Strideof | Alignof | IsPod | AllocRaw | DeallocRaw | Memcpy | Memmove | Memset
        | Once | OnceWithContext | Trap | Unreachable => true,
        _ => kind.signature().is_overloaded() || kind.is_conversion(),
    })
}
