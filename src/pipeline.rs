//! Passes in order.

use std::fmt;

use crate::ir::{Function, Opcode, Specialization};
use crate::transform::Outcome;
use crate::verify::{verify, verify_structure};
use crate::{Db, Diagnostic};

/// A tracked function from one version to the next.
pub type PassFn = for<'db> fn(&'db dyn Db, Function<'db>) -> &'db Outcome<'db>;

/// A pass with its name.
#[derive(Clone, Copy)]
pub struct Pass {
    name: &'static str,
    run: PassFn,
    is_default: bool,
    is_checking: bool,
}

impl Pass {
    /// The passes that come with the library, in the order in which they run.
    pub const BUILT_IN: &[Pass] = &[Pass::new("box-to-stack", crate::transform::box_to_stack)];

    /// A host's own pass.
    pub const fn new(name: &'static str, run: PassFn) -> Self {
        Pass { name, run, is_default: true, is_checking: true }
    }

    /// The built-in pass with this name.
    pub fn named(name: &str) -> Option<Pass> {
        Pass::BUILT_IN.iter().copied().find(|pass| pass.name == name)
    }

    /// Its name, such as `definite-init`.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Runs it on one version.
    pub fn run<'db>(self, db: &'db dyn Db, function: Function<'db>) -> &'db Outcome<'db> {
        (self.run)(db, function)
    }
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// How much a [`Pipeline`] verifies.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub enum Verification {
    /// The input's names, terminators and dominance, which passes cannot do without.
    Structure,
    /// All rules, on the input.
    #[default]
    Input,
    /// All rules, on the input and on each pass's output.
    EachPass,
}

/// The verifier and a row of passes. It holds no results: those are memoized pass by pass.
#[derive(Clone, Debug)]
pub struct Pipeline {
    passes: Vec<Pass>,
    verification: Verification,
}

impl Default for Pipeline {
    /// All of Swift's mandatory passes that the library has.
    fn default() -> Self {
        Pipeline::new(Pass::BUILT_IN.iter().copied().filter(|pass| pass.is_default))
    }
}

impl Pipeline {
    /// These passes, in this order.
    pub fn new(passes: impl IntoIterator<Item = Pass>) -> Self {
        Pipeline { passes: passes.into_iter().collect(), verification: Verification::default() }
    }

    /// The default passes without those that only optimize.
    pub fn checking() -> Self {
        Pipeline::new(Pipeline::default().passes.into_iter().filter(|pass| pass.is_checking))
    }

    /// The same passes, with more or less verification.
    #[must_use]
    pub fn with_verification(self, verification: Verification) -> Self {
        Pipeline { verification, ..self }
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Verifies a function and runs the passes on it, up to the first that finds an error.
    pub fn run<'db>(&self, db: &'db dyn Db, function: Function<'db>) -> Run<'db> {
        let mut run = Run { versions: vec![function], diagnostics: Vec::new() };
        if function.body(db).is_empty() {
            return run;
        }
        // What a pass has made is not input.
        let is_input = function.header(db).cloned_from.is_none();
        run.diagnostics.extend_from_slice(match self.verification {
            Verification::EachPass => verify(db, function),
            Verification::Input if is_input => verify(db, function),
            _ => verify_structure(db, function),
        });
        for pass in &self.passes {
            if !run.diagnostics.is_empty() {
                break;
            }
            let outcome = pass.run(db, run.output());
            if !outcome.diagnostics.is_empty() {
                run.diagnostics.extend_from_slice(&outcome.diagnostics);
                break;
            }
            run.versions.push(outcome.function);
            if self.verification == Verification::EachPass {
                run.diagnostics.extend(verify(db, outcome.function).iter().cloned().map(
                    |mut error| {
                        error.message = format!("after {}: {}", pass.name, error.message);
                        error
                    },
                ));
            }
        }
        run
    }
}

/// What a [`Pipeline`] made of one function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Run<'db> {
    versions: Vec<Function<'db>>,
    diagnostics: Vec<Diagnostic>,
}

impl<'db> Run<'db> {
    /// The input, and then the output of each pass that succeeded.
    pub fn versions(&self) -> &[Function<'db>] {
        &self.versions
    }

    /// The last version. The diagnostics are about this one.
    pub fn output(&self) -> Function<'db> {
        self.versions[self.versions.len() - 1]
    }

    /// The errors that ended the run.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The made functions that the output refers to. The pipeline must run on them too: see
    /// [`specialized_closure`](crate::transform::specialized_closure).
    pub fn specializations(&self, db: &'db dyn Db) -> impl Iterator<Item = Specialization> {
        let body = self.output().body(db);
        body.insts_with(Opcode::FunctionRef).filter_map(|inst| body[inst].specialization())
    }
}
