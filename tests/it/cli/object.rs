//! `ossein build`.

use super::{Folder, module};

#[cfg(feature = "native")]
#[test]
fn an_object_is_written_only_for_a_module_without_errors() {
    let valid = std::fs::read_to_string("test_data/running/values.sil").unwrap();
    let folder = Folder::with(&[("a.sil", &valid), ("b.sil", &module(false, 1)), ("b.o", "old")]);
    assert_eq!(folder.run("build a.sil -o a.o").status, 0);
    assert!(std::fs::read(folder.path("a.o")).unwrap().windows(7).any(|it| it == b"putchar"));
    assert_eq!((folder.run("build b.sil -o b.o").status, &*folder.read("b.o")), (1, "old"));
}

#[test]
fn a_step_is_listed_as_sil() {
    let folder = Folder::with(&[("a.sil", &module(true, 7))]);
    let finished = folder.run("build a.sil --emit low -o -");
    assert_eq!((finished.status, &*finished.err), (0, ""));
    assert!(
        finished.out.contains("integer_literal $Builtin.Int64, 7")
            && !finished.out.contains("ossa")
    );
}
