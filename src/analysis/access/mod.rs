//! Where each address points: its base, its path of projections, and its enclosing access.
//!
//! There are two forests. In that of *values*, the result of a [projection](Projection) hangs below
//! its operand. In that of *paths*, values that refer to the same memory or object are one node, so
//! two `struct_element_addr` of one field have one [`PathId`]. Both hold objects too, which is how a
//! box or an instance of a class is seen through its borrows and copies. Neither goes through a
//! load or a phi.
//!
//! Invariant: both forests are numbered in pre-order, so all that lies below a node is a range.

mod build;

use std::ops::Range;

use la_arena::Idx;

use super::table::Lists;
use super::{Use, Uses};
use crate::Db;
use crate::ir::{Body, Function, Inst, InstId, Name, Projection, ValueId, id, index};

/// A place in memory, or an object, within one function. A path is greater than its parent.
pub type PathId = Idx<Path>;

/// What a [`PathId`] stands for. [`AccessPaths`] answers the questions about it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Path {
    link: Link,
    /// The first value that has this path.
    value: ValueId,
    base: PathId,
    root: PathId,
    /// The number that follows those of the paths below it.
    end: u32,
}

/// What a path comes from.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Link {
    Object,
    Memory(Base),
    Part(PathId, Step),
}

/// What leads from a path to one directly below it.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Step {
    /// The field of a struct that this member names.
    Field(Name),
    /// The element of a tuple with this index.
    Element(u32),
    /// The payload of the case that this member names.
    Payload(Name),
    /// The value in an existential.
    Existential,
    /// An offset or a cast, which may overlap anything else in its parent.
    Opaque,
    /// The field of a box with this index.
    BoxField(u32),
    /// The stored property of a class that this member names.
    ClassField(Name),
    /// The elements that are allocated after an instance of a class.
    Tail,
}

/// The kind of storage that an address is within.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Base {
    /// An allocation on the stack.
    Stack,
    /// An indirect argument or result of the function.
    Argument,
    /// What a coroutine yields.
    Yield,
    /// A field of a box.
    Box,
    /// A stored property of an instance of a class.
    Class,
    /// The elements that are allocated after an instance of a class.
    Tail,
    /// A global, by its own name or by that of its addressor.
    Global(Name),
    /// What a raw pointer points to.
    Pointer,
    /// Anything else, such as an element of a pack.
    Unidentified,
}

/// A value in the forest of values.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Node {
    value: ValueId,
    path: PathId,
    /// The innermost `begin_access` at or above it, or [`NONE`].
    access: u32,
    /// The number that follows those of the values below it.
    end: u32,
}

/// Stands for no index, in half the room that an `Option` takes.
const NONE: u32 = u32::MAX;

/// The access paths of one function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AccessPaths {
    /// The index in `nodes` of each value, or [`NONE`].
    numbers: Box<[u32]>,
    nodes: Box<[Node]>,
    paths: Box<[Path]>,
    values_by_path: Lists<ValueId>,
}

/// Finds the access path of each address, and of each object that is projected or is a projection.
#[salsa::tracked]
pub fn access_paths<'db>(db: &'db dyn Db, function: Function<'db>) -> AccessPaths {
    let _timer = crate::Timer::start(db, "access_paths");
    build::build(db, function)
}

/// Values.
impl AccessPaths {
    /// The path of a value. Each address has one.
    pub fn path(&self, value: ValueId) -> Option<PathId> {
        Some(self.node(value)?.path)
    }

    /// The innermost `begin_access` that an address is the result of, or is projected from.
    pub fn enclosing_access(&self, address: ValueId) -> Option<InstId> {
        Some(self.node(address)?.access).filter(|&access| access != NONE).map(id)
    }

    /// A value and all that are projected from it, each before its own projections.
    pub fn derived_from(&self, value: ValueId) -> impl Iterator<Item = ValueId> + Clone {
        let below = self.nodes[self.nodes_below(value)].iter().map(|node| node.value);
        std::iter::once(value).chain(below)
    }

    /// As [`derived_from`](Self::derived_from), but only through the projections that pass a test.
    /// What lies behind the others costs nothing.
    pub fn derived_through(
        &self,
        body: &Body,
        value: ValueId,
        is_followed: impl Fn(&Inst, Projection) -> bool,
    ) -> impl Iterator<Item = ValueId> {
        let mut rest = self.nodes_below(value);
        let below = std::iter::from_fn(move || {
            loop {
                let node = &self.nodes[rest.next()?];
                let inst = &body[body.defining_inst(node.value)?];
                if is_followed(inst, inst.opcode().projection()?) {
                    return Some(node.value);
                }
                rest.start = node.end as usize;
            }
        });
        std::iter::once(value).chain(below)
    }

    /// Whether a value is another one, or is projected from it.
    pub fn is_derived_from(&self, inner: ValueId, outer: ValueId) -> bool {
        inner == outer || self.nodes_below(outer).contains(&(self.numbers[index(inner)] as usize))
    }

    /// The uses of a value and of all that is projected from it, without the projections themselves.
    pub fn uses_within(
        &self,
        body: &Body,
        uses: &Uses,
        value: ValueId,
    ) -> impl Iterator<Item = Use> {
        final_uses(body, uses, self.derived_from(value))
    }

    fn node(&self, value: ValueId) -> Option<&Node> {
        self.nodes.get(self.numbers[index(value)] as usize)
    }

    fn nodes_below(&self, value: ValueId) -> Range<usize> {
        let number = self.numbers[index(value)] as usize;
        self.nodes.get(number).map_or(0..0, |node| number + 1..node.end as usize)
    }
}

/// Paths.
impl AccessPaths {
    /// All paths, each before those below it.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = PathId> + ExactSizeIterator + use<> {
        (0..self.paths.len() as u32).map(id)
    }

    /// The paths that are a whole piece of storage.
    pub fn bases(&self) -> impl Iterator<Item = PathId> {
        self.all().filter(|&path| self.base(path) == path && self.base_kind(path).is_some())
    }

    /// The first value that has a path, and so tells its type.
    pub fn value(&self, path: PathId) -> ValueId {
        self.paths[index(path)].value
    }

    /// The path directly above another. That of a field of a box or class is the object.
    pub fn parent(&self, path: PathId) -> Option<PathId> {
        self.part(path).map(|(parent, _)| parent)
    }

    /// What leads to a path from its [parent](Self::parent).
    pub fn step(&self, path: PathId) -> Option<Step> {
        self.part(path).map(|(_, step)| step)
    }

    /// The whole piece of storage that a path is within. For a part of an object, it is the root.
    pub fn base(&self, path: PathId) -> PathId {
        self.paths[index(path)].base
    }

    /// The kind of a path's base, unless the path is that of an object.
    pub fn base_kind(&self, path: PathId) -> Option<Base> {
        match self.paths[index(self.base(path))].link {
            Link::Object => None,
            Link::Memory(base) => Some(base),
            Link::Part(_, Step::BoxField(_)) => Some(Base::Box),
            Link::Part(_, Step::Tail) => Some(Base::Tail),
            Link::Part(..) => Some(Base::Class),
        }
    }

    /// The topmost path above another: its base, or the object that holds its base.
    pub fn root(&self, path: PathId) -> PathId {
        self.paths[index(path)].root
    }

    /// A path and all below it, each before its own parts.
    pub fn below(&self, path: PathId) -> impl DoubleEndedIterator<Item = PathId> + use<> {
        (index(path) as u32..self.paths[index(path)].end).map(id)
    }

    /// Whether a path is another one, or lies below it.
    pub fn contains(&self, outer: PathId, inner: PathId) -> bool {
        outer <= inner && index(inner) < self.paths[index(outer)].end as usize
    }

    /// Whether two paths within one base may share memory. Paths with different bases are taken
    /// not to, though a pointer may point anywhere and two objects may be the same.
    pub fn may_overlap(&self, first: PathId, second: PathId) -> bool {
        let is_field = |step| matches!(step, Step::Field(_) | Step::Element(_));
        // The last step from the common ancestor to one path, and whether any stays within a part.
        let parts_from = |path, other| {
            let (mut last, mut is_bounded) = (None, true);
            let mut path: PathId = path;
            while let Some((parent, step)) = self.part(path).filter(|_| !self.contains(path, other))
            {
                is_bounded &= step != Step::Opaque;
                (path, last) = (parent, Some(step));
            }
            is_bounded && last.is_some_and(is_field)
        };
        self.base(first) == self.base(second)
            && !(parts_from(first, second) && parts_from(second, first))
    }

    /// The values that have a path.
    pub fn values_at(&self, path: PathId) -> &[ValueId] {
        self.values_by_path.get(path)
    }

    /// The values that have a path, or one below it.
    pub fn values_under(&self, path: PathId) -> impl Iterator<Item = ValueId> {
        self.below(path).flat_map(|path| self.values_at(path)).copied()
    }

    /// The uses of all [values under](Self::values_under) a path, without the projections among
    /// them. For a base, these are all uses of its memory that the function shows.
    pub fn uses_under(&self, body: &Body, uses: &Uses, path: PathId) -> impl Iterator<Item = Use> {
        final_uses(body, uses, self.values_under(path))
    }

    fn part(&self, path: PathId) -> Option<(PathId, Step)> {
        match self.paths[index(path)].link {
            Link::Part(parent, step) => Some((parent, step)),
            Link::Object | Link::Memory(_) => None,
        }
    }
}

fn final_uses(
    body: &Body,
    uses: &Uses,
    values: impl Iterator<Item = ValueId>,
) -> impl Iterator<Item = Use> {
    // A `store_borrow` is a write, though its result is its destination under another name.
    let is_final = move |at: &Use| match at.projected(body) {
        Some((result, Projection::Borrow)) => body.ty(result).is_address,
        projected => projected.is_none(),
    };
    values.flat_map(move |value| uses.of(value)).copied().filter(is_final)
}
