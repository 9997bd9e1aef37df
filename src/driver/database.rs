//! The ready database: it answers [`Db`] from text.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use salsa::plumbing::current_revision;
use salsa::{Durability, Revision, Setter};

use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::{Function, Global, Header, Name, Stage, TypeDecl, VTable, WitnessTable};
use crate::profile::locked;
use crate::text::{self, DeclSource, Settings, SourceDb, SymbolSource, TableSource};
use crate::{Cache, Db, Profiler};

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
    /// The last answer of [`Database::surroundings`].
    surroundings: Mutex<Option<(Revision, Fingerprint)>>,
    parsed_bytes: AtomicUsize,
}

#[salsa::db]
#[derive(Clone)]
pub(super) struct Database {
    storage: salsa::Storage<Self>,
    sources: Arc<Sources>,
    profiler: Option<Profiler>,
    cache: Option<Cache>,
}

impl Database {
    pub fn new(profiler: Option<Profiler>, cache: Option<Cache>) -> Self {
        let storage = profiler.as_ref().map_or_else(salsa::Storage::default, Profiler::storage);
        Database { storage, sources: Arc::default(), profiler, cache }
    }

    /// The fingerprint of every input but the texts of functions.
    pub fn surroundings(&self) -> Fingerprint {
        let (mut known, now) = (locked(&self.sources.surroundings), current_revision(self));
        known.take_if(|(revision, _)| *revision != now);
        known.get_or_insert_with(|| (now, self.fingerprint_inputs())).1
    }

    /// An input that was only asked for, and so is empty, counts as none.
    fn fingerprint_inputs(&self) -> Fingerprint {
        let Sources {
            globals,
            decls,
            tables,
            functions: _,
            settings: _,
            surroundings: _,
            parsed_bytes: _,
        } = &*self.sources;
        let mut inputs = Vec::new();
        let named = |kind, name: &Name| {
            let mut input = Fingerprinter::new(kind);
            input.data(name.as_str(self));
            input
        };
        for (name, source) in locked(globals).iter().filter(|(_, it)| it.text(self).is_some()) {
            inputs.push(named("global", name).data(source.text(self)).finish());
        }
        for (name, source) in locked(tables).iter().filter(|(_, it)| !it.texts(self).is_empty()) {
            inputs.push(named("tables", name).data(source.texts(self)).finish());
        }
        for (name, source) in locked(decls).iter() {
            let (texts, namesakes) = (source.texts(self), source.namesakes(self));
            if !texts.is_empty() || !namesakes.is_empty() || *source.has_getter(self) {
                inputs.push(
                    named("type", name).data(&(texts, namesakes, source.has_getter(self))).finish(),
                );
            }
        }
        inputs.sort_unstable();
        let (settings, mut all) = (self.settings(), Fingerprinter::new("surroundings"));
        all.data(&(
            inputs,
            settings.stage(self),
            settings.opaque_values(self),
            settings.imports(self),
        ));
        for interface in settings.interfaces(self) {
            all.data(interface.module(self))
                .fingerprint(Fingerprint::of(interface.text(self).as_bytes()));
        }
        all.finish()
    }

    /// Gives a function its text, unless its name has an input already. No query can have read a new
    /// input, so that takes no revision.
    pub fn add_function(&self, name: Name, text: &Arc<str>) -> bool {
        let mut functions = locked(&self.sources.functions);
        let Entry::Vacant(place) = functions.entry(name) else { return false };
        place.insert(self.new_symbol(name, Some(Arc::clone(text))));
        true
    }

    /// Frees the versions of the functions that `parse` parses, with all their memos.
    pub fn forget(&mut self, parse: impl FnOnce(&Self)) {
        self.set_mode(|db| _ = db.settings().set_is_forgetting(db).to(true));
        parse(self);
        self.set_mode(|db| _ = db.settings().set_is_forgetting(db).to(false));
    }

    /// The length of all the functions that have been parsed, each as often as it was.
    pub fn parsed_bytes(&self) -> usize {
        self.sources.parsed_bytes.load(Ordering::Relaxed)
    }

    pub fn parse_headers_alone(&mut self) {
        self.set_mode(|db| _ = db.settings().set_parses_headers_alone(db).to(true));
    }

    /// Sets an input that changes no answer, and so is no part of the [`surroundings`](Self::surroundings).
    fn set_mode(&mut self, set: impl FnOnce(&mut Self)) {
        let before = current_revision(self);
        set(self);
        let mut known = locked(&self.sources.surroundings);
        *known = known.filter(|it| it.0 == before).map(|it| (current_revision(self), it.1));
    }

    fn new_symbol(&self, name: Name, text: Option<Arc<str>>) -> SymbolSource {
        SymbolSource::builder(name, text).durability(OFTEN_EDITED).new(self)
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

    fn header(&self, name: Name) -> Option<&Header> {
        match self.settings().parses_headers_alone(self) {
            true => text::parse_header(self, self.function_source(name)),
            false => Some(self.function(name)?.header(self)),
        }
    }

    fn has_function(&self, name: Name) -> bool {
        match self.settings().parses_headers_alone(self) {
            true => self.header(name).is_some(),
            false => self.function(name).is_some(),
        }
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

    fn cache(&self) -> Option<&Cache> {
        self.cache.as_ref()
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
        *locked(&self.sources.functions).entry(name).or_insert_with(|| self.new_symbol(name, None))
    }

    fn global_source(&self, name: Name) -> SymbolSource {
        *locked(&self.sources.globals).entry(name).or_insert_with(|| self.new_symbol(name, None))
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

    fn count_parsed(&self, bytes: usize) {
        self.sources.parsed_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    fn settings(&self) -> Settings {
        let initial = || {
            Settings::builder(
                Stage::Raw,
                false,
                Vec::new(),
                Vec::new(),
                false,
                self.cache.is_some(),
            )
            .durability(Durability::HIGH)
            .parses_headers_alone_durability(OFTEN_EDITED)
            .is_forgetting_durability(OFTEN_EDITED)
            .new(self)
        };
        *self.sources.settings.get_or_init(initial)
    }
}
