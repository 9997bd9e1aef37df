//! Classifies what is done at the addresses within an object.

use std::ops::Range;

use super::ElementUseKind::{self, *};
use super::ObjectKind;
use super::collector::{Collector, Refusal};
use crate::analysis::{MemoryEffect, Split, Use};
use crate::ir::view::StoreKind;
use crate::ir::{Convention, Inst, InstId, Opcode, Projection, Trait, ValueId};

/// What an address points to.
#[derive(Clone)]
pub(super) struct Place {
    pub elements: Range<u32>,
    /// It is all of the object.
    pub is_whole: bool,
    /// It points into an element, at a field of a struct or at an enum's payload.
    pub is_inside: bool,
}

impl Collector<'_, '_> {
    /// Collects from the address of the whole object, or from that of one of its stored properties.
    pub fn address(&mut self, root: ValueId, property: Option<Range<u32>>) {
        let (body, kind) = (self.body, self.kind);
        let has_properties = property.is_none() && self.layout.has_properties;
        let is_followed = |inst: &Inst, projection| match projection {
            Projection::Access => true,
            Projection::Marker => inst.opcode() != Opcode::MarkUninitialized,
            // No part of `self` can be had before the delegation.
            _ if kind == ObjectKind::DelegatingSelf || has_properties => false,
            Projection::Field | Projection::Element => true,
            Projection::Payload => !inst.opcode().has(Trait::PreparesInit),
            _ => false,
        };
        for address in self.paths.derived_through(self.body, root, is_followed) {
            let place = self.place(root, property.as_ref(), address);
            for &at in self.uses.of(address) {
                let inst = &body[at.inst];
                match at.projected(body) {
                    Some((_, projection)) if is_followed(inst, projection) => {}
                    Some((field, Projection::Field))
                        if let Some(elements) = inst.member().and_then(|it| self.property(it))
                            && has_properties =>
                    {
                        self.address(field, Some(elements));
                    }
                    _ => self.classify(at, &place),
                }
            }
        }
    }

    fn place(&self, root: ValueId, property: Option<&Range<u32>>, address: ValueId) -> Place {
        let elements = property.cloned().unwrap_or_else(|| self.layout.all());
        let paths = self.paths.path(root).zip(self.paths.path(address));
        let Some((outer, inner)) = paths.filter(|(outer, inner)| outer != inner) else {
            return Place { elements, is_whole: property.is_none(), is_inside: false };
        };
        let written = Some(self.body.ty(root).ty).filter(|it| !it.has_unknown(self.types.db()));
        let ty = written
            .or_else(|| Some(self.layout.stored_at(&elements)?.ty))
            .unwrap_or(self.body.ty(root).ty);
        match self.paths.leaves_as(self.types, ty, outer, inner, Split::Tuples) {
            Ok(leaves) if leaves.range.end as usize <= elements.len() => Place {
                elements: elements.start + leaves.range.start..elements.start + leaves.range.end,
                is_whole: false,
                is_inside: !leaves.is_exact,
            },
            _ => Place { elements, is_whole: false, is_inside: true },
        }
    }

    fn classify(&mut self, at: Use, place: &Place) {
        let (body, inst) = (self.body, &self.body[at.inst]);
        let write = |kind| if place.is_inside { PartialStore } else { kind };
        let kind = match inst.opcode() {
            Opcode::MarkFunctionEscape => Escape,
            Opcode::DebugValue | Opcode::InitEnumDataAddr => return,
            Opcode::DestroyAddr if place.is_whole => return self.releases.push(at.inst),
            Opcode::AssignOrInit if at.is_self_argument(body) && self.layout.has_properties => {
                return self.init_accessor(at.inst);
            }
            Opcode::PartialApply => return self.capture(at, place),
            _ if at.is_dependence_base(body) && self.is_only_for_assignment(at.inst) => return,
            _ if self.asks_for_isolation(at.inst) => Isolation,
            _ if inst.as_load().is_some() && self.is_only_for_assignment(at.inst) => return,
            _ if self.is_type_of_self(at.inst) => TypeOfSelf,
            _ if inst.as_store().is_some_and(|it| it.kind == StoreKind::Unqualified) => {
                write(Initialization)
            }
            opcode if opcode.has(Trait::PreparesInit) => write(Initialization),
            _ => match self.operands.effect(at) {
                MemoryEffect::None => return,
                MemoryEffect::Init => write(Initialization),
                MemoryEffect::Assign => write(InitOrAssign),
                effect => self.other_use(at, place, effect),
            },
        };
        self.record(at.inst, kind, place.elements.clone());
    }

    /// The kind of a use that is no plain write.
    fn other_use(&self, at: Use, place: &Place, effect: MemoryEffect) -> ElementUseKind {
        let (db, inst) = (self.types.db(), &self.body[at.inst]);
        match inst.opcode() {
            _ if place.is_whole && self.is_returned(at) => Return,
            _ if self.kind == ObjectKind::DelegatingSelf => Escape,
            _ if inst.as_call().is_some() => self.passed(at, place),
            Opcode::AddressToPointer => Inout,
            _ if let Some(opened) = inst.as_open_existential_addr(db) => {
                if opened.is_mutable {
                    Inout
                } else {
                    Load
                }
            }
            Opcode::DestroyAddr => Escape,
            _ if matches!(effect, MemoryEffect::Read | MemoryEffect::Take) => Load,
            _ => Escape,
        }
    }

    /// What a call does with an address that it does not initialize.
    fn passed(&self, at: Use, place: &Place) -> ElementUseKind {
        let is_self = self.layout.has_properties && place.is_whole;
        match self.operands.convention(at) {
            Some(Convention::In | Convention::InGuaranteed | Convention::InCxx) => IndirectIn,
            // This is how `defer` captures, and it cannot change a `let`.
            Some(Convention::InoutAliasable) if self.layout.elements.iter().all(|it| it.is_let) => {
                IndirectIn
            }
            // A mutating method may be called on a `self` that has `let` properties.
            Some(convention) if convention.is_inout() && !is_self => Inout,
            _ => Escape,
        }
    }

    /// `assign_or_init` writes what its accessor initializes, and reads what that accesses.
    pub fn init_accessor(&mut self, inst: InstId) {
        let (db, layout) = (self.types.db(), self.layout);
        let assignment = self.body[inst].as_assign_or_init();
        let accessor =
            assignment.and_then(|it| layout.decl.as_ref()?.init_accessor(db, it.property));
        let Some(accessor) = accessor else {
            return self.refusal = Some((inst, Refusal::UnknownAccessor));
        };
        let own = accessor.initializes.is_empty().then_some(&accessor.property);
        let written = accessor.initializes.iter().chain(own).map(|name| (name, InitOrAssign));
        for (&name, kind) in written.chain(accessor.accesses.iter().map(|name| (name, Load))) {
            match layout.property(name) {
                Some(elements) => self.record(inst, kind, elements),
                None => self.record_whole(inst, Escape),
            }
        }
    }
}
