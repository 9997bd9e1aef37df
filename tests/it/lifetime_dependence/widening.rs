//! Scopes grow to cover their dependents, and later passes keep them so.

use expect_test::{Expect, expect};
use ossein::Pass;

use super::{PASS, after, fixture};

#[track_caller]
fn check(ty: &str, body: &str, expect: Expect) {
    expect.assert_eq(&after(PASS, ty, body));
}

#[test]
fn the_access_the_copy_and_the_borrow_end_after_the_last_use_on_each_path() {
    let body = "
        bb0(%0 : $*C):
        %1 = begin_access [read] [unknown] %0
        %2 = load [copy] %1
        end_access %1
        %3 = begin_borrow %2
        %4 = view(%3)
        end_borrow %3
        destroy_value %2
        cond_br undef, bb1, bb2
        bb1:
        use(%4)
        other()
        br bb3
        bb2:
        other()
        br bb3
        bb3:
        destroy_value %4
        done";
    check(
        "(@inout C) -> ()",
        body,
        expect![[r#"
        bb0(%0 : $*C):
          %1 = begin_access [read] [unknown] %0
          %2 = load [copy] %1
          %3 = begin_borrow %2
          %4 = view(%3)
          cond_br undef, bb1, bb2
        bb1:
          %6 = use(%4)
          end_borrow %3
          destroy_value %2
          end_access %1
          %10 = other()
          br bb3
        bb2:
          end_borrow %3
          destroy_value %2
          end_access %1
          %15 = other()
          br bb3
        bb3:
          destroy_value %4
          %18 = tuple ()
          return %18
    "#]],
    );
}

#[test]
fn a_temporary_in_memory_lives_on_and_the_stack_still_nests() {
    let body = "
        bb0:
        %0 = alloc_stack $C
        %1 = make()
        store %1 to [init] %0
        %2 = peek(%0)
        destroy_addr %0
        dealloc_stack %0
        %3 = alloc_stack $C
        use(%2)
        dealloc_stack %3
        destroy_value %2
        done";
    check(
        "() -> ()",
        body,
        expect![[r#"
        bb0:
          %0 = alloc_stack $C
          %1 = make()
          store %1 to [init] %0
          %3 = peek(%0)
          %4 = alloc_stack $C
          %5 = use(%3)
          destroy_addr %0
          dealloc_stack %4
          dealloc_stack %0
          destroy_value %3
          %10 = tuple ()
          return %10
    "#]],
    );
}

#[test]
fn a_coroutine_runs_until_what_it_yields_has_been_used() {
    let body = "
        bb0(%0 : $*C):
        %1 = begin_access [modify] [unknown] %0
        (%2, %3) = begin_apply undef(%1) : $@yield_once @convention(thin) (@inout C) -> @lifetime(borrow 0) @yields @guaranteed View
        %4 = copy_value %2
        end_apply %3 as $()
        end_access %1
        use(%4)
        destroy_value %4
        done";
    check(
        "(@inout C) -> ()",
        body,
        expect![[r#"
        bb0(%0 : $*C):
          %1 = begin_access [modify] [unknown] %0
          (%2, %3) = begin_apply undef(%1) : $@yield_once @convention(thin) (@inout C) -> @lifetime(borrow 0) @yields @guaranteed View
          %4 = copy_value %2
          %5 = use(%4)
          %6 = end_apply %3 as $()
          end_access %1
          destroy_value %4
          %9 = tuple ()
          return %9
    "#]],
    );
}

#[test]
fn a_destroy_is_a_use_if_it_runs_a_deinit() {
    let body = "
        bb0:
        %0 = make()
        %1 = guard(%0)
        destroy_value %0
        other()
        destroy_value %1
        done";
    check(
        "() -> ()",
        body,
        expect![[r#"
        bb0:
          %0 = make()
          %1 = guard(%0)
          %2 = other()
          destroy_value %1
          destroy_value %0
          %5 = tuple ()
          return %5
    "#]],
    );
}

#[test]
fn the_access_of_a_trivial_value_stays_short() {
    let body = "
        bb0(%0 : $*Builtin.RawPointer):
        %1 = begin_access [read] [unknown] %0
        %2 = load [trivial] %1
        end_access %1
        %3 = at(%2)
        %4 = begin_access [modify] [unknown] %0
        end_access %4
        return %3";
    let ty = "(@inout Builtin.RawPointer) -> @lifetime(borrow 0) @owned View";
    assert_eq!(after(PASS, ty, body), after(&[], ty, body));
}

#[test]
fn an_access_does_not_cover_a_path_that_returns_another_value() {
    let body = |cleanup: &str| {
        format!(
            "bb0(%0 : $*C):
            %1 = begin_access [read] [unknown] %0
            %2 = peek(%1)
            end_access %1
            cond_br undef, bb1, bb2
            bb1:
            br bb3(%2)
            bb2:
            destroy_value %2
            %3 = begin_access [modify] [unknown] %0
            end_access %3
            %4 = none()
            br bb3(%4)
            bb3(%5 : @owned $View):
            %6 = begin_access [{cleanup}] [unknown] %0
            end_access %6
            return %5"
        )
    };
    let ty = "(@inout C) -> @lifetime(borrow 0) @owned View";
    let overlaps = |cleanup| after(PASS, ty, &body(cleanup)).contains("overlapping_access");
    assert_eq!([overlaps("read"), overlaps("modify")], [false, true]);
}

#[test]
fn an_opaque_value_is_a_source_and_a_dependent() {
    let wrap = "$@convention(thin) <A, B where B : ~Escapable> (@in_guaranteed A) -> @lifetime(borrow 0) @out B";
    let body = format!(
        "bb0(%0 : $*T):
        %1 = begin_access [read] [unknown] %0
        %2 = load [copy] %1
        end_access %1
        %3 = apply undef<T, U>(%2) : {wrap}
        destroy_value %2
        %4 = begin_access [modify] [unknown] %0
        end_access %4
        return %3"
    );
    let ty = "<T, U where U : ~Escapable> (@inout T) -> @lifetime(borrow 0) @out U";
    fixture(ty, &body).with_opaque_values().check_passes(PASS, expect![[r#"
        14: overlapping_access: overlapping accesses: memory is changed while it is being read
          9: being read from here on
          16: the dependent value is used here
          help: move this after the last use of the dependent value, or make that value again afterwards
    "#]]);
}

#[test]
fn the_destroy_of_a_source_is_not_hoisted() {
    let body = |call: &str| {
        format!(
            "bb0:
            %0 = make()
            %1 = copy_value %0
            %2 = {call}
            other()
            use(%2)
            destroy_value %2
            destroy_value %0
            keep(%1)
            destroy_value %1
            done"
        )
    };
    let is_hoisted = |call| {
        after(&[Pass::DESTROY_HOISTING], "() -> ()", &body(call))
            != after(&[], "() -> ()", &body(call))
    };
    assert_eq!([is_hoisted("view(%0)"), is_hoisted("none()")], [false, true]);
}

#[test]
fn a_refilled_source_is_not_destroyed_at_its_own_last_use() {
    let body = "
        bb0(%0 : @owned $Key):
        %1 = alloc_stack [lexical] $Key, var, name \"k\"
        %2 = mark_unresolved_non_copyable_value [consumable_and_assignable] %1
        store %0 to [init] %2
        %3 = load [copy] %2
        eat(%3)
        br bb1
        bb1:
        %4 = key()
        store %4 to [assign] %2
        %5 = struct_element_addr %2, #Key.pointer
        %6 = load [trivial] %5
        %7 = at(%6)
        use(%7)
        destroy_value %7
        destroy_addr %2
        dealloc_stack %1
        done";
    let output = after(&[Pass::LIFETIME_DEPENDENCE, Pass::MOVE_ONLY], "(@owned Key) -> ()", body);
    let places = ["use(", "destroy_addr"].map(|it| output.find(it).expect(&output));
    assert!(places.is_sorted(), "{output}");
}
