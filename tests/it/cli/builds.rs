//! What a build system relies on: depfiles, the choice of interfaces, and whole output files.

use expect_test::expect;

use super::{Folder, module};

#[test]
fn a_depfile_lists_the_input_and_each_interface_that_was_read() {
    let folder = Folder::with(&[
        ("my file.sil", "import A\n"),
        ("lib/A.swiftinterface", "import B\n"),
        ("lib/B.swiftmodule/x.swiftinterface", ""),
        ("lib/B.swiftmodule/x.private.swiftinterface", ""),
        ("lib/Unused.swiftinterface", ""),
    ]);
    assert_eq!(folder.run("opt my~file.sil -I lib -o $out.sil --depfile out.d").status, 0);
    expect![[r#"
        $$out.sil: my\ file.sil lib/A.swiftinterface lib/B.swiftmodule/x.private.swiftinterface
    "#]]
    .assert_eq(&folder.read("out.d"));
}

#[test]
fn a_depfile_escapes_what_make_and_ninja_would_misread() {
    let folder = Folder::with(&[(r"a:b#c\ d%|/in.sil", ""), ("a;b.sil", "")]);
    folder.run(r"opt a:b#c\~d%|/in.sil -o a:b#c\~d%|/out.sil --depfile out.d");
    expect![[r#"
        a\:b\#c\\\ d\%|/out.sil: a\:b\#c\\\ d%\|/in.sil
    "#]]
    .assert_eq(&folder.read("out.d"));
    assert_eq!(folder.run("opt a;b.sil -o out.sil --depfile out.d").status, 2);
}

/// The interface that is read of those in `M.swiftmodule`, or the complaint.
fn chosen(target: &str, stems: &[&str]) -> String {
    let folder = Folder::with(&[("a.sil", "import M\n")]);
    for stem in stems {
        folder.write(&format!("M.swiftmodule/{stem}.swiftinterface"), "");
    }
    let run = folder.run(&format!("opt a.sil -I . -o out.sil --depfile out.d --target {target}"));
    if run.status != 0 {
        return run.err;
    }
    folder.read("out.d").rsplit('/').next().unwrap().replace(".swiftinterface\n", "")
}

#[test]
fn the_interface_is_that_of_the_target_and_the_private_one_first() {
    let stems = [
        "aarch64-unknown-linux-gnu",
        "arm64-apple-ios",
        "arm64-apple-ios-simulator",
        "arm64e-apple-macos",
        "x86_64-apple-macos.private",
        "x86_64-swift-linux-musl",
        "x86_64-unknown-linux-gnu",
        "x86_64-unknown-linux-gnu.package",
        "x86_64-unknown-linux-gnu.private",
    ];
    for (target, stem) in [
        ("x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu.private"),
        ("aarch64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"),
        ("arm64-apple-ios17.0-simulator", "arm64-apple-ios-simulator"),
        ("arm64-apple-macosx14.0", "arm64e-apple-macos"),
    ] {
        assert_eq!(chosen(target, &stems), stem);
    }
    assert_eq!(chosen("x86_64-unknown-linux-gnu", &["arm64", "x86_64"]), "x86_64");
    expect![[r#"
        ossein: ./M.swiftmodule has no interface for wasm32-unknown-wasi; choose one with --target: aarch64-unknown-linux-gnu, arm64-apple-ios
    "#]].assert_eq(&chosen("wasm32-unknown-wasi", &stems[..2]));
}

#[test]
fn keep_going_changes_the_output_alone() {
    let folder = Folder::with(&[("a.sil", &module(false, 1))]);
    let (plain, kept) = (folder.run("opt a.sil"), folder.run("opt a.sil --keep-going"));
    assert_eq!((kept.status, &kept.err), (1, &plain.err));
    assert!(plain.out.is_empty() && kept.out.contains("%unset = mark_uninitialized"));
    assert_eq!(folder.run("opt a.sil --keep-going -o out.sil").status, 1);
    assert_eq!(folder.read("out.sil"), kept.out);
}

/// The limit on file size sends a signal in the middle of writing, as Ctrl-C might.
#[cfg(unix)]
#[test]
fn a_signal_while_writing_leaves_the_old_output_and_nothing_else() {
    let text = module(true, 1) + &"// filler\n".repeat(1000);
    let folder = Folder::with(&[("a.sil", &text), ("out/a.sil", "earlier")]);
    let script = r#"ulimit -c 0; ulimit -f 1; exec "$0" opt a.sil -o out/a.sil"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_ossein")]).current_dir(&folder.0);
    assert_eq!(shell.status().unwrap().code(), None);
    assert_eq!(folder.path("out").read_dir().unwrap().count(), 1);
    assert_eq!(folder.read("out/a.sil"), "earlier");
}
