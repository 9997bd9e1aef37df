//! The rewrite of a box and its uses into an address.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::escapes::{BoxArgument, BoxUses, LocalBox};
use crate::analysis::{AccessPaths, Uses, access_paths, direct_callee, uses};
use crate::ir::{
    Body, Convention, Cursor, Editor, Flag, Function, Immediate, Inst, InstId, Name, Opcode,
    Ownership, Specialization, Ty, TypeEnv, ValueId,
};
use crate::{Db, lookup};

pub(super) struct Promoter<'db> {
    pub editor: Editor<'db>,
    body: &'db Body,
    uses: &'db Uses,
    paths: &'db AccessPaths,
    /// The positions at which each call now passes an address.
    calls: BTreeMap<InstId, Vec<u32>>,
    /// Removed last, since new instructions are placed beside them.
    dead: Vec<InstId>,
}

impl<'db> Promoter<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (body, uses) = (function.body(db), uses(db, function));
        Promoter {
            editor: Editor::new(db, function),
            body,
            uses,
            paths: access_paths(db, function),
            calls: BTreeMap::new(),
            dead: Vec::new(),
        }
    }

    /// Turns an `alloc_box` into an `alloc_stack`.
    pub fn allocation(&mut self, local: &LocalBox) {
        let (body, LocalBox { alloc, uses, final_releases }) = (self.body, local);
        let field =
            body.result(*alloc).and_then(|it| self.editor.types().box_field(body.ty(it).ty, 0));
        let Some(field) = field else { return };
        let mut cursor = self.editor.before(*alloc);
        let slot = cursor.value(alloc_stack(body, local, field.ty));
        let mut lifetime_insts = uses.lifetime_insts.iter().map(|&inst| &body[inst]);
        let mut address = match lifetime_insts.find(|it| it.opcode() == Opcode::MarkUninitialized) {
            Some(mark) => {
                cursor.value(Inst::new(mark.opcode(), [slot]).with_flags(mark.flags().iter()))
            }
            None => slot,
        };
        let has_marks = self.remove_marks(uses, address);
        if has_marks {
            address = self
                .editor
                .before(*alloc)
                .value(noncopyable_mark(address, Flag::ConsumableAndAssignable));
        }
        let facts = self.editor.types().facts(field.ty);
        // A move in place of a copy and a destroy is right for any type, so it is made in doubt.
        let is_unchecked = !has_marks && facts.noncopyable != Some(false);
        // Nothing needs to be freed on a path that ends the program.
        for &release in final_releases.iter().filter(|&&it| !body[it].has(Flag::DeadEnd)) {
            let mut has_contents =
                facts.trivial != Some(true) && body[release].opcode() != Opcode::DeallocBox;
            if has_contents
                && is_unchecked
                && let Some(copy) = last_copy(body, uses, release)
            {
                self.editor.inst_mut(copy).flags_mut().insert(Flag::Take);
                has_contents = false;
            }
            self.free_after(release, slot, has_contents.then_some(address));
        }
        self.dead.push(*alloc);
        self.redirect(uses, address);
    }

    /// Frees a slot where a release has ended, after destroying what `contents` holds.
    fn free_after(&mut self, release: InstId, slot: ValueId, contents: Option<ValueId>) {
        let free = |mut cursor: Cursor<'_, '_>| {
            if let Some(contents) = contents {
                cursor.effect(Opcode::DestroyAddr, contents);
            }
            cursor.effect(Opcode::DeallocStack, slot);
        };
        if self.body[release].opcode().is_terminator() {
            self.body[release]
                .targets()
                .for_each(|target| free(self.editor.at_start(target.block)));
        } else {
            free(self.editor.after(release));
        }
    }

    /// Turns a box that the function receives into an address.
    pub fn argument(&mut self, argument: ValueId, uses: &BoxUses) {
        let field = self.editor.types().box_field(self.body.ty(argument).ty, 0);
        let (Some(field), Some(entry)) = (field, self.body.entry()) else { return };
        self.editor.set_ty(argument, field.ty.address());
        self.editor.redeclare_param(argument, Ownership::None, self.body[argument].attributes());
        let mut address = argument;
        if self.remove_marks(uses, argument) {
            let check =
                if field.is_let { Flag::NoConsumeOrAssign } else { Flag::ConsumableAndAssignable };
            address = self.editor.at_start(entry).value(noncopyable_mark(argument, check));
        }
        self.redirect(uses, address);
    }

    /// A noncopyable value in a box is marked at each access, as one that may not be consumed.
    /// Removes those marks, and says whether there were any.
    ///
    /// Each `debug_value` of the whole variable is left on the `unmarked` address. Swift's
    /// move-only checker takes one on a mark for a use where the variable has no value yet.
    fn remove_marks(&mut self, uses: &BoxUses, unmarked: ValueId) -> bool {
        let (body, paths) = (self.body, self.paths);
        let field = uses.projections.first().and_then(|&it| paths.path(body.result(it)?));
        let mut whole =
            FxHashSet::from_iter(uses.projections.iter().filter_map(|&it| body.result(it)));
        let mut has_marks = false;
        // An address comes after the one that it is projected from.
        for &address in field.map_or(&[][..], |path| paths.values_at(path)) {
            if !whole.contains(&address) {
                continue;
            }
            for user in self.uses.of(address).iter().map(|it| it.inst) {
                match body[user].opcode() {
                    Opcode::MarkUnresolvedNonCopyableValue => {
                        has_marks = true;
                        self.bypass(user, address);
                        whole.extend(body.result(user));
                    }
                    Opcode::BeginAccess => whole.extend(body.result(user)),
                    Opcode::DebugValue => self.editor.inst_mut(user).set_operand(unmarked),
                    _ => {}
                }
            }
        }
        has_marks
    }

    fn bypass(&mut self, inst: InstId, address: ValueId) {
        self.body.results(inst).for_each(|result| self.editor.replace_uses(result, address));
        self.dead.push(inst);
    }

    fn redirect(&mut self, uses: &BoxUses, address: ValueId) {
        uses.projections.iter().for_each(|&projection| self.bypass(projection, address));
        self.dead.extend(&uses.lifetime_insts);
        for &BoxArgument { at, position, .. } in &uses.calls {
            self.editor.inst_mut(at.inst).operands_mut()[at.operand()] = address;
            self.calls.entry(at.inst).or_default().push(position);
        }
    }

    /// Makes a call name the specialization of its callee.
    fn specialize(&mut self, call: InstId, positions: &[u32]) -> Option<()> {
        let (db, body, opaque_values) =
            (self.editor.db(), self.body, self.editor.header().opaque_values);
        let callee = body[call].as_call()?.callee();
        let reference = body.defining_inst(callee)?;
        let ty = specialized_type(db, body.ty(callee).ty, positions, opaque_values)?;
        let earlier = body[reference].specialization().map_or(&[][..], |key| key.promoted(db));
        let mut promoted = [earlier, positions].concat();
        promoted.sort_unstable();
        let closure = direct_callee(db, body, call)?;
        let name = specialized_name(db, closure, ty, &promoted, opaque_values)?;
        let key = Specialization::new(db, name, closure, promoted.into_boxed_slice());
        let new = Inst::new(Opcode::FunctionRef, [])
            .with(Immediate::Symbol(name))
            .with(Immediate::Type(ty.object()));
        let new = self.editor.before(call).value(new.with(Immediate::Specialization(key)));
        self.editor.inst_mut(call).set_callee(new);
        Some(())
    }

    pub fn finish(mut self) -> Function<'db> {
        let mut rewritten: BTreeMap<ValueId, usize> = BTreeMap::new();
        for (call, positions) in std::mem::take(&mut self.calls) {
            *rewritten.entry(self.body[call].operand()).or_default() +=
                usize::from(self.specialize(call, &positions).is_some());
        }
        let unused =
            rewritten.into_iter().filter(|&(callee, count)| self.uses.of(callee).len() == count);
        self.dead.extend(unused.filter_map(|(callee, _)| self.body.defining_inst(callee)));
        self.dead.iter().for_each(|&inst| self.editor.remove(inst));
        self.editor.finish()
    }
}

/// The slot that replaces a box, with the box's variable and what is said of its lifetime.
fn alloc_stack(body: &Body, local: &LocalBox, ty: Ty) -> Inst {
    const KEPT: [Flag; 4] =
        [Flag::DynamicLifetime, Flag::Lexical, Flag::VarDecl, Flag::MoveableValueDebuginfo];
    let alloc = &body[local.alloc];
    let lifetime_insts = local.uses.lifetime_insts.iter().map(|&inst| &body[inst]);
    let sources = lifetime_insts.filter(|it| it.opcode() == Opcode::BeginBorrow).chain([alloc]);
    let flags = KEPT.into_iter().filter(|&flag| sources.clone().any(|it| it.has(flag)));
    let stack =
        Inst::new(Opcode::AllocStack, []).with_flags(flags).with(Immediate::Type(ty.object()));
    let variable = alloc.variable().map(|it| Immediate::Variable(Box::new(it.clone())));
    variable.into_iter().fold(stack, Inst::with)
}

/// The `copy_addr` out of a box that comes right before its release. That is how an initializer
/// returns a noncopyable `self`. The copy has no mark, so the move checker would not make it a move.
fn last_copy(body: &Body, uses: &BoxUses, release: InstId) -> Option<InstId> {
    let mut before = body.insts_before(release).rev();
    let copy = before
        .find(|&it| !matches!(body[it].opcode(), Opcode::EndBorrow | Opcode::DeallocStack))?;
    let view = body[copy].as_copy_addr().filter(|it| !it.takes && !it.is_explicit)?;
    uses.projections.contains(&body.defining_inst(view.source)?).then_some(copy)
}

fn noncopyable_mark(address: ValueId, check: Flag) -> Inst {
    Inst::new(Opcode::MarkUnresolvedNonCopyableValue, [address]).with_flags([check])
}

/// The type of a closure that takes addresses in place of the boxes at some argument positions.
pub(super) fn specialized_type(
    db: &dyn Db,
    ty: Ty,
    positions: &[u32],
    opaque_values: bool,
) -> Option<Ty> {
    let mut function = ty.as_function(db)?.clone();
    let types = TypeEnv::new(db, function.generics);
    let outputs = function.arguments(opaque_values).count() - function.params.len();
    for &position in positions {
        let param = function.params.get_mut((position as usize).checked_sub(outputs)?)?;
        (param.convention, param.ty) =
            (Convention::InoutAliasable, types.box_field(param.ty, 0)?.ty);
    }
    Some(function.intern(db))
}

/// Whether [`specialized_name`] may ask if this name is taken, though no body has it.
pub(crate) fn may_name_a_copy(name: &str) -> bool {
    name.contains("Tf0")
}

/// Swift's mangling of such a copy: `Tf0`, then `s` or `n` for each parameter, then `_n`.
///
/// If the module has a function or a global of that name, a number follows. Such a function may be
/// the copy from an earlier run, but nothing shows that it still does what the closure does.
fn specialized_name(
    db: &dyn Db,
    closure: Name,
    ty: Ty,
    promoted: &[u32],
    opaque_values: bool,
) -> Option<Name> {
    let function = ty.as_function(db)?;
    let count = function.arguments(opaque_values).count() as u32;
    let params = count - function.params.len() as u32..count;
    let letters: String = params
        .map(|position| if promoted.binary_search(&position).is_ok() { 's' } else { 'n' })
        .collect();
    let (name, quote) =
        closure.as_str(db).strip_suffix('"').map_or((closure.as_str(db), ""), |name| (name, "\""));
    let suffixes = std::iter::once(String::new()).chain((1..).map(|number| format!("_{number}")));
    suffixes
        .map(|suffix| Name::new(db, &format!("{name}Tf0{letters}_n{suffix}{quote}")))
        .find(|&name| !lookup::has_function(db, name) && lookup::global(db, name).is_none())
}
