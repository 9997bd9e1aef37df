//! Declarations as the compiler prints them.

use expect_test::{Expect, expect};

use super::read;
use super::types::{describe, facts, fields, module};

const IMPORTS: &str = "import Swift\nimport SwiftShims\n";

/// Shows the facts and the fields of `S`.
#[track_caller]
fn check(declarations: &str, expect: Expect) {
    let driver = read(&module(declarations, "", &["S"]));
    expect.assert_eq(&(describe(&driver, facts) + &describe(&driver, fields)));
}

#[test]
fn a_nested_type_hides_a_top_level_one_except_in_the_compilers_output() {
    let declarations = "class Node {}\nstruct S { struct Node {}; var a: Node; var b: S.Node }";
    check(
        declarations,
        expect![[r#"
        S: trivial loadable copyable
        S: S.Node; S.Node
    "#]],
    );
    check(
        &format!("{IMPORTS}{declarations}"),
        expect![[r#"
        S: managed loadable copyable
        S: Node; S.Node
    "#]],
    );
}

#[test]
fn a_nested_error_may_hold_any_error() {
    let error = "enum Error : Error { case wrapped(any Error) }";
    check(
        &format!("{IMPORTS}struct S {{ {error}; var error: S.Error }}"),
        expect![[r#"
        S: managed loadable copyable
        S: S.Error
    "#]],
    );
}

#[test]
fn generic_arguments_tell_a_standard_type_from_one_of_the_same_name() {
    let own = "struct Range { var bounds: Range<Int> }\nstruct Array { var items: [Int] }";
    let user = "struct S { var a: Range; var b: Range<Int>; var c: Array; var d: [Int] }";
    check(
        &format!("{IMPORTS}{own}\n{user}"),
        expect![[r#"
        S: managed loadable copyable
        S: Range; Swift.Range<Int>; Array; Swift.Array<Int>
    "#]],
    );
}

#[test]
fn brackets_in_the_strings_of_a_default_argument_do_not_count() {
    let method = r###"func f(a: String = "\(1 > 2 ? "}" : ")")", b: String = ##"("#\"##)"###;
    check(
        &format!("struct S {{\n{method}\nvar after: Int\n}}"),
        expect![[r#"
        S: trivial loadable copyable
        S: Int
    "#]],
    );
}

#[test]
fn generic_code_passes_a_variadic_parameter_as_an_array() {
    let driver = read(&module("struct Cell<T> { var value: T }", "", &["Cell<(Int...) -> ()>"]));
    expect![[r#"
        Cell<(Int...) -> ()>: @callee_guaranteed @substituted <τ_0_0, τ_0_1> (@in_guaranteed τ_0_0) -> @out τ_0_1 for <Array<Int>, ()>
    "#]].assert_eq(&describe(&driver, fields));
}

#[test]
fn the_arguments_of_an_undeclared_outer_type_are_not_those_of_the_nested_one() {
    let declarations = "class Key {}
        extension Outer { struct Inner<T> { var own: T }; struct Entry { var key: Key; var count: Int } }";
    let types = ["Outer<Int>.Inner<Key>", "Outer<Int>.Entry", "Outer.Entry"];
    let driver = read(&module(declarations, "", &types));
    expect![[r#"
        Outer<Int>.Inner<Key>: managed loadable copyable
        Outer<Int>.Entry: ? ? copyable
        Outer.Entry: managed loadable copyable
        Outer<Int>.Inner<Key>: Key
        Outer<Int>.Entry: _; Int
        Outer.Entry: Key; Int
    "#]]
    .assert_eq(&(describe(&driver, facts) + &describe(&driver, fields)));
}

#[test]
fn in_the_compilers_output_an_undeclared_outer_type_is_no_module() {
    let declarations = "class Options {}\nstruct S { var options: Data.Options }";
    check(
        declarations,
        expect![[r#"
        S: managed loadable copyable
        S: Options
    "#]],
    );
    check(
        &format!("{IMPORTS}{declarations}"),
        expect![[r#"
        S: ? ? copyable
        S: Data.Options
    "#]],
    );
}

#[test]
fn a_symbol_shows_a_namesake_in_a_module_that_is_not_listed_as_an_import() {
    let after = |symbols: &[&str]| {
        let functions: String =
            symbols.iter().map(|it| format!("sil @{it} : $() -> ()\n")).collect();
        let declarations = format!("{IMPORTS}class Table {{}}\n{functions}");
        describe(&read(&module(&declarations, "", &["Table", "Duration"])), facts)
    };
    let own = "$s3Kit4makeAA5TableCyF";
    expect![[r#"
        Table: managed loadable copyable
        Duration: trivial loadable copyable
    "#]]
    .assert_eq(&after(&[own]));
    // `AC` repeats the third identifier, which is the module `Parser`.
    let others = "$s3Kit4loady6Parser4KindO_AC5TableVAC8DurationVtF";
    expect![[r#"
        Table: ? ? ?
        Duration: ? ? ?
    "#]]
    .assert_eq(&after(&[own, others]));
}
