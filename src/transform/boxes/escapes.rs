//! Which boxes never outlive their function, with all that refers to them.
//!
//! The rules are Swift's, no more and no less, since a noncopyable variable is checked by other
//! rules in a box than on the stack. A box stays if it is only projected, copied and destroyed, or
//! given to a private function or to a closure in which it stays too. That closure in turn may only
//! be called, or passed to a function of the module that only calls it.
//!
//! Swift's compiler follows no direct call when it checks a program, though its optimizer does. So a
//! box that reaches such a call moves only if nothing consumes its value, and so no verdict
//! depends on it.

use super::consumed::may_be_consumed;
use crate::Db;
use crate::analysis::{
    Definition, LiveRange, Operands, Use, argument_position, dead_end_blocks, direct_callee, uses,
};
use crate::ir::{Function, InstId, Name, Opcode, TyKind, ValueId};

/// How many calls deep a box is followed. This also ends the search among recursive closures.
const DEPTH: u32 = 4;

/// All that refers to one box.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct BoxUses {
    /// What copies, borrows, marks or releases the box.
    pub plumbing: Vec<InstId>,
    pub projections: Vec<InstId>,
    pub calls: Vec<BoxArgument>,
    /// The users of the closures that capture it.
    closure_uses: Vec<Use>,
    is_shared: bool,
    /// What the functions that it is passed to do with it.
    in_callees: Treatment,
}

/// What is done with a box that does not escape, in a function and in all that it is passed to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
struct Treatment {
    /// It is an argument of a direct call, and not just captured.
    is_passed: bool,
    /// Its value is noncopyable, and may be consumed in whole or in part.
    is_consumed: bool,
}

/// A box that is passed to a function which can be specialized.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct BoxArgument {
    pub at: Use,
    /// The callee's argument that receives it.
    pub position: u32,
}

/// An `alloc_box` whose box does not escape.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct LocalBox {
    pub alloc: InstId,
    pub uses: BoxUses,
    /// The instructions that drop the last reference.
    pub final_releases: Vec<InstId>,
}

/// Finds the boxes that could live on the stack.
#[salsa::tracked(returns(deref))]
pub(crate) fn local_boxes<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[LocalBox]> {
    let _timer = crate::Timer::start(db, "local_boxes");
    let body = function.body(db);
    let local = |alloc| {
        let value = body.result(alloc)?;
        let uses = BoxUses::of(db, function, value, 0)?;
        if uses.in_callees.is_passed && uses.treatment(db, function).is_consumed {
            return None;
        }
        Some(LocalBox { alloc, final_releases: uses.final_releases(db, function, value)?, uses })
    };
    body.insts_with(Opcode::AllocBox).filter_map(local).collect()
}

/// What a function does with a box that it gets, if that stays within the call. A caller reads a
/// closure's body only through this and [`closure_stays_in`].
#[salsa::tracked(returns(copy))]
fn box_stays_in(db: &dyn Db, callee: Name, position: u32, depth: u32) -> Option<Treatment> {
    let (function, value) = argument(db, callee, position)?;
    Some(BoxUses::of(db, function, value, depth)?.treatment(db, function))
}

/// Whether a function only calls a closure that it gets as an argument.
#[salsa::tracked(returns(copy))]
fn closure_stays_in(db: &dyn Db, callee: Name, position: u32) -> bool {
    argument(db, callee, position)
        .is_some_and(|(function, value)| closure_uses(db, function, value, false).is_some())
}

/// Swift copies no other function for the sake of a direct call.
#[salsa::tracked(returns(copy))]
fn is_local_function(db: &dyn Db, name: crate::ir::NameId) -> bool {
    db.function(Name(name)).map(|function| function.header(db)).is_some_and(|header| {
        header.linkage.is_some_and(|linkage| linkage.as_str(db) == "private")
            && !header.has_attribute(db, "always_inline")
            && !header.has_attribute(db, "Onone")
    })
}

/// An argument of another function. That function may not be valid, but no walk from an argument
/// through instructions with one operand can run in a circle.
fn argument(db: &dyn Db, function: Name, position: u32) -> Option<(Function<'_>, ValueId)> {
    let function = db.function(function)?;
    Some((function, *function.body(db).arguments().get(position as usize)?))
}

impl BoxUses {
    /// The uses of a box, unless it may escape. `depth` is 0 in the function that allocates it.
    pub fn of(db: &dyn Db, function: Function<'_>, root: ValueId, depth: u32) -> Option<BoxUses> {
        let (body, uses) = (function.body(db), uses(db, function));
        if !matches!(body.ty(root).ty.kind(db), TyKind::Box(layout) if layout.fields.len() == 1) {
            return None;
        }
        let mut found = BoxUses::default();
        let mut aliases = vec![root];
        while let Some(alias) = aliases.pop() {
            for &at in uses.of(alias) {
                match body[at.inst].opcode() {
                    Opcode::ProjectBox => found.projections.push(at.inst),
                    Opcode::DeallocBox if depth == 0 => found.plumbing.push(at.inst),
                    Opcode::DestroyValue | Opcode::EndBorrow | Opcode::StrongRelease => {
                        found.plumbing.push(at.inst)
                    }
                    opcode @ (Opcode::CopyValue
                    | Opcode::StrongRetain
                    | Opcode::BeginBorrow
                    | Opcode::MarkUninitialized) => {
                        found.is_shared |=
                            matches!(opcode, Opcode::CopyValue | Opcode::StrongRetain);
                        found.plumbing.push(at.inst);
                        aliases.extend(body.result(at.inst));
                    }
                    _ => found.add_call(db, function, at, depth)?,
                }
            }
        }
        Some(found)
    }

    fn add_call(&mut self, db: &dyn Db, function: Function<'_>, at: Use, depth: u32) -> Option<()> {
        let body = function.body(db);
        let callee = direct_callee(db, body, at.inst).filter(|_| depth <= DEPTH)?;
        let position = argument_position(db, function, at)?;
        let is_capture = body[at.inst].opcode() == Opcode::PartialApply;
        if is_capture {
            self.closure_uses.extend(closure_uses(db, function, body.result(at.inst)?, true)?);
        } else if !is_local_function(db, callee.0) {
            return None;
        }
        self.is_shared = true;
        self.calls.push(BoxArgument { at, position });
        let inner = box_stays_in(db, callee, position, depth + 1)?;
        self.in_callees.is_passed |= inner.is_passed || !is_capture;
        self.in_callees.is_consumed |= inner.is_consumed;
        Some(())
    }

    fn treatment(&self, db: &dyn Db, function: Function<'_>) -> Treatment {
        let addresses = self.projections.iter().filter_map(|&it| function.body(db).result(it));
        let is_consumed = self.in_callees.is_consumed || may_be_consumed(db, function, addresses);
        Treatment { is_consumed, ..self.in_callees }
    }

    /// The last uses of the box and of its closures. `None` if on some path to an exit that is no release.
    fn final_releases(
        &self,
        db: &dyn Db,
        function: Function<'_>,
        root: ValueId,
    ) -> Option<Vec<InstId>> {
        let body = function.body(db);
        let is_release = |inst: InstId| {
            matches!(
                body[inst].opcode(),
                Opcode::DestroyValue
                    | Opcode::DeallocBox
                    | Opcode::StrongRelease
                    | Opcode::ReleaseValue
            )
        };
        if !self.is_shared && function.header(db).is_ossa {
            return Some(self.plumbing.iter().copied().filter(|&inst| is_release(inst)).collect());
        }
        let operands = Operands::of(db, function);
        let passed =
            || self.calls.iter().map(|call| call.at).chain(self.closure_uses.iter().copied());
        let is_call =
            |inst: InstId| matches!(body[inst].opcode(), Opcode::Apply | Opcode::TryApply);
        let consuming =
            passed().filter(|&at| is_call(at.inst) && operands.ownership(at).is_consuming());
        let consuming: rustc_hash::FxHashSet<InstId> = consuming.map(|at| at.inst).collect();
        let users = self
            .plumbing
            .iter()
            .chain(&self.projections)
            .copied()
            .chain(passed().map(|at| at.inst));
        let boundary =
            LiveRange::new(db, function, Definition::of(body, root), users).boundary(body);
        let (releases, others): (Vec<_>, Vec<_>) = boundary
            .last_users
            .into_iter()
            .partition(|inst| is_release(*inst) || consuming.contains(inst));
        let mut leaks = others.into_iter().map(|inst| body.block_of(inst)).chain(boundary.edges);
        leaks.all(|block| dead_end_blocks(db, function).contains(block)).then_some(releases)
    }
}

/// The uses of a closure and of its copies, unless it may escape.
fn closure_uses(
    db: &dyn Db,
    function: Function<'_>,
    closure: ValueId,
    looks_into_callees: bool,
) -> Option<Vec<Use>> {
    let (body, uses) = (function.body(db), uses(db, function));
    let mut found = uses.of(closure).to_vec();
    let mut next = 0;
    while let Some(&at) = found.get(next) {
        next += 1;
        match body[at.inst].opcode() {
            Opcode::DebugValue
            | Opcode::DestroyValue
            | Opcode::EndBorrow
            | Opcode::StrongRetain
            | Opcode::StrongRelease => {}
            Opcode::CopyValue | Opcode::BeginBorrow | Opcode::MoveValue => {
                found.extend(uses.of(body.result(at.inst)?))
            }
            Opcode::Apply | Opcode::TryApply | Opcode::BeginApply if at.operand() == 0 => {}
            Opcode::Apply | Opcode::TryApply | Opcode::BeginApply if looks_into_callees => {
                let (callee, position) =
                    (direct_callee(db, body, at.inst)?, argument_position(db, function, at)?);
                closure_stays_in(db, callee, position).then_some(())?;
            }
            _ => return None,
        }
    }
    Some(found)
}
