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
        Format::Json => format!("{}\n", report_json(report, input)),
    };
    reports.iter().map(render).collect()
}

/// Wrong usage, or a file that cannot be read or written.
pub fn failure(failure: &Failure, format: Format) -> String {
    match format {
        Format::Json => without_a_place("error", "usage", &failure.message),
        _ => format!("ossein: {}\n", failure.message),
    }
}

/// A fault of the cache, which the command has outlived.
pub fn cache_warning(message: &str, format: Format) -> String {
    match format {
        Format::Json => without_a_place("warning", "cache", message),
        _ => format!("ossein: warning: {message}\n"),
    }
}

fn without_a_place(severity: &str, code: &str, message: &str) -> String {
    let object = json!({
        "severity": severity, "code": code, "message": message,
        "function": null, "subject": null, "location": null, "labels": [],
    });
    format!("{object}\n")
}

fn short(report: &Report) -> String {
    let line = |kind: &str, remark: &Remark| {
        let Location { file, line, column, .. } = &remark.location;
        printable(&format!("{file}:{line}:{column}: {kind}: {}", remark.message)) + "\n"
    };
    line("error", &report.primary)
        + &report.labels.iter().map(|label| line("note", label)).collect::<String>()
}

/// A function's symbol, after its Swift name if the input gives one.
pub fn function_name(name: &str, input: &Snapshot) -> String {
    match input.swift_name(name) {
        Some(swift_name) => printable(&format!("{swift_name} (@{name})")),
        None => printable(&format!("@{name}")),
    }
}

/// Keeps the input's text from steering the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

fn report_json(report: &Report, input: &Snapshot) -> Value {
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
        "primary_label": report.primary_label,
        "swift_name": report.function.as_ref().and_then(|name| input.swift_name(name)),
    })
}
