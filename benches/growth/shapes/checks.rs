//! Accesses that are open together, closures that stay, and paths that cannot run.

use crate::writer::{THIN, THROWS, Writer, sil};

const CAPTURES: &str = "(@inout_aliasable C) -> ()";
const ESCAPING: &str = "@callee_guaranteed () -> ()";
const NOESCAPE: &str = "@noescape @callee_guaranteed () -> ()";

/// Variables that are all being read, while a local function reads each of them too.
pub fn open_accesses(w: &mut Writer<'_>, count: usize) {
    reader(w, "local", None);
    w.begin("() -> ()", "");
    sil!(w, "%local = function_ref @local : {THIN} {CAPTURES}");
    for n in 0..count {
        open(w, n, "read");
        w.diamond(n, |w| sil!(w, "apply %local(%m{n}) : {THIN} {CAPTURES}"));
    }
    (0..count).rev().for_each(|n| close(w, n));
    w.end();
}

/// The fields of one struct, all being changed at once.
pub fn open_fields(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Wide", (0..count).map(|n| format!("f{n}: C")));
    w.begin("(@inout Wide) -> ()", "%wide : $*Wide");
    for n in 0..count {
        sil!(w, "%a{n} = begin_access [modify] [unknown] %wide");
        sil!(w, "%f{n} = struct_element_addr %a{n}, #Wide.f{n}");
        w.assign(&format!("%v{n}"), &format!("%f{n}"));
    }
    (0..count).rev().for_each(|n| sil!(w, "end_access %a{n}"));
    w.end();
}

/// A local function that reads every other field of a struct, and is called while each of the rest changes.
pub fn wide_closure(w: &mut Writer<'_>, count: usize) {
    let ty = "(@inout_aliasable Wide) -> ()";
    let access = |w: &mut Writer<'_>, kind, n| {
        sil!(w, "%a{n} = begin_access [{kind}] [unknown] %wide");
        sil!(w, "%f{n} = struct_element_addr %a{n}, #Wide.f{n}");
    };
    w.nominal("struct Wide", (0..count).map(|n| format!("f{n}: C")));
    w.function("local", ty, "%wide : $*Wide");
    for n in (0..count).step_by(2) {
        access(w, "read", n);
        sil!(w, "end_access %a{n}");
    }
    w.end();
    w.begin("(@inout Wide) -> ()", "%wide : $*Wide");
    sil!(w, "%local = function_ref @local : {THIN} {ty}");
    for n in 0..count {
        access(w, if n % 2 == 0 { "read" } else { "modify" }, n);
        sil!(w, "apply %local(%wide) : {THIN} {ty}\nend_access %a{n}");
    }
    w.end();
}

/// Accesses, each begun before a throwing call.
pub fn accesses_over_throws(w: &mut Writer<'_>, count: usize) {
    w.begin(THROWS, "");
    w.ladder(count, |w, n| open(w, n, "modify"), close);
}

/// Local functions, each of which calls the next while it reads their capture. The last calls the first.
pub fn closure_ring(w: &mut Writer<'_>, count: usize) {
    (0..count).for_each(|n| reader(w, &format!("local{n}"), Some((n + 1) % count)));
}

/// A closure inside a closure inside a closure, of which the outermost is called during an access.
pub fn wrapped_closures(w: &mut Writer<'_>, count: usize) {
    let wraps = format!("(@guaranteed {NOESCAPE}, @inout_aliasable C) -> ()");
    w.function("wrapper", &wraps, &format!("%inner : @guaranteed ${NOESCAPE}, %x : $*C"));
    w.end();
    w.begin(
        &format!("(@guaranteed {NOESCAPE}, @inout C) -> ()"),
        &format!("%n0 : @guaranteed ${NOESCAPE}, %x : $*C"),
    );
    sil!(w, "%wrapper = function_ref @wrapper : {THIN} {wraps}");
    for n in 1..=count {
        sil!(w, "%copy{n} = copy_value %n{}", n - 1);
        sil!(
            w,
            "%e{n} = partial_apply [callee_guaranteed] %wrapper(%copy{n}, %x) : {THIN} {wraps}"
        );
        sil!(w, "%n{n} = convert_escape_to_noescape [not_guaranteed] %e{n} to ${NOESCAPE}");
    }
    sil!(
        w,
        "%a = begin_access [modify] [unknown] %x\napply %n{count}() : ${NOESCAPE}\nend_access %a"
    );
    (1..=count).rev().for_each(|n| sil!(w, "destroy_value %n{n}\ndestroy_value %e{n}"));
    w.end();
}

/// Closures over one variable, each of which may take the place of those before it.
pub fn merged_closures(w: &mut Writer<'_>, count: usize) {
    reader(w, "local", None);
    w.begin("(@inout C) -> ()", "%x : $*C");
    sil!(w, "%local = function_ref @local : {THIN} {CAPTURES}");
    let make = format!("partial_apply [callee_guaranteed] %local(%x) : {THIN} {CAPTURES}");
    sil!(w, "%e0 = {make}");
    for n in 0..count {
        w.fork(n);
        sil!(w, "destroy_value %e{n}\n%new{n} = {make}\nbr join{n}(%new{n})");
        sil!(w, "no{n}:\nbr join{n}(%e{n})\njoin{n}(%e{} : @owned ${ESCAPING}):", n + 1);
    }
    sil!(w, "%n = convert_escape_to_noescape [not_guaranteed] %e{count} to ${NOESCAPE}");
    sil!(w, "%a = begin_access [read] [unknown] %x\napply %n() : ${NOESCAPE}\nend_access %a");
    sil!(w, "destroy_value %n\ndestroy_value %e{count}");
    w.end();
}

/// Flags that are all set at the start. Each guards a path that has no result.
pub fn constant_conditions(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> Builtin.Int1", "");
    sil!(w, "%true = integer_literal $Builtin.Int1, -1");
    for n in 0..count {
        sil!(w, "%s{n} = alloc_stack $Builtin.Int1\nstore %true to [trivial] %s{n}");
    }
    for n in 0..count {
        sil!(w, "%l{n} = load [trivial] %s{n}\ncond_br %l{n}, yes{n}, no{n}");
        sil!(w, "no{n}:\nunreachable\nyes{n}:");
    }
    (0..count).rev().for_each(|n| sil!(w, "dealloc_stack %s{n}"));
    sil!(w, "return %true\n}}");
}

/// A local function that reads its capture, and meanwhile calls the one with this number.
fn reader(w: &mut Writer<'_>, name: &str, next: Option<usize>) {
    w.function(name, CAPTURES, "%x : @closureCapture $*C");
    sil!(w, "%a = begin_access [read] [unknown] %x");
    if let Some(next) = next {
        sil!(w, "%f = function_ref @local{next} : {THIN} {CAPTURES}");
        sil!(w, "apply %f(%x) : {THIN} {CAPTURES}");
    }
    sil!(w, "end_access %a");
    w.end();
}

/// Begins an access to a new variable.
fn open(w: &mut Writer<'_>, n: usize, kind: &str) {
    w.variable(n);
    w.assign(&format!("%v{n}"), &format!("%m{n}"));
    sil!(w, "%a{n} = begin_access [{kind}] [unknown] %m{n}");
}

fn close(w: &mut Writer<'_>, n: usize) {
    sil!(w, "end_access %a{n}");
    w.free(n);
}
