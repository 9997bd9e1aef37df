//! What the opcode table, the table of builtins and the typed views say of instructions.

use expect_test::{Expect, expect};
use ossein::Db;
use ossein::analysis::{Operands, Use};
use ossein::ir::{Function, Inst};
use ossein::testing::Fixture;

/// Lists what `describe` says of each instruction of a block that has an object and two addresses.
#[track_caller]
fn check(
    insts: &str,
    describe: impl for<'db> Fn(&'db dyn Db, Function<'db>, &Inst, Vec<Use>) -> String,
    expect: Expect,
) {
    let text = format!(
        "class C {{}}\nsil [ossa] @f : $@convention(thin) (@owned C, @inout C, @inout C) -> () {{
        bb0(%0 : @owned $C, %1 : $*C, %2 : $*C):\n{insts}\nunreachable\n}}\n"
    );
    Fixture::new(text).unverified().check_query(
        |db, function| {
            let body = function.body(db);
            let lines = body.insts().zip(insts.lines()).map(|(inst, line)| {
                let said = describe(db, function, &body[inst], Use::all(body, inst).collect());
                format!("\n{} => {said}", line.trim().split(" : ").next().unwrap())
            });
            lines.collect()
        },
        expect,
    );
}

#[test]
fn a_builtin_does_to_memory_what_its_row_says_and_else_lets_it_escape() {
    let insts = r#"%3 = builtin "zeroInitializer"<C>(%1) : $()
        %4 = builtin "prepareInitialization"(%1) : $()
        %5 = builtin "tsanInoutAccess"(%1) : $()
        %6 = builtin "getEnumTag"<C>(%1) : $Builtin.Int32
        %7 = builtin "novel"(%1) : $()"#;
    check(
        insts,
        |db, function, inst, operands| {
            format!("{:?}, {:?}", inst.builtin(db), Operands::of(db, function).effect(operands[0]))
        },
        expect![[r#"
            @f: 
            %3 = builtin "zeroInitializer"<C>(%1) => Some(ZeroInitializer), Init
            %4 = builtin "prepareInitialization"(%1) => Some(PrepareInitialization), Init
            %5 = builtin "tsanInoutAccess"(%1) => Some(TsanInoutAccess), None
            %6 = builtin "getEnumTag"<C>(%1) => Some(GetEnumTag), Escape
            %7 = builtin "novel"(%1) => None, Escape"#]],
    );
}

#[test]
fn calls_weak_loads_and_unknown_builtins_are_deinit_barriers() {
    let insts = r#"%3 = load [copy] %1
        %4 = load [take] %1
        store %3 to [init] %1
        store %4 to [assign] %1
        destroy_value %0
        %5 = apply undef() : $@convention(thin) () -> ()
        %6 = load_weak undef : $*@sil_weak Optional<C>
        hop_to_executor %0
        %7 = builtin "add_Int8"(undef : $Builtin.Int8, undef : $Builtin.Int8) : $Builtin.Int8
        %8 = builtin "novel"() : $()
        tuple_addr_constructor [init] undef : $*(C, ()) with (%2)"#;
    check(
        insts,
        |db, _, inst, _| {
            format!("barrier {}, writes {}", inst.is_deinit_barrier(db), inst.may_write_memory(db))
        },
        expect![[r#"
            @f: 
            %3 = load [copy] %1 => barrier false, writes false
            %4 = load [take] %1 => barrier false, writes true
            store %3 to [init] %1 => barrier false, writes false
            store %4 to [assign] %1 => barrier false, writes true
            destroy_value %0 => barrier false, writes true
            %5 = apply undef() => barrier true, writes true
            %6 = load_weak undef => barrier true, writes false
            hop_to_executor %0 => barrier true, writes true
            %7 = builtin "add_Int8"(undef => barrier false, writes false
            %8 = builtin "novel"() => barrier true, writes true
            tuple_addr_constructor [init] undef => barrier false, writes true"#]],
    );
}

#[test]
fn an_instruction_is_made_again_from_its_view() {
    let insts = "store %0 to [assign] %1
        %3 = load [take] %1
        %4 = load_borrow %1
        copy_addr [take] %1 to %2
        explicit_copy_addr %1 to [init] %2
        assign %0 to [reassign] %1
        %5 = begin_access [modify] [dynamic] [no_nested_conflict] %1
        %6 = mark_dependence [nonescaping] %1 on %0";
    check(
        insts,
        |db, function, inst, operands| {
            let made = (inst.as_store().map(Inst::from))
                .or(inst.as_load().map(Inst::from))
                .or(inst.as_copy_addr().map(Inst::from))
                .or(inst.as_assign().map(Inst::from))
                .or(inst.as_begin_access().map(Inst::from))
                .or(inst.as_mark_dependence().map(Inst::from));
            assert_eq!(made.as_ref(), Some(inst));
            let body = function.body(db);
            let name = |at: &Use| match at.projected(body) {
                Some((_, projection)) => format!("{projection:?}"),
                None if at.is_source(body) => "source".to_owned(),
                None if at.is_destination(body) => "destination".to_owned(),
                None if at.is_dependence_base(body) => "base".to_owned(),
                None => "other".to_owned(),
            };
            Vec::from_iter(operands.iter().map(name)).join(", ")
        },
        expect![[r#"
            @f: 
            store %0 to [assign] %1 => source, destination
            %3 = load [take] %1 => other
            %4 = load_borrow %1 => other
            copy_addr [take] %1 to %2 => source, destination
            explicit_copy_addr %1 to [init] %2 => source, destination
            assign %0 to [reassign] %1 => source, destination
            %5 = begin_access [modify] [dynamic] [no_nested_conflict] %1 => Access
            %6 = mark_dependence [nonescaping] %1 on %0 => Marker, base"#]],
    );
}
