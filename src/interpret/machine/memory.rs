//! Steps that work on addresses.

use std::collections::hash_map::Entry;

use super::{Machine, OpenAccess};
use crate::interpret::arithmetic::signed;
use crate::interpret::bits::Bits;
use crate::interpret::layout::Layout;
use crate::interpret::memory::{Kind, Pointer};
use crate::interpret::op::{Deinit, MemoryOp, Operand, Read, Register, Write};
use crate::interpret::stop::{Fault, Result};
use crate::{Code, LabelKind};

impl<'db> Machine<'_, 'db> {
    #[inline]
    pub(super) fn memory_op(&mut self, op: &'db MemoryOp, result: Register) -> Result<()> {
        let address = match *op {
            MemoryOp::AllocStack(size) => self.allocate(Kind::Stack, size)?,
            MemoryOp::AllocRaw(size) => {
                let size = self.number(size)? as u64;
                self.allocate(Kind::Raw, size)?
            }
            MemoryOp::Global(name, size) => match self.state.globals.get(&name) {
                Some(&known) => known,
                None => {
                    let global = self.allocate(Kind::Global, size)?;
                    self.state.globals.insert(name, global);
                    global
                }
            },
            MemoryOp::Offset(base, offset) => self.pointer(base)?.plus(offset),
            MemoryOp::Index { base, index, width, stride } => {
                let bytes = signed(self.number(index)?, width).saturating_mul(stride.into());
                self.pointer(base)?.plus(bytes)
            }
            MemoryOp::Load(address, ref layout, read) => {
                let address = self.pointer(address)?;
                let value = self.load(address, layout, read)?;
                self.set(result, value);
                return Ok(());
            }
            MemoryOp::StoreBorrow { value, address, size } => {
                let (value, address) = (self.get(value, size)?, self.pointer(address)?);
                self.state.memory.write(address, size, value.bytes())?;
                address
            }
            MemoryOp::BeginAccess { address, is_read, is_instant } => {
                let address = self.pointer(address)?;
                self.begin_access(address, is_read, is_instant)?;
                address
            }
            MemoryOp::DeallocRaw(_)
            | MemoryOp::TransferArray { .. }
            | MemoryOp::CopyBytes(_)
            | MemoryOp::SetBytes(_)
            | MemoryOp::DestroyArray(..) => {
                // A builtin that gives nothing has the result `()`.
                self.change_memory(op)?;
                Pointer::NULL
            }
            _ => return self.change_memory(op),
        };
        self.set(result, Bits::new(address));
        Ok(())
    }

    /// The steps that give nothing.
    fn change_memory(&mut self, op: &'db MemoryOp) -> Result<()> {
        match *op {
            MemoryOp::DeallocStack(slot) => {
                let slot = self.pointer(slot)?;
                self.free(slot, |kind| matches!(kind, Kind::Stack))
            }
            MemoryOp::DeallocRaw(start) => {
                let start = self.pointer(start)?;
                self.free(start, |kind| matches!(kind, Kind::Raw))
            }
            MemoryOp::Store { value, address, ref layout, write } => {
                let (value, address) = (self.get(value, layout.size)?, self.pointer(address)?);
                self.store(address, layout, &value, write)
            }
            MemoryOp::StoreElements { address, ref elements, write } => {
                let address = self.pointer(address)?;
                // The destroy that is asked for last is done first.
                for (operand, is_address, field) in elements.iter().rev() {
                    let value = match is_address {
                        true => self
                            .pointer(*operand)
                            .and_then(|it| self.load(it, &field.layout, Read::Take)),
                        false => self.get(*operand, field.layout.size),
                    };
                    self.store(address.plus(field.offset), &field.layout, &value?, write)?;
                }
                Ok(())
            }
            MemoryOp::Transfer { from, to, ref layout, read, write } => {
                let (from, to) = (self.pointer(from)?, self.pointer(to)?);
                let value = self.load(from, layout, read)?;
                self.store(to, layout, &value, write)
            }
            MemoryOp::TransferArray { operands: [to, from, count], ref layout, read, write } => {
                // All are read before any is written, since the arrays may overlap.
                let (values, to) = (self.load_array(from, count, layout, read)?, self.pointer(to)?);
                let mut values = values.iter().enumerate().rev();
                values.try_for_each(|(index, value)| {
                    self.store(element(to, index as u64, layout), layout, value, write)
                })
            }
            MemoryOp::CopyBytes([to, from, size]) => {
                let (to, from, size) = (self.pointer(to)?, self.pointer(from)?, self.number(size)?);
                self.state.memory.copy_bytes(to, from, size as u64)
            }
            MemoryOp::SetBytes([to, byte, size]) => {
                let (to, byte, size) = (self.pointer(to)?, self.number(byte)?, self.number(size)?);
                self.state.memory.fill(to, size as u64, byte as u8)
            }
            MemoryOp::Destroy(address, ref layout, deinit) => {
                let address = self.pointer(address)?;
                self.destroy_at(address, layout, deinit)
            }
            MemoryOp::DestroyArray([start, count], ref layout) if !layout.is_trivial => {
                let values = self.load_array(start, count, layout, Read::Take)?;
                values.iter().rev().for_each(|it| self.destroy(layout, it.bytes(), Deinit::Runs));
                Ok(())
            }
            MemoryOp::Forget(address, ref layout) if !layout.is_trivial => {
                let address = self.pointer(address)?;
                self.state.memory.forget(address, layout.size)
            }
            MemoryOp::InjectTag(address, span, tag) => {
                let address = self.pointer(address)?.plus(span.offset);
                self.state.memory.write(address, span.size, Bits::new(tag).bytes())
            }
            MemoryOp::EndAccess(address) => {
                let address = self.pointer(address)?;
                if let Entry::Occupied(mut open) = self.accesses.entry(address) {
                    open.get_mut().count -= 1;
                    if open.get().count == 0 {
                        open.remove();
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn load(&mut self, address: Pointer, layout: &Layout, read: Read) -> Result<Bits> {
        let value = self.state.memory.read(address, layout)?;
        match read {
            Read::Copy => self.retain(layout, value.bytes())?,
            Read::Take if !layout.is_trivial => self.state.memory.forget(address, layout.size)?,
            Read::Take | Read::Borrow => {}
        }
        Ok(value)
    }

    fn load_array(
        &mut self,
        start: Operand,
        count: Operand,
        layout: &Layout,
        read: Read,
    ) -> Result<Vec<Bits>> {
        let (start, count) = (self.pointer(start)?, self.number(count)? as u64);
        (0..count).map(|index| self.load(element(start, index, layout), layout, read)).collect()
    }

    fn store(
        &mut self,
        to: Pointer,
        layout: &'db Layout,
        value: &Bits,
        write: Write,
    ) -> Result<()> {
        if write == Write::Assign {
            self.destroy_at(to, layout, Deinit::Runs)?;
        }
        self.state.memory.write(to, layout.size, value.bytes())
    }

    /// Takes a value out of memory, and has it destroyed once the present step is done.
    pub(super) fn destroy_at(
        &mut self,
        address: Pointer,
        layout: &'db Layout,
        deinit: Deinit,
    ) -> Result<()> {
        if !layout.is_trivial {
            let value = self.load(address, layout, Read::Take)?;
            self.destroy(layout, value.bytes(), deinit);
        }
        Ok(())
    }

    fn begin_access(&mut self, address: Pointer, is_read: bool, is_instant: bool) -> Result<()> {
        let begun = self.place();
        match self.accesses.entry(address) {
            Entry::Occupied(open) if !(is_read && open.get().is_read) => {
                let kind = |is_read| if is_read { "read" } else { "changed" };
                let (new, old) = (kind(is_read), kind(open.get().is_read));
                let message = format!("accesses overlap: memory is {new} while it is being {old}");
                let fault = Fault::new(Code::Trap, message);
                return Err(fault.with_note(
                    open.get().begun,
                    LabelKind::Borrowed,
                    "the other access began here",
                ));
            }
            _ if is_instant => {}
            entry => entry.or_insert(OpenAccess { is_read, count: 0, begun }).count += 1,
        }
        Ok(())
    }
}

fn element(start: Pointer, index: u64, layout: &Layout) -> Pointer {
    start.plus(i128::from(index) * i128::from(layout.stride()))
}
