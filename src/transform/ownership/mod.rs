//! `lower-ownership`: from ownership SSA to reference counts.
//!
//! Invariant: each object dies at the same place as before. A copy becomes a retain, a destroy a
//! release or a call of a `deinit`, and what only served the rules of ownership goes.

pub(crate) mod counts;

use rustc_hash::FxHashSet;

use self::counts::{destroy, for_each_part, retain};
use super::Outcome;
use super::stack_nesting::fix_stack_nesting;
use crate::analysis::Borrows;
use crate::ir::view::{LoadKind, StoreKind};
use crate::ir::{
    Body, Editor, Flag, Flags, Function, Immediate, Inst, InstId, Opcode, Ownership,
    ParamAttributes, Projection, Trait, ValueId,
};
use crate::{Code, Db, Diagnostic};

/// Leaves no `[ossa]`: copies, destroys and borrows become counts and calls of `deinit`.
///
/// It needs a function that the default pipeline is done with.
#[salsa::tracked]
pub fn lower_ownership<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "lower_ownership");
    let (header, body) = (function.header(db), function.body(db));
    if !header.is_ossa {
        return Outcome::ok(function);
    }
    // Address lowering leaves a function that reads the same either way as it is.
    let opaque_values = header.opaque_values && super::address_lowering::has_work(db, function);
    if let Some(error) = too_early(body, opaque_values) {
        return Outcome::failed(function, [error]);
    }
    let closures = body.insts().filter(|&it| body[it].allocates_stack(db, false));
    let closures: Vec<InstId> = closures.filter(|&it| body[it].as_call().is_some()).collect();
    let mut rewriter =
        Rewriter { editor: Editor::new(db, function), body, dropped: without_deinit(body) };
    let header = rewriter.editor.header_mut();
    (header.is_ossa, header.opaque_values) = (false, false);
    header.attributes.retain(|it| it.as_str(db) != "ossa");
    for &closure in &closures {
        for end in Borrows::of(db, function).ends_of_borrow(closure) {
            body.results(closure).for_each(|it| {
                _ = rewriter.editor.after(end.inst).effect(Opcode::DeallocStack, it)
            });
        }
    }
    // Destroying an enum splits its block, which is cheap from the end towards the start.
    body.insts().rev().for_each(|inst| rewriter.rewrite(inst));
    let mut editor = rewriter.editor;
    for &param in body.blocks().flat_map(|block| body.params(block)) {
        let kept = body[param].attributes() & ParamAttributes::CLOSURE_CAPTURE;
        editor.redeclare_param(param, Ownership::None, kept);
    }
    let lowered = editor.finish();
    Outcome::ok(if closures.is_empty() { lowered } else { fix_stack_nesting(db, lowered) })
}

/// The error for a function that an earlier pass has yet to rewrite.
fn too_early(body: &Body, opaque_values: bool) -> Option<Diagnostic> {
    let (inst, what, pass) = match body.insts().find(|&it| body[it].opcode().has(Trait::RawOnly)) {
        Some(inst) => {
            let opcode = body[inst].opcode();
            let awaits = opcode.has(Trait::AwaitsInitialization);
            (
                inst,
                format!("`{}`", opcode.name()),
                if awaits { "definite-init" } else { "move-only" },
            )
        }
        None if opaque_values => (body.insts().next()?, "opaque values".into(), "address-lowering"),
        None => return None,
    };
    let message = format!("cannot lower the ownership of a function with {what}");
    let error = Diagnostic::new(Code::Unsupported, body.origin(inst), message);
    Some(error.with_help(format!("run `{pass}` first")))
}

/// The results of `drop_deinit`, and the values that are those under another name.
fn without_deinit(body: &Body) -> FxHashSet<ValueId> {
    let mut pending: Vec<ValueId> =
        body.insts_with(Opcode::DropDeinit).flat_map(|it| body.results(it)).collect();
    if pending.is_empty() {
        return FxHashSet::default();
    }
    let renamed = |inst: InstId| match body[inst].projection() {
        Some((from, kind)) if kind.is_identity() && kind != Projection::Copy => {
            Some((from, body.result(inst)?))
        }
        _ => Some((body[inst].as_load()?.address, body.result(inst)?)),
    };
    let mut edges: Vec<(ValueId, ValueId)> = body.insts().filter_map(renamed).collect();
    edges.sort_unstable();
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            let from = &edges[edges.partition_point(|it| it.0 < value)..];
            pending.extend(from.iter().take_while(|it| it.0 == value).map(|it| it.1));
        }
    }
    found
}

struct Rewriter<'db> {
    editor: Editor<'db>,
    body: &'db Body,
    /// The values whose destroy runs no `deinit`.
    dropped: FxHashSet<ValueId>,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, id: InstId) {
        use Opcode::*;
        let (body, editor) = (self.body, &mut self.editor);
        let inst = &body[id];
        if inst.forwarding().is_some() {
            editor.inst_mut(id).clear_forwarding();
        }
        match inst.opcode() {
            Load | LoadBorrow | Store | StoreBorrow => self.rewrite_access(id),
            CopyValue | ExplicitCopyValue => {
                retain(&mut editor.before(id), inst.operand());
                editor.bypass(id);
            }
            DestroyValue | DestroyAddr => {
                if self.dropped.contains(&inst.operand()) {
                    for_each_part(editor, id, inst.operand(), destroy);
                } else {
                    destroy(&mut editor.before(id), inst.operand());
                }
                editor.remove(id);
            }
            BeginBorrow
            | BorrowedFrom
            | MoveValue
            | DropDeinit
            | UncheckedOwnership
            | UncheckedOwnershipConversion => editor.bypass(id),
            EndBorrow | EndLifetime | ExtendLifetime => editor.remove(id),
            DestructureStruct | DestructureTuple => {
                for (index, result) in body.results(id).enumerate() {
                    let part = editor.before(id).project(inst.operand(), index);
                    editor.set_ty(part, body.ty(result));
                    editor.replace_uses(result, part);
                }
                editor.remove(id);
            }
            SwitchEnum | CheckedCastBranch => _ = self.drop_forwarded_operand(id),
            ReturnBorrow => *editor.inst_mut(id) = Inst::new(Return, [inst.operand()]),
            UncheckedValueCast => self.rename(id, UncheckedBitwiseCast),
            UnmanagedRetainValue => self.rename(id, RetainValue),
            UnmanagedReleaseValue => self.rename(id, ReleaseValue),
            UnmanagedAutoreleaseValue => self.rename(id, AutoreleaseValue),
            _ => {}
        }
    }

    fn rename(&mut self, id: InstId, opcode: Opcode) {
        *self.editor.inst_mut(id) = self.editor[id].clone().with_opcode(opcode);
    }

    fn rewrite_access(&mut self, id: InstId) {
        let (inst, editor) = (&self.body[id], &mut self.editor);
        if let (Some(load), Some(result)) = (inst.as_load(), self.body.result(id)) {
            *editor.inst_mut(id) = Inst::new(Opcode::Load, [load.address]);
            if load.kind == LoadKind::Copy {
                retain(&mut editor.after(id), result);
            }
        } else if let Some(store) = inst.as_store() {
            *editor.inst_mut(id).flags_mut() = Flags::default();
            if store.kind == StoreKind::Assign {
                let old = editor.before(id).load(Flag::Take, store.destination);
                destroy(&mut editor.after(id), old);
            }
        } else if let Some(ends) = inst.as_transfer() {
            editor.before(id).store(ends.source, Flag::Init, ends.destination);
            self.body.results(id).for_each(|it| editor.replace_uses(it, ends.destination));
            editor.remove(id);
        }
    }

    /// The `default` of a switch, and the failure of a cast, no longer receive the operand.
    fn drop_forwarded_operand(&mut self, id: InstId) -> Option<()> {
        let (inst, editor) = (&self.body[id], &mut self.editor);
        let block = inst.as_switch().map_or(inst.failure_block(), |switch| switch.default())?;
        let (&param, whole) = (self.body.params(block).first()?, inst.operand());
        let given = match inst.as_switch() {
            // A `default` that stands for one case may take its payload.
            Some(switch) if editor.types().differ(editor.ty(param), editor.ty(whole)) => {
                let (db, decl) = (editor.db(), editor.types().decl(editor.ty(whole).ty)?);
                let listed: FxHashSet<&str> =
                    switch.cases().map(|it| it.0.member_name(db)).collect();
                let case = decl.cases.iter().find(|it| !listed.contains(it.name.as_str(db)))?;
                let payload = Inst::new(Opcode::UncheckedEnumData, [whole]);
                editor
                    .at_start(block)
                    .value(payload.with(Immediate::Member(decl.member_ref(db, case.name))))
            }
            _ => whole,
        };
        editor.replace_uses(param, given);
        editor.retain_params(block, |_| false);
        Some(())
    }
}
