//! The stored properties of `self`, also where the module does not declare its type.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::{Step, access_paths};
use crate::ir::{Function, Name, Projection, Ty, TyKind, TypeDecl, TypeEnv};
use crate::{Db, lookup};

#[derive(Clone, Copy)]
pub(super) struct Property {
    pub name: Name,
    /// The `#Type.name` that projects it.
    pub member: Name,
    pub ty: Ty,
    pub is_let: bool,
}

/// The declaration of the type that a function is a method of.
pub(crate) fn self_declaration<'db>(
    types: &TypeEnv<'db>,
    function: Function<'db>,
    ty: Ty,
) -> Option<Arc<TypeDecl>> {
    let db = types.db();
    types.decl(ty).or_else(|| match *ty.without_move_only(db).kind(db) {
        TyKind::Nominal { name, .. } => lookup::self_type_decl(db, function.name(db), name),
        _ => None,
    })
}

/// The properties that a declaration lists, with the types that the instructions give where it has
/// none. Without a declaration they are the properties that the function names, and none is a `let`.
pub(super) fn stored_properties<'db>(
    types: &TypeEnv<'db>,
    function: Function<'db>,
    ty: Ty,
    decl: Option<&TypeDecl>,
) -> Vec<Property> {
    let db = types.db();
    let Some(decl) = decl else { return named_properties(types, function, ty) };
    let parts = types.parts(ty).unwrap_or_default();
    // The declaration of a local type goes by its symbol, which no instruction does.
    let owner = match *ty.kind(db) {
        TyKind::Nominal { name, .. } => name,
        _ => decl.name,
    };
    let declared = decl.fields.iter().enumerate().map(|(index, field)| Property {
        name: field.name,
        member: owner.join(db, field.name.as_str(db)),
        ty: parts.get(index).map_or_else(|| Ty::unknown(db), |part| part.ty),
        is_let: field.is_let,
    });
    let mut declared: Vec<Property> = declared.collect();
    if declared.iter().any(|it| it.ty.has_unknown(db)) {
        let named = named_properties(types, function, ty);
        let named: FxHashMap<Name, Property> = named.into_iter().map(|it| (it.name, it)).collect();
        for property in declared.iter_mut().filter(|it| it.ty.has_unknown(db)) {
            if let Some(&named) = named.get(&property.name) {
                *property = Property { is_let: property.is_let, ..named };
            }
        }
    }
    declared
}

/// The properties that a function projects out of any value of a type, in the order of their first mention.
fn named_properties<'db>(types: &TypeEnv<'db>, function: Function<'db>, ty: Ty) -> Vec<Property> {
    let (db, body) = (types.db(), function.body(types.db()));
    let mentions = body.insts().filter_map(|inst| {
        let (whole, Projection::Field | Projection::ClassField) = body[inst].projection()? else {
            return None;
        };
        let (member, part) = (body[inst].member()?, body.ty(body.result(inst)?).ty);
        let name = Name::new(db, member.member_name(db));
        (body.ty(whole).ty == ty).then_some(Property { name, member, ty: part, is_let: false })
    });
    let (mut properties, mut indices) = (Vec::new(), FxHashMap::default());
    for mention in mentions {
        let index = *indices.entry(mention.name).or_insert(properties.len());
        match properties.get_mut(index) {
            None => properties.push(mention),
            Some(known) if known.ty.has_unknown(db) => *known = mention,
            Some(_) => {}
        }
    }
    if properties.iter().any(|it| it.ty.has_unknown(db)) {
        let mut tuples = named_tuples(db, function);
        for property in properties.iter_mut().filter(|it| it.ty.has_unknown(db)) {
            property.ty =
                tuples.remove(&property.member).map_or(property.ty, |it| Ty::tuple(db, it));
        }
    }
    properties
}

/// The elements that a function projects out of each stored property which is a tuple.
fn named_tuples<'db>(db: &'db dyn Db, function: Function<'db>) -> FxHashMap<Name, Vec<Ty>> {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let mut tuples: FxHashMap<Name, Vec<Ty>> = FxHashMap::default();
    for path in paths.all() {
        if let Some(Step::Element(index)) = paths.step(path)
            && let Some(Step::Field(member) | Step::ClassField(member)) =
                paths.parent(path).and_then(|it| paths.step(it))
            && (index as usize) < body.values().len()
        {
            let elements = tuples.entry(member).or_default();
            elements.resize(elements.len().max(index as usize + 1), Ty::unknown(db));
            if elements[index as usize].has_unknown(db) {
                elements[index as usize] = body.ty(paths.value(path)).ty;
            }
        }
    }
    tuples
}
