//! A module's text as a row of items, and the inputs that it sets.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use salsa::{Durability, Setter};

use super::database::Database;
use crate::Code;
use crate::ir::{Name, Stage};
use crate::text::{Interface, ItemKind, SourceDb, Splitter, SyntaxError, imports_of};

/// Finds the text of a module's `.swiftinterface`.
pub(super) type Importer = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// One top-level item, with the comments that follow it.
pub(super) struct Piece {
    pub kind: ItemKind<Name>,
    pub text: Arc<str>,
    pub error: Option<Box<SyntaxError>>,
}

#[derive(Default)]
pub(super) struct Module {
    pub pieces: Vec<Piece>,
    /// The piece of each function and global.
    symbols: FxHashMap<ItemKind<Name>, usize>,
    /// The top-level types that have declarations or extensions.
    roots: Vec<Name>,
    /// The interface of each module that has been looked for.
    interfaces: FxHashMap<String, Option<Interface>>,
}

impl Module {
    /// The index of a function's piece.
    pub fn function(&self, name: Name) -> Option<usize> {
        self.symbols.get(&ItemKind::Function(name)).copied()
    }

    /// Replaces the text, and sets the inputs whose part of it differs.
    pub fn set_text(&mut self, db: &mut Database, text: &str, importer: &Importer) {
        let pieces = Splitter::new(text, 0).map(|item| Piece {
            kind: item.kind.map(|name| Name::new(db, name)),
            text: text[item.range].into(),
            error: item.error,
        });
        self.pieces = pieces.collect();
        self.set_settings(db, importer);
        self.set_symbols(db);
        self.set_decls(db);
    }

    fn set_symbols(&mut self, db: &mut Database) {
        let source = |db: &Database, kind| match kind {
            ItemKind::Function(name) => Some(db.function_source(name)),
            ItemKind::Global(name) => Some(db.global_source(name)),
            _ => None,
        };
        let old = std::mem::take(&mut self.symbols);
        for (at, piece) in self.pieces.iter_mut().enumerate() {
            let Some(source) = source(db, piece.kind) else { continue };
            if *self.symbols.entry(piece.kind).or_insert(at) != at {
                let message = format!("`@{}` is declared twice", source.name(db).as_str(db));
                (piece.kind, piece.error) =
                    (ItemKind::Stray, Some(SyntaxError::new(Code::Syntax, 0, message)));
            } else if let Some(same) = source.text(db).as_ref().filter(|&old| *old == piece.text) {
                piece.text = Arc::clone(same);
            } else {
                source.set_text(db).to(Some(Arc::clone(&piece.text)));
            }
        }
        for gone in old.into_keys().filter(|kind| !self.symbols.contains_key(kind)) {
            source(db, gone).into_iter().for_each(|source| _ = source.set_text(db).to(None));
        }
    }

    fn set_decls(&mut self, db: &mut Database) {
        let mut texts: FxHashMap<Name, Vec<Arc<str>>> =
            self.roots.iter().map(|&root| (root, Vec::new())).collect();
        for piece in &self.pieces {
            if let ItemKind::Type(path) = piece.kind {
                let root = Name::new(db, crate::text::root_of_extended(db, path.as_str(db)));
                texts.entry(root).or_default().push(Arc::clone(&piece.text));
            }
        }
        self.roots =
            texts.iter().filter(|(_, texts)| !texts.is_empty()).map(|(&root, _)| root).collect();
        for (root, texts) in texts {
            let source = db.decl_source(root);
            if *source.texts(db) != texts {
                source.set_texts(db).with_durability(Durability::MEDIUM).to(texts);
            }
        }
    }

    fn set_settings(&mut self, db: &mut Database, importer: &Importer) {
        let (mut stage, mut imports) = (Stage::Raw, Vec::new());
        for piece in &mut self.pieces {
            match piece.kind.map(|name| name.as_str(db)) {
                ItemKind::Stage("raw") => stage = Stage::Raw,
                ItemKind::Stage("canonical") => stage = Stage::Canonical,
                ItemKind::Stage("lowered") => stage = Stage::Lowered,
                ItemKind::Stage(_) => {
                    piece.error = Some(SyntaxError::new(
                        Code::Syntax,
                        0,
                        "expected the stage `raw`, `canonical` or `lowered`",
                    ));
                }
                ItemKind::Import(module) => imports.push(module.to_owned()),
                _ => {}
            }
        }
        // Swift source imports these without saying so, and its SIL does not list them.
        if imports.iter().any(|module| module == "Swift") {
            imports.extend(["_Concurrency", "_StringProcessing"].map(str::to_owned));
        }
        let (imports, interfaces) = self.load_imports(db, imports, importer);
        let settings = db.settings();
        if settings.stage(db) != stage {
            settings.set_stage(db).with_durability(Durability::HIGH).to(stage);
        }
        if *settings.imports(db) != imports || *settings.interfaces(db) != interfaces {
            settings.set_imports(db).with_durability(Durability::HIGH).to(imports);
            settings.set_interfaces(db).with_durability(Durability::HIGH).to(interfaces);
        }
    }

    /// The modules that are imported, directly or not, and the interfaces that were found.
    fn load_imports(
        &mut self,
        db: &Database,
        mut pending: Vec<String>,
        importer: &Importer,
    ) -> (Vec<String>, Vec<Interface>) {
        let (mut imports, mut interfaces) = (Vec::new(), Vec::new());
        let mut seen = rustc_hash::FxHashSet::default();
        pending.reverse();
        while let Some(module) = pending.pop() {
            if !seen.insert(module.clone()) {
                continue;
            }
            let load = || {
                Some(
                    Interface::builder(module.clone(), importer(&module)?)
                        .durability(Durability::HIGH)
                        .new(db),
                )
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
