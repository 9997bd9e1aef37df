//! The default pipeline leaves its own output alone.

use std::fs;
use std::path::{Path, PathBuf};

use ossein::testing::render;
use ossein::{Dialect, Driver, Pipeline};

fn run(text: &str, opaque_values: bool) -> Result<String, String> {
    let mut driver = Driver::new(Pipeline::default()).with_opaque_values(opaque_values);
    driver.set_text("test.sil", text);
    let reports = driver.check();
    if reports.is_empty() { Ok(driver.print(Dialect::OperandTypes)) } else { Err(render(&reports)) }
}

#[track_caller]
fn assert_settles(name: &Path, text: &str, opaque_values: bool) {
    let once = run(text, opaque_values).unwrap_or_else(|it| panic!("{}:\n{it}", name.display()));
    assert_eq!(run(&once, false), Ok(once), "{}", name.display());
}

fn modules(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { modules(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|it| it == "sil")).collect()
}

#[test]
fn a_second_run_changes_no_valid_module_of_the_test_data() {
    // These hold errors on purpose, or need an interface.
    let invalid =
        ["account.sil", "definite_init/errors.sil", "text/by_hand.sil", "text/silgen.sil"];
    let mut paths = modules(Path::new("test_data"));
    paths.retain(|path| !invalid.iter().any(|it| path.ends_with(it)));
    // These are about errors, reading and printing, and have tests of their own.
    paths.retain(|path| {
        let folders = ["test_data/checks", "test_data/opcodes", "test_data/real_swift"];
        !folders.iter().any(|it| path.starts_with(it))
    });
    // The move checker narrows the borrows that a second run would widen again.
    paths.retain(|path| !path.starts_with("test_data/lifetime_dependence"));
    assert!(!paths.is_empty());
    for path in paths {
        let opaque_values = path.starts_with("test_data/address_lowering");
        assert_settles(&path, &fs::read_to_string(&path).unwrap(), opaque_values);
    }
}

#[test]
fn a_second_run_does_not_change_the_benchmarks_module() {
    let folder = Path::new("benches/recompute");
    let parts = ["prelude.sil", "unit.sil"].map(|it| fs::read_to_string(folder.join(it)).unwrap());
    assert_settles(folder, &parts.concat(), false);
}
