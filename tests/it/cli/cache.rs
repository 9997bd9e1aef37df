//! `--cache`.

use serde_json::Value;

use super::{Folder, module};

#[test]
fn a_second_process_prints_the_same_from_the_cache() {
    for is_initialized in [true, false] {
        let folder = Folder::with(&[("a.sil", &module(is_initialized, 1))]);
        let answer = |arguments: &str| {
            let finished = folder.run(arguments);
            (finished.status, finished.out, finished.err)
        };
        for command in ["opt a.sil --keep-going", "check a.sil", "query rpo a.sil"] {
            let cached = format!("{command} --cache deep/cache");
            assert_eq!([answer(&cached), answer(&cached)], [answer(command), answer(command)]);
        }
    }
}

#[test]
fn statistics_count_hits_misses_and_bytes() {
    let folder = Folder::with(&[("a.sil", &module(true, 1)), ("renamed.sil", &module(true, 2))]);
    let cache = |file: &str| {
        let out = folder.run(&format!("check {file} --cache cache --stats --format json")).out;
        let cache = serde_json::from_str::<Value>(&out).unwrap()["cache"].take();
        ["hits", "misses", "bytes_read", "bytes_written", "bytes_stored"]
            .map(|key| cache[key].as_u64().unwrap())
    };
    let [hits, misses, read, written, stored] = cache("a.sil");
    assert!((hits, misses, read) == (0, 2, 0) && 0 < written && written < stored);
    let [hits, misses, read, ..] = cache("renamed.sil");
    assert!((hits, misses) == (1, 1) && read > 0);
    assert!(
        folder.run("check a.sil --cache cache --stats").out.contains("\ncache: 2 hits, 0 misses; ")
    );
}

#[test]
fn a_file_in_the_place_of_the_folder_is_wrong_usage() {
    let folder = Folder::with(&[("a.sil", &module(true, 1)), ("notes", "mine")]);
    let finished = folder.run("check a.sil --cache notes");
    assert!(finished.err.starts_with("ossein: cannot keep a cache in notes: "), "{}", finished.err);
    assert_eq!((finished.status, &*folder.read("notes")), (2, "mine"));
}

/// The shell lets no file grow, as if the disk were full.
#[cfg(unix)]
#[test]
fn a_full_disk_costs_one_warning() {
    let folder = Folder::with(&[("a.sil", &module(true, 1))]);
    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" opt a.sil --cache cache";
    let mut shell = std::process::Command::new("sh");
    let shell =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_ossein")]).current_dir(folder.path(""));
    let output = shell.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!((output.status.code(), out), (Some(0), folder.run("opt a.sil").out));
    assert!(
        err.starts_with("ossein: warning: cannot add to the cache in cache: ")
            && err.lines().count() == 1,
        "{err}"
    );
    assert_eq!(std::fs::read_dir(folder.path("cache")).unwrap().count(), 0);
}
