//! Moves a `destroy_value` up to its value's last use, where a copy keeps the object alive.
//!
//! Invariant: no object dies earlier than it did. A value relies only on its own copies, so no two
//! values rely on each other, and every decision can be taken on the version that came in.
//!
//! [`copies`] finds the copies that are alive at each destroy, [`memory`] judges the stored ones,
//! and [`placement`] finds the new places.

mod copies;
mod lexical;
mod memory;
mod placement;

use fixedbitset::FixedBitSet;

use self::copies::Copies;
use self::placement::Placer;
use super::Outcome;
use crate::Db;
use crate::analysis::{Definition, access_paths, lent_values};
use crate::ir::{Body, Editor, Function, InstId, Opcode, TypeEnv, ValueId, index};

/// The pass `destroy-hoisting`. It reports no errors, and changes nothing but `destroy_value`s.
#[salsa::tracked]
pub fn hoist_destroys<'db>(db: &'db dyn Db, function: Function<'db>) -> Outcome<'db> {
    let _timer = crate::Timer::start(db, "hoist_destroys");
    let body = function.body(db);
    let mut values = if function.header(db).is_ossa { copied_and_destroyed(body) } else { vec![] };
    if !values.is_empty() {
        // A copy of a noncopyable value is still to be removed by the move checker, so it keeps
        // nothing alive, and each destroy of the value may run a `deinit`.
        let types = TypeEnv::of(db, function);
        values.retain(|&value| types.is_noncopyable(body.ty(value).ty) != Some(true));
        keep_sources(db, function, &mut values);
    }
    if values.is_empty() {
        return Outcome::ok(function);
    }

    let copies = Copies::find(db, function, &values);
    let hoistable = memory::hoistable_destroys(db, function, &copies);
    let mut destroys = Vec::from_iter(body.insts().filter(|&it| hoistable.contains(index(it))));
    destroys.sort_unstable_by_key(|&destroy| (body[destroy].operand(), destroy));

    let placer = Placer::new(db, function);
    let mut changes = Changes::new(body);
    // A destroy on a shared cleanup path becomes one on each edge that leads there, which for many
    // values is quadratic. So the pass ends before it doubles the size of the function.
    let mut room = body.insts().len();
    for old in destroys.chunk_by(|&a, &b| body[a].operand() == body[b].operand()) {
        let value = body[old[0]].operand();
        if let Some(new) = placer.earliest(value, old, copies.may_be_lost_in_dead_end(value)) {
            let Some(left) = (room + old.len()).checked_sub(new.len()) else { break };
            room = left;
            changes.replace(value, old, &new);
        }
    }
    Outcome::ok(changes.apply(db, function))
}

/// Leaves out each value that a `~Escapable` value may depend on, and its copies. What depends on
/// one need not be within a borrow of it.
fn keep_sources(db: &dyn Db, function: Function<'_>, values: &mut Vec<ValueId>) {
    let lent = lent_values(db, function);
    if !lent.is_empty() {
        let paths = access_paths(db, function);
        let whole = |value| paths.path(value).map_or(value, |path| paths.value(paths.root(path)));
        let sources: FixedBitSet = lent.iter().map(|&it| index(whole(it))).collect();
        values.retain(|&value| !sources.contains(index(whole(value))));
    }
}

fn copied_and_destroyed(body: &Body) -> Vec<ValueId> {
    let operands = |opcode| body.insts_with(opcode).map(|inst| body[inst].operand());
    let copied: FixedBitSet = operands(Opcode::CopyValue).map(index).collect();
    operands(Opcode::DestroyValue).filter(|&value| copied.contains(index(value))).collect()
}

/// The destroys that go, and those that come.
struct Changes<'a> {
    body: &'a Body,
    /// For each instruction, the index at which the unbroken run of destroys before it starts.
    run_starts: Vec<u32>,
    removed: Vec<InstId>,
    added: Vec<(Definition, ValueId)>,
}

impl<'a> Changes<'a> {
    fn new(body: &'a Body) -> Self {
        let run_starts = body.insts().scan(0, |start, inst| {
            let own = *start;
            if body[inst].opcode() != Opcode::DestroyValue {
                *start = index(inst) as u32 + 1;
            }
            Some(own)
        });
        Changes { body, run_starts: run_starts.collect(), removed: Vec::new(), added: Vec::new() }
    }

    /// Replaces a value's destroys, given in layout order. One that would only pass other destroys
    /// stays, or a second run of the pass would shuffle them again.
    fn replace(&mut self, value: ValueId, old: &[InstId], new: &[Definition]) {
        let body = self.body;
        let mut stays = vec![false; old.len()];
        for &place in new {
            let block = place.block(body);
            let next = match place {
                Definition::Entry(_) => body.insts_of(block).next().map_or(0, index),
                Definition::After(inst) => index(inst) + 1,
            };
            match old.binary_search_by_key(&block, |&destroy| body.block_of(destroy)) {
                Ok(at) if self.run_starts[index(old[at])] as usize <= next => stays[at] = true,
                _ => self.added.push((place, value)),
            }
        }
        self.removed.extend(old.iter().zip(stays).filter(|(_, stays)| !stays).map(|(&it, _)| it));
    }

    fn apply<'db>(self, db: &'db dyn Db, function: Function<'db>) -> Function<'db> {
        if self.removed.is_empty() {
            return function;
        }
        let mut editor = Editor::new(db, function);
        for (place, value) in self.added {
            let mut cursor = match place {
                Definition::Entry(block) => editor.at_start(block),
                Definition::After(inst) => editor.after(inst),
            };
            cursor.effect(Opcode::DestroyValue, value);
        }
        self.removed.into_iter().for_each(|destroy| editor.remove(destroy));
        editor.finish()
    }
}
