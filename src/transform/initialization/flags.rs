//! The control variables, which record at run time what is initialized where paths differ.

use std::cell::OnceCell;
use std::ops::Range;

use crate::analysis::uses;
use crate::ir::{Body, Editor, Flag, Function, InstId, Opcode, Ty, ValueId};

/// Flags per control variable. The sign bit stays clear, so that a mask is a plain literal.
const WORD: usize = 63;

/// The flags of one object.
#[derive(Default)]
pub(super) struct ControlFlags {
    /// The elements that have a flag, in ascending order.
    elements: Vec<u32>,
    /// The address of each word of flags.
    words: Vec<ValueId>,
}

impl ControlFlags {
    /// The width of each word. A lone flag needs no mask.
    pub fn bits(&self) -> u32 {
        if self.elements.len() == 1 { 1 } else { 64 }
    }

    pub fn is_empty(&self) -> bool {
        self.elements.is_empty()
    }

    /// The words that hold the flags of some elements, each with the mask of those flags.
    pub fn masks(&self, elements: &Range<u32>) -> impl Iterator<Item = (ValueId, i64)> {
        let [start, end] = [elements.start, elements.end]
            .map(|it| self.elements.partition_point(|&flagged| flagged < it));
        let words = (start / WORD..end.div_ceil(WORD)).filter(move |_| start < end);
        words.map(move |word| {
            let flags = start.max(word * WORD)..end.min((word + 1) * WORD);
            (self.words[word], flags.fold(0, |mask, flag| mask | 1 << (flag % WORD)))
        })
    }
}

/// Makes room for flags in one function.
pub(super) struct FlagAllocator<'db> {
    function: Function<'db>,
    exits: OnceCell<Vec<InstId>>,
}

impl<'db> FlagAllocator<'db> {
    pub fn new(function: Function<'db>) -> Self {
        FlagAllocator { function, exits: OnceCell::new() }
    }

    /// Gives a flag to each of some elements of a marked object.
    pub fn allocate(
        &self,
        editor: &mut Editor<'db>,
        mark: InstId,
        mut elements: Vec<u32>,
    ) -> ControlFlags {
        elements.sort_unstable();
        elements.dedup();
        let mut flags = ControlFlags { elements, words: Vec::new() };
        let count = flags.elements.len().div_ceil(WORD);
        flags.words = (0..count).map(|_| self.word(editor, mark, flags.bits())).collect();
        flags
    }

    /// A word of flags that is cleared at the mark. It lives as long as the object's stack slot,
    /// or else as long as the function.
    fn word(&self, editor: &mut Editor<'db>, mark: InstId, bits: u32) -> ValueId {
        let (db, body) = (editor.db(), self.function.body(editor.db()));
        let ty = Ty::builtin(db, &format!("Int{bits}"));
        let slot = allocation(body, mark).filter(|&inst| body[inst].opcode() == Opcode::AllocStack);
        let (word, ends) = match slot {
            // Directly inside the slot's own scope, so that the two nest.
            Some(slot) => {
                let addresses = [body[mark].operand()].into_iter().chain(body.result(mark));
                let users =
                    addresses.flat_map(|it| uses(db, self.function).of(it)).map(|it| it.inst);
                let ends = users.filter(|&inst| body[inst].opcode() == Opcode::DeallocStack);
                (editor.after(slot).alloc_stack(ty), ends.collect())
            }
            None => {
                let entry = body.entry().unwrap_or(body.block_of(mark));
                let ends = self.exits.get_or_init(|| body.exits().collect());
                (editor.at_start(entry).alloc_stack(ty), ends.clone())
            }
        };
        // A later word is allocated before the earlier ones, and freed after them.
        for end in ends {
            editor.before(end).effect(Opcode::DeallocStack, word);
        }
        let mut cursor = editor.after(mark);
        let zero = cursor.integer(bits, 0);
        cursor.store(zero, Flag::Trivial, word);
        word
    }
}

/// The instruction that allocates a marked object, if the function does.
fn allocation(body: &Body, mark: InstId) -> Option<InstId> {
    let is_allocation =
        |&inst: &InstId| matches!(body[inst].opcode(), Opcode::AllocStack | Opcode::AllocBox);
    body.defining_inst(body[mark].operand()).filter(is_allocation)
}

/// Tells later passes that only a run knows when a marked object is initialized.
pub(super) fn mark_dynamic(editor: &mut Editor<'_>, body: &Body, mark: InstId) {
    if let Some(allocation) = allocation(body, mark) {
        let flags = [Flag::DynamicLifetime].into_iter().chain(body[allocation].flags().iter());
        *editor.inst_mut(allocation).flags_mut() = flags.collect();
    }
}
