//! Steps that compute a value of others.

use super::Machine;
use crate::interpret::bits::{Bits, Span};
use crate::interpret::layout::Shape;
use crate::interpret::memory::{Kind, Pointer};
use crate::interpret::op::{Arms, Register, Subject, ValueOp};
use crate::interpret::stop::{Fault, Result};

impl<'db> Machine<'_, 'db> {
    #[inline]
    pub(super) fn value_op(&mut self, op: &'db ValueOp, result: Register) -> Result<()> {
        let value = match op {
            ValueOp::Constant(bytes) => Bits::Small(*bytes),
            ValueOp::String(text) => Bits::new(match self.state.literals.get(&**text) {
                Some(&known) => known,
                None => {
                    let literal = self.literal(text)?;
                    self.state.literals.insert(text, literal);
                    literal
                }
            }),
            ValueOp::Function(symbol) => Bits::new(self.state.linker.symbols.number(*symbol)),
            ValueOp::Metatype(ty) => Bits::new(self.state.linker.types.number(*ty)),
            ValueOp::Forward(operand) => self.pass(*operand)?,
            ValueOp::Use(operand) => return self.pass(*operand).map(drop),
            ValueOp::Aggregate { size, parts, tag } => {
                let mut value = Bits::zeros(*size);
                for &(operand, span) in parts {
                    value.set_part(span, &self.get(operand, span.size)?);
                }
                if let Some((span, tag)) = *tag {
                    value.set_part(span, &Bits::new(tag));
                }
                value
            }
            ValueOp::Extract(operand, span) => self.get(*operand, span.size)?.part(*span),
            ValueOp::Destructure(operand, layout) => {
                let whole = self.get(*operand, layout.size)?;
                for (register, field) in (result..).zip(layout.fields()) {
                    self.set(register, whole.part(field.span()));
                }
                return Ok(());
            }
            ValueOp::Payload(subject, wanted) => {
                let (value, case) = self.case_of(subject)?;
                if case != *wanted {
                    return Err(Fault::undefined(
                        "the enum has another case than the one that is taken",
                    ));
                }
                subject.payload(value, case)
            }
            ValueOp::Select(subject, arms) => {
                let (_, case) = self.case_of(subject)?;
                self.pass(*arms.choose(case)?.0)?
            }
            ValueOp::Copy { value, layout, has_result } => {
                let value = self.get(*value, layout.size)?;
                self.retain(layout, value.bytes())?;
                if !has_result {
                    return Ok(());
                }
                value
            }
            ValueOp::Destroy(operand, layout, deinit) => {
                let value = self.get(*operand, layout.size)?;
                self.destroy(layout, value.bytes(), *deinit);
                return Ok(());
            }
            ValueOp::Unary(arithmetic, a) => arithmetic.apply(self.number(*a)?, 0)?,
            ValueOp::Binary(arithmetic, [a, b]) => {
                arithmetic.apply(self.number(*a)?, self.number(*b)?)?
            }
        };
        self.set(result, value);
        Ok(())
    }

    pub(super) fn literal(&mut self, text: &[u8]) -> Result<Pointer> {
        let literal = self.allocate(Kind::Literal, text.len() as u64 + 1)?;
        self.state.memory.write_literal(literal, text)?;
        Ok(literal)
    }

    /// The operand, and the case of the enum that it is or points to.
    pub(super) fn case_of(&mut self, subject: &Subject) -> Result<(Bits, u32)> {
        let (value, span) = (self.get(subject.operand, subject.layout.size)?, subject.tag.span());
        let case = if subject.is_address {
            let address = Pointer::from_bytes(value.bytes()).plus(span.offset);
            subject.tag.case(self.state.memory.read_scalar(address, span.size)?.bytes())
        } else {
            subject.tag.case(span.of(value.bytes()))
        };
        Ok((value, case))
    }
}

impl Subject {
    /// The payload of the enum, or its address, which is the enum's own.
    pub(super) fn payload(&self, value: Bits, case: u32) -> Bits {
        match &self.layout.shape {
            Shape::Cases(cases, _) if !self.is_address => {
                let payload = cases.get(case as usize).and_then(Option::as_ref);
                value.part(Span { offset: 0, size: payload.map_or(0, |it| it.size) })
            }
            _ => value,
        }
    }
}

impl<T> Arms<T> {
    /// The arm for a case, and whether it is the default.
    pub(super) fn choose(&self, case: u32) -> Result<(&T, bool)> {
        match (self.cases.binary_search_by_key(&case, |arm| arm.0), &self.default) {
            (Ok(found), _) => Ok((&self.cases[found].1, false)),
            (Err(_), Some(default)) => Ok((default, true)),
            (Err(_), None) => {
                Err(Fault::undefined("the enum has none of the cases that are listed"))
            }
        }
    }
}
