//! The memory whose initialization can be followed: indirect arguments, stack slots and what a
//! coroutine yields, split into the parts that the function projects.
//!
//! Invariant: nothing else can reach a location that has bits. One with a use that is not
//! understood, or a type that is not known, has none.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::Db;
use crate::analysis::{MemoryEffect, Use};
use crate::ir::{
    Convention, DeclKind, Flag, Generics, InstId, Opcode, Ty, TyKind, TypeEnv, ValueId, index,
};
use crate::verify::checker::Checker;

/// A root, or a part of one.
pub(super) struct Location {
    /// An address of it, to name it by.
    pub address: ValueId,
    /// One bit for each of its parts, and one for all that no projection reaches.
    pub bits: Range<u32>,
    root: usize,
    /// The location that it is a part of.
    parent: Option<usize>,
    /// Its parts that are locations.
    parts: Count,
    /// The rest is only kept for a root.
    is_followed: bool,
    /// `None` while no `dealloc_stack` has been seen.
    is_freed_only_in_its_block: Option<bool>,
    holds_a_borrow: bool,
}

/// The part of a location that one bit stands for.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub address: ValueId,
    /// Whether it may be overwritten or left behind without being destroyed.
    pub is_trivial: bool,
}

#[derive(Default)]
pub(super) struct Locations {
    /// Each after the one that it is a part of.
    all: Vec<Location>,
    /// The location of each address. Empty while there is none.
    places: Vec<Option<u32>>,
    projections: FxHashMap<(usize, usize), usize>,
    pub leaves: Vec<Leaf>,
}

impl Locations {
    pub fn find(checker: &Checker<'_>) -> Locations {
        let mut locations = Locations::default();
        for (argument, convention) in checker.arguments() {
            if matches!(
                convention,
                Convention::In | Convention::InGuaranteed | Convention::Inout | Convention::Out
            ) {
                locations.add_root(checker, argument);
            }
        }
        checker.insts_in_order().for_each(|inst| locations.visit(checker, inst));
        locations.number(checker);
        locations
    }

    /// The location at an address, if it is followed.
    pub fn at(&self, address: ValueId) -> Option<&Location> {
        Some(&self.all[self.place(address)?]).filter(|it| self.all[it.root].is_followed)
    }

    /// Whether the location is in a stack slot that one block allocates, and it alone frees.
    pub fn is_local_to_a_block(&self, location: &Location) -> bool {
        self.all[location.root].is_freed_only_in_its_block == Some(true)
    }

    /// Whether the location is in the destination of a `store_borrow`.
    pub fn holds_a_borrow(&self, location: &Location) -> bool {
        self.all[location.root].holds_a_borrow
    }

    fn place(&self, address: ValueId) -> Option<usize> {
        self.places.get(index(address)).copied().flatten().map(|place| place as usize)
    }

    fn add_root(&mut self, checker: &Checker<'_>, address: ValueId) {
        if checker.body.ty(address).is_address {
            self.places.resize(checker.body.values().len(), None);
            self.add(address, None);
        }
    }

    fn add(&mut self, address: ValueId, parent: Option<usize>) -> usize {
        let place = self.all.len();
        self.places[index(address)] = Some(place as u32);
        self.all.push(Location {
            address,
            bits: 0..0,
            root: parent.map_or(place, |parent| self.all[parent].root),
            parent,
            parts: Count::default(),
            is_followed: true,
            is_freed_only_in_its_block: None,
            holds_a_borrow: false,
        });
        place
    }

    fn root_of(&mut self, place: usize) -> &mut Location {
        let root = self.all[place].root;
        &mut self.all[root]
    }

    fn visit(&mut self, checker: &Checker<'_>, id: InstId) {
        let (body, inst) = (checker.body, &checker.body[id]);
        for operand in Use::all(body, id) {
            let value = operand.value(body);
            if let Some(place) = self.place(value) {
                let is_understood = self.visit_use(checker, operand, place).is_some();
                self.root_of(place).is_followed &= is_understood;
            } else if inst.opcode() == Opcode::Branch
                && let Some(load) = body.defined_by(value, Opcode::LoadBorrow)
                && let Some(place) = self.place(load.operand())
            {
                self.root_of(place).is_followed = false;
            }
        }
        match inst.opcode() {
            Opcode::AllocStack if !inst.has(Flag::DynamicLifetime) => {
                body.results(id).for_each(|slot| self.add_root(checker, slot));
            }
            Opcode::BeginApply => {
                super::yields(checker, id).for_each(|(address, _)| self.add_root(checker, address));
            }
            _ => {}
        }
    }

    /// `None` if the use is not understood.
    fn visit_use(&mut self, checker: &Checker<'_>, operand: Use, place: usize) -> Option<()> {
        use Opcode::*;
        let (body, inst) = (checker.body, &checker.body[operand.inst]);
        let result = body.result(operand.inst);
        let is_understood = match inst.opcode() {
            StructElementAddr => {
                let field = checker.types.field(body.ty(inst.operand()).ty, inst.member()?)?.0;
                self.project(checker, place, field, result?)
            }
            TupleElementAddr => self.project(checker, place, inst.index()?, result?),
            InitExistentialAddr
            | OpenExistentialAddr
            | InitEnumDataAddr
            | UncheckedTakeEnumDataAddr => self.project(checker, place, 0, result?),
            BeginAccess | StoreBorrow => {
                self.places[index(result?)] = Some(place as u32);
                self.root_of(place).holds_a_borrow |= inst.opcode() == StoreBorrow;
                true
            }
            DeallocStack => {
                let block = Some(body.block_of(operand.inst));
                *self.root_of(place).is_freed_only_in_its_block.get_or_insert(true) &=
                    body.defining_block(inst.operand()) == block;
                true
            }
            BeginApply => matches!(
                checker.operands.effect(operand),
                MemoryEffect::Read | MemoryEffect::Modify
            ),
            // Versions of Swift disagree on whether such a call initializes its indirect error.
            Apply if inst.has(Flag::NoThrow) && super::is_indirect_error(checker, operand) => false,
            Apply => !body.ty(result?).is_address,
            Load
            | LoadBorrow
            | Store
            | CopyAddr
            | DestroyAddr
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
        };
        is_understood.then_some(())
    }

    /// All payloads of an enum or existential are one part, so they must have one type.
    fn project(
        &mut self,
        checker: &Checker<'_>,
        whole: usize,
        part: usize,
        address: ValueId,
    ) -> bool {
        let Some(&place) = self.projections.get(&(whole, part)) else {
            let place = self.add(address, Some(whole));
            self.projections.insert((whole, part), place);
            return true;
        };
        self.places[index(address)] = Some(place as u32);
        let is_opened = |it| checker.body.defined_by(it, Opcode::OpenExistentialAddr).is_some();
        let known = &mut self.all[place].address;
        if is_opened(*known) && !is_opened(address) {
            *known = address;
        }
        is_opened(address) || checker.body.ty(*known) == checker.body.ty(address)
    }

    /// Gives out the bits, so that those of each location are consecutive.
    fn number(&mut self, checker: &Checker<'_>) {
        let mut own_leaves = vec![None; self.all.len()];
        for place in (0..self.all.len()).rev() {
            if self.root_of(place).is_followed {
                let measured = self.measure(checker, place);
                self.root_of(place).is_followed = measured.is_some();
                own_leaves[place] = measured.flatten();
            }
        }
        for (place, own_leaf) in own_leaves.into_iter().enumerate() {
            let Location { address, parent, ref bits, .. } = self.all[place];
            let size = bits.end;
            if !self.root_of(place).is_followed {
                continue;
            }
            // Until its last part has been placed, a range ends where the next part goes.
            let start = match parent {
                Some(parent) => self.all[parent].bits.end,
                None => self.leaves.len() as u32,
            };
            match parent {
                Some(parent) => self.all[parent].bits.end += size,
                None => {
                    self.leaves.resize((start + size) as usize, Leaf { address, is_trivial: true })
                }
            }
            self.all[place].bits = start..start + u32::from(own_leaf.is_some());
            if let Some(leaf) = own_leaf {
                self.leaves[start as usize] = leaf;
            }
        }
    }

    /// Counts a location's bits, once its parts are counted, and returns the leaf for what they
    /// leave out. `None` if it cannot be followed.
    fn measure(&mut self, checker: &Checker<'_>, place: usize) -> Option<Option<Leaf>> {
        let Location { address, parent, parts: projected, .. } = self.all[place];
        let (types, ty) = (&checker.types, checker.body.ty(address).ty);
        if is_empty(checker, ty)? {
            return None;
        }
        let facts = types.facts(ty);
        let is_trivial = facts.trivial?;
        let decl = types.decl(ty).filter(|decl| decl.kind == DeclKind::Struct);
        let has_fields =
            decl.is_some() || ty.without_move_only(checker.db).as_tuple(checker.db).is_some();
        let fields = match decl {
            // Its fields may all be trivial, and the module that declares it knows so.
            Some(decl) if decl.has_hidden_layout => Count { all: u32::MAX, nontrivial: 0 },
            _ if has_fields && (projected.all > 0 || facts.noncopyable != Some(false)) => {
                count_fields(checker, ty)?
            }
            _ => Count::default().plus_one(is_trivial),
        };
        let leaf = Leaf { address, is_trivial: fields.nontrivial <= projected.nontrivial };
        let leaf = (fields.all > projected.all).then_some(leaf);
        self.all[place].bits.end += u32::from(leaf.is_some());
        let size = self.all[place].bits.end;
        if let Some(parent) = parent.map(|parent| &mut self.all[parent]) {
            parent.bits.end += size;
            parent.parts = parent.parts.plus_one(is_trivial);
        }
        Some(leaf)
    }
}

/// A number of fields or parts.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
struct Count {
    all: u32,
    nontrivial: u32,
}

impl Count {
    #[must_use]
    fn plus_one(self, is_trivial: bool) -> Count {
        Count { all: self.all + 1, nontrivial: self.nontrivial + u32::from(!is_trivial) }
    }
}

/// Counts the fields that are not empty.
fn count_fields(checker: &Checker<'_>, ty: Ty) -> Option<Count> {
    field_counts(
        checker.db,
        checker.signature.generics.filter(|_| ty.summary(checker.db).has_param),
        ty,
    )
}

/// Whether the type is a struct or tuple with nothing in it, which needs no initializing.
pub(super) fn is_empty(checker: &Checker<'_>, ty: Ty) -> Option<bool> {
    let facts = checker.types.facts(ty);
    if facts.trivial == Some(false) && facts.noncopyable == Some(false) {
        return Some(false);
    }
    Some(count_fields(checker, ty)?.all == 0)
}

/// Any type but a struct or a tuple counts as its own only field. Keyed by the type, which many
/// functions share.
#[salsa::tracked(returns(copy))]
fn field_counts(db: &dyn Db, generics: Option<Generics>, ty: Ty) -> Option<Count> {
    let types = TypeEnv::new(db, generics);
    // A type that nests too deeply has no facts, which bounds the depth of the queries below.
    let is_trivial = types.is_trivial(ty)?;
    let is_class = types.decl(ty).is_some_and(|decl| decl.is_class());
    let Some(parts) = types.parts(ty).filter(|_| !is_class) else {
        let is_known = !matches!(ty.kind(db), TyKind::Unknown);
        return is_known.then(|| Count::default().plus_one(is_trivial));
    };
    parts.iter().try_fold(Count::default(), |count, part| {
        Some(match field_counts(db, generics, part.ty)?.all {
            0 => count,
            _ => count.plus_one(types.is_trivial(part.ty)?),
        })
    })
}
