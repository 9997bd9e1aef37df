//! The trait through which queries reach the rest of the module.
//!
//! Invariant: no query reads a list of all items. It asks for one name, so an edit elsewhere in the
//! module cannot reach it.

use std::sync::Arc;

use crate::ir::{Function, Global, Header, Name, TypeDecl, VTable, WitnessTable};
use crate::{Cache, Profiler};

/// A salsa database that holds one module.
///
/// A host implements this on its own database and answers from its own inputs and queries, so that
/// salsa sees the dependency. [`Driver`](crate::Driver) holds one that answers from SIL text.
#[salsa::db]
pub trait Db: salsa::Database {
    /// The declaration of a type. A nested type's name is its path, such as `Array.Index`.
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>>;

    /// The declaration of the type of `self` in a method, where the type's name does not tell. SIL
    /// prints a type that is local to a function, or has the name of an imported one, by that name
    /// alone. The default suits a host that gives each type a name of its own.
    fn self_type_decl(&self, _method: Name, _ty: Name) -> Option<Arc<TypeDecl>> {
        None
    }

    /// Whether a type that has no declaration, and is not generic, is known to be `Copyable`.
    fn is_copyable_type(&self, _name: Name) -> bool {
        false
    }

    /// What a user could do about a type that has no declaration, for the help of a diagnostic.
    fn advice_on_type(&self, _name: Name) -> Option<String> {
        None
    }

    /// A function as its author wrote it, before any pass.
    fn function(&self, name: Name) -> Option<Function<'_>>;

    /// The header of that function. A host that can tell it without building the body saves that
    /// work for the callees of what it compiles.
    fn header(&self, name: Name) -> Option<&Header> {
        let function = self.function(name)?;
        Some(function.header(self.as_dyn_database()))
    }

    /// A global variable. The default suits a module that has none.
    fn global(&self, _name: Name) -> Option<Global> {
        None
    }

    /// The vtable of a class. The default suits a module without methods or a `deinit`.
    fn vtable(&self, _class: Name) -> Option<Arc<VTable>> {
        None
    }

    /// A table for each protocol that a type conforms to. A builtin type's name is as SIL writes
    /// it: `Builtin.Int64`.
    fn witness_tables(&self, _ty: Name) -> Vec<Arc<WitnessTable>> {
        Vec::new()
    }

    /// The function that is the `deinit` of a struct or an enum: `sil_moveonlydeinit`. It consumes
    /// `self`, and so destroys the fields too.
    fn value_deinit(&self, _ty: Name) -> Option<Name> {
        None
    }

    /// Where queries report their times. By default they are not timed.
    fn profiler(&self) -> Option<&Profiler> {
        None
    }

    /// Where a [`Compilation`](crate::Compilation) keeps results for later processes. The answer
    /// must stay the same for the life of the database.
    fn cache(&self) -> Option<&Cache> {
        None
    }

    /// Whether there is a function of this name. Under a cache, it may never have to be built.
    #[doc(hidden)]
    fn has_function(&self, name: Name) -> bool {
        if self.cache().is_some() {
            self.header(name).is_some()
        } else {
            self.function(name).is_some()
        }
    }

    /// Whether [lookups](crate::lookup) are noted. The driver needs no notes, since it makes all
    /// edits itself.
    #[doc(hidden)]
    fn notes_lookups(&self) -> bool {
        true
    }
}
