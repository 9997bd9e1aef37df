//! Where a slot is allocated, and where it or a borrow of memory can end.
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Context, Storage, StorageMap};
use crate::Db;
use crate::analysis::{Definition, LiveRange, PointSet, Use, dead_end_blocks};
use crate::ir::{Flag, Function, InstId, Opcode, Ownership, Trait, ValueId, id, index};
use crate::limits::effort::CROSSING_SLOTS;

/// A place between the effects of two instructions.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Point {
    /// Before an instruction does anything.
    Before(InstId),
    /// When a branch or an exit has moved its operands to where they go, and before it jumps.
    Leaving(InstId),
}

/// A stack allocation that holds address-only values.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Slot {
    /// The value whose storage is [`Storage::Slot`].
    pub value: ValueId,
    /// It is allocated before this instruction, which dominates all writes to it.
    pub start: InstId,
    /// The places where it can be freed, without regard to the nesting of slots. A path
    /// that never leaves the function has none if it leaves a value in the slot.
    pub ends: Vec<Point>,
    /// Whether it holds a lexical lifetime.
    pub is_lexical: bool,
}

/// What the values in one slot ask of it.
#[derive(Default)]
struct Demand {
    /// The instructions for which the memory must exist although it holds no owned value before.
    needs: Vec<InstId>,
    /// Those that end an owned value in it.
    ends: Vec<InstId>,
    is_lexical: bool,
}

pub(super) fn slots(
    context: &Context<'_>,

    map: &StorageMap,
    occupied: &FxHashMap<ValueId, PointSet>,
) -> Vec<Slot> {
    let body = context.body;
    let mut demands: FxHashMap<ValueId, Demand> = FxHashMap::default();
    for (value, entry) in map.entries.iter() {
        let root = map.root(body, value);
        if map.of(root) != Some(Storage::Slot) {
            continue;
        }
        let demand = demands.entry(root).or_default();
        demand.is_lexical |=
            body.defining_inst(value).is_some_and(|it| body[it].has(Flag::Lexical));
        if entry.base == value {
            demand.needs.extend(context.makers(context.filled_with(map, value)));
        }
        if entry.owns {
            demand.ends.extend(context.ends(value));
        } else if entry.base == value {
            demand.needs.extend(dependent_uses(context, map, value).iter().map(|it| it.inst));
        }
    }
    let slot = |(value, demand): (ValueId, Demand)| {
        let start = demand.needs.iter().copied().reduce(|a, b| context.common_dominator(a, b))?;
        let users = demand.needs.into_iter().chain(demand.ends);
        let ends = ends(context, start, users, occupied.get(&value));
        Some(Slot { value, start, ends, is_lexical: demand.is_lexical })
    };
    let mut slots: Vec<Slot> = demands.into_iter().filter_map(slot).collect();
    allocate_at_entry(context, &mut slots);
    slots.sort_unstable_by_key(|slot| (slot.start, slot.value));
    slots
}

/// Lets the slots that cross blocks last for the whole function, if there are many.
///
/// In a chain of `try_apply`s each slot begins before the one before it ends. To nest, all would
/// stay until the last one ends, and each error path would free them all: quadratic output.
fn allocate_at_entry(context: &Context<'_>, slots: &mut [Slot]) {
    let Context { db, body, .. } = *context;
    let crosses_blocks = |slot: &Slot| {
        let mut ends = slot.ends.iter();
        ends.any(|&(Point::Before(end) | Point::Leaving(end))| {
            body.block_of(end) != body.block_of(slot.start)
        })
    };
    // An opened type does not exist at the entry, and the checker of moves looks for a marked slot
    // where its variable begins.
    let can_move = |slot: &Slot| {
        !body.ty(slot.value).ty.summary(db).has_opened
            && body.defined_by(slot.value, Opcode::MarkUnresolvedNonCopyableValue).is_none()
    };
    let crossing = Vec::from_iter(slots.iter_mut().filter(|it| crosses_blocks(it) && can_move(it)));
    let Some(first) = context.insts().next().filter(|_| crossing.len() > CROSSING_SLOTS) else {
        return;
    };
    let exits = Vec::from_iter(body.exits().map(Point::Leaving));
    for slot in crossing {
        (slot.start, slot.ends) = (first, exits.clone());
    }
}

/// The uses of a value, and of all that borrows from it or points into it.
fn dependent_uses(context: &Context<'_>, map: &StorageMap, value: ValueId) -> Vec<Use> {
    let Context { db, body, uses, ownership, .. } = *context;
    let (mut found, mut work, mut seen) = (Vec::new(), vec![value], FxHashSet::default());
    while let Some(outer) = work.pop() {
        for &operand in uses.of(outer).iter().filter(|it| context.is_reachable(it.inst)) {
            found.push(operand);
            let (user, is_call) = (&body[operand.inst], body[operand.inst].as_call().is_some());
            if is_call && user.opcode() != Opcode::BeginApply && !user.has(Flag::OnStack)
                || user.opcode() == Opcode::Branch
            {
                continue;
            }
            let token = context.token(operand.inst).filter(|_| user.opcode() == Opcode::BeginApply);
            let params = user.targets().flat_map(|it| body.params(it.block)).copied();
            let depends = |&inner: &ValueId| match map.of(inner) {
                _ if user.opcode() == Opcode::BeginApply => Some(inner) == token,
                Some(storage) => matches!(storage, Storage::OutOf(_) | Storage::Borrowed),
                None => {
                    body.ty(inner).is_address
                        || is_marked_borrow(context, inner)
                        || ownership.of(inner) == Ownership::Guaranteed
                        || body.ty(inner).ty.as_function(db).is_some_and(|it| it.is_noescape)
                }
            };
            work.extend(
                body.results(operand.inst)
                    .chain(params)
                    .filter(depends)
                    .filter(|&it| seen.insert(it)),
            );
        }
    }
    found
}

/// Whether a value is a copy, or the mark on one, that the checker of moves turns into a borrow.
fn is_marked_borrow(context: &Context<'_>, value: ValueId) -> bool {
    let Context { body, uses, .. } = *context;
    let user = uses.only(value).map(|it| it.inst);
    body.defining_inst(value)
        .into_iter()
        .chain(user)
        .any(|it| body[it].has(Flag::NoConsumeOrAssign))
}

/// Finds the ends of what address lowering opens for loadable values: borrows and temporaries.
pub(crate) struct Extents<'db> {
    context: Context<'db>,
    map: &'db StorageMap,
}

impl<'db> Extents<'db> {
    pub fn of(db: &'db dyn Db, function: Function<'db>, map: &'db StorageMap) -> Self {
        Extents { context: Context::of(db, function), map }
    }

    /// The uses of a value, and of all that borrows from it or points into it.
    pub fn dependent_uses(&self, value: ValueId) -> Vec<Use> {
        dependent_uses(&self.context, self.map, value)
    }

    /// The uses of an instruction's result for as long as which its operands are needed: those of a
    /// coroutine's token, or of a closure on the stack.
    pub fn continuation(&self, inst: InstId) -> Vec<Use> {
        let data = &self.context.body[inst];
        let lasts = data.opcode() == Opcode::BeginApply || data.has(Flag::OnStack);
        self.context
            .token(inst)
            .filter(|_| lasts)
            .map_or_else(Vec::new, |it| self.dependent_uses(it))
    }

    /// Where something that is opened just before `start` can end, once its users have run.
    pub fn ends(&self, start: InstId, users: impl IntoIterator<Item = InstId>) -> Vec<Point> {
        ends(&self.context, start, users, None)
    }
}

/// The boundary of the live range of something that begins just before `start`. It does not end
/// while it is `occupied` by an owned value, as it may be in a dead end.
fn ends(
    context: &Context<'_>,
    start: InstId,
    users: impl IntoIterator<Item = InstId>,
    occupied: Option<&PointSet>,
) -> Vec<Point> {
    let Context { db, function, body, points, .. } = *context;
    let home = body.block_of(start);
    let previous = body.insts_before(start).next_back();
    let definition = previous.map_or(Definition::Entry(home), Definition::After);
    let range = LiveRange::new(db, function, [definition], users);
    // A path into a dead end never comes back to allocate a slot again, unless it began in one.
    let may_leak = occupied.is_some() && !dead_end_blocks(db, function).contains(home);
    let boundary =
        if may_leak { range.boundary_before_dead_ends(body) } else { range.boundary(body) };

    let is_free = |point| occupied.is_none_or(|it| !it.contains(point));
    let (mut ends, mut edges) = (Vec::new(), boundary.edges);
    if !boundary.dead_defs.is_empty() {
        ends.push(Point::Before(start));
    }
    for user in boundary.last_users {
        let mut successors = body.successors(body.block_of(user));
        match body[user].opcode() {
            Opcode::Branch if successors.all(|to| to == home || is_free(points.start(to))) => {
                ends.push(Point::Leaving(user));
            }
            Opcode::Branch => {}
            opcode if opcode.has(Trait::Exits) => ends.push(Point::Leaving(user)),
            opcode if opcode.is_terminator() => edges.extend(successors),
            _ if is_free(context.point(user) + 1) => {
                ends.push(Point::Before(id(index(user) as u32 + 1)));
            }
            _ => {}
        }
    }
    edges.retain(|&block| is_free(points.start(block)));
    ends.extend(edges.into_iter().filter_map(|it| body.insts_of(it).next()).map(Point::Before));
    ends.sort_unstable();
    ends.dedup();
    ends
}
