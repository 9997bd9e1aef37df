//! Generic signatures.

use serde::{Deserialize, Serialize};

use super::Ty;
use crate::Db;
use crate::ir::Name;

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub(crate) struct GenericsId {
    #[returns(deref)]
    levels: Box<[GenericLevel]>,
}

/// An interned generic signature: `<T where T : P><U>`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Generics(GenericsId);

/// One pair of angle brackets in a signature.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct GenericLevel {
    /// The parameters that it introduces.
    pub params: Vec<GenericParam>,
    /// Its `where` clause.
    pub requirements: Vec<Requirement>,
}

/// A generic parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct GenericParam {
    /// Its name.
    pub name: Name,
    /// What it ranges over.
    pub kind: GenericParamKind,
}

/// What a generic parameter ranges over.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum GenericParamKind {
    /// `T`.
    Type,
    /// `each T`.
    Pack,
    /// `let N : Int`, with the value's type.
    Value(Ty),
}

/// One condition of a `where` clause.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct Requirement {
    /// The left side.
    pub subject: Ty,
    /// How the sides relate.
    pub relation: Relation,
    /// The right side.
    pub constraint: Ty,
}

/// How the sides of a [`Requirement`] relate.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Relation {
    /// `T : P`: a protocol, a superclass, a layout or an inverse.
    Conforms,
    /// `T == U`.
    Equals,
}

impl Generics {
    /// Interns a signature, outermost level first.
    pub fn new(db: &dyn Db, levels: Vec<GenericLevel>) -> Self {
        Generics(GenericsId::new(db, levels.into_boxed_slice()))
    }

    /// The levels, outermost first.
    pub fn levels(self, db: &dyn Db) -> &[GenericLevel] {
        self.0.levels(db)
    }

    /// The parameters of all levels, in the order in which arguments are given.
    pub fn params(self, db: &dyn Db) -> impl Iterator<Item = GenericParam> {
        self.levels(db).iter().flat_map(|level| level.params.iter().copied())
    }

    /// The requirements of all levels.
    pub fn requirements(self, db: &dyn Db) -> impl Iterator<Item = Requirement> {
        self.levels(db).iter().flat_map(|level| level.requirements.iter().copied())
    }
}
