//! What becomes of each instruction when its values are in memory.

use crate::ir::Opcode;

/// How an instruction is lowered.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Form {
    Call,
    CoroutineCall,
    Closure,
    Yield,
    Return,
    Throw,
    Branch,
    Switch,
    CastBranch,
    ForcedCast,
    /// A cast between references, which takes its operand out of memory.
    ReferenceCast,
    /// A cast that reads the same memory as another type.
    Reinterpret,
    DebugValue,
    Builtin,
    Load,
    Store,
    StoreBorrow,
    /// It puts its operands together.
    Aggregate,
    Destructure,
    /// Its result is its operand, which it copies, borrows or moves.
    Alias,
    /// It ends a lifetime. This instruction does so in memory, if any is needed.
    End(Option<Opcode>),
    /// This instruction makes the address of the result from that of the operand.
    Project(Opcode),
    /// This instruction initializes the result's memory from the operand.
    Initialize(Opcode),
    /// This instruction has the same results, and reads the operands in memory.
    Read(Opcode),
    /// The same instruction takes its operands out of memory.
    Take,
}

impl Form {
    /// The form of an opcode, unless it works on loadable values alone.
    pub fn of(opcode: Opcode) -> Option<Form> {
        use Opcode::*;
        Some(match opcode {
            Apply | TryApply => Form::Call,
            BeginApply => Form::CoroutineCall,
            PartialApply => Form::Closure,
            Yield => Form::Yield,
            Return => Form::Return,
            Throw => Form::Throw,
            Branch => Form::Branch,
            SwitchEnum => Form::Switch,
            CheckedCastBranch => Form::CastBranch,
            UnconditionalCheckedCast => Form::ForcedCast,
            UncheckedRefCast => Form::ReferenceCast,
            UncheckedBitwiseCast | UncheckedTrivialBitCast | UncheckedValueCast => {
                Form::Reinterpret
            }
            DebugValue => Form::DebugValue,
            Builtin => Form::Builtin,
            Load | LoadBorrow => Form::Load,
            Store | Assign => Form::Store,
            StoreBorrow => Form::StoreBorrow,
            Struct | Tuple | Enum | InitExistentialValue => Form::Aggregate,
            DestructureStruct | DestructureTuple => Form::Destructure,
            CopyValue | BeginBorrow | BorrowedFrom | MoveValue => Form::Alias,
            DestroyValue => Form::End(Some(DestroyAddr)),
            EndLifetime => Form::End(Some(EndLifetime)),
            EndBorrow | ExtendLifetime => Form::End(None),
            StructExtract => Form::Project(StructElementAddr),
            TupleExtract => Form::Project(TupleElementAddr),
            TuplePackExtract => Form::Project(TuplePackElementAddr),
            UncheckedEnumData => Form::Project(UncheckedTakeEnumDataAddr),
            OpenExistentialValue => Form::Project(OpenExistentialAddr),
            OpenExistentialBoxValue => Form::Project(OpenExistentialBox),
            CopyableToMoveOnlyWrapper => Form::Project(CopyableToMoveOnlyWrapperAddr),
            MoveOnlyWrapperToCopyable => Form::Project(MoveOnlyWrapperToCopyableAddr),
            DropDeinit | MarkDependence | MarkUnresolvedNonCopyableValue => Form::Project(opcode),
            ExplicitCopyValue => Form::Initialize(ExplicitCopyAddr),
            WeakCopyValue => Form::Initialize(StoreWeak),
            UnownedCopyValue => Form::Initialize(StoreUnowned),
            SelectEnum => Form::Read(SelectEnumAddr),
            StrongCopyWeakValue => Form::Read(LoadWeak),
            StrongCopyUnownedValue => Form::Read(LoadUnowned),
            DeinitExistentialValue => Form::Read(DeinitExistentialAddr),
            FixLifetime | ValueMetatype | ExistentialMetatype | WitnessMethod
            | MarkDependenceAddr | IgnoredUse | MergeIsolationRegion => Form::Read(opcode),
            Keypath | AssignByWrapper | AssignOrInit | TupleAddrConstructor => Form::Take,
            _ => return None,
        })
    }

    /// Whether what the instruction makes of a value in memory can stay in that memory.
    pub fn shares_operand_storage(self) -> bool {
        use Form::*;
        matches!(self, Alias | Project(_) | Destructure | Switch | CastBranch | Reinterpret)
    }
}
