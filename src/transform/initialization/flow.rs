//! Which elements of an object are initialized where: a forward problem for the shared solver.

use std::ops::Range;

use crate::Db;
use crate::analysis::dataflow::{Availability, FlowGraph, LeafMap, Solution};
use crate::analysis::{ElementUse, ElementUseKind, MemoryObject};
use crate::ir::{BlockId, Body, Function};

/// The availability of each element of an object at one place. One more leaf than the object has
/// elements says whether the result of `super.init` or `self.init` has been stored.
pub(super) type Initialized = LeafMap<Availability>;

/// The leaf that says whether `self` has been replaced.
pub(super) fn replaced_leaf(object: &MemoryObject) -> u32 {
    object.all().end
}

/// Whether some elements are all initialized on every path.
pub(super) fn has_all(state: &Initialized, elements: &Range<u32>) -> bool {
    state.summary(elements.clone()).is_none_or(|it| it == Availability::Yes)
}

/// Whether the elements count as initialized after a use. A use that needs them to be counts too,
/// so that one fault gives one error.
pub(super) fn defines(body: &Body, element_use: &ElementUse) -> bool {
    use ElementUseKind::*;
    !matches!(element_use.kind, Load | Escape | TypeOfSelf | Isolation | Return)
        && defines_in(body, element_use).is_none()
}

/// The block at whose start a terminator has initialized the elements. A `try_apply` or a cast
/// does that only if it succeeds.
pub(super) fn defines_in(body: &Body, element_use: &ElementUse) -> Option<BlockId> {
    body[element_use.inst]
        .success_block()
        .filter(|_| element_use.kind == ElementUseKind::Initialization)
}

/// Elements that become initialized in a block.
struct Definition {
    block: BlockId,
    /// Whether the terminator that leads to the block has done it.
    is_on_entry: bool,
    elements: Range<u32>,
}

/// The problem for one object.
pub(super) struct Problem<'db> {
    graph: FlowGraph<'db>,
    /// Sorted by block, and those on entry first.
    definitions: Vec<Definition>,
    leaves: u32,
}

impl<'db> Problem<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>, object: &MemoryObject) -> Self {
        let (body, replaced) = (function.body(db), replaced_leaf(object));
        let at = |inst, elements| Definition {
            block: body.block_of(inst),
            is_on_entry: false,
            elements,
        };
        let by_uses = object.uses.iter().filter_map(|it| match defines_in(body, it) {
            Some(block) => {
                Some(Definition { block, is_on_entry: true, elements: it.elements.clone() })
            }
            None => defines(body, it).then(|| at(it.inst, it.elements.clone())),
        });
        let by_stores = object.stores_to_self.iter().map(|&inst| at(inst, replaced..replaced + 1));
        let mut definitions: Vec<Definition> = by_uses.chain(by_stores).collect();
        definitions.sort_by_key(|it| (it.block, !it.is_on_entry));
        let blocks = definitions.iter().map(|it| it.block);
        let graph = FlowGraph::new(db, function, body.block_of(object.mark), blocks);
        Problem { graph, definitions, leaves: replaced + 1 }
    }

    pub fn solve(&self) -> Flow<'_> {
        let initial = Initialized::new(self.leaves, Availability::No);
        let solution = self.graph.forward(initial, |block, state| {
            self.definitions_in(block)
                .for_each(|it| state.set(it.elements.clone(), Availability::Yes));
        });
        Flow { problem: self, solution }
    }

    fn definitions_in(&self, block: BlockId) -> impl Iterator<Item = &Definition> {
        let later = &self.definitions[self.definitions.partition_point(|it| it.block < block)..];
        later.iter().take_while(move |it| it.block == block)
    }
}

/// The solution for one object.
pub(super) struct Flow<'a> {
    problem: &'a Problem<'a>,
    solution: Solution<'a, Initialized>,
}

impl Flow<'_> {
    /// The state at the start of a block, or at the mark. `None` if no path from the mark leads there.
    pub fn entry(&self, block: BlockId) -> Option<Initialized> {
        let mut state = self.solution.entry(block)?.clone();
        let on_entry = self.problem.definitions_in(block).take_while(|it| it.is_on_entry);
        on_entry.for_each(|it| state.set(it.elements.clone(), Availability::Yes));
        Some(state)
    }

    pub fn exit(&self, block: BlockId) -> Option<&Initialized> {
        self.solution.exit(block)
    }
}

/// What is initialized among a run of elements.
#[derive(Clone)]
pub(super) struct Contents {
    state: Initialized,
    pub elements: Range<u32>,
}

impl Contents {
    pub fn new(state: &Initialized, elements: Range<u32>) -> Contents {
        Contents { state: state.clone(), elements }
    }

    /// Those of a single element that has a value.
    pub fn full() -> Contents {
        Contents { state: Initialized::new(1, Availability::Yes), elements: 0..1 }
    }

    /// Those of some other elements, at the same place.
    pub fn of(&self, elements: Range<u32>) -> Contents {
        Contents::new(&self.state, elements)
    }

    pub fn get(&self, element: u32) -> Availability {
        *self.state.get(element)
    }

    /// Whether each element has a value on every path.
    pub fn is_full(&self) -> bool {
        has_all(&self.state, &self.elements)
    }

    /// Whether no element has a value on any path.
    pub fn is_empty(&self) -> bool {
        self.state.summary(self.elements.clone()).is_none_or(|it| it == Availability::No)
    }

    /// Whether each element has a value on some path.
    pub fn may_be_full(&self) -> bool {
        self.state.runs(self.elements.clone()).iter().all(|run| run.1 != Availability::No)
    }

    /// The elements of which only a run can tell.
    pub fn undecided(&self) -> impl Iterator<Item = u32> + use<> {
        let runs = self.state.runs_where(self.elements.clone(), |&it| it == Availability::Partial);
        runs.into_iter().flat_map(|run| run.0)
    }
}
