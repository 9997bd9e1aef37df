//! A function's control-flow graph in Graphviz's language, with one value's live range shaded.

use std::fmt::Write;

use super::{Analysis, Subject};
use crate::Db;
use crate::analysis::{self, Boundary, Definition, LiveRange};
use crate::ir::{BlockId, Function, InstId, index};
use crate::text::{Dialect, FunctionPrinter, Source};

const ALIVE: &str = "#d6e9fb";
const DEFINED: &str = "#c9efc7";
const ENDED: &str = "#ffd3a8";
const BOUNDARY_EDGE: &str = "#d9650b";

impl Analysis {
    /// Draws a function for Graphviz's `dot`.
    ///
    /// With the name of a value, such as `%4`, its live range is shaded and its boundary marked:
    /// the interior one for `interior-liveness`, and that of `liveness` for any other analysis.
    /// Returns `None` if the function has no value of that name.
    pub fn graph(self, db: &dyn Db, function: Function<'_>, value: Option<&str>) -> Option<String> {
        self.draw(db, function, None, value)
    }

    pub(crate) fn draw<'db>(
        self,
        db: &'db dyn Db,
        function: Function<'db>,
        source: Option<Source<'db>>,
        value: Option<&str>,
    ) -> Option<String> {
        let subject = Subject::new(db, function, source);
        let Some(name) = value else { return Some(graph(&subject, None, &LiveRange::default())) };
        let value = subject.values().find(|&value| subject.value_name(value) == name)?;
        let live = match self.name {
            "interior-liveness" => analysis::interior_liveness(db, function, value),
            _ => analysis::liveness(db, function, value),
        };
        Some(graph(&subject, Definition::of(subject.body, value), &live.range))
    }
}

fn graph(subject: &Subject<'_>, definition: Option<Definition>, range: &LiveRange) -> String {
    let Subject { db, function, body, source, .. } = *subject;
    let Boundary { last_users, edges, .. } = range.boundary(body);
    let top_colour = |block: BlockId| match () {
        () if definition == Some(Definition::Entry(block)) => Some(DEFINED),
        () if edges.binary_search(&block).is_ok() => Some(ENDED),
        () => range.is_live_in(block).then_some(ALIVE),
    };
    let colour = |inst: InstId| match () {
        () if definition == Some(Definition::After(inst)) => Some(DEFINED),
        () if last_users.binary_search(&inst).is_ok() => Some(ENDED),
        () => range.is_live_before(body, inst).then_some(ALIVE),
    };

    let mut scratch = String::new();
    let mut printer =
        FunctionPrinter::new(db, function, source, Dialect::NoOperandTypes, &mut scratch)
            .for_listing();
    let mut text = format!("digraph <{}> {{\n", escaped(function.name(db).as_str(db)));
    text.push_str("  node [shape=plain, fontname=\"monospace\", fontsize=11];\n");
    for block in body.blocks() {
        let node = index(block);
        _ = writeln!(text, r#"  b{node} [label=<<table cellborder="0" cellspacing="0">"#);
        let header = format!("<b>{}</b>", escaped(printer.block_line(block)));
        row(&mut text, &header, top_colour(block));
        for inst in body.insts_of(block) {
            row(&mut text, &escaped(printer.inst_line(inst)), colour(inst));
        }
        text.push_str("  </table>>];\n");
        for to in body.successors(block) {
            _ = write!(text, "  b{node} -> b{}", index(to));
            if range.is_live_out(block) && !range.is_live_in(to) {
                _ = write!(text, r#" [color="{BOUNDARY_EDGE}", style=dashed, penwidth=2]"#);
            }
            text.push_str(";\n");
        }
    }
    text + "}\n"
}

fn row(text: &mut String, html: &str, colour: Option<&str>) {
    let colour = colour.unwrap_or("white");
    _ = writeln!(text, r#"    <tr><td align="left" bgcolor="{colour}">{html}</td></tr>"#);
}

fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('\\', "\\\\");
    text.replace('<', "&lt;").replace('>', "&gt;").replace(char::is_control, "\u{fffd}")
}
