//! Judges each use of an object by what is initialized there, and notes what to rewrite.

use std::ops::Range;
use std::sync::Arc;

use super::flow::{Flow, Paths, State, defines};
use super::messages::Errors;
use crate::analysis::{ElementUse, ElementUseKind, MemoryObject, ObjectKind};
use crate::ir::{Body, Function, InstId, Opcode, TypeDecl, TypeEnv, ValueDef};
use crate::{Code, Db, Diagnostic};

/// What is initialized among a run of elements.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Contents {
    pub first: u32,
    pub paths: Vec<Paths>,
}

impl Contents {
    fn of(state: &State, elements: &Range<u32>) -> Contents {
        Contents {
            first: elements.start,
            paths: elements.clone().map(|element| state.get(element)).collect(),
        }
    }

    pub fn are(&self, wanted: Paths) -> bool {
        self.paths.iter().all(|&paths| paths == wanted)
    }

    /// The elements of which only a run can tell.
    pub fn undecided(&self) -> impl Iterator<Item = u32> {
        (self.first..)
            .zip(&self.paths)
            .filter(|&(_, &paths)| paths == Paths::Some)
            .map(|(element, _)| element)
    }
}

/// A write that may or may not initialize.
pub(super) struct Write {
    pub inst: InstId,
    /// What its destination holds before.
    pub old: Contents,
    /// The whole object is initialized, so a setter may run.
    pub is_complete: bool,
}

/// A release of an object that may not be whole.
pub(super) struct Release {
    pub inst: InstId,
    pub contents: Contents,
    /// Whether the result of `super.init` or `self.init` has been stored.
    pub replaced: Paths,
}

/// What the rewrite must do for one object.
pub(super) struct Plan<'a> {
    pub object: &'a MemoryObject,
    pub writes: Vec<Write>,
    pub releases: Vec<Release>,
    /// The uses of `type(of: self)` that come before `self` exists.
    pub early_metatypes: Vec<InstId>,
    /// The instructions after which `self` is whole, and before which it may not have been.
    pub completions: Vec<InstId>,
}

#[derive(Clone, Copy)]
enum Event<'a> {
    Use(&'a ElementUse),
    Release,
    StoreToSelf,
}

pub(super) fn check<'a>(
    db: &dyn Db,
    function: Function<'_>,
    object: &'a MemoryObject,
    errors: &mut Vec<Diagnostic>,
) -> Plan<'a> {
    let (body, flow) = (function.body(db), Flow::solve(db, function, object));
    let uses = object.uses.iter().map(|it| (it.inst, Event::Use(it)));
    let releases = object.releases.iter().map(|&inst| (inst, Event::Release));
    let mut events: Vec<_> = uses
        .chain(releases)
        .chain(object.stores_to_self.iter().map(|&inst| (inst, Event::StoreToSelf)))
        .collect();
    events.sort_by_key(|&(inst, _)| inst);

    let (writes, releases, early_metatypes, completions) = Default::default();
    let plan = Plan { object, writes, releases, early_metatypes, completions };
    let decl = object.kind.is_self().then(|| TypeEnv::new(db, None).decl(object.ty)).flatten();
    let mut checker =
        Checker { body, object, decl, plan, errors: Errors { db, function, object, flow: &flow } };
    for in_block in events.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0)) {
        let Some(mut state) = flow.entry(body.block_of(in_block[0].0)).cloned() else { continue };
        let mut is_reported = false;
        for at_inst in in_block.chunk_by(|a, b| a.0 == b.0) {
            let (inst, error) = (&body[at_inst[0].0], checker.instruction(at_inst, &mut state));
            // A `mark_function_escape` and the closure that follows it are one capture.
            let is_repeat = is_reported && inst.as_call().is_some();
            is_reported = error.is_some() && inst.opcode() == Opcode::MarkFunctionEscape;
            errors.extend(error.filter(|_| !is_repeat));
        }
    }
    checker.plan
}

struct Checker<'a, 'b> {
    body: &'b Body,
    object: &'a MemoryObject,
    /// The declaration of the type of `self`.
    decl: Option<Arc<TypeDecl>>,
    plan: Plan<'a>,
    errors: Errors<'b>,
}

impl Checker<'_, '_> {
    /// Judges all that one instruction does by the state before it, and then changes the state.
    fn instruction(
        &mut self,
        events: &[(InstId, Event<'_>)],
        state: &mut State,
    ) -> Option<Diagnostic> {
        let (all, replaced) = (self.object.all(), State::replaced_bit(self.object));
        let mut first_error = None;
        for &(inst, event) in events {
            match event {
                Event::Use(element_use) => {
                    first_error = first_error.or(self.judge(element_use, state).err())
                }
                Event::Release => first_error = first_error.or(self.release(inst, state).err()),
                Event::StoreToSelf => {}
            }
        }
        let was_whole = state.has_all(&all);
        for &(inst, event) in events {
            match event {
                Event::Use(element_use) if defines(self.body, element_use) => {
                    state.set(&element_use.elements)
                }
                Event::StoreToSelf => {
                    state.set(&(replaced..replaced + 1));
                    self.plan.completions.push(inst);
                }
                _ => {}
            }
        }
        if !was_whole && state.has_all(&all) && !self.object.kind.is_replaced_self() {
            self.plan.completions.push(events[0].0);
        }
        first_error.map(|error| *error)
    }

    fn judge(&mut self, element_use: &ElementUse, state: &State) -> Result<(), Box<Diagnostic>> {
        let ElementUse { inst, kind, elements } = element_use;
        let is_lost = self.object.kind.is_replaced_self()
            && state.has_all(&self.object.all())
            && state.get(State::replaced_bit(self.object)) != Paths::All;
        match kind {
            ElementUseKind::Initialization => Ok(()),
            ElementUseKind::TypeOfSelf => {
                self.plan.early_metatypes.extend((!state.has_all(elements)).then_some(*inst));
                Ok(())
            }
            ElementUseKind::SelfInit => self.delegation(*inst, state),
            _ if is_lost => Err(self.errors.lost_self(*inst)),
            ElementUseKind::InitOrAssign => self.write(element_use, state),
            _ if !state.has_all(elements) => Err(self.errors.uninitialized(element_use, state)),
            ElementUseKind::PartialStore | ElementUseKind::Inout => {
                self.mutation(element_use, state)
            }
            _ => Ok(()),
        }
    }

    /// No `let` among the elements may have a value yet.
    fn mutation(&self, element_use: &ElementUse, state: &State) -> Result<(), Box<Diagnostic>> {
        let is_fixed = |&element: &u32| {
            self.object.elements[element as usize].is_let && state.get(element) != Paths::None
        };
        let fixed = element_use.elements.clone().find(is_fixed);
        fixed.map_or(Ok(()), |element| {
            Err(self.errors.immutable(element_use, self.object.path(element)))
        })
    }

    fn write(&mut self, element_use: &ElementUse, state: &State) -> Result<(), Box<Diagnostic>> {
        let (inst, old) = (element_use.inst, Contents::of(state, &element_use.elements));
        if self.is_compiler_initialized(&element_use.elements) {
            return Err(self.errors.compiler_initialized(element_use));
        }
        self.mutation(element_use, state)?;
        // A property with an `init` accessor and no setter is like a `let`.
        if let (Opcode::AssignOrInit, Some(&setter)) =
            (self.body[inst].opcode(), self.body[inst].operands().last())
            && self.body[setter].def() == ValueDef::Undef
            && state.has_any(&element_use.elements)
            && old.are(Paths::All)
        {
            let property = self.body[inst].member().map_or("", |it| it.member_name(self.errors.db));
            return Err(self.errors.immutable(element_use, format!("self.{property}")));
        }
        self.plan.writes.push(Write { inst, old, is_complete: state.has_all(&self.object.all()) });
        Ok(())
    }

    /// Whether the elements are of a property that only the compiler may set. Its own store is an
    /// initialization from the start, so any raw write is the program's.
    fn is_compiler_initialized(&self, elements: &Range<u32>) -> bool {
        let indices = self.decl.iter().flat_map(|decl| &decl.compiler_initialized);
        let mut fields = indices.filter_map(|&index| self.object.fields.get(index));
        fields.any(|field| field.contains(&elements.start) && elements.end <= field.end)
    }

    /// Whether a delegation's result is stored before any branch, so that it cannot have failed.
    fn cannot_fail(&self, call: InstId) -> bool {
        let stores = &self.object.stores_to_self;
        let next = stores.get(stores.partition_point(|&store| store < call));
        next.is_some_and(|&store| self.body.block_of(store) == self.body.block_of(call))
    }

    fn delegation(&self, inst: InstId, state: &State) -> Result<(), Box<Diagnostic>> {
        let call = self.object.all().end.saturating_sub(1);
        if state.get(call) != Paths::None {
            // Swift takes a call that can fail for a use of `self`, unless an earlier one has succeeded.
            let has_succeeded = state.get(State::replaced_bit(self.object)) == Paths::All;
            let code = match has_succeeded || self.cannot_fail(inst) {
                true => Code::RepeatedInit,
                false => Code::UninitUse,
            };
            return Err(self.errors.repeated(code, inst));
        }
        if self.object.kind == ObjectKind::DerivedSelf && !state.has_all(&(0..call)) {
            return Err(self.errors.unset_at_super_init(inst, 0..call, state));
        }
        Ok(())
    }

    fn release(&mut self, inst: InstId, state: &State) -> Result<(), Box<Diagnostic>> {
        let replaced = match self.object.kind.is_replaced_self() {
            true => state.get(State::replaced_bit(self.object)),
            false => Paths::All,
        };
        if replaced == Paths::All && state.has_all(&self.object.all()) {
            return Ok(());
        }
        let contents = Contents::of(state, &self.object.all());
        let may_be_whole = !self.object.fields.is_empty() && !contents.paths.contains(&Paths::None);
        let decl = self.decl.as_deref();
        if may_be_whole && decl.is_some_and(|decl| decl.has_deinit && !decl.is_class()) {
            return Err(self.errors.conditional_deinit(inst));
        }
        self.plan.releases.push(Release { inst, contents, replaced });
        Ok(())
    }
}
