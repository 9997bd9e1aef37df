//! Diagnostics and results in each format.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::IsTerminal;
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource};
use ossein::inspect::{Datum, Findings, Inspection};
use ossein::{Location, Remark, Report, Snapshot};
use serde_json::{Value, json};

use crate::args::Format;

/// Whether to write colours to a stream.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// The text for standard error.
pub fn diagnostics(reports: &[Report], input: &Snapshot, format: Format) -> String {
    let mut excerpts = Excerpts::default();
    let render = |report| match format {
        Format::Human | Format::Dot => excerpts.render(report, input),
        Format::Short => short(report),
        Format::Json => format!("{}\n", report_json(report)),
    };
    reports.iter().map(render).collect()
}

/// Wrong usage, or a file that cannot be read or written.
pub fn failure(failure: &crate::files::Failure, format: Format) -> String {
    match format {
        Format::Json => {
            let object = json!({
                "severity": "error", "code": "usage", "message": failure.message,
                "function": null, "subject": null, "location": null, "labels": [],
            });
            format!("{object}\n")
        }
        _ => format!("ossein: {}\n", failure.message),
    }
}

fn short(report: &Report) -> String {
    let line = |kind: &str, remark: &Remark| {
        let Location { file, line, column, .. } = &remark.location;
        let text = format!("{file}:{line}:{column}: {kind}: {}", remark.message);
        text.replace(char::is_control, "\u{fffd}") + "\n"
    };
    line("error", &report.primary)
        + &report.labels.iter().map(|label| line("note", label)).collect::<String>()
}

fn report_json(report: &Report) -> Value {
    let location =
        |it: &Location| json!({ "file": &*it.file, "line": it.line, "column": it.column });
    let label = |it: &Remark| json!({ "message": it.message, "location": location(&it.location) });
    json!({
        "severity": "error",
        "code": report.code.as_str(),
        "message": report.primary.message,
        "function": report.function,
        "subject": report.subject,
        "location": location(&report.primary.location),
        "labels": report.labels.iter().map(label).collect::<Vec<_>>(),
        "help": report.help,
    })
}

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
        let rest = self.source.inner().get(offset..end).filter(|_| end - start < 2000)?;
        let is_word = |it: char| it.is_alphanumeric() || "_%$@".contains(it);
        let first = rest.chars().next().map_or(0, char::len_utf8);
        Some((offset, rest.find(|it| !is_word(it)).unwrap_or(rest.len()).max(first)))
    }
}

/// Shows each error in the Swift file that its `loc` names, or in the SIL if that cannot be read.
#[derive(Default)]
struct Excerpts(HashMap<Arc<str>, Option<Lines>>);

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

    fn render(&mut self, report: &Report, input: &Snapshot) -> String {
        let in_swift = self.file(&report.primary.location, input).is_some();
        let place = |remark: &Remark| {
            if in_swift { remark.location.clone() } else { remark.sil_location.clone() }
        };
        let Some(lines) = self.file(&place(&report.primary), input) else { return short(report) };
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
        match GraphicalReportHandler::new_themed(theme)
            .with_wrap_lines(false)
            .render_report(&mut text, &*shown)
        {
            Ok(()) => text + &notes + "\n",
            Err(_) => short(report),
        }
    }
}

/// The text for standard output.
pub fn inspection(inspection: &Inspection, format: Format) -> String {
    let function = &inspection.function;
    match (format, &inspection.findings) {
        (Format::Json, Findings::Values(values)) => {
            let values: Value =
                values.iter().map(|(name, datum)| (name.as_str(), datum_json(datum))).collect();
            format!("{}\n", json!({ "function": function, "values": values }))
        }
        (Format::Json, Findings::Blocks(blocks)) => {
            format!("{}\n", json!({ "function": function, "blocks": blocks }))
        }
        (Format::Short, Findings::Values(values)) => {
            values.iter().map(|(name, datum)| format!("@{function} {name}: {datum}\n")).collect()
        }
        (Format::Short, Findings::Blocks(blocks)) => format!("@{function}: {}\n", blocks.join(" ")),
        _ => format!("{inspection}\n"),
    }
}

fn datum_json(datum: &Datum) -> Value {
    match datum {
        Datum::Flag(flag) => json!(flag),
        Datum::Number(number) => json!(number),
        Datum::Text(text) => json!(text),
        Datum::List(items) => items.iter().map(datum_json).collect(),
        Datum::Record(parts) => parts.iter().map(|(key, part)| (*key, datum_json(part))).collect(),
        _ => Value::Null,
    }
}
