//! The rules of `discard self`: a method that skips the `deinit` on one path must say on each of
//! the others what becomes of `self`, and may not bring `self` back.

use rustc_hash::{FxHashMap, FxHashSet};

use super::roots::{Action, CleanupSite, Event, PartId, Root};
use crate::analysis::dataflow::FlowGraph;
use crate::analysis::uses;
use crate::ir::{Body, Function, InstId, Opcode};
use crate::{Code, Db, Diagnostic, LabelKind};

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
        Diagnostic::new(code, body.origin(inst), message).with_path("self").with_label_as(
            LabelKind::Consumed,
            body.origin(discard),
            "discarded here",
        )
    };
    let dropped = implicit_destroys(body, root).map(|inst| {
        error(
            Code::MissingConsume,
            inst,
            "`self` is not consumed on this path, though another discards it",
        )
        .with_help("write `_ = consume self` to run its `deinit`, or `discard self`")
    });
    let refilled = refills(db, function, root, &discards).into_iter().map(|inst| {
        error(Code::UseAfterConsume, inst, "`self` is assigned after `discard self`")
            .with_primary_label("assigned here")
    });
    dropped.chain(refilled).collect()
}

/// Where the root is destroyed without being consumed or assigned over.
fn implicit_destroys(body: &Body, root: &Root) -> impl Iterator<Item = InstId> {
    let listed: FxHashSet<CleanupSite> =
        root.flow.cleanups.iter().map(|cleanup| cleanup.site).collect();
    let whole = (root.events.iter().enumerate())
        .filter(|(_, event)| matches!(event.action, Action::Destroy(_)))
        .map(|(index, _)| CleanupSite::Event(index))
        .filter(move |site| !listed.contains(site));
    let planned = root
        .flow
        .cleanups
        .iter()
        .filter(|cleanup| !cleanup.parts.is_empty())
        .map(|cleanup| cleanup.site);
    let is_implicit = |site: &CleanupSite| match *site {
        CleanupSite::Event(event) => matches!(root.events[event].action, Action::Destroy(_)),
        _ => true,
    };
    whole.chain(planned).filter(is_implicit).filter_map(|site| site.inst(body, root))
}

/// The assignments to the whole root that a discard leads to.
fn refills(db: &dyn Db, function: Function<'_>, root: &Root, discards: &[InstId]) -> Vec<InstId> {
    let body = function.body(db);
    let Some(home) = body.defining_block(root.value) else { return Vec::new() };
    let mut firsts = FxHashMap::default();
    for &discard in discards {
        let first = firsts.entry(body.block_of(discard)).or_insert(discard);
        *first = discard.min(*first);
    }
    let graph = FlowGraph::new(db, function, home, firsts.keys().copied());
    let is_discarded = graph.forward(false, |block, state| *state |= firsts.contains_key(&block));
    let is_refill =
        |it: &&Event| matches!(it.action, Action::Assign(_)) && it.path == PartId::WHOLE;
    let follows_discard = |&inst: &InstId| {
        let block = body.block_of(inst);
        is_discarded.entry(block) == Some(&true) || firsts.get(&block).is_some_and(|&it| it < inst)
    };
    root.events.iter().filter(is_refill).map(|it| it.inst).filter(follows_discard).collect()
}
