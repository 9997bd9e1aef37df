//! How analyses and passes look up a name in the module.
//!
//! Each function here asks the [`Db`] method of its name, and notes the question. So a
//! [`Compilation`](crate::Compilation) knows which of a host's answers to compare after an edit, and
//! the [`Cache`](crate::Cache) which answers a result rests on.

use std::sync::{Arc, Mutex};

use salsa::Accumulator;
use serde::{Deserialize, Serialize};

use crate::Db;
use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::stored::{code_fingerprint, fingerprint};
use crate::ir::{
    Facts, Function, Generics, Global, Header, Name, Ty, TypeDecl, VTable, WitnessTable,
    deallocator_named, declared_facts, nonescapable,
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
    defined_header(db, name)
}

fn defined_header(db: &dyn Db, name: Name) -> Option<&Header> {
    deallocator_named(db, name).map(|it| it.header(db)).or_else(|| db.header(name))
}

/// Whether there is a function with this name. An edit to it does not change that.
pub fn has_function(db: &dyn Db, name: Name) -> bool {
    Question::Header(name).note(db);
    db.has_function(name)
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

/// The same, within a query that has noted its own question, such as [`Question::Facts`]. A cached
/// result that has asked no more outlasts any edit to the declaration that leaves the answer alone.
pub(crate) fn type_decl_for_facts(db: &dyn Db, name: Name) -> Option<Arc<TypeDecl>> {
    if db.notes_lookups() {
        log_question(db, QuestionId::new(db, Question::TypeDecl(name)));
    }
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

/// What a query asks of the module: a call of one of the functions above, or a fact about a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub(crate) enum Question {
    Function(Name),
    Header(Name),
    Global(Name),
    TypeDecl(Name),
    SelfTypeDecl {
        method: Name,
        ty: Name,
    },
    IsCopyableType(Name),
    AdviceOnType(Name),
    VTable(Name),
    WitnessTables(Name),
    ValueDeinit(Name),
    /// Whether a type is trivial, address-only or noncopyable. Most functions ask no more than that
    /// of most types, and so outlast most edits to their declarations.
    Facts(Option<Generics>, Ty),
    /// Whether a type is `~Escapable`.
    IsNonescapable(Option<Generics>, Ty),
}

/// What a [`Db`] says to a [`Question`].
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Answer<'db> {
    Function(Option<Function<'db>>),
    Header(Option<&'db Header>),
    Declared(Declared),
}

/// An answer that is not about a function, and so does not borrow the database.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub(crate) enum Declared {
    Global(Option<Global>),
    Type(Option<Arc<TypeDecl>>),
    IsCopyable(bool),
    Advice(Option<String>),
    VTable(Option<Arc<VTable>>),
    WitnessTables(Vec<Arc<WitnessTable>>),
    ValueDeinit(Option<Name>),
    Facts(Facts),
    IsNonescapable(Option<bool>),
}

impl Question {
    pub fn note(self, db: &dyn Db) {
        if db.cache().is_some() {
            trace_question(db, QuestionId::new(db, self));
        } else if db.notes_lookups() && self.name().is_some() {
            log_question(db, QuestionId::new(db, self));
        }
    }

    /// Asks without taking note.
    pub fn ask(self, db: &dyn Db) -> Answer<'_> {
        Answer::Declared(match self {
            Question::Function(name) => return Answer::Function(defined(db, name)),
            Question::Header(name) => return Answer::Header(defined_header(db, name)),
            Question::Facts(generics, ty) => Declared::Facts(declared_facts(db, generics, ty)),
            Question::IsNonescapable(generics, ty) => {
                Declared::IsNonescapable(nonescapable(db, generics, ty))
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

    /// The function that it is about, if it is about one.
    pub fn function(self) -> Option<Name> {
        self.name().filter(|_| matches!(self, Question::Function(_) | Question::Header(_)))
    }

    /// The name that the database is asked for.
    pub fn name(self) -> Option<Name> {
        match self {
            Question::Facts(..) | Question::IsNonescapable(..) => None,
            Question::Function(name)
            | Question::Header(name)
            | Question::Global(name)
            | Question::TypeDecl(name)
            | Question::SelfTypeDecl { ty: name, .. }
            | Question::IsCopyableType(name)
            | Question::AdviceOnType(name)
            | Question::VTable(name)
            | Question::WitnessTables(name)
            | Question::ValueDeinit(name) => Some(name),
        }
    }

    /// All that a database has ever been asked, from the question with this index on.
    pub fn asked_since(db: &dyn Db, first: usize) -> Vec<Question> {
        locked(question_log(db)).get(first..).map_or_else(Vec::new, <[_]>::to_vec)
    }
}

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX)]
pub(crate) struct QuestionId {
    #[returns(copy)]
    pub question: Question,
}

/// It reads no input, so it executes once per database.
#[salsa::tracked(no_eq)]
fn question_log(_db: &dyn Db) -> Mutex<Vec<Question>> {
    Mutex::default()
}

/// It reads no input either, so it executes once per question.
#[salsa::tracked]
fn log_question(db: &dyn Db, id: QuestionId) {
    locked(question_log(db)).push(id.question(db));
}

/// A question that lies below a query. salsa finds it there even if the query that asked it was
/// memoized, which a list of the calls during a run would miss.
#[salsa::accumulator]
pub(crate) struct Trace(pub QuestionId);

#[salsa::tracked]
fn trace_question(db: &dyn Db, id: QuestionId) {
    Trace(id).accumulate(db);
    if db.notes_lookups() && id.question(db).name().is_some() {
        log_question(db, id);
    }
}

/// One fingerprint of what the module says to these questions now.
pub(crate) fn answers_to(
    db: &dyn Db,
    questions: impl IntoIterator<Item = QuestionId>,
) -> Option<Fingerprint> {
    let mut answers = Fingerprinter::new("answers");
    for question in questions {
        answers.fingerprint(answer_fingerprint(db, question)?);
    }
    Some(answers.finish())
}

/// Asks a question, and takes note of that. `None` if the answer has a type that nests too deeply.
#[salsa::tracked(returns(copy))]
fn answer_fingerprint(db: &dyn Db, id: QuestionId) -> Option<Fingerprint> {
    trace_question(db, id);
    let (answer, _) = match id.question(db).ask(db) {
        Answer::Function(Some(function)) => code_fingerprint(db, function),
        Answer::Function(None) => fingerprint(db, &()),
        Answer::Header(header) => fingerprint(db, &header),
        Answer::Declared(declared) => fingerprint(db, &declared),
    }?;
    Some(answer)
}
