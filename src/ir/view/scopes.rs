//! The instructions that open an access, or make one value depend on another.

use crate::ir::{Flag, Inst, Opcode, ValueId};

qualifier! {
    /// What may be done to memory under a `begin_access`.
    AccessKind {
        /// The instruction does not say.
        Unspecified,
        /// It is initialized.
        Init = Init,
        /// It is only read.
        Read = Read,
        /// It is read and written.
        Modify = Modify,
        /// Its value is taken.
        Deinit = Deinit,
    }
}

qualifier! {
    /// Who checks that an access conflicts with no other.
    Enforcement {
        /// The instruction does not say.
        Unspecified,
        /// No pass has decided yet.
        Unknown = Unknown,
        /// The compiler does.
        Static = Static,
        /// The running program does.
        Dynamic = Dynamic,
        /// Nobody does.
        Unsafe = Unsafe,
        /// Nobody does, and the access is there to sign a pointer.
        Signed = Signed,
    }
}

qualifier! {
    /// What is known of the uses of a `mark_dependence`.
    DependenceKind {
        /// They cannot all be seen.
        Escaping,
        /// They can all be seen, and borrow the base.
        Nonescaping = Nonescaping,
        /// No pass has decided yet.
        Unresolved = Unresolved,
    }
}

/// `begin_access`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct BeginAccess {
    /// The address that is accessed.
    pub address: ValueId,
    /// What may be done there.
    pub kind: AccessKind,
    /// Who checks it.
    pub enforcement: Enforcement,
    /// Whether no other access can begin before this one ends.
    pub has_no_nested_conflict: bool,
}

/// `mark_dependence`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct MarkDependence {
    /// What is handed on as the result.
    pub value: ValueId,
    /// What must stay alive while the result is used.
    pub base: ValueId,
    /// Its qualifier.
    pub kind: DependenceKind,
}

/// `mark_unresolved_non_copyable_value`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct NoncopyableMark {
    /// The object or address that is to be checked.
    pub value: ValueId,
    /// Whether it may be consumed through the result.
    pub is_consumable: bool,
}

/// The views of instructions that open scopes.
impl Inst {
    /// The view of a `mark_unresolved_non_copyable_value`.
    pub fn as_noncopyable_mark(&self) -> Option<NoncopyableMark> {
        let [value] = self.operands_of(Opcode::MarkUnresolvedNonCopyableValue)?;
        Some(NoncopyableMark { value, is_consumable: self.has(Flag::ConsumableAndAssignable) })
    }
    /// The view of a `begin_access`.
    pub fn as_begin_access(&self) -> Option<BeginAccess> {
        let [address] = self.operands_of(Opcode::BeginAccess)?;
        Some(BeginAccess {
            address,
            kind: AccessKind::of(self),
            enforcement: Enforcement::of(self),
            has_no_nested_conflict: self.has(Flag::NoNestedConflict),
        })
    }

    /// The view of a `mark_dependence`.
    pub fn as_mark_dependence(&self) -> Option<MarkDependence> {
        let [value, base] = self.operands_of(Opcode::MarkDependence)?;
        Some(MarkDependence { value, base, kind: DependenceKind::of(self) })
    }

    /// The same view of a `mark_dependence_addr`, whose value is in memory and stays there.
    pub(crate) fn as_mark_dependence_addr(&self) -> Option<MarkDependence> {
        let [value, base] = self.operands_of(Opcode::MarkDependenceAddr)?;
        Some(MarkDependence { value, base, kind: DependenceKind::of(self) })
    }
}

impl From<BeginAccess> for Inst {
    fn from(access: BeginAccess) -> Inst {
        Inst::new(Opcode::BeginAccess, [access.address])
            .with_flags(access.kind.flag())
            .with_flags(access.enforcement.flag())
            .with_flags(access.has_no_nested_conflict.then_some(Flag::NoNestedConflict))
    }
}

impl From<MarkDependence> for Inst {
    fn from(MarkDependence { value, base, kind }: MarkDependence) -> Inst {
        Inst::new(Opcode::MarkDependence, [value, base]).with_flags(kind.flag())
    }
}
