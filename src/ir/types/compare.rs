//! Whether two types are the same, where handles alone do not tell.

use super::{FunctionType, SilType, Ty, TyKind, TypeEnv};

impl TypeEnv<'_> {
    /// Whether two types are the same. `None` if that rests on a type that is not known, or on an
    /// associated type that may equal another.
    pub fn same(&self, a: Ty, b: Ty) -> Option<bool> {
        if a == b {
            return Some(true);
        }
        let db = self.db();
        let is_open = |ty: Ty| match ty.kind(db) {
            TyKind::Unknown | TyKind::Member(..) | TyKind::Opaque(..) | TyKind::PackElement(..) => {
                true
            }
            TyKind::Param(_) => self.has_equations(),
            TyKind::Nominal { .. } => self.decl(ty).is_none(),
            _ => false,
        };
        match (a.kind(db), b.kind(db)) {
            (TyKind::Nominal { name: x, .. }, TyKind::Nominal { name: y, .. }) if x == y => {
                self.same_parts(a, b)
            }
            _ if is_open(a) || is_open(b) => (self.reduce(a) == self.reduce(b)).then_some(true),
            (TyKind::Function(x), TyKind::Function(y)) => self.same_function(x, y),
            (TyKind::Box(_), TyKind::Box(_)) => {
                match (self.box_field(a, 0), self.box_field(b, 0)) {
                    (Some(x), Some(y)) => self.same(x.ty, y.ty),
                    _ => None,
                }
            }
            (TyKind::Tuple(_), TyKind::Tuple(_)) | (TyKind::Pack(_), TyKind::Pack(_)) => {
                self.same_parts(a, b)
            }
            (TyKind::Metatype(x, _), TyKind::Metatype(y, _))
            | (TyKind::ExistentialMetatype(x, _), TyKind::ExistentialMetatype(y, _))
                if x == y || x.is_none() || y.is_none() =>
            {
                self.same_parts(a, b)
            }
            (TyKind::Wrapped(x, _), TyKind::Wrapped(y, _)) if x == y => self.same_parts(a, b),
            (TyKind::Builtin(x, _), TyKind::Builtin(y, _)) if x == y => self.same_parts(a, b),
            (TyKind::Opened(x, _), TyKind::Opened(y, _)) => Some(x == y),
            (TyKind::Existential(_), TyKind::Existential(_))
            | (
                TyKind::Function(_) | TyKind::FormalFunction(_),
                TyKind::Function(_) | TyKind::FormalFunction(_),
            )
            | (TyKind::Repeat(_) | TyKind::Each(_), _)
            | (_, TyKind::Repeat(_) | TyKind::Each(_)) => None,
            _ => Some(false),
        }
    }

    /// Whether two value types are known to differ.
    pub fn differ(&self, a: SilType, b: SilType) -> bool {
        let is_unknown = |it: SilType| *it.ty.kind(self.db()) == TyKind::Unknown;
        a != b
            && !is_unknown(a)
            && !is_unknown(b)
            && (a.is_address != b.is_address || self.same(a.ty, b.ty) == Some(false))
    }

    fn same_parts(&self, a: Ty, b: Ty) -> Option<bool> {
        let parts = |ty: Ty| {
            let mut parts = Vec::new();
            ty.kind(self.db()).for_each_part(|part, _| parts.push(part));
            parts
        };
        self.same_lists(&parts(a), &parts(b))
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
