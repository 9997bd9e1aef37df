//! Phis and `switch_enum`.

use rustc_hash::FxHashMap;

use super::rewriter::{Rewriter, Rewritten};
use super::storage_map::Point;
use super::transfers::Source;
use crate::ir::{Immediate, Inst, InstId, Name, Opcode, ValueDef, ValueId};

/// One of the moves that a branch makes all at once.
struct Move {
    from: ValueId,
    source: Source,
    to: ValueId,
    /// The outermost value whose storage it reads, until it is done or its source is set aside.
    reads: Option<ValueId>,
    /// The outermost value whose storage it writes.
    writes: ValueId,
}

impl Rewriter<'_> {
    pub(super) fn lower_branch(&mut self, inst: InstId) -> Rewritten {
        let (body, map) = (self.body, self.map);
        let Some(target) = body[inst].targets().next() else { return Ok(()) };
        let (mut kept, mut moves) = (Vec::new(), Vec::new());
        for (&arg, &phi) in target.args.iter().zip(body.params(target.block)) {
            if map.of(phi).is_none() {
                kept.push(arg);
            } else if map.leader(arg) != map.leader(phi) && body[arg].def() != ValueDef::Undef {
                let (from, to) = (self.address(arg)?, self.address(phi)?);
                let (reads, writes) = (Some(map.root(body, arg)), map.root(body, phi));
                moves.push(Move { from, source: self.source(arg), to, reads, writes });
            }
        }
        if kept.len() == target.args.len() {
            return Ok(());
        }
        self.move_at_once(inst, moves);
        self.editor.inst_mut(inst).retarget(0, target.block, &kept);
        if self.editor.params(target.block).len() > kept.len() {
            self.editor.retain_params(target.block, |phi| map.of(phi).is_none());
            self.continue_in(target.block);
            body.params(target.block).iter().try_for_each(|&phi| self.filled(phi))?;
        }
        Ok(())
    }

    /// Orders moves so that none overwrites what another has yet to read. A cycle, as when a loop
    /// swaps two values, is broken by setting one source aside.
    fn move_at_once(&mut self, branch: InstId, mut moves: Vec<Move>) {
        let mut readers: FxHashMap<ValueId, usize> = FxHashMap::default();
        moves
            .iter()
            .filter_map(|it| it.reads)
            .for_each(|root| *readers.entry(root).or_default() += 1);
        let mut waiting: FxHashMap<ValueId, Vec<usize>> = FxHashMap::default();
        let mut ready = Vec::new();
        for (position, next) in moves.iter().enumerate().rev() {
            if readers.contains_key(&next.writes) {
                waiting.entry(next.writes).or_default().push(position);
            } else {
                ready.push(position);
            }
        }
        let mut untried = 0..moves.len();
        loop {
            let position = if let Some(position) = ready.pop() {
                let Move { from, source, to, .. } = moves[position];
                self.transfer(from, source, to);
                position
            } else if let Some(position) = untried.find(|&it| moves[it].reads.is_some()) {
                let blocked = &mut moves[position];
                let aside =
                    self.temporary(self.editor.ty(blocked.from).ty, &[Point::Leaving(branch)]);
                self.transfer(blocked.from, blocked.source, aside);
                (blocked.from, blocked.source) = (aside, Source::Taken);
                position
            } else {
                return;
            };
            let Some(root) = moves[position].reads.take() else { continue };
            let left = readers.entry(root).or_insert(1);
            *left -= 1;
            if *left == 0 {
                ready.extend(waiting.remove(&root).into_iter().flatten());
            }
        }
    }

    pub(super) fn lower_switch(&mut self, inst: InstId) -> Rewritten {
        let value = self.body[inst].operand();
        let (address, source) = (self.address(value)?, self.source(value));
        self.change_in_place(inst, Opcode::SwitchEnumAddr)?;
        for target in self.body[inst].targets() {
            self.editor.retain_params(target.block, |_| false);
            let Some(&param) = self.body.params(target.block).first() else { continue };
            self.continue_in(target.block);
            let ty = self.body.ty(param).ty;
            let case = match target.case {
                None if ty == self.body.ty(value).ty => None,
                None => Some(self.only_default_case(inst).ok_or_else(|| self.malformed(inst))?),
                case => case,
            };
            let payload = case.map(|case| {
                Inst::new(Opcode::UncheckedTakeEnumDataAddr, [address])
                    .with(Immediate::Member(case))
            });
            let from = payload.map_or(address, |payload| self.project(payload, ty));
            self.define(param, from, source)?;
        }
        Ok(())
    }

    /// The case that a `default` stands for, whose payload it may then receive.
    fn only_default_case(&self, switch: InstId) -> Option<Name> {
        let (inst, types) = (&self.body[switch], self.editor.types());
        let ty = self.body.ty(inst.operand()).ty;
        let decl = types.decl(ty)?;
        let mut is_listed = vec![false; decl.cases.len()];
        for case in inst.targets().filter_map(|it| it.case) {
            is_listed[types.case(ty, case)?.0] = true;
        }
        let (case, _) = decl.cases.iter().zip(is_listed).find(|(_, is_listed)| !is_listed)?;
        Some(decl.member_ref(self.db, case.name))
    }
}
