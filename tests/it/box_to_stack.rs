//! Promotion of boxes, and specialization of the closures that capture them.

use expect_test::{Expect, expect};
use ossein::Pass;
use ossein::testing::Fixture;

fn fixture(text: &str) -> Fixture {
    Fixture::new(format!("class C {{}}\nstruct Key: ~Copyable {{ var c: C }}\n{text}"))
}

fn pass() -> [Pass; 1] {
    [Pass::BOX_TO_STACK]
}

#[track_caller]
fn check(text: &str, expect: Expect) {
    fixture(text).check_passes(&pass(), expect);
}

#[test]
fn the_last_release_frees_the_slot_and_nesting_is_kept() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (@owned C) -> () {
bb0(%c : @owned $C):
  %outer = alloc_stack $C
  %box = alloc_box ${ var C }, var, name "x"
  %marked = mark_uninitialized [var] %box
  %borrow = begin_borrow [lexical] %marked
  %x = project_box %borrow, 0
  assign %c to %x
  %copy = copy_value %borrow
  end_borrow %borrow
  dealloc_stack %outer
  cond_br undef, left, right
left:
  destroy_value %marked
  destroy_value %copy
  br exit
right:
  destroy_value %copy
  debug_step
  destroy_value %marked
  br exit
exit:
  %done = tuple ()
  return %done
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned C) -> () {
            bb0(%0 : @owned $C):
              %1 = alloc_stack $C
              %2 = alloc_stack [lexical] $C, var, name "x"
              %3 = mark_uninitialized [var] %2
              assign %0 to %3
              cond_br undef, bb1, bb2

            bb1:
              destroy_addr %3
              dealloc_stack %2
              dealloc_stack %1
              br bb3

            bb2:
              debug_step
              destroy_addr %3
              dealloc_stack %2
              dealloc_stack %1
              br bb3

            bb3:
              %15 = tuple ()
              return %15
            }
        "#]],
    );
}

const CAPTURE: &str = r#"
sil [ossa] @f : $@convention(thin) (@owned C) -> () {
bb0(%c : @owned $C):
  %box = alloc_box ${ var C }
  %x = project_box %box, 0
  store %c to [init] %x
  %function = function_ref @closure : $@convention(thin) (@guaranteed { var C }) -> ()
  %closure = partial_apply [callee_guaranteed] %function(%box) : $@convention(thin) (@guaranteed { var C }) -> ()
  %kept = move_value %closure
  apply %kept() : $@callee_guaranteed () -> () // call
  destroy_value %kept
  %done = tuple ()
  return %done
}
sil private [ossa] @closure : $@convention(thin) (@guaranteed { var C }) -> () {
bb0(%captured : @closureCapture @guaranteed ${ var C }):
  %y = project_box %captured, 0
  fix_lifetime %y
  %nothing = tuple ()
  return %nothing
}
"#;

fn boxes_left(text: &str) -> usize {
    let output = fixture(text).after(&pass());
    assert!(output.starts_with("sil"), "{output}");
    output.matches("alloc_box").count()
}

#[test]
fn a_variable_lives_as_long_as_the_closure_that_captures_it() {
    check(
        CAPTURE,
        expect![[r#"
        sil [ossa] @f : $@convention(thin) (@owned C) -> () {
        bb0(%0 : @owned $C):
          %1 = alloc_stack $C
          store %0 to [init] %1
          %3 = function_ref @closureTf0s_n : $@convention(thin) (@inout_aliasable C) -> ()
          %4 = partial_apply [callee_guaranteed] %3(%1) : $@convention(thin) (@inout_aliasable C) -> ()
          %5 = move_value %4
          %6 = apply %5() : $@callee_guaranteed () -> ()
          destroy_value %5
          destroy_addr %1
          dealloc_stack %1
          %10 = tuple ()
          return %10
        }

        sil private [ossa] @closure : $@convention(thin) (@guaranteed { var C }) -> () {
        bb0(%0 : @closureCapture @guaranteed ${ var C }):
          %1 = project_box %0, 0
          fix_lifetime %1
          %3 = tuple ()
          return %3
        }

        sil private [ossa] @closureTf0s_n : $@convention(thin) (@inout_aliasable C) -> () {
        bb0(%0 : @closureCapture $*C):
          fix_lifetime %0
          %2 = tuple ()
          return %2
        }
    "#]],
    );
}

#[test]
fn a_box_stays_if_its_closure_or_its_callee_lets_it_escape() {
    let calling_itself =
        "%again = function_ref @closure : $@convention(thin) (@guaranteed { var C }) -> ()
  apply %again(%captured) : $@convention(thin) (@guaranteed { var C }) -> ()";
    let edits = [
        ("apply %kept() : $@callee_guaranteed () -> ()", "fix_lifetime %kept"),
        ("fix_lifetime %y", "fix_lifetime %captured"),
        ("fix_lifetime %y", calling_itself),
    ];
    assert_eq!(edits.map(|(old, new)| boxes_left(&CAPTURE.replace(old, new))), [1, 1, 1]);
}

#[test]
fn a_closure_may_be_passed_to_a_function_that_only_calls_it() {
    let ty = "$@convention(thin) (@guaranteed @callee_guaranteed () -> ()) -> ()";
    let passing = format!("%run = function_ref @run : {ty}\n  apply %run(%kept) : {ty}");
    let caller = CAPTURE.replace("apply %kept() : $@callee_guaranteed () -> ()", &passing);
    let body = "{\nbb0(%0 : @guaranteed $@callee_guaranteed () -> ()):\n%1 = apply %0() : $@callee_guaranteed () -> ()\nreturn %1\n}";
    assert_eq!(
        [body, ""].map(|body| boxes_left(&format!("{caller}sil [ossa] @run : {ty} {body}\n"))),
        [0, 1]
    );
}

#[test]
fn the_marks_of_each_access_become_one_on_the_slot_which_debug_values_bypass() {
    let marked = "%m = mark_unresolved_non_copyable_value [assignable_but_not_consumable] %x\n  store %c to [init] %m\n  debug_value %x, let, name \"key\"";
    let read = "debug_value %y, let, name \"key\"\n  %n = mark_unresolved_non_copyable_value [no_consume_or_assign] %y\n  fix_lifetime %n";
    let text = CAPTURE.replace("store %c to [init] %x", marked).replace("fix_lifetime %y", read);
    check(
        &text.replace("var C", "let Key").replace("$C", "$Key").replace("@owned C", "@owned Key"),
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned Key) -> () {
            bb0(%0 : @owned $Key):
              %1 = alloc_stack $Key
              %2 = mark_unresolved_non_copyable_value [consumable_and_assignable] %1
              store %0 to [init] %2
              debug_value %1, let, name "key"
              %5 = function_ref @closureTf0s_n : $@convention(thin) (@inout_aliasable Key) -> ()
              %6 = partial_apply [callee_guaranteed] %5(%2) : $@convention(thin) (@inout_aliasable Key) -> ()
              %7 = move_value %6
              %8 = apply %7() : $@callee_guaranteed () -> ()
              destroy_value %7
              destroy_addr %2
              dealloc_stack %1
              %12 = tuple ()
              return %12
            }

            sil private [ossa] @closure : $@convention(thin) (@guaranteed { let Key }) -> () {
            bb0(%0 : @closureCapture @guaranteed ${ let Key }):
              %1 = project_box %0, 0
              debug_value %1, let, name "key"
              %3 = mark_unresolved_non_copyable_value [no_consume_or_assign] %1
              fix_lifetime %3
              %5 = tuple ()
              return %5
            }

            sil private [ossa] @closureTf0s_n : $@convention(thin) (@inout_aliasable Key) -> () {
            bb0(%0 : @closureCapture $*Key):
              %1 = mark_unresolved_non_copyable_value [no_consume_or_assign] %0
              debug_value %0, let, name "key"
              fix_lifetime %1
              %4 = tuple ()
              return %4
            }
        "#]],
    );
}

#[test]
fn the_last_copy_of_an_unmarked_noncopyable_value_becomes_a_move() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (@owned Key) -> @out Key {
bb0(%result : $*Key, %key : @owned $Key):
  %box = alloc_box ${ var Key }
  %borrowed = begin_borrow %box
  %self = project_box %borrowed, 0
  store %key to [init] %self
  copy_addr %self to [init] %result
  end_borrow %borrowed
  destroy_value %box
  unreachable
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned Key) -> @out Key {
            bb0(%0 : $*Key, %1 : @owned $Key):
              %2 = alloc_stack $Key
              store %1 to [init] %2
              copy_addr [take] %2 to [init] %0
              dealloc_stack %2
              unreachable
            }
        "#]],
    );
}

#[test]
fn an_edit_recomputes_only_what_it_reaches() {
    let after =
        |edit| fixture(CAPTURE).recomputed_after(&pass(), edit, |driver| _ = driver.check());
    let edits = [
        ("the same function", ["  %done =", "  debug_step\n  %done ="]),
        ("the closure, which still keeps the box", ["fix_lifetime %y", "debug_step"]),
        ("the closure, which now lets it escape", ["fix_lifetime %y", "fix_lifetime %captured"]),
        ("a comment", ["// call", "// run"]),
        ("a field of the class", ["class C {}", "class C { var next: C }"]),
    ];
    expect![[r#"
        the same function: [f] access_paths, box_to_stack, closure_ends, dead_end_blocks, local_boxes, ownership, parse_function, predecessors, rpo, source_version, uses, verify_structure
        the closure, which still keeps the box: [closure] access_paths, box_stays_in, box_to_stack x2, parse_function, rpo, source_version, specialized_closure, uses, verify_structure x2
        the closure, which now lets it escape: [closure, f] access_paths, box_stays_in, box_to_stack x2, local_boxes, parse_function, rpo, source_version, uses, verify_structure
        a comment: [] parse_function, source_version
        a field of the class: [] decl_head x2, outlines_under, type_decl, type_facts
    "#]]
        .assert_eq(&edits.map(|(what, edit)| format!("{what}: {}\n", after(edit))).concat());
}

/// How many boxes are left when `f` fills one, does `here`, and gives it to `g`, which gives it to
/// `h`, which does `there`. Each link is a direct call or a capture.
fn boxes_left_by_chain(is_direct: [bool; 2], here: &str, there: &str) -> usize {
    let ty = "$@convention(thin) (@guaranteed { var Pair }) -> ()";
    let link = |callee, is_direct| {
        let call = match is_direct {
            true => format!("apply %f(%box) : {ty}"),
            false => format!(
                "%copy = copy_value %box
                %closure = partial_apply [callee_guaranteed] %f(%copy) : {ty}
                apply %closure() : $@callee_guaranteed () -> ()
                destroy_value %closure"
            ),
        };
        format!("%f = function_ref @{callee} : {ty}\n{call}")
    };
    let access = |uses: &str| {
        let uses = uses.replace("; ", "\n");
        format!(
            "%access = begin_access [modify] [unknown] %x
            %m = mark_unresolved_non_copyable_value [assignable_but_not_consumable] %access
            {uses}
            end_access %access"
        )
    };
    let (head, end) = ("bb0(%box : @guaranteed ${ var Pair }):", "%r = tuple ()\nreturn %r\n}");
    boxes_left(&format!(
        "struct Pair: ~Copyable {{ var key: Key; var c: C }}
sil [ossa] @f : $@convention(thin) (@owned Pair) -> () {{
bb0(%0 : @owned $Pair):
%box = alloc_box ${{ var Pair }}
%x = project_box %box, 0
store %0 to [init] %x
{}\n{}\ndestroy_value %box\n{end}
sil private [ossa] @g : {ty} {{\n{head}\n{}\n{end}
sil private [ossa] @h : {ty} {{\n{head}\n%x = project_box %box, 0\n{}\n{end}\n",
        access(here),
        link("g", is_direct[0]),
        link("h", is_direct[1]),
        access(there),
    ))
}

#[test]
fn a_box_that_a_direct_call_gets_stays_if_its_value_may_be_consumed() {
    let eat = "%w = move_value %v; destroy_value %w";
    let temporary = "%t = alloc_stack $Pair; copy_addr %m to [init] %t";
    let uses = [
        (0, "%v = load [copy] %m; fix_lifetime %v; destroy_value %v".to_owned()),
        (0, format!("%p = struct_element_addr %m, #Pair.c; %v = load [copy] %p; {eat}")),
        (0, format!("{temporary}; destroy_addr %t; dealloc_stack %t")),
        (1, format!("%v = load [copy] %m; {eat}")),
        (1, "%v = load [take] %m; store %v to [init] %m".to_owned()),
        (1, format!("%p = struct_element_addr %m, #Pair.key; %v = load [copy] %p; {eat}")),
        (1, format!("{temporary}; %v = load [take] %t; {eat}; dealloc_stack %t")),
        (
            1,
            format!(
                "%b = load_borrow %m; %k = struct_extract %b, #Pair.key; %v = copy_value %k; {eat}; end_borrow %b"
            ),
        ),
    ];
    for (left, uses) in &uses {
        for (here, there) in [(uses.as_str(), ""), ("", uses.as_str())] {
            let chains = [[true, true], [true, false], [false, true], [false, false]];
            let found = chains.map(|chain| boxes_left_by_chain(chain, here, there));
            assert_eq!(found, [*left, *left, *left, 0], "here: {here}, there: {there}");
        }
    }
}

/// Three local functions, each of which calls the next with each of its boxes left out in turn.
fn subsets(count: usize) -> String {
    let ty =
        format!("$@convention(thin) ({}) -> ()", vec!["@guaranteed { var C }"; count].join(", "));
    let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..count).map(item)).join(", ");
    let params = list(&|n| format!("%b{n} : @guaranteed ${{ var C }}"));
    let mut text = "sil [ossa] @f : $@convention(thin) () -> () {\nbb0:\n".to_owned();
    text.extend((0..count).map(|n| format!("  %b{n} = alloc_box ${{ var C }}\n")));
    text += &format!("  %f = function_ref @local0 : {ty}\n");
    text += &format!("  apply %f({}) : {ty}\n  unreachable\n}}\n", list(&|n| format!("%b{n}")));
    for level in 0..3 {
        text += &format!("sil private [ossa] @local{level} : {ty} {{\nbb0({params}):\n");
        if level < 2 {
            text += &format!("  %f = function_ref @local{} : {ty}\n", level + 1);
            text += "  %other = apply undef() : $@convention(thin) () -> @owned { var C }\n";
            for out in 0..count {
                let args = list(&|n| if n == out { "%other".to_owned() } else { format!("%b{n}") });
                text += &format!("  apply %f({args}) : {ty}\n");
            }
        }
        text += "  unreachable\n}\n";
    }
    text
}

#[test]
fn a_closure_is_copied_for_each_set_of_boxes_up_to_a_limit() {
    let output = fixture(&subsets(4)).after(&pass());
    assert_eq!(output.matches("sil private [ossa] @local2Tf0").count(), 4 + 6);
    check(
        &subsets(23),
        expect![[r#"
        29: limit: moving the boxes of this call to the stack needs more than 256 copies of `@local2`
    "#]],
    );
}

#[test]
fn a_copy_takes_no_name_that_a_function_or_a_global_has() {
    let taken =
        "sil @closureTf0s_n : $@convention(thin) () -> ()\nsil_global @closureTf0s_n_1 : $C\n";
    let output = fixture(&format!("{CAPTURE}{taken}")).after(&pass());
    assert!(output.contains("function_ref @closureTf0s_n_2 "), "{output}");
    assert!(output.contains("sil private [ossa] @closureTf0s_n_2 "), "{output}");
}

#[test]
fn a_variable_outlives_its_box_while_an_endless_loop_calls_the_closure() {
    let endless = CAPTURE
        .replace("%function(%box)", "%function(%copy)")
        .replace("  %function =", "  %copy = copy_value %box\n  %function =")
        .replace("  apply %kept()", "  destroy_value %box\n  br again\nagain:\n  apply %kept()")
        .replace("  destroy_value %kept\n  %done = tuple ()\n  return %done", "  br again");
    let output = fixture(&endless).after(&pass());
    assert!(output.contains("alloc_stack") && !output.contains("destroy_addr"), "{output}");
}

#[test]
fn a_slot_stays_under_stack_memory_whose_pointer_is_moved_into_a_variable() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (Builtin.Word) -> () {
bb0(%size : $Builtin.Word):
  %box = alloc_box ${ var Builtin.Word }
  %memory = builtin "stackAlloc"(%size, %size, %size) : $Builtin.RawPointer
  %pointer = move_value [var_decl] %memory
  dealloc_box %box
  %done = builtin "stackDealloc"(%pointer) : $()
  return %done
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (Builtin.Word) -> () {
            bb0(%0 : $Builtin.Word):
              %1 = alloc_stack $Builtin.Word
              %2 = builtin "stackAlloc"(%0, %0, %0) : $Builtin.RawPointer
              %3 = move_value [var_decl] %2
              %4 = builtin "stackDealloc"(%3) : $()
              dealloc_stack %1
              return %4
            }
        "#]],
    );
}
