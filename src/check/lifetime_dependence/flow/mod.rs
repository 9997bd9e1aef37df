//! How dependences flow from value to value. One walk of the function makes that part of the graph.

mod calls;
mod destroys;
mod memory;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::graph::{ExitKind, Graph, NodeId, Role};
use super::versions::Variable;
use crate::analysis::{
    AccessPaths, Definition, MemoryEffect, Operands, PathId, Use, Uses, access_paths, uses,
};
use crate::check::escaping_captures::escapes;
use crate::ir::view::{DependenceKind, MarkDependence};
use crate::ir::{
    Body, Flag, Function, FunctionType, InstId, LifetimeSource, Opcode, Trait, Ty, TypeEnv,
    ValueDef, ValueId,
};
use crate::{Db, Diagnostic};

/// The attribute of a function whose result may depend on anything.
const UNSAFE_RESULT: &str = "unsafe_nonescapable_result";

/// The flow of dependences, and where they start.
#[derive(Default)]
pub(super) struct Flow {
    pub graph: Graph,
    pub loans: Vec<Loan>,
    /// The coroutines whose yields are good only until they end, each with what they yield.
    pub scoped_yields: Vec<(InstId, NodeId)>,
    /// The `~Escapable` arguments, whose sources are the caller's.
    pub inherited: Vec<(ValueId, NodeId)>,
    /// The results of calls that do not say what those depend on.
    pub unexplained: Vec<(InstId, NodeId)>,
    /// What each operand holds, if it may hold a dependent value.
    pub operands: FxHashMap<Use, NodeId>,
    pub errors: Vec<Diagnostic>,
}

/// An operand that is borrowed.
pub(super) struct Loan {
    pub value: ValueId,
    /// What depends on it.
    pub node: NodeId,
    /// Whether it is an address only since the callee is generic, and a trivial value is meant.
    pub is_by_value: bool,
}

/// What an operand holds.
#[derive(Clone, Copy)]
struct Input {
    at: Use,
    node: NodeId,
}

struct Walk<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    signature: &'db FunctionType,
    types: TypeEnv<'db>,
    uses: &'db Uses,
    paths: &'db AccessPaths,
    operands: Operands<'db>,
    has_unsafe_result: bool,
    flow: Flow,
    values: FxHashMap<ValueId, NodeId>,
    variables: BTreeMap<PathId, Variable>,
    /// The variables in boxes that an escaping closure holds, each with that closure.
    shared: BTreeMap<PathId, InstId>,
    /// The closures that escape, each with a use by which it does.
    escaping: FxHashMap<ValueId, Use>,
    /// What [`Walk::is_consumed_by_copy`] has found.
    consumed: FxHashMap<ValueId, bool>,
}

pub(super) fn follow<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    signature: &'db FunctionType,
) -> Flow {
    let body = function.body(db);
    let closures = body.insts_with(Opcode::PartialApply).filter(|&it| !body[it].has(Flag::OnStack));
    let closures = closures.filter_map(|inst| body.result(inst));
    let mut walk = Walk {
        db,
        function,
        body,
        signature,
        types: TypeEnv::of(db, function),
        uses: uses(db, function),
        paths: access_paths(db, function),
        operands: Operands::of(db, function),
        has_unsafe_result: function.header(db).has_attribute(db, UNSAFE_RESULT),
        flow: Flow::default(),
        values: FxHashMap::default(),
        variables: BTreeMap::new(),
        shared: BTreeMap::new(),
        escaping: escapes(db, function, closures),
        consumed: FxHashMap::default(),
    };
    walk.add_arguments();
    body.insts().for_each(|inst| walk.visit(inst));
    walk.link_variables();
    walk.flow
}

/// The dependence that an instruction states, unless it is one whose uses nobody is to follow.
pub(super) fn checked_mark(body: &Body, inst: InstId) -> Option<MarkDependence> {
    let mark = body[inst].as_mark_dependence().or(body[inst].as_mark_dependence_addr());
    mark.filter(|it| it.kind != DependenceKind::Escaping)
}

/// The index among its type's parameters of a function's argument. An indirect result has none.
pub(super) fn parameter_index(
    db: &dyn Db,
    function: Function<'_>,
    argument: ValueId,
) -> Option<usize> {
    let ValueDef::Param(_, position) = function.body(db)[argument].def() else {
        return None;
    };
    let header = function.header(db);
    let outputs = header.signature(db)?.indirect_outputs(header.opaque_values).count();
    (position as usize).checked_sub(outputs)
}

impl Walk<'_> {
    fn is_nonescapable(&self, value: ValueId) -> Option<bool> {
        let ty = self.body.ty(value).ty;
        let is_trivial = || self.types.is_trivial(ty) == Some(true);
        self.types.is_nonescapable(ty).or_else(|| is_trivial().then_some(false))
    }

    /// Whether a value, or the memory at an address, may depend on something. A closure does if it
    /// captures what does.
    fn may_depend(&self, value: ValueId) -> bool {
        self.is_closure(value) || self.is_nonescapable(value) != Some(false)
    }

    fn is_closure(&self, value: ValueId) -> bool {
        let ty = self.body.ty(value);
        !ty.is_address && ty.ty.as_function(self.db).is_some_and(|it| it.has_context(self.db))
    }

    /// The node of an object that may depend on something.
    fn value(&mut self, value: ValueId) -> Option<NodeId> {
        if let Some(&node) = self.values.get(&value) {
            return Some(node);
        }
        let is_followed = !self.body.ty(value).is_address && self.may_depend(value);
        let definition = Definition::of(self.body, value).filter(|_| is_followed)?;
        let node = self.flow.graph.add(definition, Role::Silent);
        self.values.insert(value, node);
        Some(node)
    }

    /// The node of what a value is, or of what its memory holds, when it is defined.
    fn defined(&mut self, value: ValueId) -> Option<NodeId> {
        match self.body.ty(value).is_address {
            true => self.variable_at(value).map(|base| self.variables[&base].initial),
            false => self.value(value),
        }
    }

    fn add_arguments(&mut self) {
        let (db, signature) = (self.db, self.signature);
        // A type that nothing declares is `~Escapable` if a dependence of the function says so.
        let sources = signature.lifetimes(db).flat_map(|it| it.sources());
        let copied = sources.filter(|it| matches!(it, LifetimeSource::Copy(_)));
        let targets = signature.components().filter(|it| it.lifetime(db).is_some());
        let named = copied.filter_map(|it| signature.params.get(it.param())).chain(targets);
        let proven: FxHashSet<Ty> = named.map(|it| it.ty).collect();

        for &argument in self.body.arguments() {
            let is_proven = || proven.contains(&self.body.ty(argument).ty);
            if self.is_nonescapable(argument).unwrap_or_else(is_proven)
                && parameter_index(db, self.function, argument).is_some()
                && let Some(node) = self.defined(argument)
            {
                self.flow.inherited.push((argument, node));
            }
        }
    }

    fn visit(&mut self, inst: InstId) {
        let (body, data) = (self.body, &self.body[inst]);
        let opcode = data.opcode();
        if self.has_unsafe_result && opcode == Opcode::Return {
            return self.leave_memory(inst);
        }
        if [Trait::Describes, Trait::ClosesScope, Trait::Deallocates]
            .iter()
            .any(|&it| opcode.has(it))
        {
            return;
        }
        if opcode.has(Trait::Destroys) {
            return self.visit_destroy(inst);
        }
        let inputs: SmallVec<[Input; 4]> =
            Use::all(body, inst).filter_map(|at| self.input(at)).collect();
        if matches!(opcode, Opcode::Branch | Opcode::CondBranch) {
            return inputs.into_iter().for_each(|input| self.hand_on(input));
        }
        inputs.iter().for_each(|input| self.flow.graph.nodes[input.node].uses.push(inst));
        match opcode {
            Opcode::PartialApply => self.visit_closure(inst, &inputs),
            Opcode::Yield if self.has_unsafe_result => {}
            Opcode::Yield => self.leave(&inputs, ExitKind::Yielded, inst),
            Opcode::MarkDependence | Opcode::MarkDependenceAddr => self.visit_mark(inst, &inputs),
            _ if data.as_call().is_some() => self.visit_call(inst),
            _ if opcode.has(Trait::Exits) => {
                self.leave(&inputs, ExitKind::Returned, inst);
                self.leave_memory(inst);
            }
            _ => self.forward(inst, &inputs),
        }
        self.empty_taken(inst);
    }

    /// Lets a phi depend on an operand of a branch.
    fn hand_on(&mut self, Input { at, mut node }: Input) {
        let Some(phi) = at.phi(self.body) else { return };
        let Some(target) = self.value(phi) else { return };
        // Each `return` statement is a branch to the one `return` instruction.
        let next = |it: &Use| self.uses.only(it.phi(self.body)?);
        let last =
            std::iter::successors(Some(at), next).take(crate::limits::NESTING as usize).last();
        if last.is_some_and(|it| self.body[it.inst].opcode() == Opcode::Return) {
            let graph = &mut self.flow.graph;
            let returned = graph.add(just_before(self.body, at.inst), Role::Written(at.inst));
            graph.link(std::mem::replace(&mut node, returned), returned);
        }
        self.flow.graph.link_at(node, target, at.inst);
    }

    /// What an operand holds, if the instruction looks at it.
    fn input(&mut self, at: Use) -> Option<Input> {
        let value = at.value(self.body);
        let node = match self.body.ty(value).is_address {
            true => {
                use MemoryEffect::{Assign, Escape, Modify, Read, Take};
                let (effect, base) = (self.operands.effect(at), self.variable_at(value)?);
                if effect == Assign && self.paths.path(value) != Some(base) {
                    // To assign a field is to use the whole, and gives nothing to what is assigned.
                    let whole = self.read(base, at.inst);
                    self.flow.graph.nodes[whole].uses.push(at.inst);
                }
                if !matches!(effect, Read | Take | Modify | Escape) {
                    return None;
                }
                self.read(base, at.inst)
            }
            false => match self.body[at.inst].as_call().and_then(|_| self.variable_in_box(value)) {
                Some(base) => self.read(base, at.inst),
                None => self.value(value)?,
            },
        };
        self.flow.operands.insert(at, node);
        Some(Input { at, node })
    }

    /// Lets all that an instruction makes or writes depend on all that it reads.
    fn forward(&mut self, inst: InstId, inputs: &[Input]) {
        let (body, data) = (self.body, &self.body[inst]);
        let merged = self.merge(inst, inputs);
        let writes = Use::all(body, inst).filter(|&at| self.is_written(at));
        for at in SmallVec::<[Use; 1]>::from_iter(writes) {
            let replaces = self.operands.effect(at) != MemoryEffect::Modify;
            if let (Some(written), Some(merged)) = (self.write(at, replaces), merged) {
                self.flow.graph.link(merged, written);
            }
        }

        let Some(merged) = merged else { return };
        let is_whole = |it: Opcode| it.projection().is_some_and(|it| it.is_identity());
        let keeps_all = is_whole(data.opcode())
            || data.opcode().has(Trait::Aggregates)
            || data.as_load().is_some();
        let params = data.targets().flat_map(|target| body.params(target.block)).copied();
        let is_payload = inputs.iter().any(|it| self.is_optional(it.at.value(body)));
        let is_from_closure = inputs.iter().any(|it| self.is_closure(it.at.value(body)));
        for result in body.results(inst).chain(params) {
            // A closure that was stored in a view is escapable, and has captured no dependent value.
            let is_stored_closure = self.is_closure(result) && !is_from_closure;
            let Some(node) = self.value(result).filter(|_| !is_stored_closure) else { continue };
            // A part of an unknown type may be escapable, and then it is free to leave.
            if keeps_all || is_payload || self.is_nonescapable(result) == Some(true) {
                self.flow.graph.link(merged, node);
            } else {
                self.flow.graph.link_uses(merged, node);
            }
        }
    }

    fn is_optional(&self, value: ValueId) -> bool {
        self.body.ty(value).ty.optional_payload(self.db).is_some()
    }

    /// One node for all the dependent values among some inputs. An `Int` in a view is none.
    fn merge(&mut self, inst: InstId, inputs: &[Input]) -> Option<NodeId> {
        let mut merged = None;
        for &Input { at, node } in inputs {
            let value = at.value(self.body);
            if !self.may_depend(value) {
                continue;
            }
            let is_doubtful = self.is_doubtful_part(value);
            if inputs.len() == 1 && !is_doubtful {
                return Some(node);
            }
            let graph = &mut self.flow.graph;
            let all = *merged
                .get_or_insert_with(|| graph.add(just_before(self.body, inst), Role::Silent));
            if is_doubtful { graph.link_uses(node, all) } else { graph.link(node, all) }
        }
        merged
    }

    fn leave(&mut self, inputs: &[Input], kind: ExitKind, at: InstId) {
        if let Some(node) = self.merge(at, inputs) {
            self.flow.graph.nodes[node].exits.push((kind, at));
        }
    }

    fn visit_closure(&mut self, inst: InstId, inputs: &[Input]) {
        let Some(closure) = self.body.result(inst).filter(|_| !inputs.is_empty()) else { return };
        let Some(node) = self.value(closure) else { return };
        inputs.iter().for_each(|input| self.flow.graph.link_uses(input.node, node));
        if self.escaping.contains_key(&closure) {
            for input in inputs {
                self.flow.graph.nodes[input.node].exits.push((ExitKind::Captured, inst));
                if let Some(base) = self.variable_in_box(input.at.value(self.body)) {
                    self.shared.entry(base).or_insert(inst);
                }
            }
        }
    }

    fn visit_mark(&mut self, inst: InstId, inputs: &[Input]) {
        let (bases, values): (Vec<Input>, Vec<Input>) =
            inputs.iter().partition(|it| it.at.is_dependence_base(self.body));
        self.forward(inst, &values);
        let Some(mark) = checked_mark(self.body, inst) else { return };
        let result = self.body.result(inst);
        if let Some(address) = result.filter(|&it| self.body.ty(it).is_address) {
            // This is the result of an addressor, which is good only while its base is.
            for base in bases {
                let users = self.paths.uses_within(self.body, self.uses, address);
                self.flow.graph.nodes[base.node].uses.extend(users.map(|it| it.inst));
            }
        } else if self.is_nonescapable(mark.value) == Some(true)
            && let Some(node) = match result {
                Some(result) => self.value(result),
                None => self.write(Use::new(inst, 0), false),
            }
        {
            let made = self.flow.graph.add(Definition::After(inst), Role::Made(inst));
            self.flow.graph.link(made, node);
            bases.iter().for_each(|base| self.flow.graph.link(base.node, made));
            self.flow.loans.push(Loan { value: mark.base, node: made, is_by_value: false });
        }
    }
}

/// The last place before an instruction.
fn just_before(body: &Body, inst: InstId) -> Definition {
    let previous = body.insts_before(inst).next_back();
    previous.map_or(Definition::Entry(body.block_of(inst)), Definition::After)
}
