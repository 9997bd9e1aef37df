//! Boxed variables and the closures that capture them.

use crate::writer::{BOX, THIN, THROWS, Writer, sil};

/// Boxes, each made before a throwing call.
pub fn boxes_over_throws(w: &mut Writer<'_>, count: usize) {
    w.begin(THROWS, "");
    w.ladder(count, Writer::boxed, release);
}

/// Boxes that a local function gets, each made before a throwing call.
pub fn captured_boxes(w: &mut Writer<'_>, count: usize) {
    let ty = "(@guaranteed { var C }) -> ()";
    w.function("local", ty, &format!("%0 : @closureCapture @guaranteed {BOX}"));
    w.end();
    w.begin(THROWS, "");
    sil!(w, "%local = function_ref @local : {THIN} {ty}");
    let step = |w: &mut Writer<'_>, n| {
        w.boxed(n);
        sil!(w, "apply %local(%b{n}) : {THIN} {ty}");
    };
    w.ladder(count, step, release);
}

/// Five local functions, each of which calls the next with every one of its boxes left out in turn.
pub fn box_subsets(w: &mut Writer<'_>, count: usize) {
    let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let ty = format!("({}) -> ()", list(&|_| "@guaranteed { var C }".to_owned()));
    for level in 0..5 {
        w.function(
            format_args!("local{level}"),
            &ty,
            &list(&|n| format!("%b{n} : @guaranteed {BOX}")),
        );
        if level > 0 {
            sil!(w, "%f = function_ref @local{} : {THIN} {ty}", level - 1);
            sil!(w, "%other = apply undef() : {THIN} () -> @owned {{ var C }}");
            for left_out in 0..count {
                let arguments =
                    list(&|n| if n == left_out { "%other".to_owned() } else { format!("%b{n}") });
                sil!(w, "apply %f({arguments}) : {THIN} {ty}");
            }
            sil!(w, "destroy_value %other");
        }
        w.end();
    }
    w.begin("() -> ()", "");
    (0..count).for_each(|n| w.boxed(n));
    sil!(w, "%f = function_ref @local4 : {THIN} {ty}");
    sil!(w, "apply %f({}) : {THIN} {ty}", list(&|n| format!("%b{n}")));
    (0..count).rev().for_each(|n| release(w, n));
    w.end();
}

fn release(w: &mut Writer<'_>, n: usize) {
    sil!(w, "destroy_value %b{n}");
}
