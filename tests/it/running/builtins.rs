//! Arithmetic at each width, beside Rust's own.

use ossein::Driver;
use ossein::interpret::{Interpreter, Value};

/// A module whose `@f` applies a builtin to its parameters.
fn applying(builtin: &str, params: &[&str], result: &str) -> Driver {
    let list = |each: &dyn Fn(usize, &str) -> String| {
        params.iter().enumerate().map(|(at, ty)| each(at, ty)).collect::<Vec<_>>().join(", ")
    };
    let (types, names) = (list(&|_, ty| format!("Builtin.{ty}")), list(&|at, _| format!("%{at}")));
    let declared = list(&|at, ty| format!("%{at} : $Builtin.{ty}"));
    let mut driver = Driver::default();
    driver.set_text(
        "a.sil",
        &format!(
            "sil @f : $@convention(thin) ({types}) -> @owned {result} {{
            bb0({declared}):
              %r = builtin \"{builtin}\"({names}) : ${result}
              return %r
            }}"
        ),
    );
    driver
}

/// `None` for undefined behavior.
fn call(driver: &Driver, args: &[Value]) -> Option<Value> {
    let result = Interpreter::new(driver.db(), driver.pipeline()).call("f", args);
    let is_undefined = |it: &ossein::Diagnostic| it.code == ossein::Code::UndefinedBehavior;
    result.inspect_err(|stop| assert!(is_undefined(&stop.diagnostic), "{stop:?}")).ok()
}

macro_rules! agrees_with_rust {
    ($test:ident, $name:literal, $signed:ty, $unsigned:ty) => {
        #[test]
        fn $test() {
            type Operation<R> = (&'static str, fn($signed, $signed) -> R);
            fn u(value: $signed) -> $unsigned {
                value.cast_unsigned()
            }
            fn s((value, flag): ($unsigned, bool)) -> ($signed, bool) {
                (value.cast_signed(), flag)
            }
            let plain: [Operation<Option<$signed>>; 10] = [
                ("add", |a, b| Some(a.wrapping_add(b))),
                ("sub", |a, b| Some(a.wrapping_sub(b))),
                ("mul", |a, b| Some(a.wrapping_mul(b))),
                ("sdiv", <$signed>::checked_div),
                ("srem", <$signed>::checked_rem),
                ("udiv", |a, b| Some(u(a).checked_div(u(b))?.cast_signed())),
                ("urem", |a, b| Some(u(a).checked_rem(u(b))?.cast_signed())),
                ("shl", |a, b| a.checked_shl(u32::try_from(u128::from(u(b))).ok()?)),
                ("ashr", |a, b| a.checked_shr(u32::try_from(u128::from(u(b))).ok()?)),
                ("lshr", |a, b| {
                    Some(u(a).checked_shr(u32::try_from(u128::from(u(b))).ok()?)?.cast_signed())
                }),
            ];
            let overflowing: [Operation<($signed, bool)>; 6] = [
                ("sadd", <$signed>::overflowing_add),
                ("ssub", <$signed>::overflowing_sub),
                ("smul", <$signed>::overflowing_mul),
                ("uadd", |a, b| s(u(a).overflowing_add(u(b)))),
                ("usub", |a, b| s(u(a).overflowing_sub(u(b)))),
                ("umul", |a, b| s(u(a).overflowing_mul(u(b)))),
            ];
            let comparisons: [Operation<bool>; 4] = [
                ("cmp_slt", |a, b| a < b),
                ("cmp_sge", |a, b| a >= b),
                ("cmp_ule", |a, b| u(a) <= u(b)),
                ("cmp_ugt", |a, b| u(a) > u(b)),
            ];
            let samples = [0, 1, -1, 7, -100, <$signed>::MAX, <$signed>::MIN];
            let check = |builtin: String,
                         extra: &[&str],
                         result: &str,
                         expected: &dyn Fn($signed, $signed) -> Option<Value>| {
                let params = [&[$name, $name], extra].concat();
                let driver = applying(&format!("{builtin}_{}", $name), &params, result);
                for (a, b) in samples.into_iter().flat_map(|a| samples.map(|b| (a, b))) {
                    let args = [a, b].map(|it| Value::Int(it.into()));
                    assert_eq!(call(&driver, &args), expected(a, b), "{builtin} of {a} and {b}");
                }
            };
            let ty = concat!("Builtin.", $name);
            for (name, rust) in plain {
                check(name.into(), &[], ty, &|a, b| Some(Value::Int(rust(a, b)?.into())));
            }
            for (name, rust) in comparisons {
                check(name.into(), &[], "Builtin.Int1", &|a, b| {
                    Some(Value::Int(rust(a, b).into()))
                });
            }
            for (name, rust) in overflowing {
                let pair = |(value, flag): ($signed, bool)| {
                    vec![Value::Int(value.into()), Value::Int(flag.into())]
                };
                let (name, result) =
                    (format!("{name}_with_overflow"), format!("({ty}, Builtin.Int1)"));
                check(name, &["Int1"], &result, &|a, b| Some(Value::Aggregate(pair(rust(a, b)))));
            }
        }
    };
}

agrees_with_rust!(integers_of_8_bits, "Int8", i8, u8);
agrees_with_rust!(integers_of_64_bits, "Int64", i64, u64);
agrees_with_rust!(integers_of_128_bits, "Int128", i128, u128);

#[test]
fn a_float_becomes_an_integer_only_if_it_fits() {
    let convert = |builtin: &str, value| {
        let driver = applying(&format!("{builtin}_FPIEEE64_Int8"), &["FPIEEE64"], "Builtin.Int8");
        call(&driver, &[Value::Float(value)])?.as_int()
    };
    let signed = [-129.0, -128.9, 127.9, 128.0, f64::NAN].map(|it| convert("fptosi", it));
    assert_eq!(signed, [None, Some(-128), Some(127), None, None]);
    let unsigned = [-1.0, -0.9, 255.9, 256.0].map(|it| convert("fptoui", it));
    assert_eq!(unsigned, [None, Some(0), Some(-1), None]);
}

#[test]
fn a_checked_truncation_says_whether_the_value_is_kept() {
    let overflows = |kind: &str| {
        let name = format!("{kind}_checked_trunc_Int16_Int8");
        let driver = applying(&name, &["Int16"], "(Builtin.Int8, Builtin.Int1)");
        [-129, -128, 127, 128, 255, 256].map(|it| match call(&driver, &[Value::Int(it)]) {
            Some(Value::Aggregate(pair)) => pair[1].as_int().unwrap(),
            other => panic!("{other:?}"),
        })
    };
    assert_eq!(overflows("s_to_s"), [1, 0, 0, 1, 1, 1]);
    assert_eq!(overflows("s_to_u"), [1, 1, 0, 0, 0, 1]);
    assert_eq!(overflows("u_to_s"), [1, 1, 0, 1, 1, 1]);
    assert_eq!(overflows("u_to_u"), [1, 1, 0, 0, 0, 1]);
}
