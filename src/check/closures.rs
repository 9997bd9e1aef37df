//! How a closure travels through a function: under other names and types, and inside other closures.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::{Use, uses};
use crate::ir::{
    Argument, Body, Convention, Function, InstId, Name, NameId, Opcode, Trait, Ty, ValueId,
};
use crate::{Db, lookup};

/// The values that some closures flow into.
pub(super) struct ClosureFlow {
    /// The values that each gets a closure from directly.
    sources: FxHashMap<ValueId, SmallVec<[ValueId; 1]>>,
    /// The uses that were not followed.
    pub ends: Vec<Use>,
}

impl ClosureFlow {
    /// Follows closures through each use for which `next` names a value. It visits a value once.
    pub fn new(
        db: &dyn Db,
        function: Function<'_>,
        closures: impl IntoIterator<Item = ValueId>,
        mut next: impl FnMut(Use) -> Option<ValueId>,
    ) -> Self {
        let mut pending = Vec::from_iter(closures);
        let sources = pending.iter().map(|&closure| (closure, SmallVec::new())).collect();
        let mut flow = ClosureFlow { sources, ends: Vec::new() };
        while let Some(value) = pending.pop() {
            for &at in uses(db, function).of(value) {
                let Some(target) = next(at) else {
                    flow.ends.push(at);
                    continue;
                };
                let sources = flow.sources.entry(target).or_insert_with(|| {
                    pending.push(target);
                    SmallVec::new()
                });
                sources.push(value);
            }
        }
        flow
    }

    /// Whether one of the closures flows into a value.
    pub fn reaches(&self, value: ValueId) -> bool {
        self.sources.contains_key(&value)
    }

    /// A value and all that flow into it, without those in `seen`, to which they are added.
    pub fn upstream(&self, value: ValueId, seen: &mut FxHashSet<ValueId>) -> Vec<ValueId> {
        let (mut found, mut pending) = (Vec::new(), vec![value]);
        while let Some(value) = pending.pop() {
            if let Some(sources) = self.sources.get(&value).filter(|_| seen.insert(value)) {
                found.push(value);
                pending.extend(sources);
            }
        }
        found
    }
}

/// The value that is the same closure after a use: its copy, its conversion, an optional or a phi
/// that holds it, or the block that it is put into.
pub(super) fn forwarded(db: &dyn Db, function: Function<'_>, at: Use) -> Option<ValueId> {
    let body = function.body(db);
    let user = &body[at.inst];
    if let Some((result, projection)) = at.projected(body) {
        return projection.is_identity().then_some(result);
    }
    match user.opcode() {
        Opcode::Enum | Opcode::CopyBlock | Opcode::DifferentiableFunction => body.result(at.inst),
        opcode if opcode.has(Trait::ConvertsFunction) => body.result(at.inst),
        Opcode::Store if at.is_source(body) => {
            let slot =
                body.defined_by(user.as_store()?.destination, Opcode::ProjectBlockStorage)?;
            let mut users = uses(db, function).of(slot.operand()).iter().map(|it| it.inst);
            body.result(users.find(|&it| body[it].opcode() == Opcode::InitBlockStorageHeader)?)
        }
        _ => at.phi(body),
    }
}

/// The value that runs a closure when it is called: the same closure, or one that has captured it.
pub(super) fn forwarded_or_captured(
    db: &dyn Db,
    function: Function<'_>,
    at: Use,
) -> Option<ValueId> {
    let body = function.body(db);
    match body[at.inst].opcode() {
        Opcode::PartialApply | Opcode::CopyBlockWithoutEscaping => body.result(at.inst),
        _ => forwarded(db, function, at),
    }
}

/// The addresses of variables that a call or a `partial_apply` hands to a closure.
pub(super) fn captured_addresses<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    inst: InstId,
) -> impl Iterator<Item = Argument> {
    let (body, opaque_values) = (function.body(db), function.header(db).opaque_values);
    let arguments = body[inst].as_call().map(|call| call.arguments(db, body, opaque_values));
    arguments.into_iter().flatten().filter(|it| it.convention == Convention::InoutAliasable)
}

/// Whether a type is that of a closure which may not escape, or of an optional one.
pub(super) fn is_noescape(db: &dyn Db, ty: Ty) -> bool {
    let ty = ty.without_move_only(db);
    ty.optional_payload(db).unwrap_or(ty).as_function(db).is_some_and(|it| it.is_noescape)
}

/// The symbol that a call names directly.
pub(super) fn callee_symbol(body: &Body, call: InstId) -> Option<Name> {
    body.defined_by(body[call].as_call()?.callee(), Opcode::FunctionRef)?.symbol()
}

/// A function that the compiler has wrapped around a closure.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Thunk {
    /// It changes how the arguments are passed.
    Reabstraction,
    /// It lets the closure pass for an escaping one, which the running program then checks.
    WithoutActuallyEscaping,
}

/// The kind of thunk that a function is. Its callers read its header only through this.
#[salsa::tracked(returns(copy))]
pub(super) fn thunk_kind(db: &dyn Db, name: NameId) -> Option<Thunk> {
    let header = lookup::header(db, Name(name))?;
    if header.has_attribute(db, "without_actually_escaping") {
        Some(Thunk::WithoutActuallyEscaping)
    } else {
        header.has_attribute(db, "reabstraction_thunk").then_some(Thunk::Reabstraction)
    }
}
