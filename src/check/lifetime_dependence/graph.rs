//! The dependence graph of a function.
//!
//! A node is a value, a version of a variable, or a scope. An edge says that whatever its start
//! depends on must also last through all uses of its end.

use la_arena::{Arena, Idx};
use smallvec::SmallVec;

use crate::analysis::Definition;
use crate::ir::InstId;

pub(super) type NodeId = Idx<Node>;

pub(super) struct Node {
    /// Where it comes into being. That dominates its uses.
    pub definition: Definition,
    pub uses: SmallVec<[InstId; 2]>,
    pub exits: Vec<(ExitKind, InstId)>,
    pub edges: SmallVec<[Edge; 1]>,
    pub role: Role,
}

/// What an error says about a node that a dependence has passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Silent,
    /// It stands for all that this instruction makes depend on one of its operands.
    Made(InstId),
    /// It is what this instruction leaves in the caller's memory, or sends to the `return`.
    Written(InstId),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: NodeId,
    /// The instruction that hands the value on, if that is no use in itself. A branch is such.
    pub at: Option<InstId>,
    /// Whether the start leaves the function if the end does. If not, only the uses count.
    pub shares_exits: bool,
}

/// How a value leaves the sight of the function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ExitKind {
    /// A closure that escapes holds it.
    Captured,
    /// It is put into memory that is not the function's.
    Stored,
    Returned,
    /// It is left in the `inout` parameter with this index.
    Inout(usize),
    Yielded,
}

impl ExitKind {
    /// Whether the caller has the value after the function has ended.
    pub fn is_to_caller(self) -> bool {
        matches!(self, ExitKind::Returned | ExitKind::Inout(_))
    }
}

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Arena<Node>,
}

impl Graph {
    pub fn add(&mut self, definition: Definition, role: Role) -> NodeId {
        let (uses, exits, edges) = Default::default();
        self.nodes.alloc(Node { definition, uses, exits, edges, role })
    }

    pub fn link(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from].edges.push(Edge { to, at: None, shares_exits: true });
    }

    pub fn link_uses(&mut self, from: NodeId, to: NodeId) {
        self.nodes[from].edges.push(Edge { to, at: None, shares_exits: false });
    }

    pub fn link_at(&mut self, from: NodeId, to: NodeId, at: InstId) {
        self.nodes[from].edges.push(Edge { to, at: Some(at), shares_exits: true });
    }
}
