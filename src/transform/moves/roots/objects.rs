//! The events that come of the uses of an object.

use smallvec::SmallVec;

use super::gather::{Gatherer, View, is_lending_mark};
use super::{Action, Borrower, EventPoint, Lender, Loan, PartId, Reason, RootKind};
use crate::analysis::{OperandOwnership, Use};
use crate::ir::{InstId, Opcode, Ownership, Projection, ValueId};

/// What makes two loans that last for a whole scope the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct ScopeLoan {
    root: usize,
    path: PartId,
    start: InstId,
    load: Option<InstId>,
    is_guaranteed: bool,
}

impl Gatherer<'_> {
    pub(super) fn start_object(&mut self, value: ValueId, storage: RootKind) {
        let mut view = self.add_root(value, storage);
        if storage == RootKind::Borrowed {
            view.lender = Some(Lender { value, path: view.path });
            for end in self.borrows.scope_ends(value) {
                self.record(&view, Action::Expire, end.inst);
            }
        }
        self.pending.push(view);
    }

    pub(super) fn visit_object(&mut self, view: &View, operand: Use) {
        let (inst, data) = (operand.inst, &self.body[operand.inst]);
        let kind = self.operands.ownership(operand);
        let is_borrowed = self.ownerships.of(view.value) == Ownership::Guaranteed;
        let is_root = view.value == self.roots[view.root].value;
        match (data.opcode(), self.body.result(inst)) {
            (Opcode::EndBorrow, _) if is_root => {}
            (Opcode::EndBorrow, _) => self.roots[view.root].views.push(inst),
            (Opcode::DestroyValue, _) => {
                self.roots[view.root].views.push(inst);
                if self.roots[view.root].storage == RootKind::Owned {
                    self.record(view, Action::Destroy(view.value), inst);
                }
            }
            (Opcode::BeginBorrow, Some(borrow)) if !self.is_reborrowed(borrow) => {
                let scope = Some(self.scope(inst, borrow, Opcode::EndBorrow));
                self.look_through(inst, View { scope, ..view.renamed(borrow) });
            }
            (Opcode::CopyValue, Some(copy)) if self.is_noncopyable(view, inst) => {
                if view.source.is_some() && self.is_moved(view, copy) {
                    self.take(view, operand);
                } else {
                    self.look_through(inst, view.renamed(copy));
                }
            }
            (_, Some(marked)) if is_lending_mark(data) => {
                self.look_through(inst, self.marked(view, inst, marked));
            }
            _ if matches!(
                data.opcode().projection(),
                Some(Projection::Field | Projection::Element)
            ) =>
            {
                match self.projected(view, inst) {
                    Some(field) => self.visit_fields(view, inst, [field]),
                    None => self.lend(view, operand),
                }
            }
            (Opcode::DestructureStruct | Opcode::DestructureTuple, _) if is_borrowed => {
                self.visit_destructure(view, operand);
            }
            (Opcode::SwitchEnum | Opcode::UncheckedEnumData, _)
                if is_borrowed
                    && self.types.is_noncopyable(self.body.ty(view.value).ty) != Some(false) =>
            {
                self.open(view, operand, &self.borrows.forwarded_to(operand), RootKind::Owned);
            }
            _ if is_root && kind == OperandOwnership::Reborrow => {}
            _ if kind.is_consuming() => self.take(view, operand),
            _ => self.lend(view, operand),
        }
    }

    /// Goes on with the view that an instruction makes. If a variable is loaded for nothing, as in
    /// `_ = x`, that is a use all the same.
    pub(super) fn look_through(&mut self, inst: InstId, view: View) {
        let is_end = |it: &Use| {
            matches!(self.body[it.inst].opcode(), Opcode::EndBorrow | Opcode::DestroyValue)
        };
        if view.source.is_some() && self.uses.of(view.value).iter().all(is_end) {
            self.record(&view, Action::Read, inst);
        }
        self.roots[view.root].views.push(inst);
        self.pending.push(view);
    }

    pub(super) fn is_reborrowed(&self, borrow: ValueId) -> bool {
        let mut uses = self.uses.of(borrow).iter();
        uses.any(|&it| self.operands.ownership(it) == OperandOwnership::Reborrow)
    }

    /// Whether a copy out of memory is a move: something other than a destroy consumes it. Where
    /// nothing may be moved it is a view, so that the error points at what consumes it.
    pub(super) fn is_moved(&self, view: &View, copy: ValueId) -> bool {
        view.lender.is_none()
            && self.uses.of(copy).iter().any(|&it| {
                let user = &self.body[it.inst];
                user.opcode() != Opcode::DestroyValue
                    && !is_lending_mark(user)
                    && self.operands.ownership(it).is_consuming()
            })
    }

    fn visit_destructure(&mut self, view: &View, operand: Use) {
        let Some(parts) = self.types.parts(self.body.ty(view.value).ty) else {
            return self.lend(view, operand);
        };
        let fields = self.body.results(operand.inst).zip(parts).enumerate();
        let fields: Vec<View> = fields
            .map(|(index, (value, part))| self.field_view(view, index, part.name, value))
            .collect();
        self.visit_fields(view, operand.inst, fields);
    }

    fn visit_fields(&mut self, view: &View, inst: InstId, fields: impl IntoIterator<Item = View>) {
        self.roots[view.root].views.push(inst);
        for field in fields {
            if self.ownerships.of(field.value) == Ownership::None {
                self.add_loan(&field, Borrower::Trivial(field.value), inst, inst, None);
            } else {
                self.pending.push(field);
            }
        }
    }

    /// Records a use that leaves the part where it is.
    pub(super) fn lend(&mut self, view: &View, operand: Use) {
        use OperandOwnership::{GuaranteedForwarding, InteriorPointer, PointerEscape};
        let (inst, kind) = (operand.inst, self.operands.ownership(operand));
        let is_derived = matches!(kind, GuaranteedForwarding | InteriorPointer);
        let borrower =
            if is_derived { Borrower::Guaranteed(operand) } else { Borrower::Any(operand) };
        let outlasts_user = match kind {
            GuaranteedForwarding => !self.borrows.forwarded_to(operand).is_empty(),
            _ => matches!(kind, InteriorPointer | PointerEscape),
        };
        if kind == OperandOwnership::Borrow && self.borrows.is_borrowing(inst) {
            let ends = self.last_ends(inst);
            if ends.iter().any(|&end| !self.tree.precedes(self.body, inst, end)) {
                return self.lend_to_phi(view, operand);
            }
            let ends = ends.into_iter().map(EventPoint::At).collect();
            self.add_loan(view, borrower, inst, inst, Some(ends));
        } else if let Some(scope) = view.scope.clone().filter(|_| outlasts_user) {
            let (root, path, load) = (view.root, view.path, view.source.map(|it| it.load));
            let key = ScopeLoan { root, path, start: scope.start, load, is_guaranteed: is_derived };
            let next = self.roots[root].loans.len();
            // With a borrow for each use, many uses in a scope with many ends would be quadratic.
            let loan = *self.scope_loans.entry(key).or_insert(next);
            if loan == next {
                let ends = scope.ends.iter().copied().map(EventPoint::Before).collect();
                self.add_loan(view, borrower, inst, scope.start, Some(ends));
            } else {
                self.record_use(view, Action::Read, inst);
                self.roots[root].loans[loan].sharers.push(operand);
            }
        } else {
            self.add_loan(view, borrower, inst, inst, None);
        }
    }

    /// A borrow that ends together with others cannot be made anew, so it must be of a root that
    /// outlives it anyway.
    fn lend_to_phi(&mut self, view: &View, operand: Use) {
        if self.roots[view.root].storage == RootKind::Borrowed {
            self.add_loan(view, Borrower::Any(operand), operand.inst, operand.inst, None);
        } else {
            self.refuse(view, operand.inst, Reason::SharedReborrow);
        }
    }

    /// The instructions that end the scope which a borrowing instruction opens, past any reborrows.
    pub(super) fn last_ends(&self, borrow: InstId) -> Vec<InstId> {
        let mut pending = self.borrows.ends_of_borrow(borrow);
        let mut seen = rustc_hash::FxHashSet::default();
        let mut ends = Vec::new();
        while let Some(end) = pending.pop() {
            match end.phi(self.body) {
                Some(phi) if seen.insert(phi) => pending.extend(self.borrows.scope_ends(phi)),
                Some(_) => {}
                None => ends.push(end.inst),
            }
        }
        ends
    }

    /// Without `ends`, the loan is for the instant of its user.
    fn add_loan(
        &mut self,
        view: &View,
        borrower: Borrower,
        user: InstId,
        start: InstId,
        ends: Option<SmallVec<[EventPoint; 1]>>,
    ) {
        let is_debug = self.body[user].opcode() == Opcode::DebugValue;
        let event =
            self.record_use(view, if is_debug { Action::Describe } else { Action::Read }, user);
        let since = if start == user {
            event
        } else {
            self.record_at(view, Action::Read, EventPoint::At(start), user, None)
        };
        for &end in ends.iter().flatten() {
            self.record_at(view, Action::Read, end, end.inst(), Some(since));
        }
        let ends = ends.unwrap_or_else(|| [EventPoint::At(user)].into());
        let loan = Loan {
            borrower,
            sharers: Vec::new(),
            path: view.path,
            source: view.source,
            start,
            ends,
            event,
        };
        self.roots[view.root].loans.push(loan);
    }
}
