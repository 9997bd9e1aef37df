//! One slip gives one error, with its place. Input past a limit is refused.

use expect_test::{Expect, expect};
use ossein::Code;

use super::read;

fn errors(text: &str) -> String {
    let lines = read(text).check().into_iter().map(|report| {
        let (place, message) = (report.primary.location, report.primary.message);
        format!("{}:{}: {}: {message}\n", place.line, place.column, report.code)
    });
    lines.collect()
}

/// Checks the errors of each text, which stands between two sound functions.
#[track_caller]
fn check_items(items: &[&str], expect: Expect) {
    let sound = |name| format!("sil @{name} : $() -> () {{ unreachable }}\n");
    let texts = items.iter().map(|item| format!("{}{item}\n{}", sound("a"), sound("z")));
    let found: Vec<String> = texts.map(|text| errors(&text)).collect();
    assert!(found.iter().all(|it| it.lines().count() == 1), "{found:#?}");
    expect.assert_eq(&found.concat());
}

#[test]
fn slips_in_instructions() {
    let functions = [
        "%1 = copy_valeu %self",
        "%1 = mark_must_check %self",
        "%1 = copy_value %slef",
        "%1 = copy_value",
        "%self = copy_value %self",
        "%1 = load [tkae] %self",
        "%1 = load [moved] %self",
        "%1 = copy_value %self : $Bool",
        "%1 = copy_value %self : Int",
        "%1 = destroy_value %self",
        "%1 = string_literal utf8 \"open",
        "%1 = class_method %self, #C.m : (C) \"\n() -> Int, $() -> ()",
        "%1 = alloc_stack $@odd(`a\nb) Int",
        "%1 = alloc_stack $Array<Int",
        "br nowhere\nbb1:",
    ]
    .map(|line| format!("sil @f : $(Int) -> () {{\nbb0(%self : $Int):\n{line}\nunreachable\n}}"));
    check_items(
        &functions.each_ref().map(String::as_str),
        expect![[r#"
            4:6: syntax: unknown instruction `copy_valeu`; did you mean `copy_value`?
            4:6: syntax: unknown instruction `mark_must_check`; since Swift 6 it is `mark_unresolved_non_copyable_value`
            4:17: syntax: `%slef` is not defined; did you mean `%self`?
            4:16: syntax: expected a value, such as `%0`, found the end of the line
            4:1: syntax: `%self` is defined twice
            4:11: syntax: `load` takes no `[tkae]` here; did you mean `take`?
            4:11: syntax: `load` takes no `[moved]` here
            4:25: invalid_ir: `%self` has the type `$Int`, not `$Bool`
            4:25: syntax: expected a type, which starts with `$`, found `Int`
            4:1: syntax: `destroy_value` has 0 results, not 1
            4:26: syntax: this string is not closed
            4:37: syntax: this string is not closed
            4:24: syntax: this backtick is not closed
            4:28: syntax: expected `,` or `>`, found the end of the line
            4:4: syntax: `nowhere` is not defined
        "#]],
    );
}

#[test]
fn slips_in_items() {
    check_items(
        &[
            "sil hiden @f : $() -> ()",
            "sil @f : $Int",
            "sil @f : $() -> () {\nbb0:\nunreachable",
            "sil [ossa @f : $() -> ()",
            "sil_global @g : $Int = {\n%0 = strct $Int ()\n}",
            "struct S {}\nsil_vtabel S {}",
        ],
        expect![[r#"
            2:5: syntax: `hiden` is not a linkage; did you mean `hidden`?
            2:1: syntax: the type of a function must be a function type
            2:20: syntax: this `{` is not closed
            2:1: syntax: expected a linkage, attributes in brackets, and `@name`
            3:6: syntax: unknown instruction `strct`; did you mean `struct`?
            3:1: syntax: expected `sil`, a table or a declaration, found `sil_vtabel`; did you mean `sil_vtable`?
        "#]],
    );
}

#[test]
fn slips_in_declarations() {
    check_items(
        &[
            "struct S {\nvra x: Int\n}",
            "struct S {\nstatc var x: Int\n}",
            "struct S {\nvar x:\nvar y: Int\n}",
            "struct S {\nvar x Int\n}",
            "struct S {\nvar x: Array<Int\n}",
            "struct S {\nvar x: Int",
            "struct {}",
            "enum E {\ncase (Int)\n}",
        ],
        expect![[r#"
            3:1: syntax: `vra` starts no declaration; did you mean `var`?
            3:1: syntax: `statc` starts no declaration; did you mean `static`?
            3:7: syntax: expected a type, found the end of the line
            3:7: syntax: expected `:` and a type, found `Int`
            3:13: syntax: this `<` is not closed
            2:10: syntax: this `{` is not closed
            2:8: syntax: expected a name, found `{`
            3:6: syntax: expected a case's name, found `(`
        "#]],
    );
}

#[test]
fn a_space_that_is_none_is_named() {
    let found = errors("sil @f : $() -> () {\n\u{a0}unreachable\n}");
    assert!(found.ends_with("; this line holds a no-break space\n"), "{found}");
}

#[test]
fn every_kind_of_line_break_ends_a_comment() {
    for line_break in ["\n", "\r\n", "\r"] {
        let text = "// Why.\nsil @f : $() -> () {\n  return %0\n}".replace('\n', line_break);
        assert_eq!(errors(&text), "3:10: syntax: `%0` is not defined\n", "{line_break:?}");
    }
}

#[test]
fn what_is_not_sil_is_named_once() {
    let texts = [
        "let a = 1\nprint(a)\nstruct S {}\nprint(a)\n",
        "import Swift\nstruct S {\n  func f() {}\n}\n",
        "\u{2728}\u{e}\u{1}\u{8}",
        "struct OnlyDeclared { var x: Int }\n",
    ];
    expect![[r#"
        1:1: syntax: this is not SIL; if it is Swift source, make SIL of it with `swiftc -emit-silgen`
        2:1: syntax: this is not SIL; if it is Swift source, make SIL of it with `swiftc -emit-silgen`
        1:1: syntax: this is a compiled Swift module; make SIL of it with `sil-opt`
    "#]]
    .assert_eq(&texts.map(errors).concat());
}

#[test]
fn input_past_a_limit_is_refused() {
    let function = |ty: String| format!("sil @f : $@convention(thin) ({ty}) -> ()");
    let params = Vec::from_iter((0..2000).map(|n| format!("T{n}"))).join(", ");
    let doubling: String =
        (0..40).map(|n| format!("typealias A{n} = (A{0}, A{0})\n", n + 1)).collect();
    for text in [
        function("Optional<".repeat(5000) + "Int" + &">".repeat(5000)),
        function("(Int) -> ".repeat(5000) + "Int"),
        function("Int".to_owned() + &"?".repeat(5000)),
        function("@moveOnly ".repeat(5000) + "Int"),
        format!("sil @f : $@convention(thin) <{params}> () -> ()"),
        doubling + &function("A0".to_owned()),
        "typealias A = [A]\n".to_owned() + &function("A".to_owned()),
        "struct S {\n".repeat(5000) + &"}\n".repeat(5000),
    ] {
        let codes: Vec<Code> = read(&text).check().iter().map(|report| report.code).collect();
        assert_eq!(codes, [Code::Limit], "{}", &text[..60]);
    }
}

#[test]
fn slips_that_would_change_a_layout() {
    check_items(
        &[
            "struct S {\nvar a: Int\nb: C\n}",
            "enum S {\ncase a\nb(C)\n}",
            "struct S {}\nclass S {}",
            "struct S {\nenum T {}\nenum T {}\n}",
            "struct S {\nvar a: Int\nvar a: C\n}",
            "enum S {\ncase a(Int), a(C)\n}",
            "struct S: ~Copyble {}",
            "struct S {\n#if A\n#else\n}",
            "struct S {\nvr b: Int\n}\nsil @f : $(S) -> () {\nbb0(%0 : $S):\n%1 = struct_extract %0, #S.b\nunreachable\n}",
        ],
        expect![[r#"
            4:1: syntax: expected `var` or `let` before `b`
            4:1: syntax: expected `case` before `b`
            3:7: syntax: `S` is declared twice
            4:6: syntax: `T` is declared twice
            4:5: syntax: `a` is declared twice
            3:14: syntax: `a` is declared twice
            2:12: syntax: `~` cannot suppress `Copyble`; did you mean `Copyable`?
            4:6: syntax: expected `#endif`, found the end of the line
            3:1: syntax: `vr` starts no declaration; did you mean `var`?
        "#]],
    );
}

#[test]
fn what_only_looks_like_such_a_slip_is_read() {
    for text in [
        "struct S {\nfunc f<T, U>(_: T, _: U) where\nT: P,\nU: P\n}",
        "enum E {\nstatic let a = 1 +\nf(2)\nfunc g()\nthrows(E)\ninit(a: Int)\n}",
        "enum E { case a(x: Int), a(y: Int) }",
        "struct S { var a: Int; static var a: Int }\nextension S {}",
        "struct S {\n#if A\nvar a: Int\n#endif\n#if !A\nvar a: Int\n#endif\n}",
        "import Swift\n#if A\nstruct S {}\n#else\nstruct S {}\n#endif",
        "private struct S {}\nprivate struct S {}",
    ] {
        assert_eq!(errors(&format!("sil_stage raw\n{text}")), "", "{text}");
    }
}

#[test]
fn slips_in_attributes_literals_and_globals() {
    let function = |line| format!("sil @f : $() -> () {{\n{line}\nunreachable\n}}");
    check_items(
        &[
            "sil @f : $(@guarenteed C) -> ()",
            "sil [osa] @f : $() -> ()",
            "sil @f : $<T: ~Escapeable> () -> ()",
            &function("%0 = integer_literal $Builtin.Int1, \"x\""),
            &function("%0 = global_addr @g : $*Int"),
            &function("%0 = global_value @g : $C"),
            &function("alloc_global @g"),
            &format!("sil_global hiden @g : $Int\n{}", function("alloc_global @g")),
        ],
        expect![[r#"
            2:24: syntax: this type takes no attribute `@guarenteed`; did you mean `guaranteed`?
            2:5: syntax: unknown attribute `[osa]`; did you mean `ossa`?
            2:16: syntax: `~` cannot suppress `Escapeable`; did you mean `Escapable`?
            3:37: syntax: expected a number, found `"x"`
            3:1: syntax: the global `@g` is not declared
            3:1: syntax: the global `@g` is not declared
            3:1: syntax: the global `@g` is not declared
            2:12: syntax: `hiden` is not a linkage; did you mean `hidden`?
        "#]],
    );
}
