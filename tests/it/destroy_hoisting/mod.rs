//! The pass `destroy-hoisting`.

mod model;

use expect_test::{Expect, expect};
use ossein::Pass;
use ossein::testing::Fixture;

const PRELUDE: &str = "
import Builtin
class C { @_hasStorage var next: C }
struct One { var a: C }
struct Two { var a: C
  var b: C }
sil_global @global : $C
sil @call : $@convention(thin) () -> ()
";

fn passes() -> [Pass; 1] {
    [Pass::DESTROY_HOISTING]
}

/// `CALL` stands for a call of `%call`.
fn fixture(params: &str, blocks: &str) -> Fixture {
    let blocks = blocks.replace("CALL", "apply %call() : $@convention(thin) () -> ()");
    let header = format!("sil [ossa] @f : $@convention(thin) ({params}) -> ()");
    Fixture::new(format!("{PRELUDE}{header} {{\n{blocks}\n}}\n"))
}

/// Shows the opcodes of the output, a block to a line, with the operand of each destroy.
#[track_caller]
fn check(params: &str, blocks: &str, expect: Expect) {
    let output = fixture(params, blocks).after(&passes());
    assert!(output.starts_with("sil "), "{output}");
    let words = output.lines().skip(1).filter_map(|line| match line.trim() {
        line if line.starts_with("bb") => Some(format!("\n{}:", line.split(['(', ':']).next()?)),
        line if line.starts_with("destroy_value") => Some(format!(" <{}>", &line[14..])),
        line if line.starts_with('}') => None,
        line => Some(format!(" {}", line.rsplit(" = ").next()?.split_whitespace().next()?)),
    });
    expect.assert_eq(words.collect::<String>().trim_start());
}

/// Checks a function that starts by making an object `%v` and its `%copy`.
#[track_caller]
fn check_copied(rest: &str, expect: Expect) {
    let start = "bb0:
        %call = function_ref @call : $@convention(thin) () -> ()
        %v = alloc_ref $C
        %copy = copy_value %v";
    check("", &format!("{start}{rest}"), expect);
}

#[test]
fn an_edit_reruns_the_pass_on_the_edited_function_alone() {
    let blocks = "bb0:\n %v = alloc_ref $C\n %w = copy_value %v\n fix_lifetime %w
        destroy_value %v\n destroy_value %w\n %r = tuple ()\n return %r\n}
        sil [ossa] @g : $@convention(thin) () -> () {\nbb0:\n unreachable";
    let after = |edit| {
        fixture("", blocks)
            .recomputed_after(&passes(), edit, |driver| assert_eq!(driver.check(), []))
    };
    expect!["[f] dead_end_blocks, hoist_destroys, interior_liveness, lent_values, lexical_values, liveness, ownership, parse_function, predecessors, program_points, rpo, uses, verify_structure"].assert_eq(&after(["fix_lifetime %w", "fix_lifetime %v"]));
    expect!["[g] dominators, hoist_destroys, parse_function, predecessors, source_version, verify_structure"].assert_eq(&after(["unreachable", "br bb1\nbb1:\n unreachable"]));
    expect!["[] parse_function, source_version"]
        .assert_eq(&after(["fix_lifetime %w", "fix_lifetime %w // why"]));
    expect!["[] decl_head x2, outlines_under, type_decl, type_facts"]
        .assert_eq(&after(["var next: C", "var next: C\n @_hasStorage var last: C"]));
}

#[test]
fn a_destroy_moves_to_the_last_use_on_each_path() {
    let rest = "
          cond_br undef, bb1, bb2
        bb1:
          fix_lifetime %v
          CALL
          br bb3
        bb2:
          CALL
          br bb3
        bb3:
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value cond_br
        bb1: fix_lifetime <%1> apply br
        bb2: <%1> apply br
        bb3: <%2> return"#]],
    );
}

#[test]
fn a_destroy_passes_a_loop_without_uses_and_stops_after_one_with_a_use() {
    let rest = "
          br bb1
        bb1:
          fix_lifetime %v
          cond_br undef, bb2, bb3
        bb2:
          br bb1
        bb3:
          br bb4
        bb4:
          cond_br undef, bb5, bb6
        bb5:
          CALL
          br bb4
        bb6:
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value br
        bb1: fix_lifetime cond_br
        bb2: br
        bb3: <%1> br
        bb4: cond_br
        bb5: apply br
        bb6: <%2> return"#]],
    );
}

#[test]
fn the_last_destroy_of_an_object_stays() {
    let rest = "
          CALL
          destroy_value %copy
          CALL
          destroy_value %v
          return undef : $()";
    check_copied(
        rest,
        expect!["bb0: function_ref alloc_ref copy_value apply <%2> apply <%1> return"],
    );
}

#[test]
fn an_aggregate_keeps_all_its_parts_alive() {
    let rest = "
          %w = alloc_ref $C
          %other = copy_value %w
          %two = struct $Two (%copy, %other)
          CALL
          destroy_value %v
          destroy_value %w
          destroy_value %two
          return undef : $()";
    check_copied(
        rest,
        expect![
            "bb0: function_ref alloc_ref copy_value <%1> alloc_ref copy_value <%4> struct apply <%7> return"
        ],
    );
}

#[test]
fn a_part_does_not_keep_its_aggregate_alive() {
    let blocks = "
        bb0(%0 : @guaranteed $Two):
          %v = copy_value %0
          %copy = copy_value %v
          (%a, %b) = destructure_struct %copy
          destroy_value %a
          fix_lifetime %b
          destroy_value %v
          destroy_value %b
          return undef : $()";
    check(
        "@guaranteed Two",
        blocks,
        expect!["bb0: copy_value copy_value destructure_struct <%3> fix_lifetime <%1> <%4> return"],
    );
}

#[test]
fn an_inner_scope_counts_through_its_reborrow() {
    let rest = "
          %b = begin_borrow %v
          br bb1(%b)
        bb1(%again : @reborrow @guaranteed $C):
          end_borrow %again
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value begin_borrow br
        bb1: end_borrow <%1> apply <%2> return"#]],
    );
}

#[test]
fn a_pointer_that_escapes_from_an_inner_scope_stops_it() {
    let rest = "
          %b = begin_borrow %v
          %a = ref_element_addr %b, #C.next
          %p = address_to_pointer %a to $Builtin.RawPointer
          end_borrow %b
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![
            "bb0: function_ref alloc_ref copy_value begin_borrow ref_element_addr address_to_pointer end_borrow apply <%1> <%2> return"
        ],
    );
}

#[test]
fn a_destroy_in_a_dead_end_keeps_its_place_and_flag() {
    let rest = "
          cond_br undef, bb1, bb2
        bb1:
          CALL
          destroy_value [dead_end] %v
          unreachable
        bb2:
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value cond_br
        bb1: apply <[dead_end] %1> unreachable
        bb2: <%1> apply <%2> return"#]],
    );
}

#[test]
fn a_destroy_passes_a_dead_end_that_leaves_the_copy_alive() {
    let rest = "
          cond_br undef, bb1, bb2
        bb1:
          unreachable
        bb2:
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value <%1> cond_br
        bb1: unreachable
        bb2: apply <%2> return"#]],
    );
}

#[test]
fn a_value_stays_alive_into_a_dead_end_that_destroys_its_copy() {
    let rest = "
          cond_br undef, bb1, bb2
        bb1:
          destroy_value %copy
          CALL
          unreachable
        bb2:
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value cond_br
        bb1: <%2> apply unreachable
        bb2: <%1> apply <%2> return"#]],
    );
}

#[test]
fn a_lexical_value_does_not_rely_on_a_plain_copy() {
    let blocks = "
        bb0(%v : @owned $C):
          %call = function_ref @call : $@convention(thin) () -> ()
          %copy = copy_value %v
          CALL
          destroy_value %v
          destroy_value %copy
          return undef : $()";
    check("@owned C", blocks, expect!["bb0: function_ref copy_value apply <%0> <%2> return"]);
}

#[test]
fn a_lexical_value_relies_on_a_copy_that_becomes_lexical() {
    let blocks = "
        bb0(%v : @owned $C):
          %call = function_ref @call : $@convention(thin) () -> ()
          %copy = copy_value %v
          CALL
          destroy_value %v
          %named = move_value [lexical] %copy
          destroy_value %named
          return undef : $()";
    check(
        "@owned C",
        blocks,
        expect!["bb0: function_ref copy_value <%0> apply move_value <%5> return"],
    );
}

#[test]
fn a_global_keeps_an_object_alive() {
    let blocks = "
        bb0(%v : @owned $C):
          %call = function_ref @call : $@convention(thin) () -> ()
          %copy = copy_value %v
          %g = global_addr @global : $*C
          store %copy to [init] %g
          destroy_value %v
          return undef : $()";
    check(
        "@owned C",
        blocks,
        expect!["bb0: function_ref copy_value <%0> global_addr store return"],
    );
}

#[test]
fn a_call_on_any_path_may_overwrite_a_global() {
    let rest = "
          %g = global_addr @global : $*C
          store %copy to [init] %g
          cond_br undef, bb1, bb2
        bb1:
          CALL
          br bb3
        bb2:
          br bb3
        bb3:
          destroy_value %v
          return undef : $()";
    check_copied(
        rest,
        expect![[r#"
        bb0: function_ref alloc_ref copy_value global_addr store cond_br
        bb1: apply br
        bb2: br
        bb3: <%1> return"#]],
    );
}

#[test]
fn a_call_cannot_overwrite_a_stack_slot_that_it_does_not_know() {
    let rest = "
          %s = alloc_stack $C
          store %copy to [init] %s
          CALL
          destroy_value %v
          destroy_addr %s
          dealloc_stack %s
          return undef : $()";
    check_copied(
        rest,
        expect![
            "bb0: function_ref alloc_ref copy_value <%1> alloc_stack store apply destroy_addr dealloc_stack return"
        ],
    );
}

#[test]
fn a_stored_copy_counts_across_a_loop_unless_the_loop_writes_there() {
    let blocks = |in_loop| {
        format!(
            "
        %slot = alloc_stack $C
        store %copy to [init] %slot
        br head
    head:
        cond_br undef, again, done
    again:
        {in_loop}
        br head
    done:
        destroy_value %v
        destroy_addr %slot
        dealloc_stack %slot
        %r = tuple ()
        return %r"
        )
    };
    check_copied(
        &blocks("CALL"),
        expect![[r#"
        bb0: function_ref alloc_ref copy_value <%1> alloc_stack store br
        bb1: cond_br
        bb2: apply br
        bb3: destroy_addr dealloc_stack tuple return"#]],
    );
    check_copied(
        &blocks("%new = alloc_ref $C\n store %new to [assign] %slot"),
        expect![[r#"
        bb0: function_ref alloc_ref copy_value alloc_stack store br
        bb1: cond_br
        bb2: alloc_ref store br
        bb3: <%1> destroy_addr dealloc_stack tuple return"#]],
    );
}

#[test]
fn destroys_on_a_shared_cleanup_path_at_most_double_the_function() {
    const COUNT: usize = 40;
    let each = |line: &dyn Fn(usize) -> String| String::from_iter((0..COUNT).map(line));
    let destroys = each(&|n| format!("destroy_value %v{n}\n destroy_value %w{n}\n"));
    let blocks = format!(
        "bb0:\n{}{}{}{destroys} br exit\ncleanup:\n{destroys} br exit\nexit:\n %r = tuple ()\n return %r",
        each(&|n| format!("%v{n} = alloc_ref $C\n %w{n} = copy_value %v{n}\n")),
        each(&|n| format!("cond_br undef, on{n}, out{n}\nout{n}:\n br cleanup\non{n}:\n")),
        each(&|n| format!("fix_lifetime %v{n}\n")),
    );
    let size = |passes: &[Pass]| {
        fixture("", &blocks).after(passes).lines().filter(|line| line.starts_with("  ")).count()
    };
    let (before, after) = (size(&[]), size(&passes()));
    assert!(before < after && after <= 2 * before, "{before} instructions became {after}");
}

#[test]
fn a_copy_that_a_tuple_constructor_takes_out_of_memory_keeps_nothing_alive() {
    check_copied(
        "
        %tuple = alloc_stack $(C, ())
        %slot = alloc_stack $C
        store %copy to [init] %slot
        tuple_addr_constructor [init] %tuple with (%slot)
        destroy_addr %tuple
        CALL
        destroy_value %v
        dealloc_stack %slot
        dealloc_stack %tuple
        unreachable",
        expect![
            "bb0: function_ref alloc_ref copy_value alloc_stack alloc_stack store tuple_addr_constructor destroy_addr apply <%1> dealloc_stack dealloc_stack unreachable"
        ],
    );
}
