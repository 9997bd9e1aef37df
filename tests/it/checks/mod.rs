//! Exclusivity, escaping captures and missing returns. `test_data/builder/safety.script` has them on
//! functions that a host builds.

mod closures;
mod enforcement;
mod returns;

use ossein::Pipeline;
use ossein::testing::{Fixture, check_folder, render_with_primary_labels};

const PRELUDE: &str = "sil_stage raw
import Builtin
struct Pair { var a: Builtin.Int64; var b: Builtin.Int64 }
";

fn fixture(text: &str) -> Fixture {
    Fixture::new(format!("{PRELUDE}{text}"))
}

/// Swift 6.0.3 and 6.2.3 reject the same functions of these programs.
#[test]
fn swift_programs_get_swifts_verdicts() {
    check_folder("test_data/checks", |fixture| {
        render_with_primary_labels(&fixture.driver(Pipeline::default().passes()).check())
    });
}

#[test]
fn no_error_hides_another() {
    let module = fixture(
        "sil @local : $@convention(thin) (@inout_aliasable Pair) -> ()
sil [ossa] @f : $@convention(thin) () -> Pair {
bb0:
  %slot = alloc_stack $Pair, var, name \"p\"
  %p = mark_uninitialized [var] %slot
  %outer = begin_access [modify] [unknown] %p
  %inner = begin_access [read] [unknown] %p
  %value = load [trivial] %inner
  %local = function_ref @local : $@convention(thin) (@inout_aliasable Pair) -> ()
  %closure = partial_apply [callee_guaranteed] %local(%p) : $@convention(thin) (@inout_aliasable Pair) -> ()
  apply undef(%closure) : $@convention(thin) (@owned @callee_guaranteed () -> ()) -> ()
  unreachable
}",
    );
    let reports = module.driver(Pipeline::default().passes()).check();
    let mut codes = Vec::from_iter(reports.iter().map(|it| it.code.as_str()));
    codes.sort_unstable();
    codes.dedup();
    assert_eq!(codes, ["escaping_capture", "missing_return", "overlapping_access", "uninit_use"]);
}
