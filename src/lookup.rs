//! How analyses and passes look up a name in the module.
//!
//! Each function here asks the [`Db`] method of its name, and notes the question. So a
//! [`Compilation`](crate::Compilation) knows which of a host's answers to compare after an edit.

use std::sync::{Arc, Mutex};

use crate::Db;
use crate::ir::{
    Function, Global, Header, Name, TypeDecl, VTable, WitnessTable, deallocator_named,
};
use crate::profile::locked;

/// A function with its body. Where its [`header`] is enough, ask for that.
pub fn function(db: &dyn Db, name: Name) -> Option<Function<'_>> {
    Question::Function(name).note(db);
    defined(db, name)
}

/// A function of the module, or the deallocator that is made for a class.
pub(crate) fn defined(db: &dyn Db, name: Name) -> Option<Function<'_>> {
    deallocator_named(db, name).or_else(|| db.function(name))
}

/// The type and attributes of a function.
pub fn header(db: &dyn Db, name: Name) -> Option<&Header> {
    Question::Header(name).note(db);
    Some(defined(db, name)?.header(db))
}

/// Whether there is a function with this name. An edit to it does not change that.
pub fn has_function(db: &dyn Db, name: Name) -> bool {
    Question::Header(name).note(db);
    db.function(name).is_some()
}

/// A global variable.
pub fn global(db: &dyn Db, name: Name) -> Option<Global> {
    Question::Global(name).note(db);
    db.global(name)
}

/// The declaration of a type.
pub fn type_decl(db: &dyn Db, name: Name) -> Option<Arc<TypeDecl>> {
    Question::TypeDecl(name).note(db);
    db.type_decl(name)
}

/// The vtable of a class.
pub fn vtable(db: &dyn Db, class: Name) -> Option<Arc<VTable>> {
    Question::VTable(class).note(db);
    db.vtable(class)
}

/// A table for each protocol that a type conforms to.
pub fn witness_tables(db: &dyn Db, ty: Name) -> Vec<Arc<WitnessTable>> {
    Question::WitnessTables(ty).note(db);
    db.witness_tables(ty)
}

/// The function that is the `deinit` of a struct or an enum.
pub fn value_deinit(db: &dyn Db, ty: Name) -> Option<Name> {
    Question::ValueDeinit(ty).note(db);
    db.value_deinit(ty)
}

pub(crate) fn self_type_decl(db: &dyn Db, method: Name, ty: Name) -> Option<Arc<TypeDecl>> {
    Question::SelfTypeDecl { method, ty }.note(db);
    db.self_type_decl(method, ty)
}

pub(crate) fn is_copyable_type(db: &dyn Db, name: Name) -> bool {
    Question::IsCopyableType(name).note(db);
    db.is_copyable_type(name)
}

pub(crate) fn advice_on_type(db: &dyn Db, name: Name) -> Option<String> {
    Question::AdviceOnType(name).note(db);
    db.advice_on_type(name)
}

/// A call of one of the functions above.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Question {
    Function(Name),
    Header(Name),
    Global(Name),
    TypeDecl(Name),
    SelfTypeDecl { method: Name, ty: Name },
    IsCopyableType(Name),
    AdviceOnType(Name),
    VTable(Name),
    WitnessTables(Name),
    ValueDeinit(Name),
}

/// What a [`Db`] says to a [`Question`].
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Answer<'db> {
    Function(Option<Function<'db>>),
    Header(Option<&'db Header>),
    Declared(Declared),
}

/// An answer that is not about a function, and so does not borrow the database.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Declared {
    Global(Option<Global>),
    Type(Option<Arc<TypeDecl>>),
    IsCopyable(bool),
    Advice(Option<String>),
    VTable(Option<Arc<VTable>>),
    WitnessTables(Vec<Arc<WitnessTable>>),
    ValueDeinit(Option<Name>),
}

impl Question {
    fn note(self, db: &dyn Db) {
        if db.notes_lookups() {
            note_question(db, QuestionId::new(db, self));
        }
    }

    /// Asks without taking note.
    pub fn ask(self, db: &dyn Db) -> Answer<'_> {
        Answer::Declared(match self {
            Question::Function(name) => return Answer::Function(db.function(name)),
            Question::Header(name) => {
                return Answer::Header(db.function(name).map(|it| it.header(db)));
            }
            Question::Global(name) => Declared::Global(db.global(name)),
            Question::TypeDecl(name) => Declared::Type(db.type_decl(name)),
            Question::SelfTypeDecl { method, ty } => Declared::Type(db.self_type_decl(method, ty)),
            Question::IsCopyableType(name) => Declared::IsCopyable(db.is_copyable_type(name)),
            Question::AdviceOnType(name) => Declared::Advice(db.advice_on_type(name)),
            Question::VTable(name) => Declared::VTable(db.vtable(name)),
            Question::WitnessTables(name) => Declared::WitnessTables(db.witness_tables(name)),
            Question::ValueDeinit(name) => Declared::ValueDeinit(db.value_deinit(name)),
        })
    }

    /// The name that it is about.
    pub fn name(self) -> Name {
        match self {
            Question::Function(name)
            | Question::Header(name)
            | Question::Global(name)
            | Question::TypeDecl(name)
            | Question::SelfTypeDecl { ty: name, .. }
            | Question::IsCopyableType(name)
            | Question::AdviceOnType(name)
            | Question::VTable(name)
            | Question::WitnessTables(name)
            | Question::ValueDeinit(name) => name,
        }
    }

    /// All that a database has ever been asked, from the question with this index on.
    pub fn asked_since(db: &dyn Db, first: usize) -> Vec<Question> {
        locked(question_log(db)).get(first..).map_or_else(Vec::new, <[_]>::to_vec)
    }
}

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX)]
struct QuestionId {
    #[returns(copy)]
    question: Question,
}

/// It reads no input, so it executes once per database.
#[salsa::tracked(no_eq)]
fn question_log(_db: &dyn Db) -> Mutex<Vec<Question>> {
    Mutex::default()
}

/// It reads no input either, so it executes once per question.
#[salsa::tracked]
fn note_question(db: &dyn Db, id: QuestionId) {
    locked(question_log(db)).push(id.question(db));
}
