//! The folder of a cache: its size, and what else may be in it or happen to it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ossein::{Cache, Driver, Pipeline};
use tempfile::tempdir;

use crate::driver::samples::constant;

pub fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    files.sort();
    files
}

fn check(cache: &Cache, number: usize) {
    let mut driver = Driver::new(Pipeline::new([])).with_cache(cache.clone());
    driver.set_text("a.sil", &constant("f", number));
    assert_eq!(driver.check(), []);
}

/// Whether a process finds the function with a number in the cache.
fn hits(folder: &Path, limit: u64, number: usize) -> bool {
    let cache = Cache::open_with_limit(folder, limit).unwrap();
    check(&cache, number);
    cache.save().unwrap();
    assert!(cache.statistics().bytes_stored <= limit);
    cache.statistics().hits == 1
}

/// Makes all files older, so that their order does not hang on the clock's resolution.
fn let_time_pass(folder: &Path) {
    for file in files(folder).iter().map(|path| File::options().write(true).open(path).unwrap()) {
        file.set_modified(file.metadata().unwrap().modified().unwrap() - Duration::from_secs(100))
            .unwrap();
    }
}

#[test]
fn past_the_limit_goes_what_was_used_longest_ago() {
    let folder = tempdir().unwrap();
    hits(folder.path(), u64::MAX, 1);
    let room_for_three = fs::metadata(&files(folder.path())[0]).unwrap().len() * 7 / 2;
    let found = [2, 3, 1, 4, 1, 3, 4, 2].map(|number| {
        let_time_pass(folder.path());
        hits(folder.path(), room_for_three, number)
    });
    assert_eq!(found, [false, false, true, false, true, true, true, false]);
}

#[test]
fn many_runs_leave_few_files_and_lose_nothing() {
    let folder = tempdir().unwrap();
    assert!((0..60).all(|number| !hits(folder.path(), u64::MAX, number)));
    assert!(files(folder.path()).len() <= 48);
    assert!((0..60).all(|number| hits(folder.path(), u64::MAX, number)));
}

#[test]
fn only_its_own_files_are_removed() {
    let folder = tempdir().unwrap();
    let others = ["notes.pack", "ossein-a-b.pack", "ossein-0123456789abcdef-0123456789abcdef.txt"];
    let own = ["pack", "part"].map(|it| format!("ossein-0123456789abcdef-0123456789abcdef.{it}"));
    for name in own.iter().map(String::as_str).chain(others) {
        fs::write(folder.path().join(name), "mine").unwrap();
    }
    let_time_pass(folder.path());
    hits(folder.path(), 0, 1);
    let mut expected = others.map(|name| folder.path().join(name));
    expected.sort();
    assert_eq!(files(folder.path()), expected);
}

#[test]
fn the_file_of_a_process_that_is_still_running_stays() {
    let folder = tempdir().unwrap();
    let slow = Cache::open(&folder).unwrap();
    check(&slow, 1);
    let_time_pass(folder.path());
    assert!(!hits(folder.path(), u64::MAX, 1));
    slow.save().unwrap();
    assert_eq!(files(folder.path()).len(), 2);
}

#[test]
fn an_unfinished_or_foreign_pack_is_never_read() {
    for rename in [
        |it: &str| it.replace(".pack", ".part"),
        |it: &str| format!("ossein-{:016}{}", 0, &it[23..]),
    ] {
        let folder = tempdir().unwrap();
        hits(folder.path(), u64::MAX, 1);
        let pack = &files(folder.path())[0];
        fs::rename(pack, pack.with_file_name(rename(pack.file_name().unwrap().to_str().unwrap())))
            .unwrap();
        assert_eq!([(); 2].map(|()| hits(folder.path(), u64::MAX, 1)), [false, true]);
    }
}

#[test]
fn a_folder_that_cannot_be_written_gives_one_error_and_the_same_answers() {
    let folder = tempdir().unwrap();
    let cache = Cache::open(folder.path().join("gone")).unwrap();
    fs::remove_dir(folder.path().join("gone")).unwrap();
    let saved = [1, 2].map(|number| {
        check(&cache, number);
        cache.save().is_ok()
    });
    assert_eq!(saved, [false, true]);
}

#[test]
fn a_run_that_adds_nothing_writes_no_file() {
    let folder = tempdir().unwrap();
    hits(folder.path(), u64::MAX, 1);
    let (before, start) = (files(folder.path()), SystemTime::now() - Duration::from_secs(50));
    let_time_pass(folder.path());
    hits(folder.path(), u64::MAX, 1);
    assert_eq!(files(folder.path()), before);
    assert!(fs::metadata(&before[0]).unwrap().modified().unwrap() > start);
}
