//! The words for a conflict.

use std::fmt::Write;

use super::places::{Action, Part, Place};
use super::scan::Conflict;
use super::summaries::origin_of;
use crate::check::names::Names;
use crate::ir::Function;
use crate::{Code, Db, Diagnostic, LabelKind};

/// The error is at the access that changes the memory, or at the earlier of two that do. That of a
/// closure is shown at the call, with a label inside the closure.
pub(super) fn diagnose(
    db: &dyn Db,
    function: Function<'_>,
    names: &mut Names<'_>,
    conflict: &Conflict,
) -> Diagnostic {
    let (body, Conflict { first, second, in_closure }) = (function.body(db), conflict);
    let variable = names.of(first.place.variable);
    let name = |place| variable.as_deref().map(|it| place_name(db, it, place));
    let noun = |place| name(place).map_or("memory".to_owned(), |it| format!("`{it}`"));
    let (first_noun, second_noun) = (noun(&first.place), noun(&second.place));
    let (was, is) = (verb(first.action), verb(second.action));
    let already = if was == is { "already " } else { "" };
    let changed = if first_noun == second_noun { "it" } else { &first_noun };
    let message = format!(
        "overlapping accesses: {second_noun} is {is} while {changed} is {already}being {was}"
    );
    let is_call = body[second.inst].as_call().is_some();
    let earlier = (first, format!("being {was} from here on"));
    let later = match is_call {
        true => (second, format!("{is} by a closure during this call")),
        false => (second, format!("{is} here")),
    };
    let (main, other) =
        if first.action == Action::Read { (later, earlier) } else { (earlier, later) };
    let mut error = Diagnostic::new(Code::OverlappingAccess, body.origin(main.0.inst), message)
        .with_primary_label(main.1)
        .with_label_as(LabelKind::Borrowed, body.origin(other.0.inst), other.1)
        .with_help(help(conflict, is_call));
    if let Some(access) = in_closure
        && let Some(origin) = origin_of(db, access)
    {
        let kind = if second.action == Action::Read { LabelKind::Used } else { LabelKind::Changed };
        error = error.with_label_in(access.within.function, kind, origin, format!("{is} here"));
    }
    name(&main.0.place).into_iter().fold(error, Diagnostic::with_path)
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Read => "read",
        Action::Modify => "changed",
        Action::Consume => "consumed",
    }
}

fn help(conflict: &Conflict, is_call: bool) -> &'static str {
    match (conflict.first.action, conflict.second.action) {
        (Action::Consume, _) | (_, Action::Consume) => {
            "consume it in a statement of its own, when the other access has ended"
        }
        (_, Action::Read) if is_call => "copy it to a local constant first, and capture that",
        (Action::Read, _) | (_, Action::Read) => "copy it to a local constant first, and read that",
        _ => "change a local copy in one of the two places, and write it back afterwards",
    }
}

/// `line.ends.0`.
fn place_name(db: &dyn Db, variable: &str, place: &Place) -> String {
    let mut name = variable.to_owned();
    for &part in &place.parts {
        _ = match part {
            Part::Field(member) => write!(name, ".{}", member.last_segment(db)),
            Part::Element(index) => write!(name, ".{index}"),
        };
    }
    name
}
