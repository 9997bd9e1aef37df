//! Reducing associated types: `Array<Int>.Element` to `Int`, and `T.Element` to what the
//! signature says that it equals.
//!
//! Of equal types the concrete one wins, then the shortest, then the first: Swift's canonical form.
//! Rewriting is not completed as Swift's is, so two reduced associated types may still be equal.

use super::constraints::{Requirements, superclass};
use super::protocols::Constraints;
use super::subst::Position;
use super::{DeclKind, Generics, Substitution, Ty, TyKind};
use crate::ir::{Name, dispatch};
use crate::{Db, limits, lookup};

/// The lowered type with every associated type reduced as far as the declarations tell.
#[salsa::tracked(returns(copy))]
pub(super) fn reduced_type(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Ty {
    let requirements = Requirements::new(db, generics);
    Reducer { db, generics, requirements, steps: limits::NESTING }.reduce(ty, Position::Lowered)
}

struct Reducer<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    requirements: Requirements<'db>,
    /// Rewrites that are left, since aliases and requirements can be circular.
    steps: u32,
}

impl<'db> Reducer<'db> {
    fn reduce(&mut self, ty: Ty, position: Position) -> Ty {
        let db = self.db;
        if !ty.summary(db).has_member || ty.is_oversized(db) {
            return ty;
        }
        let ty = ty.map_parts(db, position, |part, position| self.reduce(part, position));
        let TyKind::Member(base, name) = *ty.kind(db) else { return ty };
        let replacement = witness(db, base, name)
            .or_else(|| primary_argument(db, base, name))
            .or_else(|| self.simplest_equal(ty))
            .or_else(|| self.hidden_by_parameter(base, name));
        let Some(replacement) = replacement.filter(|_| self.steps > 0) else { return ty };
        self.steps -= 1;
        let formal = self.reduce(replacement, Position::Formal);
        match position {
            _ if formal.is_oversized(db) => Ty::unknown(db),
            Position::Lowered => formal.lowered_abstractly(db),
            Position::Formal => formal,
        }
    }

    /// The type `A.B`, where a generic parameter `A` hides the type `A` and has no associated type `B`.
    fn hidden_by_parameter(&self, base: Ty, member: Name) -> Option<Ty> {
        let db = self.db;
        let TyKind::Param(name) = *base.kind(db) else { return None };
        lookup::type_decl(db, name).filter(|it| it.generics.is_none())?;
        let nested = witness(db, Ty::nominal(db, name.as_str(db), &[]), member)?;
        let constraints = Constraints::of(db, self.generics, base);
        let mut protocols =
            constraints.protocols.iter().filter_map(|&it| lookup::type_decl(db, it));
        let is_associated = protocols.any(|it| it.associated_types.contains(&member));
        match (is_associated, constraints.is_incomplete) {
            (true, _) => None,
            (false, true) => Some(Ty::unknown(db)),
            (false, false) => Some(nested),
        }
    }

    /// A simpler type that the requirements equate with an associated type.
    fn simplest_equal(&mut self, member: Ty) -> Option<Ty> {
        let equals = self.requirements.equal_to(member);
        let simplest = equals.into_iter().min_by_key(|&it| self.rank(it))?;
        (self.rank(simplest) < self.rank(member)).then_some(simplest)
    }

    /// The length of a path, the position of its generic parameter, and its names.
    fn rank(&self, mut ty: Ty) -> (usize, Option<usize>, Vec<&'db str>) {
        let db = self.db;
        let mut names = Vec::new();
        while let TyKind::Member(base, name) = *ty.kind(db) {
            names.push(name.as_str(db));
            ty = base;
        }
        names.reverse();
        let position = match *ty.kind(db) {
            TyKind::Param(name) => {
                self.generics.and_then(|it| it.params(db).position(|param| param.name == name))
            }
            TyKind::Opened(..) | TyKind::PackElement(..) | TyKind::Each(_) => None,
            _ if names.is_empty() => return (0, None, names),
            _ => None,
        };
        (names.len() + 1, position, names)
    }
}

/// What an existential such as `any Source<Int>` says of an associated type of its value. SIL does
/// not tell which associated types are primary, so the protocol must have no others.
fn primary_argument(db: &dyn Db, base: Ty, member: Name) -> Option<Ty> {
    let TyKind::Opened(_, existential) = base.kind(db) else { return None };
    let TyKind::Existential(protocols) = existential.kind(db) else { return None };
    protocols.iter().find_map(|protocol| {
        let TyKind::Nominal { name, args, .. } = protocol.kind(db) else { return None };
        let decl = lookup::type_decl(db, *name).filter(|_| args.len() == 1)?;
        (decl.associated_types == [member]).then(|| args[0])
    })
}

/// The type that a nominal type, or a class that it inherits from, gives to a member name.
fn witness(db: &dyn Db, base: Ty, member: Name) -> Option<Ty> {
    let classes = std::iter::successors(Some(base), |&class| superclass(db, class));
    classes.take(limits::NESTING as usize).find_map(|base| {
        let TyKind::Nominal { name, .. } = base.kind(db) else {
            return dispatch::associated_type(db, base, member);
        };
        let outer = lookup::type_decl(db, *name)?;
        let substitution = Substitution::of_decl(db, &outer, &base.generic_args(db));
        match lookup::type_decl(db, name.join(db, member.as_str(db))) {
            Some(decl) => Some(match decl.kind {
                DeclKind::Alias(target) => substitution.apply_formal(db, target),
                _ => Ty::new(
                    db,
                    TyKind::Nominal { parent: Some(base), name: decl.name, args: Box::default() },
                ),
            }),
            None if let Some(found) = dispatch::associated_type(db, base, member) => Some(found),
            None => {
                let param = outer.generics?.params(db).find(|param| param.name == member)?;
                Some(substitution.apply_formal(db, Ty::new(db, TyKind::Param(param.name))))
            }
        }
    })
}
