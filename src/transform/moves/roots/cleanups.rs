//! Turns the leaves that are left at a place into the fewest destroys.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Action, Event, FieldIndices, PartId, Root, RootKind};
use crate::Db;
use crate::analysis::dataflow::LeafMap;
use crate::analysis::predecessors;
use crate::ir::{BlockId, Body, Function, InstId, Part, Ty, TypeEnv};

/// Where something is destroyed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) enum CleanupSite {
    /// At the destroy or the assignment with this index.
    Event(usize),
    /// On the way to a block that other paths reach without it.
    Edge { from: BlockId, to: BlockId },
    /// Where it has just become dead.
    Before { inst: InstId, follows_use: bool },
}

impl CleanupSite {
    /// The instruction before which the destroys go.
    pub fn inst(self, body: &Body, root: &Root) -> Option<InstId> {
        match self {
            CleanupSite::Event(event) => Some(root.events[event].point.inst()),
            CleanupSite::Edge { from, .. } => body.terminator(from),
            CleanupSite::Before { inst, .. } => Some(inst),
        }
    }
}

/// The parts of a root that are destroyed at one site.
pub(crate) struct Cleanup {
    pub site: CleanupSite,
    /// In the order of destruction. They start from the event's address if there is one, else from
    /// the root.
    pub parts: Vec<FieldIndices>,
}

pub(super) fn plan(
    db: &dyn Db,
    function: Function<'_>,
    root: &Root,
    sites: Vec<(CleanupSite, Range<u32>)>,
) -> Vec<Cleanup> {
    let (types, paths) = (TypeEnv::of(db, function), &root.paths);
    let nothing = LeafMap::new(paths.leaf_count(), false);
    let mut left: BTreeMap<CleanupSite, LeafMap<bool>> = BTreeMap::new();
    for (index, event) in root.events.iter().enumerate() {
        if matches!(event.action, Action::Destroy(_) | Action::Assign(_)) {
            left.insert(CleanupSite::Event(index), nothing.clone());
        }
    }
    for (site, leaves) in sites {
        left.entry(site).or_insert_with(|| nothing.clone()).set(leaves, true);
    }
    let on_edges = sites_on_dying_edges(db, function, root, left.keys().copied());
    let plan_site = |(site, left)| {
        let mut planner = Planner { types: &types, root, left, parts: Vec::new() };
        let top = match site {
            CleanupSite::Event(event) if root.storage.is_memory() => {
                let Event { action, path, .. } = root.events[event];
                // Swift 6.0 skips the `deinit` of a noncopyable value that is assigned over.
                let is_assignment = matches!(action, Action::Assign(_));
                if !is_assignment && planner.is_whole(paths.ty(path), paths.leaves(path)) {
                    return None;
                }
                path
            }
            _ => PartId::WHOLE,
        };
        planner.collect(paths.ty(top), paths.leaves(top), Some(top), &mut FieldIndices::new());
        // As in Swift: each run of adjacent fields in order, but after a use the last run first.
        let mut runs: Vec<_> = planner.parts.split(Option::is_none).collect();
        let is_in_order = match site {
            CleanupSite::Before { follows_use, .. } => !follows_use,
            _ => on_edges.contains(&site),
        };
        if !is_in_order {
            runs.reverse();
        }
        Some(Cleanup { site, parts: runs.into_iter().flatten().flatten().cloned().collect() })
    };
    left.into_iter().filter_map(plan_site).collect()
}

/// The sites that come right after a branch, on another edge of which a variable lives on.
fn sites_on_dying_edges(
    db: &dyn Db,
    function: Function<'_>,
    root: &Root,
    sites: impl Iterator<Item = CleanupSite>,
) -> FxHashSet<CleanupSite> {
    if !root.storage.is_memory() || root.events.iter().all(|it| it.path == PartId::WHOLE) {
        return FxHashSet::default();
    }
    let body = function.body(db);
    let views: FxHashSet<InstId> = root.views.iter().copied().collect();
    let is_first =
        |inst| body.insts_of(body.block_of(inst)).find(|it| !views.contains(it)) == Some(inst);
    let mut by_branch: FxHashMap<BlockId, Vec<CleanupSite>> = FxHashMap::default();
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
struct Planner<'a> {
    types: &'a TypeEnv<'a>,
    root: &'a Root,
    /// The leaves that are to be destroyed.
    left: LeafMap<bool>,
    /// The parts to destroy from left to right, with `None` wherever one is passed over.
    parts: Vec<Option<FieldIndices>>,
}

impl<'a> Planner<'a> {
    fn fields(&self, ty: Ty) -> &'a [(Part, Range<u32>)] {
        self.root.paths.fields_of(self.types, ty)
    }

    fn is_whole(&self, ty: Ty, leaves: Range<u32>) -> bool {
        // An initializer fills a value field by field, and so never fills the leaf of its `deinit`.
        let has_each_field = || {
            let (fields, start) = (self.fields(ty), leaves.start);
            let has = |(field, at): &(Part, Range<u32>)| {
                self.is_whole(field.ty, start + at.start..start + at.end)
            };
            !fields.is_empty() && fields.iter().all(has)
        };
        self.left.find(leaves.clone(), |&is_left| is_left).is_some()
            && (self.left.is_all(leaves.clone(), &true) || has_each_field())
    }

    /// Lists what is left of a part. It has a `path` if the code mentions it.
    fn collect(
        &mut self,
        ty: Ty,
        leaves: Range<u32>,
        path: Option<PartId>,
        steps: &mut FieldIndices,
    ) {
        let paths = &self.root.paths;
        // An object that loses a field is in pieces, and is not put together to be destroyed.
        let is_divided = path.is_some_and(|path| match self.root.storage {
            RootKind::Memory { .. } => paths.has_dropped_deinit(path),
            _ => paths.is_split(path),
        });
        if !is_divided && self.is_whole(ty, leaves.clone()) {
            if self.types.is_trivial(ty) != Some(true) {
                self.parts.push(Some(steps.clone()));
            }
            return;
        }
        let (fields, start) = (self.fields(ty), leaves.start);
        let mut next = 0;
        while let Some((_, at)) = fields.get(next) {
            let found = self.left.find(start + at.start..leaves.end, |&is_left| is_left);
            let leaf = found.map_or(leaves.end, |(leaf, _)| leaf);
            let index = fields.partition_point(|(_, at)| start + at.end <= leaf);
            if index != next {
                self.parts.push(None);
            }
            let Some((field, at)) = fields.get(index).filter(|_| leaf < leaves.end) else { break };
            let inner = path.and_then(|path| paths.field(path, index));
            steps.push(index);
            self.collect(field.ty, start + at.start..start + at.end, inner, steps);
            steps.pop();
            next = index + 1;
        }
    }
}
