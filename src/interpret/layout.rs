//! Where the bytes of a concrete type's values lie.
//!
//! Structs and tuples are laid out as Swift does on a 64-bit machine. An enum has its tag after
//! its largest payload, unless a null reference can stand for its one empty case. Every existential
//! is one reference, and a closure is a function and a reference to its context.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bits::{Span, number};
use super::link::{Instance, generic_args};
use super::stop::{Fault, Result};
use crate::ir::{
    DeclKind, MetatypeRepr, Origin, Ty, TyId, TyKind, TypeEnv, TypeFault, Wrapper, dispatch,
};
use crate::{Db, limits};

/// The size of a pointer.
pub(super) const WORD: u32 = 8;

#[derive(PartialEq, Eq, Debug)]
pub(super) struct Layout {
    pub ty: Ty,
    pub size: u32,
    pub align: u32,
    /// Whether its values need no copy and no destroy. Memory then stays initialized after a take.
    pub is_trivial: bool,
    pub deinit: Option<Instance>,
    pub shape: Shape,
    /// Bounds the cost of a walk.
    leaves: u32,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum Shape {
    /// With its width in bits.
    Int(u32),
    Float(u32),
    Pointer,
    /// A metatype, a thin function or a token.
    Handle,
    Reference,
    Closure,
    Fields(Box<[Field]>),
    Cases(Box<[Option<Arc<Layout>>]>, Tag),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct Field {
    pub offset: u32,
    pub layout: Arc<Layout>,
}

impl Field {
    pub fn span(&self) -> Span {
        Span { offset: self.offset, size: self.layout.size }
    }
}

/// How the bytes of an enum tell its case. A payload starts at the first byte.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Tag {
    At(Span),
    /// Of two cases, this one is a null reference.
    Null(u32),
}

impl Tag {
    pub fn span(self) -> Span {
        match self {
            Tag::At(span) => span,
            Tag::Null(_) => Span { offset: 0, size: WORD },
        }
    }

    /// The case, given the bytes of the [span](Self::span).
    pub fn case(self, bytes: &[u8]) -> u32 {
        match self {
            Tag::At(_) => number(bytes) as u32,
            Tag::Null(empty) => empty ^ u32::from(number(bytes) != 0),
        }
    }

    /// What must be written beside the payload, if anything.
    pub fn of_case(self, case: u32) -> Option<(Span, u32)> {
        match self {
            Tag::At(span) => Some((span, case)),
            Tag::Null(empty) => (case == empty).then_some((self.span(), 0)),
        }
    }
}

impl Layout {
    fn new(ty: Ty, size: u32, shape: Shape) -> Self {
        let is_trivial = !matches!(shape, Shape::Reference | Shape::Closure);
        let align = if shape == Shape::Closure { WORD } else { size.max(1) };
        Layout { ty, size, align, is_trivial, deinit: None, shape, leaves: 1 }
    }

    /// The layout of some values in a row.
    pub fn of_fields(db: &dyn Db, ty: Ty, parts: Vec<Arc<Layout>>) -> Result<Self> {
        let (mut layout, mut fields) = (Layout::new(ty, 0, Shape::Handle), Vec::new());
        for part in parts {
            layout.include(db, &part)?;
            let offset = layout.size.next_multiple_of(part.align);
            layout.size = offset + part.size;
            fields.push(Field { offset, layout: part });
        }
        Ok(Layout { shape: Shape::Fields(fields.into()), ..layout })
    }

    fn of_cases(db: &dyn Db, ty: Ty, cases: Box<[Option<Arc<Layout>>]>) -> Result<Self> {
        let (mut layout, mut leaves) = (Layout::new(ty, 0, Shape::Handle), 0);
        for payload in cases.iter().flatten() {
            layout.leaves = 1;
            layout.include(db, payload)?;
            (layout.size, leaves) = (layout.size.max(payload.size), leaves.max(layout.leaves));
        }
        let tag = match &*cases {
            [None, Some(only)] if only.shape == Shape::Reference => Tag::Null(0),
            [Some(only), None] if only.shape == Shape::Reference => Tag::Null(1),
            _ => {
                let size = cases.len().saturating_sub(1).checked_ilog2().map_or(0, |it| it / 8 + 1);
                layout.size += size;
                Tag::At(Span { offset: layout.size - size, size })
            }
        };
        Ok(Layout { shape: Shape::Cases(cases, tag), leaves: leaves.max(1), ..layout })
    }

    fn include(&mut self, db: &dyn Db, part: &Layout) -> Result<()> {
        self.align = self.align.max(part.align);
        self.is_trivial &= part.is_trivial;
        self.leaves += part.leaves;
        if self.leaves > limits::LEAVES {
            return Err(without_layout(db, self.ty, TypeFault::TooLarge));
        }
        Ok(())
    }

    /// The distance between the elements of an array.
    pub fn stride(&self) -> u32 {
        self.size.next_multiple_of(self.align).max(1)
    }

    pub fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Fields(fields) => fields,
            _ => &[],
        }
    }

    /// The case of an enum's value, with the layout of its payload.
    pub fn case(&self, bytes: &[u8]) -> Option<(u32, Option<&Layout>)> {
        let Shape::Cases(cases, tag) = &self.shape else { return None };
        let case = tag.case(tag.span().of(bytes));
        Some((case, cases.get(case as usize)?.as_deref()))
    }
}

/// The layout of a type without generic parameters. A formal type is laid out as generic code has it.
pub(super) fn layout_of(db: &dyn Db, ty: Ty) -> Result<&Arc<Layout>> {
    interpreted_layout(db, ty.0).as_ref().map_err(Clone::clone)
}

#[salsa::tracked]
fn interpreted_layout(db: &dyn Db, ty: TyId) -> Result<Arc<Layout>> {
    Layouts { types: TypeEnv::new(db, None), known: FxHashMap::default(), depth: 0 }.of(Ty(ty))
}

/// What an object of a class holds.
#[derive(PartialEq, Eq, Debug)]
pub(super) struct Class {
    /// All fields, those of the superclasses first.
    pub layout: Layout,
    /// The class and each superclass, with the index of its first field.
    pub lineage: Box<[(Ty, usize)]>,
    pub deallocator: Result<Option<Instance>>,
}

impl Class {
    /// The class and each superclass, with the fields that it declares.
    pub fn levels(&self) -> impl Iterator<Item = (Ty, &[Field])> {
        let mut rest = self.layout.fields();
        self.lineage.iter().map(move |&(class, first)| {
            let own;
            (rest, own) = rest.split_at(first);
            (class, own)
        })
    }
}

pub(super) fn class_of(db: &dyn Db, class: Ty) -> Result<&Arc<Class>> {
    interpreted_class(db, class.0).as_ref().map_err(Clone::clone)
}

#[salsa::tracked]
fn interpreted_class(db: &dyn Db, class: TyId) -> Result<Arc<Class>> {
    let (types, class) = (TypeEnv::new(db, None), Ty(class));
    let mut lineage: Vec<(Ty, usize)> = dispatch::lineage(db, class).map(|it| (it, 0)).collect();
    let mut fields = Vec::new();
    for (class, first) in lineage.iter_mut().rev() {
        *first = fields.len();
        for part in types.parts(*class).ok_or_else(|| unknown(db, *class))? {
            fields.push(Arc::clone(layout_of(db, part.ty)?));
        }
    }
    let (layout, deallocator) = (Layout::of_fields(db, class, fields)?, deinit_of(db, class));
    Ok(Arc::new(Class { layout, lineage: lineage.into(), deallocator }))
}

fn deinit_of(db: &dyn Db, ty: Ty) -> Result<Option<Instance>> {
    let deinit = dispatch::deinit(db, ty)?;
    Ok(deinit.map(|it| Instance::named(it.function, generic_args(db, it.args))))
}

fn unknown(db: &dyn Db, ty: Ty) -> Box<Fault> {
    Fault::unsupported(format!("cannot tell the layout of `{}`", ty.display(db)))
}

fn without_layout(db: &dyn Db, ty: Ty, fault: TypeFault) -> Box<Fault> {
    let error = fault.diagnostic(db, ty, Origin::FUNCTION);
    Fault::new(error.code, error.message)
}

/// The shape of `Builtin.name`, with its size.
fn builtin_shape(name: &str) -> Option<(Shape, u32)> {
    let width = match name {
        "RawPointer" => return Some((Shape::Pointer, WORD)),
        "NativeObject" | "BridgeObject" => return Some((Shape::Reference, WORD)),
        "SILToken" => return Some((Shape::Handle, WORD)),
        "FPIEEE32" => return Some((Shape::Float(32), 4)),
        "FPIEEE64" => return Some((Shape::Float(64), 8)),
        "Word" => 64,
        "IntLiteral" => 128,
        _ => name.strip_prefix("Int")?.parse().ok().filter(|it| (1..=128_u32).contains(it))?,
    };
    Some((Shape::Int(width), width.div_ceil(8).next_power_of_two()))
}

/// Walks stored fields within one query, since nested queries could not bound their depth.
struct Layouts<'db> {
    types: TypeEnv<'db>,
    known: FxHashMap<Ty, Arc<Layout>>,
    depth: u32,
}

impl Layouts<'_> {
    fn of(&mut self, ty: Ty) -> Result<Arc<Layout>> {
        let db = self.types.db();
        if let Some(known) = self.known.get(&ty) {
            return Ok(Arc::clone(known));
        }
        if self.depth >= limits::NESTING || self.known.len() > limits::LEAVES as usize {
            let fault = self.types.facts(ty).fault.unwrap_or(TypeFault::TooLarge);
            return Err(without_layout(db, ty, fault));
        }
        self.depth += 1;
        let layout = Arc::new(self.compute(ty)?);
        self.depth -= 1;
        self.known.insert(ty, Arc::clone(&layout));
        Ok(layout)
    }

    fn compute(&mut self, ty: Ty) -> Result<Layout> {
        let db = self.types.db();
        let (shape, size) = match ty.kind(db) {
            TyKind::Builtin(name, _) => {
                builtin_shape(name.as_str(db)).ok_or_else(|| unknown(db, ty))?
            }
            TyKind::Function(_) | TyKind::FormalFunction(_) => match self.types.is_trivial(ty) {
                Some(true) => (Shape::Handle, WORD),
                _ => (Shape::Closure, 2 * WORD),
            },
            TyKind::Metatype(Some(MetatypeRepr::Thin), _) => (Shape::Handle, 0),
            TyKind::Metatype(..)
            | TyKind::ExistentialMetatype(..)
            | TyKind::Wrapped(Wrapper::Unmanaged, _) => (Shape::Handle, WORD),
            TyKind::Box(_) | TyKind::Existential(_) => (Shape::Reference, WORD),
            TyKind::Wrapped(Wrapper::MoveOnly | Wrapper::DynamicSelf, inner) => {
                return self.compute(*inner);
            }
            TyKind::Tuple(_) => return self.fields(ty),
            TyKind::Nominal { .. } => return self.nominal(ty),
            _ => return Err(unknown(db, ty)),
        };
        Ok(Layout::new(ty, size, shape))
    }

    fn fields(&mut self, ty: Ty) -> Result<Layout> {
        let db = self.types.db();
        let parts = self.types.parts(ty).ok_or_else(|| unknown(db, ty))?;
        Layout::of_fields(db, ty, parts.iter().map(|it| self.of(it.ty)).collect::<Result<_>>()?)
    }

    fn nominal(&mut self, ty: Ty) -> Result<Layout> {
        let db = self.types.db();
        let decl = self.types.decl(ty).ok_or_else(|| unknown(db, ty))?;
        let mut layout = match decl.kind {
            DeclKind::Class | DeclKind::Actor | DeclKind::Protocol => {
                return Ok(Layout::new(ty, WORD, Shape::Reference));
            }
            DeclKind::Enum if !decl.has_hidden_layout => {
                let payloads = decl.cases.iter().map(|&case| {
                    self.types.payload(ty, case).map(|payload| self.of(payload)).transpose()
                });
                Layout::of_cases(db, ty, payloads.collect::<Result<_>>()?)?
            }
            _ => self.fields(ty)?,
        };
        layout.deinit = deinit_of(db, ty)?;
        layout.is_trivial &= layout.deinit.is_none() && self.types.is_trivial(ty) != Some(false);
        Ok(layout)
    }
}
