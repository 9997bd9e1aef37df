//! Machine code as plain data.

use cranelift_codegen::binemit::Reloc;
use serde::{Deserialize, Serialize};

/// The bytes of one function, with the places in them that name something else.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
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
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Relocation {
    /// Where it is in the function.
    pub offset: u32,
    /// What it names.
    pub target: Symbol,
    /// What is added to the target's address.
    pub addend: i64,
    #[serde(with = "as_position")]
    pub(crate) kind: Reloc,
}

/// What machine code can name.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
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

/// Stores a kind of relocation by its place in a list. Code with any other kind is not cached.
mod as_position {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Reloc;

    /// Those of position-independent code on x86-64 and AArch64.
    const KINDS: [Reloc; 10] = [
        Reloc::Abs8,
        Reloc::X86PCRel4,
        Reloc::X86CallPCRel4,
        Reloc::X86CallPLTRel4,
        Reloc::X86GOTPCRel4,
        Reloc::Arm64Call,
        Reloc::Aarch64AdrGotPage21,
        Reloc::Aarch64Ld64GotLo12Nc,
        Reloc::Aarch64AdrPrelPgHi21,
        Reloc::Aarch64AddAbsLo12Nc,
    ];
    const UNLISTED: &str = "an unlisted kind of relocation";

    pub fn serialize<S: Serializer>(kind: &Reloc, serializer: S) -> Result<S::Ok, S::Error> {
        let position = KINDS.iter().position(|it| it == kind);
        serializer.serialize_u8(position.ok_or_else(|| ser::Error::custom(UNLISTED))? as u8)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Reloc, D::Error> {
        let position = usize::from(u8::deserialize(deserializer)?);
        KINDS.get(position).copied().ok_or_else(|| de::Error::custom(UNLISTED))
    }
}
