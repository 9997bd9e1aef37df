//! Random functions that move files about, and their text.

use fastrand::Rng;

/// A file prints its number when it is destroyed. Each other event adds a multiple of 1000.
const PRELUDE: &str = "
fn putchar(byte: Int);
fn digits(n: Int) { if 9 < n { digits(n / 10); } putchar(48 + n - n / 10 * 10); }
fn print(n: Int) { digits(n); putchar(10); }
move struct File { fd: Int } deinit { print(self.fd); }
struct Pipe { source: File, sink: File }
enum Option[T] { None, Some(T) }
fn open(fd: Int) -> File { print(1000 + fd); return File(fd); }
fn peek(file: &File) { print(2000 + file.fd); }
fn close(file: File) { print(3000 + file.fd); }
fn copy(to: inout File, from: &File) { to = open(from.fd); }
fn pass[T](value: T) -> T { return value; }
fn run(body: &fn()) { body(); }
";

/// Replacements in the prelude that change the verdict on its users.
pub const PRELUDE_EDITS: &[[&str; 2]] = &[
    ["move struct File { fd: Int } deinit { print(self.fd); }", "struct File { fd: Int }"],
    ["fn close(file: File)", "fn close(file: &File)"],
    ["fn peek(file: &File)", "fn peek(file: File)"],
    ["source: File, sink: File", "sink: File, source: File"],
    ["", "// A comment.\n"],
];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Pipe,
    Option,
}

/// Each holds one file, or two if it is a pipe.
#[derive(Clone, Copy, PartialEq)]
pub struct Variable {
    pub number: usize,
    pub kind: Kind,
    pub is_let: bool,
}

/// A variable, or one field of a pipe.
#[derive(Clone, Copy, PartialEq)]
pub struct Place(pub Variable, pub Option<usize>);

pub enum Value {
    /// It holds the files from this number on.
    Fresh(i64),
    Move(Place),
}

pub enum Statement {
    Declare(Variable, Option<Value>),
    Assign(Variable, Value),
    /// An option is matched by borrowing.
    Peek(Place),
    /// An option is matched by consuming.
    Close(Place),
    PeekInClosure(Place),
    Copy(Place, Place),
    /// Tests whether the function's argument is below a number.
    If(i64, Vec<Statement>, Vec<Statement>),
    Twice(Vec<Statement>),
    Break,
    Return,
}

struct Generator<'r> {
    rng: &'r mut Rng,
    in_scope: Vec<Variable>,
    declared: usize,
}

pub fn body(rng: &mut Rng) -> Vec<Statement> {
    Generator { rng, in_scope: Vec::new(), declared: 0 }.block(0, false)
}

impl Generator<'_> {
    fn block(&mut self, depth: usize, is_in_loop: bool) -> Vec<Statement> {
        let (outer, length) =
            (self.in_scope.len(), if depth == 0 { 7 } else { self.rng.usize(..3) });
        let mut block = Vec::new();
        while block.len() < length {
            block.extend(self.statement(depth, is_in_loop));
        }
        match self.rng.usize(..6) {
            0 => block.push(Statement::Return),
            1 | 2 if is_in_loop => block.push(Statement::Break),
            _ => {}
        }
        self.in_scope.truncate(outer);
        block
    }

    fn statement(&mut self, depth: usize, is_in_loop: bool) -> Option<Statement> {
        let held = [Kind::File, Kind::File, Kind::Option][self.rng.usize(..3)];
        Some(match self.rng.usize(..if self.in_scope.is_empty() { 1 } else { 16 }) {
            0..3 => {
                let kind = if self.rng.u8(..3) == 0 { Kind::Pipe } else { held };
                let variable =
                    Variable { number: self.declared, kind, is_let: self.rng.u8(..4) == 0 };
                let value = (self.rng.u8(..8) > 0).then(|| self.value(kind));
                self.declared += 1;
                self.in_scope.push(variable);
                Statement::Declare(variable, value)
            }
            3..6 => {
                let variable = self.in_scope[self.rng.usize(..self.in_scope.len())];
                Statement::Assign(variable, self.value(variable.kind))
            }
            6..8 => Statement::Peek(self.place(held)?),
            8..10 => Statement::Close(self.place(held)?),
            10 => Statement::PeekInClosure(self.place(held)?),
            11 => Statement::Copy(self.place(Kind::File)?, self.place(Kind::File)?),
            _ if depth > 1 => return None,
            12 => Statement::Twice(self.block(depth + 1, true)),
            _ => {
                let [then, otherwise] = [(); 2].map(|()| self.block(depth + 1, is_in_loop));
                Statement::If(self.rng.i64(1..3), then, otherwise)
            }
        })
    }

    fn place(&mut self, kind: Kind) -> Option<Place> {
        let places = self.in_scope.iter().flat_map(|&variable| match (variable.kind, kind) {
            (Kind::Pipe, Kind::File) => vec![Place(variable, Some(0)), Place(variable, Some(1))],
            (own, _) if own == kind => vec![Place(variable, None)],
            _ => Vec::new(),
        });
        self.rng.choice(Vec::from_iter(places))
    }

    fn value(&mut self, kind: Kind) -> Value {
        match self.place(kind) {
            Some(place) if self.rng.u8(..3) == 0 => Value::Move(place),
            _ => Value::Fresh(self.rng.i64(1..900)),
        }
    }
}

pub fn program(bodies: &[Vec<Statement>]) -> String {
    let functions = bodies.iter().enumerate().map(|(index, body)| function(index, body));
    PRELUDE.to_owned() + &String::from_iter(functions)
}

pub fn function(index: usize, body: &[Statement]) -> String {
    format!("fn f{index}(input: Int) {{\n{}}}\n", block(body))
}

fn block(statements: &[Statement]) -> String {
    statements.iter().map(|it| statement(it) + "\n").collect()
}

fn statement(statement: &Statement) -> String {
    let peek = |it: &Place| match it.0.kind {
        Kind::Option => format!("match &{} {{ Some(it) {{ peek(it); }} _ {{}} }}", place(it)),
        _ => format!("peek({});", place(it)),
    };
    match statement {
        Statement::Declare(Variable { number, kind, is_let }, initial) => {
            let keyword = if *is_let { "let" } else { "var" };
            let ty = ["File", "Pipe", "Option[File]"][*kind as usize];
            match initial {
                Some(initial) => format!("{keyword} v{number} = {};", value(*kind, initial)),
                None => format!("{keyword} v{number}: {ty};"),
            }
        }
        Statement::Assign(it, new) => format!("v{} = {};", it.number, value(it.kind, new)),
        Statement::Peek(it) => peek(it),
        Statement::Close(it) if it.0.kind == Kind::Option => {
            format!("match {} {{ None {{}} Some(it) {{ close(it); }} }}", place(it))
        }
        Statement::Close(it) => format!("close({});", place(it)),
        Statement::PeekInClosure(it) => format!("run(&fn() {{ {} }});", peek(it)),
        Statement::Copy(to, from) => format!("copy(inout {}, {});", place(to), place(from)),
        Statement::If(limit, then, otherwise) => {
            format!("if input < {limit} {{\n{}}} else {{\n{}}}", block(then), block(otherwise))
        }
        Statement::Twice(body) => {
            format!("var i = 0; while i < 2 {{ i = i + 1;\n{}}}", block(body))
        }
        Statement::Break => "break;".to_owned(),
        Statement::Return => "return;".to_owned(),
    }
}

fn place(Place(variable, field): &Place) -> String {
    format!("v{}{}", variable.number, field.map_or("", |it| [".source", ".sink"][it]))
}

fn value(kind: Kind, value: &Value) -> String {
    match (value, kind) {
        (Value::Move(source), Kind::File) => place(source),
        (Value::Move(source), _) => format!("pass({})", place(source)),
        (Value::Fresh(fd), Kind::File) => format!("open({fd})"),
        (Value::Fresh(fd), Kind::Pipe) => format!("Pipe(open({fd}), open({}))", fd + 1),
        (Value::Fresh(fd), Kind::Option) => format!("Option[File].Some(open({fd}))"),
    }
}
