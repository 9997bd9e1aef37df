//! Where Swift destroys a variable that was refilled after it may have been consumed.
//!
//! A variable normally lives to the end of its scope. But in the blocks that follow a consume,
//! Swift keeps it only until its last use, also once it has a new value. A `deinit` makes that
//! visible, so the same is done here, by pruned liveness.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::drops::DropSite;
use super::flow::{History, State};
use super::versions::{Version, VersionId};
use super::{Action, Point, Storage};
use crate::Db;
use crate::analysis::{Definition, LiveRange};
use crate::ir::{BlockId, Body, Function, InstId, TypeEnv};

/// The sites that destroy a part, given those that would if it lived as long as it can.
pub(super) fn sites(
    db: &dyn Db,
    function: Function<'_>,
    part: &History<'_>,
    latest: Vec<(DropSite, VersionId)>,
) -> Vec<DropSite> {
    let body = function.body(db);
    let all = || latest.iter().map(|it| it.0).collect();
    if part.root.container.is_some() || !part.root.storage.is_memory() {
        return all();
    }
    let aftermath = Aftermath::new(body, part);
    let kept: Vec<DropSite> = (latest.iter())
        .filter(|&&(site, version)| !aftermath.versions[version] || aftermath.is_anchored(site))
        .map(|it| it.0)
        .collect();
    if kept.len() == latest.len() || shares_a_deinit(&TypeEnv::of(db, function), part) {
        return all();
    }
    aftermath.boundary(db, function, kept).unwrap_or_else(all)
}

/// Whether the part is one of several that a `deinit` must find together.
fn shares_a_deinit(types: &TypeEnv<'_>, part: &History<'_>) -> bool {
    let paths = &part.root.paths;
    paths.lineage(part.path).any(|path| {
        !paths.tracked_fields(path).is_empty()
            && types.decl(paths.ty(path)).is_some_and(|it| it.has_deinit)
    })
}

/// What follows the consumes of one part.
struct Aftermath<'a> {
    body: &'a Body,
    part: &'a History<'a>,
    /// The versions after a consume that its own block does not make good.
    versions: FixedBitSet,
    /// The assignments that come after another event in their block.
    anchored: FxHashSet<usize>,
}

impl<'a> Aftermath<'a> {
    fn new(body: &'a Body, part: &'a History<'a>) -> Self {
        let events = &part.root.events;
        let block_of = |event: usize| body.block_of(events[event].point.inst());
        let mut anchored = FxHashSet::default();
        let mut refilled = FxHashSet::default();
        for run in part.versions.found.chunk_by(|a, b| block_of(a.0) == block_of(b.0)) {
            let is_fill = |it: &(usize, _)| events[it.0].action.is_fill();
            let Some(last_fill) = run.iter().rposition(is_fill) else { continue };
            refilled.extend(run[..last_fill].iter().map(|it| it.0));
            anchored.extend(run[1..=last_fill].iter().map(|it| it.0));
        }
        let mut later: FxHashMap<VersionId, Vec<VersionId>> = FxHashMap::default();
        let mut pending = Vec::new();
        for (version, kind) in part.versions.all.iter().enumerate() {
            match kind {
                Version::Initial => {}
                Version::Join(_, incoming) => {
                    incoming.iter().for_each(|it| later.entry(it.1).or_default().push(version))
                }
                Version::Event(event, earlier) => {
                    later.entry(*earlier).or_default().push(version);
                    let is_take = matches!(events[*event].action, Action::Take(_));
                    pending.extend((is_take && !refilled.contains(event)).then_some(version));
                }
            }
        }
        let mut versions = FixedBitSet::with_capacity(part.versions.all.len());
        while let Some(version) = pending.pop() {
            if !versions.put(version) {
                pending.extend(later.get(&version).into_iter().flatten());
            }
        }
        Aftermath { body, part, versions, anchored }
    }

    fn is_anchored(&self, site: DropSite) -> bool {
        matches!(site, DropSite::Event(event) if self.anchored.contains(&event))
    }

    /// The edges on which the part enters the aftermath. It lives at least until there.
    fn entrances(&self) -> impl Iterator<Item = (BlockId, BlockId)> {
        let joins =
            self.versions.ones().filter_map(|version| match &self.part.versions.all[version] {
                Version::Join(to, incoming) => Some((*to, incoming)),
                _ => None,
            });
        joins.flat_map(move |(to, incoming)| {
            let is_entrance = |it: &&(BlockId, VersionId)| {
                !self.versions[it.1] && self.part.states[it.1] == State::Full
            };
            incoming.iter().filter(is_entrance).map(move |it| (it.0, to))
        })
    }

    /// The sites on the boundary of the part's uses. `None` if one of them may find it missing.
    fn boundary(
        &self,
        db: &dyn Db,
        function: Function<'_>,
        kept: Vec<DropSite>,
    ) -> Option<Vec<DropSite>> {
        let (body, root) = (self.body, self.part.root);
        let mut defs = Vec::new();
        if root.storage == (Storage::Memory { starts_empty: false }) {
            defs.extend(Definition::of(body, root.value));
        }
        // For each user, the sites that destroy the part if it is the last.
        let mut users: FxHashMap<InstId, Vec<DropSite>> = FxHashMap::default();
        for &(index, version) in &self.part.versions.found {
            let (event, is_full) = (&root.events[index], self.part.states[version] == State::Full);
            let inst = event.point.inst();
            match (event.action, event.point) {
                (Action::Init, Point::Before(_)) => {
                    defs.push(Definition::Entry(body.block_of(inst)))
                }
                (Action::Init | Action::Assign(_), _) => defs.push(Definition::After(inst)),
                (Action::Destroy(_), _) => {}
                (Action::Describe | Action::Deallocate, _) if !is_full => {}
                _ if !is_full => return None,
                (Action::Take(_) | Action::HandBack | Action::Deallocate, _) => {
                    _ = users.insert(inst, Vec::new())
                }
                _ => _ = users.entry(inst).or_insert_with(|| self.after(inst, true)),
            }
        }
        let entrances = self.entrances().map(|(from, to)| DropSite::Edge { from, to });
        for site in entrances.chain(kept) {
            users.insert(site.inst(body, root)?, vec![site]);
        }
        let boundary = LiveRange::new(db, function, defs, users.keys().copied()).boundary(body);
        let mut sites: Vec<DropSite> =
            boundary.last_users.iter().flat_map(|it| &users[it]).copied().collect();
        sites.extend(boundary.edges.iter().filter_map(|&block| self.at_start(block, false)));
        for def in boundary.dead_defs {
            match def {
                Definition::Entry(block) => sites.extend(self.at_start(block, false)),
                Definition::After(inst) => sites.extend(self.after(inst, false)),
            }
        }
        Some(sites)
    }

    fn at_start(&self, block: BlockId, follows_use: bool) -> Option<DropSite> {
        Some(DropSite::Before { inst: self.body.insts_of(block).next()?, follows_use })
    }

    fn after(&self, inst: InstId, follows_use: bool) -> Vec<DropSite> {
        let block = self.body.block_of(inst);
        match super::next_inst(self.body, inst) {
            Some(inst) => vec![DropSite::Before { inst, follows_use }],
            None => self
                .body
                .successors(block)
                .filter_map(|it| self.at_start(it, follows_use))
                .collect(),
        }
    }
}
