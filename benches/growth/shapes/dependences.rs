//! `~Escapable` values and their sources, for the check of lifetime dependence.

use crate::writer::{THIN, Writer, call, sil};

const VIEW: &str = "(@guaranteed C) -> @lifetime(borrow 0) @owned View";
const REST: &str = "(@guaranteed View) -> @lifetime(copy 0) @owned View";
const AGAIN: &str = "(@guaranteed View) -> @lifetime(borrow 0) @owned View";

/// Opens a function whose source is the `inout` parameter `%0`.
fn begin(w: &mut Writer<'_>, result: &str) {
    w.nominal("struct View : ~Escapable", ["size: Builtin.Int64"]);
    w.begin(&format!("(@inout C) -> {result}"), "%0 : $*C");
}

/// Makes the view `%v{n}` of the source, under an access that ends too early.
fn view(w: &mut Writer<'_>, n: usize) {
    sil!(
        w,
        "%a{n} = begin_access [read] [unknown] %0\n%l{n} = load [copy] %a{n}\nend_access %a{n}"
    );
    sil!(w, "%v{n} = apply undef(%l{n}) : {THIN} {VIEW}\ndestroy_value %l{n}");
}

fn look(w: &mut Writer<'_>, view: &str) {
    sil!(w, "apply undef({view}) : {THIN} (@guaranteed View) -> ()");
}

/// Replaces the view `%v{n}` with the next one.
fn advance(w: &mut Writer<'_>, n: usize) {
    sil!(w, "%v{} = apply undef(%v{n}) : {THIN} {REST}\ndestroy_value %v{n}", n + 1);
}

/// Each view takes over the source of the one before, and is used in a diamond.
pub fn inherited_views(w: &mut Writer<'_>, count: usize) {
    begin(w, "()");
    view(w, 0);
    for n in 0..count {
        w.diamond(n, |w| look(w, &format!("%v{n}")));
        advance(w, n);
    }
    sil!(w, "destroy_value %v{count}");
    w.end();
}

/// The same chain, where each view may be returned.
pub fn returned_views(w: &mut Writer<'_>, count: usize) {
    begin(w, "@lifetime(borrow 0) @owned View");
    view(w, 0);
    for n in 0..count {
        w.fork(n);
        sil!(w, "br exit(%v{n})\nno{n}:");
        advance(w, n);
    }
    sil!(w, "br exit(%v{count})\nexit(%r : @owned $View):\nreturn %r\n}}");
}

/// Each view borrows the one before, so every scope is widened to the end.
pub fn borrowed_views(w: &mut Writer<'_>, count: usize) {
    begin(w, "()");
    view(w, 0);
    for n in 0..count {
        sil!(w, "%b{n} = begin_borrow %v{n}");
        sil!(w, "%v{} = apply undef(%b{n}) : {THIN} {AGAIN}\nend_borrow %b{n}", n + 1);
        w.diamond(n, |w| look(w, &format!("%v{}", n + 1)));
    }
    (0..=count).rev().for_each(|n| sil!(w, "destroy_value %v{n}"));
    w.end();
}

/// Views that are all in use at once, each with an access of its own.
pub fn live_views(w: &mut Writer<'_>, count: usize) {
    begin(w, "()");
    (0..count).for_each(|n| view(w, n));
    for n in 0..count {
        w.diamond(n, |w| look(w, &format!("%v{n}")));
        sil!(w, "destroy_value %v{n}");
    }
    w.end();
}

/// Views of one constant and through one borrow, which one variable holds in turn.
pub fn views_of_one_scope(w: &mut Writer<'_>, count: usize) {
    begin(w, "()");
    sil!(w, "%o = {}\n%k = move_value [var_decl] %o\n%b = begin_borrow %k", call("make", ""));
    (0..=count).for_each(|n| sil!(w, "%v{n} = apply undef(%b) : {THIN} {VIEW}"));
    sil!(w, "end_borrow %b\n%s = alloc_stack $View, var, name \"s\"\nstore %v{count} to [init] %s");
    for n in 0..count {
        w.diamond(n, |w| sil!(w, "%w{n} = copy_value %v{n}\nstore %w{n} to [assign] %s"));
        sil!(w, "destroy_value %v{n}\n%x{n} = load [copy] %s");
        look(w, &format!("%x{n}"));
        sil!(w, "destroy_value %x{n}");
    }
    sil!(w, "destroy_addr %s\ndealloc_stack %s\ndestroy_value %k");
    w.end();
}
