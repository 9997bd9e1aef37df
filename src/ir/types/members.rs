//! Reducing associated types: `Array<Int>.Element` to `Int`, and `T.Element` to what the
//! signature says that it equals.

use super::constraints::superclass;
use super::lower::lower_abstractly;
use super::subst::Position;
use super::{DeclKind, Generics, Relation, Substitution, Ty, TyKind};
use crate::ir::Name;
use crate::{Db, limits};

/// The lowered type with every associated type reduced as far as the declarations tell.
#[salsa::tracked(returns(copy))]
pub(super) fn reduced_type(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Ty {
    Reducer { db, generics, steps: limits::NESTING }.reduce(ty, Position::Lowered)
}

struct Reducer<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    /// Rewrites that are left, since aliases and requirements can be circular.
    steps: u32,
}

impl Reducer<'_> {
    fn reduce(&mut self, ty: Ty, position: Position) -> Ty {
        let db = self.db;
        if !ty.summary(db).has_member || ty.is_oversized(db) {
            return ty;
        }
        let ty = ty.map_parts(db, position, |part, position| self.reduce(part, position));
        let TyKind::Member(base, name) = *ty.kind(db) else { return ty };
        let replacement = witness(db, base, name).or_else(|| self.equal_to(ty));
        let Some(replacement) = replacement.filter(|_| self.steps > 0) else { return ty };
        self.steps -= 1;
        let formal = self.reduce(replacement, Position::Formal);
        if position == Position::Lowered { lower_abstractly(db, formal) } else { formal }
    }

    /// A simpler type that the signature equates with an associated type.
    fn equal_to(&self, member: Ty) -> Option<Ty> {
        let db = self.db;
        let is_simpler = |ty: Ty| !matches!(ty.kind(db), TyKind::Param(_) | TyKind::Member(..));
        let mut equations =
            self.generics?.requirements(db).filter(|it| it.relation == Relation::Equals);
        equations.find_map(|it| match is_simpler(it.constraint) {
            true => (it.subject == member).then_some(it.constraint),
            false => (it.constraint == member).then_some(it.subject),
        })
    }
}

/// The type that a nominal type, or a class that it inherits from, gives to a member name.
pub(crate) fn witness(db: &dyn Db, base: Ty, member: Name) -> Option<Ty> {
    let classes = std::iter::successors(Some(base), |&class| superclass(db, class));
    classes.take(limits::NESTING as usize).find_map(|base| {
        let TyKind::Nominal { name, .. } = base.kind(db) else { return None };
        let outer = db.type_decl(*name)?;
        let substitution = Substitution::new(db, outer.generics, &base.generic_args(db));
        match db.type_decl(name.join(db, member.as_str(db))) {
            Some(decl) => Some(match decl.kind {
                DeclKind::Alias(target) => substitution.apply_formal(db, target),
                _ => Ty::new(
                    db,
                    TyKind::Nominal { parent: Some(base), name: decl.name, args: Box::default() },
                ),
            }),
            None => {
                let param = outer.generics?.params(db).find(|param| param.name == member)?;
                Some(substitution.apply_formal(db, Ty::new(db, TyKind::Param(param.name))))
            }
        }
    })
}
