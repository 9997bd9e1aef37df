//! The rows: name, syntax `=>` result types, result ownership, operand roles.

use super::Gives::*;
use super::Results::*;
use super::Role::*;
use super::Row;
use crate::ir::Wrapper;

macro_rules! opcodes {
    ($($opcode:ident $name:literal $syntax:literal => $results:expr, $gives:expr, $roles:expr;)*) => {
        /// The kind of an instruction. Swift's `docs/SIL/Instructions.md` says what each does.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $name, "`")] $opcode,)*
        }

        impl Opcode {
            pub(crate) const ALL: &[Opcode] = &[$(Opcode::$opcode),*];
        }

        pub(super) static ROWS: &[Row] = &[
            $(Row { name: $name, syntax: $syntax, results: $results, gives: $gives, roles: &$roles },)*
        ];
    };
}

opcodes! {
    // Allocation
    AllocStack "alloc_stack" "[dynamic_lifetime|lexical|var_decl|moveable_value_debuginfo] $ VAR" => WrittenAddress, Plain, [];
    AllocVector "alloc_vector" "$ , %" => WrittenAddress, Plain, [Trivial];
    AllocPack "alloc_pack" "$" => WrittenAddress, Plain, [];
    AllocPackMetadata "alloc_pack_metadata" "$" => WrittenAddress, Plain, [];
    AllocRef "alloc_ref" "[bare|objc|stack] { [ tail_elems $ * % ] }* $" => Written, Owned, [Trivial];
    AllocRefDynamic "alloc_ref_dynamic" "[objc|stack] { [ tail_elems $ * % ] }* % , $" => Written, Owned, [Trivial];
    AllocBox "alloc_box" "[dynamic_lifetime|reflection|pointer_escape|moveable_value_debuginfo] $ VAR" => Written, Owned, [];
    AllocExistentialBox "alloc_existential_box" "$ , $T" => First, Owned, [];
    AllocGlobal "alloc_global" "@" => Nothing, Plain, [];
    DeallocStack "dealloc_stack" "%" => Nothing, Plain, [Trivial];
    DeallocPack "dealloc_pack" "%" => Nothing, Plain, [Trivial];
    DeallocPackMetadata "dealloc_pack_metadata" "%" => Nothing, Plain, [Trivial];
    DeallocStackRef "dealloc_stack_ref" "%" => Nothing, Plain, [Ignore];
    DeallocBox "dealloc_box" "[dead_end] %" => Nothing, Plain, [Destroy];
    DeallocExistentialBox "dealloc_existential_box" "% , $T" => Nothing, Plain, [Destroy];
    DeallocRef "dealloc_ref" "[stack] %" => Nothing, Plain, [Destroy];
    DeallocPartialRef "dealloc_partial_ref" "% , %" => Nothing, Plain, [Destroy, Trivial];
    ProjectBox "project_box" "% , N" => BoxField, Plain, [Escape];
    ProjectExistentialBox "project_existential_box" "$ in %" => LoweredAddress, Plain, [Escape];
    GetAsyncContinuation "get_async_continuation" "[throws] T" => BuiltinType("RawUnsafeContinuation"), Plain, [];
    GetAsyncContinuationAddr "get_async_continuation_addr" "[throws] T , %" => BuiltinType("RawUnsafeContinuation"), Plain, [Init];
    HopToExecutor "hop_to_executor" "[] %" => Nothing, Plain, [Use];
    ExtractExecutor "extract_executor" "%" => BuiltinType("Executor"), Plain, [Escape];

    // Debugging, testing and profiling
    DebugValue "debug_value" "[poison|moveable_value_debuginfo|trace] % VAR" => Nothing, Plain, [UseUnowned];
    DebugStep "debug_step" "" => Nothing, Plain, [];
    SpecifyTest "specify_test" "L" => Nothing, Plain, [];
    IncrementProfilerCounter "increment_profiler_counter" "N , L , num_counters N , hash L" => Nothing, Plain, [];
    IgnoredUse "ignored_use" "%" => Nothing, Plain, [Use];
    EndFormalScope "end_formal_scope" "%" => Nothing, Plain, [Ignore];
    MergeIsolationRegion "merge_isolation_region" "%*" => Nothing, Plain, [Use];

    // Memory
    Load "load" "[take|copy|trivial] %" => Loaded, Stated, [Source];
    Store "store" "%- to [init|assign|trivial] %" => Nothing, Plain, [Destroy, Destination];
    LoadBorrow "load_borrow" "[unchecked] %" => Loaded, Guaranteed, [Use];
    StoreBorrow "store_borrow" "%- to %" => SameAsLast, Plain, [Borrow, Init];
    BeginBorrow "begin_borrow" "[lexical|pointer_escape|var_decl|fixed] %" => Same, Guaranteed, [Borrow];
    BorrowedFrom "borrowed" "% from ( %* )" => Same, Guaranteed, [Extract, Borrow];
    EndBorrow "end_borrow" "%" => Nothing, Plain, [EndScope];
    EndLifetime "end_lifetime" "%" => Nothing, Plain, [Destroy];
    ExtendLifetime "extend_lifetime" "%" => Nothing, Plain, [Use];
    Assign "assign" "%- to [init|reassign|reinit] %" => Nothing, Plain, [Destroy, Assign];
    AssignByWrapper "assign_by_wrapper" "% to [init|assign|assign_wrapped_value] % , init % , set %" => Nothing, Plain, [Destroy, Assign, Use];
    AssignOrInit "assign_or_init" "[init|set] # , W % , value % , init % , set %" => Nothing, Plain, [Use, Destroy, Use];
    MarkUninitialized "mark_uninitialized" "[var|rootself|crossmodulerootself|derivedself|derivedselfonly|delegatingself|delegatingselfallocated|out] %" => Same, Owned, [Forward];
    MarkFunctionEscape "mark_function_escape" "%*" => Nothing, Plain, [Trivial];
    CopyAddr "copy_addr" "[take] %- to [init] %" => Nothing, Plain, [Source, Destination];
    ExplicitCopyAddr "explicit_copy_addr" "[take] %- to [init] %" => Nothing, Plain, [Source, Destination];
    MarkUnresolvedMoveAddr "mark_unresolved_move_addr" "%- to %" => Nothing, Plain, [Use, Init];
    DestroyAddr "destroy_addr" "%" => Nothing, Plain, [Take];
    TupleAddrConstructor "tuple_addr_constructor" "[init|assign] % with ( %* )" => Nothing, Plain, [Destination, Destroy];
    IndexAddr "index_addr" "[stack_protection] % , %" => Same, Plain, [Forward, Trivial];
    TailAddr "tail_addr" "% , % , $" => WrittenAddress, Plain, [Forward, Trivial];
    IndexRawPointer "index_raw_pointer" "% , %" => Same, Plain, [Trivial];
    BindMemory "bind_memory" "% , % to $" => BuiltinType("Word"), Plain, [Trivial];
    RebindMemory "rebind_memory" "% to %" => BuiltinType("Word"), Plain, [Trivial];
    BeginAccess "begin_access" "[init|read|modify|deinit|static|dynamic|unknown|unsafe|signed|no_nested_conflict|builtin] %" => Same, Plain, [Forward];
    EndAccess "end_access" "[abort] %" => Nothing, Plain, [Trivial];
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
    StrongRetain "strong_retain" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    StrongRelease "strong_release" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    BeginDeallocRef "begin_dealloc_ref" "% of %" => Same, Owned, [Destroy, Ignore];
    EndInitLetRef "end_init_let_ref" "%" => Same, Owned, [Destroy];
    StrongCopyUnownedValue "strong_copy_unowned_value" "%" => Referent, Owned, [Use];
    StrongCopyUnmanagedValue "strong_copy_unmanaged_value" "%" => Referent, Owned, [Use];
    StrongCopyWeakValue "strong_copy_weak_value" "%" => Referent, Owned, [Use];
    StrongRetainUnowned "strong_retain_unowned" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    UnownedRetain "unowned_retain" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    UnownedRelease "unowned_release" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    UnownedCopyValue "unowned_copy_value" "%" => Wrap(Wrapper::Unowned), Owned, [Use];
    WeakCopyValue "weak_copy_value" "%" => Wrap(Wrapper::Weak), Owned, [Use];
    LoadWeak "load_weak" "[take] %" => Referent, Owned, [Source];
    StoreWeak "store_weak" "%- to [init] %" => Nothing, Plain, [Use, Destination];
    LoadUnowned "load_unowned" "[take] %" => Referent, Owned, [Source];
    StoreUnowned "store_unowned" "%- to [init] %" => Nothing, Plain, [Use, Destination];
    FixLifetime "fix_lifetime" "%" => Nothing, Plain, [Use];
    MarkDependence "mark_dependence" "[nonescaping|unresolved] % on %" => Same, Forwarded, [Forward, Escape];
    MarkDependenceAddr "mark_dependence_addr" "[nonescaping|unresolved] % on %" => Nothing, Plain, [Modify, Escape];
    IsUnique "is_unique" "%" => BuiltinType("Int1"), Plain, [Modify];
    BeginCowMutation "begin_cow_mutation" "[native] %" => FlagAndSame, Owned, [Destroy];
    EndCowMutation "end_cow_mutation" "[keep_unique] %" => Same, Owned, [Destroy];
    EndCowMutationAddr "end_cow_mutation_addr" "%" => Nothing, Plain, [Modify];
    IsEscapingClosure "is_escaping_closure" "[objc] %" => BuiltinType("Int1"), Plain, [Use];
    DestroyNotEscapedClosure "destroy_not_escaped_closure" "[objc] %" => BuiltinType("Int1"), Plain, [Destroy];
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
    ClassMethod "class_method" "[] % , # : SIGNATURE , $" => Written, Plain, [Use];
    SuperMethod "super_method" "[] % , # : SIGNATURE , $" => Written, Plain, [Use];
    ObjCMethod "objc_method" "[] % , # : SIGNATURE , $" => Written, Plain, [UseUnowned];
    ObjCSuperMethod "objc_super_method" "[] % , # : SIGNATURE , $" => Written, Plain, [UseUnowned];
    WitnessMethod "witness_method" "[] $T , # { : SIGNATURE } { , % } : $" => Written, Plain, [Ignore];

    // Calls
    Apply "apply" "[nothrow|noasync] %- <> ~( %-* ) : $0" => Returned, Stated, [Passed];
    BeginApply "begin_apply" "[nothrow|noasync] %- <> ~( %-* ) : $0" => Yielded, Stated, [Passed];
    AbortApply "abort_apply" "%-" => Nothing, Plain, [EndScope];
    EndApply "end_apply" "%- { as $ }" => Written, Plain, [EndScope];
    PartialApply "partial_apply" "[callee_guaranteed|isolated_any|on_stack] %- <> ~( %-* ) : $0" => Closure, Owned, [Passed];
    Builtin "builtin" "L <> ~( %* ) : $" => Written, Stated, [Use];
    Thunk "thunk" "[] %- <> ~( ) : $0" => Untold, Plain, [Trivial];
    FunctionExtractIsolation "function_extract_isolation" "%" => Isolation, Guaranteed, [Extract];
    ImplicitActorToOpaqueIsolationCast "implicitactor_to_opaqueisolation_cast" "%" => Isolation, Guaranteed, [Extract];

    // Metatypes
    Metatype "metatype" "$" => Written, Plain, [];
    ValueMetatype "value_metatype" "$ , %" => Written, Plain, [Use];
    ExistentialMetatype "existential_metatype" "$ , %" => Written, Plain, [Use];
    ObjCProtocol "objc_protocol" "# : $" => Written, Unowned, [];

    // Values and aggregates
    RetainValue "retain_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    RetainValueAddr "retain_value_addr" "[nonatomic] %" => Nothing, Plain, [Use];
    UnmanagedRetainValue "unmanaged_retain_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    ReleaseValue "release_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    ReleaseValueAddr "release_value_addr" "[nonatomic] %" => Nothing, Plain, [Use];
    UnmanagedReleaseValue "unmanaged_release_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    AutoreleaseValue "autorelease_value" "[nonatomic] %" => Nothing, Plain, [Destroy];
    UnmanagedAutoreleaseValue "unmanaged_autorelease_value" "[nonatomic] %" => Nothing, Plain, [UseUnowned];
    CopyValue "copy_value" "%" => Same, Owned, [UseUnowned];
    ExplicitCopyValue "explicit_copy_value" "%" => Same, Owned, [UseUnowned];
    MoveValue "move_value" "[allows_diagnostics|lexical|pointer_escape|var_decl] %" => Same, Owned, [Destroy];
    DropDeinit "drop_deinit" "%" => Same, Owned, [Forward];
    DestroyValue "destroy_value" "[poison|dead_end] %" => Nothing, Plain, [Destroy];
    Tuple "tuple" "{ $ ( %-* ) ; ( %* ) }" => Tuple, Forwarded, [Forward];
    TupleExtract "tuple_extract" "% , N" => Element, Guaranteed, [Extract];
    TupleElementAddr "tuple_element_addr" "% , N" => Element, Plain, [Forward];
    DestructureTuple "destructure_tuple" "%" => Parts, Forwarded, [Forward];
    Struct "struct" "$ ( %* )" => Written, Forwarded, [Forward];
    StructExtract "struct_extract" "% , #" => Field, Guaranteed, [Extract];
    StructElementAddr "struct_element_addr" "% , #" => Field, Plain, [Forward];
    DestructureStruct "destructure_struct" "%" => Parts, Forwarded, [Forward];
    Object "object" "$ ( %* )" => Written, Plain, [Use];
    Vector "vector" "( %* )" => Vector, Plain, [Use];
    VectorBaseAddr "vector_base_addr" "%" => ArrayElement, Plain, [Forward];
    RefElementAddr "ref_element_addr" "[immutable] % , #" => FieldAddress, Plain, [Interior];
    RefTailAddr "ref_tail_addr" "[immutable] % , $" => WrittenAddress, Plain, [Interior];
    Keypath "keypath" "$ , RAW <> { ( %-* ) }" => Written, Owned, [Give];

    // Enums
    Enum "enum" "$ , # { , % }" => Written, Forwarded, [Forward];
    UncheckedEnumData "unchecked_enum_data" "% , #" => Payload, Forwarded, [Forward];
    InitEnumDataAddr "init_enum_data_addr" "% , #" => Payload, Plain, [Forward];
    InjectEnumAddr "inject_enum_addr" "% , #" => Nothing, Plain, [Init];
    UncheckedTakeEnumDataAddr "unchecked_take_enum_data_addr" "% , #" => Payload, Plain, [Forward];
    UncheckedInPlaceEnumDataAddr "unchecked_inplace_enum_data_addr" "% , #" => Payload, Plain, [Forward];
    UncheckedBorrowEnumDataAddr "unchecked_borrow_enum_data_addr" "% , # in %" => Payload, Plain, [Escape];
    SelectEnum "select_enum" "% { , case # ~: %- }* { , default %- } : $" => Written, Plain, [Use, Trivial];
    SelectEnumAddr "select_enum_addr" "% { , case # ~: %- }* { , default %- } : $" => Written, Plain, [Use, Trivial];

    // Existentials
    InitExistentialAddr "init_existential_addr" "% , $T" => LoweredAddress, Plain, [Forward];
    InitExistentialValue "init_existential_value" "% , $T , $" => Written, Owned, [Give];
    InitExistentialRef "init_existential_ref" "% : $T , $" => Written, Forwarded, [Forward];
    InitExistentialMetatype "init_existential_metatype" "% , $" => Written, Plain, [Trivial];
    DeinitExistentialAddr "deinit_existential_addr" "%" => Nothing, Plain, [Trivial];
    DeinitExistentialValue "deinit_existential_value" "%" => Nothing, Plain, [Give];
    OpenExistentialAddr "open_existential_addr" "W % to $" => Written, Plain, [Forward];
    OpenExistentialValue "open_existential_value" "% to $" => Written, Guaranteed, [Extract];
    OpenExistentialRef "open_existential_ref" "% to $" => Written, Forwarded, [Forward];
    OpenExistentialMetatype "open_existential_metatype" "% to $" => Written, Plain, [Trivial];
    OpenExistentialBox "open_existential_box" "% to $" => Written, Plain, [Interior];
    OpenExistentialBoxValue "open_existential_box_value" "% to $" => Written, Guaranteed, [Extract];

    // Blocks
    ProjectBlockStorage "project_block_storage" "%" => Unwrap, Plain, [Forward];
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
    Upcast "upcast" "% to $" => Written, Forwarded, [Forward];
    AddressToPointer "address_to_pointer" "[stack_protection] % to $" => Written, Plain, [Escape];
    PointerToAddress "pointer_to_address" "% to [strict|invariant] $" => Written, Plain, [Trivial];
    UncheckedRefCast "unchecked_ref_cast" "% to $" => Written, Forwarded, [Forward];
    UncheckedRefCastAddr "unchecked_ref_cast_addr" "T in % to T in %" => Nothing, Plain, [Take, Init];
    UncheckedAddrCast "unchecked_addr_cast" "% to $" => Written, Plain, [Forward];
    UncheckedTrivialBitCast "unchecked_trivial_bit_cast" "% to $" => Written, Plain, [Bits];
    UncheckedBitwiseCast "unchecked_bitwise_cast" "% to $" => Written, Unowned, [Escape];
    UncheckedValueCast "unchecked_value_cast" "% to $" => Written, Forwarded, [Forward];
    UncheckedOwnership "unchecked_ownership" "%" => Same, Forwarded, [Forward];
    UncheckedOwnershipConversion "unchecked_ownership_conversion" "% , OWNERSHIP to OWNERSHIP" => Same, Stated, [Escape];
    RefToRawPointer "ref_to_raw_pointer" "% to $" => Written, Plain, [Bits];
    RawPointerToRef "raw_pointer_to_ref" "% to $" => Written, Unowned, [Trivial];
    RefToUnowned "ref_to_unowned" "% to $" => Written, Unowned, [Escape];
    UnownedToRef "unowned_to_ref" "% to $" => Written, Unowned, [Escape];
    RefToUnmanaged "ref_to_unmanaged" "% to $" => Written, Plain, [Escape];
    UnmanagedToRef "unmanaged_to_ref" "% to $" => Written, Unowned, [Trivial];
    ConvertFunction "convert_function" "% to [without_actually_escaping] $" => Written, Forwarded, [Forward];
    ConvertEscapeToNoEscape "convert_escape_to_noescape" "[not_guaranteed] % to $" => Written, Owned, [Escape];
    ThinToThickFunction "thin_to_thick_function" "% to $" => Written, Plain, [Trivial];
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
    UnconditionalCheckedCastAddr "unconditional_checked_cast_addr" "[] T in % to T in %" => Nothing, Plain, [Take, Init];
    CondFail "cond_fail" "% { , L }" => Nothing, Plain, [Trivial];

    // Noncopyable values
    MarkUnresolvedNonCopyableValue "mark_unresolved_non_copyable_value" "[strict|consumable_and_assignable|no_consume_or_assign|assignable_but_not_consumable|initable_but_not_consumable] %" => Same, Forwarded, [Forward];
    MarkUnresolvedReferenceBinding "mark_unresolved_reference_binding" "[] %" => Same, Forwarded, [Forward];
    CopyableToMoveOnlyWrapper "copyable_to_moveonlywrapper" "[owned|guaranteed] %" => Wrap(Wrapper::MoveOnly), Stated, [Forward];
    MoveOnlyWrapperToCopyable "moveonlywrapper_to_copyable" "[owned|guaranteed] %" => Unwrap, Stated, [Forward];
    CopyableToMoveOnlyWrapperAddr "copyable_to_moveonlywrapper_addr" "%" => Wrap(Wrapper::MoveOnly), Plain, [Forward];
    MoveOnlyWrapperToCopyableAddr "moveonlywrapper_to_copyable_addr" "%" => Unwrap, Plain, [Forward];
    MoveOnlyWrapperToCopyableBox "moveonlywrapper_to_copyable_box" "%" => UnwrapBox, Forwarded, [Forward];

    // Differentiation
    DifferentiableFunction "differentiable_function" "[] % { with_derivative '{ %* '} }" => Differentiable("reverse"), Forwarded, [Forward];
    LinearFunction "linear_function" "[] % { with_transpose % }" => Differentiable("_linear"), Forwarded, [Forward];
    DifferentiableFunctionExtract "differentiable_function_extract" "[] % { as $ }" => Extracted, Guaranteed, [Extract];
    LinearFunctionExtract "linear_function_extract" "[] %" => Extracted, Guaranteed, [Extract];
    DifferentiabilityWitnessFunction "differentiability_witness_function" "[] { RAW } @ : $ { as $ }" => Untold, Plain, [];

    // Terminators
    Unreachable "unreachable" "" => Terminator, Plain, [];
    Return "return" "%" => Terminator, Plain, [Passed];
    ReturnBorrow "return_borrow" "% from_scopes ( %* )" => Terminator, Plain, [Extract, EndScope];
    Throw "throw" "%" => Terminator, Plain, [Give];
    ThrowAddr "throw_addr" "" => Terminator, Plain, [];
    Yield "yield" "{ %1 ; ( %* ) } , resume B , unwind B" => Terminator, Plain, [Passed];
    Unwind "unwind" "" => Terminator, Plain, [];
    Branch "br" "B" => Terminator, Plain, [Phi];
    CondBranch "cond_br" "%- , B , B" => Terminator, Plain, [Trivial, Phi];
    SwitchValue "switch_value" "% { , case %- ~: B }* { , default B }" => Terminator, Plain, [Trivial];
    SwitchEnum "switch_enum" "% { , case # ~: B }* { , default B }" => Terminator, Forwarded, [Forward];
    SwitchEnumAddr "switch_enum_addr" "% { , case # ~: B }* { , default B }" => Terminator, Plain, [Use];
    DynamicMethodBranch "dynamic_method_br" "% , # , B , B" => Terminator, Plain, [Use];
    CheckedCastBranch "checked_cast_br" "[exact] { T in } % to T , B , B" => Terminator, Forwarded, [Forward];
    CheckedCastAddrBranch "checked_cast_addr_br" "[] W T in % to T in % , B , B" => Terminator, Plain, [Source, Init];
    TryApply "try_apply" "[noasync] %- <> ~( %-* ) : $0 , normal B , error B" => Terminator, Stated, [Passed];
    AwaitAsyncContinuation "await_async_continuation" "% , resume B { , error B }" => Terminator, Plain, [Trivial];
}
