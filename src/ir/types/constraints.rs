//! What a signature and the protocols that it names require of a generic type.

use rustc_hash::{FxHashMap, FxHashSet};

use super::protocols::Constraints;
use super::{Generics, Relation, Requirement, Substitution, Ty, TyKind};
use crate::{Db, limits, lookup};

/// The requirements of a signature, and those that its protocols add.
///
/// A recursive protocol implies requirements without end, so those of a type's protocols are added
/// only once one of its associated types is asked about.
pub(super) struct Requirements<'db> {
    db: &'db dyn Db,
    known: Vec<Requirement>,
    /// How many of them the signature itself states.
    stated: usize,
    /// The types whose protocols have been added, and whether one of those is not declared.
    expanded: FxHashMap<Ty, bool>,
}

impl<'db> Requirements<'db> {
    pub fn new(db: &'db dyn Db, generics: Option<Generics>) -> Self {
        let known: Vec<_> = generics.into_iter().flat_map(|it| it.requirements(db)).collect();
        Requirements { db, stated: known.len(), known, expanded: FxHashMap::default() }
    }

    /// The types that one requirement equates with a type.
    pub fn equal_to(&mut self, ty: Ty) -> Vec<Ty> {
        self.expand_base(ty);
        other_sides(&self.known, ty)
    }

    /// The types that a chain of requirements equates with a type. Only the type itself and those
    /// that the signature names bring in more requirements, or the chain would have no end.
    fn all_equal_to(&mut self, ty: Ty) -> Vec<Ty> {
        let (mut equals, mut seen, mut next) = (vec![ty], FxHashSet::from_iter([ty]), 0);
        while let Some(&equal) = equals.get(next).filter(|_| next < limits::NESTING as usize) {
            if next == 0 || !other_sides(&self.known[..self.stated], equal).is_empty() {
                self.expand_base(equal);
            }
            equals
                .extend(other_sides(&self.known, equal).into_iter().filter(|&it| seen.insert(it)));
            next += 1;
        }
        equals
    }

    /// Adds what the protocols of `T` require, for `T.Member`. Returns whether some is missing.
    fn expand_base(&mut self, ty: Ty) -> bool {
        let db = self.db;
        let TyKind::Member(base, _) = *ty.kind(db) else { return false };
        if let Some(&is_incomplete) = self.expanded.get(&base) {
            return is_incomplete;
        }
        if self.expanded.len() >= limits::NESTING as usize {
            return true;
        }
        self.expanded.insert(base, false);
        let equals = other_sides(&self.known[..self.stated], base);
        let constraints = self.constraints(base, equals);
        for protocol in constraints.protocols.iter().filter_map(|&name| lookup::type_decl(db, name))
        {
            let this = Substitution::new(db, protocol.generics, &[base]);
            self.known.extend(protocol.requirements.iter().map(|it| Requirement {
                subject: this.apply_formal(db, it.subject),
                relation: it.relation,
                constraint: this.apply_formal(db, it.constraint),
            }));
        }
        self.expanded.insert(base, constraints.is_incomplete);
        constraints.is_incomplete
    }

    fn constraints(&mut self, ty: Ty, mut equals: Vec<Ty>) -> Constraints {
        let db = self.db;
        let (mut is_incomplete, mut pending) = (false, Vec::new());
        equals.push(ty);
        for &equal in &equals {
            is_incomplete |= self.expand_base(equal);
        }
        let subjects: FxHashSet<Ty> = equals.iter().map(|&it| without_packs(db, it)).collect();
        let on_type = self.known.iter().filter(|it| {
            it.relation == Relation::Conforms && subjects.contains(&without_packs(db, it.subject))
        });
        pending.extend(on_type.map(|it| it.constraint));
        match ty.kind(db) {
            TyKind::Existential(_) => pending.push(ty),
            TyKind::Opened(_, existential) => pending.push(*existential),
            TyKind::Opaque(..) | TyKind::Unknown => is_incomplete = true,
            _ => {}
        }
        let found = Constraints::implied_by(db, pending);
        Constraints { is_incomplete: is_incomplete || found.is_incomplete, ..found }
    }
}

fn other_sides(requirements: &[Requirement], ty: Ty) -> Vec<Ty> {
    let equations = requirements.iter().filter(|it| it.relation == Relation::Equals);
    let sides = equations.flat_map(|it| [(it.subject, it.constraint), (it.constraint, it.subject)]);
    sides.filter(|&(side, _)| side == ty).map(|(_, other)| other).collect()
}

impl Constraints {
    /// The constraints on a generic parameter, an associated type, an opened type or an existential.
    pub fn of(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Constraints {
        let mut requirements = Requirements::new(db, generics);
        let equals = requirements.all_equal_to(ty);
        requirements.constraints(ty, equals)
    }
}

/// What holds of `repeat each T` holds of each element of the pack.
fn without_packs(db: &dyn Db, ty: Ty) -> Ty {
    match *ty.kind(db) {
        TyKind::Repeat(inner) | TyKind::Each(inner) | TyKind::PackElement(_, inner) => {
            without_packs(db, inner)
        }
        TyKind::Member(base, name) => match without_packs(db, base) {
            same if same == base => ty,
            base => Ty::new(db, TyKind::Member(base, name)),
        },
        _ => ty,
    }
}

/// The superclass of a class type, with its generic arguments.
pub(super) fn superclass(db: &dyn Db, class: Ty) -> Option<Ty> {
    let TyKind::Nominal { name, .. } = class.kind(db) else { return None };
    let decl = lookup::type_decl(db, *name)?;
    let first = *decl.inherits.first()?;
    let TyKind::Nominal { name, .. } = first.kind(db) else { return None };
    let substitution = Substitution::of_decl(db, &decl, &class.generic_args(db));
    lookup::type_decl(db, *name)?.is_class().then(|| substitution.apply_formal(db, first))
}
