//! Gives each value of a parsed function its type.
//!
//! What a definition writes counts first, then what a use writes, then what follows from the
//! operands, and last what a user needs. The verifier checks that they agree.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::ir::opcode::Results;
use crate::ir::{
    Body, Header, InstId, Projection, SilType, Ty, TypeEnv, ValueDef, ValueId, index,
    operand_types, result_types,
};

pub(super) struct Typer<'a, 'db> {
    types: &'a TypeEnv<'db>,
    header: &'a Header,
    body: &'a mut Body,
    /// Whether all of a value's type is known.
    is_typed: Vec<bool>,
}

impl<'a, 'db> Typer<'a, 'db> {
    /// Starts with the types that the definitions write.
    pub fn new(types: &'a TypeEnv<'db>, header: &'a Header, body: &'a mut Body) -> Self {
        let unknown = Ty::unknown(types.db()).object();
        let is_param = |value: ValueId| matches!(body[value].def(), ValueDef::Param(..));
        let is_typed = body.values().map(is_param).collect();
        let mut typer = Typer { types, header, body, is_typed };
        for inst in typer.body.insts() {
            typer.body.results(inst).for_each(|result| typer.body.set_ty(result, unknown));
            let rule = typer.body[inst].opcode().row().results;
            if matches!(rule, Results::Written | Results::WrittenAddress | Results::First) {
                typer.infer(inst);
            }
        }
        typer
    }

    /// Takes the type that a use writes. Fails with the type that the value is known to have.
    pub fn claim(&mut self, value: ValueId, ty: SilType) -> Result<(), SilType> {
        if !std::mem::replace(&mut self.is_typed[index(value)], true) {
            self.body.set_ty(value, ty);
        }
        let actual = self.body.ty(value);
        if self.types.differ(actual, ty) { Err(actual) } else { Ok(()) }
    }

    /// Infers the types that nothing writes. Those that cannot be told stay unknown.
    pub fn infer_the_rest(&mut self) {
        self.infer_forwards();
        if !self.is_typed.contains(&false) {
            return;
        }
        let mut waiting = Waiting::new(self.body, &self.is_typed);
        let mut backwards: Vec<InstId> = self.body.insts().collect();
        while let Some(inst) = backwards.pop() {
            let mut typed = self.infer_operands(inst);
            while let Some(value) = typed.pop() {
                backwards.extend(self.body.defining_inst(value));
                for user in waiting.wake(self.body, value) {
                    backwards.push(user);
                    if self.lacks_types(self.body.results(user)) {
                        typed.extend(self.infer(user));
                    }
                }
            }
        }
    }

    fn lacks_types(&self, mut values: impl Iterator<Item = ValueId>) -> bool {
        values.any(|value| !self.is_typed[index(value)])
    }

    /// Gives a type to a value that has none. Returns whether that told all of it.
    fn offer(&mut self, value: ValueId, ty: SilType, is_needed: bool) -> bool {
        if self.is_typed[index(value)] {
            return false;
        }
        self.body.set_ty(value, ty);
        // A box says `some P` even where all else has the type behind that, so a user may know better.
        let summary = ty.ty.summary(self.types.db());
        let is_tentative = summary.has_opaque && !is_needed;
        self.is_typed[index(value)] = !summary.has_unknown && !is_tentative;
        self.is_typed[index(value)]
    }

    /// Gives results the types that follow from the operands. Returns those that have got one.
    fn infer(&mut self, inst: InstId) -> Typed {
        let body = &*self.body;
        let inferred =
            result_types(self.types, self.header.opaque_values, &body[inst], |it| body.ty(it));
        let inferred = inferred.or_else(|| self.unknown_address(inst).map(|it| smallvec![it]));
        let is_written = self.body[inst].types().next().is_some();
        let results = self.body.results(inst).zip(inferred.unwrap_or_default());
        results.filter(|&(result, ty)| self.offer(result, ty, is_written)).map(|it| it.0).collect()
    }

    /// The type of a projection into memory whose layout is not known. It is an address all the same.
    fn unknown_address(&self, inst: InstId) -> Option<SilType> {
        let (whole, projection) = self.body[inst].projection()?;
        let is_address = self.body.ty(whole).is_address
            || matches!(projection, Projection::ClassField | Projection::BoxField);
        is_address.then(|| Ty::unknown(self.types.db()).address())
    }

    /// Infers operands before their users, which layout order need not do.
    fn infer_forwards(&mut self) {
        let mut is_entered = vec![false; self.body.insts().len()];
        // An instruction, and whether its operands have been inferred.
        let mut stack = Vec::new();
        for root in self.body.insts() {
            if self.lacks_types(self.body.results(root)) {
                stack.push((root, false));
            }
            while let Some((inst, is_ready)) = stack.pop() {
                if is_ready {
                    self.infer(inst);
                } else if !std::mem::replace(&mut is_entered[index(inst)], true) {
                    stack.push((inst, true));
                    let operands = self.body[inst].operands().iter();
                    let untyped = operands.filter(|&&it| !self.is_typed[index(it)]);
                    let definitions = untyped.filter_map(|&it| self.body.defining_inst(it));
                    stack.extend(definitions.map(|it| (it, false)));
                }
            }
        }
    }

    /// Gives operands the types that their user needs. Returns those that have got one.
    fn infer_operands(&mut self, inst: InstId) -> Typed {
        if !self.lacks_types(self.body[inst].operands().iter().copied()) {
            return Typed::new();
        }
        let needed = operand_types(self.types, self.header, self.body, inst).unwrap_or_default();
        let db = self.types.db();
        // An operand whose own type is only tentative has nothing to tell another.
        let is_told = |ty: SilType| !ty.ty.has_unknown(db) && !ty.ty.summary(db).has_opaque;
        let told = needed.into_iter().filter(|&(_, ty)| is_told(ty));
        told.filter(|&(operand, ty)| self.offer(operand, ty, true)).map(|it| it.0).collect()
    }
}

type Typed = SmallVec<[ValueId; 2]>;

/// The instructions that wait for the types of their operands.
struct Waiting {
    users: FxHashMap<ValueId, Vec<InstId>>,
    /// How many operands of each instruction have no type.
    missing: Vec<u32>,
}

impl Waiting {
    fn new(body: &Body, is_typed: &[bool]) -> Self {
        let mut waiting =
            Waiting { users: FxHashMap::default(), missing: vec![0; body.insts().len()] };
        for inst in body.insts() {
            for &operand in body[inst].operands().iter().filter(|&&it| !is_typed[index(it)]) {
                waiting.users.entry(operand).or_default().push(inst);
                waiting.missing[index(inst)] += 1;
            }
        }
        waiting
    }

    /// The users that may tell more now that a value has its type. Every rule reads either the
    /// first two operands or all of them, so each instruction is woken three times at most.
    fn wake(&mut self, body: &Body, value: ValueId) -> Vec<InstId> {
        let mut users = self.users.remove(&value).unwrap_or_default();
        users.retain(|&user| {
            self.missing[index(user)] -= 1;
            self.missing[index(user)] == 0
                || body[user].operands().iter().take(2).any(|&it| it == value)
        });
        users.dedup();
        users
    }
}
