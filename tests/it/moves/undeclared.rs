//! Fields whose types nothing declares.

use expect_test::expect;
use ossein::Pass;
use ossein::testing::Fixture;

use super::fixture;

fn with_upload(parameter: &str, body: &str) -> Fixture {
    let upload = "struct U: ~Copyable { var due: Date; var body: Data; var k: K";
    fixture(parameter, &format!("{}\ndone\n}}\n{upload}", body.replace("; ", "\n")))
}

/// `body` follows `%x`, a marked `U` in memory, and `%f`, the address of its `Data`.
fn in_memory(convention: &str, mark: &str, body: &str) -> Fixture {
    let head = format!("bb0(%0 : $*U):; %x = {mark} %0; %f = struct_element_addr %x, #U.body");
    with_upload(&format!("{convention} U"), &format!("{head}; {body}"))
}

const EAT: &str = "%c = load [copy] %f; eat %c : $Data";

#[test]
fn the_last_use_of_a_field_moves_it() {
    in_memory("@in", "own", &format!("{EAT}; destroy_addr %x")).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@in U) -> () {
        bb0(%0 : $*U):
          %1 = struct_element_addr %0, #U.body
          %2 = load [take] %1
          %3 = apply undef(%2) : $@convention(thin) (@owned Data) -> ()
          %4 = struct_element_addr %0, #U.k
          destroy_addr %4
          %6 = struct_element_addr %0, #U.due
          destroy_addr %6
          %8 = tuple ()
          return %8
        }
    "#]],
    );
}

#[test]
fn a_copy_that_is_only_read_becomes_a_borrow() {
    let body = "%c = load [copy] %f; see %c : $Data; destroy_value %c";
    in_memory("@in_guaranteed", "lend", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@in_guaranteed U) -> () {
        bb0(%0 : $*U):
          %1 = struct_element_addr %0, #U.body
          %2 = load_borrow %1
          %3 = apply undef(%2) : $@convention(thin) (@guaranteed Data) -> ()
          end_borrow %2
          %5 = tuple ()
          return %5
        }
    "#]],
    );
}

#[test]
fn a_copy_that_is_needed_cannot_be_judged() {
    in_memory("@in_guaranteed", "lend", EAT).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        13: unsupported: cannot tell whether `Data` can be copied
    "#]],
    );
    let twice = format!("{EAT}; {}; destroy_addr %x", EAT.replace("%c", "%d"));
    in_memory("@in", "own", &twice).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        13: unsupported: cannot tell whether `Data` can be copied
        15: unsupported: cannot tell whether `Data` can be copied
    "#]],
    );
}

#[test]
fn a_field_is_copied_if_the_function_shows_that_it_can_be() {
    let errors = |proof: &str| {
        let output = in_memory("@in_guaranteed", "lend", &format!("%c = load [copy] %f; {proof}"))
            .after(&[Pass::MOVE_ONLY]);
        output.contains("cannot tell")
    };
    let generic = |clause: &str| {
        format!(
            "%t = alloc_stack $Data; store %c to [init] %t
        apply undef<Data>(%t) : $@convention(thin) <A{clause}> (@in A) -> (); dealloc_stack %t"
        )
    };
    assert!(!errors("%v = move_value [var_decl] %c; destroy_value %v"));
    assert!(!errors(&generic("")));
    assert!(errors(&generic(" where A : ~Copyable")));
}

#[test]
fn the_getter_of_a_stored_property_shows_that_its_type_can_be_copied() {
    let getter = "}; sil [transparent] [ossa] @$s4main1UV4bodyvg : $@convention(method) (@guaranteed U) -> @owned Data {
        bb0(%0 : @guaranteed $U):; %f = struct_extract %0, #U.body; %c = copy_value %f; return %c; }
        sil [ossa] @g : $@convention(thin) () -> () {; bb0:";
    let module = in_memory("@in_guaranteed", "lend", &format!("{EAT}; done; {getter}"));
    assert!(module.after(&[Pass::MOVE_ONLY]).starts_with("sil "));
    let errors = std::cell::Cell::new(0);
    module.recomputed_after(&[Pass::MOVE_ONLY], ["[transparent] ", ""], |it| {
        errors.set(it.check().len())
    });
    assert_eq!(errors.get(), 1);
}

/// `body` follows `%x`, a marked `L` in memory, which has the fields `%a` and `%b`.
fn local(first: &str, body: &str) -> Fixture {
    let fields = "%a = struct_element_addr %x : $*L, #L.a; %b = struct_element_addr %x : $*L, #L.b
        debug_value %a : $*K; debug_value %b : $*K";
    with_upload("@in L", &format!("bb0(%0 : $*L):; {first}; {fields}; {body}"))
}

#[test]
fn a_deinit_may_consume_a_field_of_a_type_without_a_declaration() {
    let body =
        "cond_br undef, yes, no; yes:; %c = load [copy] %a; eat %c : $K; br join; no:; br join
        join:; destroy_addr %a; destroy_addr %b";
    local("%m = own %0; %x = drop_deinit %m", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@in L) -> () {
        bb0(%0 : $*L):
          %1 = drop_deinit %0
          %2 = struct_element_addr %1, #L.a
          %3 = struct_element_addr %1, #L.b
          debug_value %2
          debug_value %3
          cond_br undef, bb1, bb2

        bb1:
          %7 = load [take] %2
          %8 = apply undef(%7) : $@convention(thin) (@owned K) -> ()
          br bb3

        bb2:
          %10 = struct_element_addr %0, #L.a
          destroy_addr %10
          br bb3

        bb3:
          destroy_addr %3
          %14 = tuple ()
          return %14
        }
    "#]],
    );
}

#[test]
fn no_other_function_knows_what_is_left_of_such_a_type() {
    let body = "%c = load [copy] %a; eat %c : $K; destroy_addr %x";
    local("%x = own %0", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        16: unsupported: cannot tell what else `L` holds, to move a field out of it
    "#]],
    );
}

#[test]
fn an_object_is_not_taken_apart_if_a_field_may_be_trivial() {
    let body =
        "bb0(%0 : @owned $U):; %x = own %0; %b = begin_borrow %x; %k = struct_extract %b, #U.k
        %c = copy_value %k; end_borrow %b; eat %c : $K; destroy_value %x";
    with_upload("@owned U", body).check_passes(
        &[Pass::MOVE_ONLY],
        expect![[r#"
        16: unsupported: cannot tell whether `Date` is trivial
    "#]],
    );
}
