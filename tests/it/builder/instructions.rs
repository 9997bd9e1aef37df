//! Functions that a host builds in single instructions.

use std::sync::Arc;

use expect_test::{Expect, expect};
use fastrand::Rng;
use ossein::ir::{
    Builder, Convention, Copyability, DeclKind, Field, Function, FunctionType, Header, Immediate,
    Inst, Name, Opcode, Origin, Ownership, Param, Ty, TypeDecl, Variable,
};
use ossein::{Db, Diagnostic, Dialect, Pipeline, Verification, print_function};

#[salsa::db]
#[derive(Clone, Default)]
struct Host {
    storage: salsa::Storage<Self>,
}

#[salsa::db]
impl salsa::Database for Host {}

#[salsa::db]
impl Db for Host {
    fn type_decl(&self, name: Name) -> Option<Arc<TypeDecl>> {
        let mut decl = TypeDecl::new(name, DeclKind::Struct);
        decl.fields.push(Field::variable(Name::new(self, "fd"), Ty::builtin(self, "Int64")));
        decl.copyability = Copyability::Never;
        (name.as_str(self) == "File").then(|| Arc::new(decl))
    }

    fn function(&self, _: Name) -> Option<Function<'_>> {
        None
    }
}

type Script = Arc<dyn Fn(&mut Builder<'_>) + Send + Sync>;

#[salsa::input]
struct Recipe {
    script: Script,
}

/// `(@owned File) -> @owned File`.
fn start(db: &dyn Db) -> Builder<'_> {
    let file = vec![Param::new(Convention::Owned, Ty::nominal(db, "File", &[]))];
    let ty = FunctionType::thin(db, file.clone(), file).intern(db);
    Builder::new(db, Name::new(db, "f"), Header::new(ty))
}

#[salsa::tracked(returns(clone))]
fn compile(db: &dyn Db, recipe: Recipe) -> String {
    let show = |it: &Diagnostic| format!("{:?}: {}: {}\n", it.origin.number(), it.code, it.message);
    let mut builder = start(db);
    recipe.script(db)(&mut builder);
    let pipeline = Pipeline::default().with_verification(Verification::EachPass);
    match builder.finish().map(|function| pipeline.run(db, function)) {
        Err(misuse) => format!("misuse at {}", show(&misuse)),
        Ok(run) if run.diagnostics().is_empty() => {
            print_function(db, run.output(), Dialect::NoOperandTypes)
        }
        Ok(run) => run.diagnostics().iter().map(show).collect(),
    }
}

fn outcome(script: impl Fn(&mut Builder<'_>) + Send + Sync + 'static) -> String {
    let db = Host::default();
    compile(&db, Recipe::new(&db, Arc::new(script)))
}

#[track_caller]
fn check(script: fn(&mut Builder<'_>), expect: Expect) {
    expect.assert_eq(&outcome(script));
}

/// Puts the argument in a variable, and returns what the last of some reads gives.
fn through_variable(builder: &mut Builder<'_>, reads: u32) {
    let (db, argument) = (builder.types().db(), builder.arguments()[0]);
    let local = builder.local(Variable::new(Name::new(db, "file"), true), builder.ty(argument).ty);
    builder.assign(argument, local.address());
    let mut value = builder.at(Origin::new(1)).load(local.address());
    for read in 2..=reads {
        builder.assign(value, local.address());
        value = builder.at(Origin::new(read)).load(local.address());
    }
    builder.end_local(local);
    builder.ret(value);
}

#[test]
fn a_copy_out_of_a_noncopyable_variable_becomes_a_move() {
    check(
        |builder| through_variable(builder, 1),
        expect![[r#"
            sil [ossa] @f : $@convention(thin) (@owned File) -> @owned File {
            bb0(%0 : @owned $File):
              %1 = alloc_stack [lexical] [var_decl] $File, let, name "file"
              store %0 to [init] %1
              %3 = load [take] %1
              dealloc_stack %1
              return %3
            }
        "#]],
    );
}

#[test]
fn an_error_has_the_origin_that_the_host_gave() {
    check(
        |builder| through_variable(builder, 2),
        expect![[r#"
        Some(1): let_mutation: `file` is immutable, and may be initialized only once
    "#]],
    );
}

#[test]
fn an_instruction_after_the_terminator_is_misuse() {
    let script = |builder: &mut Builder<'_>| {
        builder.unreachable();
        builder.at(Origin::new(7)).integer(64, 1);
    };
    check(
        script,
        expect![[r#"
        misuse at Some(7): invalid_ir: an instruction follows the terminator of its block
    "#]],
    );
}

#[test]
fn an_id_of_another_builder_is_misuse() {
    let value = |builder: &mut Builder<'_>| {
        let foreign = start(builder.types().db()).integer(64, 1);
        builder.ret(foreign);
    };
    check(
        value,
        expect![[r#"
        misuse at None: invalid_ir: a value of another function is used
    "#]],
    );
    let block = |builder: &mut Builder<'_>| {
        let foreign = start(builder.types().db()).add_block();
        builder.branch(foreign, &[]);
    };
    check(
        block,
        expect![[r#"
        misuse at None: invalid_ir: a block of another function is used
    "#]],
    );
}

#[test]
fn a_field_that_is_not_there_is_misuse() {
    check(
        |builder| _ = builder.project(builder.arguments()[0], 1),
        expect![[r#"
        misuse at None: invalid_ir: the operands do not suit the instruction, so its result has no type
    "#]],
    );
}

#[test]
fn a_fact_about_an_undeclared_type_is_not_guessed() {
    let script = |builder: &mut Builder<'_>| {
        builder.local(Variable::default(), Ty::nominal(builder.types().db(), "Socket", &[]));
    };
    check(
        script,
        expect![[r#"
            misuse at None: unsupported: cannot tell whether `Socket` is trivial
        "#]],
    );
}

#[test]
fn a_missing_terminator_and_a_wrong_type_are_left_to_the_verifier() {
    check(
        |_| {},
        expect![[r#"
        None: invalid_ir: a block must end in a terminator
    "#]],
    );
    let script = |builder: &mut Builder<'_>| {
        let number = builder.integer(64, 1);
        builder.destroy(builder.arguments()[0]);
        builder.ret(number);
    };
    check(
        script,
        expect![[r#"
            None: invalid_ir: `{value}` has the type `$Builtin.Int64`, where `return` needs `$File`
        "#]],
    );
}

fn call_at_random(rng: &mut Rng, builder: &mut Builder<'_>) {
    use Opcode::*;
    let db = builder.types().db();
    let types = [Ty::builtin(db, "Int1"), Ty::nominal(db, "File", &[]), Ty::tuple(db, [])];
    let (mut values, mut blocks) = (builder.arguments().to_vec(), Vec::new());
    let opcodes =
        [CopyValue, Load, Store, Apply, PartialApply, StructExtract, BeginBorrow, EndBorrow];
    for _ in 0..rng.usize(..8) {
        let [a, b] = [(); 2].map(|()| values[rng.usize(..values.len())]);
        let (ty, operands) = (types[rng.usize(..types.len())], &[a, b][..rng.usize(..3)]);
        match rng.usize(..10) {
            0 => values.push(builder.local(Variable::default(), ty).address()),
            1 => values.push(builder.load(a)),
            2 => builder.assign(a, b),
            3 => values.push(builder.aggregate(ty, operands)),
            4 => values.push(builder.project(a, rng.usize(..2))),
            5 => values.push(builder.borrowed(Variable::default(), a)),
            6 => {
                blocks.push(builder.add_block());
                let target = blocks[rng.usize(..blocks.len())];
                values.push(builder.add_param(target, ty.object(), Ownership::Owned));
                builder.branch(target, operands);
                builder.switch_to(blocks[blocks.len() - 1]);
            }
            7 => builder.destroy(a),
            _ => {
                let inst = Inst::new(opcodes[rng.usize(..opcodes.len())], operands.iter().copied());
                let immediate = rng.bool().then_some(Immediate::Type(ty.object()));
                values.extend(builder.push(immediate.into_iter().fold(inst, Inst::with)));
            }
        }
    }
    if rng.bool() { builder.unreachable() } else { builder.ret(values[rng.usize(..values.len())]) }
}

#[test]
fn random_calls_give_a_function_or_an_error_and_never_a_panic() {
    let db = Host::default();
    let script =
        |seed| -> Script { Arc::new(move |it| call_at_random(&mut Rng::with_seed(seed), it)) };
    let outcomes = (0..3000).map(|seed| compile(&db, Recipe::new(&db, script(seed))));
    let kinds: std::collections::BTreeSet<_> = outcomes.map(|it| it[..3].to_owned()).collect();
    assert_eq!(Vec::from_iter(kinds), ["Non", "mis", "sil"]);
}

#[test]
fn a_hosts_names_stay_text_when_they_are_printed() {
    #[salsa::tracked]
    fn printed(db: &dyn Db) -> String {
        let (name, unit) = (Name::new(db, "a::b<\"c\">"), Ty::tuple(db, []));
        let ty = FunctionType::thin(db, Vec::new(), Vec::new()).intern(db);
        let mut builder = Builder::new(db, name, Header::new(ty));
        builder.call(name, ty, &[]);
        builder.builtin("two\nlines", &[], unit);
        builder.local(Variable::new(Name::new(db, "say \"hi\""), false), unit);
        builder.push(Inst::new(Opcode::Unreachable, []));
        print_function(db, builder.finish().unwrap(), Dialect::NoOperandTypes)
    }
    let text = printed(&Host::default()).clone();
    expect![[r#"
        sil [ossa] @"a::b<\"c\">" : $@convention(thin) () -> () {
        bb0:
          %0 = function_ref @"a::b<\"c\">" : $@convention(thin) () -> ()
          %1 = apply %0() : $@convention(thin) () -> ()
          %2 = builtin "two\u{a}lines"() : $()
          %3 = alloc_stack [var_decl] $(), var, name "say \"hi\""
          %4 = mark_uninitialized [var] %3
          unreachable
        }
    "#]]
    .assert_eq(&text);
    assert_eq!(ossein::testing::Fixture::new(text).driver(&[]).check(), []);
}
