//! `promote-slots`: puts stack slots into SSA values, field by field.
//!
//! Each leaf of a slot's type is a variable of its own. Parameters go to the iterated dominance
//! frontier of its stores, and one walk of the dominator tree renames all variables, as Cytron and
//! others do it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Outcome;
use crate::Db;
use crate::analysis::dataflow::dominance_frontiers;
use crate::analysis::{Use, Uses, dominators, uses};
use crate::ir::{
    BlockId, Body, Cursor, Editor, Function, Immediate, Inst, InstId, Name, Opcode, Ownership, Ty,
    TypeEnv, ValueId,
};
use crate::limits::effort;

/// Replaces each `alloc_stack` that is only loaded and stored, as a whole or in parts, by values.
///
/// A function with ownership stays as it is.
#[salsa::tracked]
pub fn promote_slots<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "promote_slots");
    Outcome::ok(promoted(db, function).map_or(function, Editor::finish))
}

/// The rewritten function, if it has a slot to promote.
pub(crate) fn promoted<'db>(db: &'db dyn Db, function: Function<'db>) -> Option<Editor<'db>> {
    let body = function.body(db);
    (body.has(Opcode::AllocStack) && !function.header(db).is_ossa).then_some(())?;
    let mut plan = Plan::default();
    let (types, uses) = (TypeEnv::of(db, function), uses(db, function));
    for slot in body.insts_with(Opcode::AllocStack) {
        let (nodes, mut found) = (plan.nodes.len(), Vec::new());
        match plan.add_slot(&types, body, uses, slot, &mut found) {
            Some(()) => plan.accesses.extend(found),
            None => plan.nodes.truncate(nodes),
        }
    }
    if plan.accesses.is_empty() {
        return None;
    }
    let current = vec![None; plan.nodes.len()];
    let mut renamer =
        Renamer { editor: Editor::new(db, function), plan: &plan, current, trail: Vec::new() };
    renamer.run(function);
    Some(renamer.editor)
}

/// A slot or a part of it. One without children is a variable.
struct Node {
    ty: Ty,
    children: Range<usize>,
    /// The block of the slot's allocation.
    home: BlockId,
}

/// What an instruction does to a node.
#[derive(Clone, Copy)]
enum Access {
    /// Nothing that is left to do.
    Nothing,
    Load(usize),
    Store(usize),
    /// It makes an enum of the payload that has been put into another node, if the case has one.
    Inject(usize, Option<usize>),
    /// It shows the payload of an enum in another node.
    Take(usize, usize),
}

#[derive(Default)]
struct Plan {
    nodes: Vec<Node>,
    accesses: FxHashMap<InstId, Access>,
}

impl Plan {
    /// Adds the tree of a type, unless that is too large.
    fn add_tree(&mut self, types: &TypeEnv<'_>, ty: Ty, home: BlockId) -> Option<usize> {
        let root = self.nodes.len();
        self.nodes.push(Node { ty, children: 0..0, home });
        let mut next = root;
        while let Some(ty) = self.nodes.get(next).map(|node| node.ty) {
            let is_class = types.decl(ty).is_some_and(|it| it.is_class());
            let (parts, start) = (types.parts(ty).filter(|_| !is_class), self.nodes.len());
            self.nodes.extend(parts.into_iter().flatten().map(|it| Node {
                ty: it.ty,
                children: 0..0,
                home,
            }));
            self.nodes[next].children = start..self.nodes.len();
            if self.nodes.len() - root > effort::PROMOTED_PARTS {
                return None;
            }
            next += 1;
        }
        Some(root)
    }

    /// Lists the accesses to a slot, unless one of them needs memory.
    fn add_slot(
        &mut self,
        types: &TypeEnv<'_>,
        body: &Body,
        uses: &Uses,
        slot: InstId,
        found: &mut Vec<(InstId, Access)>,
    ) -> Option<()> {
        let (address, home) = (body.result(slot)?, body.block_of(slot));
        let mut payloads: FxHashMap<(usize, Name), usize> = FxHashMap::default();
        let mut pending = vec![(address, self.add_tree(types, body.ty(address).ty, home)?, true)];
        found.push((slot, Access::Nothing));
        while let Some((address, node, may_write)) = pending.pop() {
            for &at in uses.of(address) {
                let (inst, ty) = (&body[at.inst], self.nodes[node].ty);
                let mut payload = |plan: &mut Plan| {
                    let key = (node, inst.member()?);
                    if let Some(&known) = payloads.get(&key) {
                        return Some(known);
                    }
                    let ty = types.payload(ty, types.case(ty, key.1)?.1)?;
                    Some(*payloads.entry(key).or_insert(plan.add_tree(types, ty, home)?))
                };
                let mut follow = |node: usize, may_write: bool| {
                    pending.push((body.result(at.inst)?, node, may_write));
                    Some(Access::Nothing)
                };
                let mut children = self.nodes[node].children.clone();
                let access = match inst.opcode() {
                    Opcode::Load => Access::Load(node),
                    Opcode::Store if may_write && Use::is_destination(at, body) => {
                        Access::Store(node)
                    }
                    Opcode::DeallocStack | Opcode::DebugValue => Access::Nothing,
                    Opcode::TupleElementAddr => follow(children.nth(inst.index()?)?, may_write)?,
                    Opcode::StructElementAddr => {
                        follow(children.nth(types.field(ty, inst.member()?)?.0)?, may_write)?
                    }
                    Opcode::InitEnumDataAddr if may_write => follow(payload(self)?, true)?,
                    Opcode::InjectEnumAddr if may_write => {
                        match types.case(ty, inst.member()?)?.1.payload {
                            Some(_) => Access::Inject(node, Some(payload(self)?)),
                            None => Access::Inject(node, None),
                        }
                    }
                    // A store through it would change the enum too.
                    Opcode::UncheckedTakeEnumDataAddr => {
                        let copy = self.add_tree(types, body.ty(body.result(at.inst)?).ty, home)?;
                        follow(copy, false)?;
                        Access::Take(node, copy)
                    }
                    _ => return None,
                };
                found.push((at.inst, access));
            }
        }
        Some(())
    }

    fn for_each_leaf(&self, node: usize, visit: &mut impl FnMut(usize)) {
        match self.nodes[node].children.clone() {
            children if children.is_empty() => visit(node),
            children => children.for_each(|child| self.for_each_leaf(child, visit)),
        }
    }
}

struct Renamer<'a, 'db> {
    editor: Editor<'db>,
    plan: &'a Plan,
    /// The value of each variable, if it has been given one.
    current: Vec<Option<ValueId>>,
    /// Each change of a variable, with the value before it.
    trail: Vec<(usize, Option<ValueId>)>,
}

impl<'db> Renamer<'_, 'db> {
    fn run(&mut self, function: Function<'db>) {
        let db = self.editor.db();
        let (body, tree) = (function.body(db), dominators(db, function));
        let joins = self.joins(function);
        let (mut blocks, unreachable): (Vec<BlockId>, Vec<BlockId>) =
            body.blocks().partition(|&it| tree.preorder(it).is_some());
        unreachable.into_iter().for_each(|block| self.editor.remove_block(block));
        blocks.sort_unstable_by_key(|&block| tree.preorder(block));
        // Edges are split first, while each block has only the parameters that its edges fill.
        let mut exits: FxHashMap<BlockId, Vec<InstId>> = FxHashMap::default();
        for (block, last) in blocks.iter().filter_map(|&it| Some((it, body.terminator(it)?))) {
            for (edge, _) in
                body.successors(block).enumerate().filter(|it| joins.contains_key(&it.1))
            {
                let branch = match body[last].opcode() {
                    Opcode::Branch => Some(last),
                    _ => {
                        self.editor.split_edge(last, edge).and_then(|it| self.editor.terminator(it))
                    }
                };
                exits.entry(block).or_default().extend(branch);
            }
        }
        let mut open: Vec<(BlockId, usize)> = Vec::new();
        for block in blocks {
            while let Some((_, length)) =
                open.pop_if(|&mut (above, _)| !tree.dominates(above, block))
            {
                self.trail.drain(length..).rev().for_each(|(leaf, old)| self.current[leaf] = old);
            }
            open.push((block, self.trail.len()));
            for &leaf in joins.get(&block).into_iter().flatten() {
                let param = self.editor.add_param(
                    block,
                    self.plan.nodes[leaf].ty.object(),
                    Ownership::None,
                );
                self.set(leaf, param);
            }
            body.insts_of(block).for_each(|inst| _ = self.rewrite(body, inst));
            for branch in exits.remove(&block).into_iter().flatten() {
                let Some(to) = self.editor[branch].targets().next().map(|it| it.block) else {
                    continue;
                };
                let mut args = self.editor[branch].operands().to_vec();
                args.extend(joins[&to].iter().map(|&leaf| self.read(branch, leaf)));
                self.editor.inst_mut(branch).retarget(0, to, &args);
            }
        }
    }

    /// The variables that need a parameter in each block.
    fn joins(&self, function: Function<'db>) -> FxHashMap<BlockId, Vec<usize>> {
        let (db, plan) = (self.editor.db(), self.plan);
        let (body, tree) = (function.body(db), dominators(db, function));
        let mut stores = vec![Vec::new(); plan.nodes.len()];
        for (&inst, access) in &plan.accesses {
            if let Access::Store(node) | Access::Inject(node, _) | Access::Take(_, node) = *access
                && body.block_of(inst) != plan.nodes[node].home
            {
                plan.for_each_leaf(node, &mut |leaf| {
                    stores[leaf].extend(tree.preorder(body.block_of(inst)))
                });
            }
        }
        let mut joins: FxHashMap<BlockId, Vec<usize>> = FxHashMap::default();
        for (leaf, keys) in stores.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            let within = tree.strictly_dominated(plan.nodes[leaf].home);
            for block in dominance_frontiers(db, function).iterated(keys, &within) {
                joins.entry(block).or_default().push(leaf);
            }
        }
        joins
    }

    fn rewrite(&mut self, body: &Body, id: InstId) -> Option<()> {
        let (inst, access) = (&body[id], *self.plan.accesses.get(&id)?);
        let case = inst.member().map(Immediate::Member);
        match access {
            Access::Nothing => {}
            Access::Load(node) => {
                let value = self.read(id, node);
                self.editor.replace_uses(body.result(id)?, value);
            }
            Access::Store(node) => self.write(id, node, inst.as_store()?.source),
            Access::Inject(node, payload) => {
                let payload = payload.map(|it| self.read(id, it));
                let ty = Immediate::Type(self.plan.nodes[node].ty.object());
                let value =
                    self.at(id).value(Inst::new(Opcode::Enum, payload).with(ty).with(case?));
                self.write(id, node, value);
            }
            Access::Take(node, copy) => {
                let whole = self.read(id, node);
                let payload =
                    self.at(id).value(Inst::new(Opcode::UncheckedEnumData, [whole]).with(case?));
                self.write(id, copy, payload);
            }
        }

        self.editor.remove(id);
        Some(())
    }

    fn at(&mut self, inst: InstId) -> Cursor<'_, 'db> {
        self.editor.before(inst)
    }

    fn set(&mut self, leaf: usize, value: ValueId) {
        self.trail.push((leaf, self.current[leaf].replace(value)));
    }

    fn read(&mut self, at: InstId, node: usize) -> ValueId {
        let Node { ty, ref children, .. } = self.plan.nodes[node];
        // A type without fields has one value, which need not have been stored.
        let is_empty = || {
            self.editor.types().parts(ty).is_some_and(|it| it.is_empty())
                && self.editor.types().is_trivial(ty) == Some(true)
        };
        match self.current[node] {
            Some(value) => value,
            None if children.is_empty() && !is_empty() => self.editor.undef(ty.object()),
            None => {
                let parts: Vec<ValueId> =
                    children.clone().map(|child| self.read(at, child)).collect();
                self.at(at).aggregate(ty, &parts)
            }
        }
    }

    fn write(&mut self, at: InstId, node: usize, value: ValueId) {
        let children = self.plan.nodes[node].children.clone();
        if children.is_empty() {
            self.set(node, value);
        }
        for (index, child) in children.enumerate() {
            let part = self.at(at).project(value, index);
            self.write(at, child, part);
        }
    }
}
