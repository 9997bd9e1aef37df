//! Where a value's lifetime can end if some of its destroys may move.
//!
//! That is the boundary of its pruned liveness without those destroys.

use std::cell::OnceCell;

use crate::Db;
use crate::analysis::{
    Borrows, DeadEnds, Definition, LiveRange, OperandOwnership, Operands, PointSet, Reach, Uses,
    dead_end_blocks, interior_liveness, predecessors, program_points, rpo, uses,
};
use crate::ir::{BlockId, Body, Function, InstId, ValueId};

pub(super) struct Placer<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    body: &'db Body,
    uses: &'db Uses,
    operands: Operands<'db>,
    dead_ends: &'db DeadEnds,
    /// The terminators that may lead into a dead end, by their program points.
    dead_end_branches: OnceCell<Vec<(u32, InstId)>>,
}

impl<'db> Placer<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        Placer {
            db,
            function,
            body: function.body(db),
            uses: uses(db, function),
            operands: Operands::of(db, function),
            dead_ends: dead_end_blocks(db, function),
            dead_end_branches: OnceCell::new(),
        }
    }

    /// The places for the destroys that replace some of a value's, which are given in layout order.
    /// There are none if a pointer escapes or an edge would have to be split. With
    /// `enters_dead_ends`, the value stays alive into each dead end that it reached before.
    pub fn earliest(
        &self,
        value: ValueId,
        destroys: &[InstId],
        enters_dead_ends: bool,
    ) -> Option<Vec<Definition>> {
        let Placer { db, function, body, .. } = *self;
        let definition = Definition::of(body, value)?;
        let stays = |user: &InstId| destroys.binary_search(user).is_err();
        let consumes =
            self.uses.of(value).iter().filter(|&&it| self.operands.ownership(it).is_consuming());
        let consumes = Vec::from_iter(consumes.map(|it| it.inst).filter(stays));
        let mut users = self.users(value)?;
        users.retain(stays);
        if !enters_dead_ends {
            return self.boundary(definition, users, &consumes);
        }

        // The value must stay alive at each branch into a dead end within its old lifetime. To make
        // all of those users would be quadratic, so only the last in each interval of points is one.
        // That nearly always covers the others, and a count afterwards shows whether it did.
        let old = interior_liveness(db, function, value).linear(db, function);
        users.extend(self.dead_end_branches(&old).filter_map(|row| row.last()).map(|&(_, it)| it));
        let places = self.boundary(definition, users, &consumes)?;
        let ends = consumes.iter().copied().map(Definition::After).chain(places.iter().copied());
        let new = program_points(db, function).between(body, definition, ends);
        let count = |points| self.dead_end_branches(points).map(<[_]>::len).sum::<usize>();
        (count(&new) == count(&old)).then_some(places)
    }

    /// All instructions that need a value alive, unless a pointer into it escapes.
    fn users(&self, value: ValueId) -> Option<Vec<InstId>> {
        use OperandOwnership::{Borrow, ForwardingUnowned};
        let live = interior_liveness(self.db, self.function, value);
        let lends = self.uses.of(value).iter().any(|&operand| {
            matches!(self.operands.ownership(operand), Borrow | ForwardingUnowned)
                || operand.is_dependence_base(self.body)
        });
        if live.escape.is_some() || !lends {
            return live.escape.is_none().then(|| live.range.users().collect());
        }
        // Interior liveness trusts an inner scope to end, and to let no pointer escape.
        let found = Borrows::of(self.db, self.function).interior_uses(value, Reach::InnerScopes);
        found.escape.is_none().then_some(found.users)
    }

    /// The places after the last users that leave the value alive, and on the edges where it dies.
    /// A dead end needs no destroy.
    fn boundary(
        &self,
        definition: Definition,
        users: Vec<InstId>,
        consumes: &[InstId],
    ) -> Option<Vec<Definition>> {
        let Placer { db, function, body, dead_ends, .. } = *self;
        let range = LiveRange::new(db, function, [definition], users);
        let boundary = range.boundary_before_dead_ends(body);
        let survives = |inst: InstId| consumes.binary_search(&inst).is_err();
        let (mut places, mut edges) = (boundary.dead_defs, boundary.edges);
        for user in boundary.last_users.into_iter().filter(|&user| survives(user)) {
            if body[user].opcode().is_terminator() {
                edges.extend(body.successors(body.block_of(user)));
            } else if !dead_ends.contains(body.block_of(user)) {
                places.push(Definition::After(user));
            }
        }
        edges.retain(|&block| !dead_ends.contains(block));
        edges.sort_unstable();
        edges.dedup();

        let brings_value = |&from: &BlockId| {
            let is_alive = |last| range.is_live_before(body, last) && survives(last);
            !rpo(db, function).is_reachable(from) || body.terminator(from).is_some_and(is_alive)
        };
        for block in edges {
            if !predecessors(db, function).of(block).iter().all(brings_value) {
                return None;
            }
            places.push(Definition::Entry(block));
        }
        Some(places)
    }

    /// The branches into dead ends within each interval of some points.
    fn dead_end_branches(&self, within: &PointSet) -> impl Iterator<Item = &[(u32, InstId)]> {
        let Placer { db, function, body, dead_ends, .. } = *self;
        let all = self.dead_end_branches.get_or_init(|| {
            let points = program_points(db, function);
            let blocks = rpo(db, function).blocks().iter().filter(|&&block| {
                !dead_ends.contains(block)
                    && body.successors(block).any(|to| dead_ends.contains(to))
            });
            let branches = blocks.filter_map(|&block| body.terminator(block));
            let mut all = Vec::from_iter(branches.map(|it| (points.at(body, it), it)));
            all.sort_unstable();
            all
        });
        let first_from = |point| all.partition_point(|&(at, _)| at < point);
        within.intervals().map(move |it| &all[first_from(it.start)..first_from(it.end)])
    }
}
