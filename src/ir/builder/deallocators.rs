//! The deallocator of a class whose tables hold only the statements of each `deinit`.
//!
//! It is made on demand, so a host writes none, not even for a subclass that inherits a `deinit`.

use super::operands::Kind;
use super::{Builder, Passing, Signature};
use crate::ir::{Function, Header, Name, NameId, Opcode, Ty, TyKind};
use crate::{Code, Db, Diagnostic, lookup};

/// What follows the name of the class in that of its deallocator.
const SUFFIX: &str = "$deallocator";

/// The deallocator that has this name, if it is the name of one.
pub(crate) fn deallocator_named(db: &dyn Db, name: Name) -> Option<Function<'_>> {
    let class = Name::new(db, name.as_str(db).strip_suffix(SUFFIX)?);
    deallocator(db, class).as_ref().ok().copied()
}

/// Runs the `deinit` of a class and of each superclass, destroys the fields, and frees the object.
/// The fields go last, since any `deinit` may call a method that a subclass overrides.
pub(crate) fn deallocator(db: &dyn Db, class: Name) -> &Result<Function<'_>, Diagnostic> {
    generated_deallocator(db, class.0)
}

#[salsa::tracked]
fn generated_deallocator<'db>(db: &'db dyn Db, class: NameId) -> Result<Function<'db>, Diagnostic> {
    let name = Name(class).as_str(db);
    let generics = lookup::type_decl(db, Name(class)).and_then(|decl| decl.generics);
    let params = generics.iter().flat_map(|it| it.params(db));
    let args = Vec::from_iter(params.map(|it| Ty::new(db, TyKind::Param(it.name))));
    let class = Ty::nominal(db, name, &args);
    let ty = Signature::new(db).generic(generics).param(Passing::Consumed, class).function();
    let mut builder = Builder::new(db, Name::new(db, &format!("{name}{SUFFIX}")), Header::new(ty));
    builder.attempt(|it| it.deallocate(class));
    Ok(builder.build()?[0])
}

impl Builder<'_> {
    fn deallocate(&mut self, class: Ty) -> Option<()> {
        let object = self.consumed_self(None)?;
        let (mark, borrow) = (self.draft.cleanups.len(), self.begin_borrow(object));
        let views = Vec::from_iter(
            self.lineage(class).into_iter().map(|it| (it, self.as_class(borrow, it))),
        );
        for &(class, view) in &views {
            if let Some((deinit, ty)) = self.own_deinit(class)? {
                let (callee, this) =
                    (self.function(deinit, ty), self.add_node(Kind::Borrowed(view), class)?);
                self.apply(callee, &[], &[this]);
            }
        }
        for (_, view) in views {
            self.destroy_fields(view);
        }
        self.pop_cleanups(mark);
        self.effect(Opcode::DeallocRef, object);
        Some(())
    }

    /// The `deinit` that a class itself has, with its type.
    fn own_deinit(&mut self, class: Ty) -> Option<Option<(Name, Ty)>> {
        let (db, name) = (self.db(), class.display(self.db()));
        let Some(decl) = self.types().decl(class).filter(|decl| decl.is_class()) else {
            return self.misuse(format!("`{name}` is not a class"));
        };
        let table = lookup::vtable(db, decl.name).unwrap_or_default();
        let deinit = table.deinit.and_then(|it| Some((it, lookup::header(db, it)?.ty)));
        if deinit.is_none() && (decl.has_deinit || table.deinit.or(table.deallocator).is_some()) {
            return self
                .refuse(Code::Unsupported, format!("the `deinit` of `{name}` is not found"));
        }
        Some(deinit)
    }
}
