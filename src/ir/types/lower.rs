//! From formal types to SIL's: metatypes get a representation, functions get conventions.

use super::subst::Position;
use super::{
    CalleeConvention, Convention, FormalFunction, FormalParam, FunctionType, GenericLevel,
    GenericParam, GenericParamKind, Generics, MetatypeRepr, Param, Ty, TyKind, TypeEnv,
};
use crate::Db;
use crate::ir::Name;

impl Ty {
    /// The lowered type that generic code, or an existential, holds for this formal type.
    pub(crate) fn lowered_abstractly(self, db: &dyn Db) -> Ty {
        match self.kind(db) {
            _ if !self.summary(db).has_formal => self,
            TyKind::Metatype(None, instance) => {
                Ty::new(db, TyKind::Metatype(Some(MetatypeRepr::Thick), *instance))
            }
            TyKind::FormalFunction(formal) if representation(db, formal).is_none() => {
                let mut pattern = Pattern::default();
                let mut function = skeleton(db, formal);
                for param in &formal.params {
                    let convention = match Passing::of(db, param.specifier) {
                        Passing::Inout => Convention::Inout,
                        Passing::Consumed => Convention::In,
                        Passing::Borrowed => Convention::InGuaranteed,
                    };
                    function.params.push(Param::new(
                        convention,
                        pattern.abstracted(db, param.passed_type(db)),
                    ));
                }
                function.results =
                    vec![Param::new(Convention::Out, pattern.abstracted(db, formal.result))];
                function.error = formal.thrown.map(|thrown| Param::new(Convention::Owned, thrown));
                function.pattern = pattern.finish(db);
                function.intern(db)
            }
            TyKind::FormalFunction(_) => TypeEnv::new(db, None).lower(self),
            _ => lower_parts(db, self, |part| part.lowered_abstractly(db)),
        }
    }
}

impl FormalParam {
    /// `T...` is passed as an array.
    fn passed_type(&self, db: &dyn Db) -> Ty {
        if self.is_variadic { Ty::nominal(db, "Array", &[self.ty]) } else { self.ty }
    }
}

/// Lowers what is the same at every level of abstraction.
fn lower_parts(db: &dyn Db, ty: Ty, mut lower: impl FnMut(Ty) -> Ty) -> Ty {
    let has_lowered_parts = match ty.kind(db) {
        TyKind::ExistentialMetatype(None, instance) => {
            return Ty::new(db, TyKind::ExistentialMetatype(Some(MetatypeRepr::Thick), *instance));
        }
        TyKind::Wrapped(super::Wrapper::DynamicSelf, class) => return *class,
        TyKind::Tuple(_) | TyKind::Wrapped(..) => true,
        _ => ty.optional_payload(db).is_some(),
    };
    if has_lowered_parts { ty.map_parts(db, Position::Lowered, |part, _| lower(part)) } else { ty }
}

impl TypeEnv<'_> {
    /// The type that SIL gives to a value that is declared with a formal type.
    pub fn lower(&self, ty: Ty) -> Ty {
        let db = self.db();
        match ty.kind(db) {
            _ if !ty.summary(db).has_formal => ty,
            TyKind::Metatype(None, instance) => {
                let is_static = match instance.kind(db) {
                    TyKind::Nominal { .. } => match self.decl(*instance) {
                        Some(decl) => !decl.is_class(),
                        None => return Ty::unknown(db),
                    },
                    TyKind::Param(_) | TyKind::Member(..) | TyKind::Opened(..) => false,
                    TyKind::Wrapped(..) | TyKind::Opaque(..) => false,
                    _ => true,
                };
                let repr = if is_static { MetatypeRepr::Thin } else { MetatypeRepr::Thick };
                Ty::new(db, TyKind::Metatype(Some(repr), *instance))
            }
            TyKind::FormalFunction(formal) => self.lower_function(formal),
            _ => lower_parts(db, ty, |part| self.lower(part)),
        }
    }

    fn lower_function(&self, formal: &FormalFunction) -> Ty {
        let db = self.db();
        let mut pattern = Pattern::default();
        let mut function = skeleton(db, formal);
        // C has no ownership: it borrows its arguments, and autoreleases its result.
        let is_foreign = representation(db, formal).is_some_and(|text| text != "thin");
        // C gets `Any` as an object.
        let bridged = |ty: Ty| match ty.optional_payload(db).unwrap_or(ty).kind(db) {
            TyKind::Existential(members) if is_foreign && members.is_empty() => {
                let object =
                    Ty::new(db, TyKind::Existential([Ty::new(db, TyKind::AnyObject)].into()));
                if ty.optional_payload(db).is_some() {
                    ty.map_parts(db, Position::Formal, |_, _| object)
                } else {
                    object
                }
            }
            _ => ty,
        };
        for param in &formal.params {
            let ty = bridged(param.passed_type(db));
            let passing = Passing::of(db, param.specifier);
            let conventions = match passing {
                Passing::Inout => [Convention::Inout; 2],
                _ if is_foreign => [Convention::In, Convention::Unowned],
                Passing::Consumed => [Convention::In, Convention::Owned],
                Passing::Borrowed => [Convention::InGuaranteed, Convention::Guaranteed],
            };
            let parts = if passing == Passing::Inout { vec![ty] } else { flattened(db, ty) };
            function.params.extend(parts.into_iter().map(|part| {
                let lowered = self.component(part, conventions, &mut pattern);
                Param {
                    ty: if param.is_noescape { noescape(db, lowered.ty) } else { lowered.ty },
                    attributes: param.specifier.and_then(|it| lowered_specifier(db, it.as_str(db))),
                    ..lowered
                }
            }));
        }
        let direct = if is_foreign { Convention::Autoreleased } else { Convention::Owned };
        let attributes = formal.is_sending.then(|| lowered_specifier(db, "sending")).flatten();
        function.results.extend(flattened(db, bridged(formal.result)).into_iter().map(|part| {
            Param { attributes, ..self.component(part, [Convention::Out, direct], &mut pattern) }
        }));
        function.error = formal.thrown.map(|thrown| {
            match self.component(thrown, [Convention::Out, Convention::Owned], &mut pattern) {
                error if error.convention == Convention::Out => error,
                error => Param::new(Convention::Owned, error.ty),
            }
        });
        function.pattern = pattern.finish(db);
        function.intern(db)
    }

    /// A parameter or result, by one convention if it is address-only and by the other if not.
    fn component(
        &self,
        ty: Ty,
        [indirect, direct]: [Convention; 2],
        pattern: &mut Pattern,
    ) -> Param {
        let facts = self.facts(ty);
        let convention = match (facts.address_only, facts.trivial) {
            // How a pack is passed depends on its neighbours, which is not worked out here.
            _ if matches!(ty.kind(self.db()), TyKind::Repeat(_)) => {
                return Param::new(direct, Ty::unknown(self.db()));
            }
            _ if direct.is_inout() => direct,
            (Some(true), _) => indirect,
            _ if facts.may_be_resilient => return Param::new(direct, Ty::unknown(self.db())),
            (Some(false), Some(true)) => Convention::Unowned,
            (Some(false), Some(false)) => direct,
            _ => return Param::new(direct, Ty::unknown(self.db())),
        };
        Param::new(convention, pattern.generalized(self.db(), self.lower(ty)))
    }
}

fn noescape(db: &dyn Db, function: Ty) -> Ty {
    match function.as_function(db).filter(|it| it.has_context(db)) {
        Some(function) => FunctionType { is_noescape: true, ..function.clone() }.intern(db),
        None => function,
    }
}

pub(super) fn has_specifier(db: &dyn Db, specifiers: Option<Name>, word: &str) -> bool {
    specifiers.is_some_and(|it| it.as_str(db).split(' ').any(|it| it == word))
}

/// The attribute that SIL has for the words before a parameter's type.
fn lowered_specifier(db: &dyn Db, specifiers: &str) -> Option<Name> {
    let word = specifiers.split(' ').find(|it| matches!(*it, "sending" | "isolated"))?;
    Some(Name::new(db, &format!("@sil_{word}")))
}

/// A tuple is passed element by element.
fn flattened(db: &dyn Db, ty: Ty) -> Vec<Ty> {
    match ty.as_tuple(db) {
        Some(elements) => elements.iter().flat_map(|element| flattened(db, element.ty)).collect(),
        None => vec![ty],
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Borrowed,
    Consumed,
    Inout,
}

impl Passing {
    fn of(db: &dyn Db, specifier: Option<Name>) -> Passing {
        let has = |word| has_specifier(db, specifier, word);
        match () {
            () if has("inout") => Passing::Inout,
            () if has("__shared") || has("borrowing") => Passing::Borrowed,
            () if has("__owned") || has("consuming") || has("sending") => Passing::Consumed,
            () => Passing::Borrowed,
        }
    }
}

pub(super) fn representation<'db>(db: &'db dyn Db, formal: &FormalFunction) -> Option<&'db str> {
    let mut attributes = formal.attributes.iter();
    let text = attributes.find_map(|it| it.as_str(db).strip_prefix("@convention("))?;
    text.strip_suffix(')').filter(|&text| text != "swift")
}

/// The lowered function without its written components.
fn skeleton(db: &dyn Db, formal: &FormalFunction) -> FunctionType {
    let has = |wanted: &str| formal.attributes.iter().find(|it| it.as_str(db) == wanted).copied();
    let representation = representation(db, formal).map(|text| Name::new(db, text));
    // A function that runs on its caller's actor is told which that is.
    let isolation = has("nonisolated(nonsending)").map(|_| Param {
        attributes: Some(Name::new(db, "@sil_isolated @sil_implicit_leading_param")),
        ..Param::new(Convention::Guaranteed, Ty::builtin(db, "ImplicitActor"))
    });
    FunctionType {
        params: Vec::from_iter(isolation),
        representation,
        callee: representation.map_or(CalleeConvention::Guaranteed, |_| CalleeConvention::Unowned),
        is_sendable: has("@Sendable").is_some(),
        is_async: formal.is_async,
        attributes: has("@isolated(any)").into_iter().collect(),
        ..FunctionType::default()
    }
}

/// The arguments of a `@substituted` pattern, which has a fresh parameter for each.
#[derive(Default)]
struct Pattern(Vec<Ty>);

impl Pattern {
    fn name(db: &dyn Db, index: usize) -> Name {
        Name::new(db, &format!("τ_0_{index}"))
    }

    fn abstracted(&mut self, db: &dyn Db, ty: Ty) -> Ty {
        self.0.push(ty);
        Ty::new(db, TyKind::Param(Pattern::name(db, self.0.len() - 1)))
    }

    /// The type with a fresh parameter wherever it mentions a generic one.
    fn generalized(&mut self, db: &dyn Db, ty: Ty) -> Ty {
        match ty.kind(db) {
            _ if !ty.summary(db).has_param => ty,
            TyKind::Param(_) | TyKind::Member(..) => self.abstracted(db, ty),
            _ => ty.map_parts(db, Position::Lowered, |part, _| self.generalized(db, part)),
        }
    }

    fn finish(self, db: &dyn Db) -> Option<(Generics, Box<[Ty]>)> {
        let param =
            |index| GenericParam { name: Pattern::name(db, index), kind: GenericParamKind::Type };
        let level = GenericLevel {
            params: (0..self.0.len()).map(param).collect(),
            requirements: Vec::new(),
        };
        (!self.0.is_empty()).then(|| (Generics::new(db, vec![level]), self.0.into()))
    }
}
