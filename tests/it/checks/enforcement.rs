//! Which accesses are left to the running program.

use expect_test::{Expect, expect};
use ossein::Pass;

use super::fixture;

/// Shows the accesses of the output, in order.
#[track_caller]
fn check(passes: &[Pass], text: &str, expect: Expect) {
    let output = fixture(text).after(passes);
    let is_shown = |line: &&str| line.contains("begin_access") || !output.contains("\n}\n");
    let lines = output.lines().filter(is_shown);
    expect.assert_eq(&lines.map(|line| format!("{}\n", line.trim())).collect::<String>());
}

#[test]
fn a_box_is_dynamic_once_it_may_have_escaped() {
    check(
        &[Pass::EXCLUSIVITY],
        "sil @keep : $@convention(thin) (@guaranteed { var Pair }) -> ()
sil [ossa] @f : $@convention(thin) (Pair) -> () {
bb0(%pair : $Pair):
  %keep = function_ref @keep : $@convention(thin) (@guaranteed { var Pair }) -> ()
  %box = alloc_box ${ var Pair }
  %p = project_box %box, 0
  store %pair to [trivial] %p
  %before = begin_access [read] [unknown] %p
  end_access %before
  cond_br undef, shares, keeps
shares:
  %during = begin_access [modify] [unknown] %p
  apply %keep(%box) : $@convention(thin) (@guaranteed { var Pair }) -> ()
  end_access %during
  br exit
keeps:
  %beside = begin_access [modify] [unknown] %p
  end_access %beside
  br exit
exit:
  %after = begin_access [read] [unknown] %p
  end_access %after
  destroy_value %box
  %done = tuple ()
  return %done
}",
        expect![[r#"
            %5 = begin_access [read] [static] %3
            %8 = begin_access [modify] [dynamic] %3
            %12 = begin_access [modify] [static] %3
            %15 = begin_access [read] [dynamic] %3
        "#]],
    );
}

#[test]
fn what_other_code_can_reach_is_dynamic() {
    check(
        &[Pass::EXCLUSIVITY],
        "sil_global @global : $Pair
class Node { @_hasStorage var pair: Pair }
sil [ossa] @f : $@convention(thin) (@inout Pair, @guaranteed { var Pair }, @guaranteed Node) -> () {
bb0(%inout : $*Pair, %box : @guaranteed ${ var Pair }, %node : @guaranteed $Node):
  %0 = begin_access [modify] [unknown] %inout
  end_access %0
  %captured = project_box %box, 0
  %1 = begin_access [modify] [unknown] %captured
  end_access %1
  %global = global_addr @global : $*Pair
  %2 = begin_access [modify] [unknown] %global
  end_access %2
  %property = ref_element_addr %node, #Node.pair
  %3 = begin_access [modify] [unknown] %property
  end_access %3
  %done = tuple ()
  return %done
}",
        expect![[r#"
            %3 = begin_access [modify] [static] %0
            %6 = begin_access [modify] [dynamic] %5
            %9 = begin_access [modify] [dynamic] %8
            %12 = begin_access [modify] [dynamic] %11
        "#]],
    );
}

#[test]
fn unsafe_and_nested_accesses_have_no_conflict() {
    check(
        &[Pass::EXCLUSIVITY],
        "sil [ossa] @f : $@convention(thin) (@inout Pair) -> () {
bb0(%p : $*Pair):
  %outer = begin_access [modify] [unknown] %p
  %unsafe = begin_access [modify] [unsafe] %p
  %nested = begin_access [modify] [unknown] %outer
  end_access %nested
  end_access %unsafe
  end_access %outer
  %done = tuple ()
  return %done
}",
        expect![[r#"
            %1 = begin_access [modify] [static] %0
            %2 = begin_access [modify] [unsafe] %0
            %3 = begin_access [modify] [static] %1
        "#]],
    );
}

#[test]
fn the_copy_of_a_closure_still_checks_what_was_a_box() {
    check(
        &[Pass::EXCLUSIVITY, Pass::BOX_TO_STACK],
        "sil private [ossa] @local : $@convention(thin) (@guaranteed { var Pair }) -> () {
bb0(%box : @closureCapture @guaranteed ${ var Pair }):
  %p = project_box %box, 0
  %read = begin_access [read] [unknown] %p
  end_access %read
  %done = tuple ()
  return %done
}
sil [ossa] @f : $@convention(thin) (Pair) -> () {
bb0(%pair : $Pair):
  %box = alloc_box ${ var Pair }
  %p = project_box %box, 0
  store %pair to [trivial] %p
  %local = function_ref @local : $@convention(thin) (@guaranteed { var Pair }) -> ()
  %change = begin_access [modify] [unknown] %p
  apply %local(%box) : $@convention(thin) (@guaranteed { var Pair }) -> ()
  end_access %change
  destroy_value %box
  %done = tuple ()
  return %done
}",
        expect![[r#"
            %2 = begin_access [read] [dynamic] %1
            %3 = begin_access [modify] [dynamic] %1
            %1 = begin_access [read] [dynamic] %0
        "#]],
    );
}
