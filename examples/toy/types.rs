//! From the syntax of types and signatures to Ossein's.

use std::sync::Arc;

use ossein::Diagnostic;
use ossein::ir::{
    Case, Copyability, DeclKind, Field, Generics, Name, Origin, Passing, Signature, Ty, TypeDecl,
};

use crate::database::{Item, ToyDb};
use crate::syntax::{Head, Offset, Prototype, Shape, Type};

pub type Checked<T> = Result<T, Diagnostic>;

/// An origin is an offset in the item, so a diagnostic needs no table.
pub fn error(at: Offset, message: impl Into<String>) -> Diagnostic {
    Diagnostic::of_host("name", Origin::new(at), message)
}

/// Resolves the types that are written in one item.
#[derive(Clone, Copy)]
pub struct Types<'db> {
    db: &'db dyn ToyDb,
    params: &'db [String],
}

impl<'db> Types<'db> {
    pub fn new(db: &'db dyn ToyDb, item: Item<'db>) -> Self {
        Types { db, params: &item.head(db).generics }
    }

    /// As in Rust, generic code may not copy what it is generic over.
    fn generics(self) -> Option<Generics> {
        let params = self.params.iter().map(|name| (&**name, [Ty::not_copyable(self.db)]));
        (!self.params.is_empty()).then(|| Generics::of(self.db, params))
    }

    pub fn ty(self, ty: &Type) -> Checked<Ty> {
        match ty {
            Type::Named(at, name, args) => self.named(*at, name, args),
            Type::Closure(prototype) => Ok(self.signature(prototype)?.closure()),
        }
    }

    pub fn list(self, types: &[Type]) -> Checked<Vec<Ty>> {
        types.iter().map(|it| self.ty(it)).collect()
    }

    pub fn named(self, at: Offset, name: &str, args: &[Type]) -> Checked<Ty> {
        let db = self.db;
        match (name, args) {
            ("Int", []) => Ok(Ty::builtin(db, "Int64")),
            ("Bool", []) => Ok(Ty::builtin(db, "Int1")),
            (_, []) if self.params.iter().any(|it| it == name) => Ok(Ty::param(db, name)),
            _ => match db.item(Name::new(db, name)).map(|item| item.head(db)) {
                Some(Head { generics, shape: Shape::Data { .. } }) => match generics.len() {
                    count if count == args.len() => Ok(Ty::nominal(db, name, &self.list(args)?)),
                    count => Err(error(at, format!("`{name}` takes {count} generic arguments"))),
                },
                _ => Err(error(at, format!("`{name}` is not a type"))),
            },
        }
    }

    pub fn signature(self, prototype: &Prototype) -> Checked<Signature<'db>> {
        let mut signature = Signature::new(self.db);
        for param in &prototype.params {
            let ty = match (param.passing, &param.ty) {
                (Passing::Borrowed, Type::Closure(it)) => self.signature(it)?.nonescaping_closure(),
                (_, ty) => self.ty(ty)?,
            };
            signature = signature.param(param.passing, ty);
        }
        Ok(match &prototype.result {
            Some(result) => signature.returns(self.ty(result)?),
            None => signature,
        })
    }
}

/// The declaration of a struct or an enum.
#[salsa::tracked]
pub fn declaration<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Checked<Option<Arc<TypeDecl>>> {
    let Shape::Data { kind, ref members, is_move_only, has_deinit } = item.head(db).shape else {
        return Ok(None);
    };
    let (types, mut decl) = (Types::new(db, item), TypeDecl::new(item.name(db), kind));
    let mut contents = Vec::new();
    for member in members {
        let name = Name::new(db, &member.name);
        let ty = member.ty.as_ref().map(|it| types.ty(it)).transpose()?;
        match (kind, ty) {
            (DeclKind::Struct, Some(ty)) => decl.fields.push(Field::variable(name, ty)),
            _ => decl.cases.push(Case::new(name, ty)),
        }
        contents.extend(ty);
    }
    decl.generics = types.generics();
    decl.has_deinit = has_deinit;
    decl.copyability = if is_move_only { Copyability::Never } else { Copyability::When(contents) };
    Ok(Some(Arc::new(decl)))
}

/// The type of a function, or of the `deinit` of a struct or an enum.
#[salsa::tracked(returns(clone))]
pub fn function_type<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Checked<Ty> {
    let types = Types::new(db, item);
    let signature = match &item.head(db).shape {
        Shape::Function(prototype) => types.signature(prototype)?,
        Shape::Data { .. } => {
            declaration(db, item).clone()?;
            let args: Vec<_> = types.params.iter().map(|it| Ty::param(db, it)).collect();
            let own = Ty::nominal(db, item.name(db).as_str(db), &args);
            Signature::new(db).param(Passing::Consumed, own)
        }
    };
    Ok(signature.generic(types.generics()).function())
}
