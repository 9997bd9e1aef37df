//! The variable of the source that a value belongs to, for the words of an error.

use super::uses;
use crate::Db;
use crate::ir::{Flag, Function, InstId, Opcode, ParamAttributes, Projection, ValueDef, ValueId};

/// What kind of place a value is kept in, as far as that decides how to mend an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StorageKind {
    Parameter,
    /// A variable of an enclosing function.
    Capture,
    /// A variable that an escaping closure shares.
    Box,
    ClassField,
    /// A global, or what a pointer leads to.
    Global,
    /// A binding of a pattern.
    Binding,
    Other,
}

/// The variable that a value belongs to.
pub(crate) struct Variable {
    pub name: Option<String>,
    pub storage: StorageKind,
}

/// Goes from a value towards its storage, and notes the first name on the way.
pub(crate) fn source_variable(db: &dyn Db, function: Function<'_>, mut value: ValueId) -> Variable {
    use Opcode::*;
    let (body, uses) = (function.body(db), uses(db, function));
    let named = |inst: InstId| body[inst].variable()?.name.map(|name| name.as_str(db).to_owned());
    let described = |value: ValueId| {
        let mut users = uses.of(value).iter().filter(|it| body[it.inst].opcode() == DebugValue);
        users.find_map(|it| named(it.inst))
    };
    let marks =
        uses.of(value).iter().filter(|it| body[it.inst].opcode() == MarkUnresolvedNonCopyableValue);
    let mut name = marks.filter_map(|it| body.result(it.inst)).find_map(described);
    loop {
        name = name.or_else(|| described(value));
        let inst = match body[value].def() {
            ValueDef::Result(inst, _) => inst,
            _ if body[value].attributes().contains(ParamAttributes::CLOSURE_CAPTURE) => {
                return Variable { name, storage: StorageKind::Capture };
            }
            _ if body.arguments().contains(&value) => {
                return Variable { name, storage: StorageKind::Parameter };
            }
            _ => return Variable { name, storage: StorageKind::Other },
        };
        let data = &body[inst];
        name = name.or_else(|| named(inst));
        let storage = match data.opcode() {
            MarkUnresolvedNonCopyableValue if data.has(Flag::Strict) => StorageKind::Binding,
            // This leads from the slot of a `store_borrow` to the value in it, too.
            opcode if opcode.projection().is_some_and(Projection::is_identity) => {
                value = data.operand();
                continue;
            }
            ProjectBox => {
                let mut owner = data.operand();
                while let Some((outer, Projection::Borrow | Projection::Marker)) =
                    body.defining_inst(owner).and_then(|it| body[it].projection())
                {
                    owner = outer;
                }
                name = name.or_else(|| named(body.defining_inst(owner)?));
                StorageKind::Box
            }
            RefElementAddr => {
                name = data.member().map(|member| member.as_str(db).to_owned());
                StorageKind::ClassField
            }
            GlobalAddr | PointerToAddress => StorageKind::Global,
            _ => StorageKind::Other,
        };
        return Variable { name, storage };
    }
}
