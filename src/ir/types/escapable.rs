//! Whether the values of a type may outlive what they were made from.

use rustc_hash::FxHashSet;

use super::associated::reduced_type;
use super::env::declaration_by;
use super::protocols::Constraints;
use super::{GenericParam, Generics, Ty, TyKind, TypeEnv, Wrapper};
use crate::Db;
use crate::ir::Name;
use crate::lookup::{self, Question};

impl TypeEnv<'_> {
    /// Whether values of the type are `~Escapable`, or may be so in generic code.
    pub fn is_nonescapable(&self, ty: Ty) -> Option<bool> {
        let db = self.db();
        match ty.kind(db) {
            TyKind::Builtin(..) | TyKind::Function(_) | TyKind::Metatype(..) => Some(false),
            _ if ty.is_oversized(db) => None,
            _ => nonescapable(db, self.generics().filter(|_| ty.summary(db).has_param), ty),
        }
    }

    /// Whether a `~Escapable` type, or such a part of it, has a `deinit` that may look at its sources.
    pub(crate) fn has_dependent_deinit(&self, ty: Ty) -> bool {
        self.may_have_dependent_deinit(ty) && dependent_deinit(self.db(), self.generics(), ty)
    }

    fn may_have_dependent_deinit(&self, ty: Ty) -> bool {
        self.is_nonescapable(ty) == Some(true) && self.is_noncopyable(ty) == Some(true)
    }

    /// Whether a span can point into a value of the type itself, as it does into an `InlineArray`.
    pub(crate) fn has_inline_elements(&self, ty: Ty) -> bool {
        inline_elements(self.db(), self.generics(), ty)
    }

    /// A type, and the fields and payloads below it for as long as `enters` holds of them.
    fn nested(&self, ty: Ty, enters: impl Fn(Ty) -> bool) -> impl Iterator<Item = Ty> {
        let (mut pending, mut seen) = (vec![ty], FxHashSet::default());
        let next = move || {
            let (ty, decl) = pending.pop().map(|ty| (ty, self.decl(ty)))?;
            let fields = self.parts(ty).into_iter().flatten().map(|part| part.ty);
            let cases = decl.iter().flat_map(|it| &it.cases).filter_map(|&it| self.payload(ty, it));
            pending.extend(fields.chain(cases).filter(|&it| seen.insert(it) && enters(it)));
            Some(ty)
        };
        std::iter::from_fn(next).take(crate::limits::LEAVES as usize)
    }
}

#[salsa::tracked(returns(copy))]
fn dependent_deinit(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> bool {
    let types = TypeEnv::new(db, generics);
    let mut parts = types.nested(ty, |it| types.may_have_dependent_deinit(it));
    parts.any(|it| types.decl(it).is_some_and(|decl| decl.has_deinit))
}

#[salsa::tracked(returns(copy))]
fn inline_elements(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> bool {
    let types = TypeEnv::new(db, generics);
    let is_inline = |name: Name| matches!(name.last_segment(db), "InlineArray" | "CollectionOfOne");
    types.nested(ty, |_| true).any(|it| types.decl(it).is_some_and(|decl| is_inline(decl.name)))
}

#[salsa::tracked(returns(copy))]
pub(crate) fn nonescapable(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Option<bool> {
    Question::IsNonescapable(generics, ty).note(db);
    let has_member = ty.summary(db).has_member;
    classify(db, generics, if has_member { reduced_type(db, generics, ty) } else { ty })
}

fn classify(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Option<bool> {
    let any_of = |types: Vec<Ty>| {
        let answers = Vec::from_iter(types.into_iter().map(|it| classify(db, generics, it)));
        let is_one = answers.contains(&Some(true));
        (is_one || !answers.contains(&None)).then_some(is_one)
    };
    match ty.kind(db) {
        TyKind::Nominal { .. } => {
            let decl = declaration_by(db, ty, lookup::type_decl_for_facts)?;
            if !decl.is_escapable_conditionally {
                return Some(decl.is_nonescapable);
            }
            let params = decl.generics.into_iter().flat_map(|it| it.params(db));
            let matters = |param: &GenericParam| {
                let param = Ty::new(db, TyKind::Param(param.name));
                Constraints::of(db, decl.generics, param).suppresses_escapable
            };
            any_of(
                params
                    .zip(ty.generic_args(db))
                    .filter(|it| matters(&it.0))
                    .map(|it| it.1)
                    .collect(),
            )
        }
        TyKind::Tuple(elements) => any_of(elements.iter().map(|it| it.ty).collect()),
        TyKind::Wrapped(Wrapper::MoveOnly, inner) => classify(db, generics, *inner),
        TyKind::Param(_) | TyKind::Member(..) | TyKind::Existential(_) | TyKind::Opened(..) => {
            Some(Constraints::of(db, generics, ty).suppresses_escapable)
        }
        TyKind::Opaque(..) | TyKind::Unknown => None,
        _ => Some(false),
    }
}
