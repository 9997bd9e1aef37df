//! The sparse columns of the opcode table, and what follows from them for one instruction.

use super::{Results, Role};
use crate::Db;
use crate::ir::{Body, Flag, Inst, Opcode, ValueId};

/// A property that a row of the opcode table, or of the table of builtins, may list.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Trait {
    /// Its first operand is an address.
    OnAddress,
    /// Its first operand is an object.
    OnObject,
    /// It makes one object of its operands, which are objects.
    Aggregates,
    /// It puts its first operand, or what that points to, at the address that is its second.
    Transfers,
    /// Its result is an address within its operand that is yet to be initialized.
    PreparesInit,
    /// It only tells the compiler or the debugger about its operands, and is no use of their values.
    Describes,
    /// A guaranteed result of it has a borrow scope of its own.
    IntroducesBorrow,
    /// It ends an access, a borrow scope or the run of a coroutine.
    ClosesScope,
    /// It copies or retains its operand.
    Copies,
    /// It destroys or releases its operand.
    Destroys,
    /// It frees memory that holds no value.
    Deallocates,
    /// Its result is on the stack, whatever its flags are.
    AllocatesStack,
    /// It frees what is on the stack, whatever its flags are.
    FreesStack,
    /// It finds a method of an object, and reads none of the object's fields.
    LooksUpMethod,
    /// Its result is its operand as a function of another type.
    ConvertsFunction,
    /// It runs code that the function does not hold.
    Calls,
    /// It may wait for another thread, or make its own writes visible to one.
    Synchronizes,
    /// It makes a strong reference of one that keeps nothing alive.
    LoadsWeak,
    /// It may change memory in a way that the roles of its operands do not tell.
    WritesMemory,
    /// It may read memory through a pointer.
    ReadsMemory,
    /// Its last operand is consumed, however many come before that.
    ConsumesLast,
    /// Control never reaches the next instruction.
    NeverReturns,
    /// It leaves the function.
    Exits,
    /// Definite initialization reads it, and replaces or removes it.
    AwaitsInitialization,
    /// It is only allowed before the mandatory passes are done.
    RawOnly,
    /// It is only allowed in a function with ownership.
    OssaOnly,
    /// It is only allowed in a function without ownership.
    NonOssaOnly,
    /// Its result has just the bits of its operand, as another type.
    KeepsBits,
}

/// The traits of one row, as a bit for each.
#[derive(Clone, Copy)]
pub(crate) struct Traits(u64);

impl Traits {
    pub const fn of(traits: &[Trait]) -> Traits {
        match traits {
            [] => Traits(0),
            [first, rest @ ..] => Traits(1 << *first as u32 | Traits::of(rest).0),
        }
    }

    pub fn contains(self, wanted: Trait) -> bool {
        self.0 & 1 << wanted as u32 != 0
    }
}

/// How an instruction's result refers to the object or the memory that its operand refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Projection {
    /// It is the operand, with a note for a pass or a wrapper on its type.
    Marker,
    /// It is the same address, within a formal access.
    Access,
    /// It is the same object or address, within a borrow scope.
    Borrow,
    /// It is the same object, with a lifetime beside the operand's.
    Copy,
    /// It is the same object, with a lifetime that takes over from the operand's.
    Move,
    /// It is the same reference, as another class.
    RefCast,
    /// It is a stored field of a struct.
    Field,
    /// It is an element of a tuple.
    Element,
    /// It is the payload of an enum's case.
    Payload,
    /// It is the value in an existential.
    Existential,
    /// It is an address at a distance that only a run tells.
    Offset,
    /// It is the same address as another type, whose parts need not be the operand's.
    Cast,
    /// It is the address of a field of a box.
    BoxField,
    /// It is the address of a stored property of an instance of a class.
    ClassField,
    /// It is the address of the elements that are allocated after an instance of a class.
    Tail,
}

impl Projection {
    /// Whether the result refers to all that the operand refers to, and to nothing else.
    pub fn is_identity(self) -> bool {
        use Projection::{Access, Borrow, Copy, Marker, Move, RefCast};
        matches!(self, Marker | Access | Borrow | Copy | Move | RefCast)
    }
}

impl Opcode {
    /// Whether the opcode's row lists a trait. [`Inst::is`] also knows the builtins.
    pub fn has(self, wanted: Trait) -> bool {
        self.row().traits.contains(wanted)
    }

    /// What its result is to its operand, if it is that operand or a part of it.
    pub fn projection(self) -> Option<Projection> {
        self.row().projection
    }

    /// Whether it hands the ownership of an operand on to its results or its successors.
    pub fn forwards(self) -> bool {
        self.row().roles.iter().any(|role| matches!(role, Role::Forward | Role::Extract))
    }

    /// Whether it only describes its operand, or ends a scope, a lifetime or an allocation. As
    /// Swift's incidental uses, these are not the source program's.
    pub(crate) fn is_incidental_use(self) -> bool {
        let traits = [Trait::Describes, Trait::ClosesScope, Trait::Destroys, Trait::Deallocates];
        traits.into_iter().any(|it| self.has(it))
    }

    /// The index of the operand that [`projection`](Self::projection) is about.
    pub(crate) fn projected_operand(self) -> usize {
        usize::from(self.row().results == Results::SameAsLast)
    }
}

/// What the tables say of an instruction.
impl Inst {
    /// Whether the row of its opcode, or that of the builtin that it calls, lists a trait.
    pub fn is(&self, db: &dyn Db, wanted: Trait) -> bool {
        self.opcode.has(wanted) || self.builtin(db).is_some_and(|builtin| builtin.has(wanted))
    }

    /// The operand that its result stands for or is a part of, and which of these it is.
    pub fn projection(&self) -> Option<(ValueId, Projection)> {
        let projection = self.opcode.projection()?;
        Some((*self.operands.get(self.opcode.projected_operand())?, projection))
    }

    /// The object or address that it copies, unless the source program has asked for that copy.
    pub fn copied(&self) -> Option<ValueId> {
        let is_copy = match self.opcode {
            Opcode::CopyValue => true,
            Opcode::Load => self.has(Flag::Copy),
            Opcode::CopyAddr => !self.has(Flag::Take),
            _ => false,
        };
        self.operands.first().copied().filter(|_| is_copy)
    }

    /// Whether it could observe that an object has been destroyed earlier than the source says. No
    /// lexical lifetime may end before such an instruction if it ended after it.
    ///
    /// An access through a pointer is a barrier too, which only
    /// [`AccessPaths`](crate::analysis::AccessPaths) can tell.
    pub fn is_deinit_barrier(&self, db: &dyn Db) -> bool {
        let observes = [Trait::Calls, Trait::Synchronizes, Trait::LoadsWeak];
        match self.builtin(db) {
            Some(builtin) => {
                let accesses = [Trait::ReadsMemory, Trait::WritesMemory];
                observes.into_iter().chain(accesses).any(|it| builtin.has(it))
            }
            None => {
                self.opcode == Opcode::Builtin || observes.iter().any(|&it| self.opcode.has(it))
            }
        }
    }

    /// Whether it may take or replace a value in initialized memory, or run code that could, as the
    /// `deinit` of a destroyed value can.
    pub fn may_write_memory(&self, db: &dyn Db) -> bool {
        let effects = [Trait::Calls, Trait::Synchronizes, Trait::Destroys, Trait::WritesMemory];
        if self.opcode == Opcode::Builtin {
            return self
                .builtin(db)
                .is_none_or(|builtin| effects.iter().any(|&it| builtin.has(it)));
        }
        let writes = |role: &Role| match role {
            Role::Take | Role::Assign | Role::Modify | Role::Passed => true,
            // A cast says in a keyword whether it takes its source.
            Role::Source => self.has(Flag::Take) || self.word().is_some(),
            Role::Destination if self.opcode == Opcode::Store => self.has(Flag::Assign),
            Role::Destination => !self.has(Flag::Init),
            _ => false,
        };
        effects.iter().any(|&it| self.opcode.has(it)) || self.opcode.row().roles.iter().any(writes)
    }

    /// Whether its last result is on the stack, and so must be freed in order.
    pub(crate) fn allocates_stack(&self, db: &dyn Db, is_ossa: bool) -> bool {
        match self.opcode {
            Opcode::AllocRef | Opcode::AllocRefDynamic => self.has(Flag::Stack),
            // With ownership, such a closure is destroyed and not deallocated.
            Opcode::PartialApply => self.has(Flag::OnStack) && !is_ossa,
            _ => self.is(db, Trait::AllocatesStack),
        }
    }
}

impl Body {
    /// The allocation that an instruction takes off the stack. A pointer from the builtin
    /// `stackAlloc` may have been moved into a variable on the way.
    pub(crate) fn freed_from_stack(&self, db: &dyn Db, inst: &Inst) -> Option<ValueId> {
        let frees = match inst.opcode {
            Opcode::DeallocRef => inst.has(Flag::Stack),
            _ => inst.is(db, Trait::FreesStack),
        };
        let moved = |&value: &ValueId| self.defined_by(value, Opcode::MoveValue).map(Inst::operand);
        std::iter::successors(inst.operands.first().copied().filter(|_| frees), moved).last()
    }
}
