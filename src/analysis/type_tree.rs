//! The leaves of a type's tree of stored fields, numbered from left to right.
//!
//! A query gives one level of the tree and is keyed by the type. So a type that occurs many times
//! in another is counted once, and the leaves of a path cost its length.

use std::ops::Range;

use smallvec::SmallVec;

use super::{AccessPaths, PathId, Step};
use crate::ir::{Body, DeclKind, Generics, Part, Ty, TyKind, TypeEnv, TypeFault};
use crate::{Db, limits};

/// Which types are inner nodes of a tree of [`Subelements`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Split {
    /// Tuples and structs. An aggregate without fields is a leaf, so that each part of a value has
    /// a leaf of its own. A noncopyable struct with a `deinit` has one more leaf after its fields,
    /// for the value as a whole.
    Stored,
    /// Only tuples, unless they hold a pack. An empty tuple has no leaf. These are the parts of a
    /// variable that can be initialized one by one.
    Tuples,
    /// The stored properties of a struct or a class, and below those as [`Split::Tuples`]. These are
    /// the parts of `self` that an initializer can initialize one by one.
    Properties,
}

impl Split {
    /// How the parts of an inner node are split in turn.
    #[must_use]
    pub fn below(self) -> Split {
        if self == Split::Stored { Split::Stored } else { Split::Tuples }
    }
}

/// One level of a type's tree.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Subelements {
    parts: Box<[(Part, Range<u32>)]>,
    count: u32,
    part_counts: Option<PartCounts>,
}

/// How many parts of a type hold anything. Any type but a struct or a tuple is its own only part.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
pub(crate) struct PartCounts {
    /// The parts that are not aggregates of nothing.
    pub occupied: u32,
    /// Those of them that must be destroyed.
    pub nontrivial: u32,
}

impl PartCounts {
    #[must_use]
    pub fn plus_one(self, is_trivial: bool) -> PartCounts {
        PartCounts {
            occupied: self.occupied + 1,
            nontrivial: self.nontrivial + u32::from(!is_trivial),
        }
    }
}

impl Subelements {
    /// The top level of the tree of a type that is written in a generic signature.
    ///
    /// # Errors
    ///
    /// If the type holds itself, or has too many leaves.
    pub fn of(
        db: &dyn Db,
        generics: Option<Generics>,
        ty: Ty,
        split: Split,
    ) -> Result<&Subelements, TypeFault> {
        let level = match split {
            Split::Stored => subelements(db, generics, ty),
            _ => initializable_parts(db, generics, ty, split),
        };
        level.map_err(|&fault| fault)
    }

    /// The number of leaves.
    pub fn count(&self) -> u32 {
        self.count
    }

    /// The fields or elements, each with its leaves. A leaf has none.
    pub fn parts(&self) -> &[(Part, Range<u32>)] {
        &self.parts
    }

    /// The index of the part that holds a leaf.
    pub fn part_at(&self, leaf: u32) -> Option<usize> {
        Some(self.parts.partition_point(|(_, leaves)| leaves.end <= leaf))
            .filter(|&at| at < self.parts.len())
    }

    /// The counts for [`Split::Stored`], unless a part's type is not known.
    pub(crate) fn part_counts(&self) -> Option<PartCounts> {
        self.part_counts
    }

    /// Numbers the leaves of some parts.
    fn of_parts(
        db: &dyn Db,
        generics: Option<Generics>,
        parts: Vec<Part>,
        split: Split,
    ) -> Result<Subelements, TypeFault> {
        let mut count = 0;
        let numbered = parts.into_iter().map(|part| {
            let start = count;
            count += Subelements::of(db, generics, part.ty, split.below())?.count;
            if count > limits::LEAVES { Err(TypeFault::TooLarge) } else { Ok((part, start..count)) }
        });
        Ok(Subelements { parts: numbered.collect::<Result<_, _>>()?, count, part_counts: None })
    }
}

/// Counts the leaves of a type that is written in a generic signature, by [`Split::Stored`].
///
/// The query is keyed by the type and not by a function, since most functions share their types.
#[salsa::tracked(returns(as_ref))]
pub fn subelements(
    db: &dyn Db,
    generics: Option<Generics>,
    ty: Ty,
) -> Result<Subelements, TypeFault> {
    let types = TypeEnv::new(db, generics);
    // This also bounds the depth of the nested queries below.
    if let Some(fault) = types.facts(ty).fault {
        return Err(fault);
    }
    let decl = types.decl(ty);
    let is_inner = decl.as_ref().is_none_or(|decl| decl.kind == DeclKind::Struct);
    let parts = is_inner.then(|| types.parts(ty)).flatten();
    let part_counts = match &parts {
        Some(parts) => parts.iter().try_fold(PartCounts::default(), |counts, part| {
            Some(match subelements(db, generics, part.ty).ok()?.part_counts?.occupied {
                0 => counts,
                _ => counts.plus_one(types.is_trivial(part.ty)?),
            })
        }),
        None => types.is_trivial(ty).map(|is_trivial| PartCounts::default().plus_one(is_trivial)),
    };
    let level = Subelements::of_parts(db, generics, parts.unwrap_or_default(), Split::Stored)?;
    let has_deinit = is_inner && decl.is_some_and(|decl| decl.has_deinit);
    Ok(Subelements { count: (level.count + u32::from(has_deinit)).max(1), part_counts, ..level })
}

/// The same by the other splits. They go only into tuples, whose depth the parser has bounded.
#[salsa::tracked(returns(as_ref))]
fn initializable_parts(
    db: &dyn Db,
    generics: Option<Generics>,
    ty: Ty,
    split: Split,
) -> Result<Subelements, TypeFault> {
    let is_inner = match ty.without_move_only(db).as_tuple(db) {
        Some(elements) => !elements.iter().any(|it| matches!(it.ty.kind(db), TyKind::Repeat(_))),
        None => split == Split::Properties,
    };
    match is_inner.then(|| TypeEnv::new(db, generics).parts(ty)).flatten() {
        Some(parts) => Subelements::of_parts(db, generics, parts, split),
        None => Ok(Subelements { parts: Box::default(), count: 1, part_counts: None }),
    }
}

/// The leaves that a path covers.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Leaves {
    /// Their numbers.
    pub range: Range<u32>,
    /// Whether the path is all of them. Otherwise it lies somewhere within them: in an enum's
    /// payload, in a field that the split does not reach, or behind a cast.
    pub is_exact: bool,
}

impl Step {
    /// The index of the field or element that it leads to, among the parts of a type.
    pub fn part_index(self, types: &TypeEnv<'_>, whole: Ty) -> Option<usize> {
        match self {
            Step::Element(index) => Some(index as usize),
            Step::Field(member) | Step::ClassField(member) => Some(types.field(whole, member)?.0),
            _ => None,
        }
    }

    /// Whether it leads to a property of a superclass, which may have the name of a class's own.
    fn is_inherited(self, types: &TypeEnv<'_>, class: Ty) -> bool {
        let Step::ClassField(member) = self else { return false };
        let db = types.db();
        let owner = member.as_str(db).rsplit('.').nth(1).map(|owner| owner.trim_matches('`'));
        types.decl(class).is_none_or(|decl| Some(decl.name.last_segment(db)) != owner)
    }
}

impl AccessPaths {
    /// The leaves of `outer` that `inner` covers, which must be [within](Self::contains) it.
    ///
    /// # Errors
    ///
    /// If the type of `outer` holds itself, or has too many leaves.
    pub fn leaves(
        &self,
        types: &TypeEnv<'_>,
        body: &Body,
        outer: PathId,
        inner: PathId,
        split: Split,
    ) -> Result<Leaves, TypeFault> {
        self.leaves_as(types, body.ty(self.value(outer)).ty, outer, inner, split)
    }

    /// The same, where the type of `outer` is known better than the body has it.
    pub(crate) fn leaves_as(
        &self,
        types: &TypeEnv<'_>,
        mut ty: Ty,
        outer: PathId,
        inner: PathId,
        mut split: Split,
    ) -> Result<Leaves, TypeFault> {
        let (db, generics) = (types.db(), types.generics());
        let lineage = std::iter::successors(Some(inner), |&path| self.parent(path));
        let descent: SmallVec<[PathId; 8]> = lineage.take_while(|&path| path != outer).collect();

        let mut level = Subelements::of(db, generics, ty, split)?;
        let mut range = 0..level.count;
        for step in descent.into_iter().rev().filter_map(|path| self.step(path)) {
            let is_split = !level.parts.is_empty() && !step.is_inherited(types, ty);
            let index = is_split.then(|| step.part_index(types, ty)).flatten();
            let Some((part, leaves)) = index.and_then(|index| level.parts.get(index)) else {
                return Ok(Leaves { range, is_exact: false });
            };
            range = range.start + leaves.start..range.start + leaves.end;
            (ty, split) = (part.ty, split.below());
            level = Subelements::of(db, generics, ty, split)?;
        }
        Ok(Leaves { range, is_exact: true })
    }
}
