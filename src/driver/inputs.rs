//! Sets the database's inputs from a module's pieces.
//!
//! Invariant: an input is set only if its text differs, and each one that is set is reported.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use salsa::{Database as _, Durability, Setter};

use super::database::Database;
use super::module::Module;
use super::type_users::TypeUsers;
use crate::ir::{Name, Stage};
use crate::pipeline::Input;
use crate::text::{
    Interface, ItemKind, SourceDb, SymbolSource, TypeMentions, aliased_path, imports_of,
    namesakes_among, normalized, texts_by_root,
};

/// Finds the text of a module's `.swiftinterface`.
pub(super) type Importer = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

#[derive(Default)]
pub(super) struct Inputs {
    pub importer: Option<Importer>,
    /// The top-level types that have declarations or extensions.
    pub roots: Vec<Name>,
    /// The interface of each module that has been looked for.
    pub interfaces: FxHashMap<String, Option<Interface>>,
    /// Those whose texts are just the items with their name as the path, none of them an alias.
    pub plain_roots: FxHashSet<Name>,
    pub mentions: TypeMentions,
    pub type_users: TypeUsers,
}

impl Inputs {
    /// Brings all inputs but the texts of functions up to date, and returns those that changed.
    pub fn update(
        &mut self,
        db: &mut Database,
        module: &Module,
        touched: &[ItemKind<Name>],
    ) -> Vec<Input> {
        let mut changed = Vec::new();
        let (mut has_settings, mut types) = (false, FxHashSet::default());
        for &kind in touched {
            match kind {
                ItemKind::Global(name) if set_symbol(db, db.global_source(name), module, kind) => {
                    changed.push(Input::Global(name));
                }
                ItemKind::Stage(_) | ItemKind::Import(_) => has_settings = true,
                ItemKind::Type(path) => _ = types.insert(path),
                _ => {}
            }
        }
        set_tables(db, module, touched, &mut changed);
        if has_settings && self.set_settings(db, module) {
            changed.push(Input::Settings);
        }
        // The imports decide which type an extension belongs to.
        let known = if has_settings { None } else { self.texts_of_plain_roots(module, &types) };
        let are_roots_new = known.is_none();
        match known {
            Some(texts) => {
                texts.into_iter().for_each(|(root, it)| set_texts(db, root, it, &mut changed))
            }
            None => self.set_decls(db, module, &mut changed),
        }
        self.set_mentioned(db, are_roots_new, &mut changed);
        changed
    }

    /// Sets what functions show of types: the declarations of local ones, and the namesakes of all.
    fn set_mentioned(&mut self, db: &mut Database, are_roots_new: bool, changed: &mut Vec<Input>) {
        for (symbol, text) in self.mentions.take_declarations() {
            set_texts(db, Name::new(db, &symbol), Vec::from_iter(text.map(Arc::from)), changed);
        }
        let mut names: Vec<Name> =
            self.mentions.take_touched().iter().map(|it| Name::new(db, it)).collect();
        if are_roots_new {
            names.extend(&self.roots);
        }
        for name in names {
            let (source, text) = (db.decl_source(name), name.as_str(db));

            let is_own = !source.texts(db).is_empty();
            let has_getter = !is_own && self.mentions.has_getter(text);
            let namesakes = namesakes_among(db, name, self.mentions.homes(text));
            if *source.namesakes(db) != namesakes {
                source.set_namesakes(db).with_durability(Durability::HIGH).to(namesakes);
                changed.push(Input::Type(name));
            }

            if *source.has_getter(db) != has_getter {
                source.set_has_getter(db).with_durability(Durability::HIGH).to(has_getter);
                changed.push(Input::Type(name));
            }
        }
    }

    /// The texts of the items with some paths, if before and after the edit those are all the texts
    /// of the top-level types of these names. No other type's input can then have changed.
    fn texts_of_plain_roots(
        &self,
        module: &Module,
        paths: &FxHashSet<Name>,
    ) -> Option<FxHashMap<Name, Vec<Arc<str>>>> {
        let was_plain = |root: &Name| self.plain_roots.contains(root);
        if !paths.iter().all(was_plain) {
            return None;
        }
        let texts = texts_of(module, paths, ItemKind::Type);
        texts.values().all(|it| are_plain(it)).then_some(texts)
    }

    fn set_decls(&mut self, db: &mut Database, module: &Module, changed: &mut Vec<Input>) {
        let mut texts: FxHashMap<Name, Vec<Arc<str>>> =
            self.roots.drain(..).map(|root| (root, Vec::new())).collect();
        let items = module.pieces().iter().filter_map(|piece| match piece.kind {
            ItemKind::Type(path) => Some((path.as_str(db), &piece.text)),
            _ => None,
        });
        texts.extend(texts_by_root(db, items));
        let by_path = texts_of(module, &texts.keys().copied().collect(), ItemKind::Type);
        self.plain_roots.clear();
        for (root, texts) in texts {
            if are_plain(&texts) && by_path[&root] == texts {
                self.plain_roots.insert(root);
            }
            if texts.is_empty() {
                self.mentions.touch(root.as_str(db));
            } else {
                self.roots.push(root);
            }
            set_texts(db, root, texts, changed);
        }
    }

    fn set_settings(&mut self, db: &mut Database, module: &Module) -> bool {
        let (mut stage, mut imports) = (Stage::Raw, Vec::new());
        for piece in module.pieces() {
            match piece.kind {
                ItemKind::Stage(name) => stage = Stage::from_name(name.as_str(db)).unwrap_or(stage),
                ItemKind::Import(module) => imports.push(module.as_str(db).to_owned()),
                _ => {}
            }
        }
        // Swift source imports these without saying so, and its SIL does not list them.
        if imports.iter().any(|module| module == "Swift") {
            imports.extend(["_Concurrency", "_StringProcessing"].map(str::to_owned));
        }
        let (imports, interfaces) = self.load_imports(db, imports);
        let settings = db.settings();
        let differs = settings.stage(db) != stage
            || *settings.imports(db) != imports
            || *settings.interfaces(db) != interfaces;
        if differs {
            settings.set_stage(db).with_durability(Durability::HIGH).to(stage);
            settings.set_imports(db).with_durability(Durability::HIGH).to(imports);
            settings.set_interfaces(db).with_durability(Durability::HIGH).to(interfaces);
        }
        differs
    }

    /// The modules that are imported, directly or not, and the interfaces that were found.
    fn load_imports(
        &mut self,
        db: &Database,
        mut pending: Vec<String>,
    ) -> (Vec<String>, Vec<Interface>) {
        let (mut imports, mut interfaces) = (Vec::new(), Vec::new());
        let mut seen = FxHashSet::default();
        pending.reverse();
        while let Some(module) = pending.pop() {
            if !seen.insert(module.clone()) {
                continue;
            }
            let load = || {
                let text = normalized(&self.importer.as_ref()?(&module)?).into_owned();
                Some(Interface::builder(module.clone(), text).durability(Durability::HIGH).new(db))
            };
            if let Some(interface) = *self.interfaces.entry(module.clone()).or_insert_with(load) {
                pending.extend(imports_of(interface.text(db)).map(str::to_owned));
                interfaces.push(interface);
            }
            imports.push(module);
        }
        (imports, interfaces)
    }
}

/// For each name, the texts of the items of one kind that have it.
fn texts_of(
    module: &Module,
    names: &FxHashSet<Name>,
    kind: impl Fn(Name) -> ItemKind<Name>,
) -> FxHashMap<Name, Vec<Arc<str>>> {
    let mut texts = FxHashMap::from_iter(names.iter().map(|&name| (name, Vec::new())));
    let pieces = if names.is_empty() { &[] } else { module.pieces() };
    for piece in pieces {
        if let ItemKind::Type(name) | ItemKind::Table(name) = piece.kind
            && kind(name) == piece.kind
            && let Some(texts) = texts.get_mut(&name)
        {
            texts.push(Arc::clone(&piece.text));
        }
    }
    texts
}

/// Whether a type has texts, and is no alias.
fn are_plain(texts: &[Arc<str>]) -> bool {
    !texts.is_empty() && texts.iter().all(|it| aliased_path(it).is_none())
}

/// Sets the tables of each type that has a touched one. Such an edit counts as one of the type.
fn set_tables(
    db: &mut Database,
    module: &Module,
    touched: &[ItemKind<Name>],
    changed: &mut Vec<Input>,
) {
    let table = |kind: ItemKind<Name>| match kind {
        ItemKind::Table(ty) => Some(ty),
        _ => None,
    };
    let types = touched.iter().copied().filter_map(table).collect();
    for (ty, texts) in texts_of(module, &types, ItemKind::Table) {
        let source = db.table_source(ty);
        if *source.texts(db) != texts {
            source.set_texts(db).to(texts);
            changed.push(Input::Type(ty));
        }
    }
}

fn set_texts(db: &mut Database, root: Name, texts: Vec<Arc<str>>, changed: &mut Vec<Input>) {
    let source = db.decl_source(root);
    if *source.texts(db) != texts {
        source.set_texts(db).with_durability(Durability::HIGH).to(texts);
        changed.push(Input::Type(root));
    }
}

/// Brings the texts of the touched functions up to date, and returns those that changed.
///
/// It must set no other input: only after these edits does the driver skip functions.
pub(super) fn set_functions(
    db: &mut Database,
    mentions: &mut TypeMentions,
    module: &Module,
    touched: &[ItemKind<Name>],
) -> Vec<Name> {
    let set = |&kind| {
        let ItemKind::Function(name) = kind else { return None };
        if let Some(text) = module.position(kind).map(|at| &module.pieces()[at].text)
            && db.add_function(name, text)
        {
            mentions.replace(name.as_str(db), None, Some(text));
            return Some(name);
        }
        let source = db.function_source(name);
        let old = source.text(db).clone();
        set_symbol(db, source, module, kind).then(|| {
            mentions.replace(name.as_str(db), old.as_deref(), source.text(db).as_deref());
            name
        })
    };
    let changed = Vec::from_iter(touched.iter().filter_map(set));
    if !changed.is_empty() {
        // A host's query with an untracked read runs again after any edit.
        db.synthetic_write(Durability::LOW);
    }
    changed
}

fn set_symbol(
    db: &mut Database,
    source: SymbolSource,
    module: &Module,
    kind: ItemKind<Name>,
) -> bool {
    let text = module.position(kind).map(|at| &module.pieces()[at].text);
    let differs = source.text(db).as_ref() != text;
    if differs {
        source.set_text(db).to(text.cloned());
    }
    differs
}
