//! Many declarations, and deep ones.

use crate::writer::{Writer, sil};

/// Many structs, each with a function.
pub fn many_types(w: &mut Writer<'_>, count: usize) {
    for n in 0..count {
        w.nominal(&format!("struct S{n}"), ["c: C"]);
        w.function(
            format_args!("f{n}"),
            &format!("(@owned S{n}) -> ()"),
            &format!("%0 : @owned $S{n}"),
        );
        sil!(w, "destroy_value %0");
        w.end();
    }
}

/// A line of subclasses, each cast to the root.
pub fn deep_classes(w: &mut Writer<'_>, count: usize) {
    sil!(w, "class D0 {{}}");
    for n in 1..count {
        sil!(w, "class D{n} : D{} {{}}", n - 1);
        w.function(
            format_args!("f{n}"),
            &format!("(@owned D{n}) -> @owned D0"),
            &format!("%0 : @owned $D{n}"),
        );
        sil!(w, "%1 = upcast %0 to $D0\nreturn %1\n}}");
    }
}

/// A line of protocols, each with a generic function.
pub fn deep_protocols(w: &mut Writer<'_>, count: usize) {
    sil!(w, "protocol P0 {{ associatedtype A }}");
    for n in 1..count {
        sil!(w, "protocol P{n} : P{} {{}}", n - 1);
        w.function(format_args!("f{n}"), &format!("<T where T : P{n}> (@in T) -> ()"), "%0 : $*T");
        sil!(w, "%1 = alloc_stack $T.A\ndealloc_stack %1\ndestroy_addr %0");
        w.end();
    }
}

/// Pairs of protocols that each inherit both of the pair before.
pub fn protocol_dag(w: &mut Writer<'_>, count: usize) {
    sil!(w, "protocol P0 {{ associatedtype A }}\nprotocol Q0 {{}}");
    for n in 0..count {
        sil!(w, "protocol P{0} : P{n}, Q{n} {{}}\nprotocol Q{0} : P{n}, Q{n} {{}}", n + 1);
    }
    let ty = format!("<T where T : P{count}> (@in T, @in T.A, @in any Q{count}) -> ()");
    w.function("f", &ty, &format!("%0 : $*T, %1 : $*T.A, %2 : $*any Q{count}"));
    (0..3).for_each(|n| sil!(w, "destroy_addr %{n}"));
    w.end();
}

/// Each struct holds two of the one before.
pub fn struct_dag(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct S0", ["c: C"]);
    for n in 0..count {
        w.nominal(&format!("struct S{}", n + 1), [format!("a: S{n}"), format!("b: S{n}")]);
    }
    variable_of(w, &format!("S{count}"));
}

/// Each generic struct holds the one before twice, with different arguments.
pub fn generic_fanout(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct S0<T>", ["c: T"]);
    sil!(w, "struct L<T> {{}}\nstruct R<T> {{}}");
    for n in 0..count {
        w.nominal(
            &format!("struct S{}<T>", n + 1),
            [format!("a: S{n}<L<T>>"), format!("b: S{n}<R<T>>")],
        );
    }
    variable_of(w, &format!("S{count}<C>"));
}

fn variable_of(w: &mut Writer<'_>, ty: &str) {
    w.begin(&format!("(@in {ty}) -> ()"), &format!("%0 : $*{ty}"));
    sil!(w, "%s0 = alloc_stack ${ty}\n%m0 = mark_uninitialized [var] %s0");
    sil!(w, "copy_addr [take] %0 to [init] %m0");
    w.free(0);
    w.end();
}
