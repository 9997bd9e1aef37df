//! A function's code with an analysis's results beside it.

use std::fmt::Write;

use super::{Datum, Found, Subject};
use crate::ir::{BlockMap, ValueId, ValueMap};
use crate::text::{Dialect, FunctionPrinter};

/// Remarks line up in this column, unless the code is longer.
const COLUMN: usize = 44;

pub(super) fn listing(subject: &Subject<'_>, found: &Found) -> String {
    let Subject { db, function, body, source, .. } = *subject;
    let (results, places): (ValueMap<&Datum>, BlockMap<usize>) = match found {
        Found::Values(values) => {
            (values.iter().map(|(value, datum)| (*value, datum)).collect(), BlockMap::new())
        }
        Found::Blocks(blocks) => (ValueMap::new(), blocks.iter().copied().zip(0..).collect()),
    };
    let remarks = |values: &mut dyn Iterator<Item = ValueId>| -> Vec<String> {
        values
            .filter_map(|value| {
                Some(format!("{}: {}", subject.value_name(value), results.get(value)?))
            })
            .collect()
    };
    let mut scratch = String::new();
    let mut printer =
        FunctionPrinter::new(db, function, source, Dialect::NoOperandTypes, &mut scratch)
            .for_listing();
    let mut text = format!("@{}\n", function.name(db).as_str(db));
    let mut line = |code: &str, remarks: Vec<String>| {
        let mut codes = std::iter::once(code).chain(std::iter::repeat(""));
        if remarks.is_empty() {
            text.extend([code, "\n"]);
        }
        remarks
            .iter()
            .zip(&mut codes)
            .for_each(|(remark, code)| _ = writeln!(text, "{code:COLUMN$} // {remark}"));
    };
    for block in body.blocks() {
        let mut about = remarks(&mut body.params(block).iter().copied());
        about.extend(places.get(block).map(|place| format!("#{place}")));
        line(printer.block_line(block), about);
        for inst in body.insts_of(block) {
            line(&format!("  {}", printer.inst_line(inst)), remarks(&mut body.results(inst)));
        }
    }
    text
}
