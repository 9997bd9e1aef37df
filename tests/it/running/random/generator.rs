//! Writes a random program that has no error.

use fastrand::Rng;

use super::scopes::{ALL, Binding, Found, Gone, Jump, Rights, Target, merged, places};
use super::syntax::{Block, Expr, Function, Place, Statement, Type, Variable};

pub struct Generator {
    rng: Rng,
    /// A few types, so that places often fit each other.
    types: Vec<Type>,
    names: usize,
    /// How many more statements it may write.
    fuel: u32,
    context: Context,
}

/// What belongs to the function or closure that is being written.
#[derive(Default)]
struct Context {
    scope: Vec<Binding>,
    /// `None` where no path leads.
    gone: Option<Gone>,
    targets: Vec<Target>,
    /// The variables below this position are outside the innermost loop or closure.
    floor: usize,
    result: Option<Type>,
    /// Whether a variable is borrowed that a closure might change.
    is_borrowing: bool,
}

fn random_type(rng: &mut Rng, is_copyable: bool, depth: u32) -> Type {
    let mut inner = || random_type(&mut rng.fork(), is_copyable, depth + 1);
    let composed = (depth < 3).then(|| {
        [
            Type::Maybe(inner().into()),
            Type::Cell(inner().into()),
            Type::Two([inner(), inner()].into()),
        ]
    });
    let plain = match is_copyable {
        true => [Type::Number, Type::Token, Type::Token, Type::U, Type::U, Type::Any(true)],
        false => [Type::Part, Type::File, Type::File, Type::T, Type::T, Type::Any(false)],
    };
    match composed {
        Some(composed) if rng.u32(..5) > depth + 1 => {
            composed[[0, 1, 2, 2][rng.usize(..4)]].clone()
        }
        _ => plain[rng.usize(..plain.len())].clone(),
    }
}

impl Generator {
    /// The body of a generic function that may throw, and has no result.
    pub fn program(mut rng: Rng) -> Block {
        // Most programs should move fields, and match on what they own.
        let mut part = |depth| random_type(&mut rng, false, depth);
        let mut types = vec![Type::Two([part(1), part(1)].into()), Type::Maybe(part(1).into())];
        types.extend([true, true, false].map(|is_copyable| random_type(&mut rng, is_copyable, 0)));
        rng.shuffle(&mut types);
        types.truncate(rng.usize(1..=5));
        let fuel = rng.u32(5..60);
        let mut generator = Generator { rng, types, names: 0, fuel, context: Context::default() };
        generator.context.gone = Some(Gone::new());
        generator.function_body(true, 12)
    }

    fn gone(&mut self) -> &mut Gone {
        self.context.gone.as_mut().unwrap()
    }

    fn ty(&mut self) -> Type {
        let known = self.pick(|_, _| true).filter(|_| self.rng.bool());
        known.map_or_else(|| self.types[self.rng.usize(..self.types.len())].clone(), |it| it.ty)
    }

    fn bind(&mut self, ty: Option<&Type>, rights: Rights, is_boxed: bool) -> Variable {
        self.names += 1;
        self.context.scope.push(Binding {
            variable: self.names,
            ty: ty.cloned(),
            rights,
            is_boxed,
        });
        self.gone().push(0);
        self.names
    }

    /// A place that suits, given what is gone of its variable.
    fn pick(&mut self, suits: impl Fn(&Found, u8) -> bool) -> Option<Found> {
        let (mut all, gone) = (places(&self.context.scope), self.context.gone.as_ref()?);
        all.retain(|it| suits(it, gone[it.index]));
        self.rng.choice(all)
    }

    /// A place that has no other name, in a variable that is whole.
    fn pick_lent(&mut self, suits: impl Fn(&Found) -> bool) -> Option<Found> {
        self.pick(|it, gone| gone == 0 && !it.is_shared && suits(it))
    }

    /// Reads a place that suits, and so moves out of it unless it can be copied.
    fn take(&mut self, suits: impl Fn(&Type) -> bool) -> Option<Found> {
        let floor = self.context.floor;
        let found = self.pick(|it, gone| {
            let is_own = matches!(it.rights, Rights::Var | Rights::Inout)
                || (it.rights == Rights::Let && it.index >= floor);
            suits(&it.ty)
                && gone & it.parts == 0
                && (it.ty.is_copyable() || (is_own && !it.is_shared))
        })?;
        if !found.ty.is_copyable() {
            self.gone()[found.index] |= found.parts;
        }
        Some(found)
    }

    /// A value. It may be read from variables, with a chance of so many in four.
    fn expr(&mut self, ty: &Type, reuse: u8) -> Expr {
        if self.rng.u8(..4) < reuse
            && let Some(found) = self.take(|it| it == ty)
        {
            return Expr::Read(found.place);
        }
        let parts = match ty {
            _ if self.rng.u8(..10) == 0 => return Expr::Identity(self.expr(ty, reuse).into()),
            Type::Maybe(_) if self.rng.u8(..4) == 0 => return Expr::Nothing(ty.clone()),
            Type::Maybe(inner) | Type::Cell(inner) => vec![(**inner).clone()],
            Type::Two(parts) => parts.to_vec(),
            Type::Any(true) => vec![if self.rng.bool() { Type::U } else { Type::Token }],
            Type::Any(false) => vec![if self.rng.bool() { Type::T } else { Type::File }],
            _ => return Expr::New(ty.clone()),
        };
        Expr::Make(ty.clone(), parts.iter().map(|part| self.expr(part, reuse)).collect())
    }

    /// The whole expression of a statement, which may call a function or throw.
    fn value(&mut self, ty: &Type) -> Expr {
        if self.fuel > 0 && self.rng.u8(..8) == 0 {
            return Expr::Call(self.function(ty).into());
        }
        let value = self.expr(ty, 3);
        if self.rng.u8(..6) == 0 && self.may_throw() { Expr::Check(value.into()) } else { value }
    }

    fn target(&self, jump: Jump) -> Option<usize> {
        self.context.targets.iter().rposition(|it| it.jump == jump)
    }

    /// The variables that need a new value before a jump to a target.
    fn lacking(&mut self, target: usize) -> Vec<usize> {
        let Context { scope, gone, targets, .. } = &self.context;
        let (gone, target) = (gone.as_ref().unwrap(), &targets[target]);
        let allowed = |index: usize| match &target.allowed {
            _ if index >= target.depth && scope[index].rights == Rights::Inout => 0,
            Some(allowed) if index < target.depth => allowed[index],
            _ => ALL,
        };
        (0..scope.len()).filter(|&index| gone[index] & !allowed(index) != 0).collect()
    }

    fn arrive(&mut self, target: usize) {
        let target = &mut self.context.targets[target];
        let gone = self.context.gone.as_ref().map(|gone| gone[..target.depth].to_vec());
        target.arrived = merged(target.arrived.take(), gone);
    }

    /// Whether an error may be thrown here. If so, that is noted as a path.
    fn may_throw(&mut self) -> bool {
        let target = self.target(Jump::Throw).filter(|&it| self.lacking(it).is_empty());
        target.inspect(|&it| self.arrive(it)).is_some()
    }

    fn refill(&mut self, index: usize, block: &mut Block) {
        let Binding { variable, ty, .. } = self.context.scope[index].clone();
        let place = Place { root: variable, fields: Vec::new() };
        block.0.push(Statement::Set(place, self.expr(&ty.unwrap(), 0)));
        self.gone()[index] = 0;
    }

    fn jump(&mut self, jump: Jump, block: &mut Block) {
        let Some(target) = self.target(jump) else { return };
        let result = self.context.result.clone().filter(|_| jump == Jump::Return);
        let result = result.map(|ty| {
            let (value, variable) = (self.expr(&ty, 3), self.bind(Some(&ty), Rights::Let, true));
            block.0.push(Statement::Define { variable, is_mutable: false, value });
            Expr::Read(Place { root: variable, fields: Vec::new() })
        });
        self.lacking(target).into_iter().for_each(|index| self.refill(index, block));
        self.arrive(target);
        self.context.gone = None;
        block.0.push(match jump {
            Jump::Break => Statement::Break,
            Jump::Continue => Statement::Continue,
            Jump::Return => Statement::Return(result),
            Jump::Throw => Statement::Throw,
        });
    }

    fn open(&mut self, jump: Jump, allowed: Option<Gone>) {
        let depth = self.context.scope.len();
        self.context.targets.push(Target { jump, depth, allowed, arrived: None });
    }

    fn close(&mut self) -> Option<Gone> {
        self.context.targets.pop().unwrap().arrived
    }

    /// Statements, and then perhaps a jump. The variables from `depth` on end with them.
    fn block(&mut self, depth: usize, most: u32, last: Option<Jump>) -> Block {
        let mut block = Block::default();
        for _ in 0..self.rng.u32(most / 3..=most) {
            if self.fuel > 0 && self.context.gone.is_some() {
                self.fuel -= 1;
                let statement = (0..8).find_map(|_| self.statement());
                block.0.extend(statement);
            }
        }
        let jumps = [Jump::Break, Jump::Continue, Jump::Return, Jump::Throw];
        for jump in jumps.get(self.rng.usize(..16)).copied().into_iter().chain(last) {
            if self.context.gone.is_some() {
                self.jump(jump, &mut block);
            }
        }
        for index in depth..self.context.scope.len() {
            let is_lent = self.context.scope[index].rights == Rights::Inout;
            if is_lent && self.context.gone.as_ref().is_some_and(|gone| gone[index] != 0) {
                self.refill(index, &mut block);
            }
        }
        self.context.scope.truncate(depth);
        self.context.gone.iter_mut().for_each(|gone| gone.truncate(depth));
        block
    }

    fn inner_block(&mut self) -> Block {
        self.block(self.context.scope.len(), 5, None)
    }

    /// Two blocks of which one runs.
    fn arms(&mut self, first: impl FnOnce(&mut Self) -> Block) -> [Block; 2] {
        let before = self.context.gone.clone();
        let first = first(self);
        let after = std::mem::replace(&mut self.context.gone, before);
        let second = self.inner_block();
        self.context.gone = merged(self.context.gone.take(), after);
        [first, second]
    }

    /// Writes code during which a variable has fewer rights.
    fn restricting<R>(
        &mut self,
        index: usize,
        rights: Rights,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let old = std::mem::replace(&mut self.context.scope[index].rights, rights);
        let was_borrowing = std::mem::replace(&mut self.context.is_borrowing, true);
        let result = work(self);
        (self.context.scope[index].rights, self.context.is_borrowing) = (old, was_borrowing);
        result
    }

    /// A body in a context of its own, whose parameters or captures are in scope.
    fn function_body(&mut self, throws: bool, most: u32) -> Block {
        let (depth, scope) = (self.context.scope.len(), &self.context.scope);
        let allowed = |it: &Binding| if it.rights == Rights::Inout { 0 } else { ALL };
        let allowed: Gone = scope.iter().map(allowed).collect();
        if throws {
            self.open(Jump::Throw, Some(allowed.clone()));
        }
        self.open(Jump::Return, Some(allowed));
        self.block(depth, most, Some(Jump::Return))
    }

    fn closure(&mut self, escapes: bool) -> Block {
        let (mut scope, gone) = (self.context.scope.clone(), self.gone().clone());
        for (binding, gone) in scope.iter_mut().zip(gone) {
            let is_shared = binding.is_boxed && binding.ty.as_ref().is_none_or(Type::is_copyable);
            if gone != 0 || (escapes && !is_shared) {
                binding.rights = Rights::Hidden;
            } else if binding.rights == Rights::Var {
                binding.rights = Rights::Inout;
            }
        }
        let (gone, floor, is_borrowing) =
            (Some(vec![0; scope.len()]), scope.len(), self.context.is_borrowing);
        let inner = Context { scope, gone, floor, is_borrowing, ..Context::default() };
        let outer = std::mem::replace(&mut self.context, inner);
        let body = self.function_body(false, 5);
        self.context = outer;
        body
    }

    fn function(&mut self, result: &Type) -> Function {
        let ty = self.ty();
        let argument = self.expr(&ty, 3);
        let borrowed = self.pick_lent(|_| true);
        let changed = self.pick_lent(|it| {
            it.is_mutable() && borrowed.as_ref().is_none_or(|other| other.index != it.index)
        });
        let throws = self.rng.bool() && self.may_throw();
        let inner =
            Context { gone: Some(Gone::new()), result: Some(result.clone()), ..Context::default() };
        let outer = std::mem::replace(&mut self.context, inner);
        let borrowed =
            borrowed.map(|it| (self.bind(Some(&it.ty), Rights::Read, false), it.ty, it.place));
        let owned = (self.bind(Some(&ty), Rights::Let, true), ty, argument);
        let changed =
            changed.map(|it| (self.bind(Some(&it.ty), Rights::Inout, false), it.ty, it.place));
        let body = self.function_body(throws, 8);
        self.context = outer;
        Function { number: owned.0, borrowed, owned, changed, result: result.clone(), throws, body }
    }

    fn statement(&mut self) -> Option<Statement> {
        let depth = self.context.scope.len();
        Some(match self.rng.u8(..34) {
            kind if kind < 6 || depth < 2 => {
                let (ty, is_mutable) = (self.ty(), self.rng.u8(..3) > 0);
                let (value, rights) =
                    (self.value(&ty), if is_mutable { Rights::Var } else { Rights::Let });
                Statement::Define {
                    variable: self.bind(Some(&ty), rights, true),
                    is_mutable,
                    value,
                }
            }
            6 => {
                let ty = self.ty();
                let variable = self.bind(Some(&ty), Rights::Var, true);
                self.gone()[depth] = ALL;
                Statement::Declare(variable, ty)
            }
            7..12 => return self.assignment(),
            12..16 => Statement::Show(self.pick(|it, gone| gone & it.parts == 0)?.place),
            16..19 => Statement::Drop(Expr::Read(self.take(|it| !it.is_copyable())?.place)),
            19 => {
                let a = self.pick_lent(Found::is_mutable)?;
                let b =
                    self.pick_lent(|it| it.is_mutable() && it.ty == a.ty && it.index != a.index)?;
                Statement::Swap(a.place, b.place)
            }
            20 => Statement::Do(self.inner_block()),
            21..24 => {
                let [yes, no] = self.arms(Self::inner_block);
                Statement::If(yes, no)
            }
            24 | 25 => self.repetition(),
            26 => {
                self.open(Jump::Throw, None);
                let body = self.inner_block();
                let thrown = self.close();
                let after = std::mem::replace(&mut self.context.gone, thrown);
                let handler = self.inner_block();
                self.context.gone = merged(self.context.gone.take(), after);
                Statement::Try(body, handler)
            }
            27 | 28 => return self.matching(),
            29 => {
                let found = self.pick_lent(|_| true)?;
                let is_mutable = found.is_mutable() && self.rng.bool();
                let is_field = found.rights == Rights::Field || !found.place.fields.is_empty();
                let [left, given] = match is_mutable {
                    true if is_field && !found.is_shared => [Rights::Hidden, Rights::Field],
                    true => [Rights::Hidden, Rights::Inout],
                    false => [Rights::Read; 2],
                };
                self.restricting(found.index, left, |this| {
                    let (variable, place) = (this.bind(Some(&found.ty), given, false), found.place);
                    Statement::Borrow {
                        place,
                        is_mutable,
                        variable,
                        body: this.block(depth, 5, None),
                    }
                })
            }
            30 => Statement::Run(self.closure(false)),
            _ if self.context.is_borrowing => return None,
            _ => {
                let closures = self.context.scope.iter().filter(|it| it.ty.is_none());
                match self.rng.choice(Vec::from_iter(closures.map(|it| it.variable))) {
                    Some(closure) if self.rng.u8(..4) > 0 => Statement::CallClosure(closure),
                    _ => {
                        let body = self.closure(true);
                        Statement::Closure(self.bind(None, Rights::Let, true), body)
                    }
                }
            }
        })
    }

    /// A whole variable may be assigned at any time, and a field only while it has a value.
    fn assignment(&mut self) -> Option<Statement> {
        let found = self.pick(|it, gone| {
            (it.is_mutable() || it.is_shared)
                && (it.place.fields.is_empty() || gone & it.parts == 0)
        })?;
        if found.place.fields.is_empty() {
            let value = self.value(&found.ty);
            self.gone()[found.index] = 0;
            return Some(Statement::Set(found.place, value));
        }
        let value = self.restricting(found.index, Rights::Read, |this| this.value(&found.ty));
        Some(Statement::Set(found.place, value))
    }

    fn repetition(&mut self) -> Statement {
        let (depth, before) = (self.context.scope.len(), self.context.gone.clone());
        let floor = std::mem::replace(&mut self.context.floor, depth);
        self.open(Jump::Break, None);
        self.open(Jump::Continue, before.clone());
        let body = self.block(depth, 6, Some(Jump::Continue));
        self.close();
        (self.context.gone, self.context.floor) = (merged(self.close(), before), floor);
        self.names += 1;
        Statement::Loop(self.names, body)
    }

    fn matching(&mut self) -> Option<Statement> {
        let (depth, consumes) = (self.context.scope.len(), self.rng.bool());
        let is_maybe = |ty: &Type| matches!(ty, Type::Maybe(_));
        let found = match consumes {
            true => self.take(|it| is_maybe(it) && !it.is_copyable())?,
            false => self.pick_lent(|it| is_maybe(&it.ty))?,
        };
        let Type::Maybe(payload) = &found.ty else { return None };
        let (variable, rights) =
            (self.names + 1, if consumes { Rights::Let } else { Rights::Read });
        let arms = |this: &mut Self| {
            this.arms(|this| {
                this.bind(Some(payload), rights, false);
                this.block(depth, 5, None)
            })
        };
        let is_held = !consumes && !found.ty.is_copyable();
        let arms =
            if is_held { self.restricting(found.index, Rights::Read, arms) } else { arms(self) };
        Some(Statement::Match { subject: found.place, consumes, variable, arms })
    }
}
