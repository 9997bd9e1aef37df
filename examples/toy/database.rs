//! The compiler's own salsa database, and how Ossein finds types and functions in it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use ossein::ir::{Copyability, DeclKind, Field, Function, Name, Ty, TypeDecl};
use ossein::{Db, Profiler};
use salsa::Setter;

use crate::lower::lower;
use crate::syntax::{Block, Head, Offset, Parser};

#[salsa::db]
pub trait ToyDb: Db {
    fn source(&self) -> Source;
}

#[salsa::input]
pub struct Source {
    #[returns(deref)]
    pub text: String,
}

/// A struct or a function. Each field is tracked apart, so that moving an item recomputes nothing,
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
pub fn item<'db>(db: &'db dyn ToyDb, source: Source, name: Name) -> Option<Item<'db>> {
    let program = parse(db, source);
    program.by_name.get(&name).map(|&at| program.items[at])
}

/// The type that a name stands for, if it is built in or a struct.
pub fn type_named(db: &dyn ToyDb, name: &str) -> Option<Ty> {
    match name {
        "Int" => Some(Ty::builtin(db, "Int64")),
        "Bool" => Some(Ty::builtin(db, "Int1")),
        _ => match item(db, db.source(), Name::new(db, name))?.head(db) {
            Head::Struct { .. } => Some(Ty::nominal(db, name, &[])),
            Head::Function { .. } => None,
        },
    }
}

#[salsa::tracked(returns(clone))]
pub fn declaration<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Option<Arc<TypeDecl>> {
    let Head::Struct { fields, is_move_only } = item.head(db) else { return None };
    let mut decl = TypeDecl::new(item.name(db), DeclKind::Struct);
    for field in fields {
        decl.fields.push(Field::variable(Name::new(db, &field.name), type_named(db, &field.ty)?));
    }
    decl.copyability = match is_move_only {
        true => Copyability::Never,
        false => Copyability::When(decl.fields.iter().map(|field| field.ty).collect()),
    };
    Some(Arc::new(decl))
}

#[salsa::db]
#[derive(Clone)]
pub struct Compiler {
    storage: salsa::Storage<Self>,
    source: OnceLock<Source>,
    pub profiler: Profiler,
}

impl Compiler {
    pub fn new() -> Self {
        let profiler = Profiler::default();
        Compiler { storage: profiler.storage(), source: OnceLock::new(), profiler }
    }

    pub fn set_text(&mut self, text: &str) {
        self.source().set_text(self).to(text.to_owned());
    }
}

#[salsa::db]
impl salsa::Database for Compiler {}

#[salsa::db]
impl ToyDb for Compiler {
    fn source(&self) -> Source {
        *self.source.get_or_init(|| Source::new(self, String::new()))
    }
}

/// All that Ossein asks of a host. The answers come from queries, so salsa sees what was read.
#[salsa::db]
impl Db for Compiler {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        declaration(self, item(self, self.source(), name)?)
    }

    fn function(&self, name: Name) -> Option<Function<'_>> {
        lower(self, item(self, self.source(), name)?).function
    }
}
