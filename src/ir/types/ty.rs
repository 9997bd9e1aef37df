//! The interned type tree.

use salsa::plumbing::{AsId, FromId};
use serde::{Deserialize, Serialize};

use super::{FormalFunction, FunctionType, Generics};
use crate::Db;
use crate::ir::Name;

#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub(crate) struct TyId {
    kind: TyKind,
    #[returns(copy)]
    summary: Summary,
}

/// An interned type. Equal types have equal handles, up to what
/// [`TypeEnv::same`](super::TypeEnv::same) also sees through.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Ty(pub(crate) TyId);

/// What a type is made of.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TyKind {
    /// A struct, enum, class or protocol: `Outer<T>.Inner<U>`.
    Nominal {
        /// The type that it is nested in.
        parent: Option<Ty>,
        /// The whole path of its declaration.
        name: Name,
        /// The arguments of its own generic parameters.
        args: Box<[Ty]>,
    },
    /// `Builtin.Int64`, with the name that follows the dot, and generic arguments.
    Builtin(Name, Box<[Ty]>),
    /// A generic parameter.
    Param(Name),
    /// An associated type: `T.Element`.
    Member(Ty, Name),
    /// `(x: Int, Int)`.
    Tuple(Box<[TupleElement]>),
    /// A function type with SIL's conventions.
    Function(Box<FunctionType>),
    /// A function type as Swift source has it, which occurs in generic arguments and declarations.
    FormalFunction(Box<FormalFunction>),
    /// `@thick T.Type`. A formal metatype has no representation.
    Metatype(Option<MetatypeRepr>, Ty),
    /// `@thick any P.Type`, with the existential `any P`.
    ExistentialMetatype(Option<MetatypeRepr>, Ty),
    /// `any P & Q`, with its protocols, superclass and other constraints. `Any` has none.
    Existential(Box<[Ty]>),
    /// The constraint that a type is a class.
    AnyObject,
    /// The constraint `~Copyable` or `~Escapable`.
    Inverse(Name),
    /// The dynamic type inside an existential, numbered within its function.
    Opened(u32, Ty),
    /// One element of a pack, numbered within its function like an opened type.
    PackElement(u32, Ty),
    /// A `some P` result: the text that identifies it, and its generic arguments.
    Opaque(Name, Box<[Ty]>),
    /// `{ var T }`.
    Box(Box<BoxType>),
    /// A type under an attribute such as `@moveOnly`.
    Wrapped(Wrapper, Ty),
    /// `Pack{A, B}`.
    Pack(Box<[Ty]>),
    /// `repeat T`.
    Repeat(Ty),
    /// `each T`.
    Each(Ty),
    /// An integer as a generic argument.
    Integer(i64),
    /// A type that is neither written nor can be inferred.
    Unknown,
}

/// An element of a tuple type.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct TupleElement {
    /// Its label.
    pub label: Option<Name>,
    /// Its type.
    pub ty: Ty,
}

/// How a metatype is held at run time.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MetatypeRepr {
    /// Not at all: the type is known statically.
    Thin,
    /// As a pointer to Swift metadata.
    Thick,
    /// As an Objective-C class.
    ObjC,
}

/// An attribute that makes one type of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Wrapper {
    /// `@moveOnly`: a copyable type that may not be copied implicitly.
    MoveOnly,
    /// `@sil_weak`.
    Weak,
    /// `@sil_unowned`.
    Unowned,
    /// `@sil_unmanaged`.
    Unmanaged,
    /// `@dynamic_self`.
    DynamicSelf,
    /// `@block_storage`.
    BlockStorage,
    /// `@direct`, on a pack that holds its elements and not their addresses.
    Direct,
}

impl Wrapper {
    pub(crate) const SPELLINGS: [(Wrapper, &'static str); 7] = [
        (Wrapper::MoveOnly, "moveOnly"),
        (Wrapper::Weak, "sil_weak"),
        (Wrapper::Unowned, "sil_unowned"),
        (Wrapper::Unmanaged, "sil_unmanaged"),
        (Wrapper::DynamicSelf, "dynamic_self"),
        (Wrapper::BlockStorage, "block_storage"),
        (Wrapper::Direct, "direct"),
    ];
}

/// The layout of a heap box.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct BoxType {
    /// The parameters that the fields are written in, with their arguments.
    pub generics: Option<(Generics, Box<[Ty]>)>,
    /// What the box holds.
    pub fields: Box<[BoxField]>,
}

/// A field of a heap box.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct BoxField {
    /// Whether it is a `let`.
    pub is_let: bool,
    /// Its type.
    pub ty: Ty,
}

/// What a walk of a type would find, so that most walks need not start.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub(crate) struct Summary {
    /// It mentions a generic parameter that it does not bind.
    pub has_param: bool,
    pub has_member: bool,
    pub has_opened: bool,
    pub has_opaque: bool,
    pub has_unknown: bool,
    /// It has a part that lowering may change.
    pub has_formal: bool,
    pub depth: u32,
    pub parts: u32,
}

impl TyKind {
    /// Visits the direct parts, and says of each whether it is written in parameters that this
    /// type binds.
    pub(crate) fn for_each_part(&self, mut visit: impl FnMut(Ty, bool)) {
        let mut free = |types: &[Ty]| types.iter().for_each(|&ty| visit(ty, false));
        match self {
            TyKind::Nominal { parent, args, .. } => {
                free(parent.as_slice());
                free(args);
            }
            TyKind::Builtin(_, types)
            | TyKind::Existential(types)
            | TyKind::Opaque(_, types)
            | TyKind::Pack(types) => free(types),
            TyKind::Member(ty, _)
            | TyKind::Metatype(_, ty)
            | TyKind::ExistentialMetatype(_, ty)
            | TyKind::Opened(_, ty)
            | TyKind::PackElement(_, ty)
            | TyKind::Wrapped(_, ty)
            | TyKind::Repeat(ty)
            | TyKind::Each(ty) => free(&[*ty]),
            TyKind::Tuple(elements) => elements.iter().for_each(|element| free(&[element.ty])),
            TyKind::FormalFunction(function) => {
                function.params.iter().for_each(|param| free(&[param.ty]));
                free(function.thrown.as_slice());
                free(&[function.result]);
            }
            TyKind::Function(function) => {
                let is_generic = function.generics.is_some();
                let is_bound = is_generic || function.pattern.is_some();
                function.components().for_each(|param| visit(param.ty, is_bound));
                let args = function.pattern.iter().flat_map(|(_, args)| args);
                args.for_each(|&ty| visit(ty, is_generic));
            }
            TyKind::Box(layout) => {
                layout.generics.iter().for_each(|(_, args)| free(args));
                layout.fields.iter().for_each(|field| visit(field.ty, layout.generics.is_some()));
            }
            TyKind::Param(_)
            | TyKind::AnyObject
            | TyKind::Inverse(_)
            | TyKind::Integer(_)
            | TyKind::Unknown => {}
        }
    }
}

impl Ty {
    /// Interns a type.
    pub fn new(db: &dyn Db, kind: TyKind) -> Self {
        let mut summary = Summary {
            has_param: matches!(kind, TyKind::Param(_)),
            has_member: matches!(kind, TyKind::Member(..)),
            has_opened: matches!(kind, TyKind::Opened(..) | TyKind::PackElement(..)),
            has_opaque: matches!(kind, TyKind::Opaque(..)),
            has_unknown: matches!(kind, TyKind::Unknown),
            has_formal: matches!(
                kind,
                TyKind::FormalFunction(_)
                    | TyKind::Metatype(None, _)
                    | TyKind::ExistentialMetatype(None, _)
                    | TyKind::Wrapped(Wrapper::DynamicSelf, _)
            ),
            depth: 1,
            parts: 1,
        };
        kind.for_each_part(|part, is_bound| {
            let part = part.summary(db);
            summary.has_param |= part.has_param && !is_bound;
            summary.has_member |= part.has_member && !is_bound;
            summary.has_opened |= part.has_opened;
            summary.has_opaque |= part.has_opaque;
            summary.has_unknown |= part.has_unknown;
            summary.has_formal |= part.has_formal;
            summary.depth = summary.depth.max(part.depth + 1);
            summary.parts = summary.parts.saturating_add(part.parts);
        });
        Ty(TyId::new(db, kind, summary))
    }

    /// What the type is made of.
    pub fn kind(self, db: &dyn Db) -> &TyKind {
        self.0.kind(db)
    }

    /// Its direct parts.
    pub(crate) fn parts(self, db: &dyn Db) -> Vec<Ty> {
        let mut parts = Vec::new();
        self.kind(db).for_each_part(|part, _| parts.push(part));
        parts
    }

    /// The handle in half the room. A type's slot is never reused, so its generation is always 0.
    pub(crate) fn packed(self) -> u32 {
        self.0.as_id().index()
    }

    pub(crate) fn unpacked(index: u32) -> Self {
        Ty(TyId::from_id(salsa::Id::from_index(index)))
    }

    pub(crate) fn summary(self, db: &dyn Db) -> Summary {
        self.0.summary(db)
    }

    /// Whether it nests too deeply or has too many parts to be walked.
    pub(crate) fn is_oversized(self, db: &dyn Db) -> bool {
        let Summary { depth, parts, .. } = self.summary(db);
        depth > crate::limits::NESTING || parts > crate::limits::TYPE_PARTS
    }

    /// A struct, enum or class that is not nested in another.
    pub fn nominal(db: &dyn Db, name: &str, args: &[Ty]) -> Self {
        Ty::new(db, TyKind::Nominal { parent: None, name: Name::new(db, name), args: args.into() })
    }

    /// `Builtin.name`.
    pub fn builtin(db: &dyn Db, name: &str) -> Self {
        Ty::new(db, TyKind::Builtin(Name::new(db, name), Box::default()))
    }

    /// A tuple without labels.
    pub fn tuple(db: &dyn Db, elements: impl IntoIterator<Item = Ty>) -> Self {
        let elements = elements.into_iter().map(|ty| TupleElement { label: None, ty });
        Ty::new(db, TyKind::Tuple(elements.collect()))
    }

    /// `Optional<wrapped>`.
    pub fn optional(db: &dyn Db, wrapped: Ty) -> Self {
        Ty::nominal(db, "Optional", &[wrapped])
    }

    /// The type of a value whose type is not known.
    pub fn unknown(db: &dyn Db) -> Self {
        Ty::new(db, TyKind::Unknown)
    }

    /// Whether any part of it is not known.
    pub fn has_unknown(self, db: &dyn Db) -> bool {
        self.summary(db).has_unknown
    }

    /// The width of `Builtin.Int64` and its like. A `Builtin.Word` has 64 bits.
    pub fn integer_bits(self, db: &dyn Db) -> Option<u32> {
        let TyKind::Builtin(name, _) = self.kind(db) else { return None };
        match name.as_str(db) {
            "Word" => Some(64),
            name => name.strip_prefix("Int")?.parse().ok().filter(|&bits| bits > 0),
        }
    }

    /// `T`, if this is `Optional<T>`.
    pub fn optional_payload(self, db: &dyn Db) -> Option<Ty> {
        match self.kind(db) {
            TyKind::Nominal { parent: None, name, args } if args.len() == 1 => {
                matches!(name.as_str(db), "Optional" | "Swift.Optional").then(|| args[0])
            }
            _ => None,
        }
    }

    /// The function type, if this is one with SIL's conventions.
    pub fn as_function(self, db: &dyn Db) -> Option<&FunctionType> {
        let kind = match self.kind(db) {
            TyKind::Wrapped(Wrapper::MoveOnly, inner) => inner.kind(db),
            kind => kind,
        };
        match kind {
            TyKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// The elements, if this is a tuple.
    pub fn as_tuple(self, db: &dyn Db) -> Option<&[TupleElement]> {
        match self.kind(db) {
            TyKind::Tuple(elements) => Some(elements),
            _ => None,
        }
    }

    /// This type under an attribute.
    #[must_use]
    pub fn wrapped(self, db: &dyn Db, wrapper: Wrapper) -> Ty {
        Ty::new(db, TyKind::Wrapped(wrapper, self))
    }

    /// Whether this is `@moveOnly T`.
    pub fn is_move_only_wrapped(self, db: &dyn Db) -> bool {
        matches!(self.kind(db), TyKind::Wrapped(Wrapper::MoveOnly, _))
    }

    /// `T` if this is `@moveOnly T`, else this type.
    #[must_use]
    pub fn without_move_only(self, db: &dyn Db) -> Ty {
        match self.kind(db) {
            TyKind::Wrapped(Wrapper::MoveOnly, inner) => *inner,
            _ => self,
        }
    }

    /// The generic arguments of a nominal type, those of its parents first.
    pub fn generic_args(self, db: &dyn Db) -> Vec<Ty> {
        let TyKind::Nominal { parent, args, .. } = self.kind(db) else { return Vec::new() };
        let mut all = parent.map_or_else(Vec::new, |parent| parent.generic_args(db));
        all.extend(args);
        all
    }

    /// Visits the number of each opened type and pack element that it mentions.
    pub(crate) fn for_each_opened(self, db: &dyn Db, visit: &mut dyn FnMut(u32)) {
        if self.summary(db).has_opened {
            if let TyKind::Opened(id, _) | TyKind::PackElement(id, _) = self.kind(db) {
                visit(*id);
            }
            self.kind(db).for_each_part(|part, _| part.for_each_opened(db, visit));
        }
    }

    /// `$T`.
    pub fn object(self) -> SilType {
        SilType { ty: self, is_address: false }
    }

    /// `$*T`.
    pub fn address(self) -> SilType {
        SilType { ty: self, is_address: true }
    }
}

/// The type of a value: an object `$T`, or an address `$*T`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
pub struct SilType {
    /// The object's type, or the type of what the address points to.
    pub ty: Ty,
    /// Whether the value is an address.
    pub is_address: bool,
}

impl SilType {
    /// Another type in the same category, object or address.
    #[must_use]
    pub fn with(self, ty: Ty) -> SilType {
        SilType { ty, is_address: self.is_address }
    }
}
