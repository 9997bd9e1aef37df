//! Cuts a text into its top-level items, without parsing them.
//!
//! Invariant: the items cover the text, each from its first word up to the next item's. Where an
//! item ends depends only on its own text and on the head of the next, so splitting may resume at
//! the start of any item. Indentation means nothing.

use std::ops::Range;

use super::scanner::{Scanner, SyntaxError, comment_end, is_word_byte, string_end};
use crate::{Code, limits};

/// What a top-level item is, with the name that it is filed under.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum ItemKind<N> {
    Stage(N),
    Import(N),
    Function(N),
    Global(N),
    /// A type's declaration or extension, with the path of the type.
    Type(N),
    /// Any other Swift declaration.
    Declaration,
    /// Scopes, tables, and the comments before the first item.
    Verbatim,
    /// Text that starts no item.
    Stray,
}

impl<N> ItemKind<N> {
    pub fn map<M>(self, map: impl FnOnce(N) -> M) -> ItemKind<M> {
        match self {
            ItemKind::Stage(name) => ItemKind::Stage(map(name)),
            ItemKind::Import(name) => ItemKind::Import(map(name)),
            ItemKind::Function(name) => ItemKind::Function(map(name)),
            ItemKind::Global(name) => ItemKind::Global(map(name)),
            ItemKind::Type(name) => ItemKind::Type(map(name)),
            ItemKind::Declaration => ItemKind::Declaration,
            ItemKind::Verbatim => ItemKind::Verbatim,
            ItemKind::Stray => ItemKind::Stray,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Item<'t> {
    pub kind: ItemKind<&'t str>,
    pub range: Range<usize>,
    /// A fault that no parser would find later. Its offset counts from the item's start.
    pub error: Option<Box<SyntaxError>>,
}

const TYPE_KEYWORDS: [&str; 7] =
    ["struct", "class", "enum", "protocol", "actor", "typealias", "extension"];
const OTHER_KEYWORDS: [&str; 6] = ["func", "var", "let", "operator", "precedencegroup", "macro"];
pub(super) const MODIFIERS: [&str; 31] = [
    "public",
    "private",
    "fileprivate",
    "internal",
    "package",
    "open",
    "final",
    "static",
    "indirect",
    "mutating",
    "nonmutating",
    "override",
    "required",
    "convenience",
    "dynamic",
    "lazy",
    "weak",
    "unowned",
    "optional",
    "prefix",
    "postfix",
    "infix",
    "nonisolated",
    "isolated",
    "distributed",
    "consuming",
    "borrowing",
    "__consuming",
    "_const",
    "__owned",
    "__shared",
];

/// The items of a text, in order.
pub(crate) struct Splitter<'t> {
    text: &'t str,
    /// The next item's start, its kind, and the end of its head.
    next: Option<(usize, ItemKind<&'t str>, usize)>,
    /// No declaration starts before this offset. It keeps a long run of attributes linear.
    searched: usize,
}

impl<'t> Splitter<'t> {
    /// Splits from `start`, which is 0 or the start of an item.
    pub fn new(text: &'t str, start: usize) -> Self {
        let mut splitter = Splitter { text, next: None, searched: 0 };
        if start < text.len() {
            let head = splitter.head(start, false);
            let (kind, end) =
                head.unwrap_or(match Scanner::starting_at(text, start).offset() == start {
                    true => (ItemKind::Stray, start),
                    false => (ItemKind::Verbatim, start),
                });
            splitter.next = Some((start, kind, end));
        }
        splitter
    }

    /// The kind of the item that starts at an offset, and the end of the words that tell it.
    /// Within braces only SIL's own items count, so that a lost brace spoils one item alone.
    fn head(&mut self, start: usize, is_nested: bool) -> Option<(ItemKind<&'t str>, usize)> {
        let rest = &self.text.as_bytes()[start..];
        let could_start =
            rest.first().is_some_and(|&it| it == b'@' || it == b'_' || it.is_ascii_lowercase());
        if !could_start || (is_nested && !rest.starts_with(b"sil")) {
            return None;
        }
        let mut scanner = Scanner::starting_at(self.text, start);
        let first = scanner.word();
        let end = scanner.previous_end();
        let is_label = is_nested && matches!(scanner.peek(), b':' | b'(' | b',');
        match first {
            Some("sil") if !is_label => {
                Some((symbol(scanner).map_or(ItemKind::Stray, ItemKind::Function), end))
            }
            Some("sil_global") => {
                Some((symbol(scanner).map_or(ItemKind::Stray, ItemKind::Global), end))
            }
            Some("sil_stage") => Some((ItemKind::Stage(scanner.word().unwrap_or("")), end)),
            Some(
                "sil_scope"
                | "sil_vtable"
                | "sil_witness_table"
                | "sil_default_witness_table"
                | "sil_default_override_table"
                | "sil_differentiability_witness"
                | "sil_property"
                | "sil_coverage_map"
                | "sil_moveonlydeinit",
            ) => Some((ItemKind::Verbatim, end)),
            _ if is_nested || start < self.searched => None,
            _ => self.declaration(start),
        }
    }

    fn declaration(&mut self, start: usize) -> Option<(ItemKind<&'t str>, usize)> {
        let mut scanner = Scanner::starting_at(self.text, start);
        let keyword = loop {
            let is_attribute = scanner.eat("@");
            match if is_attribute { path(&mut scanner) } else { scanner.word() } {
                Some(word) if is_attribute || MODIFIERS.contains(&word) => {}
                word => break word.unwrap_or(""),
            }
            while scanner.is_attached()
                && matches!(scanner.peek(), b'(' | b'<')
                && scanner.bracketed().is_ok()
            {}
            self.searched = scanner.previous_end();
        };
        let end = scanner.previous_end();
        let kind = match keyword {
            "import" => {
                _ = TYPE_KEYWORDS.iter().chain(&OTHER_KEYWORDS).any(|kind| scanner.eat(kind));
                ItemKind::Import(scanner.word()?)
            }
            "class" if scanner.sees("func") => ItemKind::Declaration,
            _ if TYPE_KEYWORDS.contains(&keyword) => {
                path(&mut scanner).map_or(ItemKind::Declaration, ItemKind::Type)
            }
            _ if OTHER_KEYWORDS.contains(&keyword) => ItemKind::Declaration,
            _ => return None,
        };
        Some((kind, end))
    }

    /// Whether a line that starts no item cannot belong to the Swift declaration before it either.
    fn is_stray(&self, at: usize, previous: u8, kind: ItemKind<&str>) -> bool {
        let is_swift = matches!(
            kind,
            ItemKind::Stage(_) | ItemKind::Import(_) | ItemKind::Type(_) | ItemKind::Declaration
        );
        let is_complete = is_word_byte(previous) || matches!(previous, b'}' | b')');
        let scanner = Scanner::starting_at(self.text, at);
        let continues =
            ["where", "throws", "rethrows", "async"].iter().any(|word| scanner.sees(word));
        let is_statement = is_word_byte(scanner.peek()) || scanner.peek() == b'%';
        previous == 0 && kind == ItemKind::Verbatim
            || (is_swift && is_complete && is_statement && !continues)
    }
}

/// The name of a function or global, after its linkage and attributes.
fn symbol(mut scanner: Scanner<'_>) -> Option<&str> {
    scanner.word();
    while scanner.peek() == b'[' {
        let line = scanner.offset()
            + memchr::memchr(b'\n', scanner.rest()).unwrap_or(scanner.rest().len());
        // An attribute that is not closed is looked for no further than a few lines.
        let horizon = scanner.text.floor_char_boundary(line + 1000);
        let mut near = Scanner::starting_at(&scanner.text[..horizon], scanner.offset());
        near.bracketed().ok()?;
        scanner.advance_to(near.previous_end());
    }
    scanner.symbol().ok()
}

/// Takes `A.B.C`.
pub(super) fn path<'t>(scanner: &mut Scanner<'t>) -> Option<&'t str> {
    let start = scanner.offset();
    scanner.word()?;
    while scanner.is_attached() && scanner.eat(".") && scanner.word().is_some() {}
    Some(scanner.since(start))
}

/// The bytes at which the scan must look.
static IS_NOTABLE: [bool; 256] = {
    let (mut table, notable, mut at) = ([false; 256], b"{}\"/\n;", 0);
    while at < notable.len() {
        table[notable[at] as usize] = true;
        at += 1;
    }
    table
};

impl<'t> Iterator for Splitter<'t> {
    type Item = Item<'t>;

    fn next(&mut self) -> Option<Item<'t>> {
        let (start, kind, mut at) = self.next.take()?;
        let bytes = self.text.as_bytes();
        let mut error = None;
        let mut fail = |code, offset: usize, message: String| {
            error.get_or_insert_with(|| SyntaxError::new(code, offset - start, message));
        };
        let (mut depth, mut outermost) = (0_u32, start);
        // The last byte of code, and whether an item could start here.
        let mut previous = if at > start || kind == ItemKind::Stray { b'x' } else { 0 };
        let mut is_boundary = false;
        while at < bytes.len() {
            let byte = bytes[at];
            match byte {
                b'\n' | b';' => (at, is_boundary) = (at + 1, true),
                b' ' | b'\t' | b'\r' => at += 1,
                b'/' if let Some(end) = comment_end(bytes, at) => {
                    if bytes[at + 1] == b'*' && !bytes[at + 2..end].ends_with(b"*/") {
                        fail(Code::Syntax, at, "this comment is not closed".to_owned());
                    }
                    at = end;
                }
                _ => {
                    if is_boundary || previous == 0 {
                        let stray = |this: &Self| {
                            (depth == 0 && this.is_stray(at, previous, kind))
                                .then_some((ItemKind::Stray, at))
                        };
                        if let Some((kind, end)) = self.head(at, depth > 0).or_else(|| stray(self))
                        {
                            self.next = Some((at, kind, end));
                            break;
                        }
                    }
                    match byte {
                        b'{' if depth == 0 => (depth, outermost) = (1, at),
                        b'{' if depth == limits::NESTING => {
                            fail(Code::Limit, at, format!("braces nest more than {depth} deep"));
                            depth += 1;
                        }
                        b'{' => depth += 1,
                        b'}' if depth == 0 => {
                            fail(Code::Syntax, at, "this `}` closes nothing".to_owned())
                        }
                        b'}' => depth -= 1,
                        _ => {}
                    }
                    is_boundary = byte == b'}'
                        && depth == 0
                        && !matches!(kind, ItemKind::Function(_) | ItemKind::Global(_));
                    at = match byte {
                        b'"' => string_end(bytes, at).unwrap_or_else(|end| end),
                        b'{' | b'}' => at + 1,
                        _ => {
                            at + 1
                                + bytes[at + 1..]
                                    .iter()
                                    .take_while(|&&it| !IS_NOTABLE[usize::from(it)])
                                    .count()
                        }
                    };
                    previous =
                        bytes[..at].trim_ascii_end().last().map_or(b'x', |&last| last.max(1));
                }
            }
        }
        if depth > 0 {
            fail(Code::Syntax, outermost, "this `{` is not closed".to_owned());
        }
        let error = match kind {
            // The function's parser gives a better place.
            ItemKind::Function(_) => error.filter(|it| it.message.contains("comment")),
            ItemKind::Stray => Some(stray_error(&self.text[start..at])),
            _ => error,
        };
        Some(Item { kind, range: start..at, error })
    }
}

fn stray_error(text: &str) -> Box<SyntaxError> {
    let scanner = Scanner::new(text);
    if scanner.sees("sil") || scanner.sees("sil_global") {
        return scanner.error("expected a linkage, attributes in brackets, and `@name`");
    }
    let mut error = scanner.expected("`sil`, a table or a declaration");
    error.message.push_str("; if this is Swift source, make SIL of it with `swiftc -emit-silgen`");
    error
}
