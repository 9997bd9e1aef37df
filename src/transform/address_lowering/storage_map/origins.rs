//! The storage that a value has by its definition alone. A value that has none gets a slot, which
//! [`sharing`](super::sharing) may take away again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Entry, Storage, StorageMap};
use crate::analysis::{Timeline, Times};
use crate::ir::{Flag, Function, InstId, Opcode, Ownership, TypeEnv, ValueDef, ValueId};
use crate::{Code, Db, Diagnostic};

/// Whether any object is address-only. Each must be known to be or not to be.
pub(super) fn has_opaque_values(db: &dyn Db, function: Function<'_>) -> Result<bool, Diagnostic> {
    let (body, types) = (function.body(db), TypeEnv::of(db, function));
    let mut found = false;
    for value in body.values().filter(|&value| !body.ty(value).is_address) {
        let ty = body.ty(value).ty;
        let unknown =
            || types.unknown(ty, body.origin_of_value(value), "whether {} is address-only");
        found |= types.is_address_only(ty).ok_or_else(unknown)?;
    }
    Ok(found)
}

pub(super) fn classify(
    context: &Context<'_>,
    timeline: &Timeline<'_>,
) -> Result<StorageMap, Diagnostic> {
    let Context { db, body, function, .. } = *context;
    let mut classifier = Classifier {
        context,
        timeline,
        map: StorageMap::default(),
        lenders: FxHashMap::default(),
        lifetimes: FxHashMap::default(),
    };
    for &block in context.order.blocks() {
        let results = body.insts_of(block).flat_map(|inst| body.results(inst));
        for value in body.params(block).iter().copied().chain(results) {
            let ty = body.ty(value);
            if ty.is_address || context.types.is_address_only(ty.ty) != Some(true) {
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
            classifier.add(value);
        }
    }
    Ok(classifier.map)
}

struct Classifier<'a, 'db> {
    context: &'a Context<'db>,
    timeline: &'a Timeline<'db>,
    map: StorageMap,
    /// For a value in memory that it does not own, the value whose lifetime keeps that memory as it is.
    lenders: FxHashMap<ValueId, ValueId>,
    lifetimes: FxHashMap<ValueId, Times>,
}

impl Classifier<'_, '_> {
    fn add(&mut self, value: ValueId) {
        let Context { body, ownership, .. } = *self.context;
        let maker = self.context.makers(value).next();
        let storage = maker.map_or(Storage::Argument, |maker| self.storage(value, maker));
        let opcode = maker.map(|maker| body[maker].opcode());
        let is_owned = ownership.of(value) == Ownership::Owned;
        let mut entry = Entry { storage, owns: is_owned, base: value, unmoved: value };
        let lender = match storage {
            Storage::OutOf(operand) => {
                let outer = self.map.entries.get(operand).copied();
                entry.owns &= self.map.owns(operand) && opcode != Some(Opcode::CopyValue);
                entry.base = outer.map_or(value, |outer| outer.base);
                if opcode == Some(Opcode::MoveValue) {
                    entry.unmoved = outer.map_or(value, |outer| outer.unmoved);
                }
                self.lender(operand)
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
            Storage::Borrowed => {
                maker.map(|it| body[it].operand()).filter(|&it| self.has_own_scope(it))
            }
            _ => None,
        };
        self.lenders.extend(lender.filter(|_| !entry.owns).map(|lender| (value, lender)));
        self.map.entries.insert(value, entry);
    }

    fn storage(&mut self, value: ValueId, maker: InstId) -> Storage {
        use Opcode::*;
        let Context { body, ownership, .. } = *self.context;
        let inst = &body[maker];
        if self.is_scattered(value, maker) {
            return Storage::Scattered;
        }
        // No lifetime bounds the uses of a trivial value, so it cannot lean on another's memory.
        if self.context.types.is_trivial(body.ty(value).ty) == Some(true) {
            return Storage::Slot;
        }
        let source = inst.operands().get(usize::from(inst.opcode() == TuplePackExtract)).copied();
        let source =
            source.filter(|&it| self.map.of(it).is_some_and(|it| it != Storage::Scattered));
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
            (CheckedCastBranch, _)
                if inst.targets().next().map(|it| it.block) == body.defining_block(value) =>
            {
                Storage::Slot
            }
            (
                BeginBorrow
                | BorrowedFrom
                | MoveValue
                | MarkDependence
                | MarkUnresolvedNonCopyableValue
                | DropDeinit
                | CopyableToMoveOnlyWrapper
                | MoveOnlyWrapperToCopyable
                | StructExtract
                | TupleExtract
                | TuplePackExtract
                | DestructureStruct
                | DestructureTuple
                | UncheckedEnumData
                | SwitchEnum
                | OpenExistentialValue
                | CheckedCastBranch
                | UncheckedBitwiseCast
                | UncheckedValueCast,
                Some(source),
            ) => Storage::OutOf(source),
            _ => Storage::Slot,
        }
    }

    /// Whether a tuple only carries several results from a call to its destructure, or to `return`.
    fn is_scattered(&self, value: ValueId, maker: InstId) -> bool {
        let Context { db, body, uses, function, .. } = *self.context;
        let Some(user) = uses.only(value).map(|it| it.inst) else { return false };
        let is_error = matches!(body[value].def(), ValueDef::Param(block, _)
            if body[maker].targets().next().is_some_and(|normal| normal.block != block));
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
        let is_wrapped =
            matches!(body[only.inst].opcode(), Opcode::Struct | Opcode::Tuple | Opcode::Enum);
        ownership.of(value) == Ownership::None
            && body.defining_block(value) == Some(body.block_of(only.inst))
            && (is_wrapped || operands.ownership(only).is_consuming())
    }

    /// A copy needs no memory if it is only read, or only stored, while its source lives.
    fn copy(&mut self, copy: ValueId, source: ValueId) -> Storage {
        let (context, timeline) = (self.context, self.timeline);
        let Some(lender) = self.lender(source) else { return Storage::Slot };
        let (storage, values) = match context.uses.only(copy).map(|it| it.inst) {
            Some(user) if context.body[user].opcode() == Opcode::Store => {
                (Storage::Stored(user), Some(vec![copy]))
            }
            _ => (Storage::OutOf(source), self.never_given_away(copy)),
        };
        let Some(values) = values else { return Storage::Slot };
        let lifetime = |value| context.lifetime(timeline, value, context.ends(value));
        let kept = self.lifetimes.entry(lender).or_insert_with(|| lifetime(lender));
        if values.into_iter().all(|value| kept.covers(&lifetime(value))) {
            storage
        } else {
            Storage::Slot
        }
    }

    /// An owned value with all that it is taken apart into, if each of them ends by being destroyed.
    fn never_given_away(&self, value: ValueId) -> Option<Vec<ValueId>> {
        use Opcode::*;
        let Context { body, ownership, types, .. } = self.context;
        let (mut values, mut work, mut seen) = (Vec::new(), vec![value], FxHashSet::default());
        while let Some(value) = work.pop() {
            if types.is_address_only(body.ty(value).ty) != Some(true) {
                return None;
            }
            values.push(value);
            for end in self.context.ends(value) {
                let user = &body[end];
                let takes_apart = matches!(
                    user.opcode(),
                    SwitchEnum | UncheckedEnumData | DestructureStruct | DestructureTuple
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

    /// Whether the uses of a loadable value tell where it ends.
    fn has_own_scope(&self, value: ValueId) -> bool {
        let Context { body, ownership, .. } = *self.context;
        ownership.of(value) == Ownership::Owned
            || body.defining_inst(value).map_or(body.defining_block(value) == body.entry(), |it| {
                matches!(body[it].opcode(), Opcode::BeginBorrow | Opcode::LoadBorrow)
            })
    }

    fn lender(&self, value: ValueId) -> Option<ValueId> {
        if self.map.owns(value) { Some(value) } else { self.lenders.get(&value).copied() }
    }
}
