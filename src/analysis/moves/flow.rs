//! Which parts of a root are there at each of its events.
//!
//! Invariant: after the [`Drop`]s, a part is there on all paths into a block or on none. Where only
//! some paths have consumed it, the others destroy it before they join, as in Swift.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::drops::{self, Drop, DropSite};
use super::versions::{Graph, Version, VersionId, Versions};
use super::{Action, Event, PathId, Root, Storage, early};
use crate::Db;
use crate::ir::Function;

/// What follows from the order of a root's events.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Flow {
    pub faults: Vec<Fault>,
    /// What is destroyed where. A destroy in memory that finds all of its part is not listed.
    pub drops: Vec<Drop>,
    /// The [`Action::Describe`] events that find some of their part gone, in ascending order.
    pub stale: Vec<usize>,
}

impl Flow {
    /// Whether some part is destroyed at its last use, before the end of its scope.
    pub(super) fn ends_early(&self) -> bool {
        self.drops.iter().any(|drop| matches!(drop.site, DropSite::Before { .. }))
    }
}

/// An event that needs a part, with an earlier one that has taken the part away or changed it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) struct Fault {
    pub cause: usize,
    pub victim: usize,
}

/// The state of a part. Where paths meet, the greater one holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) enum State {
    Full,
    Empty,
    /// Consumed on some path, for one by this event.
    Consumed(usize),
}

/// Follows each tracked path of a root.
pub(super) fn solve(db: &dyn Db, function: Function<'_>, root: &Root) -> Flow {
    let Some(home) = function.body(db).defining_block(root.value).filter(|_| is_eventful(root))
    else {
        return Flow::default();
    };
    let mut by_path: BTreeMap<PathId, Vec<usize>> = BTreeMap::new();
    for (index, event) in root.events.iter().enumerate() {
        for path in root.paths.cover(event.path) {
            by_path.entry(path).or_default().push(index);
        }
    }
    let graph = Graph::of(db, function);
    let mut findings = Findings::default();
    for (path, chosen) in by_path {
        let part = History::new(root, path, graph.versions(home, &root.events, &chosen));
        part.report(&mut findings);
        for site in early::sites(db, function, &part, part.latest_sites()) {
            findings.left.entry(site).or_default().push(path);
        }
    }
    let Findings { mut faults, mut stale, mut left } = findings;
    for (index, event) in root.events.iter().enumerate() {
        if matches!(event.action, Action::Destroy(_) | Action::Assign(_)) {
            left.entry(DropSite::Event(index)).or_default();
        }
    }
    faults.sort_unstable();
    faults.dedup();
    stale.sort_unstable();
    Flow { faults, stale, drops: drops::plan(db, function, root, left) }
}

/// Whether some event may find less than it expects.
fn is_eventful(root: &Root) -> bool {
    let any = |test: fn(&Event) -> bool| root.events.iter().any(test);
    root.storage == Storage::Owned
        || any(|it| matches!(it.action, Action::Take(_) | Action::Assign(_) | Action::Expire))
        || (any(|it| it.since.is_some()) && any(|it| it.action.is_change()))
}

#[derive(Default)]
struct Findings {
    faults: Vec<Fault>,
    stale: Vec<usize>,
    /// The tracked paths that each site destroys.
    left: BTreeMap<DropSite, Vec<PathId>>,
}

/// The states that one tracked path goes through.
pub(super) struct History<'a> {
    pub root: &'a Root,
    pub path: PathId,
    pub versions: Versions,
    /// The destroys of an object that another event follows. A copy may outlive its original, and
    /// once they are one value only the last destroy counts.
    premature: FixedBitSet,
    pub states: Vec<State>,
}

impl<'a> History<'a> {
    fn new(root: &'a Root, path: PathId, versions: Versions) -> Self {
        let premature = FixedBitSet::with_capacity(versions.all.len());
        let mut part = History { root, path, versions, premature, states: Vec::new() };
        if root.storage == Storage::Owned {
            part.find_premature_destroys();
        }
        part.propagate();
        part
    }

    fn action(&self, event: usize) -> Action {
        self.root.events[event].action
    }

    fn find_premature_destroys(&mut self) {
        let needs = self.versions.found.iter().filter(|it| self.action(it.0) != Action::Describe);
        let mut pending: Vec<VersionId> = needs.map(|&(_, version)| version).collect();
        let mut seen = FixedBitSet::with_capacity(self.versions.all.len());
        while let Some(version) = pending.pop() {
            match &self.versions.all[version] {
                _ if seen.put(version) => {}
                Version::Join(_, incoming) => pending.extend(incoming.iter().map(|it| it.1)),
                &Version::Event(event, _) if matches!(self.action(event), Action::Destroy(_)) => {
                    self.premature.insert(version);
                }
                _ => {}
            }
        }
    }

    /// The versions whose state a version takes over.
    fn inputs(&self, version: VersionId) -> impl Iterator<Item = VersionId> {
        let (incoming, earlier) = match &self.versions.all[version] {
            Version::Join(_, incoming) => (&incoming[..], None),
            Version::Event(_, earlier) if self.premature[version] => (&[][..], Some(*earlier)),
            _ => (&[][..], None),
        };
        incoming.iter().map(|it| it.1).chain(earlier)
    }

    fn propagate(&mut self) {
        let own_state = |(version, kind): (VersionId, &Version)| match *kind {
            Version::Initial if self.root.storage == Storage::Memory { starts_empty: true } => {
                State::Empty
            }
            Version::Event(event, _) if !self.premature[version] => match self.action(event) {
                Action::Take(_) | Action::Expire => State::Consumed(event),
                Action::Destroy(_) | Action::Deallocate => State::Empty,
                _ => State::Full,
            },
            _ => State::Full,
        };
        let mut states: Vec<State> = self.versions.all.iter().enumerate().map(own_state).collect();
        let mut links: Vec<(VersionId, VersionId)> = (0..states.len())
            .flat_map(|version| self.inputs(version).map(move |input| (input, version)))
            .collect();
        links.sort_unstable();
        let mut pending: Vec<VersionId> = (0..states.len()).collect();
        while let Some(input) = pending.pop() {
            let first = links.partition_point(|link| link.0 < input);
            for &(_, version) in links[first..].iter().take_while(|link| link.0 == input) {
                if states[version] < states[input] && !matches!(states[version], State::Consumed(_))
                {
                    states[version] = states[input];
                    pending.push(version);
                }
            }
        }
        self.states = states;
    }

    fn report(&self, findings: &mut Findings) {
        self.report_faults(&mut findings.faults);
        self.report_broken_loans(&mut findings.faults);
        for &(event, version) in &self.versions.found {
            if self.action(event) == Action::Describe && self.states[version] != State::Full {
                findings.stale.push(event);
            }
        }
    }

    /// The last places at which the part can be destroyed, each with the version that is there.
    fn latest_sites(&self) -> Vec<(DropSite, VersionId)> {
        let mut sites = Vec::new();
        for (version, kind) in self.versions.all.iter().enumerate() {
            match *kind {
                Version::Event(event, earlier) if !self.premature[version] => {
                    let destroys =
                        matches!(self.action(event), Action::Destroy(_) | Action::Assign(_));
                    sites.extend(destroys.then_some((DropSite::Event(event), earlier)));
                }
                Version::Join(to, ref incoming) if self.states[version] != State::Full => {
                    sites.extend(
                        incoming
                            .iter()
                            .map(|&(from, brought)| (DropSite::Edge { from, to }, brought)),
                    );
                }
                _ => {}
            }
        }
        sites.retain(|&(_, version)| self.states[version] == State::Full);
        sites
    }

    /// Whether an event is wrong if the part was consumed. Only a whole root may be filled again.
    fn needs_part(&self, event: usize) -> bool {
        match self.action(event) {
            Action::Read | Action::Modify | Action::Take(_) | Action::HandBack => true,
            Action::Init | Action::Assign(_) => self.root.events[event].path != PathId::WHOLE,
            _ => false,
        }
    }

    /// Pairs each victim with some cause and each cause with some victim, but not all with all.
    fn report_faults(&self, faults: &mut Vec<Fault>) {
        let (exits, uses): (Vec<_>, Vec<_>) = (self.versions.found.iter().copied())
            .filter(|&(event, version)| {
                self.states[version] > State::Empty && self.needs_part(event)
            })
            .partition(|&(event, _)| self.action(event) == Action::HandBack);
        let mut seen = FixedBitSet::with_capacity(self.states.len());
        for (victim, version) in uses.into_iter().chain(exits) {
            let mut pending = vec![version];
            while let Some(next) = pending.pop() {
                let State::Consumed(cause) = self.states[next] else { continue };
                let is_new = !seen.put(next);
                if is_new || next == version {
                    faults.push(Fault { cause, victim });
                }
                pending.extend(self.inputs(next).filter(|_| is_new));
            }
        }
    }

    /// Finds the uses under a borrow whose part was replaced since the borrow began.
    fn report_broken_loans(&self, faults: &mut Vec<Fault>) {
        let events = &self.root.events;
        if self.root.storage == Storage::Owned {
            return;
        }
        let mut found: FxHashMap<usize, VersionId> = FxHashMap::default();
        for &(victim, version) in &self.versions.found {
            found.insert(victim, version);
            let Some(&first) = events[victim].since.and_then(|start| found.get(&start)) else {
                continue;
            };
            if first != version && !matches!(self.states[version], State::Consumed(_)) {
                faults
                    .extend(self.change_since(first, version).map(|cause| Fault { cause, victim }));
            }
        }
    }

    /// An event on a way from one version to a later one.
    fn change_since(&self, first: VersionId, last: VersionId) -> Option<usize> {
        let mut seen = rustc_hash::FxHashSet::from_iter([first]);
        let mut pending = vec![last];
        while let Some(version) = pending.pop() {
            match self.versions.all[version] {
                _ if !seen.insert(version) => {}
                Version::Event(event, _) => return Some(event),
                _ => pending.extend(self.inputs(version)),
            }
        }
        None
    }
}
