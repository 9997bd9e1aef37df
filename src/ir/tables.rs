//! The tables through which methods are called: vtables and witness tables.
//!
//! Invariant: the last parameter of each function in a table is `self`, or its metatype. That is how
//! [`dispatch`](super::dispatch) finds the function's generic arguments.

use serde::{Deserialize, Serialize};

use super::{Generics, Immediate, Inst, Name, Ty};
use crate::Db;

/// A method of a class, or a requirement of a protocol.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Method {
    /// Its reference without the `#`: `Animal.age!getter`.
    pub name: Name,
    /// Its formal type as text, which tells overloads apart.
    pub signature: Option<Name>,
}

impl Method {
    /// A method that has no overloads.
    pub fn new(name: Name) -> Self {
        Method { name, signature: None }
    }

    /// The overload with this formal type.
    #[must_use]
    pub fn with_signature(self, signature: Name) -> Self {
        Method { signature: Some(signature), ..self }
    }

    /// Whether both may mean the same method. A signature counts only where both have one.
    pub(super) fn matches(self, other: Method) -> bool {
        self.name == other.name && self.signature.zip(other.signature).is_none_or(|(a, b)| a == b)
    }

    /// The path of the class or protocol that declares it.
    pub(crate) fn owner(self, db: &dyn Db) -> Name {
        Name::new(db, &self.split(db).0.replace('`', ""))
    }

    /// What follows the owner: `age!getter`.
    pub(crate) fn selector(self, db: &dyn Db) -> &str {
        self.split(db).1
    }

    fn split(self, db: &dyn Db) -> (&str, &str) {
        // A local type follows its context in angle brackets, and an operator stands in quotes.
        let text = self.name.as_str(db);
        let local = text.strip_prefix('<').and_then(|it| it.split_once('>'));
        let text = local.map_or(text, |(_, rest)| rest);
        let end = text.find(['"', '!']).unwrap_or(text.len());
        match text[..end].rfind('.').filter(|_| &text[end..] != "!ivardestroyer") {
            Some(dot) => (&text[..dot], &text[dot + 1..]),
            None => text.split_at(end),
        }
    }
}

impl Inst {
    /// The method that a `class_method`, a `witness_method` or their like looks up.
    pub fn method(&self) -> Option<Method> {
        let signature = self.immediates().iter().find_map(|immediate| match immediate {
            Immediate::Text(text) => Some(*text),
            _ => None,
        });
        Some(Method { name: self.member()?, signature })
    }
}

/// A method with the function that implements it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TableEntry {
    /// The requirement, or the method that introduced the slot.
    pub method: Method,
    /// The function.
    pub function: Name,
}

/// The methods of a class: `sil_vtable`.
#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct VTable {
    /// Its methods. Those that it inherits may be left out.
    pub methods: Vec<TableEntry>,
    /// What the last release calls. It takes `self` as `@owned`, destroys all fields and ends in
    /// `dealloc_ref`. Without one, the fields are destroyed and the object is freed.
    pub deallocator: Option<Name>,
    /// In place of a deallocator, a function with only the statements of the class's own `deinit`,
    /// which borrows `self`. The last release calls it, then that of each superclass, and then
    /// destroys the fields and frees the object. SIL text has no such entry.
    pub deinit: Option<Name>,
    /// What destroys the class's own fields after the initializer of a superclass has failed.
    pub ivar_destroyer: Option<Name>,
    /// Whether its text has a slip, or may be that of another class with the same name.
    pub(crate) is_unreadable: bool,
}

impl VTable {
    /// Adds a method. An override names the method of the class that introduced it.
    #[must_use]
    pub fn with_method(mut self, method: Method, function: Name) -> Self {
        self.methods.push(TableEntry { method, function });
        self
    }

    /// Sets the [`deinit`](Self::deinit).
    #[must_use]
    pub fn with_deinit(self, function: Name) -> Self {
        VTable { deinit: Some(function), ..self }
    }

    /// Sets the [`deallocator`](Self::deallocator).
    #[must_use]
    pub fn with_deallocator(self, function: Name) -> Self {
        VTable { deallocator: Some(function), ..self }
    }
}

/// How a type conforms to a protocol: `sil_witness_table`.
///
/// A protocol that this one inherits from has a table of its own.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WitnessTable {
    /// The conforming type.
    pub ty: Ty,
    /// The protocol.
    pub protocol: Name,
    /// The parameters that the conforming type and the associated types are written in, with the
    /// conditions of the conformance.
    pub generics: Option<Generics>,
    /// The witnesses of the requirements.
    pub methods: Vec<TableEntry>,
    /// The name and the formal type of each associated type.
    pub associated_types: Vec<(Name, Ty)>,
}

impl WitnessTable {
    /// A table without entries.
    pub fn new(ty: Ty, protocol: Name) -> Self {
        let (methods, associated_types) = Default::default();
        WitnessTable { ty, protocol, generics: None, methods, associated_types }
    }

    /// Sets the [`generics`](Self::generics).
    #[must_use]
    pub fn with_generics(self, generics: Generics) -> Self {
        WitnessTable { generics: Some(generics), ..self }
    }

    /// Adds the witness of a requirement.
    #[must_use]
    pub fn with_method(mut self, method: Method, function: Name) -> Self {
        self.methods.push(TableEntry { method, function });
        self
    }

    /// Adds an associated type.
    #[must_use]
    pub fn with_associated_type(mut self, name: Name, ty: Ty) -> Self {
        self.associated_types.push((name, ty));
        self
    }
}
