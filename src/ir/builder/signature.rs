//! Function types in a front end's terms, and shorthands for the types that they are written in.

use rustc_hash::FxHashMap;

use super::variables::is_consumed;
use crate::Db;
use crate::ir::dispatch::{bind, lineage};
use crate::ir::{
    CalleeConvention, Convention, DeclKind, FunctionType, GenericLevel, GenericParam,
    GenericParamKind, Generics, LifetimeSource, Name, Param, Relation, Requirement, Ty, TyKind,
    TypeEnv,
};

/// What a function may do with an argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Passing {
    /// It reads it.
    Borrowed,
    /// It owns it.
    Consumed,
    /// It has exclusive access, and leaves a value there.
    Inout,
}

/// Makes the type of a function, a closure or a method, with the calling conventions that its
/// parameters and its result need.
#[derive(Clone)]
#[must_use]
pub struct Signature<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    params: Vec<(Passing, Ty)>,
    result: Ty,
    error: Option<Ty>,
    /// What the result depends on.
    sources: Vec<LifetimeSource>,
}

impl<'db> Signature<'db> {
    /// `() -> ()`.
    pub fn new(db: &'db dyn Db) -> Self {
        let (params, sources) = Default::default();
        Signature { db, generics: None, params, result: Ty::tuple(db, []), error: None, sources }
    }

    /// Sets the generic parameters. A method of a generic class repeats those of the class. A
    /// closure has none of its own.
    pub fn generic(self, generics: impl Into<Option<Generics>>) -> Self {
        Signature { generics: generics.into(), ..self }
    }

    /// Adds the next parameter.
    pub fn param(mut self, passing: Passing, ty: Ty) -> Self {
        self.params.push((passing, ty));
        self
    }

    /// Sets the result.
    pub fn returns(self, result: Ty) -> Self {
        Signature { result, ..self }
    }

    /// Lets it throw errors of a type that is not address-only.
    pub fn throws(self, error: Ty) -> Self {
        Signature { error: Some(error), ..self }
    }

    /// Says that the result, which is nonescapable, borrows the parameter with this index. That
    /// stays borrowed, or accessed if it is `inout`, for as long as the result is used.
    pub fn borrows_from(mut self, param: usize) -> Self {
        self.sources.push(LifetimeSource::Borrow(u32::try_from(param).unwrap_or(u32::MAX)));
        self
    }

    /// Says that the result, which is nonescapable, borrows what this parameter borrows.
    pub fn inherits_from(mut self, param: usize) -> Self {
        self.sources.push(LifetimeSource::Copy(u32::try_from(param).unwrap_or(u32::MAX)));
        self
    }

    /// The type of a function, for its [`Header`](crate::ir::Header) and for its callers.
    pub fn function(self) -> Ty {
        self.direct("thin")
    }

    /// The type of a closure that may be stored and returned.
    ///
    /// A closure passes everything in memory. So its type stays the same when generic code calls
    /// it, and no thunk is needed.
    pub fn closure(self) -> Ty {
        self.in_memory(false)
    }

    /// The type of a closure that may only be called and passed on. A [`closure`](Self::closure)
    /// serves as an argument of this type too.
    pub fn nonescaping_closure(self) -> Ty {
        self.in_memory(true)
    }

    /// The type of a method of a class or a protocol, with `self` as its last parameter. Within a
    /// protocol, `Ty::param(db, "Self")` is the type that conforms.
    pub fn method(self, owner: Ty, passing: Passing) -> Ty {
        let db = self.db;
        if TypeEnv::new(db, None).decl(owner).is_none_or(|it| it.kind != DeclKind::Protocol) {
            return self.param(passing, owner).direct("method");
        }
        // The protocol alone says whether `Self` can be copied.
        let constraints = [owner, Ty::not_copyable(db)];
        let mut levels = Generics::of(db, [("Self", constraints)]).levels(db).to_vec();
        levels.extend(self.generics.iter().flat_map(|it| it.levels(db)).cloned());
        let method = self.generic(Generics::new(db, levels)).param(passing, Ty::param(db, "Self"));
        method.direct(&format!("witness_method: {}", owner.display(db)))
    }

    /// The type of a function for a vtable or a witness table, which overrides or implements a
    /// [`method`](Self::method) for `owner`. It has `self` as a further parameter, and passes each
    /// value as that method does, so it needs no thunk.
    ///
    /// It is `None` if the parameters, the result or the error are not those of the method.
    pub fn implementing(self, method: Ty, owner: Ty) -> Option<Ty> {
        let (db, types) = (self.db, TypeEnv::new(self.db, self.generics));
        let applied = types.applied(method, &self.arguments_for(method, owner)?)?;
        let (receiver, params) = applied.params.split_last()?;
        let is_same = |a: Ty, b: Ty| !types.differ(a.object(), types.lower(b).object());
        let suits = |(param, &(passing, ty)): (&Param, &(Passing, Ty))| {
            let is_passed_alike = match param.convention {
                Convention::Unowned => passing != Passing::Inout,
                it if it.is_inout() => passing == Passing::Inout,
                it if is_consumed(it) => passing == Passing::Consumed,
                _ => passing == Passing::Borrowed,
            };
            is_passed_alike && is_same(param.ty, ty)
        };
        let result = applied.results.first().map_or(Ty::tuple(db, []), |it| it.ty);
        if params.len() != self.params.len()
            || !params.iter().zip(&self.params).all(suits)
            || !is_same(result, self.result)
            || applied.error.map(|it| it.ty) != self.error
        {
            return None;
        }
        let params = [params, &[Param { ty: owner, ..*receiver }]].concat();
        Some(FunctionType { generics: self.generics, params, ..applied.clone() }.intern(db))
    }

    /// What the generic parameters of a method stand for in an implementation. Those that `self`
    /// does not decide are the method's own, and come last in both signatures.
    fn arguments_for(&self, method: Ty, owner: Ty) -> Option<Vec<Ty>> {
        let (db, types) = (self.db, TypeEnv::new(self.db, self.generics));
        let method = method.as_function(db)?;
        let (receiver, mut implied) = (method.params.last()?.ty, FxHashMap::default());
        let name = |ty| types.decl(ty).map(|decl| decl.name);
        let actual = match name(receiver) {
            None => owner,
            class => lineage(db, owner).find(|&it| name(it) == class)?,
        };
        bind(db, receiver, actual, &mut implied);
        let params = |generics: Option<Generics>| -> Vec<Name> {
            generics.iter().flat_map(|it| it.params(db)).map(|it| it.name).collect()
        };
        let (mut own, mut args) = (params(self.generics), Vec::new());
        for param in params(method.generics).iter().rev() {
            args.push(match implied.get(param) {
                Some(&ty) => ty,
                None => Ty::new(db, TyKind::Param(own.pop()?)),
            });
        }
        args.reverse();
        Some(args)
    }

    /// Passes in memory only what must live there, or is not known not to.
    fn direct(self, representation: &str) -> Ty {
        let (db, types) = (self.db, TypeEnv::new(self.db, self.generics));
        let mut function = self.components(|ty| types.is_address_only(ty) != Some(false));
        if self.result == Ty::tuple(db, []) {
            function.results.clear();
        }
        let representation = Some(Name::new(db, representation));
        FunctionType { representation, generics: self.generics, ..function }.intern(db)
    }

    fn in_memory(self, is_noescape: bool) -> Ty {
        // Such a closure is never a generic argument, and may not be stored.
        let function =
            self.components(|ty| !ty.as_function(self.db).is_some_and(|it| it.is_noescape));
        FunctionType { callee: CalleeConvention::Guaranteed, is_noescape, ..function }
            .intern(self.db)
    }

    fn components(&self, is_indirect: impl Fn(Ty) -> bool) -> FunctionType {
        let types = TypeEnv::new(self.db, self.generics);
        let component = |ty, indirect, direct| {
            let convention = match types.is_trivial(ty) {
                _ if is_indirect(ty) => indirect,
                Some(true) => Convention::Unowned,
                _ => direct,
            };
            Param::new(convention, types.lower(ty))
        };
        let params = self.params.iter().map(|&(passing, ty)| match passing {
            Passing::Borrowed => component(ty, Convention::InGuaranteed, Convention::Guaranteed),
            Passing::Consumed => component(ty, Convention::In, Convention::Owned),
            Passing::Inout => Param::new(Convention::Inout, types.lower(ty)),
        });
        let mut result = component(self.result, Convention::Out, Convention::Owned);
        if !self.sources.is_empty() {
            result = result.with_lifetime(self.db, &self.sources);
        }
        FunctionType {
            params: params.collect(),
            results: vec![result],
            error: self.error.map(|ty| Param::new(Convention::Owned, ty)),
            ..FunctionType::default()
        }
    }
}

/// Shorthands for generic code.
impl Ty {
    /// A generic parameter.
    pub fn param(db: &dyn Db, name: &str) -> Ty {
        Ty::new(db, TyKind::Param(Name::new(db, name)))
    }

    /// The existential `any P & Q`, from protocols and other constraints.
    pub fn any(db: &dyn Db, constraints: &[Ty]) -> Ty {
        Ty::new(db, TyKind::Existential(constraints.into()))
    }

    /// The constraint `~Copyable`, with which a generic parameter or an existential takes
    /// noncopyable types too.
    pub fn not_copyable(db: &dyn Db) -> Ty {
        Ty::new(db, TyKind::Inverse(Name::new(db, "Copyable")))
    }

    /// The constraint `~Escapable`, with which a generic parameter or an existential takes views too.
    pub fn not_escapable(db: &dyn Db) -> Ty {
        Ty::new(db, TyKind::Inverse(Name::new(db, "Escapable")))
    }
}

impl Generics {
    /// Type parameters by their names, each with its protocols and other constraints.
    pub fn of<'a, C: IntoIterator<Item = Ty>>(
        db: &dyn Db,
        params: impl IntoIterator<Item = (&'a str, C)>,
    ) -> Generics {
        let mut level = GenericLevel::default();
        for (name, constraints) in params {
            let (subject, relation) = (Ty::param(db, name), Relation::Conforms);
            level
                .params
                .push(GenericParam { name: Name::new(db, name), kind: GenericParamKind::Type });
            let constraints = constraints.into_iter();
            level.requirements.extend(constraints.map(|constraint| Requirement {
                subject,
                relation,
                constraint,
            }));
        }
        Generics::new(db, vec![level])
    }
}
