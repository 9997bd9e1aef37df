//! The intermediate representation: SIL's types, declarations, instructions and functions.
//!
//! Invariant: nothing here knows about text positions, analyses or passes. A [`Body`] is immutable;
//! an [`Editor`] makes the next version of it.

mod body;
mod builder;
pub(crate) mod builtin;
mod call;
pub mod dispatch;
mod editor;
#[expect(missing_docs, reason = "salsa generates constructors without any")]
mod function;
mod immediate_list;
mod infer;
mod inst;
mod instance;
pub mod layout;
pub(crate) mod mangling;
mod name;
pub(crate) mod opcode;
mod operand_list;
pub(crate) mod stored;
mod tables;
mod types;
mod value;
pub mod view;

pub(crate) use body::id;
pub use body::{
    Block, BlockId, BlockMap, Body, Ids, InstId, InstMap, Origin, ValueId, ValueMap, index,
};
pub use builder::{Builder, Local, Matching, Mutability, Operand, Passing, Scope, Signature};
pub(crate) use builder::{deallocator, deallocator_named};
pub use builtin::BuiltinKind;
pub use call::{Argument, Call};
pub use editor::{Cursor, Editor};
pub use function::{Function, Global, Header, Specialization, Stage};
pub(crate) use immediate_list::ImmediateList;
pub(crate) use infer::{operand_types, result_types};
pub use inst::{Immediate, Inst, Target, Transfer, Variable};
pub use instance::Instance;
pub(crate) use instance::{Closure, Glue, Template, with_arguments};
pub use name::Name;
pub(crate) use name::{NameId, quoted};
pub use opcode::{Flag, Flags, Opcode, Projection, Trait};
pub(crate) use operand_list::OperandList;
pub use tables::{Method, TableEntry, VTable, WitnessTable};
pub use types::*;
pub use value::{Ownership, ParamAttributes, Value, ValueDef};
