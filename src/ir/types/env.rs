//! The one place where passes ask about types.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::constraints::superclass;
use super::evidence::proven_facts;
use super::facts::declared_facts;
use super::members::reduced_type;
use super::{
    BoxField, BoxType, Case, DeclKind, Facts, FunctionType, Generics, SilType, Substitution, Ty,
    TyKind, TypeDecl, Wrapper,
};
use crate::ir::{Function, Name, Origin};
use crate::{Code, Db, Diagnostic};

/// A stored field of a struct or class, or an element of a tuple, with its lowered type.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Part {
    /// The field's name, or the element's label.
    pub name: Option<Name>,
    /// Its type.
    pub ty: Ty,
    /// Whether it is a `let`.
    pub is_let: bool,
}

/// Answers questions about types within one generic signature. Cheap to make.
pub struct TypeEnv<'db> {
    db: &'db dyn Db,
    generics: Option<Generics>,
    function: Option<Function<'db>>,
    facts: RefCell<FxHashMap<Ty, Facts>>,
}

impl<'db> TypeEnv<'db> {
    /// An environment that knows the declarations alone.
    pub fn new(db: &'db dyn Db, generics: Option<Generics>) -> Self {
        TypeEnv { db, generics, function: None, facts: RefCell::default() }
    }

    /// The environment of a function's body. It also knows what the instructions prove.
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        TypeEnv { function: Some(function), ..TypeEnv::new(db, function.header(db).generics(db)) }
    }

    /// The database.
    pub fn db(&self) -> &'db dyn Db {
        self.db
    }

    /// Whether the signature equates any two types.
    pub(super) fn has_equations(&self) -> bool {
        let mut requirements = self.generics.into_iter().flat_map(|it| it.requirements(self.db));
        requirements.any(|it| it.relation == super::Relation::Equals)
    }

    /// What is known of a type.
    pub fn facts(&self, ty: Ty) -> Facts {
        if let Some(&facts) = self.facts.borrow().get(&ty) {
            return facts;
        }
        let mut facts = declared_facts(self.db, self.generics, ty);
        if facts.fault.is_none() && (facts.trivial.is_none() || facts.address_only.is_none()) {
            let found = [self.proven(ty), self.through_parts(ty)];
            for more in found.into_iter().flatten() {
                facts.trivial = facts.trivial.or(more.trivial);
                facts.address_only = facts.address_only.or(more.address_only);
                facts.noncopyable = facts.noncopyable.or(more.noncopyable);
            }
        }
        self.facts.borrow_mut().insert(ty, facts);
        facts
    }

    fn proven(&self, ty: Ty) -> Option<Facts> {
        proven_facts(self.db, self.function?).get(&ty).copied()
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
        let message = format!(
            "cannot tell {question}: declare the type, or give its module's folder with -I"
        );
        Diagnostic::new(Code::Unsupported, origin, message)
    }

    /// The type with its associated types reduced.
    pub fn reduce(&self, ty: Ty) -> Ty {
        let db = self.db;
        let reduced =
            if ty.summary(db).has_member { reduced_type(db, self.generics, ty) } else { ty };
        if reduced.is_oversized(db) { Ty::unknown(db) } else { reduced }
    }

    /// The declaration of a nominal type, also under `@moveOnly`.
    pub fn decl(&self, ty: Ty) -> Option<Arc<TypeDecl>> {
        match ty.kind(self.db) {
            TyKind::Nominal { .. } => declaration(self.db, ty),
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

    /// The lowered type of a member that `decl` declares with a formal type, within `outer`.
    fn member_type(&self, outer: Ty, decl: &TypeDecl, declared: Ty) -> Ty {
        let db = self.db;
        let lowered = TypeEnv::new(db, decl.generics).lower(declared);
        let args = outer.without_move_only(db).generic_args(db);
        self.like(
            outer,
            self.reduce(Substitution::new(db, decl.generics, &args).apply(db, lowered)),
        )
    }

    /// A part of a `@moveOnly` value is `@moveOnly` too.
    fn like(&self, outer: Ty, part: Ty) -> Ty {
        let needs_wrapper =
            outer.is_move_only_wrapped(self.db) && !part.is_move_only_wrapped(self.db);
        if needs_wrapper { part.wrapped(self.db, Wrapper::MoveOnly) } else { part }
    }

    /// The elements of a tuple, or the stored fields that a struct or class itself declares.
    /// `None` for any other type, and for one whose fields are not known.
    pub fn parts(&self, ty: Ty) -> Option<Vec<Part>> {
        if let Some(elements) = ty.without_move_only(self.db).as_tuple(self.db) {
            let part = |it: &super::TupleElement| Part {
                name: it.label,
                ty: self.like(ty, it.ty),
                is_let: false,
            };
            return Some(elements.iter().map(part).collect());
        }
        let decl = self
            .decl(ty)
            .filter(|it| it.is_class() || (it.kind == DeclKind::Struct && !it.has_hidden_layout))?;
        let owner = if decl.is_class() { ty.without_move_only(self.db) } else { ty };
        let part = |it: &super::Field| Part {
            name: Some(it.name),
            ty: self.member_type(owner, &decl, it.ty),
            is_let: it.is_let,
        };
        Some(decl.fields.iter().map(part).collect())
    }

    /// The stored field that `#Type.field` names, with its index among [`parts`](Self::parts).
    pub fn field(&self, ty: Ty, member: Name) -> Option<(usize, Part)> {
        let decl = self.decl(ty)?;
        let index = *member_indices(self.db, decl.name.0).get(member_name(self.db, member))?;
        let field = decl.fields.get(index)?;
        let owner = if decl.is_class() { ty.without_move_only(self.db) } else { ty };
        Some((
            index,
            Part {
                name: Some(field.name),
                ty: self.member_type(owner, &decl, field.ty),
                is_let: field.is_let,
            },
        ))
    }

    /// The type of a tuple's element.
    pub fn element(&self, ty: Ty, index: usize) -> Option<Ty> {
        Some(self.like(ty, ty.without_move_only(self.db).as_tuple(self.db)?.get(index)?.ty))
    }

    /// The case that `#Type.case!enumelt` names, with its index.
    pub fn case(&self, ty: Ty, member: Name) -> Option<(usize, Case)> {
        let decl = self.decl(ty)?;
        let index = *member_indices(self.db, decl.name.0).get(member_name(self.db, member))?;
        Some((index, *decl.cases.get(index)?))
    }

    /// The lowered type of a case's payload; that of an `indirect` case is a box.
    pub fn payload(&self, ty: Ty, case: Case) -> Option<Ty> {
        let db = self.db;
        let declared = case.payload?;
        if let Some(payload) = ty.without_move_only(db).optional_payload(db) {
            return Some(self.like(ty, payload));
        }
        let decl = self.decl(ty)?;
        if !case.is_indirect {
            return Some(self.member_type(ty, &decl, declared));
        }
        let field = BoxField { is_let: false, ty: TypeEnv::new(db, decl.generics).lower(declared) };
        let generics =
            decl.generics.map(|it| (it, ty.without_move_only(db).generic_args(db).into()));
        Some(Ty::new(db, TyKind::Box(Box::new(BoxType { generics, fields: [field].into() }))))
    }

    /// A field of a box, with the box's generic arguments filled in.
    pub fn box_field(&self, ty: Ty, index: usize) -> Option<BoxField> {
        let TyKind::Box(layout) = ty.without_move_only(self.db).kind(self.db) else { return None };
        let mut field = *layout.fields.get(index)?;
        if let Some((generics, args)) = &layout.generics {
            field.ty = self
                .reduce(Substitution::new(self.db, Some(*generics), args).apply(self.db, field.ty));
        }
        Some(field)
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

    /// The type of an operand or block parameter that is passed by a convention.
    pub fn passed(param: super::Param, opaque_values: bool) -> SilType {
        SilType { ty: param.ty, is_address: param.convention.is_address(opaque_values) }
    }
}

/// The declaration of a nominal type. A generic one's name without arguments means another type,
/// such as one that is local to a function.
pub(super) fn declaration(db: &dyn Db, ty: Ty) -> Option<Arc<TypeDecl>> {
    let TyKind::Nominal { parent, name, args } = ty.kind(db) else { return None };
    let is_bare = parent.is_none() && args.is_empty();
    db.type_decl(*name)
        .filter(|it| !is_bare || it.generics.is_none() || it.kind == DeclKind::Protocol)
}

#[salsa::tracked(returns(copy))]
fn applied_type(db: &dyn Db, generics: Option<Generics>, callee: Ty, args: Box<[Ty]>) -> Ty {
    let Some(function) = callee.as_function(db) else { return callee };
    let env = TypeEnv::new(db, generics);
    let mut applied = function.instantiated(db, &args).without_pattern(db);
    applied.components_mut().for_each(|it| it.ty = env.reduce(it.ty));
    applied.intern(db)
}

/// The index of each field or case, so that a lookup does not cost a walk of all of them.
#[salsa::tracked]
fn member_indices(db: &dyn Db, name: crate::ir::name::NameId) -> FxHashMap<Box<str>, usize> {
    let Some(decl) = db.type_decl(Name(name)) else { return FxHashMap::default() };
    let names = decl.fields.iter().map(|it| it.name).chain(decl.cases.iter().map(|it| it.name));
    names.enumerate().map(|(index, name)| (name.as_str(db).into(), index)).collect()
}

/// The `x` of `#Outer.S.x!getter`.
fn member_name(db: &dyn Db, member: Name) -> &str {
    let text = member.as_str(db);
    let path = text.split_once('!').map_or(text, |(path, _)| path);
    path.rsplit_once('.').map_or(path, |(_, last)| last).trim_matches('`')
}

impl TypeDecl {
    /// The reference `#Type.member` that instructions use for a field or a case.
    pub fn member_ref(&self, db: &dyn Db, member: Name) -> Name {
        let suffix = if self.kind == DeclKind::Enum { "!enumelt" } else { "" };
        Name::new(db, &format!("{}.{}{suffix}", self.name.as_str(db), member.as_str(db)))
    }
}

impl Name {
    /// The plain name in a member reference: the `x` of `#Outer.S.x!getter`.
    pub fn member_name(self, db: &dyn Db) -> &str {
        member_name(db, self)
    }
}
