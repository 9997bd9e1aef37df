//! Finds the slips in declarations that would otherwise pass for another layout.
//!
//! Invariant: nothing that Swift accepts or prints is refused.

use rustc_hash::FxHashMap;

use super::header::declared_name;
use super::outline::OutlineKind;
use crate::Db;
use crate::ir::Name;
use crate::text::ItemKind;
use crate::text::error::{Parsed, SyntaxError, suggestion};
use crate::text::lexical::is_word_byte;
use crate::text::scanner::Scanner;

/// Takes the protocol after a `~`, and returns it without its module.
pub(in crate::text) fn suppressed_protocol<'t>(scanner: &mut Scanner<'t>) -> Parsed<&'t str> {
    const SUPPRESSIBLE: [&str; 4] = ["Copyable", "Escapable", "BitwiseCopyable", "Sendable"];
    let before = *scanner;
    scanner.eat_all(&["Swift", "."]);
    let name = scanner.word().ok_or_else(|| before.expected("a protocol"))?;
    if SUPPRESSIBLE.contains(&name) {
        return Ok(name);
    }
    Err(before.error(format!("`~` cannot suppress `{name}`{}", suggestion(name, SUPPRESSIBLE))))
}

/// Checks each `~` from the scanner up to an offset.
pub(super) fn check_suppressions(mut scanner: Scanner<'_>, end: usize) -> Parsed<()> {
    while scanner.offset() < end {
        match scanner.eat("~") {
            true => _ = suppressed_protocol(&mut scanner)?,
            false => scanner.skip_token(),
        }
    }
    Ok(())
}

/// Refuses `b: C` in a struct or class, and `b(C)` in an enum, where a member must start.
pub(super) fn check_keyword_is_there(place: Scanner<'_>, kind: Option<OutlineKind>) -> Parsed<()> {
    let mut ahead = place;
    let Some(word) = ahead.word().filter(|&it| it != "throws" && ahead.is_attached()) else {
        return Ok(());
    };
    let keyword = match (kind, ahead.peek()) {
        (Some(kind), b':') if kind.has_fields() => "`var` or `let`",
        // A word after the parenthesis makes it a modifier.
        (Some(OutlineKind::Enum), b'(')
            if ahead.bracketed().is_ok()
                && (ahead.is_on_new_line() || !is_word_byte(ahead.peek())) =>
        {
            "`case`"
        }
        _ => return Ok(()),
    };
    if goes_on(place.since(0)) {
        return Ok(());
    }
    Err(place.error(format!("expected {keyword} before `{word}`")))
}

/// Whether a text ends within a signature or an expression.
fn goes_on(text: &str) -> bool {
    let last_word = text.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next();
    match text.as_bytes() {
        [.., b' ' | b'-', b'?' | b'!' | b'>'] => true,
        [.., b'{' | b'}' | b';' | b')' | b']' | b'"' | b'`' | b'?' | b'!' | b'>'] => false,
        _ => matches!(last_word, Some("" | "where" | "try" | "await" | "unsafe")),
    }
}

/// The error for the second declaration of a name.
pub(super) fn declared_twice(name: &str, place: Scanner<'_>) -> Box<SyntaxError> {
    place.error(format!("`{name}` is declared twice"))
}

/// What an item adds to the names of a module's top-level types.
#[derive(Clone, Copy, Default)]
pub(crate) struct Claim {
    /// The name that it declares for the whole module.
    name: Option<Name>,
    /// Whether it holds an `#if` or `#else`. Types on both sides of one do not clash.
    has_condition: bool,
}

impl Claim {
    pub fn of<N>(db: &dyn Db, kind: ItemKind<N>, text: &str) -> Claim {
        let declared = match kind {
            ItemKind::Function(_)
            | ItemKind::Global(_)
            | ItemKind::Table(_)
            | ItemKind::Verbatim => return Claim::default(),
            ItemKind::Type(_) => declared_name(text),
            _ => None,
        };
        Claim {
            name: declared.map(|(name, _)| Name::new(db, name)),
            has_condition: text.contains("#if") || text.contains("#else"),
        }
    }
}

/// Follows a module's items in order, to find a top-level type that is declared twice.
#[derive(Default)]
pub(crate) struct DeclaredTypes {
    /// Each name, with the value of `conditions` at its last declaration.
    names: FxHashMap<Name, usize>,
    /// The items so far that hold a condition.
    conditions: usize,
}

impl DeclaredTypes {
    /// Takes the next item. The error is for one that declares a type again.
    pub fn add(&mut self, claim: Claim, text: &str) -> Option<Box<SyntaxError>> {
        let conditions = self.conditions;
        self.conditions += usize::from(claim.has_condition);
        let is_repeat = self.names.insert(claim.name?, conditions) == Some(conditions);
        let (name, place) = is_repeat.then(|| declared_name(text))??;
        Some(declared_twice(name, place))
    }
}
