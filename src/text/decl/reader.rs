//! Reads Swift declarations into outlines, and skips the members that do not decide layout.

use rustc_hash::{FxHashMap, FxHashSet};

use super::header::{KEYWORDS, Prefix, without_module};
use super::outline::{CaseOutline, Clauses, FieldOutline, Outline, OutlineKind, Provenance};
use super::properties::{callee, init_accessor, literal_type, only_observe};
use super::slips::{check_keyword_is_there, check_suppressions, declared_twice};
use crate::limits;
use crate::text::error::{Parsed, suggestion};
use crate::text::scanner::Scanner;
use crate::text::split::{MODIFIERS, path};

/// The declaration whose braces are being read.
#[derive(Clone, Copy)]
struct Container<'a> {
    path: &'a str,
    /// `None` in an extension.
    kind: Option<OutlineKind>,
    is_indirect: bool,
    depth: u32,
}

/// The fields, cases and types so far within one pair of braces.
#[derive(Default)]
struct Names<'t> {
    seen: FxHashSet<&'t str>,
    /// The cases whose payloads have labels.
    labelled: FxHashSet<&'t str>,
    /// After an `#if`, a name may come again.
    has_conditions: bool,
}

impl<'t> Names<'t> {
    /// Whether the name is new.
    fn declare(&mut self, name: &'t str, place: Scanner<'_>) -> Parsed<bool> {
        match self.seen.insert(name) || name == "_" {
            false if !self.has_conditions => Err(declared_twice(name, place)),
            is_new => Ok(is_new),
        }
    }
}

/// Adds the declarations of one top-level item to a table by path. Of an interface's declarations
/// with one path, as the branches of an `#if` have them, the first counts.
pub(super) fn read_outlines(
    text: &str,
    provenance: Provenance,
    is_module: &dyn Fn(&str) -> bool,
    into: &mut FxHashMap<String, Outline>,
) -> Parsed<()> {
    let mut reader = Reader { scanner: Scanner::new(text), provenance, is_module, outlines: into };
    reader.members(Container { path: "", kind: None, is_indirect: false, depth: 0 })
}

/// Finds the first slip in the text of one top-level declaration or extension.
pub(in crate::text) fn check_declaration(text: &str) -> Parsed<()> {
    read_outlines(text, Provenance::Own, &|_| false, &mut FxHashMap::default())
}

/// Whether a top-level declaration or extension has a mention outside its methods and computed
/// properties, which no query reads.
pub(crate) fn layout_mentions(text: &str, is_mention: impl Fn(&str) -> bool) -> bool {
    let mut outlines = FxHashMap::default();
    _ = read_outlines(text, Provenance::Own, &|_| false, &mut outlines);
    outlines.iter().any(|(path, outline)| is_mention(path) || outline.type_texts().any(&is_mention))
}

struct Reader<'a, 't> {
    scanner: Scanner<'t>,
    provenance: Provenance,
    is_module: &'a dyn Fn(&str) -> bool,
    outlines: &'a mut FxHashMap<String, Outline>,
}

impl<'t> Reader<'_, 't> {
    fn outline(&mut self, path: &str) -> &mut Outline {
        self.outlines.entry(path.to_owned()).or_default()
    }

    fn members(&mut self, container: Container<'_>) -> Parsed<()> {
        let mut names = Names::default();
        while !self.scanner.eat("}") {
            if self.scanner.is_at_end() {
                return if container.depth == 0 { Ok(()) } else { self.scanner.expect("}") };
            }
            let start = self.scanner.offset();
            let prefix = Prefix::read(&mut self.scanner)?;
            let before = self.scanner;
            let keyword = self.scanner.word().unwrap_or("");
            if matches!(keyword, "struct" | "enum" | "class" | "actor")
                && let Some(name) = { self.scanner }.word()
            {
                names.declare(name, self.scanner)?;
            }
            match keyword {
                _ if let Some(kind) = OutlineKind::of(keyword) => {
                    self.nominal(kind, &prefix, container)?
                }
                "extension" if container.depth == 0 => self.extension()?,
                keyword @ ("var" | "let") => {
                    self.properties(keyword == "let", &prefix, container, &mut names)?
                }
                "case" => self.cases(&prefix, container, &mut names)?,
                "" if container.depth > 0 && self.condition()? => names.has_conditions = true,
                keyword => {
                    self.check_spelling(keyword, before)?;
                    if !KEYWORDS.contains(&keyword) {
                        check_keyword_is_there(before, container.kind)?;
                    }
                    if keyword == "deinit" {
                        self.outline(container.path).has_deinit = true;
                    }
                    if keyword == "init" && matches!(self.scanner.peek(), b'?' | b'!') {
                        self.outline(container.path).has_failable_init = true;
                    }
                    if self.scanner.offset() == start {
                        self.scanner.skip_part()?;
                    }
                    self.skip_rest()?;
                }
            }
        }
        Ok(())
    }

    /// Takes an `#if` or `#else`, if one comes next, and the branches that do not count: all but
    /// the first whose condition is not `false`.
    fn condition(&mut self) -> Parsed<bool> {
        let mut ahead = self.scanner;
        let is_off = ahead.eat_all(&["#if", "false"]) && ahead.is_on_new_line();
        let eat_else = |it: &mut Scanner<'_>| it.eat("#else") || it.eat("#elseif");
        let is_else = eat_else(&mut self.scanner);
        if !is_else && !self.scanner.eat("#if") {
            return Ok(false);
        }
        let mut open = usize::from(is_off || is_else);
        while open > 0 && !(is_off && open == 1 && eat_else(&mut self.scanner)) {
            match () {
                () if self.scanner.eat("#if") => open += 1,
                () if self.scanner.eat("#endif") => open -= 1,
                () if matches!(self.scanner.peek(), 0 | b'}') => self.scanner.expect("#endif")?,
                () => self.scanner.skip_part()?,
            }
        }
        self.skip_rest().map(|()| true)
    }

    /// A member that starts with nearly a keyword, and then a name, must not be skipped: it may be
    /// a field. Any other word may go on with the member before it.
    fn check_spelling(&self, word: &str, place: Scanner<'_>) -> Parsed<()> {
        let mut ahead = self.scanner;
        let is_suspect = word.starts_with(char::is_lowercase)
            && !KEYWORDS.contains(&word)
            && !ahead.is_on_new_line()
            && ahead.word().is_some();
        let known = KEYWORDS.into_iter().chain(MODIFIERS).filter(|_| is_suspect);
        match suggestion(word, known) {
            near if near.is_empty() => Ok(()),
            near => Err(place.error(format!("`{word}` starts no declaration{near}"))),
        }
    }

    /// Skips to the end of the line or of a body, whichever ends the member.
    fn skip_rest(&mut self) -> Parsed<()> {
        let mut is_done = self.scanner.since(0).ends_with(['}', ';']);
        while !is_done
            && !self.scanner.is_at_end()
            && !self.scanner.is_on_new_line()
            && self.scanner.peek() != b'}'
        {
            is_done = matches!(self.scanner.peek(), b'{' | b';');
            self.scanner.skip_part()?;
        }
        Ok(())
    }

    /// Text up to one of some tokens, or to a line that does not continue it.
    fn text_until(&mut self, ends: &[&str]) -> Parsed<String> {
        let start = self.scanner.offset();
        let text = self.scanner.balanced_until(|it| {
            let is_open = it.offset() == start
                || it.since(start).ends_with([',', ':', '&', '='])
                || it.since(start).ends_with("->");
            let has_ended = it.is_on_new_line() && !is_open && !it.sees("->") && !it.sees("&");
            has_ended || matches!(it.peek(), b'{' | b';') || ends.iter().any(|end| it.sees(end))
        })?;
        Ok(text.to_owned())
    }

    /// `= value`, if that comes next.
    fn initial_value(&mut self) -> Parsed<&'t str> {
        if !self.scanner.eat("=") {
            return Ok("");
        }
        let start = self.scanner.offset();
        self.scanner.expression_until(|it| {
            let has_ended = it.is_on_new_line() && it.peek() != b'.';
            it.offset() > start && (has_ended || matches!(it.peek(), b',' | b';' | b'{'))
        })
    }

    /// A bracket with its contents, if that comes next.
    fn bracketed_by(&mut self, open: u8) -> Parsed<&'t str> {
        if self.scanner.peek() == open { self.scanner.bracketed() } else { Ok("") }
    }

    /// The text after a keyword, if that comes next.
    fn clause(&mut self, keyword: &str, ends: &[&str]) -> Parsed<String> {
        if !self.scanner.eat(keyword) {
            return Ok(String::new());
        }
        let before = self.scanner;
        let starts_member = ["var", "let", "func", "case"].iter().any(|it| before.sees(it));
        match self.text_until(ends)? {
            text if text.is_empty() || starts_member => Err(before.expected("a type")),
            text => Ok(text),
        }
    }

    fn nominal(
        &mut self,
        kind: OutlineKind,
        prefix: &Prefix<'_>,
        outer: Container<'_>,
    ) -> Parsed<()> {
        let name = self.scanner.expect_word("a name")?.trim_matches('`');
        // An associated type's witness goes by another name where a generic parameter has its own.
        let name = prefix.implemented().filter(|_| kind == OutlineKind::Alias).unwrap_or(name);
        let path =
            if outer.path.is_empty() { name.to_owned() } else { format!("{}.{name}", outer.path) };
        let head = self.scanner;
        let generics = self.bracketed_by(b'<')?;
        let inherits = self.clause(":", &["where", "="])?;
        let target = self.clause("=", &["where"])?;
        let clauses = Clauses { inherits, conditions: self.clause("where", &[])? };
        // `typealias T = M.T` only makes another module's type visible.
        let is_reexport = outer.depth == 0
            && !target.starts_with("Builtin.")
            && without_module(&target, self.is_module) == name;
        if is_reexport || outer.depth >= limits::NESTING {
            return self.skip_rest();
        }
        let has_body = !matches!(kind, OutlineKind::Alias | OutlineKind::AssociatedType);
        if self.outline(&path).kind.is_some() {
            self.outline(&path).is_uncertain |= has_body && self.provenance == Provenance::Own;
            return self.skip_rest();
        }
        if kind == OutlineKind::AssociatedType {
            self.outline(outer.path).associated_types.push((name.to_owned(), clauses.clone()));
        }
        let may_change = matches!(kind, OutlineKind::Struct | OutlineKind::Enum)
            && !prefix.has("@frozen")
            && !prefix.has("@_fixed_layout");
        let is_resilient = self.provenance == Provenance::Resilient && may_change;
        // An extension's access passes to the types in it.
        let is_exported =
            ["public", "package", "@usableFromInline"].iter().any(|it| prefix.has(it))
                || (outer.depth > 0 && outer.kind.is_none());
        let may_be_resilient = self.provenance == Provenance::Own && may_change && is_exported;
        let is_imported = self.provenance != Provenance::Own;
        let outline = self.outline(&path);
        *outline = Outline {
            kind: Some(kind),
            // A protocol's brackets name its primary associated types.
            generics: if kind == OutlineKind::Protocol { "<Self>" } else { generics }.to_owned(),
            clauses,
            target,
            is_move_only: prefix.has("@_moveOnly"),
            is_distributed: prefix.has("distributed"),
            has_hidden_layout: is_resilient
                || prefix.has("@_rawLayout")
                || prefix.has("@_nonfrozen"),
            may_be_resilient,
            is_imported,
            ..std::mem::take(outline)
        };
        let mut read = check_suppressions(head, self.scanner.offset());
        if has_body {
            let (is_indirect, depth) = (prefix.has("indirect"), outer.depth + 1);
            let container = Container { path: &path, kind: Some(kind), is_indirect, depth };
            read =
                read.and_then(|()| self.scanner.expect("{")).and_then(|()| self.members(container));
        }
        self.outline(&path).is_uncertain |= read.is_err();
        read
    }

    fn extension(&mut self) -> Parsed<()> {
        let written = path(&mut self.scanner).unwrap_or("");
        let path = without_module(written, self.is_module);
        let head = self.scanner;
        self.text_until(&[":", "where"])?;
        let clauses = Clauses {
            inherits: self.clause(":", &["where"])?,
            conditions: self.clause("where", &[])?,
        };
        check_suppressions(head, self.scanner.offset())?;
        if !clauses.inherits.is_empty() {
            self.outline(path).extensions.push(clauses);
        }
        self.scanner.expect("{")?;
        self.members(Container { path, kind: None, is_indirect: false, depth: 1 })
    }

    /// Reads what follows a `var` or `let`, and keeps the properties that are stored.
    fn properties(
        &mut self,
        is_let: bool,
        prefix: &Prefix<'_>,
        container: Container<'_>,
        names: &mut Names<'t>,
    ) -> Parsed<()> {
        let can_store = container.kind.is_some_and(OutlineKind::has_fields)
            && !prefix.has("static")
            && !prefix.has("class");
        let may_wrap = prefix.may_wrap();
        let field = |name: &str, ty: &str, is_called| FieldOutline {
            name: name.to_owned(),
            ty: if may_wrap { "" } else { ty }.to_owned(),
            is_called,
            is_let,
            is_compiler_initialized: prefix.has("@_compilerInitialized"),
            storage: prefix.storage().filter(|_| !may_wrap),
        };
        // A pattern declares fields that are not read here, so the layout is not known.
        if can_store && self.scanner.peek() == b'(' {
            self.outline(container.path).fields.push(field("_", "", false));
        }
        // In `var x, y: T`, the type is that of both.
        let mut untyped = Vec::new();
        while self.scanner.peek() != b'(' {
            let place = self.scanner;
            let name = self.scanner.expect_word("a property's name")?.trim_matches('`');
            untyped.push((name, place));
            let (written, value) = (self.clause(":", &["=", ","])?, self.initial_value()?);
            let is_typed = !written.is_empty() || !value.is_empty();
            if !is_typed && self.scanner.peek() != b',' {
                return Err(self.scanner.expected("`:` and a type"));
            }
            let called = callee(value).filter(|_| written.is_empty());
            let ty =
                if written.is_empty() { called.unwrap_or(literal_type(value)) } else { &written };
            let accessors = self.bracketed_by(b'{')?;
            let is_stored =
                prefix.has("@_hasStorage") || !value.is_empty() || only_observe(accessors);
            let outline = self.outline(container.path);
            outline.init_accessors.extend(init_accessor(name, accessors));
            if is_typed {
                for (name, place) in untyped.drain(..).filter(|_| can_store && is_stored) {
                    if names.declare(name, place)? {
                        outline.fields.push(field(name, ty, called.is_some()));
                    }
                }
            }
            if !self.scanner.eat(",") {
                break;
            }
        }
        Ok(())
    }

    fn cases(
        &mut self,
        prefix: &Prefix<'_>,
        container: Container<'_>,
        names: &mut Names<'t>,
    ) -> Parsed<()> {
        loop {
            let place = self.scanner;
            let name = self.scanner.expect_word("a case's name")?.trim_matches('`');
            let payload = Some(self.bracketed_by(b'(')?.to_owned()).filter(|it| !it.is_empty());
            self.initial_value()?;
            let is_indirect =
                payload.is_some() && (container.is_indirect || prefix.has("indirect"));
            // Cases may differ in their labels alone, which SIL's names for them leave out.
            let has_labels = payload.as_ref().is_some_and(|it| it.contains(':'));
            if names.seen.contains(name) && (has_labels || names.labelled.contains(name)) {
                self.outline(container.path).is_uncertain = true;
            } else if names.declare(name, place)? {
                if has_labels {
                    names.labelled.insert(name);
                }
                self.outline(container.path).cases.push(CaseOutline {
                    name: name.to_owned(),
                    payload,
                    is_indirect,
                });
            }
            if !self.scanner.eat(",") {
                break;
            }
        }
        Ok(())
    }
}
