//! The leaves of a type's tree of stored fields, numbered from left to right.
//!
//! Tuples and structs are inner nodes. Everything else is one leaf: classes, enums, generic types,
//! and an aggregate without fields, so that each part of a value has a leaf of its own. A
//! noncopyable struct with a `deinit` has one more leaf after its fields, for the value as a whole.

use std::ops::Range;

use crate::ir::{DeclKind, Generics, Part, Ty, TypeEnv, TypeFault};
use crate::{Db, limits};

/// One level of a type's tree.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Subelements {
    parts: Box<[(Part, Range<u32>)]>,
    count: u32,
}

impl Subelements {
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
}

/// Counts the leaves of a type that is written in a generic signature.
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
    let mut count = 0;
    let mut parts = Vec::new();
    for part in is_inner.then(|| types.parts(ty)).flatten().unwrap_or_default() {
        let start = count;
        count += subelements(db, generics, part.ty).map_err(|&fault| fault)?.count;
        if count > limits::LEAVES {
            return Err(TypeFault::TooLarge);
        }
        parts.push((part, start..count));
    }
    let has_deinit = is_inner && decl.is_some_and(|decl| decl.has_deinit);
    Ok(Subelements { parts: parts.into(), count: (count + u32::from(has_deinit)).max(1) })
}
