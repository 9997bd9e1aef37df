//! What has ended a run, with its places in the text.

use super::Snapshot;
use super::report::{Finding, Locator, Remark, Report};
use crate::interpret::{Place, Stop};
use crate::ir::Name;
use crate::text::ItemKind;
use crate::{Db, Diagnostic};

/// How many of the innermost calls a report shows.
const SHOWN_CALLS: usize = 12;

impl Snapshot {
    /// The report of an [`Interpreter`](crate::interpret::Interpreter) that has stopped on this
    /// module. Its labels are the stop's notes, and then the innermost calls.
    pub fn report_stop(&self, stop: &Stop) -> Report {
        let mut report = self.report_in(stop.function, stop.diagnostic.clone());
        let remark = |place: Place, message: String| -> Remark {
            let diagnostic = Diagnostic::new(stop.diagnostic.code, place.origin, message);
            self.report_in(place.function, diagnostic).primary
        };
        let notes = stop.notes.iter().map(|note| remark(note.place, note.message.to_owned()));
        let calls = stop.stack.iter().take(SHOWN_CALLS).map(|&call| {
            let name = call.function.as_str(&self.db);
            remark(call, format!("called from `{}`", self.swift_name(name).unwrap_or(name)))
        });
        report.labels.extend(notes.chain(calls));
        if stop.stack.len() > SHOWN_CALLS {
            let count = stop.stack.len() - SHOWN_CALLS;
            report.help.get_or_insert(format!("{count} outer calls are not shown"));
        }
        report
    }

    fn report_in(&self, function: Name, diagnostic: Diagnostic) -> Report {
        let (db, module) = (&self.db, &self.state.module);
        let mut locator = Locator::new(db, module);
        let finding = match db.function(function) {
            Some(source) => Finding::of_diagnostics(db, source, &[diagnostic]).remove(0),
            None => Finding::new(diagnostic.code, 0, diagnostic.message),
        };
        locator.report(module.position(ItemKind::Function(function)).unwrap_or(0), &finding)
    }
}
