//! Ownership kinds, owned values and borrow scopes.

use expect_test::expect;

use super::{accepts, rejects};

#[test]
fn an_owned_value_must_be_consumed() {
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          %1 = copy_value %0
          destroy_value %0
          return undef : $()",
        expect![[r#"
              [return undef] the owned value `%1` is not consumed before `return`
                [%1 = copy_value %0] `%1` is defined here
          "#]],
    );
}

#[test]
fn an_owned_value_must_be_consumed_on_every_path() {
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          cond_br undef, bb1, bb2
        bb1:
          destroy_value %0
          br bb3
        bb2:
          br bb3
        bb3:
          return undef : $()",
        expect![[r#"
            [br bb3] the owned value `%0` is consumed on another path, but not on this one
              [destroy_value %0] it is consumed here
        "#]],
    );
}

#[test]
fn a_dead_end_may_leak() {
    accepts(
        "(@owned C) -> @owned C",
        "
        bb0(%0 : @owned $C):
          cond_br undef, bb1, bb2
        bb1:
          %1 = begin_borrow %0
          unreachable
        bb2:
          return %0",
    );
}

#[test]
fn an_endless_loop_may_not_consume_twice() {
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          br bb1
        bb1:
          destroy_value %0
          br bb1",
        expect![[r#"
              [destroy_value %0] the owned value `%0` is consumed a second time
                [destroy_value %0] it is consumed here
          "#]],
    );
}

#[test]
fn a_use_in_a_dead_end_is_only_checked_within_its_block() {
    accepts(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          destroy_value %0
          br bb1
        bb1:
          fix_lifetime %0
          unreachable",
    );
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          destroy_value %0
          fix_lifetime %0
          unreachable",
        expect![[r#"
              [fix_lifetime %0] the owned value `%0` is consumed before this use
                [destroy_value %0] it is consumed here
          "#]],
    );
}

#[test]
fn unreachable_code_may_not_leak_its_own_values() {
    rejects(
        "() -> ()",
        "
        bb0:
          br bb2
        bb1:
          %0 = alloc_ref $C
          br bb2
        bb2:
          return undef : $()",
        expect![[r#"
              [br bb2] the owned value `%0` is not consumed before `br`
                [%0 = alloc_ref $C] `%0` is defined here
          "#]],
    );
}

#[test]
fn a_call_may_not_consume_what_it_also_borrows() {
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          apply undef(%0, %0) : $@convention(thin) (@guaranteed C, @owned C) -> ()
          return undef : $()",
        expect![[r#"
              [apply undef(%0, %0)] the owned value `%0` is consumed before this use
                [apply undef(%0, %0)] it is consumed here
          "#]],
    );
}

#[test]
fn a_use_needs_the_right_kind_of_value() {
    rejects(
        "(@guaranteed C, @owned Pair, C) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : @owned $Pair, %2 : @unowned $C):
          destroy_value %0
          %3 = struct_extract %1, #Pair.a
          fix_lifetime %2
          unreachable",
        expect![[r#"
            [destroy_value %0] `destroy_value` needs an owned value, but `%0` is guaranteed
            [%3 = struct_extract %1, #Pair.a] `struct_extract` needs a guaranteed value, but `%1` is owned
              [destroy_value %0] `%1` is a parameter of the block that starts here
            [fix_lifetime %2] `fix_lifetime` needs an owned or guaranteed value, but `%2` is unowned
              [destroy_value %0] `%2` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn a_parameter_has_the_ownership_that_it_is_given() {
    rejects(
        "(@owned C, @guaranteed Optional<C>) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $Optional<C>):
          switch_enum %1, case #Optional.some!enumelt: bb1, case #Optional.none!enumelt: bb2
        bb1(%2 : @owned $C):
          unreachable
        bb2:
          unreachable",
        expect![[r#"
            [switch_enum %1, case #Optional.some!enumelt: bb1, case #Optional.none!enumelt: bb2] `%0` is declared `@guaranteed`, but the function's type makes it `@owned`
            [switch_enum %1, case #Optional.some!enumelt: bb1, case #Optional.none!enumelt: bb2] `%2` is declared `@owned`, but this terminator makes it `@guaranteed`
              [unreachable] `%2` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn only_the_value_that_opens_a_scope_ends_it() {
    rejects(
        "(@guaranteed Pair) -> ()",
        "
        bb0(%0 : @guaranteed $Pair):
          %1 = begin_borrow %0
          %2 = struct_extract %1, #Pair.a
          end_borrow %2
          end_borrow %0
          unreachable",
        expect![[r#"
            [end_borrow %2] `end_borrow` ends a borrow scope, but `%2` has none of its own
              [%2 = struct_extract %1, #Pair.a] `%2` is defined here
            [end_borrow %0] `end_borrow` ends a borrow scope, but `%0` has none of its own
              [%1 = begin_borrow %0] `%0` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn a_forwarded_value_needs_each_of_its_introducers() {
    rejects(
        "(@guaranteed C) -> ()",
        "
        bb0(%0 : @guaranteed $C):
          %1 = begin_borrow %0
          %2 = begin_borrow %0
          %3 = struct $Pair (%1, %2)
          end_borrow %2
          fix_lifetime %3
          end_borrow %1
          return undef : $()",
        expect![[r#"
              [fix_lifetime %3] the borrow scope of `%2` is ended before this use of a value that depends on it
                [end_borrow %2] it is ended here
                [%3 = struct $Pair (%1, %2)] that value is defined here
          "#]],
    );
}

#[test]
fn an_address_within_an_object_needs_its_borrow() {
    rejects(
        "(@guaranteed C) -> ()",
        "
        bb0(%0 : @guaranteed $C):
          %1 = begin_borrow %0
          %2 = ref_element_addr %1, #C.next
          %3 = load_borrow %2
          end_borrow %1
          end_borrow %3
          return undef : $()",
        expect![[r#"
              [end_borrow %3] the borrow scope of `%1` is ended before a borrow of it ends
                [end_borrow %1] it is ended here
                [%3 = load_borrow %2] the borrow begins here
          "#]],
    );
}

#[test]
fn a_reborrow_stays_within_the_borrowed_value() {
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%2 : @reborrow $C):
          %3 = borrowed %2 from (%0)
          destroy_value %0
          end_borrow %3
          return undef : $()",
        expect![[r#"
            [end_borrow %3] the owned value `%0` is consumed before a borrow of it ends
              [destroy_value %0] it is consumed here
              [%3 = borrowed %2 from (%0)] the borrow begins with this block
        "#]],
    );
}

#[test]
fn a_reborrow_follows_its_value_into_a_phi() {
    accepts(
        "(@owned C) -> @owned C",
        "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%0, %1)
        bb1(%2 : @owned $C, %3 : @guaranteed $C):
          end_borrow %3
          return %2",
    );
    rejects(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%0, %1)
        bb1(%2 : @owned $C, %3 : @guaranteed $C):
          destroy_value %2
          end_borrow %3
          return undef : $()",
        expect![[r#"
            [end_borrow %3] the owned value `%2` is consumed before a borrow of it ends
              [destroy_value %2] it is consumed here
              [destroy_value %2] the borrow begins with this block
        "#]],
    );
}

#[test]
fn a_coroutine_borrows_its_arguments_and_lends_what_it_yields() {
    rejects("(@owned C) -> ()", "
        bb0(%0 : @owned $C):
          (%1, %2) = begin_apply undef(%0) : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C
          destroy_value %0
          end_apply %2
          fix_lifetime %1
          return undef : $()", expect![[r#"
              [end_apply %2] the owned value `%0` is consumed before a borrow of it ends
                [destroy_value %0] it is consumed here
                [(%1, %2) = begin_apply undef(%0)] the borrow begins here
              [fix_lifetime %1] the coroutine of `%2` is ended before this use of a value that depends on it
                [end_apply %2] it is ended here
                [(%1, %2) = begin_apply undef(%0)] that value is defined here
          "#]]);
}

#[test]
fn a_closure_on_the_stack_borrows_its_captures() {
    rejects("(@owned C) -> ()", "
        bb0(%0 : @owned $C):
          %1 = partial_apply [callee_guaranteed] [on_stack] undef(%0) : $@convention(thin) (@guaranteed C) -> ()
          destroy_value %0
          destroy_value %1
          return undef : $()", expect![[r#"
              [destroy_value %1] the owned value `%0` is consumed before a borrow of it ends
                [destroy_value %0] it is consumed here
                [%1 = partial_apply [callee_guaranteed] [on_stack] undef(%0)] the borrow begins here
          "#]]);
}

#[test]
fn an_access_must_end() {
    rejects(
        "(@inout C) -> ()",
        "
        bb0(%0 : $*C):
          %1 = begin_access [read] [static] %0
          return undef : $()",
        expect![[r#"
              [return undef] the access `%1` is not ended before `return`
                [%1 = begin_access [read] [static] %0] `%1` is defined here
          "#]],
    );
}

#[test]
fn a_value_that_may_be_trivial_is_not_followed() {
    accepts(
        "(@owned C) -> ()",
        "
        bb0(%0 : @owned $C):
          %1 = unchecked_value_cast %0 : $C to $Elsewhere.Thing
          %2 = tuple (%1)
          return undef : $()",
    );
}

#[test]
fn a_trivial_store_takes_no_owned_value() {
    rejects(
        "(@owned C) -> @out C",
        "\nbb0(%0 : $*C, %1 : @owned $C):; store %1 to [trivial] %0; return undef : $()",
        expect![[r#"
            [store %1 to [trivial] %0] `store` needs a value without ownership, but `%1` is owned
        "#]],
    );
}

#[test]
fn a_borrowed_address_only_value_enters_no_phi_or_aggregate() {
    let text = super::ossa(
        "<T> (@in_guaranteed T, @in_guaranteed T) -> ()",
        "
        bb0(%0 : @guaranteed $T, %1 : @guaranteed $T):
          %pair = tuple (%0, %0)
          br bb1(%1)
        bb1(%phi : @guaranteed $T):
          unreachable",
    );
    let driver = ossein::testing::Fixture::new(text).with_opaque_values().driver(&[]);
    expect![[r#"
        3: invalid_ir: `tuple` needs an owned value, but `%0` is guaranteed
        4: invalid_ir: `br` needs an owned value, but `%1` is guaranteed
          3: `%1` is a parameter of the block that starts here
    "#]]
    .assert_eq(&ossein::testing::render(&driver.check()));
}

/// A phi of two borrows in a loop that it outlives, and a tuple of that phi and a third borrow.
fn merged_borrows(before_the_loop: &str, after_it: &str) -> String {
    format!(
        "
bb0(%0 : @guaranteed $C):
  %a = begin_borrow %0; %b = begin_borrow %0; %c = begin_borrow %0
  cond_br undef, bb1, bb2
bb1:; %a1 = unchecked_ref_cast %a to $C; br bb3(%a1)
bb2:; %b1 = unchecked_ref_cast %b to $C; br bb3(%b1)
bb3(%phi : @guaranteed $C):
  fix_lifetime %phi
  %pair = tuple (%phi, %c)
  {before_the_loop}
  br bb4
bb4:
  %first = tuple_extract %pair, 0
  fix_lifetime %first
  cond_br undef, bb5, bb6
bb5:; br bb4
bb6:
  {after_it}; end_borrow %b; end_borrow %c
  return undef : $()"
    )
}

#[test]
fn a_value_that_merges_borrows_needs_each_of_them() {
    accepts("(@guaranteed C) -> ()", &merged_borrows("", "end_borrow %a"));
    rejects(
        "(@guaranteed C) -> ()",
        &merged_borrows("end_borrow %a", ""),
        expect![[r#"
        [fix_lifetime %first] the borrow scope of `%a` is ended before this use of a value that depends on it
          [end_borrow %a] it is ended here
          [%first = tuple_extract %pair, 0] that value is defined here
    "#]],
    );
}

#[test]
fn the_result_of_a_builtin_that_the_table_lacks_is_not_followed() {
    accepts("() -> ()", "\nbb0:; %0 = builtin \"novel\"() : $C; return undef : $()");
    rejects(
        "(@guaranteed C) -> ()",
        "\nbb0(%0 : @guaranteed $C):; %1 = builtin \"distributedActorAsAnyActor\"(%0) : $C; return undef : $()",
        expect![[r#"
            [return undef] the owned value `%1` is not consumed before `return`
              [%1 = builtin "distributedActorAsAnyActor"(%0)] `%1` is defined here
        "#]],
    );
}

#[test]
fn a_zeroed_reference_may_be_consumed() {
    accepts("() -> @owned C", "\nbb0:; %0 = builtin \"zeroInitializer\"() : $C; return %0");
}

#[test]
fn a_part_of_a_value_without_ownership_may_be_consumed() {
    let body = "
bb0:
  %0 = enum $Optional<C>, #Optional.none!enumelt
  %1 = tuple (%0, %0)
  %2 = tuple_extract %1, 0
  return %2";
    accepts("() -> @owned Optional<C>", body);
}
