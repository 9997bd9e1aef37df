//! Random functions run on a model of reference counts, before and after the pass.

use std::collections::BTreeMap;

use fastrand::Rng;
use ossein::Db;
use ossein::analysis::{Definition, LiveRange, uses};
use ossein::ir::{Body, Flag, Function, InstId, Opcode, ValueId};
use ossein::transform::hoist_destroys;

/// An owned value, and which of `C`, `One` and `Two` its type is.
#[derive(Clone, PartialEq)]
struct Owned(String, usize);

/// Writes a valid function. Its first value has a copy that lives to the one exit.
struct Writer {
    rng: Rng,
    has_dead_ends: bool,
    lines: Vec<String>,
}

impl Writer {
    fn function(seed: u64, has_dead_ends: bool) -> String {
        let start = "bb0:
            %first = alloc_ref $C\n %keeper = copy_value %first
            %call = function_ref @call : $@convention(thin) () -> ()
            %global = global_addr @global : $*C
            %slot = alloc_stack $C\n %filler = alloc_ref $C\n store %filler to [init] %slot";
        let mut writer =
            Writer { rng: Rng::with_seed(seed), has_dead_ends, lines: vec![start.into()] };
        let mut alive = vec![Owned("%first".into(), 0)];
        writer.statements(&mut alive, &[], 3, 16);
        writer.end_all_but(&mut alive, &[]);
        writer.lines.join("\n")
            + "\n br exit\nexit:\n destroy_addr %slot\n dealloc_stack %slot
               destroy_value %keeper\n %unit = tuple ()\n return %unit"
    }

    fn define(&mut self, code: &str, ty: usize) -> Owned {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {code}"));
        Owned(name, ty)
    }

    fn call(&mut self) {
        self.lines.push("apply %call() : $@convention(thin) () -> ()".into());
    }

    fn end_all_but(&mut self, alive: &mut Vec<Owned>, kept: &[Owned]) {
        self.rng.shuffle(alive);
        for Owned(name, _) in alive.extract_if(.., |it| !kept.contains(it)).collect::<Vec<_>>() {
            self.lines.push(format!("destroy_value {name}"));
            if self.rng.u8(..3) == 0 {
                self.call();
            }
        }
    }

    /// Writes statements that leave the fixed values alive.
    fn statements(&mut self, alive: &mut Vec<Owned>, fixed: &[Owned], depth: u32, most: u32) {
        for _ in 0..self.rng.u32(most / 2..=most) {
            self.rng.shuffle(alive);
            match (self.rng.u8(..16), alive.last().cloned()) {
                (0, _) | (_, None) => alive.push(self.define("alloc_ref $C", 0)),
                (1, _) => self.call(),
                (2..6, Some(Owned(name, ty))) => {
                    alive.push(self.define(&format!("copy_value {name}"), ty));
                }
                (6, Some(Owned(name, _))) => self.lines.push(format!("fix_lifetime {name}")),
                (7, Some(Owned(name, _))) => {
                    let Owned(borrow, _) = self.define(&format!("begin_borrow {name}"), 0);
                    self.call();
                    self.lines.push(format!("end_borrow {borrow}"));
                }
                (8..12, _) => self.consume(alive, fixed),
                _ if depth > 0 => self.fork(alive, fixed, depth - 1),
                _ => {}
            }
        }
    }

    fn consume(&mut self, alive: &mut Vec<Owned>, fixed: &[Owned]) {
        let Some(Owned(name, ty)) = alive.pop_if(|it| !fixed.contains(it)) else { return };
        let made = match (self.rng.u8(..8), ty) {
            (0, _) => self.define(&format!("move_value [lexical] {name}"), ty),
            (1, _) => self.define(&format!("move_value {name}"), ty),
            (2, _) => return self.lines.push(format!("destroy_value {name}")),
            (3 | 4, 0) => return self.lines.push(format!("store {name} to [assign] %global")),
            (5, 0) => return self.lines.push(format!("store {name} to [assign] %slot")),
            (_, 0) => match alive.pop_if(|it| it.1 == 0 && !fixed.contains(it)) {
                Some(other) => self.define(&format!("struct $Two ({name}, {})", other.0), 2),
                None => self.define(&format!("struct $One ({name})"), 1),
            },
            (_, 1) => self.define(&format!("destructure_struct {name}"), 0),
            _ => {
                let n = self.lines.len();
                self.lines.push(format!("(%a{n}, %b{n}) = destructure_struct {name}"));
                alive.push(Owned(format!("%a{n}"), 0));
                Owned(format!("%b{n}"), 0)
            }
        };
        alive.push(made);
    }

    /// Writes a diamond, a loop, an early exit or a dead end.
    fn fork(&mut self, alive: &mut Vec<Owned>, fixed: &[Owned], depth: u32) {
        let n = self.lines.len();
        let (yes, no) = if self.rng.bool() { ("yes", "no") } else { ("no", "yes") };
        let branch = format!("cond_br undef, {yes}{n}, {no}{n}\nyes{n}:");
        let mut arm = alive.clone();
        match self.rng.u8(..if self.has_dead_ends { 6 } else { 4 }) {
            0 | 1 => {
                let mut kept = alive.clone();
                kept.retain(|it| fixed.contains(it) || self.rng.u8(..4) > 0);
                for (arm, start) in [(&mut arm, branch), (alive, format!("no{n}:"))] {
                    self.lines.push(start);
                    self.statements(arm, &kept, depth, 3);
                    self.end_all_but(arm, &kept);
                    self.lines.push(format!("br join{n}"));
                }
                return self.lines.push(format!("join{n}:"));
            }
            2 => {
                self.lines.push(format!("br loop{n}\nloop{n}:"));
                for end in [branch, format!("br loop{n}")] {
                    self.statements(&mut arm, alive, depth, 2);
                    self.end_all_but(&mut arm, alive);
                    self.lines.push(end);
                }
            }
            kind => {
                self.lines.push(branch);
                if kind == 3 {
                    self.statements(&mut arm, &[], depth, 3);
                    self.end_all_but(&mut arm, &[]);
                } else {
                    self.statements(&mut arm, &[], 0, 3);
                    self.call();
                }
                self.lines.push(if kind == 3 { "br exit" } else { "unreachable" }.into());
            }
        }
        self.lines.push(format!("no{n}:"));
    }
}

/// Objects are numbers. Each call empties the global, and so does the `deinit` of every other
/// object that a `destroy_value` frees.
#[derive(Default)]
struct Machine {
    counts: Vec<u32>,
    /// What each owned value and each address holds.
    held: BTreeMap<ValueId, Vec<usize>>,
    global: Option<ValueId>,
    log: Vec<String>,
}

impl Machine {
    /// The calls and deaths along a path.
    fn run(body: &Body, mut path: Rng) -> Vec<String> {
        let mut machine = Machine::default();
        let mut next = body.entry();
        while let Some(block) = next {
            body.insts_of(block).for_each(|inst| machine.step(body, inst));
            next = path.choice(body.successors(block).collect::<Vec<_>>());
        }
        machine.log
    }

    fn take(&mut self, value: ValueId) -> Vec<usize> {
        self.held.remove(&value).expect("use after free")
    }

    fn release(&mut self, objects: Vec<usize>, deinit_writes: bool) {
        for object in objects {
            self.counts[object] -= 1;
            if self.counts[object] == 0 {
                self.log.push(format!("{object} dies"));
                if deinit_writes && object % 2 == 0 {
                    self.empty_global();
                }
            }
        }
    }

    fn empty_global(&mut self) {
        let old = self.global.and_then(|global| self.held.remove(&global));
        self.release(old.unwrap_or_default(), false);
    }

    fn step(&mut self, body: &Body, inst: InstId) {
        let (data, result) = (&body[inst], body.result(inst));
        let made = match data.opcode() {
            Opcode::AllocRef => {
                self.counts.push(1);
                vec![self.counts.len() - 1]
            }
            Opcode::CopyValue => {
                let objects = self.held.get(&data.operand()).expect("use after free").clone();
                objects.iter().for_each(|&object| self.counts[object] += 1);
                objects
            }
            Opcode::MoveValue | Opcode::Struct => {
                data.operands().iter().flat_map(|&part| self.take(part)).collect()
            }
            _ => return self.step_without_new_value(body, inst),
        };
        assert_eq!(self.held.insert(result.unwrap(), made), None, "leak in a loop");
    }

    fn step_without_new_value(&mut self, body: &Body, inst: InstId) {
        let data = &body[inst];
        match data.opcode() {
            Opcode::GlobalAddr => self.global = body.result(inst),
            Opcode::DestructureStruct => {
                let parts = self.take(data.operand()).into_iter().map(|object| vec![object]);
                self.held.extend(body.results(inst).zip(parts));
            }
            Opcode::DestroyValue | Opcode::DestroyAddr => {
                let objects = self.take(data.operand());
                self.release(objects, true);
            }
            Opcode::Store => {
                let new = self.take(data.operand());
                let old = self.held.insert(data.operands()[1], new);
                assert!(old.is_none() || data.has(Flag::Assign));
                self.release(old.unwrap_or_default(), false);
            }
            Opcode::FixLifetime | Opcode::EndBorrow => {
                let borrow = body.defined_by(data.operand(), Opcode::BeginBorrow);
                assert!(
                    self.held.contains_key(&borrow.unwrap_or(data).operand()),
                    "use after free"
                );
            }
            Opcode::Apply => {
                self.log.push("call".into());
                self.empty_global();
            }
            Opcode::Return => {
                self.empty_global();
                assert!(self.counts.iter().all(|&count| count == 0), "leak");
            }
            _ => {}
        }
    }
}

fn for_random_functions(
    has_dead_ends: bool,
    check: impl for<'db> Fn(&'db dyn Db, [Function<'db>; 2], &str),
) {
    let mut changed = 0;
    for seed in 0..120 {
        let text = Writer::function(seed, has_dead_ends);
        let driver = super::fixture("", &text).driver(&super::passes());
        assert_eq!(driver.check(), [], "{text}");
        let (db, before) = (driver.db(), driver.function("f").unwrap());
        let after = hoist_destroys(db, before).function;
        changed += usize::from(after != before);
        check(db, [before, after], &text);
    }
    assert!(changed > 60, "only {changed} functions changed");
}

#[test]
fn each_object_dies_where_it_did_and_a_second_run_changes_nothing() {
    for_random_functions(true, |db, versions, text| {
        for path in 0..20 {
            let [before, after] =
                versions.map(|it| Machine::run(it.body(db), Rng::with_seed(path)));
            assert_eq!(before, after, "{text}");
        }
        assert!(hoist_destroys(db, versions[1]).function == versions[1], "{text}");
    });
}

#[test]
fn destroys_end_up_on_the_boundary_of_pruned_liveness() {
    for_random_functions(false, |db, [_, function], text| {
        let body = function.body(db);
        let first = body.result(body.insts().next().unwrap()).unwrap();
        let is_destroy = |&inst: &InstId| body[inst].opcode() == Opcode::DestroyValue;
        let all = uses(db, function).of(first).iter().map(|it| it.inst);
        let (destroys, mut users): (Vec<_>, Vec<_>) = all.partition(is_destroy);
        users.extend(body.insts_with(Opcode::EndBorrow).filter(|&end| {
            body.defined_by(body[end].operand(), Opcode::BeginBorrow).unwrap().operand() == first
        }));
        let range = LiveRange::new(db, function, Definition::of(body, first), users);
        let boundary = range.boundary(body);
        for destroy in destroys {
            let block = body.block_of(destroy);
            let is_early = match body.insts_of(block).rfind(|it| *it < destroy && !is_destroy(it)) {
                Some(previous) => boundary.last_users.contains(&previous),
                None => boundary.edges.contains(&block),
            };
            assert!(is_early, "{destroy:?}\n{text}");
        }
    });
}
