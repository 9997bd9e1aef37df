//! Which functions an edit recomputed, and why.
//!
//! salsa tells what executed but not which input made it. So a cause is found by following names:
//! it is an input that has changed and that the function mentions, directly or not.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Results;
use crate::ir::Name;
use crate::profile::Keys;
use crate::{Db, Profile};

/// What has executed between two calls of [`Driver::take_recomputed`](crate::Driver::take_recomputed),
/// or of [`Compilation::take_recomputed`](crate::Compilation::take_recomputed).
///
/// It displays as the functions and then the queries: `[f] parse_function, rpo`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Recomputed {
    /// The functions of the input for which an analysis, the verifier or a pass ran. A specialized
    /// closure counts as its original.
    pub functions: BTreeSet<String>,
    /// How many functions could be among those: the ones with a body, and the declarations that
    /// state their effects, which are verified.
    pub total: usize,
    /// For each recomputed function, the changed inputs that led to it. There are none if it was
    /// only asked something new.
    pub causes: BTreeMap<String, Vec<Cause>>,
    /// The counts and times of the queries.
    pub profile: Profile,
}

impl fmt::Display for Recomputed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let functions: Vec<&str> = self.functions.iter().map(String::as_str).collect();
        write!(f, "[{}] {}", functions.join(", "), self.profile)
    }
}

/// A changed input that made a function be recomputed.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[non_exhaustive]
pub enum Cause {
    /// The function is new, or its own header or body differs.
    OwnCode,
    /// A function that it refers to came, went or differs.
    Function(String),
    /// A global that it refers to did.
    Global(String),
    /// The declaration of a top-level type that it uses did.
    Type(String),
    /// The module's stage or imports differ.
    Settings,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Cause::OwnCode => f.write_str("its own code"),
            Cause::Function(name) => write!(f, "the function @{name}"),
            Cause::Global(name) => write!(f, "the global @{name}"),
            Cause::Type(name) => write!(f, "the type {name}"),
            Cause::Settings => f.write_str("the stage or the imports"),
        }
    }
}

/// An input that an edit has changed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Function(Name),
    Global(Name),
    /// A top-level type, with its extensions and the types within it.
    Type(Name),
    Settings,
}

impl Input {
    pub fn as_type(self) -> Option<Name> {
        if let Input::Type(name) = self { Some(name) } else { None }
    }
}

/// The edits of a stretch of time, and the texts in which the names of types are followed.
pub(crate) struct Edits<'a> {
    pub changed: &'a FxHashSet<Input>,
    /// The declarations of each top-level type.
    pub declarations: Vec<(Name, &'a str)>,
    /// The code of a function.
    pub code: &'a dyn Fn(Name) -> Cow<'a, str>,
}

impl Recomputed {
    /// Takes the queries that executed, and their keys.
    pub(crate) fn new<'a>(
        db: &'a dyn Db,
        results: &Results,
        (profile, keys): (Profile, Keys),
        edits: Edits<'a>,
    ) -> Self {
        let summaries = results.summaries.iter();
        let executed = summaries.filter(|(_, it)| it.versions.iter().any(|&id| keys.contains(id)));
        let names: FxHashSet<Name> = executed.map(|(unit, _)| unit.source_name(db)).collect();
        let trail = Trail::new(db, results, edits);
        let causes: BTreeMap<_, _> = names
            .into_iter()
            .map(|name| (name.as_str(db).to_owned(), trail.causes(name)))
            .collect();
        let total = results.count(|summary| summary.is_checked);
        Recomputed { functions: causes.keys().cloned().collect(), total, causes, profile }
    }
}

/// The nearest changed input that each name leads to.
struct Trail<'a> {
    db: &'a dyn Db,
    edits: Edits<'a>,
    by_function: FxHashMap<Name, Input>,
    by_type: FxHashMap<&'a str, Input>,
}

impl<'a> Trail<'a> {
    fn new(db: &'a dyn Db, results: &Results, edits: Edits<'a>) -> Self {
        let (mut symbols, mut types) = (Vec::new(), Vec::new());
        for &input in edits.changed {
            match input {
                Input::Function(name) | Input::Global(name) => symbols.push((name, input)),
                Input::Type(name) => types.push((name.as_str(db), input)),
                Input::Settings => {}
            }
        }
        symbols.sort_by_cached_key(|(name, _)| name.as_str(db));
        types.sort_by_key(|&(name, _)| name);
        let mut holders: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for &(root, text) in edits.declarations.iter().filter(|_| !types.is_empty()) {
            for word in words(text) {
                holders.entry(word).or_default().push(root.as_str(db));
            }
        }
        let by_function = spread(symbols, |name| results.users_of(name));
        let by_type = spread(types, |name| holders.get(name).into_iter().flatten().copied());
        Trail { db, edits, by_function, by_type }
    }

    fn causes(&self, name: Name) -> Vec<Cause> {
        let (db, changed) = (self.db, self.edits.changed);
        let mut inputs = Vec::from_iter(self.by_function.get(&name).copied());
        if inputs != [Input::Function(name)] {
            if !self.by_type.is_empty() {
                let code = (self.edits.code)(name);
                inputs.extend(words(&code).filter_map(|word| self.by_type.get(word)));
            }
            inputs.extend(changed.get(&Input::Settings));
        }
        if inputs.is_empty() && changed.len() == 1 {
            inputs.extend(changed);
        }
        let causes = inputs.into_iter().map(|input| match input {
            Input::Function(other) if other == name => Cause::OwnCode,
            Input::Function(name) => Cause::Function(name.as_str(db).to_owned()),
            Input::Global(name) => Cause::Global(name.as_str(db).to_owned()),
            Input::Type(name) => Cause::Type(name.as_str(db).to_owned()),
            Input::Settings => Cause::Settings,
        });
        causes.collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// Hands each cause on from a name to its users, breadth first.
fn spread<N: Copy + Eq + std::hash::Hash, I: Iterator<Item = N>>(
    seeds: Vec<(N, Input)>,
    users: impl Fn(N) -> I,
) -> FxHashMap<N, Input> {
    let (mut reached, mut pending) = (FxHashMap::default(), VecDeque::from(seeds));
    while let Some((name, cause)) = pending.pop_front() {
        reached.entry(name).or_insert_with(|| {
            pending.extend(users(name).map(|user| (user, cause)));
            cause
        });
    }
    reached
}

/// The words of a text, outside its line comments.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let code = text.lines().map(|line| line.split("//").next().unwrap_or(line));
    code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_'))
}
