//! The bracketed words of an instruction, such as `[take]`.

use serde::{Deserialize, Serialize};

macro_rules! flags {
    ($($flag:ident $name:literal)*) => {
        /// A bracketed word of an instruction.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Flag {
            $(#[doc = concat!("`[", $name, "]`")] $flag,)*
        }

        impl Flag {
            /// The word between the brackets.
            pub fn name(self) -> &'static str {
                match self {
                    $(Flag::$flag => $name,)*
                }
            }

            /// The flag that SIL spells so.
            pub fn from_name(name: &str) -> Option<Flag> {
                match name {
                    $($name => Some(Flag::$flag),)*
                    _ => None,
                }
            }
        }
    };
}

flags! {
    Init "init"
    Take "take"
    Copy "copy"
    Trivial "trivial"
    Assign "assign"
    Reinit "reinit"
    Reassign "reassign"
    AssignWrappedValue "assign_wrapped_value"
    Set "set"
    Read "read"
    Modify "modify"
    Deinit "deinit"
    Static "static"
    Dynamic "dynamic"
    Unknown "unknown"
    Unsafe "unsafe"
    Signed "signed"
    NoNestedConflict "no_nested_conflict"
    Builtin "builtin"
    Abort "abort"
    Lexical "lexical"
    VarDecl "var_decl"
    PointerEscape "pointer_escape"
    Fixed "fixed"
    DynamicLifetime "dynamic_lifetime"
    Reflection "reflection"
    MoveableValueDebuginfo "moveable_value_debuginfo"
    AllowsDiagnostics "allows_diagnostics"
    DeadEnd "dead_end"
    Poison "poison"
    Trace "trace"
    Var "var"
    RootSelf "rootself"
    CrossModuleRootSelf "crossmodulerootself"
    DerivedSelf "derivedself"
    DerivedSelfOnly "derivedselfonly"
    DelegatingSelf "delegatingself"
    DelegatingSelfAllocated "delegatingselfallocated"
    Out "out"
    ConsumableAndAssignable "consumable_and_assignable"
    NoConsumeOrAssign "no_consume_or_assign"
    AssignableButNotConsumable "assignable_but_not_consumable"
    InitableButNotConsumable "initable_but_not_consumable"
    Strict "strict"
    Invariant "invariant"
    Owned "owned"
    Guaranteed "guaranteed"
    CalleeGuaranteed "callee_guaranteed"
    OnStack "on_stack"
    IsolatedAny "isolated_any"
    NoThrow "nothrow"
    NoAsync "noasync"
    Nonescaping "nonescaping"
    Unresolved "unresolved"
    NotGuaranteed "not_guaranteed"
    Immutable "immutable"
    Stack "stack"
    Bare "bare"
    ObjC "objc"
    Throws "throws"
    Exact "exact"
    Native "native"
    KeepUnique "keep_unique"
    Nonatomic "nonatomic"
    StackProtection "stack_protection"
    WithoutActuallyEscaping "without_actually_escaping"
    Unchecked "unchecked"
}

/// The flags of one instruction: a set with room for more than any instruction takes.
// The empty slots come last.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default, Serialize, Deserialize)]
pub struct Flags([Option<Flag>; 7]);

impl Flags {
    /// The flags, in the order in which they were added.
    pub fn iter(self) -> impl Iterator<Item = Flag> {
        self.0.into_iter().map_while(|slot| slot)
    }

    /// Whether the flag is set.
    pub fn contains(self, flag: Flag) -> bool {
        self.0.contains(&Some(flag))
    }

    /// Sets a flag. Returns false if there is no room for it.
    pub fn insert(&mut self, flag: Flag) -> bool {
        let slot = self.0.iter_mut().find(|slot| slot.is_none_or(|it| it == flag));
        slot.map(|slot| *slot = Some(flag)).is_some()
    }

    /// Clears a flag.
    pub fn remove(&mut self, flag: Flag) {
        *self = self.iter().filter(|&it| it != flag).collect();
    }
}

impl FromIterator<Flag> for Flags {
    fn from_iter<I: IntoIterator<Item = Flag>>(flags: I) -> Self {
        let mut set = Flags::default();
        flags.into_iter().for_each(|flag| _ = set.insert(flag));
        set
    }
}
