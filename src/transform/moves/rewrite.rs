//! Gives each use of a checked root what it needs, straight from where the value is kept: a narrow
//! borrow, or the part itself. The views, and with them all copies, are then unused and go.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pieces::{Piece, Pieces};
use super::roots::{
    Action, Borrower, Cleanup, CleanupSite, Consumer, Event, EventPoint, Loan, PartId, Paths, Root,
    RootKind, Temporary,
};
use crate::analysis::{Dominators, Use, access_paths, dominators};
use crate::ir::view::{AccessKind, BeginAccess, CopyAddr, Load, LoadKind, Store, StoreKind};
use crate::ir::{
    BlockId, Body, Cursor, Editor, Flag, Function, Immediate, Inst, InstId, Opcode, Ownership,
    ValueId,
};

pub(super) fn rewrite<'db>(editor: &mut Editor<'db>, function: Function<'db>, roots: &[Root]) {
    let db = editor.db();
    let mut rewriter = Rewriter {
        editor,
        function,
        body: function.body(db),
        tree: dominators(db, function),
        edge_blocks: FxHashMap::default(),
        obsolete: Vec::new(),
    };
    let pieces: Vec<Option<Pieces<'_>>> = (roots.iter())
        .map(|root| {
            (root.storage == RootKind::Owned)
                .then(|| Pieces::new(rewriter.editor, function, root))?
        })
        .collect();
    // What goes before one instruction must come in this order, whichever root it is for.
    let all = || {
        roots.iter().zip(&pieces).map(|(root, pieces)| Subject { root, pieces: pieces.as_ref() })
    };
    for subject in all() {
        subject.root.loans.iter().for_each(|loan| rewriter.lend(subject, loan));
    }
    for subject in all() {
        subject.root.events.iter().for_each(|event| rewriter.take(subject, event));
    }
    // Variables are destroyed in the reverse order of their declarations.
    for subject in all().rev() {
        subject.root.flow.cleanups.iter().for_each(|cleanup| rewriter.clean_up(subject, cleanup));
    }
    roots.iter().for_each(|root| rewriter.retire_views(root));
    rewriter.obsolete.into_iter().for_each(|inst| editor.remove(inst));
}

/// A root, with its pieces if it has any.
#[derive(Clone, Copy)]
struct Subject<'a> {
    root: &'a Root,
    pieces: Option<&'a Pieces<'a>>,
}

struct Rewriter<'a, 'db> {
    editor: &'a mut Editor<'db>,
    function: Function<'db>,
    body: &'db Body,
    tree: &'db Dominators,
    /// The blocks that were put on critical edges.
    edge_blocks: FxHashMap<(BlockId, BlockId), BlockId>,
    /// Removed last, since new code is placed relative to them.
    obsolete: Vec<InstId>,
}

impl Rewriter<'_, '_> {
    fn pieces_at<'a>(&self, subject: Subject<'a>, inst: InstId) -> Option<&'a Pieces<'a>> {
        subject.pieces.filter(|pieces| pieces.exist_at(self.body, self.tree, inst))
    }

    fn set_operand(&mut self, operand: Use, value: ValueId) {
        self.editor.inst_mut(operand.inst).operands_mut()[operand.operand()] = value;
    }

    fn lend(&mut self, subject: Subject<'_>, loan: &Loan) {
        let root = subject.root;
        if root.flow.stale.binary_search(&loan.event).is_ok() {
            return self.obsolete.push(loan.start);
        }
        let pieces = self.pieces_at(subject, loan.start);
        let mut cursor = self.editor.before(loan.start);
        let mut borrows = OpenedBorrows::new();
        let value = match loan.source {
            Some(source) => {
                let steps = root.paths.steps(source.path, loan.path);
                let address =
                    project(&mut cursor, &root.paths, Some(source.path), source.address, &steps);
                load_lent(&mut cursor, address, loan.borrower, &mut borrows)
            }
            None => lend_object(&mut cursor, root, pieces, loan, &mut borrows),
        };
        match loan.borrower {
            Borrower::Any(operand) | Borrower::Guaranteed(operand) => {
                self.set_operand(operand, value)
            }
            Borrower::Trivial(field) => self.editor.replace_uses(field, value),
        }
        loan.sharers.iter().for_each(|&operand| self.set_operand(operand, value));
        for (&end, &borrow) in
            loan.ends.iter().flat_map(|end| borrows.iter().map(move |it| (end, it)))
        {
            self.end_borrow(end, borrow);
        }
    }

    fn end_borrow(&mut self, end: EventPoint, borrow: ValueId) {
        match end {
            EventPoint::Before(inst) => {
                _ = self.editor.before(inst).effect(Opcode::EndBorrow, borrow)
            }
            EventPoint::At(inst) if self.body[inst].opcode().is_terminator() => {
                let from = self.body.block_of(inst);
                for to in self.body.successors(from) {
                    self.editor.at_start(to).effect(Opcode::EndBorrow, borrow);
                }
            }
            EventPoint::At(inst) => _ = self.editor.after(inst).effect(Opcode::EndBorrow, borrow),
        }
    }

    fn take(&mut self, subject: Subject<'_>, event: &Event) {
        let Action::Take(Consumer { operand, source }) = event.action else { return };
        let (inst, paths) = (operand.inst, &subject.root.paths);
        let given = operand.value(self.body);
        if self.body.ty(given).is_address {
            self.allow_writing(given);
            return make_taking(self.editor, inst);
        }
        let value = match source {
            Some(source) => {
                self.allow_writing(source.address);
                let mut cursor = self.editor.before(inst);
                let steps = paths.steps(source.path, event.path);
                let address =
                    project(&mut cursor, paths, Some(source.path), source.address, &steps);
                cursor.load(Flag::Take, address)
            }
            None => {
                let pieces = self.pieces_at(subject, inst);
                let steps = paths.steps(PartId::WHOLE, event.path);
                take_object(&mut self.editor.before(inst), subject.root, pieces, &steps)
            }
        };
        self.set_operand(operand, value);
        match (self.body[inst].opcode(), self.body.result(inst)) {
            (Opcode::CopyValue, Some(copy)) => {
                self.editor.replace_uses(copy, value);
                self.obsolete.push(inst);
            }
            (Opcode::SwitchEnum | Opcode::UncheckedEnumData, _) => self.make_consuming(inst),
            _ => {}
        }
    }

    /// Makes the payloads that an instruction exposes owned.
    fn make_consuming(&mut self, inst: InstId) {
        if self.body[inst].forwarding() == Some(Ownership::Guaranteed) {
            self.editor.inst_mut(inst).clear_forwarding();
        }
        for &payload in self.body[inst].targets().flat_map(|target| self.body.params(target.block))
        {
            if self.body[payload].declared_ownership() == Ownership::Guaranteed {
                self.editor.redeclare_param(
                    payload,
                    Ownership::Owned,
                    self.body[payload].attributes(),
                );
            }
        }
    }

    /// Makes the accesses around an address that is moved from exclusive.
    fn allow_writing(&mut self, mut address: ValueId) {
        let paths = access_paths(self.editor.db(), self.function);
        while let Some(inst) = paths.enclosing_access(address)
            && let Some(access) = self.body[inst].as_begin_access()
        {
            if access.kind == AccessKind::Read {
                *self.editor.inst_mut(inst) =
                    BeginAccess { kind: AccessKind::Modify, ..access }.into();
            }
            address = access.address;
        }
    }

    fn clean_up(&mut self, subject: Subject<'_>, cleanup: &Cleanup) {
        let root = subject.root;
        let Some(mut inst) = cleanup.site.inst(self.body, root) else { return };
        let pieces = self.pieces_at(subject, inst);
        let (mut base, mut from) = (root.value, PartId::WHOLE);
        match cleanup.site {
            CleanupSite::Before { .. } => {}
            CleanupSite::Edge { from, to } => inst = self.on_edge(from, to).unwrap_or(inst),
            CleanupSite::Event(event) => match root.events[event] {
                Event { action: Action::Assign(address), path, .. } => {
                    (base, from) = (address, path);
                    make_initializing(self.editor, inst);
                }
                Event { action: Action::Destroy(address), path, point, .. } => {
                    (base, from) = (address, path);
                    if point == EventPoint::At(inst) {
                        self.obsolete.push(inst);
                    }
                }
                _ => {}
            },
        }
        let mut cursor = self.editor.before(inst);
        for steps in &cleanup.parts {
            if root.storage == RootKind::Owned {
                let part = take_object(&mut cursor, root, pieces, steps);
                cursor.effect(Opcode::DestroyValue, part);
            } else {
                let part = project(&mut cursor, &root.paths, Some(from), base, steps);
                cursor.effect(Opcode::DestroyAddr, part);
            }
        }
    }

    /// The instruction before which code runs only on one edge into a join.
    fn on_edge(&mut self, from: BlockId, to: BlockId) -> Option<InstId> {
        let terminator = self.body.terminator(from)?;
        if self.body[terminator].opcode() == Opcode::Branch {
            return Some(terminator);
        }
        if !self.edge_blocks.contains_key(&(from, to)) {
            let edge = self.body.successors(from).position(|it| it == to)?;
            self.edge_blocks.insert((from, to), self.editor.split_edge(terminator, edge)?);
        }
        self.editor.terminator(self.edge_blocks[&(from, to)])
    }

    fn retire_views(&mut self, root: &Root) {
        self.obsolete.extend(&root.views);
        for &Temporary { temporary, address } in &root.temporaries {
            self.editor.replace_uses(temporary, address);
        }
    }
}

/// The scopes that were opened for a loan.
type OpenedBorrows = SmallVec<[ValueId; 1]>;

/// Takes some steps from a value or an address, whose `path` is given if the code mentions it.
fn project(
    cursor: &mut Cursor<'_, '_>,
    paths: &Paths,
    mut path: Option<PartId>,
    mut value: ValueId,
    steps: &[usize],
) -> ValueId {
    for &index in steps {
        path = path.and_then(|path| paths.field(path, index));
        value = match path.and_then(|path| Some((paths.member(path)?, paths.ty(path)))) {
            // Without a declaration the cursor knows neither the field's name nor its type.
            Some((member, ty)) => {
                let whole = cursor.ty(value);
                let opcode = if whole.is_address {
                    Opcode::StructElementAddr
                } else {
                    Opcode::StructExtract
                };
                let projection = Inst::new(opcode, [value]).with(Immediate::Member(member));
                let inst = cursor.push_typed(projection, &[whole.with(ty)]);
                cursor.editor().results(inst).next().unwrap_or(value)
            }
            None => cursor.project(value, index),
        };
    }
    value
}

fn load_lent(
    cursor: &mut Cursor<'_, '_>,
    address: ValueId,
    borrower: Borrower,
    borrows: &mut OpenedBorrows,
) -> ValueId {
    if let Borrower::Trivial(_) = borrower {
        return cursor.load(Flag::Trivial, address);
    }
    let borrow = cursor.unary(Opcode::LoadBorrow, address);
    borrows.push(borrow);
    borrow
}

fn lend_object(
    cursor: &mut Cursor<'_, '_>,
    root: &Root,
    pieces: Option<&Pieces<'_>>,
    loan: &Loan,
    borrows: &mut OpenedBorrows,
) -> ValueId {
    let steps = root.paths.steps(PartId::WHOLE, loan.path);
    let mut borrow = |cursor: &mut Cursor<'_, '_>, value: ValueId| {
        let ty = cursor.ty(value).ty;
        if root.storage == RootKind::Borrowed
            || cursor.editor().types().is_trivial(ty) == Some(true)
        {
            return value;
        }
        borrows.push(cursor.unary(Opcode::BeginBorrow, value));
        borrows[borrows.len() - 1]
    };
    let (value, rest) = match pieces.map(|pieces| (pieces, pieces.find(&steps))) {
        Some((pieces, Piece::Apart(path))) => return pieces.assemble(cursor, path, &mut borrow),
        Some((_, Piece::Within(value, rest))) => (value, rest),
        None => (root.value, &steps[..]),
    };
    if rest.is_empty() && !matches!(loan.borrower, Borrower::Guaranteed(_)) {
        return value;
    }
    let borrowed = borrow(cursor, value);
    project(cursor, &root.paths, root.paths.lineage(loan.path).nth(rest.len()), borrowed, rest)
}

/// A part of an owned root. Whatever is moved or destroyed by itself is a piece.
fn take_object(
    cursor: &mut Cursor<'_, '_>,
    root: &Root,
    pieces: Option<&Pieces<'_>>,
    steps: &[usize],
) -> ValueId {
    match pieces.map(|pieces| (pieces, pieces.find(steps))) {
        Some((pieces, Piece::Apart(path))) => pieces.assemble(cursor, path, &mut |_, piece| piece),
        Some((_, Piece::Within(value, _))) => value,
        None => root.value,
    }
}

/// Makes a copy out of memory a move.
fn make_taking(editor: &mut Editor<'_>, inst: InstId) {
    let data = &editor[inst];
    let taking = if let Some(Load { address, kind: LoadKind::Copy }) = data.as_load() {
        Load { address, kind: LoadKind::Take }.into()
    } else if let Some(copy) = data.as_copy_addr().filter(|it| !it.is_explicit) {
        CopyAddr { takes: true, ..copy }.into()
    } else if let (Opcode::MarkUnresolvedMoveAddr, Some(moved)) =
        (data.opcode(), data.as_transfer())
    {
        let (source, destination) = (moved.source, moved.destination);
        CopyAddr { source, destination, takes: true, initializes: true, is_explicit: false }.into()
    } else {
        return;
    };
    *editor.inst_mut(inst) = taking;
}

/// Makes an assignment expect its destination to be empty.
fn make_initializing(editor: &mut Editor<'_>, inst: InstId) {
    let is_trivial = editor.types().is_trivial(editor.ty(editor[inst].operand()).ty) == Some(true);
    let data = editor.inst_mut(inst);
    if let (Opcode::Assign | Opcode::Store, Some(stored)) = (data.opcode(), data.as_transfer()) {
        let kind = if is_trivial { StoreKind::Trivial } else { StoreKind::Init };
        *data = Store { source: stored.source, destination: stored.destination, kind }.into();
    } else {
        data.flags_mut().remove(Flag::Assign);
        data.flags_mut().insert(Flag::Init);
    }
}
