//! What a closure's capture does to the elements of an object.

use std::ops::Range;

use super::ElementUseKind::{self, *};
use super::address::{Collector, Place};
use super::layout::Layout;
use super::{ElementUse, ObjectKind};
use crate::Db;
use crate::analysis::Use;
use crate::analysis::callees::argument_position;
use crate::ir::{Name, Opcode, TypeEnv};

/// How deeply autoclosures within autoclosures are followed. One past that uses all of `self`.
const CLOSURE_DEPTH: u32 = 64;

/// An [`ElementUse`] without its instruction, so that most edits to a closure leave it equal.
#[derive(Clone, PartialEq, Eq, Debug)]
struct CapturedUse {
    kind: ElementUseKind,
    elements: Range<u32>,
}

/// What an autoclosure does with the `self` that it captures, if that is only to read it or to
/// pass it on. An initializer reads a closure's body through this alone.
#[salsa::tracked(returns(as_deref))]
fn captured_uses(
    db: &dyn Db,
    closure: Name,
    position: u32,
    kind: ObjectKind,
    depth: u32,
) -> Option<Vec<CapturedUse>> {
    let function =
        db.function(closure).filter(|it| it.header(db).has_attribute(db, "transparent"))?;
    let argument = *function.body(db).arguments().get(position as usize)?;
    let types = TypeEnv::of(db, function);
    let layout = Layout::new(&types, kind, function.body(db).ty(argument).ty, false).ok()?;
    let mut collector = Collector::new(&types, function, kind, &layout, depth);
    collector.collect(argument);
    let mut summary = Vec::new();
    for ElementUse { kind, elements, .. } in collector.found {
        let kind = match kind {
            Load | Escape | Inout => kind,
            IndirectIn | Return => Load,
            _ => return None,
        };
        summary.push(CapturedUse { kind, elements });
    }
    summary.sort_by_key(|it| (it.elements.start, it.elements.end, it.kind as u8));
    summary.dedup();
    (collector.releases.is_empty() && collector.stores_to_self.is_empty()).then_some(summary)
}

impl<'db> Collector<'_, 'db> {
    /// A closure uses all that it captures, but an autoclosure only what it touches.
    pub fn capture(&mut self, at: Use, place: Place) {
        if self.is_only_for_assignment(at.inst) {
            return;
        }
        match place.is_whole().then(|| self.autoclosure_uses(at)).flatten() {
            Some(summary) => {
                let mapped = summary.iter().map(|CapturedUse { kind, elements }| ElementUse {
                    inst: at.inst,
                    kind: *kind,
                    elements: elements.clone(),
                });
                self.found.extend(mapped);
            }
            None => self.record(at.inst, Escape, place.node),
        }
    }

    fn autoclosure_uses(&self, at: Use) -> Option<&'db [CapturedUse]> {
        let db = self.types.db();
        if self.depth >= CLOSURE_DEPTH || self.layout.elements.len() < 2 {
            return None;
        }
        let closure =
            self.body.defined_by(self.body[at.inst].operand(), Opcode::FunctionRef)?.symbol()?;
        let position = argument_position(db, self.function, at)?;
        let summary = captured_uses(db, closure, position, self.kind, self.depth + 1)?;
        summary.iter().all(|it| it.elements.end <= self.layout.all().end).then_some(summary)
    }
}
