//! Prints an instruction by the syntax in its row of the opcode table.

use std::fmt::Write;

use super::{Dialect, FunctionPrinter, is_string, symbol};
use crate::ir::opcode::syntax::{Element, Parts};
use crate::ir::{Flag, Immediate, InstId, Opcode, Origin, Ty, TypePrinter, Variable, quoted};
use crate::text::scanner::on_one_line;
use crate::text::source_map::{InstSource, Source};

/// What is still to be printed of an instruction.
struct Rest<'a> {
    parts: Parts<'a>,
    origin: Origin,
}

impl<'a> Rest<'a> {
    fn next_immediate(&mut self) -> Option<&'a Immediate> {
        self.parts.immediates.split_off_first()
    }
}

impl FunctionPrinter<'_> {
    pub(super) fn inst(&mut self, id: InstId) {
        let (inst, origin, results) = (&self.body[id], self.body.origin(id), self.body.results(id));
        let count = results.len();
        for (position, result) in results.enumerate() {
            if count > 1 {
                self.text(if position > 0 { ", " } else { "(" });
            }
            self.define(result);
        }
        match count {
            0 => {}
            1 => self.text(" = "),
            _ => self.text(") = "),
        }
        self.text(inst.opcode().name());
        let mut rest = Rest { parts: Parts::of(inst), origin };
        // Every version of Swift reads the operand of these with its type.
        let dialect = self.dialect;
        if matches!(inst.opcode(), Opcode::InitExistentialRef | Opcode::WitnessMethod) {
            self.dialect = Dialect::OperandTypes;
        }
        self.elements(inst.opcode().syntax(), &mut rest);
        self.dialect = dialect;
        self.defined += u32::from(count > 0);
        if let Some(ownership) = inst.forwarding() {
            self.out.extend([", forwarding: @", ownership.name()]);
        }
        if let Some(place) = self.source.and_then(|source| source.debug_info(origin)) {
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
                    if let Some(&value) = rest.parts.operands.split_off_first() {
                        self.space();
                        self.operand(
                            value,
                            !matches!(element, Element::Operand { is_typed: false }),
                        );
                    }
                }
                Element::Operands { is_typed } if !rest.parts.operands.is_empty() => {
                    self.space();
                    self.remaining_operands(rest, *is_typed);
                }
                Element::Operands { .. } => {}
                Element::TypeOf(operand) => {
                    self.space();
                    rest.parts
                        .inst
                        .operands()
                        .get(*operand)
                        .into_iter()
                        .for_each(|&it| self.sil_type(self.body.ty(it)));
                }
                Element::GenericArgs => self.generic_args(rest),
                Element::Flags(allowed) => self.flags(allowed, rest),
                Element::Variable => {
                    if let Some(variable) = rest.parts.inst.variable() {
                        self.variable(variable, rest.origin);
                    }
                }
                Element::Group { choices, repeats } => {
                    while let Some(choice) = rest.parts.choose(choices) {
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
                self.sigil(ty);
                self.spelled(ty.ty, rest);
            }
            Immediate::FormalType(ty) | Immediate::GenericArg(ty) => self.spelled(ty, rest),
            Immediate::Member(name) => self.out.extend(["#", name.as_str(db)]),
            Immediate::Symbol(name) => self.out.extend(["@", &symbol(name.as_str(db))]),
            Immediate::Literal(text) | Immediate::Word(text) | Immediate::Text(text) => {
                self.text(text.as_str(db))
            }
            Immediate::Attribute(text) => self.out.extend(["[", text.as_str(db), "]"]),
            Immediate::Index(index) => self.number(index),
            Immediate::Ownership(ownership) => self.out.extend(["@", ownership.name()]),
            Immediate::Opened(id) => TypePrinter { db, out: self.out, uuids: &self.uuids }.uuid(id),
            Immediate::Target(block, count) => {
                self.label(block);
                if let Some(args) =
                    rest.parts.operands.split_off(..count as usize).filter(|args| !args.is_empty())
                {
                    self.text("(");
                    self.operands(args, true);
                    self.text(")");
                }
                // Its profile counts.
                if let Some(Immediate::Text(_)) = rest.parts.immediates.first() {
                    self.immediate(rest);
                }
            }
            Immediate::Variable(_)
            | Immediate::Forwarding(_)
            | Immediate::Specialization(_)
            | Immediate::Instance(_) => {}
        }
    }

    fn generic_args(&mut self, rest: &mut Rest<'_>) {
        let mut is_first = true;
        while let Some(&Immediate::GenericArg(ty)) = rest.parts.immediates.first() {
            rest.next_immediate();
            self.text(if std::mem::take(&mut is_first) { "<" } else { ", " });
            self.spelled(ty, rest);
        }
        if !is_first {
            self.text(">");
        }
    }

    fn flags(&mut self, allowed: &[Flag], rest: &mut Rest<'_>) {
        for flag in rest.parts.inst.flags().iter().filter(|flag| allowed.contains(flag)) {
            self.out.extend([" [", flag.name(), "]"]);
        }
        while let Some(Immediate::Attribute(_)) = rest.parts.immediates.first() {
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

    /// Prints the type of the immediate that was last taken, as its source spelled it.
    fn spelled(&mut self, ty: Ty, rest: &Rest<'_>) {
        let key =
            (rest.origin, rest.parts.inst.immediates().len() - rest.parts.immediates.len() - 1);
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

    /// An index that comes next counts the operands before an `object`'s tail elements.
    fn remaining_operands(&mut self, rest: &mut Rest<'_>, is_typed: bool) {
        if let Some(&Immediate::Index(count)) = rest.parts.immediates.first()
            && let Some(stored) = rest.parts.operands.split_off(..count as usize)
        {
            self.operands(stored, is_typed);
            self.text(if stored.is_empty() { "[tail_elems] " } else { ", [tail_elems] " });
        }
        self.operands(std::mem::take(&mut rest.parts.operands), is_typed);
    }
}

fn variable_name(name: &str) -> String {
    Some(["\"", name, "\""].concat()).filter(|it| is_string(it)).unwrap_or_else(|| quoted(name))
}
