//! Finds the functions that an edit to a type can reach, so that salsa is asked about no other.
//!
//! Invariant: a query of the library has the name of each type that it looks up from a text that it
//! has read: that of a function, a global, a table or a layout. The exceptions are the names that
//! the library or an interface knows, and those that are no plain word. An edit that leads to one
//! of them reaches every function.

use memchr::memmem::Finder;
use rustc_hash::FxHashSet;

use super::database::Database;
use super::module::Module;
use super::piece::Piece;
use crate::ir::Name;
use crate::pipeline::in_order;
use crate::text::{
    ItemKind, SourceDb, aliased_path, is_known_elsewhere, layout_mentions, root_of_item,
};

/// Searching the text for more names than this takes longer than asking salsa.
const MOST_NAMES: usize = 32;

/// The last search. Edits to one type come in a row, and only the first reads the whole text.
#[derive(Default)]
pub(super) struct TypeUsers {
    names: Vec<Name>,
    /// Among them are all items that mention one of the names.
    items: FxHashSet<ItemKind<Name>>,
}

impl TypeUsers {
    /// Must be told of every item that has come or changed.
    pub fn note_edits(&mut self, touched: &[ItemKind<Name>]) {
        if !self.names.is_empty() {
            self.items.extend(touched);
        }
    }

    /// The functions and globals that mention one of the types, or a type whose layout or tables
    /// lead to one. `None` stands for all.
    pub fn find(
        &mut self,
        db: &Database,
        module: &Module,
        threads: usize,
        mut pending: Vec<Name>,
    ) -> Option<Vec<ItemKind<Name>>> {
        let mut search = TypeUsers::default();
        while let Some(name) = pending.pop() {
            if search.names.contains(&name) {
                continue;
            }
            let word = Word::new(name.as_str(db))?;
            if search.names.len() == MOST_NAMES
                || is_extended_alias(db, module, name)
                || is_known_elsewhere(db, name, |it| word.is_in(it))
            {
                return None;
            }
            search.names.push(name);
            let is_of_type = |it: &Piece| matches!(it.kind, ItemKind::Type(_) | ItemKind::Table(_));
            let pieces = self.candidates(module, &[name], is_of_type);
            for piece in pieces.into_iter().filter(|piece| word.is_in(&piece.text)) {
                search.items.insert(piece.kind);
                match piece.kind {
                    ItemKind::Table(ty) => pending.push(ty),
                    ItemKind::Type(path) if layout_mentions(&piece.text, |it| word.is_in(it)) => {
                        pending.push(root_of_item(db, path.as_str(db)));
                    }
                    _ => {}
                }
            }
        }
        let words = Vec::from_iter(search.names.iter().filter_map(|it| Word::new(it.as_str(db))));
        let is_user = |piece: &&&Piece| words.iter().any(|word| word.is_in(&piece.text));
        let users_among = |(): &(), pieces: &[&Piece]| {
            Vec::from_iter(pieces.iter().filter(is_user).map(|it| it.kind))
        };
        let (symbols, mut users) =
            (self.candidates(module, &search.names, Piece::is_symbol), Vec::new());
        in_order(&(), threads, &symbols, users_among, |found| users.extend(found));
        search.items.extend(&users);
        *self = search;
        Some(users)
    }

    /// The pieces of some kinds, without those that are known to mention none of the names.
    fn candidates<'m>(
        &self,
        module: &'m Module,
        names: &[Name],
        is_wanted: impl Fn(&Piece) -> bool,
    ) -> Vec<&'m Piece> {
        let are_known = names.iter().all(|name| self.names.contains(name));
        let may_mention = |piece: &Piece| !are_known || self.items.contains(&piece.kind);
        module.pieces().iter().filter(|piece| is_wanted(piece) && may_mention(piece)).collect()
    }
}

/// Whether a name is that of an alias with an extension, which is part of another type.
fn is_extended_alias(db: &Database, module: &Module, name: Name) -> bool {
    let is_about_it = |piece: &&Piece| matches!(piece.kind, ItemKind::Type(path) if root_of_item(db, path.as_str(db)) == name);
    db.decl_source(name).texts(db).iter().any(|it| aliased_path(it).is_some())
        && module.pieces().iter().filter(is_about_it).count() > 1
}

/// A name that is looked for as a whole word.
struct Word<'a>(Finder<'a>);

impl<'a> Word<'a> {
    fn new(name: &'a str) -> Option<Self> {
        let is_plain = !name.is_empty() && name.as_bytes().iter().all(Word::has);
        is_plain.then(|| Word(Finder::new(name)))
    }

    fn has(byte: &u8) -> bool {
        byte.is_ascii_alphanumeric() || *byte == b'_'
    }

    fn is_in(&self, text: &str) -> bool {
        let text = text.as_bytes();
        self.0.find_iter(text).any(|start| {
            let neighbors = [text[..start].last(), text.get(start + self.0.needle().len())];
            !neighbors.into_iter().flatten().any(Word::has)
        })
    }
}
