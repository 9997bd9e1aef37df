//! One table describes each builtin: its name, its signature, its operands and its effects.
//!
//! A new builtin is a new row of `table.rs`. One without a row is still read and printed. It is
//! taken to borrow its objects, to let its addresses escape, and to have any effect.

mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
pub use table::BuiltinKind;

use super::opcode::{Role, Trait, Traits};
use super::{Inst, Opcode, Ownership, Ty};
use crate::Db;

/// A row of the table.
struct Row {
    /// Its name, without the types and orderings that follow it after `_`.
    name: &'static str,
    signature: Signature,
    /// The ownership of a result that is not trivial.
    gives: Ownership,
    /// The role of each operand. The last one repeats.
    roles: &'static [Role],
    traits: Traits,
}

/// The types that a builtin takes and returns. `T` is the type that ends its name.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Signature {
    /// `(T) -> T`.
    Unary,
    /// `(T, T) -> T`.
    Binary,
    /// `(T, T) -> Int1`, or a vector of flags for vectors.
    Comparison,
    /// `(T, T, Int1) -> (T, Int1)`.
    Overflowing,
    /// This many operands of any types, and no result but `()`.
    Procedure(usize),
    /// This many operands of any types, and the result that is written.
    Function(usize),
    /// Its operands differ between versions of Swift, or with the types that it is given.
    Variable,
}

impl Signature {
    /// The number of operands, if that is fixed.
    pub fn arity(self) -> Option<usize> {
        match self {
            Signature::Unary => Some(1),
            Signature::Binary | Signature::Comparison => Some(2),
            Signature::Overflowing => Some(3),
            Signature::Procedure(count) | Signature::Function(count) => Some(count),
            Signature::Variable => None,
        }
    }

    /// Whether the name ends in the type of the first operand, which the second has too.
    pub fn is_overloaded(self) -> bool {
        use Signature::{Binary, Comparison, Overflowing, Unary};
        matches!(self, Unary | Binary | Comparison | Overflowing)
    }

    /// The type of the result, if it follows from that of a first operand which is no vector.
    pub fn result(self, db: &dyn Db, first: Option<Ty>) -> Option<Ty> {
        match self {
            Signature::Unary | Signature::Binary => first,
            Signature::Comparison => Some(Ty::builtin(db, "Int1")),
            Signature::Overflowing => Some(Ty::tuple(db, [first?, Ty::builtin(db, "Int1")])),
            Signature::Procedure(_) => Some(Ty::tuple(db, [])),
            Signature::Function(_) | Signature::Variable => None,
        }
    }
}

impl BuiltinKind {
    /// Its name, without the types and orderings that SIL appends: the `add` of `add_Int64`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The builtin that SIL spells so, with or without what it appends.
    pub fn from_name(name: &str) -> Option<BuiltinKind> {
        static BY_NAME: LazyLock<FxHashMap<&str, BuiltinKind>> =
            LazyLock::new(|| BuiltinKind::ALL.iter().map(|&it| (it.name(), it)).collect());
        static LONGEST: LazyLock<usize> =
            LazyLock::new(|| BY_NAME.keys().map(|name| name.len()).max().unwrap_or(0));
        let ends = name.match_indices('_').map(|(at, _)| at).chain([name.len()]);
        let prefixes = ends.take_while(|end| end <= &LONGEST).map(|end| &name[..end]);
        prefixes.filter_map(|prefix| BY_NAME.get(prefix).copied()).last()
    }

    /// Whether its row lists a trait.
    pub fn has(self, wanted: Trait) -> bool {
        self.row().traits.contains(wanted)
    }

    /// Whether it makes a number or a pointer of another type, and does nothing else.
    pub(crate) fn is_conversion(self) -> bool {
        (BuiltinKind::Trunc as usize..=BuiltinKind::IToFpWithOverflow as usize)
            .contains(&(self as usize))
    }

    pub(crate) fn signature(self) -> Signature {
        self.row().signature
    }

    /// The ownership of a result that is not trivial.
    pub(crate) fn gives(self) -> Ownership {
        self.row().gives
    }

    /// The role of the operand with this index, among `count`.
    pub(crate) fn role(self, operand: usize, count: usize) -> Role {
        if operand + 1 == count && self.has(Trait::ConsumesLast) {
            return Role::Destroy;
        }
        let roles = self.row().roles;
        roles.get(operand).or(roles.last()).copied().unwrap_or(Role::Use)
    }

    fn row(self) -> &'static Row {
        &table::ROWS[self as usize]
    }
}

impl Inst {
    /// The builtin that it calls, if it is a `builtin` and the table has that name.
    pub fn builtin(&self, db: &dyn Db) -> Option<BuiltinKind> {
        if self.opcode != Opcode::Builtin {
            return None;
        }
        BuiltinKind::from_name(self.literal()?.as_str(db).trim_matches('"'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_found_by_its_name_with_and_without_types() {
        for &builtin in BuiltinKind::ALL {
            assert_eq!(BuiltinKind::from_name(builtin.name()), Some(builtin));
            assert_eq!(BuiltinKind::from_name(&format!("{}_Int64", builtin.name())), Some(builtin));
        }
    }

    #[test]
    fn a_name_is_only_cut_at_an_underscore() {
        assert_eq!(BuiltinKind::from_name("copyArray"), Some(BuiltinKind::CopyArray));
        assert_eq!(BuiltinKind::from_name("copyNothing"), None);
        assert_eq!(BuiltinKind::from_name("sdiv_exact_Int8"), Some(BuiltinKind::SDivExact));
    }
}
