//! Which function a method or a `deinit` is for a concrete type, and with which generic arguments.
//!
//! Invariant: where the tables leave a choice, the answer is [`Unresolved`]. SIL prints overloads
//! that differ only in their argument labels alike.

use std::sync::Arc;
use std::{error, fmt};

use rustc_hash::FxHashMap;

use super::{
    FunctionType, Generics, Method, Name, Relation, Substitution, TableEntry, Ty, TyKind, TypeEnv,
    VTable, WitnessTable, Wrapper,
};
use crate::{Db, lookup};

/// A function with arguments for its generic parameters.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Callee {
    /// The function.
    pub function: Name,
    /// Its generic arguments, as formal types.
    pub args: Box<[Ty]>,
}

/// Why the tables do not tell which function is meant.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Unresolved(String);

impl fmt::Display for Unresolved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for Unresolved {}

/// The key under which vtables list the method of a `class_method`, whose result has the type `ty`.
/// The instruction names the override that its class sees, and a table the method that it overrides.
///
/// # Errors
///
/// If several overloads fit.
pub fn slot(db: &dyn Db, method: Method, ty: Ty) -> Result<Method, Unresolved> {
    let (owner, selector) = (method.owner(db), method.selector(db));
    let Some(table) = lookup::vtable(db, owner) else { return Ok(method) };
    let alike = table.methods.iter().filter(|it| it.method.selector(db) == selector);
    let (own, mut overridden): (Vec<TableEntry>, Vec<_>) =
        alike.partition(|it| it.method.owner(db) == owner);
    let introduced = own.iter().find(|it| it.method.matches(method));
    if overridden.len() + own.len() > 1 {
        // An override with a slot of its own fills the slot that it overrides with a thunk.
        overridden.retain(|entry| {
            lookup::header(db, entry.function).is_some_and(|header| {
                !(introduced.is_some() && header.has_attribute(db, "thunk"))
                    && self_type(db, header.ty).and_then(|it| table_name(db, it)) == Some(owner)
                    && outline(db, header.ty) == outline(db, ty)
            })
        });
    }
    match (introduced, &overridden[..]) {
        (_, []) => Ok(method),
        (None, [only]) => Ok(only.method),
        // An override that needs no thunk is in both slots.
        (Some(own), all) if all.iter().all(|it| it.function == own.function) => Ok(method),
        _ => Err(ambiguous(db, method)),
    }
}

/// The function in a [`slot`] of a class. `args` are the generic arguments of the call, which only a
/// method with parameters of its own needs.
///
/// # Errors
///
/// If neither the class nor a superclass has exactly one such entry.
pub fn class_method(
    db: &dyn Db,
    class: Ty,
    slot: Method,
    args: &[Ty],
) -> Result<Callee, Unresolved> {
    for ancestor in lineage(db, class) {
        if let Some(table) = vtable(db, ancestor)?
            && let Some(function) = entry_for(db, &table.methods, slot)?
        {
            return callee(db, function, class, args);
        }
    }
    let (class, method) = (class.display(db), slot.name.as_str(db));
    Err(Unresolved(format!("no vtable of `{class}` has `#{method}`")))
}

/// The witness of a protocol's requirement for a type. `args` are as for [`class_method`].
///
/// # Errors
///
/// If the type has no table for the protocol, or that has not exactly one such entry.
pub fn witness_method(
    db: &dyn Db,
    ty: Ty,
    requirement: Method,
    args: &[Ty],
) -> Result<Callee, Unresolved> {
    let table = conformance(db, ty, requirement.owner(db));
    let methods = table.as_ref().map_or(&[][..], |table| &table.methods);
    let function = entry_for(db, methods, requirement)?.ok_or_else(|| {
        let (ty, method) = (ty.display(db), requirement.name.as_str(db));
        Unresolved(format!("no witness table of `{ty}` has `#{method}`"))
    })?;
    callee(db, function, ty, args)
}

/// The table by which a type, or a superclass of it, conforms to a protocol. Its conditions are not
/// checked.
pub fn conformance(db: &dyn Db, ty: Ty, protocol: Name) -> Option<Arc<WitnessTable>> {
    // SIL names a nested protocol without its parent here.
    let is_wanted =
        |table: &Arc<WitnessTable>| table.protocol.last_segment(db) == protocol.last_segment(db);
    lineage(db, ty)
        .find_map(|ty| lookup::witness_tables(db, table_name(db, ty)?).into_iter().find(is_wanted))
}

/// The deallocator of a class, or the `deinit` of a struct or an enum. Either also destroys the fields.
///
/// # Errors
///
/// If the type has a `deinit` that no table names.
pub fn deinit(db: &dyn Db, ty: Ty) -> Result<Option<Callee>, Unresolved> {
    let (types, ty) = (TypeEnv::new(db, None), bare(db, ty));
    let function = match types.decl(ty) {
        Some(decl) if decl.is_class() => vtable(db, ty)?.and_then(|table| table.deallocator),
        _ => table_name(db, ty).and_then(|name| lookup::value_deinit(db, name)),
    };
    let needs_one = |ty: Ty| {
        types.decl(ty).is_some_and(|decl| {
            decl.has_deinit
                || lookup::vtable(db, decl.name).is_some_and(|it| it.deallocator.is_some())
        })
    };
    let has_statements = |ty: Ty| matches!(vtable(db, ty), Ok(Some(it)) if it.deinit.is_some());
    match function {
        Some(function) => callee(db, function, ty, &[]).map(Some),
        None if lineage(db, ty).any(has_statements) => made_deallocator(db, ty).map(Some),
        None if lineage(db, ty).any(needs_one) => {
            Err(Unresolved(format!("no table names the `deinit` of `{}`", ty.display(db))))
        }
        None => Ok(None),
    }
}

/// What ends an object of a class, also if there are only fields to destroy.
pub(crate) fn deallocator(db: &dyn Db, class: Ty) -> Result<Callee, Unresolved> {
    deinit(db, class)?.map_or_else(|| made_deallocator(db, bare(db, class)), Ok)
}

/// The deallocator of a class whose vtable names none.
fn made_deallocator(db: &dyn Db, class: Ty) -> Result<Callee, Unresolved> {
    let name = table_name(db, class)
        .ok_or_else(|| Unresolved(format!("`{}` is not a class", class.display(db))))?;
    let made = super::deallocator(db, name).as_ref();
    callee(db, made.map_err(|error| Unresolved(error.message.clone()))?.name(db), class, &[])
}

/// What destroys the fields that a class itself declares, for `dealloc_partial_ref`.
///
/// # Errors
///
/// If its vtable cannot be read.
pub fn ivar_destroyer(db: &dyn Db, class: Ty) -> Result<Option<Callee>, Unresolved> {
    let function = vtable(db, class)?.and_then(|table| table.ivar_destroyer);
    function.map(|function| callee(db, function, class, &[])).transpose()
}

/// What the tables of a type itself give to an associated type.
pub(crate) fn associated_type(db: &dyn Db, ty: Ty, member: Name) -> Option<Ty> {
    lookup::witness_tables(db, table_name(db, ty)?).iter().find_map(|table| {
        let &(_, found) = table.associated_types.iter().find(|(name, _)| *name == member)?;
        let bound = bindings(db, table.generics, table.ty, ty);
        let found = Substitution::from_pairs(bound).apply_formal(db, found);
        (found != Ty::new(db, TyKind::Member(ty, member))).then_some(found)
    })
}

/// The name under which the [`Db`] has a type's tables.
pub(crate) fn table_name(db: &dyn Db, ty: Ty) -> Option<Name> {
    match bare(db, ty).kind(db) {
        TyKind::Nominal { name, .. } => Some(*name),
        TyKind::Builtin(name, _) => Some(Name::new(db, "Builtin").join(db, name.as_str(db))),
        _ => None,
    }
}

/// The type of `self` in a method with this type, or the type that a static method belongs to.
pub(crate) fn self_type(db: &dyn Db, method: Ty) -> Option<Ty> {
    let last = method.as_function(db)?.clone().without_pattern(db).params.last()?.ty;
    Some(match *last.kind(db) {
        TyKind::Metatype(_, instance) => bare(db, instance),
        _ => bare(db, last),
    })
}

/// A type, then each of its superclasses.
pub(crate) fn lineage(db: &dyn Db, ty: Ty) -> impl Iterator<Item = Ty> {
    let types = TypeEnv::new(db, None);
    let classes = std::iter::successors(Some(bare(db, ty)), move |&it| types.superclass(it));
    classes.take(crate::limits::NESTING as usize)
}

fn bare(db: &dyn Db, ty: Ty) -> Ty {
    match *ty.kind(db) {
        TyKind::Wrapped(Wrapper::MoveOnly | Wrapper::DynamicSelf, inner) => bare(db, inner),
        _ => ty,
    }
}

fn vtable(db: &dyn Db, class: Ty) -> Result<Option<Arc<VTable>>, Unresolved> {
    match table_name(db, class).and_then(|name| lookup::vtable(db, name)) {
        Some(table) if table.is_unreadable => {
            Err(Unresolved(format!("the vtable of `{}` cannot be read", class.display(db))))
        }
        table => Ok(table),
    }
}

fn entry_for(db: &dyn Db, entries: &[TableEntry], key: Method) -> Result<Option<Name>, Unresolved> {
    let mut functions = entries.iter().filter(|it| it.method.matches(key)).map(|it| it.function);
    let first = functions.next();
    if functions.all(|it| Some(it) == first) { Ok(first) } else { Err(ambiguous(db, key)) }
}

fn ambiguous(db: &dyn Db, method: Method) -> Unresolved {
    let name = method.name.as_str(db);
    Unresolved(format!("cannot tell which overload of `#{name}` is meant, as they have one type"))
}

/// A function type, whatever the names of its generic parameters.
fn outline(db: &dyn Db, ty: Ty) -> Option<FunctionType> {
    let function = ty.as_function(db)?;
    let count = function.generics.map_or(0, |it| it.params(db).count()) as i64;
    let numbers: Vec<Ty> = (0..count).map(|it| Ty::new(db, TyKind::Integer(it))).collect();
    Some(function.instantiated(db, &numbers).without_pattern(db))
}

/// The parameters that `self` does not bind are the method's own, which come last in the call.
fn callee(db: &dyn Db, function: Name, ty: Ty, call_args: &[Ty]) -> Result<Callee, Unresolved> {
    let unresolved = |why: &str| Unresolved(format!("`@{}` {why}", function.as_str(db)));
    let header = lookup::header(db, function)
        .ok_or_else(|| unresolved("is in a table, but not declared"))?;
    let Some(generics) = header.generics(db) else {
        return Ok(Callee { function, args: Box::default() });
    };
    let pattern = self_type(db, header.ty).ok_or_else(|| unresolved("has no `self`"))?;
    let bound = bindings(db, Some(generics), pattern, bare(db, ty));
    let params: Vec<Name> = generics.params(db).map(|param| param.name).collect();
    let own = params.iter().filter(|it| !bound.contains_key(it)).count();
    let mut own = call_args[call_args.len().saturating_sub(own)..].iter();
    let args = params.iter().map(|param| bound.get(param).or_else(|| own.next()).copied());
    let args = args.collect::<Option<_>>();
    Ok(Callee { function, args: args.ok_or_else(|| unresolved("lacks generic arguments"))? })
}

/// The arguments that make a pattern in some generic parameters equal to a type.
fn bindings(db: &dyn Db, generics: Option<Generics>, pattern: Ty, ty: Ty) -> FxHashMap<Name, Ty> {
    let mut bound = FxHashMap::default();
    bind(db, pattern, ty, &mut bound);
    // A witness of a class may be generic over `Self : Class<T>`, and a condition may fix a
    // parameter that the pattern then does not mention.
    for requirement in generics.into_iter().flat_map(|it| it.requirements(db)) {
        let TyKind::Param(subject) = *requirement.subject.kind(db) else { continue };
        match (bound.get(&subject), requirement.relation) {
            (Some(&ty), _) => bind(db, requirement.constraint, ty, &mut bound),
            (None, Relation::Equals) if !requirement.constraint.summary(db).has_param => {
                bound.insert(subject, requirement.constraint);
            }
            (None, _) => {}
        }
    }
    bound
}

/// Finds what the generic parameters in a pattern stand for in a type, or in a superclass of it.
/// The first find counts.
pub(super) fn bind(db: &dyn Db, pattern: Ty, ty: Ty, bound: &mut FxHashMap<Name, Ty>) {
    let counterpart = match *pattern.kind(db) {
        _ if !pattern.summary(db).has_param => None,
        TyKind::Param(name) => {
            bound.entry(name).or_insert(ty);
            None
        }
        TyKind::Member(_, name) => {
            matches!(*ty.kind(db), TyKind::Member(_, same) if same == name).then_some(ty)
        }
        TyKind::Nominal { name, .. } => {
            lineage(db, ty).find(|&it| table_name(db, it) == Some(name))
        }
        _ => Some(ty),
    };
    if let Some(counterpart) = counterpart {
        for (pattern, part) in pattern.parts(db).into_iter().zip(counterpart.parts(db)) {
            bind(db, pattern, part, bound);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_associated_type_tells_its_base_only_by_its_like() {
        let db = &crate::testing::Sandbox::default();
        let [t, u, element] = ["T", "U", "Element"].map(|it| Name::new(db, it));
        let param = |name| Ty::new(db, TyKind::Param(name));
        let element_of = |name| Ty::new(db, TyKind::Member(param(name), element));
        let found = [element_of(u), Ty::optional(db, param(u))]
            .map(|ty| bindings(db, None, element_of(t), ty).get(&t).copied());
        assert_eq!(found, [Some(param(u)), None]);
    }
}
