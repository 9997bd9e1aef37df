//! Finds out what an edit to a host's database has changed, by asking again what it was ever asked.
//!
//! That costs one lookup per name. Revalidating each function's analyses would cost dozens.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Input;
use super::parallel::{contained, in_order};
use crate::Db;
use crate::ir::{Function, Header, Name};
use crate::lookup::{Answer, Declared, Question};

/// A number that changes just when a function's header or body does.
#[salsa::tracked(returns(copy))]
pub(crate) fn code_version<'db>(db: &'db dyn Db, function: Function<'db>) -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    _ = (function.header(db), function.body(db));
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// An answer in a form that outlasts an edit.
#[derive(PartialEq, Eq)]
enum Seen {
    Code(Option<u64>),
    Header(Option<Header>),
    Declared(Declared),
    /// The host's query has panicked, which the functions that ask it report.
    Panic(String),
}

impl Seen {
    fn of(db: &dyn Db, question: Question) -> Self {
        let ask = || match question.ask(db) {
            Answer::Declared(declared) => Seen::Declared(declared),
            Answer::Function(function) => Seen::Code(function.map(|it| code_version(db, it))),
            Answer::Header(header) => Seen::Header(header.cloned()),
        };
        contained(ask).unwrap_or_else(Seen::Panic)
    }
}

/// The last answer to each question that a result may rest on.
#[derive(Default)]
pub(super) struct Answers {
    all: Vec<(Question, Seen)>,
    indices: FxHashMap<Question, usize>,
    /// How many questions of the database's log are among them.
    logged: usize,
    /// The functions whose bodies a query has looked up.
    bodies_read: FxHashSet<Name>,
}

impl Answers {
    /// Asks about these functions too from now on, and all that the database has been asked since
    /// the last call.
    pub fn extend<D: Db + Clone>(&mut self, db: &D, threads: usize, functions: &[Name]) {
        let log = Question::asked_since(db, self.logged);
        let mut new = FxHashSet::default();
        for question in functions.iter().copied().map(Question::Function).chain(log.iter().copied())
        {
            // A function's code has its header in it.
            let wider = question.function().map_or(question, Question::Function);
            if [question, wider]
                .iter()
                .all(|it| !self.indices.contains_key(it) && !new.contains(it))
            {
                new.insert(question);
            }
        }
        let ask = |db: &D, questions: &[Question]| {
            Vec::from_iter(questions.iter().map(|&it| (it, Seen::of(db, it))))
        };
        in_order(db, threads, &Vec::from_iter(new), ask, |answers| {
            self.indices.extend(answers.iter().map(|it| it.0).zip(self.all.len()..));
            self.all.extend(answers);
        });
        self.logged += log.len();
        for question in log {
            if let Question::Function(name) = question {
                self.bodies_read.insert(name);
            }
        }
    }

    /// Asks all questions again, or only those about some functions, and returns what differs.
    /// Nothing is recorded unless it runs to its end.
    pub fn compare<D: Db + Clone>(
        &mut self,
        db: &D,
        threads: usize,
        only: Option<&[Name]>,
    ) -> Vec<Input> {
        let about = |&name: &Name| [Question::Function(name), Question::Header(name)];
        let index = |question| self.indices.get(&question).copied();
        let indices: Vec<usize> = match only {
            Some(functions) => functions.iter().flat_map(about).filter_map(index).collect(),
            None => (0..self.all.len()).collect(),
        };
        let ask = |db: &D, indices: &[usize]| {
            let answers = indices.iter().map(|&at| (at, Seen::of(db, self.all[at].0)));
            Vec::from_iter(answers.filter(|(at, new)| *new != self.all[*at].1))
        };
        let mut changes = Vec::new();
        in_order(db, threads, &indices, ask, |found| changes.extend(found));
        let record = |(at, new): (usize, Seen)| {
            self.all[at].1 = new;
            match self.all[at].0 {
                Question::Function(name) | Question::Header(name) => Input::Function(name),
                Question::Global(name) => Input::Global(name),
                about_type => about_type.name().map_or(Input::Settings, Input::Type),
            }
        };
        changes.into_iter().map(record).collect()
    }

    pub fn bodies_read(&self) -> impl ExactSizeIterator<Item = Name> {
        self.bodies_read.iter().copied()
    }

    /// Each declared type, with the types in its declaration as text.
    pub fn declarations(&self, db: &dyn Db) -> Vec<(Name, String)> {
        let declaration = |(question, seen): &(Question, Seen)| {
            let Seen::Declared(Declared::Type(Some(decl))) = seen else { return None };
            let fields = decl.fields.iter().map(|field| field.ty);
            let payloads = decl.cases.iter().filter_map(|case| case.payload);
            let types = fields.chain(payloads).chain(decl.inherits.iter().copied());
            Some((question.name()?, types.map(|ty| format!("{} ", ty.display(db))).collect()))
        };
        self.all.iter().filter_map(declaration).collect()
    }
}
