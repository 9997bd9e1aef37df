//! Diagnostics in each format, and the names of functions.

use expect_test::expect;
use serde_json::Value;

use super::{Folder, module};
use crate::driver::samples::{COPYABLE, PRELUDE, owner};

#[test]
fn an_error_is_shown_in_each_format_and_leaves_the_output_alone() {
    let folder = Folder::with(&[("a.sil", &module(false, 1)), ("out.sil", "earlier")]);
    let runs = ["human", "short", "json"]
        .map(|it| folder.run(&format!("opt a.sil -o out.sil --format {it}")));
    assert!(runs.iter().all(|run| run.status == 1 && run.out.is_empty()));
    assert_eq!(folder.read("out.sil"), "earlier");
    expect![[r#"
        uninit_use in @f

          × `s` is captured before it is initialized
            ╭─[a.sil:14:3]
          9 │ bb0:
         10 │   %cell = alloc_box ${ var S }, var, name "s"
            ·   ──┬──
            ·     ╰── `s` is declared here
         11 │   %unset = mark_uninitialized [var] %cell
         12 │   %box = begin_borrow [lexical] [var_decl] %unset
         13 │   %address = project_box %box, 0
         14 │   mark_function_escape %address
            ·   ──────────┬─────────
            ·             ╰── not initialized here
         15 │   end_borrow %box
            ╰────

        a.sil:14:3: error: `s` is captured before it is initialized
        a.sil:10:3: note: `s` is declared here
        {"severity":"error","code":"uninit_use","message":"`s` is captured before it is initialized","function":"f","subject":"s","location":{"file":"a.sil","line":14,"column":3},"labels":[{"message":"`s` is declared here","location":{"file":"a.sil","line":10,"column":3}}],"help":null,"primary_label":"not initialized here","swift_name":null}
    "#]].assert_eq(&runs.map(|run| run.err).concat());
}

#[test]
fn a_function_is_shown_with_the_swift_name_in_the_comment_above_it() {
    let heading = "\n// Account.open(_:)\n// Isolation: unspecified\n";
    let text = [PRELUDE, COPYABLE, heading, &owner("$s4open", false, "")].concat();
    let folder = Folder::with(&[("a.sil", &text)]);
    let replay = folder.run("replay a.sil --explain");
    assert_eq!(replay.err.lines().next(), Some("uninit_use in Account.open(_:) (@$s4open)"));
    assert_eq!(
        replay.out.lines().last(),
        Some("  Account.open(_:) (@$s4open): because of its own code")
    );
    let error: Value = serde_json::from_str(&folder.run("check a.sil --format json").err).unwrap();
    assert_eq!([&error["function"], &error["swift_name"]], ["$s4open", "Account.open(_:)"]);
}

#[test]
fn an_excerpt_far_down_a_swift_file_has_only_the_lines_around_its_places() {
    let sil = owner("f", false, "")
        .replace("name \"s\"", "name \"s\", loc \"a.swift\":1001:5")
        .replace("escape %address", "escape %address, loc \"a.swift\":1500:3");
    let mut lines = vec!["// filler".to_owned(); 1500];
    lines[999] = "x".repeat(5000);
    lines[1000] = "var s: S".to_owned();
    lines[1499] = "{ s }".to_owned();
    let folder = Folder::with(&[("a.sil", &[PRELUDE, COPYABLE, &sil].concat())]);
    folder.write("a.swift", lines.join("\r\n"));
    expect![[r#"
        uninit_use in @f

          × `s` is captured before it is initialized
              ╭─[a.swift:1001:5]
         1001 │ var s: S
              ·     ┬
              ·     ╰── `s` is declared here
         1002 │ // filler
              ╰────
              ╭─[a.swift:1500:3]
         1499 │ // filler
         1500 │ { s }
              ·   ┬
              ·   ╰── not initialized here
              ╰────

    "#]]
    .assert_eq(&folder.run("check a.sil").err);
}
