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

impl Opcode {
    pub(crate) fn syntax(self) -> &'static [Element] {
        static SYNTAXES: LazyLock<Vec<Vec<Element>>> = LazyLock::new(|| {
            let compile = |opcode: &Opcode| sequence(&mut opcode.row().syntax.split_whitespace()).0;
            Opcode::ALL.iter().map(compile).collect()
        });
        &SYNTAXES[self as usize]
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
