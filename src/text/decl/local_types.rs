//! The stored properties of types that are local to a function, which SIL does not declare.
//!
//! A member of such a type is written `#<abstract function>S.x`, and the symbols of its methods
//! start with that of the function. So its properties are those that the functions within that
//! scope name. Swift 6.2 has accessors for each of them, and Swift 6.0 only for some.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::mangling::{Token, tokens};
use crate::text::scanner::Scanner;

/// A member reference to a local type.
pub(super) struct LocalMember<'t> {
    /// The types that lead to it, outermost first, and then its name.
    path: &'t str,
    /// Whether the instruction projects a stored property.
    is_stored: bool,
    /// Whether its operand is written without a type, as Swift 6.1 and later do.
    is_terse: bool,
}

impl<'t> LocalMember<'t> {
    /// Those in a function's text.
    pub fn all(text: &'t str) -> impl Iterator<Item = LocalMember<'t>> {
        let starts = memchr::memchr_iter(b'#', text.as_bytes());
        starts.filter(|&at| text[at + 1..].starts_with('<')).filter_map(|at| {
            let mut scanner = Scanner::starting_at(text, at + "#<".len());
            scanner.take_while(|it| it.is_ascii_lowercase() || it == b' ')?;
            scanner.eat(">").then_some(())?;
            let path = scanner.take_while(|it| !b",!:/#\n".contains(&it))?.trim_end();
            let before = text[..at].rsplit(['=', '\n', '#']).next()?.trim_start();
            let projections = ["struct_extract", "struct_element_addr", "ref_element_addr"];
            let is_stored = projections.iter().any(|it| before.starts_with(it));
            Some(LocalMember { path, is_stored, is_terse: !before.contains('$') })
        })
    }

    /// The name of the type that is directly in the function.
    pub fn outermost_type(&self) -> &'t str {
        self.path.split('.').next().unwrap_or(self.path)
    }

    /// The name of the type that it is a member of, and its own.
    fn names(&self) -> Option<(&'t str, &'t str)> {
        let mut names = self.path.rsplit('.');
        let name = names.next()?;
        Some((names.next()?, name))
    }
}

/// The start of the symbol of a local type's member.
pub(super) struct Owner<'a> {
    /// The symbol of the function that declares the type.
    scope: &'a str,
    /// That of the type.
    pub symbol: &'a str,
}

impl<'a> Owner<'a> {
    /// That of a member of a type which is local to a function, or is nested in one that is.
    pub fn of(symbol: &'a str, type_name: &str) -> Option<Owner<'a>> {
        let (mut scope, mut is_named) = (None, false);
        // Where the last two tokens start.
        let (mut previous, mut start) = (0, 0);
        for (token, end) in tokens(symbol) {
            match token {
                Token::Identifier(name) => is_named = name == type_name,
                Token::Substitution(_) => is_named = true,
                Token::Local => scope = Some(&symbol[..previous]),
                _ if let Some(scope) = scope.filter(|_| is_named && token.is_nominal_kind()) => {
                    return Some(Owner { scope, symbol: &symbol[..end] });
                }
                _ => is_named = false,
            }
            (previous, start) = (start, end);
        }
        None
    }
}

/// What one function shows of the local types of one name.
#[derive(Default)]
struct Sighting {
    properties: FxHashSet<Box<str>>,
    /// It is the compiler's getter of its one property, from a version that writes all accessors.
    is_synthesized_getter: bool,
    /// The declaration of the property whose `init` accessor it is.
    init_accessor: Option<String>,
}

impl Sighting {
    /// That of an `init` accessor. Only the comments on its arguments name the properties: first
    /// those that it initializes, then the new value, those that it accesses, and the type.
    fn of_init_accessor(symbol: &str, type_name: &str, text: &str) -> Option<Sighting> {
        let owner = Owner::of(symbol, type_name)?.symbol;
        let (Token::Identifier(property), _) = tokens(symbol).find(|it| it.1 > owner.len())? else {
            return None;
        };
        let comments = text.lines().skip(1).take_while(|line| line.starts_with("// %"));
        let mut names: Vec<&str> =
            comments.map(|line| line.split('"').nth(1)).collect::<Option<_>>()?;
        names.pop().filter(|&it| it == "$metatype")?;
        let mut params = Scanner::starting_at(text, text.find("(thin)")? + "(thin)".len());
        while params.peek() == b'<' {
            params.bracketed().ok()?;
        }
        let mut inouts = 0;
        while params.eat("(") || params.eat(",") {
            inouts += usize::from(
                params.balanced_until(|it| it.peek() == b',').ok()?.starts_with("@inout "),
            );
        }
        let initialized = names.get(..text.matches("mark_uninitialized [out]").count())?;
        let accessed = names.get(names.len().checked_sub(inouts)?..)?;
        let list = |label: &str, names: &[&str]| {
            names.iter().map(|name| format!("{label}: `{name}`, ")).collect::<String>()
        };
        let restrictions = list("initializes", initialized) + &list("accesses", accessed);
        Some(Sighting {
            properties: initialized.iter().chain(accessed).map(|&it| it.into()).collect(),
            is_synthesized_getter: false,
            init_accessor: Some(format!(
                "var `{property}`: _ {{ @storageRestrictions({restrictions}) init }}\n"
            )),
        })
    }
}

/// The local types of a module, kept up to date function by function.
#[derive(Default)]
pub(super) struct LocalTypes {
    /// By the name of the type, and then by the symbol of the function.
    sightings: FxHashMap<Box<str>, FxHashMap<Box<str>, Sighting>>,
    /// For each name, the symbols of the types that were last declared.
    declared: FxHashMap<Box<str>, Vec<Box<str>>>,
    touched: FxHashSet<Box<str>>,
}

impl LocalTypes {
    /// Takes note of a function that has come or gone. `names` are the local types in its symbol.
    pub fn update<'t>(
        &mut self,
        symbol: &str,
        text: &'t str,
        names: impl Iterator<Item = &'t str>,
        is_present: bool,
    ) {
        let mut seen: FxHashMap<&str, Sighting> =
            names.map(|it| (it, Sighting::default())).collect();
        let is_transparent_getter = || {
            symbol.ends_with("vg") && text.lines().take(1).any(|it| it.contains("[transparent]"))
        };
        for member in LocalMember::all(text).filter(|it| it.is_stored) {
            let Some((owner, name)) = member.names() else { continue };
            let sighting = seen.entry(owner).or_default();
            sighting.is_synthesized_getter =
                sighting.properties.is_empty() && member.is_terse && is_transparent_getter();
            sighting.properties.insert(name.into());
        }
        let is_init_accessor = symbol.ends_with("vi");
        for (name, sighting) in seen {
            let accessor = is_init_accessor.then(|| Sighting::of_init_accessor(symbol, name, text));
            let sighting = accessor.flatten().unwrap_or(sighting);
            let functions = self.sightings.entry(name.into()).or_default();
            if is_present {
                functions.insert(symbol.into(), sighting);
            } else {
                functions.remove(symbol);
            }
            self.touched.insert(name.into());
        }
    }

    /// The declarations that may have changed since the last call, each named by its type's symbol.
    /// They have the stored properties without their types.
    pub fn take_declarations(&mut self) -> FxHashMap<Box<str>, Option<String>> {
        let mut changes = FxHashMap::default();
        for name in std::mem::take(&mut self.touched) {
            let new = declarations(&name, &self.sightings[&name]);
            let symbols = new.iter().map(|&(symbol, _)| symbol.into()).collect();
            for old in self.declared.insert(name.clone(), symbols).into_iter().flatten() {
                changes.entry(old).or_insert(None);
            }
            changes.extend(new.into_iter().map(|(symbol, text)| (symbol.into(), Some(text))));
        }
        changes
    }
}

/// The members of one local type, in an order that no edit changes.
#[derive(Default)]
struct Members<'a> {
    /// Each stored property, and whether it is known to be a `let`.
    is_let: BTreeMap<&'a str, bool>,
    init_accessors: BTreeSet<&'a str>,
}

/// Declares each local type of one name that has an initializer.
fn declarations<'a>(
    name: &str,
    functions: &'a FxHashMap<Box<str>, Sighting>,
) -> Vec<(&'a str, String)> {
    // The type that the name means within a type or a function. In one that declares two it is not known.
    let mut meanings: FxHashMap<&str, Option<&str>> = FxHashMap::default();
    let mut types: FxHashMap<&str, Members<'_>> = FxHashMap::default();
    let initializers = functions.keys().filter(|it| it.ends_with("fC") || it.ends_with("fc"));
    for Owner { scope, symbol } in initializers.filter_map(|it| Owner::of(it, name)) {
        types.entry(symbol).or_default();
        meanings.insert(symbol, Some(symbol));
        meanings.entry(scope).or_insert(Some(symbol)).take_if(|other| *other != symbol);
    }
    for (function, sighting) in functions {
        let innermost =
            tokens(function).filter_map(|(_, end)| meanings.get(&function[..end])).last();
        let Some(members) = innermost.and_then(|&it| types.get_mut(it?)) else { continue };
        let has_setter =
            || functions.contains_key(&*format!("{}s", &function[..function.len() - 1]));
        let is_let = sighting.is_synthesized_getter && !has_setter();
        for property in &sighting.properties {
            *members.is_let.entry(property).or_default() |= is_let;
        }
        members.init_accessors.extend(sighting.init_accessor.as_deref());
    }
    let declare = |(symbol, members): (&'a str, Members<'_>)| {
        let is_class = symbol.ends_with('C');
        let mut text = format!("{} {symbol} {{\n", if is_class { "class" } else { "struct" });
        text.extend(members.init_accessors);
        for (property, is_let) in members.is_let {
            text += &format!("{} `{property}` = _\n", if is_let { "let" } else { "var" });
        }
        if functions.contains_key(&*format!("{symbol}fD")) {
            text += "deinit\n";
        }
        (symbol, text + "}")
    };
    types.into_iter().map(declare).collect()
}
