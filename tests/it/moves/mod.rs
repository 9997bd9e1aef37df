//! `move-only` and `borrow-to-destructure`.

mod bindings;
mod destructure;
mod memory;
mod order;
mod random;
mod rerun;
mod sharing;
mod undeclared;

use ossein::testing::Fixture;

const PRELUDE: &str = "sil_stage raw
import Builtin
class C {}
struct K: ~Copyable { var c: C }
struct P: ~Copyable { var a: K; var b: K }
struct T: ~Copyable { var l: P; var k: K }
struct D: ~Copyable { var k: K; deinit }
enum E: ~Copyable { case none; case some(P) }
";

/// The function `f`. In its body `eat %0 : $K` and `see %0 : $K` stand for a call that consumes
/// and one that borrows, and `own` and `lend` for the two marks. Its first line is line 10.
fn fixture(parameters: &str, body: &str) -> Fixture {
    let line = |line: &str| match line.trim().split_once(" : $") {
        Some((call, ty)) if call.starts_with("eat ") || call.starts_with("see ") => {
            let convention = if call.starts_with("eat") { "owned" } else { "guaranteed" };
            format!("apply undef({}) : $@convention(thin) (@{convention} {ty}) -> ()\n", &call[4..])
        }
        _ => line.trim().to_owned() + "\n",
    };
    let body = String::from_iter(body.trim().lines().map(line))
        .replace("= own ", "= mark_unresolved_non_copyable_value [consumable_and_assignable] ")
        .replace("= lend ", "= mark_unresolved_non_copyable_value [no_consume_or_assign] ")
        .replace("\ndone\n", "\n%unit = tuple ()\nreturn %unit\n");
    Fixture::new(format!(
        "{PRELUDE}sil [ossa] @f : $@convention(thin) ({parameters}) -> () {{\n{body}}}\n"
    ))
}
