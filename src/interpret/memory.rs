//! Memory as a set of allocations, each with a flag per byte that says whether it is initialized.
//!
//! Invariant: a pointer's own bits name its allocation, by a slot and a generation of that slot. No
//! such pair is used twice, and no arithmetic leads from one allocation to another. So pointers can
//! be stored and cast to integers, and are still checked.

use std::collections::VecDeque;

use super::bits::{Bits, copy, number};
use super::layout::{Class, Layout, Shape, WORD};
use super::op::Closure;
use super::stop::{Fault, Place, Result};
use crate::ir::Ty;
use crate::{Code, LabelKind, limits};

const OFFSET_BITS: u32 = 30;
const GENERATION_BITS: u32 = 10;
const SLOT_BITS: u32 = 64 - OFFSET_BITS - GENERATION_BITS;
const OFFSETS: u64 = (1 << OFFSET_BITS) - 1;

/// The offset field of an allocation's first byte, so that a pointer may stray before it. The field
/// is zero in a pointer that has strayed too far to come back.
const START: u64 = 1 << 20;
const _: () = assert!(START + limits::ALLOCATION < OFFSETS);

/// How many freed allocations remember where they were made and freed.
const REMEMBERED: usize = 512;

/// An address, a raw pointer or a reference. One with slot zero points to no allocation.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Pointer(pub u64);

impl Pointer {
    pub const NULL: Pointer = Pointer(0);

    /// The pointer that some bytes start with.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Pointer(number(bytes.get(..WORD as usize).unwrap_or(bytes)) as u64)
    }

    fn slot(self) -> usize {
        (self.0 >> (64 - SLOT_BITS)) as usize
    }

    fn generation(self) -> u16 {
        (self.0 >> OFFSET_BITS) as u16 & ((1 << GENERATION_BITS) - 1)
    }

    fn offset(self) -> i64 {
        (self.0 & OFFSETS) as i64 - START as i64
    }

    #[must_use]
    pub fn plus(self, bytes: impl Into<i128>) -> Self {
        let (bytes, field) = (bytes.into(), self.0 & OFFSETS);
        if self.slot() == 0 {
            return Pointer(self.0.wrapping_add(bytes as u64));
        }
        let moved = u64::try_from(bytes.saturating_add(field.into())).ok();
        Pointer(self.0 - field + moved.filter(|&it| field != 0 && it <= OFFSETS).unwrap_or(0))
    }
}

impl From<Pointer> for u128 {
    fn from(pointer: Pointer) -> u128 {
        pointer.0.into()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kind<'db> {
    Stack,
    Raw,
    Global,
    Literal,
    Object(&'db Class),
    Box(&'db Layout),
    /// What an existential holds, with its formal type.
    Container(Ty, &'db Layout),
    Context(&'db Closure),
}

impl Kind<'_> {
    pub fn is_counted(self) -> bool {
        !matches!(self, Kind::Stack | Kind::Raw | Kind::Global | Kind::Literal)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Stack => "stack slot",
            Kind::Raw => "raw memory",
            Kind::Global => "global",
            Kind::Literal => "string literal",
            Kind::Object(_) => "object",
            Kind::Box(_) => "box",
            Kind::Container(..) => "existential",
            Kind::Context(_) => "closure",
        }
    }
}

pub(super) struct Allocation<'db> {
    pub kind: Kind<'db>,
    /// The references to it.
    pub count: u64,
    /// Whether its last reference has gone. Its `deinit` may still make others.
    pub is_dying: bool,
    pub made: Place,
    freed: Option<Place>,
    generation: u16,
    /// Its bytes, and then a flag for each.
    storage: Vec<u8>,
}

impl Allocation<'_> {
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.storage.len() / 2]
    }

    /// A fault of this memory. `{}` in the message stands for its kind.
    #[cold]
    pub fn fault(&self, message: &str) -> Box<Fault> {
        let fault = Fault::undefined(message.replace("{}", self.kind.name()));
        let fault = fault.with_note(self.made, LabelKind::Declared, "it was allocated here");
        self.freed
            .into_iter()
            .fold(fault, |fault, at| fault.with_note(at, LabelKind::Consumed, "it was freed here"))
    }
}

pub(super) struct Memory<'db> {
    /// By slot, from one.
    allocations: Vec<Allocation<'db>>,
    /// The slots that are free, oldest first.
    free: VecDeque<u32>,
    /// The bytes that live allocations take here.
    pub used: u64,
}

fn cost(size: usize) -> u64 {
    (size_of::<Allocation<'_>>() + 2 * size) as u64
}

/// Allocating and freeing.
impl<'db> Memory<'db> {
    pub fn new() -> Self {
        Memory { allocations: Vec::new(), free: VecDeque::new(), used: 0 }
    }

    /// `room` is how many more bytes the run may take.
    pub fn allocate(
        &mut self,
        kind: Kind<'db>,
        size: u64,
        made: Place,
        room: u64,
    ) -> Result<Pointer> {
        if size > limits::ALLOCATION {
            let message = format!("one allocation may have at most {} bytes", limits::ALLOCATION);
            return Err(Fault::new(Code::Limit, message));
        }
        let size = size as usize;
        if cost(size) > room || self.allocations.len() + 1 == 1 << SLOT_BITS {
            return Err(out_of_memory());
        }
        self.used += cost(size);
        let (count, is_dying, freed, generation, storage) = (1, false, None, 0, Vec::new());
        let mut new = Allocation { kind, count, is_dying, made, freed, generation, storage };
        let reused = (self.free.len() > REMEMBERED).then(|| self.free.pop_front()).flatten();
        let slot = reused.map_or(self.allocations.len() + 1, |slot| slot as usize);
        match self.allocations.get_mut(slot - 1) {
            Some(old) => {
                (new.generation, new.storage) =
                    (old.generation + 1, std::mem::take(&mut old.storage));
                *old = new;
            }
            None => self.allocations.push(new),
        }
        self.allocations[slot - 1].storage.resize(2 * size, 0);
        Ok(self.pointer_to(slot))
    }

    fn pointer_to(&self, slot: usize) -> Pointer {
        let generation = u64::from(self.allocations[slot - 1].generation);
        Pointer((slot as u64) << (64 - SLOT_BITS) | generation << OFFSET_BITS | START)
    }

    /// Frees an allocation of a kind that `is_right`.
    pub fn free(
        &mut self,
        pointer: Pointer,
        at: Place,
        is_right: fn(Kind<'_>) -> bool,
    ) -> Result<()> {
        const KEPT_BYTES: usize = 256;
        let allocation = self.live(pointer, "this {} is freed twice")?;
        if !is_right(allocation.kind) || pointer.offset() != 0 {
            return Err(allocation.fault("this {} cannot be freed by this instruction or pointer"));
        }
        let size = allocation.bytes().len();
        allocation.freed = Some(at);
        allocation.storage.clear();
        allocation.storage.shrink_to(KEPT_BYTES);
        if allocation.generation + 1 < 1 << GENERATION_BITS {
            self.free.push_back(pointer.slot() as u32);
        }
        self.used -= cost(size);
        Ok(())
    }

    /// The allocation that a pointer points into. The message is for one that is freed.
    fn live(&mut self, pointer: Pointer, message: &str) -> Result<&mut Allocation<'db>> {
        match self.allocations.get_mut(pointer.slot().wrapping_sub(1)) {
            Some(found) if found.generation != pointer.generation() => {
                Err(Fault::undefined(message.replace("{}", "memory")))
            }
            Some(found) if found.freed.is_some() => Err(found.fault(message)),
            Some(found) => Ok(found),
            None if pointer == Pointer::NULL => Err(Fault::undefined("a null pointer is used")),
            None => Err(Fault::undefined("this pointer points to no allocation")),
        }
    }

    /// What a reference refers to.
    pub fn counted(&mut self, reference: Pointer) -> Result<&mut Allocation<'db>> {
        let allocation = self.live(reference, "this {} is used after it was freed")?;
        if !allocation.kind.is_counted() || reference.offset() != 0 {
            return Err(allocation.fault("a pointer into this {} is used as a reference"));
        }
        Ok(allocation)
    }

    /// The allocations that are alive and that no global leads to. Any word that could be a pointer
    /// counts as one, since raw memory has no type.
    pub fn leaks(&self) -> Vec<&Allocation<'db>> {
        let is_root = |it: &Allocation<'_>| matches!(it.kind, Kind::Global | Kind::Literal);
        let mut is_reached: Vec<bool> = self.allocations.iter().map(is_root).collect();
        let mut pending: Vec<usize> = (0..is_reached.len()).filter(|&it| is_reached[it]).collect();
        while let Some(index) = pending.pop() {
            let (bytes, flags) =
                self.allocations[index].storage.split_at(self.allocations[index].bytes().len());
            for (word, flags) in bytes.chunks(WORD as usize).zip(flags.chunks(WORD as usize)) {
                let pointer = Pointer::from_bytes(word);
                let index = pointer.slot().wrapping_sub(1);
                let target = self.allocations.get(index).filter(|_| !flags.contains(&0));
                if target.is_some_and(|it| it.generation == pointer.generation())
                    && !std::mem::replace(&mut is_reached[index], true)
                {
                    pending.push(index);
                }
            }
        }
        let all = self.allocations.iter().zip(is_reached);
        all.filter(|&(it, is_reached)| !is_reached && it.freed.is_none()).map(|it| it.0).collect()
    }
}

pub(super) fn out_of_memory() -> Box<Fault> {
    Fault::new(Code::Limit, "the run needs more memory than it may take")
}

/// Some bytes within an allocation.
struct Region<'a> {
    bytes: &'a mut [u8],
    flags: &'a mut [u8],
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
}

/// Reading and writing.
impl Memory<'_> {
    fn region(&mut self, pointer: Pointer, size: u64, access: Access) -> Result<Region<'_>> {
        let allocation = self.live(pointer, "this {} is used after it was freed")?;
        let (offset, length) = (pointer.offset(), allocation.bytes().len());
        if offset < 0 || size.saturating_add(offset as u64) > length as u64 {
            let place = if pointer.0 & OFFSETS == 0 {
                "far off".into()
            } else {
                format!("at offset {offset}")
            };
            let message = format!(
                "an access of size {size} {place} is out of bounds: this {{}} has size {length}"
            );
            return Err(allocation.fault(&message));
        }
        if access == Access::Write && matches!(allocation.kind, Kind::Literal) {
            return Err(allocation.fault("this {} is written to"));
        }
        let (bytes, flags) = allocation.storage.split_at_mut(length);
        let range = offset as usize..offset as usize + size as usize;
        Ok(Region { bytes: &mut bytes[range.clone()], flags: &mut flags[range] })
    }

    #[cold]
    fn uninitialized(&self, pointer: Pointer) -> Box<Fault> {
        let message = "this {} is read where it holds no value: none was stored, or it was taken";
        self.allocations[pointer.slot() - 1].fault(message)
    }

    pub fn read(&mut self, pointer: Pointer, layout: &Layout) -> Result<Bits> {
        let Region { bytes, flags } = self.region(pointer, layout.size.into(), Access::Read)?;
        if flags.contains(&0) && !is_initialized(layout, bytes, flags) {
            return Err(self.uninitialized(pointer));
        }
        Ok(Bits::from_bytes(bytes))
    }

    /// Reads a number or a pointer.
    pub fn read_scalar(&mut self, pointer: Pointer, size: u32) -> Result<Bits> {
        let Region { bytes, flags } = self.region(pointer, size.into(), Access::Read)?;
        if flags.contains(&0) {
            return Err(self.uninitialized(pointer));
        }
        Ok(Bits::from_bytes(bytes))
    }

    /// A word, where bytes that were never written are zero.
    pub fn peek(&mut self, pointer: Pointer) -> Result<u64> {
        Ok(number(self.region(pointer, WORD.into(), Access::Read)?.bytes) as u64)
    }

    /// The bytes from a pointer up to the first that is zero or not initialized.
    pub fn read_string(&mut self, pointer: Pointer) -> Result<Vec<u8>> {
        let length = self.live(pointer, "this {} is used after it was freed")?.bytes().len() as u64;
        let size = length.saturating_sub(pointer.offset() as u64);
        let Region { bytes, flags } = self.region(pointer, size, Access::Read)?;
        let string = bytes.iter().zip(&*flags).take_while(|&(&byte, &flag)| byte != 0 && flag != 0);
        Ok(string.map(|it| *it.0).collect())
    }

    pub fn write(&mut self, pointer: Pointer, size: u32, value: &[u8]) -> Result<()> {
        let Region { bytes, flags } = self.region(pointer, size.into(), Access::Write)?;
        copy(bytes, value);
        flags.fill(1);
        Ok(())
    }

    /// Gives a string literal its text, with a zero after it.
    pub fn write_literal(&mut self, pointer: Pointer, text: &[u8]) -> Result<()> {
        let Region { bytes, flags } = self.region(pointer, text.len() as u64 + 1, Access::Read)?;
        copy(bytes, text);
        flags.fill(1);
        Ok(())
    }

    pub fn fill(&mut self, pointer: Pointer, size: u64, byte: u8) -> Result<()> {
        let Region { bytes, flags } = self.region(pointer, size, Access::Write)?;
        bytes.fill(byte);
        flags.fill(1);
        Ok(())
    }

    /// Makes memory uninitialized.
    pub fn forget(&mut self, pointer: Pointer, size: u32) -> Result<()> {
        self.region(pointer, size.into(), Access::Write)?.flags.fill(0);
        Ok(())
    }

    /// Copies bytes whether or not they are initialized. The two ranges may overlap.
    pub fn copy_bytes(&mut self, to: Pointer, from: Pointer, size: u64) -> Result<()> {
        let source = self.region(from, size, Access::Read)?;
        let (bytes, flags) = (source.bytes.to_vec(), source.flags.to_vec());
        let target = self.region(to, size, Access::Write)?;
        target.bytes.copy_from_slice(&bytes);
        target.flags.copy_from_slice(&flags);
        Ok(())
    }
}

/// Whether all bytes of a value are initialized but its padding, and what its case does not use.
fn is_initialized(layout: &Layout, bytes: &[u8], flags: &[u8]) -> bool {
    match &layout.shape {
        Shape::Fields(fields) => fields.iter().all(|field| {
            is_initialized(&field.layout, field.span().of(bytes), field.span().of(flags))
        }),
        Shape::Cases(_, tag) => {
            let payload = layout.case(bytes).and_then(|(_, payload)| payload);
            !tag.span().of(flags).contains(&0)
                && payload.is_none_or(|payload| is_initialized(payload, bytes, flags))
        }
        _ => !flags[..layout.size as usize].contains(&0),
    }
}
