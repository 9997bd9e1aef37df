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
