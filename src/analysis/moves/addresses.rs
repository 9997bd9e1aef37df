//! The events that come of the uses of an address.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::gather::{Gatherer, Scope, View, copied_type, is_lending_mark, is_mark};
use super::{Action, Lender, Point, Source, StandIn, Storage};
use crate::analysis::{MemoryEffect, Use};
use crate::ir::{Convention, Flag, InstId, Opcode, ValueDef, ValueId};

/// Whose memory a root is.
enum Tenure {
    /// The function's: it destroys what is left.
    Own { starts_empty: bool },
    /// Somebody else's, who expects it full at these instructions.
    Until(Vec<InstId>),
    /// An indirect result, which a return hands over.
    Result,
    /// Somebody else's, who may look at any time.
    Shared,
}

impl Gatherer<'_> {
    pub(super) fn start_in_memory(&mut self, address: ValueId) {
        let tenure = self.tenure(address);
        let starts_empty = matches!(tenure, Tenure::Own { starts_empty: true } | Tenure::Result);
        let mut view = self.add_root(address, Storage::Memory { starts_empty });
        let is_lent =
            self.body.defining_inst(address).is_some_and(|it| is_lending_mark(&self.body[it]));
        match tenure {
            Tenure::Own { .. } if !is_lent => view.scope = self.lifetime(address),
            Tenure::Result if !is_lent => {
                if let Some(exit) =
                    self.exits.iter().copied().find(|&it| self.body[it].opcode() == Opcode::Return)
                {
                    self.record(&view, Action::HandBack, exit);
                }
            }
            Tenure::Until(ends) if !is_lent => {
                for end in ends {
                    self.record(&view, Action::HandBack, end);
                }
            }
            _ => view.lender = Some(Lender { value: address, path: view.path }),
        }
        self.pending.push(view);
    }

    fn tenure(&self, mut address: ValueId) -> Tenure {
        use Opcode::*;
        let users = |value: ValueId| self.uses.of(value).iter().map(|it| it.inst);
        loop {
            let ValueDef::Result(inst, position) = self.body[address].def() else {
                return self.tenure_of_argument(address);
            };
            let data = &self.body[inst];
            match data.opcode() {
                MarkUnresolvedNonCopyableValue
                | MarkUninitialized
                | CopyableToMoveOnlyWrapperAddr => {
                    address = data.operand();
                }
                AllocStack => return Tenure::Own { starts_empty: true },
                BeginAccess if data.has(Flag::Modify) => {
                    let ends = users(address).filter(|&it| self.body[it].opcode() == EndAccess);
                    return Tenure::Until(ends.collect());
                }
                BeginApply => {
                    let callee = self.body.ty(data.operand()).ty.as_function(self.db);
                    return match callee.and_then(|it| it.yields.get(position as usize)) {
                        Some(it) if it.convention.is_inout() => Tenure::Until(self.last_ends(inst)),
                        Some(it) if it.convention == Convention::In => {
                            Tenure::Own { starts_empty: false }
                        }
                        _ => Tenure::Shared,
                    };
                }
                _ => return Tenure::Shared,
            }
        }
    }

    fn tenure_of_argument(&self, address: ValueId) -> Tenure {
        match self.function.convention_of(self.db, address) {
            Some(Convention::Out) => Tenure::Result,
            Some(Convention::In) => Tenure::Own { starts_empty: false },
            Some(convention) if convention.is_inout() => Tenure::Until(self.exits.clone()),
            _ => Tenure::Shared,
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
        use Opcode::*;
        let (inst, data) = (operand.inst, &self.body[operand.inst]);
        let is_first = operand.operand() == 0;
        match (data.opcode(), self.body.result(inst)) {
            (DebugValue | MarkFunctionEscape | EndAccess | EndBorrow | InitEnumDataAddr, _) => {}
            (MarkDependence, _) if !is_first => {}
            (DeallocStack | DeinitExistentialAddr, _) => {
                _ = self.record(view, Action::Deallocate, inst)
            }
            (DestroyAddr, _) => _ = self.record(view, Action::Destroy(view.value), inst),
            (InitExistentialAddr, _) => _ = self.record(view, Action::Init, inst),
            (MarkUnresolvedNonCopyableValue, Some(marked)) => {
                self.pending.push(self.marked(view, inst, marked));
            }
            (BeginAccess, Some(access)) => {
                let scope = self.scope(inst, access, EndAccess);
                // The subject of a borrowing `switch` is in use throughout, whatever the cases do.
                if data.has(Flag::Read) && data.has(Flag::NoNestedConflict) {
                    let start = self.record(view, Action::Read, inst);
                    for &end in &scope.ends {
                        self.record_at(view, Action::Read, Point::At(end), end, Some(start));
                    }
                }
                self.pending.push(View { scope: Some(scope), ..view.renamed(access) });
            }
            (DropDeinit, Some(plain)) => {
                self.roots[view.root].paths.disarm(view.path);
                self.pending.push(view.renamed(plain));
            }
            (StoreBorrow, Some(borrowed)) => {
                let lender = view.lender.or(Some(Lender { value: borrowed, path: view.path }));
                self.pending.push(View { lender, ..view.renamed(borrowed) });
            }
            (
                MoveOnlyWrapperToCopyableAddr
                | CopyableToMoveOnlyWrapperAddr
                | MarkUninitialized
                | MarkDependence,
                Some(same),
            ) => self.pending.push(view.renamed(same)),
            (StructElementAddr | TupleElementAddr, _) => match self.projected(view, inst) {
                Some(field) => self.pending.push(field),
                None => self.visit_opaque_projection(view, operand),
            },
            (UncheckedTakeEnumDataAddr | OpenExistentialAddr, Some(payload)) => {
                self.open(view, operand, &[payload], Storage::Memory { starts_empty: false });
            }
            (LoadBorrow, Some(borrow)) if !self.is_reborrowed(borrow) => {
                self.visit_load(view, inst, borrow, Some(self.scope(inst, borrow, EndBorrow)));
            }
            (PartialApply, Some(closure))
                if self.operands.effect(operand) != MemoryEffect::Take =>
            {
                self.visit_capture(view, inst, closure);
            }
            _ if is_first
                && copied_type(self.body, inst).is_some()
                && self.is_noncopyable(view, inst) =>
            {
                self.visit_copy(view, operand);
            }
            _ => self.visit_access(view, operand),
        }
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
        let Some((temporary, scaffolding)) = self.stand_in(view, inst) else {
            return self.take(view, operand);
        };
        let root = &mut self.roots[view.root];
        root.stand_ins.push(StandIn { temporary, address: view.value });
        root.views.extend(&scaffolding);
        self.scaffolding.extend(scaffolding);
        self.record(view, Action::Read, inst);
        self.pending.push(view.renamed(temporary));
    }

    /// The temporary that a copy fills, if it is nameless and only read or copied from, with the
    /// instructions that keep it.
    fn stand_in(&self, view: &View, copy: InstId) -> Option<(ValueId, Vec<InstId>)> {
        let temporary = self.body[copy].as_transfer()?.destination;
        let allocation = self.body.defining_inst(temporary)?;
        let data = &self.body[allocation];
        if data.opcode() != Opcode::AllocStack || data.variable().is_some() {
            return None;
        }
        let mut scaffolding = vec![allocation];
        for operand in self.uses_within(temporary) {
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
                    if !is_mark(user) => {}
                _ => return None,
            }
        }
        Some((temporary, scaffolding))
    }

    /// The uses of an address and of its projections.
    fn uses_within(&self, address: ValueId) -> Vec<Use> {
        let mut all = self.uses.of(address).to_vec();
        let mut next = 0;
        while let Some(&operand) = all.get(next) {
            if self.operands.effect(operand) == MemoryEffect::Project {
                all.extend(self.body.results(operand.inst).flat_map(|it| self.uses.of(it)));
            }
            next += 1;
        }
        all
    }

    /// A cast, or a field that is not known: all that happens within counts for the whole part.
    fn visit_opaque_projection(&mut self, view: &View, operand: Use) {
        self.record(view, Action::Read, operand.inst);
        for inner in
            self.body.results(operand.inst).flat_map(|it| self.uses_within(it)).collect::<Vec<_>>()
        {
            match self.operands.effect(inner) {
                MemoryEffect::None | MemoryEffect::Project => {}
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
        use Opcode::*;
        self.record(view, Action::Read, capture);
        let mut seen = FxHashSet::default();
        let mut pending = vec![closure];
        while let Some(closure) = pending.pop() {
            for operand in self.uses.of(closure).iter().filter(|it| seen.insert(it.inst)) {
                match self.body[operand.inst].opcode() {
                    DestroyValue | EndBorrow | DebugValue | DeallocStack => {}
                    CopyValue
                    | BeginBorrow
                    | MoveValue
                    | ConvertFunction
                    | ConvertEscapeToNoEscape
                    | MarkDependence
                    | PartialApply
                    | Enum => pending.extend(self.body.results(operand.inst)),
                    _ => {
                        self.record(view, Action::Read, operand.inst);
                        self.record_ends(view, operand.inst, None);
                    }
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
                let is_plain = matches!(
                    self.body[inst].opcode(),
                    Opcode::Store
                        | Opcode::CopyAddr
                        | Opcode::ExplicitCopyAddr
                        | Opcode::Assign
                        | Opcode::TupleAddrConstructor
                );
                self.record(
                    view,
                    if is_plain { Action::Assign(view.value) } else { Action::Modify },
                    inst,
                );
            }
            MemoryEffect::Init => {
                // A terminator has filled its result only on its first edge.
                let success = self.body.successors(self.body.block_of(inst)).next();
                let success = success.filter(|_| self.body[inst].opcode().is_terminator());
                let first = success.and_then(|block| self.body.insts_of(block).next());
                self.record_at(
                    view,
                    Action::Init,
                    first.map_or(Point::At(inst), Point::Before),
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
                self.record_at(view, Action::Read, Point::At(end), end, since);
            }
        }
    }
}
