//! Steps that branch, call, return, throw and yield.

use super::counts::{Task, UNCOUNTED, function_and_context};
use super::{Frame, Machine, Suspended};
use crate::Code;
use crate::interpret::bits::Bits;
use crate::interpret::layout::WORD;
use crate::interpret::link::{Callee, GenericArgs};
use crate::interpret::memory::{Kind, Pointer};
use crate::interpret::op::{Call, Continuation, ControlOp, Edge, Landing, Operand, Read, Register};
use crate::interpret::stop::{Fault, Result};
use crate::ir::dispatch;

impl<'db> Machine<'_, 'db> {
    #[inline]
    pub(super) fn control_op(&mut self, op: &'db ControlOp, result: Register) -> Result<()> {
        match *op {
            ControlOp::Jump(ref edge) => self.jump(edge),
            ControlOp::Branch(condition, ref edges) => {
                let is_true = self.number(condition)? & 1 == 1;
                self.jump(&edges[usize::from(!is_true)])
            }
            ControlOp::Switch(ref subject, ref arms) => {
                let (value, case) = self.case_of(subject)?;
                let (&landing, is_default) = arms.choose(case)?;
                self.land(landing, if is_default { value } else { subject.payload(value, case) });
                Ok(())
            }
            ControlOp::SwitchValue(subject, ref cases, mut chosen) => {
                let subject = self.number(subject)?;
                for &(value, landing) in cases {
                    if self.number(value)? == subject {
                        chosen = Some(landing);
                        break;
                    }
                }
                let chosen = chosen.ok_or_else(|| Fault::undefined("no case has this value"))?;
                self.land(chosen, Bits::Undefined);
                Ok(())
            }
            ControlOp::Cast { object, class, is_exact, ref landings } => {
                let object = self.pointer(object)?;
                let mut lineage = dispatch::lineage(self.db, self.class_of_object(object)?);
                let fits =
                    lineage.position(|it| it == class).is_some_and(|it| it == 0 || !is_exact);
                match landings {
                    Some(landings) => self.land(landings[usize::from(!fits)], Bits::new(object)),
                    None if fits => self.set(result, Bits::new(object)),
                    None => return Err(Fault::new(Code::Trap, "a cast has failed")),
                }
                Ok(())
            }
            ControlOp::Call(ref call) => self.call(call),
            ControlOp::Once { token, initializer, context } => {
                self.set(result, Bits::ZERO);
                self.once(token, initializer, context)
            }
            ControlOp::Return(value) => {
                let value = value.map_or(Ok(Bits::Undefined), |it| self.pass(it))?;
                if let Continuation::Yields(..) = self.frame.continuation {
                    return Err(Fault::undefined("a coroutine returns before it has yielded"));
                }
                let continuation = self.leave();
                self.hand_back(continuation, value);
                Ok(())
            }
            ControlOp::Throw(error) => {
                let value = error.map_or(Ok(Bits::Undefined), |it| self.pass(it))?;
                let Continuation::Try { error, .. } = *self.frame.continuation else {
                    return Err(match self.callers.len() {
                        1 => Fault::new(Code::Trap, "an error is thrown that nothing catches"),
                        _ => Fault::undefined("an error is thrown to a call that expects none"),
                    });
                };
                self.leave();
                self.land(error, value);
                Ok(())
            }
            ControlOp::Yield(ref values, targets) => self.suspend(values, targets),
            ControlOp::Resume { token, is_abort, has_result } => {
                if has_result {
                    self.set(result, Bits::ZERO);
                }
                self.resume(token, is_abort)
            }
            ControlOp::FailIf(condition, ref message) => {
                if self.number(condition)? & 1 == 1 {
                    return Err(self.failure(message.as_deref().map_err(|it| *it))?);
                }
                if message.is_err() {
                    self.set(result, Bits::ZERO);
                }
                Ok(())
            }
        }
    }

    #[cold]
    fn failure(&mut self, message: Result<&str, Operand>) -> Result<Box<Fault>> {
        let text = match message {
            Ok(text) => text.to_owned(),
            Err(text) => {
                let text = self.pointer(text)?;
                String::from_utf8_lossy(&self.state.memory.read_string(text)?).into_owned()
            }
        };
        let colon = if text.is_empty() { "" } else { ": " };
        let text = text.replace(char::is_control, " ");
        Ok(Fault::new(Code::Trap, format!("a check has failed{colon}{text}")))
    }

    fn jump(&mut self, edge: &Edge) -> Result<()> {
        // A parameter may be passed to another, so all are read before any is written.
        for &(operand, _) in &edge.args {
            let value = self.pass(operand)?;
            self.args.push(value);
        }
        for (value, &(_, param)) in self.args.drain(..).zip(&edge.args) {
            self.registers[self.frame.base + param as usize] = value;
        }
        self.frame.next = edge.step;
        Ok(())
    }

    fn land(&mut self, landing: Landing, value: Bits) {
        if let Some(param) = landing.param {
            self.set(param, value);
        }
        self.frame.next = landing.step;
    }

    fn call(&mut self, call: &'db Call) -> Result<()> {
        let callee = self.get(call.callee, WORD)?;
        for &operand in &call.args {
            let value = self.pass(operand)?;
            self.args.push(value);
        }
        let (function, context) = function_and_context(callee.bytes());
        let tasks = self.tasks.len();
        if call.consumes_callee && context != Pointer::NULL && function & UNCOUNTED == 0 {
            self.tasks.push(Task::Release(context));
        }
        let callee = self.callee(&callee, call.generic_args)?;
        if self.tasks.len() > tasks && matches!(call.continuation, Continuation::Yields(..)) {
            return Err(Fault::unsupported("a coroutine cannot consume what its closure holds"));
        }
        self.enter(callee, &call.continuation)
    }

    /// Adds what a closure has captured to the arguments, and finds the function behind it.
    fn callee(&mut self, value: &Bits, mut args: GenericArgs) -> Result<Callee<'db>> {
        let (mut function, mut context) = function_and_context(value.bytes());
        while context != Pointer::NULL {
            let allocation = self.state.memory.counted(context)?;
            let Kind::Context(closure) = allocation.kind else {
                return Err(allocation.fault("this {} is called"));
            };
            let first = self.args.len();
            for (&(_, capture), field) in closure.captures.iter().zip(closure.context.fields()) {
                let (address, layout) = (context.plus(field.offset), &*field.layout);
                let value = match (capture.is_indirect, capture.is_consumed) {
                    (true, false) => Bits::new(address),
                    (false, false) => self.load(address, layout, Read::Borrow)?,
                    (false, true) => self.load(address, layout, Read::Copy)?,
                    (true, true) => {
                        let copy = self.load(address, layout, Read::Copy)?;
                        self.temporary(layout, &copy)?
                    }
                };
                self.args.push(value);
            }
            (function, context) = function_and_context(self.args.remove(first).bytes());
            args = closure.args.or(args);
        }
        self.state.linker.callee(function & !UNCOUNTED, args)
    }

    /// Calls with the arguments that have been gathered.
    pub(super) fn enter(
        &mut self,
        callee: Callee<'db>,
        continuation: &'db Continuation,
    ) -> Result<()> {
        let (function, routine) = match callee {
            Callee::Routine(function, routine) => (function, routine),
            Callee::External(function, args) => {
                let result = self.call_external(function, args)?;
                self.hand_back(continuation, result);
                return Ok(());
            }
        };
        if self.args.len() != routine.params.len() {
            return Err(self.wrong_arguments(function, routine.params.len()));
        }
        let this = match (routine.dynamic_self, self.args.last().map(Bits::number)) {
            (Some((register, true)), Some(metatype)) => Some((register, metatype as u64)),
            (Some((register, false)), Some(object)) => {
                let class = self.class_of_object(Pointer(object as u64))?;
                Some((register, self.state.linker.types.number(class)))
            }
            _ => None,
        };
        let base = self.registers.len();
        self.push(Frame { function, routine, base, at: 0, next: 0, tasks: 0, continuation })?;
        self.registers.resize(base + routine.registers as usize, Bits::Undefined);
        for (value, &param) in self.args.drain(..).zip(&routine.params) {
            self.registers[base + param as usize] = value;
        }
        if let Some((register, class)) = this {
            self.set(register, Bits::new(class));
        }
        Ok(())
    }

    fn push(&mut self, frame: Frame<'db>) -> Result<()> {
        let limit = self.state.limits.depth;
        if self.callers.len() >= limit {
            return Err(Fault::new(Code::Limit, format!("calls nest more than {limit} deep")));
        }
        self.room()?;
        self.callers.push(self.frame);
        self.frame = Frame { base: self.registers.len(), tasks: self.tasks.len(), ..frame };
        Ok(())
    }

    /// Goes back to the caller.
    fn leave(&mut self) -> &'db Continuation {
        let Frame { base, continuation, .. } = self.frame;
        self.registers.truncate(base);
        self.frame = self.callers.pop().unwrap_or(self.frame);
        continuation
    }

    fn hand_back(&mut self, continuation: &Continuation, value: Bits) {
        match *continuation {
            Continuation::Result(register) => self.set(register, value),
            Continuation::Try { normal, .. } => self.land(normal, value),
            Continuation::Discard | Continuation::Yields(..) => {}
        }
    }

    fn once(
        &mut self,
        token: Operand,
        initializer: Operand,
        context: Option<Operand>,
    ) -> Result<()> {
        const RUNNING: u64 = 1;
        let token = self.pointer(token)?;
        // A token is a global that nothing has stored to, and so starts as zero.
        match self.state.memory.peek(token)? {
            0 => self.state.memory.write(token, WORD, &RUNNING.to_le_bytes())?,
            RUNNING => {
                return Err(Fault::new(
                    Code::Trap,
                    "a global is used while it is being initialized",
                ));
            }
            _ => return Ok(()),
        }
        self.tasks.push(Task::FinishOnce(token));
        let (initializer, context) =
            (self.get(initializer, WORD)?, context.map(|it| self.pass(it)));
        let callee = self.callee(&initializer, None)?;
        if !matches!(callee, Callee::Routine(_, routine) if routine.params.is_empty()) {
            self.args.push(context.unwrap_or(Ok(Bits::ZERO))?);
        }
        self.enter(callee, &Continuation::Discard)
    }

    fn suspend(&mut self, values: &[Operand], targets: [u32; 2]) -> Result<()> {
        let Continuation::Yields(first, count) = *self.frame.continuation else {
            return Err(Fault::undefined("a `yield` has no `begin_apply` that waits for it"));
        };
        if values.len() != count as usize {
            return Err(Fault::invalid("this `yield` gives other values than its caller takes"));
        }
        let values = values.iter().map(|&it| self.pass(it)).collect::<Result<Vec<_>>>()?;
        let (frame, registers) = (self.frame, self.registers.split_off(self.frame.base));
        self.suspended_registers += registers.len();
        // No other coroutine is suspended in the same step.
        let token = self.state.steps;
        self.coroutines.insert(token, Suspended { frame, registers, targets });
        self.leave();
        for (register, value) in (first..).zip(values.into_iter().chain([Bits::new(token)])) {
            self.set(register, value);
        }
        Ok(())
    }

    fn resume(&mut self, token: Operand, is_abort: bool) -> Result<()> {
        let token = self.number(token)? as u64;
        let Some(Suspended { frame, registers, targets }) = self.coroutines.remove(&token) else {
            return Err(Fault::undefined("a coroutine is resumed after it has ended"));
        };
        self.suspended_registers -= registers.len();
        let next = targets[usize::from(is_abort)];
        self.push(Frame { next, continuation: &Continuation::Discard, ..frame })?;
        self.registers.extend(registers);
        Ok(())
    }
}
