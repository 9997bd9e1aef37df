//! The programs as trees, and as the scripts that `crate::builder` builds.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, PartialEq, Debug)]
pub enum Type {
    /// A trivial struct.
    Number,
    /// A class whose objects must end at exactly the expected moment.
    Token,
    /// A class for use beside noncopyable values, whose ends the move checker may place.
    Part,
    /// A noncopyable struct with a `deinit`.
    File,
    /// The generic parameter that stands for `File`.
    T,
    /// The one that stands for `Token`.
    U,
    /// A struct that holds an existential, and whether it can be copied.
    Any(bool),
    Maybe(Box<Type>),
    Cell(Box<Type>),
    Two(Box<[Type; 2]>),
}

impl Type {
    pub fn is_copyable(&self) -> bool {
        match self {
            Type::File | Type::T | Type::Any(false) => false,
            Type::Maybe(inner) => inner.is_copyable(),
            Type::Two(parts) => parts.iter().all(Type::is_copyable),
            _ => true,
        }
    }
}

/// A variable, by a number that no other in the program has.
pub type Variable = usize;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Field {
    First,
    Second,
    Value,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub root: Variable,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub enum Expr {
    /// A value of a type without parts.
    New(Type),
    /// A copy or a move.
    Read(Place),
    Nothing(Type),
    /// A `Maybe`, a `Cell`, a `Two` or an existential, of its parts.
    Make(Type, Vec<Expr>),
    Identity(Box<Expr>),
    /// The value, unless a flip says to throw.
    Check(Box<Expr>),
    Call(Box<Function>),
}

/// A function with its one call. The parameters are `ref`, `own` and `inout`, in that order.
#[derive(Debug)]
pub struct Function {
    pub number: usize,
    pub borrowed: Option<(Variable, Type, Place)>,
    pub owned: (Variable, Type, Expr),
    pub changed: Option<(Variable, Type, Place)>,
    pub result: Type,
    pub throws: bool,
    pub body: Block,
}

#[derive(Debug, Default)]
pub struct Block(pub Vec<Statement>);

#[derive(Debug)]
pub enum Statement {
    Define {
        variable: Variable,
        is_mutable: bool,
        value: Expr,
    },
    Declare(Variable, Type),
    Set(Place, Expr),
    Show(Place),
    Drop(Expr),
    Swap(Place, Place),
    Do(Block),
    If(Block, Block),
    /// At most two rounds, which the variable counts.
    Loop(Variable, Block),
    Try(Block, Block),
    /// Binds the payload of a `Maybe` to the variable in the first block.
    Match {
        subject: Place,
        consumes: bool,
        variable: Variable,
        arms: [Block; 2],
    },
    Borrow {
        place: Place,
        is_mutable: bool,
        variable: Variable,
        body: Block,
    },
    /// A closure that does not escape.
    Run(Block),
    Closure(Variable, Block),
    CallClosure(Variable),
    Break,
    Continue,
    Return(Option<Expr>),
    Throw,
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any(true) => f.write_str("Shared"),
            Type::Any(false) => f.write_str("Unique"),
            Type::Maybe(inner) => write!(f, "(Maybe {inner})"),
            Type::Cell(inner) => write!(f, "(Cell {inner})"),
            Type::Two(parts) => write!(f, "(Two {} {})", parts[0], parts[1]),
            plain => write!(f, "{plain:?}"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.root)?;
        self.fields.iter().try_for_each(|it| f.write_str(&format!(".{it:?}").to_lowercase()))
    }
}

/// Writes a script. A function is written apart from the call that holds it.
#[derive(Default)]
pub struct Script {
    pub functions: String,
}

/// What each generic function starts with. Closures that escape cannot capture parameters.
pub const GENERIC: &str = "(generic (T Show ~Copyable) (U Show)) \
    (ref t (closure (-> T))) (ref u (closure (-> U)))";
pub const MAKERS: &str = "(let new_T t) (let new_U u)";

impl Script {
    pub fn block(&mut self, block: &Block) -> String {
        block.0.iter().map(|it| format!("\n{}", self.statement(it)).replace('\n', "\n  ")).collect()
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Define { variable, is_mutable, value } => {
                let keyword = if *is_mutable { "var" } else { "let" };
                format!("({keyword} v{variable} {})", self.expr(value))
            }
            Statement::Declare(variable, ty) => format!("(declare-var v{variable} {ty})"),
            Statement::Set(place, value) => format!("(set {place} {})", self.expr(value)),
            Statement::Show(place) => format!("(send Show.show {place})"),
            Statement::Drop(value) => format!("(drop {})", self.expr(value)),
            Statement::Swap(a, b) => format!("(swap {a} {b})"),
            Statement::Do(body) => format!("(do{})", self.block(body)),
            Statement::If(yes, no) => {
                format!("(if (flip) (do{})\n(do{}))", self.block(yes), self.block(no))
            }
            Statement::Loop(i, body) => format!(
                "(var v{i} 0) (loop (if (< 1 v{i}) (break)) (set v{i} (+ v{i} 1)){})",
                self.block(body)
            ),
            Statement::Try(body, handler) => {
                format!("(try Int{}\n(catch{}))", self.block(body), self.block(handler))
            }
            Statement::Match { subject, consumes, variable, arms: [just, nothing] } => {
                let keyword = if *consumes { "match-own" } else { "match" };
                let (just, nothing) = (self.block(just), self.block(nothing));
                format!("({keyword} {subject} (just v{variable}{just})\n(default{nothing}))")
            }
            Statement::Borrow { place, is_mutable, variable, body } => {
                let keyword = if *is_mutable { "borrow-mut" } else { "borrow" };
                format!("(do ({keyword} v{variable} {place}){})", self.block(body))
            }
            Statement::Run(body) => format!("(run (lambda (block){}))", self.block(body)),
            Statement::Closure(variable, body) => {
                format!("(let v{variable} (lambda (closure){}))", self.block(body))
            }
            Statement::CallClosure(variable) => format!("(call v{variable})"),
            Statement::Break => "(break)".to_owned(),
            Statement::Continue => "(continue)".to_owned(),
            Statement::Return(None) => "(return)".to_owned(),
            Statement::Return(Some(value)) => format!("(return {})", self.expr(value)),
            Statement::Throw => "(throw 2)".to_owned(),
        }
    }

    fn expr(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::New(ty @ (Type::T | Type::U)) => format!("(call new_{ty})"),
            Expr::New(ty) => format!("(make {ty} (number))"),
            Expr::Read(place) => format!("(read {place})"),
            Expr::Nothing(ty) => format!("(case {ty} nothing)"),
            Expr::Make(ty, parts) => {
                let parts: Vec<String> = parts.iter().map(|it| self.expr(it)).collect();
                match ty {
                    Type::Maybe(_) => format!("(case {ty} just {})", parts[0]),
                    Type::Any(true) => format!("(make {ty} (erase (any Show) {}))", parts[0]),
                    Type::Any(false) => {
                        format!("(make {ty} (erase (any Show ~Copyable) {}))", parts[0])
                    }
                    _ => format!("(make {ty} {})", parts.join(" ")),
                }
            }
            Expr::Identity(value) => format!("(identity {})", self.expr(value)),
            Expr::Check(value) => format!("(check {})", self.expr(value)),
            Expr::Call(function) => self.call(function),
        }
    }

    fn call(&mut self, function: &Function) -> String {
        let Function { number, borrowed, owned, changed, result, throws, body } = function;
        let by_place = |passing, param: &Option<(Variable, Type, Place)>| {
            param.as_ref().map(|(variable, ty, place)| {
                (format!("({passing} v{variable} {ty}) "), format!(" {place}"))
            })
        };
        let own = (format!("(own v{} {}) ", owned.0, owned.1), format!(" {}", self.expr(&owned.2)));
        let all = [by_place("ref", borrowed), Some(own), by_place("inout", changed)];
        let (params, args): (String, String) = all.into_iter().flatten().unzip();
        let (throws, body) = (if *throws { "(throws Int)" } else { "" }, self.block(body));
        self.functions += &format!(
            "(fn f{number} ({GENERIC} {params}(-> {result}) {throws})\n  {MAKERS}{body})\n"
        );
        format!("(f{number} new_T new_U{args})")
    }
}
