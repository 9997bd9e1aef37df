//! From an outline to a [`TypeDecl`].

use std::sync::Arc;

use super::ambiguity::is_ambiguous;
use super::lookup::{enclosing, head, is_compiler_output, outline, params_in_scope, root_of};
use super::outline::{Clauses, Outline, OutlineKind};
use crate::ir::{
    Case, Copyability, DeclKind, Field, GenericLevel, Generics, InitAccessor, Name, NameId,
    Relation, Requirement, Ty, TyKind, TypeDecl,
};
use crate::text::SourceDb;
use crate::text::error::Parsed;
use crate::text::lexical::is_word_byte;
use crate::text::parse::TypeParser;

/// The declaration at a path. A member whose type cannot be read has an unknown type, and a
/// declaration that cannot be read counts as none. So does one whose name has another meaning too.
#[salsa::tracked]
pub(crate) fn type_decl(db: &dyn SourceDb, path: NameId) -> Option<Arc<TypeDecl>> {
    if is_ambiguous(db, Name(path)) { None } else { resolve(db, path) }
}

/// The declaration at a path, whatever else its name means.
#[salsa::tracked]
pub(super) fn hidden_type_decl(db: &dyn SourceDb, path: NameId) -> Option<Arc<TypeDecl>> {
    resolve(db, path)
}

fn resolve(db: &dyn SourceDb, path: NameId) -> Option<Arc<TypeDecl>> {
    let (name, outline) = outline(db, Name(path)).filter(|(_, it)| !it.is_uncertain)?;
    let scope =
        Scope { db, path: name, params: params_in_scope(db, name), has_unseen_params: false };
    let mut decl = declaration(&scope, outline)?;
    if head(db, Name::new(db, root_of(name.as_str(db)))).is_none() {
        let cautious = declaration(&Scope { has_unseen_params: true, ..scope }, outline);
        decl.with_unseen_params = cautious.filter(|it| *it != decl).map(Arc::new);
    }
    Some(Arc::new(decl))
}

fn declaration(scope: &Scope<'_>, outline: &Outline) -> Option<TypeDecl> {
    let (db, name) = (scope.db, scope.path);
    let kind = match outline.kind? {
        OutlineKind::Struct => DeclKind::Struct,
        OutlineKind::Enum => DeclKind::Enum,
        OutlineKind::Class => DeclKind::Class,
        OutlineKind::Actor => DeclKind::Actor,
        OutlineKind::Protocol => DeclKind::Protocol,
        OutlineKind::Alias => DeclKind::Alias(scope.ty(&outline.target)),
        OutlineKind::AssociatedType => return None,
    };
    let mut decl = TypeDecl::new(name, kind);
    let named = |name: &String| Name::new(db, name);
    decl.generics = scope.generics();
    decl.fields.extend(outline.fields.iter().map(|field| {
        let ty = if field.is_called { scope.constructed(&field.ty) } else { scope.ty(&field.ty) };
        // SIL says both `weak` and `@sil_weak`, an interface only the first.
        let storage = field.storage.filter(|_| !matches!(ty.kind(db), TyKind::Wrapped(..)));
        Field {
            name: named(&field.name),
            ty: storage.map_or(ty, |it| ty.wrapped(db, it)),
            is_let: field.is_let,
        }
    }));
    decl.cases.extend(outline.cases.iter().map(|case| Case {
        name: named(&case.name),
        payload: case.payload.as_ref().map(|payload| scope.payload(payload)),
        is_indirect: case.is_indirect,
    }));
    decl.init_accessors.extend(outline.init_accessors.iter().map(|accessor| InitAccessor {
        property: named(&accessor.property),
        initializes: accessor.initializes.iter().map(named).collect(),
        accesses: accessor.accesses.iter().map(named).collect(),
    }));
    decl.inherits = scope.constraints(&outline.clauses.inherits);
    decl.copyability = scope.copyability(outline, &decl);
    decl.is_escapable_conditionally = scope.conformance(outline, "Escapable").is_some();
    decl.is_nonescapable = !decl.is_escapable_conditionally
        && decl.inherits.iter().any(|&it| scope.suppresses(it, "Escapable"));
    decl.inherits.extend(outline.extensions.iter().flat_map(|it| scope.constraints(&it.inherits)));
    decl.associated_types.extend(outline.associated_types.iter().map(|(name, _)| named(name)));
    if kind == DeclKind::Protocol {
        decl.requirements = scope.protocol_requirements(outline);
    }
    decl.may_be_resilient = outline.may_be_resilient && is_compiler_output(db);
    decl.is_type_checked = outline.is_imported || is_compiler_output(db);
    decl.is_distributed = outline.is_distributed;
    decl.compiler_initialized = (0..outline.fields.len())
        .filter(|&index| outline.fields[index].is_compiler_initialized)
        .collect();
    decl.has_deinit = outline.has_deinit;
    decl.has_hidden_layout = outline.has_hidden_layout;
    Some(decl)
}

/// Reads the texts within one declaration.
struct Scope<'db> {
    db: &'db dyn SourceDb,
    path: Name,
    params: Vec<Name>,
    /// Whether it is nested in a generic type that has no declaration.
    has_unseen_params: bool,
}

impl Scope<'_> {
    fn parse<T>(
        &self,
        text: &str,
        parse: impl FnOnce(&mut TypeParser<'_, '_>) -> Parsed<T>,
    ) -> Option<T> {
        let mut parser = TypeParser::new(self.db, text, Some(self.path), self.params.clone());
        (!text.is_empty()).then(|| parse(&mut parser).ok())?.filter(|_| parser.scanner.is_at_end())
    }

    fn ty(&self, text: &str) -> Ty {
        let ty = self.parse(text, |parser| parser.formal_type());
        ty.filter(|_| !self.may_mean_unseen_param(text)).unwrap_or_else(|| Ty::unknown(self.db))
    }

    /// Whether a text names a type of the module that a generic parameter could hide.
    fn may_mean_unseen_param(&self, text: &str) -> bool {
        let ends_word = |it: char| it.is_ascii() && !is_word_byte(it as u8);
        let paths = text.split_inclusive(|it| it != '.' && ends_word(it));
        let mut words =
            paths.filter(|it| !it.ends_with('<')).filter_map(|it| it.split(ends_word).next());
        self.has_unseen_params
            && words.any(|word| {
                head(self.db, Name::new(self.db, word)).is_some_and(|it| !it.is_imported)
            })
    }

    /// `case a(_: T)` holds a `T`, and no tuple.
    fn payload(&self, text: &str) -> Ty {
        let ty = self.ty(text);
        match ty.as_tuple(self.db) {
            Some([only]) if only.label.is_none() => only.ty,
            _ => ty,
        }
    }

    /// The type of `Name(…)`, if `Name` is a struct or class whose initializers cannot fail.
    fn constructed(&self, text: &str) -> Ty {
        let (db, ty) = (self.db, self.ty(text));
        let is_certain = match ty.kind(db) {
            TyKind::Nominal { name, .. } => outline(db, *name).is_some_and(|(_, called)| {
                let mut inherited = called.clauses.inherits.split_terminator(',');
                let inherits_none = called.kind == Some(OutlineKind::Class)
                    && inherited.all(|it| it.trim_start().starts_with('~'));
                (called.kind == Some(OutlineKind::Struct) || inherits_none)
                    && !called.has_failable_init
                    && !called.is_imported
                    && !called.is_uncertain
                    && params_in_scope(db, *name).len() == ty.generic_args(db).len()
            }),
            _ => false,
        };
        if is_certain { ty } else { Ty::unknown(db) }
    }

    fn requirements(&self, text: &str) -> Vec<Requirement> {
        self.parse(text, |parser| parser.requirements()).unwrap_or_default()
    }

    /// The entries of an inheritance clause, with compositions taken apart.
    fn constraints(&self, text: &str) -> Vec<Ty> {
        let list = self.parse(text, |parser| {
            let mut list = Vec::new();
            while list.is_empty() || parser.scanner.eat(",") {
                // `@unchecked`, `@preconcurrency`.
                while parser.scanner.eat("@") && parser.scanner.word().is_some() {}
                list.push(parser.constraint()?);
            }
            Ok(list)
        });
        let members = |ty: Ty| match ty.kind(self.db) {
            TyKind::Existential(members) => members.to_vec(),
            _ => vec![ty],
        };
        list.into_iter().flatten().flat_map(members).collect()
    }

    fn generics(&self) -> Option<Generics> {
        let mut levels: Vec<GenericLevel> = Vec::new();
        for head in enclosing(self.db, self.path) {
            let (_, outline) = outline(self.db, head.name)?;
            if let Some(mut level) = self.parse(&outline.generics, |parser| parser.generic_level())
            {
                if head.kind != OutlineKind::Protocol {
                    level.requirements.extend(self.requirements(&outline.clauses.conditions));
                }
                levels.insert(0, level);
            }
        }
        (!levels.is_empty()).then(|| Generics::new(self.db, levels))
    }

    fn protocol_requirements(&self, outline: &Outline) -> Vec<Requirement> {
        let db = self.db;
        let this = Ty::new(db, TyKind::Param(Name::new(db, "Self")));
        let mut requirements = self.requirements(&outline.clauses.conditions);
        for (name, Clauses { inherits, conditions }) in &outline.associated_types {
            let subject = Ty::new(db, TyKind::Member(this, Name::new(db, name)));
            let conforms =
                |constraint| Requirement { subject, relation: Relation::Conforms, constraint };
            requirements.extend(self.constraints(inherits).into_iter().map(conforms));
            requirements.extend(self.requirements(conditions));
        }
        requirements
    }

    /// Whether a constraint is `~protocol`, or a composition with it.
    fn suppresses(&self, constraint: Ty, protocol: &str) -> bool {
        match constraint.kind(self.db) {
            TyKind::Inverse(name) => name.as_str(self.db) == protocol,
            TyKind::Existential(members) => members.iter().any(|&it| self.suppresses(it, protocol)),
            _ => false,
        }
    }

    /// The extension that adds a conformance to a protocol.
    fn conformance<'a>(&self, outline: &'a Outline, protocol: &str) -> Option<&'a Clauses> {
        let db = self.db;
        let is_it = |ty: &Ty| matches!(ty.kind(db), TyKind::Nominal { name, .. } if name.last_segment(db) == protocol);
        outline.extensions.iter().find(|it| self.constraints(&it.inherits).iter().any(is_it))
    }

    fn copyability(&self, outline: &Outline, decl: &TypeDecl) -> Copyability {
        let db = self.db;
        let suppresses = |ty: Ty| self.suppresses(ty, "Copyable");
        // The standard library's `Result` has the extension without the `~Copyable`.
        let Some(conditional) = self.conformance(outline, "Copyable") else {
            let is_suppressed =
                outline.is_move_only || decl.inherits.iter().copied().any(suppresses);
            return if is_suppressed { Copyability::Never } else { Copyability::Always };
        };
        // An extension requires `Copyable` of each parameter for which it does not suppress that.
        let exempt = self.requirements(&conditional.conditions);
        let params = self.params.iter().map(|&param| Ty::new(db, TyKind::Param(param)));
        Copyability::When(
            params
                .filter(|&param| {
                    !exempt.iter().any(|it| it.subject == param && suppresses(it.constraint))
                })
                .collect(),
        )
    }
}
