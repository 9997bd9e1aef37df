//! Carries out the plans: control flags, teardowns, and plain stores in place of raw ones.

use std::collections::BTreeMap;
use std::ops::Range;

use super::accessors::Accessors;
use super::check::{Plan, Write};
use super::emit::Emitter;
use super::flags::{ControlFlags, FlagAllocator, mark_dynamic};
use super::flow::{defines, defines_in, replaced_leaf};
use super::release::{Holder, Teardown};
use super::writes::{TrackedWrite, assign, replace_self};
use super::{Lowered, actors, is_raw};
use crate::Db;
use crate::analysis::{MemoryObject, ObjectKind, uses};
use crate::ir::{
    Body, Editor, Flag, Function, Immediate, Inst, InstId, MetatypeRepr, Opcode, TyKind, ValueId,
};

/// The index of an object among the plans, and so of its [`ControlFlags`].
type ObjectIndex = usize;

/// What happens at one instruction.
#[derive(Default)]
struct Work<'a> {
    writes: Vec<(ObjectIndex, &'a MemoryObject, &'a Write)>,
    teardown: Option<(ObjectIndex, Teardown<'a>)>,
    /// The elements whose flags are set here.
    defined: Vec<(ObjectIndex, Range<u32>)>,
    /// An `assign` that replaces the allocated `self` with another object.
    replaces_self: bool,
}

pub(super) fn rewrite<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    plans: &[Plan<'_>],
) -> Lowered<Function<'db>> {
    let body = function.body(db);
    let raw = body.insts().filter(|&inst| is_raw(body[inst].opcode()));
    let mut rewriter = Rewriter {
        db,
        function,
        body,
        editor: Editor::new(db, function),
        accessors: Accessors::default(),
        allocator: FlagAllocator::new(function),
        flags: Vec::new(),
        work: raw.map(|inst| (inst, Work::default())).collect(),
    };
    for plan in plans {
        rewriter.schedule(plan);
        plan.early_metatypes.iter().for_each(|&inst| rewriter.use_static_self_type(inst));
        actors::hop_when_whole(&mut rewriter.editor, function, plan)?;
        actors::resolve_isolation(&mut rewriter.editor, function, plan)?;
    }
    while let Some((inst, work)) = rewriter.work.pop_last() {
        rewriter.instruction(inst, &work)?;
    }
    let Rewriter { mut editor, accessors, .. } = rewriter;
    accessors.remove_unused_closures(&mut editor, function);
    Ok(editor.finish())
}

struct Rewriter<'a, 'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    editor: Editor<'db>,
    accessors: Accessors,
    allocator: FlagAllocator<'db>,
    /// Those of each object that has been scheduled.
    flags: Vec<ControlFlags>,
    work: BTreeMap<InstId, Work<'a>>,
}

impl<'a, 'db: 'a> Rewriter<'a, 'db> {
    /// Files a plan's work under its instructions, and makes the flags that it needs.
    fn schedule(&mut self, plan: &'a Plan<'a>) {
        let (body, object, index) = (self.body, plan.object, self.flags.len());
        for &inst in object.stores_to_self.iter().filter(|&&it| body[it].opcode() == Opcode::Assign)
        {
            self.work.entry(inst).or_default().replaces_self = true;
        }
        let tested = self.schedule_destroys(index, plan);
        if !tested.is_empty()
            || plan.releases.iter().any(|it| it.contents.undecided().next().is_some())
        {
            mark_dynamic(&mut self.editor, body, object.mark);
        }
        let flags = self.allocator.allocate(&mut self.editor, object.mark, tested);
        if !flags.is_empty() {
            self.schedule_flag_updates(index, object, &flags);
        }
        self.flags.push(flags);
    }

    /// Files the writes and releases, and returns the elements whose flags they test.
    fn schedule_destroys(&mut self, index: ObjectIndex, plan: &'a Plan<'a>) -> Vec<u32> {
        let (body, object, types) = (self.body, plan.object, self.editor.types());
        let is_trivial = |element: u32| {
            object.elements[element as usize].ty.is_none_or(|ty| types.is_trivial(ty) == Some(true))
        };
        let mut tested = Vec::new();
        for write in &plan.writes {
            tested.extend(write.old.undecided().filter(|&element| !is_trivial(element)));
            self.work.entry(write.inst).or_default().writes.push((index, object, write));
        }
        if plan.releases.is_empty() || types.is_trivial(object.ty) == Some(true) {
            return tested;
        }
        let is_class = object.decl.as_ref().map_or_else(
            || Holder::of(types, body.ty(body[object.mark].operand())) == Holder::Reference,
            |decl| decl.is_class(),
        );
        let is_instance =
            object.kind.is_replaced_self() || (object.kind == ObjectKind::RootSelf && is_class);
        let has_actor_state = is_instance && actors::sets_up_actor(self.db, body);
        for release in &plan.releases {
            let original = &body[release.inst];
            let holder = Holder::of(types, body.ty(original.operand()));
            let teardown =
                Teardown { object, release, original, holder, is_instance, has_actor_state };
            tested.extend(teardown.tested(is_trivial));
            self.work.entry(release.inst).or_default().teardown = Some((index, teardown));
        }
        tested
    }

    /// Has the flags set wherever their elements become initialized.
    fn schedule_flag_updates(
        &mut self,
        index: ObjectIndex,
        object: &MemoryObject,
        flags: &ControlFlags,
    ) {
        let body = self.body;
        for element_use in &object.uses {
            let elements = &element_use.elements;
            if let Some(first) =
                defines_in(body, element_use).and_then(|it| body.insts_of(it).next())
            {
                Emitter::before(&mut self.editor, first, |it| it.set_flags(flags, elements));
            } else if defines(body, element_use) {
                self.work
                    .entry(element_use.inst)
                    .or_default()
                    .defined
                    .push((index, elements.clone()));
            }
        }
        let replaced = replaced_leaf(object);
        for &inst in &object.stores_to_self {
            self.work.entry(inst).or_default().defined.push((index, replaced..replaced + 1));
        }
    }

    /// `type(of: self)` before a delegation is the metatype that the initializer was called on.
    fn use_static_self_type(&mut self, inst: InstId) {
        let (db, body) = (self.db, self.body);
        let is_load = body[inst].opcode() != Opcode::ValueMetatype;
        let users = body
            .result(inst)
            .filter(|_| is_load)
            .map_or(&[][..], |loaded| uses(db, self.function).of(loaded));
        for inst in users.iter().map(|it| it.inst).chain([inst]) {
            if let (Opcode::ValueMetatype, Some(result)) = (body[inst].opcode(), body.result(inst))
            {
                let is_thick = |&it: &ValueId| {
                    matches!(
                        body.ty(it).ty.kind(db),
                        TyKind::Metatype(Some(MetatypeRepr::Thick), _)
                    )
                };
                let (mut cursor, ty) = (self.editor.before(inst), body.ty(result));
                let metatype = match body.arguments().last().copied().filter(is_thick) {
                    Some(argument) if body.ty(argument) == ty => argument,
                    Some(argument) => cursor.cast(Opcode::UncheckedTrivialBitCast, argument, ty),
                    None => cursor.value(Inst::new(Opcode::Metatype, []).with(Immediate::Type(ty))),
                };
                self.editor.replace_uses(result, metatype);
            }
            self.editor.remove(inst);
        }
    }

    fn instruction(&mut self, inst: InstId, work: &Work<'_>) -> Lowered<()> {
        let Rewriter { function, body, editor, accessors, flags, .. } = self;
        let data = &body[inst];
        let writes: Vec<_> = work
            .writes
            .iter()
            .map(|&(index, object, write)| TrackedWrite { write, object, flags: &flags[index] })
            .collect();
        Emitter::before(editor, inst, |emitter| {
            match data.opcode() {
                Opcode::AssignByWrapper => {
                    accessors.wrapper(emitter, data, writes.first().copied())?
                }
                Opcode::AssignOrInit => {
                    accessors.init_accessor(emitter, *function, data, &writes)?
                }
                _ if work.replaces_self || data.has(Flag::Reinit) => replace_self(emitter, data),
                Opcode::Assign => assign(emitter, *function, data, writes.first().copied())?,
                _ => writes.iter().for_each(|write| write.requalify(emitter, body)),
            }
            if let Some((index, teardown)) = &work.teardown {
                teardown.emit(emitter, &flags[*index]);
            }
            for (index, elements) in &work.defined {
                emitter.set_flags(&flags[*index], elements);
            }
            Lowered::Ok(())
        })?;
        if data.opcode() == Opcode::MarkUninitialized {
            editor.bypass(inst);
        } else if is_raw(data.opcode()) || work.teardown.is_some() {
            editor.remove(inst);
        }
        Ok(())
    }
}
