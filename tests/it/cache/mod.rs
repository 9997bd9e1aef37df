//! Results that outlast a process. Each new driver or database stands for another process.

mod files;
mod random;

use std::path::Path;

use ossein::ir::{Function, Name, Opcode};
use ossein::transform::Outcome;
use ossein::{Cache, Compilation, Db, Dialect, Driver, Pass, Pipeline, Profiler, Rules};
use tempfile::tempdir;

use crate::driver::samples::*;
use crate::hosts::compiler::Statement::{Assign, AssignField, Call, Consume, ConsumeField};
use crate::hosts::compiler::{Compiler, Struct};

/// What a process with a cache did with a text, once its answers are known to be right.
struct Process {
    /// The functions for which a pass ran.
    recomputed: Vec<String>,
    /// How many functions were parsed.
    parsed: usize,
}

fn process_with(pipeline: Pipeline, folder: &Path, text: &str) -> Process {
    let cache = Cache::open(folder).unwrap();
    let mut driver = Driver::new(pipeline).with_profiling().with_cache(cache.clone());
    driver.set_text("test.sil", text);
    driver.check();
    driver.print(Dialect::default());
    let recomputed = driver.take_recomputed();
    assert_equals_fresh(&driver);
    cache.save().unwrap();
    let parsed = recomputed.profile.executed.get("parse_function").copied().unwrap_or(0);
    Process { recomputed: recomputed.functions.into_iter().collect(), parsed }
}

fn process(folder: &Path, text: &str) -> Process {
    process_with(Pipeline::default(), folder, text)
}

/// `owner` passes its box to `closure`, `user` only passes an `S` on, and `caller` calls `leaf`.
fn module() -> String {
    let user = "sil [ossa] @user : $@convention(thin) (@owned S) -> @owned S {
bb0(%0 : @owned $S):
  return %0, loc \"a.swift\":7:3
}
sil [ossa] @caller : $@convention(thin) () -> Builtin.Int64 {
bb0:
  %leaf = function_ref @leaf : $@convention(thin) () -> Builtin.Int64
  %result = apply %leaf() : $@convention(thin) () -> Builtin.Int64
  return %result
}\n";
    let (closure, owner) =
        (closure("closure", &refill()), owner("owner", true, &capture("closure")));
    [PRELUDE, NONCOPYABLE, &closure, &owner, user, &constant("leaf", 1)].concat()
}

/// What a second process does after an edit.
fn after(old: &str, new: &str) -> Process {
    let (folder, text) = (tempdir().unwrap(), module());
    assert_eq!(process(folder.path(), &text).recomputed.len(), 5);
    assert!(text.contains(old));
    process(folder.path(), &text.replacen(old, new, 1))
}

#[test]
fn the_same_text_is_not_even_parsed() {
    let Process { recomputed, parsed } = after("", "");
    assert_eq!((recomputed.len(), parsed), (0, 0));
}

#[test]
fn moved_lines_and_renamed_values_still_hit() {
    assert_eq!(after("\"a.swift\":7:3", "\"b.swift\":9:3").recomputed, [""; 0]);
    assert_eq!(
        after(
            "%value = integer_literal $Builtin.Int64, 1\n  return %value",
            "%0 = integer_literal $Builtin.Int64, 1\n  return %0"
        )
        .recomputed,
        [""; 0]
    );
}

#[test]
fn an_edit_to_a_body_leaves_the_callers_alone() {
    let Process { recomputed, parsed } = after("Int64, 1", "Int64, 2");
    assert_eq!((recomputed, parsed), (vec!["leaf".to_owned()], 2));
}

#[test]
fn an_edit_to_a_closure_reaches_the_function_that_has_read_it() {
    assert_eq!(after(&refill(), &call("escape")).recomputed, ["closure", "owner"]);
}

#[test]
fn an_edit_to_a_type_reaches_the_functions_that_have_asked_what_it_changes() {
    assert_eq!(after(NONCOPYABLE, COPYABLE).recomputed, ["closure", "owner", "user"]);
    assert!(!after("var c: C", "let d: C").recomputed.contains(&"user".to_owned()));
    assert_eq!(after("class C {}", "class C {}\nclass Unused {}").recomputed, [""; 0]);
}

#[test]
fn each_pipeline_has_results_of_its_own() {
    let (folder, default) = (tempdir().unwrap(), Pipeline::default());
    let pipelines = [
        default.clone(),
        Pipeline::new([Pass::BOX_TO_STACK]),
        default.clone().with_verification(ossein::Verification::Structure),
        default.with_rules(Rules::default().with_refill_by_field(true)),
    ];
    for expected in [5, 0] {
        for pipeline in pipelines.clone() {
            assert_eq!(process_with(pipeline, folder.path(), &module()).recomputed.len(), expected);
        }
    }
}

/// Warns of each call of a function that has a literal 2 in it. It asks the database itself.
#[salsa::tracked]
fn warn_of_twos<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let body = function.body(db);
    let has_two = |name| {
        let body = db.function(name)?.body(db);
        body.insts().find(|&inst| body[inst].literal() == Some(Name::new(db, "2")))
    };
    let calls = body
        .insts_with(Opcode::FunctionRef)
        .filter(|&it| body[it].symbol().and_then(has_two).is_some());
    let warning = |inst| {
        ossein::Diagnostic::of_host("two", body.origin(inst), "two")
            .with_severity(ossein::Severity::Warning)
    };
    Outcome::checked(function, calls.map(warning))
}

#[test]
fn a_hosts_pass_takes_part_only_with_a_version() {
    let (folder, pass) = (tempdir().unwrap(), Pass::new("warn-of-twos", warn_of_twos));
    let recomputed =
        |pass, text: &str| process_with(Pipeline::new([pass]), folder.path(), text).recomputed;
    let passes =
        [pass, pass, pass.with_version("1"), pass.with_version("1"), pass.with_version("2")];
    assert_eq!(passes.map(|pass| recomputed(pass, &module()).len()), [5, 5, 5, 0, 5]);
    let edited = module().replacen("Int64, 1", "Int64, 2", 1);
    assert_eq!(recomputed(pass.with_version("1"), &edited), ["caller", "leaf"]);
}

/// A type more makes every function's text count as new, so each output is rebuilt from its bytes.
#[test]
fn every_instruction_survives_the_cache() {
    let mut files = 0;
    for entry in std::fs::read_dir("test_data/opcodes").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "sil") {
            let (folder, text) = (tempdir().unwrap(), std::fs::read_to_string(path).unwrap());
            let pipeline = Pipeline::new([Pass::new("touch", touch).with_version("1")])
                .with_verification(ossein::Verification::Structure);
            assert_ne!(process_with(pipeline.clone(), folder.path(), &text).recomputed, [""; 0]);
            let moved = text + "\nclass OneMore {}\n";
            assert_eq!(process_with(pipeline, folder.path(), &moved).recomputed, [""; 0]);
            files += 1;
        }
    }
    assert!(files > 0);
}

/// Makes a version that differs from the source, so that it has to be stored.
#[salsa::tracked]
fn touch<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let mut editor = ossein::ir::Editor::new(db, function);
    editor.header_mut().attributes.push(Name::new(db, "noinline"));
    Outcome::ok(editor.finish())
}

#[test]
fn a_hosts_built_functions_hit_and_then_follow_its_edits() {
    let folder = tempdir().unwrap();
    let start = || {
        let cache = Cache::open(&folder).unwrap();
        let mut db = Compiler::with_cache(Some(Profiler::default()), Some(cache));
        db.set_code("f", crate::hosts::body(&[Assign, Call("g".into()), ConsumeField(0)]));
        db.set_code("g", crate::hosts::body(&[Assign, Consume, AssignField(0)]));
        let names = ["f", "g"].map(|it| Name::new(&db, it));
        (db, names, Compilation::default())
    };
    let mut answers = Vec::new();
    for recomputed in [2, 0] {
        let (db, names, mut module) = start();
        module.update(&db, &names);
        answers.push(crate::hosts::edits::answer(&db, &module));
        assert_eq!(module.take_recomputed(&db).functions.len(), recomputed);
    }
    assert_eq!(answers[0], answers[1]);

    let (mut db, names, mut module) = start();
    module.update(&db, &names);
    assert_eq!(module.diagnostics_of(names[0]).count(), 0);
    db.set_struct("Pair", Some(Struct { has_deinit: true, ..Struct::pair() }));
    module.update(&db, &names);
    let codes = Vec::from_iter(module.diagnostics_of(names[0]).map(|it| it.code));
    assert_eq!(codes, [ossein::Code::PartialConsume]);
}
