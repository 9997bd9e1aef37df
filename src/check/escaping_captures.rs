//! Escaping captures: a closure that outlives the call may not hold what ends with the call.
//!
//! The callee's type tells what a closure captures, so no other function's body is read.

use rustc_hash::{FxHashMap, FxHashSet};

use super::closures::{
    ClosureFlow, Thunk, callee_symbol, captured_addresses, forwarded, is_noescape, thunk_kind,
};
use super::names::Names;
use crate::analysis::{Use, uses};
use crate::ir::{Body, Flag, Function, InstId, Opcode, Projection, Trait, Ty, TyKind, ValueId};
use crate::transform::{Outcome, may_name_a_copy};
use crate::{Code, Db, Diagnostic, LabelKind};

/// Checks that no escaping closure captures a variable by its address or a closure that may not
/// escape, and that no such closure is passed to a call of another. It changes nothing.
#[salsa::tracked]
pub fn check_escaping_captures<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "check_escaping_captures");
    if !has_work(db, function) {
        return Outcome::ok(function);
    }
    let mut errors = capture_errors(db, function);
    errors.extend(reentrant_calls(db, function));
    errors.sort_by_key(|error| error.origin);
    Outcome::checked(function, errors)
}

/// Whether a function makes a closure, or takes one that may not escape.
pub(crate) fn has_work(db: &dyn Db, function: Function<'_>) -> bool {
    let body = function.body(db);
    let is_confined = |&value: &ValueId| is_noescape(db, body.ty(value).ty);
    super::is_as_written(db, function)
        && (body.has(Opcode::PartialApply) || body.arguments().iter().any(is_confined))
}

fn capture_errors(db: &dyn Db, function: Function<'_>) -> Vec<Diagnostic> {
    let body = function.body(db);
    let closures: Vec<(InstId, ValueId)> = body
        .insts_with(Opcode::PartialApply)
        .filter(|&inst| !confined_captures(db, function, inst).is_empty())
        .filter(|&inst| !is_exempt(db, body, inst))
        .filter_map(|inst| Some((inst, body.result(inst)?)))
        .collect();
    let escapes = escapes(db, function, closures.iter().map(|&(_, closure)| closure));
    let (mut errors, mut names) = (Vec::new(), Names::new(db, function));
    for (inst, closure) in closures {
        let Some(&escape) = escapes.get(&closure) else { continue };
        for capture in confined_captures(db, function, inst) {
            errors.push(capture_error(body, inst, capture, names.of(capture), escape));
        }
    }
    errors
}

/// The captures of a `partial_apply` that must not outlive the function.
fn confined_captures(db: &dyn Db, function: Function<'_>, inst: InstId) -> Vec<ValueId> {
    let body = function.body(db);
    let arguments = body[inst].as_call().map_or(&[][..], |call| call.args());
    let closures = arguments.iter().copied().filter(|&it| holds_noescape(db, body.ty(it).ty));
    captured_addresses(db, function, inst).map(|it| it.value).chain(closures).collect()
}

/// Whether a type is that of a closure which may not escape, or of a tuple or a box that has one.
fn holds_noescape(db: &dyn Db, ty: Ty) -> bool {
    match ty.kind(db) {
        TyKind::Tuple(elements) => elements.iter().any(|it| holds_noescape(db, it.ty)),
        TyKind::Box(layout) => layout.fields.iter().any(|it| holds_noescape(db, it.ty)),
        _ => is_noescape(db, ty),
    }
}

/// A thunk escapes only if the closure in it does. A closure whose boxes an earlier run has moved
/// to the stack keeps its escaping type, though it has been proved to stay.
fn is_exempt(db: &dyn Db, body: &Body, inst: InstId) -> bool {
    body[inst].has(Flag::OnStack)
        || callee_symbol(body, inst).is_some_and(|callee| {
            may_name_a_copy(callee.as_str(db)) || thunk_kind(db, callee.0).is_some()
        })
}

/// For each of some closures that escapes, a use by which it does. The values that it flows
/// through on the way are listed too.
pub(super) fn escapes(
    db: &dyn Db,
    function: Function<'_>,
    closures: impl IntoIterator<Item = ValueId>,
) -> FxHashMap<ValueId, Use> {
    let body = function.body(db);
    let next = |at: Use| match body[at.inst].opcode() {
        _ if is_harmless(db, body, at) => None,
        Opcode::PartialApply => {
            let is_wrapped = at.is_callee(body) || wrapping_thunk(db, body, at).is_some();
            body.result(at.inst).filter(|_| is_wrapped)
        }
        _ => forwarded(db, function, at),
    };
    let mut flow = ClosureFlow::new(db, function, closures, next);
    flow.ends.sort_unstable();
    let (mut seen, mut escapes) = (FxHashSet::default(), FxHashMap::default());
    for &at in flow.ends.iter().filter(|&&at| !is_harmless(db, body, at)) {
        let values = flow.upstream(at.value(body), &mut seen);
        escapes.extend(values.into_iter().map(|value| (value, at)));
    }
    escapes
}

/// Whether a closure gets no further through a use.
fn is_harmless(db: &dyn Db, body: &Body, at: Use) -> bool {
    let user = &body[at.inst];
    match user.opcode() {
        Opcode::ConvertEscapeToNoEscape | Opcode::CopyBlockWithoutEscaping => true,

        Opcode::ConvertFunction => user.has(Flag::WithoutActuallyEscaping),
        Opcode::PartialApply => {
            wrapping_thunk(db, body, at) == Some(Thunk::WithoutActuallyEscaping)
        }
        opcode if opcode.has(Trait::Copies) => body.result(at.inst).is_none(),
        opcode => at.is_dependence_base(body) || super::is_bookkeeping(opcode),
    }
}

fn wrapping_thunk(db: &dyn Db, body: &Body, at: Use) -> Option<Thunk> {
    thunk_kind(db, callee_symbol(body, at.inst)?.0)
}

fn capture_error(
    body: &Body,
    closure: InstId,
    capture: ValueId,
    name: Option<String>,
    escape: Use,
) -> Diagnostic {
    let (what, help) = match (name.as_deref(), body.ty(capture).is_address) {
        (Some("self"), true) => (
            "`self`, which is being mutated".to_owned(),
            "capture a copy with `[self]`, or only the fields that the closure needs".to_owned(),
        ),
        (Some(name), true) => (
            format!("`{name}`, which is `inout`"),
            format!("capture a copy with `[{name}]`, or use a local variable and write it back"),
        ),
        (None, true) => (
            "a variable by its address".to_owned(),
            "capture a copy of its value, or put it in a box".to_owned(),
        ),
        (Some(name), false) => {
            (format!("`{name}`, which may not escape"), format!("declare `{name}` as `@escaping`"))
        }
        (None, false) => (
            "a closure that may not escape".to_owned(),
            "declare the captured closure as `@escaping`".to_owned(),
        ),
    };
    let message = format!("an escaping closure captures {what}");
    let error = Diagnostic::new(Code::EscapingCapture, body.origin(closure), message)
        .with_primary_label("captured by this closure")
        .with_label(body.origin(escape.inst), how_it_escapes(body, escape))
        .with_help(help);
    name.into_iter().fold(error, Diagnostic::with_path)
}

fn how_it_escapes(body: &Body, at: Use) -> &'static str {
    match body[at.inst].opcode() {
        Opcode::Return => "the closure is returned here",
        Opcode::PartialApply => "another closure captures it here",
        _ if at.is_callee(body) => "the closure is called here as one that may escape",
        _ if at.is_source(body) => "the closure is stored here",
        _ if body[at.inst].as_call().is_some() => {
            "the closure is passed here as one that may escape"
        }
        _ => "the closure escapes here",
    }
}

/// The calls of a parameter that may not escape which are given another. Both may have captured one
/// variable, and their caller counts on neither running within the other.
fn reentrant_calls(db: &dyn Db, function: Function<'_>) -> Vec<Diagnostic> {
    let body = function.body(db);
    let is_confined = |&value: &ValueId| is_noescape(db, body.ty(value).ty);
    let takes_confined = |&value: &ValueId| {
        let ty = body.ty(value).ty.as_function(db);
        ty.is_some_and(|it| it.params.iter().any(|param| is_noescape(db, param.ty)))
    };
    let parameters = Vec::from_iter(body.arguments().iter().copied().filter(is_confined));
    if !parameters.iter().any(takes_confined) || super::is_thunk(db, function) {
        return Vec::new();
    }
    let callees = parameters_in(db, function, &parameters, renames);
    let arguments = parameters_in(db, function, &parameters, |opcode| {
        renames(opcode) || opcode == Opcode::PartialApply
    });
    let mut names = Names::new(db, function);
    let error = |inst: InstId| {
        let call = body[inst].as_call().filter(|call| !call.is_partial())?;
        let callee = *callees.get(&call.callee())?;
        let (argument, &passed) = call.args().iter().find_map(|it| arguments.get_key_value(it))?;
        let is_captured = !callees.contains_key(argument);
        Some(reentrancy_error(db, function, &mut names, inst, callee, passed, is_captured))
    };
    body.insts().filter_map(error).collect()
}

/// Whether a result is still the parameter itself. For Swift, a binding or a phi that holds it is not.
fn renames(opcode: Opcode) -> bool {
    opcode.has(Trait::ConvertsFunction)
        || matches!(
            opcode.projection(),
            Some(Projection::Copy | Projection::Borrow | Projection::Marker)
        )
}

/// For each value that some parameters flow into through certain instructions, one of those parameters.
fn parameters_in(
    db: &dyn Db,
    function: Function<'_>,
    parameters: &[ValueId],
    is_followed: fn(Opcode) -> bool,
) -> FxHashMap<ValueId, ValueId> {
    let body = function.body(db);
    let mut found: FxHashMap<ValueId, ValueId> = parameters.iter().map(|&it| (it, it)).collect();
    ClosureFlow::new(db, function, parameters.iter().copied(), |at| {
        let target = body.result(at.inst).filter(|_| is_followed(body[at.inst].opcode()))?;
        let parameter = *found.get(&at.value(body))?;
        found.entry(target).or_insert(parameter);
        Some(target)
    });
    found
}

fn reentrancy_error(
    db: &dyn Db,
    function: Function<'_>,
    names: &mut Names<'_>,
    call: InstId,
    callee: ValueId,
    passed: ValueId,
    is_captured: bool,
) -> Diagnostic {
    let body = function.body(db);
    let name = names.of(passed);
    let quoted = |name: Option<&str>| name.map_or("a parameter".to_owned(), |it| format!("`{it}`"));
    let (inner, outer) = (quoted(name.as_deref()), quoted(names.of(callee).as_deref()));
    let closure = if is_captured { "a closure that captures " } else { "" };
    let message =
        format!("{closure}{inner} is passed to a call of {outer}, and neither may escape");
    let mut users = uses(db, function).of(passed).iter().map(|it| it.inst);
    let declaration = users.find(|&it| body[it].variable().is_some());
    let place = declaration.map_or_else(|| body.origin_of_value(passed), |it| body.origin(it));
    let error = Diagnostic::new(Code::EscapingCapture, body.origin(call), message)
        .with_primary_label("one could run while the other changes a variable that both capture")
        .with_label_as(LabelKind::Declared, place, format!("{inner} may not escape"))
        .with_help("declare one of the two as `@escaping`");
    name.into_iter().fold(error, Diagnostic::with_path)
}
