//! A `Compilation` across edits.

use std::num::NonZeroUsize;

use expect_test::expect;
use fastrand::Rng;
use ossein::ir::Name;
use ossein::testing::{Fixture, recomputed_after};
use ossein::{Compilation, Dialect, Pipeline, print_function};

use super::compiler::Statement::{self, Assign, AssignField, Call, Consume, ConsumeField, If};
use super::compiler::{Code, Compiler, Struct};
use super::{body, host};

/// What an edit recomputes where `caller` calls `callee`, and `other` has a type of its own.
fn after(edit: impl FnOnce(&mut Compiler)) -> String {
    let mut db = host(&[("callee", &[Assign]), ("caller", &[Call("callee".into())])]);
    db.add_pair("Twins");
    db.set_code("other", Some(Code::Body("Twins".into(), vec![Assign])));
    recomputed_after(&mut db, &Pipeline::default(), &["callee", "caller", "other"], edit)
}

/// The lines about functions, without the list of queries.
fn causes_after(edit: impl FnOnce(&mut Compiler)) -> String {
    after(edit).split("executed").next().unwrap().to_owned()
}

#[test]
fn setting_the_same_code_runs_only_the_hosts_query() {
    expect![[r#"
        executed: lower
    "#]]
    .assert_eq(&after(|db| db.set_code("other", Some(Code::Body("Twins".into(), vec![Assign])))));
}

#[test]
fn an_edit_to_a_body_recomputes_that_function() {
    expect![[r#"
        @callee: its own code
    "#]]
    .assert_eq(&causes_after(|db| db.set_code("callee", body(&[Assign, Consume]))));
}

#[test]
fn removing_a_callee_recomputes_its_caller() {
    expect![[r#"
        @caller: the function @callee
    "#]]
    .assert_eq(&causes_after(|db| db.set_code("callee", None)));
}

#[test]
fn an_edit_to_a_type_recomputes_its_users() {
    let twins = Struct { has_deinit: true, ..Struct::pair() };
    expect!["@other: the type Twins\n"]
        .assert_eq(&causes_after(|db| db.set_struct("Twins", Some(twins))));
}

#[test]
fn a_panic_in_the_hosts_lowering_is_an_error_of_that_function() {
    let mut db = host(&[("f", &[Assign, ConsumeField(7)]), ("g", &[Assign])]);
    let (names, mut module) = (["f", "g"].map(|it| Name::new(&db, it)), Compilation::default());
    module.update(&db, &names);
    let codes = Vec::from_iter(module.diagnostics().map(|(name, it)| (name, it.code)));
    assert_eq!(codes, [(names[0], ossein::Code::Internal)]);
    db.set_code("f", body(&[Assign]));
    module.update(&db, &names);
    assert!(!module.has_errors());
}

#[test]
fn run_module_marks_a_superseded_closure() {
    let driver = Fixture::new(
        "sil private [ossa] @closure : $@convention(thin) (@guaranteed { var Builtin.Int1 }) -> () {
        bb0(%box : @guaranteed ${ var Builtin.Int1 }):
          %unit = tuple ()
          return %unit
        }
        sil [ossa] @parent : $@convention(thin) () -> () {
        bb0:
          %box = alloc_box ${ var Builtin.Int1 }
          %closure = function_ref @closure : $@convention(thin) (@guaranteed { var Builtin.Int1 }) -> ()
          %unit = apply %closure(%box) : $@convention(thin) (@guaranteed { var Builtin.Int1 }) -> ()
          destroy_value %box
          return %unit
        }",
    )
    .driver(&[]);
    let db = driver.db();
    let runs =
        Pipeline::default().run_module(db, &["closure", "parent"].map(|it| Name::new(db, it)));
    let marks = runs.iter().map(|it| (it.output().name(db).as_str(db), it.is_superseded()));
    assert_eq!(
        Vec::from_iter(marks),
        [("closure", true), ("closureTf0s_n", false), ("parent", false)]
    );
}

/// Statements that nest up to `depth` deep, and call functions among the first `functions`.
pub fn random_statements(rng: &mut Rng, depth: u32, functions: usize) -> Vec<Statement> {
    let statement = |_| match rng.u32(0..9) {
        0 => Consume,
        1 | 2 => ConsumeField(rng.usize(0..2)),
        3 | 4 => AssignField(rng.usize(0..2)),
        5 if functions > 0 => Call(format!("f{}", rng.usize(0..functions))),
        6 | 7 if depth > 0 => If(random_statements(rng, depth - 1, functions)),
        _ => Assign,
    };
    (0..if depth == 2 { 5 } else { 2 }).map(statement).collect()
}

pub const FUNCTIONS: usize = 20;

/// A module as plain data, from which any number of databases can be made.
#[derive(Clone)]
pub struct Program {
    code: Vec<Option<Code>>,
    pair: Struct,
    file_is_copyable: bool,
    is_listed: Vec<bool>,
}

impl Program {
    pub fn random(rng: &mut Rng) -> Self {
        let code = (0..FUNCTIONS).map(|_| Program::random_code(rng)).collect();
        Program {
            code,
            pair: Struct::pair(),
            file_is_copyable: false,
            is_listed: vec![true; FUNCTIONS],
        }
    }

    fn random_code(rng: &mut Rng) -> Option<Code> {
        match rng.u32(0..12) {
            0 => None,
            1 => Some(Code::External(Some("File".into()), None)),
            _ => body(&[vec![Assign], random_statements(rng, 2, FUNCTIONS)].concat()),
        }
    }

    /// Makes one edit, and returns the number of the function if it is to one's code.
    pub fn edit(&mut self, rng: &mut Rng) -> Option<usize> {
        let number = rng.usize(0..FUNCTIONS);
        match rng.u32(0..10) {
            0 => self.pair.has_deinit ^= true,
            1 => self.pair.fields[0].0 = ["a", "first"][rng.usize(0..2)],
            2 => self.file_is_copyable ^= true,
            3 => self.is_listed[number] ^= true,
            _ => {
                self.code[number] = Program::random_code(rng);
                return Some(number);
            }
        }
        None
    }

    /// Sets what differs from the program that the database holds.
    pub fn load(&self, db: &mut Compiler, old: Option<&Program>) -> Vec<Name> {
        for (number, code) in self.code.iter().enumerate() {
            if old.is_none_or(|old| old.code[number] != *code) {
                db.set_code(&format!("f{number}"), code.clone());
            }
        }
        if old.is_none_or(|old| old.pair != self.pair) {
            db.set_struct("Pair", Some(self.pair.clone()));
        }
        if old.is_none_or(|old| old.file_is_copyable != self.file_is_copyable) {
            let (fields, is_copyable) =
                (vec![("descriptor", "Int64".into())], self.file_is_copyable);
            db.set_struct("File", Some(Struct { fields, is_copyable, has_deinit: !is_copyable }));
        }
        let listed = (0..FUNCTIONS).filter(|&number| self.is_listed[number]);
        listed.map(|number| Name::new(db, &format!("f{number}"))).collect()
    }

    /// The diagnostics and outputs that `run_module` gives in a new database.
    pub fn fresh_answer(&self) -> String {
        let mut db = Compiler::new(None);
        let (names, mut diagnostics, mut outputs) =
            (self.load(&mut db, None), String::new(), String::new());
        for run in Pipeline::default().run_module(&db, &names) {
            let name = run.output().name(&db).as_str(&db);
            for it in run.diagnostics() {
                diagnostics += &format!("{name} {:?} {}\n", it.origin, it.code);
            }
            outputs += &print_function(&db, run.output(), Dialect::default());
        }
        diagnostics + &outputs
    }
}

/// The same of a compilation.
pub fn answer(db: &Compiler, module: &Compilation) -> String {
    let diagnostics = module.diagnostics();
    let diagnostics =
        diagnostics.map(|(name, it)| format!("{} {:?} {}\n", name.as_str(db), it.origin, it.code));
    let outputs =
        module.outputs(db).into_iter().map(|it| print_function(db, it, Dialect::default()));
    diagnostics.chain(outputs).collect()
}

#[test]
fn after_any_edits_the_answers_are_those_of_a_new_database() {
    for (seed, threads) in [(1, 1), (2, 3)] {
        let mut rng = Rng::with_seed(seed);
        let (mut program, mut db) = (Program::random(&mut rng), Compiler::new(None));
        let mut module = Compilation::default().with_threads(NonZeroUsize::new(threads).unwrap());
        let names = program.load(&mut db, None);
        module.update(&db, &names);
        for step in 0..25 {
            let old = program.clone();
            let edited = program.edit(&mut rng);
            let names = program.load(&mut db, Some(&old));
            match edited.filter(|_| rng.bool()) {
                Some(number) => module.update_edited(&db, &[Name::new(&db, &format!("f{number}"))]),
                None => module.update(&db, &names),
            }
            assert_eq!(answer(&db, &module), program.fresh_answer(), "seed {seed}, step {step}");
        }
    }
}
