//! Turns the tracked paths that are left at a place into the fewest destroys.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Event, PathId, Paths, Root, Steps};
use crate::Db;
use crate::analysis::{Subelements, predecessors, subelements};
use crate::ir::{BlockId, Body, Function, Generics, InstId, Part, TypeEnv};

/// Where something is destroyed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) enum DropSite {
    /// At the destroy or the assignment with this index.
    Event(usize),
    /// On the way to a block that other paths reach without it.
    Edge { from: BlockId, to: BlockId },
    /// Where it has just become dead.
    Before { inst: InstId, follows_use: bool },
}

impl DropSite {
    /// The instruction before which the destroys go.
    pub fn inst(self, body: &Body, root: &Root) -> Option<InstId> {
        match self {
            DropSite::Event(event) => Some(root.events[event].point.inst()),
            DropSite::Edge { from, .. } => body.terminator(from),
            DropSite::Before { inst, .. } => Some(inst),
        }
    }
}

/// The parts of a root that are destroyed at one site.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Drop {
    pub site: DropSite,
    /// In the order of destruction. They start from the event's address if there is one, else from
    /// the root.
    pub parts: Vec<Steps>,
}

pub(super) fn plan(
    db: &dyn Db,
    function: Function<'_>,
    root: &Root,
    left: BTreeMap<DropSite, Vec<PathId>>,
) -> Vec<Drop> {
    let (types, generics) = (TypeEnv::of(db, function), function.header(db).generics(db));
    let is_memory = root.storage.is_memory();
    let on_edges = sites_on_dying_edges(db, function, root, left.keys().copied());
    let plan_site = |(site, left): (DropSite, Vec<PathId>)| {
        let planner = Planner::new(&types, generics, &root.paths, left, is_memory);
        let top = match site {
            DropSite::Event(event) if is_memory => {
                let Event { action, path, .. } = root.events[event];
                // Swift 6.0 skips the `deinit` of a noncopyable value that is assigned over.
                (matches!(action, Action::Assign(_)) || !planner.is_whole(path)).then_some(path)?
            }
            _ => PathId::WHOLE,
        };
        let mut parts = Vec::new();
        planner.collect(top, &mut Steps::new(), &mut parts);
        // As in Swift: each run of adjacent fields in order, but after a use the last run first.
        let mut runs: Vec<_> = parts.split(Option::is_none).collect();
        let is_in_order = match site {
            DropSite::Before { follows_use, .. } => !follows_use,
            _ => on_edges.contains(&site),
        };
        if !is_in_order {
            runs.reverse();
        }
        Some(Drop { site, parts: runs.into_iter().flatten().flatten().cloned().collect() })
    };
    left.into_iter().filter_map(plan_site).collect()
}

/// The sites that come right after a branch, on another edge of which a variable lives on.
fn sites_on_dying_edges(
    db: &dyn Db,
    function: Function<'_>,
    root: &Root,
    sites: impl Iterator<Item = DropSite>,
) -> FxHashSet<DropSite> {
    if !root.storage.is_memory() || root.paths.tracked_fields(PathId::WHOLE).is_empty() {
        return FxHashSet::default();
    }
    let body = function.body(db);
    let views: FxHashSet<InstId> = root.views.iter().copied().collect();
    let is_first =
        |inst| body.insts_of(body.block_of(inst)).find(|it| !views.contains(it)) == Some(inst);
    let mut by_branch: FxHashMap<BlockId, Vec<DropSite>> = FxHashMap::default();
    let mut dying = FxHashSet::default();
    for site in sites {
        let Some(inst) = site.inst(body, root).filter(|&it| is_first(it)) else { continue };
        let block = body.block_of(inst);
        dying.insert(block);
        if let [branch] = *predecessors(db, function).of(block) {
            by_branch.entry(branch).or_default().push(site);
        }
    }
    by_branch.retain(|&branch, _| body.successors(branch).any(|next| !dying.contains(&next)));
    by_branch.into_values().flatten().collect()
}

/// Recurses along a type's fields, whose depth is limited.
struct Planner<'a, 'db> {
    types: &'a TypeEnv<'db>,
    generics: Option<Generics>,
    paths: &'a Paths,
    /// In ascending order.
    left: Vec<PathId>,
    /// For each path, the fields that have something left, by their indices.
    inhabited: BTreeMap<PathId, BTreeMap<usize, PathId>>,
    /// An object that loses a field is in pieces, and is not put together to be destroyed.
    is_memory: bool,
}

impl<'a, 'db> Planner<'a, 'db> {
    fn new(
        types: &'a TypeEnv<'db>,
        generics: Option<Generics>,
        paths: &'a Paths,
        left: Vec<PathId>,
        is_memory: bool,
    ) -> Self {
        let mut inhabited: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for path in left.iter().flat_map(|&path| paths.lineage(path)) {
            if let Some(parent) = paths.parent(path) {
                inhabited.entry(parent).or_default().insert(paths.index(path), path);
            }
        }
        Planner { types, generics, paths, left, inhabited, is_memory }
    }

    fn has_rest(&self, path: PathId) -> bool {
        self.left.binary_search(&path).is_ok()
    }

    fn is_whole(&self, path: PathId) -> bool {
        let fields = self.paths.tracked_fields(path);
        if fields.is_empty() {
            return self.has_rest(path);
        }
        // An initializer fills a value field by field, and so leaves no rest.
        let is_all_tracked = || self.fields(path).len() == fields.len();
        self.inhabited.get(&path).is_some_and(|inhabited| inhabited.len() == fields.len())
            && (self.has_rest(path) || is_all_tracked())
            && fields.iter().all(|&field| self.is_whole(field))
    }

    /// Lists the parts to destroy from left to right, with `None` wherever one is passed over.
    fn collect(&self, path: PathId, steps: &mut Steps, parts: &mut Vec<Option<Steps>>) {
        let needs_destroy = |ty| self.types.is_trivial(ty) != Some(true);
        let is_divided = if self.is_memory {
            self.paths.is_disarmed(path)
        } else {
            !self.paths.tracked_fields(path).is_empty()
        };
        if !is_divided && self.is_whole(path) {
            return parts.extend(needs_destroy(self.paths.ty(path)).then(|| Some(steps.clone())));
        }
        let all = self.fields(path);
        let mut chosen: BTreeMap<usize, Option<PathId>> = BTreeMap::new();
        if self.has_rest(path) {
            let is_tracked =
                |index| self.paths.field(path, index).is_some_and(|it| self.paths.is_tracked(it));
            chosen.extend(
                (0..all.len()).filter(|&index| !is_tracked(index)).map(|index| (index, None)),
            );
        }
        let inhabited = self.inhabited.get(&path).into_iter().flatten();
        chosen.extend(inhabited.map(|(&index, &field)| (index, Some(field))));
        let mut next = 0;
        for (index, field) in chosen {
            parts.extend((index != next).then_some(None));
            next = index + 1;
            steps.push(index);
            match field {
                Some(field) => self.collect(field, steps, parts),
                None => parts.extend(needs_destroy(all[index].0.ty).then(|| Some(steps.clone()))),
            }
            steps.pop();
        }
        parts.extend((next != all.len()).then_some(None));
    }

    fn fields(&self, path: PathId) -> &'db [(Part, Range<u32>)] {
        subelements(self.types.db(), self.generics, self.paths.ty(path))
            .map_or(&[], Subelements::parts)
    }
}
