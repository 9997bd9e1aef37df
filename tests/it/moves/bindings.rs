//! `consume` of a copyable `let` or parameter.

use expect_test::expect;

use super::{fixture, pass};

const LET: &str = "%s = move_value [var_decl] %0; debug_value %s, let, name \"s\"";
const CONSUME: &str = "%b = begin_borrow %s; %c = copy_value %b; \
    %m = move_value [allows_diagnostics] %c; destroy_value %m; end_borrow %b";

fn errors(body: &str) -> String {
    let body = format!("bb0(%0 : @owned $C):; {body}; done").replace("; ", "\n");
    ossein::testing::render(&fixture("@owned C", &body).driver(&pass("move-only")).check())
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
        16: use_after_consume: `s` is used after it was consumed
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
