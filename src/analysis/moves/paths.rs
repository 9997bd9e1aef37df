//! The tree of the fields of a root that the code mentions.
//!
//! Only the parts that change on their own are *tracked*. A tracked path has one state, which also
//! stands for all that is below it and not tracked. So the work follows the code, however many
//! fields the type has.

use std::iter::successors;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Name, Ty};

/// The indices of the fields that lead from one part to another.
pub(crate) type Steps = SmallVec<[usize; 4]>;

/// A part of a root. A parent's id is smaller than those of its fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct PathId(u32);

impl PathId {
    /// The root itself.
    pub const WHOLE: PathId = PathId(0);
}

#[derive(Clone, PartialEq, Eq, Debug)]
struct Node {
    /// The parent, and the index among its fields.
    parent: Option<(PathId, usize)>,
    name: Option<Name>,
    ty: Ty,
    is_tracked: bool,
    /// Whether `drop_deinit` has made it a plain aggregate.
    is_disarmed: bool,
    tracked_fields: Vec<PathId>,
}

/// The paths of one root.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct Paths {
    nodes: Vec<Node>,
    fields: FxHashMap<(PathId, usize), PathId>,
}

impl Paths {
    pub(super) fn new(ty: Ty) -> Self {
        let mut paths = Paths { nodes: Vec::new(), fields: FxHashMap::default() };
        paths.push(None, None, ty);
        paths
    }

    fn push(&mut self, parent: Option<(PathId, usize)>, name: Option<Name>, ty: Ty) -> PathId {
        let (is_tracked, tracked_fields) = (parent.is_none(), Vec::new());
        self.nodes.push(Node { parent, name, ty, is_tracked, is_disarmed: false, tracked_fields });
        PathId(self.nodes.len() as u32 - 1)
    }

    fn node(&self, path: PathId) -> &Node {
        &self.nodes[path.0 as usize]
    }

    pub(super) fn add(
        &mut self,
        parent: PathId,
        index: usize,
        name: Option<Name>,
        ty: Ty,
    ) -> PathId {
        self.field(parent, index).unwrap_or_else(|| {
            let path = self.push(Some((parent, index)), name, ty);
            self.fields.insert((parent, index), path);
            path
        })
    }

    /// Tracks a path, and with it those above.
    pub(super) fn track(&mut self, mut path: PathId) {
        while let Some(parent) = self.parent(path).filter(|_| !self.node(path).is_tracked) {
            self.nodes[path.0 as usize].is_tracked = true;
            self.nodes[parent.0 as usize].tracked_fields.push(path);
            path = parent;
        }
    }

    pub(super) fn disarm(&mut self, path: PathId) {
        self.nodes[path.0 as usize].is_disarmed = true;
    }

    /// Whether the part's `deinit` was dropped.
    pub fn is_disarmed(&self, path: PathId) -> bool {
        self.node(path).is_disarmed
    }

    /// The path of a field, if the code mentions it.
    pub fn field(&self, parent: PathId, index: usize) -> Option<PathId> {
        self.fields.get(&(parent, index)).copied()
    }

    pub fn parent(&self, path: PathId) -> Option<PathId> {
        Some(self.node(path).parent?.0)
    }

    /// Its index among the fields of its parent.
    pub fn index(&self, path: PathId) -> usize {
        self.node(path).parent.map_or(0, |(_, index)| index)
    }

    /// The name of its field, or the label of its element.
    pub fn name(&self, path: PathId) -> Option<Name> {
        self.node(path).name
    }

    pub fn ty(&self, path: PathId) -> Ty {
        self.node(path).ty
    }

    pub fn is_tracked(&self, path: PathId) -> bool {
        self.node(path).is_tracked
    }

    pub fn tracked_fields(&self, path: PathId) -> &[PathId] {
        &self.node(path).tracked_fields
    }

    /// The path and those above it, innermost first.
    pub fn lineage(&self, path: PathId) -> impl Iterator<Item = PathId> {
        successors(Some(path), |&path| self.parent(path))
    }

    /// The paths below `outer` that lead to `inner`, outermost first.
    pub fn between(&self, outer: PathId, inner: PathId) -> SmallVec<[PathId; 4]> {
        let mut paths: SmallVec<_> = self.lineage(inner).take_while(|&it| it != outer).collect();
        paths.reverse();
        paths
    }

    pub fn steps(&self, outer: PathId, inner: PathId) -> Steps {
        self.between(outer, inner).into_iter().map(|path| self.index(path)).collect()
    }

    /// The tracked paths whose states make up that of a path.
    pub(super) fn cover(&self, path: PathId) -> SmallVec<[PathId; 4]> {
        let mut cover: SmallVec<_> =
            self.lineage(path).find(|&it| self.is_tracked(it)).into_iter().collect();
        let mut next = usize::from(!self.is_tracked(path));
        while let Some(&path) = cover.get(next) {
            cover.extend_from_slice(self.tracked_fields(path));
            next += 1;
        }
        cover
    }
}
