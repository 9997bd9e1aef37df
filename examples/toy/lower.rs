//! From syntax to ownership SSA. This checks names and types, and knows nothing of initialization
//! or moves: it copies at each read, and leaves the rest to Ossein's passes.

use ossein::ir::{
    BlockId, Builder, Convention, Function, FunctionType, Header, Local, Name, Origin, Ownership,
    Param, Ty, ValueId, Variable,
};

use crate::database::{Item, ToyDb, declaration, item, type_named};
use crate::syntax::{Block, Expr, ExprKind, Field, Head, Offset, Statement};

type Checked<T> = Result<T, (Offset, String)>;

#[derive(PartialEq, Eq, Default, salsa::SalsaValue)]
pub struct Lowered<'db> {
    /// After an error in its body, a function is still declared for its callers.
    pub function: Option<Function<'db>>,
    pub error: Option<(Offset, String)>,
}

#[salsa::tracked]
pub fn lower<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Lowered<'db> {
    let (params, ty) = match (item.head(db), signature(db, item)) {
        (Head::Function { params, .. }, Some(ty)) => (params, ty),
        _ if declaration(db, item).is_some() => return Lowered::default(),
        _ => {
            return Lowered {
                function: None,
                error: Some((0, "this uses an unknown type".into())),
            };
        }
    };
    let (name, header) = (item.name(db), Header::new(ty));
    let built = item.body(db).as_ref().map(|body| {
        let result = ty.as_function(db).map_or(ty, |it| it.return_type(db, false).ty);
        let builder = Builder::new(db, name, header.clone());
        Lowering { db, builder, result, scope: Vec::new(), exit: None }.function(params, body)
    });
    match built {
        Some(Ok(function)) => Lowered { function: Some(function), error: None },
        _ => Lowered {
            function: Some(Builder::declaration(db, name, header)),
            error: built.and_then(Result::err),
        },
    }
}

#[salsa::tracked(returns(copy))]
fn signature<'db>(db: &'db dyn ToyDb, item: Item<'db>) -> Option<Ty> {
    let Head::Function { params, result } = item.head(db) else { return None };
    let passed = |ty: &str, is_borrowed| {
        let convention = if is_borrowed { Convention::InGuaranteed } else { Convention::Owned };
        Some(Param::new(convention, type_named(db, ty)?))
    };
    let params = params.iter().map(|it| passed(&it.ty, it.is_borrowed)).collect::<Option<_>>()?;
    let results = result.iter().map(|ty| passed(ty, false)).collect::<Option<_>>()?;
    Some(FunctionType::thin(db, params, results).intern(db))
}

struct Binding<'db> {
    name: &'db str,
    address: ValueId,
    /// A borrowed parameter has none.
    local: Option<Local>,
}

struct Lowering<'db> {
    db: &'db dyn ToyDb,
    builder: Builder<'db>,
    result: Ty,
    scope: Vec<Binding<'db>>,
    /// The block with the function's one `return`, and its parameter.
    exit: Option<(BlockId, ValueId)>,
}

impl<'db> Lowering<'db> {
    /// An instruction's origin is its offset in the item, so a diagnostic needs no table.
    fn at(&mut self, offset: Offset) -> &mut Builder<'db> {
        self.builder.at(Origin::new(offset))
    }

    fn function(mut self, params: &'db [Field], body: &'db Block) -> Checked<Function<'db>> {
        for (param, argument) in params.iter().zip(self.builder.arguments().to_vec()) {
            if param.is_borrowed {
                let variable = Variable::new(Name::new(self.db, &param.name), true);
                let address = self.at(0).borrowed(variable, argument);
                self.scope.push(Binding { name: &param.name, address, local: None });
            } else {
                let address = self.declare(0, &param.name, false, self.builder.ty(argument).ty);
                self.builder.assign(argument, address);
            }
        }
        self.block(body)?;
        if !self.builder.is_terminated() {
            self.ret(body.end, None)?;
        }
        if let Some((exit, result)) = self.exit {
            self.builder.switch_to(exit);
            self.at(body.end).ret(result);
        }
        self.builder.finish().map_err(|error| (error.origin.number().unwrap_or(0), error.message))
    }

    fn declare(&mut self, at: Offset, name: &'db str, is_let: bool, ty: Ty) -> ValueId {
        let variable = Variable::new(Name::new(self.db, name), is_let);
        let local = self.at(at).local(variable, ty);
        self.scope.push(Binding { name, address: local.address(), local: Some(local) });
        local.address()
    }

    /// Ends the variables of the scope from this depth on.
    fn leave(&mut self, at: Offset, depth: usize) {
        for local in self.scope[depth..].iter().rev().filter_map(|binding| binding.local) {
            self.builder.at(Origin::new(at)).end_local(local);
        }
    }

    fn block(&mut self, block: &'db Block) -> Checked<()> {
        let depth = self.scope.len();
        for (at, statement) in &block.statements {
            if self.builder.is_terminated() {
                return Err((*at, "this statement is never reached".into()));
            }
            self.statement(*at, statement)?;
        }
        if !self.builder.is_terminated() {
            self.leave(block.end, depth);
        }
        self.scope.truncate(depth);
        Ok(())
    }

    fn statement(&mut self, at: Offset, statement: &'db Statement) -> Checked<()> {
        match statement {
            Statement::Declare { name, is_let, ty, value } => {
                let value = value.as_ref().map(|it| self.expr(it)).transpose()?;
                let inferred = value.map(|it| self.builder.ty(it).ty);
                let ty = ty.as_ref().map_or(inferred, |ty| type_named(self.db, ty));
                let ty = ty.ok_or((at, format!("the type of `{name}` is not known")))?;
                let address = self.declare(at, name, *is_let, ty);
                if let Some(value) = value {
                    let value = self.expect(at, value, ty)?;
                    self.builder.assign(value, address);
                }
            }
            Statement::Assign(place, value) => {
                let (result, address) = (self.expr(value)?, self.place(place, true)?);
                self.expect(value.0, result, self.builder.ty(address).ty)?;
                self.at(at).assign(result, address);
            }
            Statement::Evaluate(value) => {
                let value = self.expr(value)?;
                self.builder.destroy(value);
            }
            Statement::If(condition, then, otherwise) => {
                self.branches(condition, [Some(then), otherwise.as_ref()])?;
            }
            Statement::While(condition, body) => self.repeat(condition, body)?,
            Statement::Return(value) => self.ret(at, value.as_ref())?,
        }
        Ok(())
    }

    fn fork(&mut self, condition: &Expr) -> Checked<[BlockId; 2]> {
        let value = self.typed(condition, Ty::builtin(self.db, "Int1"))?;
        let (yes, no) = (self.builder.add_block(), self.builder.add_block());
        self.builder.cond_branch(value, yes, no);
        Ok([yes, no])
    }

    fn branches(&mut self, condition: &Expr, arms: [Option<&'db Block>; 2]) -> Checked<()> {
        let mut join = None;
        for (block, arm) in self.fork(condition)?.into_iter().zip(arms) {
            self.builder.switch_to(block);
            arm.map_or(Ok(()), |arm| self.block(arm))?;
            if !self.builder.is_terminated() {
                let join = *join.get_or_insert_with(|| self.builder.add_block());
                self.builder.branch(join, &[]);
            }
        }
        join.into_iter().for_each(|join| self.builder.switch_to(join));
        Ok(())
    }

    fn repeat(&mut self, condition: &Expr, body: &'db Block) -> Checked<()> {
        let head = self.builder.add_block();
        self.builder.branch(head, &[]);
        self.builder.switch_to(head);
        let [again, exit] = self.fork(condition)?;
        self.builder.switch_to(again);
        self.block(body)?;
        if !self.builder.is_terminated() {
            self.builder.branch(head, &[]);
        }
        self.builder.switch_to(exit);
        Ok(())
    }

    fn ret(&mut self, at: Offset, value: Option<&Expr>) -> Checked<()> {
        let unit = Ty::tuple(self.db, []);
        let value = match value {
            Some(value) => self.expr(value)?,
            None => self.at(at).aggregate(unit, &[]),
        };
        self.expect(at, value, self.result)?;
        self.leave(at, 0);
        let (exit, _) = *self.exit.get_or_insert_with(|| {
            let exit = self.builder.add_block();
            (exit, self.builder.add_param(exit, self.result.object(), Ownership::Owned))
        });
        self.at(at).branch(exit, &[value]);
        Ok(())
    }

    fn expect(&self, at: Offset, value: ValueId, ty: Ty) -> Checked<ValueId> {
        let show = |ty: Ty| {
            ty.display(self.db).replace("Builtin.Int1", "Bool").replace("Builtin.Int64", "Int")
        };
        match self.builder.ty(value).ty {
            found if found == ty => Ok(value),
            found => Err((at, format!("expected `{}`, found `{}`", show(ty), show(found)))),
        }
    }

    fn typed(&mut self, expr: &Expr, ty: Ty) -> Checked<ValueId> {
        let value = self.expr(expr)?;
        self.expect(expr.0, value, ty)
    }

    fn place(&mut self, Expr(at, kind): &Expr, is_written: bool) -> Checked<ValueId> {
        let ExprKind::Place(name, fields) = kind else {
            return Err((*at, "expected a variable or a field".into()));
        };
        let mut address = match self.scope.iter().rfind(|binding| binding.name == name) {
            None => return Err((*at, format!("`{name}` is not declared"))),
            Some(Binding { local: None, .. }) if is_written => {
                return Err((*at, format!("`{name}` is borrowed, and cannot be changed")));
            }
            Some(binding) => binding.address,
        };
        for field in fields {
            let ty = self.builder.ty(address).ty;
            let found = self.builder.types().field(ty, Name::new(self.db, field));
            let (index, _) = found.ok_or((*at, format!("there is no field `{field}`")))?;
            address = self.at(*at).project(address, index);
        }
        Ok(address)
    }

    /// The result is owned.
    fn expr(&mut self, expr @ Expr(at, kind): &Expr) -> Checked<ValueId> {
        let (int, bool) = (Ty::builtin(self.db, "Int64"), Ty::builtin(self.db, "Int1"));
        match kind {
            ExprKind::Number(number) => Ok(self.at(*at).integer(64, *number)),
            ExprKind::Place(..) => self.place(expr, false).map(|it| self.at(*at).load(it)),
            ExprKind::Call(name, args) => self.call(*at, name, args),
            ExprKind::Binary(sign, operands) => {
                let operands = [self.typed(&operands[0], int)?, self.typed(&operands[1], int)?];
                let (name, result) = match sign {
                    '+' => ("add_Int64", int),
                    '-' => ("sub_Int64", int),
                    _ => ("cmp_slt_Int64", bool),
                };
                Ok(self.at(*at).builtin(name, &operands, result))
            }
        }
    }

    fn call(&mut self, at: Offset, name: &str, args: &[Expr]) -> Checked<ValueId> {
        let (db, unknown) = (self.db, || (at, format!("`{name}` is not declared")));
        let callee = item(db, db.source(), Name::new(db, name)).ok_or_else(unknown)?;
        let (Head::Function { params: fields, .. } | Head::Struct { fields, .. }) = callee.head(db);
        if fields.len() != args.len() {
            return Err((at, format!("`{name}` takes {} arguments", fields.len())));
        }
        let mut values = Vec::new();
        for (field, arg) in fields.iter().zip(args) {
            let value = if field.is_borrowed { self.place(arg, false)? } else { self.expr(arg)? };
            values.push(self.expect(
                arg.0,
                value,
                type_named(db, &field.ty).ok_or_else(unknown)?,
            )?);
        }
        Ok(match (signature(db, callee), type_named(db, name)) {
            (Some(ty), _) => self.at(at).call(callee.name(db), ty, &values),
            (_, ty) => self.at(at).aggregate(ty.ok_or_else(unknown)?, &values),
        })
    }
}
