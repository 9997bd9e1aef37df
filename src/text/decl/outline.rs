//! Reads the members of Swift declarations that decide layout, and skips the rest.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Wrapper;
use crate::limits;
use crate::text::scanner::{Parsed, Scanner};
use crate::text::split::{MODIFIERS, path};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum OutlineKind {
    Struct,
    Enum,
    Class,
    Actor,
    Protocol,
    Alias,
    AssociatedType,
}

/// `: A, B where C` of a declaration or an extension, without the `:` and the `where`.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct Clauses {
    pub inherits: String,
    pub conditions: String,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct FieldOutline {
    pub name: String,
    pub ty: String,
    pub is_let: bool,
    pub storage: Option<Wrapper>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct CaseOutline {
    pub name: String,
    pub payload: Option<String>,
    pub is_indirect: bool,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct AccessorOutline {
    pub property: String,
    pub initializes: Vec<String>,
    pub accesses: Vec<String>,
}

/// A declaration with its extensions. Types are still text.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct Outline {
    /// `None` while only extensions of it have been seen.
    pub kind: Option<OutlineKind>,
    /// `<T : P>`.
    pub generics: String,
    pub clauses: Clauses,
    /// The extensions that add conformances.
    pub extensions: Vec<Clauses>,
    /// What an alias stands for.
    pub target: String,
    pub fields: Vec<FieldOutline>,
    pub cases: Vec<CaseOutline>,
    pub associated_types: Vec<(String, Clauses)>,
    pub init_accessors: Vec<AccessorOutline>,
    pub has_deinit: bool,
    pub is_move_only: bool,
    pub has_hidden_layout: bool,
    pub is_imported: bool,
}

/// Where a text of declarations comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Provenance {
    Own,
    Imported,
    /// A module built with library evolution, whose layouts are hidden unless `@frozen`.
    Resilient,
}

/// The attributes and modifiers before a keyword.
#[derive(Default)]
struct Prefix<'t>(Vec<&'t str>);

impl Prefix<'_> {
    fn has(&self, wanted: &str) -> bool {
        self.0.iter().any(|it| {
            it.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
        })
    }
}

/// The declaration whose braces are being read.
#[derive(Clone, Copy)]
struct Container<'a> {
    path: &'a str,
    /// `None` in an extension.
    kind: Option<OutlineKind>,
    is_indirect: bool,
    depth: u32,
}

/// Adds the declarations of one top-level item to a table by path. Of two declarations with one
/// path, as the branches of an `#if` have them, the first counts.
pub(super) fn read_outlines(
    text: &str,
    provenance: Provenance,
    is_module: &dyn Fn(&str) -> bool,
    into: &mut FxHashMap<String, Outline>,
) {
    let mut reader = Reader { scanner: Scanner::new(text), provenance, is_module, outlines: into };
    // The splitter reports brackets that do not match. What was read before them stands.
    _ = reader.members(Container { path: "", kind: None, is_indirect: false, depth: 0 });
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
        let mut names = FxHashSet::default();
        while !self.scanner.is_at_end() && !self.scanner.eat("}") {
            let start = self.scanner.offset();
            let prefix = self.prefix()?;
            match self.scanner.word().unwrap_or("") {
                "struct" => self.nominal(OutlineKind::Struct, &prefix, container)?,
                "enum" => self.nominal(OutlineKind::Enum, &prefix, container)?,
                "class" => self.nominal(OutlineKind::Class, &prefix, container)?,
                "actor" => self.nominal(OutlineKind::Actor, &prefix, container)?,
                "protocol" => self.nominal(OutlineKind::Protocol, &prefix, container)?,
                "typealias" => self.nominal(OutlineKind::Alias, &prefix, container)?,
                "associatedtype" => {
                    self.nominal(OutlineKind::AssociatedType, &prefix, container)?
                }
                "extension" if container.depth == 0 => self.extension()?,
                keyword @ ("var" | "let") => {
                    self.properties(keyword == "let", &prefix, container, &mut names)?
                }
                "case" => self.cases(&prefix, container, &mut names)?,
                keyword => {
                    self.outline(container.path).has_deinit |= keyword == "deinit";
                    if self.scanner.offset() == start {
                        self.skip_part()?;
                    }
                    self.skip_rest()?;
                }
            }
        }
        Ok(())
    }

    /// Skips a token or a bracket. `<` may be an operator here, so it counts as a token.
    fn skip_part(&mut self) -> Parsed<()> {
        match self.scanner.peek() {
            b'(' | b'[' | b'{' => _ = self.scanner.bracketed()?,
            _ => self.scanner.skip_token(),
        }
        Ok(())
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
            self.skip_part()?;
        }
        Ok(())
    }

    fn prefix(&mut self) -> Parsed<Prefix<'t>> {
        let mut prefix = Prefix::default();
        loop {
            let (start, mut ahead) = (self.scanner.offset(), self.scanner);
            let is_modifier = match ahead.eat("@") {
                true => path(&mut ahead).is_some(),
                false => match ahead.word() {
                    Some("class") => ["var", "let", "func", "subscript"]
                        .iter()
                        .chain(&MODIFIERS)
                        .any(|it| ahead.sees(it)),
                    word => word.is_some_and(|word| MODIFIERS.contains(&word)),
                },
            };
            if !is_modifier {
                return Ok(prefix);
            }
            while ahead.is_attached() && matches!(ahead.peek(), b'(' | b'<') {
                ahead.bracketed()?;
            }
            prefix.0.push(ahead.since(start));
            self.scanner = ahead;
        }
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

    fn clause(&mut self, keyword: &str, ends: &[&str]) -> Parsed<String> {
        if self.scanner.eat(keyword) { self.text_until(ends) } else { Ok(String::new()) }
    }

    fn nominal(
        &mut self,
        kind: OutlineKind,
        prefix: &Prefix<'_>,
        outer: Container<'_>,
    ) -> Parsed<()> {
        let name = self.scanner.expect_word("a name")?.trim_matches('`');
        let path =
            if outer.path.is_empty() { name.to_owned() } else { format!("{}.{name}", outer.path) };
        let generics = if self.scanner.peek() == b'<' { self.scanner.bracketed()? } else { "" };
        let inherits = self.clause(":", &["where", "="])?;
        let target = self.clause("=", &["where"])?;
        let clauses = Clauses { inherits, conditions: self.clause("where", &[])? };
        // `typealias T = M.T` only makes another module's type visible.
        let is_reexport = outer.depth == 0
            && !target.starts_with("Builtin.")
            && without_module(&target, self.is_module) == name;
        if is_reexport || self.outline(&path).kind.is_some() || outer.depth >= limits::NESTING {
            return self.skip_rest();
        }
        if kind == OutlineKind::AssociatedType {
            self.outline(outer.path).associated_types.push((name.to_owned(), clauses.clone()));
        }
        let is_resilient = self.provenance == Provenance::Resilient
            && matches!(kind, OutlineKind::Struct | OutlineKind::Enum)
            && !prefix.has("@frozen")
            && !prefix.has("@_fixed_layout");
        let is_imported = self.provenance != Provenance::Own;
        let outline = self.outline(&path);
        *outline = Outline {
            kind: Some(kind),
            // A protocol's brackets name its primary associated types.
            generics: if kind == OutlineKind::Protocol { "<Self>" } else { generics }.to_owned(),
            clauses,
            target,
            is_move_only: prefix.has("@_moveOnly"),
            has_hidden_layout: is_resilient || prefix.has("@_rawLayout"),
            is_imported,
            ..std::mem::take(outline)
        };
        if !self.scanner.eat("{") {
            return Ok(());
        }
        self.members(Container {
            path: &path,
            kind: Some(kind),
            is_indirect: prefix.has("indirect"),
            depth: outer.depth + 1,
        })
    }

    fn extension(&mut self) -> Parsed<()> {
        let written = path(&mut self.scanner).unwrap_or("");
        let path = without_module(written, self.is_module);
        self.text_until(&[":", "where"])?;
        let clauses = Clauses {
            inherits: self.clause(":", &["where"])?,
            conditions: self.clause("where", &[])?,
        };
        if !clauses.inherits.is_empty() {
            self.outline(path).extensions.push(clauses);
        }
        self.scanner.expect("{")?;
        self.members(Container { path, kind: None, is_indirect: false, depth: 1 })
    }

    fn properties(
        &mut self,
        is_let: bool,
        prefix: &Prefix<'_>,
        container: Container<'_>,
        names: &mut FxHashSet<&'t str>,
    ) -> Parsed<()> {
        let can_store = matches!(
            container.kind,
            Some(OutlineKind::Struct | OutlineKind::Class | OutlineKind::Actor)
        ) && !prefix.has("static")
            && !prefix.has("class");
        let storage = match () {
            () if prefix.has("weak") => Some(Wrapper::Weak),
            () if prefix.0.contains(&"unowned(unsafe)") => Some(Wrapper::Unmanaged),
            () => prefix.has("unowned").then_some(Wrapper::Unowned),
        };
        // In `var x, y: T`, the type is that of both.
        let mut untyped = Vec::new();
        while let Some(name) = self.scanner.word() {
            let name = name.trim_matches('`');
            untyped.push(name);
            let ty = self.clause(":", &["=", ","])?;
            let has_value = !self.clause("=", &[","])?.is_empty();
            let accessors =
                if self.scanner.peek() == b'{' { self.scanner.bracketed()? } else { "" };
            let is_observed = accessors.contains("willSet") || accessors.contains("didSet");
            let is_stored = prefix.has("@_hasStorage") || accessors.is_empty() || is_observed;
            let outline = self.outline(container.path);
            outline.init_accessors.extend(init_accessor(name, accessors));
            if !ty.is_empty() || has_value {
                let fresh =
                    untyped.drain(..).filter(|&name| can_store && is_stored && names.insert(name));
                outline.fields.extend(fresh.map(|name| FieldOutline {
                    name: name.to_owned(),
                    ty: ty.clone(),
                    is_let,
                    storage,
                }));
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
        names: &mut FxHashSet<&'t str>,
    ) -> Parsed<()> {
        while let Some(name) = self.scanner.word() {
            let name = name.trim_matches('`');
            let payload = if self.scanner.peek() == b'(' {
                Some(self.scanner.bracketed()?.to_owned())
            } else {
                None
            };
            self.clause("=", &[","])?;
            let is_indirect =
                payload.is_some() && (container.is_indirect || prefix.has("indirect"));
            if names.insert(name) {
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

/// The path without the name of a module before it.
pub(super) fn without_module<'a>(path: &'a str, is_module: &dyn Fn(&str) -> bool) -> &'a str {
    path.split_once('.').filter(|(first, _)| is_module(first)).map_or(path, |(_, rest)| rest)
}

/// Reads `@storageRestrictions(initializes: a, b, accesses: c) init` among a property's accessors.
fn init_accessor(property: &str, accessors: &str) -> Option<AccessorOutline> {
    let mut scanner = Scanner::new(accessors);
    let mut accessor =
        AccessorOutline { property: property.to_owned(), ..AccessorOutline::default() };
    scanner.eat("{");
    while !scanner.sees("init") {
        if scanner.eat_all(&["@storageRestrictions", "("]) {
            let mut is_access = false;
            while let Some(word) = scanner.word() {
                match scanner.eat(":") {
                    true => is_access = word == "accesses",
                    false if is_access => accessor.accesses.push(word.trim_matches('`').to_owned()),
                    false => accessor.initializes.push(word.trim_matches('`').to_owned()),
                }
                scanner.eat(",");
            }
        } else if scanner.is_at_end() {
            return None;
        } else if scanner.peek() != b'{' || scanner.bracketed().is_err() {
            scanner.skip_token();
        }
    }
    Some(accessor)
}
