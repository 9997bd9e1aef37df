//! Type declarations, cut down to what decides layout and ownership.
//!
//! Methods and computed properties are left out, so adding one recomputes nothing.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Generics, Requirement, Ty};
use crate::Db;
use crate::ir::Name;

/// A struct, enum, class, protocol or type alias, together with its extensions.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TypeDecl {
    /// Its path.
    pub name: Name,
    /// What it declares.
    pub kind: DeclKind,
    /// Its generic parameters, after those of the types that it is nested in. A protocol has `Self`.
    pub generics: Option<Generics>,
    /// The stored instance properties of a struct or class, in order.
    pub fields: Vec<Field>,
    /// The cases of an enum, in order.
    pub cases: Vec<Case>,
    /// Its superclass and protocols.
    pub inherits: Vec<Ty>,
    /// The names of a protocol's associated types.
    pub associated_types: Vec<Name>,
    /// What a protocol requires of `Self` and its associated types.
    pub requirements: Vec<Requirement>,
    /// Its properties with an `init` accessor.
    pub init_accessors: Vec<InitAccessor>,
    /// Whether its values can be copied.
    pub copyability: Copyability,
    /// Whether it is `~Escapable` whatever its arguments. Its values then have ownership.
    pub is_nonescapable: bool,
    /// Whether it has a `deinit`.
    pub has_deinit: bool,
    /// Whether its layout is hidden from this module, as that of a resilient or `@_rawLayout` type
    /// is. Its values then live in memory.
    pub has_hidden_layout: bool,
    /// Whether it is escapable just when the arguments of its `~Escapable` parameters are, as
    /// `Optional` is.
    pub is_escapable_conditionally: bool,
    /// Whether library evolution would hide its layout. SIL does not say whether that is on.
    pub(crate) may_be_resilient: bool,
    /// Whether Swift's type checker has accepted it. What then seems wrong with it was misread.
    pub(crate) is_type_checked: bool,
    /// Whether it is a `distributed actor`.
    pub(crate) is_distributed: bool,
    /// The indices of the fields that are `@_compilerInitialized`.
    pub(crate) compiler_initialized: Vec<usize>,
    /// How it reads if the undeclared type that it is nested in turns out to be generic, where that
    /// differs. Those parameters have no known names, and may hide types of the module.
    pub(crate) with_unseen_params: Option<Arc<TypeDecl>>,
}

impl TypeDecl {
    /// A copyable type without generics or members.
    pub fn new(name: Name, kind: DeclKind) -> Self {
        TypeDecl {
            name,
            kind,
            generics: None,
            fields: Vec::new(),
            cases: Vec::new(),
            inherits: Vec::new(),
            associated_types: Vec::new(),
            requirements: Vec::new(),
            init_accessors: Vec::new(),
            copyability: Copyability::Always,
            is_nonescapable: false,
            has_deinit: false,
            has_hidden_layout: false,
            is_escapable_conditionally: false,
            may_be_resilient: false,
            is_type_checked: false,
            is_distributed: false,
            compiler_initialized: Vec::new(),
            with_unseen_params: None,
        }
    }

    /// How many generic arguments of a use belong to outer types that have no declaration.
    pub(super) fn unseen_params(&self, db: &dyn Db, args: &[Ty]) -> usize {
        args.len().saturating_sub(self.generics.map_or(0, |it| it.params(db).count()))
    }

    /// Whether it is a class or an actor.
    pub fn is_class(&self) -> bool {
        matches!(self.kind, DeclKind::Class | DeclKind::Actor)
    }

    /// The reference `#Type.member` that instructions use for a field or a case.
    pub fn member_ref(&self, db: &dyn Db, member: Name) -> Name {
        let suffix = if self.kind == DeclKind::Enum { "!enumelt" } else { "" };
        Name::new(db, &format!("{}.{}{suffix}", self.name.as_str(db), member.as_str(db)))
    }
}

/// What a [`TypeDecl`] declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DeclKind {
    /// A struct.
    Struct,
    /// An enum.
    Enum,
    /// A class.
    Class,
    /// An actor.
    Actor,
    /// A protocol.
    Protocol,
    /// Another name for a type. As a member of a type, it gives an associated type's value.
    Alias(Ty),
}

/// Whether the values of a declared type can be copied.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Copyability {
    /// They can.
    Always,
    /// They cannot: `~Copyable`.
    Never,
    /// They can if values of all these types can, which are written in its generic parameters.
    When(Vec<Ty>),
}

/// A stored property.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: Name,
    /// Its formal type, in the declaration's generic parameters.
    pub ty: Ty,
    /// Whether it is a `let`.
    pub is_let: bool,
}

impl Field {
    /// `var name: ty`.
    pub fn variable(name: Name, ty: Ty) -> Self {
        Field { name, ty, is_let: false }
    }

    /// `let name: ty`.
    pub fn constant(name: Name, ty: Ty) -> Self {
        Field { name, ty, is_let: true }
    }
}

/// A case of an enum.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// Its name.
    pub name: Name,
    /// The formal type of its payload, in the declaration's generic parameters.
    pub payload: Option<Ty>,
    /// Whether the payload lives in a box.
    pub is_indirect: bool,
}

impl Case {
    /// A case that holds its payload directly.
    pub fn new(name: Name, payload: Option<Ty>) -> Self {
        Case { name, payload, is_indirect: false }
    }

    /// A case that holds its payload in a box, so that the payload may contain the enum.
    pub fn indirect(name: Name, payload: Ty) -> Self {
        Case { name, payload: Some(payload), is_indirect: true }
    }
}

/// A computed property that can initialize stored ones.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InitAccessor {
    /// The computed property.
    pub property: Name,
    /// The stored properties that it initializes, in the order of its `@out` results.
    pub initializes: Vec<Name>,
    /// The stored properties that it uses, in the order of its `@inout` parameters.
    pub accesses: Vec<Name>,
}

impl InitAccessor {
    /// The accessor of a property, which initializes some stored properties and uses others.
    pub fn new(property: Name, initializes: Vec<Name>, accesses: Vec<Name>) -> Self {
        InitAccessor { property, initializes, accesses }
    }
}
