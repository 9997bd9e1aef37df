//! Replacing generic parameters, and other rewrites of a type's parts.

use smallvec::SmallVec;

use super::{FunctionType, Generics, TupleElement, Ty, TyKind, TypeDecl};
use crate::Db;
use crate::ir::Name;

/// Whether a type stands where SIL has lowered it, or where it is as Swift source has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Position {
    Lowered,
    Formal,
}

/// Formal types for generic parameters.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Substitution(SmallVec<[(Name, Ty); 4]>);

impl Substitution {
    /// Pairs a signature's parameters with arguments. A parameter that lacks one stays as it is.
    pub fn new(db: &dyn Db, generics: Option<Generics>, args: &[Ty]) -> Self {
        let params = generics.into_iter().flat_map(|generics| generics.params(db));
        Substitution(params.map(|param| param.name).zip(args.iter().copied()).collect())
    }

    /// Pairs a declaration's parameters with the generic arguments of a use of it.
    pub fn of_decl(db: &dyn Db, decl: &TypeDecl, args: &[Ty]) -> Self {
        Substitution::new(db, decl.generics, &args[decl.unseen_params(db, args)..])
    }

    pub fn from_pairs(pairs: impl IntoIterator<Item = (Name, Ty)>) -> Self {
        Substitution(pairs.into_iter().collect())
    }

    /// Substitutes in a lowered type. A function or metatype that replaces a parameter gets the
    /// most abstract representation, as generic code expects it.
    pub fn apply(&self, db: &dyn Db, ty: Ty) -> Ty {
        self.apply_at(db, ty, Position::Lowered)
    }

    /// Substitutes in a formal type.
    pub fn apply_formal(&self, db: &dyn Db, ty: Ty) -> Ty {
        self.apply_at(db, ty, Position::Formal)
    }

    fn get(&self, name: Name) -> Option<Ty> {
        self.0.iter().rev().find(|(param, _)| *param == name).map(|&(_, ty)| ty)
    }

    fn apply_at(&self, db: &dyn Db, ty: Ty, position: Position) -> Ty {
        if self.0.is_empty() || !ty.summary(db).has_param {
            return ty;
        }
        match ty.kind(db) {
            TyKind::Param(name) => match (self.get(*name), position) {
                (Some(argument), Position::Lowered) => argument.lowered_abstractly(db),
                (argument, _) => argument.unwrap_or(ty),
            },
            TyKind::Pack(elements) => {
                let expanded = elements.iter().flat_map(|&it| self.expand(db, it, position));
                Ty::new(db, TyKind::Pack(expanded.collect()))
            }
            TyKind::Tuple(elements) if elements.iter().any(|it| is_repeat(db, it.ty)) => {
                let expanded = elements.iter().flat_map(|&TupleElement { label, ty }| {
                    let types = self.expand(db, ty, position);
                    types.into_iter().map(move |ty| TupleElement { label, ty })
                });
                match expanded.collect::<Box<[_]>>() {
                    only if only.len() == 1 && !is_repeat(db, only[0].ty) => only[0].ty,
                    elements => Ty::new(db, TyKind::Tuple(elements)),
                }
            }
            // `expand` has put one element of the pack in the parameter's place.
            TyKind::Each(pack) => self.apply_at(db, *pack, position),
            _ => ty.map_parts(db, position, |part, position| self.apply_at(db, part, position)),
        }
    }

    /// What an element of a tuple or pack becomes: `repeat pattern` gives a type for each element
    /// of the packs that it mentions.
    fn expand(&self, db: &dyn Db, element: Ty, position: Position) -> Vec<Ty> {
        let TyKind::Repeat(pattern) = *element.kind(db) else {
            return vec![self.apply_at(db, element, position)];
        };
        let packs = self.0.iter().filter_map(|&(name, argument)| match argument.kind(db) {
            TyKind::Pack(elements) if mentions(db, pattern, name) => Some((name, &**elements)),
            _ => None,
        });
        let packs: Vec<(Name, &[Ty])> = packs.collect();
        let Some(length) = packs.iter().map(|(_, elements)| elements.len()).min() else {
            return vec![element];
        };
        let nth = |index: usize| {
            let mut narrowed = self.clone();
            narrowed.0.extend(packs.iter().map(
                |&(name, elements)| match elements[index].kind(db) {
                    TyKind::Repeat(inner) => (name, *inner),
                    _ => (name, elements[index]),
                },
            ));
            let ty = narrowed.apply_at(db, pattern, position);
            if is_repeat(db, packs[0].1[index]) { Ty::new(db, TyKind::Repeat(ty)) } else { ty }
        };
        (0..length).map(nth).collect()
    }
}

fn is_repeat(db: &dyn Db, ty: Ty) -> bool {
    matches!(ty.kind(db), TyKind::Repeat(_))
}

fn mentions(db: &dyn Db, ty: Ty, param: Name) -> bool {
    let mut found = *ty.kind(db) == TyKind::Param(param);
    if ty.summary(db).has_param {
        ty.kind(db).for_each_part(|part, is_bound| found |= !is_bound && mentions(db, part, param));
    }
    found
}

impl Ty {
    /// Rebuilds the type from its mapped direct parts. Parts that are written in parameters which
    /// the type binds stay as they are.
    pub(crate) fn map_parts(
        self,
        db: &dyn Db,
        position: Position,
        mut map: impl FnMut(Ty, Position) -> Ty,
    ) -> Ty {
        let mut kind = self.kind(db).clone();
        let mut each = |types: &mut [Ty], position| {
            types.iter_mut().for_each(|ty| *ty = map(*ty, position));
        };
        let one = std::slice::from_mut;
        match &mut kind {
            TyKind::Nominal { args, .. } if self.optional_payload(db).is_some() => {
                each(args, position);
            }
            TyKind::Nominal { parent, args, .. } => {
                each(parent.as_mut_slice(), Position::Formal);
                each(args, Position::Formal);
            }
            TyKind::Builtin(_, types) | TyKind::Existential(types) | TyKind::Opaque(_, types) => {
                each(types, Position::Formal);
            }
            TyKind::Pack(types) => each(types, position),
            TyKind::Member(ty, _)
            | TyKind::Metatype(_, ty)
            | TyKind::ExistentialMetatype(_, ty)
            | TyKind::Opened(_, ty)
            | TyKind::PackElement(_, ty)
            | TyKind::Each(ty) => each(one(ty), Position::Formal),
            TyKind::Wrapped(_, ty) | TyKind::Repeat(ty) => each(one(ty), position),
            TyKind::Tuple(elements) => {
                elements.iter_mut().for_each(|element| each(one(&mut element.ty), position));
            }
            TyKind::FormalFunction(function) => {
                let params = function.params.iter_mut().map(|param| &mut param.ty);
                let all = params.chain(&mut function.thrown).chain([&mut function.result]);
                all.for_each(|ty| each(one(ty), Position::Formal));
            }
            TyKind::Function(function) => match (function.generics, &mut function.pattern) {
                (Some(_), _) => return self,
                (None, Some((_, args))) => each(args, Position::Formal),
                (None, None) => {
                    function
                        .components_mut()
                        .for_each(|it| each(one(&mut it.ty), Position::Lowered));
                }
            },
            TyKind::Box(layout) => match &mut layout.generics {
                Some((_, args)) => each(args, Position::Formal),
                None => {
                    layout
                        .fields
                        .iter_mut()
                        .for_each(|it| each(one(&mut it.ty), Position::Lowered));
                }
            },
            TyKind::Param(_)
            | TyKind::AnyObject
            | TyKind::Inverse(_)
            | TyKind::Integer(_)
            | TyKind::Unknown => return self,
        }
        Ty::new(db, kind)
    }
}

impl FunctionType {
    /// The type with arguments for its generic parameters. A `@substituted` pattern stays.
    #[must_use]
    pub(crate) fn instantiated(&self, db: &dyn Db, args: &[Ty]) -> FunctionType {
        let mut function = self.clone();
        let substitution = Substitution::new(db, function.generics.take(), args);
        match &mut function.pattern {
            Some((_, args)) => {
                args.iter_mut().for_each(|ty| *ty = substitution.apply_formal(db, *ty))
            }
            None => function.components_mut().for_each(|it| it.ty = substitution.apply(db, it.ty)),
        }
        function
    }

    /// The type with its `@substituted` pattern filled in, so that its components are the types
    /// that values have.
    #[must_use]
    pub(crate) fn without_pattern(mut self, db: &dyn Db) -> FunctionType {
        if let Some((generics, args)) = self.pattern.take() {
            let substitution = Substitution::new(db, Some(generics), &args);
            self.components_mut().for_each(|it| it.ty = substitution.apply(db, it.ty));
        }
        self
    }
}
