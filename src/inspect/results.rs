//! The results of the analyses of blocks and types, as data.

use super::{Datum, Found, Subject};
use crate::ir::TypeEnv;
use crate::ir::layout::{Layout, Tag, instance_layout, layout};
use crate::{Diagnostic, analysis};

pub(super) fn rpo(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    Ok(Found::Blocks(analysis::rpo(subject.db, subject.function).blocks().to_vec()))
}

pub(super) fn types(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, function, body, .. } = *subject;
    let (types, ownership) = (TypeEnv::of(db, function), analysis::ownership(db, function));
    let describe = |value| {
        let ty = body.ty(value);
        let facts = types.facts(ty.ty);
        Datum::Record(vec![
            (
                "type",
                if ty.ty.has_unknown(db) { Datum::Unknown } else { Datum::Text(ty.display(db)) },
            ),
            ("ownership", Datum::Text(ownership.of(value).name().to_owned())),
            ("trivial", facts.trivial.into()),
            ("address_only", facts.address_only.into()),
        ])
    };
    Ok(Found::Values(subject.values().map(|value| (value, describe(value))).collect()))
}

/// A value whose type is not concrete has no layout.
pub(super) fn layouts(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, body, .. } = *subject;
    let describe = |value| {
        let ty = body.ty(value).ty;
        let Ok(found) = layout(db, ty) else { return Datum::Unknown };
        let mut parts = vec![
            ("size", Datum::Number(found.size)),
            ("alignment", Datum::Number(found.alignment)),
            ("stride", Datum::Number(found.stride())),
        ];
        let offsets = |of: &Layout| of.fields.iter().map(|it| Datum::Number(it.offset)).collect();
        if let Ok(instance) = instance_layout(db, ty) {
            parts.extend([
                ("instance_size", Datum::Number(instance.size)),
                ("fields", offsets(instance)),
            ]);
        } else if !found.fields.is_empty() {
            parts.push(("fields", offsets(found)));
        }
        match (found.tag, found.scalars.last()) {
            (Some(Tag::Null { scalar, .. }), _) => {
                parts.push(("null_at", Datum::Number(found.scalars[scalar].offset)))
            }
            (Some(_), Some(tag)) => parts.push(("tag_at", Datum::Number(tag.offset))),
            _ => {}
        }
        Datum::Record(parts)
    };
    Ok(Found::Values(subject.values().map(|value| (value, describe(value))).collect()))
}

pub(super) fn subelements(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, function, body, .. } = *subject;
    let generics = function.header(db).generics(db);
    let counts = subject.values().map(|value| {
        let ty = body.ty(value).ty;
        match analysis::subelements(db, generics, ty) {
            Ok(tree) => Ok((value, Datum::Number(tree.count()))),
            Err(fault) => Err(fault.diagnostic(db, ty, body.origin_of_value(value))),
        }
    });
    counts.collect::<Result<_, _>>().map(Found::Values)
}
