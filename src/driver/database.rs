//! The ready database: it answers [`Db`] from text, and logs what executes.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use salsa::{DatabaseKeyIndex, Durability, EventKind};

use crate::Db;
use crate::ir::{Function, Global, Name, Stage, TypeDecl};
use crate::text::{self, DeclSource, Settings, SourceDb, SymbolSource};

/// The inputs by name. salsa never frees an input, so a name keeps its own for good.
#[derive(Default)]
struct Inputs {
    functions: Mutex<FxHashMap<Name, SymbolSource>>,
    globals: Mutex<FxHashMap<Name, SymbolSource>>,
    decls: Mutex<FxHashMap<Name, DeclSource>>,
    settings: OnceLock<Settings>,
}

#[salsa::db]
#[derive(Clone)]
pub(super) struct Database {
    storage: salsa::Storage<Self>,
    inputs: Arc<Inputs>,
    executed: Arc<Mutex<Vec<DatabaseKeyIndex>>>,
}

/// No code that can panic runs under these locks, and a table is whole between any two steps.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Database {
    pub fn new() -> Self {
        let executed = Arc::<Mutex<Vec<_>>>::default();
        let log = Arc::clone(&executed);
        let storage = salsa::Storage::new(Some(Box::new(move |event| {
            if let EventKind::WillExecute { database_key } = event.kind {
                locked(&log).push(database_key);
            }
        })));
        Database { storage, inputs: Arc::default(), executed }
    }

    /// The queries that have executed since the last call.
    pub fn take_executed(&self) -> Vec<DatabaseKeyIndex> {
        std::mem::take(&mut locked(&self.executed))
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        text::type_decl(self, name.0).clone()
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        *source_version(self, self.function_source(name))
    }

    fn global(&self, name: Name) -> Option<Global> {
        text::parse_global(self, self.global_source(name))?.as_ref().ok().copied()
    }
}

/// Keeps a change of a function's source map from reaching the functions that refer to it.
#[salsa::tracked]
fn source_version<'db>(db: &'db dyn SourceDb, source: SymbolSource) -> Option<Function<'db>> {
    text::parse_function(db, source).map(|parsed| parsed.function)
}

#[salsa::db]
impl SourceDb for Database {
    fn function_source(&self, name: Name) -> SymbolSource {
        *locked(&self.inputs.functions)
            .entry(name)
            .or_insert_with(|| SymbolSource::new(self, name, None))
    }

    fn global_source(&self, name: Name) -> SymbolSource {
        *locked(&self.inputs.globals)
            .entry(name)
            .or_insert_with(|| SymbolSource::new(self, name, None))
    }

    fn decl_source(&self, root: Name) -> DeclSource {
        let empty = || DeclSource::builder(Vec::new()).durability(Durability::MEDIUM).new(self);
        *locked(&self.inputs.decls).entry(root).or_insert_with(empty)
    }

    fn settings(&self) -> Settings {
        let initial = || {
            Settings::builder(Stage::Raw, false, Vec::new(), Vec::new())
                .durability(Durability::HIGH)
                .new(self)
        };
        *self.inputs.settings.get_or_init(initial)
    }
}
