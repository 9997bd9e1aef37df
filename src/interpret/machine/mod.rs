//! Runs routines, step by step.
//!
//! Invariant: nothing here recurses along the program's calls or its objects. Frames and pending
//! destroys are on stacks of the machine's own.

mod calls;
mod counts;
mod external;
mod memory;
mod objects;
mod values;

use counts::Task;
pub(super) use external::Host;
use rustc_hash::FxHashMap;

use super::Limits;
use super::bits::Bits;
use super::link::Linker;
use super::memory::{Kind, Memory, Pointer, out_of_memory};
use super::op::{Continuation, Op, Operand, Register, Routine, Step};
use super::prepare::prepared_step;
use super::stop::{Fault, Place, Result, Stop};
use crate::ir::{Function, Name, Origin};
use crate::{Code, Db, LabelKind};

/// What lasts from one call of the host to the next.
pub(super) struct State<'db> {
    pub linker: Linker<'db>,
    pub memory: Memory<'db>,
    pub host: Host<'db>,
    pub limits: Limits,
    pub steps: u64,
    globals: FxHashMap<Name, Pointer>,
    literals: FxHashMap<&'db [u8], Pointer>,
    /// What a deferred step, known by its address, becomes for the type with a number.
    deferred: FxHashMap<(*const Step, u64), &'db Step>,
}

impl<'db> State<'db> {
    pub fn new(linker: Linker<'db>) -> Self {
        let (host, limits, globals, literals, deferred) = Default::default();
        State { linker, memory: Memory::new(), host, limits, steps: 0, globals, literals, deferred }
    }
}

#[derive(Clone, Copy)]
struct Frame<'db> {
    function: Function<'db>,
    routine: &'db Routine,
    /// Where its registers start.
    base: usize,
    /// The step that is running, and the one that follows it.
    at: u32,
    next: u32,
    /// How many of the pending tasks are its callers'.
    tasks: usize,
    continuation: &'db Continuation,
}

impl Frame<'_> {
    fn place_of(&self, step: u32) -> Place {
        let origin = self.routine.steps.get(step as usize).map_or(Origin::FUNCTION, |it| it.origin);
        Place { function: self.routine.source, origin }
    }
}

/// A coroutine between its `yield` and the end of its caller's scope.
struct Suspended<'db> {
    frame: Frame<'db>,
    registers: Vec<Bits>,
    /// The steps at which it resumes and unwinds.
    targets: [u32; 2],
}

/// The open dynamic accesses to one address.
struct OpenAccess {
    is_read: bool,
    count: u32,
    begun: Place,
}

/// One call of the host.
pub(super) struct Machine<'a, 'db> {
    db: &'db dyn Db,
    state: &'a mut State<'db>,
    frame: Frame<'db>,
    /// The first is the host's, which has one register for the result and runs no step.
    callers: Vec<Frame<'db>>,
    registers: Vec<Bits>,
    /// The last is done first.
    tasks: Vec<Task<'db>>,
    /// The arguments of the call or the branch that is under way.
    args: Vec<Bits>,
    coroutines: FxHashMap<u64, Suspended<'db>>,
    suspended_registers: usize,
    accesses: FxHashMap<Pointer, OpenAccess>,
}

impl<'a, 'db> Machine<'a, 'db> {
    pub fn new(state: &'a mut State<'db>, function: Function<'db>, routine: &'db Routine) -> Self {
        let (at, continuation) = (u32::MAX, &Continuation::Discard);
        let frame = Frame { function, routine, base: 0, at, next: at, tasks: 0, continuation };
        let (callers, tasks, args, coroutines, accesses) = Default::default();
        Machine {
            db: state.linker.db,
            state,
            frame,
            callers,
            registers: vec![Bits::Undefined],
            tasks,
            args,
            coroutines,
            suspended_registers: 0,
            accesses,
        }
    }

    pub fn stop(&self, fault: Fault) -> Box<Stop> {
        let callers = self.callers.iter().skip(1).rev();
        fault.at(self.place(), callers.map(|frame| frame.place_of(frame.at)).collect())
    }

    /// Runs until the host's frame is the only one.
    fn run(&mut self) -> Result<()> {
        let last_step = self.state.steps.saturating_add(self.state.limits.steps);
        loop {
            while self.tasks.len() > self.frame.tasks {
                self.do_task()?;
            }
            if self.callers.is_empty() {
                return Ok(());
            }
            let Frame { routine, next, .. } = self.frame;
            let step = routine.steps.get(next as usize).ok_or_else(no_terminator)?;
            (self.frame.at, self.frame.next) = (next, next + 1);
            if self.state.steps == last_step {
                let message = format!("the run takes more than {} steps", self.state.limits.steps);
                return Err(Fault::new(Code::Limit, message));
            }
            self.state.steps += 1;
            self.execute(step)?;
        }
    }

    #[inline]
    fn execute(&mut self, mut step: &'db Step) -> Result<()> {
        if let Op::Deferred(_) = step.op {
            step = self.with_opened_types(step)?;
        }
        match &step.op {
            Op::Nothing | Op::Deferred(_) => Ok(()),
            Op::Fail(fault) => Err(fault.clone()),
            Op::Value(op) => self.value_op(op, step.result),
            Op::Memory(op) => self.memory_op(op, step.result),
            Op::Object(op) => self.object_op(op, step.result),
            Op::Control(op) => self.control_op(op, step.result),
        }
    }

    fn with_opened_types(&mut self, mut step: &'db Step) -> Result<&'db Step> {
        let Frame { function, routine, at, .. } = self.frame;
        let mut known = smallvec::SmallVec::<[_; 2]>::new();
        while let Op::Deferred(register) = step.op {
            let number = self.number(Operand { register, is_last: false })? as u64;
            known.push((register, self.state.linker.types.get(number)?));
            step = self.state.deferred.entry((step, number)).or_insert_with(|| {
                self.state.linker.code_size += size_of::<Step>() as u64;
                prepared_step(self.db, function, routine.args, at, known.to_vec())
            });
        }
        Ok(step)
    }

    fn place(&self) -> Place {
        self.frame.place_of(self.frame.at)
    }

    /// How many more bytes the run may take.
    fn room(&self) -> Result<u64> {
        let stacks = (self.registers.len() + self.suspended_registers) * size_of::<Bits>()
            + self.callers.len() * size_of::<Frame<'_>>()
            + self.tasks.len() * size_of::<Task<'_>>();
        let used = self.state.memory.used + self.state.linker.code_size + stacks as u64;
        self.state.limits.memory.checked_sub(used).ok_or_else(out_of_memory)
    }

    fn allocate(&mut self, kind: Kind<'db>, size: impl Into<u64>) -> Result<Pointer> {
        let (made, room) = (self.place(), self.room()?);
        self.state.memory.allocate(kind, size.into(), made, room)
    }

    fn free(&mut self, pointer: Pointer, is_right: fn(Kind<'_>) -> bool) -> Result<()> {
        self.state.memory.free(pointer, self.place(), is_right)
    }
}

/// Registers.
impl Machine<'_, '_> {
    #[inline]
    fn set(&mut self, register: Register, value: Bits) {
        self.registers[self.frame.base + register as usize] = value;
    }

    /// The value of an operand that is only handed on, and so may be `undef`.
    #[inline]
    fn pass(&mut self, operand: Operand) -> Result<Bits> {
        match &mut self.registers[self.frame.base + operand.register as usize] {
            &mut Bits::Ended(step) => Err(self.ended(step)),
            value if operand.is_last => Ok(std::mem::replace(value, Bits::Ended(self.frame.at))),
            value => Ok(value.clone()),
        }
    }

    #[cold]
    fn ended(&self, step: u32) -> Box<Fault> {
        Fault::undefined("a value is used after it was consumed, or after its borrow has ended")
            .with_note(self.frame.place_of(step), LabelKind::Consumed, "its lifetime ended here")
    }

    /// The value of an operand of a type with this size.
    #[inline]
    fn get(&mut self, operand: Operand, size: u32) -> Result<Bits> {
        match self.pass(operand)? {
            Bits::Undefined if size > 0 => Err(Fault::undefined("an undefined value is used")),
            value => Ok(value),
        }
    }

    #[inline]
    fn number(&mut self, operand: Operand) -> Result<u128> {
        match self.registers[self.frame.base + operand.register as usize] {
            Bits::Small(bytes) if !operand.is_last => Ok(u128::from_le_bytes(bytes)),
            _ => Ok(self.get(operand, 1)?.number()),
        }
    }

    #[inline]
    fn pointer(&mut self, operand: Operand) -> Result<Pointer> {
        Ok(Pointer(self.number(operand)? as u64))
    }
}

fn no_terminator() -> Box<Fault> {
    Fault::invalid("a block has no terminator")
}
