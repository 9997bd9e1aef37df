//! Removes the instructions and the parameters of blocks that no effect depends on.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::fold::closure_maker;
use crate::Db;
use crate::ir::{
    BlockId, Editor, Flag, Inst, InstId, Opcode, Projection, Trait, ValueDef, ValueId, index,
};
use crate::transform::ownership::counts::{is_uncounted, release, retain};

pub(super) fn remove(editor: &mut Editor<'_>) {
    let db = editor.db();
    let blocks: Vec<BlockId> = editor.blocks().collect();
    let insts: Vec<InstId> = blocks.iter().flat_map(|&block| editor.insts_of(block)).collect();
    insts.iter().for_each(|&inst| editor.resolve_operands(inst));
    let (mut pending, mut closure_counts) = (Vec::new(), Vec::new());
    let mut incoming: FxHashMap<ValueId, Vec<ValueId>> = FxHashMap::default();
    for &id in &insts {
        let inst = &editor[id];
        if let Some((closure, captures)) = counted_closure(editor, inst) {
            pending.extend(&captures);
            closure_counts.push((id, closure, captures));
        } else if !is_removable(db, inst)
            && !matches!(inst.opcode(), Opcode::Branch | Opcode::DebugValue)
        {
            pending.extend(inst.operands());
        }
        for target in inst.targets() {
            let params = editor.params(target.block);
            params
                .iter()
                .zip(target.args)
                .for_each(|(&to, &from)| incoming.entry(to).or_default().push(from));
            // Only a `br` can do without an argument.
            if inst.opcode() != Opcode::Branch {
                pending.extend(params);
            }
        }
    }
    pending.extend(blocks.first().into_iter().flat_map(|&entry| editor.params(entry)));
    let mut live = FixedBitSet::new();
    mark(editor, &incoming, &mut live, pending);
    // A closure that is only counted goes, and its captures are counted in its stead.
    let mut needed = Vec::new();
    for (id, closure, captures) in closure_counts {
        if live.contains(index(closure)) {
            needed.push(editor[id].operand());
            continue;
        }
        let count = if editor[id].opcode().has(Trait::Copies) { retain } else { release };
        captures.into_iter().for_each(|capture| count(&mut editor.before(id), capture));
        editor.remove(id);
    }
    mark(editor, &incoming, &mut live, needed);
    let is_live = |value: ValueId| live.contains(index(value));
    for id in insts {
        let inst = &editor[id];
        let is_dead = match inst.opcode() {
            Opcode::DebugValue => !is_live(inst.operand()),
            _ => !editor.results(id).any(is_live) && is_removable(db, inst),
        };
        if is_dead {
            editor.remove(id);
        } else if let Some(target) =
            { inst.targets().next() }.filter(|_| inst.opcode() == Opcode::Branch)
        {
            let pairs = editor.params(target.block).iter().zip(target.args);
            let args: Vec<ValueId> = pairs.filter(|it| is_live(*it.0)).map(|it| *it.1).collect();
            if args.len() < target.args.len() {
                let block = target.block;
                editor.inst_mut(id).retarget(0, block, &args);
            }
        }
    }
    for block in blocks {
        if !editor.params(block).iter().all(|&param| is_live(param)) {
            editor.retain_params(block, is_live);
        }
    }
}

fn mark(
    editor: &Editor<'_>,
    incoming: &FxHashMap<ValueId, Vec<ValueId>>,
    live: &mut FixedBitSet,
    mut pending: Vec<ValueId>,
) {
    while let Some(value) = pending.pop() {
        if !live.contains(index(value)) {
            live.grow_and_insert(index(value));
            match editor[value].def() {
                ValueDef::Result(inst, _) => pending.extend(editor[inst].operands()),
                _ => pending.extend(incoming.get(&value).into_iter().flatten()),
            }
        }
    }
}

/// The closure that a retain or a release is about, with the objects that it owns, if those could
/// be counted in its stead.
fn counted_closure(editor: &Editor<'_>, count: &Inst) -> Option<(ValueId, Vec<ValueId>)> {
    if !matches!(count.opcode(), Opcode::StrongRetain | Opcode::StrongRelease) {
        return None;
    }
    let (db, (closure, maker)) = (editor.db(), closure_maker(editor, count.operand())?);
    let is_owner =
        !editor.ty(count.operand()).ty.as_function(db)?.is_noescape && !maker.has(Flag::OnStack);
    let call = match maker.opcode() {
        Opcode::PartialApply if is_owner => maker.as_call()?,
        _ => return None,
    };
    let params = editor.ty(call.callee()).ty.as_function(db)?.params.iter().rev();
    let owned = call.args().iter().rev().zip(params).filter(|it| !it.1.convention.is_inout());
    let mut owned: Vec<ValueId> = owned.map(|it| *it.0).chain([call.callee()]).collect();
    owned.reverse();
    owned.retain(|&it| editor.ty(it).is_address || !is_uncounted(editor.types(), editor.ty(it).ty));
    let is_plain = |&value: &ValueId| {
        let ty = editor.ty(value);
        !ty.is_address && editor.types().is_noncopyable(ty.ty) == Some(false)
    };
    owned.iter().all(is_plain).then_some((closure, owned))
}

/// Whether an instruction only computes its results. A closure takes over its captures, but one that
/// is never released has no more effect than that they are not.
fn is_removable(db: &dyn Db, inst: &Inst) -> bool {
    use Opcode::*;
    let opcode = inst.opcode();
    match opcode {
        IntegerLiteral | FloatLiteral | StringLiteral | FunctionRef | GlobalAddr | Metatype
        | ValueMetatype | Load | SelectEnum | AddressToPointer | PointerToAddress
        | IndexRawPointer | WitnessMethod => true,
        PartialApply => !inst.has(Flag::OnStack),
        Builtin => {
            inst.builtin(db).is_some_and(|it| it.signature().is_overloaded() || it.is_conversion())
        }
        InitEnumDataAddr | UncheckedTakeEnumDataAddr => false,
        _ => {
            use Projection::{BoxField, ClassField, Element, Field, Offset, Payload, RefCast};
            [Trait::Aggregates, Trait::ConvertsFunction, Trait::LooksUpMethod]
                .iter()
                .any(|&it| opcode.has(it))
                || matches!(
                    opcode.projection(),
                    Some(Field | Element | Payload | Offset | RefCast | BoxField | ClassField)
                )
        }
    }
}
