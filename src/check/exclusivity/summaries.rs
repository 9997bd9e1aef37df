//! What a closure does to a variable that it captures by address, itself and through the closures
//! that it hands the address on to.
//!
//! Closures may form long chains and cycles. A query that asked itself about each callee would
//! overflow the stack or never end, and a walk from each closure would be quadratic. So the walks
//! share their work as in a skip list: each closure has a *rank* that follows from a hash of its
//! name, and its [`Stretch`] sums up all that it reaches through closures of lower rank.
//!
//! Invariant: a query asks only for stretches of lower rank, so queries nest 33 deep at most.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::places::{Action, Parts, Places, Storage};
use crate::analysis::{access_paths, direct_callee};
use crate::check::closures::captured_addresses;
use crate::ir::view::Enforcement;
use crate::ir::{Argument, Body, Function, InstId, Name, NameId, Opcode, Origin};
use crate::{Db, lookup};

/// The argument of a closure that receives an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) struct Capture {
    pub function: Name,
    pub position: u32,
}

impl Capture {
    fn rank(self, db: &dyn Db) -> u32 {
        let hash = FxBuildHasher.hash_one((self.function.as_str(db), self.position));
        // The multiplication spreads names that differ in one digit over the high bits.
        (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 31).leading_zeros()
    }
}

/// The argument that a call passes an address to, unless the callee is not known.
pub(super) fn capture_of(
    db: &dyn Db,
    body: &Body,
    call: InstId,
    argument: Argument,
) -> Option<Capture> {
    Some(Capture { function: direct_callee(db, body, call)?, position: argument.position as u32 })
}

/// An access to a captured variable.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) struct CaptureAccess {
    pub parts: Parts,
    pub action: Action,
    /// The closure that makes it. Its place there is left out, since most edits would change that.
    pub within: Capture,
}

/// What some closures do to one variable.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
struct Stretch {
    /// One for each place and action.
    accesses: Vec<CaptureAccess>,
    /// The closures that they hand it on to, and that are not counted.
    exits: Vec<Capture>,
}

/// All that a call of a closure may do to one of its captures.
#[salsa::tracked(returns(deref))]
pub(super) fn capture_accesses(db: &dyn Db, function: Name, position: u32) -> Box<[CaptureAccess]> {
    let _timer = crate::Timer::start(db, "capture_accesses");
    walk(db, Capture { function, position }, u32::MAX).accesses.into()
}

#[salsa::tracked]
fn stretch(db: &dyn Db, function: Name, position: u32) -> Stretch {
    let start = Capture { function, position };
    walk(db, start, start.rank(db))
}

/// Sums up a closure and all that it reaches without passing one of this rank or a higher one.
fn walk(db: &dyn Db, start: Capture, rank: u32) -> Stretch {
    let own = own_accesses(db, start.function.0).as_deref();
    let Some(first) = own.and_then(|all| all.get(start.position as usize)) else {
        // A closure without a body may do anything.
        let access = CaptureAccess { parts: Parts::new(), action: Action::Modify, within: start };
        return Stretch { accesses: vec![access], exits: Vec::new() };
    };
    let (mut found, mut pending) = (Stretch::default(), vec![first]);
    let (mut seen, mut known) = (FxHashSet::from_iter([start]), FxHashSet::default());
    while let Some(next) = pending.pop() {
        let new = next.accesses.iter().filter(|it| known.insert((&it.parts, it.action)));
        found.accesses.extend(new.cloned());
        for &exit in next.exits.iter().filter(|&&exit| seen.insert(exit)) {
            if exit.rank(db) < rank {
                pending.push(stretch(db, exit.function, exit.position));
            } else {
                found.exits.push(exit);
            }
        }
    }
    found
}

/// What a function itself does to each of its arguments, unless it has no body. A caller reads a
/// closure only through this.
#[salsa::tracked]
fn own_accesses(db: &dyn Db, name: NameId) -> Option<Box<[Stretch]>> {
    let function = lookup::function(db, Name(name)).filter(|it| !it.body(db).is_empty())?;
    let mut arguments = vec![Stretch::default(); function.body(db).arguments().len()];
    let mut known = FxHashSet::default();
    for (_, position, event) in events(db, function) {
        let argument = &mut arguments[position as usize];
        match event {
            _ if !known.insert((position, event.clone())) => {}
            Event::Access(parts, action) => {
                let within = Capture { function: Name(name), position };
                argument.accesses.push(CaptureAccess { parts, action, within });
            }
            Event::HandsOn(capture) => argument.exits.push(capture),
        }
    }
    Some(arguments.into())
}

/// Where in its closure an access is made. Only an error asks.
pub(super) fn origin_of(db: &dyn Db, access: &CaptureAccess) -> Option<Origin> {
    let origins = access_origins(db, access.within.function.0);
    let wanted = Event::Access(access.parts.clone(), access.action);
    origins.get(&(access.within.position, wanted)).copied()
}

#[salsa::tracked]
fn access_origins(db: &dyn Db, name: NameId) -> FxHashMap<(u32, Event), Origin> {
    let Some(function) = lookup::function(db, Name(name)) else { return Default::default() };
    let earliest_last = events(db, function).into_iter().rev();
    let origin = |inst| function.body(db).origin(inst);
    earliest_last.map(|(inst, position, event)| ((position, event), origin(inst))).collect()
}

/// What an instruction does to an argument.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
enum Event {
    Access(Parts, Action),
    HandsOn(Capture),
}

/// What a function does to the addresses that it gets, each with the position of the argument.
fn events(db: &dyn Db, function: Function<'_>) -> Vec<(InstId, u32, Event)> {
    let (body, paths) = (function.body(db), access_paths(db, function));
    let mut places = Places::new(db, function);
    let positions: FxHashMap<Storage, u32> = (0..)
        .zip(body.arguments())
        .filter_map(|(position, &it)| Some((Storage::Path(paths.path(it)?, None), position)))
        .collect();
    let mut events = Vec::new();
    for inst in body.insts() {
        if body[inst].opcode() == Opcode::BeginAccess {
            // A dynamic access is to a variable that was captured as a box, and left to run time.
            let access = body[inst].as_begin_access();
            if access.is_some_and(|it| it.enforcement != Enforcement::Dynamic)
                && let Some((action, place)) = Action::of(body, inst).zip(places.of_access(inst))
                && let Some(&position) = positions.get(&place.storage)
            {
                events.push((inst, position, Event::Access(place.parts, action)));
            }
        }
        for argument in captured_addresses(db, function, inst) {
            if let Some(place) = places.of_address(argument.value)
                && let Some(&position) = positions.get(&place.storage)
            {
                // Closures capture whole variables. One that gets a part may change all of it.
                let capture =
                    capture_of(db, body, inst, argument).filter(|_| place.parts.is_empty());
                let anything = Event::Access(place.parts, Action::Modify);
                events.push((inst, position, capture.map_or(anything, Event::HandsOn)));
            }
        }
    }
    events
}
