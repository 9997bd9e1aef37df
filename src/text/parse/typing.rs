//! Gives each value of a parsed function its type.
//!
//! What a definition writes counts first, then what a use writes, then what follows from the
//! operands, and last what a user needs. The verifier checks that they agree.

use crate::ir::opcode::Results;
use crate::ir::{
    Body, Header, InstId, SilType, Ty, TypeEnv, ValueDef, ValueId, index, operand_types,
    result_types,
};

/// How often types flow from users to operands and on to other results. Each round is linear.
const ROUNDS: usize = 4;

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
        for _ in 0..ROUNDS {
            if !self.is_typed.contains(&false) || !self.infer_backwards() {
                return;
            }
            self.infer_forwards();
        }
    }

    fn lacks_types(&self, mut values: impl Iterator<Item = ValueId>) -> bool {
        values.any(|value| !self.is_typed[index(value)])
    }

    /// Gives a type to a value that has none. Returns whether that told all of it.
    fn offer(&mut self, value: ValueId, ty: SilType) -> bool {
        if self.is_typed[index(value)] {
            return false;
        }
        self.body.set_ty(value, ty);
        self.is_typed[index(value)] = !ty.ty.has_unknown(self.types.db());
        self.is_typed[index(value)]
    }

    fn infer(&mut self, inst: InstId) {
        let body = &*self.body;
        let inferred =
            result_types(self.types, self.header.opaque_values, &body[inst], |it| body.ty(it));
        for (result, ty) in self.body.results(inst).zip(inferred.unwrap_or_default()) {
            self.offer(result, ty);
        }
    }

    /// Infers operands before their users, which layout order need not do.
    fn infer_forwards(&mut self) {
        let mut is_entered = vec![false; self.body.insts().len()];
        // An instruction, and whether its operands have been inferred.
        let mut stack = Vec::new();
        for root in self.body.insts() {
            stack.extend(self.lacks_types(self.body.results(root)).then_some((root, false)));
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

    /// Gives operands the types that their users need. Returns whether any has got one.
    fn infer_backwards(&mut self) -> bool {
        let mut has_changed = false;
        for inst in self.body.insts().rev() {
            if self.lacks_types(self.body[inst].operands().iter().copied()) {
                let needed = operand_types(self.types, self.header, self.body, inst);
                for (operand, ty) in needed.unwrap_or_default() {
                    has_changed |= !ty.ty.has_unknown(self.types.db()) && self.offer(operand, ty);
                }
            }
        }
        has_changed
    }
}
