//! What earlier builds found of each instance, so that an edit does not cost a question to salsa per
//! instance.
//!
//! Invariant: an entry is kept only while salsa would give the same. An instance reads another
//! function only through a name in a body, as the passes do, or through a table.

use rustc_hash::FxHashSet;

use super::module::Module;
use crate::Db;
use crate::ir::{Instance, Name};
use crate::lower::{KnownReferences, Lowering};
use crate::text::ItemKind;

/// The most functions that are looked for in the tables after an edit.
const SEARCHED: usize = 64;

#[derive(Default)]
pub(super) struct Built {
    pub references: KnownReferences,
    #[cfg(feature = "native")]
    pub code: crate::native::KnownCode,
}

impl Built {
    /// Drops what edits may have changed. `reached` are the functions that lead to the edited ones
    /// by name, if nothing but functions has changed.
    pub fn forget(&mut self, db: &dyn Db, module: &Module, reached: Option<FxHashSet<Name>>) {
        let Some(reached) = reached.filter(|it| !may_be_in_a_table(db, module, it)) else {
            return *self = Built::default();
        };
        if !reached.is_empty() {
            let holds = |key: &(Lowering, Instance)| {
                key.1.source(db).is_some_and(|source| !reached.contains(&source))
            };
            self.references.retain(|key, _| holds(key));
            #[cfg(feature = "native")]
            self.code.retain(|key, _| holds(key));
        }
    }
}

fn may_be_in_a_table(db: &dyn Db, module: &Module, functions: &FxHashSet<Name>) -> bool {
    let tables = module.pieces().iter().filter(|it| matches!(it.kind, ItemKind::Table(_)));
    // A backslash may spell a name in another way.
    let mentions_one = |text: &str| {
        functions.len() > SEARCHED
            || text.contains('\\')
            || functions.iter().any(|it| text.contains(it.as_str(db)))
    };
    !functions.is_empty() && tables.into_iter().any(|table| mentions_one(&table.text))
}
