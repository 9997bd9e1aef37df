//! Random programs, against a model that tracks which variables may hold a stale view.

use std::fmt::Write;

use fastrand::Rng;
use ossein::Pass;

use super::fixture;

/// A statement about one source and some variables that hold views, by their numbers.
enum Statement {
    /// Declares a variable with a view of the source, for the statements within.
    Declare(u32, Vec<Statement>),
    /// Assigns a new view of the source, which may then leave the scope of its access.
    Refresh(u32),
    /// Assigns to the first what depends on the second.
    Inherit(u32, u32),
    Clear(u32),
    Use(u32),
    Change,
    If(Vec<Statement>, Vec<Statement>),
    While(Vec<Statement>),
}

/// With `stays`, no view gets into a variable that is older than its access.
fn generate(rng: &mut Rng, declared: u32, depth: u32, stays: bool) -> Vec<Statement> {
    let statement = |rng: &mut Rng| {
        let inner = |rng: &mut Rng, declared| generate(rng, declared, depth + 1, stays);
        let (a, b) = (rng.u32(..declared.max(1)), rng.u32(..declared.max(1)));
        match rng.u32(if depth < 4 { 0..12 } else { 5..12 }) {
            kind if kind < 2 || declared == 0 => {
                Statement::Declare(declared, inner(rng, declared + 1))
            }
            2 | 3 => Statement::If(inner(rng, declared), inner(rng, declared)),
            4 => Statement::While(inner(rng, declared)),
            5 if !stays => Statement::Refresh(a),
            5 | 6 if stays => Statement::Inherit(a.max(b), a.min(b)),
            6 => Statement::Inherit(a, b),
            7 => Statement::Clear(a),
            8 => Statement::Change,
            _ => Statement::Use(a),
        }
    };
    (0..rng.u32(1..4)).map(|_| statement(rng)).collect()
}

/// The variables that may hold a view of the source, and those whose view may be stale, as bits.
#[derive(Clone, Copy, PartialEq, Default)]
struct Model {
    holding: u32,
    stale: u32,
    uses_stale: bool,
}

impl Model {
    fn set(&mut self, variable: u32, is_holding: bool) {
        self.holding = self.holding & !(1 << variable) | u32::from(is_holding) << variable;
        self.stale &= !(1 << variable);
    }

    fn join(self, other: Model) -> Model {
        Model {
            holding: self.holding | other.holding,
            stale: self.stale | other.stale,
            uses_stale: self.uses_stale || other.uses_stale,
        }
    }

    fn run(mut self, statements: &[Statement]) -> Model {
        for statement in statements {
            match *statement {
                Statement::Declare(variable, ref within) => {
                    self.set(variable, true);
                    self = self.run(within);
                }
                Statement::Refresh(variable) => self.set(variable, true),
                Statement::Inherit(to, from) => {
                    self = self.run(&[Statement::Use(from)]);
                    self.set(to, self.holding >> from & 1 == 1);
                }
                Statement::Clear(variable) => self.set(variable, false),
                Statement::Use(variable) => self.uses_stale |= self.stale >> variable & 1 == 1,
                Statement::Change => self.stale |= self.holding,
                Statement::If(ref yes, ref no) => self = self.run(yes).join(self.run(no)),
                Statement::While(ref body) => loop {
                    let next = self.join(self.run(body));
                    if std::mem::replace(&mut self, next) == next {
                        break;
                    }
                },
            }
        }
        self
    }
}

/// Writes raw SIL. `slots` has the name of each variable's memory.
fn write(out: &mut String, statements: &[Statement], slots: &mut Vec<usize>) {
    for statement in statements {
        let n = out.len();
        let view = format!(
            "%a{n} = begin_access [read] [unknown] %0\n%c{n} = load [copy] %a{n}\nend_access %a{n}
            %v{n} = view(%c{n})\ndestroy_value %c{n}"
        );
        let load = |variable: u32| format!("%l{n} = load [copy] %s{}", slots[variable as usize]);
        let assign =
            |variable: u32| format!("store %v{n} to [assign] %s{}", slots[variable as usize]);
        _ = match *statement {
            Statement::Declare(_, ref within) => {
                _ = writeln!(
                    out,
                    "%s{n} = alloc_stack [var_decl] $View\n{view}\nstore %v{n} to [init] %s{n}"
                );
                slots.push(n);
                write(out, within, slots);
                slots.pop();
                writeln!(out, "destroy_addr %s{n}\ndealloc_stack %s{n}")
            }
            Statement::Refresh(variable) => writeln!(out, "{view}\n{}", assign(variable)),
            Statement::Inherit(to, from) => {
                writeln!(
                    out,
                    "{}\n%v{n} = rest(%l{n})\ndestroy_value %l{n}\n{}",
                    load(from),
                    assign(to)
                )
            }
            Statement::Clear(variable) => writeln!(out, "%v{n} = none()\n{}", assign(variable)),
            Statement::Use(variable) => {
                writeln!(out, "{}\nuse(%l{n})\ndestroy_value %l{n}", load(variable))
            }
            Statement::Change => {
                writeln!(
                    out,
                    "%a{n} = begin_access [modify] [unknown] %0\nchange(%a{n})\nend_access %a{n}"
                )
            }
            Statement::If(ref yes, ref no) => {
                _ = writeln!(out, "cond_br undef, yes{n}, no{n}\nyes{n}:");
                write(out, yes, slots);
                _ = writeln!(out, "br join{n}\nno{n}:");
                write(out, no, slots);
                writeln!(out, "br join{n}\njoin{n}:")
            }
            Statement::While(ref body) => {
                _ = writeln!(out, "br head{n}\nhead{n}:\ncond_br undef, yes{n}, no{n}\nyes{n}:");
                write(out, body, slots);
                writeln!(out, "br head{n}\nno{n}:")
            }
        };
    }
}

/// Each stale use is an error, and the output of any other program verifies. Only a view that leaves
/// the scope of its access may be an error without being stale.
#[test]
fn verdicts_agree_with_the_model() {
    let mut verdicts = [0, 0];
    for seed in 0..160 {
        let stays = seed % 2 == 0;
        let program = generate(&mut Rng::with_seed(seed), 0, 0, stays);
        let mut body = "bb0(%0 : $*C):\n".to_owned();
        write(&mut body, &program, &mut Vec::new());
        let fixture = fixture("(@inout C) -> ()", &(body.clone() + "done"));
        let reports = fixture.driver(&[Pass::LIFETIME_DEPENDENCE, Pass::EXCLUSIVITY]).check();
        let has = |code: &str| reports.iter().any(|it| it.code.as_str() == code);
        let (overlaps, escapes) = (has("overlapping_access"), has("lifetime_escape"));
        let is_stale = Model::default().run(&program).uses_stale;
        let is_right = !has("invalid_ir")
            && !has("syntax")
            && if escapes { !stays } else { overlaps == is_stale };
        assert!(
            is_right,
            "seed {seed}, stale {is_stale}:\n{}\n{body}",
            ossein::testing::render(&reports)
        );
        verdicts[usize::from(is_stale)] += 1;
    }
    assert!(verdicts.iter().all(|&count| count >= 30), "{verdicts:?}");
}
