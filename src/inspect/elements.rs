//! The result of the element-uses analysis, as data.

use super::{Datum, Found, Subject};
use crate::Diagnostic;
use crate::analysis::{self, ElementUse, MemoryObject};

pub(super) fn element_uses(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let describe_use = |it: &ElementUse| {
        Datum::Record(vec![
            ("at", subject.inst_name(it.inst)),
            ("kind", Datum::Text(it.kind.name().to_owned())),
            ("first", Datum::Number(it.elements.start)),
            ("count", Datum::Number(it.elements.end - it.elements.start)),
        ])
    };
    let describe = |object: &MemoryObject| {
        Datum::Record(vec![
            ("elements", object.all().map(|element| Datum::Text(object.path(element))).collect()),
            ("uses", object.uses.iter().map(describe_use).collect()),
            ("releases", object.releases.iter().map(|&inst| subject.inst_name(inst)).collect()),
        ])
    };
    let objects =
        analysis::element_uses(subject.db, subject.function).map_err(Diagnostic::clone)?;
    let values = objects
        .iter()
        .filter_map(|object| Some((subject.body.result(object.mark)?, describe(object))));
    Ok(Found::Values(values.collect()))
}
