//! How far each node reaches: the uses of all that depends on it, directly or not.

use la_arena::ArenaMap;

use super::graph::{Edge, ExitKind, Graph, NodeId, Role};
use super::regions::{Places, Region, Shared, Site, SiteKind};
use crate::Db;
use crate::ir::{Body, Function, InstId, Trait};

/// So many exits of one kind get an error each, for one source.
const FEW_EXITS: usize = 8;

/// A way in which a dependent value leaves the function.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub kind: ExitKind,
    pub site: Site,
    /// The instruction that has put it into the caller's memory, or sent it to the `return`.
    pub write: Option<InstId>,
}

#[derive(Clone)]
pub(super) struct Reach {
    /// The uses that the node dominates.
    pub near: Region,
    /// The uses beyond a join that it does not dominate, such as the header of its own loop.
    pub far: Option<Region>,
    /// A few of each kind.
    pub exits: Vec<Exit>,
    /// Whether nothing looks at the value on its way to the caller. The regions above a join with
    /// such a reach end there, so they leave the other paths into that join alone.
    only_leaves: bool,
}

/// The reach of some nodes, and of all that depends on them.
#[derive(Default)]
pub(super) struct Reaches {
    /// The index in `reaches` of each node's strongly connected component.
    components: ArenaMap<NodeId, usize>,
    reaches: Vec<Option<Reach>>,
    shared: Shared,
}

impl Reaches {
    /// Finds the components by Tarjan's algorithm, which gives each after those that it leads to.
    pub fn find(
        db: &dyn Db,
        function: Function<'_>,
        graph: &Graph,
        roots: impl Iterator<Item = NodeId>,
    ) -> Reaches {
        let mut all = Reaches::default();
        // The place of each node in `open`, and for each frame the least place that it leads to.
        let mut numbers: ArenaMap<NodeId, usize> = ArenaMap::default();
        let (mut open, mut frames) = (Vec::new(), Vec::new());
        for root in roots {
            let mut next = Some(root).filter(|&it| !numbers.contains_idx(it));
            loop {
                if let Some(node) = next.take() {
                    numbers.insert(node, open.len());
                    frames.push((node, graph.nodes[node].edges.iter(), open.len()));
                    open.push(node);
                }
                let Some((node, edges, least)) = frames.last_mut() else { break };
                match edges.next().map(|edge| (edge.to, numbers.get(edge.to))) {
                    Some((to, None)) => next = Some(to),
                    Some((to, Some(_))) if all.components.contains_idx(to) => {}
                    Some((_, Some(&number))) => *least = number.min(*least),
                    None => {
                        let (number, least) = (numbers[*node], *least);
                        frames.pop();
                        if least == number {
                            all.add(db, function, graph, &open.split_off(number));
                        } else if let Some((_, _, above)) = frames.last_mut() {
                            *above = least.min(*above);
                        }
                    }
                }
            }
        }
        all
    }

    /// The reach of a node, unless nothing that depends on it is used.
    pub fn of(&self, node: NodeId) -> Option<&Reach> {
        self.reaches.get(*self.components.get(node)?)?.as_ref()
    }

    /// The uses in a region of some reach.
    pub fn sites(&self, region: &Region) -> Vec<Site> {
        self.shared.sites(region)
    }

    fn add(&mut self, db: &dyn Db, function: Function<'_>, graph: &Graph, members: &[NodeId]) {
        let component = self.reaches.len();
        members.iter().for_each(|&member| _ = self.components.insert(member, component));
        let reach = self.gather(function.body(db), Places::of(db, function), graph, members).map(
            |mut reach| {
                for region in reach.far.iter_mut().chain([&mut reach.near]) {
                    region.shrink(db, function, &mut self.shared);
                }
                let place = |exit: &Exit| (exit.kind, exit.write.unwrap_or(exit.site.inst));
                reach.exits.sort_by_key(place);
                reach.exits.dedup_by_key(|exit| place(exit));
                let kinds = reach.exits.chunk_by(|a, b| a.kind == b.kind);
                reach.exits = kinds.flat_map(|it| it.iter().take(FEW_EXITS)).copied().collect();
                members.iter().for_each(|&member| reach.pass(graph.nodes[member].role));
                reach
            },
        );
        self.reaches.push(reach);
    }

    /// The reach of a component, from those of the components that it leads to.
    fn gather(
        &self,
        body: &Body,
        places: Places<'_>,
        graph: &Graph,
        members: &[NodeId],
    ) -> Option<Reach> {
        let nodes = || members.iter().map(|&member| &graph.nodes[member]);
        let edges = || nodes().flat_map(|it| &it.edges);
        let start = nodes().map(|it| it.definition).reduce(|a, b| places.common(a, b))?;
        let site = |inst| Site { inst, kind: SiteKind::Use, maker: None };
        let own_exits = nodes().flat_map(|it| &it.exits);
        let exits = own_exits.map(|&(kind, at)| Exit { kind, site: site(at), write: None });
        let uses = || nodes().flat_map(|it| &it.uses).copied();
        let only_leaves = uses().all(|it| body[it].opcode().has(Trait::Exits));
        let mut reach =
            Reach { near: Region::new(start), far: None, exits: exits.collect(), only_leaves };
        reach.near.add(uses().map(site));

        let target = |it: &Edge| (self.components[it.to], !it.shares_exits, it.at.is_some());
        let mut targets = Vec::from_iter(edges().map(target));
        targets.sort_unstable();
        targets.dedup_by_key(|it| it.0);
        let mut is_needed = !reach.near.is_empty() || !reach.exits.is_empty();
        for (component, only_uses, is_join) in targets {
            let Some(Some(other)) = self.reaches.get(component) else { continue };
            is_needed = true;
            reach.only_leaves &= other.only_leaves;
            if !(is_join && other.only_leaves) {
                other.regions().for_each(|region| reach.absorb(places, region));
            }
            if !only_uses {
                reach.exits.extend(&other.exits);
            }
        }
        // To hand a value on is to use it, unless nothing uses it from there on.
        let branch = |edge: &Edge| {
            let is_inner = self.components[edge.to] == self.reaches.len();
            let leaves = !is_inner && self.of(edge.to)?.only_leaves;
            let kind = if leaves { SiteKind::Leaving } else { SiteKind::Branch };
            Some(Site { kind, ..site(edge.at?) })
        };
        reach.near.add(edges().filter_map(branch));
        is_needed.then_some(reach)
    }
}

impl Reach {
    /// Those of its regions that have uses.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.far.iter().chain([&self.near]).filter(|it| !it.is_empty())
    }

    fn absorb(&mut self, places: Places<'_>, region: &Region) {
        if places.dominates(self.near.start, region.start) {
            self.near.absorb(region);
        } else {
            let far = self.far.get_or_insert_with(|| Region::new(region.start));
            far.start = places.common(far.start, region.start);
            far.absorb(region);
        }
    }

    /// Notes that the dependence has come through a node with this role.
    fn pass(&mut self, role: Role) {
        match role {
            Role::Silent => {}
            Role::Made(call) => {
                self.far.iter_mut().chain([&mut self.near]).for_each(|it| it.set_maker(call));
                self.exits.iter_mut().for_each(|exit| exit.site.maker = Some(call));
            }
            Role::Written(inst) => {
                let handed_back = self.exits.iter_mut().filter(|it| it.kind.is_to_caller());
                handed_back.for_each(|exit| exit.write = Some(inst));
            }
        }
    }
}
