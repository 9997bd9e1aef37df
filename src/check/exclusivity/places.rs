//! The memory that an access reaches, as far as Swift's rules tell it apart.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::{AccessPaths, PathId, Step, Use, Uses, access_paths, uses};
use crate::ir::view::{AccessKind, Enforcement};
use crate::ir::{
    Body, BuiltinKind, Flag, Function, InstId, Name, Opcode, Projection, Trait, ValueId,
};
use crate::{Db, limits};

/// A stored field of a struct, or an element of a tuple.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Part {
    Field(Name),
    Element(u32),
}

/// The parts that lead from a variable to a place in it.
pub(super) type Parts = SmallVec<[Part; 2]>;

/// A whole piece of storage. Accesses to two of these never conflict.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Storage {
    /// What has this path, outside of any access or within one. An access that is begun on the
    /// result of another is a part of that one, and conflicts only with its like.
    Path(PathId, Option<InstId>),
    /// A property of the object that this value is.
    Property(ValueId, Name),
}

/// A piece of storage, or a part of one.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(super) struct Place {
    pub storage: Storage,
    /// An address of the whole storage.
    pub variable: ValueId,
    pub parts: Parts,
}

impl Place {
    /// The place that some further parts lead to.
    pub fn within(&self, parts: &[Part]) -> Place {
        let mut inner = self.clone();
        inner.parts.extend_from_slice(parts);
        inner
    }
}

/// What is done to a place. Each excludes more than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(super) enum Action {
    Read,
    Modify,
    Consume,
}

impl Action {
    /// What an instruction does, if it is a `begin_access` that is checked.
    pub fn of(body: &Body, inst: InstId) -> Option<Action> {
        let access = body[inst].as_begin_access()?;
        match (access.enforcement, access.kind) {
            (Enforcement::Unsafe | Enforcement::Signed, _) => None,
            (_, AccessKind::Read) => Some(Action::Read),
            (_, AccessKind::Deinit) => Some(Action::Consume),
            _ => Some(Action::Modify),
        }
    }

    /// Whether two accesses to one place may not be open together.
    pub fn excludes(self, other: Action) -> bool {
        self.max(other) != Action::Read
    }
}

/// Finds the places of one function.
pub(super) struct Places<'db> {
    db: &'db dyn Db,
    body: &'db Body,
    paths: &'db AccessPaths,
    uses: &'db Uses,
    /// What each reference that has been asked about is a copy, a borrow or a cast of.
    objects: FxHashMap<ValueId, ValueId>,
}

impl<'db> Places<'db> {
    pub fn new(db: &'db dyn Db, function: Function<'db>) -> Self {
        let (paths, uses) = (access_paths(db, function), uses(db, function));
        Places { db, body: function.body(db), paths, uses, objects: FxHashMap::default() }
    }

    /// The place that an address points to.
    pub fn of_address(&mut self, address: ValueId) -> Option<Place> {
        let (mut path, mut parts) = (self.paths.path(address)?, Parts::new());
        while let Some(part) = self.last_part(path).filter(|_| has_room(&parts)) {
            parts.push(part);
            path = self.paths.parent(path)?;
        }
        parts.reverse();
        let outer = self.paths.enclosing_access(address);
        let storage = match outer {
            None => self.property(address, path),
            Some(_) => None,
        };
        let storage = storage.unwrap_or(Storage::Path(path, outer));
        Some(Place { storage, variable: self.paths.value(path), parts })
    }

    /// The place that a `begin_access` reaches. It begins on a whole variable, and is narrowed to
    /// a part for as long as the projection of that part is its only use.
    pub fn of_access(&mut self, access: InstId) -> Option<Place> {
        let mut place = self.of_address(self.body[access].as_begin_access()?.address)?;
        let mut value = self.body.result(access)?;
        while let Some(at) = self.only_use(value).filter(|_| has_room(&place.parts)) {
            let Some(next) = self.body.result(at.inst) else { break };
            if let Some((_, Projection::Field | Projection::Element)) = at.projected(self.body) {
                place.parts.push(self.last_part(self.paths.path(next)?)?);
            } else if !self.defers_choice(at) {
                break;
            }
            value = next;
        }
        Some(place)
    }

    /// Whether a use leaves it to those of its result which part is accessed. Swift reads a `let`
    /// field by loading the whole struct, and splits that load before it checks exclusivity.
    fn defers_choice(&self, at: Use) -> bool {
        let user = &self.body[at.inst];
        match user.opcode() {
            Opcode::Load => !user.has(Flag::Take),
            Opcode::LoadBorrow | Opcode::BeginBorrow => true,
            // These stand between a `consuming` parameter of a copyable type and its fields.
            opcode => {
                opcode.projection() == Some(Projection::Marker)
                    && self.body.ty(at.value(self.body)).ty.is_move_only_wrapped(self.db)
            }
        }
    }

    fn last_part(&self, path: PathId) -> Option<Part> {
        match self.paths.step(path)? {
            Step::Field(member) => Some(Part::Field(member)),
            Step::Element(index) => Some(Part::Element(index)),
            _ => None,
        }
    }

    fn only_use(&self, value: ValueId) -> Option<Use> {
        let mut users = self.uses.of(value).iter().copied().filter(|at| {
            let user = &self.body[at.inst];
            !user.opcode().has(Trait::ClosesScope)
                && user.opcode() != Opcode::DestroyValue
                && user.builtin(self.db) != Some(BuiltinKind::TsanInoutAccess)
        });
        users.next().filter(|_| users.next().is_none())
    }

    /// Access paths take two reads of one field of a struct for the same object, and two constants
    /// that are bound to one. Swift does not, and leaves a conflict between their properties to run time.
    fn property(&mut self, mut address: ValueId, path: PathId) -> Option<Storage> {
        let Step::ClassField(member) = self.paths.step(path)? else { return None };

        while self.body.defined_by(address, Opcode::RefElementAddr).is_none() {
            address = self.projected_from(address)?.0;
        }
        let reference = self.projected_from(address)?.0;
        Some(Storage::Property(self.object(reference), member))
    }

    fn object(&mut self, mut reference: ValueId) -> ValueId {
        let mut names = Vec::new();
        while !self.objects.contains_key(&reference)
            && let Some((outer, projection)) = self.projected_from(reference)
            && projection.is_identity()
            && self.body.defined_by(reference, Opcode::MoveValue).is_none()
        {
            names.push(std::mem::replace(&mut reference, outer));
        }
        let object = self.objects.get(&reference).copied().unwrap_or(reference);
        self.objects.extend(names.into_iter().map(|name| (name, object)));
        object
    }

    /// Code that cannot be reached may define values in a cycle, which access paths have cut.
    fn projected_from(&self, value: ValueId) -> Option<(ValueId, Projection)> {
        let (whole, projection) = self.body[self.body.defining_inst(value)?].projection()?;
        let is_below = whole != value && self.paths.is_derived_from(value, whole);
        is_below.then_some((whole, projection))
    }
}

/// No type nests more deeply, so only unverified code is cut short.
pub(super) fn has_room(parts: &[Part]) -> bool {
    parts.len() < limits::NESTING as usize
}
