//! Text to types and functions.

mod function;
mod function_types;
mod generics;
mod inst;
mod link;
mod names;
mod tables;
mod type_cache;
mod types;
mod typing;

pub(crate) use function::{parse_function, parse_global, parse_header, parse_initializer};

pub(crate) use tables::{parse_value_deinit, parse_vtable, parse_witness_tables};

use super::SourceDb;
use super::error::{Parsed, SyntaxError};
use super::scanner::Scanner;
use super::source_map::Span;
use crate::ir::{Name, Position};
use crate::{Code, limits};

/// Reads types, and resolves their names as it goes.
pub(super) struct TypeParser<'db, 't> {
    db: &'db dyn SourceDb,
    pub scanner: Scanner<'t>,
    /// The declaration that the text stands in.
    scope: Option<Name>,
    /// The generic parameters in scope.
    params: Vec<Name>,
    /// The UUIDs of opened types so far, with their numbers and places.
    opened: rustc_hash::FxHashMap<&'t str, u32>,
    uuids: Vec<Span>,
    /// The names that nothing declares, and that have been let pass.
    undeclared: rustc_hash::FxHashSet<Name>,
    /// The next name is a parameter of an `open_pack_element`, whose signature is kept as text.
    expects_pack: bool,
    depth: u32,
    /// The parts that the current type may still have. Aliases share it, which bounds their expansion.
    budget: u32,
}

impl<'db, 't> TypeParser<'db, 't> {
    pub fn new(
        db: &'db dyn SourceDb,
        text: &'t str,
        scope: Option<Name>,
        params: Vec<Name>,
    ) -> Self {
        let scanner = Scanner::new(text);
        TypeParser {
            db,
            scanner,
            scope,
            params,
            opened: Default::default(),
            uuids: Vec::new(),
            undeclared: Default::default(),
            expects_pack: false,
            depth: 0,
            budget: 0,
        }
    }

    fn name(&self, text: &str) -> Name {
        Name::new(self.db, text)
    }

    /// Runs a parser one level deeper, within the limits.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == 0 {
            self.budget = limits::TYPE_PARTS;
        }
        if self.depth >= limits::NESTING || self.budget == 0 {
            return Err(self.too_large());
        }
        self.depth += 1;
        self.budget -= 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn too_large(&self) -> Box<SyntaxError> {
        let (depth, parts) = (limits::NESTING, limits::TYPE_PARTS);
        let message =
            format!("this type nests more than {depth} deep or has more than {parts} parts");
        SyntaxError::new(Code::Limit, self.scanner.offset(), message)
    }

    /// Items with commas between them, up to and including a closing token.
    fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.scanner.eat(close) {
            if !items.is_empty() && !self.scanner.eat(",") {
                return Err(self.scanner.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A type as Swift source has it.
    pub fn formal_type(&mut self) -> Parsed<crate::ir::Ty> {
        self.ty(Position::Formal)
    }

    /// What stands in the brackets that come next.
    fn bracketed_text(&mut self) -> Parsed<Name> {
        let text = self.scanner.bracketed()?;
        let text = self.scanner.verbatim(text)?;
        Ok(self.name(text[1..text.len() - 1].trim()))
    }

    /// Reads a UUID, and returns its number within the function.
    fn uuid(&mut self) -> Parsed<u32> {
        let start = self.scanner.offset();
        // Newer compilers number opened types.
        if self.scanner.peek().is_ascii_digit() {
            self.scanner.number()?;
        } else {
            self.scanner.string()?;
        }
        let text = self.scanner.since(start);
        Ok(*self.opened.entry(text).or_insert_with(|| {
            self.uuids.push(Span::new(start, start + text.len()));
            self.uuids.len() as u32 - 1
        }))
    }
}
