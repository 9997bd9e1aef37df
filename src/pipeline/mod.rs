//! Passes in order.

mod cached;
mod changes;
mod compilation;
mod module;
mod parallel;
mod pass;
mod recomputed;
mod results;
mod summary;

use std::sync::Arc;

pub(crate) use changes::code_version;
pub use compilation::Compilation;
pub(crate) use module::{Links, Runs, Unit};
pub(crate) use parallel::{contained, cores, in_order};
pub use pass::{Pass, PassFn};
pub use recomputed::{Cause, Recomputed};
pub(crate) use recomputed::{Edits, Input};
pub(crate) use results::{Results, Workload};
pub(crate) use summary::{Summary, completed};

use crate::cache::{Fingerprint, Fingerprinter};
use crate::ir::Function;
use crate::verify::{prepare_to_verify, verify, verify_structure};
use crate::{Db, Diagnostic, Rules};

/// The default passes that can find an error. Those that change nothing come first, and so share the
/// analyses of the input with the verifier.
const CHECKING: &[Pass] = &[
    Pass::ESCAPING_CAPTURES,
    Pass::MISSING_RETURN,
    Pass::LET_MUTATION,
    Pass::LIFETIME_DEPENDENCE,
    Pass::EXCLUSIVITY,
    Pass::BOX_TO_STACK,
    Pass::DEFINITE_INIT,
    Pass::ADDRESS_LOWERING,
    Pass::MOVE_ONLY,
];

/// How much a [`Pipeline`] verifies.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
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
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Pipeline {
    passes: Arc<[Pass]>,
    verification: Verification,
    rules: Rules,
}

impl Default for Pipeline {
    /// All of Swift's mandatory passes that the library has.
    fn default() -> Self {
        Pipeline::new(CHECKING.iter().copied().chain([Pass::DESTROY_HOISTING]))
    }
}

impl Pipeline {
    /// These passes, in this order.
    pub fn new(passes: impl IntoIterator<Item = Pass>) -> Self {
        let (verification, rules) = Default::default();
        Pipeline { passes: passes.into_iter().collect(), verification, rules }
    }

    /// The default passes without those that only optimize.
    pub fn checking() -> Self {
        Pipeline::new(CHECKING.iter().copied())
    }

    /// The same passes, with more or less verification.
    #[must_use]
    pub fn with_verification(self, verification: Verification) -> Self {
        Pipeline { verification, ..self }
    }

    /// The same passes, for a language with these rules.
    #[must_use]
    pub fn with_rules(self, rules: Rules) -> Self {
        Pipeline { rules, ..self }
    }

    /// The same pipeline with a further pass, which becomes the one at this index of
    /// [`passes`](Self::passes), or else the last.
    #[must_use]
    pub fn with_pass_at(self, index: usize, pass: Pass) -> Self {
        let (before, after) = self.passes.split_at(index.min(self.passes.len()));
        Pipeline { passes: [before, &[pass], after].concat().into(), ..self }
    }

    /// The index of the first pass with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.passes.iter().position(|pass| pass.name() == name)
    }

    /// Whether all its passes come with the library.
    pub(crate) fn is_built_in(&self) -> bool {
        self.passes.iter().all(|pass| pass.is_built_in)
    }

    /// Whether its passes reach another function only through a name in a body. Ownership lowering
    /// finds a `deinit` in a table, and a host's pass may read anything.
    pub(crate) fn follows_only_names(&self) -> bool {
        self.is_built_in() && !self.passes.contains(&Pass::LOWER_OWNERSHIP)
    }

    /// How much it verifies.
    pub(crate) fn verification(&self) -> Verification {
        self.verification
    }

    /// That of all that it does, unless a host's pass has no version.
    pub(crate) fn fingerprint(&self) -> Option<Fingerprint> {
        let Pipeline { passes, verification, rules } = self;
        let mut fingerprinter = Fingerprinter::new("pipeline");
        fingerprinter.data(&(*verification as u8, rules));
        for pass in passes.iter() {
            fingerprinter.data(&pass.identity()?);
        }
        Some(fingerprinter.finish())
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Verifies a function and runs the passes on it. After a pass with an error only the
    /// [checks](Pass::as_check) run, unless it is one itself. Code with closures needs [`run_module`](Self::run_module).
    pub fn run<'db>(&self, db: &'db dyn Db, function: Function<'db>) -> Run<'db> {
        let mut runs = [Run::new(function)];
        self.complete(db, &mut runs);
        let [run] = runs;
        run
    }

    /// Takes each step on all runs before the next. The code of all steps is far larger than a
    /// processor's caches, so that is a quarter faster than one function after the other.
    fn complete<'db>(&self, db: &'db dyn Db, runs: &mut [Run<'db>]) {
        let mut going = Vec::with_capacity(runs.len());
        for run in runs {
            let function = run.output();
            if !function.body(db).is_empty() {
                run.versions.reserve_exact(self.passes.len());
                going.push((
                    run,
                    tracing::debug_span!("function", name = function.name(db).as_str(db)),
                ));
            } else if !function.header(db).effects.is_empty() {
                // A bare declaration is checked where it is used. One with effects stands for a body.
                run.diagnostics.extend_from_slice(verify_structure(db, function));
            }
        }
        if going.len() > 1 {
            let verified = going.iter().filter(|(run, _)| self.verifies_all_rules(db, run));
            prepare_to_verify(db, verified.map(|(run, _)| run.output()).collect());
        }
        for (run, span) in &mut going {
            span.in_scope(|| self.verify_input(db, run));
        }
        for index in 0..self.passes.len() {
            going.retain(|(run, _)| run.fatal_errors().is_empty());
            for (run, span) in &mut going {
                span.in_scope(|| self.run_pass(db, index, run));
            }
        }
    }

    fn verifies_all_rules<'db>(&self, db: &'db dyn Db, run: &Run<'db>) -> bool {
        match self.verification {
            Verification::Structure => false,
            Verification::Input => run.is_of_input(db),
            Verification::EachPass => true,
        }
    }

    fn verify_input<'db>(&self, db: &'db dyn Db, run: &mut Run<'db>) {
        let check = if self.verifies_all_rules(db, run) { verify } else { verify_structure };
        run.diagnostics.extend_from_slice(check(db, run.output()));
    }

    fn run_pass<'db>(&self, db: &'db dyn Db, index: usize, run: &mut Run<'db>) {
        let pass = self.passes[index];
        if !(pass.has_work)(db, run.output()) {
            return run.versions.push(run.output());
        }
        let outcome = pass.run_under(db, run.output(), self.rules);
        if !pass.is_check() && outcome.diagnostics.iter().any(Diagnostic::is_error) {
            // The later checks have their say too, on the last version that there is.
            let is_input = run.is_of_input(db);
            for check in self.passes[index..].iter().filter(|it| it.is_check() && is_input) {
                run.go_on_after(&check.run(db, run.output()).diagnostics);
            }
            return run.diagnostics.extend_from_slice(&outcome.diagnostics);
        }
        // A copy's original has been judged, and by the rules for what its author wrote.
        if !outcome.diagnostics.is_empty() && (!pass.is_check() || run.is_of_input(db)) {
            run.go_on_after(&outcome.diagnostics);
        }
        run.versions.push(outcome.function);
        if self.verification == Verification::EachPass {
            run.diagnostics.extend(verify(db, outcome.function).iter().map(|error| Diagnostic {
                message: format!("after {}: {}", pass.name(), error.message),
                ..error.clone()
            }));
        }
    }
}

/// What a [`Pipeline`] made of one function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Run<'db> {
    versions: Vec<Function<'db>>,
    diagnostics: Vec<Diagnostic>,
    /// How many of the diagnostics, from the first, did not end the run.
    from_checks: usize,
    /// The earlier versions that have diagnostics, each with where those end.
    faulty_versions: Vec<(Function<'db>, usize)>,
    is_superseded: bool,
}

impl<'db> Run<'db> {
    fn new(input: Function<'db>) -> Self {
        let (diagnostics, faulty_versions) = Default::default();
        Run {
            versions: vec![input],
            diagnostics,
            from_checks: 0,
            faulty_versions,
            is_superseded: false,
        }
    }

    /// What a pass has made is not input.
    fn is_of_input(&self, db: &'db dyn Db) -> bool {
        self.versions[0].header(db).cloned_from.is_none()
    }

    /// Adds diagnostics about the last version that do not end the run.
    fn go_on_after(&mut self, diagnostics: &[Diagnostic]) {
        if !diagnostics.is_empty() {
            self.diagnostics.extend_from_slice(diagnostics);
            self.from_checks = self.diagnostics.len();
            self.faulty_versions.push((self.output(), self.from_checks));
        }
    }

    /// The input, and then the output of each pass up to the one that ended the run.
    pub fn versions(&self) -> &[Function<'db>] {
        &self.versions
    }

    /// The last version.
    pub fn output(&self) -> Function<'db> {
        self.versions[self.versions.len() - 1]
    }

    /// The warnings, notes and errors of checks, and then the errors that ended the run.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The same, with the version that each is about: the one that a [`Subject::Value`](crate::Subject::Value)
    /// belongs to.
    pub fn diagnostics_by_version(&self) -> impl Iterator<Item = (Function<'db>, &[Diagnostic])> {
        let ends =
            self.faulty_versions.iter().copied().chain([(self.output(), self.diagnostics.len())]);
        let mut start = 0;
        ends.map(move |(version, end)| {
            (version, &self.diagnostics[std::mem::replace(&mut start, end)..end])
        })
        .filter(|(_, diagnostics)| !diagnostics.is_empty())
    }

    /// Whether any diagnostic is an error.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Whether it is of a closure that nothing refers to any more, since all its users call
    /// specialized copies. Its errors were waived, so its output must not be run: leave it out.
    pub fn is_superseded(&self) -> bool {
        self.is_superseded
    }

    fn fatal_errors(&self) -> &[Diagnostic] {
        &self.diagnostics[self.from_checks..]
    }
}
