//! `--print-after` and `--diff`: functions as they are between passes.

use std::io::{self, Write};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};

use crate::args::Opt;
use crate::failure::Result;
use crate::render::has_colour;
use crate::session::{Session, Verdict};
use crate::stdout::Out;

/// The unchanged lines that are shown around a change.
const CONTEXT: usize = 3;

/// A function with errors is traced up to the pass that found them.
pub fn trace(session: &Session<'_>, command: &Opt, verdict: Verdict) -> Result<()> {
    let (driver, db) = (&session.driver, session.driver.db());
    let print = |function| driver.print_function(function, session.options.dialect());
    let (has_colour, mut out) = (has_colour(&io::stdout()), io::BufWriter::new(Out));
    let functions = session.select(command.function.as_deref(), verdict)?;
    for run in functions.into_iter().flat_map(|(name, _)| driver.runs(name)) {
        let name = run.output().name(db).as_str(db);
        for (pass, pair) in driver.pipeline().passes().iter().zip(run.versions().windows(2)) {
            let (pass, before, after) = (pass.name(), pair[0], pair[1]);
            if !command.print_after.is_empty() && command.print_after.iter().all(|it| it != pass) {
                continue;
            }
            if !command.diff {
                writeln!(out, "// @{name} after {pass}\n{}", print(after))?;
            } else if before != after {
                writeln!(out, "--- @{name} before {pass}\n+++ @{name} after {pass}")?;
                write_hunks(&mut out, &print(before), &print(after), has_colour)?;
            }
        }
    }
    Ok(out.flush()?)
}

/// Printing numbers values afresh, so lines are compared without those numbers. An unchanged line
/// is shown with its new ones.
fn write_hunks(out: &mut impl Write, old: &str, new: &str, has_colour: bool) -> io::Result<()> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let keys = |lines: &[&str]| lines.iter().map(|it| without_numbers(it)).collect::<Vec<_>>();
    let [red, green, plain] =
        if has_colour { ["\x1b[31m", "\x1b[32m", "\x1b[0m"] } else { [""; 3] };
    let steps = capture_diff_slices(Algorithm::Patience, &keys(&old), &keys(&new));
    for hunk in group_diff_ops(steps, CONTEXT) {
        let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
        let (old_start, new_start) = (first.old_range().start, first.new_range().start);
        let (old_len, new_len) =
            (last.old_range().end - old_start, last.new_range().end - new_start);
        writeln!(out, "@@ -{},{old_len} +{},{new_len} @@", old_start + 1, new_start + 1)?;
        for (tag, removed, added) in hunk.iter().map(DiffOp::as_tag_tuple) {
            if tag == DiffTag::Equal {
                new[added].iter().try_for_each(|line| writeln!(out, " {line}"))?;
            } else {
                old[removed].iter().try_for_each(|line| writeln!(out, "{red}-{line}{plain}"))?;
                new[added].iter().try_for_each(|line| writeln!(out, "{green}+{line}{plain}"))?;
            }
        }
    }
    Ok(())
}

fn without_numbers(line: &str) -> String {
    line.split('%').map(|part| part.trim_start_matches(|it: char| it.is_ascii_digit())).collect()
}
