//! The values that Swift has folded by the time it looks for missing returns.

use rustc_hash::FxHashMap;

use super::paths::{Inlined, inlined};
use super::standard;
use super::variables::Variables;
use crate::Db;
use crate::check::closures::callee_symbol;
use crate::ir::dispatch::lineage;
use crate::ir::{Body, Function, InstId, Name, Opcode, Ty, TyKind, ValueId};

/// A value that is the same in every run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Constant {
    /// An integer or a Boolean, builtin or in its struct. `true` is 1.
    Integer(i128),
    /// An enum with the case that this member names.
    Case(Name),
}

const FALSE: Constant = Constant::Integer(0);

/// The constants of one function, as far as it has been visited.
pub(super) struct Constants<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    reads_callees: bool,
    values: FxHashMap<ValueId, Constant>,
    variables: Variables,
}

impl<'db> Constants<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>, reads_callees: bool) -> Self {
        let (values, variables) = Default::default();
        Constants { db, function, body: function.body(db), reads_callees, values, variables }
    }

    pub fn get(&self, value: ValueId) -> Option<Constant> {
        self.values.get(&value).copied()
    }

    pub fn set(&mut self, value: ValueId, constant: Option<Constant>) {
        match constant {
            Some(constant) => self.values.insert(value, constant),
            None => self.values.remove(&value),
        };
    }

    /// What a call of a function comes to.
    pub fn inlined(&self, callee: Name) -> Option<Inlined> {
        self.reads_callees.then(|| inlined(self.db, callee.0))?
    }

    /// The result of an instruction whose operands have been visited.
    pub fn evaluate(&mut self, inst: InstId) -> Option<Constant> {
        let data = &self.body[inst];
        match data.opcode() {
            Opcode::IntegerLiteral => {
                let number: i128 = data.literal()?.as_str(self.db).parse().ok()?;
                let is_bit =
                    self.body.ty(self.body.result(inst)?).ty == Ty::builtin(self.db, "Int1");
                Some(Constant::Integer(if is_bit { number & 1 } else { number }))
            }
            Opcode::Enum => data.member().map(Constant::Case),
            // Only a struct with one field is ever a constant.
            Opcode::Struct | Opcode::StructExtract => match *data.operands() {
                [only] => self.get(only),
                _ => None,
            },
            Opcode::Load => {
                let stored = self.variables.loaded_by(self.db, self.function, inst)?;
                self.get(stored)
            }
            Opcode::Apply | Opcode::TryApply => self.call(inst),
            _ => self.get(data.projection().filter(|it| it.1.is_identity())?.0),
        }
    }

    /// The index of the one successor that a terminator can lead to.
    pub fn taken_edge(&self, terminator: InstId) -> Option<usize> {
        let data = &self.body[terminator];
        if matches!(data.opcode(), Opcode::CheckedCastBranch | Opcode::CheckedCastAddrBranch) {
            let mut types = data.formal_types();
            return self.always_casts(types.next()?, types.next()?).then_some(0);
        }
        let (&subject, cases) = data.operands().split_first()?;
        let last = data.targets().count().checked_sub(1)?;
        match (data.opcode(), self.get(subject)?) {
            (Opcode::CondBranch, condition) => Some(usize::from(condition == FALSE)),
            (Opcode::SwitchEnum, Constant::Case(case)) => {
                data.targets().position(|it| it.case.is_none_or(|it| it == case))
            }
            (Opcode::SwitchValue, subject) => {
                let cases: Vec<Constant> =
                    cases.iter().map(|&it| self.get(it)).collect::<Option<_>>()?;
                Some(cases.iter().position(|&it| it == subject).unwrap_or(last))
            }
            _ => None,
        }
    }

    /// Whether an instruction is an assertion that cannot hold.
    pub fn fails(&self, inst: InstId) -> bool {
        let data = &self.body[inst];
        if data.opcode() == Opcode::CondFail {
            return self.get(data.operand()).is_some_and(|it| it != FALSE);
        }
        let callee = callee_symbol(self.body, inst).filter(|_| data.opcode() == Opcode::Apply);
        let condition = data.as_call().and_then(|call| call.args().first());
        callee.is_some_and(|callee| standard::is_assertion(callee.as_str(self.db)))
            && condition.and_then(|&it| self.autoclosure(it)) == Some(FALSE)
    }

    /// Whether a cast is to the value's own type or to a superclass.
    fn always_casts(&self, source: Ty, target: Ty) -> bool {
        let is_plain = matches!(source.kind(self.db), TyKind::Nominal { .. });
        source == target || (is_plain && lineage(self.db, source).any(|it| it == target))
    }

    fn call(&self, inst: InstId) -> Option<Constant> {
        let (callee, args) = (callee_symbol(self.body, inst)?, self.body[inst].as_call()?.args());
        let integer = |position: usize| match self.get(*args.get(position)?)? {
            Constant::Integer(number) => Some(number),
            Constant::Case(_) => None,
        };
        let folded = standard::fold(callee.as_str(self.db), integer(0), integer(1));
        folded.map(Constant::Integer).or_else(|| self.returned_by(callee))
    }

    /// What an autoclosure without captures returns.
    fn autoclosure(&self, closure: ValueId) -> Option<Constant> {
        let thin = self.body.defined_by(closure, Opcode::ThinToThickFunction)?.operand();
        self.returned_by(self.body.defined_by(thin, Opcode::FunctionRef)?.symbol()?)
    }

    fn returned_by(&self, function: Name) -> Option<Constant> {
        match self.inlined(function)? {
            Inlined::Returns(constant) => Some(constant),
            Inlined::NeverReturns => None,
        }
    }
}
