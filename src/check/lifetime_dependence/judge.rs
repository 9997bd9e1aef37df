//! Holds the reach of each dependence against its scopes and its owner.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::ends::{Demand, End, EndKind, ends_of, rivals_ahead, spoiled_uses};
use super::flow::parameter_index;
use super::graph::{ExitKind, NodeId};
use super::reach::{Exit, Reach, Reaches};
use super::regions::{Places, Site, SiteKind};
use super::sources::{Owner, Scope, ScopeKind, Sources};
use crate::Db;
use crate::analysis::{Base, Definition, PathId, access_paths};
use crate::ir::view::AccessKind;
use crate::ir::{
    BlockId, Convention, Function, FunctionType, InstId, Lifetime, LifetimeSource, TypeEnv, ValueId,
};

/// What a dependent value has outlived.
#[derive(Clone, Copy)]
pub(super) enum Culprit {
    Owner(Owner),
    Scope(ScopeKind, ValueId),
}

pub(super) enum Fault {
    /// The value leaves the function, and its source cannot follow.
    Leaves(Culprit, Exit),
    /// The value is used where its source does not begin on every path.
    Strays(Culprit, Vec<Site>),
    /// The value is used after an end of its source.
    Outlives(Culprit, Vec<Site>, End),
}

struct Judge<'db> {
    db: &'db dyn Db,
    function: Function<'db>,
    signature: &'db FunctionType,
    types: TypeEnv<'db>,
    places: Places<'db>,
    reaches: &'db Reaches,
    /// The [`rivals_ahead`] of the accesses to an argument that only read it, and of the others.
    rivals: FxHashMap<(PathId, bool), FxHashMap<BlockId, InstId>>,
    faults: Vec<Fault>,
}

pub(super) fn faults<'db>(
    db: &'db dyn Db,
    function: Function<'db>,
    signature: &'db FunctionType,
    sources: &Sources,
    reaches: &'db Reaches,
) -> Vec<Fault> {
    let (types, places) = (TypeEnv::of(db, function), Places::of(db, function));
    let (rivals, faults) = Default::default();
    let mut judge = Judge { db, function, signature, types, places, reaches, rivals, faults };
    let mut owners: BTreeMap<Owner, Vec<NodeId>> = BTreeMap::new();
    sources.owners.iter().for_each(|&(owner, node)| owners.entry(owner).or_default().push(node));
    for (owner, nodes) in owners {
        judge.owner(owner, &Vec::from_iter(nodes.into_iter().filter_map(|it| reaches.of(it))));
    }

    for scope in &sources.scopes {
        if let Some(reach) = reaches.of(scope.node) {
            judge.scope(scope, reach);
        }
    }

    judge.faults
}

impl Judge<'_> {
    /// The argument that an owner is, if the caller keeps that alive.
    fn callers_argument(&self, owner: Owner) -> Option<ValueId> {
        let paths = access_paths(self.db, self.function);
        match owner {
            Owner::Lent(argument) | Owner::Inherited(argument) => Some(argument),
            Owner::Memory(base) | Owner::Slot(base)
                if paths.base_kind(base) == Some(Base::Argument) =>
            {
                let argument = paths.value(base);
                let convention = self.function.convention_of(self.db, argument)?;
                (convention != Convention::In).then_some(argument)
            }
            _ => None,
        }
    }

    /// Whether a value with a source may leave so. A source that is no `argument` is local.
    fn may_leave(&self, kind: ExitKind, argument: Option<ValueId>, is_inherited: bool) -> bool {
        let (db, signature) = (self.db, self.signature);
        let index = argument.and_then(|it| parameter_index(db, self.function, it));
        let named = |lifetime: Option<&Lifetime>| {
            let mut sources = lifetime.into_iter().flat_map(|it| it.sources());
            let wanted = |it: &&LifetimeSource| Some(it.param()) == index;
            sources
                .any(|it| wanted(&it) && (is_inherited || matches!(it, LifetimeSource::Borrow(_))))
        };
        match kind {
            ExitKind::Captured | ExitKind::Stored => false,

            ExitKind::Returned => named(signature.result_lifetime(db)),
            // What the coroutine holds lasts as long as its caller may use the value.
            ExitKind::Yielded => !is_inherited || named(signature.result_lifetime(db)),
            ExitKind::Inout(target) => {
                index == Some(target) || named(signature.params[target].lifetime(db))
            }
        }
    }

    /// Reports the exits that are not allowed, and gives the calls that made those values.
    fn exits(
        &mut self,
        culprit: Culprit,
        reach: &Reach,
        argument: Option<ValueId>,
    ) -> Vec<Option<InstId>> {
        let is_inherited = matches!(culprit, Culprit::Owner(Owner::Inherited(_)));
        let mut exits = reach.exits.clone();
        exits.retain(|it| !self.may_leave(it.kind, argument, is_inherited));
        self.faults.extend(exits.iter().map(|&exit| Fault::Leaves(culprit, exit)));
        exits.iter().map(|exit| exit.site.maker).collect()
    }

    /// Reports the uses beyond a join that the source does not dominate.
    fn strays(&mut self, culprit: Culprit, reach: &Reach, reported: &[Option<InstId>]) {
        let mut sites = self.reaches.sites(reach.far.as_ref().unwrap_or(&reach.near));
        sites.retain(|site| !reported.contains(&site.maker));
        sites.sort_by_key(|site| (site.maker, site.kind, site.inst));
        let values = sites.chunk_by(|a, b| a.maker == b.maker);
        self.faults.extend(values.map(|sites| Fault::Strays(culprit, sites.to_vec())));
    }

    fn owner(&mut self, owner: Owner, reaches: &[&Reach]) {
        let (db, function) = (self.db, self.function);
        let (body, paths, culprit) =
            (function.body(db), access_paths(db, function), Culprit::Owner(owner));
        // The object that holds a box or a field answers for how long that exists.
        let (start, is_held) = match owner {
            Owner::Object(value) => (Definition::of(body, value), false),
            Owner::Memory(base) | Owner::Slot(base) if paths.root(base) != base => (None, true),
            Owner::Memory(base) | Owner::Slot(base) => {
                (Definition::of(body, paths.value(base)), false)
            }
            Owner::Lent(_) | Owner::Inherited(_) | Owner::Trivial(_) | Owner::Unexplained(_) => {
                (None, false)
            }
        };
        let argument = self.callers_argument(owner);
        let ends =
            if reaches.is_empty() { Vec::new() } else { ends_of(&self.types, function, owner) };
        let mut demands = Vec::new();
        for reach in reaches {
            let reported = if is_held { Vec::new() } else { self.exits(culprit, reach, argument) };
            let far = reach.far.as_ref().map_or(reach.near.start, |it| it.start);
            let from = self.places.common(reach.near.start, far);
            if start.is_some_and(|start| !self.places.dominates(start, from)) {
                self.strays(culprit, reach, &reported);
            } else if !ends.is_empty() {
                let all = reach.regions().flat_map(|it| self.reaches.sites(it));
                let sites = all.filter(|it| !reported.contains(&it.maker)).collect();
                demands.push(Demand { start: from, sites });
            }
        }
        let mut spoiled = spoiled_uses(db, function, &ends, &demands);
        spoiled.sort_by_key(|&(site, end)| (end, site.maker, site.kind));
        for all in spoiled.chunk_by(|a, b| (a.1, a.0.maker) == (b.1, b.0.maker)) {
            let sites = all.iter().map(|it| it.0).collect();
            self.faults.push(Fault::Outlives(culprit, sites, all[0].1));
        }
    }

    fn scope(&mut self, scope: &Scope, reach: &Reach) {
        let culprit = Culprit::Scope(scope.kind, scope.value);
        // An access to a variable may be handed to the caller, and the variable's owner tells that.
        let is_local = !matches!(scope.kind, ScopeKind::Alias | ScopeKind::Access);
        if scope.kind == ScopeKind::Alias
            || (is_local && !self.exits(culprit, reach, None).is_empty())
        {
            return;
        }
        let paths = access_paths(self.db, self.function);
        let is_returned = reach.exits.iter().any(|it| it.kind.is_to_caller());
        let base = paths.path(scope.value).map(|path| paths.base(path));
        match base.filter(|&it| is_returned && paths.base_kind(it) == Some(Base::Argument)) {
            _ if reach.near.start != scope.start => self.strays(culprit, reach, &[]),
            Some(base) => self.handed_over(scope, reach, base),
            None if reach.far.is_some() => self.strays(culprit, reach, &[]),
            None => {}
        }
    }

    /// Judges an access whose dependents go to the caller. It ends before the joins that it does not
    /// dominate or that only lead out, so nothing may conflict with it from there on.
    fn handed_over(&mut self, scope: &Scope, reach: &Reach, base: PathId) {
        let (db, function, body) = (self.db, self.function, self.function.body(self.db));
        let Some(access) =
            body.defining_inst(scope.value).and_then(|it| body[it].as_begin_access())
        else {
            return;
        };
        let culprit = Culprit::Scope(scope.kind, scope.value);
        let only_reads = access.kind == AccessKind::Read;
        for site in
            self.reaches.sites(&reach.near).into_iter().filter(|it| it.kind != SiteKind::Use)
        {
            let is_beyond = |&join: &BlockId| {
                site.kind == SiteKind::Leaving
                    || !self.places.dominates(scope.start, Definition::Entry(join))
            };
            let rivals = self.rivals.entry((base, only_reads));
            let rivals = rivals.or_insert_with(|| rivals_ahead(db, function, base, only_reads));
            let mut joins = body.successors(body.block_of(site.inst)).filter(is_beyond);
            match joins.find_map(|join| rivals.get(&join).copied()) {
                Some(rival) if site.kind == SiteKind::Leaving => {
                    return self.faults.push(Fault::Outlives(
                        culprit,
                        vec![site],
                        (rival, EndKind::Accessed),
                    ));
                }
                Some(_) => return self.strays(culprit, reach, &[]),
                None => {}
            }
        }
    }
}
