//! What a signature and the protocols that it names require of a generic type.

use rustc_hash::FxHashSet;

use super::{DeclKind, Generics, Relation, Substitution, Ty, TyKind};
use crate::Db;
use crate::ir::Name;

/// Everything that a type is known to conform to, with inherited protocols.
#[derive(Default)]
pub(super) struct Constraints {
    pub protocols: Vec<Name>,
    pub is_class: bool,
    pub is_trivial: bool,
    /// It is marked `~Copyable`.
    pub suppresses_copyable: bool,
    /// One of its protocols needs `Copyable`.
    pub needs_copyable: bool,
    /// A protocol is not declared, so there may be more to know.
    pub is_incomplete: bool,
}

impl Constraints {
    /// The constraints on a generic parameter, an associated type, an opened type or an existential.
    pub fn of(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Constraints {
        let mut found = Constraints::default();
        let mut pending = Vec::new();
        match ty.kind(db) {
            TyKind::Existential(members) => pending.extend(members),
            TyKind::Opened(_, existential) => return Constraints::of(db, generics, *existential),
            TyKind::ExistentialMetatype(_, inner)
            | TyKind::Each(inner)
            | TyKind::PackElement(_, inner) => {
                return Constraints::of(db, generics, *inner);
            }
            TyKind::Member(base, name) => {
                let outer = Constraints::of(db, generics, *base);
                found.is_incomplete = outer.is_incomplete;
                for protocol in outer.protocols.iter().filter_map(|&name| db.type_decl(name)) {
                    let on_member = protocol.requirements.iter().filter(|it| {
                        it.relation == Relation::Conforms
                            && matches!(it.subject.kind(db), TyKind::Member(base, member)
                                if member == name && matches!(base.kind(db), TyKind::Param(_)))
                    });
                    pending.extend(on_member.map(|it| it.constraint));
                }
            }
            _ => {}
        }
        let requirements = generics.into_iter().flat_map(|generics| generics.requirements(db));
        let on_type = requirements
            .filter(|it| it.relation == Relation::Conforms && is_about(db, it.subject, ty));
        pending.extend(on_type.map(|it| it.constraint));
        found.close_over(db, pending);
        found
    }

    fn close_over(&mut self, db: &dyn Db, mut pending: Vec<Ty>) {
        let mut seen = FxHashSet::default();
        while let Some(constraint) = pending.pop() {
            if !seen.insert(constraint) {
                continue;
            }
            match constraint.kind(db) {
                TyKind::AnyObject => self.is_class = true,
                TyKind::Inverse(name) => self.suppresses_copyable |= name.as_str(db) == "Copyable",
                TyKind::Existential(members) => pending.extend(members),
                TyKind::Nominal { name, .. } => match (name.as_str(db), db.type_decl(*name)) {
                    ("Copyable", _) => self.needs_copyable = true,
                    ("Escapable", _) => {}
                    ("_Trivial" | "_TrivialAtMost" | "_TrivialStride", None) => {
                        self.is_trivial = true
                    }
                    (
                        "_Class" | "_NativeClass" | "_RefCountedObject" | "_NativeRefCountedObject",
                        None,
                    ) => {
                        self.is_class = true;
                    }
                    (_, Some(decl)) if decl.kind == DeclKind::Protocol => {
                        self.protocols.push(decl.name);
                        self.needs_copyable |= decl.copyability == super::Copyability::Always;
                        let on_self = decl.requirements.iter().filter(|it| {
                            it.relation == Relation::Conforms
                                && matches!(it.subject.kind(db), TyKind::Param(_))
                        });
                        let inherited =
                            on_self.map(|it| it.constraint).chain(decl.inherits.iter().copied());
                        pending.extend(
                            inherited.filter(|it| !matches!(it.kind(db), TyKind::Inverse(_))),
                        );
                    }
                    (_, Some(decl)) => self.is_class |= decl.is_class(),
                    (_, None) => self.is_incomplete = true,
                },
                _ => self.is_incomplete = true,
            }
        }
    }

    pub fn is_noncopyable(&self) -> bool {
        self.suppresses_copyable && !self.needs_copyable && !self.is_class
    }
}

/// A requirement on a pack is written `repeat each T : P`.
fn is_about(db: &dyn Db, subject: Ty, ty: Ty) -> bool {
    match subject.kind(db) {
        TyKind::Repeat(inner) | TyKind::Each(inner) => is_about(db, *inner, ty),
        _ => subject == ty,
    }
}

/// The superclass of a class type, with its generic arguments.
pub(super) fn superclass(db: &dyn Db, class: Ty) -> Option<Ty> {
    let TyKind::Nominal { name, .. } = class.kind(db) else { return None };
    let decl = db.type_decl(*name)?;
    let first = *decl.inherits.first()?;
    let TyKind::Nominal { name, .. } = first.kind(db) else { return None };
    let substitution = Substitution::new(db, decl.generics, &class.generic_args(db));
    db.type_decl(*name)?.is_class().then(|| substitution.apply_formal(db, first))
}
