//! The compiler's own salsa database, and how Ossein finds types and functions in it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use ossein::ir::{Builder, Function, Name, TypeDecl};
use ossein::{Db, Profiler};
use salsa::Setter;

use crate::lower::lower;
use crate::parser::Parser;
use crate::syntax::{Block, Head, Offset};
use crate::types::declaration;

#[salsa::db]
pub trait ToyDb: Db {
    fn source(&self) -> Source;

    fn item(&self, name: Name) -> Option<Item<'_>>;
}

#[salsa::input]
pub struct Source {
    #[returns(deref)]
    pub text: String,
}

/// A type or a function. Each field is tracked apart, so that moving an item recomputes nothing,
/// and a change to a body does not reach the callers.
#[salsa::tracked(debug)]
pub struct Item<'db> {
    #[returns(copy)]
    pub name: Name,
    #[tracked]
    pub head: Head,
    #[tracked]
    pub body: Option<Block>,
    #[tracked]
    #[returns(copy)]
    pub start: Offset,
}

#[derive(PartialEq, Eq, Default, salsa::SalsaValue)]
pub struct Program<'db> {
    pub items: Vec<Item<'db>>,
    by_name: HashMap<Name, usize>,
    pub error: Option<(Offset, String)>,
}

#[salsa::tracked]
pub fn parse<'db>(db: &'db dyn ToyDb, source: Source) -> Program<'db> {
    let (mut parser, mut program) = (Parser::new(source.text(db)), Program::default());
    let (offset, message) = loop {
        let (text, head, body) = match parser.item() {
            Ok(Some(item)) => item,
            Ok(None) => return program,
            Err(error) => break error,
        };
        let name = Name::new(db, &text);
        if *program.by_name.entry(name).or_insert(program.items.len()) < program.items.len() {
            break (0, format!("`{text}` is declared twice"));
        }
        program.items.push(Item::new(db, name, head, body, parser.start));
    };
    Program { error: Some((parser.start + offset, message)), ..program }
}

/// The item with a name. Only this query reads the list of all items, and its unchanged answer
/// stops an edit to another item here.
#[salsa::tracked(returns(copy))]
fn find_item<'db>(db: &'db dyn ToyDb, source: Source, name: Name) -> Option<Item<'db>> {
    let program = parse(db, source);
    program.by_name.get(&name).map(|&at| program.items[at])
}

#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    source: OnceLock<Source>,
    profiler: Profiler,
}

impl Database {
    pub fn new() -> Self {
        let profiler = Profiler::default();
        Database { storage: profiler.storage(), source: OnceLock::new(), profiler }
    }

    pub fn set_text(&mut self, text: &str) {
        self.source().set_text(self).to(text.to_owned());
    }
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl ToyDb for Database {
    fn source(&self) -> Source {
        *self.source.get_or_init(|| Source::new(self, String::new()))
    }

    fn item(&self, name: Name) -> Option<Item<'_>> {
        find_item(self, self.source(), name)
    }
}

/// All that Ossein asks of a host. The answers come from queries, so salsa sees what was read.
#[salsa::db]
impl Db for Database {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        declaration(self, self.item(name)?).clone().ok()?
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        let lowered = lower(self, self.item(Builder::owner_of(self, name))?);
        lowered.functions.iter().copied().find(|it| it.name(self) == name)
    }

    /// A type's `deinit` is the function of its item, and so has its name.
    fn value_deinit(&self, ty: Name) -> Option<Name> {
        self.type_decl(ty)?.has_deinit.then_some(ty)
    }

    fn profiler(&self) -> Option<&Profiler> {
        Some(&self.profiler)
    }
}
