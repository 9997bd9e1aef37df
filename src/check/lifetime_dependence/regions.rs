//! Sets of uses that stay small as they are handed up a chain of dependences.
//!
//! A set keeps only enough uses to span the same live range. If those are still many, they are put
//! aside once, and the sets above refer to them. So a chain costs its length, and not the square.

use rustc_hash::FxHashSet;

use crate::Db;
use crate::analysis::{Definition, Dominators, LiveRange, dominators, program_points};
use crate::ir::{Body, Function, InstId, index};

/// So many uses are kept as they are, which lets an error point at the first that is too late.
const FEW_USES: usize = 12;

/// More entries than these are put aside.
const MANY_USES: usize = 24;

/// A use of a dependent value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Site {
    pub inst: InstId,
    pub kind: SiteKind,
    /// The call nearest to the source among those that made the value.
    pub maker: Option<InstId>,
}

/// What an instruction does with a dependent value. A branch is a poor place for an error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SiteKind {
    Use,
    /// It hands the value to a join, from which on it only goes to the caller.
    Leaving,
    /// It hands the value to another join.
    Branch,
}

/// Some uses, with a place that dominates them and each value that leads to them.
#[derive(Clone)]
pub(super) struct Region {
    pub start: Definition,
    sites: Vec<Site>,
    /// The indices of regions in [`Shared`], each with the maker of all its values if that is known.
    shared: Vec<(usize, Option<InstId>)>,
}

/// The regions that were put aside.
#[derive(Default)]
pub(super) struct Shared(Vec<Region>);

impl Shared {
    /// All uses of a region.
    pub fn sites(&self, region: &Region) -> Vec<Site> {
        let (mut sites, mut pending) = (region.sites.clone(), region.shared.clone());
        let mut seen = FxHashSet::default();
        while let Some((index, maker)) = pending.pop() {
            if seen.insert(index) {
                let part = &self.0[index];
                sites.extend(part.sites.iter().map(|&it| Site { maker: maker.or(it.maker), ..it }));
                pending.extend(part.shared.iter().map(|&(index, own)| (index, maker.or(own))));
            }
        }
        sites
    }
}

impl Region {
    pub fn new(start: Definition) -> Region {
        Region { start, sites: Vec::new(), shared: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.sites.is_empty() && self.shared.is_empty()
    }

    pub fn add(&mut self, sites: impl IntoIterator<Item = Site>) {
        self.sites.extend(sites);
    }

    /// Adds the uses of a region whose start this one dominates.
    pub fn absorb(&mut self, other: &Region) {
        self.sites.extend(&other.sites);
        self.shared.extend(&other.shared);
    }

    pub fn set_maker(&mut self, call: InstId) {
        self.sites.iter_mut().for_each(|site| site.maker = Some(call));
        self.shared.iter_mut().for_each(|part| part.1 = Some(call));
    }

    /// Makes it cheap to copy.
    pub fn shrink(&mut self, db: &dyn Db, function: Function<'_>, shared: &mut Shared) {
        self.thin_out(db, function);
        self.shared.sort_unstable();
        self.shared.dedup_by_key(|part| part.0);
        if self.sites.len() + self.shared.len() > MANY_USES {
            let reference =
                Region { shared: vec![(shared.0.len(), None)], ..Region::new(self.start) };
            shared.0.push(std::mem::replace(self, reference));
        }
    }

    /// Drops the uses that lie on the way to others.
    fn thin_out(&mut self, db: &dyn Db, function: Function<'_>) {
        self.sites.sort_unstable();
        self.sites.dedup_by_key(|site| site.inst);
        if self.sites.len() <= FEW_USES {
            return;
        }
        let (body, points) = (function.body(db), program_points(db, function));
        let range = |sites: &[Site]| {
            LiveRange::new(db, function, [self.start], sites.iter().map(|it| it.inst))
        };
        let whole = range(&self.sites);
        // In a loop no use is the last, and each lies on the way to any other.
        let real = self.sites.iter().filter(|it| it.kind == SiteKind::Use);
        let latest = real.map(|it| it.inst).max_by_key(|&it| points.at(body, it));
        let (mut kept, rest): (Vec<Site>, Vec<Site>) = self.sites.iter().partition(|it| {
            Some(it.inst) == latest
                || it.kind == SiteKind::Leaving
                || !whole.is_live_after(body, it.inst)
        });
        let spanned = range(&kept);
        kept.extend(rest.into_iter().filter(|it| !spanned.is_live_before(body, it.inst)));
        self.sites = kept;
    }
}

/// The order of the places of a function.
#[derive(Clone, Copy)]
pub(super) struct Places<'db> {
    body: &'db Body,
    tree: &'db Dominators,
}

impl<'db> Places<'db> {
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        Places { body: function.body(db), tree: dominators(db, function) }
    }

    pub fn dominates(self, first: Definition, second: Definition) -> bool {
        let rank = |place| match place {
            Definition::Entry(_) => 0,
            Definition::After(inst) => index(inst) + 1,
        };
        match (first.block(self.body), second.block(self.body)) {
            (a, b) if a == b => rank(first) <= rank(second),
            (a, b) => self.tree.dominates(a, b),
        }
    }

    /// The last place that dominates both.
    pub fn common(self, first: Definition, second: Definition) -> Definition {
        if self.dominates(first, second) {
            return first;
        }
        if self.dominates(second, first) {
            return second;
        }
        let block = self.tree.common(first.block(self.body), second.block(self.body));
        self.body.terminator(block).map_or(Definition::Entry(block), Definition::After)
    }
}
