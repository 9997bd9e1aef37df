//! Series of calls that no script can write.

use std::sync::Arc;

use fastrand::Rng;
use ossein::ir::{
    Builder, BuiltinKind, FormalFunction, FormalParam, Header, Matching, Mutability, Name, Passing,
    Signature, Ty, Variable,
};
use ossein::{Code, Db, Diagnostic};

use super::items::{Host, ScriptDb, function_type};
use super::{PRELUDE, pipeline};

type Steps = Arc<dyn Fn(&dyn ScriptDb, &mut Builder<'_>) + Send + Sync>;

#[salsa::input]
struct Recipe {
    steps: Steps,
}

fn file(db: &dyn Db) -> Ty {
    Ty::nominal(db, "File", &[])
}

/// Builds `(own File) throws Int`.
#[salsa::tracked]
fn misuse(db: &dyn ScriptDb, recipe: Recipe) -> Option<Diagnostic> {
    let signature = Signature::new(db).param(Passing::Consumed, file(db));
    let header = Header::new(signature.throws(Ty::builtin(db, "Int64")).function());
    let mut builder = Builder::new(db, Name::new(db, "f"), header);
    recipe.steps(db)(db, &mut builder);
    builder.build().err()
}

#[track_caller]
fn check(steps: fn(&mut Builder<'_>), message: &str) {
    let host = Host::new(PRELUDE, false);
    let recipe = Recipe::new(&host, Arc::new(move |_, builder| steps(builder)));
    let error = misuse(&host, recipe).as_ref().expect("it is accepted");
    assert_eq!((error.code, &*error.message), (Code::InvalidIr, message));
}

#[test]
fn each_scope_has_one_end() {
    check(|it| _ = it.begin_loop(), "a scope has no `end`");
    check(|it| it.end(), "there is no scope to end");
    check(|it| it.begin_else(), "`begin_else` does not follow a `begin_if`");
    check(|it| _ = it.end_closure(), "there is no closure to end");
    let ended = |it: &mut Builder<'_>| {
        let scope = it.begin_block();
        it.end();
        it.begin_block();
        it.break_from(scope);
    };
    check(ended, "the scope has ended, or is outside this closure");
}

#[test]
fn an_operand_is_not_used_after_its_end() {
    let scoped = |it: &mut Builder<'_>| {
        it.begin_block();
        let number = it.int(64, 1);
        it.end();
        it.throw(number);
    };
    check(scoped, "an operand is used after its scope or statement");
    let consumed = |it: &mut Builder<'_>| {
        let file = it.parameter("file");
        let temporary = it.read(file);
        it.define("first", Mutability::Let, temporary);
        it.define("second", Mutability::Let, temporary);
    };
    check(consumed, "a temporary is used after it was consumed");
}

fn call_at_random(rng: &mut Rng, db: &dyn ScriptDb, builder: &mut Builder<'_>) {
    let (int, token) = (Ty::builtin(db, "Int64"), Ty::nominal(db, "Token", &[]));
    let (maybe, closure) = (Ty::nominal(db, "Maybe", &[int]), Signature::new(db).closure());
    let types = [int, file(db), token, maybe, closure, Ty::any(db, &[]), Ty::unknown(db)];
    let mut operands = vec![builder.int(1, 1), builder.int(64, 1), builder.parameter("file")];
    operands.push(builder.make_case(maybe, "nothing", None));
    let mut scopes = vec![builder.begin_loop()];
    for _ in 0..rng.usize(..7) {
        let [a, b] = [(); 2].map(|()| operands[rng.usize(..operands.len())]);
        let (ty, args) = (types[rng.usize(..types.len())], &[a, b][..rng.usize(..3)]);
        let scope = scopes[rng.usize(..scopes.len())];
        match rng.usize(..34) {
            0 => operands.push(builder.declare("x", Mutability::Var, ty)),
            1 => operands.push(builder.define("x", Mutability::Let, a)),
            2 => operands.push(builder.borrow("x", a)),
            3 => operands.push(builder.borrow_mut("x", a)),
            4 => operands.push(builder.field(a, "fd")),
            5 => operands.push(builder.make(ty, args)),
            6 => operands.push(builder.erase(a, ty)),
            7 => operands.push(builder.evaluate(a)),
            8 => operands.push(builder.depend(a, b)),
            9 => operands.push(builder.compute(BuiltinKind::Add, args)),
            10 => operands.push(builder.function(Name::new(db, "drop"), function_type(db, "drop"))),
            11 => operands.push(builder.apply(a, &[], args)),
            12 => operands.push(builder.apply_method(token, "m", ty, &[], args)),
            13 => operands.push(builder.begin_case("just", "x")),
            14 => operands.push(builder.begin_catch("x")),
            15 => operands.push(builder.end_closure()),
            16 => operands.push(builder.init_self()),
            17 => operands.push(builder.deinit_self()),
            18 => scopes.push(builder.begin_if(a)),
            19 => scopes.push(builder.begin_try(ty)),
            20 => scopes.push(builder.begin_match(a, Matching::Borrow)),
            21 => builder.begin_closure(closure),
            22 => builder.begin_default(),
            23 => builder.begin_else(),
            24 => builder.set(a, b),
            25 => builder.break_from(scope),
            26 => builder.continue_loop(scope),
            27 => builder.leave(args.first().copied()),
            28 => builder.throw(a),
            29 => builder.super_init(a, &[], args),
            30 => builder.end_statement(),
            31 => builder.unreachable(),
            _ => builder.end(),
        }
    }
    builder.end();
}

#[test]
fn random_calls_give_a_function_or_an_error_and_never_a_panic() {
    let host = Host::new(PRELUDE, false);
    let is_accepted = |&seed: &u64| {
        let steps: Steps =
            Arc::new(move |db, it| call_at_random(&mut Rng::with_seed(seed), db, it));
        misuse(&host, Recipe::new(&host, steps)).is_none()
    };
    assert!((100..2000).contains(&(0..2000).filter(is_accepted).count()));
}

#[test]
fn a_borrowed_argument_is_read_with_opaque_values() {
    /// `fn(ref value: T)`, which lends the value on, and then copies it.
    #[salsa::tracked(returns(clone))]
    fn codes(db: &dyn ScriptDb, callee: Name, opaque_values: bool) -> Vec<Code> {
        let ty = function_type(db, callee.as_str(db));
        let mut header = Header::new(ty);
        header.opaque_values = opaque_values;
        let mut builder = Builder::new(db, Name::new(db, "f"), header);
        let variable = Variable::new(Name::new(db, "value"), true);
        let value = builder.borrowed(variable, builder.arguments()[0]);
        let result = builder.call(callee, ty, &[value]);
        let copy = builder.load(value);
        builder.destroy(copy);
        builder.ret(result);
        let run = pipeline().run(db, builder.finish().unwrap());
        run.diagnostics().iter().map(|it| it.code).collect()
    }
    let host = Host::new(&format!("{PRELUDE} (fn show ((ref value (any)) extern))"), true);
    assert_eq!(codes(&host, Name::new(&host, "show"), true), []);
}

#[test]
fn an_implementation_must_fit_its_method() {
    let host = Host::new(PRELUDE, false);
    let (token, int) = (Ty::nominal(&host, "Token", &[]), Ty::builtin(&host, "Int64"));
    let taking = |passing| Signature::new(&host).param(passing, file(&host));
    let method = taking(Passing::Borrowed).method(token, Passing::Borrowed);
    assert_eq!(taking(Passing::Borrowed).implementing(method, token), Some(method));
    assert_eq!(taking(Passing::Consumed).implementing(method, token), None);
    assert_eq!(taking(Passing::Borrowed).returns(int).implementing(method, token), None);
    assert_eq!(taking(Passing::Borrowed).throws(int).implementing(method, token), None);
    assert_eq!(taking(Passing::Borrowed).implementing(method, int), None);
}

#[test]
fn a_formal_function_type_can_be_made() {
    let host = Host::new("", false);
    let int = Ty::builtin(&host, "Int64");
    let ty = FormalFunction::new(vec![FormalParam::new(int)], int).intern(&host);
    assert_eq!(ty.display(&host), "(Builtin.Int64) -> Builtin.Int64");
}
