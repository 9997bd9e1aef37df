//! Carries out the plans: control flags, teardowns, and plain stores in place of raw ones.

use std::collections::BTreeMap;
use std::ops::Range;

use super::accessors::Accessors;
use super::check::{Contents, Plan, Write};
use super::emit::{ControlFlags, Emitter};
use super::flow::{Paths, State, defines, defines_in};
use super::release::{Holder, Teardown, free_partial};
use super::{Lowered, actors};
use crate::Db;
use crate::analysis::{ObjectKind, uses};
use crate::ir::{
    Body, Editor, Flag, Function, Immediate, Inst, InstId, MetatypeRepr, Opcode, Ty, TyKind,
    ValueId,
};

/// What happens at one instruction. Each entry names its object by its index among the plans.
#[derive(Default)]
struct Work<'a> {
    writes: Vec<(usize, &'a Write)>,
    teardown: Option<(usize, Teardown<'a>)>,
    /// The elements whose flags are set here.
    defined: Vec<(usize, Range<u32>)>,
    /// An `assign` that replaces the allocated `self` with another object.
    replaces_self: bool,
}

pub(super) fn rewrite<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    plans: &[Plan<'_>],
) -> Lowered<Function<'db>> {
    let body = function.body(db);
    let mut rewriter = Rewriter {
        db,
        function,
        body,
        editor: Editor::new(db, function),
        accessors: Accessors::default(),
        exits: None,
    };
    let raw = body.insts().filter(|&inst| super::is_raw(body[inst].opcode()));
    let mut work: BTreeMap<InstId, Work<'_>> = raw.map(|inst| (inst, Work::default())).collect();
    let mut flags = Vec::new();
    for (number, plan) in plans.iter().enumerate() {
        actors::check_distributed(rewriter.editor.types(), function, plan)?;
        flags.push(rewriter.schedule(number, plan, &mut work));
        plan.early_metatypes.iter().for_each(|&inst| rewriter.use_static_self_type(inst));
        actors::hop_when_whole(&mut rewriter.editor, function, plan);
    }
    for (&inst, work) in work.iter().rev() {
        rewriter.instruction(inst, work, &flags)?;
    }
    let Rewriter { mut editor, accessors, .. } = rewriter;
    accessors.remove_unused_closures(&mut editor, function);
    Ok(editor.finish())
}

struct Rewriter<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    editor: Editor<'db>,
    accessors: Accessors,
    exits: Option<Vec<InstId>>,
}

impl<'db> Rewriter<'db> {
    /// Files a plan's work under its instructions, and makes the flags that it needs.
    fn schedule<'a>(
        &mut self,
        number: usize,
        plan: &'a Plan<'a>,
        work: &mut BTreeMap<InstId, Work<'a>>,
    ) -> ControlFlags
    where
        'db: 'a,
    {
        let (body, object, types) = (self.body, plan.object, self.editor.types());
        let is_trivial = |element: u32| {
            object.elements[element as usize].ty.is_none_or(|ty| types.is_trivial(ty) == Some(true))
        };
        let is_instance = object.kind.is_replaced_self()
            || (object.kind == ObjectKind::RootSelf
                && types.decl(object.ty).is_some_and(|decl| decl.is_class()));
        let has_actor_state =
            is_instance && !plan.releases.is_empty() && actors::sets_up_actor(self.db, body);
        let mut flags = ControlFlags::default();
        for write in &plan.writes {
            flags.elements.extend(write.old.undecided().filter(|&element| !is_trivial(element)));
            work.entry(write.inst).or_default().writes.push((number, write));
        }
        for release in plan.releases.iter().filter(|_| types.is_trivial(object.ty) != Some(true)) {
            let original = &body[release.inst];
            let holder = Holder::of(types, body.ty(original.operand()));
            let teardown =
                Teardown { object, release, original, holder, is_instance, has_actor_state };
            flags.elements.extend(teardown.tested(is_trivial));
            work.entry(release.inst).or_default().teardown = Some((number, teardown));
        }
        let assigns =
            object.stores_to_self.iter().filter(|&&inst| body[inst].opcode() == Opcode::Assign);
        assigns.for_each(|&inst| work.entry(inst).or_default().replaces_self = true);
        let is_conditional = |contents: &Contents| contents.undecided().next().is_some();
        if !flags.elements.is_empty() || plan.releases.iter().any(|it| is_conditional(&it.contents))
        {
            self.mark_dynamic(object.mark);
        }
        if flags.elements.is_empty() {
            return flags;
        }
        flags.elements.sort_unstable();
        flags.elements.dedup();
        flags.words = (0..flags.word_count())
            .map(|_| self.control_variable(object.mark, flags.bits()))
            .collect();
        for element_use in &object.uses {
            if let Some(first) =
                defines_in(body, element_use).and_then(|block| body.insts_of(block).next())
            {
                Emitter::before(&mut self.editor, first, |it| {
                    it.set_flags(&flags, &element_use.elements)
                });
            }
        }
        let replaced = State::replaced_bit(object);
        let uses = object
            .uses
            .iter()
            .filter(|it| defines(body, it))
            .map(|it| (it.inst, it.elements.clone()));
        for (inst, elements) in
            uses.chain(object.stores_to_self.iter().map(|&inst| (inst, replaced..replaced + 1)))
        {
            work.entry(inst).or_default().defined.push((number, elements));
        }
        flags
    }

    /// The instruction that allocates a marked object, if the function does.
    fn allocation(&self, mark: InstId) -> Option<InstId> {
        let is_allocation = |&inst: &InstId| {
            matches!(self.body[inst].opcode(), Opcode::AllocStack | Opcode::AllocBox)
        };
        self.body.defining_inst(self.body[mark].operand()).filter(is_allocation)
    }

    /// Tells later passes that only a run knows when the memory is initialized.
    fn mark_dynamic(&mut self, mark: InstId) {
        if let Some(allocation) = self.allocation(mark) {
            let flags = [Flag::DynamicLifetime]
                .into_iter()
                .chain(self.body[allocation].flags().iter())
                .collect();
            *self.editor.inst_mut(allocation).flags_mut() = flags;
        }
    }

    /// A word of flags that is cleared at the mark. It lives as long as the object's stack slot,
    /// or else as long as the function.
    fn control_variable(&mut self, mark: InstId, bits: u32) -> ValueId {
        let body = self.body;
        let slot = self.allocation(mark).filter(|&inst| body[inst].opcode() == Opcode::AllocStack);
        let ty = Ty::builtin(self.db, &format!("Int{bits}"));
        let word = match slot {
            // Directly inside the slot's own scope, so that the two nest.
            Some(slot) => self.editor.after(slot).alloc_stack(ty),
            None => {
                self.editor.at_start(body.entry().unwrap_or(body.block_of(mark))).alloc_stack(ty)
            }
        };
        let ends: Vec<InstId> = match slot {
            Some(_) => {
                let addresses = [body[mark].operand()].into_iter().chain(body.result(mark));
                let users =
                    addresses.flat_map(|it| uses(self.db, self.function).of(it)).map(|it| it.inst);
                users.filter(|&inst| body[inst].opcode() == Opcode::DeallocStack).collect()
            }
            None => self.exits.get_or_insert_with(|| body.exits().collect()).clone(),
        };
        // A later word is allocated before the earlier ones, and freed after them.
        ends.into_iter()
            .for_each(|end| _ = self.editor.before(end).effect(Opcode::DeallocStack, word));
        let mut cursor = self.editor.after(mark);
        let zero = cursor.integer(bits, 0);
        cursor.store(zero, Flag::Trivial, word);
        word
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

    fn instruction(
        &mut self,
        inst: InstId,
        work: &Work<'_>,
        flags: &[ControlFlags],
    ) -> Lowered<()> {
        let Rewriter { body, editor, accessors, .. } = self;
        let data = &body[inst];
        let writes: Vec<(&ControlFlags, &Write)> =
            work.writes.iter().map(|&(number, write)| (&flags[number], write)).collect();
        Emitter::before(editor, inst, |emitter| {
            match data.opcode() {
                Opcode::AssignByWrapper => {
                    accessors.wrapper(emitter, data, writes.first().copied())?
                }
                Opcode::AssignOrInit => accessors.init_accessor(emitter, data, &writes)?,
                _ if work.replaces_self || data.has(Flag::Reinit) => replace_self(emitter, data),
                Opcode::Assign => assign(emitter, body, inst, writes.first().copied())?,
                _ => writes.iter().for_each(|&write| requalify(emitter, body, inst, write)),
            }
            work.teardown
                .iter()
                .for_each(|(number, teardown)| teardown.emit(emitter, &flags[*number]));
            work.defined
                .iter()
                .for_each(|(number, elements)| emitter.set_flags(&flags[*number], elements));
            Lowered::Ok(())
        })?;
        if data.opcode() == Opcode::MarkUninitialized {
            editor.bypass(inst);
        } else if super::is_raw(data.opcode()) || work.teardown.is_some() {
            editor.remove(inst);
        }
        Ok(())
    }
}

/// Makes the destination of a write uninitialized, unless it is sure to be initialized. Returns
/// whether it is uninitialized now.
fn clear(
    emitter: &mut Emitter<'_, '_>,
    body: &Body,
    destination: ValueId,
    (flags, write): (&ControlFlags, &Write),
) -> bool {
    if write.old.are(Paths::All) {
        return false;
    }
    // The mark of one access to a noncopyable value now guards an initialization.
    let mut address = destination;
    let mark = body
        .defining_inst(destination)
        .filter(|&it| body[it].has(Flag::AssignableButNotConsumable));
    if let Some(mark) = mark {
        *emitter.editor.inst_mut(mark).flags_mut() =
            [Flag::InitableButNotConsumable].into_iter().collect();
        address = body[mark].operand();
    }
    // Nothing else can reach memory that is not initialized, so there is no conflict to look for.
    let access = body
        .defining_inst(address)
        .filter(|&it| body[it].has(Flag::Dynamic) && body[it].has(Flag::Modify));
    if let Some(access) = access.filter(|_| write.old.are(Paths::None)) {
        *emitter.editor.inst_mut(access).flags_mut() =
            [Flag::Init, Flag::Static].into_iter().collect();
    }
    emitter.destroy(flags, address, &write.old);
    true
}

/// An `assign` to memory that is not tracked, or into an element, replaces a value.
fn assign(
    emitter: &mut Emitter<'_, '_>,
    body: &Body,
    inst: InstId,
    write: Option<(&ControlFlags, &Write)>,
) -> Lowered<()> {
    let Some(transfer) = body[inst].as_transfer() else { return Ok(()) };
    let is_init = write.map_or(body[inst].has(Flag::Init), |write| {
        clear(emitter, body, transfer.destination, write)
    });
    super::accessors::store(emitter, transfer.source, transfer.destination, is_init)
}

/// Sets `[init]` on a `copy_addr`, a `store_weak` or their like, if it initializes.
fn requalify(
    emitter: &mut Emitter<'_, '_>,
    body: &Body,
    inst: InstId,
    write: (&ControlFlags, &Write),
) {
    let destination = body[inst].as_transfer().map_or(body[inst].operand(), |it| it.destination);
    if clear(emitter, body, destination, write) {
        let flags = emitter.editor.inst_mut(inst).flags_mut();
        flags.remove(Flag::Assign);
        flags.insert(Flag::Init);
    }
}

/// A factory initializer has made a new object, and the allocated one will never be initialized.
fn replace_self(emitter: &mut Emitter<'_, '_>, inst: &Inst) {
    let Some(transfer) = inst.as_transfer() else { return };
    let unused = emitter.cursor().load(Flag::Take, transfer.destination);
    emitter.cursor().store(transfer.source, Flag::Init, transfer.destination);
    free_partial(emitter, unused, true);
}
