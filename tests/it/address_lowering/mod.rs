//! Storage of address-only values, and address lowering.

mod random;

use expect_test::expect;
use ossein::Pass;
use ossein::ir::TypeEnv;
use ossein::testing::{Fixture, check_folder, render};
use ossein::transform::lower_addresses;

fn passes() -> [Pass; 1] {
    [Pass::ADDRESS_LOWERING]
}

fn opaque(text: &str) -> Fixture {
    Fixture::new(format!("import Builtin\nimport Swift\n{text}")).with_opaque_values()
}

#[test]
fn lowered_functions_match_their_snapshots() {
    check_folder("test_data/address_lowering", |it| it.with_opaque_values().after(&passes()));
}

#[test]
fn random_functions_are_lowered_completely_and_once() {
    for seed in 0..150 {
        let text = random::module(seed);
        let driver = Fixture::new(&text).with_opaque_values().driver(&passes());
        assert_eq!(render(&driver.check()), "", "seed {seed}:\n{text}");
        let db = driver.db();
        let lowered = lower_addresses(db, driver.functions().next().unwrap()).function;
        let (body, types) = (lowered.body(db), TypeEnv::of(db, lowered));
        for ty in body.values().map(|value| body.ty(value)).filter(|ty| !ty.is_address) {
            assert_eq!(types.is_address_only(ty.ty), Some(false), "seed {seed}:\n{text}");
        }
        assert!(lower_addresses(db, lowered).function == lowered, "seed {seed}:\n{text}");
    }
}

#[test]
fn storage_comes_from_definitions_and_users() {
    opaque(
        "sil [ossa] @f : $@convention(thin) <T> (@in (T, T), @inout T) -> (@out Optional<T>, @out T) {
bb0(%pair : @owned $(T, T), %address : $*T):
  (%first, %second) = destructure_tuple %pair
  %copy = copy_value %first
  store %copy to [assign] %address
  destroy_value %first
  %borrow = load_borrow %address
  %payload = copy_value %borrow
  %extra = copy_value %borrow
  end_borrow %borrow
  destroy_value %extra
  %some = enum $Optional<T>, #Optional.some!enumelt, %payload
  %both = tuple (%some, %second)
  return %both
}",
    )
    .check_analysis("storage", expect![[r#"
        @f
        bb0(%pair : @owned $(T, T), %address : $*T): // %pair: {kind: argument}
          (%first, %second) = destructure_tuple %pair // %first: {kind: out-of, value: %pair}
                                                     // %second: {kind: out-of, value: %pair}
          %copy = copy_value %first                  // %copy: {kind: stored, at: bb0:2}
          store %copy to [assign] %address
          destroy_value %first
          %borrow = load_borrow %address             // %borrow: {kind: borrowed}
          %payload = copy_value %borrow              // %payload: {kind: into, value: %some}
          %extra = copy_value %borrow                // %extra: {kind: slot, from: bb0:6, until: [bb0:9]}
          end_borrow %borrow
          destroy_value %extra
          %some = enum $Optional<T>, #Optional.some!enumelt, %payload // %some: {kind: result, index: 0}
          %both = tuple (%some, %second)             // %both: {kind: scattered}
          return %both
    "#]]);
}

#[test]
fn a_slot_spans_the_values_that_a_phi_joins() {
    opaque(
        "sil [ossa] @f : $@convention(thin) <E where E : Error> (@inout E, Builtin.Int1) -> @error_indirect E {
bb0(%address : $*E, %flag : $Builtin.Int1):
  cond_br %flag, left, right
left:
  %a = load [copy] %address
  br join(%a)
right:
  %b = load [copy] %address
  br join(%b)
join(%phi : @owned $E):
  destroy_value %phi
  %error = load [copy] %address
  throw %error
}",
    )
    .check_analysis("storage", expect![[r#"
        @f
        bb0(%address : $*E, %flag : $Builtin.Int1):
          cond_br %flag, left, right
        left:
          %a = load [copy] %address                  // %a: {kind: coalesced, value: %phi}
          br join(%a)
        right:
          %b = load [copy] %address                  // %b: {kind: coalesced, value: %phi}
          br join(%b)
        join(%phi : @owned $E):                      // %phi: {kind: slot, from: bb0:0, until: [join:1]}
          destroy_value %phi
          %error = load [copy] %address              // %error: {kind: error}
          throw %error
    "#]]);
}

#[test]
fn an_unknown_type_is_unsupported_only_where_its_layout_decides() {
    opaque(
        "import Shapes
sil [ossa] @f : $@convention(thin) (@in_guaranteed any Shape) -> @thick any Shape.Type {
bb0(%0 : @guaranteed $any Shape):
  %1 = existential_metatype $@thick any Shape.Type, %0
  return %1
}",
    )
    .check_passes(
        &passes(),
        expect![[r#"
            6: unsupported: cannot tell whether `any Shape` is address-only
              help: if `Swift` or `Shapes` declares `Shape`, give the folder of its interface with -I
        "#]],
    );
}

#[test]
fn what_has_no_form_in_memory_is_unsupported() {
    opaque(
        "sil [ossa] @reborrow : $@convention(thin) <T> (@in_guaranteed T) -> () {
bb0(%0 : @guaranteed $T):
  %1 = begin_borrow %0
  br bb1(%1)
bb1(%2 : @guaranteed $T):
  end_borrow %2
  unreachable
}
sil [ossa] @borrowed_field : $@convention(thin) <T> (@in_guaranteed (T, String)) -> () {
bb0(%0 : @guaranteed $(T, String)):
  %1 = tuple_extract %0, 1
  br bb1(%1)
bb1(%2 : @guaranteed $String):
  unreachable
}
sil @without_ownership : $@convention(thin) <T> (@in T) -> @out T {
bb0(%0 : $T):
  return %0
}
sil [ossa] @unknown_builtin : $@convention(thin) <T> () -> @out T {
bb0:
  %0 = builtin \"conjure\"<T>() : $T
  return %0
}",
    )
    .unverified()
    .check_passes(
        &passes(),
        expect![[r#"
        8: unsupported: the address-only phi `%2` is guaranteed, and must be owned
        13: unsupported: a value that is borrowed from memory cannot be passed to a guaranteed phi
        18: unsupported: a function that passes values indirectly needs `[ossa]` to be lowered
        24: unsupported: `builtin` has no form that works on an address-only value in memory
    "#]],
    );
}

#[test]
fn a_cast_of_a_function_that_may_be_variadic_is_unsupported() {
    opaque(
        "sil [ossa] @f : $@convention(thin) <T> (@owned @callee_guaranteed (@in_guaranteed [Int]) -> @out Int) -> @out T {
bb0(%0 : @owned $@callee_guaranteed (@in_guaranteed [Int]) -> @out Int):
  %1 = unconditional_checked_cast %0 to T
  return %1
}",
    )
    .check_passes(&passes(), expect![[r#"
        5: unsupported: cannot tell which Swift type `@callee_guaranteed (@in_guaranteed Array<Int>) -> @out Int` stands for in this cast
    "#]]);
}

#[test]
fn the_output_for_a_chain_of_throwing_calls_grows_with_its_length() {
    let callee = "$@convention(thin) <U> (@in U) -> (@out U, @error any Error)";
    let deallocations = |length: usize| {
        let link = |n| {
            let next = n + 1;
            format!(
                "  try_apply undef<T>(%v{n}) : {callee}, normal next{n}, error failed{n}
failed{n}(%e{n} : @owned $any Error):\n  br thrown(%e{n})
next{n}(%v{next} : @owned $T):\n"
            )
        };
        let chain: String = (0..length).map(link).collect();
        let text = format!(
            "sil [ossa] @f : $@convention(thin) <T> (@in T) -> (@out T, @error any Error) {{
bb0(%v0 : @owned $T):\n{chain}  return %v{length}
thrown(%error : @owned $any Error):\n  throw %error\n}}"
        );
        opaque(&text).after(&passes()).matches("dealloc_stack").count()
    };
    assert_eq!([100, 200].map(deallocations), [2 * 99, 2 * 199]);
}

#[test]
fn a_function_with_nothing_to_lower_keeps_its_version() {
    let text = "sil [ossa] @f : $@convention(thin) <T> (@inout T, Int) -> Int {
bb0(%0 : $*T, %1 : $Int):
  return %1
}";
    opaque(text).check_query(
        |db, it| (lower_addresses(db, it).function == it).to_string(),
        expect!["@f: true"],
    );
}

#[test]
fn an_edit_lowers_only_what_it_touches() {
    let fixture = opaque(
        "struct Box { @_hasStorage var item: Any { get set } }
sil [ossa] @callee : $@convention(thin) <T> (@in T) -> () {
bb0(%0 : @owned $T):
  destroy_value %0 // gone
  %1 = tuple ()
  return %1
}
sil [ossa] @caller : $@convention(thin) (@in Box) -> () {
bb0(%0 : @owned $Box):
  %1 = function_ref @callee : $@convention(thin) <T> (@in T) -> ()
  %2 = apply %1<Box>(%0) : $@convention(thin) <T> (@in T) -> ()
  return %2
}",
    );
    let after = |edit| fixture.recomputed_after(&passes(), edit, |driver| _ = driver.check());
    expect!["[] parse_function, source_version"].assert_eq(&after(["// gone", "// destroyed"]));
    expect!["[callee] dominators, hidden_types, lower_addresses, ownership, parse_function, predecessors, program_points, rpo, source_version, storage, uses, verify_structure"].assert_eq(&after(["  destroy_value", "  fix_lifetime %0\n  destroy_value"]));
    expect!["[caller] decl_head x12, lower_addresses, outlines_under x9, storage, type_decl x5, type_facts"].assert_eq(&after(["item: Any", "item: String"]));
}
