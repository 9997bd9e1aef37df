//! Lexical scopes, and the control flow that they stand for.

use super::matching::Match;
use super::operands::{Kind, State};
use super::{Builder, Mutability, Operand};
use crate::ir::{BlockId, Ty, ValueId};

/// A scope that is open, for [`Builder::break_from`] and [`Builder::continue_loop`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Scope {
    depth: usize,
    number: u32,
}

pub(super) struct OpenScope {
    pub construct: Construct,
    pub number: u32,
    /// The index of its first cleanup.
    pub cleanups: usize,
    /// The index of the first cleanup of its current statement.
    pub statement: usize,
    /// How many operands were in scope when it began.
    operands: usize,
    /// The block that follows it, once a path leads there.
    exit: Option<BlockId>,
}

/// What a scope is the body of.
pub(super) enum Construct {
    Block,
    Then { otherwise: BlockId },
    Loop { head: BlockId },
    Try { error: Ty, handler: Option<(BlockId, ValueId)> },
    Match(Match),
    Arm,
}

impl OpenScope {
    pub fn of_function(number: u32, operands: usize) -> Self {
        let construct = Construct::Block;
        OpenScope { construct, number, cleanups: 0, statement: 0, operands, exit: None }
    }
}

/// Scopes. Each `begin_` of a whole construct has one [`end`](Self::end).
impl Builder<'_> {
    /// Begins a block with variables of its own.
    pub fn begin_block(&mut self) -> Scope {
        self.open(Construct::Block)
    }

    /// Begins the code that runs if a `Builtin.Int1` is true.
    pub fn begin_if(&mut self, condition: Operand) -> Scope {
        let condition = self.attempt(|this| {
            this.expect(condition, Ty::builtin(this.db(), "Int1"))?;
            this.take(condition)
        });
        let (then, otherwise) = (self.add_block(), self.add_block());
        if let Some(condition) = condition {
            self.cond_branch(condition, then, otherwise);
        }
        self.switch_to(then);
        self.open(Construct::Then { otherwise })
    }

    /// Ends the code of a [`begin_if`](Self::begin_if), and begins that for the other outcome.
    pub fn begin_else(&mut self) {
        let Construct::Then { otherwise } = self.scope().construct else {
            return self.fail("`begin_else` does not follow a `begin_if`");
        };
        self.next_part(Some(otherwise));
    }

    /// Begins code that repeats until something leaves it. A `while` tests its condition in here.
    pub fn begin_loop(&mut self) -> Scope {
        let head = self.add_block();
        self.branch(head, &[]);
        self.switch_to(head);
        self.open(Construct::Loop { head })
    }

    /// Begins code whose errors, which have this type, go to a [`begin_catch`](Self::begin_catch).
    pub fn begin_try(&mut self, error: Ty) -> Scope {
        self.open(Construct::Try { error, handler: None })
    }

    /// Ends the code of a [`begin_try`](Self::begin_try), and begins that for its error, which is
    /// returned as a `let`.
    pub fn begin_catch(&mut self, name: &str) -> Operand {
        self.operand(|this| {
            let Construct::Try { error, handler } = this.scope().construct else {
                return this.misuse("`begin_catch` does not follow a `begin_try`");
            };
            this.next_part(handler.map(|(block, _)| block));
            let error = match handler {
                Some((_, value)) => this.temporary(value)?,
                None => {
                    let value = this.undef(error.object());
                    this.add_node(Kind::Borrowed(value), error)?
                }
            };
            this.define_named(this.name(name), Mutability::Let, error)
        })
    }

    /// Ends the innermost block, `if`, loop, match or `try`, with its variables and temporaries.
    pub fn end(&mut self) {
        match self.scope().construct {
            _ if self.draft.scopes.is_empty() => return self.fail("there is no scope to end"),
            Construct::Then { .. } => self.begin_else(),
            Construct::Try { .. } => self.fail("a `begin_try` has no `begin_catch`"),
            Construct::Match(_) | Construct::Arm => self.end_match(),
            Construct::Loop { head } => self.jump(self.scope().cleanups, head, &[]),
            Construct::Block => {}
        }
        if self.scope().exit.is_some() {
            self.leave_scope(self.draft.scopes.len() - 1);
        }
        if let Some(exit) = self.close() {
            self.switch_to(exit);
        }
    }

    /// Goes on after the end of a scope of any kind.
    pub fn break_from(&mut self, scope: Scope) {
        if self.find(scope).is_some() {
            self.leave_scope(scope.depth);
        }
    }

    /// Starts the next round of a loop.
    pub fn continue_loop(&mut self, scope: Scope) {
        match self.find(scope) {
            Some(&OpenScope { construct: Construct::Loop { head }, cleanups, .. }) => {
                self.jump(cleanups, head, &[]);
            }
            _ => self.fail("only a loop can be continued"),
        }
    }

    /// Whether a path leads here. Code after a way out may be written, and is then left out.
    pub fn is_reachable(&self) -> bool {
        !self.draft.dead.contains(&self.draft.block)
    }

    pub(super) fn scope(&self) -> &OpenScope {
        self.draft.scopes.last().unwrap_or(&self.draft.root)
    }

    pub(super) fn scope_mut(&mut self) -> &mut OpenScope {
        self.draft.scopes.last_mut().unwrap_or(&mut self.draft.root)
    }

    fn find(&mut self, Scope { depth, number }: Scope) -> Option<&OpenScope> {
        if self.draft.scopes.get(depth).is_none_or(|it| it.number != number) {
            return self.misuse("the scope has ended, or is outside this closure");
        }
        self.draft.scopes.get(depth)
    }

    pub(super) fn open(&mut self, construct: Construct) -> Scope {
        let (number, cleanups) = (self.next_number(), self.draft.cleanups.len());
        let scope = OpenScope::of_function(number, self.in_scope.len());
        self.draft.scopes.push(OpenScope { construct, cleanups, statement: cleanups, ..scope });
        Scope { depth: self.draft.scopes.len() - 1, number }
    }

    /// Ends the innermost scope on the current path, and returns the block that others leave it for.
    pub(super) fn close(&mut self) -> Option<BlockId> {
        self.empty_scope();
        self.draft.scopes.pop()?.exit
    }

    /// Ends the variables and temporaries of the innermost scope.
    pub(super) fn empty_scope(&mut self) {
        self.pop_cleanups(self.scope().cleanups);
        self.keep_temporaries();
        for operand in self.in_scope.split_off(self.scope().operands) {
            self.node_mut(operand).state = State::Ended;
        }
    }

    /// Leaves one part of a construct, and begins its last part, in a block if any path leads there.
    fn next_part(&mut self, block: Option<BlockId>) {
        self.leave_scope(self.draft.scopes.len() - 1);
        self.empty_scope();
        self.scope_mut().construct = Construct::Block;
        if let Some(block) = block {
            self.switch_to(block);
        }
    }

    pub(super) fn leave_scope(&mut self, depth: usize) {
        if self.is_reachable() {
            let exit = self.draft.scopes[depth].exit.unwrap_or_else(|| self.add_block());
            self.draft.scopes[depth].exit = Some(exit);
            self.jump(self.draft.scopes[depth].cleanups, exit, &[]);
        }
    }

    /// Runs the cleanups from an index on, and branches. No path leads to what is written next.
    pub(super) fn jump(&mut self, cleanups: usize, target: BlockId, args: &[ValueId]) {
        self.emit_cleanups(cleanups);
        self.branch(target, args);
        self.begin_dead_code();
    }

    pub(super) fn begin_dead_code(&mut self) {
        let block = self.add_block();
        self.draft.dead.insert(block);
        self.switch_to(block);
    }
}
