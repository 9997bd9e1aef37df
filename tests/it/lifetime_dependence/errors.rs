//! The words and the places of each error.

use std::fmt::Write;

use expect_test::{Expect, expect};

use super::{PASS, after};

#[track_caller]
fn check(ty: &str, body: &str, expect: Expect) {
    expect.assert_eq(&after(PASS, ty, body));
}

#[test]
fn a_source_is_changed_under_a_view() {
    let body = "
        bb0(%0 : $*C):
        debug_value %0, var, name \"c\"
        %1 = begin_access [read] [unknown] %0
        %2 = peek(%1)
        end_access %1
        %3 = begin_access [modify] [unknown] %0
        change(%3)
        end_access %3
        use(%2)
        destroy_value %2
        done";
    check(
        "(@inout C) -> ()",
        body,
        expect![[r#"
        13: overlapping_access: overlapping accesses: `c` is changed while it is being read
          10: being read from here on
          16: the dependent value is used here
          help: move this after the last use of the dependent value, or make that value again afterwards
    "#]],
    );
}

#[test]
fn a_view_is_used_after_its_source_has_ended() {
    let body = "
        bb0:
        %0 = make()
        %1 = move_value [var_decl] %0
        debug_value %1, let, name \"c\"
        %2 = view(%1)
        %3 = rest(%2)
        destroy_value %2
        destroy_value %1
        use(%3)
        destroy_value %3
        done";
    check(
        "() -> ()",
        body,
        expect![[r#"
        16: lifetime_escape: a value that depends on `c` is used after that has ended
          15: `c` ends here
          12: this makes it depend on `c`
          help: keep the source in a variable whose scope holds all uses of the value
    "#]],
    );
}

#[test]
fn a_source_is_consumed_under_a_view_of_its_trivial_field() {
    let body = "
        bb0(%0 : @owned $Key):
        debug_value %0, let, name \"k\"
        %1 = begin_borrow %0
        %2 = struct_extract %1, #Key.pointer
        end_borrow %1
        %3 = at(%2)
        eat(%0)
        use(%3)
        destroy_value %3
        done";
    check(
        "(@owned Key) -> ()",
        body,
        expect![[r#"
        14: overlapping_access: `k` is consumed while a value that depends on it is in use
          15: the dependent value is used here
          13: this makes it depend on `k`
          help: move this after the last use of the dependent value, or make that value again afterwards
    "#]],
    );
}

#[test]
fn a_view_passes_a_join_that_its_access_does_not_dominate() {
    let body = "
        bb0(%0 : $*C):
        cond_br undef, bb1, bb2
        bb1:
        %1 = begin_access [read] [unknown] %0
        %2 = peek(%1)
        end_access %1
        br bb3(%2)
        bb2:
        %3 = none()
        br bb3(%3)
        bb3(%4 : @owned $View):
        use(%4)
        destroy_value %4
        done";
    check(
        "(@inout C) -> ()",
        body,
        expect![[r#"
        19: lifetime_escape: a value that depends on an access to a variable is used outside its scope
          12: this makes it depend on an access to a variable
          help: make the value before the branch or loop, or use it only inside
    "#]],
    );
}

#[test]
fn each_return_of_a_source_that_is_not_named_has_its_error() {
    let body = "
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $C, %2 : @owned $View):
        debug_value %1, let, name \"second\"
        debug_value %2, let, name \"given\"
        switch_value undef : $Builtin.Int1, case undef: bb1, case undef: bb2, default bb3
        bb1:
        destroy_value %2
        %3 = view(%0)
        br bb4(%3)
        bb2:
        destroy_value %2
        %4 = view(%1)
        br bb4(%4)
        bb3:
        br bb4(%2)
        bb4(%5 : @owned $View):
        return %5";
    let ty = "(@guaranteed C, @guaranteed C, @owned View) -> @lifetime(borrow 0) @owned View";
    check(
        ty,
        body,
        expect![[r#"
        19: lifetime_escape: a value that depends on `second` is returned
          23: the caller gets it here
          18: this makes it depend on `second`
          help: name `second` in the function's `@lifetime`, with `borrow`
        21: lifetime_escape: a value that depends on `given` is returned
          23: the caller gets it here
          9: the value comes from `given`
          help: name `given` in the function's `@lifetime`, with `copy`
    "#]],
    );
}

#[test]
fn a_callee_leaves_a_view_in_an_inout_parameter() {
    let body = "
        bb0(%0 : $*View, %1 : @guaranteed $C):
        debug_value %0, var, name \"v\"
        debug_value %1, let, name \"c\"
        point(%0, %1)
        done";
    check(
        "(@lifetime(copy 0) @inout View, @guaranteed C) -> ()",
        body,
        expect![[r#"
        11: lifetime_escape: a value that depends on `c` is left in `v`
          13: the caller gets it here
          11: this makes it depend on `c`
          help: name `c` in the function's `@lifetime`, with `borrow`
    "#]],
    );
    let ty = "(@lifetime(borrow 1) @inout View, @guaranteed C) -> ()";
    assert_eq!(after(PASS, ty, body), after(&[], ty, body));
}

/// A witness thunk has no accesses.
#[test]
fn without_an_access_only_a_later_write_counts() {
    let body = |between: &str| {
        format!(
            "bb0(%0 : $*C):
            change(%0)
            %1 = apply undef(%0) : $@convention(thin) (@inout C) -> @lifetime(borrow 0) @owned View
            {between}
            return %1"
        )
    };
    let ty = "(@inout C) -> @lifetime(borrow 0) @owned View";
    let overlaps = |between| after(PASS, ty, &body(between)).contains("overlapping_access");
    assert_eq!([overlaps("other()"), overlaps("change(%0)")], [false, true]);
}

#[test]
fn a_view_is_stored_through_a_pointer() {
    let body = "
        bb0(%0 : $Builtin.RawPointer, %1 : @owned $View):
        %2 = pointer_to_address %0 to [strict] $*View
        store %1 to [init] %2
        done";
    check(
        "(Builtin.RawPointer, @owned View) -> ()",
        body,
        expect![[r#"
        10: lifetime_escape: a value that depends on a parameter is stored in memory that outlives the function
          9: the value comes from a parameter
          help: keep it in a local variable or an `inout` parameter
    "#]],
    );
}

#[test]
fn a_type_without_a_declaration_is_nonescapable_if_a_lifetime_makes_it() {
    let body = "
        bb0:
        %0 = make()
        %1 = apply undef(%0) : $@convention(thin) (@guaranteed C) -> @lifetime(borrow 0) @owned Imported
        destroy_value %0
        return %1";
    check(
        "() -> @lifetime(immortal) @owned Imported",
        body,
        expect![[r#"
        12: lifetime_escape: a value that depends on a temporary is returned
          10: this makes it depend on a temporary
          help: make it from a parameter that the function's `@lifetime` names
    "#]],
    );
}

#[test]
fn a_lifetime_that_names_no_parameter_is_unsupported() {
    let body = "
        bb0:
        %0 = apply undef() : $@convention(thin) () -> @lifetime(borrow 3) @owned View
        destroy_value %0
        done";
    check(
        "() -> ()",
        body,
        expect![[r#"
        9: unsupported: a `@lifetime` of the callee names no parameter, or cannot be understood
    "#]],
    );
}

/// More uses lie on separate paths than the check copies from one value to the next.
#[test]
fn no_use_in_a_long_chain_is_lost() {
    for changed in [0, 30, 59] {
        let mut body = "bb0(%0 : $*C):\n%a = begin_access [read] [unknown] %0\n".to_owned();
        body += "%v0 = peek(%a)\nend_access %a\n";
        for n in 0..60 {
            _ = writeln!(body, "cond_br undef, yes{n}, no{n}\nyes{n}:");
            if n == changed {
                body += "%m = begin_access [modify] [unknown] %0\nend_access %m\n";
            }
            _ = writeln!(body, "use(%v{n})\ndestroy_value %v{n}\nbr exit\nno{n}:");
            _ = writeln!(body, "%v{} = rest(%v{n})\ndestroy_value %v{n}", n + 1);
        }
        body += "destroy_value %v60\nbr exit\nexit:\ndone";
        let errors = after(PASS, "(@inout C) -> ()", &body);
        assert_eq!(errors.matches("overlapping_access").count(), 1, "{changed}: {errors}");
    }
}
