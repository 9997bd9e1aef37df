//! Where a binding of a copyable type is still needed, for the sake of `consume`.
//!
//! A copy of such a binding is a value of its own, so nothing is looked through but borrows and
//! projections, and the binding is followed as a whole.

use crate::Db;
use crate::analysis::callees::{argument_position, direct_callee};
use crate::analysis::{Definition, LiveRange, MemoryEffect, Operands, Use, uses};
use crate::ir::{Convention, Flag, Function, Inst, InstId, Name, Opcode, ValueId};

/// Whether an instruction starts a `let`.
pub(crate) fn declares_binding(inst: &Inst) -> bool {
    matches!(inst.opcode(), Opcode::MoveValue | Opcode::BeginBorrow)
        && (inst.has(Flag::VarDecl) || inst.has(Flag::Lexical))
}

/// The live range of a binding: an object, or the address of a variable.
pub(crate) fn binding_range(db: &dyn Db, function: Function<'_>, binding: ValueId) -> LiveRange {
    let body = function.body(db);
    let mut mentions =
        Mentions::of(db, function, binding, &|at| is_refilling_call(db, function, at));
    mentions.defs.extend(Definition::of(body, binding));
    if function.convention_of(db, binding) == Some(Convention::Inout) {
        mentions.users.extend(body.exits());
    }
    LiveRange::new(db, function, mentions.defs, mentions.users)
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
        let function = db.function(callee)?;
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
        use Opcode::*;
        let (body, uses, operands) =
            (function.body(db), uses(db, function), Operands::of(db, function));
        let mut mentions = Mentions::default();
        let mut pending = vec![binding];
        while let Some(value) = pending.pop() {
            for &at in uses.of(value) {
                let inst = &body[at.inst];
                let fills = || {
                    matches!(operands.effect(at), MemoryEffect::Init | MemoryEffect::Assign)
                        || is_refill(at)
                };
                match inst.opcode() {
                    DebugValue | MarkFunctionEscape | ExtendLifetime => {}
                    DestroyValue | DestroyAddr | DeallocStack | EndLifetime | EndBorrow
                    | EndAccess => {}
                    BeginAccess | MarkUninitialized => pending.extend(body.result(at.inst)),
                    BeginBorrow if !declares_binding(inst) => pending.extend(body.result(at.inst)),
                    _ if body.ty(value).is_address && fills() => {
                        let success = inst.targets().next().map(|it| Definition::Entry(it.block));
                        mentions.defs.push(success.unwrap_or(Definition::After(at.inst)));
                    }
                    _ => mentions.users.push(at.inst),
                }
            }
        }
        mentions
    }
}
