//! The helpers for tests must fail when they should.

use std::{fs, panic};

use ossein::testing::{Fixture, check_folder};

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
