//! Whether two types are the same, where handles alone do not tell.

use super::{DeclKind, FunctionType, SilType, Ty, TyKind, TypeEnv, Wrapper};
use crate::ir::Name;

impl TypeEnv<'_> {
    /// Whether two types are the same. `None` if that rests on a type that is not known, or on an
    /// associated type that may equal another.
    pub fn same(&self, a: Ty, b: Ty) -> Option<bool> {
        use TyKind::*;
        if a == b {
            return Some(true);
        }
        let db = self.db();
        match (a.kind(db), b.kind(db)) {
            (Nominal { name: x, .. }, Nominal { name: y, .. }) if x == y => self.same_parts(a, b),
            _ if self.is_open(a) || self.is_open(b) => {
                let (a, b) = (self.reduce(a), self.reduce(b));
                (a == b && !a.has_unknown(db)).then_some(true)
            }
            (Nominal { name: x, .. }, Nominal { name: y, .. }) => {
                self.are_distinct(*x, *y).then_some(false)
            }
            // A generic parameter is printed like a type that it hides.
            (Param(x), Nominal { name: y, .. }) | (Nominal { name: y, .. }, Param(x)) if x == y => {
                None
            }
            (Function(x), Function(y)) => self.same_function(x, y),
            (Box(_), Box(_)) => self.same(self.box_field(a, 0)?.ty, self.box_field(b, 0)?.ty),
            (Tuple(_), Tuple(_)) | (Pack(_), Pack(_)) => self.same_parts(a, b),
            (Metatype(x, _), Metatype(y, _))
            | (ExistentialMetatype(x, _), ExistentialMetatype(y, _))
                if x == y || x.is_none() || y.is_none() =>
            {
                self.same_parts(a, b)
            }
            // Without `any`, only its declaration says that a name is a protocol's.
            (Metatype(_, instance), ExistentialMetatype(..))
            | (ExistentialMetatype(..), Metatype(_, instance)) => {
                (!self.is_open(*instance)).then_some(false)
            }
            (Wrapped(x, _), Wrapped(y, _)) if x == y => self.same_parts(a, b),
            (Builtin(x, _), Builtin(y, _)) if x == y => self.same_parts(a, b),
            (Opened(x, _), Opened(y, _)) => Some(x == y),
            (Existential(x), Existential(y)) => match (&**x, &**y) {
                ([], [only]) | ([only], []) => self.protocol(*only).map(|_| false),
                ([x], [y]) => {
                    self.are_distinct(self.protocol(*x)?, self.protocol(*y)?).then_some(false)
                }
                _ => None,
            },
            (Function(_) | FormalFunction(_), Function(_) | FormalFunction(_)) => None,
            _ => Some(false),
        }
    }

    /// Whether a type may be another spelling of one that looks different.
    fn is_open(&self, ty: Ty) -> bool {
        match ty.kind(self.db()) {
            TyKind::Unknown
            | TyKind::Member(..)
            | TyKind::Opaque(..)
            | TyKind::PackElement(..)
            | TyKind::Repeat(_)
            | TyKind::Each(_)
            | TyKind::Wrapped(Wrapper::DynamicSelf, _) => true,
            TyKind::Param(_) => self.has_equations(),
            TyKind::Nominal { .. } => self.decl(ty).is_none(),
            _ => false,
        }
    }

    /// A module's own name is not in its text, so `M.T` may be the module's own `T`.
    fn are_distinct(&self, a: Name, b: Name) -> bool {
        let (a, b) = (a.as_str(self.db()), b.as_str(self.db()));
        let qualifies = |long: &str, short| long.split_once('.').is_some_and(|it| it.1 == short);
        a != b && !qualifies(a, b) && !qualifies(b, a)
    }

    /// The name of a declared protocol that `Any` does not imply.
    fn protocol(&self, ty: Ty) -> Option<Name> {
        let decl = self.decl(ty).filter(|it| it.kind == DeclKind::Protocol)?;
        (!matches!(decl.name.last_segment(self.db()), "Copyable" | "Escapable"))
            .then_some(decl.name)
    }

    /// Whether two value types are known to differ.
    pub fn differ(&self, a: SilType, b: SilType) -> bool {
        let is_unknown = |it: SilType| *it.ty.kind(self.db()) == TyKind::Unknown;
        a != b
            && !is_unknown(a)
            && !is_unknown(b)
            && (a.is_address != b.is_address || self.same(a.ty, b.ty) == Some(false))
    }

    /// Whether a call of one function type passes and gets just what a call of the other does.
    pub(crate) fn calls_alike(&self, a: Ty, b: Ty) -> bool {
        let outline = |it: &FunctionType| {
            (it.params.len(), it.yields.len(), it.results.len(), it.error.is_some())
        };
        let is_plain = |ty: Ty| ty.as_function(self.db()).is_some_and(|it| it.generics.is_none());
        let applied = |ty: Ty| self.applied(ty, &[]).filter(|_| is_plain(ty));
        a == b
            || applied(a).zip(applied(b)).is_some_and(|(a, b)| {
                outline(a) == outline(b)
                    && a.components().zip(b.components()).all(|(a, b)| {
                        a.convention == b.convention && self.same(a.ty, b.ty) == Some(true)
                    })
            })
    }

    fn same_parts(&self, a: Ty, b: Ty) -> Option<bool> {
        let (a_parts, b_parts) = (a.parts(self.db()), b.parts(self.db()));
        // A nested or generic type may be written without its arguments.
        let is_nominal = matches!(a.kind(self.db()), TyKind::Nominal { .. });
        if is_nominal && a_parts.len() != b_parts.len() {
            return None;
        }
        self.same_lists(&a_parts, &b_parts)
    }

    fn same_lists(&self, a: &[Ty], b: &[Ty]) -> Option<bool> {
        let is_pack = |ty: &Ty| matches!(ty.kind(self.db()), TyKind::Repeat(_) | TyKind::Pack(_));
        if a.len() != b.len() {
            return (!a.iter().chain(b).any(is_pack)).then_some(false);
        }
        let mut verdict = Some(true);
        for (&a, &b) in a.iter().zip(b) {
            match self.same(a, b) {
                Some(false) => return Some(false),
                same => verdict = verdict.and(same),
            }
        }
        verdict
    }

    fn same_function(&self, a: &FunctionType, b: &FunctionType) -> Option<bool> {
        let db = self.db();
        let conventions =
            |it: &FunctionType| it.components().map(|it| it.convention).collect::<Vec<_>>();
        let outline = |it: &FunctionType| {
            (it.has_context(db), it.is_noescape, it.params.len(), conventions(it))
        };
        // Lowering a type that is not known leaves its convention open too.
        if a.components().chain(b.components()).any(|it| it.ty.has_unknown(db)) {
            return None;
        }
        if outline(a) != outline(b) {
            return Some(false);
        }
        if a.generics.is_some() || b.generics.is_some() {
            return None;
        }
        let types = |it: &FunctionType| {
            it.clone().without_pattern(db).components().map(|it| it.ty).collect::<Vec<_>>()
        };
        self.same_lists(&types(a), &types(b))
    }
}
