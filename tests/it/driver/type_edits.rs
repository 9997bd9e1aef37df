//! After an edit to a type, the driver asks salsa about its users alone, and misses none.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ossein::{Cache, Dialect, Driver, Pass, Pipeline};

use super::samples::assert_equals_fresh;

/// Printing asks salsa about every function, so it finds work to do if the check has skipped one.
#[track_caller]
fn assert_none_is_missed(driver: &mut Driver, edit: &str) {
    driver.check();
    driver.take_recomputed();
    driver.print(Dialect::default());
    let late = driver.take_recomputed();
    let is_parsed = late.profile.executed.contains_key("parse_function");
    assert!(late.functions.is_empty() && !is_parsed, "after {edit}: {late}");
}

#[test]
fn no_user_of_a_type_is_missed_in_real_modules() {
    let mut edits = 0;
    for folder in ["real_swift", "definite_init", "checks"] {
        let files = fs::read_dir(format!("test_data/{folder}")).unwrap();
        let files = files.map(|it| it.unwrap().path());
        for path in files.filter(|path| path.extension().is_some_and(|it| it == "sil")) {
            let (text, mut driver) =
                (fs::read_to_string(&path).unwrap(), Driver::default().with_profiling());
            driver.set_text("test.sil", &text);
            driver.check();
            for name in text.lines().filter_map(declared_type) {
                assert!(driver.remove_type(name), "{name}");
                assert_none_is_missed(&mut driver, &format!("removing {name} from {path:?}"));
                driver.set_text("test.sil", &text);
                assert_none_is_missed(&mut driver, &format!("adding {name} to {path:?}"));
                edits += 1;
            }
        }
    }
    assert!(edits > 40, "only {edits} types");
}

fn declared_type(line: &str) -> Option<&str> {
    let mut words = line.split([' ', '<']).take_while(|it| !it.is_empty() && *it != "//");
    words.find(|word| ["struct", "enum", "class", "actor", "protocol"].contains(word))?;
    words.next().filter(|_| line.ends_with('{'))
}

/// A function that is valid only if a type is trivial.
fn user(name: &str, ty: &str) -> String {
    format!(
        "sil [ossa] @{name} : $@convention(thin) (@in_guaranteed {ty}) -> () {{
bb0(%0 : $*{ty}):
  %1 = load [trivial] %0
  %2 = tuple ()
  return %2
}}\n"
    )
}

const TRIVIAL: &str = "struct Leaf { @_hasStorage var a: Builtin.Int64 }\n";
const COUNTED: &str = "struct Leaf { @_hasStorage var a: Builtin.NativeObject }\n";

/// How many functions are asked of salsa when `Leaf` changes, in a module that has these items too.
/// The function `@f` loads a `ty`, and must get an error.
#[track_caller]
fn asked_after_edit(items: &str, ty: &str) -> usize {
    let asked = Arc::new(AtomicUsize::new(0));
    let report = Arc::clone(&asked);
    let mut driver =
        Driver::default().with_progress(move |_, total| report.store(total, Ordering::Relaxed));
    let others = ["x", "y", "z"].map(|name| user(name, "Builtin.Int64")).concat();
    driver.set_text(
        "test.sil",
        &format!("import Builtin\n{TRIVIAL}{items}\n{}{others}", user("f", ty)),
    );
    assert_eq!(driver.check(), []);
    driver.set_type(COUNTED).unwrap();
    assert_eq!(driver.check()[0].function.as_deref(), Some("f"));
    assert_equals_fresh(&driver);
    asked.load(Ordering::Relaxed)
}

#[test]
fn an_edit_reaches_the_users_of_the_types_that_hold_it() {
    let nested = "struct Outer { struct Inner { @_hasStorage var a: Leaf } }";
    let extended = "struct Outer {}\nextension Outer { enum Inner { case a(Leaf) } }";
    for (items, ty) in [
        ("", "Leaf"),
        ("", "Optional<Leaf>"),
        ("typealias Alias = Leaf", "Alias"),
        ("enum A { case a(Leaf) }\nstruct B { @_hasStorage var a: (A, A) }", "B"),
        (nested, "Outer.Inner"),
        (extended, "Outer.Inner"),
    ] {
        assert_eq!(asked_after_edit(items, ty), 1, "{items}");
    }
}

#[test]
fn a_method_or_a_longer_name_leads_nowhere() {
    let items = "struct Leaflet { func f(_: Leaf) }\n".to_owned() + &user("g", "Leaflet");
    assert_eq!(asked_after_edit(&items, "Leaf"), 1);
}

#[test]
fn an_edit_that_cannot_be_followed_reaches_every_function() {
    let by_alias = "struct Outer {}\ntypealias Alias = Outer
extension Alias { struct Inner { @_hasStorage var a: Leaf } }";
    let link = |at: usize| format!("struct T{at} {{ @_hasStorage var a: T{} }}\n", at + 1);
    let chain = (0..40).map(link).collect::<String>() + "typealias T40 = Leaf";
    for (items, ty) in [
        ("struct Int { @_hasStorage var a: Leaf }", "Int"),
        ("struct Blätter { @_hasStorage var a: Leaf }", "Blätter"),
        (by_alias, "Outer.Inner"),
        (&by_alias.replace("Alias", "`Alias`"), "Outer.Inner"),
        (&chain, "T0"),
    ] {
        assert_eq!(asked_after_edit(items, ty), 4, "{items}");
    }
}

#[test]
fn a_user_that_comes_between_two_edits_is_found() {
    let mut driver = Driver::default();
    driver.set_text("test.sil", &format!("import Builtin\n{COUNTED}{}", user("f", "Builtin.Int1")));
    for name in ["f", "g"] {
        driver.check();
        driver.set_type(TRIVIAL).unwrap();
        driver.set_type(&format!("struct Of{name} {{ @_hasStorage var a: Leaf }}")).unwrap();
        driver.set_type(TRIVIAL.replace("a:", "b:").as_str()).unwrap();
        driver.set_function(&user(name, &format!("Of{name}"))).unwrap();
        assert_eq!(driver.check(), []);
        driver.set_type(COUNTED).unwrap();
        assert_equals_fresh(&driver);
    }
    assert_eq!(driver.check().len(), 2);
}

#[test]
fn an_edit_reaches_a_function_through_the_table_of_a_deinit() {
    const MODULE: &str = "import Builtin
struct Handle : ~Copyable { var a: Builtin.NativeObject\n deinit }
struct Other : ~Copyable { var a: Builtin.NativeObject }
typealias Alias = Handle
sil @close : $@convention(method) (@owned Alias) -> ()
sil_moveonlydeinit Handle { @close }
sil [ossa] @f : $@convention(thin) (@owned Handle) -> () {
bb0(%0 : @owned $Handle):
  destroy_value %0
  %1 = tuple ()
  return %1
}\n";
    for edited in [MODULE.replace("= Handle", "= Other"), MODULE.replace("d Alias", "d Other")] {
        for versions in [[MODULE, &edited], [&edited, MODULE]] {
            let folder = tempfile::tempdir().unwrap();
            let start = || {
                Driver::new(Pipeline::new([Pass::LOWER_OWNERSHIP]))
                    .with_cache(Cache::open(&folder).unwrap())
            };
            let compile = |driver: &mut Driver, text| {
                driver.set_text("test.sil", text);
                assert_equals_fresh(driver);
                assert_eq!(
                    driver.print(Dialect::default()).contains("function_ref"),
                    text == MODULE
                );
            };
            let mut driver = start();
            versions.into_iter().for_each(|text| compile(&mut driver, text));
            drop(driver);
            versions.into_iter().for_each(|text| compile(&mut start(), text));
        }
    }
}
