//! What all groups of rules share: the function, the facts about it, and the errors so far.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::analysis::{
    AccessPaths, DeadEnds, Operands, Predecessors, Rpo, Uses, access_paths, dead_end_blocks,
    predecessors, rpo, uses,
};
use crate::ir::{
    BlockId, Body, Convention, Function, FunctionType, Header, InstId, Opcode, Trait, TypeEnv,
    ValueDef, ValueId,
};
use crate::{Code, Db, Diagnostic, Subject};

/// The verifier stops after this many errors in one function. Explaining an error may cost a walk
/// of the function, so this also bounds the time that a broken function takes.
const MOST_ERRORS: usize = 20;

/// How a search goes on after an instruction.
pub(super) enum Search<T> {
    Found(T),
    /// This path has nothing to find.
    Stop,
    Continue,
}

/// One run of the verifier on a function whose structure is sound.
pub(super) struct Checker<'db> {
    pub db: &'db dyn Db,
    pub function: Function<'db>,
    pub header: &'db Header,
    pub signature: &'db FunctionType,
    pub body: &'db Body,
    pub types: TypeEnv<'db>,
    pub operands: Operands<'db>,
    pub order: &'db Rpo,
    pub predecessors: &'db Predecessors,
    pub dead_ends: &'db DeadEnds,
    pub uses: &'db Uses,
    paths: OnceCell<&'db AccessPaths>,
    errors: RefCell<Vec<Diagnostic>>,
}

impl<'db> Checker<'db> {
    /// `None` for a declaration.
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Option<Self> {
        let (header, body) = (function.header(db), function.body(db));
        body.entry()?;
        Some(Checker {
            db,
            function,
            header,
            signature: header.signature(db)?,
            body,
            types: TypeEnv::of(db, function),
            operands: Operands::of(db, function),
            order: rpo(db, function),
            predecessors: predecessors(db, function),
            dead_ends: dead_end_blocks(db, function),
            uses: uses(db, function),
            paths: OnceCell::new(),
            errors: RefCell::default(),
        })
    }

    /// The access paths, which a function without addresses does not need.
    pub fn paths(&self) -> &'db AccessPaths {
        self.paths.get_or_init(|| access_paths(self.db, self.function))
    }

    /// Searches from an instruction against the flow of control, nearest blocks first. This may
    /// walk the function, and so is only for explaining an error.
    pub fn search_back<T>(
        &self,
        start: InstId,
        mut visit: impl FnMut(InstId) -> Search<T>,
    ) -> Option<T> {
        let (mut pending, mut seen) = (VecDeque::from([start]), FxHashSet::default());
        'blocks: while let Some(last) = pending.pop_front() {
            for inst in std::iter::once(last).chain(self.body.insts_before(last).rev()) {
                match visit(inst) {
                    Search::Found(found) => return Some(found),
                    Search::Stop => continue 'blocks,
                    Search::Continue => {}
                }
            }
            let earlier = self.predecessors.of(self.body.block_of(last));
            pending.extend(earlier.iter().filter(|&&it| seen.insert(it)).map(|&it| self.last(it)));
        }
        None
    }

    /// A nearest exit that a block leads to. This too is only for explaining an error.
    pub fn exit_after(&self, block: BlockId) -> Option<InstId> {
        let (mut pending, mut seen) = (VecDeque::from([block]), FxHashSet::default());
        while let Some(block) = pending.pop_front() {
            if self.body[self.last(block)].opcode().has(Trait::Exits) {
                return Some(self.last(block));
            }
            pending.extend(self.body.successors(block).filter(|&it| seen.insert(it)));
        }
        None
    }

    /// The function's arguments with their conventions.
    pub fn arguments(&self) -> impl Iterator<Item = (ValueId, Convention)> {
        let params = self.signature.arguments(self.header.opaque_values);
        self.body.arguments().iter().copied().zip(params.map(|param| param.convention))
    }

    /// All instructions, each reachable one after the definitions of its operands.
    pub fn insts_in_order(&self) -> impl Iterator<Item = InstId> {
        let unreachable = self.body.blocks().filter(|&block| !self.order.is_reachable(block));
        let blocks = self.order.blocks().iter().copied().chain(unreachable);
        blocks.flat_map(|block| self.body.insts_of(block))
    }

    /// Whether some run of the function may pass through the block and return, throw or unwind.
    pub fn is_on_a_path_to_an_exit(&self, block: BlockId) -> bool {
        self.order.is_reachable(block) && !self.dead_ends.contains(block)
    }

    /// The phi that a `borrowed ... from` renames, or else the value itself.
    pub fn without_renaming(&self, value: ValueId) -> ValueId {
        self.body.defined_by(value, Opcode::BorrowedFrom).map_or(value, |it| it.operand())
    }

    /// The first instruction of a block.
    pub fn first(&self, block: BlockId) -> InstId {
        self.body.insts_of(block).next().expect("a block has a terminator")
    }

    /// The terminator of a block.
    pub fn last(&self, block: BlockId) -> InstId {
        self.body.insts_of(block).next_back().expect("a block has a terminator")
    }

    /// How SIL spells an instruction's opcode.
    pub fn name(&self, inst: InstId) -> &'static str {
        self.body[inst].opcode().name()
    }

    /// An error at an instruction.
    pub fn error(&self, at: InstId, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Code::InvalidIr, self.body.origin(at), message)
    }

    /// An error at an instruction about a value, with a label at the value's definition.
    pub fn value_error(
        &self,
        at: InstId,
        value: ValueId,
        message: impl Into<String>,
    ) -> Diagnostic {
        let error = self.error(at, message).with_value(value);
        if self.body.origin_of_value(value) == error.origin {
            error
        } else {
            self.with_definition(error, value)
        }
    }

    /// Adds a label at the definition of the value that an error is about.
    pub fn with_definition(&self, error: Diagnostic, value: ValueId) -> Diagnostic {
        let label = match self.body[value].def() {
            ValueDef::Param(..) => "`{value}` is a parameter of the block that starts here",
            ValueDef::Result(..) => "`{value}` is defined here",
            ValueDef::Undef | ValueDef::Missing => return error,
        };
        error.with_label(self.body.origin_of_value(value), label)
    }

    /// Records an error.
    pub fn report(&self, error: Diagnostic) {
        if !self.is_full() {
            self.errors.borrow_mut().push(error);
        }
    }

    /// Records an error about a value unless it has one, of which this would be a consequence.
    pub fn report_once(&self, value: ValueId, error: impl FnOnce() -> Diagnostic) {
        if !self.has_error_about(value) && !self.is_full() {
            self.report(error());
        }
    }

    /// Whether an error names the value.
    pub fn has_error_about(&self, value: ValueId) -> bool {
        let subject = Some(Subject::Value(value));
        self.errors.borrow().iter().any(|error| error.subject == subject)
    }

    /// Whether no rule has been broken so far.
    pub fn is_clean(&self) -> bool {
        self.errors.borrow().is_empty()
    }

    /// Whether further errors would be dropped.
    pub fn is_full(&self) -> bool {
        self.errors.borrow().len() >= MOST_ERRORS
    }

    /// The errors, in the order of the source.
    pub fn finish(self) -> Box<[Diagnostic]> {
        let mut errors = self.errors.into_inner();
        errors.sort_by_key(|error| error.origin);
        errors.into()
    }
}
