//! Which types are moved to memory.
//!
//! Those are the address-only ones, and those that nothing declares and no instruction proves to
//! be loadable. Swift's instructions on addresses work on a loadable type too, so for such a type
//! the rewrite is right either way.

use rustc_hash::{FxHashMap, FxHashSet};

use super::forms::Form;
use super::values::takes_addresses;
use crate::analysis::Use;
use crate::ir::{Body, Function, InstId, Opcode, Ownership, Ty, TypeEnv, ValueId};
use crate::{Db, Diagnostic};

/// The types of a function's objects that live in memory once it is lowered.
pub(super) fn opaque_types(
    db: &dyn Db,
    function: Function<'_>,
) -> Result<FxHashSet<Ty>, Diagnostic> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let mut opaque = FxHashSet::default();
    let mut unknown = FxHashSet::default();
    for value in body.values().filter(|&value| !body.ty(value).is_address) {
        let ty = body.ty(value).ty;
        let facts = types.facts(ty);
        if let Some(fault) = facts.fault {
            return Err(fault.diagnostic(db, ty, body.origin_of_value(value)));
        }
        match facts.address_only {
            Some(true) => _ = opaque.insert(ty),
            None => _ = unknown.insert(ty),
            Some(false) => {}
        }
    }
    if unknown.is_empty() {
        return Ok(opaque);
    }

    let loadable = Evidence::loadable_types(body, &types);
    unknown.retain(|ty| !loadable.contains(&ty.without_move_only(db)));
    for inst in body.insts().filter(|&it| depends_on_layout(body[it].opcode())) {
        let mut operands = body[inst].operands().iter().map(|&it| body.ty(it));
        if let Some(operand) = operands.find(|it| !it.is_address && unknown.contains(&it.ty)) {
            let question = "whether {} is address-only";
            return Err(types.unknown(operand.ty, body.origin(inst), question));
        }
    }
    opaque.extend(unknown);
    Ok(opaque)
}

/// Whether an instruction accepts an address only for a type that is really address-only.
fn depends_on_layout(opcode: Opcode) -> bool {
    matches!(Form::of(opcode), Some(Form::Take | Form::Builtin))
        || opcode == Opcode::ExistentialMetatype
}

/// What the instructions prove to be loadable. Types are taken without `@moveOnly`.
struct Evidence<'a, 'db> {
    body: &'db Body,
    types: &'a TypeEnv<'db>,
    proven: Vec<Ty>,
    /// The types that each type is seen to hold. The parts of a loadable value are loadable.
    parts: FxHashMap<Ty, Vec<Ty>>,
}

impl<'a, 'db> Evidence<'a, 'db> {
    fn loadable_types(body: &'db Body, types: &'a TypeEnv<'db>) -> FxHashSet<Ty> {
        let mut evidence =
            Evidence { body, types, proven: Vec::new(), parts: FxHashMap::default() };
        body.insts().for_each(|inst| evidence.visit(inst));

        let Evidence { mut proven, parts, .. } = evidence;
        proven.extend(parts.keys().filter(|&&whole| types.is_address_only(whole) == Some(false)));
        let mut loadable = FxHashSet::default();
        while let Some(ty) = proven.pop() {
            if loadable.insert(ty) {
                proven.extend(parts.get(&ty).into_iter().flatten());
            }
        }
        loadable
    }

    fn visit(&mut self, inst: InstId) {
        let (body, data) = (self.body, &self.body[inst]);
        let (operands, results) = (data.operands().iter().copied(), body.results(inst));
        match Form::of(data.opcode()) {
            // A `cond_br` becomes a `br` on each edge that passes something.
            None if data.opcode() == Opcode::CondBranch => {}
            None => self.prove(operands.chain(results)),
            Some(Form::Builtin) if !takes_addresses(self.types.db(), data) => {
                self.prove(operands.chain(results));
            }
            Some(Form::Read(_) | Form::Take) => self.prove(results),
            Some(Form::Initialize(Opcode::StoreWeak | Opcode::StoreUnowned)) => {
                self.prove(operands);
            }
            Some(Form::Branch) => {
                let phis = Use::all(body, inst).filter_map(|operand| operand.phi(body));
                self.prove(
                    phis.filter(|&it| body[it].declared_ownership() == Ownership::Guaranteed),
                );
            }
            Some(Form::Aggregate) => {
                results.for_each(|whole| self.add_parts(inst, whole, operands.clone()));
            }
            Some(Form::Project(Opcode::OpenExistentialBox)) => {}
            Some(Form::Project(_) | Form::Destructure | Form::Switch) => {
                let payloads = data.targets().flat_map(|target| body.params(target.block));
                self.add_parts(inst, data.operand(), results.chain(payloads.copied()));
            }
            Some(_) => {}
        }
    }

    fn add_parts(&mut self, inst: InstId, whole: ValueId, parts: impl Iterator<Item = ValueId>) {
        let parts = Vec::from_iter(parts.filter_map(|part| self.object_type(part)));
        let Some(whole) = self.object_type(whole) else { return };
        // These show every field of a struct, whose names nothing else may tell.
        let is_complete =
            matches!(self.body[inst].opcode(), Opcode::Struct | Opcode::DestructureStruct);
        if is_complete && parts.iter().all(|&it| self.types.is_address_only(it) == Some(false)) {
            self.proven.push(whole);
        }
        self.parts.entry(whole).or_default().extend(parts);
    }

    fn prove(&mut self, values: impl Iterator<Item = ValueId>) {
        for value in values {
            self.proven.extend(self.object_type(value));
        }
    }

    fn object_type(&self, value: ValueId) -> Option<Ty> {
        let ty = self.body.ty(value);
        (!ty.is_address).then(|| ty.ty.without_move_only(self.types.db()))
    }
}
