//! Address lowering: moves address-only values into the memory that [`storage`] gives them, and
//! passes in memory all that a convention says is passed indirectly.
//!
//! Invariant: the output holds no address-only object. Conventions come from the types of callees,
//! so no other function is read.

mod branches;
mod calls;
mod cast_types;
mod casts;
mod forms;
mod opaque_types;
mod prepare;
mod rewriter;
mod signature;
pub(crate) mod storage_map;
mod transfers;
mod values;

use rewriter::Rewriter;
use storage_map::storage;

use super::Outcome;
use super::stack_nesting::fix_stack_nesting;

use crate::ir::{Convention, Function, FunctionType, Inst, Opcode, Origin, SilType, TypeEnv};
use crate::{Code, Db, Diagnostic};

/// Rewrites a function with opaque values into one without. A function that has none, and passes
/// nothing indirectly, reads the same either way and is returned as it is.
#[salsa::tracked]
pub fn lower_addresses<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "lower_addresses");
    if !function.header(db).opaque_values || function.body(db).is_empty() {
        return Outcome::ok(function);
    }
    lower(db, function).map_or_else(|error| Outcome::failed(function, [error]), Outcome::ok)
}

fn lower<'db>(db: &'db dyn Db, function: Function<'db>) -> Result<Function<'db>, Diagnostic> {
    if !has_work(db, function) {
        return Ok(function);
    }
    if !function.header(db).is_ossa {
        let message = "a function that passes values indirectly needs `[ossa]` to be lowered";
        return Err(Diagnostic::new(Code::Unsupported, Origin::FUNCTION, message));
    }
    let function = prepare::with_local_extracts(db, prepare::with_simple_edges(db, function));
    let map = storage(db, function).as_ref().map_err(Diagnostic::clone)?;
    let lowered = Rewriter::run(db, function, map)?;
    check_complete(db, lowered)?;
    Ok(fix_stack_nesting(db, lowered))
}

/// Refuses a function in which an instruction that the rewrite does not know defines an opaque value.
fn check_complete(db: &dyn Db, lowered: Function<'_>) -> Result<(), Diagnostic> {
    let (body, types) = (lowered.body(db), TypeEnv::new(db, lowered.header(db).generics(db)));
    let is_opaque = |ty: SilType| !ty.is_address && types.is_address_only(ty.ty) == Some(true);
    let Some(value) = body.values().find(|&it| is_opaque(body.ty(it))) else { return Ok(()) };
    let message = format!(
        "this `{}` is address-only, and cannot be moved to memory",
        body.ty(value).ty.display(db)
    );
    Err(Diagnostic::new(Code::Unsupported, body.origin_of_value(value), message))
}

/// Whether lowering turns an object that is passed this way into an address.
fn moves_to_memory(convention: Convention) -> bool {
    convention.is_address(false) && !convention.is_address(true)
}

fn changes(signature: &FunctionType) -> bool {
    signature.components().any(|it| moves_to_memory(it.convention))
}

/// Whether the function would read differently without opaque values, or may do so.
pub(crate) fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let needs_memory = |inst: &Inst| match inst.opcode() {
        Opcode::CheckedCastBranch | Opcode::UnconditionalCheckedCast => {
            !cast_types::is_scalar_cast(db, function, inst)
        }
        _ => inst
            .as_call()
            .and_then(|call| body.ty(call.callee()).ty.as_function(db))
            .is_some_and(changes),
    };
    let mut objects = body.values().map(|value| body.ty(value)).filter(|ty| !ty.is_address);
    function.header(db).signature(db).is_some_and(changes)
        || body.insts().any(|inst| needs_memory(&body[inst]))
        || objects.any(|object| types.is_address_only(object.ty) != Some(false))
}
