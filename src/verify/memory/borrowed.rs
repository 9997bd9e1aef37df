//! The rules of memory that is borrowed, and so must not change:
//!
//! 1. nothing writes to the address of a `load_borrow` or `store_borrow` while its scope, or a
//!    reborrow of it, is open;
//! 2. a `store_borrow` goes to a stack slot that is used for nothing else;
//! 3. nothing writes to an `@in_guaranteed` argument, or to an existential that is opened to be
//!    read.
//!
//! As in Swift, the first rule is about writes to the very same field, and a `begin_access` that
//! may write stands for all that happens under it.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::{Borrows, MemoryEffect, Use, uses};
use crate::ir::{Convention, Flag, Inst, InstId, Opcode, ValueDef, ValueId, index};
use crate::verify::checker::Checker;
use crate::verify::flow::{Action, Fault, Script};

pub(in crate::verify) fn check(checker: &Checker<'_>) {
    check_immutable_addresses(checker);
    let body = checker.body;
    let is_borrow = |&inst: &InstId| match body[inst].opcode() {
        Opcode::LoadBorrow => !body[inst].has(Flag::Unchecked),
        opcode => opcode == Opcode::StoreBorrow,
    };
    let borrows: Vec<InstId> = body.insts().filter(is_borrow).collect();
    if !borrows.is_empty() {
        check_destinations(checker, &borrows);
        check_scopes(checker, &borrows);
    }
}

/// Whether a use of an address may change what is there.
fn is_write(checker: &Checker<'_>, operand: Use) -> bool {
    use MemoryEffect::{Assign, Init, Modify, Take};
    let inst = &checker.body[operand.inst];
    match inst.opcode() {
        Opcode::BeginAccess => !inst.has(Flag::Read),
        Opcode::PartialApply if checker.operands.convention(operand) == Some(Convention::In) => {
            true
        }
        Opcode::UncheckedTakeEnumDataAddr => destroys_tag(checker, inst),
        Opcode::OpenExistentialAddr => !is_opened_immutably(checker, inst),
        _ => matches!(checker.operands.effect(operand), Take | Init | Assign | Modify),
    }
}

/// Whether projecting a payload clears the tag that an enum keeps in its spare bits. Only a loadable
/// enum with several payloads does so, and none whose payloads are generic is known to be one.
pub(super) fn destroys_tag(checker: &Checker<'_>, projection: &Inst) -> bool {
    let ty = checker.body.ty(projection.operand()).ty;
    let Some(decl) = checker.types.decl(ty) else { return false };
    let payloads = || decl.cases.iter().filter_map(|case| case.payload);
    payloads().nth(1).is_some()
        && !payloads().any(|payload| payload.summary(checker.db).has_param)
        && checker.types.is_address_only(ty) == Some(false)
}

fn is_opened_immutably(checker: &Checker<'_>, open: &Inst) -> bool {
    open.word().is_some_and(|it| it.as_str(checker.db) == "immutable_access")
}

fn check_immutable_addresses(checker: &Checker<'_>) {
    let body = checker.body;
    for (argument, convention) in checker.arguments() {
        if convention == Convention::InGuaranteed && body.ty(argument).is_address {
            forbid_writes(checker, argument, "`@in_guaranteed`");
        }
    }
    for open in body.insts_with(Opcode::OpenExistentialAddr) {
        if let Some(opened) =
            body.result(open).filter(|_| is_opened_immutably(checker, &body[open]))
        {
            forbid_writes(checker, opened, "opened with `immutable_access`");
        }
    }
}

/// Reports a write to an address or to a part of it. `why` completes "which is".
fn forbid_writes(checker: &Checker<'_>, root: ValueId, why: &str) {
    use Opcode::*;
    let (body, uses) = (checker.body, uses(checker.db, checker.function));
    let mut pending = SmallVec::<[ValueId; 4]>::from_elem(root, 1);
    while let Some(address) = pending.pop() {
        for &operand in uses.of(address) {
            match body[operand.inst].opcode() {
                // A closure captures by this convention also what it only reads.
                _ if checker.operands.convention(operand) == Some(Convention::InoutAliasable) => {}
                Load
                | Store
                | CopyAddr
                | DestroyAddr
                | Apply
                | TryApply
                | BeginAccess
                | InjectEnumAddr
                | UncheckedTakeEnumDataAddr
                    if is_write(checker, operand) =>
                {
                    let name = checker.name(operand.inst);
                    let message = format!("`{name}` changes `{{value}}`, which is {why}");
                    checker.report_once(root, || checker.value_error(operand.inst, root, message));
                }
                StructElementAddr | TupleElementAddr | UncheckedTakeEnumDataAddr => {
                    pending.extend(body.result(operand.inst))
                }
                _ => {}
            }
        }
    }
}

fn check_destinations(checker: &Checker<'_>, borrows: &[InstId]) {
    let (body, uses) = (checker.body, uses(checker.db, checker.function));
    let mut seen = FxHashSet::default();
    for &store in borrows {
        let destination = body[store].as_transfer().map(|ends| ends.destination);
        let Some(address) = destination.filter(|&it| seen.insert(it)) else { continue };
        let marked = body.defined_by(address, Opcode::MarkUnresolvedNonCopyableValue);
        let slot = marked.map_or(address, |mark| mark.operand());
        let is_foreign = |it: &&Use| {
            !matches!(
                body[it.inst].opcode(),
                Opcode::StoreBorrow | Opcode::DeallocStack | Opcode::DebugValue
            )
        };
        if body.defined_by(slot, Opcode::AllocStack).is_none() {
            let message =
                "`store_borrow` needs the result of an `alloc_stack`, which `{value}` is not";
            checker.report(checker.value_error(store, address, message));
        } else if let Some(other) = uses.of(address).iter().find(is_foreign) {
            let error = checker.error(
                other.inst,
                "`{value}` may only be used through the result of its `store_borrow`",
            );
            checker
                .report(error.with_value(address).with_label(body.origin(store), "that is here"));
        }
    }
}

/// What a value refers to.
#[derive(Clone, Copy)]
struct Path {
    /// The first value that refers to the same object or field.
    first: ValueId,
    /// Whether writes through it go unchecked: it is under an access, or in a `let`.
    is_exempt: bool,
}

/// The path of each value.
fn paths(checker: &Checker<'_>) -> Vec<Path> {
    use Opcode::*;
    let body = checker.body;
    let mut paths: Vec<Path> =
        body.values().map(|first| Path { first, is_exempt: false }).collect();
    let mut known = FxHashMap::default();
    for id in checker.insts_in_order() {
        let (inst, Some(result)) = (&body[id], body.result(id)) else { continue };
        let whole = inst.operands().first().map(|&whole| (whole, paths[index(whole)]));
        let mut part_of = |whole: Option<ValueId>| {
            let name = inst.member().or(inst.symbol());
            *known.entry((whole, inst.opcode(), name, inst.index())).or_insert(result)
        };
        let first = match (inst.opcode(), whole) {
            (GlobalAddr, _) => part_of(None),
            (BeginAccess | BeginBorrow | CopyValue | MoveValue | Upcast, Some((_, path))) => {
                path.first
            }
            (
                StructElementAddr | TupleElementAddr | RefElementAddr | RefTailAddr | ProjectBox
                | PointerToAddress,
                Some((_, path)),
            ) => part_of(Some(path.first)),
            _ => result,
        };
        let is_exempt = match (inst.opcode(), whole) {
            (BeginAccess, _) => true,
            (GlobalAddr, _) => {
                inst.symbol().and_then(|it| checker.db.global(it)).is_none_or(|it| it.is_let)
            }
            (RefElementAddr, Some((object, _))) => {
                let field =
                    inst.member().and_then(|it| checker.types.field(body.ty(object).ty, it));
                field.is_none_or(|(_, field)| field.is_let)
            }
            (_, whole) => whole.is_some_and(|(it, path)| path.is_exempt && body.ty(it).is_address),
        };
        paths[index(result)] = Path { first, is_exempt };
    }
    paths
}

/// What happens to one path.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Borrowed {
    scopes: Vec<ValueId>,
    writes: Vec<InstId>,
}

/// Gives each scope a bit for each path that it borrows from, those of one path in a row, and has
/// each write need the bits of its path clear.
fn check_scopes(checker: &Checker<'_>, borrows: &[InstId]) {
    let (body, paths) = (checker.body, paths(checker));
    let mut groups: FxHashMap<ValueId, Borrowed> = FxHashMap::default();
    for &borrow in borrows {
        let address = body[borrow].operands()[body[borrow].operands().len() - 1];
        groups.entry(paths[index(address)].first).or_default().scopes.extend(body.result(borrow));
    }
    let (uses, mut boxes) = (uses(checker.db, checker.function), FxHashSet::default());
    for address in body.values().filter(|&it| body.ty(it).is_address && !paths[index(it)].is_exempt)
    {
        let Some(Borrowed { writes, .. }) = groups.get_mut(&paths[index(address)].first) else {
            continue;
        };
        let direct = uses.of(address).iter().filter(|&&it| is_write(checker, it));
        let of_box = body
            .defined_by(address, Opcode::ProjectBox)
            .filter(|it| boxes.insert(it.operand()))
            .map_or(&[][..], |it| uses.of(it.operand()));
        let destroys = of_box.iter().filter(|it| body[it.inst].opcode() == Opcode::DestroyValue);
        writes.extend(direct.chain(destroys).map(|it| it.inst).filter(|&inst| {
            body[inst].opcode() == Opcode::StoreBorrow
                || checker.is_on_a_way_out(body.block_of(inst))
        }));
    }
    let mut groups = Vec::from_iter(groups.into_values().filter(|it| !it.writes.is_empty()));
    groups.sort_unstable();
    let (mut script, mut scopes, mut boundaries) =
        (Script::with_capacity(0), Vec::new(), Vec::new());
    for Borrowed { scopes: opened, writes } in groups {
        let start = scopes.len() as u32;
        add_scopes(checker, opened, &mut scopes, &mut boundaries);
        writes
            .into_iter()
            .for_each(|it| script.push(it, Action::NeedClear, start..scopes.len() as u32, ()));
    }
    boundaries.sort_by_key(|&(_, action, _)| action == Action::Set);
    boundaries
        .into_iter()
        .for_each(|(inst, action, bit)| script.push(inst, action, bit..bit + 1, ()));
    script.sort();
    script.run(checker, |fault, bit| {
        let (Fault::Unmet(write), scope) = (fault, scopes[bit as usize]) else { return };
        let message =
            format!("`{}` changes memory while `{{value}}` borrows it", checker.name(write.inst));
        checker.report_once(scope, || checker.value_error(write.inst, scope, message));
    });
}

/// Adds scopes and their reborrows to a list, and notes where the bit of each is set and cleared.
fn add_scopes(
    checker: &Checker<'_>,
    mut pending: Vec<ValueId>,
    scopes: &mut Vec<ValueId>,
    boundaries: &mut Vec<(InstId, Action, u32)>,
) {
    let (body, borrows) = (checker.body, Borrows::of(checker.db, checker.function));
    let mut phis = FxHashSet::default();
    while let Some(scope) = pending.pop() {
        let bit = scopes.len() as u32;
        scopes.push(scope);
        match body[scope].def() {
            ValueDef::Param(block, _) => {
                let branches = checker.predecessors.of(block).iter().map(|&it| checker.last(it));
                boundaries.extend(branches.map(|branch| (branch, Action::Set, bit)));
            }
            _ => boundaries.extend(body.defining_inst(scope).map(|it| (it, Action::Set, bit))),
        }
        for end in borrows.scope_ends(scope) {
            boundaries.push((end.inst, Action::Clear, bit));
            pending.extend(end.phi(body).filter(|&phi| phis.insert(phi)));
        }
    }
}
