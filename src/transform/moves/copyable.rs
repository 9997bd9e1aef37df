//! Checks `consume` on a binding of a copyable type: the binding must be dead right after it.
//!
//! The `move_value [allows_diagnostics]` or `mark_unresolved_move_addr` stays as it is. Either one
//! only copies the binding, so the function is valid with it.

use std::collections::BTreeMap;

use super::bindings::{declares_binding, uses_after};
use super::roots::is_mark;
use crate::analysis::source_variable;
use crate::ir::opcode::Trait;
use crate::ir::{
    Body, Convention, Flag, Function, InstId, Opcode, Projection, Stage, TypeEnv, ValueDef, ValueId,
};
use crate::{Code, Db, Diagnostic, LabelKind};

/// Whether [`check`] has anything to look at.
pub(super) fn has_consumes(db: &dyn Db, function: Function<'_>) -> bool {
    let header = function.header(db);
    header.is_ossa && header.stage == Stage::Raw && consumes(db, function).next().is_some()
}

/// One error for each `consume` that is not allowed, or that a use of its binding follows.
pub(super) fn check(db: &dyn Db, function: Function<'_>) -> Vec<Diagnostic> {
    let mut by_binding: BTreeMap<ValueId, Vec<InstId>> = BTreeMap::new();
    for (binding, consume) in consumes(db, function) {
        by_binding.entry(binding).or_default().push(consume);
    }
    let errors = |(binding, consumes): (_, Vec<_>)| check_binding(db, function, binding, &consumes);
    by_binding.into_iter().flat_map(errors).collect()
}

fn check_binding(
    db: &dyn Db,
    function: Function<'_>,
    binding: ValueId,
    consumes: &[InstId],
) -> Vec<Diagnostic> {
    let body = function.body(db);
    let name = source_variable(db, function, binding).name;
    let text = name.as_ref().map_or("a value".to_owned(), |name| format!("`{name}`"));
    let error = |code, inst, problem: &str| {
        let error = Diagnostic::new(code, body.origin(inst), format!("{text} {problem}"));
        name.iter().fold(error, Diagnostic::with_path)
    };
    if let Some((code, problem)) = obstacle(db, function, binding, name.is_some()) {
        return consumes.iter().map(|&consume| error(code, consume, problem)).collect();
    }
    let spoiled_use = |(consume, users): (InstId, Vec<InstId>)| {
        let (&first, others) = users.split_first()?;
        let is_handed_back = body[first].opcode().has(Trait::Exits) && body.ty(binding).is_address;
        let (problem, label) = match is_handed_back {
            true => ("goes back to the caller after it was consumed", "goes back here"),
            false => ("is used after it was consumed", "used here"),
        };
        let error = error(Code::UseAfterConsume, first, problem)
            .with_primary_label(label)
            .with_label_as(LabelKind::Consumed, body.origin(consume), "consumed here");
        Some(others.iter().fold(error, |error, &it| {
            error.with_label_as(LabelKind::Used, body.origin(it), "also used here")
        }))
    };
    uses_after(db, function, binding, consumes).into_iter().filter_map(spoiled_use).collect()
}

/// Why a binding cannot be consumed on any path.
fn obstacle(
    db: &dyn Db,
    function: Function<'_>,
    binding: ValueId,
    is_named: bool,
) -> Option<(Code, &'static str)> {
    const UNBOUND: (Code, &str) = (
        Code::Unsupported,
        "is not held by a plain local binding, so its `consume` cannot be checked",
    );
    let body = function.body(db);
    if !body.ty(binding).is_address {
        return (!is_let_or_parameter(body, binding)).then_some(UNBOUND);
    }
    if let Some(slot) = body.defined_by(binding, Opcode::AllocStack) {
        // A temporary stands in for other storage, such as a `weak var`, and is written back to it.
        let is_variable = is_named || slot.has(Flag::VarDecl) || slot.has(Flag::Lexical);
        return (!is_variable).then_some(UNBOUND);
    }
    match function.convention_of(db, binding) {
        Some(Convention::InGuaranteed) => {
            Some((Code::ConsumeBorrowed, "cannot be consumed, since it is borrowed"))
        }
        Some(_) => None,
        None => Some((
            Code::Unsupported,
            "is global or shared with an escaping closure, so its `consume` cannot be checked",
        )),
    }
}

/// Each `consume` of a copyable binding, after that binding.
fn consumes<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
) -> impl Iterator<Item = (ValueId, InstId)> {
    let body = function.body(db);
    body.insts().filter_map(move |inst| {
        let data = &body[inst];
        let binding = match data.opcode() {
            Opcode::MoveValue if data.has(Flag::AllowsDiagnostics) => {
                object_of(body, data.operand())
            }
            Opcode::MarkUnresolvedMoveAddr => variable_of(body, data.operand()),
            _ => None,
        }?;
        let is_noncopyable =
            TypeEnv::of(db, function).is_noncopyable(body.ty(binding).ty) == Some(true);
        let is_plain_data = || {
            !body.ty(binding).is_address
                && !is_let_or_parameter(body, binding)
                && TypeEnv::of(db, function).is_trivial(body.ty(binding).ty) == Some(true)
        };
        (!is_noncopyable && !is_plain_data()).then_some((binding, inst))
    })
}

fn is_let_or_parameter(body: &Body, value: ValueId) -> bool {
    match body[value].def() {
        ValueDef::Result(inst, _) => declares_binding(&body[inst]),
        ValueDef::Param(block, _) => Some(block) == body.entry(),
        _ => false,
    }
}

/// What an object is a copy or a borrow of, unless it is marked and so checked as noncopyable.
fn object_of(body: &Body, mut value: ValueId) -> Option<ValueId> {
    while let Some(inst) = body.defining_inst(value).map(|it| &body[it]) {
        match inst.opcode() {
            _ if declares_binding(inst) => break,
            _ if is_mark(inst) => return None,
            Opcode::MoveOnlyWrapperToCopyable => return None,
            Opcode::CopyValue | Opcode::BeginBorrow => value = inst.operand(),
            Opcode::Load | Opcode::LoadBorrow => {
                return variable_of(body, inst.operand()).and(Some(value));
            }
            _ => break,
        }
    }
    Some(value)
}

/// The memory that an address gives access to, unless it is marked and so checked as noncopyable.
fn variable_of(body: &Body, mut address: ValueId) -> Option<ValueId> {
    while let Some(inst) = body.defining_inst(address).map(|it| &body[it]) {
        match inst.projection() {
            _ if is_mark(inst) => return None,
            Some((outer, Projection::Access | Projection::Marker)) => address = outer,
            _ => break,
        }
    }
    Some(address)
}
