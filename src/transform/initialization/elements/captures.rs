//! What a closure's capture does to the elements of an object.

use std::ops::Range;

use super::ElementUseKind::{self, *};
use super::address::Place;
use super::collector::{Collector, Refusal};
use super::layout::Layout;
use super::{ElementUse, ObjectKind};
use crate::analysis::{Use, argument_position};
use crate::ir::{Name, Opcode, TypeEnv};
use crate::{Db, limits, lookup};

/// An [`ElementUse`] without its instruction, so that most edits to a closure leave it equal.
#[derive(Clone, PartialEq, Eq, Debug)]
struct CapturedUse {
    kind: ElementUseKind,
    /// The stored property that the elements are of, unless they are all of the object's. Where no
    /// declaration lists the properties, each function numbers them in its own way.
    property: Option<Name>,
    /// The elements, counted from the first of that property.
    elements: Range<u32>,
}

/// What an autoclosure does with the `self` that it captures, if that is only to read it or to
/// pass it on. An initializer reads a closure's body through this alone.
#[salsa::tracked]
fn captured_uses(
    db: &dyn Db,
    closure: Name,
    position: u32,
    kind: ObjectKind,
    depth: u32,
) -> Option<Result<Vec<CapturedUse>, Refusal>> {
    lookup::header(db, closure).filter(|it| it.has_attribute(db, "transparent"))?;
    let function = lookup::function(db, closure)?;
    if depth > limits::NESTING {
        return Some(Err(Refusal::TooDeep));
    }
    let argument = *function.body(db).arguments().get(position as usize)?;
    let types = TypeEnv::of(db, function);
    let mut layout =
        Layout::new(&types, function, kind, function.body(db).ty(argument).ty, false).ok()?;
    // A use of the whole must not be taken for one of the only property that the closure names.
    if layout.has_properties && layout.decl.is_none() {
        layout.add_marker("others");
    }
    let mut collector = Collector::new(&types, function, kind, &layout, depth);
    collector.collect(argument);
    if let Some((_, refusal)) = collector.refusal {
        return Some(Err(refusal));
    }
    let mut summary = Vec::new();
    for ElementUse { kind, elements, .. } in collector.found {
        let kind = match kind {
            Load | Escape | Inout => kind,
            IndirectIn | Return => Load,
            _ => return None,
        };
        let property = layout.stored_at(&elements);
        let first = property.map_or(0, |it| it.elements.start);
        let elements = elements.start - first..elements.end - first;
        summary.push(CapturedUse { kind, property: property.map(|it| it.member), elements });
    }
    summary.sort_by_key(|it| {
        (it.property.map(|it| it.as_str(db)), it.elements.start, it.elements.end, it.kind as u8)
    });
    summary.dedup();
    (collector.releases.is_empty() && collector.stores_to_self.is_empty()).then_some(Ok(summary))
}

impl<'db> Collector<'_, 'db> {
    /// A closure uses all that it captures, but an autoclosure only what it touches.
    pub fn capture(&mut self, at: Use, place: &Place) {
        if self.is_only_for_assignment(at.inst) {
            return;
        }
        match place.is_whole.then(|| self.autoclosure_uses(at)).flatten() {
            Some(Ok(summary)) => {
                for captured in summary {
                    let elements = self.elements_of(captured).unwrap_or_else(|| self.layout.all());
                    self.record(at.inst, captured.kind, elements);
                }
            }
            Some(&Err(refusal)) => self.refusal = Some((at.inst, refusal)),
            None => self.record(at.inst, Escape, place.elements.clone()),
        }
    }

    fn elements_of(&self, captured: &CapturedUse) -> Option<Range<u32>> {
        let within = match captured.property {
            Some(member) => self.property(member)?,
            None if self.layout.has_properties => return None,
            None => self.layout.all(),
        };
        let Range { start, end } = captured.elements;
        (end as usize <= within.len()).then(|| within.start + start..within.start + end)
    }

    fn autoclosure_uses(&self, at: Use) -> Option<&'db Result<Vec<CapturedUse>, Refusal>> {
        let db = self.types.db();
        if self.layout.elements.len() < 2 && self.depth == 0 {
            return None;
        }
        let callee = self.body[at.inst].as_call()?.callee();
        let closure = self.body.defined_by(callee, Opcode::FunctionRef)?.symbol()?;
        let position = argument_position(db, self.function, at)?;
        captured_uses(db, closure, position, self.kind, self.depth + 1).as_ref()
    }
}
