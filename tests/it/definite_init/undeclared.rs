//! Types that the module does not declare.

use expect_test::expect;
use ossein::Pass;
use ossein::testing::{Fixture, render};

use super::check;

#[test]
fn a_part_of_an_owned_tuple_is_stored_in_a_way_that_suits_any_type() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (@owned (Date, C), @inout Date) -> @owned C {
bb0(%pair : @owned $(Date, C), %to : $*Date):
  (%date, %c) = destructure_tuple %pair
  assign %date to %to
  return %c
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned (Date, C), @inout Date) -> @owned C {
            bb0(%0 : @owned $(Date, C), %1 : $*Date):
              (%2, %3) = destructure_tuple %0
              %4 = alloc_stack $(Date, ())
              tuple_addr_constructor [init] %4 with (%2)
              %6 = tuple_element_addr %4, 0
              copy_addr [take] %6 to %1
              dealloc_stack %4
              return %3
            }
        "#]],
    );
}

#[test]
fn the_value_tells_how_to_store_it() {
    check(
        r#"
sil @c : $@convention(c) () -> Handle
sil [ossa] @f : $@convention(thin) (@inout Optional<Date>, @inout Handle) -> () {
bb0(%date : $*Optional<Date>, %handle : $*Handle):
  %nil = enum $Optional<Date>, #Optional.none!enumelt
  assign %nil to %date
  %c = function_ref @c : $@convention(c) () -> Handle
  %made = apply %c() : $@convention(c) () -> Handle
  assign %made to %handle
  %done = tuple ()
  return %done
}"#,
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@inout Optional<Date>, @inout Handle) -> () {
            bb0(%0 : $*Optional<Date>, %1 : $*Handle):
              %2 = enum $Optional<Date>, #Optional.none!enumelt
              %3 = alloc_stack $(Optional<Date>, ())
              tuple_addr_constructor [init] %3 with (%2)
              %5 = tuple_element_addr %3, 0
              copy_addr [take] %5 to %0
              dealloc_stack %3
              %8 = function_ref @c : $@convention(c) () -> Handle
              %9 = apply %8() : $@convention(c) () -> Handle
              store %9 to [trivial] %1
              %11 = tuple ()
              return %11
            }
        "#]],
    );
}

#[test]
fn a_property_that_only_one_path_names_is_missing_on_the_other() {
    check(
        r#"
sil [ossa] @f : $@convention(thin) (Builtin.Int1) -> Sibling {
bb0(%flag : $Builtin.Int1):
  %slot = alloc_stack $Sibling, var, name "self"
  %self = mark_uninitialized [rootself] %slot
  cond_br %flag, yes, no
yes:
  %field = struct_element_addr %self, #Sibling.flag
  assign %flag to %field
  br join
no:
  br join
join:
  %result = load [trivial] %self
  dealloc_stack %slot
  return %result
}"#,
        expect![[r#"
            16: incomplete_init: the initializer returns before `self.flag` is initialized
              14: this path leaves too early
        "#]],
    );
}

const LOCAL_INITIALIZER: &str = "
sil [ossa] @$s4main1fyyF4SizeL_VADycfC : $@convention(method) (@thin Size.Type) -> Size {
bb0(%type : $@thin Size.Type):
  %slot = alloc_stack $Size
  %self = mark_uninitialized [rootself] %slot
  %result = load [trivial] %self
  dealloc_stack %slot
  return %result
}";

#[test]
fn an_edit_elsewhere_in_the_scope_shows_a_property_of_a_local_type() {
    let reader = |name: &str| {
        format!(
            "sil [ossa] @$s4main1{name}yyF : $@convention(thin) (Size) -> () {{
bb0(%size : $Size):
  %height = struct_extract %size, #<abstract function>Size.height
  unreachable
}}"
        )
    };
    let mut driver = Fixture::new(LOCAL_INITIALIZER).driver(&[Pass::DEFINITE_INIT]);
    driver.set_function(&reader("g")).unwrap();
    assert_eq!(driver.check(), []);
    driver.set_function(&reader("f")).unwrap();
    expect![[r#"
        6: incomplete_init: the initializer returns before `self.height` is initialized
    "#]]
    .assert_eq(&render(&driver.check()));
    driver.remove_function("$s4main1fyyF");
    assert_eq!(driver.check(), []);
}

#[test]
fn a_return_is_seen_through_any_number_of_phis() {
    let hop = |n: usize| format!("  br hop{n}(%p{n})\nhop{n}(%p{} : @owned $Pair):\n", n + 1);
    let hops: String = (0..100).map(hop).collect();
    check(
        &format!(
            "sil [ossa] @f : $@convention(thin) () -> @owned Pair {{
bb0:
  %slot = alloc_stack $Pair
  %self = mark_uninitialized [rootself] %slot
  %p0 = load [take] %self
  dealloc_stack %slot
{hops}  return %p100
}}"
        ),
        expect![[r#"
            7: incomplete_init: the initializer returns before `self.a`, `self.b.0` and `self.b.1` are initialized
        "#]],
    );
}
