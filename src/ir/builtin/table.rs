//! The rows: name `=>` signature, result ownership, operand roles, then any traits.

use super::Row;
use super::Signature::*;
use crate::ir::Ownership::{self, Owned, Unowned};
use crate::ir::opcode::Role::*;
use crate::ir::opcode::{Trait, Traits};

/// The result has no ownership, whatever its type is.
const PLAIN: Ownership = Ownership::None;

macro_rules! builtins {
    ($($kind:ident $name:literal => $signature:expr, $gives:expr, $roles:expr $(, $traits:ident)*;)*) => {
        /// What a `builtin` instruction calls.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[non_exhaustive]
        pub enum BuiltinKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
        }

        impl BuiltinKind {
            pub(super) const ALL: &[BuiltinKind] = &[$(BuiltinKind::$kind),*];
        }

        pub(super) static ROWS: &[Row] = &[
            $(Row {
                name: $name,
                signature: $signature,
                gives: $gives,
                roles: &$roles,
                traits: Traits::of(&[$(Trait::$traits),*]),
            },)*
        ];
    };
}

builtins! {
    // Arithmetic
    Add "add" => Binary, PLAIN, [Use];
    Sub "sub" => Binary, PLAIN, [Use];
    Mul "mul" => Binary, PLAIN, [Use];
    SDiv "sdiv" => Binary, PLAIN, [Use];
    SDivExact "sdiv_exact" => Binary, PLAIN, [Use];
    UDiv "udiv" => Binary, PLAIN, [Use];
    UDivExact "udiv_exact" => Binary, PLAIN, [Use];
    SRem "srem" => Binary, PLAIN, [Use];
    URem "urem" => Binary, PLAIN, [Use];
    And "and" => Binary, PLAIN, [Use];
    Or "or" => Binary, PLAIN, [Use];
    Xor "xor" => Binary, PLAIN, [Use];
    Shl "shl" => Binary, PLAIN, [Use];
    AShr "ashr" => Binary, PLAIN, [Use];
    LShr "lshr" => Binary, PLAIN, [Use];
    FAdd "fadd" => Binary, PLAIN, [Use];
    FSub "fsub" => Binary, PLAIN, [Use];
    FMul "fmul" => Binary, PLAIN, [Use];
    FDiv "fdiv" => Binary, PLAIN, [Use];
    FRem "frem" => Binary, PLAIN, [Use];
    FNeg "fneg" => Unary, PLAIN, [Use];
    AssumeNonNegative "assumeNonNegative" => Unary, PLAIN, [Use];
    Freeze "freeze" => Unary, PLAIN, [Use];
    StringObjectOr "stringObjectOr" => Binary, PLAIN, [Use];
    SAddWithOverflow "sadd_with_overflow" => Overflowing, PLAIN, [Use];
    UAddWithOverflow "uadd_with_overflow" => Overflowing, PLAIN, [Use];
    SSubWithOverflow "ssub_with_overflow" => Overflowing, PLAIN, [Use];
    USubWithOverflow "usub_with_overflow" => Overflowing, PLAIN, [Use];
    SMulWithOverflow "smul_with_overflow" => Overflowing, PLAIN, [Use];
    UMulWithOverflow "umul_with_overflow" => Overflowing, PLAIN, [Use];
    Expect "int_expect" => Binary, PLAIN, [Use];

    // Comparisons
    CmpEq "cmp_eq" => Comparison, PLAIN, [Use];
    CmpNe "cmp_ne" => Comparison, PLAIN, [Use];
    CmpSlt "cmp_slt" => Comparison, PLAIN, [Use];
    CmpSle "cmp_sle" => Comparison, PLAIN, [Use];
    CmpSgt "cmp_sgt" => Comparison, PLAIN, [Use];
    CmpSge "cmp_sge" => Comparison, PLAIN, [Use];
    CmpUlt "cmp_ult" => Comparison, PLAIN, [Use];
    CmpUle "cmp_ule" => Comparison, PLAIN, [Use];
    CmpUgt "cmp_ugt" => Comparison, PLAIN, [Use];
    CmpUge "cmp_uge" => Comparison, PLAIN, [Use];
    FCmpOeq "fcmp_oeq" => Comparison, PLAIN, [Use];
    FCmpOne "fcmp_one" => Comparison, PLAIN, [Use];
    FCmpOlt "fcmp_olt" => Comparison, PLAIN, [Use];
    FCmpOle "fcmp_ole" => Comparison, PLAIN, [Use];
    FCmpOgt "fcmp_ogt" => Comparison, PLAIN, [Use];
    FCmpOge "fcmp_oge" => Comparison, PLAIN, [Use];
    FCmpOrd "fcmp_ord" => Comparison, PLAIN, [Use];
    FCmpUeq "fcmp_ueq" => Comparison, PLAIN, [Use];
    FCmpUne "fcmp_une" => Comparison, PLAIN, [Use];
    FCmpUlt "fcmp_ult" => Comparison, PLAIN, [Use];
    FCmpUle "fcmp_ule" => Comparison, PLAIN, [Use];
    FCmpUgt "fcmp_ugt" => Comparison, PLAIN, [Use];
    FCmpUge "fcmp_uge" => Comparison, PLAIN, [Use];
    FCmpUno "fcmp_uno" => Comparison, PLAIN, [Use];

    // Conversions. `is_conversion` holds of the rows from the first to `itofp_with_overflow`.
    Trunc "trunc" => Function(1), PLAIN, [Use];
    ZExt "zext" => Function(1), PLAIN, [Use];
    SExt "sext" => Function(1), PLAIN, [Use];
    TruncOrBitCast "truncOrBitCast" => Function(1), PLAIN, [Use];
    ZExtOrBitCast "zextOrBitCast" => Function(1), PLAIN, [Use];
    SExtOrBitCast "sextOrBitCast" => Function(1), PLAIN, [Use];
    FpToUi "fptoui" => Function(1), PLAIN, [Use];
    FpToSi "fptosi" => Function(1), PLAIN, [Use];
    UiToFp "uitofp" => Function(1), PLAIN, [Use];
    SiToFp "sitofp" => Function(1), PLAIN, [Use];
    FpTrunc "fptrunc" => Function(1), PLAIN, [Use];
    FpExt "fpext" => Function(1), PLAIN, [Use];
    PtrToInt "ptrtoint" => Function(1), PLAIN, [Use];
    IntToPtr "inttoptr" => Function(1), PLAIN, [Use];
    BitCast "bitcast" => Function(1), PLAIN, [Use];
    SToSCheckedTrunc "s_to_s_checked_trunc" => Function(1), PLAIN, [Use];
    SToUCheckedTrunc "s_to_u_checked_trunc" => Function(1), PLAIN, [Use];
    UToSCheckedTrunc "u_to_s_checked_trunc" => Function(1), PLAIN, [Use];
    UToUCheckedTrunc "u_to_u_checked_trunc" => Function(1), PLAIN, [Use];
    IToFpWithOverflow "itofp_with_overflow" => Function(1), PLAIN, [Use];
    BitWidth "bitWidth" => Function(1), PLAIN, [Use];
    IsNegative "isNegative" => Function(1), PLAIN, [Use];
    WordAtIndex "wordAtIndex" => Function(2), PLAIN, [Use];

    // Vectors
    ExtractElement "extractelement" => Function(2), Unowned, [Use];
    InsertElement "insertelement" => Function(3), Unowned, [Use];
    ShuffleVector "shufflevector" => Function(3), Unowned, [Use];
    Select "select" => Function(3), Unowned, [Use];

    // Types
    Sizeof "sizeof" => Function(1), PLAIN, [Use];
    Strideof "strideof" => Function(1), PLAIN, [Use];
    Alignof "alignof" => Function(1), PLAIN, [Use];
    IsPod "ispod" => Function(1), PLAIN, [Use];
    IsBitwiseTakable "isbitwisetakable" => Function(1), PLAIN, [Use];
    IsConcrete "isConcrete" => Function(1), PLAIN, [Use];
    CanBeClass "canBeClass" => Function(1), PLAIN, [Use];
    IsOptional "isOptional" => Function(1), PLAIN, [Use];
    IsSameMetatype "is_same_metatype" => Function(2), PLAIN, [Use];

    // Values
    // Swift 6.0 makes its result unowned and 6.2 owned. A value without ownership suits both.
    ZeroInitializer "zeroInitializer" => Variable, PLAIN, [Init];
    PrepareInitialization "prepareInitialization" => Procedure(1), PLAIN, [Init];
    Copy "copy" => Variable, Owned, [Destroy];
    CowBufferForReading "COWBufferForReading" => Function(1), Owned, [Give];
    AddressOfBorrowOpaque "addressOfBorrowOpaque" => Function(1), PLAIN, [Use];
    UnprotectedAddressOfBorrowOpaque "unprotectedAddressOfBorrowOpaque" => Function(1), PLAIN, [Use];
    AddressOfRawLayout "addressOfRawLayout" => Function(1), PLAIN, [Use];
    GlobalStringTablePointer "globalStringTablePointer" => Function(1), PLAIN, [Use];
    AssumeAlignment "assumeAlignment" => Function(2), PLAIN, [Use];
    GetEnumTag "getEnumTag" => Function(1), PLAIN, [Use], ReadsMemory;
    InjectEnumTag "injectEnumTag" => Procedure(2), PLAIN, [Use], WritesMemory;
    TsanInoutAccess "tsanInoutAccess" => Procedure(1), PLAIN, [Trivial];

    // Memory
    AllocRaw "allocRaw" => Function(2), PLAIN, [Use];
    DeallocRaw "deallocRaw" => Procedure(3), PLAIN, [Use], WritesMemory;
    StackAlloc "stackAlloc" => Function(3), PLAIN, [Use], AllocatesStack;
    UnprotectedStackAlloc "unprotectedStackAlloc" => Function(3), PLAIN, [Use], AllocatesStack;
    StackDealloc "stackDealloc" => Procedure(1), PLAIN, [Use], FreesStack;
    CopyArray "copyArray" => Procedure(4), PLAIN, [Use], WritesMemory;
    TakeArrayNoAlias "takeArrayNoAlias" => Procedure(4), PLAIN, [Use], WritesMemory;
    TakeArrayFrontToBack "takeArrayFrontToBack" => Procedure(4), PLAIN, [Use], WritesMemory;
    TakeArrayBackToFront "takeArrayBackToFront" => Procedure(4), PLAIN, [Use], WritesMemory;
    DestroyArray "destroyArray" => Procedure(3), PLAIN, [Use], WritesMemory, Calls;
    AssignCopyArrayNoAlias "assignCopyArrayNoAlias" => Procedure(4), PLAIN, [Use], WritesMemory, Calls;
    AssignCopyArrayFrontToBack "assignCopyArrayFrontToBack" => Procedure(4), PLAIN, [Use], WritesMemory, Calls;
    AssignCopyArrayBackToFront "assignCopyArrayBackToFront" => Procedure(4), PLAIN, [Use], WritesMemory, Calls;
    AssignTakeArray "assignTakeArray" => Procedure(4), PLAIN, [Use], WritesMemory, Calls;
    Memcpy "int_memcpy" => Variable, PLAIN, [Use], WritesMemory;
    Memmove "int_memmove" => Variable, PLAIN, [Use], WritesMemory;
    Memset "int_memset" => Variable, PLAIN, [Use], WritesMemory;
    Fence "fence" => Procedure(0), PLAIN, [], Synchronizes;
    AtomicLoad "atomicload" => Function(1), Unowned, [Use], ReadsMemory, Synchronizes;
    AtomicStore "atomicstore" => Procedure(2), PLAIN, [Use], WritesMemory, Synchronizes;
    AtomicRmw "atomicrmw" => Function(2), PLAIN, [Use], WritesMemory, Synchronizes;
    CmpXchg "cmpxchg" => Function(3), Unowned, [Use], WritesMemory, Synchronizes;

    // Control
    Trap "int_trap" => Function(0), PLAIN, [], NeverReturns;
    Unreachable "unreachable" => Function(0), PLAIN, [], NeverReturns;
    AssertConfiguration "assert_configuration" => Function(0), PLAIN, [];
    OnFastPath "onFastPath" => Procedure(0), PLAIN, [];
    Assume "assume" => Procedure(1), PLAIN, [Use];
    PoundAssert "poundAssert" => Procedure(2), PLAIN, [Use];
    Once "once" => Function(2), PLAIN, [Use], Calls;
    OnceWithContext "onceWithContext" => Function(3), PLAIN, [Use], Calls;
    WillThrow "willThrow" => Variable, PLAIN, [Use], Calls;
    ErrorInMain "errorInMain" => Variable, PLAIN, [Use], Calls;
    UnexpectedError "unexpectedError" => Variable, PLAIN, [Use], Calls;

    // Actors and executors
    InitializeDefaultActor "initializeDefaultActor" => Procedure(1), PLAIN, [Use], WritesMemory;
    DestroyDefaultActor "destroyDefaultActor" => Procedure(1), PLAIN, [Use], WritesMemory;
    InitializeNonDefaultDistributedActor "initializeNonDefaultDistributedActor" => Procedure(1), PLAIN, [Use], WritesMemory;
    InitializeDistributedRemoteActor "initializeDistributedRemoteActor" => Function(1), PLAIN, [Use], Calls;
    DistributedActorAsAnyActor "distributedActorAsAnyActor" => Function(1), Owned, [Use];
    FlowSensitiveSelfIsolation "flowSensitiveSelfIsolation" => Function(1), Owned, [Use];
    FlowSensitiveDistributedSelfIsolation "flowSensitiveDistributedSelfIsolation" => Function(1), Owned, [Use];
    GetCurrentExecutor "getCurrentExecutor" => Function(0), PLAIN, [], ReadsMemory;
    BuildDefaultActorExecutorRef "buildDefaultActorExecutorRef" => Function(1), PLAIN, [Bits];
    BuildOrdinarySerialExecutorRef "buildOrdinarySerialExecutorRef" => Function(1), PLAIN, [Bits];
    BuildComplexEqualitySerialExecutorRef "buildComplexEqualitySerialExecutorRef" => Function(1), PLAIN, [Bits];
    BuildOrdinaryTaskExecutorRef "buildOrdinaryTaskExecutorRef" => Function(1), PLAIN, [Bits];

    // Tasks
    GetCurrentAsyncTask "getCurrentAsyncTask" => Function(0), PLAIN, [], ReadsMemory;
    // The new task takes over its closure, and the executor that it prefers.
    CreateAsyncTask "createAsyncTask" => Variable, Owned, [Use, Use, Use, Use, Destroy, Use], ConsumesLast, Calls;
    CreateAsyncTaskInGroup "createAsyncTaskInGroup" => Variable, Owned, [Use], ConsumesLast, Calls;
    CreateAsyncDiscardingTaskInGroup "createAsyncDiscardingTaskInGroup" => Variable, Owned, [Use], ConsumesLast, Calls;
    CreateAsyncTaskWithExecutor "createAsyncTaskWithExecutor" => Variable, Owned, [Use], ConsumesLast, Calls;
    CreateAsyncTaskInGroupWithExecutor "createAsyncTaskInGroupWithExecutor" => Variable, Owned, [Use], ConsumesLast, Calls;
    CreateAsyncDiscardingTaskInGroupWithExecutor "createAsyncDiscardingTaskInGroupWithExecutor" => Variable, Owned, [Use], ConsumesLast, Calls;
    ConvertTaskToJob "convertTaskToJob" => Function(1), PLAIN, [Give];
    CancelAsyncTask "cancelAsyncTask" => Procedure(1), PLAIN, [Use], Calls;
    CreateTaskGroup "createTaskGroup" => Variable, PLAIN, [Use], Calls;
    CreateTaskGroupWithFlags "createTaskGroupWithFlags" => Variable, PLAIN, [Use], Calls;
    DestroyTaskGroup "destroyTaskGroup" => Procedure(1), PLAIN, [Use], Calls;
    StartAsyncLet "startAsyncLet" => Variable, PLAIN, [Destroy], Calls;
    StartAsyncLetWithLocalBuffer "startAsyncLetWithLocalBuffer" => Variable, PLAIN, [Borrow], Calls;
    EndAsyncLetLifetime "endAsyncLetLifetime" => Variable, PLAIN, [Use], Calls;
    ResumeNonThrowingContinuationReturning "resumeNonThrowingContinuationReturning" => Procedure(2), PLAIN, [Use, Destroy], Calls;
    ResumeThrowingContinuationReturning "resumeThrowingContinuationReturning" => Procedure(2), PLAIN, [Use, Destroy], Calls;
    ResumeThrowingContinuationThrowing "resumeThrowingContinuationThrowing" => Procedure(2), PLAIN, [Use, Destroy], Calls;

    // Differentiation
    AutoDiffCreateLinearMapContextWithType "autoDiffCreateLinearMapContextWithType" => Variable, Owned, [Escape], WritesMemory;
    AutoDiffProjectTopLevelSubcontext "autoDiffProjectTopLevelSubcontext" => Variable, PLAIN, [Escape], WritesMemory;
    AutoDiffAllocateSubcontextWithType "autoDiffAllocateSubcontextWithType" => Variable, PLAIN, [Escape], WritesMemory;
}
