//! The types of operands and results.

use expect_test::expect;

use super::{accepts, rejects};

#[test]
fn an_operand_is_an_object_or_an_address_as_needed() {
    rejects(
        "(@guaranteed Pair, @inout C) -> ()",
        "
        bb0(%0 : @guaranteed $Pair, %1 : $*C):
          destroy_addr %0
          destroy_value %1
          unreachable",
        expect![[r#"
            [destroy_addr %0] `%0` has the type `$Pair`, where `destroy_addr` needs an address
            [destroy_value %1] `%1` has the type `$*C`, where `destroy_value` needs an object
              [destroy_addr %0] `%1` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn a_store_fits_its_destination() {
    rejects(
        "(@owned Pair, @inout C) -> ()",
        "
        bb0(%0 : @owned $Pair, %1 : $*C):
          store %0 to [assign] %1
          return undef : $()",
        expect![[r#"
              [store %0 to [assign] %1] `%0` has the type `$Pair`, where `store` needs `$C`
          "#]],
    );
}

#[test]
fn a_result_has_the_type_that_its_instruction_gives() {
    rejects(
        "(@guaranteed Pair) -> ()",
        "
        bb0(%0 : @guaranteed $Pair):
          %1 = struct_extract %0, #Pair.a
          fix_lifetime %1 : $Tagged
          return undef : $()",
        expect![[r#"
              [%1 = struct_extract %0, #Pair.a] `%1` has the type `$Tagged`, but this `struct_extract` gives `$C`
          "#]],
    );
}

#[test]
fn an_aggregate_is_made_of_its_parts() {
    rejects(
        "(@guaranteed C) -> ()",
        "
        bb0(%0 : @guaranteed $C):
          %1 = struct $Pair (%0)
          %2 = enum $Three, #Three.two!enumelt, %0
          return undef : $()",
        expect![[r#"
            [%1 = struct $Pair (%0)] the number of operands of `struct` must be 2, not 1
            [%2 = enum $Three, #Three.two!enumelt, %0] `%0` has the type `$C`, where `enum` needs `$Pair`
              [%1 = struct $Pair (%0)] `%0` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn a_projected_part_exists() {
    rejects(
        "(@inout Pair, @inout (C, C), @inout Three) -> ()",
        "
        bb0(%0 : $*Pair, %1 : $*(C, C), %2 : $*Three):
          %3 = struct_element_addr %0, #Pair.c
          %4 = tuple_element_addr %1, 2
          %5 = init_enum_data_addr %2, #Three.none!enumelt
          %6 = tuple_element_addr %0, 0
          return undef : $()",
        expect![[r#"
            [%3 = struct_element_addr %0, #Pair.c] `Pair` has no stored field `c`
            [%4 = tuple_element_addr %1, 2] `(C, C)` has no element 2
            [%5 = init_enum_data_addr %2, #Three.none!enumelt] `Three` has no payload in its case `none`
            [%6 = tuple_element_addr %0, 0] `%0` has the type `$*Pair`, where `tuple_element_addr` needs a tuple
              [%3 = struct_element_addr %0, #Pair.c] `%0` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn a_call_passes_what_its_callee_takes() {
    rejects(
        "(@in_guaranteed Pair) -> ()",
        "
        bb0(%0 : $*Pair):
          apply undef<C>(%0) : $@convention(thin) <T> (@in_guaranteed T) -> ()
          apply undef(%0) : $@convention(thin) () -> ()
          apply undef() : $@convention(thin) () -> @error any Error
          return undef : $()",
        expect![[r#"
              [apply undef<C>(%0)] `%0` has the type `$*Pair`, where `apply` needs `$*C`
              [apply undef(%0)] the number of arguments of `apply` must be 0, not 1
              [apply undef()] a function that can throw must be called with `try_apply` or `[nothrow]`
          "#]],
    );
}

#[test]
fn a_reference_has_the_type_of_its_function() {
    rejects(
        "() -> ()",
        "
        bb0:
          %0 = function_ref @read : $@convention(thin) (@in C) -> ()
          return undef : $()",
        expect![[r#"
              [%0 = function_ref @read] `@read` has the type `@convention(thin) (@in_guaranteed C) -> ()`, not `@convention(thin) (@in C) -> ()`
          "#]],
    );
}

#[test]
fn arguments_branches_and_exits_match_what_is_declared() {
    rejects(
        "(@owned Pair) -> @owned Pair",
        "
        bb0(%0 : @owned $C):
          %1 = alloc_ref $C
          br bb1(%1)
        bb1(%2 : @owned $Tagged):
          return %2",
        expect![[r#"
              [%1 = alloc_ref $C] `%0` has the type `$C`, but the function's type says `$Pair`
              [br bb1(%1)] `%1` has the type `$C`, where `br` needs `$Tagged`
                [%1 = alloc_ref $C] `%1` is defined here
              [return %2] `%2` has the type `$Tagged`, where `return` needs `$Pair`
          "#]],
    );
}

#[test]
fn a_switch_covers_its_enum_and_hands_on_the_payloads() {
    rejects(
        "(@guaranteed Three) -> ()",
        "
        bb0(%0 : @guaranteed $Three):
          switch_enum %0, case #Three.one!enumelt: bb1, case #Three.none!enumelt: bb2
        bb1:
          unreachable
        bb2:
          unreachable",
        expect![[r#"
              [switch_enum %0, case #Three.one!enumelt: bb1, case #Three.none!enumelt: bb2] the number of parameters of a target of `switch_enum` must be 1, not 0
              [switch_enum %0, case #Three.one!enumelt: bb1, case #Three.none!enumelt: bb2] `switch_enum` has neither the case `two` nor a default
          "#]],
    );
}

#[test]
fn a_default_for_one_case_stands_for_that_case() {
    accepts(
        "(@guaranteed Optional<C>) -> ()",
        "
        bb0(%0 : @guaranteed $Optional<C>):
          switch_enum %0, case #Optional.some!enumelt: bb1, default bb2
        bb1(%1 : @guaranteed $C):
          unreachable
        bb2:
          unreachable",
    );
}

#[test]
fn instructions_suit_ownership_and_their_operands() {
    rejects(
        "(@inout C, Builtin.Int1) -> ()",
        "
        bb0(%0 : $*C, %1 : $Builtin.Int1):
          %2 = load %0
          %3 = load [trivial] %0
          %4 = copy_value %1
          strong_retain %2
          end_access %0
          return undef : $()",
        expect![[r#"
            [%2 = load %0] `load` needs one ownership qualifier in a function with `[ossa]`
            [%3 = load [trivial] %0] `%0` has the type `$*C`, where `load` needs a trivial type
              [%2 = load %0] `%0` is a parameter of the block that starts here
            [%4 = copy_value %1] `%1` has the type `$Builtin.Int1`, where `copy_value` needs a type that is not trivial
              [%2 = load %0] `%1` is a parameter of the block that starts here
            [strong_retain %2] `strong_retain` is not allowed in a function with `[ossa]`
            [end_access %0] `end_access` needs the result of a `begin_access`, which `%0` is not
              [%2 = load %0] `%0` is a parameter of the block that starts here
        "#]],
    );
}

#[test]
fn an_opaque_value_suggests_the_option() {
    rejects(
        "<T> (@in T) -> ()",
        "
        bb0(%0 : @owned $T):
          unreachable",
        expect![[r#"
              [unreachable] `%0` has the type `$T`, but the function's type says `$*T`
                help: SIL that passes such a value as an object needs --opaque-values
          "#]],
    );
}

#[test]
fn a_written_type_suits_its_instruction() {
    let body = "
        bb0:
          %0 = global_addr @g : $*C
          %1 = global_addr @g : $*Pair
          %2 = global_addr @foreign : $*C
          %3 = integer_literal $C, 1
          %4 = alloc_stack $Own
          %5 = alloc_stack $Grows<C>
          unreachable";
    let declarations = "sil_global @g : $C\nsil_global @foreign : $Foreign
        struct Own { var own: Own }\nstruct Grows<T> { var next: Grows<(T, T)> }";
    expect![[r#"
        [%1 = global_addr @g] `global_addr` needs its global's type `$*C`, not `$*Pair`
        [%3 = integer_literal $C, 1] `integer_literal` needs a builtin number type, not `$C`
        [%4 = alloc_stack $Own] `Own` has no layout: a type in it stores itself
          [%5 = alloc_stack $Grows<C>] limit: the fields of `Grows<C>` nest more than 128 deep or have more than 100000 leaves
    "#]].assert_eq(&super::errors(&(super::ossa("() -> ()", body) + declarations)));
}

#[test]
fn an_element_of_a_move_only_tuple_may_keep_or_drop_the_wrapper() {
    super::accepts(
        "(@inout @moveOnly (C, C)) -> ()",
        "
        bb0(%0 : $*@moveOnly (C, C)):
          %1 = tuple_element_addr %0, 0
          %2 = tuple_element_addr %0, 1
          debug_value %1 : $*@moveOnly C
          debug_value %2 : $*C
          unreachable",
    );
}

#[test]
fn canonical_sil_has_no_implicit_copy_of_a_noncopyable_value_and_nothing_unresolved() {
    let body = "
        bb0(%0 : $*Unique, %1 : $*Unique, %2 : $*Unique):
          copy_addr %0 to %1
          %copy = load [copy] %1
          %marked = mark_unresolved_non_copyable_value [consumable_and_assignable] %2
          %access = begin_access [read] [unknown] %2
          %bare = drop_deinit %2
          unreachable";
    let function = super::ossa("(@inout Unique, @inout Unique, @inout Unique) -> ()", body);
    let text = format!("sil_stage canonical\n{function}struct Unique: ~Copyable {{ var a: C }}");
    expect![[r#"
        [copy_addr %0 to %1] `%0` has the type `$*Unique`, where `copy_addr` needs a copyable type, since this SIL is no longer raw
        [%copy = load [copy] %1] `%1` has the type `$*Unique`, where `load` needs a copyable type, since this SIL is no longer raw
          [copy_addr %0 to %1] `%1` is a parameter of the block that starts here
        [%marked = mark_unresolved_non_copyable_value [consumable_and_assignable] %2] `mark_unresolved_non_copyable_value` is only allowed in raw SIL
        [%access = begin_access [read] [unknown] %2] `begin_access` may only have `[unknown]` in raw SIL
        [%bare = drop_deinit %2] `%2` has the type `$*Unique`, where `drop_deinit` needs a noncopyable type with a `deinit`
          [copy_addr %0 to %1] `%2` is a parameter of the block that starts here
    "#]].assert_eq(&super::errors(&text));
}

#[test]
fn casts_switches_and_async_calls_keep_their_rules() {
    rejects(
        "(@guaranteed C, @guaranteed AnyObject, @inout Three) -> ()",
        "
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $AnyObject, %2 : $*Three):
          %same = upcast %0 to $C
          apply undef() : $@convention(thin) @async () -> ()
          checked_cast_br AnyObject in %1 to C, bb1, bb2
        bb1(%wrong : @guaranteed $Pair):; unreachable
        bb2:
          switch_enum_addr %2, case #Three.none!enumelt: bb3, case #Three.none!enumelt: bb4
        bb3:; unreachable
        bb4:; unreachable",
        expect![[r#"
            [%same = upcast %0 to $C] `upcast` needs another type than its operand's, not `$C`
            [apply undef()] an `@async` function is called from one that is not, without `[noasync]`
            [checked_cast_br AnyObject in %1 to C, bb1, bb2] `%wrong` has the type `$Pair`, where `checked_cast_br` needs `$C`
              [unreachable] `%wrong` is a parameter of the block that starts here
            [checked_cast_br AnyObject in %1 to C, bb1, bb2] the number of parameters of a target of `checked_cast_br` must be 1, not 0
            [switch_enum_addr %2, case #Three.none!enumelt: bb3, case #Three.none!enumelt: bb4] `switch_enum_addr` has the case `none` twice
        "#]],
    );
}
