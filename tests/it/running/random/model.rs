//! What a program must print, by a walk of its tree that knows nothing of SIL.
//!
//! Rust's own counts and scopes say when a `Token` ends. The model never moves a value, so it does
//! not say when a `Part` or a `File` does.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::syntax::{Block, Expr, Field, Function, Place, Statement, Type, Variable};

/// A letter and a number, as `prelude.script` prints them.
pub type Event = (char, u64);
type Events = Rc<RefCell<Vec<Event>>>;

struct Leaf {
    id: u64,
    /// Where a `Token` tells of its end.
    events: Option<Events>,
}

impl Drop for Leaf {
    fn drop(&mut self) {
        self.events.iter().for_each(|events| events.borrow_mut().push(('d', self.id)));
    }
}

/// What an existential holds stands for the whole.
#[derive(Clone)]
enum Value {
    Nothing,
    Just(Box<Value>),
    Leaf(Rc<Leaf>),
    Cell(Rc<RefCell<Value>>),
    Two(Box<[Value; 2]>),
}

enum Exit {
    Break,
    Continue,
    Return(Value),
    Throw,
}

#[derive(Default)]
pub struct Model<'a> {
    events: Events,
    /// The numbers of the `Part`s and `File`s.
    pub loose: Vec<u64>,
    count: u64,
    coin: i64,
    values: HashMap<Variable, Value>,
    closures: HashMap<Variable, &'a Block>,
    /// The variables in scope, oldest first.
    scope: Vec<Variable>,
}

impl<'a> Model<'a> {
    pub fn run(body: &'a Block, coin: i64) -> Self {
        let mut model = Model { coin, ..Model::default() };
        drop(model.block(body));
        model
    }

    pub fn events(&self) -> Vec<Event> {
        self.events.borrow().clone()
    }

    fn flip(&mut self) -> bool {
        self.coin = self.coin.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.coin < 0
    }

    fn bind(&mut self, variable: Variable, value: Value) {
        self.scope.push(variable);
        self.values.insert(variable, value);
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Exit>) -> Result<(), Exit> {
        let depth = self.scope.len();
        let outcome = work(self);
        self.scope.drain(depth..).rev().for_each(|variable| drop(self.values.remove(&variable)));
        outcome
    }

    fn block(&mut self, block: &'a Block) -> Result<(), Exit> {
        self.scoped(|this| block.0.iter().try_for_each(|it| this.statement(it)))
    }

    fn at<R>(&mut self, place: &Place, work: impl FnOnce(&mut Value) -> R) -> R {
        fn within<R>(value: &mut Value, path: &[Field], work: impl FnOnce(&mut Value) -> R) -> R {
            match (value, path) {
                (value, []) => work(value),
                (Value::Two(parts), [field, rest @ ..]) => {
                    within(&mut parts[usize::from(*field == Field::Second)], rest, work)
                }
                (Value::Cell(cell), [_, rest @ ..]) => within(&mut cell.borrow_mut(), rest, work),
                _ => panic!("the value has no such field"),
            }
        }
        within(self.values.get_mut(&place.root).unwrap(), &place.fields, work)
    }

    fn read(&mut self, place: &Place) -> Value {
        self.at(place, |value| value.clone())
    }

    fn replace(&mut self, place: &Place, new: Value) -> Value {
        self.at(place, |value| std::mem::replace(value, new))
    }

    /// Runs `work` with the place's value in a variable, and then puts that back.
    fn lend(
        &mut self,
        place: &Place,
        variable: Variable,
        work: impl FnOnce(&mut Self) -> Result<(), Exit>,
    ) -> Result<(), Exit> {
        let value = self.replace(place, Value::Nothing);
        self.values.insert(variable, value);
        let outcome = work(self);
        let value = self.values.remove(&variable).unwrap();
        self.replace(place, value);
        outcome
    }

    fn with(&mut self, variable: Variable, value: Value, body: &'a Block) -> Result<(), Exit> {
        self.scoped(|this| {
            this.bind(variable, value);
            this.block(body)
        })
    }

    fn show(&self, value: &Value) {
        match value {
            Value::Nothing => self.events.borrow_mut().push(('s', 0)),
            Value::Leaf(leaf) => self.events.borrow_mut().push(('s', leaf.id)),
            Value::Just(payload) => self.show(payload),
            Value::Cell(cell) => self.show(&cell.borrow()),
            Value::Two(parts) => parts.iter().for_each(|part| self.show(part)),
        }
    }

    fn statement(&mut self, statement: &'a Statement) -> Result<(), Exit> {
        match statement {
            Statement::Define { variable, value, .. } => {
                let value = self.expr(value)?;
                self.bind(*variable, value);
            }
            Statement::Declare(variable, _) => self.bind(*variable, Value::Nothing),
            Statement::Set(place, value) => {
                let value = self.expr(value)?;
                self.replace(place, value);
            }
            Statement::Show(place) => {
                let value = self.read(place);
                self.show(&value);
            }
            Statement::Drop(value) => drop(self.expr(value)?),
            Statement::Swap(a, b) => {
                let first = self.read(a);
                let second = self.replace(b, first);
                self.replace(a, second);
            }
            Statement::Do(body) => self.block(body)?,
            Statement::If(yes, no) => {
                let arm = if self.flip() { yes } else { no };
                self.block(arm)?;
            }
            Statement::Loop(_, body) => {
                for _ in 0..2 {
                    match self.block(body) {
                        Err(Exit::Break) => break,
                        Ok(()) | Err(Exit::Continue) => {}
                        Err(exit) => return Err(exit),
                    }
                }
            }
            Statement::Try(body, handler) => match self.block(body) {
                Err(Exit::Throw) => self.block(handler)?,
                outcome => outcome?,
            },
            Statement::Match { subject, variable, arms: [just, nothing], .. } => {
                match self.read(subject) {
                    Value::Just(payload) => self.with(*variable, *payload, just)?,
                    _ => self.block(nothing)?,
                }
            }
            Statement::Borrow { place, is_mutable: true, variable, body } => {
                self.lend(place, *variable, |this| this.block(body))?;
            }
            Statement::Borrow { place, variable, body, .. } => {
                let value = self.read(place);
                self.with(*variable, value, body)?;
            }
            Statement::Run(body) => drop(self.block(body)),
            Statement::Closure(variable, body) => drop(self.closures.insert(*variable, body)),
            Statement::CallClosure(variable) => drop(self.block(self.closures[variable])),
            Statement::Break => return Err(Exit::Break),
            Statement::Continue => return Err(Exit::Continue),
            Statement::Return(None) => return Err(Exit::Return(Value::Nothing)),
            Statement::Return(Some(value)) => return Err(Exit::Return(self.expr(value)?)),
            Statement::Throw => return Err(Exit::Throw),
        }
        Ok(())
    }

    fn expr(&mut self, expr: &'a Expr) -> Result<Value, Exit> {
        Ok(match expr {
            Expr::New(ty) => {
                self.count += 1;
                self.events.borrow_mut().push(('n', self.count));
                if matches!(ty, Type::Part | Type::File | Type::T) {
                    self.loose.push(self.count);
                }
                let events = matches!(ty, Type::Token | Type::U).then(|| Rc::clone(&self.events));
                Value::Leaf(Rc::new(Leaf { id: self.count, events }))
            }
            Expr::Read(place) => self.read(place),
            Expr::Nothing(_) => Value::Nothing,
            Expr::Make(ty, parts) => {
                let first = self.expr(&parts[0])?;
                match ty {
                    Type::Maybe(_) => Value::Just(first.into()),
                    Type::Cell(_) => Value::Cell(Rc::new(first.into())),
                    Type::Two(_) => Value::Two([first, self.expr(&parts[1])?].into()),
                    _ => first,
                }
            }
            Expr::Identity(value) => self.expr(value)?,
            Expr::Check(value) => {
                let value = self.expr(value)?;
                return if self.flip() { Err(Exit::Throw) } else { Ok(value) };
            }
            Expr::Call(function) => match self.call(function) {
                Err(Exit::Return(value)) => value,
                Err(exit) => return Err(exit),
                Ok(()) => panic!("the function has not returned"),
            },
        })
    }

    fn call(&mut self, function: &'a Function) -> Result<(), Exit> {
        let Function { borrowed, owned, changed, body, .. } = function;
        let value = self.expr(&owned.2)?;
        self.scoped(|this| {
            if let Some((variable, _, place)) = borrowed {
                let value = this.read(place);
                this.bind(*variable, value);
            }
            match changed {
                Some((variable, _, place)) => {
                    this.lend(place, *variable, |it| it.with(owned.0, value, body))
                }
                None => this.with(owned.0, value, body),
            }
        })
    }
}
