//! Finds the slips in declarations that would otherwise pass for another layout.
//!
//! Invariant: nothing that Swift accepts or prints is refused.

use rustc_hash::FxHashMap;

use super::header::declared_name;
use super::outline::OutlineKind;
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

/// Follows a module's items in order, to find a top-level type that is declared twice.
#[derive(Default)]
pub(crate) struct DeclaredTypes<'t> {
    /// Each name, with the value of `conditions` at its last declaration.
    names: FxHashMap<&'t str, usize>,
    /// The items so far that hold an `#if` or `#else`. Types on both sides of one do not clash.
    conditions: usize,
}

impl<'t> DeclaredTypes<'t> {
    /// Takes the next item. The error is for one that declares a type again.
    pub fn add<N>(&mut self, kind: ItemKind<N>, text: &'t str) -> Option<Box<SyntaxError>> {
        let declared = match kind {
            ItemKind::Function(_)
            | ItemKind::Global(_)
            | ItemKind::Table(_)
            | ItemKind::Verbatim => return None,
            ItemKind::Type(_) => declared_name(text),
            _ => None,
        };
        let conditions = self.conditions;
        self.conditions += usize::from(text.contains("#if") || text.contains("#else"));
        let (name, place) = declared?;
        (self.names.insert(name, conditions) == Some(conditions))
            .then(|| declared_twice(name, place))
    }
}
