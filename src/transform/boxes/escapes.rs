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
use rustc_hash::FxHashSet;

use crate::analysis::{
    Definition, LiveRange, Operands, PathId, Use, access_paths, argument_position, dead_end_blocks,
    direct_callee, uses,
};
use crate::ir::{Function, InstId, Name, NameId, Opcode, Projection, Trait, TyKind, ValueId};
use crate::{Db, lookup};

/// Swift takes a box to escape if it is passed on through more calls than these, and rejects or
/// accepts a program accordingly. The rule also ends the search among recursive closures.
pub(super) const SWIFT_CALL_DEPTH: u32 = 5;

/// All that refers to one box.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(super) struct BoxUses {
    /// What copies, borrows, marks or releases the box. These go when the box does.
    pub lifetime_insts: Vec<InstId>,
    pub projections: Vec<InstId>,
    pub calls: Vec<BoxArgument>,
    /// The last uses of the closures that capture it.
    closure_ends: Vec<Use>,
    /// Whether there may be more than one reference to it.
    is_shared: bool,
    /// What the functions that it is passed to do with it.
    pub in_callees: Summary,
}

/// What is done with a box that does not escape, in a function and in all that it is passed to.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(super) struct Summary {
    /// It is captured or passed.
    pub is_handed_on: bool,
    /// It is an argument of a direct call, and not just captured.
    is_passed: bool,
    /// Its value is noncopyable, and may be consumed in whole or in part.
    is_consumed: bool,
}

/// A box that is passed to a function which can be specialized.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct BoxArgument {
    pub at: Use,
    pub callee: Name,
    /// The callee's argument that receives it.
    pub position: u32,
}

/// An `alloc_box` whose box does not escape.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct LocalBox {
    pub alloc: InstId,
    pub uses: BoxUses,
    /// The instructions that drop the last reference.
    pub final_releases: Vec<InstId>,
}

/// Finds the boxes that could live on the stack.
#[salsa::tracked(returns(deref))]
pub(super) fn local_boxes<'db>(db: &'db dyn Db, function: Function<'db>) -> Box<[LocalBox]> {
    let _timer = crate::Timer::start(db, "local_boxes");
    let body = function.body(db);
    let local = |alloc| {
        let value = body.result(alloc)?;
        let uses = BoxUses::of(db, function, value, 0)?;
        if uses.in_callees.is_passed && uses.summary(db, function).is_consumed {
            return None;
        }
        Some(LocalBox { alloc, final_releases: uses.final_releases(db, function, value)?, uses })
    };
    body.insts_with(Opcode::AllocBox).filter_map(local).collect()
}

/// What a function does with a box that it gets, if that stays within the call. A caller reads a
/// closure's body only through queries with such small answers.
#[salsa::tracked(returns(copy))]
fn box_stays_in(db: &dyn Db, callee: Name, position: u32, depth: u32) -> Option<Summary> {
    let (function, value) = argument(db, callee, position)?;
    Some(BoxUses::of(db, function, value, depth)?.summary(db, function))
}

/// Whether a function only calls a closure that it gets as an argument.
#[salsa::tracked(returns(copy))]
fn closure_stays_in(db: &dyn Db, callee: Name, position: u32) -> bool {
    argument(db, callee, position)
        .is_some_and(|(function, value)| closure_uses(db, function, value, false).is_some())
}

/// Swift copies no other function for the sake of a direct call.
#[salsa::tracked(returns(copy))]
fn is_local_function(db: &dyn Db, name: NameId) -> bool {
    lookup::header(db, Name(name)).is_some_and(|header| {
        header.linkage.is_some_and(|linkage| linkage.as_str(db) == "private")
            && !header.has_attribute(db, "always_inline")
            && !header.has_attribute(db, "Onone")
    })
}

/// The last uses of the closure that a `partial_apply` makes, unless it may escape. This is a query
/// of its own since each box that the closure captures asks it.
#[salsa::tracked(returns(as_deref))]
fn closure_ends<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    closure: ValueId,
) -> Option<Box<[Use]>> {
    let body = function.body(db);
    let mut found = closure_uses(db, function, closure, true)?;
    let users = found.iter().map(|it| it.inst);
    let range = LiveRange::new(db, function, Definition::of(body, closure), users);
    // A use in a loop has no later one if that loop never ends, or if the closure is leaked after it.
    if range.boundary_before_dead_ends(body).edges.is_empty() {
        let is_in_dead_end = |inst| dead_end_blocks(db, function).contains(body.block_of(inst));
        found.retain(|it| !range.is_live_after(body, it.inst) || is_in_dead_end(it.inst));
    }
    Some(found.into())
}

/// An argument of another function.
pub(super) fn argument(db: &dyn Db, name: Name, position: u32) -> Option<(Function<'_>, ValueId)> {
    let function = lookup::function(db, name)?;
    Some((function, *function.body(db).arguments().get(position as usize)?))
}

/// The uses of a reference under all its names, such as its copies and borrows.
fn uses_of_reference<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    reference: ValueId,
) -> impl Iterator<Item = Use> {
    let (paths, uses) = (access_paths(db, function), uses(db, function));
    let names = paths.path(reference).map_or(&[][..], |path| paths.values_at(path));
    let others = names.iter().copied().filter(move |&name| name != reference);
    std::iter::once(reference).chain(others).flat_map(|name| uses.of(name)).copied()
}

/// Whether an instruction gives up a reference, and frees the object if that was the last.
fn is_release(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::DestroyValue | Opcode::StrongRelease | Opcode::ReleaseValue)
}

impl BoxUses {
    /// The uses of a box, unless it may escape. `depth` is 0 in the function that allocates it.
    pub fn of(db: &dyn Db, function: Function<'_>, root: ValueId, depth: u32) -> Option<BoxUses> {
        let body = function.body(db);
        if !matches!(body.ty(root).ty.kind(db), TyKind::Box(layout) if layout.fields.len() == 1) {
            return None;
        }
        let mut found = BoxUses::default();
        for at in uses_of_reference(db, function, root) {
            let opcode = body[at.inst].opcode();
            let projection = at.projected(body).map(|(_, projection)| projection);
            let is_only_lifetime = opcode.has(Trait::Copies)
                || opcode.has(Trait::ClosesScope)
                || is_release(opcode)
                || projection == Some(Projection::Borrow)
                || opcode == Opcode::MarkUninitialized
                || (opcode == Opcode::DeallocBox && depth == 0);
            if projection == Some(Projection::BoxField) {
                found.projections.push(at.inst);
            } else if is_only_lifetime {
                found.is_shared |= opcode.has(Trait::Copies);
                found.lifetime_insts.push(at.inst);
            } else {
                found.add_call(db, function, at, depth)?;
            }
        }
        Some(found)
    }

    fn add_call(&mut self, db: &dyn Db, function: Function<'_>, at: Use, depth: u32) -> Option<()> {
        let body = function.body(db);
        let callee = direct_callee(db, body, at.inst).filter(|_| depth < SWIFT_CALL_DEPTH)?;
        let position = argument_position(db, function, at)?;
        let is_capture = body[at.inst].as_call()?.is_partial();
        if is_capture {
            self.closure_ends.extend(closure_ends(db, function, body.result(at.inst)?)?);
        } else if !is_local_function(db, callee.0) {
            return None;
        }
        self.is_shared = true;
        self.calls.push(BoxArgument { at, callee, position });
        let inner = box_stays_in(db, callee, position, depth + 1)?;
        self.in_callees.is_handed_on |= inner.is_handed_on;
        self.in_callees.is_passed |= inner.is_passed || !is_capture;
        self.in_callees.is_consumed |= inner.is_consumed;
        Some(())
    }

    /// The access path of what the box holds, unless nothing projects it.
    fn field(&self, db: &dyn Db, function: Function<'_>) -> Option<PathId> {
        access_paths(db, function).path(function.body(db).result(*self.projections.first()?)?)
    }

    fn summary(&self, db: &dyn Db, function: Function<'_>) -> Summary {
        let is_consumed = self.in_callees.is_consumed
            || self.field(db, function).is_some_and(|it| may_be_consumed(db, function, it));
        Summary { is_handed_on: !self.calls.is_empty(), is_consumed, ..self.in_callees }
    }

    /// The last uses of the box and of its closures. `None` if on some path to an exit the last is
    /// no release.
    fn final_releases(
        &self,
        db: &dyn Db,
        function: Function<'_>,
        root: ValueId,
    ) -> Option<Vec<InstId>> {
        let body = function.body(db);
        let frees = |inst: InstId| {
            is_release(body[inst].opcode()) || body[inst].opcode() == Opcode::DeallocBox
        };
        if !self.is_shared && function.header(db).is_ossa {
            return Some(self.lifetime_insts.iter().copied().filter(|&it| frees(it)).collect());
        }
        let operands = Operands::of(db, function);
        let passed = self.calls.iter().map(|call| call.at).chain(self.closure_ends.iter().copied());
        // A closure or a coroutine that consumes a reference still has it afterwards.
        let releases_in_call = |at: &Use| {
            matches!(body[at.inst].opcode(), Opcode::Apply | Opcode::TryApply)
                && operands.ownership(*at).is_consuming()
        };
        let consuming: FxHashSet<InstId> =
            passed.clone().filter(releases_in_call).map(|at| at.inst).collect();
        let direct = self.lifetime_insts.iter().chain(&self.projections).copied();
        let users = direct.chain(passed.map(|at| at.inst));
        let range = LiveRange::new(db, function, Definition::of(body, root), users);
        let boundary = range.boundary_before_dead_ends(body);
        let (releases, others): (Vec<_>, Vec<_>) =
            boundary.last_users.into_iter().partition(|&it| frees(it) || consuming.contains(&it));
        let may_leak = |&it: &InstId| dead_end_blocks(db, function).contains(body.block_of(it));
        (boundary.edges.is_empty() && others.iter().all(may_leak)).then_some(releases)
    }
}

/// The uses of a closure and of its copies, unless it may escape.
fn closure_uses(
    db: &dyn Db,
    function: Function<'_>,
    closure: ValueId,
    looks_into_callees: bool,
) -> Option<Vec<Use>> {
    use Projection::{Borrow, Copy, Move};
    let body = function.body(db);
    let only_calls = |at: Use| {
        let callee = direct_callee(db, body, at.inst)?;
        Some(closure_stays_in(db, callee, argument_position(db, function, at)?))
    };
    let stays = |at: Use| {
        let opcode = body[at.inst].opcode();
        match (body[at.inst].as_call(), at.projected(body)) {
            (Some(call), _) if call.is_partial() => false,
            (Some(_), _) => {
                at.is_callee(body) || (looks_into_callees && only_calls(at) == Some(true))
            }
            (None, Some((_, projection))) => matches!(projection, Borrow | Copy | Move),
            (None, None) => {
                let harmless = [Trait::Describes, Trait::Copies, Trait::ClosesScope];
                is_release(opcode) || harmless.into_iter().any(|it| opcode.has(it))
            }
        }
    };
    uses_of_reference(db, function, closure).map(|at| stays(at).then_some(at)).collect()
}
