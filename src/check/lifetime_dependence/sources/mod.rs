//! What a borrowed operand really is.
//!
//! Raw SIL passes a copy of a variable, borrowed within an access that has already ended. The walk
//! goes from the operand up through all that. What it passes are *scopes*, which can be widened, and
//! where it stops is an *owner*, which cannot.
//!
//! Invariant: each value is visited once, however many calls borrow it.

mod addresses;
mod objects;
mod trivial;

use rustc_hash::FxHashMap;

use super::flow::{Flow, Loan};
use super::graph::{NodeId, Role};
use crate::Db;
use crate::analysis::{
    AccessPaths, Borrows, Definition, MemoryEffect, Operands, Ownerships, PathId, Use, Uses,
    access_paths, ownership, uses,
};
use crate::ir::{Body, Function, InstId, Ownership, Trait, TypeEnv, ValueId};

/// A part of the function that its dependents must stay within, and that may grow for that.
pub(super) struct Scope {
    pub kind: ScopeKind,
    pub start: Definition,
    pub ends: Vec<InstId>,
    /// The access, the borrow or the temporary, for errors to name.
    pub value: ValueId,
    pub node: NodeId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    /// A borrow or a copy. It only stands for what is above it, which is judged by itself.
    Alias,
    /// An access to a variable of the function, or to one of its arguments.
    Access,
    /// An access to a global or to a field of a class. No caller knows of it.
    SharedAccess,
    Coroutine,
    /// A value that no variable holds.
    Temporary,
}

/// What lives as long as the program says.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Owner {
    /// An argument that the caller keeps alive.
    Lent(ValueId),
    /// The sources of a `~Escapable` argument.
    Inherited(ValueId),
    /// A variable that is an object, or a value whose lifetime cannot be widened.
    Object(ValueId),
    /// A trivial value that no variable holds. It is good until the function returns.
    Trivial(ValueId),
    /// A piece of storage, which must keep its value.
    Memory(PathId),
    /// A piece of storage from which a trivial value was read. It need only exist.
    Slot(PathId),
    /// Whatever the result of this call depends on, which its type does not say.
    Unexplained(InstId),
}

/// The scopes and owners of a function, the latter each with a node that depends on it.
#[derive(Default)]
pub(super) struct Sources {
    pub scopes: Vec<Scope>,
    pub owners: Vec<(Owner, NodeId)>,
}

/// How a node depends on what is above it.
#[derive(Clone, Copy)]
struct Dependent {
    node: NodeId,
    shares_exits: bool,
}

impl From<NodeId> for Dependent {
    fn from(node: NodeId) -> Self {
        Dependent { node, shares_exits: true }
    }
}

struct Walk<'a, 'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    types: TypeEnv<'db>,
    uses: &'db Uses,
    paths: &'db AccessPaths,
    values: &'db Ownerships,
    operands: Operands<'db>,
    flow: &'a mut Flow,
    found: Sources,
    nodes: FxHashMap<ValueId, NodeId>,
    coroutines: FxHashMap<InstId, NodeId>,
    /// What [`Walk::trivial_origin`] has found.
    origins: FxHashMap<ValueId, ValueId>,
    pending: Vec<(ValueId, Dependent)>,
}

pub(super) fn trace(db: &dyn Db, function: Function<'_>, flow: &mut Flow) -> Sources {
    let inherited = flow.inherited.iter().map(|&(value, node)| (Owner::Inherited(value), node));
    let unexplained = flow.unexplained.iter().map(|&(call, node)| (Owner::Unexplained(call), node));
    let mut walk = Walk {
        db,
        function,
        body: function.body(db),
        types: TypeEnv::of(db, function),
        uses: uses(db, function),
        paths: access_paths(db, function),
        values: ownership(db, function),
        operands: Operands::of(db, function),
        found: Sources { scopes: Vec::new(), owners: inherited.chain(unexplained).collect() },
        nodes: FxHashMap::default(),
        coroutines: FxHashMap::default(),
        origins: FxHashMap::default(),
        pending: Vec::new(),
        flow,
    };
    for Loan { value, node, is_by_value } in std::mem::take(&mut walk.flow.loans) {
        if is_by_value { walk.trivial(value, node) } else { walk.above(value, node) }
    }
    for (coroutine, yielded) in std::mem::take(&mut walk.flow.scoped_yields) {
        walk.coroutine(coroutine, yielded);
    }
    while let Some((value, dependent)) = walk.pending.pop() {
        walk.visit(value, dependent);
    }
    walk.found
}

impl Walk<'_, '_> {
    fn visit(&mut self, value: ValueId, dependent: Dependent) {
        let Some(mut definition) = Definition::of(self.body, value) else { return };
        let is_plain = self.body.ty(value).is_address && self.is_plain_address(value);
        if is_plain {
            // Each dependent is judged by itself, from the place where it takes hold of the memory.
            definition = self.flow.graph.nodes[dependent.node].definition;
        }
        let known = self.nodes.get(&value).copied();
        let node = known.unwrap_or_else(|| self.flow.graph.add(definition, Role::Silent));
        match dependent.shares_exits {
            true => self.flow.graph.link(node, dependent.node),
            false => self.flow.graph.link_uses(node, dependent.node),
        }
        if is_plain {
            self.memory(value, node);
        } else if known.is_none() {
            self.nodes.insert(value, node);
            match self.body.ty(value).is_address {
                true => self.scoped_address(value, definition, node),
                false => self.object(value, definition, node),
            }
        }
    }

    /// Makes a node depend on a value.
    fn above(&mut self, value: ValueId, node: NodeId) {
        self.pending.push((value, node.into()));
    }

    fn add_scope(
        &mut self,
        kind: ScopeKind,
        start: Definition,
        ends: Vec<InstId>,
        value: ValueId,
        node: NodeId,
    ) {
        self.found.scopes.push(Scope { kind, start, ends, value, node });
    }

    fn users(&self, value: ValueId, is_wanted: impl Fn(Use) -> bool) -> Vec<InstId> {
        self.uses.of(value).iter().filter(|&&at| is_wanted(at)).map(|at| at.inst).collect()
    }

    fn closing_users(&self, value: ValueId) -> Vec<InstId> {
        self.users(value, |at| self.body[at.inst].opcode().has(Trait::ClosesScope))
    }

    /// Keeps the sources of an instruction's operands alive for as long as a node is used.
    fn add_contents(&mut self, inst: InstId, node: NodeId) {
        for at in Use::all(self.body, inst) {
            if let Some(&held) = self.flow.operands.get(&at) {
                self.flow.graph.link_uses(held, node);
            }
        }
    }

    /// A coroutine holds its arguments for as long as it runs.
    fn coroutine(&mut self, inst: InstId, yielded: NodeId) {
        let (start, known) = (Definition::After(inst), self.coroutines.get(&inst).copied());
        let node = known.unwrap_or_else(|| self.flow.graph.add(start, Role::Silent));
        self.flow.graph.link(node, yielded);
        let Some(value) = self.body.result(inst).filter(|_| known.is_none()) else { return };
        self.coroutines.insert(inst, node);
        let ends = Borrows::of(self.db, self.function).ends_of_borrow(inst);
        self.add_scope(
            ScopeKind::Coroutine,
            start,
            ends.iter().map(|it| it.inst).collect(),
            value,
            node,
        );
        self.add_contents(inst, node);
        for at in Use::all(self.body, inst) {
            let argument = at.value(self.body);
            let is_lent = match self.body.ty(argument).is_address {
                true => self.operands.effect(at) != MemoryEffect::Take,
                false => {
                    self.values.of(argument) != Ownership::None
                        && !self.operands.ownership(at).is_consuming()
                }
            };
            if is_lent {
                self.pending.push((argument, Dependent { node, shares_exits: false }));
            }
        }
    }
}
