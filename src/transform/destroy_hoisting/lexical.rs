//! The values whose lifetimes are those of source variables.

use fixedbitset::FixedBitSet;

use crate::Db;
use crate::analysis::{Borrows, MemoryEffect, Operands, Use, ownership, uses};
use crate::ir::{Convention, Flag, Function, Opcode, Ownership, ParamAttributes, ValueId, index};

/// The values whose destruction no pass may move above a call that could observe it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(crate) struct LexicalValues(FixedBitSet);

impl LexicalValues {
    pub fn contains(&self, value: ValueId) -> bool {
        self.0.contains(index(value))
    }
}

/// Finds the arguments that are not `@_eagerMove`, globals, the results of `[lexical]` instructions,
/// and what is forwarded, borrowed or projected from those. A copy or a move starts afresh.
#[salsa::tracked]
pub(crate) fn lexical_values<'db>(db: &'db dyn Db, function: Function<'db>) -> LexicalValues {
    let _timer = crate::Timer::start(db, "lexical_values");
    let (body, uses, values) = (function.body(db), uses(db, function), ownership(db, function));
    let (borrows, operands) = (Borrows::of(db, function), Operands::of(db, function));
    // Whether the user's result is an address within the operand.
    let is_projection = |operand: Use| {
        body.result(operand.inst).is_some_and(|it| body.ty(it).is_address)
            && (body[operand.inst].opcode() == Opcode::ProjectBox
                || operands.effect(operand) == MemoryEffect::Project)
    };
    let header = function.header(db);
    let params = header.signature(db).into_iter().flat_map(|it| it.arguments(header.opaque_values));
    let arguments = (body.arguments().iter().zip(params))
        .filter_map(|(&argument, param)| (param.convention != Convention::Out).then_some(argument))
        .filter(|&it| !body[it].attributes().contains(ParamAttributes::EAGER_MOVE));
    let marked = body
        .insts()
        .filter(|&inst| body[inst].has(Flag::Lexical) || body[inst].opcode() == Opcode::GlobalAddr);
    let mut pending: Vec<ValueId> =
        arguments.chain(marked.flat_map(|inst| body.results(inst))).collect();
    let mut lexical = FixedBitSet::with_capacity(body.values().len());
    while let Some(value) = pending.pop() {
        let is_trivial = values.of(value) == Ownership::None && !body.ty(value).is_address;
        if is_trivial || lexical.put(index(value)) {
            continue;
        }
        for &operand in uses.of(value) {
            match body[operand.inst].opcode() {
                Opcode::MoveValue => {}
                Opcode::BeginBorrow => pending.extend(body.results(operand.inst)),
                _ if is_projection(operand) => pending.extend(body.results(operand.inst)),
                _ => pending.extend(borrows.forwarded_to(operand)),
            }
        }
    }
    LexicalValues(lexical)
}
