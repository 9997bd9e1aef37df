//! The analyses agree with naive versions on random functions, whose graphs may be irreducible and
//! have unreachable blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use ossein::Db;
use ossein::analysis::{
    Boundary, Definition, FieldRanges, LiveRange, borrow_scopes, dead_end_blocks, dominators,
    interior_liveness, liveness,
};
use ossein::ir::{BlockId, Body, Function, InstId, Opcode, Ownership, ParamAttributes, ValueId};
use ossein::testing::Fixture;

/// Every block but the first takes an owned phi, two reborrows and a forwarding phi, and passes on
/// a random choice of what it has. Lifetimes are not ended, which no analysis here minds.
fn random_blocks(rng: &mut Rng) -> String {
    let count = rng.usize(2..9);
    let mut text = String::new();
    for b in 0..count {
        _ = match b {
            0 => writeln!(
                text,
                "bb0(%o0 : @owned $C, %f0 : @guaranteed $C):
                 %r0 = begin_borrow %o0\n %s0 = begin_borrow %f0"
            ),
            _ => writeln!(
                text,
                "bb{b}(%o{b} : @owned $C, %r{b} : @reborrow @guaranteed $C, \
                 %s{b} : @reborrow @guaranteed $C, %f{b} : @guaranteed $C):"
            ),
        };
        let mut scopes = vec![format!("%r{b}"), format!("%s{b}")];
        let mut forwarded = vec![format!("%f{b}"), "%f0".to_owned()];
        for n in 0..rng.usize(0..5) {
            let all = [&scopes[..], &forwarded[..]].concat();
            let (x, y) = (&all[rng.usize(..all.len())], &all[rng.usize(..all.len())]);
            let name = format!("%v{b}_{n}");
            _ = match rng.u8(..4) {
                0 => writeln!(text, "fix_lifetime {x}"),
                1 => {
                    forwarded.push(name.clone());
                    writeln!(text, "{name}p = struct $Pair ({x}, {y})")
                        .and(writeln!(text, "{name} = struct_extract {name}p, #Pair.a"))
                }
                kind => {
                    scopes.push(name.clone());
                    let base = if kind == 2 { x } else { &format!("%o{b}") };
                    writeln!(text, "{name} = begin_borrow {base}")
                }
            };
        }
        let mut branch = |rng: &mut Rng| {
            rng.shuffle(&mut scopes);
            let to = rng.usize(1..count);
            // A phi that only a cycle of phis reaches would be a reborrow.
            let phi = &forwarded[rng.usize(usize::from(to <= b)..forwarded.len())];
            format!("br bb{to}(%o{b}, {}, {}, {phi})", scopes[0], scopes[1])
        };
        _ = match rng.u8(..10) {
            0 => writeln!(text, "unreachable"),
            1 => writeln!(text, "end_borrow %r{b}\n %unit{b} = tuple ()\n return %unit{b}"),
            2..5 => writeln!(text, "{}", branch(rng)),
            _ => {
                let (yes, no) = (branch(rng), branch(rng));
                writeln!(text, "cond_br undef, yes{b}, no{b}\nyes{b}:\n{yes}\nno{b}:\n{no}")
            }
        };
    }
    text
}

fn for_random_functions(check: impl for<'db> Fn(&'db dyn Db, Function<'db>, &mut Rng, &str)) {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let blocks = random_blocks(&mut rng);
        let fixture = Fixture::new(super::module("@owned C, @guaranteed C", &blocks));
        let driver = fixture.unverified().driver(&[]);
        let function = driver.function("f").unwrap_or_else(|| panic!("unreadable:\n{blocks}"));
        check(driver.db(), function, &mut rng, &blocks);
    }
}

fn reachable(body: &Body, from: BlockId, avoiding: Option<BlockId>) -> BTreeSet<BlockId> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(block) = pending.pop() {
        if Some(block) != avoiding && seen.insert(block) {
            pending.extend(body.successors(block));
        }
    }
    seen
}

#[test]
fn a_dominator_is_a_block_that_no_path_avoids() {
    for_random_functions(|db, function, _, text| {
        let (body, tree) = (function.body(db), dominators(db, function));
        for a in body.blocks() {
            let without = reachable(body, body.entry().unwrap(), Some(a));
            for b in body.blocks() {
                assert_eq!(tree.dominates(a, b), !without.contains(&b), "{a:?} {b:?}\n{text}");
            }
        }
    });
}

#[test]
fn a_dead_end_is_a_block_that_reaches_no_exit() {
    for_random_functions(|db, function, _, text| {
        let body = function.body(db);
        for block in body.blocks() {
            let reached = reachable(body, block, None);
            let exits =
                body.insts_with(Opcode::Return).any(|it| reached.contains(&body.block_of(it)));
            assert_eq!(dead_end_blocks(db, function).contains(block), !exits, "{text}");
        }
    });
}

/// Liveness by a search forwards from each point.
struct Naive<'a> {
    body: &'a Body,
    defs: Vec<Definition>,
    users: Vec<InstId>,
}

impl Naive<'_> {
    fn next(&self, inst: InstId) -> Vec<InstId> {
        let block = self.body.block_of(inst);
        let within = self.body.insts_of(block).find(|&it| it > inst);
        let edges = self.body.successors(block).filter_map(|to| self.first(to));
        within.map_or_else(|| edges.collect(), |next| vec![next])
    }

    fn first(&self, block: BlockId) -> Option<InstId> {
        self.body.insts_of(block).next().filter(|_| !self.defs.contains(&Definition::Entry(block)))
    }

    fn reaches_use(&self, from: impl IntoIterator<Item = InstId>) -> bool {
        let (mut seen, mut pending) = (BTreeSet::new(), Vec::from_iter(from));
        while let Some(inst) = pending.pop() {
            if seen.insert(inst) && !self.defs.contains(&Definition::After(inst)) {
                pending.extend(self.next(inst));
            }
        }
        self.users.iter().any(|user| seen.contains(user))
    }

    #[track_caller]
    fn check(&self, range: &LiveRange, text: &str) {
        let body = self.body;
        let (mut expected, mut found) = (Boundary::default(), range.boundary(body));
        for inst in body.insts() {
            let is_def = self.defs.contains(&Definition::After(inst));
            let is_live_after = !is_def && self.reaches_use(self.next(inst));
            assert_eq!(range.is_live_before(body, inst), self.reaches_use([inst]), "{text}");
            assert_eq!(range.is_live_after(body, inst), is_live_after, "{text}");
            assert_eq!(range.next_user(body, inst).is_some(), is_live_after, "{text}");
            expected
                .last_users
                .extend((self.users.contains(&inst) && !is_live_after).then_some(inst));
        }
        let is_live_in = |block| self.reaches_use(self.first(block));
        let live_out = body.blocks().filter(|&block| body.successors(block).any(is_live_in));
        let edges = live_out.flat_map(|block| body.successors(block)).filter(|&to| !is_live_in(to));
        expected.edges.extend(edges.collect::<BTreeSet<_>>());
        for def in &self.defs {
            let is_used = match *def {
                Definition::Entry(block) => self.reaches_use(body.insts_of(block).next()),
                Definition::After(inst) => self.reaches_use(self.next(inst)),
            };
            assert_eq!(found.dead_defs.contains(def), !is_used, "{text}");
        }
        found.dead_defs.clear();
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn each_leaf_is_alive_where_a_path_leads_to_its_use() {
    for_random_functions(|db, function, rng, text| {
        let body = function.body(db);
        let leaves = |rng: &mut Rng| {
            let start = rng.u32(0..4);
            start..rng.u32(start + 1..=4)
        };
        let (mut defs, mut users) = (Vec::new(), Vec::new());
        for _ in 0..4 {
            let value = rng.choice(body.values()).unwrap();
            defs.extend(Definition::of(body, value).map(|def| (def, leaves(rng))));
            users.push((rng.choice(body.insts()).unwrap(), leaves(rng)));
        }
        let fields = FieldRanges::new(db, function, 4, defs.clone(), users.clone());
        for leaf in 0..4 {
            let naive = Naive {
                body,
                defs: defs.iter().filter(|it| it.1.contains(&leaf)).map(|it| it.0).collect(),
                users: users.iter().filter(|it| it.1.contains(&leaf)).map(|it| it.0).collect(),
            };
            let [(_, range)] = fields.overlapping(leaf..leaf + 1) else { panic!("{fields:?}") };
            naive.check(range, text);
        }
    });
}

#[test]
fn a_range_over_many_blocks_is_alive_where_a_path_leads_to_its_use() {
    super::dataflow::for_random_graphs(|db, function, rng, text| {
        let body = function.body(db);
        let values = (0..rng.usize(..4)).map(|_| rng.choice(body.values()).unwrap());
        let defs: Vec<_> = values.filter_map(|it| Definition::of(body, it)).collect();
        let users: Vec<_> =
            (0..rng.usize(1..4)).map(|_| rng.choice(body.insts()).unwrap()).collect();
        let range = LiveRange::new(db, function, defs.clone(), users.clone());
        Naive { body, defs, users }.check(&range, text);
        let mut boundary = range.boundary(body);
        boundary.edges.retain(|&it| !dead_end_blocks(db, function).contains(it));
        assert_eq!(range.boundary_before_dead_ends(body), boundary, "{text}");
    });
}

/// Enclosing values by applying their definition to every value until nothing changes.
struct Nesting<'a> {
    body: &'a Body,
    enclosing: BTreeMap<ValueId, BTreeSet<ValueId>>,
}

impl<'a> Nesting<'a> {
    fn of(body: &'a Body) -> Self {
        let enclosing = body.values().map(|value| (value, BTreeSet::new())).collect();
        let mut nesting = Nesting { body, enclosing };
        loop {
            let next = body.values().map(|value| (value, nesting.step(value))).collect();
            if std::mem::replace(&mut nesting.enclosing, next) == nesting.enclosing {
                return nesting;
            }
        }
    }

    fn is_reborrow(&self, value: ValueId) -> bool {
        self.body[value].attributes().contains(ParamAttributes::REBORROW)
    }

    fn is_scope(&self, value: ValueId) -> bool {
        self.is_reborrow(value) || self.body.defined_by(value, Opcode::BeginBorrow).is_some()
    }

    fn is_own(&self, value: ValueId) -> bool {
        self.is_scope(value)
            || self.body.arguments().contains(&value)
            || self.body[value].declared_ownership() == Ownership::Owned
    }

    fn introducers(&self, value: ValueId) -> BTreeSet<ValueId> {
        if self.is_own(value) { [value].into() } else { self.enclosing[&value].clone() }
    }

    fn step(&self, value: ValueId) -> BTreeSet<ValueId> {
        let body = self.body;
        if let Some(inst) = body.defining_inst(value) {
            return body[inst].operands().iter().flat_map(|&it| self.introducers(it)).collect();
        }
        let mut found = BTreeSet::new();
        for edge in body.insts_with(Opcode::Branch).flat_map(|inst| body[inst].targets()) {
            let phis = body.params(edge.block);
            let Some(at @ 1..) = phis.iter().position(|&phi| phi == value) else { continue };
            let incoming = match self.is_reborrow(value) {
                true => self.enclosing[&edge.args[at]].clone(),
                false => self.introducers(edge.args[at]),
            };
            let renamed = |outer| edge.args[..3].iter().position(|&it| it == outer);
            found.extend(incoming.into_iter().map(|it| renamed(it).map_or(it, |at| phis[at])));
        }
        found
    }

    /// The users of what a value introduces, and the ends of the scopes that it encloses.
    fn interior_users(&self, outer: ValueId) -> Vec<InstId> {
        let body = self.body;
        let is_user = |inst: InstId, value: ValueId| match body[inst].opcode() {
            Opcode::BeginBorrow => false,
            Opcode::Branch | Opcode::EndBorrow if self.enclosing[&value].contains(&outer) => true,
            _ => self.introducers(value).contains(&outer),
        };
        body.insts().filter(|&it| body[it].operands().iter().any(|&x| is_user(it, x))).collect()
    }
}

#[test]
fn borrow_scopes_are_the_least_solution_of_their_definition() {
    for_random_functions(|db, function, _, text| {
        let (body, scopes) = (function.body(db), borrow_scopes(db, function));
        let naive = Nesting::of(body);
        for value in body.values() {
            assert_eq!(
                scopes.introducers(value),
                Vec::from_iter(naive.introducers(value)),
                "{text}"
            );
            assert_eq!(scopes.enclosing(value), Vec::from_iter(naive.step(value)), "{text}");
        }
        for phis in body.blocks().map(|block| body.params(block)) {
            for phi in phis {
                let inner = phis.iter().copied().filter(|it| naive.enclosing[it].contains(phi));
                assert_eq!(scopes.inner_adjacent_phis(*phi), Vec::from_iter(inner), "{text}");
            }
        }
    });
}

#[test]
fn a_value_is_alive_wherever_what_it_encloses_is() {
    for_random_functions(|db, function, _, text| {
        let (body, tree) = (function.body(db), dominators(db, function));
        let nesting = Nesting::of(body);
        let block = |value| body.defining_block(value).unwrap();
        for outer in body.values().filter(|&value| nesting.is_own(value)) {
            let mut inner = body.values().filter(|it| nesting.enclosing[it].contains(&outer));
            let defs = Vec::from_iter(Definition::of(body, outer));
            if inner.clone().all(|it| tree.dominates(block(outer), block(it))) {
                let naive =
                    Naive { body, defs: defs.clone(), users: nesting.interior_users(outer) };
                naive.check(&interior_liveness(db, function, outer).range, text);
            }
            // Without phis the two differ only in that the start of an inner scope is a use.
            if inner.all(|it| body.defining_inst(it).is_some()) {
                let mut users = nesting.interior_users(outer);
                let borrows =
                    |&it: &InstId| nesting.introducers(body[it].operand()).contains(&outer);
                users.extend(body.insts_with(Opcode::BeginBorrow).filter(borrows));
                Naive { body, defs, users }.check(&liveness(db, function, outer).range, text);
            }
        }
    });
}
