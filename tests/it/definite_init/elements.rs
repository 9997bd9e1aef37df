//! What the element-uses analysis makes of each kind of object.

use expect_test::{Expect, expect};
use ossein::analysis::element_uses;
use ossein::inspect::Analysis;

use super::{AUTOCLOSURE, ONE_ARM, fixture};

/// Lists each object's elements, and each use as its opcode, its kind and its elements.
#[track_caller]
fn check(text: &str, expect: Expect) {
    let driver = fixture(text).driver(&[]);
    assert_eq!(driver.check(), []);
    let mut lines = Vec::new();
    for function in driver.functions() {
        let body = function.body(driver.db());
        for object in element_uses(driver.db(), function).unwrap() {
            lines.push(
                object.all().map(|element| object.path(element)).collect::<Vec<_>>().join(" "),
            );
            let name = |inst: ossein::ir::InstId| body[inst].opcode().name();
            lines.extend(
                object
                    .uses
                    .iter()
                    .map(|it| format!("  {}: {} {:?}", name(it.inst), it.kind.name(), it.elements)),
            );
            lines.extend(
                object
                    .stores_to_self
                    .iter()
                    .map(|&inst| format!("  {}: store to self", name(inst))),
            );
            lines.extend(object.releases.iter().map(|&inst| format!("  {}: release", name(inst))));
        }
    }
    expect.assert_eq(&(lines.join("\n") + "\n"));
}

#[test]
fn the_listing_shows_elements_uses_and_releases() {
    let listing = fixture(ONE_ARM).listing(Analysis::named("element-uses").unwrap());
    let notes = Vec::from_iter(listing.lines().filter_map(|line| Some(line.split_once("// ")?.1)));
    expect!["%x: {elements: [x], uses: [{at: yes:1, kind: init_or_assign, first: 0, count: 1}, {at: join:1, kind: init_or_assign, first: 0, count: 1}], releases: [join:2]}"].assert_eq(&notes.join("\n"));
}

#[test]
fn tuples_are_flattened_and_structs_are_not() {
    check(
        r#"
sil @change : $@convention(thin) (@inout C, @in_guaranteed Pair) -> @out C
sil [ossa] @f : $@convention(thin) (@owned C) -> () {
bb0(%c : @owned $C):
  %slot = alloc_stack $(C, inner: (C, pair: Pair)), var, name "t"
  %t = mark_uninitialized [var] %slot
  %first = tuple_element_addr %t, 0
  %inner = tuple_element_addr %t, 1
  %second = tuple_element_addr %inner, 0
  %pair = tuple_element_addr %inner, 1
  %field = struct_element_addr %pair, #Pair.a
  assign %c to %field
  %change = function_ref @change : $@convention(thin) (@inout C, @in_guaranteed Pair) -> @out C
  apply %change(%first, %second, %pair) : $@convention(thin) (@inout C, @in_guaranteed Pair) -> @out C
  %both = load [copy] %inner
  mark_function_escape %t
  destroy_addr %t
  unreachable
}"#,
        expect![[r#"
            t.0 t.inner.0 t.inner.pair
              assign: partial_store 2..3
              apply: initialization 0..1
              apply: inout 1..2
              apply: indirect_in 2..3
              load: load 1..3
              mark_function_escape: escape 0..3
              destroy_addr: release
        "#]],
    );
}

#[test]
fn an_autoclosure_uses_only_the_fields_that_it_touches() {
    check(
        AUTOCLOSURE,
        expect![[r#"
            self.a self.b.0 self.b.1
              assign: init_or_assign 0..1
              partial_apply: load 0..1
              destroy_addr: release
        "#]],
    );
}

#[test]
fn any_other_closure_uses_all_of_self() {
    check(
        &AUTOCLOSURE.replace("[transparent] ", ""),
        expect![[r#"
            self.a self.b.0 self.b.1
              assign: init_or_assign 0..1
              partial_apply: escape 0..3
              destroy_addr: release
        "#]],
    );
}

#[test]
fn autoclosures_that_nest_without_end_are_past_the_limit() {
    let again = "%again = function_ref @auto : $@convention(thin) (@inout_aliasable Pair) -> ()
  %inner = partial_apply [callee_guaranteed] %again(%self) : $@convention(thin) (@inout_aliasable Pair) -> ()
  destroy_value %inner";
    super::check(
        &AUTOCLOSURE.replace("fix_lifetime %field", again),
        expect![[r#"
        11: limit: autoclosures that capture `self` nest more than 128 deep
    "#]],
    );
}

#[test]
fn a_subclass_has_an_element_for_super_init() {
    check(
        r#"
class Base { var inherited: C }
class Derived: Base { var own: C }
sil @base : $@convention(method) (@owned Base) -> @owned Base
sil [ossa] @f : $@convention(method) (@owned C, @owned Derived) -> @owned Derived {
bb0(%c : @owned $C, %argument : @owned $Derived):
  %slot = alloc_stack $Derived, let, name "self"
  %self = mark_uninitialized [derivedself] %slot
  store %argument to [init] %self
  %borrowed = load_borrow %self
  %own = ref_element_addr %borrowed, #Derived.own
  assign %c to %own
  %base = upcast %borrowed to $Base
  %inherited = ref_element_addr %base, #Base.inherited
  %type = value_metatype $@thick Derived.Type, %borrowed
  end_borrow %borrowed
  %taken = load [take] %self
  %upper = upcast %taken to $Base
  %init = function_ref @base : $@convention(method) (@owned Base) -> @owned Base
  %made = apply %init(%upper) : $@convention(method) (@owned Base) -> @owned Base
  %new = unchecked_ref_cast %made to $Derived
  store %new to [init] %self
  %result = load [copy] %self
  destroy_addr %self
  dealloc_stack %slot
  return %result
}"#,
        expect![[r#"
            self.own self.super
              assign: init_or_assign 0..1
              ref_element_addr: load 0..2
              apply: self_init 0..2
              return: return 0..2
              store: store to self
              destroy_addr: release
        "#]],
    );
}

#[test]
fn the_type_of_self_is_seen_through_a_load() {
    check(
        r#"
sil [ossa] @f : $@convention(method) (@owned C, @thick C.Type) -> () {
bb0(%c : @owned $C, %kind : $@thick C.Type):
  %slot = alloc_stack $C
  %self = mark_uninitialized [delegatingself] %slot
  %copy = load [copy] %self
  %type = value_metatype $@thick C.Type, %copy
  destroy_value %copy
  assign %c to %self
  unreachable
}"#,
        expect![[r#"
            self
              load: type_of_self 0..1
              assign: init_or_assign 0..1
        "#]],
    );
}

#[test]
fn an_accessor_without_storage_is_numbered_after_flattened_tuples() {
    check(
        r#"
struct S {
  var pair: (C, C)
  var view: C { @storageRestrictions(accesses: pair) init
    get }
}
sil @view : $@convention(thin) (@owned C, @inout (C, C)) -> ()
sil [ossa] @f : $@convention(thin) (@owned C) -> () {
bb0(%c : @owned $C):
  %slot = alloc_stack $S
  %self = mark_uninitialized [rootself] %slot
  %init = function_ref @view : $@convention(thin) (@owned C, @inout (C, C)) -> ()
  assign_or_init #S.view, self %self, value %c, init %init, set undef : $@convention(thin) (@owned C) -> ()
  unreachable
}"#,
        expect![[r#"
            self.pair.0 self.pair.1 self.view
              assign_or_init: init_or_assign 2..3
              assign_or_init: load 0..2
        "#]],
    );
}

#[test]
fn the_analysis_alone_recomputes_only_what_an_edit_reaches() {
    let analyse = |driver: &ossein::Driver| {
        driver.functions().take(1).for_each(|it| _ = element_uses(driver.db(), it))
    };
    let edits = [
        ["  %done =", "  debug_step\n  %done ="],
        ["Int1, 0", "Int1, 1"],
        ["// first", "// second"],
        ["let b:", "var b:"],
    ];
    expect![[r#"
        [init] access_paths, element_uses, ownership, parse_function, rpo, source_version, uses
        [auto] access_paths, captured_uses, ownership, parse_function, rpo, uses
        [] parse_function, source_version
        [init] captured_uses, decl_head x2, element_uses, member_indices, outlines_under, parse_function x2, type_decl
    "#]].assert_eq(
        &edits
            .map(|edit| fixture(AUTOCLOSURE).recomputed_after(&[], edit, analyse) + "\n")
            .concat(),
    );
}
