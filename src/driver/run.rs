//! What has ended a run, with its places in the text.

use super::Snapshot;
use super::report::{Finding, Locator, Report};
use crate::Db;
use crate::interpret::Stop;
use crate::text::ItemKind;

impl Snapshot {
    /// The report of an [`Interpreter`](crate::interpret::Interpreter) that has stopped on this
    /// module, [with its calls](Stop::with_calls).
    pub fn report_stop(&self, stop: &Stop) -> Report {
        let (db, module) = (&self.db, &self.state.module);
        let diagnostic = stop.with_calls(|function| {
            let name = function.as_str(db);
            self.swift_name(name).unwrap_or(name)
        });
        let finding = match db.function(stop.function) {
            Some(source) => Finding::of_diagnostics(db, source, &[diagnostic]).remove(0),
            None => Finding::new(diagnostic.code, 0, diagnostic.message),
        };
        let piece = module.position(ItemKind::Function(stop.function)).unwrap_or(0);
        Locator::new(db, module).report(piece, &finding)
    }
}
