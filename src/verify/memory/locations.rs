//! The memory whose initialization can be followed: indirect arguments, stack slots and what a
//! coroutine yields. A location is an [access path](crate::analysis::AccessPaths) within one of them.
//!
//! A location has a leaf for each part that the function projects, and one for all its other fields
//! together. So a wide type costs only what is used of it.
//!
//! Invariant: nothing else can reach a location that has leaves. One with a use that is not
//! understood, or a type that is not known, has none.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::analysis::{Base, MemoryEffect, PartCounts, PathId, Split, Step, Subelements, Use};
use crate::ir::{Convention, DeclKind, Flag, Opcode, Projection, Ty, ValueId, index};
use crate::verify::checker::Checker;

/// A base, or a part of one.
#[derive(Clone, Default)]
pub(super) struct Location {
    /// Its leaves that must be destroyed, as indices into [`Locations::nontrivial`].
    pub nontrivial: Range<u32>,
    /// Its other leaves, as indices into [`Locations::trivial`].
    pub trivial: Range<u32>,
    /// Whether it is in a stack slot that one block allocates, and that block alone frees.
    pub is_local_to_a_block: bool,
    /// Whether it is in the destination of a `store_borrow`.
    pub holds_a_borrow: bool,
}

#[derive(Default)]
pub(super) struct Locations {
    all: Vec<Location>,
    /// The index in `all` of each path that is followed. Empty while there is none.
    by_path: Vec<Option<u32>>,
    /// For each leaf that must be destroyed, an address to name it by.
    pub nontrivial: Vec<ValueId>,
    /// The same for the leaves that may be overwritten or left behind.
    pub trivial: Vec<ValueId>,
}

/// Most bases are used whole, or by a field or two.
type Few<T> = SmallVec<[T; 4]>;

/// A location of the base that is being added.
struct Part {
    address: ValueId,
    parent: Option<usize>,
    /// How many of its own parts are locations.
    projected: PartCounts,
    /// Whether the leaf for the rest of it is trivial, if there is any rest.
    rest: Option<bool>,
    /// The numbers of its leaves that are not trivial, and that are.
    sizes: [u32; 2],
}

impl Locations {
    pub fn find(checker: &Checker<'_>) -> Locations {
        let (body, paths) = (checker.body, checker.paths());
        let mut locations = Locations::default();
        for (argument, convention) in checker.arguments() {
            use Convention::{In, InGuaranteed, Inout, Out};
            if matches!(convention, In | InGuaranteed | Inout | Out) && body.ty(argument).is_address
            {
                paths.path(argument).and_then(|base| locations.add(checker, base));
            }
        }
        for base in paths.bases() {
            let is_followed = match paths.base_kind(base) {
                Some(Base::Stack) => body
                    .defined_by(paths.value(base), Opcode::AllocStack)
                    .is_some_and(|slot| !slot.has(Flag::DynamicLifetime)),
                Some(Base::Yield) => body.defining_inst(paths.value(base)).is_some_and(|call| {
                    super::events::yielded(checker, call, paths.value(base)).is_some()
                }),
                _ => false,
            };
            if is_followed {
                locations.add(checker, base);
            }
        }
        locations
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The index of the location at an address, if it is followed.
    pub fn at(&self, checker: &Checker<'_>, address: ValueId) -> Option<u32> {
        *self.by_path.get(index(checker.paths().path(address)?))?
    }

    pub fn get(&self, location: u32) -> &Location {
        &self.all[location as usize]
    }

    /// Adds the locations within a base, unless it cannot be followed.
    fn add(&mut self, checker: &Checker<'_>, base: PathId) -> Option<()> {
        let template = survey_uses(checker, checker.paths().value(base))?;
        let (mut parts, part_of_path) = parts_of(checker, base)?;
        for at in (0..parts.len()).rev() {
            measure(checker, &mut parts, at)?;
        }
        let first = self.all.len();
        self.by_path.resize(checker.paths().all().len(), None);
        for (path, part) in checker.paths().below(base).zip(part_of_path) {
            self.by_path[index(path)] = Some((first + part) as u32);
        }
        let whole = parts[0].address;
        let mut next = [&self.nontrivial, &self.trivial].map(|leaves| leaves.len() as u32);
        self.nontrivial.resize((next[0] + parts[0].sizes[0]) as usize, whole);
        self.trivial.resize((next[1] + parts[0].sizes[1]) as usize, whole);
        for at in 0..parts.len() {
            let Part { address, parent, rest, sizes, .. } = parts[at];
            // Once a part has been placed, its `sizes` say where its own next part goes.
            let free = parent.map_or(&mut next, |parent| &mut parts[parent].sizes);
            let mut starts = *free;
            *free = [starts[0] + sizes[0], starts[1] + sizes[1]];
            let (nontrivial, trivial) = (starts[0]..free[0], starts[1]..free[1]);
            self.all.push(Location { nontrivial, trivial, ..template });
            if let Some(is_trivial) = rest {
                let leaves = if is_trivial { &mut self.trivial } else { &mut self.nontrivial };
                leaves[starts[usize::from(is_trivial)] as usize] = address;
                starts[usize::from(is_trivial)] += 1;
            }
            parts[at].sizes = starts;
        }
        Some(())
    }
}

/// What the uses of a base tell of all its locations, unless one of them is not understood.
fn survey_uses(checker: &Checker<'_>, base: ValueId) -> Option<Location> {
    let body = checker.body;
    let (mut holds_a_borrow, mut is_local) = (false, None);
    for &operand in checker.paths().derived_from(base).flat_map(|it| checker.uses.of(it)) {
        if !is_understood(checker, operand) {
            return None;
        }
        match body[operand.inst].opcode() {
            Opcode::StoreBorrow => holds_a_borrow = true,
            Opcode::DeallocStack => {
                let is_at_home = body.defining_block(base) == Some(body.block_of(operand.inst));
                *is_local.get_or_insert(true) &= is_at_home;
            }
            _ => {}
        }
    }
    Some(Location {
        holds_a_borrow,
        is_local_to_a_block: is_local == Some(true),
        ..Location::default()
    })
}

/// Whether memory is still followed after a use. These are the uses that Swift's verifier follows.
/// To follow more would reject SIL that Swift accepts and its passes make.
fn is_understood(checker: &Checker<'_>, operand: Use) -> bool {
    use Opcode::*;
    let (body, inst) = (checker.body, &checker.body[operand.inst]);
    if let Some((_, projection)) = operand.projected(body) {
        return !matches!(projection, Projection::Marker | Projection::Offset | Projection::Cast);
    }
    match inst.opcode() {
        BeginApply => {
            matches!(checker.operands.effect(operand), MemoryEffect::Read | MemoryEffect::Modify)
        }
        // Versions of Swift disagree on whether such a call initializes its indirect error.
        Apply if inst.has(Flag::NoThrow) && super::events::is_indirect_error(checker, operand) => {
            false
        }
        Apply => body.results(operand.inst).all(|result| !body.ty(result).is_address),
        LoadBorrow => {
            let mut users = body.results(operand.inst).flat_map(|it| checker.uses.of(it));
            users.all(|it| body[it.inst].opcode() != Branch)
        }
        Load
        | Store
        | CopyAddr
        | DestroyAddr
        | DeallocStack
        | EndAccess
        | EndBorrow
        | DebugValue
        | InjectEnumAddr
        | SelectEnumAddr
        | SwitchEnumAddr
        | ExistentialMetatype
        | ValueMetatype
        | IsUnique
        | FixLifetime
        | CheckedCastAddrBranch
        | UncheckedRefCastAddr
        | UnconditionalCheckedCastAddr
        | TryApply
        | PartialApply
        | Yield
        | WitnessMethod => true,
        _ => false,
    }
}

/// The locations of a base, each after its parent, and the location of each path below the base.
/// All payloads of an enum or an existential are one location, so they must have one type.
fn parts_of(checker: &Checker<'_>, base: PathId) -> Option<(Few<Part>, Few<usize>)> {
    let (body, paths) = (checker.body, checker.paths());
    let new = |address, parent| Part {
        address,
        parent,
        projected: PartCounts::default(),
        rest: None,
        sizes: [0; 2],
    };
    let mut parts: Few<Part> = smallvec![new(paths.value(base), None)];
    let mut part_of_path: Few<usize> = smallvec![0];
    let mut known = FxHashMap::default();
    let is_opened = |it| body.defined_by(it, Opcode::OpenExistentialAddr).is_some();
    for path in paths.below(base).skip(1) {
        let parent = part_of_path[index(paths.parent(path)?) - index(base)];
        let field = paths.step(path).filter(|it| matches!(it, Step::Field(_) | Step::Element(_)));
        let part = *known.entry((parent, field)).or_insert(parts.len());
        if part == parts.len() {
            parts.push(new(paths.value(path), Some(parent)));
        }
        part_of_path.push(part);
        let projections = paths.values_at(path).iter().filter(|&&it| {
            let projection = body.defining_inst(it).and_then(|it| body[it].opcode().projection());
            !is_opened(it) && projection.is_some_and(|it| !it.is_identity())
        });
        for &address in projections {
            let named = &mut parts[part].address;
            if is_opened(*named) {
                *named = address;
            } else if body.ty(*named) != body.ty(address) {
                return None;
            }
        }
    }
    Some((parts, part_of_path))
}

/// Counts the leaves of a location whose parts have been counted. `None` if it cannot be followed.
fn measure(checker: &Checker<'_>, parts: &mut [Part], at: usize) -> Option<()> {
    let Part { address, parent, projected, .. } = parts[at];
    let ty = checker.body.ty(address).ty;
    if is_empty(checker, ty)? {
        return None;
    }
    let facts = checker.types.facts(ty);
    let is_trivial = facts.trivial?;
    let fields = match checker.types.decl(ty) {
        // Its fields may all be trivial, and the module that declares it knows so.
        Some(decl) if decl.has_hidden_layout && decl.kind == DeclKind::Struct => {
            PartCounts { occupied: u32::MAX, nontrivial: 0 }
        }
        _ if projected.occupied > 0 || facts.noncopyable != Some(false) => {
            part_counts(checker, ty)?
        }
        _ => PartCounts::default().plus_one(is_trivial),
    };
    if fields.occupied > projected.occupied {
        let is_rest_trivial = fields.nontrivial <= projected.nontrivial;
        parts[at].rest = Some(is_rest_trivial);
        parts[at].sizes[usize::from(is_rest_trivial)] += 1;
    }
    let sizes = parts[at].sizes;
    if let Some(parent) = parent.map(|parent| &mut parts[parent]) {
        parent.sizes = [parent.sizes[0] + sizes[0], parent.sizes[1] + sizes[1]];
        parent.projected = parent.projected.plus_one(is_trivial);
    }
    Some(())
}

fn part_counts(checker: &Checker<'_>, ty: Ty) -> Option<PartCounts> {
    // Without its signature, a type that names no parameter is shared by all functions.
    let generics = checker.signature.generics.filter(|_| ty.summary(checker.db).has_param);
    Subelements::of(checker.db, generics, ty, Split::Stored).ok()?.part_counts()
}

/// Whether the type is a struct or tuple with nothing in it, which needs no initializing.
pub(super) fn is_empty(checker: &Checker<'_>, ty: Ty) -> Option<bool> {
    let facts = checker.types.facts(ty);
    // Only a type that gives up copies or escapes has ownership without holding anything.
    if facts.trivial == Some(false)
        && facts.noncopyable == Some(false)
        && checker.types.is_nonescapable(ty) != Some(true)
    {
        return Some(false);
    }
    Some(part_counts(checker, ty)?.occupied == 0)
}
