//! Where borrow scopes end, and how they nest.

use expect_test::expect;

use super::check;

#[test]
fn each_kind_of_scope_ends_at_its_own_uses() {
    let blocks = "
        bb0(%0 : @guaranteed $C, %1 : $*C):
          %slot = alloc_stack $C
          %stored = store_borrow %0 to %slot
          end_borrow %stored
          dealloc_stack %slot
          %loaded = load_borrow %1
          %pair = struct $Pair (%loaded, %0)
          end_borrow %loaded
          %lend = function_ref @lend : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C
          (%lent, %token) = begin_apply %lend(%0) : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C
          end_apply %token
          %borrow = begin_borrow %0
          br bb1(%borrow)
        bb1(%again : @reborrow @guaranteed $C):
          end_borrow %again
          unreachable";
    check(
        "scope-ends",
        "@guaranteed C, @in_guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C, %1 : $*C):          // %0: []
          %slot = alloc_stack $C
          %stored = store_borrow %0 to %slot         // %stored: [bb0:2]
          end_borrow %stored
          dealloc_stack %slot
          %loaded = load_borrow %1                   // %loaded: [bb0:6]
          %pair = struct $Pair (%loaded, %0)
          end_borrow %loaded
          %lend = function_ref @lend : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C
          (%lent, %token) = begin_apply %lend(%0) : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C // %lent: [bb0:9]
                                                     // %token: [bb0:9]
          end_apply %token
          %borrow = begin_borrow %0                  // %borrow: [bb0:11]
          br bb1(%borrow)
        bb1(%again : @reborrow @guaranteed $C):      // %again: [bb1:0]
          end_borrow %again
          unreachable
    "#]],
    );
}

#[test]
fn a_closure_borrows_until_its_last_consume() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          %use = function_ref @use : $@convention(thin) (@guaranteed C) -> ()
          %closure = partial_apply [callee_guaranteed] [on_stack] %use(%0) : $@convention(thin) (@guaranteed C) -> ()
          %moved = convert_function %closure to $@noescape @callee_guaranteed () -> ()
          destroy_value %moved
          unreachable";
    check(
        "scope-ends",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: []
          %use = function_ref @use : $@convention(thin) (@guaranteed C) -> ()
          %closure = partial_apply [callee_guaranteed] [on_stack] %use(%0) : $@convention(thin) (@guaranteed C) -> () // %closure: [bb0:3]
          %moved = convert_function %closure to $@noescape @callee_guaranteed () -> ()
          destroy_value %moved
          unreachable
    "#]],
    );
}

#[test]
fn an_aggregate_has_the_introducers_of_its_parts_and_a_load_has_no_enclosing_value() {
    let blocks = "
        bb0(%0 : @owned $C, %1 : @guaranteed $C):
          %borrow = begin_borrow %0
          %pair = struct $Pair (%borrow, %1)
          %first = struct_extract %pair, #Pair.a
          %field = ref_element_addr %first, #C.next
          %load = load_borrow %field
          unreachable";
    check(
        "borrow-introducers",
        "@owned C, @guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C, %1 : @guaranteed $C):    // %0: [%0]
                                                     // %1: [%1]
          %borrow = begin_borrow %0                  // %borrow: [%borrow]
          %pair = struct $Pair (%borrow, %1)         // %pair: [%1, %borrow]
          %first = struct_extract %pair, #Pair.a     // %first: [%1, %borrow]
          %field = ref_element_addr %first, #C.next
          %load = load_borrow %field                 // %load: [%load]
          unreachable
    "#]],
    );
    check(
        "enclosing-values",
        "@owned C, @guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C, %1 : @guaranteed $C):    // %0: []
                                                     // %1: []
          %borrow = begin_borrow %0                  // %borrow: [%0]
          %pair = struct $Pair (%borrow, %1)         // %pair: [%1, %borrow]
          %first = struct_extract %pair, #Pair.a     // %first: [%1, %borrow]
          %field = ref_element_addr %first, #C.next
          %load = load_borrow %field                 // %load: []
          unreachable
    "#]],
    );
}

#[test]
fn nested_scopes_lead_up_to_the_owned_value() {
    let blocks = "
        bb0(%0 : @owned $C):
          %outer = begin_borrow %0
          %inner = begin_borrow %outer
          %one = struct $Pair (%inner, %inner)
          %both = struct $Pair (%outer, %inner)
          unreachable";
    check(
        "borrow-introducers",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: [%0]
          %outer = begin_borrow %0                   // %outer: [%outer]
          %inner = begin_borrow %outer               // %inner: [%inner]
          %one = struct $Pair (%inner, %inner)       // %one: [%inner]
          %both = struct $Pair (%outer, %inner)      // %both: [%outer, %inner]
          unreachable
    "#]],
    );
    check(
        "enclosing-values",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: []
          %outer = begin_borrow %0                   // %outer: [%0]
          %inner = begin_borrow %outer               // %inner: [%outer]
          %one = struct $Pair (%inner, %inner)       // %one: [%inner]
          %both = struct $Pair (%outer, %inner)      // %both: [%outer, %inner]
          unreachable
    "#]],
    );
}
