//! The accesses of a function, as the leaves of a dataflow state.
//!
//! The leaves are sorted by place, so those within a place are a range, and a question costs a
//! logarithm however many accesses are open.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::places::{Action, Part, Place, Places, Storage};
use super::summaries::CaptureAccess;
use crate::analysis::dataflow::{LeafMap, Max};
use crate::ir::{Body, InstId, Opcode};

/// A `begin_access` that is checked.
#[derive(Clone)]
pub(super) struct Access {
    pub inst: InstId,
    pub action: Action,
    pub place: Place,
}

/// For each access, what it does if it may be open, or what a closure does to its place.
pub(super) type Actions = LeafMap<Max<Option<Action>>>;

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
pub(super) struct Index {
    /// In the order of their leaves.
    pub accesses: Vec<Access>,
    pub leaves: FxHashMap<InstId, u32>,
    roots: FxHashMap<Storage, NodeId>,
    children: FxHashMap<(NodeId, Part), NodeId>,
    nodes: Vec<Node>,
}

impl Index {
    pub fn new(body: &Body, places: &mut Places<'_>) -> Self {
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
    pub fn change(&self, body: &Body, inst: InstId) -> Option<(u32, Option<Action>)> {
        let (access, action) = match body[inst].opcode() {
            Opcode::BeginAccess => (inst, Action::of(body, inst)),
            Opcode::EndAccess => (body.defining_inst(body[inst].operand())?, None),
            _ => return None,
        };
        Some((*self.leaves.get(&access)?, action))
    }

    pub fn apply(&self, body: &Body, inst: InstId, open: &mut Actions) {
        if let Some((leaf, action)) = self.change(body, inst) {
            open.set(leaf..leaf + 1, Max(action));
        }
    }

    /// The state in which no access is open.
    pub fn nothing(&self) -> Actions {
        Actions::new(self.accesses.len() as u32, Max(None))
    }

    /// The leaves of the accesses to a place, to those around it and to those within it.
    fn rivals(&self, place: &Place) -> SmallVec<[Range<u32>; 4]> {
        let (mut rivals, mut parts) = (SmallVec::new(), place.parts.iter());
        let mut next = self.roots.get(&place.storage);
        while let Some(&id) = next {
            let (node, part) = (&self.nodes[id as usize], parts.next());
            rivals.push(node.own.start..if part.is_some() { node.own.end } else { node.end });
            next = part.and_then(|&part| self.children.get(&(id, part)));
        }
        rivals
    }

    /// An open access that excludes an action on a place.
    pub fn excluding(&self, open: &Actions, place: &Place, action: Action) -> Option<&Access> {
        let excludes = |it: &Max<Option<Action>>| it.0.is_some_and(|it| it.excludes(action));
        let (leaf, _) = self.rivals(place).into_iter().find_map(|it| open.find(it, excludes))?;
        Some(&self.accesses[leaf as usize])
    }

    /// What a closure that has captured a place does to the place of each access.
    pub fn footprint(&self, captured: &Place, accesses: &[CaptureAccess]) -> Actions {
        let (mut footprint, mut accesses) = (self.nothing(), Vec::from_iter(accesses));
        accesses.sort_by_key(|it| it.action);
        for access in accesses {
            for leaves in self.rivals(&captured.within(&access.parts)) {
                footprint.set(leaves, Max(Some(access.action)));
            }
        }
        footprint
    }

    /// Whether an open access excludes what a closure does. Each side skips to the other's next
    /// leaf, so this costs the smaller of the two.
    pub fn collides(&self, open: &Actions, footprint: &Actions) -> bool {
        let next = |actions: &Actions, from, least| {
            let leaves = from..self.accesses.len() as u32;
            actions.find(leaves, |it| it.0 >= Some(least)).map(|(leaf, _)| leaf)
        };
        [(open, footprint), (footprint, open)].into_iter().any(|(changing, other)| {
            let mut from = 0;
            while let Some(changed) = next(changing, from, Action::Modify)
                && let Some(touched) = next(other, changed, Action::Read)
            {
                if touched == changed {
                    return true;
                }
                from = touched;
            }
            false
        })
    }
}
