//! Random functions over the elements of a tuple, judged by a walk of all their paths, and run.

use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

use fastrand::Rng;
use ossein::Code;
use ossein::ir::{Body, Flag, Opcode};

use super::{PASSES, fixture};

#[derive(Clone, Copy)]
enum Step {
    Write(usize),
    Read(usize),
}

/// Each block has steps and two edges. An edge past the last block leads to the exit.
struct Program {
    width: usize,
    is_let: bool,
    blocks: Vec<(Vec<Step>, [usize; 2])>,
}

impl Program {
    fn random(rng: &mut Rng) -> Program {
        // 70 elements need a second word of flags.
        let (width, count) = (if rng.u8(..8) == 0 { 70 } else { rng.usize(2..4) }, rng.usize(1..6));
        let block = |at| {
            let steps =
                (0..rng.usize(..width + 1)).map(|_| (rng.usize(..width * 4), rng.usize(..width)));
            let steps = steps
                .map(
                    |(kind, element)| {
                        if kind == 0 { Step::Read(element) } else { Step::Write(element) }
                    },
                )
                .collect();
            (steps, [at + 1, rng.usize(..=count)])
        };
        Program { width, blocks: (0..count).map(block).collect(), is_let: rng.u8(..5) == 0 }
    }

    fn text(&self) -> String {
        let (ty, keyword) =
            (vec!["C"; self.width].join(", "), if self.is_let { "let" } else { "var" });
        let mut text = format!(
            "sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {{\nentry(%c : @guaranteed $C):\n\
             %slot = alloc_stack $({ty}), {keyword}, name \"t\"\n%t = mark_uninitialized [var] %slot\nbr b0\n"
        );
        for (at, (steps, edges)) in self.blocks.iter().enumerate() {
            writeln!(text, "b{at}:").unwrap();
            for (number, &step) in steps.iter().enumerate() {
                let (Step::Write(element) | Step::Read(element), id) =
                    (step, format!("{at}_{number}"));
                writeln!(text, "%e{id} = tuple_element_addr %t, {element}").unwrap();
                match step {
                    Step::Write(_) => {
                        writeln!(text, "%v{id} = copy_value %c\nassign %v{id} to %e{id}").unwrap()
                    }
                    Step::Read(_) => {
                        writeln!(text, "%v{id} = load [copy] %e{id}\ndestroy_value %v{id}").unwrap()
                    }
                }
            }
            writeln!(
                text,
                "cond_br undef, l{at}, r{at}\nl{at}:\nbr b{}\nr{at}:\nbr b{}",
                edges[0], edges[1]
            )
            .unwrap();
        }
        text + &format!(
            "b{}:\ndestroy_addr %t\ndealloc_stack %slot\n%done = tuple ()\nreturn %done\n}}\n",
            self.blocks.len()
        )
    }

    fn faults(&self) -> BTreeSet<Code> {
        let mut faults = BTreeSet::new();
        for element in 0..self.width {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![(0, false)]);
            while let Some((at, mut is_set)) = pending.pop() {
                let Some((steps, edges)) =
                    self.blocks.get(at).filter(|_| seen.insert((at, is_set)))
                else {
                    continue;
                };
                for &step in steps {
                    match step {
                        Step::Read(read) if read == element => {
                            faults.extend((!is_set).then_some(Code::UninitUse))
                        }
                        Step::Write(written) if written == element => {
                            faults.extend(
                                (std::mem::replace(&mut is_set, true) && self.is_let)
                                    .then_some(Code::LetMutation),
                            );
                        }
                        _ => {}
                    }
                }
                pending.extend(edges.map(|next| (next, is_set)));
            }
        }
        faults
    }
}

/// Runs a lowered function along one random path. Each element must be written only while empty,
/// destroyed only while full, and be empty at the exit.
fn run(db: &dyn ossein::Db, body: &Body, width: usize, rng: &mut Rng) {
    let (mut is_full, mut numbers) = (vec![false; width], HashMap::new());
    let mut block = body.entry();
    while let Some(current) = block.take() {
        for id in body.insts_of(current) {
            let (inst, operands) = (&body[id], body[id].operands());
            let elements = |address| {
                body.defined_by(address, Opcode::TupleElementAddr)
                    .and_then(|it| it.index())
                    .map_or(0..width, |it| it..it + 1)
            };
            let mut change = |address, from: bool, to: bool| {
                elements(address)
                    .for_each(|it| assert_eq!(std::mem::replace(&mut is_full[it], to), from))
            };
            let literal = inst.literal().map_or("", |it| it.as_str(db));
            let number: Option<i64> = match inst.opcode() {
                Opcode::IntegerLiteral => literal.parse().ok(),
                Opcode::Load if inst.has(Flag::Trivial) => Some(numbers[&operands[0]]),
                Opcode::Builtin => Some(match (numbers[&operands[0]], numbers[&operands[1]]) {
                    (a, b) if literal.contains("cmp_eq") => i64::from(a == b),
                    (a, b) if literal.contains("and") => a & b,
                    (a, b) => a | b,
                }),
                _ => None,
            };
            numbers.extend(body.result(id).zip(number));
            match inst.opcode() {
                Opcode::Store if inst.has(Flag::Trivial) => {
                    _ = numbers.insert(operands[1], numbers[&operands[0]])
                }
                Opcode::Store => change(operands[1], inst.has(Flag::Assign), true),
                Opcode::Load if inst.has(Flag::Copy) => change(operands[0], true, true),
                Opcode::DestroyAddr => change(operands[0], true, false),
                Opcode::Branch => block = body.successors(current).next(),
                Opcode::CondBranch => {
                    let holds = numbers
                        .get(&operands[0])
                        .map_or_else(|| rng.u8(..3) > 0, |&flag| flag != 0);
                    block = body.successors(current).nth(usize::from(!holds));
                }
                _ => {}
            }
        }
    }
    assert!(!is_full.contains(&true), "an element leaks");
}

#[test]
fn verdicts_match_a_walk_of_paths_and_accepted_code_runs() {
    let mut accepted = 0;
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let program = Program::random(&mut rng);
        let driver = fixture(&program.text()).driver(&PASSES);
        let found: BTreeSet<Code> = driver.check().iter().map(|report| report.code).collect();
        assert_eq!(found, program.faults(), "seed {seed}\n{}", program.text());
        if found.is_empty() {
            let output =
                ossein::transform::definite_init(driver.db(), driver.functions().next().unwrap())
                    .function;
            (0..20)
                .for_each(|_| run(driver.db(), output.body(driver.db()), program.width, &mut rng));
            accepted += 1;
        }
    }
    assert!(accepted > 50, "only {accepted} programs were valid");
}
