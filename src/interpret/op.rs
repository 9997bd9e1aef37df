//! The form in which a function is run: a step for each instruction, with a register for each
//! value, and with types worked out to offsets and layouts.

use std::sync::Arc;

use super::arithmetic::Arithmetic;
use super::bits::Span;
use super::layout::{Class, Field, Layout, Tag};
use super::link::{GenericArgs, Symbol};
use super::stop::Fault;
use crate::ir::{Method, Name, Origin, Ty};

/// The index of a value, or of a register after those that holds an opened type.
pub(super) type Register = u32;

/// A function with arguments for its generic parameters.
#[derive(PartialEq, Eq, Debug)]
pub(super) struct Routine {
    /// The function that its origins refer to.
    pub source: Name,
    pub args: GenericArgs,
    /// By the index of the instruction.
    pub steps: Box<[Step]>,
    pub params: Box<[Register]>,
    pub registers: u32,
    /// The register for the class that `Self` is, and whether `self` is a metatype.
    pub dynamic_self: Option<(Register, bool)>,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) struct Step {
    pub op: Op,
    /// The register of the first result. Those of the others follow it.
    pub result: Register,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Operand {
    pub register: Register,
    /// Whether the use ends the value's lifetime or borrow scope.
    pub is_last: bool,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum Op {
    Nothing,
    /// An instruction that cannot be run is an error only once it is reached.
    Fail(Box<Fault>),
    /// One that needs the opened type in this register is prepared when that is known.
    Deferred(Register),
    Value(ValueOp),
    Memory(MemoryOp),
    Object(ObjectOp),
    Control(ControlOp),
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum ValueOp {
    Constant([u8; 16]),
    String(Box<[u8]>),
    Function(Symbol),
    Metatype(Ty),
    /// The same bits under another name or type.
    Forward(Operand),
    /// Only needs the value to be alive.
    Use(Operand),
    Aggregate {
        size: u32,
        parts: Box<[(Operand, Span)]>,
        tag: Option<(Span, u32)>,
    },
    Extract(Operand, Span),
    Destructure(Operand, Arc<Layout>),
    Payload(Subject, u32),
    Select(Subject, Box<Arms<Operand>>),
    Copy {
        value: Operand,
        layout: Arc<Layout>,
        has_result: bool,
    },
    Destroy(Operand, Arc<Layout>, Deinit),
    Unary(Arithmetic, Operand),
    Binary(Arithmetic, [Operand; 2]),
}

/// Whether a destroy calls the `deinit` of the value itself. After `drop_deinit` it does not.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Deinit {
    Runs,
    Dropped,
}

/// An enum, or its address.
#[derive(PartialEq, Eq, Debug)]
pub(super) struct Subject {
    pub operand: Operand,
    pub is_address: bool,
    pub tag: Tag,
    pub layout: Arc<Layout>,
}

/// What each case of an enum leads to.
#[derive(PartialEq, Eq, Debug)]
pub(super) struct Arms<T> {
    /// In the order of the cases.
    pub cases: Box<[(u32, T)]>,
    pub default: Option<T>,
}

/// What becomes of a value in memory that is read.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Read {
    Borrow,
    Copy,
    Take,
}

/// Whether a write destroys what the memory held.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Write {
    Init,
    Assign,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum MemoryOp {
    AllocStack(u32),
    DeallocStack(Operand),
    Global(Name, u32),
    AllocRaw(Operand),
    DeallocRaw(Operand),
    Offset(Operand, u32),
    /// The width of the index is in bits.
    Index {
        base: Operand,
        index: Operand,
        width: u32,
        stride: u32,
    },
    Load(Operand, Arc<Layout>, Read),
    Store {
        value: Operand,
        address: Operand,
        layout: Arc<Layout>,
        write: Write,
    },
    /// Its result is the address.
    StoreBorrow {
        value: Operand,
        address: Operand,
        size: u32,
    },
    /// Each element is a value, or else an address that is taken from.
    StoreElements {
        address: Operand,
        elements: Box<[(Operand, bool, Field)]>,
        write: Write,
    },
    Transfer {
        from: Operand,
        to: Operand,
        layout: Arc<Layout>,
        read: Read,
        write: Write,
    },
    TransferArray {
        operands: [Operand; 3],
        layout: Arc<Layout>,
        read: Read,
        write: Write,
    },
    /// To, from and the number of bytes.
    CopyBytes([Operand; 3]),
    /// To, the byte and the number of bytes.
    SetBytes([Operand; 3]),
    Destroy(Operand, Arc<Layout>, Deinit),
    DestroyArray([Operand; 2], Arc<Layout>),
    /// The memory counts as uninitialized from here on.
    Forget(Operand, Arc<Layout>),
    InjectTag(Operand, Span, u32),
    BeginAccess {
        address: Operand,
        is_read: bool,
        is_instant: bool,
    },
    EndAccess(Operand),
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum ObjectOp {
    AllocRef(Arc<Class>),
    AllocRefDynamic(Operand),
    /// The layout of a box's fields.
    AllocBox(Arc<Layout>),
    /// An existential's container, with its formal type. It is also written to the address, if any.
    AllocContainer(Ty, Arc<Layout>, Option<Operand>),
    /// The same, with a value for it.
    Erase(Ty, Arc<Layout>, Operand),
    Open(Opening, Operand, Register),
    /// Frees an object, a box or a container, and destroys nothing.
    Dealloc(Operand),
    /// The same for the container of an existential in memory.
    DeallocContainer(Operand),
    DeallocPartial([Operand; 2]),
    DeallocClosure(Operand),
    Project(Operand, u32),
    /// The operand is the address of a reference.
    IsUnique(Operand),
    BeginMutation(Operand),
    /// The metatype of an object, or of what a container holds. The flag is for an address.
    DynamicType(Operand, bool),
    /// The flag is for a receiver that is a metatype.
    Method(Operand, bool, Method),
    Closure(Box<Closure>),
    /// A closure that may not escape. Where no count is kept of it, it is marked so.
    NoEscape {
        closure: Operand,
        is_counted: bool,
    },
}

/// The kinds of existential.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Opening {
    Address { is_mutable: bool },
    Value,
    Reference,
    Metatype,
    Box,
}

/// A `partial_apply`.
#[derive(PartialEq, Eq, Debug)]
pub(super) struct Closure {
    pub args: GenericArgs,
    /// The callee, and then the arguments. Each has a field of the context.
    pub captures: Box<[(Operand, Capture)]>,
    pub context: Layout,
    /// Whether the context owns its fields. One on the stack borrows them.
    pub is_owning: bool,
    /// One on the stack has no count in a function without ownership.
    pub is_counted: bool,
}

/// How a field of a context is passed to the callee.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Capture {
    /// The operand is an address whose value has moved into the context.
    pub is_indirect: bool,
    /// The callee consumes it, so each call gets a copy.
    pub is_consumed: bool,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) enum ControlOp {
    Jump(Edge),
    Branch(Operand, Box<[Edge; 2]>),
    Switch(Subject, Box<Arms<Landing>>),
    SwitchValue(Operand, Box<[(Operand, Landing)]>, Option<Landing>),
    /// To a class. Without landings, a failure traps.
    Cast {
        object: Operand,
        class: Ty,
        is_exact: bool,
        landings: Option<Box<[Landing; 2]>>,
    },
    Call(Box<Call>),
    Once {
        token: Operand,
        initializer: Operand,
        context: Option<Operand>,
    },
    Return(Option<Operand>),
    Throw(Option<Operand>),
    /// The steps at which it resumes and unwinds.
    Yield(Box<[Operand]>, [u32; 2]),
    Resume {
        token: Operand,
        is_abort: bool,
        has_result: bool,
    },
    /// The message is a text, or is behind a pointer.
    FailIf(Operand, Result<Box<str>, Operand>),
}

#[derive(PartialEq, Eq, Debug)]
pub(super) struct Edge {
    pub step: u32,
    pub args: Box<[(Operand, Register)]>,
}

/// The start of a block, with its parameter if it has one.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Landing {
    pub step: u32,
    pub param: Option<Register>,
}

#[derive(PartialEq, Eq, Debug)]
pub(super) struct Call {
    pub callee: Operand,
    pub generic_args: GenericArgs,
    pub args: Box<[Operand]>,
    /// Whether the callee is `@callee_owned`.
    pub consumes_callee: bool,
    pub continuation: Continuation,
}

/// What a caller does with what its callee hands back.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Continuation {
    Discard,
    Result(Register),
    Try {
        normal: Landing,
        error: Landing,
    },
    /// The first register of the yielded values, and their number. That of the token follows them.
    Yields(Register, u32),
}
