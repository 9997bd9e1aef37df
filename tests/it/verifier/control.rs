//! Edges, stack nesting and coroutines.

use expect_test::expect;

use super::{accepts, errors, module, rejects};

#[test]
fn the_stack_is_freed_in_reverse_order() {
    rejects(
        "() -> ()",
        "
        bb0:
          %0 = alloc_stack $C
          %1 = alloc_ref [stack] $C
          dealloc_stack %0
          unreachable",
        expect![[r#"
              [dealloc_stack %0] `%0` is freed while it is not the top of the stack
                [%1 = alloc_ref [stack] $C] this must be freed first
          "#]],
    );
}

#[test]
fn a_slot_is_freed_once() {
    rejects(
        "() -> ()",
        "
        bb0:
          %0 = alloc_stack $C
          dealloc_stack %0
          dealloc_stack %0
          return undef : $()",
        expect![[r#"
              [dealloc_stack %0] `%0` is freed while it is not on the stack
                [%0 = alloc_stack $C] `%0` is defined here
          "#]],
    );
    rejects(
        "() -> ()",
        "
        bb0:
          %0 = alloc_stack $C
          return undef : $()",
        expect![[r#"
              [return undef] the stack allocation `%0` is not freed before the function exits
                [%0 = alloc_stack $C] `%0` is defined here
          "#]],
    );
}

#[test]
fn paths_meet_with_the_same_stack_but_in_a_dead_end() {
    let paths = "
        bb0:
          %0 = alloc_stack $C
          cond_br undef, bb1, bb2
        bb1:
          br bb3
        bb2:
          dealloc_stack %0
          br bb3
        bb3:";
    rejects(
        "() -> ()",
        &format!("{paths}; return undef : $()"),
        expect![[r#"
        [return undef] `%0` is on the stack on only some of the paths that meet here
          [%0 = alloc_stack $C] `%0` is defined here
    "#]],
    );
    accepts("() -> ()", &format!("{paths}; unreachable"));
}

#[test]
fn there_is_no_critical_edge_and_one_return() {
    rejects(
        "() -> ()",
        "
        bb0:
          cond_br undef, bb1, bb2
        bb1:
          br bb2
        bb2:
          return undef : $()",
        expect![[r#"
              [cond_br undef, bb1, bb2] `cond_br` has a critical edge, which `[ossa]` forbids
                [return undef] another edge leads to this block too
                help: put a block of its own on the edge
          "#]],
    );
    rejects(
        "() -> ()",
        "
        bb0:
          cond_br undef, bb1, bb2
        bb1:
          return undef : $()
        bb2:
          return undef : $()",
        expect![[r#"
              [return undef] a function may have only one `return`
                [return undef] another is here
          "#]],
    );
}

#[test]
fn a_coroutine_yields_once_and_unwinds_when_told() {
    let check_at = |stage: &str, resume: &str, unwind: &str| {
        let body =
            format!("\nbb0:; yield (), resume bb1, unwind bb2; bb1:; {resume}; bb2:; {unwind}");
        let function = module("[ossa] @f : $@yield_once @convention(thin) () -> ()", &body);
        errors(&format!("sil_stage {stage}\n{function}"))
    };
    let check = |resume, unwind| check_at("canonical", resume, unwind);
    let again = "yield (), resume bb3, unwind bb4; bb3:; unreachable; bb4:; unreachable";
    assert_eq!(check("return undef : $()", "unwind"), "");
    assert_eq!(check_at("raw", again, "unwind"), "");
    let wrong =
        [(again, "unwind"), ("unwind", "unreachable"), ("unreachable", "return undef : $()")];
    expect![[r#"
        [yield (), resume bb3, unwind bb4] a `@yield_once` coroutine yields a second time
        [unwind] `unwind` is reached without taking the unwind edge of a `yield`
        [return undef] the unwind edge of a `yield` must lead to `unwind`
    "#]]
    .assert_eq(&wrong.map(|(resume, unwind)| check(resume, unwind)).concat());
}
