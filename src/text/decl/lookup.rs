//! Finds a declaration by its path: in the module, then in its imports, then in the built-in table.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::header::{aliased_path, params_of, with_extended_type, without_module};
use super::outline::{Outline, OutlineKind, Provenance};
use super::reader::read_outlines;
use crate::ir::{Name, NameId};
use crate::limits;
use crate::text::scanner::Scanner;
use crate::text::{Interface, ItemKind, SourceDb, Splitter};

/// The standard library's everyday types, for modules that are read without its interface.
const STANDARD_TYPES: &str = include_str!("standard_types.swift");

static STANDARD_INDEX: LazyLock<Index> = LazyLock::new(|| Index::of("Swift", STANDARD_TYPES));

/// Whether the built-in table has a top-level type of this name.
pub(super) fn is_standard_type(name: &str) -> bool {
    STANDARD_INDEX.items.contains_key(name)
}

/// What is needed to resolve a name, so that a change to a type's members parses nothing again.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Head {
    /// Its path. That of an imported type starts with a module only if the module has a type of the same name.
    pub name: Name,
    pub kind: OutlineKind,
    /// Its own generic parameters.
    pub params: Vec<Name>,
    /// The index of the parameter that is a pack.
    pub pack: Option<usize>,
    /// What an alias stands for.
    pub target: String,
    pub is_imported: bool,
}

/// The items of an interface, by the top-level type that they declare or extend.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
struct Index {
    items: FxHashMap<Box<str>, Vec<IndexEntry>>,
    is_resilient: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
struct IndexEntry {
    range: Range<usize>,
    /// The type that it extends, if it names that by an alias.
    extended: Option<Box<str>>,
}

/// What each top-level alias of a named type stands for. An extension of one extends that type.
struct Aliases<'a>(FxHashMap<&'a str, &'a str>);

impl<'a> Aliases<'a> {
    /// Takes each item's path and text.
    fn new(
        items: impl Iterator<Item = (&'a str, &'a str)>,
        is_module: &dyn Fn(&str) -> bool,
    ) -> Self {
        let alias = |(path, text)| Some((path, without_module(aliased_path(text)?, is_module)));
        Aliases(items.filter_map(alias).collect())
    }

    /// The path of the type that an item extends through an alias.
    fn extended_by(&self, path: &str, text: &str) -> Option<&'a str> {
        let targets = std::iter::successors(self.0.get(path), |&it| self.0.get(it));
        let target = targets.take(limits::NESTING as usize).last();
        target.copied().filter(|_| aliased_path(text).is_none())
    }
}

impl Index {
    fn of(module: &str, text: &str) -> Index {
        let flags = text.lines().take(10).find(|line| line.starts_with("// swift-module-flags:"));
        let mut index = Index {
            is_resilient: flags.is_some_and(|it| it.contains("-enable-library-evolution")),
            ..Index::default()
        };
        let (mut modules, mut types) = (FxHashSet::from_iter([module]), Vec::new());
        for item in Splitter::unchecked(text, 0) {
            match item.kind {
                ItemKind::Import(imported) => _ = modules.insert(imported),
                ItemKind::Type(path) => types.push((path, item.range)),
                _ => {}
            }
        }
        let is_module = |it: &str| modules.contains(it);
        let items = types.iter().map(|(path, range)| (*path, &text[range.clone()]));
        let aliases = Aliases::new(items, &is_module);
        for (path, range) in types {
            let path = without_module(path, &is_module);
            let extended = aliases.extended_by(path, &text[range.clone()]);
            let entries = index.items.entry(root_of(extended.unwrap_or(path)).into()).or_default();
            entries.push(IndexEntry { range, extended: extended.map(Box::from) });
        }
        index
    }
}

#[salsa::tracked]
fn interface_index(db: &dyn SourceDb, interface: Interface) -> Index {
    Index::of(interface.module(db), interface.text(db))
}

/// The modules that an interface imports. They stand before its first declaration.
pub(crate) fn imports_of(text: &str) -> impl Iterator<Item = &str> {
    let head = Splitter::unchecked(text, 0)
        .take_while(|item| !matches!(item.kind, ItemKind::Type(_) | ItemKind::Declaration));
    head.filter_map(|item| match item.kind {
        ItemKind::Import(module) if !is_shim(module) => Some(module),
        _ => None,
    })
}

/// The C modules under the standard library, which have no interface and which it does not export.
pub(super) fn is_shim(module: &str) -> bool {
    matches!(module, "SwiftShims" | "_SwiftConcurrencyShims")
}

/// The names of all imported types, if each import has an interface.
pub(crate) fn all_imported_names(db: &dyn SourceDb) -> Option<impl Iterator<Item = &str>> {
    let (imports, interfaces) = (db.settings().imports(db), db.settings().interfaces(db));
    let wanted = imports.iter().filter(|&module| module != "Builtin").count();
    let names = interfaces.iter().flat_map(move |&it| interface_index(db, it).items.keys());
    (!interfaces.is_empty() && interfaces.len() == wanted).then(|| names.map(|name| &**name))
}

pub(super) fn root_of(path: &str) -> &str {
    path.split('.').next().unwrap_or(path).trim_matches('`')
}

/// The top-level type that a declaration or extension with this path is filed under.
pub(crate) fn root_of_item(db: &dyn SourceDb, path: &str) -> Name {
    Name::new(db, root_of(without_module(path, &|it| is_module(db, it))))
}

/// Whether a query may look up a name that no text of the module has: it is that of a module, or
/// has a mention in an interface or the built-in table. That has all names that the library knows.
pub(crate) fn is_known_elsewhere(
    db: &dyn SourceDb,
    name: Name,
    is_mention: impl Fn(&str) -> bool,
) -> bool {
    is_module(db, name.as_str(db))
        || is_mention(STANDARD_TYPES)
        || db.settings().interfaces(db).iter().any(|it| is_mention(it.text(db)))
}

/// The texts of a module's declarations and extensions, given with their paths, by top-level type.
pub(crate) fn texts_by_root<'a>(
    db: &dyn SourceDb,
    items: impl Iterator<Item = (&'a str, &'a Arc<str>)> + Clone,
) -> FxHashMap<Name, Vec<Arc<str>>> {
    let aliases =
        Aliases::new(items.clone().map(|(path, text)| (path, &**text)), &|it| is_module(db, it));
    let mut texts: FxHashMap<Name, Vec<Arc<str>>> = FxHashMap::default();
    for (path, text) in items {
        let target = aliases.extended_by(path, text);
        let redirected = target.and_then(|it| Some((it, with_extended_type(text, it)?.into())));
        let (path, text) = redirected.unwrap_or_else(|| (path, Arc::clone(text)));
        texts.entry(root_of_item(db, path)).or_default().push(text);
    }
    texts
}

/// Whether a name that no type has is that of a module. A module's own name is not in its text,
/// so only the compiler's default is known.
pub(crate) fn is_module(db: &dyn SourceDb, name: &str) -> bool {
    matches!(name, "Swift" | "main")
        || is_shim(name)
        || db.settings().imports(db).iter().any(|it| it == name)
}

/// Whether a declaration writes its nested types with their paths, as the compiler prints them. It
/// prints a top-level type bare even where a nested one hides it: `enum Error : Error`.
pub(crate) fn qualifies_members(db: &dyn SourceDb, declaration: &Head) -> bool {
    !declaration.is_imported && declaration.kind != OutlineKind::Protocol && is_compiler_output(db)
}

/// The compiler's output is known by its import of `SwiftShims`.
pub(crate) fn is_compiler_output(db: &dyn SourceDb) -> bool {
    db.settings().imports(db).iter().any(|it| it == "SwiftShims")
}

/// The declarations under one top-level name, by path.
#[salsa::tracked]
fn outlines_under(db: &dyn SourceDb, root: NameId, skips_own: bool) -> FxHashMap<String, Outline> {
    let name = Name(root).as_str(db);
    let is_module = |it: &str| it != name && is_module(db, it);
    let mut outlines = FxHashMap::default();
    let is_declared = |outlines: &FxHashMap<String, Outline>| {
        outlines.get(name).is_some_and(|it| it.kind.is_some())
    };
    // The splitter reports a slip in a declaration. The reader marks the types that it spoils.
    if !skips_own {
        for text in db.decl_source(Name(root)).texts(db) {
            _ = read_outlines(text, Provenance::Own, &is_module, &mut outlines);
        }
    }
    let read = |outlines: &mut _, index: &Index, text: &str| {
        let provenance =
            if index.is_resilient { Provenance::Resilient } else { Provenance::Imported };
        for IndexEntry { range, extended } in index.items.get(name).into_iter().flatten() {
            let text = &text[range.clone()];
            let redirected = extended.as_ref().and_then(|it| with_extended_type(text, it));
            _ = read_outlines(
                redirected.as_deref().unwrap_or(text),
                provenance,
                &is_module,
                outlines,
            );
        }
    };
    if !is_declared(&outlines) {
        for &interface in db.settings().interfaces(db) {
            read(&mut outlines, interface_index(db, interface), interface.text(db));
        }
    }
    if !is_declared(&outlines) {
        read(&mut outlines, &STANDARD_INDEX, STANDARD_TYPES);
    }
    outlines.retain(|_, outline| outline.kind.is_some());
    outlines
}

/// The outline at a path, which may start with a module, and its canonical path.
pub(super) fn outline(db: &dyn SourceDb, path: Name) -> Option<(Name, &Outline)> {
    let find = |path: &str, skips_own| {
        outlines_under(db, Name::new(db, root_of(path)).0, skips_own).get(path)
    };
    let text = path.as_str(db);
    if let Some(outline) = find(text, false) {
        return Some((path, outline));
    }
    let (module, rest) = text.split_once('.').filter(|(module, _)| is_module(db, module))?;
    let is_import = db.settings().imports(db).iter().any(|it| it == module);
    let is_shadowed = is_import && find(root_of(rest), false).is_some_and(|it| !it.is_imported);
    match find(rest, true).filter(|_| is_shadowed) {
        Some(imported) => Some((path, imported)),
        None => Some((Name::new(db, rest), find(rest, false)?)),
    }
}

/// The head of the declaration at a path.
pub(crate) fn head(db: &dyn SourceDb, path: Name) -> Option<&Head> {
    decl_head(db, path.0).as_ref()
}

#[salsa::tracked]
fn decl_head(db: &dyn SourceDb, path: NameId) -> Option<Head> {
    let (name, outline) = outline(db, Name(path))?;
    let params = params_of(Scanner::new(&outline.generics));
    Some(Head {
        name,
        kind: outline.kind?,
        pack: params.iter().position(|&(_, is_pack)| is_pack),
        params: params.iter().map(|(name, _)| Name::new(db, name)).collect(),
        target: outline.target.clone(),
        is_imported: outline.is_imported,
    })
}

/// The imported type that has the name of one of the module's own, if only it takes that many generic
/// arguments. The compiler prints both without their modules.
pub(crate) fn hidden_by<'db>(
    db: &'db dyn SourceDb,
    own: &Head,
    arguments: usize,
) -> Option<&'db Head> {
    let is_possible = own.params.len() == arguments || own.pack.is_some();
    if arguments == 0 || is_possible || own.is_imported || own.kind == OutlineKind::Protocol {
        return None;
    }
    let path = Name::new(db, "Swift").join(db, own.name.as_str(db));
    head(db, path).filter(|it| it.params.len() == arguments)
}

/// A declaration and those that it is nested in, innermost first.
pub(crate) fn enclosing(db: &dyn SourceDb, path: Name) -> impl Iterator<Item = &Head> {
    let outer =
        move |inner: &&Head| head(db, Name::new(db, inner.name.as_str(db).rsplit_once('.')?.0));
    std::iter::successors(head(db, path), outer)
}

/// The generic parameters that a declaration's members can use, outermost first.
pub(crate) fn params_in_scope(db: &dyn SourceDb, path: Name) -> Vec<Name> {
    let levels: Vec<&Head> = enclosing(db, path).collect();
    levels.iter().rev().flat_map(|head| head.params.iter().copied()).collect()
}
