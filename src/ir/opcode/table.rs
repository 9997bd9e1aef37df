//! The rows: name, syntax `=>` result types, result ownership, operand roles. After `->` follows the
//! kind of projection, if it is one, and then any traits.

use serde::{Deserialize, Serialize};

use super::Gives::*;
use super::Results::*;
use super::Role::*;

use super::{Projection, Row, Trait, Traits};
use crate::ir::Wrapper;

/// What an opcode's documentation says of the ownership of its results, if it has any.
macro_rules! ownership_text {
    (Nothing, $gives:ident) => {
        ""
    };
    (Terminator, $gives:ident) => {
        ""
    };
    ($results:ident, $gives:ident) => {
        concat!(" Ownership:", gives_text!($gives))
    };
}

macro_rules! opcodes {
    ($(
        $opcode:ident $name:literal $syntax:literal =>
        $results:ident $(($($argument:tt)*))? $({ $($field:tt)* })?, $gives:ident, [$($role:ident),*]
        $(-> $projection:ident)? $(, $traits:ident)*;
    )*) => {
        /// The kind of an instruction. Swift's `docs/SIL/Instructions.md` says what each does.
        ///
        /// Each variant shows its syntax, and then what it does with each operand; the last of
        /// those holds for any further ones. [`Inst::new`](crate::ir::Inst::new) takes the operands
        /// in the order of the syntax, and [`Inst::with`](crate::ir::Inst::with) each
        /// [`Immediate`](crate::ir::Immediate) in that order. The verifier refuses any other.
        ///
        /// | in the syntax | is |
        /// | --- | --- |
        /// | `%`, `%-`, `%1` | an operand |
        /// | `%*`, `%-*` | all further operands |
        /// | `$`, `$T` | a `Type`; after `$T` that of an object, and not lowered |
        /// | `T` | a `FormalType` |
        /// | `<>` | any number of `GenericArg` |
        /// | `#`, `@` | a `Member`, a `Symbol` |
        /// | `B` | a `Target`; its arguments are the next operands |
        /// | `N`, `L`, `W` | an `Index`, a `Literal`, a `Word` |
        /// | `[a\|b]` | any of these [flags](crate::ir::Flag), and any number of `Attribute` |
        /// | `VAR` | at most one `Variable` |
        /// | `OWNERSHIP`, `UUID` | an `Ownership`, an `Opened` |
        /// | `SIGNATURE`, `RAW` | a `Text` |
        /// | `{ a }`, `{ a }*`, `{ a ; b }` | `a` at most once, `a` any number of times, `a` or `b` |
        /// | anything else, such as `to`, `~(` or `$0` | only printed |
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Opcode {
            $(
                #[doc = concat!("`", $name, " ", $syntax, "`\n")]
                $(#[doc = concat!("1. Operand:", role_text!($role))])*
                #[doc = concat!("\nResult:", results_text!($results), ownership_text!($results, $gives))]
                $opcode,
            )*
        }

        impl Opcode {
            pub(crate) const ALL: &[Opcode] = &[$(Opcode::$opcode),*];
        }

        pub(super) static ROWS: &[Row] = &[
            $(Row {
                name: $name,
                syntax: $syntax,
                results: $results $(($($argument)*))? $({ $($field)* })?,
                gives: $gives,
                roles: &[$($role),*],
                projection: [$(Projection::$projection)?].first().copied(),
                traits: Traits::of(&[$(Trait::$traits),*]),
            },)*
        ];
    };
}

opcodes! {
    // Allocation
    AllocStack "alloc_stack" "[dynamic_lifetime|lexical|var_decl|moveable_value_debuginfo] $ VAR" => WrittenAddress, Plain, [], AllocatesStack;
    AllocVector "alloc_vector" "$ , %" => WrittenAddress, Plain, [Trivial], AllocatesStack;
    AllocPack "alloc_pack" "$" => WrittenAddress, Plain, [], AllocatesStack;
    AllocPackMetadata "alloc_pack_metadata" "$" => WrittenAddress, Plain, [], AllocatesStack;
    AllocRef "alloc_ref" "[bare|objc|stack] { [ tail_elems $ * % ] }* $" => Written, Owned, [Trivial];
    AllocRefDynamic "alloc_ref_dynamic" "[objc|stack] { [ tail_elems $ * % ] }* % , $" => Written, Owned, [Trivial];
    AllocBox "alloc_box" "[dynamic_lifetime|reflection|pointer_escape|moveable_value_debuginfo|stack] $ VAR" => Written, Owned, [];
    AllocExistentialBox "alloc_existential_box" "$ , $T" => First, Owned, [];
    AllocGlobal "alloc_global" "@" => Nothing, Plain, [];
    DeallocStack "dealloc_stack" "%" => Nothing, Plain, [Trivial], Deallocates, FreesStack;
    DeallocPack "dealloc_pack" "%" => Nothing, Plain, [Trivial], Deallocates, FreesStack;
    DeallocPackMetadata "dealloc_pack_metadata" "%" => Nothing, Plain, [Trivial], Deallocates, FreesStack;
    DeallocStackRef "dealloc_stack_ref" "%" => Nothing, Plain, [Ignore], Deallocates, FreesStack;
    DeallocBox "dealloc_box" "[dead_end] %" => Nothing, Plain, [Destroy], OnObject, Deallocates, WritesMemory;
    DeallocExistentialBox "dealloc_existential_box" "% , $T" => Nothing, Plain, [Destroy], Deallocates, WritesMemory;
    DeallocRef "dealloc_ref" "[stack] %" => Nothing, Plain, [Destroy], OnObject, Deallocates, WritesMemory;
    DeallocPartialRef "dealloc_partial_ref" "% , %" => Nothing, Plain, [Destroy, Trivial], Deallocates, WritesMemory;
    ProjectBox "project_box" "% , N" => BoxField, Plain, [Escape] -> BoxField, OnObject;
    ProjectExistentialBox "project_existential_box" "$ in %" => LoweredAddress, Plain, [Escape];
    GetAsyncContinuation "get_async_continuation" "[throws] T" => BuiltinType("RawUnsafeContinuation"), Plain, [];
    GetAsyncContinuationAddr "get_async_continuation_addr" "[throws] T , %" => BuiltinType("RawUnsafeContinuation"), Plain, [Init];
    HopToExecutor "hop_to_executor" "[] %" => Nothing, Plain, [Use], Synchronizes;
    ExtractExecutor "extract_executor" "%" => BuiltinType("Executor"), Plain, [Escape];

    // Debugging, testing and profiling
    DebugValue "debug_value" "[poison|moveable_value_debuginfo|trace] % VAR" => Nothing, Plain, [UseUnowned], Describes;
    DebugStep "debug_step" "" => Nothing, Plain, [];
    SpecifyTest "specify_test" "L" => Nothing, Plain, [];
    IncrementProfilerCounter "increment_profiler_counter" "N , L , num_counters N , hash L" => Nothing, Plain, [];
    IgnoredUse "ignored_use" "%" => Nothing, Plain, [Use];
    EndFormalScope "end_formal_scope" "%" => Nothing, Plain, [Ignore], Describes;
    MergeIsolationRegion "merge_isolation_region" "%*" => Nothing, Plain, [Use];

    // Memory
    Load "load" "[take|copy|trivial] %" => Loaded, Stated, [Source];
    Store "store" "%- to [init|assign|trivial] %" => Nothing, Plain, [Destroy, Destination], OnObject, Transfers;
    LoadBorrow "load_borrow" "[unchecked] %" => Loaded, Guaranteed, [Use], OnAddress, IntroducesBorrow, OssaOnly;
    StoreBorrow "store_borrow" "%- to %" => SameAsLast, Plain, [Borrow, Init] -> Borrow, OnObject, Transfers, OssaOnly;
    BeginBorrow "begin_borrow" "[lexical|pointer_escape|var_decl|fixed] %" => Same, Guaranteed, [Borrow] -> Borrow, OnObject, IntroducesBorrow, OssaOnly;
    BorrowedFrom "borrowed" "% from ( %* )" => Same, Guaranteed, [Extract, Borrow] -> Borrow;
    EndBorrow "end_borrow" "%" => Nothing, Plain, [EndScope], ClosesScope, OssaOnly;
    EndLifetime "end_lifetime" "%" => Nothing, Plain, [Destroy], Destroys;
    ExtendLifetime "extend_lifetime" "%" => Nothing, Plain, [Use], Describes;
    Assign "assign" "%- to [init|reassign|reinit] %" => Nothing, Plain, [Destroy, Assign], OnObject, Transfers, AwaitsInitialization, RawOnly;
    AssignByWrapper "assign_by_wrapper" "% to [init|assign|assign_wrapped_value] % , init % , set %" => Nothing, Plain, [Destroy, Assign, Use], Transfers, AwaitsInitialization, RawOnly;
    AssignOrInit "assign_or_init" "[init|set] # , W % , value % , init % , set %" => Nothing, Plain, [Use, Destroy, Use], WritesMemory, AwaitsInitialization, RawOnly;
    MarkUninitialized "mark_uninitialized" "[var|rootself|crossmodulerootself|derivedself|derivedselfonly|delegatingself|delegatingselfallocated|out] %" => Same, Owned, [Forward] -> Marker, AwaitsInitialization, RawOnly;
    MarkFunctionEscape "mark_function_escape" "%*" => Nothing, Plain, [Trivial], Describes, AwaitsInitialization, RawOnly;
    CopyAddr "copy_addr" "[take] %- to [init] %" => Nothing, Plain, [Source, Destination], Transfers;
    ExplicitCopyAddr "explicit_copy_addr" "[take] %- to [init] %" => Nothing, Plain, [Source, Destination], Transfers;
    MarkUnresolvedMoveAddr "mark_unresolved_move_addr" "%- to %" => Nothing, Plain, [Use, Init], OnAddress, Transfers;
    DestroyAddr "destroy_addr" "%" => Nothing, Plain, [Take], Destroys;
    TupleAddrConstructor "tuple_addr_constructor" "[init|assign] % with ( %* )" => Nothing, Plain, [Destination, Destroy], WritesMemory;
    IndexAddr "index_addr" "[stack_protection] % , %" => Same, Plain, [Forward, Trivial] -> Offset, OnAddress;
    TailAddr "tail_addr" "% , % , $" => WrittenAddress, Plain, [Forward, Trivial] -> Offset, OnAddress;
    IndexRawPointer "index_raw_pointer" "% , %" => Same, Plain, [Trivial];
    BindMemory "bind_memory" "% , % to $" => BuiltinType("Word"), Plain, [Trivial];
    RebindMemory "rebind_memory" "% to %" => BuiltinType("Word"), Plain, [Trivial];
    BeginAccess "begin_access" "[init|read|modify|deinit|static|dynamic|unknown|unsafe|signed|no_nested_conflict|builtin] %" => Same, Plain, [Forward] -> Access, OnAddress;
    EndAccess "end_access" "[abort] %" => Nothing, Plain, [Trivial], OnAddress, ClosesScope;
    BeginUnpairedAccess "begin_unpaired_access" "[init|read|modify|deinit|static|dynamic|unknown|unsafe|no_nested_conflict|builtin] % , %" => Nothing, Plain, [Escape];
    EndUnpairedAccess "end_unpaired_access" "[abort|static|dynamic|unknown|unsafe|builtin] %" => Nothing, Plain, [Trivial];

    // Stored borrows
    MakeBorrow "make_borrow" "%" => BorrowOf, Plain, [Escape];
    MakeAddrBorrow "make_addr_borrow" "%" => BorrowOf, Plain, [Escape];
    InitBorrowAddr "init_borrow_addr" "% with %" => Nothing, Plain, [Init, Escape];
    DereferenceBorrow "dereference_borrow" "%" => Borrowed { is_address: false }, Guaranteed, [Trivial];
    DereferenceAddrBorrow "dereference_addr_borrow" "%" => Borrowed { is_address: true }, Plain, [Trivial];
    DereferenceBorrowAddr "dereference_borrow_addr" "%" => Borrowed { is_address: true }, Plain, [Use];

    // Reference counting
    StrongRetain "strong_retain" "[nonatomic] %" => Nothing, Plain, [UseUnowned], OnObject, Copies, NonOssaOnly;
    StrongRelease "strong_release" "[nonatomic] %" => Nothing, Plain, [UseUnowned], OnObject, Destroys, NonOssaOnly;
    BeginDeallocRef "begin_dealloc_ref" "% of %" => Same, Owned, [Destroy, Ignore] -> Move;
    EndInitLetRef "end_init_let_ref" "%" => Same, Owned, [Destroy] -> Move;
    StrongCopyUnownedValue "strong_copy_unowned_value" "%" => Referent, Owned, [Use], LoadsWeak;
    StrongCopyUnmanagedValue "strong_copy_unmanaged_value" "%" => Referent, Owned, [Use], LoadsWeak;
    StrongCopyWeakValue "strong_copy_weak_value" "%" => Referent, Owned, [Use], LoadsWeak;
    StrongRetainUnowned "strong_retain_unowned" "[nonatomic] %" => Nothing, Plain, [UseUnowned], LoadsWeak, NonOssaOnly;
    UnownedRetain "unowned_retain" "[nonatomic] %" => Nothing, Plain, [UseUnowned], NonOssaOnly;
    UnownedRelease "unowned_release" "[nonatomic] %" => Nothing, Plain, [UseUnowned], Destroys, NonOssaOnly;
    UnownedCopyValue "unowned_copy_value" "%" => Wrap(Wrapper::Unowned), Owned, [Use];
    WeakCopyValue "weak_copy_value" "%" => Wrap(Wrapper::Weak), Owned, [Use];
    LoadWeak "load_weak" "[take] %" => Referent, Owned, [Source], LoadsWeak;
    StoreWeak "store_weak" "%- to [init] %" => Nothing, Plain, [Use, Destination], Transfers;
    LoadUnowned "load_unowned" "[take] %" => Referent, Owned, [Source], LoadsWeak;
    StoreUnowned "store_unowned" "%- to [init] %" => Nothing, Plain, [Use, Destination], Transfers;
    FixLifetime "fix_lifetime" "%" => Nothing, Plain, [Use];
    MarkDependence "mark_dependence" "[nonescaping|unresolved] % on %" => Same, Forwarded, [Forward, Escape] -> Marker;
    MarkDependenceAddr "mark_dependence_addr" "[nonescaping|unresolved] % on %" => Nothing, Plain, [Modify, Escape];
    IsUnique "is_unique" "%" => BuiltinType("Int1"), Plain, [Modify];
    BeginCowMutation "begin_cow_mutation" "[native] %" => FlagAndSame, Owned, [Destroy];
    EndCowMutation "end_cow_mutation" "[keep_unique] %" => Same, Owned, [Destroy];
    EndCowMutationAddr "end_cow_mutation_addr" "%" => Nothing, Plain, [Modify];
    IsEscapingClosure "is_escaping_closure" "[objc] %" => BuiltinType("Int1"), Plain, [Use];
    DestroyNotEscapedClosure "destroy_not_escaped_closure" "[objc] %" => BuiltinType("Int1"), Plain, [Destroy], Destroys;
    CopyBlock "copy_block" "%" => Same, Owned, [UseUnowned];
    CopyBlockWithoutEscaping "copy_block_without_escaping" "% withoutEscaping %" => Same, Owned, [UseUnowned, Give];

    // Literals
    FunctionRef "function_ref" "@ : $" => Written, Plain, [];
    DynamicFunctionRef "dynamic_function_ref" "@ : $" => Written, Plain, [];
    PrevDynamicFunctionRef "prev_dynamic_function_ref" "@ : $" => Written, Plain, [];
    GlobalAddr "global_addr" "@ : $ { depends_on %- }" => Written, Plain, [Trivial];
    GlobalValue "global_value" "[bare] @ : $" => Written, Plain, [];
    IntegerLiteral "integer_literal" "$ , L" => Written, Plain, [];
    FloatLiteral "float_literal" "$ , L" => Written, Plain, [];
    StringLiteral "string_literal" "W L" => BuiltinType("RawPointer"), Plain, [];
    BaseAddrForOffset "base_addr_for_offset" "$" => Written, Plain, [];
    HasSymbol "has_symbol" "#" => BuiltinType("Int1"), Plain, [];
    TypeValue "type_value" "$ for T" => Written, Plain, [];

    // Dynamic dispatch
    ClassMethod "class_method" "[] % , # : SIGNATURE , $" => Written, Plain, [Use], LooksUpMethod;
    SuperMethod "super_method" "[] % , # : SIGNATURE , $" => Written, Plain, [Use], LooksUpMethod;
    ObjCMethod "objc_method" "[] % , # : SIGNATURE , $" => Written, Plain, [UseUnowned], LooksUpMethod;
    ObjCSuperMethod "objc_super_method" "[] % , # : SIGNATURE , $" => Written, Plain, [UseUnowned], LooksUpMethod;
    WitnessMethod "witness_method" "[] $T , # { : SIGNATURE } { , % } : $" => Written, Plain, [Ignore];

    // Calls
    Apply "apply" "[nothrow|noasync] %- <> ~( %-* ) : $0" => Returned, Stated, [Passed], Calls;
    BeginApply "begin_apply" "[nothrow|noasync] %- <> ~( %-* ) : $0" => Yielded, Stated, [Passed], IntroducesBorrow, Calls;
    AbortApply "abort_apply" "%-" => Nothing, Plain, [EndScope], ClosesScope, Calls;
    EndApply "end_apply" "%- { as $ }" => Written, Stated, [EndScope], ClosesScope, Calls;
    PartialApply "partial_apply" "[callee_guaranteed|isolated_any|on_stack] %- <> ~( %-* ) : $0" => Closure, Owned, [Passed];
    Builtin "builtin" "L <> ~( %* ) : $" => Written, Stated, [Use];
    Thunk "thunk" "[] %- <> ~( ) : $0" => Untold, Owned, [Give];
    FunctionExtractIsolation "function_extract_isolation" "%" => Isolation, Guaranteed, [Extract];
    ImplicitActorToOpaqueIsolationCast "implicitactor_to_opaqueisolation_cast" "%" => Isolation, Guaranteed, [Extract];

    // Metatypes
    Metatype "metatype" "$" => Written, Plain, [];
    ValueMetatype "value_metatype" "$ , %" => Written, Plain, [Use];
    ExistentialMetatype "existential_metatype" "$ , %" => Written, Plain, [Use];
    ObjCProtocol "objc_protocol" "# : $" => Written, Unowned, [];

    // Values and aggregates
    RetainValue "retain_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned], OnObject, Copies, NonOssaOnly;
    RetainValueAddr "retain_value_addr" "[nonatomic] %" => Nothing, Plain, [Use], OnAddress, Copies;
    UnmanagedRetainValue "unmanaged_retain_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    ReleaseValue "release_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned], OnObject, Destroys, NonOssaOnly;
    ReleaseValueAddr "release_value_addr" "[nonatomic] %" => Nothing, Plain, [Use], OnAddress, Destroys;
    UnmanagedReleaseValue "unmanaged_release_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned], Destroys;
    AutoreleaseValue "autorelease_value" "[nonatomic] %" => Nothing, Plain, [Destroy], Destroys;
    UnmanagedAutoreleaseValue "unmanaged_autorelease_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned], Destroys;
    CopyValue "copy_value" "%" => Same, Owned, [UseUnowned] -> Copy, OnObject, Copies, OssaOnly;
    ExplicitCopyValue "explicit_copy_value" "%" => Same, Owned, [UseUnowned] -> Copy, OnObject, Copies;
    MoveValue "move_value" "[allows_diagnostics|lexical|pointer_escape|var_decl] %" => Same, Owned, [Destroy] -> Move, OnObject;
    DropDeinit "drop_deinit" "%" => Same, Owned, [Forward] -> Marker;
    DestroyValue "destroy_value" "[poison|dead_end] %" => Nothing, Plain, [Destroy], OnObject, Destroys, OssaOnly;
    Tuple "tuple" "{ $ ( %-* ) ; ( %* ) }" => Tuple, Forwarded, [Forward], Aggregates;
    TupleExtract "tuple_extract" "% , N" => Element, Guaranteed, [Extract] -> Element, OnObject;
    TupleElementAddr "tuple_element_addr" "% , N" => Element, Plain, [Forward] -> Element, OnAddress;
    DestructureTuple "destructure_tuple" "%" => Parts, Forwarded, [Forward], OnObject;
    Struct "struct" "$ ( %* )" => Written, Forwarded, [Forward], Aggregates;
    StructExtract "struct_extract" "% , #" => Field, Guaranteed, [Extract] -> Field, OnObject;
    StructElementAddr "struct_element_addr" "% , #" => Field, Plain, [Forward] -> Field, OnAddress;
    DestructureStruct "destructure_struct" "%" => Parts, Forwarded, [Forward], OnObject;
    Object "object" "$ ( %* )" => Written, Plain, [Use];
    Vector "vector" "( %* )" => Vector, Plain, [Use];
    VectorBaseAddr "vector_base_addr" "%" => ArrayElement, Plain, [Forward] -> Offset;
    RefElementAddr "ref_element_addr" "[immutable] % , #" => FieldAddress, Plain, [Interior] -> ClassField, OnObject;
    RefTailAddr "ref_tail_addr" "[immutable] % , $" => WrittenAddress, Plain, [Interior] -> Tail, OnObject;
    Keypath "keypath" "$ , RAW <> { ( %-* ) }" => Written, Owned, [Give];

    // Enums
    Enum "enum" "$ , # { , % }" => Written, Forwarded, [Forward], Aggregates;
    UncheckedEnumData "unchecked_enum_data" "% , #" => Payload, Forwarded, [Forward] -> Payload, OnObject;
    InitEnumDataAddr "init_enum_data_addr" "% , #" => Payload, Plain, [Forward] -> Payload, OnAddress, PreparesInit;
    InjectEnumAddr "inject_enum_addr" "% , #" => Nothing, Plain, [Init];
    UncheckedTakeEnumDataAddr "unchecked_take_enum_data_addr" "% , #" => Payload, Plain, [Forward] -> Payload, OnAddress, WritesMemory;
    UncheckedInPlaceEnumDataAddr "unchecked_inplace_enum_data_addr" "% , #" => Payload, Plain, [Forward] -> Payload, OnAddress;
    UncheckedBorrowEnumDataAddr "unchecked_borrow_enum_data_addr" "% , # in %" => Payload, Plain, [Escape];
    SelectEnum "select_enum" "% { , case # ~: %- }* { , default %- } : $" => Written, Plain, [Use, Trivial], OnObject;
    SelectEnumAddr "select_enum_addr" "% { , case # ~: %- }* { , default %- } : $" => Written, Plain, [Use, Trivial], OnAddress;

    // Existentials
    InitExistentialAddr "init_existential_addr" "% , $T" => LoweredAddress, Plain, [Forward] -> Existential, OnAddress, PreparesInit;
    InitExistentialValue "init_existential_value" "% , $T , $" => Written, Owned, [Give];
    InitExistentialRef "init_existential_ref" "% : $T , $" => Written, Forwarded, [Forward];
    InitExistentialMetatype "init_existential_metatype" "% , $" => Written, Plain, [Trivial];
    DeinitExistentialAddr "deinit_existential_addr" "%" => Nothing, Plain, [Trivial], OnAddress, Deallocates, WritesMemory;
    DeinitExistentialValue "deinit_existential_value" "%" => Nothing, Plain, [Give];
    OpenExistentialAddr "open_existential_addr" "W % to $" => Written, Plain, [Forward] -> Existential, OnAddress;
    OpenExistentialValue "open_existential_value" "% to $" => Written, Guaranteed, [Extract];
    OpenExistentialRef "open_existential_ref" "% to $" => Written, Forwarded, [Forward];
    OpenExistentialMetatype "open_existential_metatype" "% to $" => Written, Plain, [Trivial];
    OpenExistentialBox "open_existential_box" "% to $" => Written, Plain, [Interior];
    OpenExistentialBoxValue "open_existential_box_value" "% to $" => Written, Guaranteed, [Extract];

    // Blocks
    ProjectBlockStorage "project_block_storage" "%" => Unwrap, Plain, [Forward] -> Cast;
    InitBlockStorageHeader "init_block_storage_header" "% , invoke %- <> : $1 , type $" => Written, Unowned, [Escape, Trivial];

    // Packs
    PackLength "pack_length" "$T" => BuiltinType("Word"), Plain, [];
    ScalarPackIndex "scalar_pack_index" "N of $T" => BuiltinType("PackIndex"), Plain, [];
    PackPackIndex "pack_pack_index" "N , %- of $T" => BuiltinType("PackIndex"), Plain, [Trivial];
    DynamicPackIndex "dynamic_pack_index" "%- of $T" => BuiltinType("PackIndex"), Plain, [Trivial];
    OpenPackElement "open_pack_element" "%- of RAW at _ <> , shape $T , W UUID" => BuiltinType("SILToken"), Plain, [Trivial];
    PackElementGet "pack_element_get" "%- of % as $" => Written, Plain, [Trivial, Escape];
    PackElementSet "pack_element_set" "% into %- of %" => Nothing, Plain, [Escape, Trivial, Escape];
    TuplePackElementAddr "tuple_pack_element_addr" "%- of % as $" => Written, Plain, [Trivial, Escape];
    TuplePackExtract "tuple_pack_extract" "%- of % as $" => Written, Guaranteed, [Trivial, Extract];

    // Unchecked conversions
    Upcast "upcast" "% to $" => Written, Forwarded, [Forward] -> RefCast, KeepsBits;
    AddressToPointer "address_to_pointer" "[stack_protection] % to $" => Written, Plain, [Escape], OnAddress, KeepsBits;
    PointerToAddress "pointer_to_address" "% to [strict|invariant] $" => Written, Plain, [Trivial], OnObject, KeepsBits;
    UncheckedRefCast "unchecked_ref_cast" "% to $" => Written, Forwarded, [Forward] -> RefCast, OnObject, KeepsBits;
    UncheckedRefCastAddr "unchecked_ref_cast_addr" "T in % to T in %" => Nothing, Plain, [Take, Init], Transfers;
    UncheckedAddrCast "unchecked_addr_cast" "% to $" => Written, Plain, [Forward] -> Cast, OnAddress, KeepsBits;
    UncheckedTrivialBitCast "unchecked_trivial_bit_cast" "% to $" => Written, Plain, [Bits];
    UncheckedBitwiseCast "unchecked_bitwise_cast" "% to $" => Written, Unowned, [Escape];
    UncheckedValueCast "unchecked_value_cast" "% to $" => Written, Forwarded, [Forward];
    UncheckedOwnership "unchecked_ownership" "%" => Same, Forwarded, [Forward] -> Marker;
    UncheckedOwnershipConversion "unchecked_ownership_conversion" "% , OWNERSHIP to OWNERSHIP" => Same, Stated, [Escape], IntroducesBorrow;
    RefToRawPointer "ref_to_raw_pointer" "% to $" => Written, Plain, [Bits], KeepsBits;
    RawPointerToRef "raw_pointer_to_ref" "% to $" => Written, Unowned, [Trivial], KeepsBits;
    RefToUnowned "ref_to_unowned" "% to $" => Written, Unowned, [Escape];
    UnownedToRef "unowned_to_ref" "% to $" => Written, Unowned, [Escape], LoadsWeak;
    RefToUnmanaged "ref_to_unmanaged" "% to $" => Written, Plain, [Escape], KeepsBits;
    UnmanagedToRef "unmanaged_to_ref" "% to $" => Written, Unowned, [Trivial], LoadsWeak, KeepsBits;
    ConvertFunction "convert_function" "% to [without_actually_escaping] $" => Written, Forwarded, [Forward], ConvertsFunction, KeepsBits;
    ConvertEscapeToNoEscape "convert_escape_to_noescape" "[not_guaranteed] % to $" => Written, Owned, [Escape], ConvertsFunction;
    ThinToThickFunction "thin_to_thick_function" "% to $" => Written, Plain, [Trivial], ConvertsFunction;
    ClassifyBridgeObject "classify_bridge_object" "%" => TwoFlags, Plain, [Use];
    ValueToBridgeObject "value_to_bridge_object" "%" => BuiltinType("BridgeObject"), Unowned, [Bits];
    RefToBridgeObject "ref_to_bridge_object" "% , %" => BuiltinType("BridgeObject"), Forwarded, [Forward, Trivial];
    BridgeObjectToRef "bridge_object_to_ref" "% to $" => Written, Forwarded, [Forward];
    BridgeObjectToWord "bridge_object_to_word" "% to $" => Written, Plain, [Bits];
    ThickToObjCMetatype "thick_to_objc_metatype" "% to $" => Written, Plain, [Trivial];
    ObjCToThickMetatype "objc_to_thick_metatype" "% to $" => Written, Plain, [Trivial];
    ObjCMetatypeToObject "objc_metatype_to_object" "% to $" => Written, Owned, [Trivial];
    ObjCExistentialMetatypeToObject "objc_existential_metatype_to_object" "% to $" => Written, Owned, [Trivial];

    // Checked conversions and failure
    UnconditionalCheckedCast "unconditional_checked_cast" "[] % to T" => Lowered, Forwarded, [Forward];
    UnconditionalCheckedCastAddr "unconditional_checked_cast_addr" "[] T in % to T in %" => Nothing, Plain, [Take, Init], Transfers;
    CondFail "cond_fail" "% { , L }" => Nothing, Plain, [Trivial];

    // Noncopyable values
    MarkUnresolvedNonCopyableValue "mark_unresolved_non_copyable_value" "[strict|consumable_and_assignable|no_consume_or_assign|assignable_but_not_consumable|initable_but_not_consumable] %" => Same, Forwarded, [Forward] -> Marker, RawOnly;
    MarkUnresolvedReferenceBinding "mark_unresolved_reference_binding" "[] %" => Same, Forwarded, [Forward] -> Marker;
    CopyableToMoveOnlyWrapper "copyable_to_moveonlywrapper" "[owned|guaranteed] %" => Wrap(Wrapper::MoveOnly), Stated, [Forward] -> Marker;
    MoveOnlyWrapperToCopyable "moveonlywrapper_to_copyable" "[owned|guaranteed] %" => Unwrap, Stated, [Forward] -> Marker;
    CopyableToMoveOnlyWrapperAddr "copyable_to_moveonlywrapper_addr" "%" => Wrap(Wrapper::MoveOnly), Plain, [Forward] -> Marker;
    MoveOnlyWrapperToCopyableAddr "moveonlywrapper_to_copyable_addr" "%" => Unwrap, Plain, [Forward] -> Marker;
    MoveOnlyWrapperToCopyableBox "moveonlywrapper_to_copyable_box" "%" => UnwrapBox, Forwarded, [Forward] -> Marker;

    // Differentiation
    DifferentiableFunction "differentiable_function" "[] % { with_derivative '{ %* '} }" => Differentiable("reverse"), Forwarded, [Forward];
    LinearFunction "linear_function" "[] % { with_transpose % }" => Differentiable("_linear"), Forwarded, [Forward];
    DifferentiableFunctionExtract "differentiable_function_extract" "[] % { as $ }" => Extracted, Guaranteed, [Extract];
    LinearFunctionExtract "linear_function_extract" "[] %" => Extracted, Guaranteed, [Extract];
    DifferentiabilityWitnessFunction "differentiability_witness_function" "[] { RAW } @ : $ { as $ }" => Untold, Plain, [];

    // Terminators
    Unreachable "unreachable" "" => Terminator, Plain, [];
    Return "return" "%" => Terminator, Plain, [Passed], Exits;
    ReturnBorrow "return_borrow" "% from_scopes ( %* )" => Terminator, Plain, [Extract, EndScope], Exits;
    Throw "throw" "%" => Terminator, Plain, [Give], Exits;
    ThrowAddr "throw_addr" "" => Terminator, Plain, [], Exits;
    Yield "yield" "{ %1 ; ( %* ) } , resume B , unwind B" => Terminator, Plain, [Passed], Calls;
    Unwind "unwind" "" => Terminator, Plain, [], Exits;
    Branch "br" "B" => Terminator, Plain, [Phi];
    CondBranch "cond_br" "%- , B , B" => Terminator, Plain, [Trivial, Phi];
    SwitchValue "switch_value" "% { , case %- ~: B }* { , default B }" => Terminator, Plain, [Trivial];
    SwitchEnum "switch_enum" "% { , case # ~: B }* { , default B }" => Terminator, Forwarded, [Forward], OnObject;
    SwitchEnumAddr "switch_enum_addr" "% { , case # ~: B }* { , default B }" => Terminator, Plain, [Use], OnAddress;
    DynamicMethodBranch "dynamic_method_br" "% , # , B , B" => Terminator, Plain, [Use];
    CheckedCastBranch "checked_cast_br" "[exact] { T in } % to T , B , B" => Terminator, Forwarded, [Forward];
    CheckedCastAddrBranch "checked_cast_addr_br" "[] W T in % to T in % , B , B" => Terminator, Plain, [Source, Init], Transfers;
    TryApply "try_apply" "[noasync] %- <> ~( %-* ) : $0 , normal B , error B" => Terminator, Stated, [Passed], Calls;
    AwaitAsyncContinuation "await_async_continuation" "% , resume B { , error B }" => Terminator, Plain, [Trivial], Synchronizes;
}
