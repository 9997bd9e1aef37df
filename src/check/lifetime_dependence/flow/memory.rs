//! The reads and writes of variables that may hold a dependent value.

use super::super::ends::is_consuming_copy;
use super::super::graph::{ExitKind, NodeId, Role};
use super::super::versions::{Event, Variable};
use super::{Walk, just_before, parameter_index};
use crate::analysis::{Base, Borrows, Definition, MemoryEffect, PathId, Step, Use};
use crate::ir::{InstId, Opcode, Trait, ValueId};

impl Walk<'_> {
    /// The variable that an address is within, if the function sees all that happens to it.
    pub(super) fn variable_at(&mut self, address: ValueId) -> Option<PathId> {
        let (body, paths) = (self.body, self.paths);
        let base = paths.base(paths.path(address)?);
        if !self.variables.contains_key(&base) {
            let root = paths.value(paths.root(base));
            let is_own = match paths.base_kind(base)? {
                Base::Stack | Base::Argument | Base::Yield => true,
                Base::Box => body.defined_by(root, Opcode::AllocBox).is_some(),
                _ => false,
            };
            if !is_own || !self.may_depend(paths.value(base)) {
                return None;
            }
            let initial = self.flow.graph.add(Definition::of(body, root)?, Role::Silent);
            self.variables.insert(base, Variable { initial, events: Vec::new() });
        }
        Some(base)
    }

    /// The variable in a box.
    pub(super) fn variable_in_box(&mut self, object: ValueId) -> Option<PathId> {
        let field = self.paths.below(self.paths.path(object)?).nth(1)?;
        let is_box = matches!(self.paths.step(field), Some(Step::BoxField(_)));
        is_box.then(|| self.variable_at(self.paths.value(field)))?
    }

    /// Whether an address is that of a field whose type may or may not be escapable.
    pub(super) fn is_doubtful_part(&self, value: ValueId) -> bool {
        let path = self.paths.path(value).filter(|_| self.body.ty(value).is_address);
        let is_field = matches!(
            path.and_then(|it| self.paths.step(it)),
            Some(Step::Field(_) | Step::Element(_))
        );
        is_field && self.is_nonescapable(value).is_none()
    }

    fn push_event(&mut self, base: PathId, inst: InstId, event: Event) {
        if let Some(variable) = self.variables.get_mut(&base) {
            variable.events.push((inst, event));
        }
    }

    pub(super) fn read(&mut self, base: PathId, inst: InstId) -> NodeId {
        let node = self.flow.graph.add(just_before(self.body, inst), Role::Silent);
        self.push_event(base, inst, Event::Read(node));
        node
    }

    /// Whether an instruction that is no call puts a value at an operand.
    pub(super) fn is_written(&self, at: Use) -> bool {
        use MemoryEffect::{Assign, Init, Modify};
        let (inst, ty) = (&self.body[at.inst], self.body.ty(at.value(self.body)));
        // The payload has been written before the tag, and stays.
        let only_tags = inst.opcode() == Opcode::InjectEnumAddr && self.has_payload(at);
        ty.is_address && !only_tags && matches!(self.operands.effect(at), Init | Assign | Modify)
    }

    fn has_payload(&self, at: Use) -> bool {
        let ty = self.body.ty(at.value(self.body)).ty;
        let case = self.body[at.inst].member().and_then(|name| self.types.case(ty, name));
        case.is_none_or(|(_, case)| case.payload.is_some())
    }

    /// Notes a write, and gives the node that is to get the value. It `replaces` what was at its
    /// address, or else adds to it.
    pub(super) fn write(&mut self, at: Use, replaces: bool) -> Option<NodeId> {
        let (inst, mut address) = (at.inst, at.value(self.body));
        if !self.may_depend(address) {
            return None;
        }
        let value = self.flow.graph.add(Definition::After(inst), Role::Silent);
        let mut replaces = replaces;
        // What is put into a yielded address ends up in the variable that the coroutine changes.
        for _ in 0..crate::limits::NESTING {
            let Some(base) = self.variable_at(address) else { break };
            let kind = self.paths.base_kind(base);
            let role =
                if kind == Some(Base::Argument) { Role::Written(inst) } else { Role::Silent };
            let version = self.flow.graph.add(Definition::After(inst), role);
            self.flow.graph.link(value, version);
            let is_whole = replaces && self.paths.path(address) == Some(base);
            let event = if is_whole { Event::Replace(version) } else { Event::Change(version) };
            self.push_event(base, inst, event);
            if kind != Some(Base::Yield) {
                return Some(value);
            }
            let Some(outer) = self.changed_by_coroutine(self.paths.value(base)) else {
                // No argument can hold it, so only the coroutine itself sees it.
                let coroutine = self.body.defining_inst(self.paths.value(base))?;
                let ends = Borrows::of(self.db, self.function).ends_of_borrow(coroutine);
                self.flow.graph.nodes[value].uses.extend(ends.iter().map(|end| end.inst));
                return Some(value);
            };
            (address, replaces) = (outer, false);
        }
        self.flow.graph.nodes[value].exits.push((ExitKind::Stored, inst));
        Some(value)
    }

    /// The last `inout` argument that can hold what is put into a yielded address.
    fn changed_by_coroutine(&self, yielded: ValueId) -> Option<ValueId> {
        let call = self.body[self.body.defining_inst(yielded)?].as_call()?;
        let arguments =
            call.arguments(self.db, self.body, self.function.header(self.db).opaque_values);
        let changed = arguments.filter(|it| it.convention.is_inout() && self.may_depend(it.value));
        changed.last().map(|it| it.value)
    }

    /// Empties the variables that an instruction takes all of, or gets ready for a new payload.
    pub(super) fn empty_taken(&mut self, inst: InstId) {
        for at in Use::all(self.body, inst) {
            let address = at.value(self.body);
            if self.body.ty(address).is_address
                && let Some(base) = self.variable_at(address)
                && self.paths.path(address) == Some(base)
                && (self.operands.effect(at) == MemoryEffect::Take
                    && !self.body[inst].opcode().is_terminator()
                    || self.body[inst].opcode().has(Trait::PreparesInit)
                    || is_consuming_copy(&self.types, self.function, at))
            {
                let empty = self.flow.graph.add(Definition::After(inst), Role::Silent);
                self.push_event(base, inst, Event::Replace(empty));
            }
        }
    }

    /// Hands the indirect results and the `inout` parameters back to the caller.
    pub(super) fn leave_memory(&mut self, exit: InstId) {
        let returns = self.body[exit].opcode() == Opcode::Return && !self.has_unsafe_result;
        for &argument in self.body.arguments() {
            let kind = match parameter_index(self.db, self.function, argument) {
                None if returns => ExitKind::Returned,
                Some(index)
                    if self
                        .signature
                        .params
                        .get(index)
                        .is_some_and(|it| it.convention.is_inout()) =>
                {
                    ExitKind::Inout(index)
                }
                _ => continue,
            };
            if self.body.ty(argument).is_address
                && let Some(base) = self.variable_at(argument)
            {
                let left = self.read(base, exit);
                self.flow.graph.nodes[left].uses.push(exit);
                self.flow.graph.nodes[left].exits.push((kind, exit));
            }
        }
    }

    pub(super) fn link_variables(&mut self) {
        for (base, variable) in &self.variables {
            variable.link(self.db, self.function, &mut self.flow.graph);
            // An escaping closure sees whatever is put into its box, even after it was made.
            if let Some(&closure) = self.shared.get(base) {
                for version in variable.events.iter().filter_map(|(_, event)| event.written()) {
                    self.flow.graph.nodes[version].exits.push((ExitKind::Captured, closure));
                }
            }
        }
    }
}
