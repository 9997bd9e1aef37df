//! Prints a function version as SIL, each instruction by the syntax in its row of the opcode table.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::scanner::{is_word_byte, on_one_line, string_end};
use super::source_map::{InstSource, Source};
use super::{SourceDb, SymbolSource, parse_initializer};
use crate::Db;
use crate::ir::opcode::syntax::Element;
use crate::ir::{
    BlockId, Body, Flag, Function, Immediate, Inst, InstId, Origin, Ownership, ParamAttributes,
    SilType, Ty, TypePrinter, ValueId, ValueMap, Variable, index, quoted,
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

/// The operands and immediates of an instruction that are still to be printed.
struct Rest<'a> {
    inst: &'a Inst,
    origin: Origin,
    operands: &'a [ValueId],
    immediates: &'a [Immediate],
}

impl<'a> Rest<'a> {
    fn next_immediate(&mut self) -> Option<&'a Immediate> {
        self.immediates.split_off_first()
    }

    /// Whether the first element of a choice that is not fixed text has something to print.
    fn suits(&self, choice: &[Element]) -> bool {
        let next = self.immediates.first();
        match choice.iter().find(|element| !matches!(element, Element::Text { .. })) {
            Some(Element::Operand { .. } | Element::Operands { .. }) => !self.operands.is_empty(),
            Some(Element::OnlyOperand) => self.operands.len() == 1,
            // The last type of an `alloc_ref` is the class, and no tail element.
            Some(Element::Type)
                if matches!(choice.first(), Some(Element::Text { text: "[", .. })) =>
            {
                self.immediates.len() > 1 && matches!(next, Some(Immediate::Type(_)))
            }
            Some(Element::Type) => matches!(next, Some(Immediate::Type(_))),
            Some(Element::FormalType) => self.inst.formal_types().count() > 1,
            Some(Element::Member) => matches!(next, Some(Immediate::Member(_))),
            Some(Element::Target) => matches!(next, Some(Immediate::Target(..))),
            Some(Element::Literal) => matches!(next, Some(Immediate::Literal(_))),
            Some(Element::Signature | Element::Raw) => matches!(next, Some(Immediate::Text(_))),
            _ => false,
        }
    }
}

/// Appends one function to a text. Values and blocks are numbered afresh, as Swift does it.
pub(crate) struct FunctionPrinter<'a> {
    db: &'a dyn Db,
    function: Function<'a>,
    body: &'a Body,
    /// Where locations, UUIDs and spellings come from.
    source: Option<Source<'a>>,
    dialect: Dialect,
    numbers: ValueMap<u32>,
    uuids: Vec<&'a str>,
    /// Where each type has been printed before.
    printed: FxHashMap<Ty, Range<usize>>,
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
        let numbers = body.printed_numbers();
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

    fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn number(&mut self, prefix: &str, number: u32) {
        self.out.extend([prefix, itoa::Buffer::new().format(number)]);
    }

    /// A space, unless the text so far ends in an opening bracket.
    fn space(&mut self) {
        if !self.out.ends_with(['(', '[', '{', ' ']) {
            self.text(" ");
        }
    }

    fn ty(&mut self, ty: Ty) {
        if let Some(range) = self.printed.get(&ty) {
            return self.out.extend_from_within(range.clone());
        }
        let start = self.out.len();
        TypePrinter { db: self.db, out: self.out, uuids: &self.uuids }.ty(ty);
        self.printed.insert(ty, start..self.out.len());
    }

    fn sil_type(&mut self, ty: SilType) {
        self.text(if ty.is_address { "$*" } else { "$" });
        match self.source.and_then(|it| Some(it.map.habits.get(&ty.ty)?.of(it.text))) {
            Some(habit) => self.text(&on_one_line(habit)),
            None => self.ty(ty.ty),
        }
    }

    /// Prints the type of the immediate that was last taken, as its source spelled it.
    fn spelled(&mut self, ty: Ty, rest: &Rest<'_>) {
        let key = (rest.origin, rest.inst.immediates().len() - rest.immediates.len() - 1);
        let spelling = self.source.and_then(|source| {
            let spellings = &source.map.spellings;
            let found = spellings
                .get(spellings.binary_search_by_key(&key, |it| (it.origin, it.immediate)).ok()?)?;
            (found.ty == ty).then(|| found.text.of(source.text))
        });
        match spelling {
            Some(text) => self.text(&on_one_line(text)),
            None => self.ty(ty),
        }
    }

    fn value(&mut self, value: ValueId) {
        match (self.numbers.get(value), self.source) {
            _ if self.initial_value == Some(value) => self.text("%initval"),
            (Some(_), Some(source)) if self.is_listing => {
                self.text(source.value_name(value).unwrap_or("%_"))
            }
            (Some(&number), _) => self.number("%", number),
            (None, _) => self.text("undef"),
        }
    }

    fn label(&mut self, block: BlockId) {
        match self.source.filter(|_| self.is_listing).and_then(|source| source.block_name(block)) {
            Some(label) => self.text(label),
            None => self.number("bb", index(block) as u32),
        }
    }

    fn operand(&mut self, value: ValueId, is_typed: bool) {
        self.value(value);
        let ty = self.body.ty(value);
        let is_defined = self.numbers.get(value).is_some_and(|&number| number < self.defined);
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
            self.text(if position > 0 { ", " } else { "" });
            self.operand(value, is_typed);
        }
    }

    /// An index that comes next counts the operands before an `object`'s tail elements.
    fn remaining_operands(&mut self, rest: &mut Rest<'_>, is_typed: bool) {
        if let Some(&Immediate::Index(count)) = rest.immediates.first()
            && let Some(stored) = rest.operands.split_off(..count as usize)
        {
            self.operands(stored, is_typed);
            self.text(if stored.is_empty() { "[tail_elems] " } else { ", [tail_elems] " });
        }
        self.operands(std::mem::take(&mut rest.operands), is_typed);
    }

    fn define(&mut self, value: ValueId) {
        self.value(value);
        self.defined = self.numbers[value];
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

    fn inst(&mut self, id: InstId) {
        let (inst, origin, results) = (&self.body[id], self.body.origin(id), self.body.results(id));
        let count = results.len();
        for (position, result) in results.enumerate() {
            self.text(if position > 0 {
                ", "
            } else if count > 1 {
                "("
            } else {
                ""
            });
            self.define(result);
        }
        self.text(["", " = ", ") = "][count.min(2)]);
        self.text(inst.opcode().name());
        let mut rest =
            Rest { inst, origin, operands: inst.operands(), immediates: inst.immediates() };
        self.elements(inst.opcode().syntax(), &mut rest);
        self.defined += u32::from(count > 0);
        if let Some(ownership) = inst.forwarding() {
            self.out.extend([", forwarding: @", ownership.name()]);
        }
        if let Some(place) = self.source.and_then(|source| source.inst(origin)) {
            self.debug_info(place);
        }
    }

    fn debug_info(&mut self, place: InstSource) {
        let Some(Source { text, .. }) = self.source.filter(|_| !self.is_listing) else { return };
        let (loc, scope) = (place.loc.of(text), place.scope.of(text));
        if !loc.is_empty() {
            self.out.extend([", ", &on_one_line(loc)]);
        }
        // A scope belongs to one function, and a copy has none of its own.
        if !scope.is_empty() && self.function.header(self.db).cloned_from.is_none() {
            self.out.extend([", scope ", scope]);
        }
    }

    fn elements(&mut self, elements: &[Element], rest: &mut Rest<'_>) {
        for element in elements {
            match element {
                Element::Text { text, is_attached } => {
                    if !is_attached {
                        self.space();
                    }
                    self.text(text);
                }
                Element::Space => self.space(),
                Element::Operand { .. } | Element::OnlyOperand => {
                    if let Some(&value) = rest.operands.split_off_first() {
                        self.space();
                        self.operand(
                            value,
                            !matches!(element, Element::Operand { is_typed: false }),
                        );
                    }
                }
                Element::Operands { is_typed } if !rest.operands.is_empty() => {
                    self.space();
                    self.remaining_operands(rest, *is_typed);
                }
                Element::Operands { .. } => {}
                Element::TypeOf(operand) => {
                    self.space();
                    rest.inst
                        .operands()
                        .get(*operand)
                        .into_iter()
                        .for_each(|&it| self.sil_type(self.body.ty(it)));
                }
                Element::GenericArgs => self.generic_args(rest),
                Element::Flags(allowed) => self.flags(allowed, rest),
                Element::Variable => {
                    if let Some(variable) = rest.inst.variable() {
                        self.variable(variable, rest.origin);
                    }
                }
                Element::Group { choices, repeats } => {
                    let fallback = choices.last().filter(|_| choices.len() > 1);
                    while let Some(choice) =
                        choices.iter().find(|choice| rest.suits(choice)).or(fallback)
                    {
                        self.elements(choice, rest);
                        if !repeats {
                            break;
                        }
                    }
                }
                _ => self.immediate(rest),
            }
        }
    }

    fn immediate(&mut self, rest: &mut Rest<'_>) {
        let db = self.db;
        let Some(immediate) = rest.next_immediate() else { return };
        self.space();
        match *immediate {
            Immediate::Type(ty) => {
                self.text(if ty.is_address { "$*" } else { "$" });
                self.spelled(ty.ty, rest);
            }
            Immediate::FormalType(ty) | Immediate::GenericArg(ty) => self.spelled(ty, rest),
            Immediate::Member(name) => self.out.extend(["#", name.as_str(db)]),
            Immediate::Symbol(name) => self.out.extend(["@", &symbol(name.as_str(db))]),
            Immediate::Literal(text) | Immediate::Word(text) | Immediate::Text(text) => {
                self.text(text.as_str(db))
            }
            Immediate::Attribute(text) => self.out.extend(["[", text.as_str(db), "]"]),
            Immediate::Index(index) => self.number("", index),
            Immediate::Ownership(ownership) => self.out.extend(["@", ownership.name()]),
            Immediate::Opened(id) => TypePrinter { db, out: self.out, uuids: &self.uuids }.uuid(id),
            Immediate::Target(block, count) => {
                self.label(block);
                if let Some(args) =
                    rest.operands.split_off(..count as usize).filter(|args| !args.is_empty())
                {
                    self.text("(");
                    self.operands(args, true);
                    self.text(")");
                }
                // Its profile counts.
                if let Some(Immediate::Text(_)) = rest.immediates.first() {
                    self.immediate(rest);
                }
            }
            Immediate::Variable(_) | Immediate::Forwarding(_) | Immediate::Specialization(_) => {}
        }
    }

    fn generic_args(&mut self, rest: &mut Rest<'_>) {
        let mut is_first = true;
        while let Some(&Immediate::GenericArg(ty)) = rest.immediates.first() {
            rest.next_immediate();
            self.text(if std::mem::take(&mut is_first) { "<" } else { ", " });
            self.spelled(ty, rest);
        }
        self.text(if is_first { "" } else { ">" });
    }

    fn flags(&mut self, allowed: &[Flag], rest: &mut Rest<'_>) {
        for flag in rest.inst.flags().iter().filter(|flag| allowed.contains(flag)) {
            self.out.extend([" [", flag.name(), "]"]);
        }
        while let Some(Immediate::Attribute(_)) = rest.immediates.first() {
            self.immediate(rest);
        }
    }

    fn variable(&mut self, variable: &Variable, origin: Origin) {
        let db = self.db;
        self.text(variable.is_let.map_or("", |is_let| if is_let { ", let" } else { ", var" }));
        if let Some(name) = variable.name {
            let places = self.source.map_or(&[][..], |source| &source.map.variables);
            let place = places
                .binary_search_by_key(&origin, |&(origin, _)| origin)
                .ok()
                .map(|found| places[found].1);
            let opening = if place.is_some() { ", (name " } else { ", name " };
            self.out.extend([opening, &variable_name(name.as_str(db))]);
            if let Some(place) = place {
                self.debug_info(place);
                self.text(")");
            }
        }
        if let Some(argument) = variable.argument {
            _ = write!(self.out, ", argno {argument}");
        }
        self.text(if variable.is_implicit { ", implicit" } else { "" });
        if let Some(ty) = variable.ty {
            self.text(", type ");
            self.sil_type(ty);
        }
        self.out.extend(variable.expression.iter().flat_map(|it| [", expr ", it.as_str(db)]));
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

fn variable_name(name: &str) -> String {
    Some(["\"", name, "\""].concat()).filter(|it| is_string(it)).unwrap_or_else(|| quoted(name))
}
