//! The scopes and the owner of borrowed memory.

use super::{Owner, ScopeKind, Walk};
use crate::analysis::{Base, Definition, MemoryEffect, Use};
use crate::check::lifetime_dependence::flow::checked_mark;
use crate::check::lifetime_dependence::graph::{NodeId, Role};
use crate::ir::view::Enforcement;
use crate::ir::{InstId, Opcode, Projection, Trait, ValueId};
use crate::limits::NESTING;

/// Memory on the stack that one instruction fills, and that is then only read and destroyed.
pub(super) struct Filled {
    pub by: InstId,
    destroys: Vec<InstId>,
}

impl Walk<'_, '_> {
    /// The address that another is a part of or a mark on, unless it opens a scope.
    fn projected_from(&self, address: ValueId) -> Option<ValueId> {
        let inst = self.body.defining_inst(address)?;
        let (outer, projection) = self.body[inst].projection()?;
        let opens_scope = matches!(projection, Projection::Access | Projection::Borrow)
            || checked_mark(self.body, inst).is_some();
        (!opens_scope && self.body.ty(outer).is_address).then_some(outer)
    }

    /// Whether an address is that of a variable, or of a part of one, within no scope.
    pub(super) fn is_plain_address(&self, address: ValueId) -> bool {
        let all = std::iter::successors(Some(address), |&it| self.projected_from(it));
        let top = all.take(NESTING as usize).last().unwrap_or(address);
        let is_base = self.projected_operand(top).is_none_or(|it| !self.body.ty(it).is_address);
        is_base
            && match self.paths.path(top).and_then(|path| self.paths.base_kind(path)) {
                Some(Base::Stack) => self.is_variable(top),
                Some(Base::Yield) | None => false,
                Some(_) => true,
            }
    }

    pub(super) fn projected_operand(&self, value: ValueId) -> Option<ValueId> {
        Some(self.body[self.body.defining_inst(value)?].projection()?.0)
    }

    pub(super) fn memory(&mut self, address: ValueId, node: NodeId) {
        let Some(base) = self.paths.path(address).map(|path| self.paths.base(path)) else { return };
        match self.paths.base_kind(base) {
            Some(Base::Stack | Base::Argument) => {
                self.found.owners.push((Owner::Memory(base), node))
            }
            Some(Base::Box | Base::Class | Base::Tail) => {
                self.found.owners.push((Owner::Memory(base), node));
                // Several instructions may project one field, each from its own borrow.
                let mut above =
                    std::iter::successors(Some(address), |&it| self.projected_operand(it));
                if let Some(object) = above.find(|&it| !self.body.ty(it).is_address) {
                    self.above(object, node);
                }
            }
            // A global is immortal, and nothing is known of what a pointer points to.
            _ => {}
        }
    }

    pub(super) fn scoped_address(&mut self, address: ValueId, start: Definition, node: NodeId) {
        let Some(inst) = self.body.defining_inst(address) else { return };
        let data = &self.body[inst];
        if let Some(access) = data.as_begin_access() {
            let base = self.paths.path(address).and_then(|path| self.paths.base_kind(path));
            let kind = match base {
                _ if access.enforcement == Enforcement::Unsafe => ScopeKind::Alias,
                Some(Base::Class | Base::Tail | Base::Global(_)) => ScopeKind::SharedAccess,
                _ => ScopeKind::Access,
            };
            self.add_scope(kind, start, self.closing_users(address), address, node);
            self.above(access.address, node);
        } else if let Some(mark) = checked_mark(self.body, inst) {
            self.above(mark.base, node);
            self.add_contents(inst, node);
        } else if data.opcode() == Opcode::BeginApply {
            self.coroutine(inst, node);
        } else if let Some(borrow) = data.as_transfer() {
            self.add_scope(ScopeKind::Alias, start, self.closing_users(address), address, node);
            self.add_allocation(borrow.destination, node);
            self.above(borrow.source, node);
        } else if let Some((outer, _)) = data.projection() {
            self.above(outer, node);
        } else {
            self.temporary_slot(address, node);
        }
    }

    fn add_allocation(&mut self, slot: ValueId, inner: NodeId) {
        let Some(start) = Definition::of(self.body, slot) else { return };
        let ends = self.users(slot, |at| self.body[at.inst].opcode().has(Trait::FreesStack));
        let node = self.flow.graph.add(start, Role::Silent);
        self.flow.graph.link(node, inner);
        self.add_scope(ScopeKind::Alias, start, ends, slot, node);
    }

    fn writes_within(&self, slot: ValueId) -> impl Iterator<Item = Use> {
        let all = self.paths.uses_within(self.body, self.uses, slot);
        all.filter(|&at| self.operands.effect(at).is_write())
    }

    pub(super) fn filled(&self, slot: ValueId) -> Option<Filled> {
        let body = self.body;
        let destroys =
            |at: &Use| body[at.inst].opcode() == Opcode::DestroyAddr && at.value(body) == slot;
        let (destroys, writes): (Vec<Use>, Vec<Use>) = self.writes_within(slot).partition(destroys);
        let [only] = *writes else { return None };
        let fills = only.value(body) == slot && self.operands.effect(only) == MemoryEffect::Init;
        fills.then(|| Filled {
            by: only.inst,
            destroys: destroys.iter().map(|it| it.inst).collect(),
        })
    }

    /// Memory on the stack that no variable names. If it is [`Filled`], it is like a temporary object.
    fn temporary_slot(&mut self, slot: ValueId, node: NodeId) {
        let Some(Filled { by, destroys }) = self.filled(slot) else {
            return self.assembled_slot(slot, node);
        };
        let (fill, ty) = (&self.body[by], self.body.ty(slot).ty);
        let stored =
            fill.as_transfer().map(|it| it.source).filter(|&it| !self.body.ty(it).is_address);
        let original = fill.copied().or_else(|| self.copied_from(stored?));
        if original.is_none() && self.types.is_nonescapable(ty) == Some(true) {
            return self.assembled_slot(slot, node);
        }
        let start = fill.success_block().map_or(Definition::After(by), Definition::Entry);
        let kind = if original.is_some() { ScopeKind::Alias } else { ScopeKind::Temporary };
        self.flow.graph.nodes[node].definition = start;
        self.add_scope(kind, start, destroys, slot, node);
        self.add_allocation(slot, node);
        if let Some(original) = original {
            self.above(original, node);
        }
    }

    /// A temporary that cannot be made to last longer.
    fn assembled_slot(&mut self, slot: ValueId, node: NodeId) {
        // What is never written has no size, as `()` has none.
        if let Some(base) =
            self.paths.path(slot).filter(|_| self.writes_within(slot).next().is_some())
        {
            self.found.owners.push((Owner::Memory(base), node));
        }
    }
}
