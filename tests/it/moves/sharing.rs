//! Values that are reached through an opening, an access, a `store_borrow` or a wrapper.

use expect_test::expect;
use ossein::Pass;
use ossein::testing::Fixture;

use super::fixture;

const JOB: &str = "any Job & ~Copyable";
const OPENED: &str = "@opened(\"00000000-0000-0000-0000-000000000001\", any Job & ~Copyable) Self";

fn with_job(parameters: &str, body: &str) -> Fixture {
    let types = format!("protocol Job: ~Copyable {{}}\nclass Host {{ @_hasStorage var job: {JOB}");
    fixture(parameters, &format!("{}\ndone\n}}\n{types}", body.replace("; ", "\n")))
}

#[test]
fn nothing_is_taken_out_of_an_existential_that_is_opened_to_be_read() {
    let body = format!(
        "bb0(%0 : $*{JOB}):; %x = own %0; debug_value %x, let, name \"job\"
        %o = open_existential_addr immutable_access %x to $*{OPENED}
        %t = alloc_stack ${OPENED}; copy_addr %o to [init] %t
        apply undef(%t) : $@convention(thin) (@in {OPENED}) -> (); dealloc_stack %t; destroy_addr %x"
    );
    with_job(&format!("@in {JOB}"), &body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        15: unsupported: cannot move the value out of `job`, which is opened only to be read
          help: pass the existential itself to a `consuming` parameter
    "#]],
    );
}

#[test]
fn a_copy_of_a_class_field_becomes_a_borrow_only_within_its_access() {
    let after = |steps: [&str; 2]| {
        let body = format!(
            "bb0(%0 : @guaranteed $Host):; %f = ref_element_addr %0, #Host.job
            %a = begin_access [read] [dynamic] %f; %x = lend %a; %t = alloc_stack ${JOB}
            copy_addr %x to [init] %t; {}; destroy_addr %t; dealloc_stack %t",
            steps.join("; ")
        );
        with_job("@guaranteed Host", &body).after(&[Pass::MOVE_ONLY])
    };
    let read = format!("apply undef(%t) : $@convention(thin) (@in_guaranteed {JOB}) -> ()");
    expect![[r#"
        sil [ossa] @f : $@convention(thin) (@guaranteed Host) -> () {
        bb0(%0 : @guaranteed $Host):
          %1 = ref_element_addr %0, #Host.job
          %2 = begin_access [read] [dynamic] %1
          %3 = apply undef(%2) : $@convention(thin) (@in_guaranteed any Job & ~Copyable) -> ()
          end_access %2
          %5 = tuple ()
          return %5
        }
    "#]]
    .assert_eq(&after([&read, "end_access %a"]));
    expect![[r#"
        15: consume_borrowed: `Host.job` cannot be consumed, since it is stored in a class
          13: borrowed here
          help: `swap` another value in, or make it optional and `take()` it
    "#]]
    .assert_eq(&after(["end_access %a", &read]));
}

#[test]
fn a_copy_out_of_a_store_borrow_consumes_the_borrowed_value() {
    let errors = |ty: &str, wrap: &str, unwrap: &str| {
        let body = format!(
            "bb0(%0 : @guaranteed ${ty}):; {wrap}; %x = lend %c; debug_value %x, let, name \"x\"
            %b = begin_borrow %x; %t = alloc_stack ${ty}; {unwrap}
            apply undef(%t) : $@convention(thin) (@in {ty}) -> ()
            end_borrow %l; dealloc_stack %s; dealloc_stack %t; end_borrow %b; destroy_value %x"
        );
        with_job(&format!("@guaranteed {ty}"), &body).after(&[Pass::MOVE_ONLY])
    };
    let plain = "%s = alloc_stack $K; %l = store_borrow %b to %s; copy_addr %l to [init] %t";
    expect![[r#"
        18: consume_borrowed: `x` cannot be consumed, since it is borrowed
          17: borrowed here
          help: a `consuming` parameter can be consumed
    "#]]
    .assert_eq(&errors("K", "%c = copy_value %0", plain));
    let wrap = "%w = copyable_to_moveonlywrapper [guaranteed] %0; %c = copy_value %w";
    let wrapped = "%s = alloc_stack $@moveOnly C; %l = store_borrow %b to %s
        %u = moveonlywrapper_to_copyable_addr %l; copy_addr %u to [init] %t";
    expect![[r#"
        20: consume_borrowed: `x` cannot be consumed, since it is borrowed
          19: borrowed here
          help: a `consuming` parameter can be consumed
    "#]]
    .assert_eq(&errors("C", wrap, wrapped));
}

#[test]
fn no_copy_outlives_the_borrowed_memory_that_it_is_made_from() {
    let after = |steps: &str| {
        let body = format!(
            "bb0(%0 : @guaranteed $K):; {}",
            steps.replace("STORE", "%s = alloc_stack $K; %l = store_borrow %0 to %s")
        );
        with_job("@guaranteed K", &body).after(&[Pass::MOVE_ONLY])
    };
    let copied = "%t = alloc_stack $K; STORE; copy_addr %l to [init] %t; end_borrow %l; dealloc_stack %s
        apply undef(%t) : $@convention(thin) (@in_guaranteed K) -> (); destroy_addr %t; dealloc_stack %t";
    expect![[r#"
        14: consume_borrowed: a value of type `K` cannot be consumed, since it is borrowed
          13: borrowed here
          help: a `consuming` parameter can be consumed
    "#]]
    .assert_eq(&after(copied));
    let loaded = "STORE; %c = load [copy] %l; end_borrow %l; dealloc_stack %s; see %c : $K; destroy_value %c";
    expect![[r#"
        16: unsupported: a value of type `K` would have to be copied for this use, since the borrow that it was made from has ended
          14: ends here
    "#]].assert_eq(&after(loaded));
    let yielded = "(%y, %token) = begin_apply undef() : $@yield_once @convention(thin) () -> @yields @in_guaranteed K
        %x = lend %y; %c = load [copy] %x; end_apply %token; see %c : $K; destroy_value %c";
    expect![[r#"
        15: unsupported: a value of type `K` would have to be copied for this use, since the borrow that it was made from has ended
          14: ends here
    "#]].assert_eq(&after(yielded));
}

#[test]
fn a_load_of_unwrapped_memory_is_a_copy_and_a_copy_addr_is_a_consume() {
    let after = |copy: &str| {
        let body = format!(
            "bb0(%0 : $*C):; %w = copyable_to_moveonlywrapper_addr %0; %x = own %w
            debug_value %x, var, name \"x\"; %u = moveonlywrapper_to_copyable_addr %x; {copy}"
        );
        with_job("@inout_aliasable C", &body).after(&[Pass::MOVE_ONLY])
    };
    expect![[r#"
        sil [ossa] @f : $@convention(thin) (@inout_aliasable C) -> () {
        bb0(%0 : $*C):
          debug_value %0, var, name "x"
          %2 = load [copy] %0
          %3 = apply undef(%2) : $@convention(thin) (@owned C) -> ()
          %4 = tuple ()
          return %4
        }
    "#]]
    .assert_eq(&after("%c = load [copy] %u; eat %c : $C"));
    let copy = "%t = alloc_stack $C; copy_addr %u to [init] %t
        apply undef(%t) : $@convention(thin) (@in C) -> (); dealloc_stack %t";
    expect![[r#"
        16: missing_reinit: `x` is consumed and not given a new value
          20: still empty here
          help: `x` is `inout`, so assign to it on every path out
    "#]]
    .assert_eq(&after(copy));
}

#[test]
fn a_change_of_a_field_ends_the_borrows_around_it_and_no_others() {
    let after = |borrowed: &str, ty: &str| {
        let body = format!(
            "bb0(%0 : $*T, %new : @owned $K):; %x = own %0; %l = struct_element_addr %x, #T.l
            %a = struct_element_addr %l, #P.a; %b = struct_element_addr %l, #P.b
            %c = load [copy] {borrowed}; br next; next:; store %new to [assign] %a
            see %c : ${ty}; destroy_value %c"
        );
        with_job("@inout T, @owned K", &body).after(&[Pass::MOVE_ONLY])
    };
    for (borrowed, ty) in [("%x", "T"), ("%l", "P"), ("%a", "K")] {
        assert!(after(borrowed, ty).contains("the original has changed"), "{borrowed}");
    }
    assert!(after("%b", "K").contains("load_borrow"));
}

#[test]
fn the_uses_of_one_part_within_one_scope_share_a_borrow() {
    let cast = |n| {
        format!(
            "%c{n} = struct_extract %b, #K.c\n%r{n} = unchecked_ref_cast %c{n} to $C\nsee %r{n} : $C"
        )
    };
    let body = format!(
        "bb0(%0 : @owned $K):\n%k = own %0\n%b = begin_borrow %k\n{}\n{}\nend_borrow %b\ndestroy_value %k\ndone",
        cast(1),
        cast(2)
    );
    super::fixture("@owned K", &body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned K) -> () {
        bb0(%0 : @owned $K):
          %1 = begin_borrow %0
          %2 = struct_extract %1, #K.c
          %3 = unchecked_ref_cast %2 to $C
          %4 = apply undef(%3) : $@convention(thin) (@guaranteed C) -> ()
          %5 = unchecked_ref_cast %2 to $C
          %6 = apply undef(%5) : $@convention(thin) (@guaranteed C) -> ()
          end_borrow %1
          destroy_value %0
          %9 = tuple ()
          return %9
        }
    "#]],
    );
}
