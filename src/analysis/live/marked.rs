//! The liveness of each leaf of a marked noncopyable value, in an object or in memory.
//!
//! Raw SIL reaches a field through borrows, projections and copies that the move checker removes.
//! So those are looked through, and what only cleans up or describes the value is no use.
//!
//! These are Swift's answers: the walk goes on to the last use of whatever is derived from a leaf.
//! The move checker builds its [`FieldRanges`] from other users. It stops at the operand that it
//! will rewrite, and adds the places up to which a variable must live.

use std::ops::Range;

use super::{Definition, FieldRanges};
use crate::Db;
use crate::analysis::{Borrows, MemoryEffect, OperandOwnership, Use, subelements};

use crate::ir::{
    Convention, Function, Generics, InstId, Opcode, Ownership, Projection, TypeEnv, TypeFault,
    ValueId,
};

/// The live range of each [subelement](subelements) of the result of a
/// `mark_unresolved_non_copyable_value`. In memory, each write defines what it covers.
#[salsa::tracked(returns(as_ref))]
pub fn field_liveness<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    value: ValueId,
) -> Result<FieldRanges, TypeFault> {
    let _timer = crate::Timer::start(db, "field_liveness");
    let (body, generics) = (function.body(db), function.header(db).generics(db));
    let count = subelements(db, generics, body.ty(value).ty).map_err(|&fault| fault)?.count();
    let whole = View { value, leaves: 0..count, is_exact: true };
    let mut search = Search {
        borrows: Borrows::of(db, function),
        types: TypeEnv::of(db, function),
        generics,
        defs: Vec::new(),
        users: Vec::new(),
        pending: vec![whole],
    };
    let marked = body.defined_by(value, Opcode::MarkUnresolvedNonCopyableValue);
    let source = marked.map_or(value, |mark| mark.operand());
    if body.defined_by(source, Opcode::AllocStack).is_none() {
        search.defs.extend(Definition::of(body, value).map(|def| (def, 0..count)));
    }
    if function.convention_of(db, source).is_some_and(Convention::is_inout) {
        search.users.extend(body.exits().map(|exit| (exit, 0..count)));
    }
    search.run();
    Ok(FieldRanges::new(db, function, count, search.defs, search.users))
}

/// An object or an address that stands for some leaves.
#[derive(Clone)]
struct View {
    value: ValueId,
    leaves: Range<u32>,
    /// Whether they are the leaves of its own type, so that its fields can be told apart.
    is_exact: bool,
}

struct Search<'db> {
    borrows: Borrows<'db>,
    types: TypeEnv<'db>,
    generics: Option<Generics>,
    defs: Vec<(Definition, Range<u32>)>,
    users: Vec<(InstId, Range<u32>)>,
    pending: Vec<View>,
}

impl Search<'_> {
    fn run(&mut self) {
        let borrows = self.borrows;
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(view) = self.pending.pop() {
            if seen.insert((view.value, view.leaves.clone())) {
                borrows.uses.of(view.value).iter().for_each(|&it| self.visit(&view, it));
            }
        }
    }

    fn visit(&mut self, view: &View, operand: Use) {
        use Opcode::*;
        let (body, inst) = (self.borrows.body, operand.inst);
        let (data, ty) = (&body[inst], body.ty(view.value));
        let mut results = body.results(inst);

        match data.opcode() {
            opcode if opcode.is_incidental_use() => {}
            opcode
                if matches!(opcode.projection(), Some(Projection::Field | Projection::Element)) =>
            {
                let field = data.member().and_then(|member| self.types.field(ty.ty, member));
                let part = data.index().or(field.map(|(position, _)| position));
                results.for_each(|result| self.project(view, part, result, inst));
            }
            DestructureStruct | DestructureTuple => {
                results.enumerate().for_each(|(at, it)| self.project(view, Some(at), it, inst));
            }
            CopyValue if self.types.is_noncopyable(ty.ty) != Some(true) => self.add_use(view, inst),
            CopyValue | BeginBorrow | BeginAccess | LoadBorrow | MarkUnresolvedNonCopyableValue => {
                self.pending.extend(results.next().map(|value| View { value, ..view.clone() }));
            }
            _ if ty.is_address => self.visit_address(view, operand),
            _ => self.visit_object(view, operand),
        }
    }

    fn project(&mut self, whole: &View, part: Option<usize>, value: ValueId, inst: InstId) {
        let Borrows { db, body, values, .. } = self.borrows;
        let tree = subelements(db, self.generics, body.ty(whole.value).ty).ok();
        let own = tree.filter(|_| whole.is_exact).and_then(|tree| tree.parts().get(part?));
        let start = whole.leaves.start;
        let leaves = own.map_or(whole.leaves.clone(), |(_, it)| start + it.start..start + it.end);
        let view = View { value, leaves, is_exact: own.is_some() };
        if body.ty(value).is_address || values.of(value) != Ownership::None {
            self.pending.push(view);
        } else {
            self.add_use(&view, inst);
        }
    }

    fn visit_object(&mut self, view: &View, operand: Use) {
        let borrows = self.borrows;
        self.add_use(view, operand.inst);
        match borrows.operands.ownership(operand) {
            OperandOwnership::GuaranteedForwarding => {
                self.follow(view, borrows.forwarded_to(operand));
            }
            OperandOwnership::Reborrow => self.follow(view, operand.phi(borrows.body)),
            OperandOwnership::InteriorPointer => {
                // What is written through the pointer is not this value, so all is a use.
                for address in borrows.body.results(operand.inst) {
                    let found = borrows.interior_uses(address, super::Reach::Interior);
                    found.users.into_iter().for_each(|user| self.add_use(view, user));
                }
            }
            OperandOwnership::Borrow => self.add_ends(view, operand.inst),
            _ => {}
        }
    }

    fn visit_address(&mut self, view: &View, operand: Use) {
        let (borrows, inst) = (self.borrows, operand.inst);
        match borrows.operands.effect(operand) {
            MemoryEffect::None => {}
            MemoryEffect::Project => self.follow(view, borrows.body.results(inst)),
            MemoryEffect::Init | MemoryEffect::Assign => {
                let def = borrows.body[inst]
                    .success_block()
                    .map_or(Definition::After(inst), Definition::Entry);
                self.defs.push((def, view.leaves.clone()));
            }
            _ => {
                self.add_use(view, inst);
                self.add_ends(view, inst);
            }
        }
    }

    fn follow(&mut self, view: &View, values: impl IntoIterator<Item = ValueId>) {
        let inexact = |value| View { value, leaves: view.leaves.clone(), is_exact: false };
        self.pending.extend(values.into_iter().map(inexact));
    }

    fn add_use(&mut self, view: &View, inst: InstId) {
        self.users.push((inst, view.leaves.clone()));
    }

    fn add_ends(&mut self, view: &View, inst: InstId) {
        if self.borrows.is_borrowing(inst) {
            self.borrows.ends_of_borrow(inst).iter().for_each(|end| self.add_use(view, end.inst));
        }
    }
}
