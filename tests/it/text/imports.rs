//! Types from `.swiftinterface` files.

use expect_test::expect;
use ossein::{Driver, Pipeline, Verification};

use super::types::{describe, facts, fields, module};

pub const SHAPES: &str = r#"// swift-interface-format-version: 1.0
// swift-module-flags: -enable-library-evolution -module-name Shapes
import Units
public typealias Handle = CShapes.Handle
@frozen public struct Point {
  public var x: Units.Length
  @_hasStorage public var label: Swift.String? {
    get
    set
  }
  @inlinable public var isFar: Swift.Bool {
    get { x.value > 1 && "\("}")" != "{" }
  }
}
public struct Polygon {
  public let sides: Swift.Int
}
#if compiler(>=5.3) && $NoncopyableGenerics
@frozen public enum Slot<T> : ~Swift.Copyable where T : ~Copyable {
  case full(T)
}
#else
@frozen public enum Slot<T> {
  case full(T)
}
#endif
public typealias Dot = Shapes.Point
extension Shapes.Dot {
  @frozen public struct Pair {
    internal let a: Shapes.Point, b: Shapes.Point
  }
}
"#;

/// A driver that finds `shapes` as the interface of `Shapes`.
pub fn with_shapes(shapes: &str, text: &str) -> Driver {
    let shapes = shapes.to_owned();
    let pipeline = Pipeline::new([]).with_verification(Verification::Structure);
    let mut driver = Driver::new(pipeline).with_importer(move |module| match module {
        "Shapes" => Some(shapes.clone()),
        "Units" => Some("public struct Length { public var value: Swift.Double }".to_owned()),
        _ => None,
    });
    driver.set_text("test.sil", text);
    driver
}

pub const NAMES: [&str; 4] = ["Point", "Shapes.Point.Pair", "Polygon", "Slot<Int>"];

#[test]
fn an_interface_may_have_a_byte_order_mark_and_other_line_breaks() {
    let text = module("import Shapes", "", &NAMES);
    let layouts = |shapes: &str| describe(&with_shapes(shapes, &text), facts);
    for line_break in ["\r\n", "\r"] {
        assert_eq!(
            layouts(&format!("\u{feff}{SHAPES}").replace('\n', line_break)),
            layouts(SHAPES)
        );
    }
}

#[test]
fn an_interface_gives_the_layouts_that_it_does_not_hide() {
    let driver = with_shapes(SHAPES, &module("import Shapes", "", &NAMES));
    expect![[r#"
        Point: managed loadable copyable
        Point.Pair: managed loadable copyable
        Polygon: managed address-only copyable
        Slot<Int>: managed loadable noncopyable
        Point: Length; Optional<String>
        Point.Pair: Point; Point
        Polygon: no fields
        Slot<Int>: no fields
    "#]]
    .assert_eq(&(describe(&driver, facts) + &describe(&driver, fields)));
}

#[test]
fn the_modules_own_type_wins_but_does_not_change_an_imported_one() {
    let text = module("import Shapes\nstruct Length {}", "", &["Length", "Point"]);
    expect![[r#"
        Length: 
        Point: Units.Length; Optional<String>
    "#]]
    .assert_eq(&describe(&with_shapes(SHAPES, &text), fields));
}

#[test]
fn an_alias_of_a_c_type_under_its_own_name_is_no_cycle() {
    let text = module("import Shapes\nimport CShapes", "", &["Handle"]);
    expect![[r#"
        Handle: ? ? ?
    "#]]
    .assert_eq(&describe(&with_shapes(SHAPES, &text), facts));
}

#[test]
fn a_misspelt_type_is_an_error_only_if_every_import_has_an_interface() {
    let read = |imports| describe(&with_shapes(SHAPES, &module(imports, "", &["Poligon"])), facts);
    expect![[r#"
        3: syntax: the type `Poligon` is not declared; did you mean `Polygon`?
        Poligon: ? ? ?
    "#]]
    .assert_eq(&(read("import Shapes") + &read("import Shapes\nimport CShapes")));
}

#[test]
fn a_broken_declaration_in_an_interface_has_no_layout() {
    let text = module("import Shapes", "", &["S"]);
    for rest in ["", "vr b: Swift.String }"] {
        let shapes = format!("public struct S {{\npublic var a: Swift.Int\n{rest}");
        assert_eq!(describe(&with_shapes(&shapes, &text), facts), "S: ? ? ?\n");
    }
}
