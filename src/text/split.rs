//! Cuts a text into its top-level items, without parsing them.
//!
//! Invariant: the items cover the text, each from its first word up to the next item's. Where an
//! item ends depends only on its own text and on the head of the next, so splitting may resume at
//! the start of any item. Indentation means nothing.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::decl::check_declaration;
use super::error::{Parsed, SyntaxError, suggestion};
use super::lexical::{ByteSet, comment_end, is_word_byte, string_end};
use super::scanner::Scanner;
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
    /// A vtable, a witness table or a `sil_moveonlydeinit`, with the last part of its type's path.
    Table(N),
    /// Scopes, other tables, and the comments before the first item.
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
            ItemKind::Table(name) => ItemKind::Table(map(name)),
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

const TABLES: [&str; 9] = [
    "sil_scope",
    "sil_vtable",
    "sil_witness_table",
    "sil_default_witness_table",
    "sil_default_override_table",
    "sil_differentiability_witness",
    "sil_property",
    "sil_coverage_map",
    "sil_moveonlydeinit",
];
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
    checks_declarations: bool,
}

impl<'t> Splitter<'t> {
    /// Splits from `start`, which is 0 or the start of an item.
    pub fn new(text: &'t str, start: usize) -> Self {
        Splitter { checks_declarations: true, ..Splitter::unchecked(text, start) }
    }

    /// Splits without looking into the declarations of types, which an interface reads lazily.
    pub(super) fn unchecked(text: &'t str, start: usize) -> Self {
        let mut splitter = Splitter { text, next: None, searched: 0, checks_declarations: false };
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

    /// Whether it has read no further than the head of the next item. After a bracket that is not
    /// closed it has, and a splitter that resumes there may find other items.
    pub fn is_at_rest(&self) -> bool {
        self.next.is_none_or(|(_, _, head_end)| self.searched <= head_end)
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
            Some("sil_vtable" | "sil_witness_table" | "sil_moveonlydeinit") => {
                let name = table_type(self.text, start);
                Some((name.map_or(ItemKind::Verbatim, ItemKind::Table), end))
            }
            Some(word) if TABLES.contains(&word) => Some((ItemKind::Verbatim, end)),
            _ if is_nested || start < self.searched => None,
            _ => self.declaration(start),
        }
    }

    fn declaration(&mut self, start: usize) -> Option<(ItemKind<&'t str>, usize)> {
        let mut scanner = Scanner::starting_at(self.text, start);
        let keyword = loop {
            if scanner.peek() == b'@' {
                _ = skip_attribute(&mut scanner);
            } else {
                match scanner.word().unwrap_or("") {
                    word if !MODIFIERS.contains(&word) => break word,
                    _ if scanner.is_attached() && scanner.peek() == b'(' => _ = scanner.bracketed(),
                    _ => {}
                }
            }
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
                ItemKind::Type(path(&mut scanner).unwrap_or(""))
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
    let mut depth = 0_usize;
    while depth > 0 || scanner.peek() == b'[' {
        // An attribute that is not closed is looked for no further than the next item.
        if scanner.is_at_end() || scanner.sees("sil") || scanner.sees("sil_global") {
            return None;
        }
        depth = depth + usize::from(scanner.peek() == b'[') - usize::from(scanner.peek() == b']');
        scanner.skip_token();
    }
    scanner.symbol().ok()
}

/// The last part of the path of the type that a table is about. It is looked for on the first line
/// only, so that brackets which are not closed cost no more than that.
fn table_type(text: &str, start: usize) -> Option<&str> {
    /// Keeps many tables on one line linear.
    const LONGEST: usize = 1 << 14;
    let rest = &text[start..text.floor_char_boundary(start + LONGEST)];
    let mut scanner = Scanner::new(&rest[..rest.find(['\n', '{', ';']).unwrap_or(rest.len())]);
    skip_table_prefix(&mut scanner);
    let mut last = None;
    loop {
        while scanner.peek() == b'<' {
            scanner.bracketed().ok()?;
        }
        if last.is_some() && !scanner.eat(".") {
            return last;
        }
        last = Some(scanner.word()?.trim_matches('`'));
    }
}

/// Takes a table's keyword, linkage and attributes.
pub(super) fn skip_table_prefix(scanner: &mut Scanner<'_>) {
    if scanner.word() == Some("sil_witness_table") {
        let mut ahead = *scanner;
        if ahead.word().is_some() && !ahead.is_attached() && ahead.peek() != b':' {
            *scanner = ahead;
        }
    }
    while scanner.peek() == b'[' && scanner.bracketed().is_ok() {}
}

/// Takes a declaration's attribute: `@Name<T>(arguments)`.
pub(super) fn skip_attribute(scanner: &mut Scanner<'_>) -> Parsed<()> {
    scanner.expect("@")?;
    path(scanner).ok_or_else(|| scanner.expected("an attribute"))?;
    if scanner.is_attached() && scanner.peek() == b'<' {
        scanner.bracketed()?;
    }
    if !scanner.is_on_new_line() && scanner.peek() == b'(' {
        scanner.bracketed()?;
    }
    Ok(())
}

/// Takes `A.B.C`.
pub(super) fn path<'t>(scanner: &mut Scanner<'t>) -> Option<&'t str> {
    let start = scanner.offset();
    scanner.word()?;
    while scanner.is_attached() && scanner.eat(".") && scanner.word().is_some() {}
    Some(scanner.since(start))
}

/// How far the scan of one item has come.
struct Scan<'t> {
    bytes: &'t [u8],
    start: usize,
    at: usize,
    depth: u32,
    /// The offset of the outermost brace that is open.
    outermost: usize,
    /// The last byte of code, or 0 before the first. Within braces it is of no interest, and `x`.
    previous: u8,
    error: Option<Box<SyntaxError>>,
}

impl Scan<'_> {
    fn fail(&mut self, code: Code, offset: usize, message: &str) {
        self.error.get_or_insert_with(|| SyntaxError::new(code, offset - self.start, message));
    }

    /// Skips spaces, comments and semicolons. Returns whether a statement ends among them.
    fn skip_trivia(&mut self) -> bool {
        let mut is_boundary = false;
        while let Some(&byte) = self.bytes.get(self.at) {
            match byte {
                b'\n' | b';' => (self.at, is_boundary) = (self.at + 1, true),
                // Swift aligns its comments.
                b' ' if self.bytes[self.at..].starts_with(&[b' '; 8]) => self.at += 8,
                b' ' | b'\t' => self.at += 1,
                b'/' if let Some(end) = comment_end(self.bytes, self.at) => {
                    let comment = &self.bytes[self.at + 1..end];
                    if comment[0] == b'*' && !comment[1..].ends_with(b"*/") {
                        self.error = None;
                        self.fail(Code::Syntax, self.at, OPEN_COMMENT);
                    }
                    self.at = end;
                }
                _ => break,
            }
        }
        is_boundary
    }

    /// Within braces, skips the lines that can change nothing: those without a brace, a string, a
    /// block comment or the start of an item.
    fn skip_plain_lines(&mut self) {
        /// Bounds what each line costs that is not plain.
        const AHEAD: usize = 2048;
        static STOPS: LazyLock<[Finder<'_>; 2]> = LazyLock::new(|| ["sil", "/*"].map(Finder::new));
        let whole_lines = |text: &[u8]| memchr::memrchr(b'\n', text);
        let rest = &self.bytes[self.at..self.bytes.len().min(self.at + AHEAD)];
        let plain = &rest[..memchr::memchr3(b'{', b'}', b'"', rest).unwrap_or(rest.len())];
        let Some(mut length) = whole_lines(plain) else { return };
        for stop in &*STOPS {
            if let Some(at) = stop.find(&plain[..length]) {
                length = whole_lines(&plain[..at]).unwrap_or(0);
            }
        }
        self.at += length;
    }

    /// Skips a brace, a string, or the code up to the next of those, a comment or a line break.
    fn skip_code(&mut self) {
        static NOTABLE: ByteSet = ByteSet::of(b"{}\"/\n;");
        let (bytes, at) = (self.bytes, self.at);
        self.at = at + 1;
        match bytes[at] {
            b'{' => {
                self.outermost = if self.depth == 0 { at } else { self.outermost };
                if self.depth == limits::NESTING {
                    self.fail(
                        Code::Limit,
                        at,
                        &format!("braces nest more than {} deep", self.depth),
                    );
                }
                self.depth += 1;
            }
            b'}' if self.depth == 0 => self.fail(Code::Syntax, at, "this `}` closes nothing"),
            b'}' => self.depth -= 1,
            b'"' => self.at = string_end(bytes, at).unwrap_or_else(|end| end),
            _ => self.at = NOTABLE.find_rare(bytes, at + 1),
        }
        let last = (self.depth == 0).then(|| bytes[..self.at].trim_ascii_end().last()).flatten();
        self.previous = last.map_or(b'x', |&last| last.max(1));
    }
}

const OPEN_COMMENT: &str = "this comment is not closed";

impl<'t> Iterator for Splitter<'t> {
    type Item = Item<'t>;

    fn next(&mut self) -> Option<Item<'t>> {
        let (start, kind, at) = self.next.take()?;
        let (bytes, is_symbol) =
            (self.text.as_bytes(), matches!(kind, ItemKind::Function(_) | ItemKind::Global(_)));
        let previous = if at > start || kind == ItemKind::Stray { b'x' } else { 0 };
        let mut scan = Scan { bytes, start, at, depth: 0, outermost: start, previous, error: None };
        loop {
            if scan.depth > 0 {
                scan.skip_plain_lines();
            }
            let is_closed = scan.previous == b'}' && scan.depth == 0 && !is_symbol;
            let is_boundary = scan.skip_trivia() || is_closed || scan.previous == 0;
            let Scan { at, depth, previous, .. } = scan;
            if at >= bytes.len() {
                break;
            }
            if is_boundary {
                let head = self.head(at, depth > 0);
                let is_stray = || depth == 0 && self.is_stray(at, previous, kind);
                if let Some((kind, end)) =
                    head.or_else(|| is_stray().then_some((ItemKind::Stray, at)))
                {
                    self.next = Some((at, kind, end));
                    break;
                }
            }
            scan.skip_code();
        }
        if scan.depth > 0 {
            scan.fail(Code::Syntax, scan.outermost, "this `{` is not closed");
        }
        let text = &self.text[start..scan.at];
        let error = match kind {
            // Their parser gives a better place.
            _ if is_symbol => scan.error.filter(|it| it.message == OPEN_COMMENT),
            ItemKind::Stray => Some(stray_error(text)),
            ItemKind::Type(_) if self.checks_declarations => {
                scan.error.or_else(|| check_declaration(text).err())
            }
            _ => scan.error,
        };
        Some(Item { kind, range: start..scan.at, error })
    }
}

fn stray_error(text: &str) -> Box<SyntaxError> {
    let scanner = Scanner::new(text);
    if scanner.sees("sil") || scanner.sees("sil_global") {
        return scanner.error("expected a linkage, attributes in brackets, and `@name`");
    }
    let mut error = scanner.unexpected("`sil`, a table or a declaration");
    let known = ["sil", "sil_global", "sil_stage", "import", "func"].into_iter();
    let word = Scanner::new(text).word().unwrap_or("");
    error.message.push_str(&suggestion(word, known.chain(TABLES).chain(TYPE_KEYWORDS)));
    error
}
