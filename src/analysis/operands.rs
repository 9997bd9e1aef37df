//! What each use does to an object's lifetime, or to memory. Both follow from the opcode table.

use super::{Ownerships, Use, ownership};
use crate::Db;
use crate::ir::opcode::Role;
use crate::ir::view::Consumption;
use crate::ir::{Body, CalleeConvention, Convention, Flag, Function, Header, Opcode, Ownership};

/// What a use needs of an object, and does to its lifetime. The names are Swift's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum OperandOwnership {
    /// The value need not be alive.
    NonUse,
    /// The value has no ownership.
    TrivialUse,
    /// It must be alive for this instant.
    InstantaneousUse,
    /// The same, and it may be unowned.
    UnownedInstantaneousUse,
    /// It becomes an unowned value.
    ForwardingUnowned,
    /// A pointer into it escapes, so its later uses cannot be seen.
    PointerEscape,
    /// Its bits escape, and keep nothing alive.
    BitwiseEscape,
    /// It must stay alive until a scope that the user opens has ended.
    Borrow,
    /// Its lifetime ends.
    DestroyingConsume,
    /// Its lifetime passes to another value, or out of the function.
    ForwardingConsume,
    /// An address within it is made, whose uses need it alive.
    InteriorPointer,
    /// A guaranteed value is made of it, within the same borrow scope.
    GuaranteedForwarding,
    /// Its borrow scope ends.
    EndBorrow,
    /// Its borrow scope ends, and goes on as that of a phi.
    Reborrow,
}

impl OperandOwnership {
    /// Whether the use consumes an owned value.
    pub fn is_consuming(self) -> bool {
        matches!(self, OperandOwnership::DestroyingConsume | OperandOwnership::ForwardingConsume)
    }

    /// Whether the use ends a lifetime or a borrow scope.
    pub fn ends_lifetime(self) -> bool {
        self.is_consuming()
            || matches!(self, OperandOwnership::EndBorrow | OperandOwnership::Reborrow)
    }
}

/// What a use of an address does to the memory there.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum MemoryEffect {
    /// Nothing, as with `end_access` and `dealloc_stack`.
    None,
    /// The user's result is this address, or one within it.
    Project,
    /// It is read, and stays initialized.
    Read,
    /// It is read or destroyed, and left uninitialized.
    Take,
    /// It was uninitialized, and is written.
    Init,
    /// What it held is destroyed, and it is written.
    Assign,
    /// It is initialized before and after, and may change.
    Modify,
    /// The address escapes.
    Escape,
}

impl MemoryEffect {
    /// Whether the use is known to change what the memory holds, or whether it holds anything.
    pub fn is_write(self) -> bool {
        use MemoryEffect::{Assign, Init, Modify, Take};
        matches!(self, Take | Init | Assign | Modify)
    }
}

/// Classifies the uses in one function. Cheap to make, and each answer takes constant time.
#[derive(Clone, Copy)]
pub struct Operands<'db> {
    db: &'db dyn Db,
    header: &'db Header,
    body: &'db Body,
    values: &'db Ownerships,
}

impl<'db> Operands<'db> {
    /// The classifier for a function.
    pub fn of(db: &'db dyn Db, function: Function<'db>) -> Self {
        Operands {
            db,
            header: function.header(db),
            body: function.body(db),
            values: ownership(db, function),
        }
    }

    /// The convention by which a call's argument, or a yielded value, is passed.
    pub fn convention(&self, operand: Use) -> Option<Convention> {
        let inst = &self.body[operand.inst];
        if inst.opcode() == Opcode::Yield {
            return Some(self.header.signature(self.db)?.yields.get(operand.operand())?.convention);
        }
        inst.as_call()?.convention(self.db, self.body, operand.operand())
    }

    /// The role that the opcode table, or the table of builtins, gives to an operand.
    fn role(&self, operand: Use) -> Role {
        let inst = &self.body[operand.inst];
        if inst.opcode() != Opcode::Builtin {
            return inst.opcode().role(operand.operand());
        }
        let listed =
            inst.builtin(self.db).map(|it| it.role(operand.operand(), inst.operands().len()));
        match listed.unwrap_or(Role::Use) {
            role @ (Role::Trivial | Role::Init) => role,
            // The other roles of a builtin are about objects, and do not tell what it does to memory.
            _ if self.body.ty(operand.value(self.body)).is_address => Role::Escape,
            role => role,
        }
    }

    /// What a use does to its value's lifetime.
    pub fn ownership(&self, operand: Use) -> OperandOwnership {
        use OperandOwnership::*;
        let (body, inst) = (self.body, &self.body[operand.inst]);
        let role = self.role(operand);
        let value = operand.value(body);
        if body.ty(value).is_address && role != Role::Ignore && role != Role::EndScope {
            return TrivialUse;
        }
        match role {
            Role::Ignore => NonUse,

            Role::Use => InstantaneousUse,
            Role::UseUnowned => UnownedInstantaneousUse,
            Role::Bits => BitwiseEscape,
            Role::Escape
                if inst.opcode() == Opcode::MarkDependence && inst.has(Flag::Nonescaping) =>
            {
                Borrow
            }
            Role::Escape if inst.has(Flag::Unresolved) => UnownedInstantaneousUse,
            Role::Escape => PointerEscape,
            Role::Borrow => Borrow,
            Role::EndScope => EndBorrow,
            Role::Destroy => DestroyingConsume,
            Role::Give => ForwardingConsume,
            Role::Extract => GuaranteedForwarding,
            Role::Interior => InteriorPointer,
            Role::Forward => forwarding(self.values.forwarded(operand.inst)),
            Role::Passed => self.passed(operand),
            Role::Phi => match operand.phi(body) {
                Some(phi) if self.values.is_reborrow(phi) => Reborrow,
                phi => forwarding(phi.map_or(Ownership::None, |phi| self.values.of(phi))),
            },
            Role::Trivial
            | Role::Take
            | Role::Init
            | Role::Assign
            | Role::Modify
            | Role::Source
            | Role::Destination => TrivialUse,
        }
    }

    fn passed(&self, operand: Use) -> OperandOwnership {
        use OperandOwnership::*;
        let inst = &self.body[operand.inst];
        let value = operand.value(self.body);
        let given = match inst.opcode() {
            Opcode::PartialApply if inst.has(Flag::OnStack) => return Borrow,
            Opcode::PartialApply => return ForwardingConsume,
            Opcode::Return => {
                let signature = self.header.signature(self.db);
                let returned = signature.map(|it| it.returned_ownership(self.header.opaque_values));
                return match returned.unwrap_or_default() {
                    Ownership::Unowned => UnownedInstantaneousUse,
                    kind => forwarding(kind),
                };
            }
            _ if operand.is_callee(self.body) => {
                match self.body.ty(value).ty.as_function(self.db) {
                    Some(callee) if callee.callee == CalleeConvention::Owned => Ownership::Owned,
                    Some(callee) if callee.callee != CalleeConvention::Unowned => {
                        Ownership::Guaranteed
                    }
                    _ => Ownership::Unowned,
                }
            }
            _ => self.convention(operand).map_or(Ownership::Unowned, Convention::ownership),
        };
        match given {
            Ownership::Owned => ForwardingConsume,
            Ownership::Guaranteed if inst.opcode() == Opcode::BeginApply => Borrow,
            Ownership::Guaranteed => InstantaneousUse,
            Ownership::Unowned => UnownedInstantaneousUse,
            Ownership::None => TrivialUse,
        }
    }

    /// What a use of an address does to memory.
    pub fn effect(&self, operand: Use) -> MemoryEffect {
        let inst = &self.body[operand.inst];
        let cast_takes = || {
            inst.as_cast_addr(self.db)
                .is_some_and(|it| it.consumption != Consumption::CopyOnSuccess)
        };
        match self.role(operand) {
            Role::Trivial | Role::Ignore | Role::EndScope => MemoryEffect::None,
            Role::Forward | Role::Extract | Role::Interior => MemoryEffect::Project,
            Role::Use | Role::UseUnowned | Role::Borrow => MemoryEffect::Read,
            Role::Bits | Role::Escape | Role::Phi => MemoryEffect::Escape,
            Role::Take | Role::Destroy | Role::Give => MemoryEffect::Take,
            Role::Source if inst.has(Flag::Take) || cast_takes() => MemoryEffect::Take,
            Role::Source => MemoryEffect::Read,
            Role::Init => MemoryEffect::Init,
            Role::Destination if inst.has(Flag::Init) || inst.has(Flag::Trivial) => {
                MemoryEffect::Init
            }
            Role::Destination | Role::Assign => MemoryEffect::Assign,
            Role::Modify => MemoryEffect::Modify,
            Role::Passed => match self.convention(operand) {
                Some(Convention::Out | Convention::PackOut) => MemoryEffect::Init,
                Some(Convention::In | Convention::PackOwned) if !inst.has(Flag::OnStack) => {
                    MemoryEffect::Take
                }
                Some(Convention::InGuaranteed)
                    if inst.opcode() == Opcode::PartialApply && !inst.has(Flag::OnStack) =>
                {
                    MemoryEffect::Take
                }
                Some(convention) if convention.is_inout() || convention == Convention::InCxx => {
                    MemoryEffect::Modify
                }
                Some(_) => MemoryEffect::Read,
                None => MemoryEffect::Escape,
            },
        }
    }
}

fn forwarding(ownership: Ownership) -> OperandOwnership {
    match ownership {
        Ownership::None => OperandOwnership::TrivialUse,
        Ownership::Unowned => OperandOwnership::ForwardingUnowned,
        Ownership::Guaranteed => OperandOwnership::GuaranteedForwarding,
        Ownership::Owned => OperandOwnership::ForwardingConsume,
    }
}
