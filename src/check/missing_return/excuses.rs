//! Why an `unreachable` may be right, as far as its own block or the function's type tells.

use rustc_hash::FxHashMap;

use super::standard::is_trap;
use crate::Db;
use crate::analysis::{predecessors, uses};
use crate::check::closures::callee_symbol;
use crate::check::is_bookkeeping;
use crate::ir::mangling;
use crate::ir::{
    BuiltinKind, DeclKind, Function, InstId, Name, Opcode, Trait, Ty, TyKind, TypeEnv, ValueId,
};
use crate::transform::no_return::never_returns;

/// How many enums deep the payloads are searched for one that cannot exist.
const PAYLOAD_DEPTH: u32 = 4;

/// Whether the block of an `unreachable` shows that no run comes to it.
pub(super) fn is_deliberate(db: &dyn Db, function: Function<'_>, end: InstId) -> bool {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    body.insts_before(end).rev().any(|inst| ends_the_run(&types, function, inst))
        || is_suppressed_error(&types, function, end)
        || converts_never(db, function, end)
        || holds_impossible_value(&types, function, end)
}

/// Whether control never gets past an instruction, or to the normal block of a `try_apply`.
pub(super) fn ends_the_run(types: &TypeEnv<'_>, function: Function<'_>, inst: InstId) -> bool {
    let (db, body) = (types.db(), function.body(types.db()));

    match body[inst].opcode() {
        Opcode::Apply | Opcode::TryApply => {
            callee_symbol(body, inst).is_some_and(|it| is_trap(it.as_str(db)))
                || never_returns(types, body, inst)
                || may_never_return(types, function, inst)
        }
        Opcode::Builtin => {
            let kind = body[inst].builtin(db);
            matches!(kind, Some(BuiltinKind::UnexpectedError | BuiltinKind::ErrorInMain))
                || never_returns(types, body, inst)
        }
        _ => false,
    }
}

/// Whether a call's result is dropped, and has an unseen type that could be an enum without cases.
fn may_never_return(types: &TypeEnv<'_>, function: Function<'_>, inst: InstId) -> bool {
    let (db, body) = (types.db(), function.body(types.db()));
    let call = body[inst].as_call();
    let callee = call.and_then(|call| call.applied_type(types, body.ty(call.callee()).ty));
    let Some((call, [result])) = call.zip(callee.map(|it| &it.results[..])) else { return false };
    let is_c = callee.and_then(|it| it.representation).is_some_and(|it| it.as_str(db) == "c");
    let symbol = callee_symbol(body, inst);
    if is_c || !may_be_uninhabited(types, result.ty) || names_as_no_enum(db, symbol, result.ty) {
        return false;
    }
    let value = match body[inst].success_block() {
        _ if result.convention.is_address(function.header(db).opaque_values) => {
            call.args().first().copied()
        }
        Some(normal) => body.params(normal).first().copied(),
        None => body.result(inst),
    };
    value.is_some_and(|value| is_dropped(db, function, value, Some(inst)))
}

/// Whether a mangled name spells a type as that of a struct or a class.
fn names_as_no_enum(db: &dyn Db, symbol: Option<Name>, ty: Ty) -> bool {
    let (Some(symbol), TyKind::Nominal { name, .. }) = (symbol, ty.kind(db)) else {
        return false;
    };
    mangling::kind_of_type(symbol.as_str(db), name.last_segment(db)).is_some_and(|it| it != b'O')
}

/// Whether nothing but its maker does more to a value than to describe it or to clean it up.
pub(super) fn is_dropped(
    db: &dyn Db,
    function: Function<'_>,
    value: ValueId,
    maker: Option<InstId>,
) -> bool {
    let body = function.body(db);
    let mut users = uses(db, function).of(value).iter().map(|at| at.inst);
    users.all(|user| Some(user) == maker || is_bookkeeping(body[user].opcode()))
}

/// The types without values, such as `Never` and `Result<Never, Never>`, as far as they have been asked about.
#[derive(Default)]
pub(super) struct EmptyTypes(FxHashMap<Ty, bool>);

impl EmptyTypes {
    pub fn contains(&mut self, types: &TypeEnv<'_>, ty: Ty) -> bool {
        self.search(types, ty, PAYLOAD_DEPTH)
    }

    fn search(&mut self, types: &TypeEnv<'_>, ty: Ty, depth: u32) -> bool {
        let ty = ty.without_move_only(types.db());
        if let Some(&answer) = self.0.get(&ty) {
            return answer;
        }
        let answer = match (ty.as_tuple(types.db()), types.decl(ty)) {
            (Some(elements), _) => elements.iter().any(|it| self.search(types, it.ty, depth)),
            (_, Some(decl)) if decl.kind == DeclKind::Enum && depth > 0 => {
                let mut payloads = decl.cases.iter().map(|&case| types.payload(ty, case));
                payloads.all(|it| it.is_some_and(|it| self.search(types, it, depth - 1)))
            }
            _ => false,
        };
        self.0.insert(ty, answer);
        answer
    }
}

/// Whether a type is, or for all that is known could be, one without values.
fn may_be_uninhabited(types: &TypeEnv<'_>, ty: Ty) -> bool {
    let ty = ty.without_move_only(types.db());
    match (ty.kind(types.db()), types.decl(ty)) {
        (_, Some(decl)) => decl.kind == DeclKind::Enum && decl.cases.is_empty(),
        (TyKind::Tuple(elements), _) => elements.iter().any(|it| may_be_uninhabited(types, it.ty)),
        (TyKind::Nominal { .. }, None) => {
            // An enum without cases needs no cleanup, unless its layout is hidden or it is noncopyable.
            let facts = types.facts(ty);
            facts.trivial != Some(false)
                || facts.address_only == Some(true)
                || facts.noncopyable == Some(true)
        }
        _ => false,
    }
}

/// Whether it ends the error block of a call that cannot throw here. A `catch` would destroy the
/// error, unless that is trivial; and only `rethrows` suppresses one that can exist, as `any Error`.
fn is_suppressed_error(types: &TypeEnv<'_>, function: Function<'_>, end: InstId) -> bool {
    let (db, body) = (types.db(), function.body(types.db()));
    let block = body.block_of(end);
    let is_caught = |&error: &ValueId| {
        let ty = body.ty(error).ty;
        types.is_trivial(ty) == Some(true) && !may_be_uninhabited(types, ty)
    };
    if body.params(block).iter().any(is_caught) {
        return false;
    }
    let is_error_edge = |&from: &_| {
        body.terminator(from).is_some_and(|it| {
            body[it].opcode() == Opcode::TryApply && body[it].failure_block() == Some(block)
        })
    };
    let is_bare = body.insts_before(end).all(|inst| body[inst].opcode() == Opcode::HopToExecutor);
    is_bare && predecessors(db, function).of(block).iter().any(is_error_edge)
}

/// Whether it stands for a `Never` that is used as a value of another type. Swift allocates a slot
/// for that value just before, which only the dead code that follows uses.
fn converts_never(db: &dyn Db, function: Function<'_>, end: InstId) -> bool {
    let body = function.body(db);
    let last =
        body.insts_before(end).next_back().filter(|&it| body[it].opcode() == Opcode::AllocStack);
    last.and_then(|it| body.result(it)).is_some_and(|slot| !uses(db, function).of(slot).is_empty())
}

/// Whether the last thing in the block is a value that cannot exist, as in `switch never {}`.
fn holds_impossible_value(types: &TypeEnv<'_>, function: Function<'_>, end: InstId) -> bool {
    let (db, body) = (types.db(), function.body(types.db()));
    let mut empty = EmptyTypes::default();
    let call = body.insts_before(end).rfind(|&it| body[it].as_call().is_some());
    let symbols = [call.and_then(|it| callee_symbol(body, it)), Some(function.name(db))];
    let mut is_impossible = |value: ValueId| {
        let ty = body.ty(value).ty;
        empty.contains(types, ty)
            || (may_be_uninhabited(types, ty)
                && is_dropped(db, function, value, None)
                && !symbols.iter().any(|&it| names_as_no_enum(db, it, ty)))
    };
    for inst in body.insts_before(end).rev() {
        if body[inst].as_call().is_some() {
            return false;
        }
        let holds_nothing = body[inst].opcode().has(Trait::AllocatesStack);
        let source = body[inst].as_transfer().map(|it| it.source);
        if !holds_nothing && body.results(inst).chain(source).any(&mut is_impossible) {
            return true;
        }
    }
    let block = body.block_of(end);
    let outputs = match function.header(db).signature(db) {
        Some(it) if Some(block) == body.entry() => {
            body.arguments().len().saturating_sub(it.params.len())
        }
        _ => 0,
    };
    body.params(block)[outputs..].iter().copied().any(is_impossible)
}

/// Whether a parameter has a type without values.
pub(super) fn cannot_be_called(db: &dyn Db, function: Function<'_>) -> bool {
    let types = TypeEnv::of(db, function);
    let params = function.header(db).signature(db).map_or(&[][..], |it| &it.params);
    let arguments = function.body(db).arguments().iter().rev().take(params.len());
    arguments
        .map(|&it| function.body(db).ty(it).ty)
        .any(|ty| types.is_uninhabited(ty.without_move_only(db)))
}
