//! The parts of a root that the code mentions, each with its name and its
//! [leaves](crate::analysis::subelements).
//!
//! Unlike an [access path](crate::analysis::AccessPaths), such a path goes on through a load, since
//! raw SIL reaches a field of a variable by loading all of it.

use std::iter::successors;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::undeclared::NamedField;
use crate::analysis::{Subelements, subelements};
use crate::ir::{Name, Part, Ty, TypeEnv};

/// The indices of the fields that lead from one part to another.
pub(crate) type FieldIndices = SmallVec<[usize; 4]>;

/// A part of a root. A parent's id is smaller than those of its fields.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct PartId(u32);

impl PartId {
    /// The root itself.
    pub const WHOLE: PartId = PartId(0);
}

struct Node {
    /// The parent, and the index among its fields.
    parent: Option<(PartId, usize)>,
    name: Option<Name>,
    ty: Ty,
    leaves: Range<u32>,
    /// What projects it, if its parent's type has no declaration.
    member: Option<Name>,
    /// Whether the leaves are its own. Within a part whose fields are not known they are that part's.
    is_exact: bool,
    /// Whether it is an object that is taken apart, because something within it is moved out.
    is_split: bool,
    /// Whether `drop_deinit` has made it a plain aggregate.
    has_dropped_deinit: bool,
}

/// The paths of one root.
pub(crate) struct Paths {
    nodes: Vec<Node>,
    fields: FxHashMap<(PartId, usize), PartId>,
    /// If the root's type has no declaration, the fields that the function names. One more leaf
    /// after theirs stands for all else.
    named: Vec<(Part, Range<u32>)>,
}

/// The fields of a type, each with its leaves. A type that is past a limit has none.
fn level<'db>(types: &TypeEnv<'db>, ty: Ty) -> Option<&'db Subelements> {
    subelements(types.db(), types.generics(), ty).ok()
}

impl Paths {
    pub(super) fn new(types: &TypeEnv<'_>, ty: Ty) -> Self {
        let whole = Node {
            parent: None,
            name: None,
            member: None,
            ty,
            leaves: 0..level(types, ty).map_or(1, Subelements::count),
            is_exact: true,
            is_split: false,
            has_dropped_deinit: false,
        };
        Paths { nodes: vec![whole], fields: FxHashMap::default(), named: Vec::new() }
    }

    /// Gives leaves to the fields of a new root whose type has no declaration.
    pub(super) fn divide(&mut self, types: &TypeEnv<'_>, fields: &[NamedField]) {
        let mut count = 0_u32;
        for field in fields {
            let start = count;
            count = count.saturating_add(level(types, field.part.ty).map_or(1, Subelements::count));
            self.named.push((field.part, start..count));
        }
        self.nodes[0].leaves = 0..count.saturating_add(1);
        for (index, field) in fields.iter().enumerate() {
            self.add_named(types, PartId::WHOLE, index, *field);
        }
    }

    /// The fields of the root's type or of one within it, each with its leaves counted from the first.
    pub(super) fn fields_of<'a>(&'a self, types: &TypeEnv<'a>, ty: Ty) -> &'a [(Part, Range<u32>)] {
        if !self.named.is_empty() && ty == self.ty(PartId::WHOLE) {
            return &self.named;
        }
        level(types, ty).map_or(&[], Subelements::parts)
    }

    pub(super) fn add_named(
        &mut self,
        types: &TypeEnv<'_>,
        parent: PartId,
        index: usize,
        field: NamedField,
    ) -> PartId {
        let path = self.add(types, parent, index, field.part.name, field.part.ty);
        self.nodes[path.0 as usize].member = Some(field.member);
        path
    }

    /// What projects a field of a type that has no declaration.
    pub fn member(&self, path: PartId) -> Option<Name> {
        self.node(path).member
    }

    /// The part whose leaves a path has for want of its own.
    pub(super) fn opaque_container(&self, path: PartId) -> Option<PartId> {
        self.lineage(path).find(|&it| self.node(it).is_exact).filter(|&it| it != path)
    }

    fn node(&self, path: PartId) -> &Node {
        &self.nodes[path.0 as usize]
    }

    pub(super) fn add(
        &mut self,
        types: &TypeEnv<'_>,
        parent: PartId,
        index: usize,
        name: Option<Name>,
        ty: Ty,
    ) -> PartId {
        if let Some(path) = self.field(parent, index) {
            return path;
        }
        let outer = self.node(parent);
        let start = outer.leaves.start;
        let own = self
            .fields_of(types, outer.ty)
            .get(index)
            .map(|(_, it)| start + it.start..start + it.end);
        let is_divided =
            outer.is_exact && (parent == PartId::WHOLE || outer.ty != self.ty(PartId::WHOLE));
        let own = own.filter(|own| is_divided && own.end <= outer.leaves.end);
        let path = PartId(self.nodes.len() as u32);
        self.nodes.push(Node {
            parent: Some((parent, index)),
            name,
            member: None,
            ty,
            is_exact: own.is_some(),
            leaves: own.unwrap_or_else(|| self.leaves(parent)),
            is_split: false,
            has_dropped_deinit: false,
        });
        self.fields.insert((parent, index), path);
        path
    }

    /// Notes that all above a path must be taken apart.
    pub(super) fn split_above(&mut self, mut path: PartId) {
        while let Some(parent) = self.parent(path) {
            self.nodes[parent.0 as usize].is_split = true;
            path = parent;
        }
    }

    pub fn is_split(&self, path: PartId) -> bool {
        self.node(path).is_split
    }

    /// The path itself if it is split, and otherwise the piece of a split object that holds it.
    pub(super) fn piece(&self, path: PartId) -> PartId {
        let is_piece = |&it: &PartId| self.parent(it).is_none_or(|parent| self.is_split(parent));
        self.lineage(path).find(is_piece).unwrap_or(PartId::WHOLE)
    }

    pub(super) fn drop_deinit(&mut self, path: PartId) {
        self.nodes[path.0 as usize].has_dropped_deinit = true;
    }

    pub fn has_dropped_deinit(&self, path: PartId) -> bool {
        self.node(path).has_dropped_deinit
    }

    /// The path of a field, if the code mentions it.
    pub fn field(&self, parent: PartId, index: usize) -> Option<PartId> {
        self.fields.get(&(parent, index)).copied()
    }

    pub fn parent(&self, path: PartId) -> Option<PartId> {
        Some(self.node(path).parent?.0)
    }

    /// Its index among the fields of its parent.
    pub fn index(&self, path: PartId) -> usize {
        self.node(path).parent.map_or(0, |(_, index)| index)
    }

    /// The name of its field, or the label of its element.
    pub fn name(&self, path: PartId) -> Option<Name> {
        self.node(path).name
    }

    pub fn ty(&self, path: PartId) -> Ty {
        self.node(path).ty
    }

    pub(super) fn leaves(&self, path: PartId) -> Range<u32> {
        self.node(path).leaves.clone()
    }

    /// The number of the root's leaves.
    pub(super) fn leaf_count(&self) -> u32 {
        self.node(PartId::WHOLE).leaves.end
    }

    /// The path and those above it, innermost first.
    pub fn lineage(&self, path: PartId) -> impl Iterator<Item = PartId> {
        successors(Some(path), |&path| self.parent(path))
    }

    /// The paths below `outer` that lead to `inner`, outermost first.
    pub fn between(&self, outer: PartId, inner: PartId) -> SmallVec<[PartId; 4]> {
        let mut paths: SmallVec<_> = self.lineage(inner).take_while(|&it| it != outer).collect();
        paths.reverse();
        paths
    }

    pub fn steps(&self, outer: PartId, inner: PartId) -> FieldIndices {
        self.between(outer, inner).into_iter().map(|path| self.index(path)).collect()
    }
}
