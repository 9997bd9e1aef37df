//! Whether a stored copy is still in memory at a destroy.
//!
//! It is if the store dominates the destroy and nothing between them can write there. Any call or
//! `deinit` can, unless the memory is the function's own and its address stays in sight. A loop
//! between them is taken to write.

use fixedbitset::FixedBitSet;

use super::copies::Keepers;
use crate::Db;
use crate::analysis::{
    Dominators, MemoryEffect, Operands, Regions, Use, dead_end_blocks, dominators, predecessors,
    single_entry_regions, uses,
};
use crate::ir::opcode::Role;
use crate::ir::{Body, Convention, Flag, Function, Inst, InstId, Opcode, ValueId, ValueMap, index};

/// The destroys that free nothing, since a value or a place in memory holds the same objects.
pub(super) fn harmless_destroys(
    db: &dyn Db,
    function: Function<'_>,
    keepers: &Keepers,
) -> Vec<InstId> {
    let mut harmless = keepers.outlasted.clone();
    if !keepers.stores.is_empty() {
        Memory::of(db, function).sweep(db, function, &keepers.stores, &mut harmless);
    }
    function.body(db).insts().filter(|&inst| harmless.contains(index(inst))).collect()
}

/// The greatest positions, among the [`Regions`], of what may have run on the way to a point.
#[derive(Clone, Copy, Default)]
struct Latest {
    /// Of an instruction that may write to any memory, or of a loop.
    write: Option<u32>,
    loop_header: Option<u32>,
}

struct Memory<'db> {
    body: &'db Body,
    regions: &'db Regions,
    tree: &'db Dominators,
    /// For an address that no callee or `deinit` can know, an index into `writers`.
    private: ValueMap<usize>,
    /// The positions, in order, of the instructions that may take from or replace such memory.
    writers: Vec<Vec<u32>>,
}

impl<'db> Memory<'db> {
    fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (header, body) = (function.header(db), function.body(db));
        let mut memory = Memory {
            body,
            regions: single_entry_regions(db, function),
            tree: dominators(db, function),
            private: ValueMap::new(),
            writers: Vec::new(),
        };
        let params =
            header.signature(db).into_iter().flat_map(|it| it.arguments(header.opaque_values));
        let exclusive = body.arguments().iter().zip(params).filter(|(_, param)| {
            matches!(param.convention, Convention::Inout | Convention::In | Convention::Out)
        });
        let stack = body.insts_with(Opcode::AllocStack).filter_map(|inst| body.result(inst));
        for root in exclusive.map(|(&argument, _)| argument).chain(stack) {
            memory.add_if_private(db, function, root);
        }
        memory
    }

    fn add_if_private(&mut self, db: &dyn Db, function: Function<'_>, root: ValueId) {
        let (body, uses, operands) = (self.body, uses(db, function), Operands::of(db, function));
        let mut addresses = vec![root];
        let mut writers = Vec::new();
        let mut next = 0;
        while let Some(&address) = addresses.get(next) {
            next += 1;
            for &operand in uses.of(address) {
                let Use { inst, .. } = operand;
                let opcode = body[inst].opcode();
                let is_scoped = matches!(opcode, Opcode::PartialApply | Opcode::BeginApply);
                match operands.effect(operand) {
                    _ if is_scoped || opcode == Opcode::MarkFunctionEscape => return,
                    MemoryEffect::Escape => return,
                    MemoryEffect::Project if operand.operand() > 0 => return,
                    MemoryEffect::Project => addresses.extend(body.result(inst)),
                    MemoryEffect::Read if opcode.role(operand.operand()) == Role::Passed => {
                        continue;
                    }
                    _ => {}
                }
                if may_write(&body[inst]) {
                    writers.extend(self.regions.position(body, inst));
                }
            }
        }
        writers.sort_unstable();
        self.private.extend(addresses.into_iter().map(|address| (address, self.writers.len())));
        self.writers.push(writers);
    }

    /// Goes through the function once, and adds each destroy that one of its stores makes harmless.
    fn sweep(
        &self,
        db: &dyn Db,
        function: Function<'_>,
        stores: &[(InstId, InstId)],
        harmless: &mut FixedBitSet,
    ) {
        let (body, dead_ends) = (self.body, dead_end_blocks(db, function));
        let predecessors = predecessors(db, function);
        let mut at_end = vec![Latest::default(); body.blocks().len()];
        for &block in self.regions.blocks().iter().filter(|&&block| !dead_ends.contains(block)) {
            let start = self.regions.span(block).start;
            let mut latest = Latest::default();
            for &from in predecessors.of(block) {
                let header = (self.regions.span(from).next() >= Some(start)).then_some(start);
                latest.write = latest.write.max(at_end[index(from)].write).max(header);
                latest.loop_header =
                    latest.loop_header.max(at_end[index(from)].loop_header).max(header);
            }
            for (position, inst) in (start..).zip(body.insts_of(block)) {
                if body[inst].opcode() == Opcode::DestroyValue {
                    let rest = &stores[stores.partition_point(|&(destroy, _)| destroy < inst)..];
                    let mut own = rest.iter().take_while(|&&(destroy, _)| destroy == inst);
                    if own.any(|&(_, store)| self.lasts(store, inst, latest)) {
                        harmless.insert(index(inst));
                    }
                }
                if may_write(&body[inst]) && !harmless.contains(index(inst)) {
                    latest.write = Some(position);
                }
            }
            at_end[index(block)] = latest;
        }
    }

    fn lasts(&self, store: InstId, destroy: InstId, latest: Latest) -> bool {
        let body = self.body;
        let (from, to) = (self.regions.position(body, store), self.regions.position(body, destroy));
        let address = body[store].as_transfer().map(|it| it.destination);
        let is_untouched = address.and_then(|it| self.private.get(it)).is_some_and(|&memory| {
            let writers = &self.writers[memory];
            let next = writers.get(writers.partition_point(|&writer| Some(writer) <= from));
            latest.loop_header <= from && next.is_none_or(|&writer| Some(writer) > to)
        });
        self.tree.precedes(body, store, destroy) && (latest.write <= from || is_untouched)
    }
}

/// Whether an instruction may take a value out of initialized memory, or run code that could.
fn may_write(inst: &Inst) -> bool {
    use Opcode::*;
    match inst.opcode() {
        Store => inst.has(Flag::Assign),
        Load => inst.has(Flag::Take),
        CopyAddr | ExplicitCopyAddr => inst.has(Flag::Take) || !inst.has(Flag::Init),
        CopyValue | ExplicitCopyValue | MoveValue | LoadBorrow | EndBorrow | DebugValue
        | FixLifetime | ClassMethod | ProjectBox | SelectEnum | SelectEnumAddr | SwitchEnumAddr
        | InjectEnumAddr => false,
        UncheckedTakeEnumDataAddr
        | DeinitExistentialAddr
        | AwaitAsyncContinuation
        | Builtin
        | Yield => true,
        opcode => !opcode.row().roles.iter().all(|role| {
            use Role::*;
            matches!(role, Trivial | Ignore | Forward | Extract | Interior | Borrow | Bits | Phi)
        }),
    }
}
