//! An analysis and a pass of a host's own, memoized like the built-in ones and run among them.

use ossein::analysis::uses;
use ossein::ir::{Editor, Function, InstId, Opcode};
use ossein::transform::Outcome;
use ossein::{Db, Dialect, Driver, Pass, Pipeline, Timer};

/// The copies that are only ever destroyed, each with its `destroy_value`s.
#[salsa::tracked(returns(deref))]
fn dead_copies<'db>(db: &'db dyn Db, function: Function<'db>) -> Vec<Vec<InstId>> {
    let (body, uses) = (function.body(db), uses(db, function));
    let with_destroys = |copy| {
        let users = uses.of(body.result(copy)?).iter().map(|it| it.inst);
        let is_dead = users.clone().all(|user| body[user].opcode() == Opcode::DestroyValue);
        is_dead.then(|| users.chain([copy]).collect())
    };
    body.insts_with(Opcode::CopyValue).filter_map(with_destroys).collect()
}

#[salsa::tracked]
fn remove_dead_copies<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = Timer::start(db, "remove_dead_copies");
    let dead = dead_copies(db, function);
    if dead.is_empty() {
        return Outcome::ok(function);
    }
    let mut editor = Editor::new(db, function);
    dead.iter().flatten().for_each(|&inst| editor.remove(inst));
    Outcome::ok(editor.finish())
}

const PASS: Pass = Pass::new("remove-dead-copies", remove_dead_copies);

const MODULE: &str = "class C {}
sil [ossa] @f : $@convention(thin) (@guaranteed C) -> @owned C {
bb0(%c : @guaranteed $C):
  %needless = copy_value %c
  %result = copy_value %c
  destroy_value %needless
  return %result
}";

fn main() {
    let pipeline = Pipeline::default();
    let index = pipeline.position("box-to-stack").map_or(0, |before| before + 1);
    let mut driver = Driver::new(pipeline.with_pass_at(index, PASS));
    driver.set_text("module.sil", MODULE);
    assert_eq!(driver.check(), []);
    for run in driver.runs("f") {
        for (when, &version) in ["before", "after"].iter().zip(&run.versions()[index..]) {
            println!("// {when}\n{}", driver.print_function(version, Dialect::NoOperandTypes));
        }
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;
    use ossein::testing::Fixture;

    use super::*;

    #[test]
    fn the_analysis_finds_the_copy_and_its_destroy() {
        Fixture::new(MODULE)
            .check_query(|db, it| dead_copies(db, it).concat().len().to_string(), expect!["@f: 2"]);
    }

    #[test]
    fn a_copy_that_is_used_stays() {
        Fixture::new(MODULE).check_passes(
            &[PASS],
            expect![[r#"
            sil [ossa] @f : $@convention(thin) (@guaranteed C) -> @owned C {
            bb0(%0 : @guaranteed $C):
              %1 = copy_value %0
              return %1
            }
        "#]],
        );
    }

    #[test]
    fn a_comment_only_parses_again() {
        let edit = ["%result = copy_value %c", "%result = copy_value %c // why"];
        let ran = Fixture::new(MODULE).recomputed_after(&[PASS], edit, |it| _ = it.check());
        expect!["[] parse_function, source_version"].assert_eq(&ran);
    }
}
