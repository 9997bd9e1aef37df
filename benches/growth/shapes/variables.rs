//! Variables in memory, for definite initialization and the verifier.

use crate::writer::{Writer, sil};

/// A row of diamonds, each with a variable of its own that is initialized on one side only.
pub fn short_variables(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    for n in 0..count {
        w.variable(n);
        w.diamond(n, |w| w.assign(&format!("%a{n}"), &format!("%m{n}")));
        w.assign(&format!("%b{n}"), &format!("%m{n}"));
        read_and_free(w, n);
    }
    w.end();
}

/// Variables that are all declared first, and then initialized in a diamond each.
pub fn live_variables(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    (0..count).for_each(|n| w.variable(n));
    (0..count).for_each(|n| w.diamond(n, |w| w.assign(&format!("%a{n}"), &format!("%m{n}"))));
    (0..count).rev().for_each(|n| w.free(n));
    w.end();
}

/// `while` within `while`, each with a variable of its own.
pub fn nested_whiles(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    for n in 0..count {
        sil!(w, "br head{n}\nhead{n}:");
        w.fork(n);
        w.variable(n);
        w.assign(&format!("%a{n}"), &format!("%m{n}"));
    }
    for n in (0..count).rev() {
        w.free(n);
        sil!(w, "br head{n}\nno{n}:");
    }
    w.end();
}

/// A struct's initializer that may set each field, and then sets it.
pub fn conditional_fields(w: &mut Writer<'_>, count: usize) {
    w.nominal("struct Wide", (0..count).map(|n| format!("f{n}: C")));
    w.begin("() -> @owned Wide", "");
    sil!(w, "%s = alloc_stack $Wide, var, name \"self\"\n%m = mark_uninitialized [rootself] %s");
    for n in 0..count {
        sil!(w, "%f{n} = struct_element_addr %m, #Wide.f{n}");
        w.diamond(n, |w| w.assign(&format!("%a{n}"), &format!("%f{n}")));
        w.assign(&format!("%b{n}"), &format!("%f{n}"));
    }
    sil!(w, "%r = load [copy] %m\ndestroy_addr %m\ndealloc_stack %s\nreturn %r\n}}");
}

/// An enum with many cases, and a switch that sets a variable in each.
pub fn wide_switch(w: &mut Writer<'_>, count: usize) {
    sil!(w, "enum Wide {{");
    (0..count).for_each(|n| sil!(w, "case c{n}(C)"));
    sil!(w, "}}");
    w.begin("(@owned Wide) -> ()", "%0 : @owned $Wide");
    w.variable(0);
    sil!(w, "switch_enum %0");
    (0..count).for_each(|n| sil!(w, ", case #Wide.c{n}!enumelt: on{n}"));
    (0..count).for_each(|n| sil!(w, "on{n}(%v{n} : @owned $C):\nassign %v{n} to %m0\nbr end"));
    sil!(w, "end:");
    w.free(0);
    w.end();
}

/// Slots that each hold `nil` over a row of diamonds, and are freed without a destroy.
pub fn empty_optionals(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    for n in 0..count {
        sil!(w, "%s{n} = alloc_stack $Optional<C>\ninject_enum_addr %s{n}, #Optional.none!enumelt");
    }
    (0..count).for_each(|n| w.diamond(n, |_| {}));
    (0..count).rev().for_each(|n| sil!(w, "dealloc_stack %s{n}"));
    w.end();
}

/// Many functions with an error each.
pub fn errors_drawn(w: &mut Writer<'_>, count: usize) {
    for n in 0..count {
        w.function(format_args!("f{n}"), "() -> ()", "");
        w.variable(n);
        read_and_free(w, n);
        w.end();
    }
}

/// One function with many errors.
pub fn errors_as_json(w: &mut Writer<'_>, count: usize) {
    w.begin("() -> ()", "");
    for n in 0..count {
        w.variable(n);
        read_and_free(w, n);
    }
    w.end();
}

fn read_and_free(w: &mut Writer<'_>, n: usize) {
    sil!(w, "%l{n} = load [copy] %m{n}\ndestroy_value %l{n}");
    w.free(n);
}
