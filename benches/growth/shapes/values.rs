//! SSA values, for borrow scopes, destroy hoisting and address lowering.

use crate::writer::{THIN, THROWS, Writer, call, sil};

/// One borrow, handed from phi to phi.
pub fn reborrows(w: &mut Writer<'_>, count: usize) {
    w.begin("(@owned C) -> ()", "%0 : @owned $C");
    sil!(w, "%r0 = begin_borrow %0");
    for n in 1..=count {
        sil!(w, "br next{n}(%r{})\nnext{n}(%r{n} : @reborrow @guaranteed $C):", n - 1);
        w.use_value(&format!("%r{n}"));
    }
    sil!(w, "end_borrow %r{count}\ndestroy_value %0");
    w.end();
}

/// A chain of guaranteed phis, each of which may take another borrow.
pub fn forwarding_phis(w: &mut Writer<'_>, count: usize) {
    w.begin("(@guaranteed C) -> ()", "%p0 : @guaranteed $C");
    (0..count).for_each(|n| sil!(w, "%b{n} = begin_borrow %p0"));
    for n in 0..count {
        w.fork(n);
        sil!(w, "%q{n} = unchecked_ref_cast %b{n} to $C\nbr join{n}(%q{n})");
        sil!(w, "no{n}:\n%r{n} = unchecked_ref_cast %p{n} to $C\nbr join{n}(%r{n})");
        sil!(w, "join{n}(%p{} : @guaranteed $C):", n + 1);
    }
    w.use_value(&format!("%p{count}"));
    (0..count).for_each(|n| sil!(w, "end_borrow %b{n}"));
    w.end();
}

/// A value that is used at once, and a copy that will outlive it, so that its destroy can be hoisted.
fn copied(w: &mut Writer<'_>, n: usize) {
    sil!(w, "%v{n} = {}\n%w{n} = copy_value %v{n}", call("make", ""));
    w.use_value(&format!("%v{n}"));
}

/// Copied values that are all destroyed at the very end, with some code after each.
fn copies_over(w: &mut Writer<'_>, count: usize, between: impl Fn(&mut Writer<'_>, usize)) {
    w.begin("() -> ()", "");
    for n in 0..count {
        copied(w, n);
        between(w, n);
    }
    for name in ["v", "w"] {
        (0..count).for_each(|n| sil!(w, "destroy_value %{name}{n}"));
    }
    w.end();
}

pub fn copies_in_a_block(w: &mut Writer<'_>, count: usize) {
    copies_over(w, count, |_, _| {});
}

pub fn copies_over_diamonds(w: &mut Writer<'_>, count: usize) {
    copies_over(w, count, |w, n| w.diamond(n, |_| {}));
}

pub fn copies_over_loops(w: &mut Writer<'_>, count: usize) {
    copies_over(w, count, |w, n| {
        sil!(w, "br head{n}\nhead{n}:");
        w.fork(n);
        sil!(w, "br head{n}\nno{n}:");
    });
}

pub fn copies_over_traps(w: &mut Writer<'_>, count: usize) {
    copies_over(w, count, |w, n| {
        w.fork(n);
        sil!(w, "unreachable\nno{n}:");
    });
}

pub fn copies_over_throws(w: &mut Writer<'_>, count: usize) {
    w.begin(THROWS, "");
    w.ladder(count, copied, |w, n| sil!(w, "destroy_value %v{n}\ndestroy_value %w{n}"));
}

/// A generic value that flows through a row of diamonds.
pub fn opaque_phis(w: &mut Writer<'_>, count: usize) {
    w.begin("<T> (@in T) -> @out T", "%p0 : @owned $T");
    for n in 0..count {
        w.fork(n);
        sil!(w, "%q{n} = apply undef<T>(%p{n}) : {THIN} <T> (@in T) -> @out T\nbr join{n}(%q{n})");
        sil!(w, "no{n}:\nbr join{n}(%p{n})\njoin{n}(%p{} : @owned $T):", n + 1);
    }
    sil!(w, "return %p{count}\n}}");
}

/// Generic values, each made before a throwing call.
pub fn opaque_over_throws(w: &mut Writer<'_>, count: usize) {
    w.begin("<T> (@in_guaranteed T) -> @error any Error", "%0 : @guaranteed $T");
    w.ladder(
        count,
        |w, n| sil!(w, "%v{n} = {}", call("dup", "%0")),
        |w, n| sil!(w, "destroy_value %v{n}"),
    );
}

/// The loadable parts of a generic value, all borrowed over a row of diamonds.
pub fn opaque_parts(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Tagged<T>", ["value: T", "tag: C"]);
    w.begin("<T> (@in_guaranteed Tagged<T>) -> ()", "%0 : @guaranteed $Tagged<T>");
    (0..count).for_each(|n| sil!(w, "%v{n} = struct_extract %0, #Tagged.tag"));
    (0..count).for_each(|n| w.diamond(n, |w| w.use_value(&format!("%v{n}"))));
    w.end();
}
