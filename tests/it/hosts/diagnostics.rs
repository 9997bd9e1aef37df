//! Diagnostics for a host's language, and the rules that it may choose.

use expect_test::expect;
use ossein::ir::{Function, Name, Opcode};
use ossein::testing::{Built, Fixture};
use ossein::transform::Outcome;
use ossein::{Code, Db, Diagnostic, LabelKind, Pass, Pipeline, Rules, Severity, analysis};

use super::compiler::Statement::{self, Assign, AssignField, Call, Consume, ConsumeField, If};
use super::compiler::{Compiler, Struct};
use super::host;

#[salsa::tracked]
fn warn_of_branches<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let body = function.body(db);
    let warning = |inst| {
        Diagnostic::of_host("coin_toss", body.origin(inst), "{value} is left to chance")
            .with_value(body[inst].operands()[0])
            .with_severity(Severity::Warning)
    };
    Outcome::checked(function, body.insts_with(Opcode::CondBranch).map(warning))
}

const WARN: Pass = Pass::new("warn-of-branches", warn_of_branches);

fn passes() -> Vec<Pass> {
    Pipeline::default().passes().to_vec()
}

#[test]
fn a_warning_does_not_stop_the_later_passes() {
    let db =
        host(&[("fine", &[Assign, If(vec![])]), ("wrong", &[Assign, If(vec![Consume]), Consume])]);
    let passes = Pipeline::default().with_pass_at(0, WARN).passes().to_vec();
    Built::new(&db, &["fine", "wrong"]).check_diagnostics(
        &passes,
        expect![[r#"
        @fine:2: warning: coin_toss: %10 is left to chance
        @wrong:2: warning: coin_toss: %10 is left to chance
        @wrong:4: use_after_consume: `pair` is consumed twice
          @wrong:3: consumed here
    "#]],
    );
    assert!(!Built::new(&db, &["fine"]).compilation(&passes).has_errors());
}

#[test]
fn a_driver_reports_a_hosts_warning_and_still_prints() {
    let fixture = Fixture::new(
        "sil [ossa] @f : $@convention(thin) (Builtin.Int1) -> () {
        bb0(%flag : $Builtin.Int1):
          cond_br %flag, bb1, bb2
        bb1:
          unreachable
        bb2:
          unreachable
        }",
    );
    fixture.check_passes(
        &[WARN],
        expect![[r#"
        3: warning: coin_toss: %flag is left to chance
        sil [ossa] @f : $@convention(thin) (Builtin.Int1) -> () {
        bb0(%0 : $Builtin.Int1):
          cond_br %0, bb1, bb2

        bb1:
          unreachable

        bb2:
          unreachable
        }
    "#]],
    );
    let report = &fixture.driver(&[WARN]).check()[0];
    assert_eq!((report.code, report.severity), (Code::Host, Severity::Warning));
}

#[test]
fn a_host_can_word_an_error_from_its_data() {
    let db = host(&[("f", &[Assign, ConsumeField(1), Call("f".into()), ConsumeField(1)])]);
    let module = Built::new(&db, &["f"]).compilation(&passes());
    let [(function, error)] = Vec::from_iter(module.diagnostics())[..] else { panic!("one error") };
    assert_eq!(function, Name::new(&db, "f"));
    assert_eq!((error.code, error.origin.number()), (Code::UseAfterConsume, Some(4)));
    assert_eq!(error.subject_path(), Some("pair.b"));
    let labels = Vec::from_iter(error.labels.iter().map(|it| (it.kind, it.origin.number())));
    assert_eq!(labels, [(LabelKind::Consumed, Some(2))]);
}

#[cfg(feature = "miette")]
#[test]
fn miette_draws_an_error_in_the_hosts_source() {
    use ossein::miette::{GraphicalReportHandler, GraphicalTheme, NamedSource, Report};
    let lines =
        ["var pair: Pair\n", "pair = Pair(open(), open())\n", "drop(pair)\n", "drop(pair)\n"];
    let db = host(&[("f", &[Assign, Consume, Consume])]);
    let module = Built::new(&db, &["f"]).compilation(&passes());
    let (function, error) = module.diagnostics().next().unwrap();
    let drawn = error.to_miette(function, |_, origin| {
        let line = origin.number()? as usize;
        let start = lines[..line].concat().len();
        Some(start..start + lines[line].trim_end().len())
    });
    let report = Report::new(drawn).with_source_code(NamedSource::new("f.pair", lines.concat()));
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    handler.render_report(&mut text, &*report).unwrap();
    expect![[r#"
        use_after_consume

          × `pair` is consumed twice
           ╭─[f.pair:4:1]
         2 │ pair = Pair(open(), open())
         3 │ drop(pair)
           · ─────┬────
           ·      ╰── consumed here
         4 │ drop(pair)
           · ─────┬────
           ·      ╰── consumed again here
           ╰────
    "#]]
    .assert_eq(&text);
}

#[test]
fn analyses_of_built_functions_have_snapshots() {
    let db = host(&[("f", &[If(vec![])])]);
    let built = Built::new(&db, &["f", "flip"]);
    built.check_analysis(
        "rpo",
        expect![[r#"
        @f
        bb0:                                         // #0
          %0 = alloc_stack [lexical] [var_decl] $Pair, var, name "pair"
          %1 = mark_uninitialized [var] %0
          %2 = mark_unresolved_non_copyable_value [consumable_and_assignable] %1
          %3 = function_ref @flip : $@convention(thin) () -> Builtin.Int1
          %4 = apply %3() : $@convention(thin) () -> Builtin.Int1
          cond_br %4, bb1, bb2
        bb1:                                         // #1
          br bb3
        bb2:                                         // #2
          br bb3
        bb3:                                         // #3
          destroy_addr %2
          dealloc_stack %0
          %10 = tuple ()
          return %10
    "#]],
    );
    let blocks = |db: &Compiler, function: Function<'_>| {
        analysis::rpo(db, function).blocks().len().to_string()
    };
    built.check_query(blocks, expect!["@f: 4"]);
}

#[test]
fn a_consumed_field_is_refilled_only_where_the_rules_allow() {
    let db = host(&[("f", &[Assign, If(vec![ConsumeField(0)]), AssignField(0), Consume])]);
    let built = Built::new(&db, &["f"]);
    built.check_diagnostics(
        &passes(),
        expect![[r#"
        @f:4: use_after_consume: `pair.a` is assigned after it was consumed
          @f:3: consumed here
          help: only `pair` as a whole can be given a new value
    "#]],
    );
    built.with_rules(Rules::default().with_refill_by_field(true)).check_passes(
        &passes(),
        expect![[r#"
            sil [ossa] @f : $@convention(thin) () -> () {
            bb0:
              %0 = alloc_stack [lexical] [var_decl] $Pair, var, name "pair"
              %1 = function_ref @open : $@convention(thin) () -> @owned File
              %2 = apply %1() : $@convention(thin) () -> @owned File
              %3 = function_ref @open : $@convention(thin) () -> @owned File
              %4 = apply %3() : $@convention(thin) () -> @owned File
              %5 = struct $Pair (%2, %4)
              store %5 to [init] %0
              %7 = function_ref @flip : $@convention(thin) () -> Builtin.Int1
              %8 = apply %7() : $@convention(thin) () -> Builtin.Int1
              cond_br %8, bb1, bb2

            bb1:
              %10 = struct_element_addr %0, #Pair.a
              %11 = load [take] %10
              %12 = function_ref @close : $@convention(thin) (@owned File) -> ()
              %13 = apply %12(%11) : $@convention(thin) (@owned File) -> ()
              br bb3

            bb2:
              %15 = struct_element_addr %0, #Pair.a
              destroy_addr %15
              br bb3

            bb3:
              %18 = function_ref @open : $@convention(thin) () -> @owned File
              %19 = apply %18() : $@convention(thin) () -> @owned File
              %20 = struct_element_addr %0, #Pair.a
              store %19 to [init] %20
              %22 = load [take] %0
              %23 = function_ref @drop_Pair : $@convention(thin) (@owned Pair) -> ()
              %24 = apply %23(%22) : $@convention(thin) (@owned Pair) -> ()
              dealloc_stack %0
              %26 = tuple ()
              return %26
            }
        "#]],
    );
}

#[test]
fn a_value_with_a_deinit_is_never_refilled_by_field() {
    let mut db = host(&[("f", &[Assign, Consume, AssignField(0), AssignField(1)])]);
    db.set_struct("Pair", Some(Struct { has_deinit: true, ..Struct::pair() }));
    let built = Built::new(&db, &["f"]).with_rules(Rules::default().with_refill_by_field(true));
    built.check_diagnostics(
        &passes(),
        expect![[r#"
        @f:3: use_after_consume: `pair.a` is assigned after `pair` was consumed
          @f:2: consumed here
          @f:4: also used here
          help: only `pair` as a whole can be given a new value
    "#]],
    );
}

/// Follows which fields surely hold a value, and says whether each statement finds what it needs.
fn is_valid(statements: &[Statement], is_full: &mut [bool; 2]) -> bool {
    statements.iter().all(|statement| match *statement {
        Assign => {
            *is_full = [true; 2];
            true
        }
        AssignField(index) => {
            is_full[index] = true;
            true
        }
        ConsumeField(index) => std::mem::take(&mut is_full[index]),
        Consume => std::mem::take(is_full) == [true; 2],
        Call(_) => true,
        If(ref inner) => {
            let mut taken = *is_full;
            let is_inner_valid = is_valid(inner, &mut taken);
            *is_full = [is_full[0] && taken[0], is_full[1] && taken[1]];
            is_inner_valid
        }
    })
}

/// The output is verified, so each field is also destroyed exactly once on each path.
#[test]
fn with_refills_the_verdict_is_that_of_following_each_field() {
    let (mut rng, mut valid) = (fastrand::Rng::with_seed(1), 0);
    let mut db = host(&[]);
    for _ in 0..150 {
        let statements = [vec![Assign], super::edits::random_statements(&mut rng, 2, 0)].concat();
        db.set_code("f", super::body(&statements));
        let built = Built::new(&db, &["f"]).with_rules(Rules::default().with_refill_by_field(true));
        let module = built.compilation(&passes());
        let codes = Vec::from_iter(module.diagnostics().map(|(_, it)| it.code));
        assert_eq!(codes.is_empty(), is_valid(&statements, &mut [false; 2]), "{statements:?}");
        assert!(codes.iter().all(|&it| it == Code::UseAfterConsume), "{statements:?}: {codes:?}");
        valid += usize::from(codes.is_empty());
    }
    assert!((30..130).contains(&valid), "{valid} programs are valid");
}
