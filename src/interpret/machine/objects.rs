//! Steps that make, open and free what is counted.

use super::Machine;
use super::counts::{Task, UNCOUNTED, function_and_context};
use crate::interpret::bits::Bits;
use crate::interpret::layout::{Layout, WORD, class_of};
use crate::interpret::link::{Instance, Symbol, generic_args};
use crate::interpret::memory::{Kind, Pointer};
use crate::interpret::op::{Closure, ObjectOp, Opening, Operand, Read, Register};
use crate::interpret::stop::Result;
use crate::ir::{Ty, TypeEnv, dispatch};

impl<'db> Machine<'_, 'db> {
    pub(super) fn object_op(&mut self, op: &'db ObjectOp, result: Register) -> Result<()> {
        let value = match *op {
            ObjectOp::AllocRef(ref class) => {
                Bits::new(self.allocate(Kind::Object(class), class.layout.size)?)
            }
            ObjectOp::AllocRefDynamic(metatype) => {
                let class = class_of(self.db, self.metatype(metatype)?)?;
                Bits::new(self.allocate(Kind::Object(class), class.layout.size)?)
            }
            ObjectOp::AllocBox(ref layout) => {
                Bits::new(self.allocate(Kind::Box(layout), layout.size)?)
            }
            ObjectOp::AllocContainer(ty, ref layout, existential) => {
                let container = Bits::new(self.allocate(Kind::Container(ty, layout), layout.size)?);
                if let Some(existential) = existential {
                    let address = self.pointer(existential)?;
                    self.state.memory.write(address, WORD, container.bytes())?;
                }
                container
            }
            ObjectOp::Erase(ty, ref layout, value) => {
                let value = self.get(value, layout.size)?;
                Bits::new(self.container(ty, layout, &value)?)
            }
            ObjectOp::Open(opening, existential, register) => {
                let (ty, value) = self.open(opening, existential)?;
                let ty = self.state.linker.types.number(ty);
                self.set(register, Bits::new(ty));
                value
            }
            ObjectOp::Dealloc(reference) => {
                let reference = self.pointer(reference)?;
                return self.free(reference, |kind| kind.is_counted());
            }
            ObjectOp::DeallocContainer(existential) => {
                let address = self.pointer(existential)?;
                let container = self.reference_at(address)?;
                self.state.memory.forget(address, WORD)?;
                return self.free(container, |kind| matches!(kind, Kind::Container(..)));
            }
            ObjectOp::DeallocPartial([object, class]) => {
                return self.dealloc_partial(object, class);
            }
            ObjectOp::DeallocClosure(closure) => {
                let (function, context) = function_and_context(self.get(closure, WORD)?.bytes());
                if function & UNCOUNTED != 0 {
                    self.free(context, |kind| matches!(kind, Kind::Context(it) if !it.is_counted))?;
                }
                return Ok(());
            }
            ObjectOp::Project(reference, offset) => {
                let reference = self.pointer(reference)?;
                self.state.memory.counted(reference)?;
                Bits::new(reference.plus(offset))
            }
            ObjectOp::IsUnique(address) => {
                let reference = self.pointer(address).and_then(|it| self.reference_at(it))?;
                Bits::new(reference != Pointer::NULL && self.is_unique(reference)?)
            }
            ObjectOp::BeginMutation(reference) => {
                let reference = self.pointer(reference)?;
                self.set(result + 1, Bits::new(reference));
                Bits::new(self.is_unique(reference)?)
            }
            ObjectOp::DynamicType(operand, is_address) => {
                let pointer = self.pointer(operand)?;
                let reference = if is_address { self.reference_at(pointer)? } else { pointer };
                let ty = self.dynamic_type(reference)?;
                Bits::new(self.state.linker.types.number(ty))
            }
            ObjectOp::Method(receiver, is_metatype, slot) => {
                let class = match is_metatype {
                    true => self.metatype(receiver)?,
                    false => self.pointer(receiver).and_then(|it| self.class_of_object(it))?,
                };
                Bits::new(self.state.linker.symbols.number(Symbol::ClassMethod(class, slot)))
            }
            ObjectOp::Closure(ref closure) => self.closure(closure)?,
            ObjectOp::NoEscape { closure, is_counted } => {
                let closure = self.get(closure, WORD)?;
                let (_, context) = function_and_context(closure.bytes());
                if is_counted && context != Pointer::NULL {
                    self.state.memory.counted(context)?.count += 1;
                }
                if is_counted {
                    closure
                } else {
                    Bits::new(closure.number() | u128::from(UNCOUNTED))
                }
            }
        };
        self.set(result, value);
        Ok(())
    }

    fn metatype(&mut self, operand: Operand) -> Result<Ty> {
        let number = self.number(operand)? as u64;
        self.state.linker.types.get(number)
    }

    fn reference_at(&mut self, address: Pointer) -> Result<Pointer> {
        Ok(Pointer::from_bytes(self.state.memory.read_scalar(address, WORD)?.bytes()))
    }

    fn is_unique(&mut self, reference: Pointer) -> Result<bool> {
        let allocation = self.state.memory.counted(reference)?;
        Ok(allocation.count == 1 && !allocation.is_dying)
    }

    pub(super) fn class_of_object(&mut self, reference: Pointer) -> Result<Ty> {
        let allocation = self.state.memory.counted(reference)?;
        match allocation.kind {
            Kind::Object(class) => Ok(class.layout.ty),
            _ => Err(allocation.fault("this {} is used as an object of a class")),
        }
    }

    /// The class of an object, also of one in a container, or else the type of what that holds.
    fn dynamic_type(&mut self, reference: Pointer) -> Result<Ty> {
        let Kind::Container(ty, _) = self.state.memory.counted(reference)?.kind else {
            return self.class_of_object(reference);
        };
        if !TypeEnv::new(self.db, None).decl(ty).is_some_and(|it| it.is_class()) {
            return Ok(ty);
        }
        self.reference_at(reference).and_then(|object| self.class_of_object(object))
    }

    fn container(&mut self, ty: Ty, layout: &'db Layout, value: &Bits) -> Result<Pointer> {
        let container = self.allocate(Kind::Container(ty, layout), layout.size)?;
        self.state.memory.write(container, layout.size, value.bytes())?;
        Ok(container)
    }

    /// The type within an existential, and the result of the instruction that opens it.
    fn open(&mut self, opening: Opening, existential: Operand) -> Result<(Ty, Bits)> {
        let operand = self.pointer(existential)?;
        let container = match opening {
            Opening::Reference => return Ok((self.class_of_object(operand)?, Bits::new(operand))),
            Opening::Metatype => {
                return Ok((self.state.linker.types.get(operand.0)?, Bits::new(operand)));
            }
            Opening::Address { .. } => self.reference_at(operand)?,
            Opening::Value | Opening::Box => operand,
        };
        let allocation = self.state.memory.counted(container)?;
        let Kind::Container(ty, layout) = allocation.kind else {
            return Err(allocation.fault("this {} is used as an existential"));
        };
        let opened = match opening {
            Opening::Value => self.load(container, layout, Read::Borrow)?,
            // Copies of an existential share its container until one of them is changed.
            Opening::Address { is_mutable: true } if allocation.count > 1 => {
                allocation.count -= 1;
                let value = self.load(container, layout, Read::Copy)?;
                let own = Bits::new(self.container(ty, layout, &value)?);
                self.state.memory.write(operand, WORD, own.bytes())?;
                own
            }
            _ => Bits::new(container),
        };
        Ok((ty, opened))
    }

    /// Destroys the fields of the subclasses of `initializing`, and frees the object.
    fn dealloc_partial(&mut self, object: Operand, initializing: Operand) -> Result<()> {
        let (object, initializing) = (self.pointer(object)?, self.metatype(initializing)?);
        let class = class_of(self.db, self.class_of_object(object)?)?;
        self.state.memory.counted(object)?.is_dying = true;
        self.tasks.push(Task::Free(object));
        let below: Vec<_> = class.levels().take_while(|level| level.0 != initializing).collect();
        for (class, fields) in below.into_iter().rev() {
            self.tasks.push(match dispatch::ivar_destroyer(self.db, class)? {
                Some(it) => {
                    Task::Call(Instance::named(it.function, generic_args(self.db, it.args)), object)
                }
                None => Task::DestroyFields(object, fields),
            });
        }
        Ok(())
    }

    fn closure(&mut self, closure: &'db Closure) -> Result<Bits> {
        let context = self.allocate(Kind::Context(closure), closure.context.size)?;
        for (&(operand, capture), field) in closure.captures.iter().zip(closure.context.fields()) {
            let value = match capture.is_indirect {
                true => {
                    self.pointer(operand).and_then(|it| self.load(it, &field.layout, Read::Take))?
                }
                false => self.get(operand, field.layout.size)?,
            };
            self.state.memory.write(
                context.plus(field.offset),
                field.layout.size,
                value.bytes(),
            )?;
        }
        let function = if closure.is_counted { 0 } else { UNCOUNTED };
        Ok(Bits::new(u128::from(context) << 64 | u128::from(function)))
    }
}
