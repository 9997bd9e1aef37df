//! `ossein run`.

use expect_test::expect;
use serde_json::Value;

use super::Folder;

/// Prints `!`, and then does one more thing.
fn folder(last: &str) -> Folder {
    let text = format!(
        "sil @putchar : $@convention(thin) (Builtin.Int32) -> Builtin.Int32
sil @main : $@convention(c) (Int32) -> Builtin.Int32 {{
bb0(%0 : $Int32):
  %1 = function_ref @putchar : $@convention(thin) (Builtin.Int32) -> Builtin.Int32
  %2 = integer_literal $Builtin.Int32, 33
  %3 = apply %1(%2) : $@convention(thin) (Builtin.Int32) -> Builtin.Int32
  {last}
  return %3
}}"
    );
    Folder::with(&[("a.sil", &text)])
}

fn status_and_code(last: &str, flags: &str) -> (i32, String, Option<String>) {
    let done = folder(last).run(&format!("run a.sil --format json{flags}"));
    let report = serde_json::from_str::<Value>(&done.err).ok();
    (done.status, done.out, report.map(|it| it["code"].as_str().unwrap().to_owned()))
}

#[test]
fn the_status_tells_a_fault_of_the_program_from_one_of_the_input() {
    let ends = |status, out: &str, code: &str| (status, out.to_owned(), Some(code.to_owned()));
    let (trap, leak) = ("builtin \"int_trap\"() : $()", "alloc_box ${ var Builtin.Int32 }");
    assert_eq!(status_and_code(leak, ""), (0, "!".to_owned(), None));
    assert_eq!(status_and_code(leak, " --leaks"), ends(3, "!", "leak"));
    assert_eq!(status_and_code(trap, ""), ends(3, "!", "trap"));
    assert_eq!(status_and_code("", " --max-steps 3"), ends(1, "!", "limit"));
    assert_eq!(status_and_code("fix_lifetime %9", ""), ends(1, "", "syntax"));
    assert_eq!(status_and_code("", " --entry start"), ends(2, "", "usage"));
}

#[test]
fn a_fault_is_shown_with_its_places() {
    let last = "%4 = alloc_box ${ var Builtin.Int32 }\n  strong_release %4\n  strong_retain %4";
    expect![[r#"
        a.sil:9:3: error: this box is used after it was freed
        a.sil:7:3: note: it was allocated here
        a.sil:8:3: note: it was freed here
    "#]]
    .assert_eq(&folder(last).run("run a.sil --format short").err);
}
