//! The one place where passes ask about types.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::associated::reduced_type;
use super::constraints::superclass;
use super::evidence::{hidden_types, proven_facts, underlying_types};
use super::facts::declared_facts;
use super::{
    DeclKind, Facts, FunctionType, Generics, Part, Relation, Ty, TyKind, TypeDecl, Wrapper,
};
use crate::ir::{Function, Name, Origin};
use crate::{Code, Db, Diagnostic, lookup};

/// Few functions have more types than this.
const USUAL_TYPES: usize = 14;

type NumberedPart = (usize, Part);

/// Answers questions about types within one generic signature. Cheap to make.
pub struct TypeEnv<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    function: Option<Function<'db>>,
    facts: RefCell<FxHashMap<Ty, Facts>>,
    /// The answers of [`field`](Self::field).
    pub(super) fields: RefCell<FxHashMap<(Ty, Name), Option<NumberedPart>>>,
}

impl<'db> TypeEnv<'db> {
    /// An environment that knows the declarations alone.
    pub fn new(db: &'db dyn Db, generics: Option<Generics>) -> Self {
        let (facts, fields) = Default::default();
        TypeEnv { db, generics, function: None, facts, fields }
    }

    /// The environment of a function's body. It also knows what the instructions prove.
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        TypeEnv { function: Some(function), ..TypeEnv::new(db, function.header(db).generics(db)) }
    }

    /// The database.
    pub fn db(&self) -> &'db dyn Db {
        self.db
    }

    /// The generic signature.
    pub(crate) fn generics(&self) -> Option<Generics> {
        self.generics
    }

    /// Whether the signature equates any two types.
    pub(super) fn has_equations(&self) -> bool {
        let mut requirements = self.generics.into_iter().flat_map(|it| it.requirements(self.db));
        requirements.any(|it| it.relation == Relation::Equals)
    }

    /// What is known of a type.
    pub fn facts(&self, ty: Ty) -> Facts {
        if let Some(&facts) = self.facts.borrow().get(&ty) {
            return facts;
        }
        let mut facts = declared_facts(self.db, self.generics, ty);
        if facts.address_only != Some(false)
            && self.may_be_another(ty)
            && self.proven(ty).is_some_and(|it| it.address_only == Some(false))
        {
            facts = Facts { fault: facts.fault, ..Facts::default() };
        }
        let is_open = [facts.trivial, facts.address_only, facts.noncopyable].contains(&None);
        if facts.fault.is_none() && is_open {
            let found = [self.proven(ty), self.through_parts(ty)];
            for more in found.into_iter().flatten() {
                facts.trivial = facts.trivial.or(more.trivial);
                facts.address_only = facts.address_only.or(more.address_only);
                facts.noncopyable = facts.noncopyable.or(more.noncopyable);
            }
        }
        let mut known = self.facts.borrow_mut();
        if known.is_empty() {
            known.reserve(USUAL_TYPES);
        }
        known.insert(ty, facts);
        facts
    }

    fn proven(&self, ty: Ty) -> Option<Facts> {
        proven_facts(self.db, self.function?).get(&ty).copied()
    }

    /// Whether SIL may print a loadable type like this one: a type that a generic parameter hides,
    /// the type behind a `some P`, or one that an unseen requirement equates with an associated type.
    fn may_be_another(&self, ty: Ty) -> bool {
        let (db, summary) = (self.db, ty.summary(self.db));
        match *ty.kind(db) {
            TyKind::Param(name) => match lookup::type_decl(db, name) {
                Some(decl) => decl.kind != DeclKind::Protocol,
                None => self.function.is_some_and(|it| hidden_types(db, it).contains(&name)),
            },
            _ if summary.has_opaque || summary.has_member => true,
            _ if !summary.has_param || ty.is_oversized(db) => false,
            ref kind => {
                let mut has_one = false;
                kind.for_each_part(|part, _| has_one = has_one || self.may_be_another(part));
                has_one
            }
        }
    }

    /// What the function's instructions have in place of a type that is written with `some P`.
    pub(super) fn underlying(&self, ty: Ty) -> Ty {
        let function = self.function.filter(|_| ty.summary(self.db).has_opaque);
        function.and_then(|it| underlying_types(self.db, it).get(&ty).copied()).unwrap_or(ty)
    }

    /// A tuple or optional of types that only the instructions tell about.
    fn through_parts(&self, ty: Ty) -> Option<Facts> {
        match ty.as_tuple(self.db) {
            Some(elements) => elements.iter().map(|it| self.facts(it.ty)).reduce(Facts::and),
            None => ty.optional_payload(self.db).map(|payload| self.facts(payload)),
        }
    }

    /// Whether copying and destroying values of the type needs no work.
    pub fn is_trivial(&self, ty: Ty) -> Option<bool> {
        self.facts(ty).trivial
    }

    /// Whether values of the type must live in memory.
    pub fn is_address_only(&self, ty: Ty) -> Option<bool> {
        self.facts(ty).address_only
    }

    /// Whether values of the type cannot be copied.
    pub fn is_noncopyable(&self, ty: Ty) -> Option<bool> {
        self.facts(ty).noncopyable
    }

    /// The diagnostic of a pass that needs a fact which is not known. `question` completes
    /// "cannot tell", with `{}` for the type: `"whether {} is trivial"`.
    pub fn unknown(&self, ty: Ty, origin: Origin, question: &str) -> Diagnostic {
        if let Some(fault) = self.facts(ty).fault {
            return fault.diagnostic(self.db, ty, origin);
        }
        let question = question.replace("{}", &format!("`{}`", ty.display(self.db)));
        let error = Diagnostic::new(Code::Unsupported, origin, format!("cannot tell {question}"));
        match undeclared_part(self.db, ty).and_then(|name| lookup::advice_on_type(self.db, name)) {
            Some(advice) => error.with_help(advice),
            None => error,
        }
    }

    /// The type with its associated types reduced.
    pub fn reduce(&self, ty: Ty) -> Ty {
        let db = self.db;
        let reduced =
            if ty.summary(db).has_member { reduced_type(db, self.generics, ty) } else { ty };
        if reduced.is_oversized(db) { Ty::unknown(db) } else { reduced }
    }

    /// As [`reduce`](Self::reduce), for a formal type.
    pub(crate) fn reduce_formal(&self, ty: Ty) -> Ty {
        if !ty.summary(self.db).has_member {
            return ty;
        }
        // What stands within a metatype is never lowered.
        let reduced = self.reduce(Ty::new(self.db, TyKind::Metatype(None, ty)));
        match *reduced.kind(self.db) {
            TyKind::Metatype(_, instance) => instance,
            _ => reduced,
        }
    }

    /// The declaration of a nominal type, also under `@moveOnly`.
    pub fn decl(&self, ty: Ty) -> Option<Arc<TypeDecl>> {
        match ty.kind(self.db) {
            TyKind::Nominal { .. } => declaration(self.db, ty),
            TyKind::Member(..) => declaration(self.db, self.reduce(ty)),
            TyKind::Wrapped(Wrapper::MoveOnly | Wrapper::DynamicSelf, inner) => self.decl(*inner),
            _ => None,
        }
    }

    /// The superclass of a class.
    pub fn superclass(&self, class: Ty) -> Option<Ty> {
        superclass(self.db, class.without_move_only(self.db))
    }

    /// Whether a value of the type cannot exist, so that a call which returns one never returns.
    pub fn is_uninhabited(&self, ty: Ty) -> bool {
        match ty.as_tuple(self.db) {
            Some(elements) => elements.iter().any(|element| self.is_uninhabited(element.ty)),
            None => self.decl(ty).is_some_and(|decl| {
                decl.kind == DeclKind::Enum && decl.cases.is_empty() && !decl.has_hidden_layout
            }),
        }
    }

    /// The type of a callee as a call with these generic arguments sees it: its components are
    /// the types that the call's values have.
    pub fn applied(&self, callee: Ty, args: &[Ty]) -> Option<&'db FunctionType> {
        let db = self.db;
        let function = callee.as_function(db)?;
        if function.generics.is_none() && function.pattern.is_none() {
            return Some(function);
        }
        let generics = self.generics.filter(|_| {
            callee.summary(db).has_param || args.iter().any(|it| it.summary(db).has_param)
        });
        applied_type(db, generics, callee, args.into()).as_function(db)
    }
}

/// The first name in a type that nothing declares.
fn undeclared_part(db: &dyn Db, ty: Ty) -> Option<Name> {
    let mut found = match *ty.kind(db) {
        TyKind::Nominal { name, .. } if declaration(db, ty).is_none() => Some(name),
        _ => None,
    };
    ty.kind(db).for_each_part(|part, _| found = found.or_else(|| undeclared_part(db, part)));
    found
}

/// The declaration of a nominal type. A generic one's name without arguments means another type,
/// such as one that is local to a function.
pub(super) fn declaration(db: &dyn Db, ty: Ty) -> Option<Arc<TypeDecl>> {
    declaration_by(db, ty, lookup::type_decl)
}

pub(super) fn declaration_by(
    db: &dyn Db,
    ty: Ty,
    look_up: impl Fn(&dyn Db, Name) -> Option<Arc<TypeDecl>>,
) -> Option<Arc<TypeDecl>> {
    let TyKind::Nominal { parent, name, args } = ty.kind(db) else { return None };
    let is_bare = parent.is_none() && args.is_empty();
    let decl = look_up(db, *name)?;
    match &decl.with_unseen_params {
        Some(cautious) if decl.unseen_params(db, &ty.generic_args(db)) > 0 => {
            Some(cautious.clone())
        }
        _ if is_bare && decl.generics.is_some() && decl.kind != DeclKind::Protocol => None,
        _ => Some(decl),
    }
}

#[salsa::tracked(returns(copy))]
fn applied_type(db: &dyn Db, generics: Option<Generics>, callee: Ty, args: Box<[Ty]>) -> Ty {
    let Some(function) = callee.as_function(db) else { return callee };
    let env = TypeEnv::new(db, generics);
    let mut applied = function.instantiated(db, &args).without_pattern(db);
    applied.components_mut().for_each(|it| it.ty = env.reduce(it.ty));
    applied.intern(db)
}
