//! The rules of `discard self`: a method that skips the `deinit` on one path must say on each of
//! the others what becomes of `self`, and may not bring `self` back.

use rustc_hash::FxHashSet;

use crate::analysis::moves::{Action, DropSite, Event, PathId, Root};
use crate::analysis::uses;
use crate::ir::{Body, Function, InstId, Opcode};
use crate::{Code, Db, Diagnostic};

pub(super) fn check(db: &dyn Db, function: Function<'_>, root: &Root) -> Vec<Diagnostic> {
    let body = function.body(db);
    let is_discard = |take: &&Event| {
        let users =
            body.results(take.inst).flat_map(|it| uses(db, function).of(it)).map(|it| it.inst);
        users.chain([take.inst]).any(|it| body[it].opcode() == Opcode::DropDeinit)
    };
    let discards: Vec<InstId> = root.takes().filter(is_discard).map(|take| take.inst).collect();
    let Some(&discard) = discards.first() else { return Vec::new() };
    let error = |code, inst, message| {
        Diagnostic::new(code, body.origin(inst), message)
            .with_path("self")
            .with_label(body.origin(discard), "discarded here")
    };
    let dropped = implicit_destroys(body, root).map(|inst| {
        error(
            Code::MissingConsume,
            inst,
            "`self` is not consumed on this path, though another discards it",
        )
        .with_help("write `_ = consume self` to run its `deinit`, or `discard self`")
    });
    let refilled = refills(body, root, &discards)
        .map(|inst| error(Code::UseAfterConsume, inst, "`self` is assigned after `discard self`"));
    dropped.chain(refilled).collect()
}

/// Where the root is destroyed without being consumed or assigned over.
fn implicit_destroys(body: &Body, root: &Root) -> impl Iterator<Item = InstId> {
    let listed: FxHashSet<DropSite> = root.flow.drops.iter().map(|drop| drop.site).collect();
    let whole = (root.events.iter().enumerate())
        .filter(|(_, event)| matches!(event.action, Action::Destroy(_)))
        .map(|(index, _)| DropSite::Event(index))
        .filter(move |site| !listed.contains(site));
    let planned =
        root.flow.drops.iter().filter(|drop| !drop.parts.is_empty()).map(|drop| drop.site);
    let is_implicit = |site: &DropSite| match *site {
        DropSite::Event(event) => matches!(root.events[event].action, Action::Destroy(_)),
        _ => true,
    };
    whole.chain(planned).filter(is_implicit).filter_map(|site| site.inst(body, root))
}

/// The assignments to the whole root that a discard leads to.
fn refills(body: &Body, root: &Root, discards: &[InstId]) -> impl Iterator<Item = InstId> {
    let mut later = FxHashSet::default();
    let mut pending: Vec<_> = discards.iter().map(|&it| body.block_of(it)).collect();
    while let Some(block) = pending.pop() {
        pending.extend(body.successors(block).filter(|&next| later.insert(next)));
    }
    let is_refill =
        |it: &&Event| matches!(it.action, Action::Assign(_)) && it.path == PathId::WHOLE;
    root.events.iter().filter(is_refill).map(|it| it.inst).filter(move |&inst| {
        let block = body.block_of(inst);
        later.contains(&block) || discards.iter().any(|&it| it < inst && body.block_of(it) == block)
    })
}
