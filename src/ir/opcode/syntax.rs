//! The notation in which the table gives an instruction's syntax.
//!
//! A syntax is a row of elements with spaces between them. The parser stores what it reads in
//! order, operands and immediates apart, and the printer takes them out in the same order.
//!
//! | element | stands for |
//! | --- | --- |
//! | `%`, `%-` | an operand that Swift 6.0 prints with its type, and one that it prints without |
//! | `%*`, `%-*` | all further operands, with commas |
//! | `%1` | the last operand, if just one is left |
//! | `$`, `T` | a SIL type, a formal type |
//! | `$T` | a formal type that is written with a `$` |
//! | `$0`, `$1` | the type of that operand |
//! | `<>` | generic arguments, if any |
//! | `#`, `@`, `B` | a member, a function or global, a block with its arguments |
//! | `N`, `L`, `W` | an index, a literal, a keyword |
//! | `[a\|b]` | these flags, and bracketed attributes that no pass reads |
//! | `VAR`, `OWNERSHIP`, `UUID` | a debug variable if any, `@owned`, the UUID of an opened type |
//! | `SIGNATURE`, `RAW` | a method's formal type, and bracketed text; both are kept as text |
//! | `{ a ; b }`, `{ a }*` | at most one of the choices, and any number of `a` |
//!
//! Anything else stands for itself. `~` before it prints no space, `_` prints one, and `'` quotes.

use std::sync::LazyLock;

use super::{Flag, Opcode};
use crate::ir::{Immediate, Inst, ValueId};

/// An element of an instruction's syntax.
#[derive(Debug)]
pub(crate) enum Element {
    Text { text: &'static str, is_attached: bool },
    Space,
    Operand { is_typed: bool },
    OnlyOperand,
    Operands { is_typed: bool },
    Type,
    FormalType,
    UnloweredType,
    TypeOf(usize),
    GenericArgs,
    Member,
    Symbol,
    Target,
    Index,
    Literal,
    Word,
    Flags(Vec<Flag>),
    Variable,
    Ownership,
    Uuid,
    Signature,
    Raw,
    Group { choices: Vec<Vec<Element>>, repeats: bool },
}

/// The operands and immediates of an instruction that a walk along its syntax has yet to reach.
pub(crate) struct Parts<'a> {
    pub inst: &'a Inst,
    pub operands: &'a [ValueId],
    pub immediates: &'a [Immediate],
}

impl<'a> Parts<'a> {
    pub fn of(inst: &'a Inst) -> Self {
        Parts { inst, operands: inst.operands(), immediates: inst.immediates() }
    }

    /// The choice of a group that comes next. Of several choices, one always does.
    pub fn choose<'e>(&self, choices: &'e [Vec<Element>]) -> Option<&'e [Element]> {
        let fallback = choices.last().filter(|_| choices.len() > 1);
        choices.iter().find(|choice| self.suits(choice)).or(fallback).map(Vec::as_slice)
    }

    /// Whether the first element of a choice that is not fixed text has a part.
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

struct Syntax {
    elements: Vec<Element>,
    bare_arity: Option<usize>,
}

static SYNTAXES: LazyLock<Vec<Syntax>> = LazyLock::new(|| {
    let compile = |opcode: &Opcode| {
        let elements = sequence(&mut opcode.row().syntax.split_whitespace()).0;
        let operands = elements.iter().map(|element| match element {
            Element::Operand { .. } => Some(1),
            Element::Text { .. } | Element::Space | Element::TypeOf(_) | Element::Flags(_) => {
                Some(0)
            }
            _ => None,
        });
        Syntax { bare_arity: operands.sum(), elements }
    };
    Opcode::ALL.iter().map(compile).collect()
});

impl Opcode {
    pub(crate) fn syntax(self) -> &'static [Element] {
        &SYNTAXES[self as usize].elements
    }

    /// The number of its operands, if that is fixed and it needs no immediate.
    pub(crate) fn bare_arity(self) -> Option<usize> {
        SYNTAXES[self as usize].bare_arity
    }

    pub(crate) fn takes_flag(self, flag: Flag) -> bool {
        self.syntax().iter().any(|it| matches!(it, Element::Flags(flags) if flags.contains(&flag)))
    }
}

/// The elements up to the end of a choice, and the word that ends it.
fn sequence(words: &mut dyn Iterator<Item = &'static str>) -> (Vec<Element>, &'static str) {
    let mut elements = Vec::new();
    while let Some(word) = words.next() {
        elements.push(match word {
            ";" | "}" | "}*" => return (elements, word),
            "{" => group(words),
            "_" => Element::Space,
            "%" | "%-" => Element::Operand { is_typed: word == "%" },
            "%*" | "%-*" => Element::Operands { is_typed: word == "%*" },
            "%1" => Element::OnlyOperand,
            "$" => Element::Type,
            "T" => Element::FormalType,
            "$T" => Element::UnloweredType,
            "$0" => Element::TypeOf(0),
            "$1" => Element::TypeOf(1),
            "<>" => Element::GenericArgs,
            "#" => Element::Member,
            "@" => Element::Symbol,
            "B" => Element::Target,
            "N" => Element::Index,
            "L" => Element::Literal,
            "W" => Element::Word,
            "VAR" => Element::Variable,
            "OWNERSHIP" => Element::Ownership,
            "UUID" => Element::Uuid,
            "SIGNATURE" => Element::Signature,
            "RAW" => Element::Raw,
            _ if word.len() > 1 && word.starts_with('[') => {
                let names = word[1..word.len() - 1].split_terminator('|');
                Element::Flags(
                    names.map(|name| Flag::from_name(name).expect("a known flag")).collect(),
                )
            }
            _ => Element::Text {
                text: word.trim_start_matches(['~', '\'']),
                is_attached: word.starts_with('~') || matches!(word, "," | ")" | "]" | "'}"),
            },
        });
    }
    (elements, "")
}

fn group(words: &mut dyn Iterator<Item = &'static str>) -> Element {
    let mut choices = Vec::new();
    loop {
        let (choice, end) = sequence(words);
        choices.push(choice);
        if end != ";" {
            return Element::Group { choices, repeats: end == "}*" };
        }
    }
}
