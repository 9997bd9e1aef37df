//! Noncopyable values and `consume`, for the move-only checker.

use crate::writer::{THIN, Writer, call, sil};

const MARK: &str = "mark_unresolved_non_copyable_value [consumable_and_assignable]";

/// A noncopyable struct that loses a field and is replaced in each of a row of diamonds.
pub fn partial_moves(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Keys : ~Copyable", ["a: Key", "b: Key"]);
    w.begin("(@inout Keys) -> ()", "%0 : $*Keys");
    sil!(w, "%m = {MARK} %0");
    for n in 0..count {
        w.diamond(n, |w| {
            sil!(w, "%d{n} = begin_access [deinit] [static] %m");
            sil!(w, "%f{n} = struct_element_addr %d{n}, #Keys.a");
            sil!(w, "%o{n} = load [copy] %f{n}\nend_access %d{n}");
            sil!(w, "%t{n} = apply undef(%o{n}) : {THIN} (@owned Key) -> @owned Keys");
            sil!(w, "%w{n} = begin_access [modify] [static] %m");
            sil!(w, "assign %t{n} to %w{n}\nend_access %w{n}");
        });
    }
    w.end();
}

/// Noncopyable variables that are all live at once, each consumed on one side of a diamond.
pub fn live_keys(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    (0..count).for_each(|n| w.key(n));
    (0..count).for_each(|n| w.diamond(n, |w| w.consume(n, &format!("%m{n}"))));
    (0..count).rev().for_each(|n| w.free(n));
    w.end();
}

/// A noncopyable struct that is read whole many times, and then loses each field.
pub fn key_fields_and_reads(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Wide : ~Copyable", (0..count).map(|n| format!("f{n}: Key")));
    w.begin("(@in Wide) -> ()", "%0 : $*Wide");
    sil!(w, "%m = {MARK} %0");
    (0..count).for_each(|_| sil!(w, "apply undef(%m) : {THIN} (@in_guaranteed Wide) -> ()"));
    for n in 0..count {
        sil!(w, "%f{n} = struct_element_addr %m, #Wide.f{n}");
        w.consume(n, &format!("%f{n}"));
    }
    sil!(w, "destroy_addr %m");
    w.end();
}

/// Copyable constants that are all live at once, each given to `consume` in a diamond.
pub fn consumed_lets(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    for n in 0..count {
        sil!(w, "%a{n} = {}\n%v{n} = move_value [lexical] [var_decl] %a{n}", call("make", ""));
        sil!(w, "debug_value %v{n}, let, name \"v{n}\"");
    }
    for n in 0..count {
        w.diamond(n, |w| {
            sil!(w, "%w{n} = copy_value %v{n}\n%t{n} = move_value [allows_diagnostics] %w{n}");
            sil!(w, "destroy_value %t{n}");
        });
    }
    (0..count).rev().for_each(|n| sil!(w, "destroy_value %v{n}"));
    w.end();
}

/// Loops within loops, around one variable and one noncopyable one.
pub fn nested_loops(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    w.variable(0);
    w.key(1);
    (0..count).for_each(|n| sil!(w, "br head{n}\nhead{n}:"));
    w.assign("%a", "%m0");
    w.consume(1, "%m1");
    sil!(w, "%k = {}\nassign %k to %m1", call("key", ""));
    for n in (0..count).rev() {
        w.fork(n);
        sil!(w, "br head{n}\nno{n}:");
    }
    w.free(1);
    w.free(0);
    w.end();
}

/// A noncopyable struct that is filled, has another field read, and is consumed, over and over.
pub fn refilled_wide_key(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Wide : ~Copyable", (0..count).map(|n| format!("f{n}: Key")));
    w.begin("() -> ()", "");
    sil!(w, "%s = alloc_stack $Wide\n%m = {MARK} %s");
    for n in 0..=count {
        sil!(w, "%v{n} = apply undef() : {THIN} () -> @owned Wide");
        sil!(w, "store %v{n} to [{}] %m", if n == 0 { "init" } else { "assign" });
        if n < count {
            sil!(w, "%f{n} = struct_element_addr %m, #Wide.f{n}");
            sil!(w, "apply undef(%f{n}) : {THIN} (@in_guaranteed Key) -> ()");
            sil!(w, "%w{n} = load [copy] %m\napply undef(%w{n}) : {THIN} (@owned Wide) -> ()");
            sil!(w, "br next{n}\nnext{n}:");
        }
    }
    sil!(w, "destroy_addr %m\ndealloc_stack %s");
    w.end();
}

/// A borrow of a noncopyable value with many uses of one field, and a way out after each.
pub fn guards_in_a_borrow(w: &mut Writer<'_>, count: usize) {
    w.nominal("class Owned", ["size: Builtin.Word"]);
    w.nominal("struct Owner : ~Copyable", ["owned: Owned"]);
    w.begin("(@owned Owner) -> ()", "%0 : @owned $Owner");
    sil!(w, "%m = {MARK} %0\n%b = begin_borrow %m");
    for n in 0..count {
        sil!(w, "%o{n} = struct_extract %b, #Owner.owned");
        sil!(w, "%a{n} = ref_element_addr %o{n}, #Owned.size\n%s{n} = load [trivial] %a{n}");
        sil!(w, "cond_br undef, leave{n}, next{n}\nleave{n}:\nend_borrow %b\nbr out\nnext{n}:");
    }
    sil!(w, "end_borrow %b\nbr out\nout:\ndestroy_value %m");
    w.end();
}
