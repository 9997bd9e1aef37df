//! What the pass cannot know or cannot do, and what only the compiler may do.

use expect_test::expect;

use super::check;

#[test]
fn without_ownership_an_assignment_of_an_undeclared_type_is_unsupported() {
    check(
        r#"
sil @f : $@convention(thin) (@inout Foreign, @in Foreign) -> () {
bb0(%to : $*Foreign, %from : $*Foreign):
  %value = load %from
  assign %value to %to
  %done = tuple ()
  return %done
}"#,
        expect![[r#"
            7: unsupported: cannot tell whether `Foreign` is trivial
        "#]],
    );
}

/// An initializer that sets `id` as the compiler does, and then fails.
const DISTRIBUTED: &str = r#"
distributed actor D { @_compilerInitialized let id: C; var name: C }
sil [ossa] @f : $@convention(method) (@owned C, @owned D) -> () {
bb0(%c : @owned $C, %argument : @owned $D):
  %self = mark_uninitialized [rootself] %argument
  %borrowed = begin_borrow %self
  %id = ref_element_addr %borrowed, #D.id
  store %c to [init] %id
  end_borrow %borrowed
  destroy_value %self
  unreachable
}"#;

#[test]
fn a_distributed_actor_whose_system_is_not_known_cannot_be_made_ready() {
    let whole = DISTRIBUTED.replace("; var name: C", "");
    check(
        &whole.replace("(method) (@owned C, ", "(method) @async (@owned C, @sil_isolated "),
        expect![[r#"
            7: unsupported: cannot call `actorReady`, since the actor system's type is not known
        "#]],
    );
}

#[test]
fn only_the_compiler_sets_a_compiler_initialized_property() {
    check(
        &DISTRIBUTED.replace("store %c to [init]", "assign %c to"),
        expect![[r#"
        10: let_mutation: `self.id` is set by the compiler, and cannot be assigned
    "#]],
    );
}
