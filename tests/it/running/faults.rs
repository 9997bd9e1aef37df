//! What stops a run, and what is then said.

use expect_test::{Expect, expect};
use ossein::Code;
use ossein::interpret::{Interpreter, Limits};

use super::program;

const CLASS: &str = "class C { var n: Builtin.Int64 }";

#[track_caller]
fn check(items: &str, body: &str, expect: Expect) {
    program(items, body).unverified().check_output(&[], expect);
}

#[test]
fn a_freed_object_tells_where_it_was_made_and_freed_and_who_called() {
    let items = format!(
        "{CLASS}
        sil @read : $@convention(thin) (@inout Builtin.Int64) -> Builtin.Int64 {{
        bb0(%0 : $*Builtin.Int64):
          %1 = load %0
          return %1
        }}"
    );
    let body = "
        %c = alloc_ref $C
        %n = ref_element_addr %c, #C.n
        destroy_value %c
        %f = function_ref @read : $@convention(thin) (@inout Builtin.Int64) -> Builtin.Int64
        apply %f(%n) : $@convention(thin) (@inout Builtin.Int64) -> Builtin.Int64
        done";
    check(
        &items,
        body,
        expect![[r#"
        13: undefined_behavior: this object is used after it was freed
          2: it was allocated here
          4: it was freed here
          6: called from `main`
    "#]],
    );
}

#[test]
fn a_consumed_value_is_not_used_even_while_its_object_lives() {
    let body = "
        %c = alloc_ref $C
        %keeper = copy_value %c
        destroy_value %c
        fix_lifetime %c
        done";
    check(
        CLASS,
        body,
        expect![[r#"
        5: undefined_behavior: a value is used after it was consumed, or after its borrow has ended
          4: its lifetime ended here
    "#]],
    );
}

#[test]
fn memory_that_was_taken_from_holds_no_value() {
    let body = "
        %c = alloc_ref $C
        %slot = alloc_stack $C
        store %c to [init] %slot
        %first = load [take] %slot
        destroy_addr %slot
        done";
    check(
        CLASS,
        body,
        expect![[r#"
        6: undefined_behavior: this stack slot is read where it holds no value: none was stored, or it was taken
          3: it was allocated here
    "#]],
    );
}

#[test]
fn padding_and_the_payloads_of_other_cases_need_no_value_but_each_field_does() {
    let body = "
        %slot = alloc_stack $(Builtin.Int8, Optional<Builtin.Int64>)
        %second = tuple_element_addr %slot, 1
        inject_enum_addr %second, #Optional.none!enumelt
        %first = tuple_element_addr %slot, 0
        %byte = integer_literal $Builtin.Int8, 1
        store %byte to [trivial] %first
        load [trivial] %slot
        inject_enum_addr %second, #Optional.some!enumelt
        load [trivial] %slot
        done";
    check(
        "",
        body,
        expect![[r#"
        10: undefined_behavior: this stack slot is read where it holds no value: none was stored, or it was taken
          2: it was allocated here
    "#]],
    );
}

/// Sixteen bytes of raw memory, and then one more instruction.
fn with_raw_memory(index: i64, last: &str) -> String {
    format!(
        "
        %size = integer_literal $Builtin.Word, 16
        %start = builtin \"allocRaw\"(%size, %size) : $Builtin.RawPointer
        %first = pointer_to_address %start to $*Builtin.Word
        %index = integer_literal $Builtin.Word, {index}
        %element = index_addr %first, %index
        {last}
        done"
    )
}

#[test]
fn a_pointer_stays_with_its_allocation_however_far_it_goes() {
    let store = "store %size to [trivial] %element";
    check(
        "",
        &with_raw_memory(2, store),
        expect![[r#"
        7: undefined_behavior: an access of size 8 at offset 16 is out of bounds: this raw memory has size 16
          3: it was allocated here
    "#]],
    );
    check(
        "",
        &with_raw_memory(-1, store),
        expect![[r#"
        7: undefined_behavior: an access of size 8 at offset -8 is out of bounds: this raw memory has size 16
          3: it was allocated here
    "#]],
    );
    check(
        "",
        &with_raw_memory(1 << 37, store),
        expect![[r#"
        7: undefined_behavior: an access of size 8 far off is out of bounds: this raw memory has size 16
          3: it was allocated here
    "#]],
    );
}

#[test]
fn raw_memory_is_freed_once() {
    let free = "builtin \"deallocRaw\"(%start, %size, %size) : $()";
    check("", &with_raw_memory(0, free), expect![]);
    check(
        "",
        &with_raw_memory(0, &format!("{free}\n{free}")),
        expect![[r#"
        8: undefined_behavior: this raw memory is freed twice
          3: it was allocated here
          7: it was freed here
    "#]],
    );
    check(
        "",
        &with_raw_memory(0, ""),
        expect![[r#"
        3: leak: this raw memory is never freed
    "#]],
    );
}

#[test]
fn a_slot_is_dead_long_after_others_have_taken_its_place() {
    let body = "
        %old = alloc_stack $Builtin.Int64
        dealloc_stack %old
        %one = integer_literal $Builtin.Int64, 1
        %last = integer_literal $Builtin.Int64, 2000
        br loop(%one)
        loop(%i : $Builtin.Int64):
        %new = alloc_stack $Builtin.Int64
        dealloc_stack %new
        %next = builtin \"add_Int64\"(%i, %one) : $Builtin.Int64
        %more = builtin \"cmp_slt_Int64\"(%i, %last) : $Builtin.Int1
        cond_br %more, loop(%next), exit
        exit:
        store %one to [trivial] %old
        done";
    check(
        "",
        body,
        expect![[r#"
        14: undefined_behavior: this memory is used after it was freed
    "#]],
    );
}

#[test]
fn what_a_global_leads_to_is_no_leak() {
    let body = "
        %c = alloc_ref $C
        %global = global_addr @kept : $*C
        store %c to [init] %global
        done";
    check(&format!("{CLASS}\nsil_global @kept : $C"), body, expect![]);
}

#[test]
fn reads_may_overlap_and_a_change_may_not() {
    let body = "
        %global = global_addr @n : $*Builtin.Int64
        %a = begin_access [read] [dynamic] %global
        %b = begin_access [read] [dynamic] %global
        end_access %b
        %c = begin_access [modify] [dynamic] %global
        done";
    check(
        "sil_global @n : $Builtin.Int64",
        body,
        expect![[r#"
        6: trap: accesses overlap: memory is changed while it is being read
          3: the other access began here
    "#]],
    );
}

#[test]
fn a_trap_keeps_the_output_before_it() {
    let body = "
        %letter = integer_literal $Builtin.Int64, 97
        show %letter
        %true = integer_literal $Builtin.Int1, -1
        cond_fail %true, \"no \\\"luck\\\"\"
        done";
    check(
        "",
        body,
        expect![[r#"
        a
        5: trap: a check has failed: no "luck"
    "#]],
    );
    check(
        "",
        "\nunreachable",
        expect![[r#"
        2: undefined_behavior: `unreachable` is reached
    "#]],
    );
}

#[test]
fn what_cannot_be_run_is_refused_by_name_once_it_is_reached() {
    let body = "
        br exit
        unreached:
        alloc_stack $Undeclared
        unreachable
        exit:
        %c = alloc_ref $C
        weak_copy_value %c
        done";
    check(
        CLASS,
        body,
        expect![[r#"
        8: unsupported: `weak_copy_value` cannot be run
    "#]],
    );
    check(
        "",
        "\nalloc_stack $Undeclared\ndone",
        expect![[r#"
        2: unsupported: cannot tell the layout of `Undeclared`
    "#]],
    );
    check(
        "",
        "\nbuiltin \"getCurrentAsyncTask\"() : $Builtin.NativeObject\ndone",
        expect![[r#"
        2: unsupported: the builtin `getCurrentAsyncTask` cannot be run
    "#]],
    );
    check(
        "",
        "\n%x = alloc_stack $()\nmark_uninitialized [var] %x\ndone",
        expect![[r#"
        3: unsupported: `mark_uninitialized` cannot be run before `definite-init`
    "#]],
    );
    let global = "sil_global @n : $Builtin.Int64 = { %0 = integer_literal $Builtin.Int64, 1 }";
    check(
        global,
        "\nglobal_addr @n : $*Builtin.Int64\ndone",
        expect![[r#"
        2: unsupported: the static initializer of `@n` cannot be run
    "#]],
    );
}

fn stop_within(limits: Limits, items: &str, body: &str) -> Option<String> {
    let driver = program(items, body).unverified().driver(&[]);
    let result =
        Interpreter::new(driver.db(), driver.pipeline()).with_limits(limits).call("main", &[]);
    let error = result.err()?.diagnostic;
    assert_eq!(error.code, Code::Limit, "{}", error.message);
    Some(error.message)
}

#[test]
fn a_run_ends_at_its_limits() {
    let (usual, stop) =
        (Limits::default(), |limits, items, body| stop_within(limits, items, body).unwrap());
    let recursion = "
        %main = function_ref @main : $@convention(thin) () -> ()
        apply %main() : $@convention(thin) () -> ()
        done";
    let hoarding = "\nbr loop\nloop:\nalloc_ref $C\nbr loop";
    expect!["the run takes more than 1000 steps"].assert_eq(&stop(
        usual.with_steps(1000),
        CLASS,
        hoarding,
    ));
    expect!["the run needs more memory than it may take"].assert_eq(&stop(
        usual.with_memory(1 << 20),
        CLASS,
        hoarding,
    ));
    expect!["the run needs more memory than it may take"].assert_eq(&stop(
        usual.with_memory(1 << 20),
        "",
        recursion,
    ));
    expect!["calls nest more than 50000 deep"].assert_eq(&stop(
        usual.with_depth(50_000),
        "",
        recursion,
    ));

    let growing = "sil @grow : $@convention(thin) <T> () -> () {
        bb0:
          %0 = function_ref @grow : $@convention(thin) <T> () -> ()
          %1 = apply %0<(T, T)>() : $@convention(thin) <T> () -> ()
          return %1
        }";
    let start = "
        %0 = function_ref @grow : $@convention(thin) <T> () -> ()
        apply %0<()>() : $@convention(thin) <T> () -> ()
        done";
    expect!["generic arguments have grown past the limits of a type"]
        .assert_eq(&stop(usual, growing, start));
}

#[test]
fn a_long_list_is_released_on_a_small_stack() {
    let items = "class Node { var next: Optional<Node> }
        sil [ossa] @free : $@convention(method) (@owned Node) -> () {
        bb0(%0 : @owned $Node):
          %1 = ref_element_addr %0, #Node.next
          destroy_addr %1
          dealloc_ref %0
          %2 = tuple ()
          return %2
        }
        sil_vtable Node { #Node.deinit!deallocator: @free }";
    let body = "
        %one = integer_literal $Builtin.Int64, 1
        %last = integer_literal $Builtin.Int64, 30000
        %none = enum $Optional<Node>, #Optional.none!enumelt
        br loop(%one, %none)
        loop(%i : $Builtin.Int64, %rest : @owned $Optional<Node>):
        %node = alloc_ref $Node
        %field = ref_element_addr %node, #Node.next
        store %rest to [init] %field
        %list = enum $Optional<Node>, #Optional.some!enumelt, %node
        %next = builtin \"add_Int64\"(%i, %one) : $Builtin.Int64
        %more = builtin \"cmp_slt_Int64\"(%i, %last) : $Builtin.Int1
        cond_br %more, loop(%next, %list), exit
        exit:
        destroy_value %list
        done";
    let run = move || program(items, body).unverified().output(&[]);
    let output = std::thread::Builder::new().stack_size(1 << 19).spawn(run).unwrap().join();
    assert_eq!(output.unwrap(), "");
}
