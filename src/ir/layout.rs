//! How the values of concrete types lie in memory and in registers, on a 64-bit machine.
//!
//! Invariant: a value is a list of [`Scalar`]s, each at an offset that is a multiple of its size.
//! Loading or storing those moves the value, whatever its type is.

use std::ops::Range;

use super::dispatch::lineage;
use super::{DeclKind, MetatypeRepr, Origin, Ty, TyId, TyKind, TypeEnv, TypeFault, Wrapper};
use crate::{Code, Db, Diagnostic, limits};

/// The bytes before the fields of an object or a box: a pointer to its metadata, then its count.
pub const HEADER_BYTES: u32 = 16;

/// The layout of a type's values.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The bytes that a value takes, without padding at its end.
    pub size: u32,
    /// What its address is a multiple of.
    pub alignment: u32,
    /// Its numbers and pointers.
    pub scalars: Vec<Scalar>,
    /// The fields of a struct or the elements of a tuple, in order.
    pub fields: Vec<FieldLayout>,
    /// How an enum with several cases tells them apart. Each payload starts at offset 0.
    pub tag: Option<Tag>,
    /// A scalar that is not zero in any value.
    never_zero: Option<usize>,
}

/// A number or a pointer within a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Scalar {
    /// Where it starts.
    pub offset: u32,
    /// Its bytes: 1, 2, 4 or 8. An integer with fewer bits has zeros above them.
    pub size: u32,
    /// Whether it is a floating-point number.
    pub is_float: bool,
}

/// Where a field is.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct FieldLayout {
    /// Where it starts.
    pub offset: u32,
    /// Which of the whole's scalars are its own.
    pub scalars: Range<usize>,
}

/// How an enum tells its cases apart.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Tag {
    /// The last scalar is the index of the case. If several cases have a payload, the scalars
    /// before it are integers that hold the payload's bytes.
    Index,
    /// There are two cases. In the one without a payload, all scalars are zero.
    Null {
        /// The scalar that is not zero in the other case.
        scalar: usize,
        /// The index of the case without a payload.
        empty_case: usize,
    },
}

/// Why a type has no layout.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum NoLayout {
    /// It stores itself, or is too large.
    Fault(TypeFault),
    /// This type, which it is or holds, is generic, undeclared or needs Swift's runtime.
    Unknown(Ty),
}

impl NoLayout {
    /// The error for an instruction that needs the layout of `ty`.
    pub fn diagnostic(self, db: &dyn Db, ty: Ty, origin: Origin) -> Diagnostic {
        match self {
            NoLayout::Fault(fault) => fault.diagnostic(db, ty, origin),
            NoLayout::Unknown(part) => {
                let error = TypeEnv::new(db, None).unknown(part, origin, "the layout of {}");
                Diagnostic { code: Code::Unsupported, ..error }
            }
        }
    }
}

impl Layout {
    /// The distance between two elements of an array.
    pub fn stride(&self) -> u32 {
        self.size.next_multiple_of(self.alignment).max(1)
    }

    fn empty() -> Layout {
        let (scalars, fields) = Default::default();
        Layout { size: 0, alignment: 1, scalars, fields, tag: None, never_zero: None }
    }

    /// A run of scalars of one kind.
    fn uniform(count: u32, size: u32, is_float: bool) -> Layout {
        let scalars = (0..count).map(|at| Scalar { offset: at * size, size, is_float }).collect();
        Layout { size: count * size, alignment: size, scalars, ..Layout::empty() }
    }

    /// Pointers, of which the first is never null.
    fn pointers(count: u32) -> Layout {
        Layout { never_zero: Some(0), ..Layout::uniform(count, 8, false) }
    }

    fn append(&mut self, field: &Layout) -> Result<(), NoLayout> {
        let (offset, first) = (self.size.next_multiple_of(field.alignment), self.scalars.len());
        if first + field.scalars.len() > limits::LEAVES as usize {
            return Err(NoLayout::Fault(TypeFault::TooLarge));
        }
        self.scalars
            .extend(field.scalars.iter().map(|&it| Scalar { offset: offset + it.offset, ..it }));
        self.fields.push(FieldLayout { offset, scalars: first..self.scalars.len() });
        self.never_zero = self.never_zero.or(field.never_zero.map(|at| first + at));
        (self.size, self.alignment) = (offset + field.size, self.alignment.max(field.alignment));
        Ok(())
    }
}

/// The layout of a lowered type. That of a class is the reference's.
///
/// # Errors
///
/// If the type is not concrete, or a declaration does not tell what it stores.
pub fn layout(db: &dyn Db, ty: Ty) -> Result<&Layout, NoLayout> {
    layout_of(db, ty.0).as_ref().map_err(|&error| error)
}

/// The layout of an instance of a class. Its [`fields`](Layout::fields) are those that the class
/// itself declares, which follow the header and those of its superclasses.
///
/// # Errors
///
/// As for [`layout`].
pub fn instance_layout(db: &dyn Db, class: Ty) -> Result<&Layout, NoLayout> {
    instance_layout_of(db, class.0).as_ref().map_err(|&error| error)
}

#[salsa::tracked]
fn instance_layout_of(db: &dyn Db, class: TyId) -> Result<Layout, NoLayout> {
    let (types, mut whole) = (TypeEnv::new(db, None), Layout::pointers(HEADER_BYTES / 8));
    let classes: Vec<Ty> = lineage(db, Ty(class)).collect();
    if classes.last().is_some_and(|&root| types.superclass(root).is_some()) {
        return Err(NoLayout::Fault(TypeFault::TooLarge));
    }
    for class in classes.into_iter().rev() {
        // A first ancestor without a declaration may be a class with fields.
        let decl =
            types.decl(class).filter(|it| it.kind == DeclKind::Class && !it.has_hidden_layout);
        let first = decl.ok_or(NoLayout::Unknown(class))?.inherits.first().copied();
        if let Some(first) = first
            .filter(|&it| matches!(it.kind(db), TyKind::Nominal { .. }) && types.decl(it).is_none())
        {
            return Err(NoLayout::Unknown(first));
        }
        whole.fields.clear();
        for part in types.parts(class).unwrap_or_default() {
            whole.append(layout(db, part.ty)?)?;
        }
    }
    Ok(whole)
}

#[salsa::tracked]
fn layout_of(db: &dyn Db, ty: TyId) -> Result<Layout, NoLayout> {
    let _timer = crate::Timer::start(db, "layout");
    let (ty, types) = (Ty(ty), TypeEnv::new(db, None));
    let (facts, unknown) = (types.facts(ty), NoLayout::Unknown(ty));
    // That rules out a cycle of queries, and bounds their depth.
    if let Some(fault) = facts.fault {
        return Err(NoLayout::Fault(fault));
    }
    match ty.kind(db) {
        TyKind::Builtin(name, _) => Ok(match (name.as_str(db), ty.integer_bits(db)) {
            (_, Some(bits @ 1..=64)) => {
                Layout::uniform(1, bits.div_ceil(8).next_power_of_two(), false)
            }
            ("IntLiteral", _) => Layout::uniform(2, 8, false),
            ("FPIEEE32", _) => Layout::uniform(1, 4, true),
            ("FPIEEE64", _) => Layout::uniform(1, 8, true),
            ("RawPointer", _) => Layout::uniform(1, 8, false),
            ("NativeObject", _) => Layout::pointers(1),
            ("SILToken", _) => Layout::empty(),
            _ => return Err(unknown),
        }),
        TyKind::Function(function) if function.is_async => Err(unknown),
        TyKind::Function(function) => Ok(Layout::pointers(1 + u32::from(function.has_context(db)))),
        TyKind::Metatype(Some(MetatypeRepr::Thin), _) => Ok(Layout::empty()),
        TyKind::Box(boxed) if boxed.fields.len() != 1 => Err(unknown),
        TyKind::Metatype(..)
        | TyKind::ExistentialMetatype(..)
        | TyKind::Box(_)
        | TyKind::AnyObject
        | TyKind::Existential(_) => Ok(Layout::pointers(1)),
        TyKind::Opened(..) if facts.address_only == Some(false) => Ok(Layout::pointers(1)),
        TyKind::Wrapped(Wrapper::MoveOnly | Wrapper::DynamicSelf | Wrapper::Unmanaged, inner) => {
            layout(db, *inner).cloned()
        }
        TyKind::Tuple(_) => of_fields(&types, ty),
        TyKind::Nominal { name, .. } => match types.decl(ty).ok_or(unknown)? {
            decl if decl.is_class() || decl.kind == DeclKind::Protocol => Ok(Layout::pointers(1)),
            decl if decl.has_hidden_layout => Err(unknown),
            decl if decl.kind == DeclKind::Enum => {
                let payload = |&case| types.payload(ty, case).map(|it| layout(db, it)).transpose();
                of_cases(&decl.cases.iter().map(payload).collect::<Result<Vec<_>, _>>()?)
            }
            _ if is_nonnull_pointer(name.as_str(db)) && decl_is_one_word(&types, ty) => {
                Ok(Layout { never_zero: Some(0), ..of_fields(&types, ty)? })
            }
            _ => of_fields(&types, ty),
        },
        _ => Err(unknown),
    }
}

/// Swift's pointers, whose `nil` is C's null.
fn is_nonnull_pointer(name: &str) -> bool {
    matches!(
        name,
        "UnsafePointer"
            | "UnsafeMutablePointer"
            | "UnsafeRawPointer"
            | "UnsafeMutableRawPointer"
            | "OpaquePointer"
    )
}

fn decl_is_one_word(types: &TypeEnv<'_>, ty: Ty) -> bool {
    matches!(types.parts(ty).as_deref(), Some([only]) if only.ty == Ty::builtin(types.db(), "RawPointer"))
}

fn of_fields(types: &TypeEnv<'_>, ty: Ty) -> Result<Layout, NoLayout> {
    let mut whole = Layout::empty();
    for part in types.parts(ty).ok_or(NoLayout::Unknown(ty))? {
        whole.append(layout(types.db(), part.ty)?)?;
    }
    Ok(whole)
}

/// The layout of an enum whose cases have these payloads.
fn of_cases(cases: &[Option<&Layout>]) -> Result<Layout, NoLayout> {
    let payloads: Vec<&Layout> = cases.iter().flatten().copied().filter(|it| it.size > 0).collect();
    let mut whole = match payloads[..] {
        [] => Layout::empty(),
        [only] => Layout { fields: Vec::new(), tag: None, ..only.clone() },
        _ => {
            let alignment = payloads.iter().map(|it| it.alignment).max().unwrap_or(1);
            let size = payloads.iter().map(|it| it.size).max().unwrap_or(0);
            Layout::uniform(size.div_ceil(alignment), alignment, false)
        }
    };
    if cases.len() < 2 {
        return Ok(whole);
    }
    let empty_case = cases.iter().position(Option::is_none).filter(|_| cases.len() == 2);
    if let (Some(scalar), Some(empty_case)) = (whole.never_zero.take(), empty_case) {
        return Ok(Layout { tag: Some(Tag::Null { scalar, empty_case }), ..whole });
    }
    let bits = (cases.len() - 1).ilog2() + 1;
    whole.append(&Layout::uniform(1, bits.div_ceil(8).next_power_of_two(), false))?;
    Ok(Layout { fields: Vec::new(), tag: Some(Tag::Index), ..whole })
}
