//! Where a binding of a copyable type is still needed, for the sake of `consume`.
//!
//! A copy of such a binding is a value of its own, so nothing is looked through but borrows and
//! projections, and the binding is followed as a whole.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::dataflow::{FlowGraph, Lattice};
use crate::analysis::{
    Definition, LiveRange, MemoryEffect, Operands, Use, access_paths, argument_position,
    direct_callee, ownership, rpo, uses,
};

use crate::ir::{
    BlockId, Convention, Flag, Function, Inst, InstId, Name, Opcode, Ownership, Projection, ValueId,
};
use crate::{Db, lookup};

/// Each of many consumes may spoil all the later uses, so naming them all would be quadratic.
const USES_SHOWN: usize = 4;

/// Whether an instruction starts a `let`.
pub(super) fn declares_binding(inst: &Inst) -> bool {
    matches!(inst.opcode(), Opcode::MoveValue | Opcode::BeginBorrow)
        && (inst.has(Flag::VarDecl) || inst.has(Flag::Lexical))
}

/// The first use on each path from a point, as far as [`USES_SHOWN`], each with the number of its
/// block in reverse post-order, and sorted by that.
#[derive(Clone, PartialEq, Default)]
struct NextUses(SmallVec<[(Option<usize>, InstId); USES_SHOWN]>);

impl Lattice for NextUses {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.0.extend_from_slice(&other.0);
        self.0.sort_unstable();
        self.0.dedup();
        self.0.truncate(USES_SHOWN);
        *self != before
    }
}

/// Each of some `consumes` of a binding with the first uses after it, nearest first. The binding is
/// an object, or the address of a variable.
pub(super) fn uses_after(
    db: &dyn Db,
    function: Function<'_>,
    binding: ValueId,
    consumes: &[InstId],
) -> Vec<(InstId, Vec<InstId>)> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Event {
        DefinedBefore,
        Used,
        Consumed,
        DefinedAfter,
    }
    let body = function.body(db);
    let mut mentions =
        Mentions::of(db, function, binding, &|at| is_refilling_call(db, function, at));
    let Some(definition) = Definition::of(body, binding) else { return Vec::new() };
    mentions.defs.push(definition);
    if function.convention_of(db, binding) == Some(Convention::Inout) {
        mentions.users.extend(body.exits());
    }
    let defs = mentions.defs.iter().filter_map(|def| match *def {
        Definition::Entry(block) => Some((body.insts_of(block).next()?, Event::DefinedBefore)),
        Definition::After(inst) => Some((inst, Event::DefinedAfter)),
    });
    let users = mentions.users.iter().map(|&inst| (inst, Event::Used));
    let mut events: Vec<_> =
        defs.chain(users).chain(consumes.iter().map(|&it| (it, Event::Consumed))).collect();
    events.sort_unstable();
    let blocks = events.chunk_by(|a, b| body.block_of(a.0) == body.block_of(b.0));
    let blocks: FxHashMap<BlockId, _> = blocks.map(|it| (body.block_of(it[0].0), it)).collect();

    let order = rpo(db, function);
    let position = |inst| (order.number(body.block_of(inst)), inst);
    let mut found = FxHashMap::default();
    let graph = FlowGraph::new(db, function, definition.block(body), blocks.keys().copied());
    graph.backward(NextUses::default(), |block, next| {
        for &(inst, event) in blocks.get(&block).into_iter().flat_map(|it| it.iter().rev()) {
            match event {
                Event::DefinedBefore | Event::DefinedAfter => next.0.clear(),
                Event::Used => next.0 = smallvec![position(inst)],
                // The last visit of a block is the one with its final state.
                Event::Consumed => _ = found.insert(inst, next.clone()),
            }
        }
    });
    let nearest_first = |&consume: &InstId| {
        let mut users = found.remove(&consume)?.0;
        users.sort_by_key(|&user| user <= position(consume));
        Some((consume, users.into_iter().map(|(_, user)| user).collect()))
    };
    consumes.iter().filter_map(nearest_first).collect()
}

/// Whether a use hands a variable to a `defer` that gives it a new value.
fn is_refilling_call(db: &dyn Db, function: Function<'_>, at: Use) -> bool {
    let body = function.body(db);
    let refills = || {
        let (callee, position) =
            (direct_callee(db, body, at.inst)?, argument_position(db, function, at)?);
        Some(refills_argument(db, callee, position))
    };
    body[at.inst].opcode() == Opcode::Apply
        && Operands::of(db, function).convention(at) == Some(Convention::InoutAliasable)
        && refills() == Some(true)
}

/// Whether a function assigns to an argument on every path, before any other use of it, and
/// leaves it full. As in Swift, what it calls in turn counts as a use.
#[salsa::tracked(returns(copy))]
fn refills_argument(db: &dyn Db, callee: Name, position: u32) -> bool {
    let refills = || {
        let function = lookup::function(db, callee)?;
        let body = function.body(db);
        let argument = *body.arguments().get(position as usize)?;
        let Mentions { defs, users } = Mentions::of(db, function, argument, &|_| false);
        let range = LiveRange::new(db, function, defs, users.into_iter().chain(body.exits()));
        let is_final_consume = |inst: InstId| {
            body[inst].opcode() == Opcode::MarkUnresolvedMoveAddr && range.is_live_after(body, inst)
        };
        Some(!range.is_live_in(body.entry()?) && !range.users().any(is_final_consume))
    };
    refills() == Some(true)
}

/// What the source does with a binding.
#[derive(Default)]
struct Mentions {
    /// Where all of it gets a new value.
    defs: Vec<Definition>,
    users: Vec<InstId>,
}

impl Mentions {
    fn of(
        db: &dyn Db,
        function: Function<'_>,
        binding: ValueId,
        is_refill: &dyn Fn(Use) -> bool,
    ) -> Self {
        let (body, uses, operands) =
            (function.body(db), uses(db, function), Operands::of(db, function));
        let mut mentions = Mentions::default();
        let paths = access_paths(db, function);
        let is_alias = |inst: &Inst| match inst.opcode() {
            Opcode::BeginBorrow => !declares_binding(inst),
            opcode => matches!(opcode, Opcode::BeginAccess | Opcode::MarkUninitialized),
        };
        // As in Swift, a field of an object is only the binding's within a borrow of that.
        let is_followed = |inst: &Inst, projection| match projection {
            Projection::Field | Projection::Element => {
                body.ty(binding).is_address || inst.operand() != binding
            }
            _ => is_alias(inst),
        };
        let is_held = |&value: &ValueId| {
            body.ty(value).is_address
                || value == binding
                || ownership(db, function).of(value) != Ownership::None
        };
        for value in paths.derived_through(body, binding, is_followed).filter(is_held) {
            let is_whole = body.ty(value).is_address && paths.path(value) == paths.path(binding);
            for &at in uses.of(value) {
                let inst = &body[at.inst];
                let fills = || {
                    matches!(operands.effect(at), MemoryEffect::Init | MemoryEffect::Assign)
                        || is_refill(at)
                };
                if is_whole && fills() {
                    let success = inst.success_block().map(Definition::Entry);
                    mentions.defs.push(success.unwrap_or(Definition::After(at.inst)));
                } else if !inst.opcode().is_incidental_use() && !is_alias(inst) {
                    mentions.users.push(at.inst);
                }
            }
        }
        mentions
    }
}
