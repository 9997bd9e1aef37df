//! The storage that a value has by its definition alone. A value that has none gets a slot, which
//! [`sharing`](super::sharing) may take away again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Entry, Storage, StorageMap};
use crate::analysis::{PointSet, borrow_scopes, liveness};
use crate::ir::{Flag, InstId, Opcode, Ownership, Trait, ValueId};
use crate::transform::address_lowering::forms::Form;
use crate::{Code, Diagnostic};

pub(super) fn classify(context: &Context<'_>, map: &mut StorageMap) -> Result<(), Diagnostic> {
    let Context { db, body, function, .. } = *context;
    let mut classifier =
        Classifier { context, map, owners: FxHashMap::default(), lifetimes: FxHashMap::default() };
    for &block in context.order.blocks() {
        let results = body.insts_of(block).flat_map(|inst| body.results(inst));
        for value in body.params(block).iter().copied().chain(results) {
            if !classifier.map.is_opaque(body.ty(value)) {
                continue;
            }
            let refuse = |why| {
                Diagnostic::new(Code::Unsupported, body.origin_of_value(value), why)
                    .with_value(value)
            };
            if !function.header(db).is_ossa {
                return Err(refuse("the address-only `{value}` is in a function without `[ossa]`"));
            }
            if context.ownership.of(value) == Ownership::Guaranteed && context.is_phi(value) {
                return Err(refuse(
                    "the address-only phi `{value}` is guaranteed, and must be owned",
                ));
            }
            if let Some(part) = doubtful_part(context, value) {
                let origin = body.origin_of_value(value);
                return Err(context.types.unknown(
                    body.ty(part).ty,
                    origin,
                    "whether {} is trivial",
                ));
            }
            classifier.add(value);
        }
    }
    Ok(())
}

/// An operand of an aggregate that has both owned and guaranteed ones, all of unknown types. Some of
/// them are trivial, and who destroys the others depends on which.
fn doubtful_part(context: &Context<'_>, value: ValueId) -> Option<ValueId> {
    let Context { body, ownership, types, .. } = context;
    let aggregate = &body[body.defining_inst(value)?];
    let parts =
        aggregate.operands().iter().copied().filter(|&it| ownership.of(it) != Ownership::None);
    let is_open = aggregate.opcode().has(Trait::Aggregates)
        && parts.clone().all(|it| types.is_trivial(body.ty(it).ty).is_none());
    parts.filter(|_| is_open).find(|&it| ownership.of(it) != ownership.of(value))
}

struct Classifier<'a, 'db> {
    context: &'a Context<'db>,
    map: &'a mut StorageMap,
    /// For a value in memory that it does not own, the value whose lifetime keeps that memory as it is.
    owners: FxHashMap<ValueId, ValueId>,
    lifetimes: FxHashMap<ValueId, PointSet>,
}

impl Classifier<'_, '_> {
    fn add(&mut self, value: ValueId) {
        let Context { body, ownership, .. } = *self.context;
        let maker = self.context.makers(value).next();
        let is_trivial = self.acts_as_trivial(value, maker);
        let storage = match maker {
            None => Storage::Argument,
            Some(maker) if self.is_scattered(value, maker) => Storage::Scattered,
            // No lifetime bounds the uses of a trivial value, so it cannot stay in another's memory.
            Some(_) if is_trivial => Storage::Slot,
            Some(maker) => self.storage(value, maker),
        };
        let opcode = maker.map(|maker| body[maker].opcode());
        let is_owned = ownership.of(value) == Ownership::Owned && !is_trivial;
        let mut entry = Entry { storage, owns: is_owned, base: value, unmoved: value };
        let owner = match storage {
            Storage::OutOf(operand) => {
                let outer = self.map.entries.get(operand).copied();
                entry.owns &= self.map.owns(operand) && opcode != Some(Opcode::CopyValue);
                entry.base = outer.map_or(value, |outer| outer.base);
                if opcode == Some(Opcode::MoveValue) {
                    entry.unmoved = outer.map_or(value, |outer| outer.unmoved);
                }
                self.owner(operand)
            }
            Storage::Slot => {
                entry.owns |= self.is_consumed_at_once(value);
                None
            }
            Storage::Argument => Some(value),
            Storage::Borrowed if opcode == Some(Opcode::LoadBorrow) => Some(value),
            Storage::Borrowed if opcode == Some(Opcode::BeginApply) => {
                maker.and_then(|call| self.context.token(call))
            }
            Storage::Borrowed => maker.and_then(|it| self.only_introducer(body[it].operand())),
            _ => None,
        };
        if let Some(owner) = owner.filter(|_| !entry.owns) {
            self.owners.insert(value, owner);
        }
        self.map.entries.insert(value, entry);
    }

    /// Whether a value is trivial. Where the type does not tell, a value that keeps the rules of
    /// ownership is treated by them, and any other is copied and destroyed as its uses need. Both
    /// are right for any type.
    fn acts_as_trivial(&mut self, value: ValueId, maker: Option<InstId>) -> bool {
        let context = self.context;
        let Context { body, uses, ownership, .. } = *context;
        if let Some(is_trivial) = context.types.is_trivial(body.ty(value).ty) {
            return is_trivial;
        }
        match ownership.of(value) {
            Ownership::Owned => !self.is_consumed_once(value),
            Ownership::Guaranteed => {
                let source = maker.and_then(|it| self.source(it)).and_then(|it| self.owner(it));
                let Some(owner) = source else { return true };
                let lent = self.lifetime_of(owner);
                !uses.of(value).iter().all(|it| lent.contains(context.point(it.inst)))
            }
            Ownership::None | Ownership::Unowned => true,
        }
    }

    /// Whether each path to an exit consumes a value, and uses it no more afterwards.
    fn is_consumed_once(&self, value: ValueId) -> bool {
        let Context { db, function, body, .. } = *self.context;
        let range = &liveness(db, function, value).range;
        let boundary = range.boundary_before_dead_ends(body);
        let mut ends = self.context.ends(value);
        ends.sort_unstable();
        boundary.dead_defs.is_empty() && boundary.edges.is_empty() && boundary.last_users == ends
    }

    /// The operand in memory that an instruction makes its results from.
    fn source(&self, maker: InstId) -> Option<ValueId> {
        let mut operands = self.context.body[maker].operands().iter().copied();
        operands.find(|&it| self.map.of(it).is_some_and(|it| it != Storage::Scattered))
    }

    fn lifetime_of(&mut self, owner: ValueId) -> &PointSet {
        self.lifetimes.entry(owner).or_insert_with(|| self.context.lifetime(self.map, owner))
    }

    fn storage(&mut self, value: ValueId, maker: InstId) -> Storage {
        use Opcode::*;
        let Context { body, ownership, .. } = *self.context;
        let (inst, source) = (&body[maker], self.source(maker));
        let is_owned = ownership.of(value) == Ownership::Owned;
        match (inst.opcode(), source) {
            (LoadBorrow | OpenExistentialBoxValue, _) => Storage::Borrowed,
            (BeginApply, _) if !is_owned => Storage::Borrowed,
            (CopyValue, Some(source)) => self.copy(value, source),
            (MoveValue, Some(source)) if !self.map.owns(source) => Storage::Slot,
            // The checker of moves must see a marked slot being initialized through its mark.
            (MarkUnresolvedNonCopyableValue, Some(source))
                if self.map.owns(source)
                    && !inst.has(Flag::NoConsumeOrAssign)
                    && self.map.of(source) != Some(Storage::Argument) =>
            {
                Storage::Slot
            }
            (CheckedCastBranch, _) if inst.success_block() == body.defining_block(value) => {
                Storage::Slot
            }
            (opcode, Some(source))
                if Form::of(opcode).is_some_and(Form::shares_operand_storage) =>
            {
                Storage::OutOf(source)
            }
            _ => Storage::Slot,
        }
    }

    /// Whether a tuple only carries several results from a call to its destructure, or to `return`.
    fn is_scattered(&self, value: ValueId, maker: InstId) -> bool {
        let Context { db, body, uses, function, .. } = *self.context;
        let Some(user) = uses.only(value).map(|it| it.inst) else { return false };
        let is_error =
            body[maker].failure_block().is_some_and(|it| body.params(it).contains(&value));
        let signature = match (body[maker].opcode(), body[user].opcode()) {
            (Opcode::Apply | Opcode::TryApply, Opcode::DestructureTuple) if !is_error => {
                body.ty(body[maker].operand()).ty.as_function(db)
            }
            (Opcode::Tuple, Opcode::Return) => function.header(db).signature(db),
            _ => None,
        };
        body.defining_block(value) == Some(body.block_of(user))
            && signature.is_some_and(|it| it.direct_results(true).count() > 1)
    }

    /// Whether a value without ownership, such as `nil`, is used as an owned one would be.
    fn is_consumed_at_once(&self, value: ValueId) -> bool {
        let Context { body, uses, ownership, operands, .. } = *self.context;
        let Some(only) = uses.only(value) else { return false };
        let is_wrapped = body[only.inst].opcode().has(Trait::Aggregates);
        ownership.of(value) == Ownership::None
            && body.defining_block(value) == Some(body.block_of(only.inst))
            && (is_wrapped || operands.ownership(only).is_consuming())
    }

    /// A copy needs no memory if it is only read, or only stored, while its source lives.
    fn copy(&mut self, copy: ValueId, source: ValueId) -> Storage {
        let context = self.context;
        let Some(owner) = self.owner(source) else { return Storage::Slot };
        let (storage, values) = match context.uses.only(copy).map(|it| it.inst) {
            Some(user) if context.body[user].opcode() == Opcode::Store => {
                (Storage::Stored(user), Some(vec![copy]))
            }
            _ => (Storage::OutOf(source), self.never_given_away(copy)),
        };
        let Some(values) = values else { return Storage::Slot };
        let needed = Vec::from_iter(values.into_iter().map(|it| context.lifetime(self.map, it)));
        let lent = self.lifetime_of(owner);
        if needed.iter().all(|points| lent.covers(points)) { storage } else { Storage::Slot }
    }

    /// An owned value with all that it is taken apart into, if each of them ends by being destroyed.
    fn never_given_away(&self, value: ValueId) -> Option<Vec<ValueId>> {
        use Opcode::*;
        let Context { body, ownership, .. } = self.context;
        let (mut values, mut work, mut seen) = (Vec::new(), vec![value], FxHashSet::default());
        while let Some(value) = work.pop() {
            if !self.map.is_opaque(body.ty(value)) {
                return None;
            }
            values.push(value);
            for end in self.context.ends(value) {
                let user = &body[end];
                let takes_apart = matches!(
                    Form::of(user.opcode()),
                    Some(
                        Form::Switch | Form::Destructure | Form::Project(UncheckedTakeEnumDataAddr)
                    )
                );
                if !takes_apart
                    && user.opcode() != DestroyValue
                    && !user.has(Flag::NoConsumeOrAssign)
                {
                    return None;
                }
                let params = user.targets().flat_map(|it| body.params(it.block)).copied();
                let parts = body.results(end).chain(params);
                work.extend(
                    parts.filter(|&it| ownership.of(it) == Ownership::Owned && seen.insert(it)),
                );
            }
        }
        Some(values)
    }

    /// The value whose lifetime a loadable one is part of, if there is just one.
    fn only_introducer(&self, value: ValueId) -> Option<ValueId> {
        let Context { db, function, body, .. } = *self.context;
        let &[introducer] = borrow_scopes(db, function).introducers(value) else { return None };
        // A yielded value ends with its coroutine.
        let call =
            body.defining_inst(introducer).filter(|&it| body[it].opcode() == Opcode::BeginApply);
        call.map_or(Some(introducer), |call| self.context.token(call))
    }

    /// The value whose lifetime keeps the memory of this one as it is.
    fn owner(&self, value: ValueId) -> Option<ValueId> {
        if self.map.owns(value) { Some(value) } else { self.owners.get(&value).copied() }
    }
}
