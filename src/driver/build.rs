//! Building the module: its roots, and the places of what goes wrong.

use std::sync::MutexGuard;

use super::Snapshot;
use super::built::Built;
use super::report::{Finding, Locator, Report};
use crate::ir::Name;
use crate::lower::{Failure, Lowering, Program};
use crate::pipeline::Unit;
use crate::profile::locked;
use crate::text::ItemKind;
use crate::{Db, Severity};

/// Building.
impl Snapshot {
    /// Checks the module, and lowers all that `@main` and its public functions reach. A public
    /// function that is generic has no code of its own.
    ///
    /// # Errors
    ///
    /// Those of [`check`](Self::check), or else what is outside the subset that can be built.
    pub fn program(&self, lowering: Lowering) -> Result<Program, Vec<Report>> {
        let (db, reports) = (&self.db, self.check());
        if reports.iter().any(|it| it.severity == Severity::Error) {
            return Err(reports);
        }
        let results = self.results();
        let is_root = |&name: &Name| results.summaries[&Unit::Source(name)].is_root;
        let roots = Vec::from_iter(self.state.module.functions().filter(is_root));
        drop(results);
        let (threads, known) = (self.state.threads, &mut self.built(lowering).references);
        Program::walk(db, lowering, &roots, threads, known).map_err(|it| self.placed(it))
    }

    /// The object file of a [`program`](Self::program).
    ///
    /// # Errors
    ///
    /// If a function cannot be compiled.
    #[cfg(feature = "native")]
    pub fn object(&self, program: &Program) -> Result<Vec<u8>, Vec<Report>> {
        let known = &mut self.built(program.lowering()).code;
        crate::native::object_with(&self.db, program, known).map_err(|it| self.placed(it))
    }

    /// The object file of the optimized module. After an edit, only what that has touched is
    /// compiled again.
    ///
    /// # Errors
    ///
    /// Those of [`program`](Self::program) and [`object`](Self::object).
    #[cfg(feature = "native")]
    pub fn build(&self) -> Result<Vec<u8>, Vec<Report>> {
        self.object(&self.program(Lowering::new(&self.db, self.pipeline()))?)
    }

    /// What still holds of earlier builds. Only the driver's own passes are known to read no more
    /// than its results do.
    fn built(&self, lowering: Lowering) -> MutexGuard<'_, Built> {
        let (db, mut built) = (&self.db, locked(&self.state.built));
        let is_own = lowering.pipeline(db) == self.pipeline();
        let reached = self.results().take_reached().filter(|_| is_own);
        built.forget(db, &self.state.module, reached);
        built
    }

    fn placed(&self, mut failures: Vec<Failure>) -> Vec<Report> {
        let (db, module) = (&self.db, &self.state.module);
        let position = |it: &Failure| module.position(ItemKind::Function(it.function)).unwrap_or(0);
        failures.sort_by_key(position);
        let mut locator = Locator::new(db, module);
        let report = |failure: Failure| {
            let (at, Failure { function, diagnostic }) = (position(&failure), failure);
            let unplaced = Finding::new(diagnostic.code, 0, diagnostic.message.clone());
            let placed = db
                .function(function)
                .and_then(|it| Finding::of_diagnostics(db, it, &[diagnostic]).pop());
            locator.report(at, &placed.unwrap_or(unplaced))
        };
        failures.into_iter().map(report).collect()
    }
}
