//! What each instruction does to the memory that is followed, and what it needs of it.

use rustc_hash::FxHashMap;

use super::locations::Locations;
use super::trivial_cases::{self, Payload};
use crate::analysis::{MemoryEffect, Use};
use crate::ir::view::{Consumption, StoreKind};
use crate::ir::{BlockId, Convention, Flag, FunctionType, InstId, Opcode, Trait, ValueId, index};
use crate::verify::checker::Checker;

/// What happens to a location, or is needed of it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Action {
    /// It gets a value.
    Initialize,
    /// The same, from the caller.
    Receive,
    /// It loses its value.
    Deinitialize,
    /// Its value is an enum's case that needs no destroying.
    TrivialCase,
    /// Its value is any other, though an earlier instruction of the block has stored such a case.
    OtherCase,
    /// A switch has found such a case. This is about all locations.
    FoundTrivialCase,
    /// It must have a value.
    NeedValue,
    /// The same, but a trivial part need not have one just to be destroyed.
    NeedValueToDestroy,
    /// It must have nothing to destroy, since it is initialized.
    NeedVacant,
    /// It must have nothing to destroy, since it ceases to exist or to be this function's.
    NeedReleased,
    /// The paths to here must agree on whether it has something to destroy.
    NeedAgreement,
}

/// An action on the location with an index.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub action: Action,
    pub location: u32,
}

/// Lists the events of a function, in layout order.
pub(super) fn events(checker: &Checker<'_>, locations: &Locations) -> Vec<(InstId, Event)> {
    let trivial_targets = trivial_cases::targets(checker);
    let mut collector =
        Collector { checker, locations, events: Vec::new(), trivial_cases: FxHashMap::default() };
    for block in checker.body.blocks() {
        if trivial_targets.contains(index(block)) {
            let event = Event { action: Action::FoundTrivialCase, location: 0 };
            collector.events.push((checker.first(block), event));
        }

        collector.enter(block);
        checker.body.insts_of(block).for_each(|inst| collector.visit(inst));
    }
    collector.events
}

/// The convention by which a `begin_apply` yields one of its results.
pub(super) fn yielded(checker: &Checker<'_>, call: InstId, result: ValueId) -> Option<Convention> {
    let callee =
        checker.body.ty(checker.body[call].as_call()?.callee()).ty.as_function(checker.db)?;
    let position = index(result).checked_sub(index(checker.body.result(call)?))?;
    Some(callee.yields.get(position)?.convention)
}

/// Whether a call's argument is the memory for its error.
pub(super) fn is_indirect_error(checker: &Checker<'_>, argument: Use) -> bool {
    let position = || {
        let callee = checker.body.ty(checker.body[argument.inst].as_call()?.callee());
        indirect_error_position(checker, callee.ty.as_function(checker.db)?)
    };
    position().is_some_and(|position| position + 1 == argument.operand())
}

fn indirect_error_position(checker: &Checker<'_>, function: &FunctionType) -> Option<usize> {
    let opaque_values = checker.header.opaque_values;
    function.error.filter(|error| error.convention.is_address(opaque_values))?;
    Some(function.indirect_outputs(opaque_values).count() - 1)
}

struct Collector<'a, 'db> {
    checker: &'a Checker<'db>,
    locations: &'a Locations,
    events: Vec<(InstId, Event)>,
    /// The latest block that has stored a trivial case in each location.
    trivial_cases: FxHashMap<u32, BlockId>,
}

impl Collector<'_, '_> {
    fn push(&mut self, inst: InstId, address: ValueId, actions: &[Action]) {
        use Action::*;
        let Some(location) = self.locations.at(self.checker, address) else { return };
        let block = self.checker.body.block_of(inst);
        for &action in actions {
            let matters = match action {
                NeedValue | NeedValueToDestroy | NeedVacant | NeedReleased | NeedAgreement => {
                    self.is_checked(inst, location)
                }
                TrivialCase => !self.locations.get(location).nontrivial.is_empty(),
                OtherCase => self.trivial_cases.get(&location) == Some(&block),
                Initialize | Receive | Deinitialize | FoundTrivialCase => true,
            };
            if matters {
                if action == TrivialCase {
                    self.trivial_cases.insert(location, block);
                }
                self.events.push((inst, Event { action, location }));
            }
        }
    }

    fn is_checked(&self, inst: InstId, location: u32) -> bool {
        self.locations.get(location).is_local_to_a_block
            || self.checker.is_on_a_path_to_an_exit(self.checker.body.block_of(inst))
    }

    /// What the caller, or the edge into a block, does to memory.
    fn enter(&mut self, block: BlockId) {
        let (checker, body) = (self.checker, self.checker.body);
        let first = checker.first(block);
        if body.entry() == Some(block) {
            for (argument, _) in checker.arguments().filter(|(_, it)| *it != Convention::Out) {
                self.push(first, argument, &[Action::Receive]);
            }
        }
        let &[from] = checker.predecessors.of(block) else { return };
        let branch = checker.last(from);
        let is_success = body[branch].success_block() == Some(block);
        if let Some(call) = body[branch].as_call() {
            let passed = call.arguments(checker.db, body, checker.header.opaque_values);
            for output in passed.filter(|it| it.convention == Convention::Out) {
                if is_indirect_error(checker, Use::new(branch, output.operand)) != is_success {
                    self.push(first, output.value, &[Action::Initialize]);
                }
            }
        } else if let Some(cast) = body[branch].as_cast_addr(checker.db) {
            let takes = cast.consumption == Consumption::TakeAlways
                || (is_success && cast.consumption == Consumption::TakeOnSuccess);
            if takes {
                self.push(first, cast.source, &[Action::Deinitialize]);
            }
            if is_success {
                self.push(first, cast.destination, &[Action::Initialize]);
            }
        }
    }

    fn visit(&mut self, id: InstId) {
        let (checker, body, inst) = (self.checker, self.checker.body, &self.checker.body[id]);
        for operand in Use::all(body, id) {
            let value = operand.value(body);
            if body.ty(value).is_address
                && let Some(location) = self.locations.at(checker, value)
            {
                let effect = checker.operands.effect(operand);
                self.push(id, value, actions(checker, operand, effect));
                if self.locations.get(location).holds_a_borrow && self.is_checked(id, location) {
                    check_write_to_borrow(checker, operand, effect);
                }
            }
        }
        match inst.opcode() {
            Opcode::BeginApply => {
                body.results(id).for_each(|result| self.push(id, result, &[Action::Initialize]));
            }
            Opcode::EndApply | Opcode::AbortApply => self.end_coroutine(id),
            Opcode::EndBorrow => {
                let load = body.defined_by(inst.operand(), Opcode::LoadBorrow);
                if let Some(load) = load.filter(|load| !load.has(Flag::Unchecked)) {
                    self.push(id, load.operand(), &[Action::NeedValue]);
                }
            }
            opcode if opcode.has(Trait::Exits) => self.exit(id),
            _ => {}
        }
    }

    fn end_coroutine(&mut self, end: InstId) {
        let (checker, body) = (self.checker, self.checker.body);
        let Some(call) = body.defining_inst(body[end].operand()) else { return };
        for address in body.results(call) {
            let need = match yielded(checker, call, address) {
                Some(Convention::In) => Action::NeedReleased,
                Some(_) => Action::NeedValueToDestroy,
                None => continue,
            };
            self.push(end, address, &[need, Action::Deinitialize]);
        }
    }

    fn exit(&mut self, exit: InstId) {
        let (checker, opcode) = (self.checker, self.checker.body[exit].opcode());
        let error = indirect_error_position(checker, checker.signature);
        for (position, (argument, convention)) in checker.arguments().enumerate() {
            let is_expected = match convention {
                Convention::Out => opcode != Opcode::Throw && Some(position) != error,
                _ => convention != Convention::In,
            };
            let need = match opcode {
                // Swift asks no more than this of the arguments at these exits.
                Opcode::ThrowAddr | Opcode::ReturnBorrow => Action::NeedAgreement,
                _ if is_expected => Action::NeedValue,
                _ => Action::NeedReleased,
            };
            self.push(exit, argument, &[need]);
        }
    }
}

fn actions(checker: &Checker<'_>, operand: Use, effect: MemoryEffect) -> &'static [Action] {
    use Action::*;
    use Opcode::*;
    let inst = &checker.body[operand.inst];
    match (inst.opcode(), effect) {
        (Store, _) => match inst.as_store().map(|store| store.kind) {
            Some(StoreKind::Trivial) => &[NeedAgreement, Initialize, TrivialCase],
            Some(StoreKind::Init) => &[NeedVacant, OtherCase, Initialize],
            _ => &[NeedValueToDestroy, OtherCase, Initialize],
        },
        (DebugValue | LoadBorrow | SwitchEnumAddr | BeginApply, _) => &[],
        (DeallocStack, _) => &[NeedReleased, Deinitialize],
        (DestroyAddr, _) => &[NeedValueToDestroy, Deinitialize],
        (EndBorrow, _) => &[NeedValue, Deinitialize],
        (UncheckedTakeEnumDataAddr, _) if !super::borrowed::destroys_tag(checker, inst) => &[],
        (OpenExistentialAddr | UncheckedTakeEnumDataAddr, _) => &[NeedValue],
        (opcode, _) if opcode.has(Trait::PreparesInit) => &[NeedVacant],
        (StoreBorrow, _) => &[Initialize],
        (InjectEnumAddr, _) => match trivial_cases::payload(checker, inst, inst.member()) {
            Payload::Empty => &[NeedAgreement, Initialize, TrivialCase],
            Payload::Trivial => &[TrivialCase],
            Payload::Other => &[OtherCase],
        },
        // These write on one of their edges.
        (TryApply | CheckedCastAddrBranch, MemoryEffect::Init) => &[NeedVacant],
        (CheckedCastAddrBranch, _) => &[NeedValue],
        // A closure in an initializer may capture `self` before all of it is initialized.
        (PartialApply, MemoryEffect::Modify) => &[],
        (_, MemoryEffect::Read | MemoryEffect::Modify) => &[NeedValue],
        (_, MemoryEffect::Take) => &[NeedValue, Deinitialize],
        (_, MemoryEffect::Init) => &[NeedVacant, Initialize],
        (_, MemoryEffect::Assign) => &[NeedValueToDestroy, Initialize],
        _ => &[],
    }
}

fn check_write_to_borrow(checker: &Checker<'_>, operand: Use, effect: MemoryEffect) {
    let writes = match checker.body[operand.inst].opcode() {
        Opcode::StoreBorrow | Opcode::IsUnique | Opcode::BeginApply => false,
        opcode => opcode.has(Trait::PreparesInit) || effect.is_write(),
    };
    if writes {
        let (name, address) = (checker.name(operand.inst), operand.value(checker.body));
        let message = format!("`{name}` changes `{{value}}`, which only holds a borrowed value");
        checker.report_once(address, || checker.value_error(operand.inst, address, message));
    }
}
