//! Diagnostics for people: drawn by miette, in the source that they are about.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource};
use ossein::{Location, Remark, Report, Snapshot};

use crate::render::has_colour;

/// A line that is longer than this is not shown.
const LONGEST_LINE: usize = 2000;

/// A file with the offset of each line.
struct Lines {
    source: Arc<NamedSource<String>>,
    starts: Vec<usize>,
}

impl Lines {
    fn new(name: &str, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .chain([text.len()])
            .collect();
        Lines { source: Arc::new(NamedSource::new(name, text.to_owned())), starts }
    }

    /// The word at a place, if the file has that place and its line fits a screen or so.
    fn span(&self, location: &Location) -> Option<(usize, usize)> {
        let line = (location.line as usize).checked_sub(1)?;
        let (start, end) = (*self.starts.get(line)?, *self.starts.get(line + 1)?);
        let offset = start + (location.column as usize).saturating_sub(1);
        let rest = self.source.inner().get(offset..end).filter(|_| end - start < LONGEST_LINE)?;
        let is_word = |it: char| it.is_alphanumeric() || "_%$@".contains(it);
        let first = rest.chars().next().map_or(0, char::len_utf8);
        Some((offset, rest.find(|it| !is_word(it)).unwrap_or(rest.len()).max(first)))
    }
}

/// Shows each error in the Swift file that its `loc` names, or in the SIL if that cannot be read.
#[derive(Default)]
pub struct Excerpts(HashMap<Arc<str>, Option<Lines>>);

impl Excerpts {
    /// The file of a place, if it has that place.
    fn file(&mut self, location: &Location, input: &Snapshot) -> Option<&Lines> {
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
            .or_insert_with(read)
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
        let mut diagnostic =
            MietteDiagnostic::new(&report.primary.message).with_code(report.code.as_str());
        diagnostic.help.clone_from(&report.help);
        let mut notes = String::new();
        for (position, remark) in std::iter::once(&report.primary).chain(&report.labels).enumerate()
        {
            let span = Some(place(remark))
                .filter(|it| *it.file == *lines.source.name())
                .and_then(|it| lines.span(&it));
            let Location { file, line, column, .. } = &remark.location;
            match span {
                Some(span) if position == 0 => {
                    let origin = (!in_swift).then(|| format!("from {file}:{line}:{column}"));
                    diagnostic =
                        diagnostic.and_label(LabeledSpan::new_primary_with_span(origin, span));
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
        let shown = miette::Report::new(diagnostic).with_source_code(Arc::clone(&lines.source));
        let mut text = String::new();
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false);
        handler.render_report(&mut text, &*shown).ok()?;
        Some(text + &notes + "\n")
    }
}
