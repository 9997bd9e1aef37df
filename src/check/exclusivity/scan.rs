//! Finds the accesses that begin, or that a closure makes, while a conflicting one is open.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Access, Actions, Index};
use super::places::{Action, Place, Places};
use super::summaries::{Capture, CaptureAccess, capture_accesses, capture_of};
use crate::Db;
use crate::analysis::dataflow::{FlowGraph, Max};
use crate::check::closures::{ClosureFlow, captured_addresses, forwarded_or_captured, is_noescape};
use crate::ir::{Argument, BlockId, Function, InstId, Opcode, ValueId};

/// Two accesses that may not be open together.
pub(super) struct Conflict {
    /// The one that was open.
    pub first: Access,
    /// The one that begins. Its instruction is a call if a closure makes it.
    pub second: Access,
    pub in_closure: Option<CaptureAccess>,
}

pub(super) fn find_conflicts(db: &dyn Db, function: Function<'_>) -> Vec<Conflict> {
    let body = function.body(db);
    let Some(entry) = body.entry().filter(|_| may_overlap(db, function)) else { return Vec::new() };
    let mut places = Places::new(db, function);
    let index = Index::new(body, &mut places);
    let changes = body.insts().filter(|&inst| index.change(body, inst).is_some());
    let graph = FlowGraph::new(db, function, entry, changes.map(|inst| body.block_of(inst)));
    let closed = index.nothing();
    let solution = graph.forward(closed, |block, open| {
        body.insts_of(block).for_each(|inst| index.apply(body, inst, open));
    });
    let mut scanner = Scanner {
        db,
        function,
        index: &index,
        places,
        closures: closure_flow(db, function),
        captures: FxHashMap::default(),
        footprints: FxHashMap::default(),
        conflicts: Vec::new(),
    };
    for block in body.blocks() {
        if let Some(open) = solution.entry(block) {
            scanner.scan(block, open.clone());
        }
    }
    scanner.conflicts
}

/// A look that needs no analysis, and that rules out most functions.
fn may_overlap(db: &dyn Db, function: Function<'_>) -> bool {
    let body = function.body(db);
    let may_access = |inst: InstId| {
        body[inst].as_call().is_some_and(|call| {
            captured_addresses(db, function, inst).next().is_some()
                || body.defined_by(call.callee(), Opcode::FunctionRef).is_none()
                || call.args().iter().any(|&it| is_noescape(db, body.ty(it).ty))
        })
    };
    body.blocks().any(|block| {
        let mut open = None;
        let overlaps = body.insts_of(block).any(|inst| match body[inst].opcode() {
            Opcode::BeginAccess => open.replace(inst).is_some(),
            Opcode::EndAccess => open.take() != body.defining_inst(body[inst].operand()),
            _ => open.is_some() && may_access(inst),
        });
        overlaps || open.is_some()
    })
}

/// Where the closures go that capture addresses.
fn closure_flow(db: &dyn Db, function: Function<'_>) -> ClosureFlow {
    let body = function.body(db);
    let closures = body
        .insts_with(Opcode::PartialApply)
        .filter(|&inst| captured_addresses(db, function, inst).next().is_some())
        .filter_map(|inst| body.result(inst));
    ClosureFlow::new(db, function, closures, |at| forwarded_or_captured(db, function, at))
}

/// The places that a call hands to closures, each with the argument that receives it.
type Captures = Rc<[(Place, Option<Capture>)]>;

struct Scanner<'a, 'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    index: &'a Index,
    places: Places<'db>,
    closures: ClosureFlow,
    /// What each closure that has been passed captures, also through other closures.
    captures: FxHashMap<ValueId, Captures>,
    /// Each [`Index::footprint`] that has been needed, since a closure may be called many times.
    footprints: FxHashMap<(Place, Capture), Actions>,
    conflicts: Vec<Conflict>,
}

impl Scanner<'_, '_> {
    fn scan(&mut self, block: BlockId, mut open: Actions) {
        let (body, index) = (self.function.body(self.db), self.index);
        for inst in body.insts_of(block) {
            if let Some(&leaf) = index.leaves.get(&inst) {
                // An access that a loop without an exit never ends is not its own rival.
                open.set(leaf..leaf + 1, Max(None));
                self.check(&open, &index.accesses[leaf as usize], None);
            } else if body[inst].as_call().is_some_and(|call| !call.is_partial())
                && !open.is_all(0..index.accesses.len() as u32, &Max(None))
            {
                self.check_call(&open, inst);
            }
            index.apply(body, inst, &mut open);
        }
    }

    /// Records the conflict that an access has, and says whether there is one.
    fn check(
        &mut self,
        open: &Actions,
        second: &Access,
        in_closure: Option<&CaptureAccess>,
    ) -> bool {
        let first = self.index.excluding(open, &second.place, second.action);
        self.conflicts.extend(first.map(|first| Conflict {
            first: first.clone(),
            second: second.clone(),
            in_closure: in_closure.cloned(),
        }));
        first.is_some()
    }

    fn check_call(&mut self, open: &Actions, call: InstId) {
        let (db, body) = (self.db, self.function.body(self.db));
        let mut groups = vec![Captures::from(self.direct_captures(call))];
        for (position, &value) in body[call].operands().iter().enumerate() {
            let is_called = position == 0 || is_noescape(db, body.ty(value).ty);
            if is_called && self.closures.reaches(value) {
                groups.push(self.captures_of(value));
            }
        }
        for (place, capture) in groups.iter().flat_map(|group| group.iter()) {
            // Other functions are read only where something of the variable is open.
            if self.index.excluding(open, place, Action::Modify).is_some() {
                self.check_capture(open, call, place, *capture);
            }
        }
    }

    fn check_capture(
        &mut self,
        open: &Actions,
        call: InstId,
        place: &Place,
        capture: Option<Capture>,
    ) {
        let Some(capture) = capture else {
            let second = Access { inst: call, action: Action::Modify, place: place.clone() };
            self.check(open, &second, None);
            return;
        };
        let accesses = capture_accesses(self.db, capture.function, capture.position);
        let footprint = self.footprints.entry((place.clone(), capture));
        let footprint = footprint.or_insert_with(|| self.index.footprint(place, accesses));
        if !self.index.collides(open, footprint) {
            return;
        }
        for access in accesses {
            let place = place.within(&access.parts);
            let second = Access { inst: call, action: access.action, place };
            if self.check(open, &second, Some(access)) {
                return;
            }
        }
    }

    fn direct_captures(&mut self, inst: InstId) -> Vec<(Place, Option<Capture>)> {
        let (db, function) = (self.db, self.function);
        let place = |argument: Argument| {
            let capture = capture_of(db, function.body(db), inst, argument);
            Some((self.places.of_address(argument.value)?, capture))
        };
        captured_addresses(db, function, inst).filter_map(place).collect()
    }

    fn captures_of(&mut self, closure: ValueId) -> Captures {
        if let Some(known) = self.captures.get(&closure) {
            return Rc::clone(known);
        }
        let body = self.function.body(self.db);
        let parts = self.closures.upstream(closure, &mut FxHashSet::default());
        let makers = parts.into_iter().filter_map(|value| body.defining_inst(value));
        let captures: Captures = makers.flat_map(|inst| self.direct_captures(inst)).collect();
        self.captures.insert(closure, Rc::clone(&captures));
        captures
    }
}
