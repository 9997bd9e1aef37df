//! The passes `lower-ownership` and `remove-copies`.

use expect_test::expect;
use ossein::Pass;
use ossein::testing::{Fixture, check_folder};

#[test]
fn ownership_becomes_counts() {
    check_folder("test_data/lower_ownership", |module| module.after(&[Pass::LOWER_OWNERSHIP]));
}

#[test]
fn a_copy_goes_only_where_its_original_outlives_it() {
    check_folder("test_data/remove_copies", |module| module.after(&[Pass::REMOVE_COPIES]));
}

#[test]
fn what_an_earlier_pass_must_rewrite_is_refused() {
    let text = "class C {}
        sil [ossa] @f : $@convention(thin) (@owned C, @inout C) -> () {
        bb0(%0 : @owned $C, %1 : $*C):
          assign %0 to %1
          %r = tuple ()
          return %r
        }";
    Fixture::new(text).check_passes(
        &[Pass::LOWER_OWNERSHIP],
        expect![[r#"
        4: unsupported: cannot lower the ownership of a function with `assign`
          help: run `definite-init` first
    "#]],
    );
}
