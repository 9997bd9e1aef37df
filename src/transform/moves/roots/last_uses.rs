//! Where Swift destroys a variable that was refilled after it may have been consumed.
//!
//! A variable normally lives to the end of its scope. But in the blocks that follow a consume,
//! Swift keeps each field only until its last use, also once it has a new value. A `deinit` makes
//! that visible, so the same is done here, on the boundary of each field's pruned liveness.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::availability::{Contents, LeafContents};
use super::cleanups::CleanupSite;
use super::schedule::{Schedule, ScheduledEvent, runs_of};
use super::{Action, EventPoint, PartId, RootKind};
use crate::analysis::dataflow::{Lattice, LeafMap, Max, Solution};
use crate::analysis::{Definition, FieldRanges, lent_values};
use crate::ir::{BlockId, InstId, TypeEnv};

/// Places, each with a run of leaves that is destroyed there.
type Sites = Vec<(CleanupSite, Range<u32>)>;

/// The sites that destroy each leaf, given those that would if it lived as long as it can.
pub(super) fn shorten(
    schedule: &Schedule<'_>,
    availability: &LeafContents<'_>,
    latest: Sites,
) -> Sites {
    let root = schedule.root;
    let is_variable = root.container.is_none() && root.storage.is_memory();
    if !is_variable || latest.is_empty() || root.takes().next().is_none() {
        return latest;
    }
    // A dependent value needs its source after the last use that a variable's own events show.
    if !lent_values(schedule.db, schedule.function).is_empty() {
        return latest;
    }
    let consumes = AfterConsume::new(schedule);
    let mut is_shortened = schedule.leaf_map(false);
    let mut kept = Sites::new();
    for (site, leaves) in &latest {
        for (run, is_too_late) in consumes.is_too_late(*site, leaves.clone()) {
            if is_too_late { is_shortened.set(run, true) } else { kept.push((*site, run)) }
        }
    }
    if is_shortened == schedule.leaf_map(false) {
        return latest;
    }
    kept.extend(consumes.entering_edges(schedule, availability));
    let mut liveness = LastUses {
        schedule,
        types: TypeEnv::of(schedule.db, schedule.function),
        is_shortened,
        defs: Vec::new(),
        users: Vec::new(),
        endings: FxHashMap::default(),
    };
    liveness.add_events(availability);
    for (site, leaves) in kept {
        if let Some(inst) = site.inst(schedule.body, root) {
            liveness.add_user(inst, leaves, Ending::At(site));
        }
    }
    let mut sites = Sites::new();
    for (site, leaves) in latest {
        sites.extend(runs_of(&liveness.is_shortened, leaves, false).map(|run| (site, run)));
    }
    liveness.add_boundary(&mut sites);
    sites
}

/// Where each leaf may have been consumed before, by a consume whose own block does not refill it.
struct AfterConsume<'a> {
    blocks: Solution<'a, LeafMap<bool>>,
    /// For the index of each event that destroys, the leaves for which it does so too late.
    events: FxHashMap<usize, LeafMap<bool>>,
}

impl<'a> AfterConsume<'a> {
    fn new(schedule: &'a Schedule<'a>) -> Self {
        // For each step, the leaves that its block touches before it, and those that it fills from
        // there on.
        let mut is_touched = vec![schedule.leaf_map(false); schedule.steps.len()];
        let mut is_refilled = is_touched.clone();
        for steps in schedule.blocks() {
            let mut seen = schedule.leaf_map(false);
            for step in steps {
                is_touched[step.position] = seen.clone();
                seen.set(step.leaves.clone(), true);
            }
            let mut filled = schedule.leaf_map(false);
            for step in steps.iter().rev() {
                if step.event.action.is_fill() {
                    filled.set(step.leaves.clone(), true);
                }
                is_refilled[step.position] = filled.clone();
            }
        }
        let apply = |step: &ScheduledEvent<'_>, state: &mut LeafMap<bool>| {
            if let Action::Take(_) = step.event.action {
                let left_empty = runs_of(&is_refilled[step.position], step.leaves.clone(), false);
                left_empty.for_each(|run| state.set(run, true));
            }
        };
        let mut events = FxHashMap::default();
        let blocks = schedule.forward(schedule.leaf_map(false), apply, |step, state| {
            if let Action::Destroy(_) | Action::Assign(_) = step.event.action {
                // An assignment that follows another event in its block destroys the old value itself.
                let mut is_too_late = state.clone();
                let refilled = runs_of(&is_refilled[step.position], step.leaves.clone(), true);
                for run in refilled.flat_map(|it| runs_of(&is_touched[step.position], it, true)) {
                    is_too_late.set(run, false);
                }
                events.insert(step.index, is_too_late);
            }
        });
        AfterConsume { blocks, events }
    }

    fn is_too_late(&self, site: CleanupSite, leaves: Range<u32>) -> Vec<(Range<u32>, bool)> {
        let state = match site {
            CleanupSite::Event(event) => self.events.get(&event),
            CleanupSite::Edge { from, .. } => self.blocks.exit(from),
            CleanupSite::Before { .. } => None,
        };
        state.map_or_else(|| vec![(leaves.clone(), false)], |it| it.runs(leaves.clone()))
    }

    /// The edges on which a value that was never consumed joins a path with a consume. It lives at
    /// least until there.
    fn entering_edges(&self, schedule: &Schedule<'_>, availability: &LeafContents<'_>) -> Sites {
        let mut sites = Sites::new();
        for to in schedule.graph.joins() {
            for group in schedule.graph.incoming(to) {
                let (brought, joined) = (self.blocks.exit(group[0]), self.blocks.entry(to));
                let (Some(brought), Some(joined), Some(contents)) =
                    (brought, joined, availability.blocks.exit(group[0]))
                else {
                    continue;
                };
                let entering = brought.differences(joined).into_iter();
                for run in entering.flat_map(|it| runs_of(contents, it.0, Contents::Value)) {
                    sites.extend(
                        group.iter().map(|&from| (CleanupSite::Edge { from, to }, run.clone())),
                    );
                }
            }
        }
        sites
    }
}

/// What becomes of a leaf if a user is its last. Of two for one instruction, the later variant holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Ending {
    /// It is destroyed after the user.
    After,
    /// The user takes it.
    Taken,
    At(CleanupSite),
}

/// The definitions and users of each leaf.
struct LastUses<'a> {
    schedule: &'a Schedule<'a>,
    types: TypeEnv<'a>,
    /// The leaves that end at their last uses.
    is_shortened: LeafMap<bool>,
    defs: Vec<(Definition, Range<u32>)>,
    users: Vec<(InstId, Range<u32>)>,
    endings: FxHashMap<InstId, LeafMap<Max<Ending>>>,
}

impl LastUses<'_> {
    /// The outermost part around a path that may have a `deinit`, which needs all its fields together.
    fn unit(&self, path: PartId) -> PartId {
        let paths = &self.schedule.root.paths;
        let has_deinit = |&it: &PartId| match self.types.decl(paths.ty(it)) {
            Some(decl) => decl.has_deinit,
            None => paths
                .ty(it)
                .without_move_only(self.schedule.db)
                .as_tuple(self.schedule.db)
                .is_none(),
        };
        paths.lineage(path).filter(has_deinit).last().unwrap_or(path)
    }

    fn add_events(&mut self, availability: &LeafContents<'_>) {
        let Schedule { body, root, .. } = *self.schedule;
        if root.storage == (RootKind::Memory { starts_empty: false }) {
            let whole = root.paths.leaves(PartId::WHOLE);
            self.defs.extend(Definition::of(body, root.value).map(|def| (def, whole)));
        }
        for step in &self.schedule.steps {
            let (event, inst) = (step.event, step.event.point.inst());
            let unit = self.unit(event.path);
            if unit != event.path && event.action.is_change() {
                self.is_shortened.set(root.paths.leaves(unit), false);
            }
            match (event.action, event.point) {
                (Action::Init, EventPoint::Before(_)) => {
                    self.defs.push((Definition::Entry(step.block), step.leaves.clone()));
                }
                (Action::Init | Action::Assign(_), _) => {
                    self.defs.push((Definition::After(inst), step.leaves.clone()));
                }
                (Action::Destroy(_), _) => {}
                _ => self.add_use(step, availability),
            }
        }
        self.add_reads();
    }

    fn add_use(&mut self, step: &ScheduledEvent<'_>, availability: &LeafContents<'_>) {
        let (action, inst) = (step.event.action, step.event.point.inst());
        for (leaves, contents) in availability.runs(step) {
            match (action, contents) {
                (Action::Read | Action::Modify, Contents::Value) => {}
                (Action::Take(_) | Action::HandBack | Action::Deallocate, Contents::Value) => {
                    self.add_user(inst, leaves, Ending::Taken);
                }
                (_, Contents::Value) => self.add_user(inst, leaves, Ending::After),
                (Action::Describe | Action::Deallocate, _) => {}
                // A site on the boundary of this use might find the leaf without a value.
                _ => self.is_shortened.set(leaves, false),
            }
        }
    }

    /// Adds each read or change in place for just the leaves that no later use keeps alive anyway.
    /// Otherwise each field that is used by itself would pay for each use of the whole.
    fn add_reads(&mut self) {
        let schedule = self.schedule;
        let units: Vec<Range<u32>> = schedule
            .steps
            .iter()
            .map(|it| schedule.root.paths.leaves(self.unit(it.event.path)))
            .collect();
        // Within a loop each use follows all the others, and they must not all be left out. So there
        // a use only counts as later if its position is greater. Outside loops every use that
        // follows counts, and all get the greatest position, so that the map has few distinct runs.
        let mut is_in_loop = vec![false; schedule.steps.len()];
        let pass = |step: &ScheduledEvent<'_>, latest: &mut Max<Option<usize>>| {
            _ = latest.join(&Max(Some(step.position)))
        };
        schedule.forward(Max(None), pass, |step, latest| {
            is_in_loop[step.position] = latest.0 >= Some(step.position);
        });
        let apply = |step: &ScheduledEvent<'_>, next_use: &mut LeafMap<Max<Option<usize>>>| {
            if step.event.action.is_fill() {
                next_use.set(step.leaves.clone(), Max(None));
            } else if schedule.root.needs_part(step.event) {
                let position = if is_in_loop[step.position] { step.position } else { usize::MAX };
                next_use.set(units[step.position].clone(), Max(Some(position)));
            }
        };
        schedule.backward(schedule.leaf_map(Max(None)), apply, |step, next_use| {
            if matches!(step.event.action, Action::Read | Action::Modify) {
                for (leaves, Max(next)) in next_use.runs(units[step.position].clone()) {
                    if next <= Some(step.position) {
                        self.add_user(step.event.point.inst(), leaves, Ending::After);
                    }
                }
            }
        });
    }

    fn add_user(&mut self, inst: InstId, leaves: Range<u32>, ending: Ending) {
        if ending != Ending::After {
            let endings = self.endings.entry(inst);
            let endings = endings.or_insert_with(|| self.schedule.leaf_map(Max(Ending::After)));
            endings.set(leaves.clone(), Max(ending));
        }
        self.users.push((inst, leaves));
    }

    fn add_boundary(mut self, sites: &mut Sites) {
        let Schedule { db, function, body, root, .. } = *self.schedule;
        let (defs, users) = (std::mem::take(&mut self.defs), std::mem::take(&mut self.users));
        for (leaves, range) in
            FieldRanges::new(db, function, root.paths.leaf_count(), defs, users).runs()
        {
            let mut shortened = runs_of(&self.is_shortened, leaves.clone(), true).peekable();
            if shortened.peek().is_none() {
                continue;
            }
            let boundary = range.boundary(body);
            let mut places = Vec::new();
            for user in boundary.last_users {
                match self.endings.get(&user).map_or(Ending::After, |it| it.get(leaves.start).0) {
                    Ending::After => places.extend(self.after(user, true)),
                    Ending::Taken => {}
                    Ending::At(site) => places.push(site),
                }
            }
            places.extend(boundary.edges.iter().filter_map(|&block| self.at_start(block, false)));
            for def in boundary.dead_defs {
                match def {
                    Definition::Entry(block) => places.extend(self.at_start(block, false)),
                    Definition::After(inst) => places.extend(self.after(inst, false)),
                }
            }
            for run in shortened {
                sites.extend(places.iter().map(|&place| (place, run.clone())));
            }
        }
    }

    fn at_start(&self, block: BlockId, follows_use: bool) -> Option<CleanupSite> {
        Some(CleanupSite::Before { inst: self.schedule.body.insts_of(block).next()?, follows_use })
    }

    fn after(&self, inst: InstId, follows_use: bool) -> Vec<CleanupSite> {
        let body = self.schedule.body;
        match super::next_inst(body, inst) {
            Some(inst) => vec![CleanupSite::Before { inst, follows_use }],
            None => {
                let successors = body.successors(body.block_of(inst));
                successors.filter_map(|it| self.at_start(it, follows_use)).collect()
            }
        }
    }
}
