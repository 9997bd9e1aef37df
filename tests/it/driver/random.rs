//! Long random series of edits, each state of which must equal a fresh database's.

use fastrand::Rng;
use ossein::{Dialect, Driver};

use super::samples::*;

pub const TYPES: &[&str] = &[
    COPYABLE,
    NONCOPYABLE,
    NONCOPYABLE,
    "struct S : ~Copyable { @_hasStorage let c: C\n @_hasStorage var d: C }\n",
    "struct S : ~Copyable { @_hasStorage var c: C }\nextension S { func f() }\n",
];

const DAMAGE: &[&str] =
    &["{", "}", "/*", "*/", "\"", "\n", ";", "sil ", "struct ", "@a(", ")", "public\n", "//", "é"];

pub fn any_name(rng: &mut Rng, prefix: &str) -> String {
    format!("{prefix}{}", rng.usize(..3))
}

pub fn any_function(rng: &mut Rng) -> String {
    let (closure_name, owner_name) = (any_name(rng, "closure"), any_name(rng, "owner"));
    let callee = call(&any_name(rng, "closure"));
    match rng.usize(..13) {
        12 => constant(&format!("{closure_name}Tf0s_n"), 0),
        0 => closure(&closure_name, ""),
        1 | 2 => closure(&closure_name, &refill()),
        3 => closure(&closure_name, &callee),
        4 => closure(&closure_name, &(refill() + &callee)),
        5 => closure(&closure_name, &call("escape")),
        6 => constant(&closure_name, rng.usize(..2)),
        7 => owner(&owner_name, true, "  no_such_instruction\n"),
        8 => owner(&owner_name, true, &(callee + &call("escape"))),
        _ => owner(&owner_name, rng.usize(..4) > 0, &callee),
    }
}

/// Inserts, deletes or repeats a stretch of text.
pub fn damaged(rng: &mut Rng, text: &str) -> String {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |it| it + 1);
    let mut start = text.floor_char_boundary(rng.usize(..=text.len()));
    let mut end = text.floor_char_boundary(start + rng.usize(..400));
    if rng.bool() {
        (start, end) = (line_start(start), line_start(end));
    }
    match rng.usize(..4) {
        0 => [&text[..start], &text[end..]].concat(),
        1 => [&text[..end], &text[start..]].concat(),
        _ => [&text[..start], DAMAGE[rng.usize(..DAMAGE.len())], &text[start..]].concat(),
    }
}

fn edit(rng: &mut Rng, driver: &mut Driver) {
    match rng.usize(..12) {
        0 => _ = driver.remove_function(&any_name(rng, "closure")),
        1 => _ = driver.remove_function(&any_name(rng, "owner")),
        2 if rng.usize(..4) == 0 => _ = driver.remove_type("S"),
        2 | 3 => driver.set_type(TYPES[rng.usize(..TYPES.len())]).unwrap(),
        4 => {
            let text = driver.text();
            let stages =
                if text.contains("raw") { ["raw", "canonical"] } else { ["canonical", "raw"] };
            driver.set_text("test.sil", &text.replacen(stages[0], stages[1], 1));
            assert_equals_fresh(driver);
            driver.set_text("test.sil", &text);
        }
        5 | 6 => {
            let sound = driver.text();
            let mut text = sound.clone();
            for _ in 0..rng.usize(1..5) {
                text = damaged(rng, &text);
                driver.set_text("test.sil", &text);
                assert_eq!(driver.text(), text);
                assert_equals_fresh(driver);
            }
            driver.set_text("test.sil", &sound);
        }
        _ => driver.set_function(&any_function(rng)).unwrap(),
    }
}

/// The answers about single functions, asked before those about the module, agree with them.
fn assert_parts_agree(driver: &Driver, name: &str) {
    let (own, output) = (driver.check_function(name), driver.output(name, Dialect::default()));
    let mut all = driver.check();
    all.retain(|report| report.function.as_deref() == Some(name));
    assert_eq!(own.unwrap_or_default(), all, "in:\n{}", driver.text());
    let module = driver.print(Dialect::default());
    for function in output.iter().flat_map(|output| output.split("\nsil ")) {
        assert!(module.contains(function.trim_end()), "{function} is not in:\n{module}");
    }
}

#[test]
fn every_state_equals_a_fresh_database() {
    let (mut clean, mut specialized) = (0, 0);
    for seed in 0..6 {
        let mut rng = Rng::with_seed(seed);
        let mut driver = driver_of(&[NONCOPYABLE]);
        for _ in 0..80 {
            (0..rng.usize(1..3)).for_each(|_| edit(&mut rng, &mut driver));
            let prefix = if rng.bool() { "closure" } else { "owner" };
            assert_parts_agree(&driver, &any_name(&mut rng, prefix));
            assert_equals_fresh(&driver);
            clean += usize::from(driver.check().is_empty());
            specialized += usize::from(driver.print(Dialect::default()).contains("aliasable"));
        }
    }
    assert!(clean > 10 && specialized > 10, "too tame: {clean} clean, {specialized} specialized");
}
