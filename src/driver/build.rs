//! Building the module: its roots, and the places of what goes wrong.

use std::num::NonZeroUsize;

use super::Snapshot;
use super::report::{Finding, Locator, Report};
use crate::ir::{Function, Name};
use crate::lower::{Failure, Lowering, Program};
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
        let roots: Vec<Name> =
            self.functions().filter(|&it| is_root(db, it)).map(|it| it.name(db)).collect();
        let threads = NonZeroUsize::new(self.state.threads).unwrap_or(NonZeroUsize::MIN);
        Program::on_threads(db, lowering, &roots, threads).map_err(|failures| self.placed(failures))
    }

    /// The object file of a [`program`](Self::program).
    ///
    /// # Errors
    ///
    /// If a function cannot be compiled.
    #[cfg(feature = "native")]
    pub fn object(&self, program: &Program) -> Result<Vec<u8>, Vec<Report>> {
        crate::native::object(&self.db, program).map_err(|failures| self.placed(failures))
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

fn is_root(db: &dyn Db, function: Function<'_>) -> bool {
    let header = function.header(db);
    let is_public = header.linkage.is_none_or(|it| matches!(it.as_str(db), "public" | "package"));
    (is_public || function.name(db).as_str(db) == "main") && header.generics(db).is_none()
}
