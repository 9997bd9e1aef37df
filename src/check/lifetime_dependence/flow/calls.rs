//! The dependences that a call makes. Only the type of the callee tells of them.

use smallvec::SmallVec;

use super::super::graph::{NodeId, Role};
use super::{Loan, Walk};
use crate::analysis::{Borrows, Definition, Use};
use crate::ir::{
    Convention, FunctionType, InstId, Lifetime, LifetimeSource, Opcode, TyKind, TypeEnv,
};
use crate::{Code, Diagnostic};

impl Walk<'_> {
    pub(super) fn visit_call(&mut self, inst: InstId) {
        let (db, body) = (self.db, self.body);
        let Some(call) = body[inst].as_call() else { return };
        let Some(callee) = body.ty(call.callee()).ty.as_function(db) else { return };
        let Some(outputs) = call.args().len().checked_sub(callee.params.len()) else { return };
        if !callee.has_valid_lifetimes(db) {
            let message = "a `@lifetime` of the callee names no parameter, or cannot be understood";
            return self.flow.errors.push(Diagnostic::new(
                Code::Unsupported,
                body.origin(inst),
                message,
            ));
        }
        // The callee is the first operand, and the indirect results follow it.
        let arguments: SmallVec<[Use; 8]> = Use::all(body, inst).skip(1).collect();
        let (outputs, params) = arguments.split_at(outputs);

        self.use_until_end(inst);
        self.make_results(inst, callee, outputs, params);
        for (index, (param, &at)) in callee.params.iter().zip(params).enumerate() {
            // The callee may leave the old value, whatever else its type allows.
            if let Some(lifetime) = param.lifetime(db).filter(|_| param.convention.is_inout())
                && lifetime.sources().iter().any(|it| it.param() != index)
                && let Some(written) = self.write(at, false)
            {
                let made = self.depend(inst, callee, lifetime, params, Some(index));
                self.flow.graph.link(made, written);
            }
        }
    }

    /// A coroutine uses its arguments until it ends.
    fn use_until_end(&mut self, inst: InstId) {
        if self.body[inst].opcode() == Opcode::BeginApply {
            let ends = Borrows::of(self.db, self.function).ends_of_borrow(inst);
            for at in Use::all(self.body, inst) {
                if let Some(&node) = self.flow.operands.get(&at) {
                    self.flow.graph.nodes[node].uses.extend(ends.iter().map(|end| end.inst));
                }
            }
        }
    }

    fn make_results(
        &mut self,
        inst: InstId,
        callee: &FunctionType,
        outputs: &[Use],
        params: &[Use],
    ) {
        let (body, data) = (self.body, &self.body[inst]);
        let lifetime = callee.result_lifetime(self.db);
        // For a type that nothing declares the callee's word counts, unless its generics say more.
        let declared = TypeEnv::new(self.db, callee.generics);
        let mut all = callee.results.iter().chain(&callee.yields);
        let is_said =
            lifetime.is_some() && all.any(|it| declared.is_nonescapable(it.ty) != Some(false));
        let on_success = data.success_block().into_iter().flat_map(|block| body.params(block));
        let mut targets: SmallVec<[NodeId; 2]> = SmallVec::new();
        for result in body.results(inst).chain(on_success.copied()) {
            if self.is_nonescapable(result).unwrap_or(is_said) {
                targets.extend(self.defined(result));
            }
        }
        for &at in outputs {
            let written = self.write(at, true);
            if self.is_nonescapable(at.value(body)).unwrap_or(is_said) {
                targets.extend(written);
            }
        }
        if targets.is_empty() {
            return;
        }

        let made = match lifetime {
            Some(lifetime) => self.depend(inst, callee, lifetime, params, None),
            None => self.flow.graph.add(Definition::After(inst), Role::Made(inst)),
        };
        targets.into_iter().for_each(|target| self.flow.graph.link(made, target));
        let borrows = |it: &LifetimeSource| matches!(it, LifetimeSource::Borrow(_));
        match lifetime {
            // The type of a closure may have lost its `@lifetime`. Other such results are immortal.
            None if callee.representation.is_none() => self.flow.unexplained.push((inst, made)),
            Some(it) if data.opcode() == Opcode::BeginApply && it.sources().iter().any(borrows) => {
                self.flow.scoped_yields.push((inst, made));
            }
            _ => {}
        }
    }

    /// A node that depends on the sources of a lifetime, apart from the target itself.
    fn depend(
        &mut self,
        inst: InstId,
        callee: &FunctionType,
        lifetime: &Lifetime,
        params: &[Use],
        target: Option<usize>,
    ) -> NodeId {
        let made = self.flow.graph.add(Definition::After(inst), Role::Made(inst));
        for &source in lifetime.sources().iter().filter(|it| Some(it.param()) != target) {
            let at = params[source.param()];
            let value = at.value(self.body);
            // What is borrowed must stay usable, so its own sources count too.
            if let Some(&node) = self.flow.operands.get(&at).filter(|_| self.may_depend(value)) {
                self.flow.graph.link(node, made);
            }
            if let LifetimeSource::Borrow(_) = source {
                let (param, ty) = (callee.params[source.param()], self.body.ty(value).ty);
                let is_by_value = param.convention == Convention::InGuaranteed
                    && matches!(param.ty.kind(self.db), TyKind::Param(_))
                    && !lifetime.needs_address()
                    && self.types.is_trivial(ty) == Some(true)
                    && !self.types.has_inline_elements(ty);
                self.flow.loans.push(Loan { value, node: made, is_by_value });
            }
        }
        made
    }
}
