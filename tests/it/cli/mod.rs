//! The `ossein` command, run on files in a folder of each test's own.

mod builds;
mod cache;
mod diagnostics;
mod object;
mod run;
mod watch;

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use expect_test::expect;
use serde_json::{Value, json};

use crate::driver::samples::{COPYABLE, PRELUDE, call, closure, constant, owner};

struct Folder(tempfile::TempDir);

struct Finished {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Arguments are split at spaces, and `~` stands for a space within one.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ossein"));
        command.args(arguments.split(' ').map(|it| it.replace('~', " "))).current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, arguments: &str) -> Finished {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Finished { status: output.status.code().unwrap(), out, err }
    }
}

fn module(is_initialized: bool, number: usize) -> String {
    [PRELUDE, COPYABLE, &owner("f", is_initialized, ""), &constant("g", number)].concat()
}

#[test]
fn wrong_usage_and_unreadable_files_have_status_2() {
    let folder = Folder::with(&[("a.sil", &module(true, 1)), ("b.sil", "import M\n")]);
    folder.write("modules/M.swiftinterface", [0xff]);
    let lines = [
        "check absent.sil",
        "check a.sil -I absent",
        "check b.sil -I modules",
        "opt a.sil -o absent/out.sil",
        "opt a.sil --passes none --print-after box-to-stack",
        "opt a.sil --diff --function absent",
        "query rpo a.sil --function absent",
        "query rpo a.sil --value %0",
        "query liveness a.sil --format dot --value %absent",
        "check a.sil --format dot",
        "check modules/M.swiftinterface",
        "watch -",
        "watch a.sil -o ./a.sil",
    ];
    let runs = lines.map(|line| folder.run(line));
    assert_eq!(runs.each_ref().map(|run| run.status), [2; 13]);
    let messages =
        runs.map(|run| run.err.split(" (os error").next().unwrap().trim_end().to_owned());
    expect![[r#"
        ossein: cannot read absent.sil: No such file or directory
        ossein: -I absent: no such folder
        ossein: cannot read modules/M.swiftinterface: stream did not contain valid UTF-8
        ossein: cannot write absent/out.sil: No such file or directory
        ossein: --print-after box-to-stack: that pass is not in `--passes`
        ossein: a.sil has no function `@absent` with a body
        ossein: a.sil has no function `@absent` with a body
        ossein: --value needs `--format dot`
        ossein: there is no value named `%absent`
        ossein: only `query` has the format `dot`
        ossein: modules/M.swiftinterface is not UTF-8 text; if it is a compiled Swift module (.swiftmodule, .sib), make SIL of it with `sil-opt`
        ossein: standard input cannot be watched
        ossein: ./a.sil is an input, and would be overwritten"#]]
    .assert_eq(&messages.map(|it| it.split(" at path").next().unwrap().to_owned()).join("\n"));
}

#[test]
fn what_is_written_while_a_module_compiles_is_dropped_after_a_late_error() {
    let padding = format!("// {}\n", "-".repeat(1 << 20));
    let text = module(true, 1) + &padding + &owner("late", false, "");
    let folder = Folder::with(&[("a.sil", &text), ("out.sil", "old")]);
    for line in ["opt a.sil", "opt a.sil -o out.sil", "opt a.sil -o absent/out.sil"] {
        let run = folder.run(line);
        assert_eq!((run.status, &*run.out), (1, ""), "{line}: {}", run.err);
    }
    assert_eq!(folder.read("out.sil"), "old");
    assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 2);
}

#[test]
fn print_after_and_diff_show_a_function_between_passes() {
    let folder = Folder::with(&[("a.sil", &module(true, 1))]);
    let after = folder.run("opt a.sil --no-operand-types --print-after box-to-stack --function g");
    expect![[r#"
        // @g after box-to-stack
        sil [ossa] @g : $@convention(thin) () -> Builtin.Int64 {
        bb0:
          %0 = integer_literal $Builtin.Int64, 1
          return %0
        }

    "#]]
    .assert_eq(&after.out);
    let diff = folder.run("opt a.sil --no-operand-types --print-after definite-init --diff");
    expect![[r#"
        --- @f before definite-init
        +++ @f after definite-init
        @@ -1,11 +1,9 @@
         sil [ossa] @f : $@convention(thin) () -> () {
         bb0:
           %0 = alloc_stack [lexical] [var_decl] $S, var, name "s"
        -  %1 = mark_uninitialized [var] %0
           %1 = function_ref @make : $@convention(thin) () -> @owned S
           %2 = apply %1() : $@convention(thin) () -> @owned S
        -  assign %3 to %1
        -  mark_function_escape %1
        +  store %2 to [init] %0
           destroy_addr %0
           dealloc_stack %0
           %6 = tuple ()
    "#]]
    .assert_eq(&diff.out);
}

#[test]
fn replay_explains_each_recomputed_function() {
    let version = |statements: &str| {
        module(true, 1) + &owner("h", true, &call("k")) + &closure("k", statements)
    };
    let folder = Folder::with(&[("0.sil", &version("")), ("1.sil", &version(&call("escape")))]);
    let text = folder.run("replay 0.sil 1.sil --explain").out;
    let untimed = text.lines().map(|line| line.split(" in ").next().unwrap());
    expect![[r#"
        0.sil: no errors; 4 of 4 functions recomputed
          @f: because of its own code
          @g: because of its own code
          @h: because of its own code
          @k: because of its own code
        1.sil: no errors; 2 of 4 functions recomputed
          @h: because of the function @k
          @k: because of its own code"#]]
    .assert_eq(&untimed.collect::<Vec<_>>().join("\n"));
    let lines = folder.run("replay 0.sil 1.sil --explain --format json --out-dir out").out;
    let last: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!(last["causes"]["h"], json!([{ "kind": "function", "name": "k" }]));
    assert_eq!(folder.read("out/1.sil"), folder.run("opt 1.sil").out);
}

#[test]
fn stats_count_queries_and_leave_the_output_valid() {
    let folder = Folder::with(&[("a.sil", &module(true, 1))]);
    let stats: Value =
        serde_json::from_str(&folder.run("check a.sil --stats --format json").out).unwrap();
    let row = &stats["stats"]["definite_init"];
    assert_eq!([&row["executed"], &row["memos"]], [2, 2]);
    assert!(stats["stats"]["split"]["seconds"].is_f64() && row["bytes"].as_u64() > Some(0));
    folder.write("b.sil", folder.run("opt a.sil --stats").out);
    assert!(folder.read("b.sil").contains("// definite_init "));
    assert_eq!(folder.run("check b.sil").status, 0);
}

#[test]
fn only_the_functions_that_have_a_value_are_drawn_for_it() {
    let folder = Folder::with(&[("a.sil", &module(true, 1))]);
    let graphs =
        |flags| folder.run(&format!("query liveness a.sil {flags}")).out.matches("digraph").count();
    assert_eq!([graphs("--format dot"), graphs("--format dot --value %box")], [2, 1]);
}

#[test]
fn completions_know_the_passes() {
    let run = Folder::with(&[]).run("completions bash");
    assert!(run.status == 0 && run.out.contains("box-to-stack definite-init"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let many: String = (0..3000).map(|at| constant(&format!("f{at}"), at)).collect();
    let folder = Folder::with(&[("a.sil", &many)]);
    for line in ["opt a.sil --passes none", "query types a.sil"] {
        let mut child = folder.command(line).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
    }
}

#[test]
fn a_closed_pipe_changes_neither_the_status_nor_the_files() {
    let folder = Folder::with(&[("bad.sil", &module(false, 0)), ("good.sil", &module(true, 0))]);
    let status = |line: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        folder.command(line).stdout(writer).output().unwrap().status.code()
    };
    assert_eq!(status("replay bad.sil good.sil --out-dir out"), Some(1));
    assert!(folder.read("out/1.sil").contains("sil "));
}

#[test]
fn no_side_output_may_overwrite_an_input() {
    let folder = Folder::with(&[("0.sil", &module(false, 0))]);
    for line in
        ["replay 0.sil --out-dir .", "opt 0.sil -o out.sil --depfile 0.sil", "watch 0.sil -o 0.sil"]
    {
        let finished = folder.run(&format!("{line} --format json"));
        let error: Value = serde_json::from_str(&finished.err).unwrap();
        assert_eq!((finished.status, &error["code"]), (2, &json!("usage")), "{line}");
    }
    assert_eq!(folder.read("0.sil"), module(false, 0));
}
