//! The results of the analyses of borrow scopes and liveness, as data.

use super::{Datum, Found, Subject};
use crate::Diagnostic;
use crate::analysis::{self, BorrowScopes, Borrows, LiveRange};
use crate::ir::{Opcode, Ownership, ValueId};

pub(super) fn borrow_introducers(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    Ok(related(subject, managed(subject), BorrowScopes::introducers))
}

pub(super) fn enclosing_values(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    Ok(related(subject, managed(subject), BorrowScopes::enclosing))
}

pub(super) fn adjacent_phis(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, function, body, .. } = *subject;
    let predecessors = analysis::predecessors(db, function);
    let is_phi = |&value: &ValueId| {
        let block = body.defining_block(value).filter(|_| body.defining_inst(value).is_none());
        let edge = block.and_then(|block| body.terminator(*predecessors.of(block).first()?));
        edge.is_some_and(|it| matches!(body[it].opcode(), Opcode::Branch | Opcode::CondBranch))
    };
    Ok(related(subject, managed(subject).filter(is_phi), BorrowScopes::inner_adjacent_phis))
}

pub(super) fn scope_ends(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let borrows = Borrows::of(subject.db, subject.function);
    let opens_scope = |&value: &ValueId| {
        borrows.is_introducer(value)
            || subject.body.defining_inst(value).is_some_and(|inst| borrows.is_borrowing(inst))
    };
    Ok(each(subject.values().filter(opens_scope), |value| {
        let mut ends = borrows.scope_ends(value);
        ends.dedup_by_key(|end| end.inst);
        ends.iter().map(|end| subject.inst_name(end.inst)).collect()
    }))
}

pub(super) fn liveness(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    Ok(each(managed(subject), |value| {
        let live = analysis::liveness(subject.db, subject.function, value);
        Datum::Record(boundary(subject, &live.range))
    }))
}

pub(super) fn interior_liveness(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let borrows = Borrows::of(subject.db, subject.function);
    Ok(each(subject.values().filter(|&value| borrows.has_lifetime(value)), |value| {
        let live = analysis::interior_liveness(subject.db, subject.function, value);
        let mut parts = boundary(subject, &live.range);
        parts.push(("escapes", Datum::Flag(live.escape.is_some())));
        Datum::Record(parts)
    }))
}

pub(super) fn field_liveness(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, function, body, .. } = *subject;
    let is_mark =
        |&value: &ValueId| body.defined_by(value, Opcode::MarkUnresolvedNonCopyableValue).is_some();
    let results = subject.values().filter(is_mark).map(|value| {
        let fields = analysis::field_liveness(db, function, value).map_err(|fault| {
            fault.diagnostic(db, body.ty(value).ty, body.origin_of_value(value))
        })?;
        let leaves = fields.runs().iter().flat_map(|(leaves, range)| {
            std::iter::repeat_n(Datum::Record(boundary(subject, range)), leaves.len())
        });
        Ok((value, leaves.collect()))
    });
    results.collect::<Result<_, _>>().map(Found::Values)
}

/// The owned and the guaranteed values.
fn managed(subject: &Subject<'_>) -> impl Iterator<Item = ValueId> {
    let ownership = analysis::ownership(subject.db, subject.function);
    (subject.values())
        .filter(|&value| matches!(ownership.of(value), Ownership::Owned | Ownership::Guaranteed))
}

fn each(values: impl Iterator<Item = ValueId>, describe: impl Fn(ValueId) -> Datum) -> Found {
    Found::Values(values.map(|value| (value, describe(value))).collect())
}

fn related(
    subject: &Subject<'_>,
    values: impl Iterator<Item = ValueId>,
    relation: fn(&BorrowScopes, ValueId) -> &[ValueId],
) -> Found {
    let scopes = analysis::borrow_scopes(subject.db, subject.function);
    each(values, |value| {
        relation(scopes, value).iter().map(|&it| Datum::Text(subject.value_name(it))).collect()
    })
}

fn boundary(subject: &Subject<'_>, range: &LiveRange) -> Vec<(&'static str, Datum)> {
    let boundary = range.boundary(subject.body);
    let edges = boundary.edges.iter().map(|&block| Datum::Text(subject.block_name(block)));
    vec![
        ("last_users", boundary.last_users.iter().map(|&it| subject.inst_name(it)).collect()),
        ("boundary_edges", edges.collect()),
        ("dead_def", Datum::Flag(!boundary.dead_defs.is_empty())),
    ]
}
