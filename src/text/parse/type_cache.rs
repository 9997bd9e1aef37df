//! Reads the types within a function. Most of a SIL file is the same few types, so each distinct
//! text is parsed once.
//!
//! Invariant: the cache changes no answer. A text that it cannot parse whole is read in place.

use rustc_hash::FxHashSet;

use super::TypeParser;
use super::function::FunctionParser;
use crate::ir::{Generics, Name, Position, SilType, Ty};
use crate::text::SourceDb;
use crate::text::error::Parsed;
use crate::text::lexical::ByteSet;
use crate::text::scanner::Scanner;
use crate::text::source_map::Span;

/// The text of a type, with all that its meaning depends on. It is never collected: salsa
/// would parse again each function that had read a collected one, and the types stay anyway.
#[salsa::interned(revisions = usize::MAX)]
struct TypeText<'db> {
    #[returns(deref)]
    text: Box<str>,
    #[returns(copy)]
    generics: Option<Generics>,
    #[returns(copy)]
    position: Position,
}

/// A type, and whether it prints as it was written.
pub(super) type ReadType = (Ty, bool);

#[salsa::tracked(returns(copy))]
fn parse_type<'db>(db: &'db dyn SourceDb, key: TypeText<'db>) -> Option<ReadType> {
    let mut parser = TypeParser::new(db, key.text(db), None, param_names(db, key.generics(db)));
    let ty = parser.ty(key.position(db)).ok().filter(|_| parser.scanner.is_at_end())?;
    Some((ty, ty.display(db) == key.text(db)))
}

pub(super) fn param_names(db: &dyn SourceDb, generics: Option<Generics>) -> Vec<Name> {
    generics.into_iter().flat_map(|it| it.params(db)).map(|param| param.name).collect()
}

/// A guess at the length of the type that starts a text. `None` if it may mention an opened type,
/// whose number belongs to one function.
fn likely_type_length(text: &[u8]) -> Option<usize> {
    /// Bounds what a wrong guess costs on a very long line.
    const LONGEST: usize = 4096;
    static NOTABLE: ByteSet = ByteSet::of(b"\"\n/%-(<[{)>]},:$ ");
    let text = &text[..text.len().min(LONGEST)];
    let (mut depth, mut at) = (0_usize, NOTABLE.find(text, 0));
    while let Some(&byte) = text.get(at) {
        match (byte, &text[at + 1..]) {
            (b'"', _) | (b'(', [b'0'..=b'9', ..]) => return None,
            (b'\n' | b'/' | b'%', _) => break,
            (b'-', [b'>', ..]) => at += 1,
            (b'(', [b'%', ..]) | (b'{', [b'\n', ..]) if depth == 0 => break,
            (b'(' | b'<' | b'[' | b'{', _) => depth += 1,
            (b')' | b'>' | b']' | b'}' | b',' | b':' | b'$', _) if depth == 0 => break,
            (b')' | b'>' | b']' | b'}', _) => depth -= 1,
            (b' ', [b't', b'o', b' ', ..] | [b'i' | b'o', b'n', b' ', ..] | [b' ', b' ', ..])
                if depth == 0 =>
            {
                break;
            }
            _ => {}
        }
        at = NOTABLE.find(text, at + 1);
    }
    (depth == 0 && at < LONGEST).then(|| text[..at].trim_ascii_end().len())
}

/// Whether what comes next could be more of the type before it.
fn continues_type(after: &Scanner<'_>) -> bool {
    matches!(after.peek(), b'-' | b'.' | b'&' | b'?' | b'<')
        || ["for", "throws", "async"].iter().any(|word| after.sees(word))
}

/// The last type that was read for each of some pairs of first bytes. The next one is often the same,
/// and then needs neither a search for its end nor a hash.
#[derive(Default)]
pub(super) struct RecentTypes<'t>([Option<(&'t str, Position, ReadType)>; 32]);

impl RecentTypes<'_> {
    fn slot(text: &[u8]) -> usize {
        text.iter().take(2).fold(0, |slot, &byte| 3 * slot + usize::from(byte)) % 32
    }

    /// The length of the recent type that starts a text, if nothing more of a type follows it.
    fn find(&self, text: &[u8], position: Position) -> Option<(usize, ReadType)> {
        let (known, _, read) = self.0[Self::slot(text)].filter(|it| it.1 == position)?;
        let after = text.strip_prefix(known.as_bytes())?;
        matches!(after, [b',' | b')' | b'\n', ..] | [b' ', b' ' | b'/', ..])
            .then_some((known.len(), read))
    }
}

impl FunctionParser<'_, '_> {
    fn read_type(&mut self, position: Position) -> Parsed<ReadType> {
        let (db, scanner, generics) = (self.db, self.types.scanner, self.generics);
        let start = scanner.offset();
        if let Some((length, known)) = self.recent_types.find(scanner.rest(), position)
            && let after = Scanner::starting_at(scanner.text, start + length)
            && !continues_type(&after)
        {
            self.types.scanner = after;
            return Ok(known);
        }
        if let Some(length) = likely_type_length(scanner.rest()) {
            let text = &scanner.text[start..start + length];
            let after = Scanner::starting_at(scanner.text, start + length);
            let parse = || parse_type(db, TypeText::new(db, text, generics, position));
            if !continues_type(&after)
                && let Some(known) = *self.known_types.entry((text, position)).or_insert_with(parse)
            {
                self.recent_types.0[RecentTypes::slot(scanner.rest())] =
                    Some((text, position, known));
                self.types.scanner = after;
                return Ok(known);
            }
        }
        Ok((self.types.ty(position)?, false))
    }

    /// A type, with its place if it may not print as it is written.
    pub fn spelled_type(&mut self, position: Position) -> Parsed<(Ty, Option<Span>)> {
        let start = self.scanner().offset();
        let (ty, is_canonical) = self.read_type(position)?;
        Ok((ty, (!is_canonical).then(|| Span::new(start, self.types.scanner.previous_end()))))
    }

    /// `$T` or `$*T`, with the place of `T` if it may not print as it is written.
    pub fn sil_type(&mut self) -> Parsed<(SilType, Option<Span>)> {
        if !self.scanner().eat("$") {
            return Err(self.scanner().expected("a type, which starts with `$`"));
        }
        let is_address = self.scanner().eat("*");
        let (ty, spelling) = self.spelled_type(Position::Lowered)?;
        if let Some(spelling) = spelling {
            self.map.habits.entry(ty).or_insert(spelling);
        }
        Ok((SilType { ty, is_address }, spelling))
    }

    /// Forgets the spelling of each type that the function also writes in its canonical form.
    pub fn settle_habits(&mut self) {
        if !self.map.habits.is_empty() {
            let lowered = self.known_types.iter().filter(|((_, it), _)| *it == Position::Lowered);
            let read = lowered.filter_map(|(_, read)| *read);
            let canonical: FxHashSet<Ty> = read.filter(|it| it.1).map(|it| it.0).collect();
            self.map.habits.retain(|ty, _| !canonical.contains(ty));
            self.map.habits.shrink_to_fit();
        }
    }
}
