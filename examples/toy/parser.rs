//! From text to syntax.
//!
//! ```text
//! item      = ["move"] "struct" NAME [generics] "{" { NAME ":" type } "}" ["deinit" block]
//!           | ["move"] "enum" NAME [generics] "{" { NAME ["(" type ")"] } "}" ["deinit" block]
//!           | "fn" NAME [generics] prototype (block | ";")
//! generics  = "[" { NAME } "]"
//! prototype = "(" { NAME ":" ["&" | "inout"] type } ")" ["->" type]
//! type      = NAME ["[" { type } "]"] | "fn" prototype
//! block     = "{" { statement } "}"
//! statement = ("let" | "var") NAME (":" type | "=" expr) ";"  |  expr ["=" expr] ";"
//!           | "if" expr block ["else" block]  |  "while" expr block  |  "break" ";"
//!           | "match" ["&"] expr "{" { NAME ["(" NAME ")"] block } "}"  |  "return" [expr] ";"
//! expr      = term { ("<" | "==" | "+" | "-" | "*" | "/") term }
//! term      = NUMBER | "inout" term | ["&"] "fn" prototype block
//!           | NAME ["[" { type } "]"] { "." NAME | "(" { expr } ")" }
//! ```
//!
//! Commas may follow the members of a list.

use ossein::ir::{BuiltinKind, DeclKind, Matching, Mutability, Passing};

use crate::syntax::*;

pub type Parsed<T> = Result<T, (Offset, String)>;

/// The operators, the loosest first.
const OPERATORS: &[[(&str, BuiltinKind); 2]] = &[
    [("<", BuiltinKind::CmpSlt), ("==", BuiltinKind::CmpEq)],
    [("+", BuiltinKind::Add), ("-", BuiltinKind::Sub)],
    [("*", BuiltinKind::Mul), ("/", BuiltinKind::SDiv)],
];

/// The token that a text starts with, which is empty at the end.
pub fn token(text: &str) -> &str {
    let word = text.find(|it: char| !it.is_alphanumeric() && it != '_');
    &text[..match word.unwrap_or(text.len()) {
        0 if text.starts_with("->") || text.starts_with("==") => 2,
        0 => text.chars().next().map_or(0, char::len_utf8),
        length => length,
    }]
}

pub struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
    /// Where the current item starts in the text.
    pub start: Offset,
}

impl<'t> Parser<'t> {
    pub fn new(text: &'t str) -> Self {
        Parser { text, rest: text, start: 0 }
    }

    fn peek(&mut self) -> &'t str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
        token(self.rest)
    }

    fn offset(&mut self) -> Offset {
        self.peek();
        (self.text.len() - self.rest.len()) as Offset - self.start
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.rest = &self.rest[token.len()..];
        }
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<&mut Self> {
        if self.eat(token) { Ok(self) } else { Err((self.offset(), format!("expected `{token}`"))) }
    }

    fn name(&mut self) -> Parsed<String> {
        let token = self.peek();
        match token.starts_with(|it: char| it.is_alphabetic() || it == '_') && self.eat(token) {
            true => Ok(token.to_owned()),
            false => Err((self.offset(), "expected a name".to_owned())),
        }
    }

    fn after<T>(&mut self, token: &str, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(token).then(|| read(self)).transpose()
    }

    fn list<T>(&mut self, close: &str, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut list = Vec::new();
        while !self.eat(close) {
            list.push(read(self)?);
            self.eat(",");
        }
        Ok(list)
    }

    fn bracketed<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.eat("[") { self.list("]", read) } else { Ok(Vec::new()) }
    }

    /// The name of a case, and what follows it in parentheses.
    fn case<T>(&mut self, read: fn(&mut Self) -> Parsed<T>) -> Parsed<(String, Option<T>)> {
        let (name, payload) = (self.name()?, self.after("(", read)?);
        if payload.is_some() {
            self.expect(")")?;
        }
        Ok((name, payload))
    }

    /// The next item's name, head and body.
    pub fn item(&mut self) -> Parsed<Option<(String, Head, Option<Block>)>> {
        self.start += self.offset();
        if self.peek().is_empty() {
            return Ok(None);
        }
        if self.eat("fn") {
            let (name, generics) = (self.name()?, self.bracketed(Self::name)?);
            let shape = Shape::Function(self.prototype()?);
            let body = if self.eat(";") { None } else { Some(self.block()?) };
            return Ok(Some((name, Head { generics, shape }, body)));
        }
        let is_move_only = self.eat("move");
        let (kind, member): (_, fn(&mut Self) -> _) = match self.eat("enum") {
            true => (DeclKind::Enum, |it| it.case(Self::ty).map(|(name, ty)| Member { name, ty })),
            false => {
                self.expect("struct")?;
                (DeclKind::Struct, |it| Ok(Member { name: it.name()?, ty: Some(it.annotation()?) }))
            }
        };
        let (name, generics) = (self.name()?, self.bracketed(Self::name)?);
        let members = self.expect("{")?.list("}", member)?;
        let body = self.after("deinit", Self::block)?;
        let shape = Shape::Data { kind, members, is_move_only, has_deinit: body.is_some() };
        Ok(Some((name, Head { generics, shape }, body)))
    }

    fn prototype(&mut self) -> Parsed<Prototype> {
        let params = self.expect("(")?.list(")", |it| {
            let (at, name) = (it.offset(), it.name()?);
            let passing = match it.expect(":")?.eat("&") {
                true => Passing::Borrowed,
                false if it.eat("inout") => Passing::Inout,
                false => Passing::Consumed,
            };
            Ok(Param { at, name, passing, ty: it.ty()? })
        })?;
        Ok(Prototype { params, result: self.after("->", Self::ty)?.map(Box::new) })
    }

    fn annotation(&mut self) -> Parsed<Type> {
        self.expect(":")?.ty()
    }

    fn ty(&mut self) -> Parsed<Type> {
        Ok(match self.after("fn", Self::prototype)? {
            Some(prototype) => Type::Closure(prototype),
            None => Type::Named(self.offset(), self.name()?, self.bracketed(Self::ty)?),
        })
    }

    fn block(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        let mut statements = Vec::new();
        loop {
            let at = self.offset();
            if self.eat("}") {
                return Ok(Block { statements, end: at });
            }
            statements.push((at, self.statement()?));
        }
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.eat("if") {
            let (condition, then) = (self.expr()?, self.block()?);
            return Ok(Statement::If(condition, then, self.after("else", Self::block)?));
        }
        if self.eat("while") {
            return Ok(Statement::While(self.expr()?, self.block()?));
        }
        if self.eat("match") {
            let matching = if self.eat("&") { Matching::Borrow } else { Matching::Consume };
            let subject = self.expr()?;
            let arms = self.expect("{")?.list("}", |it| {
                let (at, (case, payload)) = (it.offset(), it.case(Self::name)?);
                Ok(Arm { at, case, payload, body: it.block()? })
            })?;
            return Ok(Statement::Match(matching, subject, arms));
        }
        let is_let = self.eat("let");
        let statement = if is_let || self.eat("var") {
            let mutability = if is_let { Mutability::Let } else { Mutability::Var };
            match (self.name()?, self.after("=", Self::expr)?) {
                (name, Some(value)) => Statement::Define(mutability, name, value),
                (name, None) => Statement::Declare(mutability, name, self.annotation()?),
            }
        } else if self.eat("break") {
            Statement::Break
        } else if self.eat("return") {
            Statement::Return((self.peek() != ";").then(|| self.expr()).transpose()?)
        } else {
            match (self.expr()?, self.after("=", Self::expr)?) {
                (place, Some(value)) => Statement::Assign(place, value),
                (value, None) => Statement::Evaluate(value),
            }
        };
        self.expect(";").map(|_| statement)
    }

    fn expr(&mut self) -> Parsed<Expr> {
        self.binary(OPERATORS)
    }

    fn binary(&mut self, operators: &[[(&str, BuiltinKind); 2]]) -> Parsed<Expr> {
        let Some((signs, tighter)) = operators.split_first() else {
            return self.term();
        };
        let mut left = self.binary(tighter)?;
        while let Some(&(_, kind)) = signs.iter().find(|(sign, _)| self.eat(sign)) {
            left = Expr(left.0, ExprKind::Binary(kind, Box::new([left, self.binary(tighter)?])));
        }
        Ok(left)
    }

    fn term(&mut self) -> Parsed<Expr> {
        let (at, token) = (self.offset(), self.peek());
        if let Ok(number) = token.parse() {
            self.eat(token);
            return Ok(Expr(at, ExprKind::Number(number)));
        }
        if let Some(place) = self.after("inout", Self::term)? {
            return Ok(Expr(at, ExprKind::Inout(Box::new(place))));
        }
        if let "&" | "fn" = token {
            let escapes = !self.eat("&");
            let (prototype, body) = (self.expect("fn")?.prototype()?, self.block()?);
            return Ok(Expr(at, ExprKind::Closure { prototype, body, escapes }));
        }
        let mut expr = Expr(at, ExprKind::Name(self.name()?, self.bracketed(Self::ty)?));
        loop {
            if let Some(member) = self.after(".", Self::name)? {
                expr = Expr(at, ExprKind::Member(Box::new(expr), member));
            } else if self.eat("(") {
                expr = Expr(at, ExprKind::Call(Box::new(expr), self.list(")", Self::expr)?));
            } else {
                return Ok(expr);
            }
        }
    }
}
