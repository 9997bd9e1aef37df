//! Calls between the host and the program, in both directions.

use std::io::Write;

use rustc_hash::FxHashMap;

use super::Machine;
use crate::Code;
use crate::interpret::arithmetic::{float, float_bits, signed};
use crate::interpret::bits::{Bits, Span, mask, number};
use crate::interpret::layout::{Layout, Shape, layout_of};
use crate::interpret::link::{Callee, GenericArgs, unpacked};
use crate::interpret::memory::Pointer;
use crate::interpret::op::{Continuation, Deinit, Read};
use crate::interpret::stop::{Fault, Result};
use crate::interpret::value::Value;
use crate::ir::{Convention, Function, FunctionType, Name, Ty, TypeEnv};

type HostFunction<'a> = Box<dyn FnMut(&[Value]) -> Result<Value, String> + 'a>;

/// What the host supplies.
#[derive(Default)]
pub(in crate::interpret) struct Host<'a> {
    pub functions: FxHashMap<Name, HostFunction<'a>>,
    /// Where `putchar` writes.
    pub output: Option<Box<dyn Write + 'a>>,
}

impl Host<'_> {
    fn putchar(&mut self, args: &[Value]) -> Result<Value, String> {
        let code = args.first().and_then(Value::as_int).ok_or("`putchar` takes an integer")?;
        if let Some(output) = &mut self.output {
            output.write_all(&[code as u8]).map_err(|error| format!("cannot write: {error}"))?;
        }
        Ok(Value::Int(code))
    }
}

impl<'db> Machine<'_, 'db> {
    /// Calls the function that the machine was made for. Arguments that are left out are undefined.
    pub fn call_entry(&mut self, args: &[Value]) -> Result<Value> {
        let (db, function, routine) = (self.db, self.frame.function, self.frame.routine);
        let signature = self.signature(function, None)?;
        let is_direct = signature.components().all(|it| !it.convention.is_indirect());
        if !is_direct || signature.coroutine.is_some() || function.header(db).generics(db).is_some()
        {
            let message = "a host can only call a plain function that passes nothing in memory";
            return Err(Fault::unsupported(message));
        }
        for (param, value) in signature.params.iter().zip(args) {
            let bits = self.bits_of(value, layout_of(db, param.ty)?)?;
            self.args.push(bits);
        }
        self.args.resize(routine.params.len().max(args.len()), Bits::Undefined);
        self.enter(Callee::Routine(function, routine), &Continuation::Result(0))?;
        self.run()?;
        let layout = layout_of(db, signature.return_type(db, false).ty)?;
        let result = std::mem::replace(&mut self.registers[0], Bits::Undefined);
        let value = self.value_of(result.bytes(), layout);
        self.destroy(layout, result.bytes(), Deinit::Runs);
        self.run()?;
        Ok(value)
    }

    pub(super) fn call_external(
        &mut self,
        function: Function<'db>,
        args: GenericArgs,
    ) -> Result<Bits> {
        let (db, name) = (self.db, function.name(self.db));
        let (signature, is_opaque) =
            (self.signature(function, args)?, self.frame.function.header(db).opaque_values);
        let refusal =
            |why| Fault::unsupported(format!("`@{}` has no body, and {why}", name.as_str(db)));
        if !self.state.host.functions.contains_key(&name) && name.as_str(db) != "putchar" {
            return Err(refusal("the host does not supply it"));
        }
        if signature.indirect_outputs(is_opaque).next().is_some() || signature.coroutine.is_some() {
            return Err(refusal(
                "a host's function can neither yield nor return a value in memory",
            ));
        }
        if self.args.len() != signature.params.len() {
            return Err(self.wrong_arguments(function, signature.params.len()));
        }
        let mut values = Vec::new();
        for (mut bits, param) in
            std::mem::take(&mut self.args).into_iter().zip(&signature.params).rev()
        {
            let layout = layout_of(db, param.ty)?;
            let is_consumed = matches!(param.convention, Convention::Owned | Convention::In);
            if param.convention.is_address(is_opaque) {
                let read = if is_consumed { Read::Take } else { Read::Borrow };
                bits = self.load(Pointer::from_bytes(bits.bytes()), layout, read)?;
            } else if layout.size > 0 && matches!(bits, Bits::Undefined) {
                return Err(Fault::undefined("an undefined value is passed to the host"));
            }
            values.push(self.value_of(bits.bytes(), layout));
            if is_consumed {
                self.destroy(layout, bits.bytes(), Deinit::Runs);
            }
        }
        values.reverse();
        let host = &mut self.state.host;
        let result = match host.functions.get_mut(&name) {
            Some(supplied) => supplied(&values),
            None => host.putchar(&values),
        };
        let result = result.map_err(|message| Fault::new(Code::Trap, message))?;
        match &**layout_of(db, signature.return_type(db, is_opaque).ty)? {
            Layout { size: 0, .. } => Ok(Bits::ZERO),
            layout => self.bits_of(&result, layout),
        }
    }

    fn signature(&self, function: Function<'db>, args: GenericArgs) -> Result<&'db FunctionType> {
        let (db, ty): (_, Ty) = (self.db, function.header(self.db).ty);
        let signature = TypeEnv::new(db, None).applied(ty, unpacked(db, args));
        signature.ok_or_else(|| Fault::invalid("what is called has no function type"))
    }

    #[cold]
    pub(super) fn wrong_arguments(&self, function: Function<'db>, count: usize) -> Box<Fault> {
        let (name, given) = (function.name(self.db).as_str(self.db), self.args.len());
        Fault::invalid(format!("`@{name}` takes {count} arguments, not {given}"))
    }

    fn value_of(&mut self, bytes: &[u8], layout: &Layout) -> Value {
        let bits = number(Span { offset: 0, size: layout.size }.of(bytes));
        match &layout.shape {
            Shape::Int(1) => Value::Int((bits & 1) as i128),
            &Shape::Int(width) => Value::Int(signed(bits, width)),
            &Shape::Float(width) => Value::Float(float(bits, width)),
            Shape::Pointer => self
                .state
                .memory
                .read_string(Pointer(bits as u64))
                .map_or(Value::Opaque, Value::Bytes),
            Shape::Fields(fields) => Value::Aggregate(
                fields.iter().map(|it| self.value_of(it.span().of(bytes), &it.layout)).collect(),
            ),
            Shape::Cases(..) if let Some((case, payload)) = layout.case(bytes) => {
                Value::Case(case as usize, payload.map(|it| Box::new(self.value_of(bytes, it))))
            }
            _ => Value::Opaque,
        }
    }

    fn bits_of(&mut self, value: &Value, layout: &Layout) -> Result<Bits> {
        let mut whole = Bits::zeros(layout.size);
        match (value, &layout.shape) {
            (&Value::Int(value), &Shape::Int(width)) => {
                whole = Bits::new(value as u128 & mask(width))
            }
            (&Value::Float(value), &Shape::Float(width)) => {
                whole = Bits::new(float_bits(value, width))
            }
            (Value::Bytes(text), Shape::Pointer) => whole = Bits::new(self.literal(text)?),
            (Value::Aggregate(values), Shape::Fields(fields)) if values.len() == fields.len() => {
                for (value, field) in values.iter().zip(fields) {
                    whole.set_part(field.span(), &self.bits_of(value, &field.layout)?);
                }
            }
            (_, Shape::Fields(fields)) if let [only] = &**fields => {
                whole = self.bits_of(value, &only.layout)?;
            }
            (Value::Case(case, payload), Shape::Cases(cases, tag))
                if cases.get(*case).is_some_and(|it| it.is_some() == payload.is_some()) =>
            {
                if let (Some(value), Some(layout)) = (payload, &cases[*case]) {
                    whole.set_part(
                        Span { offset: 0, size: layout.size },
                        &self.bits_of(value, layout)?,
                    );
                }
                if let Some((span, tag)) = tag.of_case(*case as u32) {
                    whole.set_part(span, &Bits::new(tag));
                }
            }
            _ => {
                let ty = layout.ty.display(self.db);
                return Err(Fault::invalid(format!(
                    "the host's `{value}` is not of the type `{ty}`"
                )));
            }
        }
        Ok(whole)
    }
}
