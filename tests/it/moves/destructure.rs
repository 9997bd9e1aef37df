//! Objects.

use expect_test::{Expect, expect};

use ossein::Pass;

use super::fixture;

/// `body` follows `%p`, a marked `P`. In it, `take a` consumes a field and `read a` borrows one.
#[track_caller]
fn check(pass: Pass, body: &str, expect: Expect) {
    let expand = |(n, line): (usize, &str)| match line.trim().split_once(' ') {
        Some((verb @ ("take" | "read"), field)) => {
            let user = match verb {
                "take" => format!("%c{n} = copy_value %f{n}\neat %c{n} : $K"),
                _ => format!("see %f{n} : $K"),
            };
            format!(
                "%b{n} = begin_borrow %p\n%f{n} = struct_extract %b{n}, #P.{field}\n{user}\nend_borrow %b{n}\n"
            )
        }
        _ => format!("{line}\n"),
    };
    let body = String::from_iter(body.split(';').enumerate().map(expand));
    let head = "bb0(%0 : @owned $P):\n%p = own %0\ndebug_value %p, let, name \"p\"";
    fixture("@owned P", &format!("{head}\n{body}")).check_passes(&[pass], expect);
}

#[test]
fn a_field_that_one_of_three_predecessors_takes_is_destroyed_by_the_other_two() {
    let body =
        "cond_br undef, x, more; x:; br join; more:; cond_br undef, y, z; y:; take a; br join;
        z:; br join; join:; read b; destroy_value %p; done";
    check(
        Pass::BORROW_TO_DESTRUCTURE,
        body,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned P) -> () {
        bb0(%0 : @owned $P):
          %1 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0
          debug_value %1, let, name "p"
          (%3, %4) = destructure_struct %1
          cond_br undef, bb1, bb2

        bb1:
          destroy_value %3
          br bb5

        bb2:
          cond_br undef, bb3, bb4

        bb3:
          %9 = apply undef(%3) : $@convention(thin) (@owned K) -> ()
          br bb5

        bb4:
          destroy_value %3
          br bb5

        bb5:
          %13 = apply undef(%4) : $@convention(thin) (@guaranteed K) -> ()
          destroy_value %4
          %15 = tuple ()
          return %15
        }
    "#]],
    );
}

#[test]
fn a_nested_field_is_reached_by_a_destructure_for_each_level() {
    let body = "bb0(%0 : @owned $T):
        %t = own %0
        see %t : $T
        cond_br undef, yes, no
        yes:
        %b = begin_borrow %t
        %l = struct_extract %b, #T.l
        %f = struct_extract %l, #P.b
        %c = copy_value %f
        end_borrow %b
        eat %c : $K
        br join
        no:
        br join
        join:
        destroy_value %t
        done";
    fixture("@owned T", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned T) -> () {
        bb0(%0 : @owned $T):
          %1 = apply undef(%0) : $@convention(thin) (@guaranteed T) -> ()
          (%2, %3) = destructure_struct %0
          (%4, %5) = destructure_struct %2
          cond_br undef, bb1, bb2

        bb1:
          %7 = apply undef(%5) : $@convention(thin) (@owned K) -> ()
          br bb3

        bb2:
          destroy_value %5
          br bb3

        bb3:
          destroy_value %3
          destroy_value %4
          %13 = tuple ()
          return %13
        }
    "#]],
    );
}

#[test]
fn a_block_that_branches_to_itself_is_a_loop() {
    check(
        Pass::BORROW_TO_DESTRUCTURE,
        "br again; again:; take a; br again",
        expect![[r#"
            18: use_after_consume: `p.a` is consumed again in the next iteration of a loop
        "#]],
    );
}

#[test]
fn a_value_is_taken_apart_before_the_loop_that_needs_its_pieces() {
    let body = "br head; head:; read b; cond_br undef, latch, out; latch:; br head;
        out:; take a; br tail; tail:; read b; cond_br undef, back, end; back:; br tail;
        end:; destroy_value %p; done";
    check(
        Pass::BORROW_TO_DESTRUCTURE,
        body,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned P) -> () {
        bb0(%0 : @owned $P):
          %1 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0
          debug_value %1, let, name "p"
          br bb1

        bb1:
          %4 = begin_borrow %1
          %5 = struct_extract %4, #P.b
          %6 = apply undef(%5) : $@convention(thin) (@guaranteed K) -> ()
          end_borrow %4
          cond_br undef, bb2, bb3

        bb2:
          br bb1

        bb3:
          (%10, %11) = destructure_struct %1
          %12 = apply undef(%10) : $@convention(thin) (@owned K) -> ()
          br bb4

        bb4:
          %14 = apply undef(%11) : $@convention(thin) (@guaranteed K) -> ()
          cond_br undef, bb5, bb6

        bb5:
          br bb4

        bb6:
          destroy_value %11
          %18 = tuple ()
          return %18
        }
    "#]],
    );
}

#[test]
fn every_error_is_reported() {
    check(
        Pass::BORROW_TO_DESTRUCTURE,
        "take a; take b; read a; take b; destroy_value %p; done",
        expect![[r#"
            25: use_after_consume: `p.a` is used after it was consumed
              16: consumed here
            30: use_after_consume: `p.b` is consumed twice
              21: consumed here
        "#]],
    );
}

#[test]
fn a_reborrow_holds_the_value_until_it_ends() {
    let body =
        "%r = begin_borrow %p; br next(%r); next(%s : @reborrow @guaranteed $P):; see %s : $P;
        end_borrow %s; take a; destroy_value %p; done";
    check(
        Pass::MOVE_ONLY,
        body,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned P) -> () {
        bb0(%0 : @owned $P):
          debug_value %0, let, name "p"
          (%2, %3) = destructure_struct %0
          %4 = begin_borrow %2
          %5 = begin_borrow %3
          %6 = struct $P (%4, %5)
          %7 = begin_borrow %6
          br bb1(%7)

        bb1(%9 : @reborrow @guaranteed $P):
          %10 = apply undef(%9) : $@convention(thin) (@guaranteed P) -> ()
          end_borrow %9
          end_borrow %5
          end_borrow %4
          %14 = apply undef(%2) : $@convention(thin) (@owned K) -> ()
          destroy_value %3
          %16 = tuple ()
          return %16
        }
    "#]],
    );
}

#[test]
fn a_switch_whose_payload_loses_a_field_consumes_its_enum() {
    let body = "bb0(%0 : @owned $E):
        %e = own %0
        %b = begin_borrow %e
        switch_enum %b, case #E.some!enumelt: some, case #E.none!enumelt: none
        some(%p : @guaranteed $P):
        %f = struct_extract %p, #P.a
        %c = copy_value %f
        eat %c : $K
        br join
        none:
        br join
        join:
        end_borrow %b
        destroy_value %e
        done";
    fixture("@owned E", body).check_passes(
        &[Pass::BORROW_TO_DESTRUCTURE],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned E) -> () {
        bb0(%0 : @owned $E):
          %1 = mark_unresolved_non_copyable_value [consumable_and_assignable] %0
          switch_enum %1, case #E.some!enumelt: bb1, case #E.none!enumelt: bb2

        bb1(%3 : @owned $P):
          (%4, %5) = destructure_struct %3
          %6 = apply undef(%4) : $@convention(thin) (@owned K) -> ()
          destroy_value %5
          br bb3

        bb2:
          br bb3

        bb3:
          %10 = tuple ()
          return %10
        }
    "#]],
    );
}

#[test]
fn a_borrowed_parameter_cannot_be_consumed() {
    let body = "bb0(%0 : @guaranteed $K):
        %1 = copy_value %0
        %k = lend %1
        debug_value %k, let, name \"k\"
        %c = copy_value %k
        eat %c : $K
        destroy_value %k
        done";
    fixture("@guaranteed K", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        15: consume_borrowed: `k` cannot be consumed, since it is borrowed
          12: borrowed here
          help: a `consuming` parameter can be consumed
    "#]],
    );
}

#[test]
fn a_closure_that_does_not_escape_borrows_a_wrapped_parameter() {
    let body = "bb0(%0 : @noImplicitCopy @guaranteed $C):
        %1 = copyable_to_moveonlywrapper [guaranteed] %0
        %2 = copy_value %1
        %x = lend %2
        %c = copy_value %x
        %u = moveonlywrapper_to_copyable [owned] %c
        %f = partial_apply [callee_guaranteed] undef(%u) : $@convention(thin) (@guaranteed C) -> ()
        %g = convert_escape_to_noescape [not_guaranteed] %f to $@noescape @callee_guaranteed () -> ()
        see %g : $@noescape @callee_guaranteed () -> ()
        destroy_value %g
        destroy_value %f
        destroy_value %x
        done";
    fixture("@guaranteed C", body).check_passes(&[Pass::MOVE_ONLY], expect![[r#"
        sil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
        bb0(%0 : @noImplicitCopy @guaranteed $C):
          %1 = partial_apply [callee_guaranteed] [on_stack] undef(%0) : $@convention(thin) (@guaranteed C) -> ()
          %2 = apply undef(%1) : $@convention(thin) (@guaranteed @noescape @callee_guaranteed () -> ()) -> ()
          destroy_value %1
          %4 = tuple ()
          return %4
        }
    "#]]);
}
