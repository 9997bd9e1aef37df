//! Whether a type is trivial, address-only or noncopyable.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::associated::reduced_type;
use super::env::declaration_by;
use super::lower::representation;
use super::protocols::Constraints;
use super::ty::TyId;
use super::{Copyability, DeclKind, Generics, Substitution, Ty, TyKind, TypeDecl, Wrapper};
use crate::ir::Origin;
use crate::lookup::{self, Question};
use crate::{Code, Db, Diagnostic, limits};

/// What is known of a type. `None` is a fact that no declaration gives.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Facts {
    /// Copying and destroying its values needs no work.
    pub trivial: Option<bool>,
    /// Its values must live in memory.
    pub address_only: Option<bool>,
    /// Its values cannot be copied.
    pub noncopyable: Option<bool>,
    /// Why the type has no layout at all.
    pub fault: Option<TypeFault>,
    /// It holds a type that is passed in memory if its module is built with library evolution.
    pub(super) may_be_resilient: bool,
    /// It is, or holds, a type that is declared copyable and stores one that is not.
    pub(crate) copies_noncopyable: bool,
}

/// Why a type cannot be laid out.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum TypeFault {
    /// It stores a value of its own type.
    Recursive,
    /// Its stored fields nest too deeply or are too many, or never end.
    TooLarge,
}

impl TypeFault {
    /// The error for an instruction that needs the layout of a type with this fault.
    pub fn diagnostic(self, db: &dyn Db, ty: Ty, origin: Origin) -> Diagnostic {
        let (name, depth, leaves) = (ty.display(db), limits::NESTING, limits::LEAVES);
        match self {
            TypeFault::Recursive => Diagnostic::new(
                Code::InvalidIr,
                origin,
                format!("`{name}` has no layout: a type in it stores itself"),
            ),
            TypeFault::TooLarge => {
                let message = format!(
                    "the fields of `{name}` nest more than {depth} deep or have more than {leaves} leaves"
                );
                Diagnostic::new(Code::Limit, origin, message)
            }
        }
    }
}

impl Facts {
    const TRIVIAL: Facts = Facts::known(true, false);
    const REFERENCE: Facts = Facts::known(false, false);
    const IN_MEMORY: Facts = Facts::known(false, true);

    const fn known(trivial: bool, address_only: bool) -> Facts {
        Facts {
            trivial: Some(trivial),
            address_only: Some(address_only),
            noncopyable: Some(false),
            fault: None,
            may_be_resilient: false,
            copies_noncopyable: false,
        }
    }

    /// The facts of an aggregate that holds both.
    pub(super) fn and(self, other: Facts) -> Facts {
        let not = |fact: Option<bool>| fact.map(|holds| !holds);
        Facts {
            trivial: not(either(not(self.trivial), not(other.trivial))),
            address_only: either(self.address_only, other.address_only),
            noncopyable: either(self.noncopyable, other.noncopyable),
            fault: None,
            may_be_resilient: self.may_be_resilient || other.may_be_resilient,
            copies_noncopyable: self.copies_noncopyable || other.copies_noncopyable,
        }
    }

    fn with_noncopyable(self, noncopyable: Option<bool>) -> Facts {
        let trivial = if noncopyable == Some(true) { Some(false) } else { self.trivial };
        Facts { trivial, noncopyable, ..self }
    }
}

fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// The facts that the declarations give.
pub(crate) fn declared_facts(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Facts {
    match generics {
        Some(generics) if ty.summary(db).has_param => generic_type_facts(db, generics, ty),
        _ => type_facts(db, ty.0),
    }
}

#[salsa::tracked(returns(copy))]
fn type_facts(db: &dyn Db, ty: TyId) -> Facts {
    Question::Facts(None, Ty(ty)).note(db);
    Classifier::run(db, None, Ty(ty))
}

#[salsa::tracked(returns(copy))]
fn generic_type_facts(db: &dyn Db, generics: Generics, ty: Ty) -> Facts {
    Question::Facts(Some(generics), ty).note(db);
    Classifier::run(db, Some(generics), ty)
}

/// Walks stored fields within one query, since nested queries could not bound their depth.
struct Classifier<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    /// `None` marks a type whose fields are being walked.
    seen: FxHashMap<Ty, Option<Facts>>,
    depth: u32,
}

impl Classifier<'_> {
    fn run(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Facts {
        let mut classifier = Classifier { db, generics, seen: FxHashMap::default(), depth: 0 };
        classifier
            .facts(ty)
            .unwrap_or_else(|fault| Facts { fault: Some(fault), ..Facts::default() })
    }

    fn facts(&mut self, ty: Ty) -> Result<Facts, TypeFault> {
        if let Some(known) = self.seen.get(&ty) {
            return known.ok_or(TypeFault::Recursive);
        }
        let is_exhausted =
            self.depth >= limits::NESTING || self.seen.len() > limits::LEAVES as usize;
        if is_exhausted || ty.is_oversized(self.db) {
            return Err(TypeFault::TooLarge);
        }
        self.seen.insert(ty, None);
        self.depth += 1;
        let facts = self.classify(ty)?;
        self.depth -= 1;
        self.seen.insert(ty, Some(facts));
        Ok(facts)
    }

    fn all(&mut self, types: impl IntoIterator<Item = Ty>) -> Result<Facts, TypeFault> {
        types.into_iter().try_fold(Facts::TRIVIAL, |sum, ty| Ok(sum.and(self.facts(ty)?)))
    }

    fn classify(&mut self, ty: Ty) -> Result<Facts, TypeFault> {
        let db = self.db;
        let counted = |has_context| if has_context { Facts::REFERENCE } else { Facts::TRIVIAL };
        Ok(match ty.kind(db) {
            TyKind::Nominal { .. } => match declaration_by(db, ty, lookup::type_decl_for_facts) {
                Some(decl) => self.nominal(ty, &decl)?,
                None => Facts::default(),
            },
            TyKind::Builtin(name, args) => match name.as_str(db) {
                "NativeObject" | "BridgeObject" | "UnknownObject" | "ImplicitActor" => {
                    Facts::REFERENCE
                }
                "UnsafeValueBuffer"
                | "DefaultActorStorage"
                | "NonDefaultDistributedActorStorage" => Facts::IN_MEMORY,
                "FixedArray" => self.all(args.last().copied())?,
                _ => Facts::TRIVIAL,
            },
            TyKind::Tuple(elements) => self.all(elements.iter().map(|element| element.ty))?,
            TyKind::Function(function) => counted(function.has_context(db)),
            TyKind::FormalFunction(function) => {
                counted(representation(db, function).is_none_or(|text| text.starts_with("block")))
            }
            TyKind::Metatype(..) | TyKind::ExistentialMetatype(..) | TyKind::Integer(_) => {
                Facts::TRIVIAL
            }
            TyKind::Box(_) | TyKind::AnyObject => Facts::REFERENCE,
            TyKind::Existential(members) if is_error(db, members) => Facts::REFERENCE,
            TyKind::Member(base, _) => match reduced_type(db, self.generics, ty) {
                reduced if reduced != ty => self.facts(reduced)?,
                _ if matches!(base.kind(db), TyKind::Nominal { .. }) => Facts::default(),
                _ => self.abstract_type(ty),
            },
            TyKind::Param(_)
            | TyKind::Existential(_)
            | TyKind::Opened(..)
            | TyKind::PackElement(..)
            | TyKind::Each(_) => self.abstract_type(ty),
            TyKind::Wrapped(Wrapper::MoveOnly, inner) => {
                self.facts(*inner)?.with_noncopyable(Some(true))
            }
            TyKind::Wrapped(Wrapper::Unmanaged, _) => Facts::TRIVIAL,
            TyKind::Wrapped(Wrapper::Unowned | Wrapper::DynamicSelf, _) => Facts::REFERENCE,
            TyKind::Wrapped(..) | TyKind::Pack(_) | TyKind::Repeat(_) => Facts::IN_MEMORY,
            // The text does not say what a `some P` conforms to, and that may be `~Copyable`.
            TyKind::Opaque(..) => Facts::IN_MEMORY.with_noncopyable(None),
            TyKind::Inverse(_) | TyKind::Unknown => Facts::default(),
        })
    }

    fn abstract_type(&self, ty: Ty) -> Facts {
        let constraints = Constraints::of(self.db, self.generics, ty);
        let facts = match constraints {
            Constraints { is_class: true, .. } => Facts::REFERENCE,
            Constraints { is_trivial: true, has_fixed_size, .. } => {
                Facts::known(true, !has_fixed_size)
            }
            // A protocol that has no declaration may equate an associated type with any type.
            Constraints { is_incomplete: true, .. }
                if matches!(ty.kind(self.db), TyKind::Member(..)) =>
            {
                Facts::default()
            }
            Constraints { is_incomplete: true, .. } => {
                Facts { address_only: None, ..Facts::IN_MEMORY }
            }
            _ => Facts::IN_MEMORY,
        };
        facts.with_noncopyable(Some(constraints.is_noncopyable()))
    }

    fn nominal(&mut self, ty: Ty, decl: &TypeDecl) -> Result<Facts, TypeFault> {
        let db = self.db;
        let substitution = Substitution::of_decl(db, decl, &ty.generic_args(db));
        let bound = |ty| substitution.apply_formal(db, ty);
        let layout = match decl.kind {
            DeclKind::Alias(target) => return self.facts(bound(target)),
            DeclKind::Protocol => return self.facts(Ty::new(db, TyKind::Existential([ty].into()))),
            DeclKind::Class | DeclKind::Actor => Facts::REFERENCE,
            _ if decl.has_hidden_layout => Facts::IN_MEMORY,
            DeclKind::Struct => self.all(decl.fields.iter().map(|field| bound(field.ty)))?,
            DeclKind::Enum => {
                let (boxed, direct): (Vec<&super::Case>, _) = decl
                    .cases
                    .iter()
                    .filter(|it| it.payload.is_some())
                    .partition(|it| it.is_indirect);
                let payloads =
                    self.all(direct.iter().filter_map(|case| case.payload.map(bound)))?;
                if boxed.is_empty() { payloads } else { payloads.and(Facts::REFERENCE) }
            }
        };
        let layout =
            Facts { may_be_resilient: layout.may_be_resilient || decl.may_be_resilient, ..layout };
        let layout = if decl.is_nonescapable { layout.and(Facts::REFERENCE) } else { layout };
        let noncopyable = match &decl.copyability {
            Copyability::Always => Some(false),
            Copyability::Never => Some(true),
            Copyability::When(types) => self.all(types.iter().copied().map(bound))?.noncopyable,
        };
        let is_wrong =
            !decl.is_type_checked && noncopyable == Some(false) && layout.noncopyable == Some(true);
        let copies_noncopyable = layout.copies_noncopyable || is_wrong;
        Ok(Facts { copies_noncopyable, ..layout.with_noncopyable(noncopyable) })
    }
}

/// `any Error` alone is a reference to a box.
pub(crate) fn is_error(db: &dyn Db, members: &[Ty]) -> bool {
    matches!(members, [only] if matches!(only.kind(db),
        TyKind::Nominal { name, .. } if matches!(name.as_str(db), "Error" | "Swift.Error")))
}
