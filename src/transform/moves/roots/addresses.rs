//! The events that come of the uses of an address.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::gather::{Gatherer, Scope, View, copied_type, is_lending_mark, is_mark};
use super::{Action, EventPoint, Lender, Reason, RootKind, Source, Temporary};
use crate::analysis::{Base, MemoryEffect, Use, liveness};
use crate::ir::opcode::Trait;
use crate::ir::view::AccessKind;
use crate::ir::{Convention, InstId, Opcode, Projection, ValueDef, ValueId};

/// Whose memory a root is.
enum Owner {
    /// The function's: it destroys what is left.
    Function { starts_empty: bool },
    /// Somebody else's, who expects it full at these instructions.
    LentUntil(Vec<InstId>),
    /// An indirect result, which a return hands over.
    Result,
    /// Somebody else's, who lets the function read it up to these instructions.
    BorrowedUntil(Vec<InstId>),
    /// Somebody else's, who may look at any time.
    Shared,
}

impl Gatherer<'_> {
    pub(super) fn start_in_memory(&mut self, address: ValueId) {
        let owner = self.owner(address);
        let starts_empty = matches!(owner, Owner::Function { starts_empty: true } | Owner::Result);
        let mut view = self.add_root(address, RootKind::Memory { starts_empty });
        let is_lent =
            self.body.defining_inst(address).is_some_and(|it| is_lending_mark(&self.body[it]));
        match owner {
            Owner::Function { .. } if !is_lent => view.scope = self.lifetime(address),
            Owner::Result if !is_lent => {
                if let Some(exit) =
                    self.exits.iter().copied().find(|&it| self.body[it].opcode() == Opcode::Return)
                {
                    self.record(&view, Action::HandBack, exit);
                }
            }
            Owner::LentUntil(ends) if !is_lent => {
                for end in ends {
                    self.record(&view, Action::HandBack, end);
                }
            }
            owner => {
                view.lender = Some(Lender { value: address, path: view.path });
                if let Owner::BorrowedUntil(ends) = owner {
                    ends.into_iter().for_each(|end| _ = self.record(&view, Action::Expire, end));
                }
            }
        }
        self.pending.push(view);
    }

    fn owner(&self, mut address: ValueId) -> Owner {
        use Opcode::*;
        let users = |value: ValueId| self.uses.of(value).iter().map(|it| it.inst);
        loop {
            let ValueDef::Result(inst, position) = self.body[address].def() else {
                return self.owner_of_argument(address);
            };
            let data = &self.body[inst];
            match data.opcode() {
                MarkUnresolvedNonCopyableValue
                | MarkUninitialized
                | CopyableToMoveOnlyWrapperAddr => {
                    address = data.operand();
                }
                AllocStack => return Owner::Function { starts_empty: true },
                StoreBorrow => return Owner::BorrowedUntil(self.last_ends(inst)),
                BeginAccess
                    if data.as_begin_access().is_some_and(|it| it.kind == AccessKind::Modify) =>
                {
                    let ends = users(address).filter(|&it| self.body[it].opcode() == EndAccess);
                    return Owner::LentUntil(ends.collect());
                }
                BeginApply => {
                    let callee = data
                        .as_call()
                        .and_then(|it| self.body.ty(it.callee()).ty.as_function(self.db));
                    return match callee.and_then(|it| it.yields.get(position as usize)) {
                        Some(it) if it.convention.is_inout() => {
                            Owner::LentUntil(self.last_ends(inst))
                        }
                        Some(it) if it.convention == Convention::In => {
                            Owner::Function { starts_empty: false }
                        }
                        _ => Owner::BorrowedUntil(self.last_ends(inst)),
                    };
                }
                _ => return Owner::Shared,
            }
        }
    }

    fn owner_of_argument(&self, address: ValueId) -> Owner {
        match self.function.convention_of(self.db, address) {
            Some(Convention::Out) => Owner::Result,
            Some(Convention::In) => Owner::Function { starts_empty: false },
            Some(convention) if convention.is_inout() => Owner::LentUntil(self.exits.clone()),
            _ => Owner::Shared,
        }
    }

    /// For how long the function's own memory exists.
    fn lifetime(&self, address: ValueId) -> Option<Rc<Scope>> {
        match self.body.defining_inst(address) {
            Some(start) if self.body[start].opcode() == Opcode::AllocStack => {
                Some(self.scope(start, address, Opcode::DeallocStack))
            }
            _ => {
                Some(Rc::new(Scope { start: self.body.insts().next()?, ends: self.exits.clone() }))
            }
        }
    }

    pub(super) fn visit_address(&mut self, view: &View, operand: Use) {
        let (inst, data) = (operand.inst, &self.body[operand.inst]);
        let opcode = data.opcode();
        if let Some((result, projection)) = operand.projected(self.body) {
            return self.visit_projection(view, operand, result, projection);
        }
        let is_copy = operand.is_first() && copied_type(self.body, inst).is_some();
        match (opcode, self.body.result(inst)) {
            _ if opcode.has(Trait::Describes) || opcode.has(Trait::ClosesScope) => {}
            (Opcode::MarkDependence, _) => {}
            _ if opcode.has(Trait::Deallocates) => _ = self.record(view, Action::Deallocate, inst),
            (Opcode::DestroyAddr, _) => _ = self.record(view, Action::Destroy(view.value), inst),
            (Opcode::LoadBorrow, Some(borrow)) if !self.is_reborrowed(borrow) => {
                self.visit_load(
                    view,
                    inst,
                    borrow,
                    Some(self.scope(inst, borrow, Opcode::EndBorrow)),
                );
            }
            (Opcode::PartialApply, Some(closure))
                if self.operands.effect(operand) != MemoryEffect::Take =>
            {
                self.visit_capture(view, inst, closure);
            }
            _ if is_copy && self.is_noncopyable(view, inst) => self.visit_copy(view, operand),
            _ => self.visit_access(view, operand),
        }
    }

    fn visit_projection(
        &mut self,
        view: &View,
        operand: Use,
        result: ValueId,
        projection: Projection,
    ) {
        let (inst, data) = (operand.inst, &self.body[operand.inst]);
        match projection {
            // An enum is initialized when it gets its case, and an existential when it gets its type.
            Projection::Payload if data.opcode().has(Trait::PreparesInit) => {}
            Projection::Existential if data.opcode().has(Trait::PreparesInit) => {
                self.record(view, Action::Init, inst);
            }
            Projection::Payload | Projection::Existential => {
                self.open(view, operand, &[result], RootKind::Memory { starts_empty: false });
            }
            Projection::Marker if is_mark(data) => {
                self.pending.push(self.marked(view, inst, result))
            }
            Projection::Marker => {
                if data.opcode() == Opcode::DropDeinit {
                    self.roots[view.root].paths.drop_deinit(view.path);
                }
                self.pending.push(view.renamed(result));
            }
            Projection::Access => self.visit_formal_access(view, inst, result),
            Projection::Borrow => {
                let lender = view.lender.or(Some(Lender { value: result, path: view.path }));
                self.pending.push(View { lender, ..view.renamed(result) });
            }
            Projection::Field | Projection::Element => match self.projected(view, inst) {
                Some(field) => self.pending.push(field),
                None => self.visit_opaque_projection(view, operand),
            },
            _ => self.visit_opaque_projection(view, operand),
        }
    }

    fn visit_formal_access(&mut self, view: &View, inst: InstId, address: ValueId) {
        let scope = self.scope(inst, address, Opcode::EndAccess);
        let access = self.body[inst].as_begin_access();
        // The subject of a borrowing `switch` is in use throughout, whatever the cases do.
        if access.is_some_and(|it| it.kind == AccessKind::Read && it.has_no_nested_conflict) {
            let start = self.record(view, Action::Read, inst);
            for &end in &scope.ends {
                self.record_at(view, Action::Read, EventPoint::At(end), end, Some(start));
            }
        }
        self.pending.push(View { scope: Some(scope), ..view.renamed(address) });
    }

    fn visit_load(&mut self, view: &View, load: InstId, object: ValueId, scope: Option<Rc<Scope>>) {
        let source = Some(Source { address: view.value, path: view.path, load });
        self.look_through(load, View { source, scope, ..view.renamed(object) });
    }

    fn visit_copy(&mut self, view: &View, operand: Use) {
        let inst = operand.inst;
        if let Some(copy) = self.body.result(inst).filter(|&copy| !self.is_moved(view, copy)) {
            return self.visit_load(view, inst, copy, None);
        }
        let Some((temporary, scaffolding)) = self.read_only_temporary(view, inst) else {
            return self.take(view, operand);
        };
        let root = &mut self.roots[view.root];
        root.temporaries.push(Temporary { temporary, address: view.value });
        root.views.extend(&scaffolding);
        self.scaffolding.extend(scaffolding);
        self.record(view, Action::Read, inst);
        self.pending.push(view.renamed(temporary));
    }

    /// The temporary that a copy fills, if it is nameless and only read or copied from, with the
    /// instructions that keep it.
    fn read_only_temporary(&self, view: &View, copy: InstId) -> Option<(ValueId, Vec<InstId>)> {
        // As in Swift, a copy out of a slot that holds a borrowed object is always a consume.
        if self.body.defined_by(self.roots[view.root].value, Opcode::StoreBorrow).is_some() {
            return None;
        }
        let temporary = self.body[copy].as_transfer()?.destination;
        let allocation = self.body.defining_inst(temporary)?;
        let data = &self.body[allocation];
        if data.opcode() != Opcode::AllocStack || data.variable().is_some() {
            return None;
        }
        let mut scaffolding = vec![allocation];
        let addresses = self.access_paths().derived_from(temporary);
        for &operand in addresses.flat_map(|it| self.uses.of(it)) {
            let user = &self.body[operand.inst];
            let is_direct = operand.value(self.body) == temporary;
            match (user.opcode(), self.operands.effect(operand)) {
                (Opcode::DestroyAddr | Opcode::DeallocStack, _) if is_direct => {
                    scaffolding.push(operand.inst)
                }
                _ if operand.inst == copy => scaffolding.push(copy),
                // Swift moves an existential out of a variable to open it.
                (Opcode::OpenExistentialAddr, _) if view.lender.is_none() => return None,
                (_, MemoryEffect::None | MemoryEffect::Project | MemoryEffect::Read)
                    if !is_mark(user) && self.is_accessible(view.value, operand.inst) => {}
                _ => return None,
            }
        }
        Some((temporary, scaffolding))
    }

    /// Whether an instruction may use an address. Memory that others can reach may change as soon as
    /// the access to it has ended.
    fn is_accessible(&self, address: ValueId, inst: InstId) -> bool {
        let paths = self.access_paths();
        let base = paths.path(address).and_then(|path| paths.base_kind(path));
        let is_shared = !matches!(base, Some(Base::Stack | Base::Argument));
        let access = paths.enclosing_access(address).filter(|_| is_shared);
        access.and_then(|it| self.body.result(it)).is_none_or(|access| {
            let ends = self.uses.of(access).iter().map(|it| it.inst);
            let mut ends =
                ends.filter(|&it| self.body[it].opcode() == Opcode::EndAccess).peekable();
            ends.peek().is_none()
                || liveness(self.db, self.function, access).range.is_live_before(self.body, inst)
        })
    }

    /// A cast, or a field that is not known: all that happens within counts for the whole part.
    fn visit_opaque_projection(&mut self, view: &View, operand: Use) {
        self.record(view, Action::Read, operand.inst);
        let (body, uses, paths) = (self.body, self.uses, self.access_paths());
        let is_field =
            matches!(operand.projected(body), Some((_, Projection::Field | Projection::Element)));
        for inner in body.results(operand.inst).flat_map(|it| paths.uses_within(body, uses, it)) {
            match self.operands.effect(inner) {
                MemoryEffect::None | MemoryEffect::Project => {}
                MemoryEffect::Take if is_field && view.lender.is_none() => {
                    self.refuse(view, inner.inst, Reason::UnknownFields(body.ty(view.value).ty));
                }
                MemoryEffect::Take => self.take(view, inner),
                MemoryEffect::Read | MemoryEffect::Escape => {
                    self.access(view, Action::Read, inner.inst)
                }
                _ => self.access(view, Action::Modify, inner.inst),
            }
        }
    }

    /// A closure that holds the address needs the part wherever it may be called.
    fn visit_capture(&mut self, view: &View, capture: InstId, closure: ValueId) {
        self.record(view, Action::Read, capture);
        let mut seen = FxHashSet::default();
        let mut pending = vec![closure];
        while let Some(closure) = pending.pop() {
            for operand in self.uses.of(closure).iter().filter(|it| seen.insert(it.inst)) {
                let opcode = self.body[operand.inst].opcode();

                let holds_closure = opcode.projection().is_some_and(Projection::is_identity)
                    || opcode.has(Trait::ConvertsFunction)
                    || matches!(opcode, Opcode::PartialApply | Opcode::Enum);
                if holds_closure {
                    pending.extend(self.body.results(operand.inst));
                } else if !opcode.is_incidental_use() {
                    self.record(view, Action::Read, operand.inst);
                    self.record_ends(view, operand.inst, None);
                }
            }
        }
    }

    fn visit_access(&mut self, view: &View, operand: Use) {
        let inst = operand.inst;
        match self.operands.effect(operand) {
            MemoryEffect::None => {}
            MemoryEffect::Project => self.visit_opaque_projection(view, operand),
            MemoryEffect::Read | MemoryEffect::Escape => self.access(view, Action::Read, inst),
            // Unmarked code may empty shared memory, as a pointer's `move()` does.
            MemoryEffect::Take if view.lender.is_some_and(|it| !self.is_marked(it.value)) => {
                self.access(view, Action::Modify, inst);
            }
            MemoryEffect::Take => self.take(view, operand),
            MemoryEffect::Modify => self.access(view, Action::Modify, inst),
            MemoryEffect::Assign => {
                // These are the assignments that can be made to initialize.
                let data = &self.body[inst];
                let is_plain = data.as_store().is_some()
                    || data.as_copy_addr().is_some()
                    || data.as_assign().is_some()
                    || data.as_tuple_addr_constructor().is_some();
                self.record(
                    view,
                    if is_plain { Action::Assign(view.value) } else { Action::Modify },
                    inst,
                );
            }
            MemoryEffect::Init => {
                // A terminator has filled its result only on its first edge.
                let success = self.body[inst].success_block();
                let first = success.and_then(|block| self.body.insts_of(block).next());
                self.record_at(
                    view,
                    Action::Init,
                    first.map_or(EventPoint::At(inst), EventPoint::Before),
                    inst,
                    None,
                );
            }
        }
    }

    fn is_marked(&self, value: ValueId) -> bool {
        self.body.defining_inst(value).is_some_and(|inst| is_mark(&self.body[inst]))
    }

    /// Records an access, which a coroutine or a borrow holds until it ends.
    fn access(&mut self, view: &View, action: Action, inst: InstId) {
        let event = self.record(view, action, inst);
        self.record_ends(view, inst, Some(event).filter(|_| action == Action::Read));
    }

    fn record_ends(&mut self, view: &View, inst: InstId, since: Option<usize>) {
        if matches!(self.body[inst].opcode(), Opcode::BeginApply | Opcode::LoadBorrow) {
            for end in self.last_ends(inst) {
                self.record_at(view, Action::Read, EventPoint::At(end), end, since);
            }
        }
    }
}
