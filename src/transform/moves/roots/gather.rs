//! Finds the roots, and records their events while their views are walked.

use std::cell::OnceCell;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::ScopeLoan;
use super::payloads::Opening;
use super::undeclared::NamedFields;
use super::{
    Action, Consumer, Event, EventPoint, Lender, PartId, Reason, Refusal, Root, RootKind,
    Selection, Source,
};
use crate::analysis::{
    AccessPaths, Borrows, Dominators, Operands, Ownerships, Use, Uses, access_paths, dominators,
    ownership, rpo, uses,
};
use crate::ir::opcode::Trait;
use crate::ir::{
    Body, Function, Inst, InstId, Name, Opcode, Ownership, Projection, Ty, TypeEnv, ValueId, index,
};
use crate::{Db, limits};

/// Whether an instruction asks for its operand to be checked.
pub(crate) fn is_mark(inst: &Inst) -> bool {
    inst.as_noncopyable_mark().is_some()
}

/// The type that an instruction copies without the source asking for it.
pub(crate) fn copied_type(body: &Body, inst: InstId) -> Option<Ty> {
    let data = &body[inst];
    let source = match data.opcode() {
        Opcode::MarkUnresolvedMoveAddr => data.as_transfer()?.source,
        _ => data.copied()?,
    };
    Some(body.ty(source).ty)
}

/// Whether an instruction copies memory that is `@moveOnly` under the plain type that it names.
/// As in Swift that consumes the value, though loading it there would not.
pub(super) fn copies_unwrapped_memory(body: &Body, inst: InstId) -> bool {
    let source =
        body[inst].as_transfer().filter(|_| copied_type(body, inst).is_some()).map(|it| it.source);
    source.is_some_and(|it| body.defined_by(it, Opcode::MoveOnlyWrapperToCopyableAddr).is_some())
}

/// Whether an instruction is a mark that lets its value be used but not consumed.
pub(super) fn is_lending_mark(inst: &Inst) -> bool {
    inst.as_noncopyable_mark().is_some_and(|mark| !mark.is_consumable)
}

/// A value that stands for a part of a root.
#[derive(Clone)]
pub(super) struct View {
    pub root: usize,
    pub value: ValueId,
    pub path: PartId,
    pub lender: Option<Lender>,
    /// Whether it lies within an existential that was opened only to be read.
    pub is_in_immutable_opening: bool,
    /// The innermost borrow or access.
    pub scope: Option<Rc<Scope>>,
    pub source: Option<Source>,
}

impl View {
    /// The same part as another value.
    pub fn renamed(&self, value: ValueId) -> View {
        View { value, ..self.clone() }
    }
}

/// A stretch of code in which a view is valid.
pub(super) struct Scope {
    /// The first instruction in it.
    pub start: InstId,
    /// The instructions before which it ends, in ascending order.
    pub ends: Vec<InstId>,
}

pub(super) struct Gatherer<'db> {
    pub db: &'db dyn Db,
    pub function: Function<'db>,
    pub body: &'db Body,
    pub types: TypeEnv<'db>,
    pub uses: &'db Uses,
    pub ownerships: &'db Ownerships,
    pub operands: Operands<'db>,
    pub borrows: Borrows<'db>,
    pub tree: &'db Dominators,
    selection: Selection,
    named_fields: OnceCell<NamedFields>,
    pub roots: Vec<Root>,
    pub pending: Vec<View>,
    /// The instructions that leave the function.
    pub exits: Vec<InstId>,
    /// The instructions that fill, destroy and free the temporaries which stand in for a part.
    pub scaffolding: FxHashSet<InstId>,
    /// The index of each loan that lasts for a whole scope, among those of its root.
    pub scope_loans: FxHashMap<ScopeLoan, usize>,
    /// The instructions whose first operand has been visited.
    visited: FixedBitSet,
    /// The openings whose payloads are being walked, outermost first.
    pub openings: Vec<Opening>,
}

pub(super) fn roots(db: &dyn Db, function: Function<'_>, selection: Selection) -> Vec<Root> {
    let mut gatherer = Gatherer::new(db, function, selection);
    let body = gatherer.body;
    let insts = || rpo(db, function).blocks().iter().flat_map(|&block| body.insts_of(block));
    for mark in insts().filter(|&inst| is_mark(&body[inst])) {
        gatherer.follow_mark(mark);
    }
    for copy in insts().filter(|_| selection != Selection::Destructured) {
        if gatherer.must_go(copy) {
            gatherer.follow_operand_of(copy);
        }
    }
    gatherer.roots
}

impl<'db> Gatherer<'db> {
    fn new(db: &'db dyn Db, function: Function<'db>, selection: Selection) -> Self {
        let body = function.body(db);
        Gatherer {
            db,
            function,
            body,
            types: TypeEnv::of(db, function),
            uses: uses(db, function),
            ownerships: ownership(db, function),
            operands: Operands::of(db, function),
            borrows: Borrows::of(db, function),
            tree: dominators(db, function),
            selection,
            named_fields: OnceCell::new(),
            roots: Vec::new(),
            pending: Vec::new(),
            exits: body.exits().collect(),
            visited: FixedBitSet::with_capacity(body.insts().len()),
            scaffolding: FxHashSet::default(),
            scope_loans: FxHashMap::default(),
            openings: Vec::new(),
        }
    }

    /// Most roots are objects or plain slots, which never need this analysis.
    pub fn access_paths(&self) -> &'db AccessPaths {
        access_paths(self.db, self.function)
    }

    fn named_fields(&self) -> &NamedFields {
        self.named_fields.get_or_init(|| NamedFields::new(&self.types, self.body))
    }

    /// Whether an instruction is a copy that must be removed even if no mark leads to it.
    fn must_go(&self, inst: InstId) -> bool {
        let Some(ty) = copied_type(self.body, inst) else { return false };
        let copies_borrow = || {
            let paths = self.access_paths();
            let aliases =
                paths.path(self.body[inst].operand()).map_or(&[][..], |it| paths.values_at(it));
            let slot = aliases.first().map_or(&[][..], |&it| self.uses.of(it));
            slot.iter().any(|it| self.body[it.inst].opcode() == Opcode::StoreBorrow)
        };
        self.types.is_noncopyable(ty) == Some(true)
            || (copies_unwrapped_memory(self.body, inst) && copies_borrow())
    }

    fn follow_mark(&mut self, mark: InstId) {
        let is_destructuring = self.selection == Selection::Destructured;
        let (data, Some(marked)) = (&self.body[mark], self.body.result(mark)) else { return };
        let is_address = self.body.ty(marked).is_address;
        let is_variable = !is_address && !is_lending_mark(data);
        if (self.visited[index(mark)] && !is_variable) || (is_address && is_destructuring) {
            return;
        }
        if is_address && self.body.defined_by(data.operand(), Opcode::AllocStack).is_some() {
            self.start_in_memory(data.operand());
        } else if is_address {
            self.start_in_memory(marked);
        } else if is_variable || is_destructuring {
            self.start_object(marked, RootKind::Owned);
        } else {
            return self.follow_operand_of(mark);
        }
        self.walk();
        self.visited.insert(index(mark));
    }

    /// Follows whatever an instruction's first operand is a view of.
    fn follow_operand_of(&mut self, inst: InstId) {
        while !self.visited[index(inst)] {
            let mut value = self.body[inst].operand();
            while let Some(maker) = self.body.defining_inst(value).filter(|&it| self.makes_view(it))
            {
                value = self.body[maker].operand();
            }
            match self.ownerships.of(value) {
                _ if self.body.ty(value).is_address => self.start_in_memory(value),
                Ownership::Owned | Ownership::None => self.start_object(value, RootKind::Owned),
                _ => self.start_object(value, RootKind::Borrowed),
            }
            self.walk();
        }
    }

    /// Whether the walk from an instruction's operand would go on with its result.
    fn makes_view(&self, inst: InstId) -> bool {
        let data = &self.body[inst];
        let is_address = || self.body.ty(data.operand()).is_address;
        let is_borrowed = || self.ownerships.of(data.operand()) == Ownership::Guaranteed;
        let is_view = match (data.opcode(), data.opcode().projection()) {
            (Opcode::BeginBorrow | Opcode::LoadBorrow, _) => true,
            (_, Some(Projection::Access | Projection::Field | Projection::Element)) => true,
            (_, Some(Projection::Payload)) if is_address() => {
                !data.opcode().has(Trait::PreparesInit)
            }
            (_, Some(Projection::Payload))
            | (Opcode::DestructureStruct | Opcode::DestructureTuple, _) => is_borrowed(),
            _ => data.copied().is_some(),
        };
        is_view && !self.visited[index(inst)]
    }

    /// Adds a root, and returns the view of all of it.
    pub fn add_root(&mut self, value: ValueId, storage: RootKind) -> View {
        let mut root = Root::new(&self.types, value, self.body.ty(value).ty, storage);
        let ty = root.paths.ty(PartId::WHOLE);
        if self.types.decl(ty).is_none() && !self.named_fields().of(ty).is_empty() {
            root.paths.divide(&self.types, self.named_fields().of(ty));
        }
        if self.body.defined_by(value, Opcode::DropDeinit).is_some() {
            root.paths.drop_deinit(PartId::WHOLE);
        }
        self.roots.push(root);
        let root = self.roots.len() - 1;
        View {
            root,
            value,
            path: PartId::WHOLE,
            lender: None,
            is_in_immutable_opening: false,
            scope: None,
            source: None,
        }
    }

    fn walk(&mut self) {
        while let Some(view) = self.pending.pop() {
            for &operand in self.uses.of(view.value) {
                let is_known = operand.is_first() && self.visited.put(index(operand.inst));
                if self.scaffolding.contains(&operand.inst) {
                    continue;
                }
                if is_known && is_mark(&self.body[operand.inst]) {
                    self.record(&view, Action::Read, operand.inst);
                } else if self.body.ty(view.value).is_address {
                    self.visit_address(&view, operand);
                } else {
                    self.visit_object(&view, operand);
                }
            }
        }
        // A payload's own openings were made after the one that it comes from.
        while let Some(opening) = self.openings.pop() {
            self.settle(opening);
        }
    }

    pub fn record(&mut self, view: &View, action: Action, inst: InstId) -> usize {
        self.record_at(view, action, EventPoint::At(inst), inst, None)
    }

    pub fn record_at(
        &mut self,
        view: &View,
        action: Action,
        point: EventPoint,
        inst: InstId,
        since: Option<usize>,
    ) -> usize {
        let root = &mut self.roots[view.root];
        // A field without leaves of its own must not fill or empty those that it shares.
        let is_write =
            action.is_fill() || (matches!(action, Action::Destroy(_)) && root.storage.is_memory());
        let action = if is_write && root.paths.opaque_container(view.path).is_some() {
            Action::Modify
        } else {
            action
        };
        let events = &mut root.events;
        events.push(Event { action, path: view.path, point, inst, since });
        events.len() - 1
    }

    /// Records a use of an object. If that was loaded, the part must not have changed since.
    pub fn record_use(&mut self, view: &View, action: Action, inst: InstId) -> usize {
        let load = view.source.filter(|_| action != Action::Describe);
        let since = load.map(|source| self.record(view, Action::Read, source.load));
        self.record_at(view, action, EventPoint::At(inst), inst, since)
    }

    pub fn refuse(&mut self, view: &View, inst: InstId, reason: Reason) {
        self.roots[view.root].refusals.push(Refusal { inst, path: view.path, reason });
    }

    /// Records that a use moves the part out, unless it may not.
    pub fn take(&mut self, view: &View, operand: Use) {
        match self.obstacle(view) {
            Some(reason) => self.refuse(view, operand.inst, reason),
            None => {
                let consumer = Consumer { operand, source: view.source };
                self.record_use(view, Action::Take(consumer), operand.inst);
            }
        }
    }

    fn obstacle(&self, view: &View) -> Option<Reason> {
        let paths = &self.roots[view.root].paths;
        if let Some(lender) = view.lender {
            return Some(Reason::NotOwned(lender));
        }
        if view.is_in_immutable_opening {
            return Some(Reason::ImmutableOpening);
        }
        if paths.has_dropped_deinit(view.path) && self.roots[view.root].storage != RootKind::Owned {
            return Some(Reason::InDeinit);
        }
        let unknown =
            paths.opaque_container(view.path).map(|it| Reason::UnknownFields(paths.ty(it)));
        let forbidden = paths.lineage(view.path).skip(1).find_map(|outer| {
            let decl = self.types.decl(paths.ty(outer))?;
            if decl.has_deinit && !paths.has_dropped_deinit(outer) {
                return Some(Reason::HasDeinit(outer));
            }
            decl.has_hidden_layout.then_some(Reason::NotFrozen(outer))
        });
        forbidden.or(unknown)
    }

    /// Whether a copy of a view must go. A type that nothing tells about is refused.
    pub fn is_noncopyable(&mut self, view: &View, copy: InstId) -> bool {
        let is_whole = self.roots[view.root].container.is_none() && view.path == PartId::WHOLE;
        let is_unwrapped =
            self.body.defined_by(view.value, Opcode::MoveOnlyWrapperToCopyableAddr).is_some();
        let ty = self.body.ty(view.value).ty;
        match self.types.is_noncopyable(ty) {
            Some(true) => true,
            _ if is_unwrapped => copies_unwrapped_memory(self.body, copy),
            Some(false) => false,
            None if is_whole => true,
            None if self.types.is_proven_copyable(self.function, ty) => false,
            None if self.selection == Selection::AllUnlessCopyable => true,
            None => {
                self.refuse(view, copy, Reason::UnknownCopyability);
                false
            }
        }
    }

    /// The view of the field that a projection names, if the field is known.
    pub fn projected(&mut self, view: &View, projection: InstId) -> Option<View> {
        let (data, ty) = (&self.body[projection], self.body.ty(view.value).ty);
        let depth = self.roots[view.root].paths.lineage(view.path).count();
        let value = self.body.result(projection).filter(|_| depth < limits::NESTING as usize)?;
        let (index, name) = match data.member() {
            Some(member) if self.types.decl(ty).is_none() => {
                let (index, field) = self.named_fields().find(ty, member)?;
                let path =
                    self.roots[view.root].paths.add_named(&self.types, view.path, index, field);
                return Some(View { path, ..view.renamed(value) });
            }
            Some(member) => self.types.field(ty, member).map(|(index, part)| (index, part.name))?,
            None => {
                let elements = ty.without_move_only(self.db).as_tuple(self.db)?;
                (data.index()?, elements.get(data.index()?)?.label)
            }
        };
        Some(self.field_view(view, index, name, value))
    }

    pub fn field_view(
        &mut self,
        view: &View,
        index: usize,
        name: Option<Name>,
        value: ValueId,
    ) -> View {
        let path = self.roots[view.root].paths.add(
            &self.types,
            view.path,
            index,
            name,
            self.body.ty(value).ty,
        );
        View { path, ..view.renamed(value) }
    }

    /// The view that a mark makes.
    pub fn marked(&self, view: &View, mark: InstId, value: ValueId) -> View {
        let lender = is_lending_mark(&self.body[mark]).then_some(Lender { value, path: view.path });
        View { lender: lender.or(view.lender), ..view.renamed(value) }
    }

    /// The scope that an instruction opens and that users of its result with this opcode close.
    pub fn scope(&self, start: InstId, value: ValueId, closer: Opcode) -> Rc<Scope> {
        let users = self.uses.of(value).iter().map(|it| it.inst);
        Rc::new(Scope {
            start,
            ends: users.filter(|&it| self.body[it].opcode() == closer).collect(),
        })
    }
}
