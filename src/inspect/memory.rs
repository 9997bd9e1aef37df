//! The storage of address-only values, as data.

use super::{Datum, Found, Subject};
use crate::Diagnostic;
use crate::analysis::{self, Point, Slot, Storage};
use crate::ir::ValueMap;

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
