//! Finds the accesses that begin, or that a closure makes, while a conflicting one is open.
//!
//! The state is one leaf per access. The leaves are sorted by place, so those within a place are a
//! range, and a question costs a logarithm however many accesses are open.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::{Action, Part, Place, Places, Storage};
use super::summaries::{Capture, CaptureAccess, capture_accesses, capture_of};
use crate::Db;
use crate::analysis::dataflow::{FlowGraph, LeafMap, Max};
use crate::check::closures::{ClosureFlow, captured_addresses, forwarded_or_captured, is_noescape};
use crate::ir::{Argument, BlockId, Body, Function, InstId, Opcode, ValueId};

/// A `begin_access` that is checked.
#[derive(Clone)]
pub(super) struct Access {
    pub inst: InstId,
    pub action: Action,
    pub place: Place,
}

/// Two accesses that may not be open together.
pub(super) struct Conflict {
    /// The one that was open.
    pub first: Access,
    /// The one that begins. Its instruction is a call if a closure makes it.
    pub second: Access,
    pub in_closure: Option<CaptureAccess>,
}

/// What each access is doing, if it may be open.
type Open = LeafMap<Max<Option<Action>>>;

pub(super) fn find_conflicts(db: &dyn Db, function: Function<'_>) -> Vec<Conflict> {
    let body = function.body(db);
    let Some(entry) = body.entry().filter(|_| may_overlap(db, function)) else { return Vec::new() };
    let mut places = Places::new(db, function);
    let index = Index::new(body, &mut places);
    let changes = body.insts().filter(|&inst| index.change(body, inst).is_some());
    let graph = FlowGraph::new(db, function, entry, changes.map(|inst| body.block_of(inst)));
    let closed = Open::new(index.accesses.len() as u32, Max(None));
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

/// A place in the tree of those that are accessed.
type NodeId = u32;

/// The leaves of the accesses to a place, which are followed by those to its parts.
#[derive(Clone, Default)]
struct Node {
    own: Range<u32>,
    end: u32,
}

/// The accesses of a function, by place.
#[derive(Default)]
struct Index {
    /// In the order of their leaves.
    accesses: Vec<Access>,
    leaves: FxHashMap<InstId, u32>,
    roots: FxHashMap<Storage, NodeId>,
    children: FxHashMap<(NodeId, Part), NodeId>,
    nodes: Vec<Node>,
}

impl Index {
    fn new(body: &Body, places: &mut Places<'_>) -> Self {
        let mut index = Index::default();
        let mut routes = Vec::new();
        for inst in body.insts_with(Opcode::BeginAccess) {
            if let Some((action, place)) = Action::of(body, inst).zip(places.of_access(inst)) {
                routes.push((index.add_route(&place), Access { inst, action, place }));
            }
        }
        routes.sort_by(|a, b| a.0.cmp(&b.0));
        for (leaf, (route, access)) in (0..).zip(routes) {
            for (depth, &id) in route.iter().enumerate() {
                let node = &mut index.nodes[id as usize];
                if node.end == 0 {
                    node.own = leaf..leaf;
                }
                node.own.end += u32::from(depth + 1 == route.len());
                node.end = leaf + 1;
            }
            index.leaves.insert(access.inst, leaf);
            index.accesses.push(access);
        }
        index
    }

    /// The nodes from a place's storage down to the place.
    fn add_route(&mut self, place: &Place) -> Vec<NodeId> {
        let mut add_node = || {
            self.nodes.push(Node::default());
            self.nodes.len() as NodeId - 1
        };
        let mut node = *self.roots.entry(place.storage).or_insert_with(&mut add_node);
        let mut route = vec![node];
        for &part in &place.parts {
            node = *self.children.entry((node, part)).or_insert_with(&mut add_node);
            route.push(node);
        }
        route
    }

    /// The leaf of the access that an instruction begins or ends, and its state afterwards.
    fn change(&self, body: &Body, inst: InstId) -> Option<(u32, Option<Action>)> {
        let (access, action) = match body[inst].opcode() {
            Opcode::BeginAccess => (inst, Action::of(body, inst)),
            Opcode::EndAccess => (body.defining_inst(body[inst].operand())?, None),
            _ => return None,
        };
        Some((*self.leaves.get(&access)?, action))
    }

    fn apply(&self, body: &Body, inst: InstId, open: &mut Open) {
        if let Some((leaf, action)) = self.change(body, inst) {
            open.set(leaf..leaf + 1, Max(action));
        }
    }

    /// An open access to a place, to one around it or to one within it, that excludes an action.
    fn excluding(
        &self,
        open: &Open,
        storage: Storage,
        parts: &[Part],
        action: Action,
    ) -> Option<&Access> {
        let find = |leaves| {
            let (leaf, _) = open.find(leaves, |it| it.0.is_some_and(|it| it.excludes(action)))?;
            Some(&self.accesses[leaf as usize])
        };
        let mut id = *self.roots.get(&storage)?;
        for &part in parts {
            if let Some(outer) = find(self.nodes[id as usize].own.clone()) {
                return Some(outer);
            }
            id = *self.children.get(&(id, part))?;
        }
        let node = &self.nodes[id as usize];
        find(node.own.start..node.end)
    }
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
    conflicts: Vec<Conflict>,
}

impl Scanner<'_, '_> {
    fn scan(&mut self, block: BlockId, mut open: Open) {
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
    fn check(&mut self, open: &Open, second: &Access, in_closure: Option<&CaptureAccess>) -> bool {
        let Access { action, ref place, .. } = *second;
        let first = self.index.excluding(open, place.storage, &place.parts, action);
        self.conflicts.extend(first.map(|first| Conflict {
            first: first.clone(),
            second: second.clone(),
            in_closure: in_closure.cloned(),
        }));
        first.is_some()
    }

    fn check_call(&mut self, open: &Open, call: InstId) {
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
            if self.index.excluding(open, place.storage, &place.parts, Action::Modify).is_some() {
                self.check_capture(open, call, place, *capture);
            }
        }
    }

    fn check_capture(
        &mut self,
        open: &Open,
        call: InstId,
        place: &Place,
        capture: Option<Capture>,
    ) {
        let mut second = Access { inst: call, action: Action::Modify, place: place.clone() };
        let Some(capture) = capture else {
            self.check(open, &second, None);
            return;
        };
        for access in capture_accesses(self.db, capture.function, capture.position) {
            second.action = access.action;
            second.place.parts.truncate(place.parts.len());
            second.place.parts.extend_from_slice(&access.parts);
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
