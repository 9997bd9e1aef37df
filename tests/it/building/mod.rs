//! The steps from checked functions to low ones.

#[cfg(feature = "native")]
mod native;

use expect_test::{Expect, expect};
use ossein::interpret::{Interpreter, Value};
use ossein::ir::{Instance, Name, Origin, Signature, Ty};
use ossein::lower::{Lowering, Program, Step};
use ossein::testing::{Fixture, Sandbox, check_folder, render};
use ossein::{Code, Diagnostic, Dialect, Pass, Pipeline, print_function};

/// Compares the functions of a program after a step, or else its errors, with a snapshot.
#[track_caller]
fn check(text: &str, step: Step, expect: Expect) {
    let driver = Fixture::new(text).driver(Pipeline::default().passes());
    let (db, lowering) = (driver.db(), Lowering::new(driver.db(), driver.pipeline()));
    let lowering =
        if step == Step::Optimized { lowering } else { lowering.without_optimization(db) };
    let print =
        |&it| print_function(db, lowering.version(db, it, step).unwrap(), Dialect::NoOperandTypes);
    expect.assert_eq(&match driver.program(lowering) {
        Ok(program) => program.functions().iter().map(print).collect(),
        Err(reports) => render(&reports),
    });
}

/// `@f` has `@copy` copy a value of two references.
const GENERIC: &str = "class C {}
struct Two { var a: C
  var b: C }
sil hidden [ossa] @copy : $@convention(thin) <T> (@in_guaranteed T) -> @out T {
bb0(%out : $*T, %value : $*T):
  copy_addr %value to [init] %out
  %unit = tuple ()
  return %unit
}
sil [ossa] @f : $@convention(thin) (@in_guaranteed Two) -> @out Two {
bb0(%out : $*Two, %value : $*Two):
  %copy = function_ref @copy : $@convention(thin) <T> (@in_guaranteed T) -> @out T
  %unit = apply %copy<Two>(%out, %value) : $@convention(thin) <T> (@in_guaranteed T) -> @out T
  return %unit
}";

#[test]
fn a_generic_function_gets_an_instance_for_its_arguments() {
    check(
        GENERIC,
        Step::Specialized,
        expect![[r#"
        sil @f : $@convention(thin) (@in_guaranteed Two) -> @out Two {
        bb0(%0 : $*Two, %1 : $*Two):
          %2 = function_ref @"copy<Two>" : $@convention(thin) (@in_guaranteed Two) -> @out Two
          %3 = apply %2(%0, %1) : $@convention(thin) (@in_guaranteed Two) -> @out Two
          return %3
        }
        sil hidden @"copy<Two>" : $@convention(thin) (@in_guaranteed Two) -> @out Two {
        bb0(%0 : $*Two, %1 : $*Two):
          copy_addr %1 to [init] %0
          %3 = tuple ()
          return %3
        }
    "#]],
    );
}

#[test]
fn a_small_callee_is_inlined_and_then_left_out() {
    check(
        GENERIC,
        Step::Optimized,
        expect![[r#"
        sil @f : $@convention(thin) (@in_guaranteed Two) -> @out Two {
        bb0(%0 : $*Two, %1 : $*Two):
          %2 = load %1
          retain_value %2
          store %2 to %0
          %5 = tuple ()
          return %5
        }
    "#]],
    );
}

#[test]
fn a_low_function_counts_each_reference_alone() {
    check(
        GENERIC,
        Step::Low,
        expect![[r#"
        sil @f : $@convention(thin) (@in_guaranteed Two) -> @out Two {
        bb0(%0 : $*Two, %1 : $*Two):
          %2 = function_ref @"copy<Two>" : $@convention(thin) (@in_guaranteed Two) -> @out Two
          %3 = apply %2(%0, %1) : $@convention(thin) (@in_guaranteed Two) -> @out Two
          return %3
        }
        sil hidden @"copy<Two>" : $@convention(thin) (@in_guaranteed Two) -> @out Two {
        bb0(%0 : $*Two, %1 : $*Two):
          %2 = load %1
          %3 = struct_extract %2, #Two.a
          strong_retain %3
          %5 = struct_extract %2, #Two.b
          strong_retain %5
          store %2 to %0
          %8 = tuple ()
          return %8
        }
    "#]],
    );
}

#[test]
fn values_are_folded_and_slots_promoted() {
    check_folder("test_data/simplify", |module| {
        module.after(&[Pass::PROMOTE_SLOTS, Pass::SIMPLIFY])
    });
}

#[test]
fn generics_that_expand_without_end_reach_a_limit() {
    let text = "sil hidden [ossa] @grow : $@convention(thin) <T> () -> () {
        bb0:
          %grow = function_ref @grow : $@convention(thin) <T> () -> ()
          %unit = apply %grow<Optional<T>>() : $@convention(thin) <T> () -> ()
          return %unit
        }
        sil [ossa] @f : $@convention(thin) () -> () {
        bb0:
          %grow = function_ref @grow : $@convention(thin) <T> () -> ()
          %unit = apply %grow<()>() : $@convention(thin) <T> () -> ()
          return %unit
        }";
    check(
        text,
        Step::Low,
        expect![[r#"
            4: limit: a generic argument nests more than 128 deep or has more than 100000 parts
              help: it is reached through `@f`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, 112 more, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`, `@grow`
        "#]],
    );
}

#[test]
fn what_is_outside_the_subset_is_refused_only_if_it_is_reached() {
    let text = "class C {}
        sil hidden [ossa] @weak : $@convention(thin) (@inout @sil_weak Optional<C>) -> @owned Optional<C> {
        bb0(%0 : $*@sil_weak Optional<C>):
          %1 = load_weak %0
          return %1
        }
        sil LINKAGE [ossa] @f : $@convention(thin) () -> @owned Optional<C> {
        bb0:
          %weak = function_ref @weak : $@convention(thin) (@inout @sil_weak Optional<C>) -> @owned Optional<C>
          %1 = apply %weak(undef) : $@convention(thin) (@inout @sil_weak Optional<C>) -> @owned Optional<C>
          return %1
        }";
    check(&text.replace("LINKAGE", "hidden"), Step::Low, expect![""]);
    check(
        &text.replace("LINKAGE", "public"),
        Step::Low,
        expect![[r#"
        7: unsupported: cannot tell the layout of `@sil_weak Optional<C>`
    "#]],
    );
}

#[test]
fn layouts_have_offsets_and_tags() {
    let text = "class C { @_hasStorage var flag: Builtin.Int8 }
        struct Padded { var a: Builtin.Int8
          var b: Builtin.Int32
          var c: Builtin.Int8 }
        enum Either { case object(C)
          case number(Builtin.Int16) }
        sil @f : $@convention(thin) <T> (C, Optional<C>, Optional<Optional<C>>, Padded, Either, @in T) -> () {
        bb0(%0 : $C, %1 : $Optional<C>, %2 : $Optional<Optional<C>>, %3 : $Padded, %4 : $Either, %5 : $*T):
          unreachable
        }";
    Fixture::new(text).check_analysis("layout", expect![[r#"
        @f
        bb0(%0 : $C, %1 : $Optional<C>, %2 : $Optional<Optional<C>>, %3 : $Padded, %4 : $Either, %5 : $*T): // %0: {size: 8, alignment: 8, stride: 8, instance_size: 17, fields: [16]}
                                                     // %1: {size: 8, alignment: 8, stride: 8, null_at: 0}
                                                     // %2: {size: 9, alignment: 8, stride: 16, tag_at: 8}
                                                     // %3: {size: 9, alignment: 4, stride: 12, fields: [0, 4, 8]}
                                                     // %4: {size: 9, alignment: 8, stride: 16, tag_at: 8}
                                                     // %5: ?
          unreachable
    "#]]);
}

/// `@main` returns what `@answer` does.
fn host_with_a_call() -> Sandbox {
    let mut host = Sandbox::default();
    let int = Ty::builtin(&host, "Int64");
    let ty = Signature::new(&host).returns(int).function();
    host.add_function("answer", ty, |b| {
        let answer = b.int(64, 42);
        b.leave(Some(answer));
    });
    host.add_function("main", ty, move |b| {
        let callee = b.function(Name::new(b.db(), "answer"), ty);
        let answer = b.apply(callee, &[], &[]);
        b.leave(Some(answer));
    });
    host
}

#[test]
fn the_interpreter_runs_what_a_step_has_made() {
    let (host, pipeline) = (host_with_a_call(), Pipeline::default());
    let [plain, inlined] = [Step::Specialized, Step::Optimized].map(|step| {
        let lowering = Lowering::new(&host, &pipeline);
        let mut interpreter = Interpreter::new(&host, &pipeline).with_lowering(lowering, step);
        assert_eq!(interpreter.call("main", &[]).unwrap(), Value::Int(42));
        interpreter.steps()
    });
    assert!(inlined < plain, "{inlined} steps against {plain}");
}

#[test]
fn a_back_end_gets_each_function_and_its_errors_name_theirs() {
    let host = host_with_a_call();
    let lowering = Lowering::new(&host, &Pipeline::default()).without_optimization(&host);
    let program = Program::new(&host, lowering, &[Name::new(&host, "main")]).unwrap();
    let name = |db: &Sandbox, it: Instance| it.symbol(db).as_str(db).to_owned();
    assert_eq!(
        program.map_functions(&host, |db, it| Ok(name(db, it))).unwrap(),
        ["main", "answer"]
    );
    let refuse = |db: &Sandbox, it| match &*name(db, it) {
        "main" => Ok(()),
        _ => Err(Diagnostic::new(Code::Unsupported, Origin::new(0), "refused")),
    };
    let failures = program.map_functions(&host, refuse).unwrap_err();
    assert_eq!(Vec::from_iter(failures.iter().map(|it| it.function.as_str(&host))), ["answer"]);
}
