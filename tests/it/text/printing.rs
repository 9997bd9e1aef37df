//! Both dialects, and the conversion between them.

use expect_test::{expect, expect_file};
use ossein::Dialect;

use super::printed;

const BY_HAND: &str = include_str!("../../../test_data/text/by_hand.sil");
/// What Swift 6.0.3 makes of `silgen.swift`, without its comments, tables and accessors' bodies.
const SILGEN: &str = include_str!("../../../test_data/text/silgen.sil");

#[test]
fn the_compilers_output_prints_back_unchanged() {
    assert_eq!(printed(SILGEN, Dialect::OperandTypes), SILGEN);
}

#[test]
fn operand_types_that_are_left_out_are_inferred_as_the_compiler_wrote_them() {
    let terse = printed(SILGEN, Dialect::NoOperandTypes);
    assert!(
        terse.contains("  return %")
            && !terse.lines().any(|it| it.starts_with("  return") && it.contains('$'))
    );
    assert_eq!(printed(&terse, Dialect::OperandTypes), SILGEN);
}

#[test]
fn handwritten_sil_is_numbered_and_typed() {
    let typed = printed(BY_HAND, Dialect::OperandTypes);
    expect_file!["../../../test_data/text/by_hand.expected"].assert_eq(&typed);
    assert_eq!(printed(&printed(&typed, Dialect::NoOperandTypes), Dialect::OperandTypes), typed);
}

#[test]
fn a_field_of_an_undeclared_type_gets_the_type_that_its_users_need() {
    let text = "sil @f : $@convention(thin) (@in Foreign) -> Int {
        bb0(%0 : $*Foreign):
          %1 = struct_element_addr %0, #Foreign.count
          %2 = begin_access [read] [static] %1
          %3 = load %2
          end_access %2
          %5 = struct_element_addr %0, #Foreign.other
          fix_lifetime %5
          return %3
        }";
    expect![[r#"
        sil @f : $@convention(thin) (@in Foreign) -> Int {
        bb0(%0 : $*Foreign):
          %1 = struct_element_addr %0 : $*Foreign, #Foreign.count
          %2 = begin_access [read] [static] %1 : $*Int
          %3 = load %2 : $*Int
          end_access %2 : $*Int
          %5 = struct_element_addr %0 : $*Foreign, #Foreign.other
          fix_lifetime %5
          return %3 : $Int
        }
    "#]]
    .assert_eq(&printed(text, Dialect::OperandTypes));
}

#[test]
fn a_function_keeps_its_own_spelling_of_a_type() {
    let text = "sil @f : $@convention(thin) (Builtin.AnyObject) -> [Int]? {
        bb0(%0 : $Builtin.AnyObject):
          strong_release %0
          %1 = enum $[Int]?, #Optional.none!enumelt
          return %1
        }";
    expect![[r#"
        sil @f : $@convention(thin) (Builtin.AnyObject) -> [Int]? {
        bb0(%0 : $Builtin.AnyObject):
          strong_release %0 : $Builtin.AnyObject
          %2 = enum $[Int]?, #Optional.none!enumelt
          return %2 : $[Int]?
        }
    "#]]
    .assert_eq(&printed(text, Dialect::OperandTypes));
}
