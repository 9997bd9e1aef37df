//! Copying and destroying values.
//!
//! A destroy may call any number of `deinit`s. So it only leaves tasks, which are done before the
//! frame's next step: the fields of a value from first to last, each to its end.

use super::Machine;
use crate::interpret::bits::{Bits, Span, number};
use crate::interpret::layout::{Field, Layout, Shape, WORD};
use crate::interpret::link::{Callee, Instance};
use crate::interpret::memory::{Kind, Pointer};
use crate::interpret::op::{Continuation, Deinit};
use crate::interpret::stop::Result;

/// Marks the function of a closure whose context is not counted through it.
pub(super) const UNCOUNTED: u64 = 1 << 63;

pub(super) enum Task<'db> {
    Release(Pointer),
    /// Calls the `deinit` of a struct or an enum.
    Deinit(&'db Layout, &'db Instance, Bits),
    /// Destroys the fields that one class declares.
    DestroyFields(Pointer, &'db [Field]),
    /// Calls a function that takes an object.
    Call(Instance, Pointer),
    Free(Pointer),
    /// Marks the token of a `once` as done.
    FinishOnce(Pointer),
}

/// The two halves of a closure.
pub(super) fn function_and_context(closure: &[u8]) -> (u64, Pointer) {
    let bits = number(closure);
    (bits as u64, Pointer((bits >> 64) as u64))
}

/// The reference that a value of a reference's or a closure's type holds a count of.
fn counted_reference(layout: &Layout, value: &[u8]) -> Option<Pointer> {
    if layout.shape == Shape::Reference {
        return Some(Pointer::from_bytes(value));
    }
    let (function, context) = function_and_context(value);
    (context != Pointer::NULL && function & UNCOUNTED == 0).then_some(context)
}

impl<'db> Machine<'_, 'db> {
    pub(super) fn retain(&mut self, layout: &Layout, value: &[u8]) -> Result<()> {
        match &layout.shape {
            _ if layout.is_trivial => {}
            Shape::Fields(fields) => {
                for field in fields {
                    self.retain(&field.layout, field.span().of(value))?;
                }
            }
            Shape::Cases(..) => {
                if let Some((_, Some(payload))) = layout.case(value) {
                    self.retain(payload, value)?;
                }
            }
            _ => {
                if let Some(reference) = counted_reference(layout, value) {
                    self.state.memory.counted(reference)?.count += 1;
                }
            }
        }
        Ok(())
    }

    pub(super) fn destroy(&mut self, layout: &'db Layout, value: &[u8], deinit: Deinit) {
        match (&layout.shape, &layout.deinit) {
            _ if layout.is_trivial => {}
            (_, Some(function)) if deinit == Deinit::Runs => {
                let value = Bits::from_bytes(Span { offset: 0, size: layout.size }.of(value));
                self.tasks.push(Task::Deinit(layout, function, value));
            }
            (Shape::Fields(fields), _) => {
                for field in fields.iter().rev() {
                    self.destroy(&field.layout, field.span().of(value), Deinit::Runs);
                }
            }
            (Shape::Cases(..), _) => {
                if let Some((_, Some(payload))) = layout.case(value) {
                    self.destroy(payload, value, Deinit::Runs);
                }
            }
            _ => self.tasks.extend(counted_reference(layout, value).map(Task::Release)),
        }
    }

    pub(super) fn do_task(&mut self) -> Result<()> {
        match self.tasks.pop() {
            None => Ok(()),
            Some(Task::Release(reference)) => self.release(reference),
            Some(Task::Deinit(layout, function, value)) => {
                let callee = self.state.linker.instance(*function)?;
                let is_indirect = self.takes_self_in_memory(callee);
                let this = if is_indirect { self.temporary(layout, &value)? } else { value };
                self.args.push(this);
                self.enter(callee, &Continuation::Discard)
            }
            Some(Task::DestroyFields(object, fields)) => self.destroy_fields(object, fields),
            Some(Task::Call(function, object)) => {
                let callee = self.state.linker.instance(function)?;
                self.args.push(Bits::new(object));
                self.enter(callee, &Continuation::Discard)
            }
            Some(Task::Free(pointer)) => self.free(pointer, |_| true),
            Some(Task::FinishOnce(token)) => self.state.memory.fill(token, WORD.into(), u8::MAX),
        }
    }

    fn takes_self_in_memory(&self, callee: Callee<'db>) -> bool {
        let (Callee::Routine(function, _) | Callee::External(function, _)) = callee;
        let header = function.header(self.db);
        let this = header.signature(self.db).and_then(|it| it.params.last());
        this.is_some_and(|it| it.convention.is_address(header.opaque_values))
    }

    /// The address of a slot that holds a value until the next call has returned.
    pub(super) fn temporary(&mut self, layout: &Layout, value: &Bits) -> Result<Bits> {
        let slot = self.allocate(Kind::Stack, layout.size)?;
        self.state.memory.write(slot, layout.size, value.bytes())?;
        self.tasks.push(Task::Free(slot));
        Ok(Bits::new(slot))
    }

    fn destroy_fields(&mut self, start: Pointer, fields: &'db [Field]) -> Result<()> {
        let mut fields = fields.iter().rev();
        fields.try_for_each(|it| self.destroy_at(start.plus(it.offset), &it.layout, Deinit::Runs))
    }

    fn release(&mut self, reference: Pointer) -> Result<()> {
        let allocation = self.state.memory.counted(reference)?;
        if allocation.count == 0 {
            return Err(allocation.fault("this {} is released while it is being destroyed"));
        }
        allocation.count -= 1;
        if allocation.count > 0 || std::mem::replace(&mut allocation.is_dying, true) {
            return Ok(());
        }
        let kind = allocation.kind;
        if let Kind::Object(class) = kind
            && let Some(deallocator) = class.deallocator.clone()?
        {
            self.tasks.push(Task::Call(deallocator, reference));
            return Ok(());
        }
        self.tasks.push(Task::Free(reference));
        match kind {
            Kind::Object(class) => {
                let first = self.tasks.len();
                self.tasks.extend(class.levels().map(|it| Task::DestroyFields(reference, it.1)));
                self.tasks[first..].reverse();
                Ok(())
            }
            Kind::Box(layout) | Kind::Container(_, layout) => {
                self.destroy_at(reference, layout, Deinit::Runs)
            }
            Kind::Context(closure) if closure.is_owning => {
                self.destroy_at(reference, &closure.context, Deinit::Runs)
            }
            _ => Ok(()),
        }
    }
}
