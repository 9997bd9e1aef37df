//! What a low function needs of the rest of the program: functions, globals, the metadata of types,
//! and slots in that metadata.

use std::sync::Arc;

use super::specialize::{erased, erased_all};
use super::{Lowering, Step, unsupported};
use crate::ir::Flag;
use crate::ir::dispatch;
use crate::ir::{
    Body, InstId, Instance, Method, Name, Opcode, Origin, Ty, TyKind, TypeEnv, Wrapper,
    with_arguments,
};
use crate::verify::verify;
use crate::{Db, Diagnostic, Verification, lookup};

/// A table of functions, to which the first word of an object or a box points. A thick metatype is
/// such a pointer too. The first entry is what the last release calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Metadata {
    /// That of a class, or of another type that has a thick metatype.
    Type(Ty),
    /// That of a box, which is also what an existential that is not class-bound points to.
    Box {
        /// What it holds.
        payload: Ty,
        /// Whether it is in the frame of a function.
        is_on_stack: bool,
    },
}

/// A place in the [`Metadata`] of several types. Only the whole [`Program`](super::Program) tells
/// its index, so the code of a function reads that from data.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Slot {
    /// A method of a class and its subclasses, with the generic arguments of the call.
    Method(Ty, Method, Box<[Ty]>),
    /// A requirement of a protocol, with the generic arguments of the call.
    Requirement(Method, Box<[Ty]>),
    /// Destroys the fields that an object has beyond those of this class: `dealloc_partial_ref`.
    FieldsBelow(Ty),
    /// Copies the box of an existential, before a change to one that is shared.
    CopyBox,
}

impl Metadata {
    /// The metadata that a low instruction puts into an object or a box, or gives as a metatype.
    ///
    /// # Errors
    ///
    /// If only a run tells the type.
    pub fn of(db: &dyn Db, body: &Body, id: InstId) -> Result<Option<Metadata>, Diagnostic> {
        let (inst, types) = (&body[id], TypeEnv::new(db, None));
        let result = || body.result(id).map(|it| body.ty(it).ty);
        let boxed = |payload: Ty| Metadata::Box { payload, is_on_stack: inst.has(Flag::Stack) };
        let found = match inst.opcode() {
            Opcode::AllocRef => result().map(Metadata::Type),
            Opcode::AllocBox => {
                result().and_then(|it| types.box_field(it, 0)).map(|it| boxed(it.ty))
            }
            Opcode::InitExistentialAddr | Opcode::AllocExistentialBox => {
                inst.types().next_back().map(|it| boxed(it.ty.lowered_abstractly(db)))
            }
            Opcode::ValueMetatype if is_class(&types, body.ty(inst.operand()).ty) => None,
            Opcode::Metatype | Opcode::ValueMetatype => match result().map(|it| it.kind(db)) {
                Some(TyKind::Metatype(Some(crate::ir::MetatypeRepr::Thin), _)) => None,
                _ => result().map(|it| Metadata::Type(instance_type(db, it))),
            },
            _ => None,
        };
        match found {
            Some(Metadata::Type(ty) | Metadata::Box { payload: ty, .. })
                if matches!(ty.kind(db), TyKind::Opened(..))
                    && inst.opcode() != Opcode::AllocBox =>
            {
                let message =
                    format!("cannot compile `{}` of an opened type", inst.opcode().name());
                Err(unsupported(body.origin(id), message))
            }
            Some(Metadata::Type(ty)) => Ok(Some(Metadata::Type(erased(db, ty)))),
            found => Ok(found),
        }
    }

    /// A name for it that no other has.
    pub fn symbol(self, db: &dyn Db) -> String {
        match self {
            Metadata::Type(ty) => with_arguments(db, "ossein.type", &[ty]),
            Metadata::Box { payload, is_on_stack: false } => {
                with_arguments(db, "ossein.box", &[payload])
            }
            Metadata::Box { payload, is_on_stack: true } => {
                with_arguments(db, "ossein.stack_box", &[payload])
            }
        }
    }
}

/// Whether the values of a type are references to objects.
pub(super) fn is_class(types: &TypeEnv<'_>, ty: Ty) -> bool {
    match ty.kind(types.db()) {
        TyKind::Opened(..) => types.is_address_only(ty) == Some(false),
        _ => types.decl(ty).is_some_and(|decl| decl.is_class()),
    }
}

/// The type itself, or the one that it is the metatype of.
pub(super) fn instance_type(db: &dyn Db, ty: Ty) -> Ty {
    let ty = if let TyKind::Metatype(_, instance) = *ty.kind(db) { instance } else { ty };
    if let TyKind::Wrapped(Wrapper::DynamicSelf, class) = *ty.kind(db) { class } else { ty }
}

impl Slot {
    /// The slot through which a low instruction calls. A method is looked up at its call.
    ///
    /// # Errors
    ///
    /// If the tables or the instruction do not tell.
    pub fn of(db: &dyn Db, body: &Body, id: InstId) -> Result<Option<Slot>, Diagnostic> {
        let (inst, origin) = (&body[id], body.origin(id));
        if let Some(open) = inst.as_open_existential_addr(db) {
            return Ok(open.is_mutable.then_some(Slot::CopyBox));
        }
        if let (Opcode::DeallocPartialRef, &[_, metatype]) = (inst.opcode(), inst.operands()) {
            return match body.defining_inst(metatype).map(|it| body[it].opcode()) {
                Some(Opcode::Metatype) => {
                    Ok(Some(Slot::FieldsBelow(erased(db, instance_type(db, body.ty(metatype).ty)))))
                }
                Some(Opcode::ValueMetatype) => Ok(None),
                _ => {
                    Err(unsupported(origin, "cannot tell the class of this `dealloc_partial_ref`"))
                }
            };
        }
        let callee = inst.as_call().map(|call| call.callee());
        let lookup = callee.and_then(|it| Some((it, &body[body.defining_inst(it)?])));
        let Some((callee, lookup, method)) =
            lookup.and_then(|(it, lookup)| Some((it, lookup, lookup.method()?)))
        else {
            return Ok(None);
        };
        let args = || erased_all(db, &inst.generic_args().collect::<Vec<_>>());
        Ok(match lookup.opcode() {
            Opcode::WitnessMethod => Some(Slot::Requirement(method, args())),
            Opcode::ClassMethod => {
                let key = dispatch::slot(db, method, body.ty(callee).ty)
                    .map_err(|it| unsupported(origin, it))?;
                let class = erased(db, instance_type(db, body.ty(lookup.operand()).ty));
                if matches!(class.kind(db), TyKind::Opened(..)) {
                    return Err(unsupported(
                        origin,
                        "cannot compile `class_method` of an opened type",
                    ));
                }
                Some(Slot::Method(class, key, args()))
            }
            _ => None,
        })
    }

    /// A name for it that no other has.
    pub fn symbol(&self, db: &dyn Db) -> String {
        let named = |method: &Method, args: &[Ty]| {
            let signature = method.signature.map_or("", |it| it.as_str(db));
            with_arguments(db, &format!("ossein.slot.{} {signature}", method.name.as_str(db)), args)
        };
        match self {
            Slot::Method(class, method, args) => named(method, &[&[*class][..], args].concat()),
            Slot::Requirement(method, args) => named(method, args),
            Slot::FieldsBelow(class) => with_arguments(db, "ossein.fields_below", &[*class]),
            Slot::CopyBox => "ossein.copy_box".to_owned(),
        }
    }
}

/// One thing that a function needs.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Reference {
    Function(Instance),
    Global(Name, Ty),
    Metadata(Metadata),
    Slot(Slot),
    /// A value of this formal type is put into this existential. `boxed` is the metadata that its
    /// requirements are then found in, unless that is the one of its class.
    Erasure {
        ty: Ty,
        existential: Ty,
        boxed: Option<Metadata>,
    },
}

/// What an instance needs, each at its first use. `None` if the module only declares it.
pub(crate) type References = Option<Arc<[(Reference, Origin)]>>;

#[salsa::tracked]
pub(super) fn references(
    db: &dyn Db,
    lowering: Lowering,
    instance: Instance,
) -> Result<References, Diagnostic> {
    let body = lowering.version(db, instance, Step::Low).map_err(Clone::clone)?.body(db);
    if lowering.0.pipeline(db).verification() == Verification::EachPass {
        for step in [Step::Specialized, Step::Expanded, Step::Optimized, Step::Low] {
            if let Some(error) =
                lowering.version(db, instance, step).ok().and_then(|it| verify(db, it).first())
            {
                let message = format!(
                    "in the step {step:?} of `@{}`: {}",
                    instance.symbol(db).as_str(db),
                    error.message
                );
                let names = lowering
                    .version(db, instance, step)
                    .map_err(Clone::clone)?
                    .body(db)
                    .printed_names();
                return Err(Diagnostic { message, ..error.clone() }.with_value_named(names));
            }
        }
    }
    let (mut found, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for id in body.insts() {
        let (inst, metadata) = (&body[id], Metadata::of(db, body, id)?);
        let written: smallvec::SmallVec<[Ty; 2]> = inst.types().map(|it| it.ty).collect();
        let other = match (inst.opcode(), &written[..]) {
            (Opcode::GlobalAddr, &[ty]) => {
                if inst
                    .symbol()
                    .and_then(|it| lookup::global(db, it))
                    .is_some_and(|it| it.has_static_initializer)
                {
                    return Err(unsupported(
                        body.origin(id),
                        "cannot compile a global with a static initializer",
                    ));
                }
                inst.symbol().map(|name| Reference::Global(name, ty))
            }
            (Opcode::InitExistentialMetatype, &[existential]) => {
                let ty = instance_type(db, body.ty(inst.operand()).ty);
                let own = (!is_class(&TypeEnv::new(db, None), ty)).then_some(Metadata::Type(ty));
                Some(Reference::Erasure { ty, existential, boxed: own })
            }
            (Opcode::InitExistentialRef, &[ty, existential])
            | (Opcode::AllocExistentialBox, &[existential, ty]) => {
                Some(Reference::Erasure { ty: erased(db, ty), existential, boxed: metadata })
            }
            (Opcode::InitExistentialAddr, &[ty]) => Some(Reference::Erasure {
                ty,
                existential: body.ty(inst.operand()).ty,
                boxed: metadata,
            }),
            _ => inst.instance().map(Reference::Function),
        };
        let all = [
            metadata.map(Reference::Metadata),
            Slot::of(db, body, id)?.map(Reference::Slot),
            other,
        ];
        found.extend(
            all.into_iter()
                .flatten()
                .filter(|it| seen.insert(it.clone()))
                .map(|it| (it, body.origin(id))),
        );
    }
    Ok((!body.is_empty()).then(|| found.into()))
}
