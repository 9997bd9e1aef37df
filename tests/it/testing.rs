//! The helpers for tests must fail when they should.

use std::{fs, panic};

use ossein::Db;
use ossein::ir::{Global, Name, Ty};
use ossein::testing::{Fixture, Sandbox, check_folder};

use crate::driver::samples::constant;

#[test]
fn a_folder_is_compared_file_by_file() {
    let folder = tempfile::tempdir().unwrap();
    let failure = || {
        let check = || check_folder(folder.path(), |fixture| fixture.after(&[]));
        panic::catch_unwind(check).err().map(|payload| *payload.downcast::<String>().unwrap())
    };
    assert!(failure().unwrap().contains("holds no `.sil` file"));
    for (name, expected) in [("right", 1), ("wrong", 2)] {
        let snapshot = Fixture::new(constant("f", expected)).after(&[]);
        fs::write(folder.path().join(format!("{name}.sil")), constant("f", 1)).unwrap();
        fs::write(folder.path().join(format!("{name}.expected")), snapshot).unwrap();
    }
    let names = failure().map(|message| ["right.sil", "wrong.sil"].map(|it| message.contains(it)));
    // A run that updates snapshots mends the wrong one.
    assert_eq!(names, std::env::var_os("UPDATE_EXPECT").is_none().then_some([false, true]));
}

#[test]
fn a_sandbox_answers_for_the_globals_that_were_added() {
    let mut host = Sandbox::default();
    let global = Global::new(Ty::builtin(&host, "Int64"), true);
    host.add_global("limit", global);
    let found = ["limit", "other"].map(|name| host.global(Name::new(&host, name)));
    assert_eq!(found, [Some(global), None]);
}
