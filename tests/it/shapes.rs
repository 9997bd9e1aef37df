//! The order of blocks, and the leaves of types.

use expect_test::expect;
use ossein::inspect::Analysis;
use ossein::testing::Fixture;

const MODULE: &str = r#"
class C {}
struct Pair<T> { var first: T; var second: (T, C) }
struct Handle: ~Copyable { var c: C; deinit }
struct Empty {}
sil @f : $@convention(thin) (Pair<(C, C)>, Handle, Empty, Optional<(C, C)>) -> () {
entry(%pair : $Pair<(C, C)>, %handle : $Handle, %empty : $Empty, %optional : $Optional<(C, C)>):
  br head // note
exit:
  unreachable
orphan:
  br exit
body:
  br head
head:
  cond_br undef, body, exit
}
sil @g : $@convention(thin) () -> () {
  %zero = integer_literal $Builtin.Int1, 0
  unreachable
}
"#;

#[test]
fn rpo_puts_a_loop_after_its_head_and_leaves_out_unreachable_blocks() {
    Fixture::new(MODULE).unverified().check_analysis("rpo", expect![[r#"
        @f
        entry(%pair : $Pair<(C, C)>, %handle : $Handle, %empty : $Empty, %optional : $Optional<(C, C)>): // #0
          br head
        exit:                                        // #3
          unreachable
        orphan:
          br exit
        body:                                        // #2
          br head
        head:                                        // #1
          cond_br undef, body, exit

        @g
        bb0:                                         // #0
          %zero = integer_literal $Builtin.Int1, 0
          unreachable
    "#]]);
}

#[test]
fn subelements_count_the_leaves_of_structs_and_tuples() {
    Fixture::new(MODULE).unverified().check_analysis("subelements", expect![[r#"
        @f
        entry(%pair : $Pair<(C, C)>, %handle : $Handle, %empty : $Empty, %optional : $Optional<(C, C)>): // %pair: 5
                                                     // %handle: 2
                                                     // %empty: 1
                                                     // %optional: 1
          br head
        exit:
          unreachable
        orphan:
          br exit
        body:
          br head
        head:
          cond_br undef, body, exit

        @g
        bb0:
          %zero = integer_literal $Builtin.Int1, 0   // %zero: 1
          unreachable
    "#]]);
}

#[test]
fn subelements_give_each_field_its_leaves() {
    let driver = Fixture::new(MODULE).driver(&[]);
    let body = driver.functions().next().unwrap().body(driver.db());
    let tree =
        ossein::analysis::subelements(driver.db(), None, body.ty(body.arguments()[0]).ty).unwrap();
    assert_eq!(
        tree.parts().iter().map(|(_, leaves)| leaves.clone()).collect::<Vec<_>>(),
        [0..2, 2..5]
    );
    assert_eq!([1, 2, 5].map(|leaf| tree.part_at(leaf)), [Some(0), Some(1), None]);
}

#[test]
fn an_edit_recomputes_only_what_it_reaches() {
    let edits = [
        ("the same function", ["orphan:", "orphan:\n  debug_step"]),
        ("another function", ["Int1, 0", "Int1, 1"]),
        ("a comment", ["// note", "// remark"]),
        ("a type", ["struct Empty {}", "struct Empty { var c: C }"]),
    ];
    let mut text = String::new();
    for name in ["rpo", "subelements"] {
        let inspect = |driver: &ossein::Driver| {
            driver
                .functions()
                .take(1)
                .for_each(|it| _ = driver.inspect(it, Analysis::named(name).unwrap()));
        };
        text.extend(edits.map(|(what, edit)| {
            format!(
                "{name}, {what}: {}\n",
                Fixture::new(MODULE).recomputed_after(&[], edit, inspect)
            )
        }));
    }
    expect![[r#"
        rpo, the same function: [f] parse_function, rpo, source_version
        rpo, another function: [] 
        rpo, a comment: [] parse_function, source_version
        rpo, a type: [] decl_head, outlines_under
        subelements, the same function: [] parse_function, source_version
        subelements, another function: [] 
        subelements, a comment: [] parse_function, source_version
        subelements, a type: [] decl_head x2, outlines_under, subelements, type_decl, type_facts
    "#]]
    .assert_eq(&text);
}
