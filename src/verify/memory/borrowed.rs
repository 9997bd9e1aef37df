//! The rules of memory that is borrowed, and so must not change:
//!
//! 1. nothing writes to the address of a `load_borrow` or `store_borrow` while its scope, or a
//!    reborrow of it, is open;
//! 2. a `store_borrow` goes to a stack slot that is used for nothing else;
//! 3. nothing writes to an `@in_guaranteed` argument, or to an existential that is opened to be
//!    read.
//!
//! As in Swift, the first rule is about writes to the very same field, and a `begin_access` that
//! may write stands for all that happens under it.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::analysis::dataflow::{Availability, LeafMap};
use crate::analysis::{Base, Borrows, PathId, Step, Use};
use crate::ir::view::AccessKind;
use crate::ir::{Convention, Flag, Inst, InstId, Opcode, Projection, ValueDef, ValueId};
use crate::lookup;
use crate::verify::checker::Checker;
use crate::verify::replay::{Problem, replay};

pub(in crate::verify) fn check(checker: &Checker<'_>) {
    check_immutable_addresses(checker);
    let body = checker.body;
    let is_borrow = |&inst: &InstId| match body[inst].opcode() {
        Opcode::LoadBorrow => !body[inst].has(Flag::Unchecked),
        opcode => opcode == Opcode::StoreBorrow,
    };
    let borrows: Vec<InstId> = body.insts().filter(is_borrow).collect();
    if !borrows.is_empty() {
        check_destinations(checker, &borrows);
        check_scopes(checker, &borrows);
    }
}

/// Whether a use of an address may change what is there.
fn is_write(checker: &Checker<'_>, operand: Use) -> bool {
    let inst = &checker.body[operand.inst];
    match inst.opcode() {
        _ if let Some(access) = inst.as_begin_access() => access.kind != AccessKind::Read,
        Opcode::PartialApply if checker.operands.convention(operand) == Some(Convention::In) => {
            true
        }
        // A closure captures by this convention also what it only reads.
        _ if checker.operands.convention(operand) == Some(Convention::InoutAliasable) => false,
        Opcode::UncheckedTakeEnumDataAddr => destroys_tag(checker, inst),
        _ if let Some(open) = inst.as_open_existential_addr(checker.db) => open.is_mutable,
        _ => checker.operands.effect(operand).is_write(),
    }
}

/// Whether projecting a payload clears the tag that an enum keeps in its spare bits. Only a loadable
/// enum with several payloads does so, and none whose payloads are generic is known to be one.
pub(super) fn destroys_tag(checker: &Checker<'_>, projection: &Inst) -> bool {
    let ty = checker.body.ty(projection.operand()).ty;
    let Some(decl) = checker.types.decl(ty) else { return false };
    let payloads = || decl.cases.iter().filter_map(|case| case.payload);
    payloads().nth(1).is_some()
        && !payloads().any(|payload| payload.summary(checker.db).has_param)
        && checker.types.is_address_only(ty) == Some(false)
}

fn check_immutable_addresses(checker: &Checker<'_>) {
    let body = checker.body;
    for (argument, convention) in checker.arguments() {
        if convention == Convention::InGuaranteed && body.ty(argument).is_address {
            forbid_writes(checker, argument, "`@in_guaranteed`");
        }
    }
    for open in body.insts_with(Opcode::OpenExistentialAddr) {
        let is_mutable =
            body[open].as_open_existential_addr(checker.db).is_some_and(|it| it.is_mutable);
        if let Some(opened) = body.result(open).filter(|_| !is_mutable) {
            forbid_writes(checker, opened, "opened with `immutable_access`");
        }
    }
}

/// Reports a write to an address or to a part of it. `why` completes "which is".
fn forbid_writes(checker: &Checker<'_>, root: ValueId, why: &str) {
    use Opcode::*;
    let (body, paths) = (checker.body, checker.paths());
    let is_part =
        |_: &_, it| matches!(it, Projection::Field | Projection::Element | Projection::Payload);
    // Swift looks no further than through fields and payloads, and only at the writes below.
    for address in paths.derived_through(body, root, is_part) {
        for &operand in checker.uses.of(address) {
            let is_checked = matches!(
                body[operand.inst].opcode(),
                Load | Store
                    | CopyAddr
                    | DestroyAddr
                    | Apply
                    | TryApply
                    | BeginAccess
                    | InjectEnumAddr
                    | UncheckedTakeEnumDataAddr
            );
            if is_checked && is_write(checker, operand) {
                let name = checker.name(operand.inst);
                let message = format!("`{name}` changes `{{value}}`, which is {why}");
                checker.report_once(root, || checker.value_error(operand.inst, root, message));
            }
        }
    }
}

fn check_destinations(checker: &Checker<'_>, borrows: &[InstId]) {
    let (body, uses) = (checker.body, checker.uses);
    let mut seen = FxHashSet::default();
    for &store in borrows {
        let destination = body[store].as_transfer().map(|ends| ends.destination);
        let Some(address) = destination.filter(|&it| seen.insert(it)) else { continue };
        let marked = body.defined_by(address, Opcode::MarkUnresolvedNonCopyableValue);
        let slot = marked.map_or(address, |mark| mark.operand());
        let is_foreign = |it: &&Use| {
            !matches!(
                body[it.inst].opcode(),
                Opcode::StoreBorrow | Opcode::DeallocStack | Opcode::DebugValue
            )
        };
        if body.defined_by(slot, Opcode::AllocStack).is_none() {
            let message =
                "`store_borrow` needs the result of an `alloc_stack`, which `{value}` is not";
            checker.report(checker.value_error(store, address, message));
        } else if let Some(other) = uses.of(address).iter().find(is_foreign) {
            let error = checker.error(
                other.inst,
                "`{value}` may only be used through the result of its `store_borrow`",
            );
            checker
                .report(error.with_value(address).with_label(body.origin(store), "that is here"));
        }
    }
}

/// Whether memory is in a `let`, or may be. Its only write is its initialization.
fn is_in_a_let(checker: &Checker<'_>, path: PathId) -> bool {
    let (body, paths) = (checker.body, checker.paths());
    let base = paths.base(path);
    match (paths.base_kind(base), paths.step(base)) {
        (Some(Base::Global(name)), _) => {
            lookup::global(checker.db, name).is_some_and(|it| it.is_let)
        }
        (_, Some(Step::ClassField(member))) => {
            let object = body.defining_inst(paths.value(base)).map(|it| body[it].operand());
            let field = object.and_then(|object| checker.types.field(body.ty(object).ty, member));
            field.is_none_or(|(_, field)| field.is_let)
        }
        _ => false,
    }
}

/// The instructions that write to the very memory that a path names.
fn writes_to(checker: &Checker<'_>, path: PathId) -> Vec<InstId> {
    let (body, paths, uses) = (checker.body, checker.paths(), checker.uses);
    let (mut writes, mut boxes) = (Vec::new(), FxHashSet::default());
    for &address in paths.values_at(path) {
        if paths.enclosing_access(address).is_some() || is_stored_borrow(checker, address) {
            continue;
        }
        writes
            .extend(uses.of(address).iter().filter(|&&it| is_write(checker, it)).map(|it| it.inst));
        if let Some(projection) = body.defined_by(address, Opcode::ProjectBox)
            && boxes.insert(projection.operand())
        {
            let users = uses.of(projection.operand()).iter().map(|it| it.inst);
            writes.extend(users.filter(|&it| body[it].opcode() == Opcode::DestroyValue));
        }
    }
    writes.retain(|&inst| {
        body[inst].opcode() == Opcode::StoreBorrow
            || checker.is_on_a_path_to_an_exit(body.block_of(inst))
    });
    writes
}

/// Whether an address is the result of a `store_borrow`, whose writes the rules of initialized memory report.
fn is_stored_borrow(checker: &Checker<'_>, address: ValueId) -> bool {
    checker.body.defined_by(address, Opcode::StoreBorrow).is_some()
}

/// What happens to the borrow scopes with some indices.
#[derive(PartialEq, Eq)]
enum Event {
    /// The memory that they borrow is written.
    Write(Range<u32>),
    Close(u32),
    Open(u32),
}

/// The dataflow problem of which scopes are open. Those that borrow one path are in a row.
#[derive(Default)]
struct OpenScopes {
    scopes: Vec<ValueId>,
    events: Vec<(InstId, Event)>,
}

impl Problem for OpenScopes {
    type State = LeafMap<Availability>;
    type Event = Event;

    fn initial(&self) -> Self::State {
        LeafMap::new(self.scopes.len() as u32, Availability::No)
    }

    fn events(&self) -> &[(InstId, Event)] {
        &self.events
    }

    fn outlasts_block(&self, event: &Event) -> bool {
        !matches!(event, Event::Write(_))
    }

    fn apply(&self, event: &Event, state: &mut Self::State) {
        match *event {
            Event::Open(scope) => state.set(scope..scope + 1, Availability::Yes),
            Event::Close(scope) => state.set(scope..scope + 1, Availability::No),
            Event::Write(_) => {}
        }
    }
}

impl OpenScopes {
    /// Adds scopes and their reborrows, and returns their indices.
    fn add(&mut self, checker: &Checker<'_>, mut pending: Vec<ValueId>) -> Range<u32> {
        let (body, borrows) = (checker.body, Borrows::of(checker.db, checker.function));
        let (start, mut phis) = (self.scopes.len() as u32, FxHashSet::default());
        while let Some(scope) = pending.pop() {
            let number = self.scopes.len() as u32;
            self.scopes.push(scope);
            match body[scope].def() {
                ValueDef::Param(block, _) => {
                    let branches =
                        checker.predecessors.of(block).iter().map(|&it| checker.last(it));
                    self.events.extend(branches.map(|branch| (branch, Event::Open(number))));
                }
                _ => self
                    .events
                    .extend(body.defining_inst(scope).map(|it| (it, Event::Open(number)))),
            }
            for end in borrows.scope_ends(scope) {
                self.events.push((end.inst, Event::Close(number)));
                pending.extend(end.phi(body).filter(|&phi| phis.insert(phi)));
            }
        }
        start..self.scopes.len() as u32
    }
}

fn check_scopes(checker: &Checker<'_>, borrows: &[InstId]) {
    let body = checker.body;
    let scope_of = |&borrow: &InstId| {
        let address =
            body[borrow].as_transfer().map_or(body[borrow].operand(), |it| it.destination);
        Some((checker.paths().path(address)?, body.result(borrow)?))
    };
    let mut scopes = Vec::from_iter(borrows.iter().filter_map(scope_of));
    scopes.sort_unstable();
    let mut problem = OpenScopes::default();
    for group in scopes.chunk_by(|a, b| a.0 == b.0).filter(|it| !is_in_a_let(checker, it[0].0)) {
        let writes = writes_to(checker, group[0].0);
        // Most slots are written by one `store_borrow` alone, which cannot conflict with itself.
        let is_own =
            |&write: &InstId| matches!(group, [(_, only)] if body.result(write) == Some(*only));
        if !writes.iter().all(is_own) {
            let numbers = problem.add(checker, group.iter().map(|&(_, scope)| scope).collect());
            problem.events.extend(writes.into_iter().map(|it| (it, Event::Write(numbers.clone()))));
        }
    }
    if problem.events.is_empty() {
        return;
    }
    problem.events.sort_by_key(|(inst, event)| {
        (*inst, !matches!(event, Event::Write(_)), matches!(event, Event::Open(_)))
    });
    replay(checker, &problem, |position, state, _| {
        let (write, Event::Write(numbers)) = &problem.events[position] else { return };
        let runs = state.runs_where(numbers.clone(), |&it| it != Availability::No);
        if let Some((open, _)) = runs.into_iter().find(|(_, it)| *it == Availability::Yes) {
            let scope = problem.scopes[open.start as usize];
            let message =
                format!("`{}` changes memory while `{{value}}` borrows it", checker.name(*write));
            checker.report_once(scope, || checker.value_error(*write, scope, message));
        }
    });
}
