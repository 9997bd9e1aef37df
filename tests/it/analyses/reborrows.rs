//! The introducers and enclosing values of reborrows and forwarding phis.

use expect_test::expect;
use ossein::analysis::{borrow_scopes, interior_liveness};
use ossein::testing::Fixture;

use super::{check, module};

#[test]
fn a_forwarding_phi_is_enclosed_by_the_reborrow_beside_it() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          cond_br undef, bb1, bb2
        bb1:
          %1 = begin_borrow %0
          %2 = struct $Pair (%1, %1)
          br bb3(%1, %2)
        bb2:
          %3 = begin_borrow %0
          %4 = struct $Pair (%3, %3)
          br bb3(%3, %4)
        bb3(%reborrow : @reborrow @guaranteed $C, %phi : @guaranteed $Pair):
          unreachable";
    check(
        "borrow-introducers",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: [%0]
          cond_br undef, bb1, bb2
        bb1:
          %1 = begin_borrow %0                       // %1: [%1]
          %2 = struct $Pair (%1, %1)                 // %2: [%1]
          br bb3(%1, %2)
        bb2:
          %3 = begin_borrow %0                       // %3: [%3]
          %4 = struct $Pair (%3, %3)                 // %4: [%3]
          br bb3(%3, %4)
        bb3(%reborrow : @reborrow @guaranteed $C, %phi : @guaranteed $Pair): // %reborrow: [%reborrow]
                                                     // %phi: [%reborrow]
          unreachable
    "#]],
    );
    check(
        "enclosing-values",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: []
          cond_br undef, bb1, bb2
        bb1:
          %1 = begin_borrow %0                       // %1: [%0]
          %2 = struct $Pair (%1, %1)                 // %2: [%1]
          br bb3(%1, %2)
        bb2:
          %3 = begin_borrow %0                       // %3: [%0]
          %4 = struct $Pair (%3, %3)                 // %4: [%3]
          br bb3(%3, %4)
        bb3(%reborrow : @reborrow @guaranteed $C, %phi : @guaranteed $Pair): // %reborrow: [%0]
                                                     // %phi: [%reborrow]
          unreachable
    "#]],
    );
    check(
        "adjacent-phis",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):
          cond_br undef, bb1, bb2
        bb1:
          %1 = begin_borrow %0
          %2 = struct $Pair (%1, %1)
          br bb3(%1, %2)
        bb2:
          %3 = begin_borrow %0
          %4 = struct $Pair (%3, %3)
          br bb3(%3, %4)
        bb3(%reborrow : @reborrow @guaranteed $C, %phi : @guaranteed $Pair): // %reborrow: [%phi]
                                                     // %phi: []
          unreachable
    "#]],
    );
}

#[test]
fn a_reborrow_is_enclosed_by_the_owned_phi_beside_it() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          cond_br undef, bb1, bb2
        bb1:
          %1 = copy_value %0
          %2 = begin_borrow %1
          br bb3(%1, %2)
        bb2:
          %3 = copy_value %0
          %4 = begin_borrow %3
          br bb3(%3, %4)
        bb3(%phi : @owned $C, %reborrow : @reborrow @guaranteed $C):
          unreachable";
    check(
        "enclosing-values",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: []
          cond_br undef, bb1, bb2
        bb1:
          %1 = copy_value %0                         // %1: []
          %2 = begin_borrow %1                       // %2: [%1]
          br bb3(%1, %2)
        bb2:
          %3 = copy_value %0                         // %3: []
          %4 = begin_borrow %3                       // %4: [%3]
          br bb3(%3, %4)
        bb3(%phi : @owned $C, %reborrow : @reborrow @guaranteed $C): // %phi: []
                                                     // %reborrow: [%phi]
          unreachable
    "#]],
    );
    check(
        "adjacent-phis",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):
          cond_br undef, bb1, bb2
        bb1:
          %1 = copy_value %0
          %2 = begin_borrow %1
          br bb3(%1, %2)
        bb2:
          %3 = copy_value %0
          %4 = begin_borrow %3
          br bb3(%3, %4)
        bb3(%phi : @owned $C, %reborrow : @reborrow @guaranteed $C): // %phi: [%reborrow]
                                                     // %reborrow: []
          unreachable
    "#]],
    );
}

#[test]
fn a_forwarding_phi_follows_a_chain_of_reborrows() {
    let blocks = "
        bb0(%0 : @guaranteed $Pair):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%first : @reborrow @guaranteed $Pair):
          %field = struct_extract %first, #Pair.a
          br bb2(%first, %field)
        bb2(%second : @reborrow @guaranteed $Pair, %phi : @guaranteed $C):
          end_borrow %second
          unreachable";
    check(
        "borrow-introducers",
        "@guaranteed Pair",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $Pair):                 // %0: [%0]
          %1 = begin_borrow %0                       // %1: [%1]
          br bb1(%1)
        bb1(%first : @reborrow @guaranteed $Pair):   // %first: [%first]
          %field = struct_extract %first, #Pair.a    // %field: [%first]
          br bb2(%first, %field)
        bb2(%second : @reborrow @guaranteed $Pair, %phi : @guaranteed $C): // %second: [%second]
                                                     // %phi: [%second]
          end_borrow %second
          unreachable
    "#]],
    );
}

#[test]
fn reborrows_nest_as_their_scopes_did_even_when_not_marked() {
    let blocks = "
        bb0(%0 : @owned $C):
          %outer = begin_borrow %0
          %inner = begin_borrow %outer
          br bb1(%outer, %inner)
        bb1(%1 : @guaranteed $C, %2 : @guaranteed $C):
          end_borrow %2
          end_borrow %1
          unreachable";
    check(
        "enclosing-values",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: []
          %outer = begin_borrow %0                   // %outer: [%0]
          %inner = begin_borrow %outer               // %inner: [%outer]
          br bb1(%outer, %inner)
        bb1(%1 : @guaranteed $C, %2 : @guaranteed $C): // %1: [%0]
                                                     // %2: [%1]
          end_borrow %2
          end_borrow %1
          unreachable
    "#]],
    );
}

#[test]
fn an_enclosing_value_is_renamed_by_each_phi_that_takes_it() {
    let blocks = "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%r1 : @reborrow @guaranteed $C):
          br bb2(%0, %r1)
        bb2(%p2 : @owned $C, %r2 : @reborrow @guaranteed $C):
          br bb3(%p2, %r2)
        bb3(%p3 : @owned $C, %r3 : @reborrow @guaranteed $C):
          end_borrow %r3
          destroy_value %p3
          unreachable";
    check(
        "enclosing-values",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: []
          %1 = begin_borrow %0                       // %1: [%0]
          br bb1(%1)
        bb1(%r1 : @reborrow @guaranteed $C):         // %r1: [%0]
          br bb2(%0, %r1)
        bb2(%p2 : @owned $C, %r2 : @reborrow @guaranteed $C): // %p2: []
                                                     // %r2: [%p2]
          br bb3(%p2, %r2)
        bb3(%p3 : @owned $C, %r3 : @reborrow @guaranteed $C): // %p3: []
                                                     // %r3: [%p3]
          end_borrow %r3
          destroy_value %p3
          unreachable
    "#]],
    );
}

#[test]
fn a_reborrow_may_have_an_adjacent_and_a_dominating_enclosing_value() {
    let blocks = "
        bb0(%0 : @guaranteed $C):
          %a = begin_borrow %0
          %b = begin_borrow %0
          %pair = struct $Pair (%a, %b)
          %1 = begin_borrow %pair
          br bb1(%a, %1)
        bb1(%outer : @reborrow @guaranteed $C, %inner : @reborrow @guaranteed $Pair):
          unreachable";
    check(
        "enclosing-values",
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C):                    // %0: []
          %a = begin_borrow %0                       // %a: [%0]
          %b = begin_borrow %0                       // %b: [%0]
          %pair = struct $Pair (%a, %b)              // %pair: [%a, %b]
          %1 = begin_borrow %pair                    // %1: [%a, %b]
          br bb1(%a, %1)
        bb1(%outer : @reborrow @guaranteed $C, %inner : @reborrow @guaranteed $Pair): // %outer: [%0]
                                                     // %inner: [%b, %outer]
          unreachable
    "#]],
    );
}

#[test]
fn a_reborrow_that_is_reached_on_three_paths_counts_on_each() {
    let blocks = "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%shared : @reborrow @guaranteed $C):
          cond_br undef, bb2, bb3
        bb2:
          %x = copy_value %shared
          br bb6(%x, %0, %shared)
        bb3:
          cond_br undef, bb4, bb5
        bb4:
          %y = copy_value %shared
          br bb6(%y, %0, %shared)
        bb5:
          %z = copy_value %shared
          br bb6(%0, %z, %shared)
        bb6(%left : @owned $C, %right : @owned $C, %reborrow : @reborrow @guaranteed $C):
          unreachable";
    check(
        "enclosing-values",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: []
          %1 = begin_borrow %0                       // %1: [%0]
          br bb1(%1)
        bb1(%shared : @reborrow @guaranteed $C):     // %shared: [%0]
          cond_br undef, bb2, bb3
        bb2:
          %x = copy_value %shared                    // %x: []
          br bb6(%x, %0, %shared)
        bb3:
          cond_br undef, bb4, bb5
        bb4:
          %y = copy_value %shared                    // %y: []
          br bb6(%y, %0, %shared)
        bb5:
          %z = copy_value %shared                    // %z: []
          br bb6(%0, %z, %shared)
        bb6(%left : @owned $C, %right : @owned $C, %reborrow : @reborrow @guaranteed $C): // %left: []
                                                     // %right: []
                                                     // %reborrow: [%left, %right]
          unreachable
    "#]],
    );
}

#[test]
fn each_phi_of_a_cycle_with_two_entries_gets_the_whole_answer() {
    let blocks = "
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $C):
          cond_br undef, bb1, bb2
        bb1:
          br bb3(%0)
        bb2:
          br bb4(%1)
        bb3(%a : @guaranteed $C):
          br bb4(%a)
        bb4(%b : @guaranteed $C):
          br bb3(%b)";
    check(
        "borrow-introducers",
        "@guaranteed C, @guaranteed C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @guaranteed $C, %1 : @guaranteed $C): // %0: [%0]
                                                     // %1: [%1]
          cond_br undef, bb1, bb2
        bb1:
          br bb3(%0)
        bb2:
          br bb4(%1)
        bb3(%a : @guaranteed $C):                    // %a: [%0, %1]
          br bb4(%a)
        bb4(%b : @guaranteed $C):                    // %b: [%0, %1]
          br bb3(%b)
    "#]],
    );
}

#[test]
fn borrowed_from_only_renames_a_phi() {
    let blocks = "
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0
          br bb1(%1)
        bb1(%2 : @reborrow $C):
          %3 = borrowed %2 from (%0)
          br bb2(%3)
        bb2(%4 : @reborrow $C):
          %5 = borrowed %4 from (%0)
          end_borrow %5
          unreachable";
    check(
        "enclosing-values",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):                         // %0: []
          %1 = begin_borrow %0                       // %1: [%0]
          br bb1(%1)
        bb1(%2 : @reborrow $C):                      // %2: [%0]
          %3 = borrowed %2 from (%0)                 // %3: [%2]
          br bb2(%3)
        bb2(%4 : @reborrow $C):                      // %4: [%0]
          %5 = borrowed %4 from (%0)                 // %5: [%4]
          end_borrow %5
          unreachable
    "#]],
    );
    check(
        "scope-ends",
        "@owned C",
        blocks,
        expect![[r#"
        @f
        bb0(%0 : @owned $C):
          %1 = begin_borrow %0                       // %1: [bb0:1]
          br bb1(%1)
        bb1(%2 : @reborrow $C):                      // %2: [bb1:1]
          %3 = borrowed %2 from (%0)
          br bb2(%3)
        bb2(%4 : @reborrow $C):                      // %4: [bb2:1]
          %5 = borrowed %4 from (%0)
          end_borrow %5
          unreachable
    "#]],
    );
}

#[test]
fn a_long_chain_of_reborrows_needs_no_deep_stack() {
    let step = |n| format!("br bb{0}(%{n})\nbb{0}(%{0} : @reborrow @guaranteed $C):\n", n + 1);
    let steps: String = (1..20_000).map(step).collect();
    let blocks = format!("bb0(%0 : @owned $C):\n%1 = begin_borrow %0\n{steps}unreachable");
    let driver = Fixture::new(module("@owned C", &blocks)).unverified().driver(&[]);
    let (db, function) = (driver.db(), driver.function("f").unwrap());
    let body = function.body(db);
    let last = body.params(body.blocks().next_back().unwrap())[0];
    assert_eq!(borrow_scopes(db, function).enclosing(last), body.arguments());
    assert_eq!(interior_liveness(db, function, body.arguments()[0]).range.users().count(), 19_999);
}

#[test]
fn a_phi_that_merges_many_borrows_has_them_all_as_introducers() {
    const COUNT: usize = 20;
    let mut text = "class C {}\nsil [ossa] @f : $@convention(thin) (@guaranteed C) -> () {
bb0(%p0 : @guaranteed $C):\n"
        .to_owned();
    text.extend((0..COUNT).map(|n| format!("  %b{n} = begin_borrow %p0\n")));
    text.extend((0..COUNT).map(|n| {
        format!(
            "  cond_br undef, yes{n}, no{n}
yes{n}:\n  %q{n} = unchecked_ref_cast %b{n} to $C\n  br join{n}(%q{n})
no{n}:\n  %r{n} = unchecked_ref_cast %p{n} to $C\n  br join{n}(%r{n})
join{n}(%p{} : @guaranteed $C):\n",
            n + 1
        )
    }));
    text.extend((0..COUNT).map(|n| format!("  end_borrow %b{n}\n")));
    text.push_str("  %done = tuple ()\n  return %done\n}\n");

    let driver = ossein::testing::Fixture::new(text).driver(&[]);
    assert_eq!(driver.check(), []);
    let (db, function) = (driver.db(), driver.functions().next().unwrap());
    let (body, scopes) = (function.body(db), ossein::analysis::borrow_scopes(db, function));
    let phis = Vec::from_iter(body.blocks().flat_map(|block| body.params(block)).enumerate());
    // The middle ones come first, so that later answers are built on earlier ones.
    for &(merged, &phi) in phis[COUNT * 3 / 4..].iter().chain(&phis) {
        assert_eq!(scopes.introducers(phi), Vec::from_iter(body.values().take(merged + 1)));
    }
}
