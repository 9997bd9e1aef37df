//! Enums and existentials, whose payloads are roots of their own.
//!
//! Raw SIL opens a borrow of an enum in the same way whether or not a payload is consumed. So the
//! payloads are walked first, and what happens to them decides what happens to the enum.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::gather::{Gatherer, Scope, View};
use super::{Action, Container, EventPoint, Lender, PartId, Root, RootKind};
use crate::analysis::Use;
use crate::ir::{BlockId, ValueId};

/// A use that exposes payloads.
pub(super) struct Opening {
    view: View,
    operand: Use,
    /// The view of all of each payload.
    payloads: Vec<View>,
}

impl Gatherer<'_> {
    /// Makes roots of the payloads that a use exposes.
    pub fn open(&mut self, view: &View, operand: Use, values: &[ValueId], storage: RootKind) {
        let mut payloads = Vec::new();
        for &value in values {
            let mut inner = self.add_root(value, storage);
            inner.lender = view.lender.map(|it| Lender { path: PartId::WHOLE, ..it });
            let opening = self.body[operand.inst].as_open_existential_addr(self.db);
            inner.is_in_immutable_opening =
                view.is_in_immutable_opening || opening.is_some_and(|it| !it.is_mutable);
            inner.scope = view.scope.as_ref().and_then(|outer| self.narrowed(outer, value));
            self.roots[inner.root].container = Some(Container { root: view.root, path: view.path });
            self.pending.push(inner.clone());
            payloads.push(inner);
        }
        self.openings.push(Opening { view: view.clone(), operand, payloads });
    }

    /// The part of a scope that a value's definition dominates.
    fn narrowed(&self, outer: &Scope, value: ValueId) -> Option<Rc<Scope>> {
        let (body, home) = (self.body, self.body.defining_block(value)?);
        let start = body.insts_of(home).find(|_| body.defining_inst(value).is_none());
        let start = start.or_else(|| super::next_inst(body, body.defining_inst(value)?))?;
        let mut ends = Vec::new();
        let mut seen = FxHashSet::from_iter([home]);
        let mut pending = vec![start];
        while let Some(first) = pending.pop() {
            let block = body.block_of(first);
            let is_inside = |next: BlockId| next != home && self.tree.dominates(home, next);
            let end = outer.ends.get(outer.ends.partition_point(|&end| end < first));
            match end.filter(|&&end| body.block_of(end) == block) {
                Some(&end) => ends.push(end),
                None if body.successors(block).all(is_inside) => {
                    let new = body.successors(block).filter(|&next| seen.insert(next));
                    pending.extend(new.filter_map(|next| body.insts_of(next).next()));
                }
                None => ends.extend(body.terminator(block)),
            }
        }
        ends.sort_unstable();
        Some(Rc::new(Scope { start, ends }))
    }

    /// Decides whether an opening consumes, now that its payloads have been walked.
    pub fn settle(&mut self, Opening { view, operand, payloads }: Opening) {
        let is_memory = self.body.ty(view.value).is_address;
        if payloads.iter().any(|it| is_consumed(&self.roots[it.root])) {
            payloads.iter().for_each(|it| self.record_scope_ends(it, Action::Destroy(it.value)));
            self.take(&view, operand);
        } else if is_memory {
            self.record(&view, Action::Read, operand.inst);
            payloads.iter().for_each(|payload| self.repeat_events(payload.root, &view));
        } else {
            for payload in &payloads {
                self.record_scope_ends(payload, Action::Expire);
                make_borrowed(&mut self.roots[payload.root]);
            }
            self.lend(&view, operand);
        }
    }

    fn record_scope_ends(&mut self, payload: &View, action: Action) {
        for &end in payload.scope.iter().flat_map(|scope| &scope.ends) {
            self.record_at(payload, action, EventPoint::Before(end), end, None);
        }
    }

    /// What is done to a payload that stays in place is done to its container too.
    fn repeat_events(&mut self, payload: usize, container: &View) {
        for event in self.roots[payload].events.clone() {
            let action = if event.action.is_change() { Action::Modify } else { event.action };
            self.record_at(container, action, event.point, event.inst, None);
        }
    }
}

/// Whether a payload is moved out, or destroyed in memory and not replaced.
fn is_consumed(payload: &Root) -> bool {
    let has = |test: fn(Action) -> bool| payload.events.iter().any(|it| test(it.action));
    let is_destroyed = has(|it| matches!(it, Action::Destroy(_))) && !has(|it| it == Action::Init);
    payload.takes().next().is_some() || (payload.storage.is_memory() && is_destroyed)
}

/// The destroys of a borrowed payload are those of its copies, which will be gone.
fn make_borrowed(payload: &mut Root) {
    payload.storage = RootKind::Borrowed;
    let destroys = payload.events.iter_mut().filter(|it| matches!(it.action, Action::Destroy(_)));
    destroys.for_each(|event| event.action = Action::Describe);
}
