//! Follows the `self` of a class's initializer, whose elements lie behind a reference.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::ElementUseKind::*;
use super::address::Place;
use super::collector::Collector;
use crate::analysis::Use;
use crate::ir::view::LoadKind;
use crate::ir::{Inst, Opcode, Projection, Trait, TyKind, ValueId};

impl Collector<'_, '_> {
    /// Collects from the memory that holds the reference until `super.init` or `self.init` takes it.
    pub fn reference_in_memory(&mut self, root: ValueId) {
        let body = self.body;
        for address in self
            .paths
            .derived_through(self.body, root, |_, projection| projection == Projection::Access)
        {
            for &at in self.uses.of(address) {
                let inst = &body[at.inst];
                match inst.opcode() {
                    Opcode::BeginAccess
                    | Opcode::EndAccess
                    | Opcode::DeallocStack
                    | Opcode::DebugValue => {}
                    Opcode::DestroyAddr => self.releases.push(at.inst),
                    _ if let Some((load, loaded)) = inst.as_load().zip(body.result(at.inst)) => {
                        self.reference(
                            loaded,
                            !matches!(load.kind, LoadKind::Copy | LoadKind::Borrow),
                        );
                    }
                    _ if let Some(store) = inst.as_store() => {
                        if !self.is_original_self(store.source, root) {
                            self.stores_to_self.push(at.inst);
                        }
                    }
                    // A factory initializer makes a new object, and the allocated one is freed.
                    Opcode::Assign if at.is_destination(body) && self.kind.is_replaced_self() => {
                        self.stores_to_self.push(at.inst);
                        self.record_whole(at.inst, SelfInit);
                    }
                    _ if self.asks_for_isolation(at.inst) => self.record_whole(at.inst, Isolation),
                    _ => self.record_whole(at.inst, Escape),
                }
            }
        }
    }

    /// Whether a value is the function's argument, or was only taken out of `memory`.
    fn is_original_self(&self, value: ValueId, memory: ValueId) -> bool {
        let (body, paths) = (self.body, self.paths);
        let object = paths.path(value).map_or(value, |path| paths.value(path));
        match body.defining_inst(object) {
            Some(inst) => {
                body[inst].as_load().is_some_and(|it| paths.path(it.address) == paths.path(memory))
            }
            None => body.defining_block(object) == body.entry(),
        }
    }

    /// Collects from the reference. `is_sole` says that the value holds the initializer's own
    /// reference and not a copy, so that consuming it gives the object up.
    pub fn reference(&mut self, root: ValueId, is_sole: bool) {
        let forwards = |inst: &Inst, projection| match projection {
            Projection::Marker => inst.opcode() == Opcode::MarkUnresolvedNonCopyableValue,
            _ => projection == Projection::RefCast,
        };
        let is_alias = |inst: &Inst, projection| {
            forwards(inst, projection)
                || matches!(projection, Projection::Borrow | Projection::Copy)
        };
        let forwarded: FxHashSet<ValueId> =
            self.paths.derived_through(self.body, root, forwards).collect();
        for value in self.paths.derived_through(self.body, root, is_alias) {
            for &at in self.uses.of(value) {
                if !at.projected(self.body).is_some_and(|it| is_alias(&self.body[at.inst], it.1)) {
                    self.classify_reference(at, is_sole && forwarded.contains(&value));
                }
            }
        }
    }

    fn classify_reference(&mut self, at: Use, is_sole: bool) {
        let (body, inst) = (self.body, &self.body[at.inst]);
        // Looking up a method or the type reads no field. The call that follows is the use.
        let ignored = [Trait::LooksUpMethod, Trait::ClosesScope, Trait::Copies];
        let is_given_up = is_sole && self.kind.is_replaced_self();
        let kind = match inst.opcode() {
            Opcode::ValueMetatype | Opcode::DebugValue => return,
            opcode if ignored.iter().any(|&it| opcode.has(it)) => return,
            opcode if opcode.has(Trait::Destroys) => {
                if is_sole {
                    self.releases.push(at.inst);
                }
                return;
            }
            _ if let Some((address, elements)) = self.own_property(at) => {
                return self.address(address, Some(elements));
            }
            Opcode::AssignOrInit if at.is_self_argument(body) && self.layout.has_properties => {
                return self.init_accessor(at.inst);
            }
            Opcode::PartialApply => {
                let whole = Place { elements: self.layout.all(), is_whole: true, is_inside: false };
                return self.capture(at, &whole);
            }
            _ if at.is_dependence_base(body) && self.is_only_for_assignment(at.inst) => return,
            _ if self.asks_for_isolation(at.inst) => Isolation,
            // Where an argument of `super.init` throws, the object is put back.
            Opcode::Store if is_given_up => return,
            Opcode::Apply | Opcode::TryApply if is_given_up && at.is_self_argument(body) => {
                SelfInit
            }
            _ if self.is_returned(at) => Return,
            _ => Load,
        };
        self.record_whole(at.inst, kind);
    }

    /// The address and the elements of the stored property that a `ref_element_addr` names, unless a
    /// superclass declares it.
    fn own_property(&self, at: Use) -> Option<(ValueId, Range<u32>)> {
        let (db, body) = (self.types.db(), self.body);
        let (address, Projection::ClassField) = at.projected(body)? else { return None };
        let TyKind::Nominal { name, .. } =
            *body.ty(at.value(body)).ty.without_move_only(db).kind(db)
        else {
            return None;
        };
        let elements = self.property(body[at.inst].member()?)?;
        (Some(name) == self.layout.owner).then_some((address, elements))
    }
}
