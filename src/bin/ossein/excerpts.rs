//! Diagnostics for people: drawn by miette, in the source that they are about.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use miette::{
    GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, MietteError,
    MietteSpanContents, SourceCode, SourceSpan, SpanContents,
};
use ossein::{Location, Remark, Report, Snapshot};

use crate::render::{function_name, has_colour};

/// A line that is longer than this is not shown.
const LONGEST_LINE: usize = 2000;

/// Two excerpts with no more than this many lines between them are shown as one.
const NEAR_LINES: usize = 3;

/// The places of one error that are drawn. The rest are listed, since miette compares each with each.
const MOST_DRAWN: usize = 16;

/// A file with the offset of each line.
struct Lines {
    name: String,
    text: String,
    starts: Vec<usize>,
}

impl Lines {
    fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .chain([text.len()])
            .collect();
        Lines { name: name.to_owned(), text, starts }
    }

    /// The line that holds an offset, from 0.
    fn line_at(&self, offset: usize) -> usize {
        (self.starts.partition_point(|&start| start <= offset) - 1).min(self.starts.len() - 2)
    }

    /// Whether there is such a line, and it fits a screen or so.
    fn is_shown(&self, line: usize) -> bool {
        self.starts.get(line + 1).is_some_and(|end| end - self.starts[line] < LONGEST_LINE)
    }

    /// The word at a place, if its line is shown.
    fn span(&self, location: &Location) -> Option<(usize, usize)> {
        let line = (location.line as usize).checked_sub(1).filter(|&line| self.is_shown(line))?;
        let offset = self.starts[line] + (location.column as usize).saturating_sub(1);
        let rest = self.text.get(offset..self.starts[line + 1])?;
        let is_word = |it: char| it.is_alphanumeric() || "_%$@".contains(it);
        let first = rest.chars().next().map_or(0, char::len_utf8);
        Some((offset, rest.find(|it| !is_word(it)).unwrap_or(rest.len()).max(first)))
    }
}

/// miette's own sources count lines from the start of the file for each excerpt.
impl SourceCode for Lines {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let first = self.line_at(span.offset());
        let last = self.line_at(span.offset() + span.len().saturating_sub(1));
        // miette asks for a span of several lines in order to join two excerpts, and may be refused.
        if !(first..=last).all(|line| self.is_shown(line)) {
            return Err(MietteError::OutOfBounds);
        }
        let is_shown = |&line: &usize| self.is_shown(line);
        let top = first - (0..first).rev().take(before).take_while(is_shown).count();
        let bottom = last + (last + 1..).take(after).take_while(is_shown).count();
        let start = if before == 0 { span.offset() } else { self.starts[top] };
        let text = &self.text.as_bytes()[start..self.starts[bottom + 1]];
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            text,
            (start, text.len()).into(),
            top,
            start - self.starts[top],
            // miette uses the count of lines only to decide whether to join this excerpt to the next.
            bottom + 1 - top + NEAR_LINES,
        )))
    }
}

/// Shows each error in the Swift file that its `loc` names, or in the SIL if that cannot be read.
#[derive(Default)]
pub struct Excerpts(HashMap<Arc<str>, Option<Arc<Lines>>>);

impl Excerpts {
    /// The file of a place, if it has that place.
    fn file(&mut self, location: &Location, input: &Snapshot) -> Option<&Arc<Lines>> {
        let name = &*location.file;
        let read = || match name == input.file() {
            true => Some(Lines::new(name, &input.text())),
            false => {
                let beside_input = std::path::Path::new(input.file()).with_file_name(name);
                let path = [name.into(), beside_input].into_iter().find(|path| path.is_file())?;
                Some(Lines::new(name, &std::fs::read_to_string(path).ok()?))
            }
        };
        self.0
            .entry(Arc::clone(&location.file))
            .or_insert_with(|| read().map(Arc::new))
            .as_ref()
            .filter(|lines| lines.span(location).is_some())
    }

    /// `None` if there is no line to show.
    pub fn render(&mut self, report: &Report, input: &Snapshot) -> Option<String> {
        let in_swift = self.file(&report.primary.location, input).is_some();
        let place = |remark: &Remark| {
            if in_swift { remark.location.clone() } else { remark.sil_location.clone() }
        };
        let lines = self.file(&place(&report.primary), input)?;
        let heading = match &report.function {
            Some(name) => format!("{} in {}", report.code, function_name(name, input)),
            None => report.code.to_string(),
        };
        let mut diagnostic = MietteDiagnostic::new(&report.primary.message).with_code(heading);
        diagnostic.help.clone_from(&report.help);
        let mut notes = String::new();
        for (position, remark) in std::iter::once(&report.primary).chain(&report.labels).enumerate()
        {
            let span = Some(place(remark))
                .filter(|it| position < MOST_DRAWN && *it.file == lines.name)
                .and_then(|it| lines.span(&it));
            let Location { file, line, column, .. } = &remark.location;
            match span {
                Some(span) if position == 0 => {
                    let mut label = report.primary_label.clone();
                    if !in_swift {
                        _ = write!(label, " (from {file}:{line}:{column})");
                    }
                    diagnostic =
                        diagnostic.and_label(LabeledSpan::new_primary_with_span(Some(label), span));
                }
                Some(span) => {
                    diagnostic = diagnostic.and_label(LabeledSpan::at(span, &remark.message))
                }
                None => _ = writeln!(notes, "  {file}:{line}:{column}: {}", remark.message),
            }
        }
        let has_colour = has_colour(&std::io::stderr());
        let theme =
            if has_colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let shown = miette::Report::new(diagnostic).with_source_code(Arc::clone(lines));
        let mut text = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        handler.render_report(&mut text, &*shown).ok()?;
        Some(text + &notes + "\n")
    }
}
