//! The forms of a script's function, each as the builder's method that it stands for.

use ossein::Diagnostic;
use ossein::ir::{
    Builder, BuiltinKind, Function, Matching, Mutability, Name, Operand, Origin, Scope,
};

use super::items::{ScriptDb, function_type, params, ty};
use super::syntax::Form;

struct Body<'db> {
    db: &'db dyn ScriptDb,
    builder: Builder<'db>,
    names: Vec<(&'db str, Operand)>,
    loops: Vec<Scope>,
}

pub fn build_body<'db>(
    db: &'db dyn ScriptDb,
    builder: Builder<'db>,
    item: &'db Form,
) -> Result<Vec<Function<'db>>, Diagnostic> {
    let mut body = Body { db, builder, names: Vec::new(), loops: Vec::new() };
    let (name, clauses) = (&item.list[1].word, &item.list[2]);
    body.at(item);
    body.parameters(clauses);
    let receiver = if name.ends_with(".init") {
        Some(body.builder.init_self())
    } else if name.ends_with(".deinit") {
        Some(body.builder.deinit_self())
    } else {
        let method = clauses.clause("method").or(clauses.clause("implements"));
        method.map(|_| body.builder.parameter("self"))
    };
    body.names.extend(receiver.map(|it| ("self", it)));
    body.statements(&item.list[3..]);
    body.at(item);
    body.builder.build()
}

impl<'db> Body<'db> {
    fn at(&mut self, form: &Form) -> &mut Builder<'db> {
        self.builder.at(Origin::new(form.line))
    }

    fn parameters(&mut self, clauses: &'db Form) {
        for (_, name, _) in params(clauses) {
            self.names.push((name, self.builder.parameter(name)));
        }
    }

    fn statements(&mut self, forms: &'db [Form]) {
        let depth = self.names.len();
        for form in forms {
            self.statement(form);
            self.builder.end_statement();
        }
        self.names.truncate(depth);
    }

    fn statement(&mut self, form: &'db Form) {
        let db = self.db;
        let mutability =
            if form.head().contains("var") { Mutability::Var } else { Mutability::Let };
        self.at(form);
        match (form.head(), form.tail()) {
            ("let" | "var" | "borrow" | "borrow-mut", [name, value]) => {
                let value = self.expr(value);
                let variable = match form.head() {
                    "borrow" => self.at(form).borrow(&name.word, value),
                    "borrow-mut" => self.at(form).borrow_mut(&name.word, value),
                    _ => self.at(form).define(&name.word, mutability, value),
                };
                self.names.push((&name.word, variable));
            }
            ("declare-let" | "declare-var", [name, of]) => {
                let variable = self.builder.declare(&name.word, mutability, ty(db, of));
                self.names.push((&name.word, variable));
            }
            ("set", [place, value]) => {
                let (value, place) = (self.expr(value), self.expr(place));
                self.at(form).set(place, value);
            }
            ("initialize", [global, value]) => {
                let value = self.expr(value);
                self.at(form).initialize_global(Name::new(db, &global.word), value);
            }
            ("do", body) => {
                self.builder.begin_block();
                self.statements(body);
                self.builder.end();
            }
            ("if", [condition, then, otherwise @ ..]) => {
                let condition = self.expr(condition);
                self.builder.begin_if(condition);
                self.statements(std::slice::from_ref(then));
                if !otherwise.is_empty() {
                    self.builder.begin_else();
                    self.statements(otherwise);
                }
                self.builder.end();
            }
            ("loop", body) => {
                self.loops.push(self.builder.begin_loop());
                self.statements(body);
                self.builder.end();
                self.loops.pop();
            }
            ("break", []) => self.builder.break_from(self.loops[self.loops.len() - 1]),
            ("break-outermost", []) => self.builder.break_from(self.loops[0]),
            ("continue", []) => self.builder.continue_loop(self.loops[self.loops.len() - 1]),
            ("match", [subject, arms @ ..]) => self.arms(form, subject, Matching::Borrow, arms),
            ("match-own", [subject, arms @ ..]) => {
                self.arms(form, subject, Matching::Consume, arms)
            }
            ("match-inout", [subject, arms @ ..]) => {
                self.arms(form, subject, Matching::Inout, arms)
            }
            ("try", [error, body @ .., handler]) => {
                self.builder.begin_try(ty(db, error));
                self.statements(body);
                let error = self.at(handler).begin_catch("error");
                self.with("error", error, handler.tail());
                self.builder.end();
            }
            ("return", value) => {
                let value = value.first().map(|it| self.expr(it));
                self.at(form).leave(value);
            }
            ("throw", [error]) => {
                let error = self.expr(error);
                self.at(form).throw(error);
            }
            ("trap", []) => self.builder.trap(),
            ("super", [class, args @ ..]) => {
                let (initializer, args) = (self.initializer(class), self.exprs(args));
                self.at(form).super_init(initializer, &[], &args);
            }
            _ => _ = self.expr(form),
        }
    }

    fn with(&mut self, name: &'db str, operand: Operand, body: &'db [Form]) {
        self.names.push((name, operand));
        self.statements(body);
        self.names.pop();
    }

    /// An arm is `(CASE NAME FORM…)` or `(default FORM…)`.
    fn arms(&mut self, form: &Form, subject: &'db Form, matching: Matching, arms: &'db [Form]) {
        let subject = self.expr(subject);
        self.at(form).begin_match(subject, matching);
        for arm in arms {
            if arm.head() == "default" {
                self.at(arm).begin_default();
                self.statements(arm.tail());
            } else {
                let payload = self.at(arm).begin_case(arm.head(), &arm.list[1].word);
                self.with(&arm.list[1].word, payload, &arm.list[2..]);
            }
        }
        self.builder.end();
    }

    fn function(&mut self, name: &str) -> Operand {
        self.builder.function(Name::new(self.db, name), function_type(self.db, name))
    }

    fn initializer(&mut self, class: &Form) -> Operand {
        self.function(&format!("{}.init", class.head()))
    }

    fn exprs(&mut self, forms: &'db [Form]) -> Vec<Operand> {
        forms.iter().map(|it| self.expr(it)).collect()
    }

    /// A number, a variable, a global or a function, with the fields that follow it.
    fn word(&mut self, form: &Form) -> Operand {
        let (mut path, db) = (form.word.split('.'), self.db);
        let root = path.next().unwrap();
        self.at(form);
        let root = match (root, root.parse(), self.names.iter().rfind(|it| it.0 == root)) {
            ("true" | "false", ..) => self.builder.int(1, (root == "true").into()),
            (_, Ok(number), _) => self.builder.int(64, number),
            (.., Some(&(_, variable))) => self.builder.mention(variable),
            _ if db.item(root).is_some_and(|it| it.head() == "fn") => self.function(root),
            _ => {
                let global = self.builder.global(Name::new(db, root));
                self.builder.mention(global)
            }
        };
        path.fold(root, |base, field| self.builder.field(base, field))
    }

    fn expr(&mut self, form: &'db Form) -> Operand {
        let db = self.db;
        match (form.head(), form.tail()) {
            _ if !form.word.is_empty() => self.word(form),
            ("float", [number]) => self.builder.float(number.word.parse().unwrap()),
            ("string", [text]) => self.builder.string(&text.word),
            ("lambda", [of, body @ ..]) => {
                let depth = self.names.len();
                self.at(form).begin_closure(ty(db, of));
                self.parameters(of);
                self.statements(body);
                self.names.truncate(depth);
                self.at(form).end_closure()
            }
            ("case", [of, case, payload @ ..]) => {
                let payload = self.exprs(payload).pop();
                self.at(form).make_case(ty(db, of), &case.word, payload)
            }
            ("primitive", [name, result, args @ ..]) => {
                let args = self.exprs(args);
                self.at(form).primitive(&name.word, &args, ty(db, result))
            }
            (
                "make" | "new" | "erase" | "as" | "upcast" | "send" | "field" | "with",
                [first, args @ ..],
            ) => {
                let args = self.exprs(args);
                self.at(form);
                self.named_operation(form.head(), first, &args)
            }
            (head, args) => {
                let args = self.exprs(args);
                self.at(form);
                self.operation(head, &args)
            }
        }
    }

    /// A form whose first argument is a type or a name.
    fn named_operation(&mut self, head: &str, first: &Form, args: &[Operand]) -> Operand {
        let db = self.db;
        match head {
            "make" => self.builder.make(ty(db, first), args),
            "erase" => self.builder.erase(args[0], ty(db, first)),
            "upcast" => self.builder.upcast(args[0], ty(db, first)),
            "as" => self.builder.closure_of(args[0], ty(db, first)),
            "field" => self.builder.field(args[0], &first.word),
            "new" => {
                let initializer = self.initializer(first);
                self.builder.construct(ty(db, first), initializer, args)
            }
            "with" => {
                let types: Vec<_> = first.tail().iter().map(|it| ty(db, it)).collect();
                let callee = self.function(first.head());
                self.builder.apply(callee, &types, args)
            }
            _ => {
                let owner = &db.item(&first.word).unwrap().list[2].clause("method").unwrap()[0];
                let name = first.word.split_once('.').unwrap().1;
                let method = function_type(db, &first.word);
                self.builder.apply_method(ty(db, owner), name, method, &[], args)
            }
        }
    }

    fn operation(&mut self, head: &str, args: &[Operand]) -> Operand {
        match head {
            "" => self.builder.unit(),
            "+" => self.builder.compute(BuiltinKind::Add, args),
            "<" => self.builder.compute(BuiltinKind::CmpSlt, args),
            "checked+" => self.builder.compute(BuiltinKind::SAddWithOverflow, args),
            "float*" => self.builder.compute(BuiltinKind::FMul, args),
            "read" => self.builder.read(args[0]),
            "evaluate" => self.builder.evaluate(args[0]),
            "depend" => self.builder.depend(args[0], args[1]),
            "call" => self.builder.apply(args[0], &[], &args[1..]),
            name => {
                let callee = self.function(name);
                self.builder.apply(callee, &[], args)
            }
        }
    }
}
