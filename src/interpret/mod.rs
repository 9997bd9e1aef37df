//! An interpreter that checks every step.
//!
//! Invariant: a run gives the program's result, or a [`Stop`] that says why it has none. No input
//! makes it panic or overflow the stack, and what it cannot run it does not guess.
//!
//! It runs a function as any pass from definite initialization on leaves it. What it prepares for a
//! function is a query, so after an edit only the functions that differ are prepared again.

mod arithmetic;
mod bits;
mod layout;
mod link;
mod machine;
mod memory;
mod op;
mod prepare;
mod stop;
mod value;

use std::io::Write;

use link::{Callee, Instance, Linker};
use machine::{Machine, State};
use stop::Fault;
pub use stop::{Place, Stop};
pub use value::Value;

use crate::ir::{Name, Origin};
use crate::lower::{Lowering, Step};
use crate::{Code, Db, Pipeline, limits};

/// How much one [call](Interpreter::call) may take. Past that it ends with a `limit` error.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The instructions that it executes. By default there is no limit.
    pub steps: u64,
    /// How deeply calls nest, those of `deinit`s included.
    pub depth: usize,
    /// The bytes that the interpreter needs for the program's memory, frames and code.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { steps: u64::MAX, depth: limits::CALL_DEPTH, memory: limits::RUN_MEMORY }
    }
}

impl Limits {
    /// Sets the limit on [`steps`](Self::steps).
    #[must_use]
    pub fn with_steps(self, steps: u64) -> Self {
        Limits { steps, ..self }
    }

    /// Sets the limit on [`depth`](Self::depth).
    #[must_use]
    pub fn with_depth(self, depth: usize) -> Self {
        Limits { depth, ..self }
    }

    /// Sets the limit on [`memory`](Self::memory).
    #[must_use]
    pub fn with_memory(self, memory: u64) -> Self {
        Limits { memory, ..self }
    }
}

/// Runs the functions of a module. Its globals last from one call to the next.
///
/// ```
/// use ossein::interpret::{Interpreter, Value};
///
/// let mut driver = ossein::Driver::default();
/// driver.set_text("a.sil", "
/// sil @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
/// sil @f : $@convention(thin) (Builtin.Int64) -> Builtin.Int64 {
/// bb0(%0 : $Builtin.Int64):
///   %1 = function_ref @twice : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
///   %2 = apply %1(%0) : $@convention(thin) (Builtin.Int64) -> Builtin.Int64
///   return %2
/// }");
/// let mut interpreter = Interpreter::new(driver.db(), driver.pipeline())
///     .with_function("twice", |args| Ok(Value::Int(2 * args[0].as_int().ok_or("no integer")?)));
/// assert_eq!(interpreter.call("f", &[Value::Int(21)]), Ok(Value::Int(42)));
/// ```
pub struct Interpreter<'a> {
    state: State<'a>,
    checks_leaks: bool,
}

impl<'a> Interpreter<'a> {
    /// An interpreter that runs each function as the pipeline leaves it. A function is compiled when
    /// it is first called, and an error in it then stops the run.
    pub fn new(db: &'a dyn Db, pipeline: &'a Pipeline) -> Self {
        Interpreter { state: State::new(Linker::new(db, pipeline)), checks_leaks: false }
    }

    /// Supplies a function that the module declares without a body. An error from it is a trap with
    /// that message. What it is given to own is destroyed after it has returned.
    #[must_use]
    pub fn with_function(
        mut self,
        name: &str,
        function: impl FnMut(&[Value]) -> Result<Value, String> + 'a,
    ) -> Self {
        self.state.host.functions.insert(Name::new(self.state.linker.db, name), Box::new(function));
        self
    }

    /// Says where `putchar` writes. By default its bytes are dropped.
    #[must_use]
    pub fn with_output(mut self, output: impl Write + 'a) -> Self {
        self.state.host.output = Some(Box::new(output));
        self
    }

    /// Runs each function as it is after a step of a lowering, whose pipeline then counts. That is how
    /// those steps are tested.
    #[must_use]
    pub fn with_lowering(mut self, lowering: Lowering, step: Step) -> Self {
        self.state.linker.lowering = Some((lowering, step));
        self
    }

    /// Sets the limits.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.state.limits = limits;
        self
    }

    /// Says whether a call ends with a `leak` error if it leaves memory that no global leads to.
    #[must_use]
    pub fn with_leak_check(self, checks_leaks: bool) -> Self {
        Interpreter { checks_leaks, ..self }
    }

    /// Calls a function, named without its `@`. It must not be generic, or pass anything in memory.
    /// Arguments that are left out are undefined, as those of Swift's `@main` may be.
    ///
    /// # Errors
    ///
    /// If the program traps, breaks a rule, passes a limit or needs what cannot be run.
    pub fn call(&mut self, function: &str, args: &[Value]) -> Result<Value, Box<Stop>> {
        let name = Name::new(self.state.linker.db, function);
        let at_start = |fault: Box<Fault>| {
            fault.at(Place { function: name, origin: Origin::FUNCTION }, Vec::new())
        };
        let entry = self.state.linker.instance(Instance::named(name, None)).map_err(at_start)?;
        let Callee::Routine(entry, routine) = entry else {
            return Err(at_start(Fault::invalid(format!("`@{function}` has no body"))));
        };
        let mut machine = Machine::new(&mut self.state, entry, routine);
        let result = machine.call_entry(args).map_err(|fault| machine.stop(*fault))?;
        self.leak().map_or(Ok(result), Err)
    }

    /// How many instructions all calls so far have executed.
    pub fn steps(&self) -> u64 {
        self.state.steps
    }

    fn leak(&self) -> Option<Box<Stop>> {
        let leaks = self.checks_leaks.then(|| self.state.memory.leaks())?;
        let (first, others) = leaks.split_first()?;
        let more = match others.len() {
            0 => String::new(),
            count => format!(", and neither are {count} more allocations"),
        };
        let message = format!("this {} is never freed{more}", first.kind.name());
        Some(Fault::new(Code::Leak, message).at(first.made, Vec::new()))
    }
}
