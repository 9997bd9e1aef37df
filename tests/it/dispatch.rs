//! Which function a method or a `deinit` is, by the tables of a module.

use expect_test::expect;
use ossein::ir::dispatch::{self, Callee, Unresolved};
use ossein::ir::{
    DeclKind, Function, FunctionType, GenericLevel, GenericParam, GenericParamKind, Generics, Name,
    Opcode, Ty, TyKind, TypeDecl, TypeEnv, VTable, WitnessTable,
};
use ossein::testing::{Fixture, Sandbox};
use ossein::{Db, Dialect, Driver};

const MODULE: &str = r#"
struct I {}
struct J {}
protocol P { associatedtype Item }
class Base<T> {}
class Leaf : Base<I> {}
struct Outer<T> { struct Node : ~Copyable { deinit } }
struct Other { struct Node : ~Copyable { deinit } }

sil @base_f : $@convention(method) <T> (I, @guaranteed Base<T>) -> ()
sil @base_fj : $@convention(method) <T> (J, @guaranteed Base<T>) -> ()
sil @base_g : $@convention(method) <T><U> (@in U, @guaranteed Base<T>) -> ()
sil @leaf_fj : $@convention(method) (J, @guaranteed Leaf) -> ()
sil @leaf_fi : $@convention(method) (I, @guaranteed Leaf) -> ()
sil @leaf_free : $@convention(method) (@owned Leaf) -> ()
sil @less : $@convention(witness_method: P) <S><T where S : Base<T>> (@thick S.Type) -> ()
sil @node_deinit : $@convention(method) <T> (@owned Outer<T>.Node) -> ()

sil_vtable Base {
  #Base.f: <T> (Base<T>) -> (I) -> () : @base_f
  #Base.f: <T> (Base<T>) -> (J) -> () : @base_fj
  #Base.g: <T><U> (Base<T>) -> (U) -> () : @base_g
  #Base.twin: <T> (Base<T>) -> (I) -> () : @base_f
  #Base.twin: <T> (Base<T>) -> (I) -> () : @base_fj
}
sil_vtable [serialized] Leaf {
  #Base.f: <T> (Base<T>) -> (I) -> () : @leaf_fi [override]
  #Base.f: <T> (Base<T>) -> (J) -> () : @leaf_fj [override]
  #Leaf.deinit!deallocator: @leaf_free // Leaf.__deallocating_deinit
}
sil_witness_table hidden <T> Base<T>: P module main {
  base_protocol Q: <T> Base<T>: Q module main
  associated_type Item: (T, J)
  method #P.gone: <Self where Self : P> (Self) -> () -> () : nil
  method #P."..<": <Self where Self : P> (Self.Type) -> () -> () : @less
}
sil_moveonlydeinit Node {
  @node_deinit
}

sil @calls : $@convention(thin) (Leaf, Outer<J>.Node, Other.Node) -> () {
bb0(%0 : $Leaf, %1 : $Outer<J>.Node, %2 : $Other.Node):
  class_method %0, #Leaf.f : (Leaf) -> (J) -> (), $@convention(method) (J, @guaranteed Leaf) -> ()
  class_method %0, #Base.g : <T><U> (Base<T>) -> (U) -> (), $() -> ()
  class_method %0, #Base.twin : <T> (Base<T>) -> (I) -> (), $() -> ()
  witness_method $Leaf, #P."..<" : <Self where Self : P> (Self.Type) -> () -> () : $() -> ()
  witness_method $Leaf, #P.gone : <Self where Self : P> (Self) -> () -> () : $() -> ()
  unreachable
}
"#;

fn shown(db: &dyn Db, callee: Result<Callee, Unresolved>) -> String {
    let shown = |it: Callee| {
        let args: Vec<String> = it.args.iter().map(|ty| ty.display(db).to_string()).collect();
        format!("\n@{}<{}>", it.function.as_str(db), args.join(", "))
    };
    callee.map_or_else(|why| format!("\n{why}"), shown)
}

fn methods(db: &dyn Db, function: Function<'_>) -> String {
    let (body, leaf) = (function.body(db), Ty::nominal(db, "Leaf", &[]));
    let args = ["I", "J"].map(|name| Ty::nominal(db, name, &[]));
    let callees = body.insts().filter_map(|at| {
        let (inst, method) = (&body[at], body[at].method()?);
        Some(match inst.opcode() {
            Opcode::WitnessMethod => dispatch::witness_method(db, leaf, method, &[leaf]),
            _ => dispatch::slot(db, method, inst.types().last()?.ty)
                .and_then(|slot| dispatch::class_method(db, leaf, slot, &args)),
        })
    });
    callees.map(|callee| shown(db, callee)).collect()
}

#[test]
fn methods_are_found_through_overrides_overloads_and_superclasses() {
    Fixture::new(MODULE).unverified().check_query(
        methods,
        expect![[r#"
        @calls: 
        @leaf_fj<>
        @base_g<I, J>
        cannot tell which overload of `#Base.twin` is meant, as they have one type
        @less<Leaf, I>
        no witness table of `Leaf` has `#P.gone`"#]],
    );
}

#[test]
fn a_deinit_belongs_to_the_type_of_its_self() {
    let deinits = |db: &dyn Db, function: Function<'_>| {
        let params = function.header(db).signature(db).unwrap().params.iter();
        params.map(|it| shown(db, dispatch::deinit(db, it.ty).map(Option::unwrap))).collect()
    };
    Fixture::new(MODULE).unverified().check_query(
        deinits,
        expect![[r#"
        @calls: 
        @leaf_free<>
        @node_deinit<J>
        no table names the `deinit` of `Other.Node`"#]],
    );
}

#[test]
fn a_vtable_with_a_slip_resolves_nothing() {
    let text = MODULE.replace("@leaf_fi [override]", "leaf_fi");
    Fixture::new(text).unverified().check_query(
        methods,
        expect![[r#"
        @calls: 
        the vtable of `Leaf` cannot be read
        the vtable of `Leaf` cannot be read
        the vtable of `Leaf` cannot be read
        @less<Leaf, I>
        no witness table of `Leaf` has `#P.gone`"#]],
    );
}

#[test]
fn a_witness_table_gives_associated_types() {
    let driver = Fixture::new(MODULE).driver(&[]);
    let db = driver.db();
    let item = Ty::new(db, TyKind::Member(Ty::nominal(db, "Leaf", &[]), Name::new(db, "Item")));
    assert_eq!(TypeEnv::new(db, None).reduce(item).display(db).to_string(), "(I, J)");
}

#[test]
fn tables_print_as_they_came_and_only_an_edited_one_is_read_again() {
    let fixture = Fixture::new(MODULE).unverified();
    let printed = fixture.driver(&[]).print(Dialect::NoOperandTypes);
    let tables = &MODULE[MODULE.find("sil_vtable").unwrap()..MODULE.find("sil @calls").unwrap()];
    assert!(printed.contains(tables));

    let work = |driver: &Driver| _ = methods(driver.db(), driver.functions().next().unwrap());
    let edit = ["@leaf_fi [override]", "@base_f [inherited]"];
    expect!["[] parse_vtable, parse_witness_tables"].assert_eq(&fixture.recomputed_after(
        &[],
        edit,
        work,
    ));
}

#[test]
fn a_hosts_tables_name_a_deallocator_and_a_generic_conformance() {
    let mut host = Sandbox::default();
    let [class, param, item, protocol, free] =
        ["C", "T", "Item", "P", "free"].map(|it| Name::new(&host, it));
    let level = GenericLevel {
        params: vec![GenericParam { name: param, kind: GenericParamKind::Type }],
        requirements: vec![],
    };
    let generics = Generics::new(&host, vec![level]);
    let (of_param, int) = (Ty::new(&host, TyKind::Param(param)), Ty::builtin(&host, "Int64"));
    let mut wrapper = TypeDecl::new(Name::new(&host, "Wrapper"), DeclKind::Struct);
    wrapper.generics = Some(generics);
    host.add_type(wrapper);
    host.add_type(TypeDecl::new(class, DeclKind::Class));
    host.add_declaration("free", FunctionType::default().intern(&host));
    host.add_vtable("C", VTable::default().with_deallocator(free));
    let table = WitnessTable::new(Ty::nominal(&host, "Wrapper", &[of_param]), protocol);
    host.add_witness_table(table.with_generics(generics).with_associated_type(item, of_param));

    assert_eq!(
        dispatch::deinit(&host, Ty::nominal(&host, "C", &[])).unwrap().unwrap().function,
        free
    );
    let of_int = Ty::nominal(&host, "Wrapper", &[int]);
    assert_eq!(dispatch::conformance(&host, of_int, protocol).unwrap().generics, Some(generics));
    let item = Ty::new(&host, TyKind::Member(of_int, item));
    assert_eq!(TypeEnv::new(&host, None).reduce(item), int);
}
