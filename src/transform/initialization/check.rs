//! Judges each use of an object by what is initialized there, and notes what to rewrite.

use super::flow::{Contents, Initialized, Problem, defines, has_all, replaced_leaf};
use super::messages::Errors;
use crate::analysis::dataflow::Availability;
use crate::analysis::{ElementUse, ElementUseKind, MemoryObject, ObjectKind};
use crate::ir::{Body, Function, InstId, Opcode, ValueDef};
use crate::{Code, Db, Diagnostic};
use std::ops::Range;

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
    pub replaced: Availability,
}

/// What the rewrite must do for one object.
pub(super) struct Plan<'a> {
    pub object: &'a MemoryObject,
    pub writes: Vec<Write>,
    pub releases: Vec<Release>,
    /// The uses of `type(of: self)` that come before `self` exists.
    pub early_metatypes: Vec<InstId>,
    /// The uses of `#isolation`, each with whether `self` is whole there.
    pub isolations: Vec<(InstId, bool)>,
    /// The instructions after which `self` is whole, and before which it may not have been.
    pub completions: Vec<InstId>,
}

#[derive(Clone, Copy)]
enum Event<'a> {
    Use(&'a ElementUse),
    Release,
    StoreToSelf,
}

pub(super) fn check<'a, 'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    object: &'a MemoryObject,
    errors: &mut Vec<Diagnostic>,
) -> Plan<'a> {
    let (body, problem) = (function.body(db), Problem::new(db, function, object));
    let flow = problem.solve();
    let uses = object.uses.iter().map(|it| (it.inst, Event::Use(it)));
    let releases = object.releases.iter().map(|&inst| (inst, Event::Release));
    let mut events: Vec<_> = uses
        .chain(releases)
        .chain(object.stores_to_self.iter().map(|&inst| (inst, Event::StoreToSelf)))
        .collect();
    events.sort_by_key(|&(inst, _)| inst);

    let (writes, releases, early_metatypes, isolations, completions) = Default::default();
    let plan = Plan { object, writes, releases, early_metatypes, isolations, completions };
    let constants = object.all().filter(|&it| object.elements[it as usize].is_let).collect();
    let mut checker = Checker {
        body,
        object,
        constants,
        plan,
        errors: Errors { db, function, object, flow: &flow },
    };
    for in_block in events.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0)) {
        let Some(mut state) = flow.entry(body.block_of(in_block[0].0)) else { continue };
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
    /// The elements that are a `let`, in ascending order.
    constants: Vec<u32>,
    plan: Plan<'a>,
    errors: Errors<'b>,
}

impl Checker<'_, '_> {
    /// Judges all that one instruction does by the state before it, and then changes the state.
    fn instruction(
        &mut self,
        events: &[(InstId, Event<'_>)],
        state: &mut Initialized,
    ) -> Option<Diagnostic> {
        let (all, replaced) = (self.object.all(), replaced_leaf(self.object));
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
        let was_whole = has_all(state, &all);
        for &(inst, event) in events {
            match event {
                Event::Use(element_use) if defines(self.body, element_use) => {
                    state.set(element_use.elements.clone(), Availability::Yes);
                }
                Event::StoreToSelf => {
                    state.set(replaced..replaced + 1, Availability::Yes);
                    self.plan.completions.push(inst);
                }
                _ => {}
            }
        }
        if !was_whole && has_all(state, &all) && !self.object.kind.is_replaced_self() {
            self.plan.completions.push(events[0].0);
        }
        first_error.map(|error| *error)
    }

    fn judge(
        &mut self,
        element_use: &ElementUse,
        state: &Initialized,
    ) -> Result<(), Box<Diagnostic>> {
        let ElementUse { inst, kind, elements } = element_use;
        let is_lost = self.object.kind.is_replaced_self()
            && has_all(state, &self.object.all())
            && *state.get(replaced_leaf(self.object)) != Availability::Yes;
        match kind {
            ElementUseKind::Initialization => Ok(()),
            ElementUseKind::TypeOfSelf => {
                if !has_all(state, elements) {
                    self.plan.early_metatypes.push(*inst);
                }
                Ok(())
            }
            ElementUseKind::Isolation => {
                self.plan.isolations.push((*inst, has_all(state, elements) && !is_lost));
                Ok(())
            }
            ElementUseKind::SelfInit => self.delegation(*inst, state),
            _ if is_lost => Err(self.errors.lost_self(*inst)),
            ElementUseKind::InitOrAssign => self.write(element_use, state),
            _ if !has_all(state, elements) => Err(self.errors.uninitialized(element_use, state)),
            ElementUseKind::PartialStore | ElementUseKind::Inout => {
                self.mutation(element_use, state)
            }
            _ => Ok(()),
        }
    }

    /// No `let` among the elements may have a value yet.
    fn mutation(
        &self,
        element_use: &ElementUse,
        state: &Initialized,
    ) -> Result<(), Box<Diagnostic>> {
        let first_constant = |elements: Range<u32>| {
            let next =
                self.constants.get(self.constants.partition_point(|&it| it < elements.start));
            next.copied().filter(|it| elements.contains(it))
        };
        let fixed = first_constant(element_use.elements.clone()).and_then(|first| {
            let runs =
                state.runs_where(first..element_use.elements.end, |&it| it != Availability::No);
            runs.into_iter().find_map(|(run, _)| first_constant(run))
        });
        fixed.map_or(Ok(()), |element| {
            Err(self.errors.immutable(element_use, self.object.path(element)))
        })
    }

    fn write(
        &mut self,
        element_use: &ElementUse,
        state: &Initialized,
    ) -> Result<(), Box<Diagnostic>> {
        let (inst, old) = (element_use.inst, Contents::new(state, element_use.elements.clone()));
        if self.is_compiler_initialized(&element_use.elements) {
            return Err(self.errors.compiler_initialized(element_use));
        }
        self.mutation(element_use, state)?;
        // A property with an `init` accessor and no setter is like a `let`.
        if let Some(assignment) = self.body[inst].as_assign_or_init()
            && self.body[assignment.setter].def() == ValueDef::Undef
            && old.is_full()
            && !old.is_empty()
        {
            let property = assignment.property.member_name(self.errors.db);
            return Err(self.errors.immutable(element_use, format!("self.{property}")));
        }
        self.plan.writes.push(Write { inst, old, is_complete: has_all(state, &self.object.all()) });
        Ok(())
    }

    /// Whether the elements are of a property that only the compiler may set. Its own store is an
    /// initialization from the start, so any raw write is the program's.
    fn is_compiler_initialized(&self, elements: &Range<u32>) -> bool {
        let indices = self.object.decl.iter().flat_map(|decl| &decl.compiler_initialized);
        let mut fields =
            indices.filter_map(|&index| Some(&self.object.fields.get(index)?.elements));
        fields.any(|field| field.contains(&elements.start) && elements.end <= field.end)
    }

    /// Whether a delegation's result is stored before any branch, so that it cannot have failed.
    fn cannot_fail(&self, call: InstId) -> bool {
        let stores = &self.object.stores_to_self;
        let next = stores.get(stores.partition_point(|&store| store < call));
        next.is_some_and(|&store| self.body.block_of(store) == self.body.block_of(call))
    }

    fn delegation(&self, inst: InstId, state: &Initialized) -> Result<(), Box<Diagnostic>> {
        let call = self.object.all().end.saturating_sub(1);
        if *state.get(call) != Availability::No {
            // Swift takes a call that can fail for a use of `self`, unless an earlier one has succeeded.
            let has_succeeded = *state.get(replaced_leaf(self.object)) == Availability::Yes;
            let code = match has_succeeded || self.cannot_fail(inst) {
                true => Code::RepeatedInit,
                false => Code::UninitUse,
            };
            return Err(self.errors.repeated(code, inst));
        }
        if self.object.kind == ObjectKind::DerivedSelf && !has_all(state, &(0..call)) {
            return Err(self.errors.unset_at_super_init(inst, 0..call, state));
        }
        Ok(())
    }

    fn release(&mut self, inst: InstId, state: &Initialized) -> Result<(), Box<Diagnostic>> {
        let replaced = match self.object.kind.is_replaced_self() {
            true => *state.get(replaced_leaf(self.object)),
            false => Availability::Yes,
        };
        if replaced == Availability::Yes && has_all(state, &self.object.all()) {
            return Ok(());
        }
        let contents = Contents::new(state, self.object.all());
        let has_deinit =
            self.object.decl.as_ref().is_some_and(|it| it.has_deinit && !it.is_class());
        if has_deinit && !self.object.fields.is_empty() && contents.may_be_full() {
            return Err(self.errors.conditional_deinit(inst));
        }
        self.plan.releases.push(Release { inst, contents, replaced });
        Ok(())
    }
}
