//! Moves the ends of scopes past the last uses of their dependents.
//!
//! Invariant: a scope only grows. Scopes that end at one place end in the reverse order of their
//! starts, so what was nested stays so.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::reach::Reaches;
use super::regions::Site;
use super::sources::{Scope, ScopeKind};
use crate::analysis::{Definition, LiveRange, predecessors, program_points, uses};
use crate::ir::{BlockId, Body, Editor, Function, InstId, Opcode, Origin, SilType, Trait};
use crate::transform::stack_nesting::fix_stack_nesting;
use crate::{Code, Db, Diagnostic, limits};

/// Where an end goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    After(InstId),
    /// Before a `br`, or before a terminator that leaves the function.
    Before(InstId),
    /// At the top of a block that has one predecessor.
    Entry(BlockId),
    /// On the edge with this index out of a terminator, which must be split.
    Edge(InstId, usize),
}

/// The ends that go, and those that come.
#[derive(Default)]
pub(super) struct Widening {
    removed: Vec<InstId>,
    /// For each place the ends to copy there, each with the program point at which its scope starts.
    added: BTreeMap<Place, Vec<(u32, InstId)>>,
    /// In how many places the widened scopes end.
    count: usize,
    /// The widened accesses, each with a use that it was widened for.
    pub accesses: Vec<(InstId, Site)>,
    pub errors: Vec<Diagnostic>,
}

impl Widening {
    pub fn plan(
        db: &dyn Db,
        function: Function<'_>,
        scopes: &[Scope],
        reaches: &Reaches,
    ) -> Widening {
        let mut widening = Widening::default();
        for scope in scopes.iter().filter(|it| !it.ends.is_empty()) {
            if let Some(reach) = reaches.of(scope.node).filter(|it| it.near.start == scope.start) {
                widening.add(db, function, scope, &reaches.sites(&reach.near));
            }
            if widening.count > widening.removed.len() + limits::WIDENED_ENDS {
                let message = format!(
                    "the scopes of the function's dependent values need more than {} further ends",
                    limits::WIDENED_ENDS
                );
                let error = Diagnostic::new(Code::Limit, Origin::FUNCTION, message).with_help(
                    "split the function, so that fewer values are in use across its exits",
                );
                return Widening { errors: vec![error], ..Widening::default() };
            }
        }
        widening
    }

    fn add(&mut self, db: &dyn Db, function: Function<'_>, scope: &Scope, sites: &[Site]) {
        let (body, points) = (function.body(db), program_points(db, function));
        let old =
            points.between(body, scope.start, scope.ends.iter().copied().map(Definition::After));
        let outside = sites.iter().filter(|it| !old.contains(points.at(body, it.inst)));
        let Some(&reason) = outside.max_by_key(|it| (Reverse(it.kind), it.inst)) else { return };

        let users = sites.iter().map(|it| it.inst).chain(scope.ends.iter().copied());
        let range = LiveRange::new(db, function, [scope.start], users);
        let (moved, kept): (Vec<InstId>, Vec<InstId>) =
            scope.ends.iter().partition(|&&end| range.is_live_after(body, end));
        let Some(&model) = moved.first() else { return };
        let has_used_result =
            |&end: &InstId| body.results(end).any(|it| !uses(db, function).of(it).is_empty());
        if moved
            .iter()
            .any(|end| body[*end].opcode() != body[model].opcode() || has_used_result(end))
        {
            let message =
                "cannot keep a coroutine running past an end that aborts it or gives a result";
            let error = Diagnostic::new(Code::Unsupported, body.origin(model), message);
            return self
                .errors
                .push(error.with_label(body.origin(reason.inst), "what it yields is used here"));
        }

        // Where the old scope is still open it has no end ahead, so it is left open into a dead end.
        let is_closed = |point| !old.contains(point);
        let boundary = range.boundary(body);
        self.count += boundary.last_users.len() + boundary.edges.len();
        let mut places = Vec::new();
        for user in boundary.last_users {
            let opcode = body[user].opcode();
            if kept.binary_search(&user).is_ok() || !is_closed(points.at(body, user)) {
                continue;
            } else if opcode.has(Trait::Exits) {
                places.push(Place::Before(user));
            } else if opcode.is_terminator() {
                let edges = 0..body[user].targets().count();
                places.extend(edges.filter_map(|edge| edge_place(db, function, user, edge)));
            } else {
                places.push(Place::After(user));
            }
        }
        for block in boundary.edges {
            let mut sources = predecessors(db, function).of(block).to_vec();
            sources.dedup();
            let branches = sources
                .into_iter()
                .filter(|&it| range.is_live_out(it))
                .filter_map(|it| body.terminator(it));
            for branch in branches.filter(|&it| is_closed(points.at(body, it))) {
                let edges = body[branch].targets().enumerate().filter(|(_, it)| it.block == block);
                places.extend(edges.filter_map(|(edge, _)| edge_place(db, function, branch, edge)));
            }
        }

        let start = points.from(body, scope.start).map_or(0, |it| it.start);
        places
            .into_iter()
            .for_each(|place| self.added.entry(place).or_default().push((start, model)));
        self.removed.extend(moved);
        if matches!(scope.kind, ScopeKind::Access | ScopeKind::SharedAccess) {
            self.accesses.extend(body.defining_inst(scope.value).map(|access| (access, reason)));
        }
    }

    /// The widened version, unless no scope has grown.
    pub fn apply<'db>(&self, db: &'db dyn Db, function: Function<'db>) -> Option<Function<'db>> {
        if self.removed.is_empty() {
            return None;
        }
        let (body, mut editor) = (function.body(db), Editor::new(db, function));
        for (&place, ends) in &self.added {
            let mut ends = ends.clone();
            ends.sort_unstable_by_key(|&(start, _)| Reverse(start));
            let mut cursor = match place {
                Place::After(inst) => editor.after(inst),
                Place::Before(exit) => editor.before(exit),
                Place::Entry(block) => editor.at_start(block),
                Place::Edge(branch, edge) => match editor.split_edge(branch, edge) {
                    Some(middle) => editor.at_start(middle),
                    None => continue,
                },
            };
            for (_, end) in ends {
                cursor = cursor.with_origin(body.origin(end));
                cursor.push_typed(body[end].clone(), &result_types(body, end));
            }
        }
        self.removed.iter().for_each(|&end| editor.remove(end));
        let frees_later = self.removed.iter().any(|&it| body[it].opcode() == Opcode::DeallocStack);
        Some(if frees_later { fix_stack_nesting(db, editor.finish()) } else { editor.finish() })
    }
}

fn result_types(body: &Body, inst: InstId) -> Vec<SilType> {
    body.results(inst).map(|result| body.ty(result)).collect()
}

/// The place for what is to happen on one edge out of a terminator, unless nothing follows there.
fn edge_place(db: &dyn Db, function: Function<'_>, branch: InstId, edge: usize) -> Option<Place> {
    let (body, inst) = (function.body(db), &function.body(db)[branch]);
    let block = inst.targets().nth(edge)?.block;
    if body[body.insts_of(block).next()?].opcode() == Opcode::Unreachable {
        return None;
    }
    Some(match predecessors(db, function).of(block) {
        [_] => Place::Entry(block),
        _ if inst.opcode() == Opcode::Branch => Place::Before(branch),
        _ => Place::Edge(branch, edge),
    })
}
