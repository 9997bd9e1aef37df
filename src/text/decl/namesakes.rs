//! Which types a module's functions mention, and where each is declared.
//!
//! SIL prints a type without its module or function. But symbols are mangled with both, and so they
//! show which names have two meanings.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::local_types::{LocalMember, LocalTypes};
use crate::ir::mangling::{Substitutions, Token, identifiers, standard_type, tokens};

/// Where a type is declared.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize)]
pub(crate) enum Home {
    StandardLibrary,
    C,
    /// A module by name, which may be the one that is being read.
    Module(Box<str>),
    Function {
        may_be_generic: bool,
    },
}

/// The types that the functions of a module mention, kept up to date function by function.
#[derive(Default)]
pub(crate) struct TypeMentions {
    /// For each name, how many functions mention a type of each home.
    homes: FxHashMap<Box<str>, BTreeMap<Home, i32>>,
    local_types: LocalTypes,
    /// For each name, how many getters of stored properties return that type.
    getters: FxHashMap<Box<str>, i32>,
    /// How many functions are defined as the standard library's own.
    standard_definitions: i32,
    /// The names whose homes may have changed.
    touched: FxHashSet<Box<str>>,
}

impl TypeMentions {
    /// Takes note that a function's text has come, gone or changed.
    pub fn replace(&mut self, symbol: &str, old: Option<&str>, new: Option<&str>) {
        let was_standard_library = self.standard_definitions > 0;
        for (text, step) in [(old, -1), (new, 1)] {
            if let Some(text) = text {
                self.count(symbol, text, step);
            }
        }
        if was_standard_library != (self.standard_definitions > 0) {
            self.touched.extend(self.homes.keys().cloned());
        }
    }

    fn count(&mut self, symbol: &str, text: &str, step: i32) {
        let (mentions, mut local_names) = (mentions(symbol), FxHashSet::default());
        for (name, home) in &mentions {
            match home {
                Home::Function { .. } => _ = local_names.insert(&**name),
                _ => self.count_mention(name, home.clone(), step),
            }
        }
        local_names.extend(LocalMember::all(text).map(|member| member.outermost_type()));
        for name in &local_names {
            let may_be_generic = text.contains(&format!("{name}<"));
            self.count_mention(name, Home::Function { may_be_generic }, step);
        }
        if !local_names.is_empty() {
            self.local_types.update(symbol, text, local_names.into_iter(), step > 0);
        }
        if let Some(name) = stored_property_type(symbol, text) {
            *self.getters.entry(name.into()).or_default() += step;
            self.touched.insert(name.into());
        }
        if defines_standard_function(symbol, text) {
            self.standard_definitions += step;
        }
    }

    fn count_mention(&mut self, name: &str, home: Home, step: i32) {
        let homes = match self.homes.get_mut(name) {
            Some(homes) => homes,
            None => self.homes.entry(name.into()).or_default(),
        };
        let count = homes.entry(home).or_default();
        if *count == 0 || *count + step == 0 {
            self.touched.insert(name.into());
        }
        *count += step;
    }

    /// Has a name among the next [touched](Self::take_touched) ones.
    pub fn touch(&mut self, name: &str) {
        self.touched.insert(name.into());
    }

    /// The names whose [`homes`](Self::homes) may have changed since the last call.
    pub fn take_touched(&mut self) -> FxHashSet<Box<str>> {
        std::mem::take(&mut self.touched)
    }

    /// The homes of the mentioned types that have a name.
    pub fn homes(&self, name: &str) -> impl Iterator<Item = &Home> + Clone {
        let counts = self.homes.get(name).into_iter().flatten();
        let homes = counts.filter(|&(_, &count)| count > 0).map(|(home, _)| home);
        homes.filter(|&home| *home != Home::StandardLibrary || self.standard_definitions == 0)
    }

    /// Whether a stored property of a type has a getter. Swift makes one only if it can copy the value.
    pub fn has_getter(&self, name: &str) -> bool {
        self.getters.get(name).is_some_and(|&count| count > 0)
    }

    /// The declarations of local types that may have changed since the last call.
    pub fn take_declarations(&mut self) -> FxHashMap<Box<str>, Option<String>> {
        self.local_types.take_declarations()
    }
}

/// The type that a function returns, or wraps in an optional, if it is the getter that Swift makes
/// for a stored property and nothing about it is generic.
fn stored_property_type<'t>(symbol: &str, text: &'t str) -> Option<&'t str> {
    let (header, body) = symbol.ends_with("vg").then(|| text.split_once(" {\n"))??;
    let (start, result) = header.rsplit_once(" -> ")?;
    let result = result.strip_prefix("@owned ").or(result.strip_prefix("@out "))?;
    let name =
        result.strip_prefix("Optional<").and_then(|it| it.strip_suffix('>')).unwrap_or(result);
    let is_stored = start.contains("[transparent]") && !body.contains("apply ");
    let is_plain =
        !start.contains(") <") && name.chars().all(|it| it.is_alphanumeric() || "._".contains(it));
    (is_stored && is_plain).then_some(name)
}

/// The top-level and local structs, enums and classes that a symbol spells out.
fn mentions(symbol: &str) -> Vec<(Cow<'_, str>, Home)> {
    let local = Home::Function { may_be_generic: false };
    let (mut found, mut last) = (Vec::new(), [Token::Operator(0), Token::Operator(0)]);
    let mut substitutions = Substitutions::default();
    for (token, _) in tokens(symbol) {
        match (&last, &token) {
            (_, Token::Standard(letters)) => {
                found.extend(standard_type(letters).map(|it| (it.into(), Home::StandardLibrary)));
            }
            ([Token::Identifier(name), Token::Local], kind) if kind.is_nominal_kind() => {
                found.push((name.clone(), local.clone()));
            }
            // The name repeats one of the identifiers before it.
            ([Token::Substitution(_), Token::Local], kind) if kind.is_nominal_kind() => {
                let names = identifiers(symbol).filter(|it| it.starts_with(char::is_uppercase));
                found.extend(names.map(|name| (name, local.clone())));
            }
            // A module that the symbol has spelled out before.
            ([Token::Substitution(letters), Token::Identifier(name)], kind)
                if kind.is_nominal_kind() =>
            {
                let module = substitutions.identifiers(letters).last().flatten();
                let home = module.map(|it| Home::Module(it.into()));
                let is_known = |home: &Home| found.iter().any(|(_, other)| other == home);
                if let Some(home) = home.filter(|it| *letters == "A" || is_known(it)) {
                    found.push((name.clone(), home));
                }
            }
            ([context, Token::Identifier(name)], kind) if kind.is_nominal_kind() => {
                found.extend(home_of(context).map(|home| (name.clone(), home)));
            }
            _ => {}
        }
        substitutions.note(&token);
        last.swap(0, 1);
        last[1] = token;
    }
    found
}

fn home_of(context: &Token<'_>) -> Option<Home> {
    match context {
        Token::Operator(b's') => Some(Home::StandardLibrary),
        Token::Standard("o") => Some(Home::C),
        Token::Identifier(module) => Some(Home::Module((**module).into())),
        _ => None,
    }
}

/// The home of the type that a symbol starts with.
pub(super) fn first_home(symbol: &str) -> Option<Home> {
    match tokens(symbol).next()?.0 {
        Token::Standard(letters) if letters != "o" => Some(Home::StandardLibrary),
        context => home_of(&context),
    }
}

/// Whether a function has a body that only the standard library itself would hold: it is in that
/// module, in no other module's extension, and is neither copied from there nor a thunk.
fn defines_standard_function(symbol: &str, text: &str) -> bool {
    let mut linkage = text.split('@').take(1);
    symbol.starts_with("$ss")
        && !linkage.any(|head| ["shared", "external", "private"].iter().any(|it| head.contains(it)))
        && text.contains("\n}")
        && tokens(symbol).all(|(token, _)| token != Token::Operator(b'E'))
}
