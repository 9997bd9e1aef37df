//! Access paths, and the storage of address-only values, as data.

use std::collections::BTreeSet;

use super::{Datum, Found, Subject};
use crate::analysis::{self, Base, PathId, Point, Slot, Step, Storage};
use crate::ir::{ValueId, ValueMap};
use crate::{Db, Diagnostic};

pub(super) fn access_paths(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let Subject { db, function, body, .. } = *subject;
    let (paths, uses) = (analysis::access_paths(db, function), analysis::uses(db, function));
    let name = |path: PathId| Datum::Text(subject.value_name(paths.value(path)));
    let describe = |value: ValueId| {
        let path = paths.path(value).filter(|_| body.ty(value).is_address)?;
        let base = paths.base(path);
        let below_base =
            std::iter::successors(Some(path), |&it| paths.parent(it)).take_while(|&it| it != base);
        let mut steps = Vec::from_iter(below_base.filter_map(|it| paths.step(it)));
        steps.reverse();
        let mut parts = vec![
            ("base", name(base)),
            ("kind", Datum::Text(base_name(paths.base_kind(base)?).to_owned())),
            ("path", steps.into_iter().map(|it| Datum::Text(step_name(db, it))).collect()),
        ];
        if let Some(object) = paths.parent(base) {
            parts.push(("object", name(object)));
        }
        if let Some(access) = paths.enclosing_access(value).and_then(|it| body.result(it)) {
            parts.push(("access", Datum::Text(subject.value_name(access))));
        }
        if paths.value(base) == value {
            let users = BTreeSet::from_iter(paths.uses_under(body, uses, base).map(|it| it.inst));
            parts.push(("uses", users.into_iter().map(|it| subject.inst_name(it)).collect()));
        }
        Some((value, Datum::Record(parts)))
    };
    Ok(Found::Values(subject.values().filter_map(describe).collect()))
}

fn base_name(base: Base) -> &'static str {
    match base {
        Base::Stack => "stack",
        Base::Argument => "argument",
        Base::Yield => "yield",
        Base::Box => "box",
        Base::Class => "class",
        Base::Tail => "tail",
        Base::Global(_) => "global",
        Base::Pointer => "pointer",
        Base::Unidentified => "unidentified",
    }
}

fn step_name(db: &dyn Db, step: Step) -> String {
    match step {
        Step::Field(member) | Step::Payload(member) | Step::ClassField(member) => {
            format!("#{}", member.as_str(db))
        }
        Step::Element(index) | Step::BoxField(index) => index.to_string(),
        Step::Existential => "existential".to_owned(),
        Step::Opaque => "opaque".to_owned(),
        Step::Tail => "tail".to_owned(),
    }
}

pub(super) fn storage(subject: &Subject<'_>) -> Result<Found, Diagnostic> {
    let map =
        analysis::storage(subject.db, subject.function).as_ref().map_err(Diagnostic::clone)?;
    let slots: ValueMap<&Slot> = map.slots().iter().map(|slot| (slot.value, slot)).collect();
    let name = |value| Datum::Text(subject.value_name(value));
    let end = |&(Point::Before(inst) | Point::Leaving(inst)): &Point| subject.inst_name(inst);
    let describe = |value| {
        let (kind, detail) = match map.of(value)? {
            Storage::Slot => {
                ("slot", slots.get(value).map(|it| ("from", subject.inst_name(it.start))))
            }
            Storage::Argument => ("argument", None),
            Storage::Result(index) => ("result", Some(("index", Datum::Number(index)))),
            Storage::Error => ("error", None),
            Storage::Borrowed => ("borrowed", None),
            Storage::OutOf(operand) => ("out-of", Some(("value", name(operand)))),
            Storage::Into(operand) => {
                ("into", subject.body.result(operand.inst).map(|it| ("value", name(it))))
            }
            Storage::Coalesced(leader) => ("coalesced", Some(("value", name(leader)))),
            Storage::Stored(store) => ("stored", Some(("at", subject.inst_name(store)))),
            Storage::Scattered => ("scattered", None),
        };
        let ends = slots.get(value).map(|slot| ("until", slot.ends.iter().map(end).collect()));
        let parts = [("kind", Datum::Text(kind.to_owned()))].into_iter().chain(detail).chain(ends);
        Some((value, Datum::Record(parts.collect())))
    };
    Ok(Found::Values(subject.values().filter_map(describe).collect()))
}
