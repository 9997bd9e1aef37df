//! The rules of control flow:
//!
//! 1. a function has one block for each kind of exit, and under `[ossa]` no critical edge;
//! 2. stack allocations are freed in reverse order, alike on all paths, and before each exit;
//! 3. a coroutine yields as often as its type says, and unwinds exactly when it is told to.
//!
//! The last two follow one path to each block, and compare the other paths with it where they meet.

use rustc_hash::FxHashMap;

use super::checker::Checker;
use crate::ir::{BlockId, Coroutine, Inst, InstId, Opcode, Stage, Trait, ValueDef, ValueId, index};

pub(super) fn check(checker: &Checker<'_>) {
    check_edges(checker);
    Walk { checker, below: FxHashMap::default() }.run();
}

fn check_edges(checker: &Checker<'_>) {
    let body = checker.body;
    let mut exits =
        [Opcode::Return, Opcode::Throw, Opcode::ThrowAddr, Opcode::Unwind].map(|it| (it, None));
    for block in body.blocks() {
        let (last, name) = (checker.last(block), checker.name(checker.last(block)));
        if let Some((_, first)) =
            exits.iter_mut().find(|(opcode, _)| *opcode == body[last].opcode())
            && let Some(other) = first.replace(last)
        {
            let error = checker.error(last, format!("a function may have only one `{name}`"));
            checker.report(error.with_label(body.origin(other), "another is here"));
        }
        if checker.header.is_ossa
            && body.successors(block).nth(1).is_some()
            && let Some(join) =
                body.successors(block).find(|&to| checker.predecessors.of(to).len() > 1)
        {
            let error = checker
                .error(last, format!("`{name}` has a critical edge, which `[ossa]` forbids"))
                .with_label(
                    body.origin(checker.first(join)),
                    "another edge leads to this block too",
                )
                .with_help("put a block of its own on the edge");
            checker.report(error);
        }
    }
}

/// What holds at one point of a path.
#[derive(Clone, Copy, Default)]
struct PathState {
    /// The latest stack allocation that is not yet freed.
    top: Option<ValueId>,
    phase: Phase,
}

/// How far a coroutine has come.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Phase {
    #[default]
    Running,
    /// After the one `yield` of a coroutine that yields once.
    Resumed,
    Unwinding,
}

struct Walk<'a, 'db> {
    checker: &'a Checker<'db>,
    /// The allocation under each, so that the top alone tells the whole stack.
    below: FxHashMap<ValueId, Option<ValueId>>,
}

impl Walk<'_, '_> {
    /// Stops at the first error, after which the state of the stack means nothing.
    fn run(&mut self) -> Option<()> {
        let (checker, body) = (self.checker, self.checker.body);
        let mut entries: Vec<Option<PathState>> = Vec::new();
        let mut pending = Vec::new();
        let (mut block, mut state) = (body.entry()?, PathState::default());
        loop {
            for inst in body.insts_of(block) {
                self.step(inst, &mut state)?;
            }
            for (edge, to) in body.successors(block).enumerate() {
                entries.resize(body.blocks().len(), None);
                let state =
                    PathState { phase: self.phase_after(block, edge, state.phase), ..state };
                match entries[index(to)] {
                    Some(other) => self.compare(checker.last(block), to, state, other)?,
                    None => {
                        entries[index(to)] = Some(state);
                        pending.push((to, state));
                    }
                }
            }
            (block, state) = pending.pop()?;
        }
    }

    fn step(&mut self, id: InstId, state: &mut PathState) -> Option<()> {
        let (checker, inst) = (self.checker, &self.checker.body[id]);
        if let Some(allocation) = self.allocation(id) {
            self.below.insert(allocation, state.top.replace(allocation));
        } else if let Some(freed) = self.freed(inst) {
            if state.top != Some(freed) {
                self.report_misplaced_free(id, freed, state.top);
                return None;
            }
            state.top = self.below[&freed];
        } else if inst.opcode().is_terminator() {
            if let Some(top) = state.top.filter(|_| inst.opcode().has(Trait::Exits)) {
                let message =
                    "the stack allocation `{value}` is not freed before the function exits";
                checker.report(checker.value_error(id, top, message));
                return None;
            }
            if let Some(message) = self.phase_fault(inst, state.phase) {
                checker.report(checker.error(id, message));
                return None;
            }
        }
        Some(())
    }

    fn report_misplaced_free(&self, at: InstId, freed: ValueId, top: Option<ValueId>) {
        let checker = self.checker;
        let mut stack = std::iter::successors(top, |allocation| self.below[allocation]);
        checker.report(match top.filter(|_| stack.any(|it| it == freed)) {
            Some(top) => checker
                .error(at, "`{value}` is freed while it is not the top of the stack")
                .with_value(freed)
                .with_label(checker.body.origin_of_value(top), "this must be freed first"),
            None => {
                checker.value_error(at, freed, "`{value}` is freed while it is not on the stack")
            }
        });
    }

    fn compare(
        &self,
        branch: InstId,
        to: BlockId,
        state: PathState,
        other: PathState,
    ) -> Option<()> {
        let checker = self.checker;
        let error = if state.phase != other.phase {
            checker.error(branch, "paths meet that differ in how the coroutine has yielded")
        } else if state.top != other.top && !checker.dead_ends.contains(to) {
            let mut stack = std::iter::successors(other.top, |allocation| self.below[allocation]);
            let extra = state.top.filter(|&top| !stack.any(|it| it == top)).or(other.top)?;
            let message = "`{value}` is on the stack on only some of the paths that meet here";
            checker.value_error(checker.first(to), extra, message)
        } else {
            return Some(());
        };
        checker.report(error);
        None
    }

    /// The stack allocation that an instruction makes.
    fn allocation(&self, id: InstId) -> Option<ValueId> {
        let (body, inst) = (self.checker.body, &self.checker.body[id]);
        let allocates = match inst.opcode() {
            Opcode::BeginApply => {
                let callee = body.ty(inst.operand()).ty.as_function(self.checker.db)?;
                callee.coroutine == Some(Coroutine::YieldOnce2)
            }
            _ => inst.allocates_stack(self.checker.db, self.checker.header.is_ossa),
        };
        body.results(id).next_back().filter(|_| allocates)
    }

    /// The stack allocation that an instruction frees.
    fn freed(&self, inst: &Inst) -> Option<ValueId> {
        let body = self.checker.body;
        body.freed_from_stack(self.checker.db, inst)
            .filter(|&value| body[value].def() != ValueDef::Undef)
    }

    /// Raw SIL is let off: there, a wrong number of yields is an error in the source program.
    fn yields_once(&self) -> bool {
        self.checker.header.stage != Stage::Raw
            && matches!(
                self.checker.signature.coroutine,
                Some(Coroutine::YieldOnce | Coroutine::YieldOnce2)
            )
    }

    fn phase_after(&self, block: BlockId, edge: usize, phase: Phase) -> Phase {
        match self.checker.body[self.checker.last(block)].opcode() {
            Opcode::Yield if edge == 1 => Phase::Unwinding,
            Opcode::Yield if self.yields_once() => Phase::Resumed,
            _ => phase,
        }
    }

    fn phase_fault(&self, terminator: &Inst, phase: Phase) -> Option<&'static str> {
        Some(match (terminator.opcode(), phase) {
            (Opcode::Yield, Phase::Resumed) => "a `@yield_once` coroutine yields a second time",
            (Opcode::Yield, Phase::Unwinding) => "a coroutine yields while it unwinds",
            (Opcode::Unwind, Phase::Unwinding) => return None,
            (Opcode::Unwind, _) => {
                "`unwind` is reached without taking the unwind edge of a `yield`"
            }
            (_, Phase::Unwinding) if terminator.opcode().has(Trait::Exits) => {
                "the unwind edge of a `yield` must lead to `unwind`"
            }
            (Opcode::Return, Phase::Running) if self.yields_once() => {
                "a `@yield_once` coroutine returns before it has yielded"
            }
            _ => return None,
        })
    }
}
