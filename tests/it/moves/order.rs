//! When, and in which order, the fields of a variable are destroyed.

use ossein::Pass;

use super::fixture;

/// The destroys and calls that are left of `body`, which follows `%x`, a variable of type `T`.
fn trace(body: &str) -> String {
    let body = format!(
        "bb0(%0 : @owned $T):; %s = alloc_stack $T; %x = own %s; store %0 to [init] %x; \
        %l = struct_element_addr %x, #T.l; %a = struct_element_addr %l, #P.a; \
        %b = struct_element_addr %l, #P.b; {body}; destroy_addr %x; dealloc_stack %s; done"
    );
    let output = fixture("@owned T", &body.replace("; ", "\n")).after(&[Pass::MOVE_ONLY]);
    let lines: Vec<&str> = output.lines().collect();
    let step = |pair: &[&str]| match pair[1] {
        line if line.contains("apply") => Some("call".to_owned()),
        line if line.contains("destroy_addr") => Some(pair[0].rsplit('#').next()?.to_owned()),
        _ => None,
    };
    Vec::from_iter(lines.windows(2).filter_map(step)).join(" ")
}

const TAKE_B: &str = "%c = load [copy] %b; eat %c : $K";

#[test]
fn the_last_run_of_fields_goes_first_unless_they_die_on_an_edge() {
    let body = format!(
        "{TAKE_B}; cond_br undef, early, late; early:; destroy_addr %x; dealloc_stack %s; unreachable; \
        late:; see undef : $C"
    );
    assert_eq!(trace(&body), "call P.a T.k call T.k P.a");
}

#[test]
fn each_field_of_a_refilled_variable_ends_at_its_own_last_use() {
    let body = "%c = load [copy] %x; eat %c : $T; br next; next:; store undef to [assign] %x; \
        %d = load_borrow %b; see %d : $K; end_borrow %d; see undef : $C";
    assert_eq!(trace(body), "call P.a T.k call P.b call");
}
