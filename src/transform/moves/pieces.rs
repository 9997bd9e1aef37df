//! An owned object that loses a field, taken apart.
//!
//! It is destructured once, at the latest place that every later use is dominated by. So each
//! piece is one value wherever it is needed, in loops too, and no piece needs a phi.

use rustc_hash::FxHashMap;

use super::roots::{PartId, Paths, Root};
use crate::Db;
use crate::analysis::dataflow::dominance_frontiers;
use crate::analysis::{Dominators, dominators};
use crate::ir::{Body, Cursor, Editor, Function, InstId, Ty, ValueId};

/// The pieces of one root.
pub(super) struct Pieces<'a> {
    paths: &'a Paths,
    /// The instruction before which the root is taken apart.
    at: InstId,
    /// The type and the fields of each part that is taken apart.
    fields: FxHashMap<PartId, (Ty, Vec<ValueId>)>,
}

/// What there is of a part.
pub(super) enum Piece<'a> {
    /// A value that holds it, and the steps that lead on from there.
    Within(ValueId, &'a [usize]),
    /// Its fields are pieces of their own.
    Apart(PartId),
}

impl<'a> Pieces<'a> {
    /// Takes a root apart, unless it only ever moves as a whole.
    pub fn new<'db>(
        editor: &mut Editor<'db>,
        function: Function<'db>,
        root: &'a Root,
    ) -> Option<Self> {
        let at = place(editor.db(), function, root)?;
        let mut fields = FxHashMap::default();
        let mut pending = vec![(PartId::WHOLE, root.value)];
        while let Some((path, value)) = pending.pop() {
            if root.paths.is_split(path) {
                let values = editor.before(at).destructure(value);
                let mentioned = |(index, &value)| Some((root.paths.field(path, index)?, value));
                pending.extend(values.iter().enumerate().filter_map(mentioned));
                fields.insert(path, (editor.ty(value).ty, values));
            }
        }
        Some(Pieces { paths: &root.paths, at, fields })
    }

    /// Whether the root is in pieces when an instruction is about to run.
    pub fn exist_at(&self, body: &Body, tree: &Dominators, inst: InstId) -> bool {
        inst == self.at || tree.precedes(body, self.at, inst)
    }

    pub fn find<'s>(&self, steps: &'s [usize]) -> Piece<'s> {
        let mut path = PartId::WHOLE;
        for (depth, &index) in steps.iter().enumerate() {
            match self.field(path, index) {
                Piece::Apart(field) => path = field,
                Piece::Within(value, _) => return Piece::Within(value, &steps[depth + 1..]),
            }
        }
        Piece::Apart(path)
    }

    fn field(&self, path: PartId, index: usize) -> Piece<'static> {
        match self.paths.field(path, index).filter(|field| self.fields.contains_key(field)) {
            Some(field) => Piece::Apart(field),
            None => Piece::Within(self.fields[&path].1[index], &[]),
        }
    }

    /// Puts a part together again, from what `prepare` makes of each piece.
    pub fn assemble(
        &self,
        cursor: &mut Cursor<'_, '_>,
        path: PartId,
        prepare: &mut dyn FnMut(&mut Cursor<'_, '_>, ValueId) -> ValueId,
    ) -> ValueId {
        let (ty, values) = &self.fields[&path];
        let field = |index| match self.field(path, index) {
            Piece::Apart(field) => self.assemble(cursor, field, prepare),
            Piece::Within(value, _) => prepare(cursor, value),
        };
        let fields: Vec<ValueId> = (0..values.len()).map(field).collect();
        cursor.aggregate(*ty, &fields)
    }
}

/// The instruction before which a root is taken apart.
fn place(db: &dyn Db, function: Function<'_>, root: &Root) -> Option<InstId> {
    let (body, tree) = (function.body(db), dominators(db, function));
    let home = body.defining_block(root.value)?;
    root.takes().find(|take| take.path != PartId::WHOLE)?;
    // A part cannot be taken apart while it is lent out.
    let lasting =
        root.loans.iter().filter(|loan| loan.ends.iter().any(|end| end.inst() != loan.start));
    let takes = root.takes().filter(|take| take.path != PartId::WHOLE);
    let cleanups = root.flow.cleanups.iter().filter_map(|cleanup| cleanup.site.inst(body, root));
    let needs: Vec<InstId> = (takes.map(|take| take.inst))
        .chain(lasting.map(|loan| loan.start))
        .chain(cleanups)
        .collect();
    let mut block = needs.iter().map(|&it| body.block_of(it)).reduce(|a, b| tree.common(a, b))?;
    let frontiers = dominance_frontiers(db, function);
    while frontiers.meets(tree.preorder(block)?, &tree.strictly_dominated(home)) {
        block = tree.parent(block)?;
    }
    let first = needs.into_iter().filter(|&it| body.block_of(it) == block).min();
    first.or_else(|| body.terminator(block))
}
