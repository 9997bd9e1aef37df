//! Decides what is inlined, and cleans up after it.
//!
//! A callee is inlined as it is after its own optimization. So that those queries form no cycle and
//! stay shallow, it must be small before it, and the chains of small functions that it starts must
//! be short. A recursive function starts an endless one.

use super::inline::inline_calls;
use super::{Lowering, Made, Step};
use crate::Db;
use crate::ir::{Body, Coroutine, Editor, Function, Instance, Opcode, Trait};
use crate::limits::effort;
use crate::transform::simplification::simplify_in;
use crate::transform::slots::promoted;

#[salsa::tracked]
pub(super) fn optimized<'db>(db: &'db dyn Db, lowering: Lowering, instance: Instance) -> Made<'db> {
    let _timer = crate::Timer::start(db, "optimize");
    let mut function = lowering.version(db, instance, Step::Expanded).map_err(Clone::clone)?;
    if !lowering.0.optimizes(db) || function.body(db).is_empty() {
        return Ok(function);
    }
    // A round may turn the call of a closure into a direct one, which the next inlines.
    for round in 0..effort::INLINING_ROUNDS {
        match inline_calls(db, function, |callee| inlinable(db, lowering, callee)) {
            Some(inlined) => function = inlined,
            None if round > 0 => break,
            None => {}
        }
        // Jumps are threaded first, while variables are in memory and blocks have few parameters.
        function = simplified(Editor::new(db, function));
        function = promoted(db, function).map_or(function, simplified);
    }
    Ok(function)
}

fn simplified(mut editor: Editor<'_>) -> Function<'_> {
    simplify_in(&mut editor);
    editor.finish()
}

/// The body that callers get in the place of a call. While there is none, no edit reaches them.
#[salsa::tracked(returns(copy))]
fn inlinable<'db>(
    db: &'db dyn Db,
    lowering: Lowering,
    instance: Instance,
) -> Option<Function<'db>> {
    if !is_shallow(db, lowering, instance, effort::INLINING_DEPTH) {
        return None;
    }
    small_callees(db, lowering, instance).as_ref()?;
    let function = lowering.version(db, instance, Step::Optimized).ok()?;
    let (header, body) = (function.header(db), function.body(db));
    let signature = header.signature(db)?;
    let is_one_yield = signature.coroutine == Some(Coroutine::YieldOnce)
        && body.insts_with(Opcode::Yield).count() == 1;
    // Inlining these saves a frame or a closure on top of the call.
    let pays_more = is_one_yield
        || signature.params.iter().any(|it| it.ty.as_function(db).is_some())
        || ["transparent", "always_inline"].iter().any(|it| header.has_attribute(db, it));
    let most = if pays_more { effort::INLINED_COST_WITH_GAIN } else { effort::INLINED_COST };
    // Opened types are numbered within their function.
    let opens = || body.values().any(|it| body.ty(it).ty.summary(db).has_opened);
    ((signature.coroutine.is_none() || is_one_yield) && cost(body) <= most && !opens())
        .then_some(function)
}

/// About how many machine instructions a body needs.
fn cost(body: &Body) -> usize {
    use Opcode::*;
    let of = |opcode: Opcode| match opcode {
        IntegerLiteral | FunctionRef | Metatype | AllocStack | DeallocStack | Branch | Return => 0,
        RetainValue | ReleaseValue | StrongRelease | AllocRef | AllocBox | PartialApply => 3,
        _ if opcode.has(Trait::Calls) => 3,
        _ => usize::from(opcode.projection().is_none() && !opcode.has(Trait::Aggregates)),
    };
    // What is free for the machine still takes the compiler's time.
    body.insts().map(|inst| of(body[inst].opcode())).sum::<usize>().max(body.insts().len() / 8)
}

/// The instances that a function names, if it is small enough to be looked at.
#[salsa::tracked]
fn small_callees(db: &dyn Db, lowering: Lowering, instance: Instance) -> Option<Vec<Instance>> {
    let function = lowering.version(db, instance, Step::Expanded).ok()?;
    let body = function.body(db);
    if body.is_empty()
        || body.insts().len() > effort::INLINED_SIZE
        || function.header(db).has_attribute(db, "noinline")
    {
        return None;
    }
    let mut seen = rustc_hash::FxHashSet::default();
    Some(
        body.insts()
            .filter_map(|inst| body[inst].instance())
            .filter(|&it| seen.insert(it))
            .collect(),
    )
}

/// Whether no chain of small functions from an instance has more than `length` of them.
#[salsa::tracked(returns(copy))]
fn is_shallow(db: &dyn Db, lowering: Lowering, instance: Instance, length: u32) -> bool {
    // Generic arguments may double along a chain, and no limit counts the instances met here.
    if instance.args(db).iter().any(|it| it.summary(db).parts > effort::INLINED_TYPE_PARTS) {
        return false;
    }
    small_callees(db, lowering, instance).as_ref().is_none_or(|callees| {
        length > 0
            && callees
                .iter()
                .all(|&callee| callee != instance && is_shallow(db, lowering, callee, length - 1))
    })
}
