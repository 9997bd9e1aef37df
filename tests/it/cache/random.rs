//! Random edits, restarts and damage, after each of which the answers are those without a cache.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use ossein::{Cache, Compilation, Driver};
use tempfile::tempdir;

use super::files::files;
use crate::driver::random::{TYPES, any_function, any_name, damaged};
use crate::driver::samples::{NONCOPYABLE, PRELUDE, assert_equals_fresh};
use crate::hosts::compiler::Compiler;
use crate::hosts::edits::{Program, answer};

/// Cuts, flips, overwrites or removes one file. The files have random names, so which entries are
/// lost differs from run to run; the edits that follow must not, and so it has numbers of its own.
fn damage(mut rng: Rng, folder: &Path) {
    let Some(path) = rng.choice(files(folder)) else { return };
    let mut bytes = fs::read(&path).unwrap();
    let at = rng.usize(..bytes.len().max(1));
    match rng.u32(0..4) {
        0 => bytes.truncate(at),
        1 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= 1 << rng.u32(0..8)),
        2 => bytes.iter_mut().skip(at).take(200).for_each(|byte| *byte = rng.u8(..)),
        _ => return fs::remove_file(path).unwrap(),
    }
    fs::write(path, bytes).unwrap();
}

/// Whatever the damage was, one run makes up for it, and the next computes nothing.
fn assert_recovers(folder: &Path, run: impl Fn(Cache)) {
    let [_, second] = [(); 2].map(|()| {
        let cache = Cache::open(folder).unwrap();
        run(cache.clone());
        cache.save().unwrap();
        cache.statistics()
    });
    assert!(second.hits > 0 && second.misses == 0, "{second:?}");
}

#[test]
fn a_driver_gives_the_answers_of_one_without_a_cache() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(1));
    let mut text = [PRELUDE, NONCOPYABLE].concat();
    for _ in 0..40 {
        let cache = Cache::open(&folder).unwrap();
        let mut driver = Driver::default().with_cache(cache.clone());
        driver.set_text("test.sil", &text);
        for _ in 0..rng.usize(1..4) {
            match rng.u32(0..12) {
                0 => _ = driver.remove_function(&any_name(&mut rng, "closure")),
                1 | 2 => driver.set_type(TYPES[rng.usize(..TYPES.len())]).unwrap(),
                3 => damage(rng.fork(), folder.path()),
                4 => {
                    let sound = driver.text();
                    driver.set_text("test.sil", &damaged(&mut rng, &sound));
                    assert_equals_fresh(&driver);
                    driver.set_text("test.sil", &sound);
                }
                _ => driver.set_function(&any_function(&mut rng)).unwrap(),
            }
            assert_equals_fresh(&driver);
            if rng.bool() {
                cache.save().unwrap();
            }
        }
        text = driver.text();
    }
    assert_recovers(folder.path(), |cache| {
        let mut driver = Driver::default().with_cache(cache);
        driver.set_text("test.sil", &text);
        assert_equals_fresh(&driver);
    });
}

#[test]
fn a_host_gets_the_answers_of_one_without_a_cache() {
    let (folder, mut rng) = (tempdir().unwrap(), Rng::with_seed(2));
    let mut program = Program::random(&mut rng);
    for restart in 0..8 {
        let mut db = Compiler::with_cache(None, Some(Cache::open(&folder).unwrap()));
        let (mut module, mut loaded) = (Compilation::default(), None);
        for _ in 0..rng.usize(1..4) {
            program.edit(&mut rng);
            let names = program.load(&mut db, loaded.as_ref());
            module.update(&db, &names);
            assert_eq!(answer(&db, &module), program.fresh_answer(), "restart {restart}");
            loaded = Some(program.clone());
        }
        drop(db);
        if rng.u32(0..3) == 0 {
            damage(rng.fork(), folder.path());
        }
    }
    assert_recovers(folder.path(), |cache| {
        let (mut db, mut module) =
            (Compiler::with_cache(None, Some(cache)), Compilation::default());
        let names = program.load(&mut db, None);
        module.update(&db, &names);
        assert_eq!(answer(&db, &module), program.fresh_answer());
    });
}
