//! Random valid functions with opaque values: aggregates, borrows, calls, phis and loops.

use std::fmt::{self, Write};

use fastrand::Rng;

const PRELUDE: &str = "import Builtin
import Swift
sil @make : $@convention(thin) <U> () -> @out U
sil @step : $@convention(thin) <U> (@in U) -> @out U
sil @read : $@convention(thin) <U> (@in_guaranteed U) -> ()
sil @split : $@convention(thin) <U> (@in U) -> (@out U, @out U)
sil @fallible : $@convention(thin) <U> (@in U) -> (@out U, @error any Error)
";

#[derive(Clone, PartialEq)]
enum Type {
    Generic,
    Any,
    Reference,
    Optional(Box<Type>),
    Pair(Box<Type>, Box<Type>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Generic => f.write_str("T"),
            Type::Any => f.write_str("Any"),
            Type::Reference => f.write_str("String"),
            Type::Optional(payload) => write!(f, "Optional<{payload}>"),
            Type::Pair(first, second) => write!(f, "({first}, {second})"),
        }
    }
}

/// An owned value, by name and type.
type Value = (String, Type);

struct Generator {
    random: Rng,
    text: String,
    names: usize,
}

/// A module with one function, `@random`.
pub fn module(seed: u64) -> String {
    let mut generator = Generator { random: Rng::with_seed(seed), text: String::new(), names: 0 };
    let mut pool = vec![("%a".to_owned(), Type::Generic), ("%b".to_owned(), Type::Any)];
    generator.statements(&mut pool, 3);
    let types = [generator.wanted(&pool), generator.wanted(&pool)];
    let results = generator.conform(pool, &types);
    let [first, second] = types;
    format!(
        "{PRELUDE}sil [ossa] @random : $@convention(thin) <T> (@in T, @in Any, Builtin.Int1) -> (@out {first}, @out {second}) {{\n\
         entry(%a : @owned $T, %b : @owned $Any, %c : $Builtin.Int1):\n{}  %r = tuple ({results})\n  return %r\n}}\n",
        generator.text
    )
}

impl Generator {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "{line}");
    }

    fn define(&mut self, code: String, ty: Type) -> Value {
        let name = self.name("%v");
        self.line(format!("  {name} = {code}"));
        (name, ty)
    }

    /// The operands and the type of a call to a function of the prelude.
    fn call(&mut self, callee: &str, ty: &Type, arg: &str) -> String {
        let declared =
            PRELUDE.lines().find_map(|line| line.strip_prefix(&format!("sil @{callee} ")));
        let (signature, function) = (declared.unwrap(), self.name("%f"));
        self.line(format!("  {function} = function_ref @{callee} {signature}"));
        format!("{function}<{ty}>({arg}) {signature}")
    }

    fn apply(&mut self, callee: &str, ty: &Type, arg: &str) -> Value {
        let call = self.call(callee, ty, arg);
        self.define(format!("apply {call}"), ty.clone())
    }

    fn wanted(&mut self, pool: &[Value]) -> Type {
        match self.random.choice(pool) {
            Some((_, ty)) if self.random.u8(..4) > 0 => ty.clone(),
            _ => [Type::Generic, Type::Reference, Type::Optional(Type::Generic.into())]
                [self.random.usize(..3)]
            .clone(),
        }
    }

    fn pick(&mut self, pool: &mut Vec<Value>) -> Value {
        if pool.is_empty() {
            let ty = self.wanted(pool);
            return self.apply("make", &ty, "");
        }
        pool.swap_remove(self.random.usize(..pool.len()))
    }

    /// A value of a type: out of the pool, built of parts, or new.
    fn obtain(&mut self, pool: &mut Vec<Value>, ty: &Type) -> String {
        if let Some(at) = pool.iter().position(|it| it.1 == *ty) {
            return pool.remove(at).0;
        }
        let code = match ty {
            Type::Optional(payload) => {
                format!("enum ${ty}, #Optional.some!enumelt, {}", self.obtain(pool, payload))
            }
            Type::Pair(a, b) => {
                format!("tuple ({}, {})", self.obtain(pool, a), self.obtain(pool, b))
            }
            _ => return self.apply("make", ty, "").0,
        };
        self.define(code, ty.clone()).0
    }

    /// Values of these types, as a list of operands. The rest of the pool is destroyed.
    fn conform(&mut self, mut pool: Vec<Value>, types: &[Type]) -> String {
        self.random.shuffle(&mut pool);
        let values: Vec<String> = types.iter().map(|ty| self.obtain(&mut pool, ty)).collect();
        pool.into_iter().for_each(|(name, _)| self.line(format!("  destroy_value {name}")));
        values.join(", ")
    }

    /// Starts a block, and returns its parameters.
    fn block(&mut self, label: &str, types: &[Type]) -> Vec<Value> {
        let params: Vec<Value> = types.iter().map(|ty| (self.name("%p"), ty.clone())).collect();
        let list: Vec<String> =
            params.iter().map(|(name, ty)| format!("{name} : @owned ${ty}")).collect();
        self.line(if list.is_empty() {
            format!("{label}:")
        } else {
            format!("{label}({}):", list.join(", "))
        });
        params
    }

    fn jump(&mut self, pool: Vec<Value>, label: &str, types: &[Type]) {
        let args = self.conform(pool, types);
        self.line(format!("  br {label}({args})"));
    }

    fn statements(&mut self, pool: &mut Vec<Value>, depth: u32) {
        for _ in 0..self.random.u32(..4 + depth) {
            if depth > 0 && self.random.u8(..3) == 0 {
                self.control_flow(pool, depth - 1);
            } else {
                self.statement(pool);
            }
        }
    }

    fn statement(&mut self, pool: &mut Vec<Value>) {
        let (name, ty) = self.pick(pool);
        let is_small = ty.to_string().len() < 30;
        let made = match (self.random.u8(..12), ty.clone()) {
            (0, _) => return self.line(format!("  destroy_value {name}")),
            (1, _) => {
                pool.push((name.clone(), ty.clone()));
                self.define(format!("copy_value {name}"), ty)
            }
            (2, _) => self.define(format!("move_value {name}"), ty),
            (3, _) if is_small => {
                let optional = Type::Optional(ty.into());
                self.define(format!("enum ${optional}, #Optional.some!enumelt, {name}"), optional)
            }
            (4, _) if is_small => {
                let (other, second) = self.pick(pool);
                self.define(
                    format!("tuple ({name}, {other})"),
                    Type::Pair(ty.into(), second.into()),
                )
            }
            (5, Type::Generic | Type::Reference | Type::Pair(..)) => {
                self.define(format!("init_existential_value {name}, ${ty}, $Any"), Type::Any)
            }
            (6, _) => {
                let (pair, _) = self.apply("split", &ty, &name);
                return self.destructure(pool, &pair, [ty.clone(), ty]);
            }
            (7, Type::Pair(first, _)) => {
                let (borrow, _) = self.define(format!("begin_borrow {name}"), ty.clone());
                let (part, first) = self.define(format!("tuple_extract {borrow}, 0"), *first);
                self.apply("read", &first, &part);
                pool.extend([(name, ty), self.define(format!("copy_value {part}"), first)]);
                return self.line(format!("  end_borrow {borrow}"));
            }
            (9, _) if is_small => self.through_memory((name, ty)),
            (_, Type::Pair(first, second)) => {
                return self.destructure(pool, &name, [*first, *second]);
            }
            (8, _) => {
                self.apply("read", &ty, &name);
                (name, ty)
            }
            _ => self.apply("step", &ty, &name),
        };
        pool.push(made);
    }

    /// Wraps a value, stores it at once, and loads it again.
    fn through_memory(&mut self, value: Value) -> Value {
        let ty = Type::Optional(value.1.clone().into());
        let (slot, _) = self.define(format!("alloc_stack ${ty}"), ty.clone());
        let wrapped = self.obtain(&mut vec![value], &ty);
        self.line(format!("  store {wrapped} to [init] {slot}"));
        let loaded = self.define(format!("load [take] {slot}"), ty);
        self.line(format!("  dealloc_stack {slot}"));
        loaded
    }

    fn destructure(&mut self, pool: &mut Vec<Value>, pair: &str, types: [Type; 2]) {
        let parts = types.map(|ty| (self.name("%v"), ty));
        self.line(format!("  ({}, {}) = destructure_tuple {pair}", parts[0].0, parts[1].0));
        pool.extend(parts);
    }

    /// A fork or a loop that takes some of the pool. The rest stays alive across it.
    fn control_flow(&mut self, pool: &mut Vec<Value>, depth: u32) {
        self.random.shuffle(pool);
        let mut inner = pool.split_off(self.random.usize(..=pool.len() / 2));
        let types: Vec<Type> = (0..self.random.usize(1..4)).map(|_| self.wanted(&inner)).collect();
        let [yes, no, join] = ["yes", "no", "join"].map(|prefix| self.name(prefix));
        if self.random.u8(..3) == 0 {
            self.jump(inner, &join, &types);
            inner = self.block(&join, &types);
            self.statements(&mut inner, 0);
            self.line(format!("  cond_br %c, {yes}, {no}\n{yes}:"));
            pool.extend(inner.clone());
            self.statements(&mut inner, depth);
            self.jump(inner, &join, &types);
            return self.line(format!("{no}:"));
        }
        let params = self.fork(&mut inner, &yes, &no);
        for (label, params) in [yes, no].iter().zip(params) {
            let mut arm = inner.clone();
            match params {
                Some(params) => arm.extend(self.block(label, &params)),
                None => {
                    let error = self.name("%e");
                    self.line(format!(
                        "{label}({error} : @owned $any Error):\n  destroy_value {error}"
                    ));
                }
            }
            self.statements(&mut arm, depth);
            if label.starts_with("no") && self.random.u8(..8) == 0 {
                self.line("  unreachable".to_owned());
            } else {
                self.jump(arm, &join, &types);
            }
        }
        pool.extend(self.block(&join, &types));
    }

    /// A terminator with two targets. Returns their parameters; `None` stands for an error.
    fn fork(&mut self, pool: &mut Vec<Value>, yes: &str, no: &str) -> [Option<Vec<Type>>; 2] {
        let (name, ty) = self.pick(pool);
        match (self.random.u8(..3), ty) {
            (0 | 1, Type::Optional(payload)) => {
                self.line(format!("  switch_enum {name}, case #Optional.some!enumelt: {yes}, case #Optional.none!enumelt: {no}"));
                [Some(vec![*payload]), Some(vec![])]
            }
            (0, Type::Any) => {
                self.line(format!("  checked_cast_br Any in {name} to T, {yes}, {no}"));
                [Some(vec![Type::Generic]), Some(vec![Type::Any])]
            }
            (0, ty) => {
                let call = self.call("fallible", &ty, &name);
                self.line(format!("  try_apply {call}, normal {yes}, error {no}"));
                [Some(vec![ty]), None]
            }
            (_, ty) => {
                pool.push((name, ty));
                self.line(format!("  cond_br %c, {yes}, {no}"));
                [Some(vec![]), Some(vec![])]
            }
        }
    }
}
