//! Function versions, and the other things that a module names.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Body, Convention, FunctionType, Generics, Name, Ty, ValueDef, ValueId};
use crate::Db;

/// One version of a function: its source, or what a pass has made of it.
///
/// Analyses are memoized per version, so a pass that changes nothing returns the version that it got.
#[salsa::tracked(debug, heap_size = body_size)]
pub struct Function<'db> {
    /// Its name, without the `@`.
    #[returns(copy)]
    pub name: Name,
    /// Its type and attributes.
    #[tracked]
    pub header: Header,
    /// Its code.
    #[tracked]
    #[returns(deref)]
    pub body: Arc<Body>,
}

impl Function<'_> {
    /// How a value is passed, if it is one of the function's arguments.
    pub(crate) fn convention_of(self, db: &dyn Db, value: ValueId) -> Option<Convention> {
        let (header, body) = (self.header(db), self.body(db));
        match body[value].def() {
            ValueDef::Param(block, position) if Some(block) == body.entry() => {
                let mut arguments = header.signature(db)?.arguments(header.opaque_values);
                Some(arguments.nth(position as usize)?.convention)
            }
            _ => None,
        }
    }
}

fn body_size((_, _, body): &(Name, Header, Arc<Body>)) -> usize {
    body.heap_size()
}

/// How far a function has come through Swift's pipeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stage {
    /// Before or among the mandatory passes.
    #[default]
    Raw,
    /// After them.
    Canonical,
    /// Ready for code generation.
    Lowered,
    /// Specialized by a [`Lowering`](crate::lower::Lowering). Any value can be loaded.
    Concrete,
    /// The same, in the few instructions that a back end needs to know.
    Low,
}

impl Stage {
    pub(crate) fn from_name(name: &str) -> Option<Stage> {
        match name {
            "raw" => Some(Stage::Raw),
            "canonical" => Some(Stage::Canonical),
            "lowered" => Some(Stage::Lowered),
            _ => None,
        }
    }
}

/// All of a function but its name and its code.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Header {
    /// Its function type.
    pub ty: Ty,
    /// `hidden`, `private` and their like.
    pub linkage: Option<Name>,
    /// What stands in each pair of brackets before the name, in order.
    pub attributes: Vec<Name>,
    /// What stands in each pair of brackets before the first block.
    pub effects: Vec<Name>,
    /// Whether its values have ownership: `[ossa]`.
    pub is_ossa: bool,
    /// Whether it holds address-only types as SSA values.
    pub opaque_values: bool,
    /// The stage of its module.
    pub stage: Stage,
    /// For a function that a pass has made, the one that its instructions' origins refer to.
    pub cloned_from: Option<Name>,
}

impl Header {
    /// The header of a public function in raw ownership SSA.
    pub fn new(ty: Ty) -> Self {
        Header {
            ty,
            linkage: None,
            attributes: Vec::new(),
            effects: Vec::new(),
            is_ossa: true,
            opaque_values: false,
            stage: Stage::Raw,
            cloned_from: None,
        }
    }

    /// Its function type. The verifier rejects a function that has another kind of type.
    pub fn signature<'db>(&self, db: &'db dyn Db) -> Option<&'db FunctionType> {
        self.ty.as_function(db)
    }

    /// The generic signature that its body is written in.
    pub fn generics(&self, db: &dyn Db) -> Option<Generics> {
        self.signature(db)?.generics
    }

    /// Whether it has an attribute, given without its brackets: `transparent`.
    pub fn has_attribute(&self, db: &dyn Db, attribute: &str) -> bool {
        self.attributes.iter().any(|it| it.as_str(db) == attribute)
    }
}

/// A global variable.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Global {
    /// The type of what it holds.
    pub ty: Ty,
    /// Whether it is a `let`.
    pub is_let: bool,
    /// Whether its text gives it a value.
    pub(crate) has_static_initializer: bool,
}

impl Global {
    /// A global that holds a value of this type.
    pub fn new(ty: Ty, is_let: bool) -> Self {
        Global { ty, is_let, has_static_initializer: false }
    }
}

/// Names a copy of a closure that takes some of its captured boxes as addresses.
#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub struct Specialization {
    /// The name of the copy.
    #[returns(copy)]
    pub name: Name,
    /// The closure that it is a copy of.
    #[returns(copy)]
    pub closure: Name,
    /// The positions of the arguments that are addresses, in ascending order.
    #[returns(deref)]
    pub promoted: Box<[u32]>,
}
