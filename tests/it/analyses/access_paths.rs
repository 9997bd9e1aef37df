//! Access paths, and the leaves that they cover. Values are named by their order, as `%N`.

use std::fmt::Write;

use expect_test::{Expect, expect};
use ossein::Db;
use ossein::analysis::{AccessPaths, Base, PathId, Split, Step, access_paths, uses};
use ossein::ir::{Function, TypeEnv, index};
use ossein::testing::Fixture;

use super::module;

/// The path as its root, its steps and the kind of its base.
fn spell(db: &dyn Db, paths: &AccessPaths, path: PathId) -> String {
    let (Some(parent), Some(step)) = (paths.parent(path), paths.step(path)) else {
        return format!("%{}", index(paths.value(path)));
    };
    let step = match step {
        Step::Field(name) | Step::ClassField(name) | Step::Payload(name) => {
            name.member_name(db).to_owned()
        }
        Step::Element(index) | Step::BoxField(index) => index.to_string(),
        other => format!("{other:?}"),
    };
    format!("{}.{step}", spell(db, paths, parent))
}

/// Lists each path of memory with its base's kind, its addresses and their accesses.
fn listing<'db>(db: &'db dyn Db, function: Function<'db>) -> String {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let mut text = String::new();
    for path in paths.bases().flat_map(|base| paths.below(base)) {
        let kind = match paths.base_kind(path).unwrap() {
            Base::Global(name) => format!("@{}", name.as_str(db)),
            kind => format!("{kind:?}"),
        };
        _ = write!(text, "\n{kind} {}:", spell(db, paths, path));
        for &address in paths.values_at(path) {
            _ = write!(text, " %{}", index(address));
            if let Some(access) = paths.enclosing_access(address) {
                _ = write!(text, " (in %{})", index(body.result(access).unwrap()));
            }
        }
    }
    text
}

#[track_caller]
fn check(params: &str, blocks: &str, expect: Expect) {
    let globals =
        "sil_global @g : $C\nsil [global_init] @a : $@convention(thin) () -> Builtin.RawPointer\n";
    Fixture::new(module(params, blocks) + globals).unverified().check_query(listing, expect);
}

#[test]
fn projections_of_one_field_have_one_path_and_each_its_own_access() {
    let blocks = "bb0(%0 : $*Pair):
        %1 = struct_element_addr %0, #Pair.a
        %2 = begin_access [read] [unknown] %0
        %3 = struct_element_addr %2, #Pair.a
        %4 = struct_element_addr %2, #Pair.b
        %5 = begin_access [read] [unknown] %4
        unreachable";
    check(
        "@inout Pair",
        blocks,
        expect![[r#"
        @f: 
        Argument %0: %0 %2 (in %2)
        Argument %0.a: %1 %3 (in %2)
        Argument %0.b: %4 (in %2) %5 (in %5)"#]],
    );
}

#[test]
fn boxes_and_objects_are_seen_through_borrows_and_copies() {
    let blocks = "bb0(%0 : @guaranteed $C):
        %1 = copy_value %0
        %2 = begin_borrow %1
        %3 = ref_element_addr %2, #C.next
        %4 = ref_element_addr %0, #C.next
        %5 = alloc_box ${ var Pair }
        %6 = mark_uninitialized [var] %5
        %7 = begin_borrow %6
        %8 = project_box %7, 0
        %9 = struct_element_addr %8, #Pair.b
        %10 = load_borrow %4
        %11 = ref_element_addr %10, #C.next
        unreachable";
    check(
        "@guaranteed C",
        blocks,
        expect![[r#"
        @f: 
        Class %0.next: %3 %4
        Box %5.0: %8
        Box %5.0.b: %9
        Class %10.next: %11"#]],
    );
}

#[test]
fn a_global_is_one_base_however_often_it_is_named() {
    let blocks = "bb0:
        %0 = global_addr @g : $*C
        %1 = global_addr @g : $*C
        %2 = function_ref @a : $@convention(thin) () -> Builtin.RawPointer
        %3 = apply %2() : $@convention(thin) () -> Builtin.RawPointer
        %4 = pointer_to_address %3 to $*C
        %5 = apply %2() : $@convention(thin) () -> Builtin.RawPointer
        %6 = pointer_to_address %5 to $*C
        %7 = apply undef() : $@convention(thin) () -> Builtin.RawPointer
        %8 = pointer_to_address %7 to $*C
        %9 = pointer_to_address %7 to $*C
        unreachable";
    check(
        "",
        blocks,
        expect![[r#"
        @f: 
        @g %0: %0 %1
        @a %4: %4 %6
        Pointer %8: %8 %9"#]],
    );
}

#[test]
fn a_circle_of_projections_in_unreachable_code_has_a_root() {
    let blocks = "bb0:
        unreachable
    bb1:
        %0 = unchecked_addr_cast %1 : $*C to $*C
        br bb2
    bb2:
        %1 = unchecked_addr_cast %0 : $*C to $*C
        br bb1";
    let has_paths = |db: &dyn Db, function: Function<'_>| {
        let paths = access_paths(db, function);
        function.body(db).values().all(|it| paths.path(it).is_some()).to_string()
    };
    Fixture::new(module("", blocks)).unverified().check_query(has_paths, expect!["@f: true"]);
}

const NESTED: &str = "bb0(%0 : $*(Pair, (), Optional<Pair>)):
    %1 = tuple_element_addr %0, 0
    %2 = struct_element_addr %1, #Pair.b
    %3 = tuple_element_addr %0, 1
    %4 = tuple_element_addr %0, 2
    %5 = unchecked_take_enum_data_addr %4, #Optional.some!enumelt
    %6 = unchecked_addr_cast %2 to $*Key
    fix_lifetime %2
    destroy_addr %5
    fix_lifetime %0
    unreachable";

fn nested() -> Fixture {
    Fixture::new(module("@inout (Pair, (), Optional<Pair>)", NESTED)).unverified()
}

#[test]
fn a_path_covers_the_leaves_that_its_split_tells_apart() {
    let leaves = |db: &dyn Db, function: Function<'_>| {
        let (paths, types) = (access_paths(db, function), TypeEnv::of(db, function));
        let base = paths.bases().next().unwrap();
        let line = |path| {
            let [stored, tuples] = [Split::Stored, Split::Tuples].map(|split| {
                let leaves = paths.leaves(&types, function.body(db), base, path, split).unwrap();
                format!("{}{:?}", if leaves.is_exact { "" } else { "within " }, leaves.range)
            });
            format!("\n{}: {stored}, {tuples}", spell(db, paths, path))
        };
        paths.below(base).map(line).collect()
    };
    nested().check_query(
        leaves,
        expect![[r#"
        @f: 
        %0: 0..4, 0..2
        %0.0: 0..2, 0..1
        %0.0.b: 1..2, within 0..1
        %0.0.b.Opaque: within 1..2, within 0..1
        %0.1: 2..3, 1..1
        %0.2: 3..4, 1..2
        %0.2.some: within 3..4, within 1..2"#]],
    );
}

#[test]
fn paths_overlap_unless_they_part_at_fields() {
    let overlaps = |db: &dyn Db, function: Function<'_>| {
        let paths = access_paths(db, function);
        let line = |path| {
            let apart = paths.all().filter(|&other| !paths.may_overlap(path, other));
            let apart = Vec::from_iter(apart.map(|other| spell(db, paths, other)));
            format!("\n{} is apart from {apart:?}", spell(db, paths, path))
        };
        paths.all().map(line).collect()
    };
    nested().check_query(
        overlaps,
        expect![[r#"
        @f: 
        %0 is apart from []
        %0.0 is apart from ["%0.1", "%0.2", "%0.2.some"]
        %0.0.b is apart from ["%0.1", "%0.2", "%0.2.some"]
        %0.0.b.Opaque is apart from []
        %0.1 is apart from ["%0.0", "%0.0.b", "%0.2", "%0.2.some"]
        %0.2 is apart from ["%0.0", "%0.0.b", "%0.1"]
        %0.2.some is apart from ["%0.0", "%0.0.b", "%0.1"]"#]],
    );
}

#[test]
fn the_uses_of_a_base_are_those_of_all_its_addresses() {
    let users = |db: &dyn Db, function: Function<'_>| {
        let (body, paths) = (function.body(db), access_paths(db, function));
        let found = paths.uses_under(body, uses(db, function), paths.bases().next().unwrap());
        found
            .map(|it| format!("{} %{}; ", body[it.inst].opcode().name(), index(it.value(body))))
            .collect()
    };
    nested().check_query(users, expect!["@f: fix_lifetime %0; fix_lifetime %2; destroy_addr %5; "]);
}

#[test]
fn the_query_shows_each_address_with_its_base_and_its_access() {
    super::check(
        "access-paths",
        "@inout (Pair, C), @guaranteed C",
        "bb0(%argument : $*(Pair, C), %object : @guaranteed $C):
  %access = begin_access [read] [static] %argument
  %pair = tuple_element_addr %access, 0
  %b = struct_element_addr %pair, #Pair.b
  %next = ref_element_addr %object, #C.next
  copy_addr %b to %next
  end_access %access
  unreachable",
        expect![[r#"
            @f
            bb0(%argument : $*(Pair, C), %object : @guaranteed $C): // %argument: {base: %argument, kind: argument, path: [], uses: [bb0:4, bb0:5]}
              %access = begin_access [read] [static] %argument // %access: {base: %argument, kind: argument, path: [], access: %access}
              %pair = tuple_element_addr %access, 0      // %pair: {base: %argument, kind: argument, path: [0], access: %access}
              %b = struct_element_addr %pair, #Pair.b    // %b: {base: %argument, kind: argument, path: [0, #Pair.b], access: %access}
              %next = ref_element_addr %object, #C.next  // %next: {base: %next, kind: class, path: [], object: %object, uses: [bb0:4]}
              copy_addr %b to %next
              end_access %access
              unreachable
        "#]],
    );
}
