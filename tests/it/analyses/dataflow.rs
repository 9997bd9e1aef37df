//! The sparse solver agrees with a dense one on random graphs, which may be irreducible and have
//! unreachable blocks.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use ossein::Db;
use ossein::analysis::dataflow::{FlowGraph, Lattice};
use ossein::analysis::{dominators, predecessors, rpo};
use ossein::ir::{BlockId, Function};
use ossein::testing::Fixture;

/// The blocks whose marks reach a place.
#[derive(Clone, PartialEq, Debug, Default)]
struct Marks(BTreeSet<BlockId>);

impl Lattice for Marks {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        self.0.extend(&other.0);
        self.0.len() > before
    }
}

/// Each of some blocks leaves its mark, and some of those wipe out the others first.
struct Problem {
    home: BlockId,
    wipes: BTreeMap<BlockId, bool>,
}

impl Problem {
    fn transfer(&self, block: BlockId, state: &mut Marks) {
        if let Some(&wipes) = self.wipes.get(&block) {
            state.0.retain(|_| !wipes);
            state.0.insert(block);
        }
    }

    /// The state that each block's transfer starts from, given the blocks that it comes from.
    fn solve_densely(&self, sources: &BTreeMap<BlockId, Vec<BlockId>>) -> BTreeMap<BlockId, Marks> {
        let mut states: BTreeMap<_, _> = sources.keys().map(|&it| (it, Marks::default())).collect();
        loop {
            let before = states.clone();
            for (block, state) in &mut states {
                for source in sources[block].iter().filter(|it| before.contains_key(it)) {
                    let mut brought = before[source].clone();
                    self.transfer(*source, &mut brought);
                    state.join(&brought);
                }
            }
            if states == before {
                return states;
            }
        }
    }
}

/// Calls `check` with functions of up to 60 blocks, most of whose edges lead a little way on.
pub(super) fn for_random_graphs(
    check: impl for<'db> Fn(&'db dyn Db, Function<'db>, &mut Rng, &str),
) {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..60);
        let mut text = "sil @f : $@convention(thin) () -> () {\n".to_owned();
        for block in 0..count {
            let near = |rng: &mut Rng| (block + rng.usize(1..4)).min(count - 1);
            let next = near(&mut rng);
            let other = if rng.u8(..3) == 0 { rng.usize(1..count) } else { near(&mut rng) };
            let end = match rng.u8(..16) {
                0 => "unreachable".to_owned(),
                pick if pick == 1 || block + 1 == count => format!("return %unit{block}"),
                2..7 => format!("br bb{next}"),
                _ => format!("cond_br undef, bb{next}, bb{other}"),
            };
            text += &format!("bb{block}:\n  %unit{block} = tuple ()\n  {end}\n");
        }
        let driver = Fixture::new(format!("{text}}}\n")).unverified().driver(&[]);
        check(driver.db(), driver.function("f").unwrap(), &mut rng, &text);
    }
}

/// A problem, and the blocks where its variable exists.
fn random_problem(db: &dyn Db, function: Function<'_>, rng: &mut Rng) -> (Problem, Vec<BlockId>) {
    let (body, order) = (function.body(db), rpo(db, function).blocks());
    let home = order[rng.usize(..order.len().min(4))];
    let wipes = (0..rng.usize(..10)).map(|_| (rng.choice(body.blocks()).unwrap(), rng.bool()));
    let scope = order.iter().copied().filter(|&it| dominators(db, function).dominates(home, it));
    (Problem { home, wipes: wipes.collect() }, scope.collect())
}

#[test]
fn a_forward_solution_holds_at_every_block() {
    for_random_graphs(|db, function, rng, text| {
        let (problem, scope) = random_problem(db, function, rng);
        let sources = |block| match block == problem.home {
            true => Vec::new(),
            false => predecessors(db, function).of(block).to_vec(),
        };
        let dense = problem.solve_densely(&scope.iter().map(|&it| (it, sources(it))).collect());
        let graph = FlowGraph::new(db, function, problem.home, problem.wipes.keys().copied());
        let sparse = graph.forward(Marks::default(), |block, state| problem.transfer(block, state));
        for block in function.body(db).blocks() {
            let mut expected = dense.get(&block).cloned();
            assert_eq!(sparse.entry(block), expected.as_ref(), "{text}");
            expected.iter_mut().for_each(|state| problem.transfer(block, state));
            assert_eq!(sparse.exit(block), expected.as_ref(), "{text}");
        }
        for join in graph.joins() {
            let expected: BTreeSet<_> =
                sources(join).into_iter().filter(|it| scope.contains(it)).collect();
            assert_eq!(graph.incoming(join).flatten().copied().collect::<BTreeSet<_>>(), expected);
            for group in graph.incoming(join) {
                assert!(group.iter().all(|&it| sparse.exit(it) == sparse.exit(group[0])), "{text}");
            }
        }
    });
}

#[test]
fn a_backward_solution_holds_at_the_blocks_of_the_graph() {
    for_random_graphs(|db, function, rng, text| {
        let (problem, scope) = random_problem(db, function, rng);
        let sources =
            |block| function.body(db).successors(block).filter(|&it| it != problem.home).collect();
        let dense = problem.solve_densely(&scope.iter().map(|&it| (it, sources(it))).collect());
        let graph = FlowGraph::new(db, function, problem.home, problem.wipes.keys().copied());
        let sparse =
            graph.backward(Marks::default(), |block, state| problem.transfer(block, state));
        for &block in problem.wipes.keys().chain([&problem.home]) {
            let mut expected = dense.get(&block).cloned();
            assert_eq!(sparse.exit(block), expected.as_ref(), "{text}");
            expected.iter_mut().for_each(|state| problem.transfer(block, state));
            assert_eq!(sparse.entry(block), expected.as_ref(), "{text}");
        }
    });
}
