//! Machine code as plain data.

use cranelift_codegen::binemit::Reloc;

/// The bytes of one function, with the places in them that name something else.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Code {
    /// The function's symbol.
    pub name: Box<str>,
    /// Its instructions.
    pub bytes: Box<[u8]>,
    /// What their address must be a multiple of.
    pub alignment: u32,
    /// What a linker fills in.
    pub relocations: Box<[Relocation]>,
}

/// A place in machine code that holds an address, or the distance to one.
#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Relocation {
    /// Where it is in the function.
    pub offset: u32,
    /// What it names.
    pub target: Symbol,
    /// What is added to the target's address.
    pub addend: i64,
    pub(crate) kind: Reloc,
}

/// What machine code can name.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Symbol {
    /// A function of the program or of its runtime, or else one of C.
    Function(Box<str>),
    /// A function of the C library, even if the program has one with this name.
    Library(Box<str>),
    /// A global, metadata, or the offset of a slot.
    Data(Box<str>),
    /// Constant bytes, which are followed by a zero.
    Text(Box<[u8]>),
}
