//! Printing an analysis.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use ossein::Pipeline;
use ossein::inspect::{Analysis, Datum, Findings, Inspection};
use serde_json::{Value, json};

use crate::args::{Format, Options};
use crate::failure::{Failure, Result};
use crate::session::{Session, Verdict};
use crate::stdout::Out;

/// Functions with errors are left out.
pub fn query(
    analysis: Analysis,
    file: &Path,
    function: Option<&str>,
    value: Option<&str>,
    options: &Options,
) -> Result<Verdict> {
    let is_drawing = options.format == Format::Dot;
    if value.is_some() && !is_drawing {
        return Err(Failure::new("--value needs `--format dot`".to_owned()));
    }
    let value = value.map(|name| format!("%{}", name.trim_start_matches('%')));
    let mut session = Session::open(file, Pipeline::new([]), options)?;
    let (driver, mut reports) = (&session.driver, session.check());
    let broken: HashSet<String> = reports.iter().filter_map(|it| it.function.clone()).collect();
    let selected = session.select(function, Verdict::of(&reports))?;
    let (mut out, mut has_printed) = (io::BufWriter::new(Out), false);
    for (_, function) in selected.into_iter().filter(|(name, _)| !broken.contains(*name)) {
        let text = match driver.inspect(function, analysis) {
            Ok(_) if is_drawing => driver.draw(function, analysis, value.as_deref()),
            Ok(inspection) => Some(render(&inspection, options.format)),
            Err(error) => {
                reports.push(*error);
                None
            }
        };
        has_printed |= text.is_some();
        out.write_all(text.unwrap_or_default().as_bytes())?;
    }
    out.flush()?;
    if let Some(value) = value.filter(|_| !has_printed && reports.is_empty()) {
        return Err(Failure::new(format!("there is no value named `{value}`")));
    }
    let verdict = session.report(&reports);
    session.print_stats(if is_drawing { "// " } else { "" })?;
    Ok(verdict)
}

fn render(inspection: &Inspection, format: Format) -> String {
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
