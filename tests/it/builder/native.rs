//! Scripts as machine code.

use std::fs;
use std::process::Command;

use ossein::ir::Name;
use ossein::lower::{Lowering, Program};

use super::items::Host;
use super::{PRELUDE, pipeline, runnable};

/// What `main` prints, or why it cannot be built or run.
pub fn run(host: &Host) -> Result<Vec<u8>, String> {
    let object = Program::new(host, Lowering::new(host, &pipeline()), &[Name::new(host, "main")])
        .and_then(|program| ossein::native::object(host, &program))
        .map_err(|failures| format!("{failures:#?}"))?;
    let folder = tempfile::tempdir().unwrap();
    let [path, program] = ["script.o", "script"].map(|it| folder.path().join(it));
    fs::write(&path, object).unwrap();
    assert!(Command::new("cc").arg(&path).arg("-o").arg(&program).status().unwrap().success());
    let output = Command::new(program).output().unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(format!("{output:?}")) }
}

/// What the `main` of a script logs.
pub fn output(text: &str, opaque_values: bool) -> Vec<u8> {
    run(&Host::new(&format!("{text}\n{PRELUDE}"), opaque_values))
        .unwrap_or_else(|why| panic!("{why}\n{text}"))
}

/// Calls each function that has a `prints` clause, in one program.
pub fn check(text: &str, opaque_values: bool) {
    const BETWEEN: u8 = 255;
    let host = Host::new(text, false);
    let calls = runnable(&host).map(|(item, _)| format!("({}) (log {BETWEEN})", item.list[1].word));
    let output =
        output(&format!("{text}\n(fn main () {})", String::from_iter(calls)), opaque_values);
    let mut logs = output.split(|&it| it == BETWEEN);
    for (item, expected) in runnable(&host) {
        assert_eq!(logs.next(), Some(&*expected), "{}", item.list[1].word);
    }
}
