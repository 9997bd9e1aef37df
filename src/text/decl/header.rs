//! The start of a declaration: its attributes, modifiers, name and generic parameters.

use crate::ir::Wrapper;
use crate::text::error::{Parsed, suggestion};
use crate::text::scanner::Scanner;
use crate::text::split::{MODIFIERS, path, skip_attribute};

pub(super) const KEYWORDS: [&str; 15] = [
    "struct",
    "enum",
    "class",
    "actor",
    "protocol",
    "typealias",
    "associatedtype",
    "extension",
    "var",
    "let",
    "case",
    "func",
    "init",
    "deinit",
    "subscript",
];

/// The attributes and modifiers before a keyword.
#[derive(Default)]
pub(super) struct Prefix<'t>(Vec<&'t str>);

impl<'t> Prefix<'t> {
    pub fn read(scanner: &mut Scanner<'t>) -> Parsed<Self> {
        let mut prefix = Prefix::default();
        loop {
            let (start, mut ahead) = (scanner.offset(), *scanner);
            if ahead.peek() == b'@' {
                skip_attribute(&mut ahead)?;
            } else if !ahead.word().is_some_and(|word| is_modifier(word, ahead)) {
                return Ok(prefix);
            } else if ahead.is_attached() && ahead.peek() == b'(' {
                ahead.bracketed()?;
            }
            prefix.0.push(ahead.since(start));
            *scanner = ahead;
        }
    }

    pub fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|it| {
            it.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        })
    }

    /// The requirement that `@_implements(Protocol, requirement)` names.
    pub fn implemented(&self) -> Option<&'t str> {
        let arguments = self.0.iter().find_map(|it| it.strip_prefix("@_implements("))?;
        Some(arguments.strip_suffix(')')?.rsplit(',').next()?.trim())
    }

    /// How a property holds its object, unless that is strongly.
    pub fn storage(&self) -> Option<Wrapper> {
        match () {
            () if self.has("weak") => Some(Wrapper::Weak),
            () if self.0.contains(&"unowned(unsafe)") => Some(Wrapper::Unmanaged),
            () => self.has("unowned").then_some(Wrapper::Unowned),
        }
    }

    /// Whether an attribute may be a property wrapper, which is stored in place of the property.
    pub fn may_wrap(&self) -> bool {
        const BUILT_IN: [&str; 4] = ["GKInspectable", "IBInspectable", "IBOutlet", "NSCopying"];
        let paths = self.0.iter().filter_map(|it| path(&mut Scanner::new(it.strip_prefix('@')?)));
        let mut names = paths.filter_map(|it| it.rsplit('.').next());
        !self.has("@_hasStorage")
            && names.any(|name| {
                name.trim_start_matches('_').starts_with(char::is_uppercase)
                    && name != "MainActor"
                    && !BUILT_IN.contains(&name)
            })
    }
}

/// Any word right before a keyword is a modifier, perhaps of a newer Swift, unless it is a slip.
fn is_modifier(word: &str, next: Scanner<'_>) -> bool {
    let comes_before = |words: &[&str]| words.iter().chain(&MODIFIERS).any(|it| next.sees(it));
    match word {
        "class" => comes_before(&["var", "let", "func", "subscript"]),
        _ if MODIFIERS.contains(&word) => true,
        _ if KEYWORDS.contains(&word) || next.is_on_new_line() => false,
        _ => comes_before(&KEYWORDS) && suggestion(word, MODIFIERS).is_empty(),
    }
}

/// A scanner after the attributes, modifiers and keyword of a declaration, if it has that keyword.
fn after_keyword<'t>(text: &'t str, keyword: &str) -> Option<Scanner<'t>> {
    let mut scanner = Scanner::new(text);
    Prefix::read(&mut scanner).ok()?;
    scanner.eat(keyword).then_some(scanner)
}

/// The name that a type's declaration takes in its whole module, and its place.
pub(super) fn declared_name(text: &str) -> Option<(&str, Scanner<'_>)> {
    let mut scanner = Scanner::new(text);
    let prefix = Prefix::read(&mut scanner).ok()?;
    let is_local = prefix.has("private") || prefix.has("fileprivate");
    scanner.word().filter(|&keyword| keyword != "extension" && !is_local)?;
    let place = scanner;
    Some((scanner.word()?.trim_matches('`'), place))
}

/// The `B.C` of `typealias A<T> = B.C<T>`.
pub(crate) fn aliased_path(text: &str) -> Option<&str> {
    let mut scanner = after_keyword(text, "typealias")?;
    scanner.balanced_until(|it| it.peek() == b'=').ok()?;
    scanner.eat("=").then(|| path(&mut scanner))?
}

/// The text of an extension, as one of another type.
pub(super) fn with_extended_type(text: &str, other: &str) -> Option<String> {
    let mut scanner = after_keyword(text, "extension")?;
    let start = scanner.offset();
    path(&mut scanner)?;
    Some([&text[..start], other, &text[scanner.previous_end()..]].concat())
}

/// The names that the `<…>` at the scanner introduces, each with whether it is a pack.
pub(super) fn params_of(mut scanner: Scanner<'_>) -> Vec<(&str, bool)> {
    let mut names = Vec::new();
    while scanner.eat(if names.is_empty() { "<" } else { "," }) && !scanner.sees("where") {
        let is_pack = scanner.eat("each");
        scanner.eat("let");
        let Some(name) = scanner.word() else { break };
        names.push((name, is_pack));
        _ = scanner.balanced_until(|it| it.peek() == b',' || it.sees("where"));
    }
    names
}

/// The names that the `<…>` at the scanner introduces.
pub(in crate::text) fn param_names(scanner: Scanner<'_>) -> Vec<&str> {
    params_of(scanner).into_iter().map(|(name, _)| name).collect()
}

/// The path without the name of a module before it.
pub(super) fn without_module<'a>(path: &'a str, is_module: &dyn Fn(&str) -> bool) -> &'a str {
    path.split_once('.').filter(|(first, _)| is_module(first)).map_or(path, |(_, rest)| rest)
}
