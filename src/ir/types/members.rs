//! What a value holds: the fields, elements, cases and box contents of a type, with lowered types.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    BoxField, BoxType, Case, DeclKind, Field, Substitution, TupleElement, Ty, TyKind, TypeDecl,
    TypeEnv, Wrapper,
};
use crate::ir::{Name, NameId};
use crate::{Db, lookup};

/// A stored field of a struct or class, or an element of a tuple, with its lowered type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The field's name, or the element's label.
    pub name: Option<Name>,
    /// Its type.
    pub ty: Ty,
    /// Whether it is a `let`.
    pub is_let: bool,
}

/// Members.
impl TypeEnv<'_> {
    /// The lowered type of a member that `decl` declares with a formal type, within `outer`.
    fn member_type(&self, outer: Ty, decl: &TypeDecl, declared: Ty) -> Ty {
        let db = self.db();
        let lowered = TypeEnv::new(db, decl.generics).lower(declared);
        let args = outer.without_move_only(db).generic_args(db);
        self.like(outer, self.reduce(Substitution::of_decl(db, decl, &args).apply(db, lowered)))
    }

    /// A part of a `@moveOnly` value is `@moveOnly` too.
    fn like(&self, outer: Ty, part: Ty) -> Ty {
        let needs_wrapper =
            outer.is_move_only_wrapped(self.db()) && !part.is_move_only_wrapped(self.db());
        if needs_wrapper { part.wrapped(self.db(), Wrapper::MoveOnly) } else { part }
    }

    /// The elements of a tuple, or the stored fields that a struct or class itself declares.
    /// `None` for any other type, and for one whose fields are not known.
    pub fn parts(&self, ty: Ty) -> Option<Vec<Part>> {
        if let Some(elements) = ty.without_move_only(self.db()).as_tuple(self.db()) {
            let part = |it: &TupleElement| Part {
                name: it.label,
                ty: self.like(ty, it.ty),
                is_let: false,
            };
            return Some(elements.iter().map(part).collect());
        }
        let decl = self
            .decl(ty)
            .filter(|it| it.is_class() || (it.kind == DeclKind::Struct && !it.has_hidden_layout))?;
        Some(decl.fields.iter().map(|field| self.stored_part(ty, &decl, field)).collect())
    }

    /// The stored field that `#Type.field` names, with its index among [`parts`](Self::parts).
    pub fn field(&self, ty: Ty, member: Name) -> Option<(usize, Part)> {
        *self.fields.borrow_mut().entry((ty, member)).or_insert_with(|| {
            let (decl, index) = self.find_member(ty, member)?;
            Some((index, self.stored_part(ty, &decl, decl.fields.get(index)?)))
        })
    }

    fn stored_part(&self, outer: Ty, decl: &TypeDecl, field: &Field) -> Part {
        let owner = if decl.is_class() { outer.without_move_only(self.db()) } else { outer };
        Part {
            name: Some(field.name),
            ty: self.member_type(owner, decl, field.ty),
            is_let: field.is_let,
        }
    }

    /// A type's declaration, and the index of a field or a case in it.
    fn find_member(&self, ty: Ty, member: Name) -> Option<(Arc<TypeDecl>, usize)> {
        let (db, decl) = (self.db(), self.decl(ty)?);
        let index = *member_indices(db, decl.name.0).get(member.member_name(db))?;
        Some((decl, index))
    }

    /// The type of a tuple's element.
    pub fn element(&self, ty: Ty, index: usize) -> Option<Ty> {
        Some(self.like(ty, ty.without_move_only(self.db()).as_tuple(self.db())?.get(index)?.ty))
    }

    /// The case that `#Type.case!enumelt` names, with its index.
    pub fn case(&self, ty: Ty, member: Name) -> Option<(usize, Case)> {
        let (decl, index) = self.find_member(ty, member)?;
        Some((index, *decl.cases.get(index)?))
    }

    /// The lowered type of a case's payload; that of an `indirect` case is a box.
    pub fn payload(&self, ty: Ty, case: Case) -> Option<Ty> {
        let db = self.db();
        let declared = case.payload?;
        if let Some(payload) = ty.without_move_only(db).optional_payload(db) {
            return Some(self.like(ty, payload));
        }
        let decl = self.decl(ty)?;
        if !case.is_indirect {
            return Some(self.member_type(ty, &decl, declared));
        }
        let field = BoxField { is_let: false, ty: TypeEnv::new(db, decl.generics).lower(declared) };
        let generics =
            decl.generics.map(|it| (it, ty.without_move_only(db).generic_args(db).into()));
        Some(Ty::new(db, TyKind::Box(Box::new(BoxType { generics, fields: [field].into() }))))
    }

    /// A field of a box, with the box's generic arguments filled in.
    pub fn box_field(&self, ty: Ty, index: usize) -> Option<BoxField> {
        let TyKind::Box(layout) = ty.without_move_only(self.db()).kind(self.db()) else {
            return None;
        };
        let mut field = *layout.fields.get(index)?;
        if let Some((generics, args)) = &layout.generics {
            field.ty = self.reduce(
                Substitution::new(self.db(), Some(*generics), args).apply(self.db(), field.ty),
            );
        }
        field.ty = self.underlying(field.ty);
        Some(field)
    }
}

/// The index of each field or case, so that a lookup does not cost a walk of all of them.
#[salsa::tracked]
fn member_indices(db: &dyn Db, name: NameId) -> FxHashMap<Box<str>, usize> {
    let Some(decl) = lookup::type_decl(db, Name(name)) else { return FxHashMap::default() };
    let names = decl.fields.iter().map(|it| it.name).chain(decl.cases.iter().map(|it| it.name));
    names.enumerate().map(|(index, name)| (name.as_str(db).into(), index)).collect()
}
