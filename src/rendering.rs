//! Diagnostics for miette, over a host's own source.

use std::ops::Range;

use miette::{LabeledSpan, MietteDiagnostic};

use crate::ir::{Name, Origin};
use crate::{Diagnostic, Severity};

impl From<Severity> for miette::Severity {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Note => miette::Severity::Advice,
            Severity::Warning => miette::Severity::Warning,
            Severity::Error => miette::Severity::Error,
        }
    }
}

impl Diagnostic {
    /// The diagnostic of a function as miette draws it. It needs the feature `miette`.
    ///
    /// `span` gives the bytes of the host's source that an origin in a function stands for. A label
    /// without any is left out.
    ///
    /// ```
    /// use ossein::ir::{Name, Origin};
    /// use ossein::miette::{NamedSource, NarratableReportHandler, Report};
    /// use ossein::{Diagnostic, Severity};
    /// # let driver = ossein::Driver::default();
    /// # let db = driver.db();
    ///
    /// let unused = Diagnostic::of_host("unused_variable", Origin::new(4), "`x` is never read")
    ///     .with_severity(Severity::Warning);
    /// let drawn = unused.to_miette(Name::new(db, "main"), |_function, origin| {
    ///     let start = origin.number()? as usize;
    ///     Some(start..start + 1)
    /// });
    /// let report = Report::new(drawn).with_source_code(NamedSource::new("a.toy", "let x = 1;"));
    ///
    /// let mut text = String::new();
    /// NarratableReportHandler::new().render_report(&mut text, &*report)?;
    /// assert!(text.contains("severity: warning") && text.contains("line 1, column 5"));
    /// # Ok::<(), std::fmt::Error>(())
    /// ```
    pub fn to_miette(
        &self,
        function: Name,
        span: impl Fn(Name, Origin) -> Option<Range<usize>>,
    ) -> MietteDiagnostic {
        let primary = span(function, self.origin)
            .map(|bytes| LabeledSpan::new_primary_with_span(Some(self.label().to_owned()), bytes));
        let others = self.labels.iter().filter_map(|label| {
            let bytes = span(label.function.unwrap_or(function), label.origin)?;
            Some(LabeledSpan::at(bytes, &label.message))
        });
        let diagnostic = MietteDiagnostic::new(&self.message)
            .with_code(self.code_name())
            .with_severity(self.severity().into())
            .with_labels(primary.into_iter().chain(others));
        MietteDiagnostic { help: self.help.clone(), ..diagnostic }
    }
}
