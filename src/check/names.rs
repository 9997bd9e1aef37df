//! What errors call a variable.

use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::{Base, access_paths};
use crate::ir::{Function, Name, Opcode, ValueId, mangling};
use crate::transform::variable;

/// The name of the variable, global or property of a class that a value stands for.
pub(super) fn variable_name(db: &dyn Db, function: Function<'_>, value: ValueId) -> Option<String> {
    let paths = access_paths(db, function);
    match paths.path(value).and_then(|path| paths.base_kind(path)) {
        Some(Base::Global(symbol)) => Some(global_name(db, symbol)),
        _ => variable(db, function, value).name,
    }
}

/// The names that have been looked up. To find one costs the uses of its variable, and each of
/// those may have an error.
pub(super) struct Names<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    known: FxHashMap<ValueId, Option<String>>,
}

impl<'db> Names<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        Names { db, function, known: FxHashMap::default() }
    }

    /// As [`variable_name`].
    pub fn of(&mut self, mut value: ValueId) -> Option<String> {
        let body = self.function.body(self.db);
        // Each capture of a closure is a copy of its own.
        if let Some(copy) = body.defined_by(value, Opcode::CopyValue) {
            value = copy.operand();
        }
        let name = || variable_name(self.db, self.function, value);
        self.known.entry(value).or_insert_with(name).clone()
    }
}

/// `x` for the member `Point.x`.
pub(super) fn field_name(db: &dyn Db, member: Name) -> &str {
    let member = member.as_str(db);
    member.rsplit_once('.').map_or(member, |(_, field)| field)
}

/// In a mangled symbol, a global's name is the first after the module's that is not a type's.
fn global_name(db: &dyn Db, symbol: Name) -> String {
    let symbol = symbol.as_str(db);
    let tokens = Vec::from_iter(mangling::tokens(symbol).map(|(token, _)| token));
    let name = tokens.windows(2).skip(1).find_map(|pair| match &pair[0] {
        mangling::Token::Identifier(name) if !pair[1].is_nominal_kind() => Some(name.as_ref()),
        _ => None,
    });
    // A private name is followed by its file's discriminator, so it is found all the same.
    name.unwrap_or(symbol).to_owned()
}
