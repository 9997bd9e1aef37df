//! Which `unreachable` is a missing return, in SIL that no Swift source stands behind.

use ossein::{Code, Pass};

use super::fixture;

/// Whether a function with these attributes, this result and this body is rejected.
fn is_rejected(attributes: &str, result: &str, body: &str) -> bool {
    let text = format!(
        "sil {attributes} [ossa] @f : $@convention(thin) (Builtin.Int1) -> {result} {{
bb0(%unknown : $Builtin.Int1):
  %true = integer_literal $Builtin.Int1, -1
  %false = integer_literal $Builtin.Int1, 0
{body}
}}"
    );
    let reports = fixture(&text).unverified().driver(&[Pass::MISSING_RETURN]).check();
    assert!(reports.iter().all(|it| it.code == Code::MissingReturn), "{reports:?}");
    !reports.is_empty()
}

fn falls(body: &str) -> bool {
    is_rejected("", "Builtin.Int1", body)
}

#[test]
fn only_a_function_with_a_result_can_lack_one() {
    assert!(falls("unreachable"));
    assert!(!is_rejected("", "()", "unreachable"));
    assert!(!is_rejected("[thunk]", "Builtin.Int1", "unreachable"));
}

#[test]
fn a_trap_ends_a_path_in_any_earlier_block() {
    let after = |inst| falls(&format!("{inst}\nbr last\nlast:\nunreachable"));
    assert!(!after("builtin \"int_trap\"() : $()"));
    assert!(!after("cond_fail %true"));
    assert!(after("cond_fail %false"));
    assert!(after("cond_fail %unknown"));
}

#[test]
fn a_phi_is_constant_if_the_edges_that_are_taken_agree() {
    let merged = |condition, other| {
        falls(&format!(
            "cond_br {condition}, left, right
left:\nbr join(%true)\nright:\nbr join({other})
join(%phi : $Builtin.Int1):\ncond_br %phi, yes, no
yes:\nreturn %true\nno:\nunreachable"
        ))
    };
    assert!(!merged("%unknown", "%true"));
    assert!(!merged("%true", "%false"));
    assert!(merged("%unknown", "%false"));
}

#[test]
fn no_constant_is_trusted_at_the_head_of_a_loop() {
    assert!(falls(
        "br head(%true)
head(%phi : $Builtin.Int1):\ncond_br %phi, again, exit
again:\nbr head(%false)\nexit:\nunreachable"
    ));
}

#[test]
fn a_second_entry_into_a_loop_is_not_missed() {
    assert!(falls(
        "cond_br %unknown, left, right
left:\nbr first(%true)\nright:\nbr second(%false)
first(%a : $Builtin.Int1):\ncond_br %a, forth, exit
forth:\nbr second(%a)
second(%b : $Builtin.Int1):\nbr first(%b)
exit:\nunreachable"
    ));
}

#[test]
fn a_variable_is_constant_until_something_else_may_write_it() {
    let after = |inst| {
        falls(&format!(
            "%flag = alloc_stack $Builtin.Int1\nstore %true to [trivial] %flag\n{inst}
%value = load [trivial] %flag\ncond_br %value, yes, no
yes:\nreturn %true\nno:\nunreachable"
        ))
    };
    assert!(!after("debug_value %flag"));
    assert!(after("store %unknown to [trivial] %flag"));
    assert!(after("apply undef(%flag) : $@convention(thin) (@inout Builtin.Int1) -> ()"));
}
