//! The ways out of a function. SIL has one `return` and one `throw`, which all paths branch to.

use super::cleanups::Cleanup;
use super::lifecycle::Lifecycle;
use super::scopes::Construct;
use super::{Builder, Operand};
use crate::Code;
use crate::ir::{BlockId, Convention, FunctionType, Opcode, Ownership, SilType, Ty, ValueId};

#[derive(Default)]
pub(super) struct Exits {
    /// The block with the `return`, and its parameter if it has one.
    normal: Option<(BlockId, Option<ValueId>)>,
    /// The block with the `throw`, and the error.
    error: Option<(BlockId, ValueId)>,
    /// What ends `self` and the captures. It runs in those blocks, after all other cleanups.
    epilogue: Vec<Cleanup>,
    pub lifecycle: Option<Lifecycle>,
}

impl Exits {
    pub fn is_any_taken(&self) -> bool {
        self.normal.is_some() || self.error.is_some()
    }
}

/// Ways out. Each ends the scopes that it leaves.
impl Builder<'_> {
    /// Returns from the function or closure. One without a result, and an initializer, is given
    /// no value.
    pub fn leave(&mut self, value: Option<Operand>) {
        self.attempt(|this| {
            let result = match (this.is_initializer(), value) {
                (true, Some(_)) => return this.misuse("an initializer returns `self` by itself"),
                (true, None) => None,
                (false, _) => {
                    let value = value.unwrap_or_else(|| this.unit());
                    let ty = this.result_type(&this.draft.signature.clone())?;
                    this.expect(value, ty)?;
                    let value = this.take(value)?;
                    this.deliver(value)
                }
            };
            if this.is_reachable() {
                let (block, _) = this.draft.exits.normal.unwrap_or_else(|| {
                    let block = this.add_block();
                    let param =
                        result.map(|it| this.add_param(block, this.ty(it), Ownership::Owned));
                    *this.draft.exits.normal.insert((block, param))
                });
                this.jump(0, block, result.as_slice());
            }
            Some(())
        });
    }

    /// Throws an error to the innermost [`begin_try`](Self::begin_try), or out of the function.
    pub fn throw(&mut self, error: Operand) {
        self.attempt(|this| {
            let error = this.take(error)?;
            this.unwind(error)
        });
    }

    /// Stops the program. Nothing is destroyed, and no return is missing.
    pub fn trap(&mut self) {
        self.builtin("int_trap", &[], Ty::tuple(self.db(), []));
        self.unreachable();
        self.begin_dead_code();
    }

    /// Hands an owned error to its handler.
    pub(super) fn unwind(&mut self, error: ValueId) -> Option<()> {
        let (db, found) = (self.db(), self.ty(error));
        let catcher = self.draft.scopes.iter().enumerate().rev().find_map(|(depth, scope)| {
            let Construct::Try { error, handler } = scope.construct else { return None };
            Some((Some(depth), error, handler))
        });
        let own = self.draft.signature.error.map(|it| (None, it.ty, self.draft.exits.error));
        let Some((depth, expected, handler)) = catcher.or(own) else {
            return self.misuse("an error is neither caught nor declared to be thrown");
        };
        if self.types().differ(found.ty.object(), expected.object()) {
            let (expected, found) = (expected.display(db), found.ty.display(db));
            return self.misuse(format!("expected an error `{expected}`, found `{found}`"));
        }
        self.expect_direct_error(expected)?;
        if self.is_reachable() {
            let (block, param) = handler.unwrap_or_else(|| self.block_with_param(found));
            let mut cleanups = 0;
            if let Some(scope) = depth.map(|depth| &mut self.draft.scopes[depth]) {
                scope.construct = Construct::Try { error: expected, handler: Some((block, param)) };
                cleanups = scope.cleanups;
            } else {
                self.draft.exits.error = Some((block, param));
            }
            self.jump(cleanups, block, &[error]);
        }
        Some(())
    }

    pub(super) fn expect_direct_error(&mut self, error: Ty) -> Option<()> {
        match self.is_address_only(error) {
            true => self.refuse(Code::Unsupported, "an error must not be address-only"),
            false => Some(()),
        }
    }

    pub(super) fn block_with_param(&mut self, ty: SilType) -> (BlockId, ValueId) {
        let block = self.add_block();
        (block, self.add_param(block, ty, Ownership::Owned))
    }

    /// The type of what a function gives, as one value.
    pub(super) fn result_type(&mut self, function: &FunctionType) -> Option<Ty> {
        let is_plain = |it: Convention| matches!(it, Convention::Owned | Convention::Unowned);
        let is_ordinary =
            function.coroutine.is_none() && function.error.is_none_or(|it| is_plain(it.convention));
        match function.results[..] {
            [only] if is_ordinary && only.convention == Convention::Out => Some(only.ty),
            _ if is_ordinary && function.results.iter().all(|it| is_plain(it.convention)) => {
                Some(function.return_type(self.db(), false).ty)
            }
            _ => {
                let message = "a function with such results needs single instructions";
                self.refuse(Code::Unsupported, message)
            }
        }
    }

    /// The memory that the caller has passed for the result.
    pub(super) fn result_address(&self) -> Option<ValueId> {
        self.draft.signature.indirect_outputs(self.has_opaque_values()).next()?;
        self.arguments().first().copied()
    }

    /// Puts an owned result where the caller expects it, or gives it back for the `return`.
    fn deliver(&mut self, value: ValueId) -> Option<ValueId> {
        let Some(address) = self.result_address() else {
            return Some(value).filter(|_| !self.draft.signature.results.is_empty());
        };
        self.move_into(value, address);
        None
    }

    /// Makes the cleanups from an index on the last that the function runs.
    pub(super) fn move_to_epilogue(&mut self, mark: usize) {
        self.draft.exits.epilogue.extend(self.draft.cleanups.drain(mark..));
    }

    /// Ends the last path of the function or closure, and writes its exit blocks.
    pub(super) fn end_function(&mut self) {
        if !self.draft.scopes.is_empty() {
            return self.fail("a scope has no `end`");
        }
        if !self.is_terminated() {
            let result = self.result_type(&self.draft.signature.clone());
            if self.is_initializer() || result == Some(Ty::tuple(self.db(), [])) {
                self.leave(None);
            } else {
                self.unreachable();
            }
        }
        self.begin_dead_code();
        self.empty_scope();
        self.draft.cleanups = std::mem::take(&mut self.draft.exits.epilogue);
        if let Some((block, result)) = self.draft.exits.normal {
            self.switch_to(block);
            let result = self.end_lifecycle().or(result);
            self.emit_cleanups(0);
            let result = result.unwrap_or_else(|| self.aggregate(Ty::tuple(self.db(), []), &[]));
            self.ret(result);
        }
        if let Some((block, error)) = self.draft.exits.error {
            self.switch_to(block);
            self.emit_cleanups(0);
            self.effect(Opcode::Throw, error);
        }
    }
}
