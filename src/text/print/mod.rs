//! Prints a function version as SIL: its header, its blocks, and the values and types in them.

mod inst;

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::lexical::{is_word_byte, string_end};
use super::scanner::on_one_line;
use super::source_map::Source;
use super::{SourceDb, SymbolSource, parse_initializer};
use crate::Db;
use crate::ir::{
    BlockId, Body, Function, InstId, Ownership, ParamAttributes, SilType, Ty, TypePrinter, ValueId,
    index, quoted,
};

/// How operands are written.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[non_exhaustive]
pub enum Dialect {
    /// `copy_value %0 : $T`, which every version of Swift reads.
    #[default]
    OperandTypes,
    /// `copy_value %0`, as Swift 6.1 and later print it.
    NoOperandTypes,
}

/// Where each type stands in a text already. An opened type is left out, since its UUID belongs to
/// one function.
pub(crate) type PrintedTypes = FxHashMap<Ty, Range<usize>>;

/// Appends one function to a text. Values and blocks are numbered afresh, as Swift does it.
pub(crate) struct FunctionPrinter<'a> {
    db: &'a dyn Db,
    function: Function<'a>,
    body: &'a Body,
    /// Where locations, UUIDs and spellings come from.
    source: Option<Source<'a>>,
    dialect: Dialect,
    /// By the index of a value.
    numbers: Vec<Option<u32>>,
    uuids: Vec<&'a str>,
    printed: PrintedTypes,
    /// Values with a smaller number are defined further up.
    defined: u32,
    /// Values and blocks keep the names of the source, and locations are left out.
    is_listing: bool,
    /// The last value of a static initializer.
    initial_value: Option<ValueId>,
    out: &'a mut String,
}

/// Appends a `sil_global`, with its static initializer in a dialect, and the comments after it.
pub(crate) fn print_global(
    db: &dyn SourceDb,
    global: SymbolSource,
    dialect: Dialect,
    out: &mut String,
) {
    let text = global.text(db).as_deref().unwrap_or_default();
    match parse_initializer(db, global).filter(|it| it.function.body(db).blocks().len() == 1) {
        Some(parsed) => {
            let source = Source { text, map: &parsed.map };
            FunctionPrinter::new(db, parsed.function, Some(source), dialect, out).global(source);
        }
        None => out.push_str(text),
    }
}

impl<'a> FunctionPrinter<'a> {
    pub fn new(
        db: &'a dyn Db,
        function: Function<'a>,
        source: Option<Source<'a>>,
        dialect: Dialect,
        out: &'a mut String,
    ) -> Self {
        let body = function.body(db);
        let uuids =
            source.iter().flat_map(|it| it.map.uuids.iter().map(|span| span.of(it.text))).collect();
        let numbers = body.numbers_in_print();
        FunctionPrinter {
            db,
            function,
            body,
            source,
            dialect,
            numbers,
            uuids,
            printed: FxHashMap::default(),
            defined: 0,
            is_listing: false,
            initial_value: None,
            out,
        }
    }

    /// Makes a printer of single lines. It must have been given a source only with that source's own version.
    pub fn for_listing(self) -> Self {
        FunctionPrinter { is_listing: true, ..self }
    }

    pub fn block_line(&mut self, block: BlockId) -> &str {
        let start = self.out.len();
        self.block_header(block);
        &self.out[start..]
    }

    pub fn inst_line(&mut self, inst: InstId) -> &str {
        let start = self.out.len();
        self.inst(inst);
        &self.out[start..]
    }

    /// Prints up to the closing brace, with no line break after it.
    pub fn function(mut self) {
        self.head_and_body();
    }

    /// The same after other functions in one text, whose types it copies.
    pub fn function_after(mut self, printed: &mut PrintedTypes) {
        self.printed = std::mem::take(printed);
        self.head_and_body();
        *printed = self.printed;
    }

    fn head_and_body(&mut self) {
        let (db, header) = (self.db, self.function.header(self.db));
        self.text("sil ");
        self.out.extend(header.linkage.iter().flat_map(|it| [it.as_str(db), " "]));
        let attributes = header.attributes.iter().map(|it| it.as_str(db));
        let implied = (header.is_ossa && !header.has_attribute(db, "ossa")).then_some("ossa");
        self.out.extend(attributes.chain(implied).flat_map(|it| ["[", it, "] "]));
        self.out.extend(["@", &symbol(self.function.name(db).as_str(db)), " : "]);
        self.sil_type(header.ty.object());
        let count = self.source.map_or("", |it| it.map.prologue.of(it.text));
        if !count.is_empty() {
            self.out.extend([" ", &on_one_line(count)]);
        }
        if self.body.is_empty() && header.effects.is_empty() {
            return;
        }
        self.text(" {\n");
        self.out.extend(header.effects.iter().flat_map(|it| ["[", it.as_str(db), "]\n"]));
        for block in self.body.blocks() {
            self.text(if index(block) > 0 { "\n" } else { "" });
            self.block_header(block);
            self.text("\n");
            for inst in self.body.insts_of(block) {
                self.text("  ");
                self.inst(inst);
                self.text("\n");
            }
        }
        self.text("}");
    }

    /// Prints a global from its source, and its static initializer from the body.
    fn global(mut self, source: Source<'_>) {
        self.out.extend([source.map.prologue.of(source.text), " = {\n"]);
        self.initial_value = self.body.insts().next_back().and_then(|last| self.body.result(last));
        for inst in self.body.insts() {
            self.text("  ");
            self.inst(inst);
            self.text("\n");
        }
        self.out.extend(["}", source.trailer()]);
    }

    /// Inlined, so that a constant text takes no call of `memcpy`.
    #[inline(always)]
    fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn number(&mut self, number: u32) {
        if number >= 10 {
            self.number(number / 10);
        }
        self.out.push(char::from(b'0' + (number % 10) as u8));
    }

    /// A space, unless the text so far ends in an opening bracket.
    fn space(&mut self) {
        if !matches!(self.out.as_bytes().last(), Some(b'(' | b'[' | b'{' | b' ')) {
            self.text(" ");
        }
    }

    fn ty(&mut self, ty: Ty) {
        if let Some(range) = self.printed.get(&ty) {
            return self.out.extend_from_within(range.clone());
        }
        let start = self.out.len();
        TypePrinter { db: self.db, out: self.out, uuids: &self.uuids }.ty(ty);
        if !ty.summary(self.db).has_opened {
            self.printed.insert(ty, start..self.out.len());
        }
    }

    fn sigil(&mut self, ty: SilType) {
        self.text("$");
        if ty.is_address {
            self.text("*");
        }
    }

    fn sil_type(&mut self, ty: SilType) {
        self.sigil(ty);
        match self.source.and_then(|it| Some(it.map.habits.get(&ty.ty)?.of(it.text))) {
            Some(habit) => self.text(&on_one_line(habit)),
            None => self.ty(ty.ty),
        }
    }

    fn value(&mut self, value: ValueId) {
        match (self.numbers[index(value)], self.source) {
            _ if self.initial_value == Some(value) => self.text("%initval"),
            (Some(_), Some(source)) if self.is_listing => {
                self.text(source.value_name(value).unwrap_or("%_"))
            }
            (Some(number), _) => {
                self.text("%");
                self.number(number);
            }
            (None, _) => self.text("undef"),
        }
    }

    fn label(&mut self, block: BlockId) {
        match self.source.filter(|_| self.is_listing).and_then(|source| source.block_name(block)) {
            Some(label) => self.text(label),
            None => {
                self.text("bb");
                self.number(index(block) as u32);
            }
        }
    }

    fn operand(&mut self, value: ValueId, is_typed: bool) {
        self.value(value);
        let ty = self.body.ty(value);
        let is_defined = self.numbers[index(value)].is_some_and(|number| number < self.defined);
        if is_typed
            && (self.dialect == Dialect::OperandTypes || !is_defined)
            && !ty.ty.has_unknown(self.db)
        {
            self.text(" : ");
            self.sil_type(ty);
        }
    }

    fn operands(&mut self, values: &[ValueId], is_typed: bool) {
        for (position, &value) in values.iter().enumerate() {
            if position > 0 {
                self.text(", ");
            }
            self.operand(value, is_typed);
        }
    }

    fn define(&mut self, value: ValueId) {
        self.value(value);
        self.defined = self.numbers[index(value)].unwrap_or(self.defined);
    }

    fn block_header(&mut self, block: BlockId) {
        self.label(block);
        let params = self.body.params(block);
        for (position, &param) in params.iter().enumerate() {
            self.text(if position > 0 { ", " } else { "(" });
            self.define(param);
            self.defined += 1;
            self.text(" : ");
            let (ownership, attributes) =
                (self.body[param].declared_ownership(), self.body[param].attributes());
            let words = ParamAttributes::SPELLINGS
                .iter()
                .filter(|(it, _)| attributes.contains(*it))
                .map(|&(_, word)| word);
            let is_written = ownership != Ownership::None
                && !attributes.contains(ParamAttributes::IMPLIED_OWNERSHIP);
            self.out.extend(
                words.chain(is_written.then(|| ownership.name())).flat_map(|word| ["@", word, " "]),
            );
            self.sil_type(self.body.ty(param));
        }
        self.text(if params.is_empty() { ":" } else { "):" });
    }
}

/// Whether a text is one SIL string, quotes included.
fn is_string(text: &str) -> bool {
    text.starts_with('"') && string_end(text.as_bytes(), 0) == Ok(text.len())
}

/// A name that was read from text prints as it was written. A host's may need quotes.
fn symbol(name: &str) -> Cow<'_, str> {
    let is_plain = !name.is_empty() && name.bytes().all(|it| is_word_byte(it) || it == b'.');
    if is_plain || is_string(name) { Cow::Borrowed(name) } else { Cow::Owned(quoted(name)) }
}
