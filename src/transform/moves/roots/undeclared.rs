//! The fields of structs that nothing declares, as far as a function names them.
//!
//! Such a struct is local to a function, or comes from a file or a module that is not read. Its own
//! initializers and its `deinit` name all of its fields, and any other function perhaps only some.

use rustc_hash::FxHashMap;

use crate::ir::{Body, Name, Part, Projection, Ty, TypeEnv};

/// A field, with the member reference that projects it.
#[derive(Clone, Copy)]
pub(super) struct NamedField {
    pub member: Name,
    pub part: Part,
}

#[derive(Default)]
pub(super) struct NamedFields {
    /// In the order in which the function first names them.
    fields: FxHashMap<Ty, Vec<NamedField>>,
    indices: FxHashMap<(Ty, Name), usize>,
}

impl NamedFields {
    pub fn new(types: &TypeEnv<'_>, body: &Body) -> Self {
        let (db, mut named) = (types.db(), NamedFields::default());
        for inst in body.insts() {
            if let Some((whole, Projection::Field)) = body[inst].projection()
                && let (Some(member), Some(field)) = (body[inst].member(), body.result(inst))
                && let (whole, ty) = (body.ty(whole).ty, body.ty(field).ty)
                && types.decl(whole).is_none()
                && !whole.has_unknown(db)
            {
                let fields = named.fields.entry(whole).or_default();
                let index = *named.indices.entry((whole, member)).or_insert_with(|| {
                    let name = Some(Name::new(db, member.member_name(db)));
                    fields.push(NamedField { member, part: Part { name, ty, is_let: false } });
                    fields.len() - 1
                });
                // Where SIL is printed without operand types, only some uses of a field tell its type.
                if !ty.has_unknown(db) {
                    fields[index].part.ty = ty;
                }
            }
        }
        named
    }

    pub fn of(&self, ty: Ty) -> &[NamedField] {
        self.fields.get(&ty).map_or(&[], Vec::as_slice)
    }

    /// A field with its index among those [`of`](Self::of) its type.
    pub fn find(&self, ty: Ty, member: Name) -> Option<(usize, NamedField)> {
        let index = *self.indices.get(&(ty, member))?;
        Some((index, self.of(ty)[index]))
    }
}
