//! Typed views of instructions, which name what an [`Inst`](super::Inst) holds by position.
//!
//! `inst.as_store()` gives a [`Store`], and `Inst::from(store)` makes the instruction again. The
//! view of the four kinds of call is [`Call`](super::Call).

/// Defines an enum each of whose variants stands for one flag, or for none of them.
macro_rules! qualifier {
    ($(#[$doc:meta])* $name:ident {
        $(#[$default_doc:meta])* $default:ident,
        $($(#[$variant_doc:meta])* $variant:ident = $flag:ident,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[non_exhaustive]
        pub enum $name {
            $(#[$default_doc])* $default,
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            fn of(inst: &Inst) -> Self {
                let named = |flag| match flag {
                    $(Flag::$flag => Some(Self::$variant),)*
                    _ => None,
                };
                inst.flags().iter().find_map(named).unwrap_or(Self::$default)
            }

            /// The flag that says so.
            pub fn flag(self) -> Option<Flag> {
                match self {
                    Self::$default => None,
                    $(Self::$variant => Some(Flag::$flag),)*
                }
            }
        }
    };
}

mod control;
mod memory;
mod scopes;

pub use control::{CondBranch, Switch};
pub use memory::{
    Assign, AssignByWrapper, AssignKind, AssignOrInit, CastAddr, Consumption, CopyAddr, Load,
    LoadKind, OpenExistentialAddr, Store, StoreKind, TupleAddrConstructor,
};
pub use scopes::{
    AccessKind, BeginAccess, DependenceKind, Enforcement, MarkDependence, NoncopyableMark,
};
