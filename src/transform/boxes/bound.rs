//! The bound on how often one closure is copied.
//!
//! Each set of promoted arguments needs a copy of its own, and that copy passes other sets on. So
//! a few small functions can ask for a copy for every subset of their boxes.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::{BoxArgument, BoxUses, SWIFT_CALL_DEPTH, argument, local_boxes};
use crate::ir::{InstId, Name, Specialization};
use crate::{Db, limits, lookup};

/// A closure, and the positions of the arguments that are addresses in a copy of it.
type Variant = (Name, Vec<u32>);

/// A closure of which a specialization and those that it leads to need too many copies.
#[salsa::tracked(returns(copy))]
pub(super) fn copied_too_often(db: &dyn Db, key: Specialization) -> Option<Name> {
    let mut copies: FxHashMap<Name, FxHashSet<Vec<u32>>> = FxHashMap::default();
    let mut level = vec![(key.closure(db), key.promoted(db).to_vec())];
    for _ in 1..SWIFT_CALL_DEPTH {
        let callers = std::mem::take(&mut level);
        for (closure, promoted) in callers.iter().filter_map(|it| callees(db, it)).flatten() {
            let known = copies.entry(closure).or_default();
            if known.insert(promoted.clone()) {
                level.push((closure, promoted));
            }
            if known.len() > limits::SPECIALIZATIONS {
                return Some(closure);
            }
        }
    }
    None
}

/// The copies to which a copy passes some of its arguments, and perhaps boxes of its own too.
fn callees(db: &dyn Db, (closure, promoted): &Variant) -> Option<impl Iterator<Item = Variant>> {
    let mut calls: BTreeMap<InstId, Variant> = BTreeMap::new();
    for &position in promoted {
        let (function, value) = argument(db, *closure, position)?;
        for BoxArgument { at, callee, position } in BoxUses::of(db, function, value, 1)?.calls {
            calls.entry(at.inst).or_insert((callee, Vec::new())).1.push(position);
        }
    }
    for own in local_boxes(db, lookup::function(db, *closure)?).iter().flat_map(|it| &it.uses.calls)
    {
        if let Some((_, positions)) = calls.get_mut(&own.at.inst) {
            positions.push(own.position);
        }
    }
    calls.values_mut().for_each(|(_, positions)| positions.sort_unstable());
    Some(calls.into_values())
}
