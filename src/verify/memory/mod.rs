//! The rules of initialized memory, for the [`locations`] that can be followed:
//!
//! 1. what is read, taken or replaced is initialized on every path;
//! 2. what must be destroyed is not overwritten, freed or left behind;
//! 3. where paths meet, what must be destroyed is initialized on all of them or on none;
//! 4. at an exit, arguments are initialized as their conventions say;
//! 5. memory that holds a borrowed value is only read.
//!
//! In a dead end, only a stack slot that one block allocates and frees is checked.

pub(super) mod borrowed;
mod locations;
mod trivial_cases;

use locations::{Location, Locations};
use trivial_cases::{Payload, TrivialCases};

use super::checker::Checker;
use super::flow::{Action, Fault, Script};
use crate::Diagnostic;
use crate::analysis::{MemoryEffect, Use};
use crate::ir::{BlockId, Convention, Flag, FunctionType, Inst, InstId, Opcode, ValueId};

pub(super) fn check(checker: &Checker<'_>) {
    let locations = Locations::find(checker);
    if locations.leaves.is_empty() {
        return;
    }
    let script = Script::with_capacity(checker.body.insts().len());
    let mut memory = Memory { checker, locations, script, trivial_cases: TrivialCases::default() };
    for block in checker.body.blocks() {
        memory.enter(block);
        checker.body.insts_of(block).for_each(|inst| memory.visit(inst));
    }
    memory.script.run(checker, |fault, bit| memory.judge(&fault, bit));
}

/// Why a step is in the script.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reason {
    /// The instruction reads the memory.
    Read,
    /// It passes the memory to a function that may read it.
    Passed,
    /// It destroys what is there. A trivial part need not be initialized for that.
    Destroyed,
    /// It initializes the memory.
    Initialized,
    /// It stores an enum case that needs no destroying.
    TrivialCase,
    /// It stores a value that does.
    OtherCase,
    /// The memory ceases to exist, or to be this function's.
    GivenUp,
    /// The caller has initialized the memory.
    Given,
    /// The caller expects the memory to be initialized.
    Returned,
}

struct Memory<'a, 'db> {
    checker: &'a Checker<'db>,
    locations: Locations,
    script: Script<Reason>,
    trivial_cases: TrivialCases,
}

/// What a `begin_apply` yields, with the conventions.
fn yields(checker: &Checker<'_>, call: InstId) -> impl Iterator<Item = (ValueId, Convention)> {
    let callee = checker.body.ty(checker.body[call].operand()).ty.as_function(checker.db);
    let conventions = callee.into_iter().flat_map(|it| &it.yields).map(|it| it.convention);
    checker.body.results(call).zip(conventions)
}

/// Whether a call's argument is the memory for its error.
fn is_indirect_error(checker: &Checker<'_>, argument: Use) -> bool {
    let callee = checker.body.ty(checker.body[argument.inst].operand()).ty.as_function(checker.db);
    let position = callee.and_then(|it| indirect_error_position(checker, it));
    position.is_some_and(|position| position + 1 == argument.operand())
}

fn indirect_error_position(checker: &Checker<'_>, function: &FunctionType) -> Option<usize> {
    let opaque_values = checker.header.opaque_values;
    function.error.filter(|error| error.convention.is_address(opaque_values))?;
    Some(function.arguments(opaque_values).count() - function.params.len() - 1)
}

impl Memory<'_, '_> {
    fn push(&mut self, inst: InstId, action: Action, address: ValueId, reason: Reason) {
        let Some(location) = self.locations.at(address) else { return };
        if !matches!(action, Action::NeedSet | Action::NeedClear) || self.is_checked(inst, location)
        {
            self.script.push(inst, action, location.bits.clone(), reason);
        }
    }

    fn is_checked(&self, inst: InstId, location: &Location) -> bool {
        self.locations.is_local_to_a_block(location)
            || self.checker.is_on_a_way_out(self.checker.body.block_of(inst))
    }

    /// What the caller, or the edge into a block, does to memory.
    fn enter(&mut self, block: BlockId) {
        let (checker, body) = (self.checker, self.checker.body);
        let first = checker.first(block);
        if body.entry() == Some(block) {
            for (argument, _) in checker.arguments().filter(|(_, it)| *it != Convention::Out) {
                self.push(first, Action::Set, argument, Reason::Given);
            }
        }
        let &[from] = checker.predecessors.of(block) else { return };
        let (branch, is_success) =
            (checker.last(from), body.successors(from).next() == Some(block));
        if body[branch].opcode() == Opcode::TryApply {
            let call = body[branch].as_call().into_iter();
            let passed =
                call.flat_map(|it| it.arguments(checker.db, body, checker.header.opaque_values));
            for output in passed.filter(|it| it.convention == Convention::Out) {
                let output = Use::new(branch, output.operand);
                if is_indirect_error(checker, output) != is_success {
                    self.push(first, Action::Set, output.value(body), Reason::Initialized);
                }
            }
        } else if let Some(cast) = body[branch].as_transfer() {
            let mode = body[branch].word().map(|word| word.as_str(checker.db));
            if mode == Some("take_always") || (is_success && mode == Some("take_on_success")) {
                self.push(first, Action::Clear, cast.source, Reason::Read);
            }
            if is_success {
                self.push(first, Action::Set, cast.destination, Reason::Initialized);
            }
        }
    }

    fn visit(&mut self, id: InstId) {
        let (checker, body, inst) = (self.checker, self.checker.body, &self.checker.body[id]);
        for operand in Use::all(body, id) {
            if self.locations.at(operand.value(body)).is_some() {
                self.visit_use(operand);
            }
        }
        match inst.opcode() {
            Opcode::BeginApply => yields(checker, id)
                .for_each(|(address, _)| self.push(id, Action::Set, address, Reason::Initialized)),
            Opcode::EndApply | Opcode::AbortApply => self.end_coroutine(id),
            Opcode::EndBorrow => {
                let load = body.defined_by(inst.operand(), Opcode::LoadBorrow);
                if let Some(load) = load.filter(|load| !load.has(Flag::Unchecked)) {
                    self.push(id, Action::NeedSet, load.operand(), Reason::Read);
                }
            }
            Opcode::Return | Opcode::Unwind | Opcode::Throw => self.exit(id),
            _ => {}
        }
    }

    fn visit_use(&mut self, operand: Use) {
        use Action::{Clear, Mark, NeedClear, NeedSet, Set};
        use Opcode::*;
        use Reason::*;
        let (checker, inst) = (self.checker, &self.checker.body[operand.inst]);
        let (address, effect) = (operand.value(checker.body), checker.operands.effect(operand));
        let steps: &[(Action, Reason)] = match (inst.opcode(), effect) {
            (DebugValue | LoadBorrow | SwitchEnumAddr | BeginApply, _) => &[],
            (DeallocStack, _) => &[(NeedClear, GivenUp), (Clear, GivenUp)],
            (DestroyAddr, _) => &[(NeedSet, Destroyed), (Clear, Destroyed)],
            (EndBorrow, _) => &[(NeedSet, Read), (Clear, GivenUp)],
            (UncheckedTakeEnumDataAddr, _) if !borrowed::destroys_tag(checker, inst) => &[],
            (OpenExistentialAddr | UncheckedTakeEnumDataAddr, _) => &[(NeedSet, Read)],
            (InitExistentialAddr | InitEnumDataAddr, _) => &[(NeedClear, Initialized)],
            (StoreBorrow, _) => &[(Set, Initialized)],
            (Store, _) if inst.has(Flag::Trivial) => &[(Set, TrivialCase)],
            (Store, MemoryEffect::Init) => &[(NeedClear, Initialized), (Set, OtherCase)],
            (Store, _) => &[(NeedSet, Destroyed), (Set, OtherCase)],
            (InjectEnumAddr, _) => match trivial_cases::payload(checker, inst, inst.member()) {
                Payload::Empty => &[(Set, TrivialCase)],
                Payload::Trivial => &[(Mark, TrivialCase)],
                Payload::Other => &[(Mark, OtherCase)],
            },
            // These write on one of their edges.
            (TryApply | CheckedCastAddrBranch, MemoryEffect::Init) => &[(NeedClear, Initialized)],
            (CheckedCastAddrBranch, _) => &[(NeedSet, Read)],
            // A closure in an initializer may capture `self` before all of it is initialized.
            (PartialApply, MemoryEffect::Modify) => &[],
            (Apply | TryApply, MemoryEffect::Read | MemoryEffect::Modify) => &[(NeedSet, Passed)],
            (_, MemoryEffect::Read | MemoryEffect::Modify) => &[(NeedSet, Read)],
            (_, MemoryEffect::Take) => &[(NeedSet, Read), (Clear, Read)],
            (_, MemoryEffect::Init) => &[(NeedClear, Initialized), (Set, Initialized)],
            (_, MemoryEffect::Assign) => &[(NeedSet, Destroyed), (Set, Initialized)],
            _ => &[],
        };
        steps.iter().for_each(|&(action, reason)| self.push(operand.inst, action, address, reason));
        self.check_write_to_borrow(operand, effect);
    }

    fn check_write_to_borrow(&self, operand: Use, effect: MemoryEffect) {
        use MemoryEffect::{Assign, Init, Modify, Take};
        let (checker, address) = (self.checker, operand.value(self.checker.body));
        let writes = match checker.body[operand.inst].opcode() {
            Opcode::StoreBorrow | Opcode::IsUnique | Opcode::BeginApply => false,
            Opcode::InitEnumDataAddr | Opcode::InitExistentialAddr => true,
            _ => matches!(effect, Take | Init | Assign | Modify),
        };
        let is_borrow = |it| self.locations.holds_a_borrow(it) && self.is_checked(operand.inst, it);
        if writes && self.locations.at(address).is_some_and(is_borrow) {
            let name = checker.name(operand.inst);
            let message =
                format!("`{name}` changes `{{value}}`, which only holds a borrowed value");
            checker.report_once(address, || checker.value_error(operand.inst, address, message));
        }
    }

    fn end_coroutine(&mut self, end: InstId) {
        let (checker, body) = (self.checker, self.checker.body);
        let call = body.defining_inst(body[end].operand());
        let Some(call) = call.filter(|&call| body[call].opcode() == Opcode::BeginApply) else {
            return;
        };
        for (address, convention) in yields(checker, call) {
            match convention {
                Convention::In => self.push(end, Action::NeedClear, address, Reason::GivenUp),
                _ => self.push(end, Action::NeedSet, address, Reason::Destroyed),
            }
            self.push(end, Action::Clear, address, Reason::GivenUp);
        }
    }

    fn exit(&mut self, exit: InstId) {
        let checker = self.checker;
        let is_throw = checker.body[exit].opcode() == Opcode::Throw;
        let error = indirect_error_position(checker, checker.signature);
        for (position, (argument, convention)) in checker.arguments().enumerate() {
            let is_expected = match convention {
                Convention::Out => !is_throw && Some(position) != error,
                _ => convention != Convention::In,
            };
            match is_expected {
                true => self.push(exit, Action::NeedSet, argument, Reason::Returned),
                false => self.push(exit, Action::NeedClear, argument, Reason::GivenUp),
            }
        }
    }

    /// Reports a fault, unless the rules excuse it.
    fn judge(&self, fault: &Fault<'_, Reason>, bit: u32) {
        let (checker, leaf) = (self.checker, self.locations.leaves[bit as usize]);
        if checker.is_full() || checker.has_error_about(leaf.address) {
            return;
        }
        let needs_no_destroy =
            |at| leaf.is_trivial || self.trivial_cases.holds_one(checker, &self.script, bit, at);
        let is_excused = match *fault {
            Fault::Unbalanced { from, .. } => needs_no_destroy(checker.last(from)),
            Fault::Unmet(step) => match (step.action, step.note) {
                (Action::NeedClear, _) => needs_no_destroy(step.inst),
                (_, Reason::Destroyed) => leaf.is_trivial,
                (_, Reason::Passed) => self.may_not_read(&checker.body[step.inst]),
                _ => false,
            },
        };
        if !is_excused {
            checker.report(self.explain(fault, bit).with_value(leaf.address));
        }
    }

    /// A callee that states its effects may leave an argument, or a part of it, unread.
    fn may_not_read(&self, call: &Inst) -> bool {
        let (db, body) = (self.checker.db, self.checker.body);
        let reference = body.defined_by(call.operand(), Opcode::FunctionRef);
        let callee = reference.and_then(|it| db.function(it.symbol()?)).map(|it| it.header(db));
        callee.is_some_and(|it| !it.effects.is_empty() || it.has_attribute(db, "readnone"))
    }

    fn explain(&self, fault: &Fault<'_, Reason>, bit: u32) -> Diagnostic {
        let (checker, body) = (self.checker, self.checker.body);
        let (error, is_set) = match *fault {
            Fault::Unbalanced { from, to } => {
                let message = "`{value}` is initialized on only some of the paths that meet here";
                let error = checker.error(checker.first(to), message);
                let branch = body.origin(checker.last(from));
                (error.with_label(branch, "it is initialized on this one"), false)
            }
            Fault::Unmet(step) => {
                let name = checker.name(step.inst);
                let message = match (step.action, step.note) {
                    (Action::NeedClear, Reason::GivenUp) => {
                        format!("`{{value}}` is still initialized at `{name}`, so its value leaks")
                    }
                    (Action::NeedClear, _) => {
                        format!("`{name}` initializes `{{value}}`, which is already initialized")
                    }
                    _ => format!("`{name}` needs `{{value}}` to be initialized, and it may not be"),
                };
                (checker.error(step.inst, message), step.action == Action::NeedClear)
            }
        };
        let address = self.locations.leaves[bit as usize].address;
        let Some(cause) = self.script.cause(checker, fault, bit) else {
            return checker.with_definition(error, address);
        };
        let label = match cause.note {
            Reason::Given => "the caller has initialized it before the function starts here",
            _ if is_set => "it is initialized from here on",
            _ => "it is uninitialized from here on",
        };
        error.with_label(body.origin(cause.inst), label)
    }
}
