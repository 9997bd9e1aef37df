//! Initialized memory, `load_borrow` and `store_borrow`.

use expect_test::expect;

use super::{accepts, rejects};

#[test]
fn memory_is_initialized_before_it_is_read() {
    rejects(
        "(@in C) -> @owned C",
        "
        bb0(%0 : $*C):
          destroy_addr %0
          %1 = load [copy] %0
          return %1",
        expect![[r#"
              [%1 = load [copy] %0] `load` needs `%0` to be initialized, and it may not be
                [destroy_addr %0] it is uninitialized from here on
          "#]],
    );
}

#[test]
fn a_trivial_field_is_initialized_on_every_path_before_it_is_read() {
    rejects(
        "(Builtin.Int1) -> Builtin.Int1",
        "
        bb0(%0 : $Builtin.Int1):
          %1 = alloc_stack $Tagged
          %2 = struct_element_addr %1, #Tagged.tag
          cond_br %0, bb1, bb2
        bb1:
          store %0 to [trivial] %2
          br bb3
        bb2:
          br bb3
        bb3:
          %3 = load [trivial] %2
          dealloc_stack %1
          return %3",
        expect![[r#"
              [%3 = load [trivial] %2] `load` needs `%2` to be initialized, and it may not be
                [%2 = struct_element_addr %1, #Tagged.tag] `%2` is defined here
          "#]],
    );
}

#[test]
fn a_value_is_neither_overwritten_nor_left_behind() {
    rejects(
        "(@in C, @inout C) -> ()",
        "
        bb0(%0 : $*C, %1 : $*C):
          copy_addr %0 to [init] %1
          return undef : $()",
        expect![[r#"
            [copy_addr %0 to [init] %1] `copy_addr` initializes `%1`, which is already initialized
              [copy_addr %0 to [init] %1] the caller has initialized it before the function starts here
            [return undef] `%0` is still initialized at `return`, so its value leaks
              [copy_addr %0 to [init] %1] the caller has initialized it before the function starts here
        "#]],
    );
}

#[test]
fn fields_are_followed_one_by_one() {
    accepts(
        "(@in Tagged) -> @owned C",
        "
        bb0(%0 : $*Tagged):
          %1 = struct_element_addr %0, #Tagged.object
          %2 = load [take] %1
          return %2",
    );
    rejects(
        "(@in Pair) -> @owned C",
        "
        bb0(%0 : $*Pair):
          %1 = struct_element_addr %0, #Pair.a
          %2 = load [take] %1
          return %2",
        expect![[r#"
            [return %2] `%0` is still initialized at `return`, so its value leaks
              [%1 = struct_element_addr %0, #Pair.a] the caller has initialized it before the function starts here
        "#]],
    );
}

#[test]
fn paths_agree_where_they_meet() {
    rejects(
        "(@in C) -> ()",
        "
        bb0(%0 : $*C):
          cond_br undef, bb1, bb2
        bb1:
          destroy_addr %0
          br bb3
        bb2:
          br bb3
        bb3:
          return undef : $()",
        expect![[r#"
              [return undef] `%0` is initialized on only some of the paths that meet here
                [br bb3] it is initialized on this one
                [destroy_addr %0] it is uninitialized from here on
          "#]],
    );
}

#[test]
fn a_call_that_throws_does_not_initialize_its_result() {
    rejects("() -> @out C", "
        bb0(%0 : $*C):
          try_apply undef(%0) : $@convention(thin) () -> (@out C, @error any Error), normal bb1, error bb2
        bb1(%1 : $()):
          br bb3
        bb2(%2 : @owned $any Error):
          destroy_value %2
          br bb3
        bb3:
          return undef : $()", expect![[r#"
              [return undef] `%0` is initialized on only some of the paths that meet here
                [br bb3] it is initialized on this one
                [try_apply undef(%0)] `%0` is a parameter of the block that starts here
          "#]]);
}

#[test]
fn an_enum_without_a_payload_needs_no_destroying() {
    accepts(
        "(@in Optional<C>) -> ()",
        "
        bb0(%0 : $*Optional<C>):
          switch_enum_addr %0, case #Optional.some!enumelt: bb1, default bb2
        bb1:
          %1 = unchecked_take_enum_data_addr %0, #Optional.some!enumelt
          destroy_addr %1
          br bb3
        bb2:
          br bb3
        bb3:
          return undef : $()",
    );
    rejects(
        "(@owned Optional<C>) -> ()",
        "
        bb0(%0 : @owned $Optional<C>):
          %1 = alloc_stack $Optional<C>
          inject_enum_addr %1, #Optional.none!enumelt
          store %0 to [assign] %1
          dealloc_stack %1
          return undef : $()",
        expect![[r#"
              [dealloc_stack %1] `%1` is still initialized at `dealloc_stack`, so its value leaks
                [store %0 to [assign] %1] it is initialized from here on
          "#]],
    );
}

#[test]
fn memory_that_escapes_or_has_a_dynamic_lifetime_is_not_followed() {
    accepts(
        "(@in C) -> ()",
        "
        bb0(%0 : $*C):
          %1 = address_to_pointer %0 to $Builtin.RawPointer
          %2 = alloc_stack [dynamic_lifetime] $C
          destroy_addr %2
          dealloc_stack %2
          return undef : $()",
    );
}

#[test]
fn what_a_coroutine_yields_is_gone_when_it_ends() {
    rejects(
        "() -> @owned C",
        "
        bb0:
          (%0, %1) = begin_apply undef() : $@yield_once @convention(thin) () -> @yields @inout C
          end_apply %1
          %2 = load [copy] %0
          return %2",
        expect![[r#"
              [%2 = load [copy] %0] `load` needs `%0` to be initialized, and it may not be
                [end_apply %1] it is uninitialized from here on
          "#]],
    );
}

#[test]
fn a_guaranteed_argument_is_not_changed() {
    rejects(
        "(@in_guaranteed Pair, @owned C) -> ()",
        "
        bb0(%0 : $*Pair, %1 : @owned $C):
          %2 = struct_element_addr %0, #Pair.a
          store %1 to [assign] %2
          return undef : $()",
        expect![[r#"
            [store %1 to [assign] %2] `store` changes `%0`, which is `@in_guaranteed`
              [%2 = struct_element_addr %0, #Pair.a] `%0` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn borrowed_memory_is_not_changed_even_after_a_reborrow() {
    rejects(
        "(@guaranteed C, @owned C) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : @owned $C):
          %2 = ref_element_addr %0, #C.next
          %3 = load_borrow %2
          br bb1(%3)
        bb1(%4 : @guaranteed $C):
          %5 = ref_element_addr %0, #C.next
          store %1 to [assign] %5
          end_borrow %4
          return undef : $()",
        expect![[r#"
            [store %1 to [assign] %5] `store` changes memory while `%4` borrows it
              [%5 = ref_element_addr %0, #C.next] `%4` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn another_field_may_change_while_one_is_borrowed() {
    accepts(
        "(@inout Pair, @owned C) -> ()",
        "
        bb0(%0 : $*Pair, %1 : @owned $C):
          %2 = struct_element_addr %0, #Pair.a
          %3 = load_borrow %2
          %4 = struct_element_addr %0, #Pair.b
          store %1 to [assign] %4
          end_borrow %3
          return undef : $()",
    );
}

#[test]
fn a_stored_borrow_is_only_read_within_its_scope() {
    rejects(
        "(@guaranteed C) -> ()",
        "
        bb0(%0 : @guaranteed $C):
          %1 = alloc_stack $C
          %2 = store_borrow %0 to %1
          end_borrow %2
          fix_lifetime %2
          dealloc_stack %1
          return undef : $()",
        expect![[r#"
              [fix_lifetime %2] the borrow scope of `%2` is ended before this use
                [end_borrow %2] it is ended here
          "#]],
    );
    rejects(
        "(@guaranteed C, @owned C) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : @owned $C):
          %2 = alloc_stack $C
          %3 = store_borrow %0 to %2
          store %1 to [assign] %3
          end_borrow %3
          dealloc_stack %2
          return undef : $()",
        expect![[r#"
              [store %1 to [assign] %3] `store` changes `%3`, which only holds a borrowed value
                [%3 = store_borrow %0 to %2] `%3` is defined here
          "#]],
    );
}

#[test]
fn a_stored_borrow_has_a_stack_slot_to_itself() {
    rejects(
        "(@guaranteed C, @inout C) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : $*C):
          %2 = store_borrow %0 to %1
          %3 = alloc_stack $C
          %4 = store_borrow %0 to %3
          %5 = store_borrow %0 to %3
          fix_lifetime %3
          unreachable",
        expect![[r#"
              [%2 = store_borrow %0 to %1] `store_borrow` needs the result of an `alloc_stack`, which `%1` is not
              [%5 = store_borrow %0 to %3] `store_borrow` changes memory while `%4` borrows it
                [%4 = store_borrow %0 to %3] `%4` is defined here
              [fix_lifetime %3] `%3` may only be used through the result of its `store_borrow`
                [%4 = store_borrow %0 to %3] that is here
          "#]],
    );
}

#[test]
fn a_leak_after_a_switch_on_a_number_is_excused_only_where_it_cannot_happen() {
    let switch_on = |tested: &str| {
        format!(
            "
        bb0(%0 : $*Three, %flag : $Builtin.Int1):
          %no = integer_literal $Builtin.Int1, 0
          %yes = integer_literal $Builtin.Int1, 1
          switch_value {tested}, case %no: bb1, case %yes: bb2
        bb1:; br bb3
        bb2:; destroy_addr %0; br bb3
        bb3:; return undef : $()"
        )
    };
    let signature = "(@in Three, Builtin.Int1) -> ()";
    accepts(signature, &switch_on("%yes"));
    rejects(
        signature,
        &switch_on("%flag"),
        expect![[r#"
        [return undef] `%0` is initialized on only some of the paths that meet here
          [br bb3] it is initialized on this one
          [destroy_addr %0] it is uninitialized from here on
    "#]],
    );
}

#[test]
fn memory_that_is_lent_for_reading_is_not_changed() {
    rejects(
        "(@in_guaranteed C, @in_guaranteed Three, @inout Any) -> ()",
        r#"
        bb0(%0 : $*C, %1 : $*Three, %2 : $*Any):
          %access = begin_access [modify] [static] %0
          %payload = unchecked_take_enum_data_addr %1, #Three.one!enumelt
          %opened = open_existential_addr immutable_access %2 to $*@opened("01234567-89AB-CDEF-0123-000000000000", Any) Self
          destroy_addr %opened
          unreachable"#,
        expect![[r#"
            [%access = begin_access [modify] [static] %0] `begin_access` changes `%0`, which is `@in_guaranteed`
            [%payload = unchecked_take_enum_data_addr %1, #Three.one!enumelt] `unchecked_take_enum_data_addr` changes `%1`, which is `@in_guaranteed`
              [%access = begin_access [modify] [static] %0] `%1` is a parameter of the block that starts here
            [destroy_addr %opened] `destroy_addr` changes `%opened`, which is opened with `immutable_access`
              [%opened = open_existential_addr immutable_access %2 to $*@opened("01234567-89AB-CDEF-0123-000000000000", Any) Self] `%opened` is defined here
        "#]],
    );
    accepts(
        "(@in_guaranteed C, @in_guaranteed Optional<C>) -> ()",
        "
        bb0(%0 : $*C, %1 : $*Optional<C>):
          apply undef(%0) : $@convention(thin) (@inout_aliasable C) -> ()
          %payload = unchecked_take_enum_data_addr %1, #Optional.some!enumelt
          return undef : $()",
    );
}

#[test]
fn unreachable_code_may_clean_up_a_slot_of_another_block() {
    accepts(
        "(@in C) -> ()",
        "
        bb0(%0 : $*C):
          %1 = alloc_stack $C
          copy_addr [take] %0 to [init] %1
          destroy_addr %1; dealloc_stack %1
          br bb2
        bb1:
          destroy_addr %1; dealloc_stack %1
          br bb2
        bb2:; return undef : $()",
    );
}

#[test]
fn paths_must_agree_before_an_enum_without_a_payload_is_stored() {
    rejects(
        "(@in Optional<C>) -> ()",
        "
bb0(%0 : $*Optional<C>):
  cond_br undef, bb1, bb2
bb1:; destroy_addr %0; br bb3
bb2:; br bb3
bb3:
  inject_enum_addr %0, #Optional.none!enumelt
  return undef : $()",
        expect![[r#"
            [inject_enum_addr %0, #Optional.none!enumelt] `%0` is initialized on only some of the paths that meet here
              [br bb3] it is initialized on this one
              [destroy_addr %0] it is uninitialized from here on
        "#]],
    );
}

#[test]
fn one_field_without_a_payload_excuses_no_other() {
    rejects(
        "() -> ()",
        "
bb0:
  %0 = alloc_stack $(Optional<C>, Optional<C>)
  %1 = tuple_element_addr %0, 0
  %2 = tuple_element_addr %0, 1
  inject_enum_addr %1, #Optional.none!enumelt
  apply undef(%2) : $@convention(thin) () -> @out Optional<C>
  br bb1
bb1:
  dealloc_stack %0
  return undef : $()",
        expect![[r#"
            [dealloc_stack %0] `%2` is still initialized at `dealloc_stack`, so its value leaks
              [apply undef(%2)] it is initialized from here on
        "#]],
    );
}
