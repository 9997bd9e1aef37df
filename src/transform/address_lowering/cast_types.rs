//! What the types of a cast say: whether it needs memory, and how its address form spells them.

use crate::ir::{
    Convention, FormalFunction, FormalParam, Function, FunctionType, Inst, Name, Param, Relation,
    Ty, TyKind, TypeEnv,
};
use crate::{Db, lookup};

/// Whether code generation can make a checked cast without memory. The form with addresses is right
/// for every cast, so it is taken in doubt.
pub(super) fn is_scalar_cast(db: &dyn Db, function: Function<'_>, cast: &Inst) -> bool {
    let (types, mut formal) = (TypeEnv::of(db, function), cast.formal_types());
    let Some(to) = formal.next_back() else { return false };
    let from = formal.next().unwrap_or(function.body(db).ty(cast.operand()).ty);
    let from = from.optional_payload(db).unwrap_or(from);
    let is_metatype =
        |ty: Ty| matches!(ty.kind(db), TyKind::Metatype(..) | TyKind::ExistentialMetatype(..));
    match to.kind(db) {
        _ if constrains_associated_types(db, from) || constrains_associated_types(db, to) => false,
        // Without a superclass, it may stand for a class that errors are bridged to.
        TyKind::Param(_) | TyKind::Member(..) | TyKind::Opened(..) => {
            is_reference(&types, from) && has_superclass(&types, function, to)
        }
        _ if is_metatype(from) => is_metatype(to) || is_reference(&types, to),
        _ => is_reference(&types, from) && is_reference(&types, to),
    }
}

/// Whether a value of the type is a reference to an instance of a class.
fn is_reference(types: &TypeEnv<'_>, ty: Ty) -> bool {
    let db = types.db();
    match ty.kind(db) {
        TyKind::Nominal { .. } | TyKind::Wrapped(..) => is_class(types, ty),
        TyKind::Existential(members) if **members == [Ty::nominal(db, "Error", &[])] => false,
        TyKind::Param(_)
        | TyKind::Member(..)
        | TyKind::Opened(..)
        | TyKind::Existential(_)
        | TyKind::AnyObject => types.is_address_only(ty) == Some(false),
        _ => false,
    }
}

fn is_class(types: &TypeEnv<'_>, ty: Ty) -> bool {
    types.decl(ty).is_some_and(|decl| decl.is_class())
}

/// Whether a function's signature makes a generic type inherit from a class.
fn has_superclass(types: &TypeEnv<'_>, function: Function<'_>, ty: Ty) -> bool {
    let db = types.db();
    let generics = function.header(db).generics(db);
    generics.into_iter().flat_map(|it| it.requirements(db)).any(|it| {
        it.subject == ty && it.relation == Relation::Conforms && is_class(types, it.constraint)
    })
}

/// Whether a type holds an existential such as `any Collection<Int>`.
fn constrains_associated_types(db: &dyn Db, ty: Ty) -> bool {
    let is_protocol = |name| lookup::type_decl(db, name).is_none_or(|decl| !decl.is_class());
    let is_constrained = |member: &Ty| matches!(member.kind(db), TyKind::Nominal { name, args, .. } if !args.is_empty() && is_protocol(*name));
    let mut found =
        matches!(ty.kind(db), TyKind::Existential(members) if members.iter().any(is_constrained));
    ty.kind(db).for_each_part(|part, _| found = found || constrains_associated_types(db, part));
    found
}

/// The formal type that a lowered one stands for, unless several could be lowered to it.
pub(super) fn formal_type(db: &dyn Db, lowered: Ty) -> Option<Ty> {
    if let Some(payload) = lowered.optional_payload(db) {
        return Some(Ty::optional(db, formal_type(db, payload)?));
    }
    let kind = match lowered.kind(db).clone() {
        TyKind::Metatype(_, instance) => TyKind::Metatype(None, instance),
        TyKind::ExistentialMetatype(_, instance) => TyKind::ExistentialMetatype(None, instance),
        TyKind::Tuple(mut elements) => {
            for element in &mut elements {
                element.ty = formal_type(db, element.ty)?;
            }
            TyKind::Tuple(elements)
        }
        TyKind::Function(function) => {
            TyKind::FormalFunction(Box::new(formal_function(db, function.without_pattern(db))?))
        }
        _ => return Some(lowered),
    };
    Some(Ty::new(db, kind))
}

/// The type of a closure that is held as generic code holds it, which is how a cast gets it: with
/// each parameter, and the whole result, in memory.
fn formal_function(db: &dyn Db, function: FunctionType) -> Option<FormalFunction> {
    let &[result] = &function.results[..] else { return None };
    if function.representation.is_some() || result.convention != Convention::Out {
        return None;
    }
    let param = |param: &Param| {
        let specifier = match param.convention {
            Convention::InGuaranteed => None,
            Convention::In => Some(Name::new(db, "__owned")),
            Convention::Inout => Some(Name::new(db, "inout")),
            _ => return None,
        };
        // `T...` is lowered as `[T]` is.
        let may_be_variadic = specifier.is_none()
            && matches!(param.ty.kind(db), TyKind::Nominal { name, .. } if name.as_str(db) == "Array");
        let ty =
            formal_type(db, param.ty).filter(|_| !may_be_variadic && param.attributes.is_none())?;
        Some(FormalParam { specifier, ty, is_noescape: false, is_variadic: false })
    };
    let sendable = function.is_sendable.then(|| Name::new(db, "@Sendable"));
    Some(FormalFunction {
        attributes: function.attributes.iter().copied().chain(sendable).collect(),
        params: function.params.iter().map(param).collect::<Option<_>>()?,
        is_async: function.is_async,
        thrown: function.error.map(|error| error.ty),
        result: formal_type(db, result.ty)?,
        is_sending: result.attributes.is_some(),
    })
}
