//! The elements of each `mark_uninitialized` object, and what each instruction does to them.
//!
//! An element is what can be initialized by itself: a leaf of a tuple, or a stored property of
//! `self` in a designated initializer. A derived class has one more for `super.init`, and the
//! `self` of a delegating initializer is a single element.

mod address;
mod captures;
mod collector;
mod layout;
mod names;
mod patterns;
mod properties;
mod reference;

use std::ops::Range;
use std::sync::Arc;

use collector::{Collector, Refusal};
pub use layout::Element;
use layout::Layout;
pub(crate) use layout::StoredProperty;
use names::Binding;
pub(crate) use properties::self_declaration;

use crate::analysis::{MemoryEffect, Operands, access_paths, uses};
use crate::ir::{Flag, Function, InitAccessor, InstId, Name, Opcode, Ty, TypeDecl, TypeEnv};
use crate::{Code, Db, Diagnostic, limits};

/// What a `mark_uninitialized` says that its memory is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum ObjectKind {
    /// A local or global variable.
    Variable,
    /// A result of an `init` accessor.
    Result,
    /// `self` in a designated initializer of a struct, an enum or a class without a superclass.
    RootSelf,
    /// `self` in a designated initializer of a subclass.
    DerivedSelf,
    /// The same, where the stored properties need no initialization.
    DerivedSelfOnly,
    /// `self` in an initializer that gets the whole value from another.
    DelegatingSelf,
    /// `self` in a class's initializer that hands its allocated object to another.
    DelegatingSelfAllocated,
}

impl ObjectKind {
    fn of(flag: Flag) -> ObjectKind {
        match flag {
            Flag::Out => ObjectKind::Result,
            Flag::RootSelf | Flag::CrossModuleRootSelf => ObjectKind::RootSelf,
            Flag::DerivedSelf => ObjectKind::DerivedSelf,
            Flag::DerivedSelfOnly => ObjectKind::DerivedSelfOnly,
            Flag::DelegatingSelf => ObjectKind::DelegatingSelf,
            Flag::DelegatingSelfAllocated => ObjectKind::DelegatingSelfAllocated,
            _ => ObjectKind::Variable,
        }
    }

    /// Whether the memory holds an object that `super.init` or `self.init` consumes and replaces.
    /// The last element then stands for that call.
    pub(crate) fn is_replaced_self(self) -> bool {
        matches!(
            self,
            ObjectKind::DerivedSelf
                | ObjectKind::DerivedSelfOnly
                | ObjectKind::DelegatingSelfAllocated
        )
    }

    /// Whether the object is `self`.
    pub(crate) fn is_self(self) -> bool {
        !matches!(self, ObjectKind::Variable | ObjectKind::Result)
    }
}

/// What an instruction does to some elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum ElementUseKind {
    /// Reads them.
    Load,
    /// Writes them where they are known to be uninitialized.
    Initialization,
    /// Writes them, whether or not they are initialized.
    InitOrAssign,
    /// Writes a part of one element.
    PartialStore,
    /// Passes them `inout`, or takes their address.
    Inout,
    /// Passes them by address, to be read.
    IndirectIn,
    /// Captures them, or uses them in a way that is not followed.
    Escape,
    /// Calls `super.init` or `self.init` on the object.
    SelfInit,
    /// Asks for the dynamic type of `self` in a delegating initializer, which needs no value.
    TypeOfSelf,
    /// Hands them to the caller.
    Return,
    /// Asks for `#isolation` in an actor's initializer, which is `self` once that is whole.
    Isolation,
}

impl ElementUseKind {
    /// The name that `query element-uses` gives it.
    pub fn name(self) -> &'static str {
        match self {
            ElementUseKind::Load => "load",
            ElementUseKind::Initialization => "initialization",
            ElementUseKind::InitOrAssign => "init_or_assign",
            ElementUseKind::PartialStore => "partial_store",
            ElementUseKind::Inout => "inout",
            ElementUseKind::IndirectIn => "indirect_in",
            ElementUseKind::Escape => "escape",
            ElementUseKind::SelfInit => "self_init",
            ElementUseKind::TypeOfSelf => "type_of_self",
            ElementUseKind::Return => "return",
            ElementUseKind::Isolation => "isolation",
        }
    }
}

/// One use of a run of elements.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct ElementUse {
    /// The user.
    pub inst: InstId,
    /// What it does.
    pub kind: ElementUseKind,
    /// The elements that it touches.
    pub elements: Range<u32>,
}

/// The memory or object of one `mark_uninitialized`.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct MemoryObject {
    /// The `mark_uninitialized`.
    pub mark: InstId,
    /// What it is.
    pub kind: ObjectKind,
    /// The variable's name.
    pub name: String,
    /// The type of what it holds.
    pub ty: Ty,
    /// Its elements.
    pub elements: Vec<Element>,
    /// The uses of its elements, in layout order.
    pub uses: Vec<ElementUse>,
    /// The instructions that destroy all of it, in layout order.
    pub releases: Vec<InstId>,
    /// The stores of what `super.init` or `self.init` returned, in layout order.
    pub stores_to_self: Vec<InstId>,
    /// The stored properties of `self`.
    pub(crate) fields: Vec<StoredProperty>,
    /// The declaration of the type of `self`.
    pub(crate) decl: Option<Arc<TypeDecl>>,
}

impl MemoryObject {
    /// The path of an element, such as `self.point.0`.
    pub fn path(&self, element: u32) -> String {
        format!("{}{}", self.name, self.elements.get(element as usize).map_or("", |it| &it.suffix))
    }

    /// All of its elements.
    pub fn all(&self) -> Range<u32> {
        0..self.elements.len() as u32
    }
}

/// Collects the element uses of each `mark_uninitialized`, in layout order.
///
/// # Errors
///
/// If an object is past a limit, or an `init` accessor that sets it is not declared.
#[salsa::tracked(returns(as_deref))]
pub fn element_uses<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
) -> Result<Vec<MemoryObject>, Diagnostic> {
    let _timer = crate::Timer::start(db, "element_uses");
    let types = TypeEnv::of(db, function);
    function
        .body(db)
        .insts_with(Opcode::MarkUninitialized)
        .map(|mark| object(&types, function, mark))
        .collect()
}

fn object<'db>(
    types: &TypeEnv<'db>,
    function: Function<'db>,
    mark: InstId,
) -> Result<MemoryObject, Diagnostic> {
    let (db, body) = (types.db(), function.body(types.db()));
    let (inst, storage) = (&body[mark], body[mark].operand());
    let kind = inst.flags().iter().next().map_or(ObjectKind::Variable, ObjectKind::of);
    let boxed = types.box_field(body.ty(storage).ty, 0).filter(|_| !body.ty(storage).is_address);
    let ty = boxed.map_or(body.ty(storage).ty, |field| field.ty);
    let Binding { name, is_let } = match kind {
        ObjectKind::Variable => Binding::of_variable(db, body, storage),
        ObjectKind::Result => Binding::of_result(types, function, mark)?,
        _ => Binding { name: "self".to_owned(), is_let: false },
    };
    let mut layout = Layout::new(types, function, kind, ty, is_let)
        .map_err(|fault| fault.diagnostic(db, ty, body.origin(mark)))?;
    // A struct of another module must be assigned as a whole, even if no field of it is known.
    let is_assigned_whole = || {
        inst.has(Flag::CrossModuleRootSelf)
            || (layout.decl.is_none() && is_written(db, function, mark))
    };
    if layout.has_properties && layout.elements.is_empty() && is_assigned_whole() {
        layout.make_single(ty);
    }
    let mut collector = Collector::new(types, function, kind, &layout, 0);
    body.results(mark).for_each(|marked| collector.collect(marked));
    let Collector { mut found, mut releases, mut stores_to_self, refusal, .. } = collector;
    match refusal {
        Some((capture, Refusal::TooDeep)) => {
            let message = format!(
                "autoclosures that capture `{name}` nest more than {} deep",
                limits::NESTING
            );
            return Err(Diagnostic::new(Code::Limit, body.origin(capture), message));
        }
        Some((assignment, Refusal::UnknownAccessor)) => {
            let question = "what this `init` accessor of {} initializes";
            return Err(types.unknown(ty, body.origin(assignment), question));
        }
        None => {}
    }
    if kind == ObjectKind::Result {
        let returns = body.insts_with(Opcode::Return);
        found.extend(returns.map(|inst| ElementUse {
            inst,
            kind: ElementUseKind::Return,
            elements: layout.all(),
        }));
    }
    found.sort_by_key(|it| it.inst);
    releases.sort_unstable();
    stores_to_self.sort_unstable();
    let Layout { elements, stored: fields, decl, .. } = layout;
    Ok(MemoryObject {
        mark,
        kind,
        name,
        ty,
        elements,
        uses: found,
        releases,
        stores_to_self,
        fields,
        decl,
    })
}

/// Whether anything is written to the memory of a mark.
fn is_written<'db>(db: &'db dyn Db, function: Function<'db>, mark: InstId) -> bool {
    let (body, paths, operands) =
        (function.body(db), access_paths(db, function), Operands::of(db, function));
    let mut all = body.results(mark).flat_map(|it| paths.uses_within(body, uses(db, function), it));
    all.any(|at| {
        body.ty(at.value(body)).is_address
            && matches!(operands.effect(at), MemoryEffect::Init | MemoryEffect::Assign)
    })
}

impl TypeDecl {
    /// The accessor of the property that an `assign_or_init` names.
    pub(crate) fn init_accessor(&self, db: &dyn Db, member: Name) -> Option<&InitAccessor> {
        self.init_accessors.iter().find(|it| it.property.as_str(db) == member.member_name(db))
    }
}
