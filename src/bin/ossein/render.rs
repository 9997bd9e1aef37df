//! Diagnostics in each format.

use std::io::IsTerminal;

use ossein::{Location, Remark, Report, Snapshot};
use serde_json::{Value, json};

use crate::args::Format;
use crate::excerpts::Excerpts;
use crate::failure::Failure;

/// Whether to write colours to a stream.
pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
}

/// The text for standard error.
pub fn diagnostics(reports: &[Report], input: &Snapshot, format: Format) -> String {
    let mut excerpts = Excerpts::default();
    let render = |report| match format {
        Format::Human | Format::Dot => {
            excerpts.render(report, input).unwrap_or_else(|| short(report))
        }
        Format::Short => short(report),
        Format::Json => format!("{}\n", report_json(report)),
    };
    reports.iter().map(render).collect()
}

/// Wrong usage, or a file that cannot be read or written.
pub fn failure(failure: &Failure, format: Format) -> String {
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
