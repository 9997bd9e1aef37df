//! The instructions that need a value alive, through all that is derived from it.

use rustc_hash::FxHashSet;

use crate::analysis::value_ownership::without_renaming;
use crate::analysis::{Borrows, MemoryEffect, OperandOwnership, Use, borrow_scopes, dominators};
use crate::ir::{Flag, InstId, Opcode, Ownership, ValueDef, ValueId};

/// How far the search for a value's users goes. Each goes further than the one before.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reach {
    /// Through guaranteed forwarding and interior pointers. An inner scope counts up to its ends,
    /// of which a reborrow is one.
    Simple,
    /// Also through reborrows of inner scopes, and through the inner adjacent phis of a phi.
    /// As in Swift, an inner scope counts by its ends alone, so one that never ends is no use.
    Interior,
    /// Also into inner scopes, which need not end on a path into a dead end, and from which a
    /// pointer may escape.
    InnerScopes,
}

/// The instructions that need a value alive.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct InteriorUses {
    /// The users, in layout order and each once.
    pub users: Vec<InstId>,
    /// An instruction past which uses cannot be followed. With one, the list is not complete.
    pub escape: Option<InstId>,
}

impl Borrows<'_> {
    /// Finds the users of an owned or guaranteed value, or of an address. This costs their number.
    pub fn interior_uses(&self, value: ValueId, reach: Reach) -> InteriorUses {
        let mut search = Search {
            borrows: self,
            root: value,
            reach,
            found: InteriorUses::default(),
            seen: FxHashSet::default(),
            pending: Vec::new(),
        };
        if reach >= Reach::Interior && self.is_phi(value) {
            let scopes = borrow_scopes(self.db, self.function);
            scopes.inner_adjacent_phis(value).iter().for_each(|&phi| search.push_phi(phi));
        }
        search
            .visit(value, if self.body.ty(value).is_address { Part::Address } else { Part::Outer });
        while let Some((value, part)) = search.pending.pop() {
            search.visit(value, part);
        }
        search.found.users.sort_unstable();
        search.found.users.dedup();
        search.found
    }

    fn is_phi(&self, value: ValueId) -> bool {
        matches!(self.body[value].def(), ValueDef::Param(block, _) if Some(block) != self.body.entry())
    }
}

/// What a value is to the one whose users are sought.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// That value, or one forwarded from it.
    Outer,
    /// An inner scope, or a value that is forwarded from one.
    Inner,
    /// An owned value that must not outlive it, such as a closure on the stack.
    Dependent,
    /// An address within it.
    Address,
}

struct Search<'a, 'db> {
    borrows: &'a Borrows<'db>,
    root: ValueId,
    reach: Reach,
    found: InteriorUses,
    seen: FxHashSet<ValueId>,
    pending: Vec<(ValueId, Part)>,
}

impl Search<'_, '_> {
    fn push(&mut self, value: ValueId, part: Part) {
        if value != self.root && self.seen.insert(value) {
            self.pending.push((value, part));
        }
    }

    fn push_results(&mut self, inst: InstId, part: Part) {
        self.borrows.body.results(inst).for_each(|result| self.push(result, part));
    }

    fn push_phi(&mut self, phi: ValueId) {
        self.push(
            phi,
            if self.borrows.values.is_reborrow(phi) { Part::Inner } else { Part::Outer },
        );
    }

    fn escape(&mut self, inst: InstId) {
        self.found.escape.get_or_insert(inst);
    }

    fn visit(&mut self, value: ValueId, part: Part) {
        let borrows = self.borrows;
        if part == Part::Inner && self.reach < Reach::InnerScopes {
            for end in borrows.scope_ends(value) {
                self.visit_object(end, OperandOwnership::Reborrow, part);
            }
            return;
        }
        for &operand in borrows.uses.of(value) {
            match borrows.operands.ownership(operand) {
                _ if part == Part::Address => self.visit_address(operand),
                OperandOwnership::NonUse => {}
                kind => self.visit_object(operand, kind, part),
            }
        }
    }

    fn visit_object(&mut self, operand: Use, kind: OperandOwnership, part: Part) {
        use OperandOwnership::*;
        let (borrows, inst) = (self.borrows, operand.inst);
        let opcode = borrows.opcode(operand);
        let counts_by_its_ends = self.reach == Reach::Interior
            && kind == Borrow
            && !matches!(opcode, Opcode::PartialApply | Opcode::MarkDependence);
        if !counts_by_its_ends {
            self.found.users.push(inst);
        }
        match kind {
            Reborrow if part == Part::Inner && self.reach >= Reach::Interior => self.cross(operand),
            GuaranteedForwarding if opcode == Opcode::Branch => self.cross(operand),
            GuaranteedForwarding => {
                borrows.forwarded_to(operand).into_iter().for_each(|it| self.push(it, part));
            }
            DestroyingConsume if part == Part::Dependent && opcode == Opcode::Store => {
                self.escape(inst)
            }
            ForwardingConsume | DestroyingConsume if part == Part::Dependent => {
                borrows.forwarded_to(operand).into_iter().for_each(|it| self.push(it, part));
            }
            _ if opcode == Opcode::CopyValue && part == Part::Dependent => {
                self.push_results(inst, part);
            }
            Borrow => self.visit_borrow(inst),
            InteriorPointer => self.push_results(inst, Part::Address),
            PointerEscape if opcode == Opcode::ProjectBox => self.push_results(inst, Part::Address),
            PointerEscape => self.escape(inst),
            // Neither is an escape to the verifier, yet the result is good only while the operand is.
            _ if self.reach == Reach::InnerScopes
                && (kind == ForwardingUnowned || opcode == Opcode::MarkDependence)
                && !kind.is_consuming() =>
            {
                self.escape(inst);
            }
            _ => {}
        }
    }

    /// Follows a branch into a guaranteed phi, unless the root's own lifetime passes to a phi there.
    fn cross(&mut self, operand: Use) {
        let (borrows, root) = (self.borrows, self.root);
        let body = borrows.body;
        let Some(phi) = operand.phi(body) else { return };
        let ends_root = |it: Use| {
            without_renaming(body, it.value(body)) == root
                && borrows.operands.ownership(it).ends_lifetime()
        };
        if !borrows.has_lifetime(root) || Use::all(body, operand.inst).any(ends_root) {
            return;
        }
        let blocks = body.defining_block(root).zip(body.defining_block(phi));
        let tree = dominators(borrows.db, borrows.function);
        if blocks.is_some_and(|(outer, inner)| tree.dominates(outer, inner)) {
            self.push_phi(phi);
        } else if self.reach == Reach::InnerScopes {
            self.escape(operand.inst);
        }
    }

    /// Visits the scope that an instruction opens on an object or on memory.
    fn visit_borrow(&mut self, inst: InstId) {
        let borrows = self.borrows;
        let body = borrows.body;
        let is_deep = self.reach == Reach::InnerScopes;
        match body[inst].opcode() {
            Opcode::BeginBorrow | Opcode::LoadBorrow => self.push_results(inst, Part::Inner),
            Opcode::BorrowedFrom => {}
            Opcode::PartialApply | Opcode::MarkDependence if is_deep => {
                for result in body.results(inst) {
                    match borrows.values.of(result) {
                        _ if body.ty(result).is_address => self.push(result, Part::Address),
                        Ownership::Owned => self.push(result, Part::Dependent),
                        Ownership::Guaranteed => self.push(result, Part::Inner),
                        Ownership::None | Ownership::Unowned => self.escape(inst),
                    }
                }
            }
            _ => {
                self.found.users.extend(borrows.ends_of_borrow(inst).iter().map(|end| end.inst));
                for result in body.results(inst).filter(|_| is_deep) {
                    if body.ty(result).is_address {
                        self.push(result, Part::Address);
                    } else if borrows.values.of(result) == Ownership::Guaranteed {
                        self.push(result, Part::Inner);
                    }
                }
            }
        }
    }

    fn visit_address(&mut self, operand: Use) {
        let (borrows, inst) = (self.borrows, operand.inst);
        let data = &borrows.body[inst];
        let is_interior = self.reach >= Reach::Interior;
        self.found.users.push(inst);
        match data.opcode() {
            Opcode::LoadBorrow if !is_interior => self.push_results(inst, Part::Outer),
            Opcode::LoadBorrow => self.visit_borrow(inst),
            Opcode::BeginApply if is_interior => self.visit_borrow(inst),
            Opcode::StoreBorrow | Opcode::TuplePackElementAddr => {
                self.push_results(inst, Part::Address);
            }
            _ if operand.is_dependence_base(borrows.body) && !is_interior => {}
            Opcode::PartialApply | Opcode::MarkDependence
                if !operand.is_first() && borrows.is_borrowing(inst) =>
            {
                self.visit_borrow(inst);
            }
            Opcode::PartialApply if !data.has(Flag::OnStack) => self.escape(inst),
            _ => match borrows.operands.effect(operand) {
                MemoryEffect::Project => self.push_results(inst, Part::Address),
                MemoryEffect::Escape => self.escape(inst),
                _ => {}
            },
        }
    }
}
