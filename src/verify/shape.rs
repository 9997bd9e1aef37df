//! Whether an instruction has the operands and immediates that its syntax calls for, and no others.

use crate::ir::opcode::syntax::{Element, Parts};
use crate::ir::{Immediate, Inst, Opcode};

/// What is wrong with an instruction's parts. It completes a sentence that starts with its name.
pub(super) fn fault(inst: &Inst) -> Option<String> {
    if inst.immediates().is_empty() && inst.opcode().bare_arity() == Some(inst.operands().len()) {
        return None;
    }
    let mut matcher = Matcher { rest: Parts::of(inst), has_variable: false };
    let result = matcher.elements(inst.opcode().syntax());
    let (operands, spare) = (inst.operands().len(), matcher.rest.operands.len());
    match result {
        Err(Mismatch::Operand) => Some(format!("needs more operands than {operands}")),
        Err(Mismatch::Immediate { wanted, found: None }) => Some(format!("lacks {wanted}")),
        Err(Mismatch::Immediate { wanted, found: Some(found) }) => {
            Some(format!("has {} where it needs {wanted}", describe(found)))
        }
        Ok(()) if spare > 0 => {
            Some(format!("has {operands} operands, where it takes {}", operands - spare))
        }
        Ok(()) => {
            let is_spare = |immediate: &&Immediate| match immediate {
                Immediate::Variable(_) => !matcher.has_variable,
                Immediate::Specialization(_) | Immediate::Instance(_) => inst.symbol().is_none(),
                other => !matches!(other, Immediate::Forwarding(_)),
            };
            let spare = matcher.rest.immediates.iter().find(is_spare)?;
            Some(format!("has {} that it does not take", describe(spare)))
        }
    }
}

enum Mismatch<'a> {
    Operand,
    Immediate { wanted: &'static str, found: Option<&'a Immediate> },
}

/// Takes the parts in the order in which the printer does.
struct Matcher<'a> {
    rest: Parts<'a>,
    has_variable: bool,
}

impl<'a> Matcher<'a> {
    fn elements(&mut self, elements: &[Element]) -> Result<(), Mismatch<'a>> {
        elements.iter().try_for_each(|element| self.element(element))
    }

    fn element(&mut self, element: &Element) -> Result<(), Mismatch<'a>> {
        let wanted = match element {
            Element::Text { .. } | Element::Space | Element::TypeOf(_) => return Ok(()),
            Element::Operand { .. } | Element::OnlyOperand => return self.operands(1),
            Element::Operands { .. } => {
                // An `object` says how many of its operands come before its tail elements.
                if self.rest.inst.opcode() == Opcode::Object {
                    self.skip(|it| matches!(it, Immediate::Index(_)));
                }
                return self.operands(self.rest.operands.len());
            }
            Element::GenericArgs => {
                while self.skip(|it| matches!(it, Immediate::GenericArg(_))) {}
                return Ok(());
            }
            Element::Flags(_) => {
                while self.skip(|it| matches!(it, Immediate::Attribute(_))) {}
                return Ok(());
            }
            Element::Variable => {
                self.has_variable = true;
                return Ok(());
            }
            Element::Group { choices, repeats } => {
                while let Some(choice) = self.rest.choose(choices) {
                    self.elements(choice)?;
                    if !repeats {
                        break;
                    }
                }
                return Ok(());
            }
            Element::Type | Element::UnloweredType => TYPE,
            Element::FormalType => FORMAL_TYPE,
            Element::Member => MEMBER,
            Element::Symbol => SYMBOL,
            Element::Target => TARGET,
            Element::Index => INDEX,
            Element::Literal => LITERAL,
            Element::Word => WORD,
            Element::Ownership => OWNERSHIP,
            Element::Uuid => OPENED,
            Element::Signature | Element::Raw => TEXT,
        };
        let found = self.rest.immediates.split_off_first();
        match found.filter(|it| describe(it) == wanted) {
            Some(&Immediate::Target(_, arguments)) => {
                // Its profile counts.
                self.skip(|it| matches!(it, Immediate::Text(_)));
                self.operands(arguments as usize)
            }
            Some(_) => Ok(()),
            None => Err(Mismatch::Immediate { wanted, found }),
        }
    }

    fn operands(&mut self, count: usize) -> Result<(), Mismatch<'a>> {
        self.rest.operands.split_off(..count).map(drop).ok_or(Mismatch::Operand)
    }

    /// Takes the next immediate if it is of a kind, and says whether it was.
    fn skip(&mut self, is_skipped: fn(&Immediate) -> bool) -> bool {
        self.rest.immediates.first().is_some_and(is_skipped)
            && self.rest.immediates.split_off_first().is_some()
    }
}

const TYPE: &str = "a type";
const FORMAL_TYPE: &str = "a formal type";
const MEMBER: &str = "a member";
const SYMBOL: &str = "a symbol";
const TARGET: &str = "a target";
const INDEX: &str = "an index";
const LITERAL: &str = "a literal";
const WORD: &str = "a keyword";
const OWNERSHIP: &str = "an ownership";
const OPENED: &str = "the number of an opened type";
const TEXT: &str = "a text";

fn describe(immediate: &Immediate) -> &'static str {
    match immediate {
        Immediate::Type(_) => TYPE,
        Immediate::FormalType(_) => FORMAL_TYPE,
        Immediate::GenericArg(_) => "a generic argument",
        Immediate::Member(_) => MEMBER,
        Immediate::Symbol(_) => SYMBOL,
        Immediate::Target(..) => TARGET,
        Immediate::Index(_) => INDEX,
        Immediate::Literal(_) => LITERAL,
        Immediate::Word(_) => WORD,
        Immediate::Text(_) => TEXT,
        Immediate::Attribute(_) => "an attribute",
        Immediate::Variable(_) => "a variable",
        Immediate::Ownership(_) => OWNERSHIP,
        Immediate::Opened(_) => OPENED,
        Immediate::Forwarding(_) => "a forwarded ownership",
        Immediate::Specialization(_) | Immediate::Instance(_) => "a specialization",
    }
}
