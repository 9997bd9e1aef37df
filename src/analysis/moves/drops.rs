//! Turns the tracked paths that are left at a place into the fewest destroys.

use std::collections::BTreeMap;

use super::{PathId, Paths, Root, Steps, Storage};
use crate::ir::{BlockId, Body, InstId, TypeEnv};

/// Where something is destroyed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum DropSite {
    /// At the destroy or the assignment with this index.
    Event(usize),
    /// On the way to a block that other paths reach without it.
    Edge { from: BlockId, to: BlockId },
}

impl DropSite {
    /// The instruction before which the destroys go.
    pub fn inst(self, body: &Body, root: &Root) -> Option<InstId> {
        match self {
            DropSite::Event(event) => Some(root.events[event].point.inst()),
            DropSite::Edge { from, .. } => body.terminator(from),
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
    types: &TypeEnv<'_>,
    root: &Root,
    left: BTreeMap<DropSite, Vec<PathId>>,
) -> Vec<Drop> {
    let is_memory = matches!(root.storage, Storage::Memory { .. });
    let plan_site = |(site, left): (DropSite, Vec<PathId>)| {
        let planner = Planner::new(types, &root.paths, left, is_memory);
        let top = match site {
            DropSite::Event(event) if is_memory => {
                Some(root.events[event].path).filter(|&path| !planner.is_whole(path))?
            }
            _ => PathId::WHOLE,
        };
        let mut parts = Vec::new();
        planner.collect(top, &mut Steps::new(), &mut parts);
        Some(Drop { site, parts })
    };
    left.into_iter().filter_map(plan_site).collect()
}

/// Recurses along a type's fields, whose depth is limited.
struct Planner<'a, 'db> {
    types: &'a TypeEnv<'db>,
    paths: &'a Paths,
    /// In ascending order.
    left: Vec<PathId>,
    /// For each path, the fields that have something left, by their indices.
    inhabited: BTreeMap<PathId, BTreeMap<usize, PathId>>,
    /// An object that loses a field is in pieces, and is not put together to be destroyed.
    is_memory: bool,
}

impl<'a, 'db> Planner<'a, 'db> {
    fn new(types: &'a TypeEnv<'db>, paths: &'a Paths, left: Vec<PathId>, is_memory: bool) -> Self {
        let mut inhabited: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for path in left.iter().flat_map(|&path| paths.lineage(path)) {
            if let Some(parent) = paths.parent(path) {
                inhabited.entry(parent).or_default().insert(paths.index(path), path);
            }
        }
        Planner { types, paths, left, inhabited, is_memory }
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
        let is_all_tracked =
            || self.types.parts(self.paths.ty(path)).is_some_and(|all| all.len() == fields.len());
        self.inhabited.get(&path).is_some_and(|inhabited| inhabited.len() == fields.len())
            && (self.has_rest(path) || is_all_tracked())
            && fields.iter().all(|&field| self.is_whole(field))
    }

    fn collect(&self, path: PathId, steps: &mut Steps, parts: &mut Vec<Steps>) {
        let ty = self.paths.ty(path);
        let is_divided = if self.is_memory {
            self.paths.is_disarmed(path)
        } else {
            !self.paths.tracked_fields(path).is_empty()
        };
        if !is_divided && self.is_whole(path) {
            return parts.extend((self.types.is_trivial(ty) != Some(true)).then(|| steps.clone()));
        }
        let mut fields: BTreeMap<usize, Option<PathId>> = BTreeMap::new();
        let inhabited = self.inhabited.get(&path).into_iter().flatten();
        fields.extend(inhabited.map(|(&index, &field)| (index, Some(field))));
        let rest = self.has_rest(path).then(|| self.types.parts(ty)).flatten();
        for (index, part) in rest.into_iter().flatten().enumerate() {
            let is_tracked =
                self.paths.field(path, index).is_some_and(|it| self.paths.is_tracked(it));
            if !is_tracked && self.types.is_trivial(part.ty) != Some(true) {
                fields.insert(index, None);
            }
        }
        for (index, field) in fields {
            steps.push(index);
            match field {
                Some(field) => self.collect(field, steps, parts),
                None => parts.push(steps.clone()),
            }
            steps.pop();
        }
    }
}
