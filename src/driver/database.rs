//! The ready database: it answers [`Db`] from text.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use salsa::Durability;

use crate::ir::{Function, Global, Name, Stage, TypeDecl, VTable, WitnessTable};
use crate::profile::locked;
use crate::text::{self, DeclSource, Settings, SourceDb, SymbolSource, TableSource};
use crate::{Db, Profiler};

/// The durability of the text of a function or a global.
///
/// No input may be `LOW`. salsa interns the arguments of a query that has several, and reuses those
/// that a `LOW` query made and no recent revision has read. They are just those of the functions
/// that no edit has touched, which would then be compiled again.
const OFTEN_EDITED: Durability = Durability::MEDIUM;

/// The inputs by name. salsa never frees an input, so a name keeps its own for good.
#[derive(Default)]
struct Sources {
    functions: Mutex<FxHashMap<Name, SymbolSource>>,
    globals: Mutex<FxHashMap<Name, SymbolSource>>,
    decls: Mutex<FxHashMap<Name, DeclSource>>,
    tables: Mutex<FxHashMap<Name, TableSource>>,
    settings: OnceLock<Settings>,
}

#[salsa::db]
#[derive(Clone)]
pub(super) struct Database {
    storage: salsa::Storage<Self>,
    sources: Arc<Sources>,
    profiler: Option<Profiler>,
}

impl Database {
    pub fn new(profiler: Option<Profiler>) -> Self {
        let storage = profiler.as_ref().map_or_else(salsa::Storage::default, Profiler::storage);
        Database { storage, sources: Arc::default(), profiler }
    }

    fn absent_symbol(&self, name: Name) -> SymbolSource {
        SymbolSource::builder(name, None).durability(OFTEN_EDITED).new(self)
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        text::type_decl(self, name.0).clone()
    }

    fn self_type_decl(&self, method: Name, ty: Name) -> Option<Arc<TypeDecl>> {
        text::self_type_decl(self, method, ty)
    }

    fn is_copyable_type(&self, name: Name) -> bool {
        let source = self.decl_source(name);
        *source.has_getter(self) && source.namesakes(self).is_empty()
    }

    fn advice_on_type(&self, name: Name) -> Option<String> {
        text::advice_on_type(self, name)
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        *source_version(self, self.function_source(name))
    }

    fn global(&self, name: Name) -> Option<Global> {
        text::parse_global(self, self.global_source(name))
    }

    fn vtable(&self, class: Name) -> Option<Arc<VTable>> {
        text::parse_vtable(self, class.0).clone()
    }

    fn witness_tables(&self, ty: Name) -> Vec<Arc<WitnessTable>> {
        text::parse_witness_tables(self, ty.0).clone()
    }

    fn value_deinit(&self, ty: Name) -> Option<Name> {
        text::parse_value_deinit(self, ty.0)
    }

    fn profiler(&self) -> Option<&Profiler> {
        self.profiler.as_ref()
    }

    fn notes_lookups(&self) -> bool {
        false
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
        *locked(&self.sources.functions).entry(name).or_insert_with(|| self.absent_symbol(name))
    }

    fn global_source(&self, name: Name) -> SymbolSource {
        *locked(&self.sources.globals).entry(name).or_insert_with(|| self.absent_symbol(name))
    }

    fn decl_source(&self, root: Name) -> DeclSource {
        let empty = || {
            DeclSource::builder(Vec::new(), Vec::new(), false)
                .durability(Durability::HIGH)
                .new(self)
        };
        *locked(&self.sources.decls).entry(root).or_insert_with(empty)
    }

    fn table_source(&self, ty: Name) -> TableSource {
        let empty = || TableSource::builder(Vec::new()).durability(Durability::HIGH).new(self);
        *locked(&self.sources.tables).entry(ty).or_insert_with(empty)
    }

    fn settings(&self) -> Settings {
        let initial = || {
            Settings::builder(Stage::Raw, false, Vec::new(), Vec::new())
                .durability(Durability::HIGH)
                .new(self)
        };
        *self.sources.settings.get_or_init(initial)
    }
}
