//! How an object falls into elements.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ObjectKind;
use super::properties::{Property, self_declaration, stored_properties};
use crate::analysis::{Split, Subelements};
use crate::ir::{DeclKind, Function, Name, Ty, TyKind, TypeDecl, TypeEnv, TypeFault};
use crate::limits;

/// What can be initialized by itself.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Element {
    /// What follows the object's name in its path: `.point.0`.
    pub suffix: String,
    /// Its type, unless it only records that something has run, such as `super.init`.
    pub ty: Option<Ty>,
    /// Whether it may be written only once.
    pub is_let: bool,
}

/// A stored property of `self`, with its elements.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct StoredProperty {
    /// The `#Type.name` that projects it.
    pub member: Name,
    pub ty: Ty,
    pub elements: Range<u32>,
}

/// The elements of an object: the [leaves](Split::Tuples) of a variable, or those of each stored
/// property of `self`.
#[derive(Default)]
pub(super) struct Layout {
    pub elements: Vec<Element>,
    /// The declaration of the type of `self`.
    pub decl: Option<Arc<TypeDecl>>,
    /// The name of the type of `self`.
    pub owner: Option<Name>,
    /// Whether the object is split into stored properties.
    pub has_properties: bool,
    pub stored: Vec<StoredProperty>,
    /// The elements of the stored properties, and of those with an `init` accessor that initializes none.
    by_name: FxHashMap<Name, Range<u32>>,
}

impl Layout {
    pub fn new<'db>(
        types: &TypeEnv<'db>,
        function: Function<'db>,
        kind: ObjectKind,
        ty: Ty,
        is_let: bool,
    ) -> Result<Layout, TypeFault> {
        let mut layout = Layout::default();
        if !kind.is_self() {
            layout.add(types, ty, String::new(), is_let)?;
            return Ok(layout);
        }
        layout.decl = self_declaration(types, function, ty);
        if let TyKind::Nominal { name, .. } = *ty.without_move_only(types.db()).kind(types.db()) {
            layout.owner = Some(name);
        }
        let is_opaque = match &layout.decl {
            Some(decl) => decl.kind == DeclKind::Enum || decl.has_hidden_layout,
            None => matches!(ty.kind(types.db()), TyKind::Param(_)),
        };
        if is_opaque || !matches!(kind, ObjectKind::RootSelf | ObjectKind::DerivedSelf) {
            layout.make_single(ty);
            return Ok(layout);
        }
        layout.add_properties(
            types,
            stored_properties(types, function, ty, layout.decl.as_deref()),
        )?;
        if kind == ObjectKind::DerivedSelf {
            layout.add_marker("super");
        }
        Ok(layout)
    }

    /// Makes an object that has no elements one that is initialized as a whole.
    pub fn make_single(&mut self, ty: Ty) {
        self.has_properties = false;
        self.elements.push(Element { suffix: String::new(), ty: Some(ty), is_let: false });
    }

    fn add(
        &mut self,
        types: &TypeEnv<'_>,
        ty: Ty,
        suffix: String,
        is_let: bool,
    ) -> Result<(), TypeFault> {
        let db = types.db();
        let tree = Subelements::of(db, types.generics(), ty, Split::Tuples)?;
        if self.all().end + tree.count() > limits::LEAVES {
            return Err(TypeFault::TooLarge);
        }
        for (index, (part, _)) in tree.parts().iter().enumerate() {
            let name = part.name.map_or_else(|| index.to_string(), |it| it.as_str(db).to_owned());
            self.add(types, part.ty, format!("{suffix}.{name}"), is_let)?;
        }
        if tree.parts().is_empty() && tree.count() == 1 {
            self.elements.push(Element { suffix, ty: Some(ty), is_let });
        }
        Ok(())
    }

    fn add_properties(
        &mut self,
        types: &TypeEnv<'_>,
        properties: Vec<Property>,
    ) -> Result<(), TypeFault> {
        let db = types.db();
        self.has_properties = true;
        for Property { name, member, ty, is_let } in properties {
            let start = self.all().end;
            self.add(types, ty, format!(".{}", name.as_str(db)), is_let)?;
            let elements = start..self.all().end;
            self.by_name.insert(name, elements.clone());
            self.stored.push(StoredProperty { member, ty, elements });
        }
        let decl = self.decl.clone();
        let accessors = decl.iter().flat_map(|decl| &decl.init_accessors);
        for accessor in accessors.filter(|it| it.initializes.is_empty()) {
            let marker = self.add_marker(accessor.property.as_str(db));
            self.by_name.insert(accessor.property, marker);
        }
        Ok(())
    }

    /// Adds an element that only records that something has run.
    pub fn add_marker(&mut self, name: &str) -> Range<u32> {
        self.elements.push(Element { suffix: format!(".{name}"), ty: None, is_let: false });
        self.all().end - 1..self.all().end
    }

    pub fn all(&self) -> Range<u32> {
        0..self.elements.len() as u32
    }

    /// The stored property that some elements are within.
    pub fn stored_at(&self, elements: &Range<u32>) -> Option<&StoredProperty> {
        let at = self.stored.partition_point(|it| it.elements.end < elements.end);
        self.stored.get(at).filter(|it| it.elements.start <= elements.start)
    }

    pub fn property(&self, name: Name) -> Option<Range<u32>> {
        self.by_name.get(&name).cloned()
    }
}
