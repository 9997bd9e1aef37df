//! What is recorded of each value: its type, its definition, and how a parameter is declared.

use serde::{Deserialize, Serialize};

use super::{BlockId, InstId, SilType, Ty, id};

/// Who is responsible for a value's lifetime.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub enum Ownership {
    /// Nobody needs to be: a trivial value or an address.
    #[default]
    None,
    /// Nobody is: it must be copied before most uses.
    Unowned,
    /// Another value keeps it alive, within a borrow scope.
    Guaranteed,
    /// It must be consumed exactly once on each path.
    Owned,
}

impl Ownership {
    /// The word that SIL writes after `@`.
    pub fn name(self) -> &'static str {
        match self {
            Ownership::None => "none",
            Ownership::Unowned => "unowned",
            Ownership::Guaranteed => "guaranteed",
            Ownership::Owned => "owned",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Ownership> {
        let all = [Ownership::None, Ownership::Unowned, Ownership::Guaranteed, Ownership::Owned];
        all.into_iter().find(|ownership| ownership.name() == name)
    }
}

bitflags::bitflags! {
    /// The attributes of a block's parameter.
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
    pub struct ParamAttributes: u8 {
        /// `@noImplicitCopy`.
        const NO_IMPLICIT_COPY = 1;
        /// `@_eagerMove`.
        const EAGER_MOVE = 2;
        /// `@_lexical`.
        const LEXICAL = 4;
        /// `@closureCapture`.
        const CLOSURE_CAPTURE = 8;
        /// `@reborrow`.
        const REBORROW = 16;
        /// `@pointer_escape`.
        const POINTER_ESCAPE = 32;
        /// `@guaranteed` is left out after `@reborrow`, as Swift 6.1 does.
        const IMPLIED_OWNERSHIP = 64;
    }
}

impl ParamAttributes {
    pub(crate) const SPELLINGS: [(ParamAttributes, &'static str); 6] = [
        (ParamAttributes::NO_IMPLICIT_COPY, "noImplicitCopy"),
        (ParamAttributes::EAGER_MOVE, "_eagerMove"),
        (ParamAttributes::LEXICAL, "_lexical"),
        (ParamAttributes::CLOSURE_CAPTURE, "closureCapture"),
        (ParamAttributes::REBORROW, "reborrow"),
        (ParamAttributes::POINTER_ESCAPE, "pointer_escape"),
    ];
}

/// Where a value comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum ValueDef {
    /// The parameter of a block with this index.
    Param(BlockId, u32),
    /// The result of an instruction with this index.
    Result(InstId, u32),
    /// `undef`.
    Undef,
    /// Its definition was removed while it was still used. The verifier rejects that.
    Missing,
}

/// An SSA value.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Value {
    // The type and the definition are kept in parts, which need no padding between them.
    #[serde(with = "super::stored::as_type")]
    ty: u32,
    is_address: bool,
    kind: DefKind,
    owner: u32,
    position: u32,
    ownership: Ownership,
    attributes: ParamAttributes,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
enum DefKind {
    Param,
    Result,
    Undef,
    Missing,
}

impl Value {
    pub(crate) fn new(SilType { ty, is_address }: SilType, def: ValueDef) -> Self {
        let (kind, owner, position) = match def {
            ValueDef::Param(block, position) => (DefKind::Param, block.into_raw().into(), position),
            ValueDef::Result(inst, position) => (DefKind::Result, inst.into_raw().into(), position),
            ValueDef::Undef => (DefKind::Undef, 0, 0),
            ValueDef::Missing => (DefKind::Missing, 0, 0),
        };
        let (ownership, attributes) = Default::default();
        Value { ty: ty.packed(), is_address, kind, owner, position, ownership, attributes }
    }

    /// The same parameter, written with this ownership and these attributes.
    pub(crate) fn declared(self, ownership: Ownership, attributes: ParamAttributes) -> Self {
        Value { ownership, attributes, ..self }
    }

    pub(super) fn ty(&self) -> SilType {
        SilType { ty: Ty::unpacked(self.ty), is_address: self.is_address }
    }

    pub(super) fn set_ty(&mut self, ty: SilType) {
        (self.ty, self.is_address) = (ty.ty.packed(), ty.is_address);
    }

    /// Where it comes from.
    pub fn def(&self) -> ValueDef {
        match self.kind {
            DefKind::Param => ValueDef::Param(id(self.owner), self.position),
            DefKind::Result => ValueDef::Result(id(self.owner), self.position),
            DefKind::Undef => ValueDef::Undef,
            DefKind::Missing => ValueDef::Missing,
        }
    }

    /// The ownership that a block's parameter is written with. That of any value is
    /// [`analysis::ownership`](crate::analysis::ownership).
    pub fn declared_ownership(&self) -> Ownership {
        self.ownership
    }

    /// The attributes that a block's parameter is written with.
    pub fn attributes(&self) -> ParamAttributes {
        self.attributes
    }
}
