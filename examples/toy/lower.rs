//! From syntax to ownership SSA. This resolves names and nothing more: the builder checks the types
//! and places the destroys, and Ossein's passes check initialization, moves and accesses.

use ossein::Diagnostic;
use ossein::ir::{Builder, Function, Header, Name, Operand, Origin, Scope, Ty};

use crate::database::{Item, ToyDb};
use crate::syntax::{Arm, Block, Expr, ExprKind, Offset, Prototype, Shape, Statement};
use crate::types::{Checked, Types, error, function_type};

#[derive(PartialEq, Eq, Default, salsa::SalsaValue)]
pub struct Lowered<'db> {
    /// The item's function and its closures. After an error it is still declared for its callers.
    pub functions: Vec<Function<'db>>,
    pub error: Option<Diagnostic>,
}

#[salsa::tracked]
pub fn lower<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Lowered<'db> {
    let (name, header) = match function_type(db, item) {
        Ok(ty) => (item.name(db), Header::new(ty)),
        Err(error) => {
            return Lowered { functions: Vec::new(), error: Some(error) };
        }
    };
    let built = item.body(db).as_ref().map(|body| {
        let (builder, types) = (Builder::new(db, name, header.clone()), Types::new(db, item));
        let lowering = Lowering { db, builder, types, names: Vec::new(), loops: Vec::new() };
        lowering.function(&item.head(db).shape, body)
    });
    match (built, &item.head(db).shape) {
        (Some(Ok(functions)), _) => Lowered { functions, error: None },
        (None, Shape::Data { .. }) => Lowered::default(),
        (built, _) => Lowered {
            functions: vec![Builder::declaration(db, name, header)],
            error: built.and_then(Result::err),
        },
    }
}

struct Lowering<'db> {
    db: &'db dyn ToyDb,
    builder: Builder<'db>,
    types: Types<'db>,
    names: Vec<(&'db str, Operand)>,
    loops: Vec<Scope>,
}

impl<'db> Lowering<'db> {
    fn at(&mut self, offset: Offset) -> &mut Builder<'db> {
        self.builder.at(Origin::new(offset))
    }

    fn function(mut self, shape: &'db Shape, body: &'db Block) -> Checked<Vec<Function<'db>>> {
        match shape {
            Shape::Function(prototype) => self.parameters(prototype),
            Shape::Data { .. } => self.names.push(("self", self.builder.deinit_self())),
        }
        self.block(body, 0)?;
        self.builder.build()
    }

    fn parameters(&mut self, prototype: &'db Prototype) {
        for param in &prototype.params {
            let operand = self.at(param.at).parameter(&param.name);
            self.names.push((&param.name, operand));
        }
    }

    /// Afterwards only the first `outer` names are known.
    fn block(&mut self, block: &'db Block, outer: usize) -> Checked<()> {
        for (at, statement) in &block.statements {
            self.statement(*at, statement)?;
            self.builder.end_statement();
        }
        self.names.truncate(outer);
        self.at(block.end);
        Ok(())
    }

    fn statement(&mut self, at: Offset, statement: &'db Statement) -> Checked<()> {
        let outer = self.names.len();
        match statement {
            Statement::Declare(mutability, name, ty) => {
                let ty = self.types.ty(ty)?;
                let variable = self.at(at).declare(name, *mutability, ty);
                self.names.push((name, variable));
            }
            Statement::Define(mutability, name, value) => {
                let value = self.expr(value)?;
                let variable = self.at(at).define(name, *mutability, value);
                self.names.push((name, variable));
            }
            Statement::Assign(place, value) => {
                let (value, place) = (self.expr(value)?, self.place(place)?);
                self.at(at).set(place, value);
            }
            Statement::Evaluate(value) => {
                let value = self.expr(value)?;
                self.builder.read(value);
            }
            Statement::If(condition, then, otherwise) => {
                let condition = self.expr(condition)?;
                self.at(at).begin_if(condition);
                self.block(then, outer)?;
                if let Some(otherwise) = otherwise {
                    self.builder.begin_else();
                    self.block(otherwise, outer)?;
                }
                self.builder.end();
            }
            Statement::While(condition, body) => {
                let repeat = self.at(at).begin_loop();
                let condition = self.expr(condition)?;
                self.at(at).begin_if(condition);
                self.loops.push(repeat);
                self.block(body, outer)?;
                self.loops.pop();
                self.builder.begin_else();
                self.builder.break_from(repeat);
                self.builder.end();
                self.builder.end();
            }
            Statement::Match(matching, subject, arms) => {
                let subject = self.expr(subject)?;
                self.at(at).begin_match(subject, *matching);
                arms.iter().try_for_each(|arm| self.arm(arm))?;
                self.builder.end();
            }
            Statement::Break => {
                let repeat = *self.loops.last().ok_or(error(at, "this is not within a loop"))?;
                self.at(at).break_from(repeat);
            }
            Statement::Return(value) => {
                let value = value.as_ref().map(|it| self.expr(it)).transpose()?;
                self.at(at).leave(value);
            }
        }
        Ok(())
    }

    fn arm(&mut self, Arm { at, case, payload, body }: &'db Arm) -> Checked<()> {
        let (outer, name) = (self.names.len(), payload.as_deref().unwrap_or("_"));
        if case == "_" {
            self.at(*at).begin_default();
        } else {
            let payload = self.at(*at).begin_case(case, name);
            self.names.push((name, payload));
        }
        self.block(body, outer)
    }

    fn variable(&self, name: &str) -> Option<Operand> {
        self.names.iter().rfind(|it| it.0 == name).map(|it| it.1)
    }

    /// The generic arguments and the declaration of the item that an expression names.
    fn item(&self, Expr(_, kind): &Expr) -> Checked<Option<(Item<'db>, Vec<Ty>)>> {
        match kind {
            ExprKind::Name(name, args) if self.variable(name).is_none() => {
                let args = self.types.list(args)?;
                Ok(self.db.item(Name::new(self.db, name)).map(|item| (item, args)))
            }
            _ => Ok(None),
        }
    }

    /// The struct or enum that an expression names.
    fn type_named(&self, expr @ Expr(at, kind): &Expr) -> Checked<Option<Ty>> {
        match (self.item(expr)?.map(|(item, _)| &item.head(self.db).shape), kind) {
            (Some(Shape::Data { .. }), ExprKind::Name(name, args)) => {
                self.types.named(*at, name, args).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// An expression that is assigned or passed `inout`, and so must not be read yet.
    fn place(&mut self, expr @ Expr(at, kind): &'db Expr) -> Checked<Operand> {
        match kind {
            ExprKind::Name(name, _) => match self.variable(name) {
                Some(variable) => Ok(self.at(*at).mention(variable)),
                None => Err(error(*at, format!("`{name}` is not a variable"))),
            },
            ExprKind::Member(base, member) => match self.type_named(base)? {
                Some(ty) => Ok(self.at(*at).make_case(ty, member, None)),
                None => self.place(base).map(|base| self.at(*at).field(base, member)),
            },
            _ => self.expr(expr),
        }
    }

    fn expr(&mut self, expr @ Expr(at, kind): &'db Expr) -> Checked<Operand> {
        match kind {
            ExprKind::Number(number) => Ok(self.at(*at).int(64, *number)),
            ExprKind::Name(..) | ExprKind::Member(..) => {
                self.place(expr).map(|place| self.at(*at).evaluate(place))
            }
            ExprKind::Inout(place) => self.place(place),
            ExprKind::Call(callee, args) => self.call(*at, callee, args),
            ExprKind::Binary(operation, operands) => {
                let operands = [self.expr(&operands[0])?, self.expr(&operands[1])?];
                Ok(self.at(*at).compute(*operation, &operands))
            }
            ExprKind::Closure { prototype, body, escapes } => {
                let (outer, signature) = (self.names.len(), self.types.signature(prototype)?);
                let ty =
                    if *escapes { signature.closure() } else { signature.nonescaping_closure() };
                self.at(*at).begin_closure(ty);
                self.parameters(prototype);
                self.block(body, outer)?;
                Ok(self.builder.end_closure())
            }
        }
    }

    fn call(&mut self, at: Offset, callee: &'db Expr, args: &'db [Expr]) -> Checked<Operand> {
        let args: Vec<_> = args.iter().map(|it| self.expr(it)).collect::<Checked<_>>()?;
        if let Some(ty) = self.type_named(callee)? {
            return Ok(self.at(at).make(ty, &args));
        }
        if let (ExprKind::Member(base, case), &[payload]) = (&callee.1, &args[..])
            && let Some(ty) = self.type_named(base)?
        {
            return Ok(self.at(at).make_case(ty, case, Some(payload)));
        }
        let (callee, generic_args) = match self.item(callee)? {
            Some((item, generic_args)) => {
                let (name, ty) = (item.name(self.db), function_type(self.db, item));
                let ty =
                    ty.map_err(|_| error(at, "the signature of this function has an error"))?;
                (self.at(at).function(name, ty), generic_args)
            }
            None => (self.expr(callee)?, Vec::new()),
        };
        Ok(self.at(at).apply(callee, &generic_args, &args))
    }
}
