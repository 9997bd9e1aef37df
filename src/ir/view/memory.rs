//! The instructions that read and write memory.

use crate::Db;
use crate::ir::{Flag, Inst, Name, Opcode, ValueId};

qualifier! {
    /// What a `store` expects to find at its destination.
    StoreKind {
        /// The function has no ownership, and the bits are overwritten.
        Unqualified,
        /// There is no value.
        Init = Init,
        /// There is a value, which it destroys.
        Assign = Assign,
        /// It does not matter, since the type is trivial.
        Trivial = Trivial,
    }
}

qualifier! {
    /// What definite initialization has found out about an `assign`.
    AssignKind {
        /// Nothing yet.
        Unknown,
        /// The destination holds no value.
        Init = Init,
        /// The destination holds a value.
        Reassign = Reassign,
        /// The destination holds a value that has been taken.
        Reinit = Reinit,
    }
}

/// What a load leaves in memory, and who owns its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum LoadKind {
    /// The function has no ownership, and the bits are read.
    Unqualified,
    /// The value moves out of memory.
    Take,
    /// The result is an owned copy.
    Copy,
    /// The type is trivial.
    Trivial,
    /// It is a `load_borrow`.
    Borrow,
}

/// When a cast between addresses takes the value out of its source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Consumption {
    /// Whether or not it succeeds.
    TakeAlways,
    /// If it succeeds.
    TakeOnSuccess,
    /// Never.
    CopyOnSuccess,
}

/// `store`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Store {
    /// The object.
    pub source: ValueId,
    /// The address that is written.
    pub destination: ValueId,
    /// Its qualifier.
    pub kind: StoreKind,
}

/// `load` or `load_borrow`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Load {
    /// The address that is read.
    pub address: ValueId,
    /// Its qualifier.
    pub kind: LoadKind,
}

/// `copy_addr` or `explicit_copy_addr`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct CopyAddr {
    /// The address that is read.
    pub source: ValueId,
    /// The address that is written.
    pub destination: ValueId,
    /// Whether the source is left without a value.
    pub takes: bool,
    /// Whether the destination held no value.
    pub initializes: bool,
    /// Whether the source program has asked for the copy.
    pub is_explicit: bool,
}

/// `assign`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Assign {
    /// The object.
    pub source: ValueId,
    /// The address that is written.
    pub destination: ValueId,
    /// Its qualifier.
    pub kind: AssignKind,
}

/// `assign_by_wrapper`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct AssignByWrapper {
    /// The wrapped value.
    pub source: ValueId,
    /// The address of the wrapper.
    pub destination: ValueId,
    /// The function that makes a wrapper of a value.
    pub initializer: ValueId,
    /// The function that gives an existing wrapper a new value.
    pub setter: ValueId,
}

/// `assign_or_init`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct AssignOrInit {
    /// The property, as `Type.name`.
    pub property: Name,
    /// `self`.
    pub instance: ValueId,
    /// The new value.
    pub source: ValueId,
    /// The `init` accessor.
    pub initializer: ValueId,
    /// The setter, or `undef`.
    pub setter: ValueId,
}

/// `tuple_addr_constructor`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct TupleAddrConstructor<'a> {
    /// The address of the tuple.
    pub destination: ValueId,
    /// The objects and addresses that it takes the leaves of the tuple from.
    pub elements: &'a [ValueId],
    /// Whether the destination held no value.
    pub initializes: bool,
}

/// `checked_cast_addr_br`, `unconditional_checked_cast_addr` or `unchecked_ref_cast_addr`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct CastAddr {
    /// The address that is read.
    pub source: ValueId,
    /// The address that a cast initializes if it succeeds.
    pub destination: ValueId,
    /// What becomes of the source.
    pub consumption: Consumption,
}

/// `open_existential_addr`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct OpenExistentialAddr {
    /// The address of the existential.
    pub address: ValueId,
    /// Whether its value may be changed through the result.
    pub is_mutable: bool,
}

/// The views of instructions that read and write memory.
impl Inst {
    /// The view of a `store`.
    pub fn as_store(&self) -> Option<Store> {
        let [source, destination] = self.operands_of(Opcode::Store)?;
        Some(Store { source, destination, kind: StoreKind::of(self) })
    }

    /// The view of a `load` or a `load_borrow`.
    pub fn as_load(&self) -> Option<Load> {
        let kind = match self.opcode {
            Opcode::LoadBorrow => LoadKind::Borrow,
            Opcode::Load if self.has(Flag::Take) => LoadKind::Take,
            Opcode::Load if self.has(Flag::Copy) => LoadKind::Copy,
            Opcode::Load if self.has(Flag::Trivial) => LoadKind::Trivial,
            Opcode::Load => LoadKind::Unqualified,
            _ => return None,
        };
        Some(Load { address: *self.operands.first()?, kind })
    }

    /// The view of a `copy_addr` or an `explicit_copy_addr`.
    pub fn as_copy_addr(&self) -> Option<CopyAddr> {
        let explicit = self.operands_of(Opcode::ExplicitCopyAddr);
        let [source, destination] = explicit.or(self.operands_of(Opcode::CopyAddr))?;
        let (takes, initializes) = (self.has(Flag::Take), self.has(Flag::Init));
        Some(CopyAddr { source, destination, takes, initializes, is_explicit: explicit.is_some() })
    }

    /// The view of an `assign`.
    pub fn as_assign(&self) -> Option<Assign> {
        let [source, destination] = self.operands_of(Opcode::Assign)?;
        Some(Assign { source, destination, kind: AssignKind::of(self) })
    }

    /// The view of an `assign_by_wrapper`.
    pub fn as_assign_by_wrapper(&self) -> Option<AssignByWrapper> {
        let [source, destination, initializer, setter] =
            self.operands_of(Opcode::AssignByWrapper)?;
        Some(AssignByWrapper { source, destination, initializer, setter })
    }

    /// The view of an `assign_or_init`.
    pub fn as_assign_or_init(&self) -> Option<AssignOrInit> {
        let [instance, source, initializer, setter] = self.operands_of(Opcode::AssignOrInit)?;
        Some(AssignOrInit { property: self.member()?, instance, source, initializer, setter })
    }

    /// The view of a `tuple_addr_constructor`.
    pub fn as_tuple_addr_constructor(&self) -> Option<TupleAddrConstructor<'_>> {
        let is_one = self.opcode == Opcode::TupleAddrConstructor;
        let (&destination, elements) = self.operands.split_first().filter(|_| is_one)?;
        Some(TupleAddrConstructor { destination, elements, initializes: self.has(Flag::Init) })
    }

    /// The view of a cast between addresses.
    pub fn as_cast_addr(&self, db: &dyn Db) -> Option<CastAddr> {
        let consumption = match self.opcode {
            Opcode::UncheckedRefCastAddr | Opcode::UnconditionalCheckedCastAddr => {
                Consumption::TakeAlways
            }
            Opcode::CheckedCastAddrBranch => match self.word()?.as_str(db) {
                "take_always" => Consumption::TakeAlways,
                "take_on_success" => Consumption::TakeOnSuccess,
                _ => Consumption::CopyOnSuccess,
            },
            _ => return None,
        };
        let [source, destination] = self.operands_of(self.opcode)?;
        Some(CastAddr { source, destination, consumption })
    }

    /// The view of an `open_existential_addr`.
    pub fn as_open_existential_addr(&self, db: &dyn Db) -> Option<OpenExistentialAddr> {
        let [address] = self.operands_of(Opcode::OpenExistentialAddr)?;
        let is_mutable = self.word()?.as_str(db) != "immutable_access";
        Some(OpenExistentialAddr { address, is_mutable })
    }

    /// Its first operands, if it has this opcode.
    pub(super) fn operands_of<const N: usize>(&self, opcode: Opcode) -> Option<[ValueId; N]> {
        self.operands.first_chunk().copied().filter(|_| self.opcode == opcode)
    }
}

impl From<Store> for Inst {
    fn from(Store { source, destination, kind }: Store) -> Inst {
        Inst::new(Opcode::Store, [source, destination]).with_flags(kind.flag())
    }
}

impl From<Load> for Inst {
    fn from(Load { address, kind }: Load) -> Inst {
        let load = Inst::new(Opcode::Load, [address]);
        match kind {
            LoadKind::Unqualified => load,
            LoadKind::Take => load.with_flags([Flag::Take]),
            LoadKind::Copy => load.with_flags([Flag::Copy]),
            LoadKind::Trivial => load.with_flags([Flag::Trivial]),
            LoadKind::Borrow => load.with_opcode(Opcode::LoadBorrow),
        }
    }
}

impl From<CopyAddr> for Inst {
    fn from(copy: CopyAddr) -> Inst {
        let opcode = if copy.is_explicit { Opcode::ExplicitCopyAddr } else { Opcode::CopyAddr };
        Inst::new(opcode, [copy.source, copy.destination])
            .with_flags(copy.takes.then_some(Flag::Take))
            .with_flags(copy.initializes.then_some(Flag::Init))
    }
}

impl From<TupleAddrConstructor<'_>> for Inst {
    fn from(tuple: TupleAddrConstructor<'_>) -> Inst {
        let operands = [tuple.destination].into_iter().chain(tuple.elements.iter().copied());
        let flag = if tuple.initializes { Flag::Init } else { Flag::Assign };
        Inst::new(Opcode::TupleAddrConstructor, operands).with_flags([flag])
    }
}

impl From<Assign> for Inst {
    fn from(Assign { source, destination, kind }: Assign) -> Inst {
        Inst::new(Opcode::Assign, [source, destination]).with_flags(kind.flag())
    }
}
