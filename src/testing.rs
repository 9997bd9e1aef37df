//! Snapshot and recomputation helpers, for this library's tests and for a host's.

use std::fmt::Write;

use expect_test::Expect;

use crate::inspect::Analysis;
use crate::{Dialect, Driver, Pass, Pipeline, Report, Verification};

/// SIL text with the options that it is read under.
#[derive(Clone, Debug)]
pub struct Fixture {
    text: String,
    opaque_values: bool,
    verification: Verification,
}

impl Fixture {
    /// A module that is verified, as is each pass's output.
    pub fn new(text: impl Into<String>) -> Self {
        Fixture { text: text.into(), opaque_values: false, verification: Verification::EachPass }
    }

    /// The same module, holding address-only types as SSA values.
    #[must_use]
    pub fn with_opaque_values(self) -> Self {
        Fixture { opaque_values: true, ..self }
    }

    /// The same module with only its structure verified, for a test that cuts corners on purpose.
    #[must_use]
    pub fn unverified(self) -> Self {
        Fixture { verification: Verification::Structure, ..self }
    }

    /// A driver that holds the module, under the name `test.sil`.
    pub fn driver(&self, passes: &[Pass]) -> Driver {
        let pipeline = Pipeline::new(passes.iter().copied()).with_verification(self.verification);
        let mut driver = Driver::new(pipeline).with_opaque_values(self.opaque_values);
        driver.set_text("test.sil", &self.text);
        driver
    }

    /// The errors that the passes find, or else the functions with bodies that they make, without
    /// operand types.
    pub fn after(&self, passes: &[Pass]) -> String {
        let driver = self.driver(passes);
        let reports = driver.check();
        if !reports.is_empty() {
            return render(&reports);
        }
        let mut output = Driver::new(Pipeline::new([])).with_opaque_values(self.opaque_values);
        output.set_text("output.sil", &driver.print(Dialect::OperandTypes));
        let functions = output
            .functions()
            .map(|function| output.print_function(function, Dialect::NoOperandTypes));
        functions.collect::<Vec<_>>().join("\n")
    }

    /// Compares [`after`](Self::after) with a snapshot.
    #[track_caller]
    pub fn check_passes(&self, passes: &[Pass], expect: Expect) {
        expect.assert_eq(&self.after(passes));
    }

    /// Compares the listing of an analysis, for each function with a body, with a snapshot.
    ///
    /// # Panics
    ///
    /// Also if there is no analysis of that name.
    #[track_caller]
    pub fn check_analysis(&self, name: &str, expect: Expect) {
        let analysis =
            Analysis::named(name).unwrap_or_else(|| panic!("there is no analysis `{name}`"));
        let driver = self.driver(&[]);
        let reports = driver.check();
        if !reports.is_empty() {
            return expect.assert_eq(&render(&reports));
        }
        let listings =
            driver.functions().map(|function| match driver.inspect(function, analysis) {
                Ok(inspection) => inspection.to_string(),
                Err(report) => render(&[*report]),
            });
        expect.assert_eq(&listings.collect::<Vec<_>>().join("\n"));
    }

    /// Does `work`, replaces `old` with `new` in the text, and does it again. Returns the functions
    /// that were recomputed and all queries that executed the second time.
    ///
    /// # Panics
    ///
    /// If the text does not hold `old`.
    #[track_caller]
    pub fn recomputed_after(
        &self,
        passes: &[Pass],
        [old, new]: [&str; 2],
        work: impl Fn(&Driver),
    ) -> String {
        assert!(self.text.contains(old), "the text does not hold `{old}`");
        let mut driver =
            Fixture { verification: Verification::Structure, ..self.clone() }.driver(passes);
        work(&driver);
        driver.take_recomputed();
        driver.set_text("test.sil", &self.text.replacen(old, new, 1));
        work(&driver);
        let recomputed = driver.take_recomputed();
        let count = |(query, &count): (&String, &usize)| {
            if count > 1 { format!("{query} x{count}") } else { query.clone() }
        };
        let queries: Vec<String> = recomputed.queries.iter().map(count).collect();
        format!("[{}] {}", Vec::from_iter(recomputed.functions).join(", "), queries.join(", "))
    }
}

/// Errors as a snapshot shows them: line, code and message, then the labels and the help.
pub fn render(reports: &[Report]) -> String {
    let mut text = String::new();
    for report in reports {
        _ = writeln!(
            text,
            "{}: {}: {}",
            report.primary.location.line, report.code, report.primary.message
        );
        report
            .labels
            .iter()
            .for_each(|label| _ = writeln!(text, "  {}: {}", label.location.line, label.message));
        report.help.iter().for_each(|help| _ = writeln!(text, "  help: {help}"));
    }
    text
}
