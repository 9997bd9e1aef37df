//! `consume` of a copyable binding.

use expect_test::expect;
use ossein::Pass;

use super::fixture;

const LET: &str = "%s = move_value [var_decl] %0; debug_value %s, let, name \"s\"";
const CONSUME: &str = "%b = begin_borrow %s; %c = copy_value %b; \
    %m = move_value [allows_diagnostics] %c; destroy_value %m; end_borrow %b";

fn errors(body: &str) -> String {
    let body = format!("bb0(%0 : @owned $C):; {body}; done").replace("; ", "\n");
    ossein::testing::render(&fixture("@owned C", &body).driver(&[Pass::MOVE_ONLY]).check())
}

#[test]
fn a_use_after_a_consume_on_one_path_is_an_error() {
    let paths = format!("cond_br undef, bb1, bb2; bb1:; {CONSUME}; br bb3; bb2:; br bb3; bb3:");
    expect![[r#"
        24: use_after_consume: `s` is used after it was consumed
          17: consumed here
    "#]]
    .assert_eq(&errors(&format!("{LET}; {paths}; see %s : $C; destroy_value %s")));
}

#[test]
fn a_loop_may_not_consume_a_parameter() {
    let body = format!(
        "debug_value %s, let, name \"s\"; br bb1; bb1:; cond_br undef, bb2, bb3; \
        bb2:; {CONSUME}; br bb1; bb3:; destroy_value %s"
    );
    expect![[r#"
        17: use_after_consume: `s` is used after it was consumed
          18: consumed here
    "#]]
    .assert_eq(&errors(&body.replace("%s", "%0")));
}

#[test]
fn an_earlier_copy_and_the_next_iterations_binding_may_be_used() {
    let body = format!(
        "br bb1; bb1:; cond_br undef, bb2, bb3; bb2:; %new = copy_value %0; \
        %s = move_value [var_decl] %new; %t = copy_value %s; {CONSUME}; eat %t : $C; \
        destroy_value %s; br bb1; bb3:; destroy_value %0"
    );
    assert_eq!(errors(&body), "");
}

#[test]
fn the_first_use_on_each_path_is_shown() {
    let body = format!(
        "{LET}; {CONSUME}; cond_br undef, bb1, bb2; bb1:; see %s : $C; see %s : $C; br bb3; \
        bb2:; see %s : $C; br bb3; bb3:; destroy_value %s"
    );
    expect![[r#"
        20: use_after_consume: `s` is used after it was consumed
          15: consumed here
          24: also used here
    "#]]
    .assert_eq(&errors(&body));
}

#[test]
fn a_borrow_that_began_earlier_may_not_be_used() {
    let body = format!(
        "{LET}; %e = begin_borrow %s; {CONSUME}; see %e : $C; end_borrow %e; destroy_value %s"
    );
    expect![[r#"
        19: use_after_consume: `s` is used after it was consumed
          16: consumed here
    "#]]
    .assert_eq(&errors(&body));
}

const CONSUME_IN_MEMORY: &str =
    "%t = alloc_stack $C; mark_unresolved_move_addr %x to %t; destroy_addr %t; dealloc_stack %t";
const REFILL: &str = "%r = copy_value %new; store %r to [assign] %x";

/// `body` follows `%x`, a parameter in memory.
fn errors_in_memory(convention: &str, body: &str, others: &str) -> String {
    let body = format!(
        "bb0(%x : $*C, %new : @guaranteed $C):; debug_value %x, var, name \"x\"; {body}; done; {others}"
    );
    let module = fixture(&format!("{convention} C, @guaranteed C"), &body.replace("; ", "\n"));
    ossein::testing::render(&module.driver(&[Pass::MOVE_ONLY]).check())
}

#[test]
fn a_variable_may_be_used_only_once_it_is_refilled() {
    let read = "%a = begin_access [read] [static] %x; %v = load [copy] %a; end_access %a; eat %v : $C; destroy_addr %x";
    assert_eq!(errors_in_memory("@in", &format!("{CONSUME_IN_MEMORY}; {REFILL}; {read}"), ""), "");
    expect![[r#"
        17: use_after_consume: `x` is used after it was consumed
          13: consumed here
    "#]]
    .assert_eq(&errors_in_memory("@in", &format!("{CONSUME_IN_MEMORY}; {read}"), ""));
}

#[test]
fn an_inout_parameter_must_be_refilled() {
    assert_eq!(errors_in_memory("@inout", &format!("{CONSUME_IN_MEMORY}; {REFILL}"), ""), "");
    expect![[r#"
        17: use_after_consume: `x` goes back to the caller after it was consumed
          13: consumed here
    "#]]
    .assert_eq(&errors_in_memory("@inout", CONSUME_IN_MEMORY, ""));
}

#[test]
fn a_defer_refills_a_variable_only_if_it_does_so_on_every_path() {
    let ty = "$@convention(thin) (@inout_aliasable C, @guaranteed C) -> ()";
    let body =
        format!("{CONSUME_IN_MEMORY}; %d = function_ref @defer : {ty}; apply %d(%x, %new) : {ty}");
    let errors = |deferred: &str| {
        let defer = format!(
            "}}; sil private [ossa] @defer : {ty} {{; bb0(%x : $*C, %new : @guaranteed $C):; {deferred}; done; "
        );
        errors_in_memory("@inout", &body, &defer)
    };
    assert_eq!(errors(REFILL), "");
    let sometimes = format!("cond_br undef, bb1, bb2; bb1:; {REFILL}; br bb3; bb2:; br bb3; bb3:");
    expect![[r#"
        17: use_after_consume: `x` is used after it was consumed
          13: consumed here
    "#]]
    .assert_eq(&errors(&sometimes));
    assert_eq!(errors(&format!("{REFILL}; {CONSUME_IN_MEMORY}")), errors(&sometimes));
}

#[test]
fn a_borrowed_parameter_in_memory_cannot_be_consumed() {
    expect![[r#"
        13: consume_borrowed: `x` cannot be consumed, since it is borrowed
    "#]]
    .assert_eq(&errors_in_memory("@in_guaranteed", CONSUME_IN_MEMORY, ""));
}

#[test]
fn a_variable_in_a_box_is_refused() {
    let body = format!(
        "%b = alloc_box ${{ var C }}, var, name \"x\"; %x = project_box %b, 0; store %0 to [init] %x; {CONSUME_IN_MEMORY}; destroy_value %b"
    );
    expect![[r#"
        15: unsupported: `x` is global or shared with an escaping closure, so its `consume` cannot be checked
    "#]].assert_eq(&errors(&body));
}

#[test]
fn a_value_that_is_no_binding_is_refused() {
    let loaded =
        "%a = alloc_stack $C; store %0 to [init] %a; %s = load [take] %a; dealloc_stack %a";
    let joined = "br bb1(%0); bb1(%s : @owned $C):; debug_value %s, let, name \"s\"";
    let errors = [loaded, joined].map(|start| errors(&format!("{start}; {CONSUME}; eat %s : $C")));
    expect![[r#"
        17: unsupported: a value is not held by a plain local binding, so its `consume` cannot be checked
        16: unsupported: `s` is not held by a plain local binding, so its `consume` cannot be checked
    "#]].assert_eq(&errors.concat());
}

#[test]
fn a_temporary_that_is_written_back_is_refused() {
    let body = format!(
        "%x = alloc_stack $C; store %0 to [init] %x; {CONSUME_IN_MEMORY}; \
        %back = load [take] %x; eat %back : $C; dealloc_stack %x"
    );
    expect![[r#"
        14: unsupported: a value is not held by a plain local binding, so its `consume` cannot be checked
    "#]].assert_eq(&errors(&body));
}

#[test]
fn a_field_that_was_projected_before_a_consume_may_not_be_used_after_it() {
    let errors = |body: &str| {
        let body =
            format!("bb0(%0 : @owned $(C, Builtin.Int1)):; {body}; done").replace("; ", "\n");
        let driver = fixture("@owned (C, Builtin.Int1)", &body).driver(&[Pass::MOVE_ONLY]);
        ossein::testing::render(&driver.check())
    };
    expect![[r#"
        18: use_after_consume: `s` is used after it was consumed
          15: consumed here
    "#]]
    .assert_eq(&errors(
        "%s = alloc_stack [var_decl] $(C, Builtin.Int1), var, name \"s\"; store %0 to [init] %s
        %field = tuple_element_addr %s, 0; %t = alloc_stack $(C, Builtin.Int1)
        mark_unresolved_move_addr %s to %t; destroy_addr %t; dealloc_stack %t
        %c = load [copy] %field; destroy_value %c; destroy_addr %s; dealloc_stack %s",
    ));
    let of_object = |index, ty| {
        errors(&format!(
            "{LET}; %whole = begin_borrow %s; %field = tuple_extract %whole, {index}; {CONSUME}
        see %field : ${ty}; end_borrow %whole; destroy_value %s"
        ))
    };
    expect![[r#"
        20: use_after_consume: `s` is used after it was consumed
          17: consumed here
    "#]]
    .assert_eq(&of_object(0, "C"));
    assert_eq!(of_object(1, "Builtin.Int1"), "", "a trivial field is a value of its own");
}
