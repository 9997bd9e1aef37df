//! Tears down an object that may be only partly built.

use super::check::Release;
use super::emit::Emitter;
use super::flags::ControlFlags;
use super::flow::replaced_leaf;
use crate::analysis::dataflow::Availability;
use crate::analysis::{MemoryObject, ObjectKind};
use crate::ir::{
    BuiltinKind, Cursor, Flag, Immediate, Inst, MetatypeRepr, Opcode, SilType, Ty, TyKind, TypeEnv,
    ValueId,
};

/// How a release holds the object.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holder {
    Address,
    Box,
    Reference,
}

impl Holder {
    pub fn of(types: &TypeEnv<'_>, ty: SilType) -> Holder {
        match ty {
            _ if ty.is_address => Holder::Address,
            _ if types.box_field(ty.ty, 0).is_some() => Holder::Box,
            _ => Holder::Reference,
        }
    }

    /// The address of a box's contents, or else the value itself.
    pub fn open(self, cursor: &mut Cursor<'_, '_>, held: ValueId) -> ValueId {
        match self {
            Holder::Box => {
                cursor.value(Inst::new(Opcode::ProjectBox, [held]).with(Immediate::Index(0)))
            }
            _ => held,
        }
    }
}

/// What to do in place of one release.
pub(super) struct Teardown<'a> {
    pub object: &'a MemoryObject,
    pub release: &'a Release,
    /// The release as it was.
    pub original: &'a Inst,
    pub holder: Holder,
    /// The object is an instance of a class, whose memory must be freed too.
    pub is_instance: bool,
    /// The object has an actor's built-in state, which is set up before any field.
    pub has_actor_state: bool,
}

impl Teardown<'_> {
    /// Whether all may be initialized, in which case the release must stay an ordinary one: others
    /// may have got a reference by then.
    fn may_be_whole(&self) -> bool {
        (self.is_instance || self.holder == Holder::Box) && self.release.contents.may_be_full()
    }

    /// The elements whose flags [`emit`](Self::emit) tests. `is_trivial` tells those that need no destroy.
    pub fn tested(&self, is_trivial: impl Fn(u32) -> bool) -> impl Iterator<Item = u32> {
        let needs_all = self.may_be_whole() && !self.object.kind.is_replaced_self();
        let call = self.object.all().next_back().filter(|_| self.object.kind.is_replaced_self());
        let elements = self
            .release
            .contents
            .undecided()
            .filter(move |&it| needs_all || Some(it) == call || !is_trivial(it));
        elements.chain(
            (self.release.replaced == Availability::Partial).then(|| replaced_leaf(self.object)),
        )
    }

    pub fn emit(&self, emitter: &mut Emitter<'_, '_>, flags: &ControlFlags) {
        let as_before =
            |emitter: &mut Emitter<'_, '_>| _ = emitter.cursor().push(self.original.clone());
        let last = self.object.all().next_back().filter(|_| self.object.kind.is_replaced_self());
        if let Some(call) = last {
            let replaced = replaced_leaf(self.object);
            emitter.choose(
                flags,
                call,
                self.release.contents.get(call),
                |emitter, has_delegated| {
                    match has_delegated {
                        false => self.piecewise(emitter, flags),
                        // A delegation that fails has consumed the object.
                        true => emitter.choose(
                            flags,
                            replaced,
                            self.release.replaced,
                            |emitter, is_replaced| {
                                if is_replaced {
                                    as_before(emitter)
                                } else {
                                    self.free_box(emitter)
                                }
                            },
                        ),
                    }
                },
            );
        } else if self.may_be_whole() {
            emitter.if_all(flags, self.object.all(), |emitter, is_whole| {
                if is_whole { as_before(emitter) } else { self.piecewise(emitter, flags) }
            });
        } else {
            self.piecewise(emitter, flags);
        }
    }

    fn piecewise(&self, emitter: &mut Emitter<'_, '_>, flags: &ControlFlags) {
        if !self.is_instance && self.release.contents.is_empty() {
            return self.free_box(emitter);
        }
        let held = self.holder.open(&mut emitter.cursor(), self.original.operand());
        if self.is_instance {
            let instance = if self.holder == Holder::Reference {
                held
            } else {
                emitter.cursor().load(Flag::Take, held)
            };
            self.free_instance(emitter, flags, instance);
        } else if self.object.fields.is_empty() {
            emitter.destroy(flags, held, &self.release.contents);
        } else {
            self.destroy_fields(emitter, flags, held);
        }
        self.free_box(emitter);
    }

    fn destroy_fields(&self, emitter: &mut Emitter<'_, '_>, flags: &ControlFlags, owner: ValueId) {
        emitter.destroy_properties(flags, owner, &self.object.fields, &self.release.contents);
    }

    /// Destroys the fields that this initializer has set. `dealloc_partial_ref` destroys those of
    /// the subclasses, and frees the memory without a `deinit`.
    fn free_instance(
        &self,
        emitter: &mut Emitter<'_, '_>,
        flags: &ControlFlags,
        mut instance: ValueId,
    ) {
        let ty = self.object.ty;
        if emitter.editor.ty(instance).ty != ty {
            instance = emitter.cursor().cast(Opcode::UncheckedRefCast, instance, ty.object());
        }
        if self.has_actor_state || !self.release.contents.is_empty() {
            let is_ossa = emitter.editor.header().is_ossa;
            let borrowed = if is_ossa {
                emitter.cursor().unary(Opcode::BeginBorrow, instance)
            } else {
                instance
            };
            self.destroy_fields(emitter, flags, borrowed);
            if self.has_actor_state {
                emitter.cursor().builtin(BuiltinKind::DestroyDefaultActor, &[borrowed]);
            }
            if is_ossa {
                emitter.cursor().effect(Opcode::EndBorrow, borrowed);
            }
        }
        free_partial(emitter, instance, self.object.kind == ObjectKind::DelegatingSelfAllocated);
    }

    fn free_box(&self, emitter: &mut Emitter<'_, '_>) {
        if self.holder == Holder::Box {
            emitter.cursor().effect(Opcode::DeallocBox, self.original.operand());
        }
    }
}

/// `dealloc_partial_ref`. Before a delegation no class has set any field, so the dynamic type counts.
pub(super) fn free_partial(emitter: &mut Emitter<'_, '_>, instance: ValueId, is_delegating: bool) {
    let ty = Ty::new(
        emitter.editor.db(),
        TyKind::Metatype(Some(MetatypeRepr::Thick), emitter.editor.ty(instance).ty),
    );
    let inst = if is_delegating {
        Inst::new(Opcode::ValueMetatype, [instance])
    } else {
        Inst::new(Opcode::Metatype, [])
    };
    let metatype = emitter.cursor().value(inst.with(Immediate::Type(ty.object())));
    emitter.cursor().push(Inst::new(Opcode::DeallocPartialRef, [instance, metatype]));
}
