//! Builds both forests in one walk of the function, which needs no use lists.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{AccessPaths, Base, Link, NONE, Node, Path, PathId, Step};
use crate::analysis::rpo;
use crate::analysis::table::Lists;
use crate::ir::{
    Body, Function, Inst, InstId, Name, NameId, Opcode, Projection, Trait, ValueDef, ValueId, id,
    index,
};
use crate::{Db, lookup};

pub(super) fn build(db: &dyn Db, function: Function<'_>) -> AccessPaths {
    let (body, order) = (function.body(db), rpo(db, function));
    // Most nodes are addresses, and the others are the objects that those are projected from.
    let usual = 2 * body.values().filter(|&value| body.ty(value).is_address).count();
    let mut forests = Forests {
        db,
        body,
        numbers: vec![NONE; body.values().len()].into(),
        nodes: Vec::with_capacity(usual),
        parents: Vec::with_capacity(usual),
        paths: Vec::with_capacity(usual),
        parts: FxHashMap::default(),
        shared: FxHashMap::default(),
    };
    let unreachable = body.blocks().filter(|&block| !order.is_reachable(block));
    for block in order.blocks().iter().copied().chain(unreachable) {
        body.insts_of(block).for_each(|inst| forests.visit(inst));
    }
    for address in body.values().filter(|&value| body.ty(value).is_address) {
        forests.node_of(address);
    }
    forests.finish()
}

/// The forests, numbered in the order in which their nodes are found. A parent comes first.
struct Forests<'a> {
    db: &'a dyn Db,
    body: &'a Body,
    numbers: Box<[u32]>,
    nodes: Vec<Node>,
    /// The parent of each of `nodes`.
    parents: Vec<Option<usize>>,
    paths: Vec<Path>,
    parts: FxHashMap<(PathId, Step), PathId>,
    /// The bases that several instructions can name: a global, or a pointer's memory.
    shared: FxHashMap<(Base, Option<ValueId>), PathId>,
}

impl Forests<'_> {
    fn visit(&mut self, inst: InstId) {
        let data = &self.body[inst];
        let Some((whole, projection)) = data.projection() else { return };
        let Some(result) = self.body.result(inst) else { return };
        let parent = self.node_of(whole);
        // Only unreachable code uses a value before its definition, and has then made it a root.
        if self.numbers[index(result)] != NONE {
            return;
        }
        let Node { path, access, .. } = self.nodes[parent];
        let path = match step(data, projection) {
            None => path,
            Some(Step::Opaque) => self.add_path(result, Link::Part(path, Step::Opaque)),
            Some(step) => self.part(result, path, step),
        };
        let access = if projection == Projection::Access { index(inst) as u32 } else { access };
        self.add_node(Node { value: result, path, access, end: 0 }, Some(parent));
    }

    /// The node of a value, which becomes a root if it has none yet.
    fn node_of(&mut self, value: ValueId) -> usize {
        if self.numbers[index(value)] == NONE {
            let path = match self.body.ty(value).is_address.then(|| self.base(value)) {
                Some(global @ Base::Global(_)) => self.shared_base(value, global, None),
                Some(Base::Pointer) => {
                    let pointer = self
                        .body
                        .defining_inst(value)
                        .and_then(|it| self.body[it].operands().first());
                    self.shared_base(value, Base::Pointer, pointer.copied())
                }
                Some(base) => self.add_path(value, Link::Memory(base)),
                None => self.add_path(value, Link::Object),
            };
            self.add_node(Node { value, path, access: NONE, end: 0 }, None);
        }
        self.numbers[index(value)] as usize
    }

    fn add_node(&mut self, node: Node, parent: Option<usize>) {
        self.numbers[index(node.value)] = self.nodes.len() as u32;
        self.nodes.push(node);
        self.parents.push(parent);
    }

    fn part(&mut self, value: ValueId, parent: PathId, step: Step) -> PathId {
        let next = id(self.paths.len() as u32);
        let path = *self.parts.entry((parent, step)).or_insert(next);
        if path == next { self.add_path(value, Link::Part(parent, step)) } else { path }
    }

    fn shared_base(&mut self, value: ValueId, base: Base, pointer: Option<ValueId>) -> PathId {
        let next = id(self.paths.len() as u32);
        let path = *self.shared.entry((base, pointer)).or_insert(next);
        if path == next { self.add_path(value, Link::Memory(base)) } else { path }
    }

    fn add_path(&mut self, value: ValueId, link: Link) -> PathId {
        let path = id(self.paths.len() as u32);
        let (base, root) = match link {
            Link::Part(parent, Step::BoxField(_) | Step::ClassField(_) | Step::Tail) => {
                (path, self.paths[index(parent)].root)
            }
            Link::Part(parent, _) => {
                (self.paths[index(parent)].base, self.paths[index(parent)].root)
            }
            Link::Object | Link::Memory(_) => (path, path),
        };
        self.paths.push(Path { link, value, base, root, end: 0 });
        path
    }

    /// The kind of storage at an address that is no projection.
    fn base(&self, address: ValueId) -> Base {
        let inst = match self.body[address].def() {
            ValueDef::Result(inst, _) => &self.body[inst],
            ValueDef::Param(block, _) if Some(block) == self.body.entry() => return Base::Argument,
            _ => return Base::Unidentified,
        };
        match inst.opcode() {
            opcode if opcode.has(Trait::AllocatesStack) => Base::Stack,
            Opcode::BeginApply => Base::Yield,
            Opcode::GlobalAddr => inst.symbol().map_or(Base::Unidentified, Base::Global),
            Opcode::PointerToAddress => self.addressor(inst).map_or(Base::Pointer, Base::Global),
            _ => Base::Unidentified,
        }
    }

    /// The addressor of a global that a `pointer_to_address` got its pointer from.
    fn addressor(&self, conversion: &Inst) -> Option<Name> {
        let call =
            self.body.defined_by(*conversion.operands().first()?, Opcode::Apply)?.as_call()?;
        let callee = self.body.defined_by(call.callee(), Opcode::FunctionRef)?.symbol()?;
        (call.args().is_empty() && is_global_addressor(self.db, callee.0)).then_some(callee)
    }

    /// Numbers both forests afresh, in pre-order.
    fn finish(mut self) -> AccessPaths {
        let path_spans = preorder(self.paths.len(), |path| match self.paths[path].link {
            Link::Part(parent, _) => Some(index(parent)),
            Link::Object | Link::Memory(_) => None,
        });
        let renumbered = |path: PathId| id(path_spans[index(path)].start);
        let mut paths: Box<[Path]> = self.paths.as_slice().into();
        for (path, span) in self.paths.iter().zip(&path_spans) {
            let link = match path.link {
                Link::Part(parent, step) => Link::Part(renumbered(parent), step),
                root => root,
            };
            let (base, root) = (renumbered(path.base), renumbered(path.root));
            paths[span.start as usize] = Path { link, base, root, end: span.end, ..*path };
        }

        let mut nodes: Box<[Node]> = self.nodes.as_slice().into();
        for (node, span) in self.nodes.iter().zip(preorder(nodes.len(), |at| self.parents[at])) {
            self.numbers[index(node.value)] = span.start;
            nodes[span.start as usize] =
                Node { path: renumbered(node.path), end: span.end, ..*node };
        }
        let values = || nodes.iter().map(|node| (node.path, node.value));
        let values_by_path = Lists::group(paths.len(), values);
        AccessPaths { numbers: self.numbers, nodes, paths, values_by_path }
    }
}

/// The step that a projection takes, unless it is an identity.
fn step(inst: &Inst, projection: Projection) -> Option<Step> {
    let position = || inst.index().map(|index| index as u32);
    let step = match projection {
        _ if projection.is_identity() => return None,
        Projection::Field => inst.member().map(Step::Field),
        Projection::Element => position().map(Step::Element),
        Projection::Payload => inst.member().map(Step::Payload),
        Projection::Existential => Some(Step::Existential),
        Projection::BoxField => position().map(Step::BoxField),
        Projection::ClassField => inst.member().map(Step::ClassField),
        Projection::Tail => Some(Step::Tail),
        _ => None,
    };
    Some(step.unwrap_or(Step::Opaque))
}

/// The pre-order numbers of each node and of all below it, in a forest whose parents come first.
fn preorder(count: usize, parent: impl Fn(usize) -> Option<usize>) -> Vec<Range<u32>> {
    let mut spans = vec![0..1; count];
    for node in (0..count).rev() {
        if let Some(parent) = parent(node) {
            spans[parent].end += spans[node].end;
        }
    }
    // Until its last child has been placed, a span ends where the next child goes.
    let mut next_root = 0;
    for node in 0..count {
        let size = spans[node].end;
        let next = parent(node).map_or(&mut next_root, |parent| &mut spans[parent].end);
        let start = std::mem::replace(next, *next + size);
        spans[node] = start..start + 1;
    }
    spans
}

/// Whether a function returns a pointer to a global. Its callers read its header only through this.
#[salsa::tracked(returns(copy))]
fn is_global_addressor(db: &dyn Db, name: NameId) -> bool {
    lookup::header(db, Name(name)).is_some_and(|it| it.has_attribute(db, "global_init"))
}
