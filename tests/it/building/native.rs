//! Object files, linked by `cc`.

use std::fs;
use std::num::NonZeroUsize;
use std::process::{Command, Output};

use ossein::{Cache, Driver};
use tempfile::tempdir;

fn driver_of(mut driver: Driver, text: &str) -> Driver {
    driver.set_text("test.sil", text);
    driver
}

fn object(text: &str) -> Vec<u8> {
    driver_of(Driver::default(), text).build().unwrap()
}

/// Links an object with some C, and runs that.
fn run(object: &[u8], c: &str) -> Output {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("a.o"), object).unwrap();
    fs::write(folder.path().join("b.c"), c).unwrap();
    let linked = Command::new("cc").args(["a.o", "b.c", "-o", "a"]).current_dir(&folder).status();
    assert!(linked.unwrap().success());
    Command::new(folder.path().join("a")).output().unwrap()
}

#[test]
fn programs_print_what_swift_prints() {
    for name in ["classes", "dispatch", "hello", "values"] {
        let read = |extension| fs::read_to_string(format!("test_data/running/{name}.{extension}"));
        let output = run(&object(&read("sil").unwrap()), "").stdout;
        assert_eq!(String::from_utf8(output).unwrap().trim(), read("expected").unwrap().trim());
    }
}

#[test]
fn c_calls_a_function_that_calls_c() {
    let text = "sil @scale : $@convention(c) (Builtin.Int8, Builtin.FPIEEE64) -> Builtin.FPIEEE64
        sil [ossa] @negated : $@convention(c) (Builtin.FPIEEE64) -> Builtin.FPIEEE64 {
        bb0(%x : $Builtin.FPIEEE64):
          %scale = function_ref @scale : $@convention(c) (Builtin.Int8, Builtin.FPIEEE64) -> Builtin.FPIEEE64
          %by = integer_literal $Builtin.Int8, -1
          %y = apply %scale(%by, %x) : $@convention(c) (Builtin.Int8, Builtin.FPIEEE64) -> Builtin.FPIEEE64
          return %y
        }";
    let c = r#"#include <stdio.h>
        double negated(double);
        double scale(signed char by, double x) { return by * x; }
        int main(void) { printf("%g", negated(2.5)); }"#;
    assert_eq!(run(&object(text), c).stdout, b"-2.5");
}

#[cfg(unix)]
#[test]
fn overlapping_dynamic_accesses_trap_unless_both_read() {
    let ends_well = |kind: &str| {
        let text = format!(
            "sil_global @g : $Builtin.Int64
            sil hidden [noinline] [ossa] @read : $@convention(thin) () -> () {{
            bb0:
              %g = global_addr @g : $*Builtin.Int64
              %access = begin_access [read] [dynamic] %g
              end_access %access
              %unit = tuple ()
              return %unit
            }}
            sil [ossa] @main : $@convention(thin) () -> () {{
            bb0:
              %g = global_addr @g : $*Builtin.Int64
              %access = begin_access [{kind}] [dynamic] %g
              %read = function_ref @read : $@convention(thin) () -> ()
              %unit = apply %read() : $@convention(thin) () -> ()
              end_access %access
              return %unit
            }}"
        );
        run(&object(&text), "").status.code()
    };
    assert_eq!(["read", "modify"].map(ends_well), [Some(0), None]);
}

/// `@sum` adds what `@small` and `@large` return, and `@last` reads a field. Only `@small` may be inlined.
fn module(small: u32, large: u32, fields: &str) -> String {
    let constant = |head: &str, value| {
        format!(
            "sil hidden {head} : $@convention(thin) () -> Builtin.Int32 {{
            bb0:
              %value = integer_literal $Builtin.Int32, {value}
              return %value
            }}\n"
        )
    };
    format!(
        "struct S {{ {fields}\n var last: Builtin.Int32 }}\n{}{}
        sil [ossa] @last : $@convention(c) (@inout S) -> Builtin.Int32 {{
        bb0(%s : $*S):
          %field = struct_element_addr %s, #S.last
          %value = load [trivial] %field
          return %value
        }}
        sil [ossa] @sum : $@convention(c) () -> Builtin.Int32 {{
        bb0:
          %small = function_ref @small : $@convention(thin) () -> Builtin.Int32
          %large = function_ref @large : $@convention(thin) () -> Builtin.Int32
          %a = apply %small() : $@convention(thin) () -> Builtin.Int32
          %b = apply %large() : $@convention(thin) () -> Builtin.Int32
          %sum = builtin \"add_Int32\"(%a, %b) : $Builtin.Int32
          return %sum
        }}",
        constant("[ossa] @small", small),
        constant("[noinline] [ossa] @large", large),
    )
}

#[test]
fn an_edit_compiles_a_caller_again_only_if_the_callee_is_inlined() {
    let mut driver = Driver::default().with_profiling();
    let mut compiled = |text: &str| {
        driver.set_text("test.sil", text);
        assert_eq!(driver.build().unwrap(), object(text));
        driver.take_recomputed().profile.executed.get("machine_code").copied()
    };
    assert_eq!(compiled(&module(1, 2, "")), Some(3));
    assert_eq!(compiled(&module(1, 3, "")), Some(1), "`@large`");
    assert_eq!(compiled(&module(4, 3, "")), Some(1), "`@sum`");
    assert_eq!(compiled(&module(4, 3, "var first: Builtin.Int32")), Some(1), "`@last`");
}

/// Witnesses, methods and `deinit`s are inlined into functions that do not name them.
#[test]
fn a_build_after_an_edit_to_any_literal_equals_a_fresh_one() {
    for (name, unused_literals) in [("dispatch", 0), ("values", 1)] {
        let mut text = fs::read_to_string(format!("test_data/running/{name}.sil")).unwrap();
        let mut driver = driver_of(Driver::default(), &text);
        let mut last = driver.build().unwrap();
        let literals = text.match_indices("integer_literal $Builtin.IntLiteral, ");
        let starts = Vec::from_iter(literals.map(|(at, found)| at + found.len()));
        let mut unchanged = 0;
        for start in starts.into_iter().rev() {
            text.insert(start, '1');
            driver.set_text("test.sil", &text);
            let next = driver.build().unwrap();
            assert!(next == object(&text), "at {start} of {name}");
            unchanged += usize::from(next == last);
            last = next;
        }
        assert_eq!(unchanged, unused_literals, "{name}");
    }
}

#[test]
fn threads_change_no_byte() {
    let text = fs::read_to_string("test_data/running/classes.sil").unwrap();
    let on = |threads| {
        let driver = Driver::default().with_threads(NonZeroUsize::new(threads).unwrap());
        driver_of(driver, &text).build().unwrap()
    };
    assert_eq!(on(1), on(4));
}

#[test]
fn cached_code_is_used_until_its_instructions_or_a_layout_change() {
    let folder = tempdir().unwrap();
    let compiled = |text: &str| {
        let cache = Cache::open(&folder).unwrap();
        let mut driver = driver_of(Driver::default().with_profiling().with_cache(cache), text);
        assert_eq!(driver.build().unwrap(), object(text));
        driver.take_recomputed().profile.executed.get("traced_compile").copied()
    };
    assert_eq!(compiled(&module(1, 2, "")), Some(3));
    assert_eq!(compiled(&module(1, 2, "")), None);
    assert_eq!(compiled(&module(1, 3, "")), Some(1), "`@large`");
    assert_eq!(compiled(&module(1, 3, "var first: Builtin.Int32")), Some(1), "`@last`");
}
