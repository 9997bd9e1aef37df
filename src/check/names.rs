//! What errors call a variable.

use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::{Base, access_paths, source_variable};
use crate::ir::{Function, Opcode, ValueId, mangling};

/// The name of the variable, global or property of a class that a value stands for.
pub(super) fn variable_name(db: &dyn Db, function: Function<'_>, value: ValueId) -> Option<String> {
    let paths = access_paths(db, function);
    match paths.path(value).and_then(|path| paths.base_kind(path)) {
        Some(Base::Global(symbol)) => Some(mangling::global_name(symbol.as_str(db))),
        _ => source_variable(db, function, value).name,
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
