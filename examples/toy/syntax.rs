//! The toy language's syntax.
//!
//! ```text
//! item      = ["move"] "struct" NAME "{" fields "}"
//!           | "fn" NAME "(" fields ")" ["->" NAME] (block | ";")
//! fields    = { NAME ":" ["&"] NAME [","] }
//! block     = "{" { statement } "}"
//! statement = ("let" | "var") NAME [":" NAME] ["=" expr] ";"  |  expr ["=" expr] ";"
//!           | "if" expr block ["else" block]  |  "while" expr block  |  "return" [expr] ";"
//! expr      = sum ["<" sum]          sum = term { ("+" | "-") term }
//! term      = NUMBER | NAME "(" { expr [","] } ")" | NAME { "." NAME }
//! ```
//!
//! Offsets count from the start of their item, so an edit above an item leaves its syntax equal.

pub type Offset = u32;
pub type Parsed<T> = Result<T, (Offset, String)>;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Field {
    pub name: String,
    pub ty: String,
    pub is_borrowed: bool,
}

/// What other items may know of an item.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Head {
    Struct { fields: Vec<Field>, is_move_only: bool },
    Function { params: Vec<Field>, result: Option<String> },
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Block {
    pub statements: Vec<(Offset, Statement)>,
    pub end: Offset,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Statement {
    Declare { name: String, is_let: bool, ty: Option<String>, value: Option<Expr> },
    Assign(Expr, Expr),
    Evaluate(Expr),
    If(Expr, Block, Option<Block>),
    While(Expr, Block),
    Return(Option<Expr>),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Expr(pub Offset, pub ExprKind);

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum ExprKind {
    Number(i64),
    /// A variable, and the fields that follow it.
    Place(String, Vec<String>),
    /// Calls a function, or makes a struct.
    Call(String, Vec<Expr>),
    Binary(char, Box<[Expr; 2]>),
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

    /// The next token, which is empty at the end.
    fn peek(&mut self) -> &'t str {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with("//") {
            self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest).trim_start();
        }
        let word = self.rest.find(|it: char| !it.is_alphanumeric() && it != '_');
        &self.rest[..match word.unwrap_or(self.rest.len()) {
            0 if self.rest.starts_with("->") => 2,
            0 => self.rest.chars().next().map_or(0, char::len_utf8),
            length => length,
        }]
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

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err((self.offset(), format!("expected `{token}`"))) }
    }

    fn name(&mut self) -> Parsed<String> {
        let token = self.peek();
        match token.starts_with(char::is_alphabetic) && self.eat(token) {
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

    /// The next item's name, head and body.
    pub fn item(&mut self) -> Parsed<Option<(String, Head, Option<Block>)>> {
        self.start += self.offset();
        if self.peek().is_empty() {
            return Ok(None);
        }
        if self.eat("fn") {
            let name = self.name()?;
            self.expect("(")?;
            let (params, result) = (self.list(")", Self::field)?, self.after("->", Self::name)?);
            let body = if self.eat(";") { None } else { Some(self.block()?) };
            return Ok(Some((name, Head::Function { params, result }, body)));
        }
        let is_move_only = self.eat("move");
        self.expect("struct")?;
        let name = self.name()?;
        self.expect("{")?;
        Ok(Some((name, Head::Struct { fields: self.list("}", Self::field)?, is_move_only }, None)))
    }

    fn field(&mut self) -> Parsed<Field> {
        let name = self.name()?;
        self.expect(":")?;
        Ok(Field { name, is_borrowed: self.eat("&"), ty: self.name()? })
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
            return Ok(Statement::If(
                self.expr()?,
                self.block()?,
                self.after("else", Self::block)?,
            ));
        }
        if self.eat("while") {
            return Ok(Statement::While(self.expr()?, self.block()?));
        }
        let is_let = self.eat("let");
        let statement = if is_let || self.eat("var") {
            let (name, ty) = (self.name()?, self.after(":", Self::name)?);
            Statement::Declare { name, is_let, ty, value: self.after("=", Self::expr)? }
        } else if self.eat("return") {
            Statement::Return((self.peek() != ";").then(|| self.expr()).transpose()?)
        } else {
            match (self.expr()?, self.after("=", Self::expr)?) {
                (place, Some(value)) => Statement::Assign(place, value),
                (value, None) => Statement::Evaluate(value),
            }
        };
        self.expect(";").map(|()| statement)
    }

    fn expr(&mut self) -> Parsed<Expr> {
        self.binary(&["<"], |parser| parser.binary(&["+", "-"], Self::term))
    }

    fn binary(&mut self, signs: &[&str], operand: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        let mut left = operand(self)?;
        while let Some(sign) = signs.iter().find(|it| self.eat(it)).and_then(|it| it.chars().next())
        {
            left = Expr(left.0, ExprKind::Binary(sign, Box::new([left, operand(self)?])));
        }
        Ok(left)
    }

    fn term(&mut self) -> Parsed<Expr> {
        let (at, token) = (self.offset(), self.peek());
        if let Ok(number) = token.parse() {
            self.eat(token);
            return Ok(Expr(at, ExprKind::Number(number)));
        }
        let name = self.name()?;
        if self.eat("(") {
            return Ok(Expr(at, ExprKind::Call(name, self.list(")", Self::expr)?)));
        }
        let fields = std::iter::from_fn(|| self.after(".", Self::name).transpose());
        Ok(Expr(at, ExprKind::Place(name, fields.collect::<Parsed<_>>()?)))
    }
}
