//! Variables in memory, and what an edit recomputes.

use expect_test::expect;
use ossein::Pass;
use ossein::testing::Fixture;

use super::fixture;

/// `body` follows `%x`, a marked `inout` parameter.
fn inout(ty: &str, body: &str) -> Fixture {
    let head = format!(
        "bb0(%0 : $*{ty}, %new : @owned ${ty}):\n%x = own %0\ndebug_value %x, var, name \"x\""
    );
    fixture(&format!("@inout {ty}, @owned {ty}"), &format!("{head}\n{}", body.replace("; ", "\n")))
}

const TAKE_A: &str = "%a = struct_element_addr %x, #P.a; %c = load [copy] %a; eat %c : $K";

#[test]
fn an_assignment_destroys_only_what_is_left() {
    let body = format!("{TAKE_A}; store %new to [assign] %x; done");
    inout("P", &body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@inout P, @owned P) -> () {
        bb0(%0 : $*P, %1 : @owned $P):
          debug_value %0, var, name "x"
          %3 = struct_element_addr %0, #P.a
          %4 = load [take] %3
          %5 = apply undef(%4) : $@convention(thin) (@owned K) -> ()
          %6 = struct_element_addr %0, #P.b
          destroy_addr %6
          store %1 to [init] %0
          %9 = tuple ()
          return %9
        }
    "#]],
    );
}

#[test]
fn an_inout_parameter_must_be_whole_at_the_exit() {
    let body = format!("{TAKE_A}; destroy_value %new; done");
    inout("P", &body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        14: missing_reinit: `x.a` is consumed and not given a new value
          18: still empty here
          help: `x` is `inout`, so assign to it on every path out
    "#]],
    );
}

#[test]
fn a_consumed_field_cannot_be_refilled_by_itself() {
    let body = format!(
        "{TAKE_A}; (%k, %j) = destructure_struct %new; destroy_value %j; store %k to [assign] %a; done"
    );
    inout("P", &body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        18: use_after_consume: `x.a` is assigned after it was consumed
          14: consumed here
          help: only `x` as a whole can be given a new value
    "#]],
    );
}

#[test]
fn a_load_or_a_switch_is_a_use_though_nothing_is_read() {
    let errors = |idle: &str| {
        let body = format!("{TAKE_A}; {idle}; store %new to [assign] %x; done");
        inout("P", &body).after(&[Pass::MOVE_ONLY])
    };
    let load = errors("%b = load_borrow %x; end_borrow %b");
    expect![[r#"
        16: use_after_consume: `x` is used after `x.a` was consumed
          14: consumed here
    "#]]
    .assert_eq(&load);
    assert_eq!(
        errors("%b = begin_access [read] [static] [no_nested_conflict] %x; end_access %b"),
        load
    );
}

#[test]
fn the_last_edge_decides_whether_an_exit_or_a_use_is_blamed() {
    let errors = |edges: &str, usage: &str| {
        let body = format!(
            "{TAKE_A}; cond_br undef, {edges}; using:; {usage}; br exit; idle:; br exit; exit:; destroy_value %new; done"
        );
        inout("P", &body).after(&[Pass::MOVE_ONLY])
    };
    let read = "%b = load_borrow %a; see %b : $K; end_borrow %b";
    expect![[r#"
        14: missing_reinit: `x.a` is consumed and not given a new value
          27: still empty here
          18: also used here
          help: `x` is `inout`, so assign to it on every path out
    "#]]
    .assert_eq(&errors("using, idle", read));
    expect![[r#"
        18: use_after_consume: `x.a` is used after it was consumed
          14: consumed here
    "#]]
    .assert_eq(&errors("idle, using", read));
    expect![[r#"
        18: use_after_consume: `x.a` is assigned after it was consumed
          14: consumed here
          help: only `x` as a whole can be given a new value
    "#]]
    .assert_eq(&errors("using, idle", "store undef to [assign] %a"));
}

#[test]
fn a_deinit_keeps_its_fields() {
    let body = "%a = struct_element_addr %x, #D.k; %c = load [copy] %a; eat %c : $K; store %new to [assign] %x; done";
    inout("D", body).check_passes(&[Pass::MOVE_ONLY], expect![[r#"
        14: partial_consume: `x.k` cannot be moved out, since `x` has a `deinit`
          help: the `deinit` needs every field: `swap` another value in, or make the field optional and `take()` it
    "#]]);
}

#[test]
fn a_copy_that_outlives_an_assignment_says_why_it_cannot_go() {
    let body =
        "%c = load [copy] %x; store %new to [assign] %x; see %c : $K; destroy_value %c; done";
    inout("K", body).check_passes(&[Pass::MOVE_ONLY], expect![[r#"
        15: use_after_consume: `x` would have to be copied for this use, since the original has changed
          14: changed here
    "#]]);
}

#[test]
fn a_variable_that_is_refilled_in_a_later_block_ends_at_its_last_use() {
    let body = "bb0(%0 : @owned $K, %1 : @owned $K):; %s = alloc_stack $K; %x = own %s; store %0 to [init] %x
        %c = load [copy] %x; eat %c : $K; br next
        next:; store %1 to [assign] %x; %d = load [copy] %x; see %d : $K; destroy_value %d
        see undef : $C; destroy_addr %x; dealloc_stack %s; done";
    fixture("@owned K, @owned K", &body.replace("; ", "\n")).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned K, @owned K) -> () {
            bb0(%0 : @owned $K, %1 : @owned $K):
              %2 = alloc_stack $K
              store %0 to [init] %2
              %4 = load [take] %2
              %5 = apply undef(%4) : $@convention(thin) (@owned K) -> ()
              br bb1

            bb1:
              store %1 to [init] %2
              %8 = load_borrow %2
              %9 = apply undef(%8) : $@convention(thin) (@guaranteed K) -> ()
              end_borrow %8
              destroy_addr %2
              %12 = apply undef(undef) : $@convention(thin) (@guaranteed C) -> ()
              dealloc_stack %2
              %14 = tuple ()
              return %14
            }
        "#]],
    );
}

#[test]
fn a_method_that_discards_self_must_not_drop_it_elsewhere() {
    let body = "bb0(%0 : @owned $D):; %s = alloc_stack $D, var, name \"self\"; %x = own %s; store %0 to [init] %x
        cond_br undef, yes, no; yes:; %c = load [copy] %x; %d = drop_deinit %c; destroy_value %d; br join
        no:; br join; join:; destroy_addr %x; dealloc_stack %s; done";
    fixture("@owned D", &body.replace("; ", "\n")).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        21: missing_consume: `self` is not consumed on this path, though another discards it
          16: discarded here
          help: write `_ = consume self` to run its `deinit`, or `discard self`
    "#]],
    );
}

#[test]
fn an_edit_recomputes_only_what_it_touches() {
    let other =
        "}\nsil [ossa] @g : $@convention(thin) () -> () {\nbb0:\n%z = tuple ()\nreturn %z // end";
    let module = inout("P", &format!("{TAKE_A}; store %new to [assign] %x; done; {other}"));
    let edits = [
        ["#P.a", "#P.b"],
        ["return %z", "unreachable"],
        ["// end", "// the end"],
        ["var b: K", "var b: C"],
    ];
    let recomputed = edits
        .map(|edit| module.recomputed_after(&[Pass::MOVE_ONLY], edit, |it| _ = it.check()) + "\n");
    expect![[r#"
        [f] access_paths, cut_unreachable, dominators, lent_values, move_only, ownership, parse_function, predecessors, rpo, uses, verify_structure
        [g] move_only, parse_function, source_version, verify_structure
        [] parse_function, source_version
        [f] decl_head x3, member_indices, move_only, outlines_under, parse_function, subelements, type_decl, type_facts
    "#]].assert_eq(&recomputed.concat());
}

#[test]
fn a_variable_of_a_type_that_holds_itself_is_refused() {
    let body =
        "bb0(%0 : $*S):\n%x = own %0\ndestroy_addr %x\ndone\n}\nstruct S: ~Copyable { var s: S";
    let errors = fixture("@in S", body).unverified().after(&[Pass::MOVE_ONLY]);
    assert!(errors.starts_with("11: invalid_ir: "), "{errors}");
}

#[test]
fn the_address_of_a_wrapped_tuples_element_is_not_wrapped() {
    let body = "bb0(%0 : @owned $(C, C)):
        %slot = alloc_stack $@moveOnly (C, C), var, name \"x\"
        %x = own %slot
        %plain = moveonlywrapper_to_copyable_addr %x
        store %0 to [init] %plain
        %first = tuple_element_addr %x, 0
        %c = load [copy] %first : $*C
        eat %c : $C
        destroy_addr %x
        dealloc_stack %slot
        done";
    fixture("@owned (C, C)", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned (C, C)) -> () {
        bb0(%0 : @owned $(C, C)):
          %1 = alloc_stack $(C, C), var, name "x"
          store %0 to [init] %1
          %3 = tuple_element_addr %1, 0
          %4 = load [copy] %3
          %5 = apply undef(%4) : $@convention(thin) (@owned C) -> ()
          destroy_addr %1
          dealloc_stack %1
          %8 = tuple ()
          return %8
        }
    "#]],
    );
}

#[test]
fn the_elements_of_a_wrapped_tuple_are_not_wrapped() {
    let body = "bb0(%0 : @guaranteed $(C, C)):
        %wrapped = copyable_to_moveonlywrapper [guaranteed] %0
        (%a, %b) = destructure_tuple %wrapped
        %c = tuple_extract %wrapped, 1
        fix_lifetime %a : $C
        fix_lifetime %c : $C
        done";
    assert_eq!(fixture("@guaranteed (C, C)", body).driver(&[Pass::MOVE_ONLY]).check(), []);
}

#[test]
fn a_consumed_tuple_can_be_refilled_from_its_elements() {
    let body = "bb0(%0 : @owned $(C, C), %1 : @owned $C, %2 : @owned $C):
        %slot = alloc_stack $@moveOnly (C, C), var, name \"x\"
        %x = own %slot
        %plain = moveonlywrapper_to_copyable_addr %x
        store %0 to [init] %plain
        %wrapped = load [copy] %x
        %old = moveonlywrapper_to_copyable [owned] %wrapped
        eat %old : $(C, C)
        tuple_addr_constructor [assign] %x with (%1 : $C, %2 : $C)
        destroy_addr %x
        dealloc_stack %slot
        done";
    fixture("@owned (C, C), @owned C, @owned C", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned (C, C), @owned C, @owned C) -> () {
            bb0(%0 : @owned $(C, C), %1 : @owned $C, %2 : @owned $C):
              %3 = alloc_stack $(C, C), var, name "x"
              store %0 to [init] %3
              %5 = load [take] %3
              %6 = apply undef(%5) : $@convention(thin) (@owned (C, C)) -> ()
              tuple_addr_constructor [init] %3 with (%1, %2)
              destroy_addr %3
              dealloc_stack %3
              %10 = tuple ()
              return %10
            }
        "#]],
    );
}
