//! The toy language's syntax tree.
//!
//! Offsets count from the start of their item, so an edit above an item leaves its syntax equal.

use ossein::ir::{BuiltinKind, DeclKind, Matching, Mutability, Passing};

pub type Offset = u32;

/// What other items may know of an item.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Head {
    pub generics: Vec<String>,
    pub shape: Shape,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Shape {
    /// A struct with its fields, or an enum with its cases. Its body is its `deinit`.
    Data {
        kind: DeclKind,
        members: Vec<Member>,
        is_move_only: bool,
        has_deinit: bool,
    },
    Function(Prototype),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Member {
    pub name: String,
    pub ty: Option<Type>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Prototype {
    pub params: Vec<Param>,
    pub result: Option<Box<Type>>,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Param {
    pub at: Offset,
    pub name: String,
    pub passing: Passing,
    pub ty: Type,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Type {
    Named(Offset, String, Vec<Type>),
    Closure(Prototype),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Block {
    pub statements: Vec<(Offset, Statement)>,
    pub end: Offset,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Statement {
    Declare(Mutability, String, Type),
    Define(Mutability, String, Expr),
    Assign(Expr, Expr),
    Evaluate(Expr),
    If(Expr, Block, Option<Block>),
    While(Expr, Block),
    Match(Matching, Expr, Vec<Arm>),
    Break,
    Return(Option<Expr>),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Arm {
    pub at: Offset,
    pub case: String,
    pub payload: Option<String>,
    pub body: Block,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Expr(pub Offset, pub ExprKind);

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ExprKind {
    Number(i64),
    /// A variable or an item, with its generic arguments.
    Name(String, Vec<Type>),
    /// A field of a value, or a case of an enum.
    Member(Box<Expr>, String),
    /// Calls a function or a closure, or makes a struct or a case.
    Call(Box<Expr>, Vec<Expr>),
    Inout(Box<Expr>),
    Binary(BuiltinKind, Box<[Expr; 2]>),
    Closure {
        prototype: Prototype,
        body: Block,
        escapes: bool,
    },
}
