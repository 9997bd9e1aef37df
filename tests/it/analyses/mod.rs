//! Borrow scopes and liveness.

mod access_paths;
mod borrows;
mod dataflow;
mod liveness;
mod properties;
mod reborrows;
mod users;

use expect_test::{Expect, expect};
use ossein::inspect::Analysis;
use ossein::testing::Fixture;

const PRELUDE: &str = "
import Builtin
class C { @_hasStorage var next: C }
struct Pair { var a: C
  var b: C }
struct Key: ~Copyable { var object: C }
struct Keys: ~Copyable { var a: Key
  var b: Key
  var count: Builtin.Word }
sil @use : $@convention(thin) (@guaranteed C) -> ()
sil @lend : $@yield_once @convention(thin) (@guaranteed C) -> @yields @guaranteed C
";

/// A module whose one function has these parameters and blocks.
fn module(params: &str, blocks: &str) -> String {
    format!("{PRELUDE}sil [ossa] @f : $@convention(thin) ({params}) -> () {{\n{blocks}\n}}\n")
}

#[track_caller]
fn check(analysis: &str, params: &str, blocks: &str, expect: Expect) {
    Fixture::new(module(params, blocks)).check_analysis(analysis, expect);
}

#[test]
fn an_edit_recomputes_the_analyses_of_the_edited_function_alone() {
    let blocks = "bb0(%0 : @guaranteed $C):\n %1 = begin_borrow %0\n end_borrow %1\n unreachable";
    let other = "sil [ossa] @g : $@convention(thin) () -> () {\nbb0:\n unreachable // g\n}\n";
    let fixture = Fixture::new(module("@guaranteed C", blocks) + other);
    let after = |edit| {
        fixture.recomputed_after(&[], edit, |driver| {
            for name in ["enclosing-values", "scope-ends", "liveness", "interior-liveness"] {
                let analysis = Analysis::named(name).unwrap();
                driver.inspect(driver.function("f").unwrap(), analysis).unwrap();
            }
        })
    };
    expect!["[f] borrow_scopes, interior_liveness x2, liveness x2, ownership, parse_function, rpo, source_version, uses"].assert_eq(&after([" end_borrow", " fix_lifetime %1\n end_borrow"]));
    expect!["[] "].assert_eq(&after(["unreachable // g", "br bb1\nbb1:\n unreachable"]));
    expect!["[] parse_function, source_version"]
        .assert_eq(&after([" end_borrow", " // why\n end_borrow"]));
    expect!["[] decl_head, outlines_under"]
        .assert_eq(&after(["var next: C", "var next: C\n @_hasStorage var last: C"]));
}
