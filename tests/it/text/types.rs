//! Facts about types, reducing associated types, and comparing types.

use expect_test::{Expect, expect};
use ossein::Driver;
use ossein::ir::{Ty, TypeEnv};

use super::read;

/// A module whose function `f` has an argument of each type.
pub fn module(declarations: &str, generics: &str, types: &[&str]) -> String {
    let params = Vec::from_iter(types.iter().enumerate().map(|(n, ty)| format!("%{n} : $*{ty}")));
    let params = params.join(", ");
    format!(
        "{declarations}\nsil @f : $@convention(thin) {generics} () -> () {{\nbb0({params}):\nunreachable\n}}"
    )
}

/// A line for each argument of `f`, or the errors.
pub fn describe(driver: &Driver, show: impl Fn(&TypeEnv<'_>, Ty) -> String) -> String {
    let (db, function) = (driver.db(), driver.function("f").unwrap());
    let (types, body) = (TypeEnv::new(db, function.header(db).generics(db)), function.body(db));
    let lines = body.arguments().iter().map(|&argument| {
        let ty = body.ty(argument).ty;
        format!("{}: {}\n", ty.display(db), show(&types, ty))
    });
    ossein::testing::render(&driver.check()) + &lines.collect::<String>()
}

pub fn facts(types: &TypeEnv<'_>, ty: Ty) -> String {
    let facts = types.facts(ty);
    let words = [
        (facts.trivial, ["managed", "trivial"]),
        (facts.address_only, ["loadable", "address-only"]),
        (facts.noncopyable, ["copyable", "noncopyable"]),
    ];
    let words = words.map(|(fact, words)| fact.map_or("?", |holds| words[usize::from(holds)]));
    facts.fault.map_or(words.join(" "), |fault| format!("{fault:?}"))
}

pub fn fields(types: &TypeEnv<'_>, ty: Ty) -> String {
    let Some(parts) = types.parts(ty) else { return "no fields".to_owned() };
    Vec::from_iter(parts.iter().map(|part| part.ty.display(types.db()))).join("; ")
}

#[track_caller]
fn check_facts(declarations: &str, generics: &str, types: &[&str], expect: Expect) {
    expect.assert_eq(&describe(&read(&module(declarations, generics, types)), facts));
}

#[test]
fn facts_follow_from_stored_fields() {
    check_facts(
        "class C {}
        struct Weak { weak var c: C? }
        struct Unsafe { unowned(unsafe) var c: C; static var shared: C; var made: C { C() } }
        struct Phantom<T> { var count = 0 }
        indirect enum List<T> { case empty, link(T, List<T>) }
        struct File: ~Copyable { let descriptor: Int }
        struct View: ~Escapable { let start: Int }
        struct Cell<T: ~Copyable>: ~Copyable { var value: T }
        extension Cell: Copyable where T: Copyable {}",
        "<T>",
        &[
            "Weak",
            "Unsafe",
            "Phantom<T>",
            "List<T>",
            "File",
            "View",
            "Cell<Int>",
            "Cell<File>",
            "Cell<T>",
            "File?",
            "@moveOnly Int",
            "Undeclared",
            "(Undeclared, T)",
            "Slice",
        ],
        expect![[r#"
            Weak: managed address-only copyable
            Unsafe: trivial loadable copyable
            Phantom<T>: trivial loadable copyable
            List<T>: managed loadable copyable
            File: managed loadable noncopyable
            View: managed loadable copyable
            Cell<Int>: trivial loadable copyable
            Cell<File>: managed loadable noncopyable
            Cell<T>: managed address-only copyable
            Optional<File>: managed loadable noncopyable
            @moveOnly Int: managed loadable noncopyable
            Undeclared: ? ? ?
            (Undeclared, T): managed address-only ?
            Slice: ? ? ?
        "#]],
    );
}

#[test]
fn facts_follow_from_constraints() {
    check_facts(
        "class C {}
        protocol Object: AnyObject {}
        protocol Holder { associatedtype Held }
        protocol Unique: ~Copyable {}
        protocol P { associatedtype A: Holder where A.Held: Object; associatedtype B where B == A.Held }",
        "<T: P, U, V: C, W: ~Copyable, X: Foreign, each Y: Object where U == T.B>",
        &["T", "T.A", "T.A.Held", "T.B", "V", "W", "X", "each Y", "any Object & Holder", "any Error", "any Error & Holder", "any Unique & ~Copyable"],
        expect![[r#"
            T: managed address-only copyable
            T.A: managed address-only copyable
            T.A.Held: managed loadable copyable
            T.B: managed loadable copyable
            V: managed loadable copyable
            W: managed address-only noncopyable
            X: managed ? copyable
            each Y: managed loadable copyable
            any Object & Holder: managed loadable copyable
            any Error: managed loadable copyable
            any Error & Holder: managed address-only copyable
            any Unique & ~Copyable: managed address-only noncopyable
        "#]],
    );
}

#[test]
fn a_type_without_an_end_has_a_fault() {
    check_facts(
        "struct Own { var own: Own? }\nstruct Grows<T> { var next: Grows<(T, T)> }\nclass Fine { var next: Fine }",
        "",
        &["Own", "Grows<Int>", "Fine"],
        expect![[r#"
            Own: Recursive
            Grows<Int>: TooLarge
            Fine: managed loadable copyable
        "#]],
    );
}

#[test]
fn a_module_may_declare_the_standard_types_itself() {
    check_facts(
        "class C {}\nstruct Int { var c: C }",
        "",
        &["Int", "String.Iterator"],
        expect![[r#"
            Int: managed loadable copyable
            String.Iterator: managed loadable copyable
        "#]],
    );
}

#[test]
fn fields_are_lowered_at_the_abstraction_of_their_declaration() {
    let declarations = "struct Hooks<T> { var own: (T) -> Int; var any: T; var kinds: (T.Type, Int.Type) }
        struct Calls { var run: (() -> (), @escaping () -> ()) throws -> sending String; var c: @convention(c) (AnyObject) -> AnyObject }
        struct Odd { var small = 1 << 3, name = \"x\"; var seen: Bool = 1 > 2 { didSet {} }; var last: Double }";
    let text = module(declarations, "", &["Hooks<Int>", "Hooks<() -> Int>", "Calls", "Odd"]);
    expect![[r#"
        Hooks<Int>: @callee_guaranteed @substituted <τ_0_0> (@in_guaranteed τ_0_0) -> Int for <Int>; Int; (@thick Int.Type, @thin Int.Type)
        Hooks<() -> Int>: @callee_guaranteed @substituted <τ_0_0> (@in_guaranteed τ_0_0) -> Int for <() -> Int>; @callee_guaranteed @substituted <τ_0_0> () -> @out τ_0_0 for <Int>; (@thick (() -> Int).Type, @thin Int.Type)
        Calls: @callee_guaranteed (@guaranteed @noescape @callee_guaranteed () -> (), @guaranteed @callee_guaranteed () -> ()) -> (@sil_sending @owned String, @error any Error); @convention(c) (AnyObject) -> @autoreleased AnyObject
        Odd: _; String; Bool; Double
    "#]].assert_eq(&describe(&read(&text), fields));
}

#[test]
fn an_extension_of_an_alias_extends_the_type() {
    let declarations = "struct Real<T> {}\ntypealias Other<U> = Real<U>
        extension Other { struct Index { var base: T } }";
    let text = module(declarations, "", &["Real<Int>.Index", "Other<Bool>.Index"]);
    expect![[r#"
        Real<Int>.Index: Int
        Real<Bool>.Index: Bool
    "#]]
    .assert_eq(&describe(&read(&text), fields));
}

#[test]
fn associated_types_reduce_to_the_simplest_equal_type() {
    let text = module(
        "",
        "<A: Collection, B: Collection where A.Element == B.Element, B.Index == Int>",
        &[
            "B.SubSequence.Iterator.Element",
            "A.Indices.Element",
            "B.Indices.Index",
            "A.SubSequence.SubSequence",
            "A.Iterator",
        ],
    );
    let reduced = |types: &TypeEnv<'_>, ty| types.reduce(ty).display(types.db());
    expect![[r#"
        B.SubSequence.Iterator.Element: A.Element
        A.Indices.Element: A.Index
        B.Indices.Index: Int
        A.SubSequence.SubSequence: A.SubSequence
        A.Iterator: A.Iterator
    "#]]
    .assert_eq(&describe(&read(&text), reduced));
}

#[test]
fn a_difference_is_claimed_only_where_it_is_certain() {
    let cases = [
        ("Int", "Bool", Some(false)),
        ("[Int]", "Array<Swift.Int>", Some(true)),
        ("any Error", "any Equatable", Some(false)),
        ("@convention(thick) () -> ()", "() -> ()", Some(true)),
        ("(Int) -> ()", "(@in Int) -> ()", Some(false)),
        ("T.Iterator.Element", "T.Element", Some(true)),
        ("T.Element", "Int", None),
        ("Foreign", "Int", None),
        ("@thick Foreign.Type", "@thick any Foreign.Type", None),
        ("any Error & Sendable", "any Error", None),
    ];
    for (a, b, verdict) in cases {
        let driver = read(&module("", "<T: Sequence>", &[a, b]));
        let (db, function) = (driver.db(), driver.function("f").unwrap());
        let ty = |position: usize| function.body(db).ty(function.body(db).arguments()[position]).ty;
        assert_eq!(TypeEnv::of(db, function).same(ty(0), ty(1)), verdict, "{a} and {b}");
    }
}

#[test]
fn a_property_has_the_type_whose_initializer_it_calls() {
    let field = |klass: &str| {
        let text = module(&format!("{klass}\nstruct S {{ var k = Klass() }}"), "", &["S"]);
        describe(&read(&text), fields)
    };
    assert_eq!(field("class Klass {}"), "S: Klass\n");
    assert_eq!(field("class Klass { init?() }"), "S: _\n");
    assert_eq!(field("func Klass() -> Int"), "S: _\n");
}

#[test]
fn a_layout_in_doubt_is_unknown() {
    check_facts(
        "class C {}
        struct Wrapped { @W var a: Int }
        struct Printed { @W var a: Int { get set }; @_hasStorage @Global var b: Int }
        struct Isolated { @MainActor var a: Int }
        enum Labels { case a(x: Int), a(y: C) }
        private struct Twice {}
        private struct Twice { var c: C }
        struct Broken { var a: Int; vr c: C }",
        "",
        &["Wrapped", "Printed", "Isolated", "Labels", "Twice", "Broken"],
        expect![[r#"
            8: syntax: `vr` starts no declaration; did you mean `var`?
            Wrapped: ? ? copyable
            Printed: trivial loadable copyable
            Isolated: trivial loadable copyable
            Labels: ? ? ?
            Twice: ? ? ?
            Broken: ? ? ?
        "#]],
    );
}

#[test]
fn one_branch_of_a_condition_counts() {
    let declarations = "struct S {
        #if A
          var a: Int
        #elseif B
          #if C
            var b: Bool
          #endif
          var c: Bool
        #else
          var d: Bool
        #endif
        #if false
          var e: Bool
        #else
          var f: Double
        #endif
          var g: String
        }";
    assert_eq!(
        describe(&read(&module(declarations, "", &["S"])), fields),
        "S: Int; Double; String\n"
    );
}

#[test]
fn an_inverse_is_no_superclass_that_could_lend_a_failable_initializer() {
    let text = module("class K: ~Copyable {}\nstruct S: ~Copyable { var k = K() }", "", &["S"]);
    assert_eq!(describe(&read(&text), fields), "S: K\n");
}

#[test]
fn a_conditional_conformance_alone_makes_a_type_noncopyable() {
    let declarations = "struct Key: ~Copyable {}
        enum Outcome<T> where T: ~Copyable { case good(T) }
        extension Outcome: Copyable where T: Copyable {}";
    check_facts(
        declarations,
        "",
        &["Outcome<Key>", "Outcome<Int>"],
        expect![[r#"
        Outcome<Key>: managed loadable noncopyable
        Outcome<Int>: trivial loadable copyable
    "#]],
    );
}
