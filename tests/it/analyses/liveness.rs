//! Live ranges and their boundaries.

use expect_test::expect;

use super::check;

#[test]
fn a_range_ends_at_last_users_on_edges_or_at_once() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          %dead = struct $Pair (%0, %0)
          br bb1
        bb1:
          cond_br undef, bb2, bb3
        bb2:
          fix_lifetime %0
          br bb1
        bb3:
          unreachable";
    check(
        "liveness",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: {last_users: [], boundary_edges: [bb3], dead_def: false}
          %dead = struct $Pair (%0, %0)              // %dead: {last_users: [], boundary_edges: [], dead_def: true}
          br bb1
        bb1:
          cond_br undef, bb2, bb3
        bb2:
          fix_lifetime %0
          br bb1
        bb3:
          unreachable
    "#]],
    );
}

#[test]
fn only_interior_liveness_follows_an_inner_reborrow() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%2 : @reborrow @guaranteed $C):
          end_borrow %2
          unreachable";
    check(
        "liveness",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: {last_users: [bb0:1], boundary_edges: [], dead_def: false}
          %1 = begin_borrow %0                       // %1: {last_users: [bb0:1], boundary_edges: [], dead_def: false}
          br bb1(%1)
        bb1(%2 : @reborrow @guaranteed $C):          // %2: {last_users: [bb1:0], boundary_edges: [], dead_def: false}
          end_borrow %2
          unreachable
    "#]],
    );
    check(
        "interior-liveness",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: {last_users: [bb1:0], boundary_edges: [], dead_def: false, escapes: false}
          %1 = begin_borrow %0                       // %1: {last_users: [bb0:1], boundary_edges: [], dead_def: false, escapes: false}
          br bb1(%1)
        bb1(%2 : @reborrow @guaranteed $C):          // %2: {last_users: [bb1:0], boundary_edges: [], dead_def: false, escapes: false}
          end_borrow %2
          unreachable
    "#]],
    );
}

#[test]
fn an_interior_pointer_extends_the_range_or_escapes() {
    let blocks = "
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $C):
          %2 = ref_element_addr %0, #C.next
          %3 = load_borrow %2
          end_borrow %3
          %4 = ref_element_addr %1, #C.next
          %5 = address_to_pointer %4 to $Builtin.RawPointer
          unreachable";
    check(
        "interior-liveness",
        "@guaranteed C, @guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $C): // %0: {last_users: [bb0:2], boundary_edges: [], dead_def: false, escapes: false}
                                                     // %1: {last_users: [bb0:4], boundary_edges: [], dead_def: false, escapes: true}
          %2 = ref_element_addr %0, #C.next
          %3 = load_borrow %2                        // %3: {last_users: [bb0:2], boundary_edges: [], dead_def: false, escapes: false}
          end_borrow %3
          %4 = ref_element_addr %1, #C.next
          %5 = address_to_pointer %4 to $Builtin.RawPointer
          unreachable
    "#]],
    );
}

#[test]
fn each_field_of_an_object_has_its_own_range() {
    let blocks = "
        bb0(%0 : @owned $Keys):
          %1 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0
          %2 = begin_borrow %1
          %3 = struct_extract %2, #Keys.count
          cond_br undef, bb1, bb2
        bb1:
          %4 = struct_extract %2, #Keys.a
          %5 = copy_value %4
          %6 = move_value %5
          unreachable
        bb2:
          end_borrow %2
          destroy_value %1
          unreachable";
    check(
        "field-liveness",
        "@owned Keys",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $Keys):
          %1 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0 // %1: [{last_users: [bb1:2], boundary_edges: [bb2], dead_def: false}, {last_users: [], boundary_edges: [], dead_def: true}, {last_users: [bb0:2], boundary_edges: [], dead_def: false}]
          %2 = begin_borrow %1
          %3 = struct_extract %2, #Keys.count
          cond_br undef, bb1, bb2
        bb1:
          %4 = struct_extract %2, #Keys.a
          %5 = copy_value %4
          %6 = move_value %5
          unreachable
        bb2:
          end_borrow %2
          destroy_value %1
          unreachable
    "#]],
    );
}

#[test]
fn a_write_defines_a_field_anew_and_an_inout_lives_to_the_exit() {
    let blocks = "
        bb0(%0 : $*Keys, %1 : @owned $Key):
          %2 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0
          %3 = struct_element_addr %2, #Keys.b
          %4 = load [take] %3
          destroy_value %4
          store %1 to [init] %3
          %5 = tuple ()
          return %5";
    check(
        "field-liveness",
        "@inout Keys, @owned Key",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : $*Keys, %1 : @owned $Key):
          %2 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0 // %2: [{last_users: [bb0:6], boundary_edges: [], dead_def: false}, {last_users: [bb0:2, bb0:6], boundary_edges: [], dead_def: false}, {last_users: [bb0:6], boundary_edges: [], dead_def: false}]
          %3 = struct_element_addr %2, #Keys.b
          %4 = load [take] %3
          destroy_value %4
          store %1 to [init] %3
          %5 = tuple ()
          return %5
    "#]],
    );
}
