//! What Swift's type checker rules out, and a host's front end can still get wrong.

use expect_test::{Expect, expect};
use ossein::ir::{Editor, Flag, Function, Immediate, Inst, Name, Opcode};
use ossein::testing::{Built, Fixture, render};
use ossein::transform::Outcome;
use ossein::{Db, Pass};

use super::compiler::Statement::{Assign, Consume};
use super::compiler::Struct;
use super::host;

#[test]
fn a_copyable_struct_cannot_store_a_noncopyable_field() {
    let mut db = host(&[("f", &[Assign, Consume, Consume])]);
    db.set_struct("Pair", Some(Struct { is_copyable: true, ..Struct::pair() }));
    Built::new(&db, &["f"]).check_diagnostics(
        &[],
        expect![[r#"
        @f:0: invalid_ir: `Pair` is declared copyable, but stores a `File`, which is not
          help: declare `Pair` noncopyable, or copyable only when `File` is
    "#]],
    );
}

#[test]
fn the_error_names_the_innermost_type_that_is_wrongly_copyable() {
    let text = "struct File : ~Copyable {}
        enum Choice { case some(File) }
        struct Outer { var choices: (Builtin.Int1, Choice) }
        sil [ossa] @f : $@convention(thin) (@guaranteed Outer) -> () {
        bb0(%0 : @guaranteed $Outer):
          unreachable
        }";
    Fixture::new(text).check_passes(
        &[],
        expect![[r#"
        6: invalid_ir: `Choice` is declared copyable, but stores a `File`, which is not
          help: declare `Choice` noncopyable, or copyable only when `File` is
    "#]],
    );
}

#[test]
fn what_swift_has_compiled_is_no_misuse() {
    let text = r#"import SwiftShims
        enum Outcome<T> where T : ~Copyable { case success(T) }
        extension Outcome : Copyable where T : Copyable {}
        sil [ossa] @f : $@convention(thin) <T where T : ~Copyable> (@in_guaranteed Outcome<T>) -> () {
        bb0(%0 : $*Outcome<T>):
          %1 = builtin "sizeof"<T>() : $Builtin.Word
          unreachable
        }"#;
    assert_eq!(Fixture::new(text).driver(&[]).check(), []);
}

/// Spoils an instruction in the way that the function's name says.
#[salsa::tracked]
fn spoil<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let (body, mut editor) = (function.body(db), Editor::new(db, function));
    let id = body.insts_with(Opcode::TupleExtract).next().expect("there is one");
    let (good, word) = (body[id].clone(), Immediate::Word(Name::new(db, "first")));
    let bare = Inst::new(Opcode::TupleExtract, [good.operand()]);
    *editor.inst_mut(id) = match function.name(db).as_str(db) {
        "wrong_kind" => bare.with(word),
        "missing" => bare,
        "spare_immediate" => good.with(word),
        "spare_operand" => {
            Inst::new(Opcode::TupleExtract, [good.operand(); 2]).with(Immediate::Index(0))
        }
        _ => good.with_flags([Flag::Take]),
    };
    Outcome::ok(editor.finish())
}

#[test]
fn an_instruction_has_just_the_parts_of_its_syntax() {
    let function = |name| {
        format!(
            "sil [ossa] @{name} : $@convention(thin) ((Builtin.Int1, Builtin.Int8)) -> Builtin.Int1 {{
            bb0(%0 : $(Builtin.Int1, Builtin.Int8)):
              %1 = tuple_extract %0, 0
              return %1
            }}\n"
        )
    };
    let names = ["wrong_kind", "missing", "spare_immediate", "spare_operand", "flag"];
    Fixture::new(names.map(function).concat()).check_passes(
        &[Pass::new("spoil", spoil)],
        expect![[r#"
            3: invalid_ir: after spoil: `tuple_extract` has a keyword where it needs an index
            8: invalid_ir: after spoil: `tuple_extract` lacks an index
            13: invalid_ir: after spoil: `tuple_extract` has a keyword that it does not take
            18: invalid_ir: after spoil: `tuple_extract` has 2 operands, where it takes 1
            23: invalid_ir: after spoil: `tuple_extract` takes no `[take]`
        "#]],
    );
}

#[test]
fn a_builtin_has_the_operands_of_its_signature() {
    let text = r#"sil [ossa] @f : $@convention(thin) (Builtin.Int64, Builtin.Int32, Builtin.Int8) -> () {
        bb0(%wide : $Builtin.Int64, %narrow : $Builtin.Int32, %byte : $Builtin.Int8):
          %0 = builtin "add_Int64"(%wide) : $Builtin.Int64
          %1 = builtin "add_Int64"(%wide, %narrow) : $Builtin.Int64
          %2 = builtin "cmp_eq_Int64"(%wide, %wide) : $Builtin.Int64
          %3 = builtin "sadd_with_overflow_Int64"(%wide, %wide, %byte) : $(Builtin.Int64, Builtin.Int1)
          %4 = builtin "cmp_eq_Int64"(%wide, %wide) : $Builtin.Int1
          unreachable
        }"#;
    Fixture::new(text).check_passes(&[], expect![[r#"
        3: invalid_ir: the number of operands of `add_Int64` must be 2, not 1
        4: invalid_ir: `%narrow` has the type `$Builtin.Int32`, where `builtin` needs `$Builtin.Int64`
          3: `%narrow` is a parameter of the block that starts here
        5: invalid_ir: the builtin `cmp_eq_Int64` gives `$Builtin.Int1`, not `$Builtin.Int64`
        6: invalid_ir: `%byte` has the type `$Builtin.Int8`, where `builtin` needs `$Builtin.Int1`
          3: `%byte` is a parameter of the block that starts here
    "#]]);
}

/// The errors of the check in a function with these parameters and this code.
#[track_caller]
fn check_lets(parameters: &str, code: &str, expect: Expect) {
    let text = format!(
        "sil [ossa] @f : $@convention(thin) (Builtin.Int8, {parameters}) -> () {{{code}
          unreachable
        }}
        struct Point {{ let x: Builtin.Int8; var y: Builtin.Int8 }}
        class Node {{ let point: Point; let next: Node; var count: Builtin.Int8 }}
        sil_global [let] @limit : $Builtin.Int8
        sil @change : $@convention(thin) (@inout Builtin.Int8) -> ()"
    );
    expect.assert_eq(&render(&Fixture::new(text).driver(&[Pass::LET_MUTATION]).check()));
}

#[test]
fn a_let_global_is_written_only_where_it_is_allocated() {
    let code = "
        bb0(%0 : $Builtin.Int8, %1 : $Builtin.Int1):
          %limit = global_addr @limit : $*Builtin.Int8
          store %0 to [trivial] %limit
          assign %0 to %limit
          %change = function_ref @change : $@convention(thin) (@inout Builtin.Int8) -> ()
          apply %change(%limit) : $@convention(thin) (@inout Builtin.Int8) -> ()";
    check_lets(
        "Builtin.Int1",
        code,
        expect![[r#"
        4: let_mutation: `limit` cannot be assigned, since it is a `let`
        5: let_mutation: `limit` cannot be assigned, since it is a `let`
        7: let_mutation: `limit` cannot be passed `inout`, since it is a `let`
    "#]],
    );
    let code = "
        bb0(%0 : $Builtin.Int8, %1 : $Builtin.Int1):
          alloc_global @limit
          %limit = global_addr @limit : $*Builtin.Int8
          store %0 to [trivial] %limit";
    check_lets("Builtin.Int1", code, expect![""]);
}

#[test]
fn a_captured_let_box_is_not_written() {
    let code = "
        bb0(%0 : $Builtin.Int8, %1 : @guaranteed ${ let Builtin.Int8 }):
          %captured = project_box %1, 0
          store %0 to [trivial] %captured
          %box = alloc_box ${ let Builtin.Int8 }
          %own = project_box %box, 0
          store %0 to [trivial] %own";
    check_lets(
        "@guaranteed { let Builtin.Int8 }",
        code,
        expect![[r#"
        4: let_mutation: the value in this box cannot be assigned, since it is a `let`
    "#]],
    );
}

#[test]
fn a_let_field_covers_its_parts_and_not_the_objects_that_it_refers_to() {
    let code = "
        bb0(%0 : $Builtin.Int8, %1 : @guaranteed $Node, %2 : $*Point):
          %x = struct_element_addr %2, #Point.x
          assign %0 to %x
          %y = struct_element_addr %2, #Point.y
          assign %0 to %y
          %point = ref_element_addr %1, #Node.point
          %inner = struct_element_addr %point, #Point.y
          assign %0 to %inner
          %link = ref_element_addr %1, #Node.next
          %next = load_borrow %link
          %count = ref_element_addr %next, #Node.count
          assign %0 to %count";
    check_lets(
        "@guaranteed Node, @inout Point",
        code,
        expect![[r#"
        4: let_mutation: `x` cannot be assigned, since it is a `let`
        9: let_mutation: `point` cannot be assigned, since it is a `let`
    "#]],
    );
}

#[test]
fn an_initializer_leaves_its_own_fields_to_definite_initialization() {
    let code = "
        bb0(%0 : $Builtin.Int8, %1 : $*Point):
          %self = mark_uninitialized [rootself] %1
          %x = struct_element_addr %self, #Point.x
          assign %0 to %x";
    check_lets("@inout Point", code, expect![""]);
}
