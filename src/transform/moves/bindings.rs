//! Checks `consume` on a `let` or a parameter of a copyable type.
//!
//! Such a binding is one SSA value, and each mention of it in the source is a use of that value. So
//! it must not be live after the `move_value [allows_diagnostics]` of a copy of it.

use std::collections::BTreeMap;

use super::names;
use crate::analysis::{Definition, LiveRange, uses};
use crate::ir::{Body, Flag, Function, Inst, InstId, Opcode, Stage, ValueDef, ValueId};
use crate::{Code, Db, Diagnostic};

/// Whether [`check`] has anything to look at.
pub(super) fn has_consumes(db: &dyn Db, function: Function<'_>) -> bool {
    let header = function.header(db);
    header.is_ossa && header.stage == Stage::Raw && consumes(function.body(db)).next().is_some()
}

/// One error for each `consume` that a use of its binding follows.
pub(super) fn check(db: &dyn Db, function: Function<'_>) -> Vec<Diagnostic> {
    use Opcode::{DebugValue, DestroyValue, EndBorrow, EndLifetime, ExtendLifetime};
    let body = function.body(db);
    let mut by_binding: BTreeMap<ValueId, Vec<InstId>> = BTreeMap::new();
    for (binding, consume) in consumes(body) {
        by_binding.entry(binding).or_default().push(consume);
    }
    let mut errors = Vec::new();
    for (binding, consumes) in by_binding {
        let mentions = uses(db, function).of(binding).iter().map(|it| it.inst).filter(|&it| {
            let opcode = body[it].opcode();
            !matches!(opcode, DebugValue | DestroyValue | EndBorrow | EndLifetime | ExtendLifetime)
        });
        let range = LiveRange::new(db, function, Definition::of(body, binding), mentions);
        let name = names::variable(db, function, binding).name;
        let text = name.as_ref().map_or("a value".to_owned(), |name| format!("`{name}`"));
        for consume in consumes {
            let Some(user) = range.next_user(body, consume) else { continue };
            let message = format!("{text} is used after it was consumed");
            let error = Diagnostic::new(Code::UseAfterConsume, body.origin(user), message)
                .with_label(body.origin(consume), "consumed here");
            errors.push(name.iter().fold(error, Diagnostic::with_path));
        }
    }
    errors
}

/// Each `consume` of a binding, after that binding. A noncopyable one is behind a mark, and left out.
fn consumes(body: &Body) -> impl Iterator<Item = (ValueId, InstId)> {
    let moves = body.insts_with(Opcode::MoveValue);
    let moves = moves.filter(|&it| body[it].has(Flag::AllowsDiagnostics));
    moves.filter_map(|it| Some((binding_of(body, body[it].operand())?, it)))
}

/// The binding that a value is a copy or a borrow of.
fn binding_of(body: &Body, mut value: ValueId) -> Option<ValueId> {
    let declares = |inst: &Inst| inst.has(Flag::VarDecl) || inst.has(Flag::Lexical);
    loop {
        let inst = match body[value].def() {
            ValueDef::Result(inst, _) => &body[inst],
            ValueDef::Param(block, _) if Some(block) == body.entry() => return Some(value),
            _ => return None,
        };
        match inst.opcode() {
            Opcode::MoveValue | Opcode::BeginBorrow if declares(inst) => return Some(value),
            Opcode::CopyValue | Opcode::BeginBorrow => value = inst.operand(),
            _ => return None,
        }
    }
}
