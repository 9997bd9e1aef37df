//! Follows the `self` of a class's initializer, whose elements lie behind a reference.

use super::ElementUseKind::*;
use super::address::{Collector, Place};
use super::layout::{Layout, NodeId};
use crate::analysis::Use;
use crate::ir::{Flag, Opcode, ValueDef, ValueId};

impl Collector<'_, '_> {
    /// Collects from the memory that holds the reference until `super.init` or `self.init` takes it.
    pub fn reference_in_memory(&mut self, root: ValueId) {
        let mut addresses = vec![root];
        while let Some(address) = addresses.pop() {
            for &at in self.uses.of(address) {
                let inst = &self.body[at.inst];
                match inst.opcode() {
                    Opcode::BeginAccess => addresses.extend(self.body.result(at.inst)),
                    Opcode::EndAccess | Opcode::DeallocStack | Opcode::DebugValue => {}
                    Opcode::DestroyAddr => self.releases.push(at.inst),
                    Opcode::Load | Opcode::LoadBorrow => {
                        let is_taken = inst.opcode() == Opcode::Load && !inst.has(Flag::Copy);
                        self.body
                            .results(at.inst)
                            .for_each(|loaded| self.reference(loaded, is_taken));
                    }
                    Opcode::Store if self.is_original_self(inst.operand(), root) => {}
                    Opcode::Store => self.stores_to_self.push(at.inst),
                    // A factory initializer makes a new object, and the allocated one is freed.
                    Opcode::Assign if at.operand() == 1 && self.kind.is_replaced_self() => {
                        self.stores_to_self.push(at.inst);
                        self.record(at.inst, SelfInit, Layout::ROOT);
                    }
                    _ => self.record(at.inst, Escape, Layout::ROOT),
                }
            }
        }
    }

    /// Whether a value is the function's argument, or was only taken out of `memory`.
    fn is_original_self(&self, value: ValueId, memory: ValueId) -> bool {
        let body = self.body;
        let operand = |&value: &ValueId| {
            use Opcode::*;
            let inst = &body[body.defining_inst(value)?];
            matches!(
                inst.opcode(),
                Upcast
                    | UncheckedRefCast
                    | CopyValue
                    | MoveValue
                    | BeginBorrow
                    | Load
                    | BeginAccess
            )
            .then(|| inst.operand())
        };
        let is_argument = |value: ValueId| matches!(body[value].def(), ValueDef::Param(block, _) if Some(block) == body.entry());
        // The bound ends a circle of definitions, which unreachable code may have.
        std::iter::successors(Some(value), operand)
            .take(body.values().len())
            .any(|it| it == memory || is_argument(it))
    }

    /// Collects from the reference. `is_sole` says that the value holds the initializer's own
    /// reference and not a copy, so that consuming it gives the object up.
    pub fn reference(&mut self, root: ValueId, is_sole: bool) {
        let mut pending = vec![(root, is_sole)];
        while let Some((value, is_sole)) = pending.pop() {
            for &at in self.uses.of(value) {
                let result = self.body.result(at.inst);
                match self.body[at.inst].opcode() {
                    Opcode::Upcast
                    | Opcode::UncheckedRefCast
                    | Opcode::MarkUnresolvedNonCopyableValue => {
                        pending.extend(result.map(|result| (result, is_sole)));
                    }
                    Opcode::BeginBorrow | Opcode::CopyValue => {
                        pending.extend(result.map(|result| (result, false)))
                    }
                    _ => self.classify_reference(at, is_sole),
                }
            }
        }
    }

    fn classify_reference(&mut self, at: Use, is_sole: bool) {
        let (body, inst) = (self.body, &self.body[at.inst]);
        let kind = match inst.opcode() {
            // Looking up a method or the type reads no field. The call that follows is the use.
            Opcode::ClassMethod
            | Opcode::SuperMethod
            | Opcode::ObjCMethod
            | Opcode::ObjCSuperMethod => return,
            Opcode::ValueMetatype
            | Opcode::EndBorrow
            | Opcode::DebugValue
            | Opcode::StrongRetain => return,
            Opcode::DestroyValue | Opcode::StrongRelease => {
                return self.releases.extend(is_sole.then_some(at.inst));
            }
            Opcode::RefElementAddr if let Some(node) = self.own_field(at) => {
                return body
                    .results(at.inst)
                    .for_each(|address| self.address(address, Place::at(node)));
            }
            Opcode::AssignOrInit if at.operand() == 0 && self.layout.has_fields() => {
                return self.init_accessor(at.inst);
            }
            Opcode::PartialApply => return self.capture(at, Place::at(Layout::ROOT)),
            Opcode::MarkDependence if at.operand() == 1 && self.is_only_for_assignment(at.inst) => {
                return;
            }
            // Where an argument of `super.init` throws, the object is put back.
            Opcode::Store if is_sole && self.kind.is_replaced_self() => return,
            Opcode::Apply | Opcode::TryApply
                if is_sole
                    && self.kind.is_replaced_self()
                    && at.operand() + 1 == inst.operands().len() =>
            {
                SelfInit
            }
            _ if self.is_returned(at) => Return,
            _ => Load,
        };
        self.record(at.inst, kind, Layout::ROOT);
    }

    /// The stored property that a `ref_element_addr` names, unless a superclass declares it.
    fn own_field(&self, at: Use) -> Option<NodeId> {
        let owner = self.types.decl(self.body.ty(at.value(self.body)).ty)?;
        self.field(self.body[at.inst].member()?).filter(|_| Some(owner.name) == self.layout.owner)
    }
}
