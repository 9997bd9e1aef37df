//! Types, their declarations, and the facts that follow from both.
//!
//! Invariant: a [`Ty`] is canonical. Aliases and sugar are gone, and every name is resolved.

mod associated;
mod compare;
mod constraints;
mod copyability;
mod decl;
mod display;
mod env;
mod escapable;
mod evidence;
mod facts;
mod function_type;
mod generics;
mod lifetime;
mod lower;
mod members;
mod protocols;
mod subst;
mod ty;

pub use decl::{Case, Copyability, DeclKind, Field, InitAccessor, TypeDecl};
pub(crate) use display::TypePrinter;
pub use env::TypeEnv;
pub(crate) use escapable::nonescapable;
pub use facts::{Facts, TypeFault};
pub(crate) use facts::{declared_facts, is_error};
pub use function_type::{
    CalleeConvention, Convention, Coroutine, FormalFunction, FormalParam, FunctionType, Param,
};
pub use generics::{GenericLevel, GenericParam, GenericParamKind, Generics, Relation, Requirement};
pub use lifetime::{Lifetime, LifetimeSource};
pub use members::Part;
pub(crate) use subst::{Position, Substitution};
pub(crate) use ty::TyId;
pub use ty::{BoxField, BoxType, MetatypeRepr, SilType, TupleElement, Ty, TyKind, Wrapper};
