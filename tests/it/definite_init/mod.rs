//! Element uses, and the pass that stands on them.

mod elements;
mod paths;
mod refusals;
mod undeclared;

use expect_test::{Expect, expect};
use ossein::Pass;
use ossein::testing::{Fixture, check_folder};

const DECLARATIONS: &str = "class C {}\nstruct Pair { var a: C; let b: (C, Builtin.Int1) }\n";

const PASSES: [Pass; 2] = [Pass::BOX_TO_STACK, Pass::DEFINITE_INIT];

fn fixture(text: &str) -> Fixture {
    Fixture::new(format!("{DECLARATIONS}{text}"))
}

#[track_caller]
fn check(text: &str, expect: Expect) {
    fixture(text).check_passes(&[Pass::DEFINITE_INIT], expect);
}

#[test]
fn swift_programs() {
    check_folder("test_data/definite_init", |fixture| {
        let output = fixture.after(&PASSES);
        let is_initializer = |function: &&str| {
            let name = function.split(" : ").next().unwrap_or("");
            !name.starts_with("sil ")
                || name.ends_with("cfc")
                || (name.contains("SlotV1t") && name.ends_with("cfC"))
                || name.ends_with("ShapeCACycfC")
        };
        output.split_inclusive("\n}\n").map(str::trim_start).filter(is_initializer).collect()
    });
}

const ONE_ARM: &str = r#"
sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
bb0(%c : @guaranteed $C):
  %slot = alloc_stack $C, var, name "x"
  %x = mark_uninitialized [var] %slot
  cond_br undef, yes, no
yes:
  %a = copy_value %c
  assign %a to %x
  br join
no:
  br join
join:
  %b = copy_value %c
  assign %b to %x
  destroy_addr %x
  dealloc_stack %slot
  %done = tuple ()
  return %done
}
"#;

#[test]
fn an_assignment_after_one_arm_tests_a_flag() {
    check(
        ONE_ARM,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
        bb0(%0 : @guaranteed $C):
          %1 = alloc_stack [dynamic_lifetime] $C, var, name "x"
          %2 = alloc_stack $Builtin.Int1
          %3 = integer_literal $Builtin.Int1, 0
          store %3 to [trivial] %2
          cond_br undef, bb1, bb2

        bb1:
          %6 = copy_value %0
          store %6 to [init] %1
          %8 = integer_literal $Builtin.Int1, -1
          store %8 to [trivial] %2
          br bb3

        bb2:
          br bb3

        bb3:
          %12 = copy_value %0
          %13 = load [trivial] %2
          cond_br %13, bb4, bb5

        bb4:
          destroy_addr %1
          br bb6

        bb5:
          br bb6

        bb6:
          store %12 to [init] %1
          %19 = integer_literal $Builtin.Int1, -1
          store %19 to [trivial] %2
          br bb7

        bb7:
          destroy_addr %1
          dealloc_stack %2
          dealloc_stack %1
          %25 = tuple ()
          return %25
        }
    "#]],
    );
}

#[test]
fn a_trivial_variable_needs_no_flag() {
    let text = ONE_ARM
        .replace("@guaranteed ", "")
        .replace("copy_value %c", "integer_literal $C, 0")
        .replace("  destroy_addr %x\n", "");
    let output = fixture(&text.replace('C', "Builtin.Int1")).after(&PASSES);
    assert_eq!(
        (output.matches("= alloc_stack").count(), output.matches("store").count()),
        (1, 2),
        "{output}"
    );
}

#[test]
fn a_box_that_may_be_captured_is_freed_by_hand_only_while_incomplete() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (@owned C, @guaranteed C) -> () {
bb0(%first : @owned $C, %c : @guaranteed $C):
  %box = alloc_box ${ var (C, C) }, var, name "t"
  %t = mark_uninitialized [var] %box
  %address = project_box %t, 0
  %left = tuple_element_addr %address, 0
  assign %first to %left
  cond_br undef, yes, no
yes:
  %right = tuple_element_addr %address, 1
  %second = copy_value %c
  assign %second to %right
  br join
no:
  br join
join:
  destroy_value %t
  %done = tuple ()
  return %done
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned C, @guaranteed C) -> () {
            bb0(%0 : @owned $C, %1 : @guaranteed $C):
              %2 = alloc_stack $Builtin.Int1
              %3 = alloc_box [dynamic_lifetime] ${ var (C, C) }, var, name "t"
              %4 = integer_literal $Builtin.Int1, 0
              store %4 to [trivial] %2
              %6 = project_box %3, 0
              %7 = tuple_element_addr %6, 0
              store %0 to [init] %7
              cond_br undef, bb1, bb2

            bb1:
              %10 = tuple_element_addr %6, 1
              %11 = copy_value %1
              store %11 to [init] %10
              %13 = integer_literal $Builtin.Int1, -1
              store %13 to [trivial] %2
              br bb3

            bb2:
              br bb3

            bb3:
              %17 = load [trivial] %2
              cond_br %17, bb4, bb5

            bb4:
              destroy_value %3
              br bb9

            bb5:
              %21 = project_box %3, 0
              %22 = tuple_element_addr %21, 0
              destroy_addr %22
              %24 = tuple_element_addr %21, 1
              %25 = load [trivial] %2
              cond_br %25, bb6, bb7

            bb6:
              destroy_addr %24
              br bb8

            bb7:
              br bb8

            bb8:
              dealloc_box %3
              br bb9

            bb9:
              br bb10

            bb10:
              %33 = tuple ()
              dealloc_stack %2
              return %33
            }
        "#]],
    );
}

#[test]
fn a_variable_in_a_loop_starts_empty_each_time() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
bb0(%c : @guaranteed $C):
  br loop
loop:
  %slot = alloc_stack $C, let, name "x"
  %x = mark_uninitialized [var] %slot
  %a = copy_value %c
  assign %a to %x
  destroy_addr %x
  dealloc_stack %slot
  br loop
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
            bb0(%0 : @guaranteed $C):
              br bb1

            bb1:
              %2 = alloc_stack $C, let, name "x"
              %3 = copy_value %0
              store %3 to [init] %2
              destroy_addr %2
              dealloc_stack %2
              br bb1
            }
        "#]],
    );
}

#[test]
fn a_global_is_named_without_its_module_and_its_type() {
    check(
        r#"
sil_global [let] @$s4main6ConfigV5firstAA1CCvpZ : $C
sil [ossa] @f : $@convention(thin) () -> @owned C {
  %global = global_addr @$s4main6ConfigV5firstAA1CCvpZ : $*C
  %marked = mark_uninitialized [var] %global
  %value = load [copy] %marked
  return %value
}"#,
        expect![[r#"
            8: uninit_use: `first` is used before it is initialized
              7: `first` is declared here
        "#]],
    );
}

#[test]
fn a_function_without_raw_instructions_keeps_its_version() {
    let driver = Fixture::new(fixture(ONE_ARM).after(&PASSES) + DECLARATIONS).driver(&[]);
    let (db, function) = (driver.db(), driver.functions().next().unwrap());
    assert_eq!(ossein::transform::definite_init(db, function).function, function);
}

const AUTOCLOSURE: &str = r#"
sil [ossa] @init : $@convention(thin) (@owned C) -> () {
bb0(%c : @owned $C):
  %slot = alloc_stack $Pair
  %self = mark_uninitialized [rootself] %slot
  %a = struct_element_addr %self, #Pair.a
  assign %c to %a
  %function = function_ref @auto : $@convention(thin) (@inout_aliasable Pair) -> ()
  %closure = partial_apply [callee_guaranteed] %function(%self) : $@convention(thin) (@inout_aliasable Pair) -> ()
  destroy_value %closure
  destroy_addr %self // first
  dealloc_stack %slot
  %done = tuple ()
  return %done
}
sil [transparent] [ossa] @auto : $@convention(thin) (@inout_aliasable Pair) -> () {
bb0(%self : $*Pair):
  %field = struct_element_addr %self, #Pair.a
  fix_lifetime %field
  %zero = integer_literal $Builtin.Int1, 0
  %nothing = tuple ()
  return %nothing
}
"#;

#[test]
fn an_edit_recomputes_only_what_it_reaches() {
    let after =
        |edit| fixture(AUTOCLOSURE).recomputed_after(&PASSES, edit, |driver| _ = driver.check());
    let edits = [
        ("the same function", ["  %done =", "  debug_step\n  %done ="]),
        ("a closure, with the same uses", ["Int1, 0", "Int1, 1"]),
        (
            "a closure, with other uses",
            [
                "%field = struct_element_addr %self, #Pair.a",
                "%field = struct_element_addr %self, #Pair.b",
            ],
        ),
        ("a comment", ["// first", "// second"]),
        ("a method of the type", ["let b:", "func method(); let b:"]),
        ("a field of the type", ["let b:", "var b:"]),
    ];
    expect![[r#"
        the same function: [init] access_paths, box_to_stack, cut_unreachable, definite_init, element_uses, ownership, parse_function, rpo, source_version, uses, verify_structure
        a closure, with the same uses: [auto] access_paths, box_to_stack, captured_uses, definite_init, ownership, parse_function, rpo, uses, verify_structure
        a closure, with other uses: [auto, init] access_paths, box_to_stack, captured_uses, definite_init x2, element_uses, ownership, parse_function, predecessors, rpo, uses, verify_structure
        a comment: [] parse_function, source_version
        a method of the type: [] outlines_under
        a field of the type: [init] captured_uses, decl_head x2, definite_init, element_uses, member_indices, outlines_under, parse_function x2, type_decl, type_facts
    "#]]
        .assert_eq(&edits.map(|(what, edit)| format!("{what}: {}\n", after(edit))).concat());
}

#[test]
fn a_call_that_throws_has_not_initialized_its_result() {
    let text = r#"
sil @make : $@convention(thin) () -> (@out C, @error any Error)
sil [ossa] @f : $@convention(thin) () -> () {
  %slot = alloc_stack $C, var, name "x"
  %x = mark_uninitialized [var] %slot
  %make = function_ref @make : $@convention(thin) () -> (@out C, @error any Error)
  try_apply %make(%x) : $@convention(thin) () -> (@out C, @error any Error), normal made, error failed
made(%nothing : $()):
  br exit
failed(%error : @owned $any Error):
  destroy_value %error
  br exit
exit:
  destroy_addr %x
  dealloc_stack %slot
  %done = tuple ()
  return %done
}"#;
    check(
        text,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) () -> () {
        bb0:
          %0 = alloc_stack [dynamic_lifetime] $C, var, name "x"
          %1 = alloc_stack $Builtin.Int1
          %2 = integer_literal $Builtin.Int1, 0
          store %2 to [trivial] %1
          %4 = function_ref @make : $@convention(thin) () -> (@out C, @error any Error)
          try_apply %4(%0) : $@convention(thin) () -> (@out C, @error any Error), normal bb1, error bb2

        bb1(%6 : $()):
          %7 = integer_literal $Builtin.Int1, -1
          store %7 to [trivial] %1
          br bb3

        bb2(%10 : @owned $any Error):
          destroy_value %10
          br bb3

        bb3:
          %13 = load [trivial] %1
          cond_br %13, bb4, bb5

        bb4:
          destroy_addr %0
          br bb6

        bb5:
          br bb6

        bb6:
          br bb7

        bb7:
          dealloc_stack %1
          dealloc_stack %0
          %21 = tuple ()
          return %21
        }
    "#]],
    );
}

#[test]
fn a_tuple_with_a_pack_is_one_element() {
    let text = r#"
sil [ossa] @f : $@convention(thin) <each T> (@owned C) -> () {
bb0(%c : @owned $C):
  %slot = alloc_stack $((C, repeat each T), C)
  %t = mark_uninitialized [var] %slot
  %last = tuple_element_addr %t, 1
  assign %c to %last
  destroy_addr %t
  unreachable
}"#;
    check(
        text,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) <each T> (@owned C) -> () {
        bb0(%0 : @owned $C):
          %1 = alloc_stack $((C, repeat each T), C)
          %2 = tuple_element_addr %1, 1
          store %0 to [init] %2
          %4 = tuple_element_addr %1, 1
          destroy_addr %4
          unreachable
        }
    "#]],
    );
}
